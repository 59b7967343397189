"""What a rule's text mentions, with the lets and helpers that it uses."""

from collections.abc import Iterable

from infermeta.language.evaluate.rule import Rule
from infermeta.language.syntax.specs import HelperSpec, OpSpec
from infermeta.language.syntax.tree import (
    CallExpr,
    CompareExpr,
    ConstExpr,
    FieldExpr,
    IndexExpr,
    NameExpr,
    SliceExpr,
    Source,
    Tree,
    children,
    nodes,
)


class Mentions:
    """Ops that the rule calls are followed only from its checks and outputs, where their contract becomes its own."""

    def __init__(self, *rules: Rule) -> None:
        self._reached: dict[tuple[int, str], list[Tree]] = {}
        self._counting: set[int] = set()
        self.helpers: dict[str, HelperSpec] = {}
        found = []
        for rule in rules:
            self._registry, self._follows_ops, spec = rule.registry, True, rule.spec
            self._all_nodes(spec.contract_sources(), spec)
            self._follows_ops = False
            found += self._all_nodes(spec.sources(), spec)
        constants = [node.value for node in found if isinstance(node, ConstExpr)]
        self.words = {node.name for node in found if isinstance(node, NameExpr | FieldExpr | CallExpr)}
        self.texts = sorted({value for value in constants if type(value) is str})
        self.numbers = sorted({value for value in constants if type(value) is int or type(value) is float})
        # The numbers that a rank or a length is held against.
        self.counts = sorted(self._counting)

    def _all_nodes(self, roots: Iterable[Source], spec: HelperSpec | OpSpec) -> list[Tree]:
        found = [node for source in roots for node in self._below(source.tree, source.location.file, spec)]
        return list({id(node): node for node in found}.values())

    def _below(self, tree: Tree, file: str, spec: HelperSpec | OpSpec) -> list[Tree]:
        parts = children(tree)
        found = [node for child in parts for node in self._below(child, file, spec)]
        behind = self._behind(tree, file, spec)
        if isinstance(tree, IndexExpr | SliceExpr):
            self._count(nodes(*parts[1:]))
        elif _weighs(tree) and any(map(_measures_length, found + behind)):
            self._count(found)
        return [tree, *found, *behind]

    def _count(self, found: Iterable[Tree]) -> None:
        self._counting.update(
            abs(node.value) for node in found if isinstance(node, ConstExpr) and type(node.value) is int
        )

    def _behind(self, tree: Tree, file: str, spec: HelperSpec | OpSpec) -> list[Tree]:
        """The nodes of the let, helper or op that a name or a call stands for."""
        if isinstance(tree, NameExpr) and tree.name in spec.let:
            key, owner, roots = (id(spec), tree.name), spec, [spec.let[tree.name]]
        elif not isinstance(tree, CallExpr):
            return []
        elif tree.calls_op:
            name, _, version = tree.name.partition("@")
            called = (
                self._registry.find(name, int(version) if version else None) if self._follows_ops else None
            )
            if called is None:
                return []
            key, owner, roots = (0, tree.name), called.spec, called.spec.contract_sources()
        elif (helper := self._registry.helper_spec(tree.name, file)) is not None:
            self.helpers[tree.name] = helper
            key, owner, roots = (id(helper), ""), helper, helper.sources()
        else:
            return []
        if key not in self._reached:
            self._reached[key] = []
            self._reached[key] = self._all_nodes(roots, owner)
        return self._reached[key]


def _weighs(node: Tree) -> bool:
    return isinstance(node, CompareExpr) or (isinstance(node, CallExpr) and node.name not in ("all", "any"))


def _measures_length(node: Tree) -> bool:
    if isinstance(node, FieldExpr):
        return node.name in ("rank", "length")
    return isinstance(node, CallExpr) and node.name == "len"
