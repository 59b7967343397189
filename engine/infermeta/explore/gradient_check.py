"""Runs a rule on NumPy arrays, and holds its gradients against finite differences."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from infermeta.autodiff.operations import apply
from infermeta.autodiff.tape import Tape
from infermeta.explore.data import mirrored
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Arguments, Tensor, leaves, map_leaves
from infermeta.meta import Meta
from infermeta.runtime.arrays import ARRAYS, Array
from infermeta.support.dtypes import INEXACT, PARTS

Floats = NDArray[np.inexact]
# From tensors to tensors, any of which may be under a tape.
Function = Callable[[Sequence[Tensor]], list[Tensor]]
# The steps of the differences, and the share by which they may miss, for 64 bits and for 32.
_FINE, _COARSE = ((1e-5, 1e-6, 1e-3, 3e-3), 1e-4), ((1e-2, 3e-3, 1e-3), 2e-2)


def run(rule: Rule, arguments: Arguments) -> list[NDArray[np.generic] | None]:
    """One array for each tensor that the op gives, and None for an output that is absent."""
    results = apply(rule, map_leaves(Array.of, arguments, np.ndarray), ARRAYS)
    spelt_out: list[Array | None] = leaves(results, (Array, type(None)))
    return [None if result is None else np.asarray(result.data) for result in spelt_out]


def differentiable(rule: Rule, arguments: Arguments) -> list[str]:
    """For each meta among the arguments, the name of its input; empty for integers, and for what sets a size."""
    inputs = rule.spec.inputs
    return [
        parameter.name if meta.dtype in INEXACT and meta.value is None and parameter.name in inputs else ""
        for parameter, argument in zip(rule.signature.parameters, arguments, strict=True)
        for meta in leaves(argument, Meta)
    ]


def as_function(rule: Rule, arguments: Arguments) -> Function:
    """The op's float results, from the tensors among its arguments."""

    def function(tensors: Sequence[Tensor]) -> list[Tensor]:
        rest = iter(tensors)
        results = apply(rule, map_leaves(lambda _: next(rest), arguments, np.ndarray), ARRAYS)
        return [result for result in leaves(results) if result.meta.dtype in INEXACT]

    return function


def gradient_function(rule: Rule, function: Function, count: int, active: Sequence[int]) -> Function:
    """Takes the function's `count` tensors and then its cotangents, and gives the gradients of the active ones."""

    def gradients(tensors: Sequence[Tensor]) -> list[Tensor]:
        tape = Tape(rule.registry, ARRAYS)
        watched = [
            tape.watch(tensor) if at in active else tensor for at, tensor in enumerate(tensors[:count])
        ]
        seeds = list(zip(function(watched), tensors[count:], strict=True))
        return tape.filled_gradients(seeds, [watched[at] for at in active])

    return gradients


def data_of(tensor: Tensor) -> Floats:
    """Of a result that is under no tape."""
    assert isinstance(tensor, Array)
    return np.asarray(tensor.data)


def random_like(tensors: Sequence[Tensor | Floats], random: np.random.Generator) -> list[Floats]:
    arrays = [data_of(tensor) if isinstance(tensor, Tensor) else tensor for tensor in tensors]

    def reals(shape: tuple[int, ...]) -> Floats:
        drawn: Floats = random.uniform(0.5, 1.5, shape) * random.choice((-1, 1), shape)
        return drawn

    return [
        np.asarray(reals(a.shape) + 1j * reals(a.shape) if np.iscomplexobj(a) else reals(a.shape), a.dtype)
        for a in arrays
    ]


def _widest(tensor: Tensor) -> Floats:
    array = data_of(tensor)
    wide: Floats = array.astype(np.complex128 if np.iscomplexobj(array) else np.float64)
    return wide


def _terms(first: Floats, second: Floats) -> Floats:
    """Of an inner product, in which a complex number counts as its two parts."""
    terms: Floats = np.real(np.conj(first) * second)
    return terms


def _direction(rule: Rule, array: Floats, random: np.random.Generator) -> Floats:
    """An op that is defined on symmetric matrices has a slope only among those."""
    (direction,) = random_like([array], random)
    is_asked = any(domain.symmetric or domain.positive_definite for domain in rule.spec.data.values())
    is_square = array.ndim >= 2 and array.shape[-2] == array.shape[-1]
    if is_asked and is_square and np.array_equal(array, mirrored(array)):
        direction[...] = mirrored(direction)
    return direction


class Slopes(NamedTuple):
    """Of the weighted sum of the results, along one direction of the array at `at`."""

    at: int
    stated: float
    measured: float


class Verdict(NamedTuple):
    """How many slopes finite differences could judge, and the first that they contradict."""

    compared: int
    wrong: Slopes | None = None


def wrong_slope(
    rule: Rule,
    function: Function,
    arrays: Sequence[Floats],
    active: Sequence[int],
    random: np.random.Generator,
) -> Verdict:
    """Holds one slope for each active array against finite differences.

    They contradict it only where two step sizes agree and both sides slope alike, so a kink, a jump or noise proves
    nothing. A slope counts as compared if they contradict it, or confirm it above the noise on tensors with elements.
    """
    tensors = [Array.of(array) for array in arrays]
    results = function(tensors)
    weights = random_like(results, random)
    dtypes = {array.dtype.name for array in (*weights, *[arrays[at] for at in active])}
    dtypes = {PARTS.get(dtype, dtype) for dtype in dtypes}
    if not weights or not dtypes <= {"float32", "float64"}:
        return Verdict(0)
    steps, share = _COARSE if "float32" in dtypes else _FINE
    gradients = gradient_function(rule, function, len(arrays), active)([*tensors, *map(Array.of, weights)])
    base = [_widest(result) for result in results]
    if not all(np.isfinite(values).all() for values in base):
        return Verdict(0)

    def rise(at: int, shift: Floats) -> float:
        moved = Array.of(np.asarray(arrays[at] + shift, arrays[at].dtype))
        later = function([*tensors[:at], moved, *tensors[at + 1 :]])
        return float(
            sum(_terms(w, data_of(new) - old).sum() for w, new, old in zip(weights, later, base, strict=True))
        )

    compared, has_results = 0, any(values.size for values in base)
    with np.errstate(all="ignore"):
        for at, gradient in zip(active, gradients, strict=True):
            direction = _direction(rule, arrays[at], random)
            terms = _terms(_widest(gradient), direction)
            stated, scale = float(terms.sum()), float(np.sqrt(np.nansum(terms**2)))
            noise = np.finfo(min(dtypes)).eps * sum(float(np.abs(values).sum()) for values in base)
            trusted = []
            for step in steps:
                ahead, behind = rise(at, step * direction) / step, -rise(at, -step * direction) / step
                measured = (ahead + behind) / 2
                allowed = (
                    share * (abs(measured) + (scale if np.isfinite(scale) else 0)) + 8 * noise / step + 1e-9
                )
                if abs(measured - stated) <= allowed:
                    above_noise = measured == stated or allowed < (abs(measured) + scale) / 4
                    compared += bool(has_results and direction.size and above_noise)
                    break
                gap = abs(measured - stated) if np.isfinite(stated) else 1 + abs(measured)
                trusted.append((measured, gap, abs(ahead - behind) < gap / 2))
            else:
                for (first, gap, smooth), (second, _, also_smooth) in pairwise(trusted):
                    if smooth and also_smooth and abs(first - second) < gap / 20:
                        return Verdict(compared + 1, Slopes(at, stated, first))
    return Verdict(compared)
