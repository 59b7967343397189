"""The graph type, its checker and the report."""
