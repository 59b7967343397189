"""What a rule's text mentions, with the lets and helpers that it uses."""

from collections.abc import Iterable, Iterator
from typing import Any

from infermeta.language.evaluate.rule import Rule
from infermeta.language.syntax.tree import Source, Spec, Tree

_SECTIONS = ("require", "data", "sizes", "outputs", "compute", "grad", "return")


def is_source(value: Any) -> bool:
    return type(value) is tuple and len(value) == 4 and type(value[0]) is tuple and type(value[1]) is str


def sources(part: Any) -> Iterator[Source]:
    """The expressions in a part of a spec. Messages are left out, as they decide nothing."""
    if is_source(part):
        yield part
    elif isinstance(part, dict | list):
        for key, item in part.items() if isinstance(part, dict) else enumerate(part):
            if key != "else":
                yield from sources(item)


def is_node(value: Any) -> bool:
    return type(value) is tuple and len(value) > 2 and type(value[0]) is str and type(value[1]) is int


def nodes(tree: Any) -> Iterator[Tree]:
    """A tree and all that are below it."""
    if type(tree) is tuple:
        if is_node(tree):
            yield tree
        for child in tree:
            yield from nodes(child)


def body_sources(spec: Spec) -> list[Source]:
    return [source for section in _SECTIONS for source in sources(spec.get(section))]


class Mentions:
    """Ops that the rule calls are followed only from its checks and outputs, where their contract becomes its own."""

    def __init__(self, *rules: Rule) -> None:
        self._reached: dict[object, list[Tree]] = {}
        self._counting: set[int] = set()
        self.helpers: dict[str, Spec] = {}
        found = []
        for rule in rules:
            self._registry, self._follows_ops, spec = rule.registry, True, rule.spec
            self._all_nodes(sources([spec["require"], spec["outputs"]]), spec)
            self._follows_ops = False
            found += self._all_nodes(body_sources(spec), spec)
        constants = [node[2] for node in found if node[0] == "const"]
        self.words = {
            node[-1 if node[0] == "attr" else 2] for node in found if node[0] in ("name", "attr", "call")
        }
        self.texts = sorted({value for value in constants if type(value) is str})
        self.numbers = sorted({value for value in constants if type(value) in (int, float)})
        # The numbers that a rank or a length is held against.
        self.counts = sorted(self._counting)

    def _all_nodes(self, roots: Iterable[Source], spec: Spec) -> list[Tree]:
        found = [node for source in roots for node in self._below(source[0], source[2], spec)]
        return list({id(node): node for node in found}.values())

    def _below(self, tree: Any, file: str, spec: Spec) -> list[Tree]:
        if type(tree) is not tuple:
            return []
        found = [node for child in tree for node in self._below(child, file, spec)]
        if not is_node(tree):
            return found
        kind, behind = tree[0], self._behind(tree, file, spec)
        if kind in ("index", "slice"):
            self._count(nodes(tree[3:]))
        elif (kind == "compare" or (kind == "call" and tree[2] not in ("all", "any"))) and any(
            map(_measures_length, found + behind)
        ):
            self._count(found)
        return [tree, *found, *behind]

    def _count(self, found: Iterable[Tree]) -> None:
        self._counting.update(abs(node[2]) for node in found if node[0] == "const" and type(node[2]) is int)

    def _behind(self, tree: Tree, file: str, spec: Spec) -> list[Tree]:
        """The nodes of the let, helper or op that a name or a call stands for."""
        if tree[0] == "name" and tree[2] in spec.get("let", ()):
            key, owner, roots = (id(spec), tree[2]), spec, [spec["let"][tree[2]]]
        elif tree[0] != "call":
            return []
        elif "." in tree[2]:
            called = self._registry.find(tree[2]) if self._follows_ops else None
            if called is None:
                return []
            key, owner = (0, tree[2]), called.spec
            roots = list(sources([owner["require"], owner["outputs"]]))
        elif (owner := self._registry.shared("helpers", tree[2], file)) is not None:
            self.helpers[tree[2]] = owner
            key, roots = (id(owner), ""), body_sources(owner)
        else:
            return []
        if key not in self._reached:
            self._reached[key] = []
            self._reached[key] = self._all_nodes(roots, owner)
        return self._reached[key]


def _measures_length(node: Tree) -> bool:
    return (node[0] == "attr" and node[3] in ("rank", "length")) or (node[0] == "call" and node[2] == "len")
