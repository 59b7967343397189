"""The state in which rules are evaluated: the facts, the guards so far, and the sizes that data fixes."""

from collections.abc import Callable
from dataclasses import replace
from math import inf
from typing import Any, NamedTuple, Protocol

from infermeta.language.evaluate.faults import LimitFault
from infermeta.language.evaluate.guards import ARGUMENTS, Complaint, Guard, Site, refusal
from infermeta.language.evaluate.joining import join
from infermeta.language.evaluate.numbers import stored_as
from infermeta.language.evaluate.signature import Signature
from infermeta.language.syntax.limits import FUEL
from infermeta.language.syntax.specs import CheckSpec
from infermeta.meta import MAX_TRACKED, AnyMeta, Meta, OptionalMeta, SequenceMeta, raw_meta, static_numel
from infermeta.support.dtypes import INTEGER_RANGES
from infermeta.support.errors import REFUSALS, RuleError, RuleFault, UnsupportedError
from infermeta.symbolic.conditions import Condition, Truth, all_of, any_of, at_most, equal, implies, negate
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.spans import EVERYTHING
from infermeta.symbolic.unknown import UNKNOWN, Undetermined

# A formula longer than this gives way to a name. One that depends on data soon tells a reader nothing.
MAX_FORMULA = 4000
MAX_DATA_FORMULA = 64
# One with choices in it doubles with each further choice, and so does the cost of every decision on it.
MAX_CHOICE_FORMULA = 500
# Tracking an output's elements names the unknown elements of an input only if it has at most this many.
_MAX_NAMED_ELEMENTS = 4
# Past this many, it does not even walk an input of which no element is known.
_MAX_BLANK_ELEMENTS = 16


class DataSize(NamedTuple):
    """A size or an element that the inputs' shapes do not fix. An end of None is open."""

    name: str
    least: Size | None
    greatest: Size | None
    site: Site


class Branch:
    """What was worked out under a condition may be used again only while its branch is open."""

    __slots__ = ("memo", "open")

    def __init__(self) -> None:
        self.open = True
        self.memo: dict[Any, Any] = {}


class Dead(NamedTuple):
    """The outcome of an arm that cannot be taken: a check refuses it, or its condition cannot hold."""

    error: RuleError | None


class Callee(Protocol):
    """An op, as an expression that calls it sees it."""

    name: str
    signature: Signature
    output_names: list[str]

    def infer(
        self, context: "Context", arguments: tuple[Any, ...], nested: bool = False
    ) -> tuple[Any, ...]: ...


class Roles(Protocol):
    def role(self, role: str) -> Callee:
        """The op that stands for an operator."""


