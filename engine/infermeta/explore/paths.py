"""Walks the paths of a rule. Each run adds its steps to a tree, and each step not taken is a branch to try.

A path stands for all the calls that make the same decisions, whatever their sizes. So once no branch is open at
some level, every call up to that rank has been decided.
"""

import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from math import inf
from random import Random

from infermeta.explore.forms import BEYOND, Forms
from infermeta.explore.points import Pattern, Point
from infermeta.explore.probing import CheckKey, Decision, FirstUse, Follower, Kind, Pin, RealsRead, Run, probe
from infermeta.explore.solving import GaveUp, Solver
from infermeta.language.evaluate.rule import Rule
from infermeta.symbolic.conditions import Truth, equal, negate, within
from infermeta.symbolic.dims import Dim, evaluate

# Every value of a pinned number is tried if it stays below the first. Otherwise so many are, and then those just
# past the rule's constants.
_MAX_VALUES, _SOME_VALUES = 130, 6
_ELEMENTS = (0.0, -1.0, 0.5, 2.0)
# What branches of one kind share, and whether they are promising.
_Likeness = tuple[object, bool]


@dataclass(slots=True, eq=False)
class _Branch:
    """The other way at step `at` of a run.

    It tries another `pattern` for a parameter, another value for `reals`, or so many `values` for a pinned number.
    """

    run: Run
    at: int
    node: int
    level: int
    pattern: Pattern = None
    reals: float = 0.0
    values: int | None = None
    open: bool = True


