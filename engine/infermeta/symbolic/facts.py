"""What is known about the sizes, and what follows from it: proved, refuted or open.

`simplify` only ever rewrites a condition or a size into one that is equal wherever the facts hold. Its methods
(ranges, linear bounds, tables of one size, case splits) are each sound and none is complete, so a condition
that stays open may still be always true or always false. A symbol with no fact is a size: at least 0.
"""

from collections.abc import Callable, Iterable
from functools import partial
from operator import delitem, setitem
from typing import TypeVar

from infermeta.symbolic import cancelling, periodic, regions
from infermeta.symbolic import spans as sets
from infermeta.symbolic.bounds import atom_interval, interval
from infermeta.symbolic.conditions import (
    Choice,
    Condition,
    Junction,
    Truth,
    Within,
    all_of,
    any_of,
    choice,
    equal,
    extremum,
    negate,
    parts_of,
    within,
)
from infermeta.symbolic.dims import (
    Atom,
    Dim,
    Quotient,
    Size,
    Symbol,
    all_terms,
    length,
    of_atom,
    replace_atoms,
    symbol,
)
from infermeta.symbolic.methods import by_bounds, by_factors, by_residues, by_table
from infermeta.symbolic.spans import Span, Spans

# How many case splits may nest.
EFFORT = 2
# Older facts about a symbol are forgotten, which is sound and keeps a decision's cost flat in long graphs.
MAX_FACTS_PER_SYMBOL = 48
# A condition whose atoms take more characters than this is neither split into cases nor used to decide others.
MAX_WEIGHT = 400
# Each decision costs one credit, and cases are split only while some is left.
MAX_CREDIT = 8000
CREDIT_PER_OP = 40

Key = TypeVar("Key")
Entry = TypeVar("Entry")


def _weight(truth: Truth) -> int:
    if isinstance(truth, Within):
        return sum(map(length, truth.polynomial.atoms()))
    return sum(map(_weight, truth.parts)) if isinstance(truth, Junction) else 0


class _Contradiction(Exception):
    pass


class _Memo:
    """Answers that hold until a fact is added. Sizes and truths are kept by the effort that they had."""

    __slots__ = ("domains", "linear_forms", "sizes", "spans", "truths")

    def __init__(self) -> None:
        self.spans: dict[Atom, Span] = {}
        self.domains: dict[str, periodic.Table | None] = {}
        self.linear_forms: dict[Dim, Size | None] = {}
        self.sizes: dict[tuple[Dim, int], Size] = {}
        self.truths: dict[tuple[Condition, int], Truth] = {}