class Context:
    def __init__(self, registry: Roles, facts: Facts | None = None) -> None:
        self.registry = registry
        self.facts = Facts() if facts is None else facts
        self.guards: list[Guard] = []
        self.data_sizes: list[DataSize] = []
        self.site = Site("", None, ())
        self.node: str | None = None
        self.branch = Branch()
        self.depth = 0
        self.fuel = FUEL
        # Set while a message or an output's elements are worked out, which must never refuse a call.
        self.tracking = False
        # How many checks were passed over, for want of a rank or a value.
        self.skipped = 0
        # Rises whenever a result comes to depend on which tensor it was given, not only on the meta.
        self.identity_uses = 0
        # Told of each check that is reached, and of its condition.
        self.observer: Callable[[CheckSpec, Any], None] | None = None
        self._elements: dict[int, tuple[Meta, tuple[Any, ...]]] = {}
        self._named: dict[Dim, Dim] = {}
        self._name_count = 0

    def spend(self, steps: int) -> None:
        self.fuel -= steps
        if self.fuel < 0:
            raise LimitFault(f"a rule may take at most {FUEL} steps")

    # Decisions

    def decide(self, truth: Any) -> Any:
        """A bool, or what is left open: a Condition or UNKNOWN."""
        return truth if truth is UNKNOWN else self.facts.simplify(truth)

    def number(self, value: Any) -> Any:
        """The plain int that a size is known to be. Raises Undetermined if there is none."""
        if type(value) is Dim:
            value = self.facts.size(value)
        if type(value) is Dim or value is UNKNOWN or isinstance(value, Condition):
            raise Undetermined
        return value

    def rules_out(self, fault: Truth) -> bool:
        """False only where a fault of the rule, such as a division by 0, is certain."""
        return self.decide(fault) is not True

    def require(self, truth: Any, complain: Callable[[], Complaint]) -> None:
        if truth is True or self.tracking:
            return
        if truth is UNKNOWN:
            self.skipped += 1
            return
        verdict = self.facts.simplify(truth)
        if verdict is not True:
            self.add_guard(verdict, self.site, complain())

    def add_guard(self, verdict: Truth, site: Site, complaint: Complaint) -> None:
        if isinstance(verdict, Condition) and self.facts.assume(verdict):
            self.guards.append(Guard(verdict, site, complaint))
        elif verdict is not True:
            raise refusal(site, complaint)

    def misfit(self, reason: str) -> RuleError:
        return refusal(self.site, Complaint(ARGUMENTS, "TypeError", (reason,)))

    def under(self, condition: Any, action: Callable[[], Any], met: list[Guard] | None = None) -> Any:
        """The action's result where an open condition holds, or Dead. Its checks become implications.

        `met` collects them as they were before that.
        """
        if not self.facts.push(True if condition is UNKNOWN else condition):
            return Dead(None)
        outer = self.guards, self.branch
        self.guards, self.branch = [], Branch()
        site = self.site
        try:
            result = action()
        except RuleError as error:
            result = Dead(error)
        except RuleFault:
            # The arm may be one that cannot be reached, in a way that the facts do not show.
            result = UNKNOWN
            self.skipped += 1
        finally:
            inner, self.branch.open = self.guards, False
            self.guards, self.branch = outer
            self.facts.pop()
        if met is not None:
            met += inner
        if condition is UNKNOWN or self.tracking:
            return result
        if isinstance(result, Dead) and (refused := result.error) is not None:
            kind = next(name for name, error_type in REFUSALS.items() if isinstance(refused, error_type))
            where = site if refused.node == site.node else Site(refused.op, refused.node, ())
            self.add_guard(
                self.facts.simplify(negate(condition)),
                where,
                Complaint(refused.check, kind, (refused.reason,)),
            )
            return result
        for guard in inner:
            self.add_guard(
                self.facts.simplify(implies(condition, guard.condition)), guard.site, guard.complaint
            )
        return result

    def quietly(self, action: Callable[[], Any]) -> Any:
        """Works something out without checking anything, and without keeping the lets that it needs."""
        outer = self.tracking, self.branch
        self.tracking, self.branch = True, Branch()
        try:
            return action()
        finally:
            self.branch.open = False
            self.tracking, self.branch = outer

    def either(self, condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        """The join of both arms of an open condition."""
        first_guards: list[Guard] = []
        second_guards: list[Guard] = []
        first = self.under(condition, then, first_guards)
        if isinstance(first, Dead):
            return otherwise()
        second = self.under(UNKNOWN if condition is UNKNOWN else negate(condition), otherwise, second_guards)
        if isinstance(second, Dead):
            # Taken again, the one arm that is left checks without a condition.
            return then()
        # What both arms ask is asked whichever is taken.
        asked_again = {guard.condition for guard in second_guards}
        self.guards += [
            g for g in first_guards if g.condition in asked_again and self.facts.assume(g.condition)
        ]
        if first_guards and second_guards:
            self._ask_one_arm(condition, first_guards, second_guards)
        return join(self.facts, condition, first, second)

    def _ask_one_arm(self, condition: Any, *arms: list[Guard]) -> None:
        """Where the data picks the arm, the sizes must still suit one of the two."""
        from_data = self.facts.from_data
        if condition is not UNKNOWN and from_data.isdisjoint(condition.symbols):
            return
        needs = [
            all_of([g.condition for g in arm if from_data.isdisjoint(g.condition.symbols)]) for arm in arms
        ]
        truth = any_of(needs)
        if isinstance(truth, Condition) and len(str(truth)) <= MAX_FORMULA and self.facts.assume(truth):
            reason = f"the sizes suit neither case: one needs {needs[0]}, and the other {needs[1]}"
            self.guards.append(Guard(truth, self.site, Complaint("either-case", "ValueError", (reason,))))

    # What data fixes

    def fresh(self, stem: str, least: Size | None = 0, greatest: Size | None = None) -> Dim:
        name = ""
        while not name or self.facts.is_declared(name):
            name, self._name_count = f"{stem}_{self._name_count}", self._name_count + 1
        low = -inf if least is None else self.facts.span(least)[0]
        high = inf if greatest is None else self.facts.span(greatest)[1]
        # Only plain numbers outlast the branch in which they were stated.
        lasting = (low if isinstance(least, int) else min(low, 0), high if isinstance(greatest, int) else inf)
        size = self.facts.declare(
            name, (lasting,) if lasting[0] <= lasting[1] else EVERYTHING, from_data=True
        )
        for low_side, high_side in ((least, size), (size, greatest)):
            if isinstance(low_side, Dim) and isinstance(high_side, Dim):
                self.facts.assume(at_most(low_side, high_side))
        self.data_sizes.append(DataSize(name, least, greatest, self.site))
        self.identity_uses += 1
        return size

    def data_size(self, name: str, least: Size, greatest: Size | None, count: Callable[[], Any]) -> Size:
        """A size that a rule says is fixed by data. `count` gives the tensor that holds it, in a run."""
        if greatest is not None and self.decide(equal(least, greatest)) is True:
            return least
        return self.fresh(name, least, greatest)

    def elements(self, meta: Meta) -> Any:
        """The elements of a tensor, with a name for each integer that is not known."""
        value = meta.value
        if value is not None and UNKNOWN not in value:
            return value
        count = static_numel(meta)
        if count is None and meta.shape is not None and not self.tracking:
            try:
                count = static_numel(raw_meta(tuple([self.number(dim) for dim in meta.shape]), None))
            except Undetermined:
                return UNKNOWN
        if count is None or count > MAX_TRACKED:
            return UNKNOWN
        if self.tracking and value is None and count > _MAX_BLANK_ELEMENTS:
            return UNKNOWN
        return self.unknown_elements(meta, value or (UNKNOWN,) * count) if count else ()

    def unknown_elements(self, meta: Meta, partial: tuple[Any, ...]) -> Any:
        if id(meta) not in self._elements:
            nameable = meta.dtype == "bool" or meta.dtype in INTEGER_RANGES
            if not nameable or (self.tracking and len(partial) > _MAX_NAMED_ELEMENTS):
                return partial
            self._elements[id(meta)] = (
                meta,
                tuple([self._element(meta) if v is UNKNOWN else v for v in partial]),
            )
        self.identity_uses += 1
        return self._elements[id(meta)][1]

    def _element(self, meta: Meta) -> Any:
        if meta.dtype == "bool":
            return equal(self.fresh("flag", 0, 1), 1)
        return self.fresh("value", 0 if str(meta.dtype).startswith("u") else None)

    # Results

    def output_dim(self, dim: Any) -> Size:
        if dim is UNKNOWN:
            return self.fresh("size")
        size = self.facts.size(dim)
        if isinstance(size, Dim):
            low, high = self.facts.span(size)
            if low < 0 and (negative := self.decide(at_most(size, -1))) is not False:
                # A sound rule has seen to it, and later decisions should not have to find that out again.
                size = -1 if negative is True or not self.facts.assume(negate(negative)) else size
            limit = MAX_CHOICE_FORMULA if " if " in str(size) else MAX_FORMULA
            limit = limit if self.facts.from_data.isdisjoint(dim.symbols) else MAX_DATA_FORMULA
            if isinstance(size, Dim) and len(str(size)) > limit:
                size = self._shortened(size, low, high)
        if isinstance(size, int) and size < 0:
            raise RuleFault(f"{self.site.op} gives a size below 0: {dim}", "negative-dim")
        return size

    def _shortened(self, size: Dim, low: Any, high: Any) -> Size:
        if size not in self._named:
            self._named[size] = self.fresh("size")
        name = self._named[size]
        self.facts.assume(at_most(max(low, 0), name))
        if high != inf:
            self.facts.assume(at_most(name, high))
        return name

    def settled(self, meta: Any) -> Any:
        """A meta that a rule put together, with a name for each size that is unknown."""
        if isinstance(meta, Meta):
            if meta.shape is None or all(type(dim) is int and dim >= 0 for dim in meta.shape):
                return meta
            shape = tuple([self.output_dim(dim) for dim in meta.shape])
            return (
                meta
                if shape == meta.shape
                else raw_meta(shape, meta.dtype, meta.value, meta.extremes, meta.columns)
            )
        if isinstance(meta, SequenceMeta):
            length = self.output_dim(UNKNOWN if meta.length == -1 else meta.length)
            return replace(meta, length=length, items=meta.items and self.settled(meta.items))
        if isinstance(meta, OptionalMeta):
            return replace(meta, content=self.settled(meta.content))
        return tuple([self.settled(item) for item in meta]) if type(meta) is tuple else meta

    def admit(self, meta: AnyMeta, stem: str) -> Any:
        """An input's meta as rules see it: -1 becomes a symbol that no other dim shares."""
        if isinstance(meta, OptionalMeta):
            return replace(meta, content=self.admit(meta.content, stem))
        if isinstance(meta, SequenceMeta):
            return self.settled(meta)
        shape = meta.shape and tuple(
            [self._input_dim(dim, f"{stem}_{axis}") for axis, dim in enumerate(meta.shape)]
        )
        return raw_meta(shape, meta.dtype, meta.value, meta.extremes, meta.columns)

    def _input_dim(self, dim: Size, name: str) -> Size:
        if dim != -1:
            return dim
        while self.facts.is_declared(name):
            name += "_"
        return self.facts.declare(name)

    # What other layers supply

    def call(self, rule: Callee, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """The outputs of an op that an expression calls."""
        if any(argument is UNKNOWN for argument in arguments):
            return (UNKNOWN,) * len(rule.output_names)
        return rule.infer(self, rule.signature.lift_scalars(arguments, scalar_meta), nested=True)

    def run_graph(self, graph: Any, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        raise UnsupportedError(f"{self.site.op} holds a sub-graph, so it can only be used in a graph")

    def pullback(self, rule: Callee, arguments: tuple[Any, ...], cotangents: tuple[Any, ...]) -> Any:
        raise RuleFault("pullback can only be used in compute and grad")

    def entropy(self) -> Any:
        return raw_meta((), "int64")

    def literal(self, meta: Meta) -> Any:
        """A tensor whose elements are those that the meta lists."""
        return meta


def scalar_meta(number: Any, dtype: str) -> Meta:
    return raw_meta((), dtype, (stored_as(None, number, dtype),))
