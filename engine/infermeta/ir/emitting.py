"""The strategy that emits: an open condition becomes an If, and an open requirement a Check.

Where that cannot be done, as when a rank hangs on a size, the function is specialized. The condition goes the way
that the call at hand takes, and an Assume sends other calls to another specialization.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from infermeta.ir import ops
from infermeta.ir.branches import ANYTHING, Joiner, NeedsSpecializing
from infermeta.ir.builder import FunctionBuilder, symbols_within
from infermeta.ir.log import Region
from infermeta.ir.ops import Function
from infermeta.language.evaluate.deciding import MAX_CHOICE_FORMULA, Dead, Deciding
from infermeta.language.evaluate.guards import Complaint, Guard, Site, complaint_of
from infermeta.language.evaluate.tensor import meta_of
from infermeta.support.errors import InfermetaError, RuleError, RuleFault, UnsupportedError
from infermeta.symbolic.conditions import Condition, Truth, all_of, below, equal, holds, implies, negate
from infermeta.symbolic.dims import Dim, Size, length, symbol
from infermeta.symbolic.reals import Real, Scalar, value_of
from infermeta.symbolic.unknown import Unknown

_Result = TypeVar("_Result")
# Runs a function on the call at hand, and gives the elements of its one result.
Peek = Callable[[Function], list[int]]


class Emitting(Deciding):
    """`sample` has the sizes of the call at hand. It gains those that come from data when they are needed."""

    keeps_reals = True
    sample: dict[str, int]

    def __init__(self, builder: FunctionBuilder, sample: Mapping[str, int], peek: Peek) -> None:
        super().__init__(builder.recorder)
        self.builder, self.sample, self._peek = builder, dict(sample), peek
        self._recorder = builder.recorder
        # The refusals raised so far, with their messages' parts. A verdict is one that the call at hand has met.
        self._refusals: dict[RuleError, tuple[Site, Complaint]] = {}
        self._verdict: RuleError | None = None
        self._on_inputs: dict[Condition, bool] = {}

    # What needs no run

    @contextmanager
    def _deciding(self) -> Iterator[Deciding]:
        """For metas alone. Whatever is written meanwhile is dropped."""
        recorder = self._recorder
        guards, recorder.guards, recorder.strategy = recorder.guards, [], Deciding(recorder)
        try:
            with self.builder.nested():
                yield recorder.strategy
        finally:
            recorder.guards, recorder.strategy = guards, self

    def quietly(self, action: Callable[[], _Result]) -> _Result | Unknown:
        recorder = self._recorder
        recorder.strategy = Deciding(recorder)
        try:
            return recorder.strategy.quietly(action)
        finally:
            recorder.strategy = self

    # Specializing

    def _look_at_data(self) -> None:
        """Runs what has been written so far, which also raises the first refusal of the call at hand."""
        builder = self.builder
        if names := sorted(builder.regions[0].symbols - self.sample.keys()):
            try:
                found = self._peek(builder.function([builder.listed(list(map(symbol, names)), "int64")]))
            except RuleError as error:
                self._verdict = error
                raise
            self.sample.update(zip(names, found, strict=True))

    def _sampled(self, number: Scalar) -> bool | int | float:
        if self.builder.is_nested:
            raise NeedsSpecializing
        if not symbols_within(number) <= self.sample.keys():
            self._look_at_data()
        return value_of(number, self.sample)

    def _specialize(self, truth: Truth) -> None:
        if isinstance(verdict := self.decide(truth), Condition):
            self.builder.regions[0].ops.append(ops.Assume(verdict))
            self.builder.assume(verdict)

    def within_limit(self, condition: Condition) -> bool:
        """For a condition on the inputs' sizes alone, which can be specialized on from within any region."""
        if condition not in self._on_inputs:
            outcome = self._on_inputs[condition] = holds(condition, self.sample)
            taken = condition if outcome else negate(condition)
            assert isinstance(taken, Condition)
            self.builder.regions[0].ops.append(ops.Assume(taken, is_limit=True))
        return self._on_inputs[condition]

    def certain(self, truth: Truth | Unknown) -> bool:
        verdict = self.decide(truth)
        if not isinstance(verdict, Condition) or not self.builder.binds(verdict):
            return super().certain(verdict)
        outcome = bool(self._sampled(verdict))
        self._specialize(verdict if outcome else negate(verdict))
        return outcome

    def number(self, value: object) -> object:
        if isinstance(value, Condition):
            return self.certain(value)
        if isinstance(value, Dim):
            low, high = self.facts.span(value := self.facts.size(value))
            value = int(low) if low == high else value
        if not isinstance(value, Dim | Real) or not self.builder.binds(value):
            return super().number(value)
        number = self._sampled(value)
        if isinstance(value, Dim):
            self._specialize(equal(value, int(number)))
        else:
            self._specialize(
                all_of([equal(symbol(name), self.sample[name]) for name in sorted(value.symbols)])
            )
        return number

    # Checks

    def is_verdict(self, error: RuleError) -> bool:
        return error is self._verdict

    def _fails_now(self, truth: Truth) -> bool:
        """Whether the call at hand is seen to break it."""
        is_sampled = not self.builder.is_nested and symbols_within(truth) <= self.sample.keys()
        return is_sampled and not holds(truth, self.sample)

    def add_guard(self, verdict: Truth, site: Site, complaint: Complaint) -> None:
        if verdict is True or not self.builder.binds(verdict):
            return
        # A function outlives the tensors that it was written with.
        site = site._replace(operands=tuple([(name, meta_of(value)) for name, value in site.operands]))
        check = ops.Check(verdict, site, complaint._replace(parts=meta_of(complaint.parts)))
        if not self._fails_now(verdict) and self.builder.assume(verdict):
            self.builder.regions[-1].ops.append(check)
            return
        if not self.builder.is_nested:
            self._look_at_data()
        error = check.error({} if self.builder.is_nested else self.sample)
        if isinstance(error, RuleError):
            self._refusals[error] = check.site, check.complaint
        raise error

    def rules_out(self, fault: Truth, message: tuple[object, ...], code: str = "partial") -> bool:
        verdict = self.facts.simplify(negate(fault))
        if verdict is False or self._fails_now(verdict):
            return False
        self.add_guard(verdict, self.state.site, Complaint(code, ops.RULE_FAULT, message))
        return True

    def output_dim(self, dim: Size | Unknown) -> Size:
        if not isinstance(dim, Dim) or not self.builder.binds(dim):
            return super().output_dim(dim)
        size = self.facts.size(dim)
        is_short = length(size) <= MAX_CHOICE_FORMULA
        size = size if is_short or isinstance(size, int) else self.builder.named(size)
        fault = f"{self.state.site.op} gives a size below 0: ", size
        if self.facts.span(size)[0] < 0 and not self.rules_out(below(size, 0), fault, "negative-dim"):
            raise RuleFault("".join(map(self._recorder.show, fault)), "negative-dim")
        return size

    # Branches

    def under(
        self, condition: Truth | Unknown, action: Callable[[], object], met: list[Guard] | None = None
    ) -> object:
        if not isinstance(condition, Condition) or not self.builder.binds(condition):
            with self._deciding() as deciding:
                return deciding.under(condition, action)
        result = self.either(condition, action, lambda: ANYTHING)
        return Dead(None) if result is ANYTHING else result

    def either(
        self, condition: Truth | Unknown, then: Callable[[], object], otherwise: Callable[[], object]
    ) -> object:
        if not isinstance(condition, Condition) or not self.builder.binds(condition):
            with self._deciding() as deciding:
                return deciding.either(condition, then, otherwise)
        recorder = self._recorder
        draws = recorder.random_uses
        try:
            first, yes = self.arm(condition, then)
            second, no = (first, None) if isinstance(yes, Dead) else self.arm(negate(condition), otherwise)
            if not isinstance(yes, Dead) and not isinstance(no, Dead):
                # A let that an arm has used is worked out again after it, and must not draw twice.
                if recorder.random_uses != draws and not (recorder.rules and recorder.rules[-1].holds_graph):
                    raise NeedsSpecializing
                return self.join(condition, (first, second), yes, no)
        except NeedsSpecializing:
            return then() if self.certain(condition) else otherwise()
        if isinstance(yes, Dead):
            self._rule_out(condition, first)
            return otherwise()
        self._rule_out(negate(condition), second)
        return then()

    def arm(self, condition: Truth, action: Callable[[], object]) -> tuple[Region, object]:
        """The result is Dead where no call gets through. The region then ends in a check that says why."""
        with self.builder.nested() as region:
            if not self.builder.assume(condition):
                return region, Dead(None)
            try:
                return region, action()
            except (RuleError, RuleFault, UnsupportedError) as error:
                region.ops.append(ops.Check(False, *self._complaint(error)))
                return region, Dead(None)

    def _complaint(self, error: InfermetaError) -> tuple[Site, Complaint]:
        if isinstance(error, RuleError):
            return self._refusals.get(error) or (Site(error.op, error.node, ()), complaint_of(error))
        kind = (error.code, ops.RULE_FAULT) if isinstance(error, RuleFault) else ("", ops.UNSUPPORTED)
        return Site("", None, ()), Complaint(*kind, (str(error),))

    def _rule_out(self, condition: Truth, dead: Region) -> None:
        if isinstance(condition, Condition):
            self._place(condition, (dead, Region(dead.branch)), Joiner(self.builder, condition))
        for check in dead.ops[-1:]:
            assert isinstance(check, ops.Check)
            self.add_guard(self.facts.simplify(negate(condition)), check.site, check.complaint)
        self.builder.assume(negate(condition))

    def join(self, condition: Condition, regions: tuple[Region, Region], yes: object, no: object) -> object:
        """One value for the results of both arms. Raises NeedsSpecializing, with nothing written, if there is none."""
        joiner = Joiner(self.builder, condition)
        result = joiner.joined(yes, no)
        self._place(condition, regions, joiner)
        return result

    def _place(self, condition: Condition, regions: tuple[Region, Region], joiner: Joiner) -> None:
        """Arms that only check need no If."""
        only_checks = all(
            isinstance(op, ops.Check | ops.Primitive) for region in regions for op in region.ops
        )
        if not joiner.finish(regions, always=not only_checks):
            for premise, region in zip((condition, negate(condition)), regions, strict=True):
                for check in [op for op in region.ops if isinstance(op, ops.Check)]:
                    self.add_guard(
                        self.facts.simplify(implies(premise, check.condition)), check.site, check.complaint
                    )
