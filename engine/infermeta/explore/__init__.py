"""Calls and data, drawn from a rule. Lint, `infermeta.testing` and fuzz all stand on this.

`forms` says what a call can look like, `probing` follows one call through a rule, and `paths` turns its decisions
round one by one, with `solving`. `calls.Drawer` draws random calls from what a walk found, `data` fills them with
arrays, and `gradient_check` runs and differentiates them.
"""
