"""Holds rules against the frameworks that they describe.

`calls` draws the calls, and `unknown_dims` hides some of their sizes for a static run. A `framework` (`paddle_ops`,
`paddle_custom`, `onnx_nodes`) turns each into a request, `isolation` runs that in another process, `judging` compares
the answer with the rule's, `fuzzer` shrinks and groups what differs, and `scripts` writes each finding as a program.
"""
