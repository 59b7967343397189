"""An op as a Python function of arrays."""

from collections.abc import Callable
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np

from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.tensor import leaves
from infermeta.runtime import devices
from infermeta.runtime.arrays import Array
from infermeta.runtime.eager import MAX_SIGNATURES, plan_for
from infermeta.runtime.proxies import call_rule, to_user
from infermeta.runtime.trace import remember

_PLAIN = frozenset({bool, str, type(None)})
_OTHER = object()
_Direct = tuple[Callable[..., list[Any]], Callable[[list[Any]], Any]]


def op_function(registry: Registry, name: str) -> Callable[..., Any]:
    """One output is returned bare and several as a tuple. A list output is a list, and an absent one None."""
    # For a call of one backend's own arrays and plain attributes that was seen before, one look-up leads to
    # the kernels.
    seen: dict[Any, _Direct | None] = {}
    ndarray = np.ndarray

    def call(*positional: Any, **named: Any) -> Any:
        key: list[Any] = [registry.generation, *named]
        arrays = []
        for value in (*positional, *named.values()) if named else positional:
            if type(value) is ndarray:
                key += value.shape, value.dtype
                arrays.append(value)
            elif type(value) is int:
                key.append(value)
            else:
                key.append(_key_of(value, arrays))
        signature = tuple(key)
        direct = seen.get(signature)
        if direct is not None:
            return direct[1](direct[0](*arrays))
        rule = registry.rule(name)
        results = [to_user(result) for result in call_rule(rule, positional, named)]
        if signature not in seen and not any(part is _OTHER for part in key):
            remember(seen, signature, _direct(rule, positional, named, results), MAX_SIGNATURES)
        return results[0] if len(results) == 1 else tuple(results)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = registry.rule(name).spec.doc or None
    return call


def _key_of(value: Any, arrays: list[Any]) -> Any:
    """_OTHER for anything that could change unseen. A list of arrays is added to `arrays`."""
    kind = type(value)
    if kind in devices.OWN_ARRAYS:
        arrays.append(value)
        return devices.backend(devices.OWN_ARRAYS[kind]), value.shape, value.dtype
    if kind in _PLAIN:
        return kind, value
    if kind is float:
        return kind, repr(value)
    if kind is list or kind is tuple:
        kinds = set(map(type, value))
        if kinds <= {int}:
            return list, *value
        if kinds == {np.ndarray}:
            arrays += value
            return np.ndarray, *[(array.shape, array.dtype) for array in value]
    return _OTHER


def _direct(
    rule: Rule, positional: tuple[Any, ...], named: dict[str, Any], results: list[Any]
) -> _Direct | None:
    """The kernels of a call whose arrays are exactly its inputs, and what makes its result of theirs."""

    def taken(value: Any) -> Any:
        if type(value) in (list, tuple):
            return tuple(map(taken, value))
        return (
            Array(devices.backend(device), value)
            if (device := devices.OWN_ARRAYS.get(type(value)))
            else value
        )

    positional, named = taken(positional), {keyword: taken(value) for keyword, value in named.items()}
    given = leaves((*positional, *named.values()), Array)
    arguments, count = rule.signature.bind(positional, named), len(rule.signature.inputs)
    for parameter, value in zip(rule.signature.inputs, arguments, strict=False):
        items = value if parameter.is_list and type(value) is tuple else (value,)
        if value is not None and not all(type(item) is Array for item in items):
            return None
    backend = given[0].backend if given else devices.backend("cpu")
    if leaves(arguments[count:]) or any(
        array.backend is not backend or backend.adopt(array.data) is not array.data for array in given
    ):
        return None
    run = plan_for(rule, taken(arguments), backend).direct({})
    if run is None:
        return None
    order = [given.index(array) for array in leaves(arguments, Array)]
    in_order = run if order == sorted(order) else lambda *arrays: run(*[arrays[at] for at in order])
    return in_order, _packer(results)


def _packer(results: list[Any]) -> Callable[[list[Any]], Any]:
    """What makes a flat list of arrays into a result like this one."""
    if all(type(result) in devices.OWN_ARRAYS for result in results):
        return itemgetter(0) if len(results) == 1 else tuple
    counts = [len(result) if type(result) is list else result is not None for result in results]

    def pack(arrays: list[Any]) -> Any:
        rest = iter(arrays)
        parts = [next(rest) if n is True else None if n is False else list(islice(rest, n)) for n in counts]
        return parts[0] if len(parts) == 1 else tuple(parts)

    return pack
