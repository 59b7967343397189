"""From a rule to a framework's code, and from a framework's declaration of an op to a rule.

`expressions` and `functions` write a rule as C++ that calls the headers in `support/`. `phi` and `custom_op` put a
signature in front of that, and `header` makes one file of it all. `pytest_file` writes tests.

The other way, `ops_yaml` and `onnx_schemas` read a `declaration`, of which `skeleton` starts a rule, and with which
`signatures` compares one.
"""
