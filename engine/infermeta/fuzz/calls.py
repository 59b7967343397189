"""The calls that are tried for one rule, their data, and the simpler calls that a finding may shrink to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from math import prod
from random import Random
from typing import TypeVar

import numpy as np

from infermeta.explore.calls import MAX_ELEMENTS, Drawer, OpCall
from infermeta.explore.data import attributes_in_domain, draw_data
from infermeta.explore.gradient_check import run
from infermeta.language.evaluate.guards import ARGUMENTS
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import REQUIRED
from infermeta.language.evaluate.tensor import Arguments, leaves, map_leaves
from infermeta.meta import Meta, raw_meta, static_numel
from infermeta.support.dtypes import Array, numpy_dtype
from infermeta.support.errors import InfermetaError, UnsupportedError

_Item = TypeVar("_Item")
_Shape = tuple[int, ...]
_NEIGHBOURS = 3
_PLAINER = {
    **dict.fromkeys(("float64", "float16", "bfloat16", "complex64", "complex128"), "float32"),
    **dict.fromkeys(("int32", "int16", "int8", "uint8"), "int64"),
}
# On and beside the usual widths of vectors, tiles and blocks of threads.
_LONG = (8, 15, 17, 32, 34, 65, 128, 130, 259, 514)


class Calls:
    def __init__(self, rule: Rule, dtypes: Sequence[str], random: Random) -> None:
        self.rule, self._random, self._drawer = rule, random, Drawer(rule, dtypes)
        self._dtypes = set(dtypes)

    def valid(self, count: int) -> list[OpCall]:
        """Most have no empty tensor, if the rule allows: `near` adds those."""
        calls = [self._drawer.valid(self._random, self._passable) for _ in range(count)]
        with suppress(UnsupportedError):
            for at, call in enumerate(calls):
                if at % 4 and has_empty(call):
                    calls[at] = self._drawer.valid(
                        self._random, lambda c: self._passable(c) and not has_empty(c)
                    )
        return calls

    def near(self, calls: list[OpCall]) -> Iterator[OpCall]:
        """For each valid call one with an empty axis, and a few that are a single step away.

        Most of the latter break one check and no other, so a framework has no other reason to refuse them.
        """
        for call in calls:
            emptied = [_resized(call.arguments, size, 0) for size in _sizes(call.arguments)]
            for options, count in ((emptied, 1), (list(_each_changed(call.arguments, _steps)), _NEIGHBOURS)):
                yield from self._made(self._random.sample(options, min(count, len(options))))

    def larger(self, calls: list[OpCall]) -> Iterator[OpCall]:
        """For each valid call one with a long axis, where the rule accepts that."""
        for call in calls:
            options = [
                _resized(call.arguments, size, new) for size in _sizes(call.arguments) for new in _LONG
            ]
            self._random.shuffle(options)
            yield from islice((made for made in self._made(options) if made.breaks is None), 1)

    def invalid(self, count: int) -> Iterator[OpCall]:
        """So many for each check."""
        for check in self._drawer.checks():
            calls = [self._drawer.invalid(self._random, check) for _ in range(count)]
            yield from self._made(call.arguments for call in calls)

    def simpler(self, call: OpCall) -> Iterator[OpCall]:
        """Bolder steps come first."""
        arguments, sizes = call.arguments, _sizes(call.arguments)
        rank = max([len(meta.shape or ()) for meta in leaves(arguments, Meta)], default=0)
        options = [_without_axis(arguments, axis) for axis in (*range(rank), *range(-rank, 0))]
        options += [_resized(arguments, size, less) for less in (1, 2) for size in sizes if size > less]
        options += [
            (*arguments[:at], parameter.default, *arguments[at + 1 :])
            for at, parameter in enumerate(self.rule.signature.parameters)
            if parameter.default is not REQUIRED
        ]
        options += [_retyped(arguments, old, new) for old, new in _PLAINER.items()]
        options += _each_changed(arguments, _lesser)
        return self._made(option for option in options if option != arguments)

    def _passable(self, call: OpCall) -> bool:
        """NumPy refuses even an empty array whose other sizes multiply to too much."""
        return all(
            meta.dtype in self._dtypes and prod(filter(None, meta.static_shape or ())) <= MAX_ELEMENTS
            for meta in leaves((call.arguments, tuple(call.outputs or ())), Meta)
        )

    def _made(self, options: Iterable[Arguments]) -> Iterator[OpCall]:
        for arguments in options:
            # A rule that fails is for the linter to report.
            with suppress(InfermetaError):
                call = OpCall.of(self.rule, arguments)
                in_domain = call.breaks is not None or attributes_in_domain(self.rule, arguments)
                if call.breaks != ARGUMENTS and in_domain and call.is_small() and self._passable(call):
                    yield call


def has_empty(call: OpCall) -> bool:
    return any(static_numel(meta) == 0 for meta in leaves(call.arguments, Meta))


def data_for(call: OpCall, seed: int) -> Arguments:
    """Floats are rounded to keep scripts short. A tensor that has no valid data, in a refused call, holds zeros."""
    try:
        data = draw_data(call.rule, call.arguments, np.random.default_rng(seed))
    except UnsupportedError:
        if call.breaks is None:
            raise
        return map_leaves(_zeros, call.arguments, Meta)
    fixed = [any(meta.value for meta in leaves(argument, Meta)) for argument in call.arguments]
    data = tuple(
        [d if keep else map_leaves(_rounded, d, np.ndarray) for d, keep in zip(data, fixed, strict=True)]
    )
    return _with_forward_results(call.rule, data) if call.breaks is None and call.can_run() else data


def _zeros(meta: Meta) -> Array:
    shape, dtype = meta.static_shape or (), numpy_dtype(meta.dtype or "")
    return np.zeros(shape, dtype) if meta.value is None else np.array(meta.value, dtype).reshape(shape)


def _rounded(array: Array) -> Array:
    """To multiples of 1/1024, which print exactly. Small numbers stay, since 0 may be outside their domain."""
    if array.dtype.kind != "f":
        return array
    wide = array.astype(np.float64)
    return np.where(abs(wide) < 0.01, wide, np.round(wide * 1024) / 1024).astype(array.dtype)


def _with_forward_results(rule: Rule, data: Arguments) -> Arguments:
    """A gradient op that takes its forward op's result may rely on it."""
    if (gradient := rule.spec.gradient) is None:
        return data
    forward, names = rule.registry.rule(gradient.forward), gradient.parameter_names.values()
    given = dict(zip(rule.signature.positions, data, strict=True))
    taken = [name for name in forward.output_names if name in given and name not in names]
    if taken and all(name in given for name in names):
        results = dict(
            zip(forward.output_names, run(forward, tuple([given[n] for n in names])), strict=False)
        )
        given |= {name: results[name] for name in taken}
    return tuple(given.values())


