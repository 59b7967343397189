"""Holds rules against the frameworks that they describe.

`calls` draws the calls, a `framework` (`paddle_ops`, `onnx_nodes`) turns each into a request, `isolation` runs that
in another process, `judging` compares the answer with the rule's, and `fuzzer` shrinks and groups what differs.
"""
