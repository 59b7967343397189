"""Finds numbers that meet a path's conditions: by mending the ones at hand, and with z3 where that fails."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from infermeta.explore.points import DIM
from infermeta.symbolic.conditions import Condition, Truth, holds, parts_of
from infermeta.symbolic.solver import Translator

if TYPE_CHECKING:
    import z3

Numbers = dict[str, int]
# A size is below 2**62, and any other integer has 64 bits.
MAX_SIZE, MAX_INTEGER = 2**62 - 1, 2**63 - 1
# In z3's own count of work, so that an answer does not depend on how busy the machine is.
_QUERY_LIMIT = 60_000
_STEPS_PER_WORK = 150
_SIZES = (2, 3, 1, 4, 0, 5, 6)
_INTEGERS = (1, 0, 2, -1, 3, -2, 4, -3, 5, -4, -5)
_BOXES = (6, 40, 600, 70_000)


class GaveUp(Exception):
    """The solver found neither numbers nor a proof that there are none."""


def mend(
    conditions: Sequence[Truth], numbers: Mapping[str, int], frozen: Iterable[str] = ()
) -> Numbers | None:
    """Moves each number once at most, to a small value or to that of a neighbour."""
    parts = _parts(conditions)
    if parts is None:
        return None
    numbers, moved = dict(numbers), set(frozen)
    broken = [part for part in reversed(parts) if not holds(part, numbers)]
    while broken:
        move = _best_move(broken[0], parts, numbers, moved)
        if move is None:
            return None
        name, numbers[name], now_broken = move
        moved.add(name)
        broken = [part for part in broken if name not in part.symbols] + now_broken
    return numbers


def _parts(conditions: Sequence[Truth]) -> list[Condition] | None:
    if any(condition is False for condition in conditions):
        return None
    return [part for c in conditions if isinstance(c, Condition) for part in parts_of(c, True)]


def _best_move(
    target: Condition, parts: list[Condition], numbers: Numbers, moved: set[str]
) -> tuple[str, int, list[Condition]] | None:
    best, trial = None, dict(numbers)
    nearby = [numbers[name] for name in sorted(target.symbols)]
    for name in sorted(target.symbols - moved, reverse=True):
        related = [part for part in parts if name in part.symbols]
        for value in dict.fromkeys((*(_SIZES if name[0] == DIM else _INTEGERS), *nearby)):
            trial[name] = value
            if (name[0] != DIM or 0 <= value <= MAX_SIZE) and holds(target, trial):
                broken = [part for part in related if not holds(part, trial)]
                if not broken:
                    return name, value, broken
                if best is None or len(broken) < len(best[2]):
                    best = name, value, broken
        trial[name] = numbers[name]
    return best


@cache
def _translator() -> Translator:
    return Translator()


@lru_cache(maxsize=1 << 14)
def _text(condition: Condition) -> str:
    return f"(assert {_translator().truth(condition).sexpr()})"


def _between(name: str, limit: int) -> str:
    return (
        f"(assert (<= 0 {name} {min(limit, MAX_SIZE)}))"
        if name[0] == DIM
        else f"(assert (<= (- {limit}) {name} {limit}))"
    )


class Solver:
    """Has a z3 context of its own, so that its answers do not depend on what was solved before it."""

    def __init__(self) -> None:
        self.work = 0
        self._context: z3.Context | None = None
        self._steps = 0
        self._answers: dict[object, Numbers | GaveUp | None] = {}

    def solve(self, conditions: Sequence[Truth], numbers: Mapping[str, int]) -> Numbers | None:
        """Small numbers that meet all the conditions, close to those given. None if there are none."""
        self.work += 1 + len(conditions) // 4
        parts = _parts(conditions)
        if parts is None:
            return None
        involved = _connected(parts, [part for part in parts if not holds(part, numbers)])
        key = frozenset(involved)
        if key not in self._answers:
            if (mended := mend(involved, numbers)) is not None:
                return mended
            try:
                self._answers[key] = self._small(involved)
            except GaveUp as error:
                self._answers[key] = error
        answer = self._answers[key]
        if isinstance(answer, GaveUp):
            raise answer
        return None if answer is None else {**numbers, **answer}

    def _small(self, conditions: list[Condition]) -> Numbers | None:
        try:
            found = self._ask(conditions, MAX_INTEGER)
        except GaveUp:
            if (found := self._ask(conditions, _BOXES[0])) is None:
                raise
        for box in _BOXES:
            if found is None or max(map(abs, found.values())) <= box:
                break
            try:
                found = self._ask(conditions, box) or found
            except GaveUp:
                continue
        return found

    def least(self, conditions: Sequence[Truth], numbers: Mapping[str, int]) -> Numbers:
        """From numbers that meet the conditions, ones with few sizes of 0 and then with a least sum."""
        parts, best = _parts(conditions) or [], dict(numbers)
        names = sorted({name for part in parts for name in part.symbols})
        best |= {name: 1 for name in best if name[0] == DIM and name not in names}
        extra: list[str] = []

        def attempt(claim: str) -> bool:
            try:
                found = self._ask(parts, MAX_INTEGER, [*extra, claim])
            except GaveUp:
                return False
            best.update(found or {})
            return found is not None

        for name in names:
            claim = f"(assert (>= {name} 1))"
            if name[0] == DIM and (best[name] >= 1 or attempt(claim)):
                extra.append(claim)
        total, low = " ".join(f"(abs {name})" for name in names), 0
        while low < (high := sum(abs(best[name]) for name in names)):
            middle = min((low + high) // 2, 4 * low + 16)
            if not attempt(f"(assert (<= (+ 0 {total}) {middle}))"):
                low = middle + 1
        return best

    def _ask(self, conditions: list[Condition], limit: int, extra: Sequence[str] = ()) -> Numbers | None:
        names = sorted({name for condition in conditions for name in condition.symbols})
        declared = [f"(declare-const {name} Int){_between(name, limit)}" for name in names]
        script = "".join(
            ["(push)", *declared, *map(_text, conditions), *extra, "(check-sat)(get-info :rlimit)"]
        )
        verdict, steps = self._say(script).split(None, 1)
        values = self._say(f"(get-value ({' '.join(names)}))") if verdict == "sat" else ""
        self._say("(pop)")
        before, self._steps = self._steps, int(re.findall(r"\d+", steps)[-1])
        self.work += 8 + (self._steps - before) // _STEPS_PER_WORK
        if verdict not in ("sat", "unsat"):
            raise GaveUp
        pairs = re.findall(r"\((\w+)\s+(\(-\s*)?(\d+)", values)
        return {name: -int(digits) if minus else int(digits) for name, minus, digits in pairs} or None

    def _say(self, script: str) -> str:
        import z3

        if self._context is None:
            self._context = z3.Context()
            script = f"(set-option :rlimit {_QUERY_LIMIT}){script}"
        try:
            return str(z3.Z3_eval_smtlib2_string(self._context.ref(), script))
        except z3.Z3Exception:
            # z3 ran out of its budget outside a search, and its state is not to be trusted.
            self._context, self._steps = None, 0
            raise GaveUp from None


def _connected(parts: list[Condition], seeds: list[Condition]) -> list[Condition]:
    """The conditions that share a symbol with the seeds, directly or through others."""
    names = {name for seed in seeds for name in seed.symbols}
    while True:
        involved = [part for part in parts if not names.isdisjoint(part.symbols)]
        wider = {name for part in involved for name in part.symbols}
        if wider == names:
            return list(dict.fromkeys(involved))
        names = wider
