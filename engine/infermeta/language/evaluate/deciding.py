"""The strategy that decides: what the facts leave open stays open, and both arms of a branch are joined.

A strategy says what an open condition means. The others start from this one.
"""

from collections.abc import Callable, Iterable, Mapping
from math import inf
from typing import NamedTuple, TypeVar, cast

from infermeta.language.evaluate.guards import Complaint, Guard, OpenIndex, Site, complaint_of, refusal
from infermeta.language.evaluate.joining import join
from infermeta.language.evaluate.numbers import Verdict
from infermeta.language.evaluate.state import Branch, State
from infermeta.support.errors import RuleError, RuleFault
from infermeta.symbolic.conditions import Condition, Truth, Within, all_of, any_of, at_most, implies, negate
from infermeta.symbolic.dims import Dim, Size, length, symbol, symbols_of
from infermeta.symbolic.ratios import Limit
from infermeta.symbolic.reals import Real, value_of
from infermeta.symbolic.spans import End, intersect
from infermeta.symbolic.unknown import UNKNOWN, Undetermined, Unknown

# A formula longer than this gives way to a name. One that depends on data soon tells a reader nothing.
MAX_FORMULA = 4000
MAX_DATA_FORMULA = 64
# One with choices in it doubles with each further choice, and so does the cost of every decision on it.
MAX_CHOICE_FORMULA = 500

_Result = TypeVar("_Result")


class Dead(NamedTuple):
    """The outcome of an arm that cannot be taken: a check refuses it, or its condition cannot hold."""

    error: RuleError | None


