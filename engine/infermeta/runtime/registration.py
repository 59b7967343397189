"""`register_kernel`: refuses a kernel that could never be called, and leaves any other with the registry."""

import inspect
from collections.abc import Iterable

from infermeta.ir.user_kernels import Kernel
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.registry.user_kernel import UserKernel, kernel_parameters
from infermeta.runtime.devices import require_device
from infermeta.support.dtypes import COMPLEX, GROUPS, dtype_names
from infermeta.support.errors import InputError

_IN_BUFFERS = frozenset(("bool", *GROUPS["numbers"], *COMPLEX))


def register_kernel(
    registry: Registry, op: str, kernel: Kernel | None, device: str, dtypes: Iterable[object] | None
) -> None:
    """The device need not be there, so that one module can register kernels for all of them."""
    if not isinstance(op, str):
        raise InputError(f'an op is given by its name, such as "paddle.relu", not as a {type(op).__name__}')
    rule = registry.rule(op)
    require_device(device)
    if kernel is None:
        registry.set_kernel(rule.name, rule.spec, device, None)
        return
    if rule.holds_graph or not rule.outputs:
        reason = "takes a sub-graph" if rule.holds_graph else "has no output"
        raise InputError(f"{rule.name} can have no kernel: it {reason}")
    _require_fit(rule, kernel)
    names = None if dtypes is None else frozenset(dtype_names(dtypes))
    if unfit := sorted((names or frozenset()) - _IN_BUFFERS):
        raise InputError(f"no kernel can take {', '.join(unfit)}")
    registry.set_kernel(rule.name, rule.spec, device, UserKernel(kernel, kernel_parameters(rule.spec), names))


def _require_fit(rule: Rule, kernel: Kernel) -> None:
    if not callable(kernel):
        raise InputError(f"a kernel is a function, not a {type(kernel).__name__}")
    parameters = kernel_parameters(rule.spec)
    try:
        # Only a function's own signature is sure: a wrapper may take other arguments than what it wraps.
        signature = inspect.signature(getattr(kernel, "py_func", kernel), follow_wrapped=False)
    except (TypeError, ValueError):
        return
    try:
        signature.bind(*parameters)
    except TypeError:
        raise InputError(
            f"the kernel of {rule.name} is called with ({', '.join(parameters)}), "
            f"but this one takes ({', '.join(signature.parameters)})"
        ) from None
