"""Holds expressions against a helper's, where each of its parameters stands for any one expression."""

from collections.abc import Collection, Mapping, Sequence

from infermeta.language.evaluate.rule import Registry
from infermeta.language.syntax.places import Location
from infermeta.language.syntax.specs import CheckSpec, HelperSpec
from infermeta.language.syntax.tree import (
    CallExpr,
    Clause,
    CompareExpr,
    EachExpr,
    NameExpr,
    Source,
    Tree,
    without_offsets,
)
from infermeta.lint.readers import free_nodes, target_names

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
# The helper's loop variables, each with the name that it has in the copy.
_Variables = Mapping[str, str]


class Match:
    """Lets count as written out, on both sides. Ids and messages play no part.

    `lets` and `owner` are those of the copy. `arguments` is what each parameter was found to stand for.
    """

    def __init__(
        self, registry: Registry, helper: HelperSpec, lets: Mapping[str, Source], owner: Location
    ) -> None:
        self._registry, self._helper, self._lets, self._owner = registry, helper, lets, owner
        self.arguments: dict[str, Tree] = {}

    def checks(self, checks: Sequence[CheckSpec]) -> bool:
        return all(map(self._check, self._helper.require, checks))

    def source(self, mine: Source | None, theirs: Source | None, variables: _Variables | None = None) -> bool:
        return self._parts(mine and mine.tree, theirs and theirs.tree, variables or {})

    def tree(self, mine: Tree, theirs: Tree) -> bool:
        return self._tree(mine, theirs, {})

    def _check(self, mine: CheckSpec, theirs: CheckSpec) -> bool:
        if theirs.error not in (None, mine.error or "ValueError"):
            return False
        clauses = [check.each.clauses if check.each else () for check in (mine, theirs)]
        variables = self._clauses(clauses[0], clauses[1], {})
        return variables is not None and all(
            self.source(getattr(mine, key), getattr(theirs, key), variables)
            for key in ("use", "when", "that")
        )

    def _tree(self, mine: Tree, theirs: Tree, variables: _Variables) -> bool:
        if isinstance(mine, NameExpr):
            if mine.name in variables:
                return isinstance(theirs, NameExpr) and theirs.name == variables[mine.name]
            if mine.name in self._helper.let:
                let = self._helper.let[mine.name].tree
                return _is_outside(theirs, variables.values()) and self._tree(let, theirs, {})
            if mine.name in self._helper.parameters:
                first = self.arguments.setdefault(mine.name, theirs)
                return _is_outside(theirs, variables.values()) and (
                    first is theirs or without_offsets(first) == without_offsets(theirs)
                )
        if (
            isinstance(theirs, NameExpr)
            and theirs.name in self._lets
            and theirs.name not in variables.values()
        ):
            return _is_outside(mine, variables) and self._tree(mine, self._lets[theirs.name].tree, {})
        if type(mine) is not type(theirs):
            return False
        if isinstance(mine, EachExpr) and isinstance(theirs, EachExpr):
            inner = self._clauses(mine.clauses, theirs.clauses, variables)
            return inner is not None and self._tree(mine.element, theirs.element, inner)
        if isinstance(mine, CallExpr) and isinstance(theirs, CallExpr):
            return self._same_callee(mine, theirs) and self._parts(mine[2:], theirs[2:], variables)
        if isinstance(mine, CompareExpr) and isinstance(theirs, CompareExpr):
            return self._comparison(mine, theirs, variables)
        return self._parts(mine[1:], theirs[1:], variables)

    def _parts(self, mine: object, theirs: object, variables: _Variables) -> bool:
        if isinstance(mine, Tree) or isinstance(theirs, Tree):
            return isinstance(mine, Tree) and isinstance(theirs, Tree) and self._tree(mine, theirs, variables)
        if isinstance(mine, tuple) and isinstance(theirs, tuple):
            return len(mine) == len(theirs) and all(
                self._parts(*pair, variables) for pair in zip(mine, theirs, strict=True)
            )
        return type(mine) is type(theirs) and mine == theirs

    def _comparison(self, mine: CompareExpr, theirs: CompareExpr, variables: _Variables) -> bool:
        """It may be written from its other end."""
        before = dict(self.arguments)
        if self._parts(mine[1:], theirs[1:], variables):
            return True
        self.arguments = before
        mirrored = tuple([_MIRRORED.get(sign) for sign in reversed(theirs.signs)])
        return self._parts(mine[1:], (mirrored, theirs.operands[::-1]), variables)

    def _clauses(
        self, mine: Sequence[Clause], theirs: Sequence[Clause], variables: _Variables
    ) -> _Variables | None:
        """The variables inside, if the clauses are the same."""
        if len(mine) != len(theirs):
            return None
        for one, other in zip(mine, theirs, strict=True):
            names = target_names(one.target), target_names(other.target)
            if len(names[0]) != len(names[1]) or not self._tree(one.iterable, other.iterable, variables):
                return None
            variables = {**variables, **dict(zip(*names, strict=True))}
            if not self._parts(one.conditions, other.conditions, variables):
                return None
        return variables

    def _same_callee(self, mine: CallExpr, theirs: CallExpr) -> bool:
        if mine.name != theirs.name and theirs.name != self._owner.keys[-1]:
            return False
        first = self._registry.helper_spec(mine.name, self._helper.location.file)
        second = self._registry.helper_spec(theirs.name, self._owner.file)
        if first is None or second is None:
            return first is second and mine.name == theirs.name
        # A copy of a helper that calls itself calls itself too.
        return (first.location, second.location) in (
            (second.location, first.location),
            (self._helper.location, self._owner),
        )


def _is_outside(tree: Tree, variables: Collection[str]) -> bool:
    """Whether it means the same outside the loops that set these variables."""
    return not variables or not any(
        isinstance(node, NameExpr) and node.name in variables for node in free_nodes(tree)
    )