def _sizes(arguments: Arguments) -> list[int]:
    return sorted(
        {size for meta in leaves(arguments, Meta) for size in meta.static_shape or ()}, reverse=True
    )


def _reshaped(meta: Meta, shape: Iterable[int]) -> Meta:
    """Known elements are repeated, or cut short, to fit."""
    shape = tuple(shape)
    elements = np.resize(np.array(meta.value, object), shape).ravel().tolist() if meta.value else ()
    return raw_meta(shape, meta.dtype, tuple(elements) or None)


def _resized(arguments: Arguments, old: int, new: int) -> Arguments:
    """Equal sizes change together, as they may have to be equal."""
    return map_leaves(
        lambda m: _reshaped(m, [new if size == old else size for size in m.static_shape]), arguments, Meta
    )


def _without_axis(arguments: Arguments, axis: int) -> Arguments:
    def lower(meta: Meta) -> Meta:
        shape = list(meta.static_shape or ())
        if -len(shape) <= axis < len(shape):
            del shape[axis]
        return _reshaped(meta, shape)

    return map_leaves(lower, arguments, Meta)


def _retyped(arguments: Arguments, old: str, new: str) -> Arguments:
    return map_leaves(lambda m: raw_meta(m.shape, new, m.value) if m.dtype == old else m, arguments, Meta)


def _each_changed(values: Arguments, changes: Callable[[object], Iterable[object]]) -> Iterator[Arguments]:
    """All that differ in one item, at any depth."""
    for at, value in enumerate(values):
        deeper = _each_changed(value, changes) if type(value) is tuple else ()
        for changed in (*changes(value), *deeper):
            yield (*values[:at], changed, *values[at + 1 :])


def _each_resized(shape: _Shape, changes: Callable[[int], Iterable[int]]) -> list[_Shape]:
    return [(*shape[:at], new, *shape[at + 1 :]) for at, size in enumerate(shape) for new in changes(size)]


def _one_shorter(items: tuple[_Item, ...]) -> list[tuple[_Item, ...]]:
    return [(*items[:at], *items[at + 1 :]) for at in range(len(items))]


def _nearer_zero(number: int) -> Iterable[int]:
    return dict.fromkeys((0, int(number / 2), number - 1 if number > 0 else number + 1) if number else ())


def _beside(number: int) -> Iterable[int]:
    return dict.fromkeys((number - 1, number + 1, 0 if number else 2))


def _lesser(value: object) -> Iterator[object]:
    if isinstance(value, Meta):
        shape = value.static_shape or ()
        smaller = [less for less in _each_resized(shape, _nearer_zero) if less.count(0) == shape.count(0)]
        yield from (_reshaped(value, less) for less in (*_one_shorter(shape), *smaller))
    elif type(value) is tuple:
        yield from _one_shorter(value)
    elif type(value) is int:
        yield from _nearer_zero(value)


def _steps(value: object) -> Iterator[object]:
    if isinstance(value, Meta):
        shape = value.static_shape or ()
        shapes = [*_each_resized(shape, _beside), shape[1:], (*shape, 1), (1, *shape)]
        yield from (
            _reshaped(value, other) for other in shapes if min(other, default=0) >= 0 and other != shape
        )
    elif type(value) is tuple and value:
        yield from (value[:-1], (*value, value[-1]))
    elif type(value) is int:
        yield from _beside(value)
