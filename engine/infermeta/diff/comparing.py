"""Finds calls that one rule accepts, and that another refuses or answers differently."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import NamedTuple

from infermeta.explore.calls import OpCall, varied, with_stray_index
from infermeta.explore.data import Domain, draw_data
from infermeta.explore.examination import Examination, diverse
from infermeta.explore.forms import Forms
from infermeta.explore.paths import Walk
from infermeta.explore.points import Point
from infermeta.explore.probing import Probe, Run, contract_of
from infermeta.explore.shrinking import size_of
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.outputs import Inferred
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import REQUIRED
from infermeta.language.evaluate.tensor import Arguments, leaves, meta_of
from infermeta.meta import CONTAINER_METAS, Meta
from infermeta.support.dtypes import Array as NumpyArray
from infermeta.support.errors import InfermetaError, RuleError, RuleFault

REFUSED, DIFFERS, REORDERED, ACCEPTED = "refused", "differs", "reordered", "accepted"
_CALLS_WITH_DATA = 12


class Shown(NamedTuple):
    """A kind of change, and the call that shows it, if a call can."""

    kind: str
    message: str
    given: dict[str, object] | None = None


def translated(first: Rule, second: Rule, arguments: Arguments) -> Arguments:
    """The same call by name. What the second rule does not have is left out, as long as it is at its default."""
    pairs = zip(first.signature.parameters, arguments, strict=True)
    known = second.signature.positions
    return second.signature.bind(
        (), {p.name: value for p, value in pairs if p.name in known or value != p.default}
    )


class _Comparison(Probe):
    def __init__(self, first: Rule, second: Rule, point: Point, symbolic: bool) -> None:
        super().__init__(first, point, symbolic)
        self._second = second

    def after_acceptance(self, frame: Frame, arguments: Arguments, metas: tuple[Inferred, ...]) -> None:
        first, second = self.rule, self._second
        for parameter in first.signature.parameters:
            self.note_use(parameter.local)
        # Where the refusal comes from, which tells two uses of one helper apart.
        location = second.spec.location
        try:
            taken = translated(first, second, self.as_checked(arguments))
            self.recorder.site = second.site(self.recorder, taken)
            other = second.frame(self.recorder, taken)
            for spec, check in zip(second.spec.require, second.checks, strict=True):
                location = spec.location
                check(other)
            location = second.spec.location
            second.validate_indexes(other)
            results = second.results(other)
        except RuleError as error:
            raise RuleFault(f"[{error.check}] {error.reason}", REFUSED, location.place) from error
        except RuleFault as error:
            raise RuleFault(error.message, REFUSED, error.place) from None
        if not self._same(meta_of(metas), meta_of(results)):
            raise RuleFault(
                f"it gave {self.recorder.show(metas)}, and now gives {self.recorder.show(results)}", DIFFERS
            )

    def _same(self, mine: object, theirs: object) -> bool:
        if type(mine) is tuple and type(theirs) is tuple:
            return len(mine) == len(theirs) and all(map(self._same, mine, theirs))
        if isinstance(mine, Meta) and isinstance(theirs, Meta) and mine.shape is not None:
            return self.recorder.agrees(self.recorder.tensor(mine, None), theirs)
        # A size that was given a name gets another in each rule.
        return mine == theirs or (isinstance(mine, CONTAINER_METAS) and bool(self.recorder.data_sizes))


def compare(first: Rule, second: Rule, label: str, budget: int) -> Examination:
    """Its faults have the codes REFUSED and DIFFERS, beside the first rule's own faults."""
    contract = contract_of(first)

    def follow(point: Point, symbolic: bool = True) -> Run:
        return _Comparison(contract, second, point, symbolic).follow()

    return Examination(contract, label, budget, Walk(contract, Forms(first, second), follow))


def refused_indexes(examination: Examination, second: Rule) -> Iterator[Shown]:
    """Calls whose index the second rule holds against a range. The walk knows no index's elements."""
    first = examination.forms.rule
    names = [
        name for name, domain in second.spec.data.items() if domain.indexes and name in first.spec.inputs
    ]
    runs = (
        diverse([run for run in examination.accepted() if run.fault is None], _CALLS_WITH_DATA)
        if names
        else []
    )
    for name in names:
        at = first.signature.positions[name]
        points = [point for run in runs for point in with_stray_index(run.point, at)]
        for point in sorted(points, key=size_of):
            fault = examination.walk.follow(point, symbolic=False).fault
            if fault is not None and (fault.code, fault.check) == (REFUSED, "index-range"):
                yield Shown(REFUSED, fault.message, OpCall(first, point.arguments()).given)
                break


