"""Operator contracts written once as rules: static checking, execution and linting.

The names here, and those of `infermeta.testing` and `infermeta.onnx_backend`, are the public interface. All other
modules are internal.
"""

from infermeta.support.gc_pause import collector_paused as _collector_paused

with _collector_paused():
    from infermeta.api import (
        check,
        compile,
        costs,
        grad,
        infer,
        jit,
        load,
        load_rules,
        ops,
        register_kernel,
        shardings,
        solve,
        to_device,
        to_numpy,
        vjp,
    )
    from infermeta.meta import Meta
    from infermeta.support.errors import InfermetaError, InputError, RuleError

__version__ = "0.1.0"

__all__ = [
    "InfermetaError",
    "InputError",
    "Meta",
    "RuleError",
    "check",
    "compile",
    "costs",
    "grad",
    "infer",
    "jit",
    "load",
    "load_rules",
    "ops",
    "register_kernel",
    "shardings",
    "solve",
    "to_device",
    "to_numpy",
    "vjp",
]
