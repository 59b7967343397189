"""The checker's strategy. It decides as any does, and notes what each node asks and what is passed over."""

from collections.abc import Callable
from typing import NamedTuple

from infermeta.graph.report import Diagnostic
from infermeta.language.evaluate.deciding import Dead, Deciding
from infermeta.language.evaluate.guards import Complaint, Guard, OpenIndex, Site
from infermeta.language.evaluate.numbers import Verdict
from infermeta.language.evaluate.state import State
from infermeta.symbolic.conditions import Condition, Truth, all_of, implies
from infermeta.symbolic.unknown import Unknown


class Omission(NamedTuple):
    """Something that was passed over. `site` is set where it is at a node within the one at hand."""

    reason: str
    check: str | None = None
    detail: object = None
    site: Site | None = None


class Dropped(NamedTuple):
    """A guard that no contract can hold. `turns` says which values the `names` of its arm stand for."""

    condition: Condition
    turns: Truth
    names: set[str]


class Noting(Deciding):
    """A Condition among the state's notes is one that a node asks for, though earlier guards may imply it."""

    def __init__(self, state: State, warnings: dict[object, Diagnostic]) -> None:
        super().__init__(state)
        self._warnings = warnings
        # The conditions of the open arms, outermost first.
        self._premises: list[Verdict] = []
        # What nodes ask in arms whose condition is known, and which the guards therefore hold.
        self.guarded: set[tuple[str | None, Condition]] = set()
        self.holds_graph = False

    def pass_over(self, reason: str, check: str | None = None, detail: object = None) -> None:
        if not self.state.tracking:
            self.state.notes.append(Omission(reason, check, detail))

    def pass_over_index(self, describe: Callable[[], OpenIndex]) -> None:
        if not self.state.tracking:
            self.pass_over("unknown-index", "index-range", describe())

    def require(self, truth: Verdict, complain: Callable[[], Complaint]) -> None:
        if isinstance(truth, bool) or self.state.tracking:
            pass
        elif isinstance(truth, Unknown):
            self.pass_over("unknown-value", complain().check)
        elif not self._premises:
            self.state.notes.append(truth)
        elif len(known := [one for one in self._premises if not isinstance(one, Unknown)]) == len(
            self._premises
        ):
            self.state.notes.append(implies(all_of(known), truth))
        super().require(truth, complain)

    def under(
        self, condition: Verdict, action: Callable[[], object], met: list[Guard] | None = None
    ) -> object:
        inner: list[Guard] = []
        named = len(self.state.data_sizes)
        self._premises.append(condition)
        try:
            result = super().under(condition, action, inner)
        finally:
            self._premises.pop()
        if met is not None:
            met += inner
        if self.state.tracking:
            return result
        if isinstance(condition, Unknown):
            self._note_dropped(inner, {size.name for size in self.state.data_sizes[named:]})
        else:
            self.guarded.update((guard.node, guard.condition) for guard in inner)
        if isinstance(result, Dead):
            self._note_refused(condition, result)
        return result

    def _note_dropped(self, guards: list[Guard], new_names: set[str]) -> None:
        """No contract can say when these are asked."""
        node = self.state.node
        # A loop names any one of its turns, and says by a check of its own which turns there are.
        turns = [
            guard.condition
            for guard in guards
            if self.holds_graph and guard.node == node and not new_names.isdisjoint(guard.condition.symbols)
        ]
        for guard in guards:
            if guard.condition not in turns:
                dropped = Dropped(guard.condition, all_of(turns), new_names & guard.condition.symbols)
                site = None if guard.node == node else guard.site
                self.state.notes.append(Omission("open-branch", guard.check, dropped, site))

    def _note_refused(self, condition: Verdict, dead: Dead) -> None:
        error, node = dead.error, self.state.node
        if error is None:
            return
        if isinstance(condition, Unknown):
            site = None if error.node in (node, None) else Site(error.op, error.node, ())
            self.state.notes.append(Omission("open-branch", error.check, None, site))
        by_data = not isinstance(condition, Condition) or not self.facts.from_data.isdisjoint(
            condition.symbols
        )
        if error.node != node and by_data:
            message = f"{error}; a run fails here whenever its data leads into this part of {node}"
            self._warnings.setdefault(
                error.node, Diagnostic("warning", error.check, error.node, [], message, error.op)
            )
