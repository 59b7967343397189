"""Execution: lowering to prim ops, fusion, plans, buffers and the backend protocol."""
