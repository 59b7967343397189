"""Whether a few values of a float or a text stand for all: they do if it is only held against constants."""

from collections.abc import Iterable

from infermeta.language.evaluate.rule import Registry
from infermeta.language.syntax.specs import HelperSpec, OpSpec
from infermeta.language.syntax.tree import (
    CallExpr,
    CompareExpr,
    ConstExpr,
    ListExpr,
    NameExpr,
    Source,
    Tree,
    children,
    nodes,
)


def only_compared(
    registry: Registry, owner: HelperSpec | OpSpec, roots: Iterable[Source], names: frozenset[str]
) -> bool:
    """Whether the sources, and the lets and helpers behind them, do nothing else with the named values."""
    seen: set[tuple[int, str, frozenset[str]]] = set()

    def holds(tree: Tree, spec: HelperSpec | OpSpec, names: frozenset[str]) -> bool:
        def is_named(part: Tree) -> bool:
            return isinstance(part, NameExpr) and part.name in names

        def behind(
            key: str, inner: HelperSpec | OpSpec, sources: Iterable[Source], passed: frozenset[str]
        ) -> bool:
            is_new = (id(inner), key, passed) not in seen
            seen.add((id(inner), key, passed))
            return not is_new or all(holds(source.tree, inner, passed) for source in sources)

        parts = children(tree)
        if isinstance(tree, NameExpr):
            if tree.name in spec.let:
                return behind(tree.name, spec, [spec.let[tree.name]], names)
            return tree.name not in names
        if isinstance(tree, CompareExpr) and any(map(is_named, parts)):
            return all(is_named(part) or _is_constant(part) for part in parts)
        if isinstance(tree, CallExpr) and (helper := registry.helper_spec(tree.name, spec.location.file)):
            given = [*zip(helper.parameters, tree.arguments, strict=False), *tree.keywords]
            passed = frozenset(name for name, part in given if is_named(part))
            if passed and not behind("", helper, helper.sources(), passed):
                return False
            parts = [part for part in parts if not is_named(part)]
        return all(holds(part, spec, names) for part in parts)

    return all(holds(source.tree, owner, names) for source in roots)


def _is_constant(tree: Tree) -> bool:
    return all(isinstance(node, ConstExpr | ListExpr) for node in nodes(tree))
