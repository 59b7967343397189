"""Random calls of a rule: ones that it accepts, and ones that break a named check."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from random import Random

from infermeta.explore.data import attributes_in_domain
from infermeta.explore.forms import BEYOND, DTYPES, Forms, can_run
from infermeta.explore.paths import Walk
from infermeta.explore.points import DIM, ELEMENT, REAL, Point
from infermeta.explore.probing import Decision, Kind, Run, contract_of, probe
from infermeta.explore.solving import mend
from infermeta.language.evaluate.infer import infer_call, write_argument
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Arguments, leaves
from infermeta.meta import AnyMeta, Meta
from infermeta.support.errors import InputError, RuleError, UnsupportedError, did_you_mean
from infermeta.symbolic.conditions import negate

MAX_ELEMENTS = 4096
_FIRST_WALK, _LONGER_WALK = 400, 6_000
_TRIES, _REPAIRS, _TYPINGS = 12, 6, 5
_SIZES = (2, 3, 1, 2, 3, 1, 4, 5, 0)
_REALS = (1.0, 2.0, 0.5, 3.0, 1.5)
_INTEGERS = (0, 1, 2, -1, 1, 3, -2, 2, 4, -3)


@dataclass(frozen=True, slots=True)
class OpCall:
    """`arguments` are bound, with a meta for each tensor. It has `outputs`, or else the check that it `breaks`.

    A meta holds its elements only where the rule's answer depends on them.
    """

    rule: Rule
    arguments: Arguments
    outputs: list[AnyMeta | None] | None = None
    breaks: str | None = None

    @classmethod
    def of(cls, rule: Rule, arguments: Arguments) -> "OpCall":
        """Raises a RuleFault where the rule itself fails."""
        try:
            return cls(rule, arguments, infer_call(rule, arguments).outputs)
        except RuleError as error:
            return cls(rule, arguments, breaks=error.check)

    @property
    def given(self) -> dict[str, object]:
        """The call as an example would write it."""
        return given_of(self.rule, self.arguments)

    def is_small(self, limit: int = MAX_ELEMENTS) -> bool:
        """An empty axis counts as 1, since a reduction or a reshape may take it away."""
        metas = leaves((self.arguments, tuple(self.outputs or ())), Meta)
        return all(prod(max(dim, 1) for dim in meta.static_shape or ()) <= limit for meta in metas)

    def can_run(self) -> bool:
        """Whether it holds only tensors, of dtypes that have kernels."""
        values = (self.arguments, tuple(self.outputs or ()))
        kinds = {getattr(value, "kind", "tensor") for value in leaves(values, object)}
        return kinds <= {"tensor"} and can_run(values)


def given_of(rule: Rule, arguments: Arguments) -> dict[str, object]:
    pairs = zip(rule.signature.parameters, arguments, strict=True)
    return {parameter.name: write_argument(value) for parameter, value in pairs if value is not None}


def varied(run: Run, random: Random, sizes: Sequence[int] = _SIZES) -> Point:
    """Other numbers for which the rule takes the same path."""
    conditions, numbers = run.conditions(), dict(run.point.numbers)
    names = sorted(numbers)
    random.shuffle(names)
    for name in names[:12]:
        # An integer's range is often narrow, so it gets several tries.
        values = [random.choice(sizes)] if name[0] == DIM else [random.choice(_INTEGERS) for _ in range(4)]
        moves = (
            mend(conditions, {**numbers, name: value}, [name]) for value in values if value != numbers[name]
        )
        numbers = next(filter(None, moves), numbers)
    return replace(run.point, numbers=numbers)


def with_stray_index(point: Point, at: int) -> Iterator[Point]:
    """The call with the first element of an input at each of the call's sizes, the greatest first, and then at -1."""
    sizes = sorted({size for key, size in point.numbers.items() if key[0] == DIM} | {1}, reverse=True)
    for element in (*sizes, -1):
        yield replace(point.with_numbers({f"{ELEMENT}{at}_0": element}), valued=point.valued | {str(at)})