class Deciding:
    # Whether what a float on sizes rounds to is left for a run to work out, where it would else be unknown.
    keeps_reals = False
    # The sizes of one call, for a strategy that has them.
    sample: Mapping[str, int] | None = None

    def __init__(self, state: State) -> None:
        self.state, self.facts = state, state.facts
        self._named: dict[Dim, Dim] = {}

    def decide(self, truth: Verdict) -> Verdict:
        """A bool, or what is left open: a Condition or UNKNOWN."""
        return truth if isinstance(truth, Unknown) else self.facts.simplify(truth)

    def certain(self, truth: Verdict) -> bool:
        """For a condition that cannot be left open. Raises Undetermined if it is."""
        verdict = self.decide(truth)
        if not isinstance(verdict, bool):
            raise Undetermined
        return verdict

    def number(self, value: object) -> object:
        """The plain number that a size is known to be. Raises Undetermined if there is none."""
        if type(value) is Dim:
            value = self.facts.size(value)
        if type(value) is Real:
            return value_of(value, {name: self.integer(symbol(name)) for name in sorted(value.symbols)})
        if isinstance(value, Dim | Unknown | Condition):
            raise Undetermined
        return value

    def integer(self, size: object) -> int:
        return cast(int, self.number(size))

    def rules_out(self, fault: Truth, message: tuple[object, ...], code: str = "partial") -> bool:
        """False only where a fault of the rule, such as a division by 0, is certain. A run would say the message."""
        return self.decide(fault) is not True

    def grants(self, limits: Iterable[Limit], needs_proof: bool = False) -> bool:
        """Whether sizes may be taken to stay within the limits."""
        verdicts = {limit: self._by_ranges(limit.condition) for limit in limits}
        left_open = [limit for limit, verdict in verdicts.items() if verdict is not True]
        if False in verdicts.values() or (left_open and needs_proof):
            return False
        return not left_open or self.state.take_for_granted(left_open)

    def _by_ranges(self, truth: Truth) -> Truth:
        """A fuller proof costs much when it fails, and for a limit most would."""
        if not isinstance(truth, Within):
            return truth
        possible = (self.facts.span(truth.polynomial),)
        inside = intersect(truth.spans, possible)
        return bool(inside) if not inside or inside == possible else truth

    # Checks

    def require(self, truth: Verdict, complain: Callable[[], Complaint]) -> None:
        if truth is True or self.state.tracking:
            return
        if isinstance(truth, Unknown):
            self.state.skipped += 1
            return
        verdict = self.facts.simplify(truth)
        if verdict is not True:
            self.add_guard(verdict, self.state.site, complain())

    def pass_over(self, reason: str, check: str | None = None, detail: object = None) -> None:
        """Told of a check that cannot be made, where `require` is not reached."""

    def pass_over_index(self, describe: Callable[[], OpenIndex]) -> None:
        """The same for an index whose range is not known."""

    def add_guard(self, verdict: Truth, site: Site, complaint: Complaint) -> None:
        if isinstance(verdict, Condition) and self.facts.assume(verdict):
            self.state.guards.append(Guard(verdict, site, complaint))
        elif verdict is not True:
            raise refusal(site, complaint)

    def is_verdict(self, error: RuleError) -> bool:
        """Whether the refusal came from a run of earlier work, and so is no fault of the rule at hand."""
        return False

    def quietly(self, action: Callable[[], _Result]) -> _Result | Unknown:
        """Works something out without checking anything, and without keeping the lets that it needs."""
        state = self.state
        outer = state.tracking, state.branch
        state.tracking, state.branch = True, Branch()
        try:
            return action()
        finally:
            state.branch.open = False
            state.tracking, state.branch = outer

    # Branches

    def under(
        self, condition: Verdict, action: Callable[[], object], met: list[Guard] | None = None
    ) -> object:
        """The action's result where an open condition holds, or Dead. Its checks become implications.

        `met` collects them as they were before that.
        """
        state = self.state
        if not self.facts.push(True if isinstance(condition, Unknown) else condition):
            return Dead(None)
        outer = state.guards, state.branch
        state.guards, state.branch = [], Branch(state.branch)
        site = state.site
        try:
            result = action()
        except RuleError as error:
            result = Dead(error)
        except RuleFault as fault:
            # The arm may be one that cannot be reached, in a way that the facts do not show.
            result = UNKNOWN
            state.skipped += 1
            self.pass_over("fault-in-branch", detail=fault.message)
        finally:
            inner, state.branch.open = state.guards, False
            state.guards, state.branch = outer
            self.facts.pop()
        if met is not None:
            met += inner
        if isinstance(condition, Unknown) or state.tracking:
            return result
        if isinstance(result, Dead) and (refused := result.error) is not None:
            where = site if refused.node == site.node else Site(refused.op, refused.node, ())
            self.add_guard(self.facts.simplify(negate(condition)), where, complaint_of(refused))
            return result
        for guard in inner:
            self.add_guard(
                self.facts.simplify(implies(condition, guard.condition)), guard.site, guard.complaint
            )
        return result

    def either(
        self, condition: Verdict, then: Callable[[], object], otherwise: Callable[[], object]
    ) -> object:
        """The join of both arms of an open condition."""
        first_guards: list[Guard] = []
        second_guards: list[Guard] = []
        first = self.under(condition, then, first_guards)
        if isinstance(first, Dead):
            return otherwise()
        second = self.under(
            UNKNOWN if isinstance(condition, Unknown) else negate(condition), otherwise, second_guards
        )
        if isinstance(second, Dead):
            # Taken again, the one arm that is left checks without a condition.
            return then()
        # What both arms ask is asked whichever is taken.
        asked_again = {guard.condition for guard in second_guards}
        self.state.guards += [
            g for g in first_guards if g.condition in asked_again and self.facts.assume(g.condition)
        ]
        if first_guards and second_guards:
            self._ask_one_arm(condition, first_guards, second_guards)
        return join(self.facts, condition, first, second)

    def _ask_one_arm(self, condition: Verdict, *arms: list[Guard]) -> None:
        """Where the data picks the arm, the sizes must still suit one of the two."""
        from_data = self.facts.from_data
        if isinstance(condition, Condition) and from_data.isdisjoint(condition.symbols):
            return
        needs = [
            all_of([g.condition for g in arm if from_data.isdisjoint(g.condition.symbols)]) for arm in arms
        ]
        truth = any_of(needs)
        if isinstance(truth, Condition) and length(truth) <= MAX_FORMULA and self.facts.assume(truth):
            reason = f"the sizes suit neither case: one needs {needs[0]}, and the other {needs[1]}"
            self.state.guards.append(
                Guard(truth, self.state.site, Complaint("either-case", "ValueError", (reason,)))
            )

    # Results

    def output_dim(self, dim: Size | Unknown) -> Size:
        if isinstance(dim, Unknown):
            return self.state.fresh("size")
        size = self.facts.size(dim)
        if isinstance(size, Dim):
            low, high = self.facts.span(size)
            if low < 0 and (negative := self.decide(at_most(size, -1))) is not False:
                # A sound rule has seen to it, and later decisions should not have to find that out again.
                size = (
                    -1
                    if not isinstance(negative, Condition) or not self.facts.assume(negate(negative))
                    else size
                )
            limit = MAX_CHOICE_FORMULA if " if " in str(size) else MAX_FORMULA
            limit = limit if self.facts.from_data.isdisjoint(symbols_of(dim)) else MAX_DATA_FORMULA
            if isinstance(size, Dim) and length(size) > limit:
                size = self._shortened(size, low, high)
        if isinstance(size, int) and size < 0:
            raise RuleFault(f"{self.state.site.op} gives a size below 0: {dim}", "negative-dim")
        return size

    def _shortened(self, size: Dim, low: End, high: End) -> Size:
        if size not in self._named:
            self._named[size] = self.state.fresh("size", formula=size)
        name = self._named[size]
        self.facts.assume(at_most(int(max(low, 0)), name))
        if high != inf:
            self.facts.assume(at_most(name, int(high)))
        return name