def other_default(examination: Examination, second: Rule) -> Iterator[Shown]:
    """Calls that leave out an argument whose default has changed, with what becomes of them."""
    first = examination.forms.rule
    for at, parameter in enumerate(first.signature.parameters):
        place = second.signature.positions.get(parameter.name)
        if parameter.default is REQUIRED or place is None:
            continue
        now = second.signature.parameters[place].default
        for run in (
            sorted(examination.accepted(), key=lambda run: size_of(run.point))
            if now != parameter.default
            else ()
        ):
            arguments = run.point.arguments()
            with suppress(InfermetaError):
                call = OpCall.of(first, (*arguments[:at], parameter.default, *arguments[at + 1 :]))
                if call.breaks is None:
                    given = {name: value for name, value in call.given.items() if name != parameter.name}
                    if now is REQUIRED:
                        yield Shown(REFUSED, f"{parameter.name} no longer has a default", given)
                    else:
                        message = f"the default of {parameter.name} was {parameter.default}, and is now {now}"
                        yield Shown(DIFFERS, message, given)
                    break


def other_values(examination: Examination, second: Rule) -> Iterator[Shown]:
    """Calls for which running the two rules gives other elements, or other gradients."""
    first, random = examination.forms.rule, Random(0)
    if not (first.runs and second.runs) or first.holds_graph:
        return
    runs = diverse([run for run in examination.accepted() if run.fault is None], _CALLS_WITH_DATA)
    points = [examination.forms.with_all(varied(run, random, (2, 3, 4)), "float64") for run in runs]
    for point in sorted(points, key=size_of):
        for usual in (Domain(), Domain(min=0, max=1)):
            with suppress(InfermetaError, IndexError):
                call = OpCall.of(first, point.arguments())
                if call.breaks is None and call.is_small() and (what := _run_both(call, second, usual)):
                    yield Shown(DIFFERS, f"for random data, its {what} differ", call.given)
                    return
                break


def _run_both(call: OpCall, second: Rule, usual: Domain) -> str | None:
    import numpy as np

    from infermeta.explore import gradient_check
    from infermeta.runtime.arrays import Array

    def same(mine: "Sequence[NumpyArray | None]", theirs: "Sequence[NumpyArray | None]") -> bool:
        pairs = zip(mine, theirs, strict=True)
        return all(is_close(a, b) for a, b in pairs if a is not None and b is not None)

    def is_close(mine: NumpyArray, theirs: NumpyArray) -> bool:
        # A size that the data fixes may differ where the metas do not.
        if mine.shape != theirs.shape or mine.dtype.kind in "OSU":
            return np.array_equal(mine, theirs)
        return np.allclose(mine, theirs, 1e-4, 1e-6, equal_nan=True)

    first, random = call.rule, np.random.default_rng(0)
    arguments = draw_data(first, call.arguments, random, usual=usual)
    taken, results = translated(first, second, arguments), gradient_check.run(first, arguments)
    # An op that draws random numbers differs from itself.
    if not all(same(results, gradient_check.run(first, arguments)) for _ in range(3)):
        return None
    if not same(results, gradient_check.run(second, taken)):
        return "elements"
    arrays, names = leaves(arguments, np.ndarray), gradient_check.differentiable(first, call.arguments)
    if names != gradient_check.differentiable(second, translated(first, second, call.arguments)):
        return None
    tensors, active = list(map(Array.of, arrays)), [at for at, name in enumerate(names) if name]
    functions = gradient_check.as_function(first, arguments), gradient_check.as_function(second, taken)
    tensors += map(Array.of, gradient_check.random_like(functions[0](tensors), random))
    mine, theirs = (
        [
            gradient_check.data_of(g)
            for g in gradient_check.gradient_function(first, f, len(arrays), active)(tensors)
        ]
        for f in functions
    )
    return None if same(mine, theirs) else "gradients"
