"""An op as a Python function of arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from infermeta.language.registry import Registry
from infermeta.language.rule import Rule
from infermeta.runtime import devices
from infermeta.runtime.arrays import Array
from infermeta.runtime.eager import MAX_SIGNATURES, plan_for
from infermeta.runtime.trace import remember
from infermeta.runtime.values import call_rule, to_user

_PLAIN = frozenset({int, bool, str, type(None)})
_OTHER = object()


def op_function(registry: Registry, name: str) -> Callable[..., Any]:
    """One output is returned bare and several as a tuple. A list output is a list, and an absent one None."""
    # For a call of NumPy arrays and plain attributes that was seen before, one look-up leads to the kernels.
    seen: dict[Any, Callable[..., list[Any]] | None] = {}
    ndarray = np.ndarray

    def call(*positional: Any, **named: Any) -> Any:
        key: list[Any] = [registry.generation]
        arrays = []
        for value in positional:
            if type(value) is ndarray:
                key += value.shape, value.dtype
                arrays.append(value)
            else:
                key.append(_attribute_key(value))
        for keyword, value in named.items():
            key += keyword, _attribute_key(value)
        signature = tuple(key)
        direct = seen.get(signature)
        if direct is not None:
            return direct(*arrays)[0]
        rule = registry.rule(name)
        results = [to_user(result) for result in call_rule(rule, positional, named)]
        if signature not in seen and not any(part is _OTHER for part in key):
            remember(seen, signature, _direct(rule, positional, named), MAX_SIGNATURES)
        return results[0] if len(results) == 1 else tuple(results)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = registry.rule(name).spec.get("doc")
    return call


def _attribute_key(value: Any) -> Any:
    """_OTHER for anything that could change, or that is more than an attribute."""
    kind = type(value)
    if kind in _PLAIN:
        return kind, value
    if kind is float:
        return repr(value)
    if (kind is list or kind is tuple) and all(type(item) is int for item in value):
        return list, *value
    return _OTHER


def _direct(
    rule: Rule, positional: tuple[Any, ...], named: dict[str, Any]
) -> Callable[..., list[Any]] | None:
    """The kernels of a call whose arrays are exactly its inputs, and that gives one tensor."""
    arguments, count = rule.signature.bind(positional, named), len(rule.signature.inputs)
    in_place = all(value is None or type(value) is np.ndarray for value in arguments[:count])
    if not in_place or any(type(value) is np.ndarray for value in arguments[count:]):
        return None
    if len(rule.outputs) > 1 or rule.outputs[0].is_list or "when" in rule.outputs[0].spec:
        return None
    cpu = devices.backend("cpu")
    if any(cpu.adopt(value) is not value for value in arguments[:count] if value is not None):
        return None
    taken = [
        Array(cpu, v) if type(v) is np.ndarray else tuple(v) if type(v) is list else v for v in arguments
    ]
    return plan_for(rule, tuple(taken), cpu).direct({})
