"""Which expressions a rule reads, through its lets and its helpers."""

from collections.abc import Iterable, Iterator

from infermeta.language.evaluate.rule import Registry
from infermeta.language.syntax.specs import HelperSpec, OpSpec
from infermeta.language.syntax.tree import CallExpr, EachExpr, NameExpr, Source, Target, Tree, children

Body = HelperSpec | OpSpec


def target_names(target: Target) -> list[str]:
    return [target] if isinstance(target, str) else [name for part in target for name in target_names(part)]


def free_nodes(tree: Tree, bound: frozenset[str] = frozenset()) -> Iterator[NameExpr | CallExpr]:
    """The calls, and the names that no comprehension around them binds."""
    if isinstance(tree, CallExpr) or (isinstance(tree, NameExpr) and tree.name not in bound):
        yield tree
    parts = children(tree)
    if isinstance(tree, EachExpr):
        parts = [tree.element]
        for target, iterable, conditions in tree.clauses:
            yield from free_nodes(iterable, bound)
            bound = bound.union(target_names(target))
            parts += conditions
    for part in parts:
        yield from free_nodes(part, bound)


def roots_of(body: Body) -> list[Source]:
    """All of its expressions but the lets."""
    flops = None if isinstance(body, HelperSpec) else body.flops
    return [*body.sources(), *filter(None, [flops, *[check.message for check in body.require]])]


class Reader:
    """Remembers what each expression names, since the heirs of a template and the callers of a helper share them."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        # The source is kept, so that its id stays its own.
        self._named: dict[int, tuple[Source, list[str], list[HelperSpec]]] = {}

    def reached(
        self, body: Body, roots: Iterable[Source], through_helpers: bool = True
    ) -> list[tuple[Body, Source]]:
        """The roots, and all that evaluating them may evaluate, each with the op or helper that it is part of."""
        found: dict[int, tuple[Body, Source]] = {}
        waiting = [(body, root) for root in roots]
        while waiting:
            owner, source = waiting.pop()
            if id(source) not in found:
                found[id(source)] = owner, source
                _, names, helpers = self._named.get(id(source)) or self._read(source)
                waiting += [(owner, owner.let[name]) for name in names if name in owner.let]
                waiting += [(one, root) for one in helpers if through_helpers for root in roots_of(one)]
        return list(found.values())

    def _read(self, source: Source) -> tuple[Source, list[str], list[HelperSpec]]:
        free = list(free_nodes(source.tree))
        names = {node.name for node in free if isinstance(node, NameExpr)}
        calls = {node.name for node in free if isinstance(node, CallExpr) and not node.calls_op}
        helpers = [self.registry.helper_spec(name, source.location.file) for name in calls]
        self._named[id(source)] = source, list(names), list(filter(None, helpers))
        return self._named[id(source)]
