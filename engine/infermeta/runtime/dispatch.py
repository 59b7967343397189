"""An op as a Python function of arrays."""

from collections.abc import Callable
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np

from infermeta.ir.ops import AssumptionFailed
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.tensor import Arguments, Container, leaves
from infermeta.meta import Meta
from infermeta.runtime import devices
from infermeta.runtime.arrays import Array, compiled
from infermeta.runtime.functions import MAX_FUNCTIONS
from infermeta.runtime.proxies import call_rule, to_user

_PLAIN = frozenset({bool, str, type(None)})
_OTHER = object()
_Direct = tuple[Callable[..., list[Any]], Callable[[list[Any]], Any]]


def op_function(registry: Registry, name: str) -> Callable[..., Any]:
    """One output is returned bare and several as a tuple. A list output is a list, and an absent one None."""
    # An index into the table of functions. For a call of one backend's own arrays and plain attributes, at any
    # sizes, one look-up leads to native code.
    seen: dict[Any, _Direct | None] = {}
    ndarray = np.ndarray

    def call(*positional: Any, **named: Any) -> Any:
        key: list[Any] = [registry.generation, *named]
        arrays = []
        for value in (*positional, *named.values()) if named else positional:
            if type(value) is ndarray:
                key += value.ndim, value.dtype
                arrays.append(value)
            elif type(value) is int:
                key.append(value)
            else:
                key.append(_key_of(value, arrays))
        signature = tuple(key)
        direct = seen.get(signature)
        if direct is not None:
            try:
                return direct[1](direct[0](*arrays))
            except AssumptionFailed:
                seen.pop(signature, None)
        rule = registry.rule(name) if positional else registry.called(name, named)
        results = [to_user(result) for result in call_rule(rule, positional, named)]
        if signature not in seen and not any(part is _OTHER for part in key):
            if len(seen) >= MAX_FUNCTIONS:
                seen.clear()
            seen[signature] = _direct(rule, positional, named)
        return results[0] if len(results) == 1 else tuple(results)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = registry.rule(name).spec.doc or None
    return call


def _key_of(value: Any, arrays: list[Any]) -> Any:
    """_OTHER for anything that could change unseen. A list of arrays is added to `arrays`."""
    kind = type(value)
    if kind in devices.OWN_ARRAYS:
        arrays.append(value)
        return devices.backend(devices.OWN_ARRAYS[kind]), len(value.shape), value.dtype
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
            return np.ndarray, *[(array.ndim, array.dtype) for array in value]
    return _OTHER


def _direct(rule: Rule, positional: tuple[Any, ...], named: dict[str, Any]) -> _Direct | None:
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
    made = compiled(rule, taken(arguments), backend).specializations
    if not made or made[0].draws or leaves(made[0].results, Container):
        return None
    run, results = made[0].run, made[0].results
    order = [given.index(array) for array in leaves(arguments, Array)]
    in_order = run if order == sorted(order) else lambda *arrays: run(*[arrays[at] for at in order])
    return in_order, _packer(results)


def _packer(results: Arguments) -> Callable[[list[Any]], Any]:
    """What makes a flat list of arrays into a result like this one."""
    if all(type(result) is Meta for result in results):
        return itemgetter(0) if len(results) == 1 else tuple
    counts = [len(result) if type(result) is tuple else result is not None for result in results]

    def pack(arrays: list[Any]) -> Any:
        rest = iter(arrays)
        parts = [next(rest) if n is True else None if n is False else list(islice(rest, n)) for n in counts]
        return parts[0] if len(parts) == 1 else tuple(parts)

    return pack