class Facts:
    def __init__(self) -> None:
        self._ranges: dict[Dim, Spans] = {}
        self._mentions: dict[str, tuple[Condition, ...]] = {}
        self._aliases: dict[str, Size] = {}
        self._ages: dict[str, int] = {}
        # What undoes each change since the outermost `push`.
        self._trail: list[Callable[[], None]] = []
        self._frames: list[tuple[int, _Memo]] = []
        self._memo = _Memo()
        self._effort = EFFORT
        self._credit = MAX_CREDIT
        # Symbols whose value comes from the data, not from the inputs' shapes.
        self.from_data: set[str] = set()

    @classmethod
    def about_sizes(cls, names: Iterable[str], conditions: Iterable[Truth]) -> "Facts":
        facts = cls()
        for name in names:
            facts.declare(name)
        for condition in conditions:
            facts.assume(condition)
        return facts

    def declare(self, name: str, spans: Spans = sets.NATURALS, from_data: bool = False) -> Dim:
        """Of two symbols that turn out equal, the one declared first is kept."""
        size = symbol(name)
        self._ages[name] = len(self._ages)
        self._ranges[size] = spans
        if from_data:
            self.from_data.add(name)
        return size

    def is_declared(self, name: str) -> bool:
        return name in self._ages

    def declared(self) -> list[str]:
        return list(self._ages)

    # Adding facts

    def push(self, truth: Truth) -> bool:
        """Assumes a condition until `pop`. If it cannot hold, nothing is assumed and no `pop` is due."""
        self._frames.append((len(self._trail), self._memo))
        effort, self._effort = self._effort, 0
        try:
            self._add(truth)
        except _Contradiction:
            self.pop()
            return False
        finally:
            self._effort = effort
        return True

    def pop(self) -> None:
        kept, self._memo = self._frames.pop()
        while len(self._trail) > kept:
            self._trail.pop()()

    def assume(self, truth: Truth) -> bool:
        """Assumes a condition for good, or until the enclosing `pop`. False if it cannot hold."""
        if not self.push(truth):
            return False
        self.keep()
        return True

    def keep(self) -> None:
        """In place of a `pop`: what was assumed since the `push` stays."""
        self._frames.pop()
        if not self._frames:
            self._trail.clear()

    def _set(self, table: dict[Key, Entry], key: Key, value: Entry) -> None:
        old = table.get(key)
        self._trail.append(partial(delitem, table, key) if old is None else partial(setitem, table, key, old))
        table[key] = value
        self._memo = _Memo()

    def _add(self, truth: Truth) -> None:
        truth = self.simplify(truth)
        if isinstance(truth, bool):
            if not truth:
                raise _Contradiction
        elif isinstance(truth, Within):
            self._add_range(truth)
        elif isinstance(truth, Junction) and truth.conjunctive:
            for part in truth.parts:
                self._add(part)
        else:
            self._remember(truth)

    def _remember(self, fact: Condition) -> None:
        for name in fact.symbols if _weight(fact) <= MAX_WEIGHT else ():
            self._set(self._mentions, name, (*self._mentions.get(name, ())[-MAX_FACTS_PER_SYMBOL:], fact))

    def _forget(self, fact: Condition) -> None:
        for name in fact.symbols:
            self._set(self._mentions, name, tuple([f for f in self._mentions.get(name, ()) if f != fact]))

    def _add_range(self, fact: Within) -> None:
        polynomial, related = fact.polynomial, self.about(fact.symbols)
        spans = sets.intersect(fact.spans, self._possible(polynomial))
        if not spans:
            raise _Contradiction
        self._set(self._ranges, polynomial, spans)
        value = sets.single(spans)
        alias = None if value is None else self._solve(polynomial - value)
        if alias is not None:
            name, size = alias
            own_range = self._possible(symbol(name))
            self._set(self._aliases, name, size)
            self._add(within(size, own_range))
        elif not isinstance(polynomial.atom, Symbol):
            self._remember(fact)
        for other in related:
            if other not in self._mentions.get(min(other.symbols), ()):
                continue
            if isinstance(other, Within):
                if alias is not None and alias[0] in other.symbols:
                    self._forget(other)
                    self._add(within(self.size(other.polynomial), other.spans))
                elif other.symbols <= fact.symbols and not self._possible(other.polynomial):
                    raise _Contradiction
            elif isinstance(other, Junction):
                touched = [p if p.symbols.isdisjoint(fact.symbols) else self.simplify(p) for p in other.parts]
                if (now := any_of(touched)) != other:
                    self._forget(other)
                    self._add(now)

    def _solve(self, zero: Dim) -> tuple[str, Size] | None:
        """A symbol that the equation gives in simpler terms. An input's is never given in the data's."""
        options = []
        for monomial, factor in zero.terms:
            name = monomial[0]
            if len(monomial) == abs(factor) == 1 and isinstance(name, Symbol):
                rest = of_atom(name) - zero * factor
                atoms = rest.atoms() if isinstance(rest, Dim) else []
                if any(name in atom.symbols for atom in atoms):
                    continue
                plain = all(isinstance(atom, Symbol) and atom not in self.from_data for atom in atoms)
                if name in self.from_data or plain:
                    subtracts = any(f < 0 for f in all_terms(rest).values())
                    options.append(
                        ((name in self.from_data, not subtracts, self._ages.get(name, 0)), str(name), rest)
                    )
        return max(options, key=lambda option: option[:2])[1:] if options else None

    # Ranges

    def about(self, names: Iterable[str]) -> list[Condition]:
        """The facts that mention any of the symbols, apart from each symbol's own range."""
        return list({fact: None for name in sorted(names) for fact in self._mentions.get(name, ())})

    def atom_span(self, atom: Atom) -> Span:
        span = self._memo.spans.get(atom)
        if span is None:
            known = self._ranges.get(of_atom(atom))
            if known is not None and type(atom) is Symbol:
                span = known[0][0], known[-1][1]
            else:
                span = atom_interval(self, atom)
                if known is not None:
                    span = sets.overlap(span, (known[0][0], known[-1][1]))
            self._memo.spans[atom] = span
        return span

    def span(self, size: Size) -> Span:
        """Bounds on a size, from ranges alone."""
        low, high = interval(self, size)
        if isinstance(size, Dim) and self._mentions and size.atom is None:
            probe = within(size, sets.NATURALS)
            if isinstance(probe, Within) and (known := self._ranges.get(probe.polynomial)):
                scale = size.terms[0][1] // probe.polynomial.terms[0][1]
                if probe.polynomial * scale + size.constant == size:
                    least, most = sets.multiply((known[0][0], known[-1][1]), (scale, scale))
                    return sets.overlap((low, high), (least + size.constant, most + size.constant))
        return low, high

    def _possible(self, polynomial: Dim) -> Spans:
        low, high = interval(self, polynomial)
        return (
            sets.intersect(self._ranges.get(polynomial, sets.EVERYTHING), ((low, high),))
            if low <= high
            else ()
        )

    def domain(self, name: str) -> periodic.Table | None:
        """The values that one symbol may have; None if it may be negative."""
        domains = self._memo.domains
        if name not in domains:
            spans = self._ranges.get(symbol(name), sets.NATURALS)
            known = [fact for fact in self._mentions.get(name, ()) if len(fact.symbols) == 1]
            domains[name] = periodic.domain(spans, known) if spans[0][0] >= 0 else None
        return domains[name]

    # Sizes

    def size(self, size: Size) -> Size:
        """The same size, with equal symbols merged and decided choices made."""
        if isinstance(size, int):
            return size
        memo, key = self._memo.sizes, (size, self._effort)
        result = memo.get(key)
        if result is None:
            changed = {atom: new for atom in size.atoms() if (new := self._atom(atom)) is not None}
            result = replace_atoms(size, changed) if changed else size
            if isinstance(result, Dim) and self._effort == EFFORT:
                result = self._untangled(self._cancelled(self._plainer(result)))
            memo[key] = result
        return result

    def _cancelled(self, size: Size) -> Size:
        if isinstance(size, int) or len(size.terms) < 2 or self._credit <= 0:
            return size
        self._effort -= 1
        try:
            plain = cancelling.without_choices(self, size)
        finally:
            self._effort += 1
        return size if plain is None else plain

    def _untangled(self, size: Size) -> Size:
        if isinstance(size, int) or self._effort < EFFORT or not regions.is_tangled(size):
            return size
        shorter = regions.shorter_size(size, *self._setting(size.symbols))
        return size if shorter is None else shorter

    def _setting(self, names: frozenset[str]) -> tuple[regions.Ranges, tuple[Condition, ...]]:
        """The latest facts about the symbols, and the range of each symbol in them."""
        related = tuple(self.about(names)[-MAX_FACTS_PER_SYMBOL:])
        every = sorted(names.union(*[fact.symbols for fact in related]))
        return tuple([(name, self._ranges.get(symbol(name), sets.NATURALS)) for name in every]), related

    def _plainer(self, size: Dim) -> Size:
        """One floor in place of a formula in one symbol, or else in place of each such atom."""
        if len(size.symbols) == 1 and (plain := self._linear(size)) is not None:
            return plain
        atoms = [atom for atom in size.atoms() if len(atom.symbols) == 1] if size.atom is None else []
        changed = {atom: plain for atom in atoms if (plain := self._linear(of_atom(atom))) is not None}
        return replace_atoms(size, changed) if changed else size

    def _linear(self, size: Dim) -> Size | None:
        (name,) = size.symbols
        floors = str(size).count("//") + str(size).count("%")
        is_restricted = any(len(fact.symbols) == 1 for fact in self._mentions.get(name, ()))
        if floors < 2 - is_restricted:
            return None
        forms = self._memo.linear_forms
        if size not in forms:
            possible = self.domain(name)
            forms[size] = None if possible is None else periodic.linear_form(size, name, possible)
        plain = forms[size]
        return plain if plain != size and length(plain) <= length(size) else None

    def _atom(self, atom: Atom) -> Size | None:
        """What the atom can be replaced by, if anything."""
        if isinstance(atom, Symbol):
            return self.size(self._aliases[atom]) if atom in self._aliases else None
        low, high = self.atom_span(atom)
        if low == high:
            return int(low)
        if isinstance(atom, Quotient):
            numerator = self.size(atom.numerator)
            denominator = self.size(atom.denominator)
            if numerator == atom.numerator and denominator == atom.denominator:
                return None
            return numerator // denominator if denominator != 0 else 0
        if not isinstance(atom, Choice):
            return None
        first, second, verdict = self.size(atom.first), self.size(atom.second), self.simplify(atom.condition)
        if isinstance(verdict, bool):
            return first if verdict else second
        if first == atom.first and second == atom.second and verdict.symbols == atom.condition.symbols:
            return None
        return (
            extremum(atom.function, first, second) if atom.function else self.choose(verdict, first, second)
        )

    def choose(self, condition: Truth, first: Size, second: Size) -> Size:
        """`first if condition else second`."""
        if (
            isinstance(condition, Condition)
            and (plain := self._one_arm(condition, first, second)) is not None
        ):
            return plain
        return self._untangled(choice(condition, first, second))

    def _one_arm(self, condition: Condition, first: Size, second: Size) -> Size | None:
        """The arm that is right under both conditions, as in `1 if a == 1 else a`."""
        if first == second:
            return first
        same = equal(first, second)
        if same is not False and self._may_split(same, condition):
            if self._under(condition, same) is True:
                return second
            if self._under(negate(condition), same) is True:
                return first
        return None

    # Conditions

    def simplify(self, truth: Truth) -> Truth:
        """True where proved, False where refuted, and otherwise an equal condition that is no longer."""
        if isinstance(truth, bool):
            return truth
        memo, key = self._memo.truths, (truth, self._effort)
        result = memo.get(key)
        if result is None:
            self._credit -= 1
            result = self._range(truth) if isinstance(truth, Within) else self._junction(truth)
            if isinstance(result, Condition) and self._effort == EFFORT and regions.is_tangled(result):
                shorter = regions.shorter_truth(result, *self._setting(result.symbols))
                result = result if shorter is None else shorter
            memo[key] = result
        return result

    def follows(self, conclusion: Truth, premise: Truth = True) -> bool:
        """Whether it is proved to hold wherever the premise does."""
        self.refill()
        if not self.push(premise):
            return True
        try:
            return self.simplify(conclusion) is True
        finally:
            self.pop()

    def refill(self) -> None:
        """To be called for each op, so that the work on a graph stays in proportion to its size."""
        self._credit = min(max(self._credit, 0) + CREDIT_PER_OP, MAX_CREDIT)

    def _may_split(self, *truths: Truth) -> bool:
        return self._effort > 0 and self._credit > 0 and sum(map(_weight, truths)) <= MAX_WEIGHT

    def _under(self, premise: Truth, truth: Truth) -> Truth | None:
        """The condition where the premise holds, with less effort; None if the premise cannot hold."""
        if not self.push(premise):
            return None
        self._effort -= 1
        try:
            return self.simplify(truth)
        finally:
            self._effort += 1
            self.pop()

    def _by_refutation(self, condition: Condition) -> Truth:
        for premise, verdict in ((negate(condition), True), (condition, False)):
            if not self.push(premise):
                return verdict
            self.pop()
        return condition

    def _junction(self, condition: Condition) -> Truth:
        assert isinstance(condition, Junction)
        parts = []
        for part in condition.parts:
            parts.append(self.simplify(part))
            if parts[-1] is (not condition.conjunctive):
                return parts[-1]
        result = (all_of if condition.conjunctive else any_of)(parts)
        if not isinstance(result, Junction):
            return self.simplify(result)
        if not result.conjunctive:
            for fact in self.about(result.symbols):
                if result.members.issuperset(parts_of(fact, False)):
                    return True
        if (exact := by_table(self, result)) is not None:
            return exact
        return self._by_refutation(result) if self._may_split(result) else result

    def _range(self, condition: Within) -> Truth:
        polynomial, spans = condition.polynomial, condition.spans
        possible = self._possible(polynomial)
        inside = sets.intersect(spans, possible)
        if not inside or inside == possible:
            return bool(inside)
        if (simpler := self.size(polynomial)) != polynomial:
            return self.simplify(within(simpler, spans))
        result: Truth = Within(polynomial, sets.plainest(spans, possible))
        assert isinstance(result, Within)
        is_symbol, related = isinstance(polynomial.atom, Symbol), self.about(polynomial.symbols)
        if is_symbol and not related:
            return result
        needs_table = not is_symbol or any(len(fact.symbols) == 1 for fact in related)
        if needs_table and (exact := by_table(self, result)) is not None:
            if not isinstance(exact, Condition) or all(len(fact.symbols) == 1 for fact in related):
                return exact
            if exact != result and not is_symbol:
                return self.simplify(exact)
        if self._effort and (verdict := by_bounds(self, condition, possible, 2 * self._effort)) is not None:
            return verdict
        if self._effort and related and (verdict := by_residues(self, result)) is not None:
            return verdict
        if (factored := by_factors(self, result, possible)) is not None:
            return factored
        if not self._may_split(result):
            return result
        if (split := self._by_cases(result)) is not None:
            return split
        has_clauses = any(isinstance(fact, Junction) for fact in related)
        return self._by_refutation(result) if has_clauses and self._effort == EFFORT else result

    def _by_cases(self, condition: Within) -> Truth | None:
        choices = [atom for atom in condition.polynomial.atoms() if isinstance(atom, Choice)]
        if not choices:
            return None
        atom = max(choices, key=length)
        premises = atom.condition, negate(atom.condition)
        first, second = (
            self._under(premise, within(replace_atoms(condition.polynomial, {atom: arm}), condition.spans))
            for premise, arm in zip(premises, (atom.first, atom.second), strict=True)
        )
        if first is None or second is None or first == second:
            return second if first is None else first
        if first is True or second is True:
            result = any_of([premises[0], second] if first is True else [premises[1], first])
        else:
            result = any_of([all_of([premises[0], first]), all_of([premises[1], second])])
        if length(result) > length(condition) * 3 // 2:
            return None
        self._effort -= 1
        try:
            return self.simplify(result)
        finally:
            self._effort += 1