class Walk:
    def __init__(self, rule: Rule, forms: Forms, follow: Follower | None = None) -> None:
        self.forms, self.solver = forms, Solver()
        self.follow: Follower = follow or partial(probe, rule)
        self.runs: list[Run] = []
        # For each check that refused a call, the first run in which it did.
        self.fired: dict[CheckKey, Run] = {}
        # Checks whose failing the solver could neither show nor rule out.
        self.undecided: set[CheckKey] = set()
        self._work = 0
        self._children: dict[tuple[int, object], int] = {}
        self._pinned: dict[int, list[int]] = defaultdict(list)
        self._expanded: set[int] = set()
        self._lost = BEYOND + 1
        self._order, self._random = count(), Random(0)
        # Each branch is in both queues. One serves the proof, from the lowest level up; one prefers what is new.
        self._by_level: list[tuple[int, int, _Branch]] = []
        self._by_novelty: list[tuple[int, int, _Likeness]] = []
        self._alike: dict[_Likeness, list[_Branch]] = {}
        self._tries: Counter[_Likeness] = Counter()
        self._hazards: list[_Branch] = []
        self._refusals: dict[CheckKey, list[_Branch]] = defaultdict(list)

    @property
    def work(self) -> int:
        """A count that grows with the time spent, and is the same on every machine."""
        return self._work + self.solver.work

    def start(self) -> "Walk":
        """Sets out from the examples, and from plain calls of each rank."""
        forms = self.forms
        shifted = [forms.shifted(forms.first, step) for step in (1, -1, 2)]
        uniform = [forms.uniform(rank) for rank in (2, 1, 0, 3, 4)]
        others = {
            point.patterns: point for point in (*uniform, *shifted) if point.patterns != forms.first.patterns
        }
        for point in (forms.first, *forms.examples[1:], *others.values()):
            self.add(point)
        return self

    def try_typings(self, limit: int) -> None:
        """Sets out again with other dtypes."""
        for dtypes in self.forms.typings(limit):
            if (0, dtypes) not in self._children:
                self.add(replace(self.forms.first, dtypes=dtypes))

    def level(self, run: Run) -> int:
        levels = [self.forms.options[at].get(run.point.patterns[at], BEYOND) for at in run.parameters_used()]
        return max(levels, default=0) if run.point.dtypes == self.forms.first.dtypes else BEYOND

    def explore(self, budget: int) -> "Walk":
        """Goes on until no branch is open, or so much more work is done."""
        end = self.work + budget
        for turn in count():
            queues = (self._lowest, self._newest) if turn % 2 else (self._newest, self._lowest)
            branch = self._hazards.pop() if self._hazards else queues[0]() or queues[1]()
            if branch is None:
                break
            if self.work >= end:
                heapq.heappush(self._by_level, (branch.level, next(self._order), branch))
                break
            self._take(branch)
        return self

    def proved_level(self) -> int:
        """Every call up to this level has been decided; BEYOND if all forms have, and -1 if none."""
        waiting = [branch.level for _, _, branch in self._by_level if branch.open]
        return min([self._lost, *waiting]) - 1

    def may_yet_end(self) -> bool:
        """Whether some branch is open, and none has been given up."""
        return self._lost > BEYOND and any(branch.open for _, _, branch in self._by_level)

    def cannot_fire(self, check: CheckKey) -> bool:
        """Whether no call of any form is refused by the check."""
        settled = not any(branch.open for branch in self._refusals[check])
        return settled and self.proved_level() == BEYOND and check not in (*self.fired, *self.undecided)

    def add(self, point: Point) -> Run:
        run = self.follow(point)
        self._work += run.work
        known = len(self._children)
        node = self._child(0, point.dtypes)
        level = 0 if point.dtypes == self.forms.first.dtypes else BEYOND
        for at, step in enumerate(run.steps):
            if isinstance(step, Pin):
                value = evaluate(step.formula, run.point.numbers)
                self._pinned[node] += [] if value in self._pinned[node] else [value]
            if node not in self._expanded:
                self._expanded.add(node)
                self._expand(run, at, node, level)
            if isinstance(step, FirstUse):
                pattern = point.patterns[step.position]
                node = self._child(node, pattern)
                level = max(level, self.forms.options[step.position].get(pattern, BEYOND))
            elif isinstance(step, RealsRead):
                node, self._lost = (
                    self._child(node, tuple(map(point.real, step.names))),
                    min(self._lost, level),
                )
            else:
                node = self._child(node, step.condition)
        if not run.exact:
            self._lost = min(self._lost, level)
        if run.fired is not None:
            self.fired.setdefault(run.fired, run)
        if len(self._children) > known:
            self.runs.append(run)
        return run

    def _child(self, node: int, label: object) -> int:
        return self._children.setdefault((node, label), len(self._children) + 1)

    def _expand(self, run: Run, at: int, node: int, level: int) -> None:
        step, accepted = run.steps[at], run.outputs is not None
        if isinstance(step, FirstUse):
            for pattern, own in self.forms.options[step.position].items():
                if pattern != run.point.patterns[step.position]:
                    branch = _Branch(run, at, node, max(level, own), pattern)
                    self._queue(branch, (step.position, pattern), accepted)
        elif isinstance(step, RealsRead):
            for value in _ELEMENTS:
                self._queue(_Branch(run, at, node, BEYOND, reals=value), (step.names[0], value), accepted)
        elif isinstance(step, Pin):
            self._queue(_Branch(run, at, node, level), (step.condition, level), accepted)
        elif step.kind is Kind.PASSED:
            # The other way is a refusal, which needs no proof. It is tried only to see the check fire.
            if step.check not in self.fired:
                branch = _Branch(run, at, node, BEYOND)
                self._refusals[step.check].append(branch)
                self._queue(branch, step.check, True)
        elif step.kind is not Kind.GIVEN:
            branch = _Branch(run, at, node, level)
            self._queue(branch, (step.condition, level), accepted or step.kind is Kind.BROKEN)
            if step.kind is Kind.HAZARD:
                self._hazards.append(branch)

    def _queue(self, branch: _Branch, likeness: object, promising: bool) -> None:
        heapq.heappush(self._by_level, (branch.level, next(self._order), branch))
        key = likeness, promising
        if key not in self._alike:
            self._alike[key] = []
            self._offer(key)
        self._alike[key].append(branch)

    def _offer(self, key: _Likeness) -> None:
        """Among kinds of branch that were tried equally often, chance decides."""
        rank = self._tries[key] + (not key[1])
        heapq.heappush(self._by_novelty, (rank, self._random.getrandbits(60), key))

    def _lowest(self) -> _Branch | None:
        while self._by_level:
            if (branch := heapq.heappop(self._by_level)[2]).open:
                return branch
        return None

    def _newest(self) -> _Branch | None:
        while self._by_novelty:
            key = heapq.heappop(self._by_novelty)[2]
            branches = self._alike[key]
            branch = branches.pop(self._random.randrange(len(branches)))
            self._tries[key] += branch.open
            if branches:
                self._offer(key)
            else:
                del self._alike[key]
            if branch.open:
                return branch
        return None

    def _take(self, branch: _Branch) -> None:
        if not branch.open:
            return
        branch.open, run, step = False, branch.run, branch.run.steps[branch.at]
        match step:
            case FirstUse(position):
                if (branch.node, branch.pattern) not in self._children:
                    self.add(run.point.with_pattern(position, branch.pattern))
            case RealsRead(names):
                self.add(run.point.with_reals(dict.fromkeys(names, branch.reals)))
            case Decision(Kind.PASSED, condition, check):
                if check not in self.fired and not self._turn(branch, [negate(condition)]):
                    self.undecided.add(check)
            case Decision(_, condition):
                if not self._turn(branch, [negate(condition)]):
                    self._lost = min(self._lost, branch.level)
            case Pin(formula):
                if not self._other_value(branch, formula):
                    self._lost = min(self._lost, branch.level)

    def _turn(self, branch: _Branch, wanted: list[Truth]) -> bool:
        """Runs a call that meets `wanted` in place of the step. False if it is left open whether there is one."""
        if (branch.node, wanted[0]) in self._children:
            return True
        run, known = branch.run, len(self._children)
        try:
            numbers = self.solver.solve([*run.conditions(branch.at), *wanted], run.point.numbers)
        except GaveUp:
            return False
        if numbers is not None:
            self.add(run.point.with_numbers(numbers))
        return numbers is None or len(self._children) > known

    def _other_value(self, branch: _Branch, formula: Dim) -> bool:
        seen = self._pinned[branch.node]
        before, level = len(seen), branch.level
        if branch.values is None:
            branch.values = _MAX_VALUES
            if self._is_endless(branch, formula):
                self._lost, level, branch.values = min(self._lost, level), BEYOND, _SOME_VALUES
        if before >= branch.values:
            for constant in [n for n in self.forms.mentions.numbers if type(n) is int and n >= before][:3]:
                self._turn(branch, [equal(formula, constant + 1)])
            return False
        decided = self._turn(branch, [negate(equal(formula, value)) for value in seen])
        if len(seen) > before:
            self._queue(replace(branch, level=level, open=True), formula, True)
        return decided

    def _is_endless(self, branch: _Branch, formula: Dim) -> bool:
        far = within(formula, ((-inf, -_MAX_VALUES), (_MAX_VALUES, inf)))
        try:
            return (
                self.solver.solve([*branch.run.conditions(branch.at), far], branch.run.point.numbers)
                is not None
            )
        except GaveUp:
            return True
