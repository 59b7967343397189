"""`grad-value`: a gradient that disagrees with finite differences. This check alone runs kernels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from random import Random
from typing import TYPE_CHECKING

from infermeta.explore.calls import OpCall, varied
from infermeta.explore.data import ANYWHERE, SPREAD, Domain, attributes_in_domain, draw_data
from infermeta.explore.examination import Examination, diverse
from infermeta.explore.points import DIM, INTEGER, Point
from infermeta.explore.probing import Run
from infermeta.explore.shrinking import size_of
from infermeta.explore.solving import mend
from infermeta.language.evaluate.tensor import leaves
from infermeta.lint.findings import Finding
from infermeta.support.errors import InfermetaError

if TYPE_CHECKING:
    from infermeta.explore.gradient_check import Slopes

# A rule that states no domain may still need one. These are tried until one gives finite results.
_GUESSES = (ANYWHERE, Domain(min=0, max=1), Domain(min=0, max=0.9), Domain(min=1))
_SIZES = (2, 3, 4, 2, 3, 1)
_MAX_SPREAD, _MAX_ELEMENTS = 200, 1 << 19
_DRAWS_TO_CONFIRM = 6


def check_gradients(examination: Examination, calls: int) -> Iterator[Finding]:
    rule, random = examination.rule, Random(0)
    if not rule.spec.grad or not rule.runs or rule.holds_graph:
        return
    suspects = set(rule.spec.grad)
    runs = diverse([run for run in examination.accepted() if run.computed], calls)
    for turn, run in zip(range(calls), cycle(runs)):
        point = varied(run, random, _SIZES)
        if turn % 3 == 2:
            point = _past_a_constant(run, point, examination.forms.mentions.numbers, random)
        point = examination.forms.with_all(point, "float64")
        if (wrong := _contradiction(examination, point, suspects, turn)) is not None:
            suspects.remove(wrong[0])
            yield from _confirmed(examination, point, wrong[0], turn)


def _past_a_constant(run: Run, point: Point, constants: Sequence[float], random: Random) -> Point:
    """A min or a max in a gradient is no decision, so no path leads to its other side."""
    large = [n for n in constants if type(n) is int and max(_SIZES) <= n < _MAX_ELEMENTS]
    names = sorted(name for name in point.numbers if name[0] in (DIM, INTEGER))
    if not large or not names:
        return point
    name = random.choice(names)
    moved = {**point.numbers, name: random.choice(large) * 5 // 4 + 1}
    return point.with_numbers(mend(run.conditions(), moved, [name]) or {})


def _contradiction(
    examination: Examination, point: Point, names: set[str], seed: int
) -> "tuple[str, Slopes] | None":
    """The input whose gradient is wrong for one draw of data. Every other draw reaches past the rule's constants."""
    import numpy as np

    from infermeta.explore import gradient_check

    rule, random = examination.rule, np.random.default_rng(seed)
    marks = [abs(n) for n in (*examination.forms.mentions.numbers, *leaves(point.arguments(), float))]
    spread = max([SPREAD, *[2 * mark for mark in marks if seed % 2 and 2 * mark <= _MAX_SPREAD]])
    for guess in _GUESSES:
        try:
            call = OpCall.of(rule, point.arguments())
            if call.breaks or not (
                call.is_small(_MAX_ELEMENTS) and call.can_run() and attributes_in_domain(rule, call.arguments)
            ):
                return None
            arguments = draw_data(rule, call.arguments, random, spread, guess)
            inputs = gradient_check.differentiable(rule, call.arguments)
            active = [at for at, name in enumerate(inputs) if name in names]
            if not active:
                return None
            if all(
                np.isfinite(result).all()
                for result in gradient_check.run(rule, arguments)
                if result is not None
            ):
                function, arrays = gradient_check.as_function(rule, arguments), leaves(arguments, np.ndarray)
                slopes = gradient_check.wrong_slope(rule, function, arrays, active, random).wrong
                # Far out, a sound formula may overflow.
                if slopes and not np.isfinite(slopes.stated) and spread > SPREAD:
                    return None
                return slopes and (inputs[slopes.at], slopes)
        except (InfermetaError, IndexError):
            continue
    return None


def _confirmed(examination: Examination, point: Point, name: str, seed: int) -> Iterator[Finding]:
    """The finding, on the smallest call near the point for which two draws of data show it."""

    def evidence(tried: Point) -> "Slopes | None":
        seeds = range(seed, seed + 2 * _DRAWS_TO_CONFIRM, 2)
        shown = (wrong[1] for draw in seeds if (wrong := _contradiction(examination, tried, {name}, draw)))
        return next(shown, None) and next(shown, None)

    slopes = evidence(point)
    while slopes is not None:
        smaller = next(((tried, s) for tried in _smaller(examination, point) if (s := evidence(tried))), None)
        if smaller is None:
            break
        point, slopes = smaller
    if slopes is not None:
        rule = examination.rule
        message = (
            f"along a random direction the gradient of {name} gives a slope of {slopes.stated:.6g}, "
            f"but finite differences give {slopes.measured:.6g}"
        )
        given = OpCall(rule, point.arguments()).given
        yield Finding("grad-value", message, rule.spec.grad[name].place(), examination.label, given, name)


def _smaller(examination: Examination, point: Point) -> Iterator[Point]:
    capped = [
        replace(point, numbers={k: min(n, cap) if k[0] == DIM else n for k, n in point.numbers.items()})
        for cap in (1, 2, 3)
    ]
    return (
        tried for tried in (examination.forms.shifted(point, -1), *capped) if size_of(tried) < size_of(point)
    )