class Drawer:
    """Starts from the calls that a walk of the rule found, changes them at random, and mends what that breaks.

    With `dtypes`, a tensor takes one of those wherever the rule lets it.
    """

    def __init__(self, rule: Rule, dtypes: Sequence[str] = DTYPES) -> None:
        if rule.holds_graph:
            raise UnsupportedError(f"no call of {rule.name} can be drawn: it takes a sub-graph")
        self.rule, self._contract, self._forms = rule, contract_of(rule), Forms(rule)
        self._dtypes = dtypes
        self._walked: dict[int, list[Run]] = {}

    def valid(self, random: Random, wanted: Callable[[OpCall], bool] = lambda _: True) -> OpCall:
        """A small call that the rule accepts. Raises an UnsupportedError if none is found that is `wanted`."""
        for budget in (_FIRST_WALK, _LONGER_WALK):
            for call in self._calls(random, self._accepted(budget), repair=True):
                if call.breaks is None and attributes_in_domain(self.rule, call.arguments) and wanted(call):
                    return call
        raise UnsupportedError(f"no small call was found that {self.rule.name} accepts")

    def invalid(self, random: Random, check: str) -> OpCall:
        """A small call that passes all the checks before the one of that id, and fails that."""
        if check not in self._refused:
            known = ", ".join(self.checks())
            raise InputError(
                f"no call was found that breaks {check} of {self.rule.name}{did_you_mean(check, self._refused)} "
                f"(these can be broken: {known or 'none'})"
            )
        return next(call for call in self._calls(random, self._refused[check], False) if call.breaks == check)

    def checks(self) -> list[str]:
        """The ids of the checks that `invalid` can break."""
        return sorted(self._refused)

    def _runs(self, budget: int) -> list[Run]:
        if budget not in self._walked:
            walk = Walk(self._contract, self._forms).start().explore(budget)
            if all(run.outputs is None for run in walk.runs):
                # The usual dtypes may not go together, as those of a float32 op and of its cotangent.
                walk.try_typings(_TYPINGS)
                walk.explore(budget)
            self._walked[budget] = walk.runs
        return self._walked[budget]

    def _accepted(self, budget: int) -> list[Run]:
        return [run for run in self._runs(budget) if run.outputs is not None]

    @cached_property
    def _refused(self) -> dict[str, list[Run]]:
        accepted, forms = self._accepted(_LONGER_WALK)[:8], self._forms
        points = [example for example in forms.examples if example.valued]
        for run in accepted:
            points += [
                forms.with_dtype(run.point, slot[:1], dtype) for slot in forms.slots for dtype in DTYPES[:5]
            ]
            points += self._out_of_range(run.point)
        found: dict[str, list[Run]] = {}
        for run in (
            *self._runs(_LONGER_WALK),
            *[probe(self._contract, point, symbolic=False) for point in points],
        ):
            call = self._call(run.point) if run.refusal is not None else None
            if call is not None and call.breaks is not None:
                found.setdefault(call.breaks, []).append(run)
        return found

    def _out_of_range(self, point: Point) -> Iterator[Point]:
        for name, domain in self.rule.spec.data.items():
            if domain.indexes:
                yield next(with_stray_index(point, self.rule.signature.positions[name]))

    def _calls(self, random: Random, runs: list[Run], repair: bool) -> Iterator[OpCall]:
        """Random calls near the runs, and at last the runs' own."""
        for _ in range(_TRIES if runs else 0):
            run = random.choice(runs)
            if repair and (changed := self._repaired(self._changed(run.point, random))).outputs is not None:
                run = changed
            elif repair:
                run = replace(run, point=self._retyped(run.point, random))
            point = varied(run, random) if run.conditions() or repair else run.point
            if (call := self._call(point)) is not None:
                yield call
        for run in runs:
            for point in (self._retyped(run.point, random), run.point):
                if (call := self._call(point)) is not None:
                    yield call

    def _call(self, point: Point) -> OpCall | None:
        call = OpCall(self.rule, point.arguments())
        if not call.is_small():
            return None
        try:
            call = OpCall.of(self.rule, call.arguments)
        except InputError:
            # A rule that fails is for the linter to report.
            return None
        return call if call.is_small() else None

    def _changed(self, point: Point, random: Random) -> Point:
        forms = self._forms
        for _ in range(random.randrange(3) if forms.parameters else 0):
            at = random.randrange(len(forms.parameters))
            levels = forms.options[at]
            settings = not forms.allowed[at] and not forms.symbolic[at]
            point = point.with_pattern(
                at, random.choice([p for p in levels if settings or levels[p] < BEYOND])
            )
        for name in [name for name in sorted([*point.numbers, *point.reals]) if random.random() < 0.3]:
            if name[0] == REAL:
                point = point.with_reals({name: random.choice(_REALS)})
            else:
                point = point.with_numbers({name: random.choice(_SIZES if name[0] == DIM else _INTEGERS)})
        return self._retyped(point, random)

    def _retyped(self, point: Point, random: Random) -> Point:
        forms, alike = self._forms, random.random() < 0.7
        favourite = random.choice(self._dtypes[:2] if random.random() < 0.5 else self._dtypes)
        for slot in forms.slots:
            allowed = [dtype for dtype in self._dtypes if dtype in forms.allowed[slot[0]]]
            allowed = allowed or list(forms.allowed[slot[0]][:2])
            dtype = favourite if alike and favourite in allowed else random.choice(allowed)
            point = forms.with_dtype(point, slot, dtype)
        return point

    def _repaired(self, point: Point) -> Run:
        run = probe(self._contract, point)
        for _ in range(_REPAIRS):
            last = run.steps[-1] if run.steps else None
            if run.refusal is None or not isinstance(last, Decision) or last.kind is not Kind.BROKEN:
                break
            *held, broken = run.conditions()
            conditions = [*held, negate(broken)]
            if (numbers := mend(conditions, run.point.numbers)) is None:
                break
            run = probe(self._contract, run.point.with_numbers(numbers))
        return run
