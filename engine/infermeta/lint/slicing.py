"""A rule cut down to what decides whether one conditional is reached. It has far fewer paths than the whole."""

from infermeta.explore.probing import Probe
from infermeta.language.evaluate.calls import FORMS
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.outputs import Inferred
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Arguments, map_leaves
from infermeta.language.syntax.places import Location
from infermeta.language.syntax.tree import (
    CallExpr,
    CompareExpr,
    ConstExpr,
    EachExpr,
    IfExpr,
    ListExpr,
    LogicExpr,
    MessageExpr,
    NameExpr,
    Source,
    Tree,
    children,
)
from infermeta.lint.readers import Body, Reader, roots_of
from infermeta.meta import Meta
from infermeta.support.errors import RuleError, RuleFault

_NOTHING = ConstExpr(0, None)


class Slicer:
    """The conditional is the one whose test starts at that offset of the expression at the location."""

    def __init__(self, rule: Rule, location: Location, offset: int) -> None:
        self._rule, self._location, self._offset = rule, location, offset
        self._reader = Reader(rule.registry)
        self._lets: dict[str, Source | None] = {}

    def sliced(self) -> Rule | None:
        """The checks and the metas, with a `compute` that only leads to the conditional, for a SliceProbe.

        None if it is also reached from where no walk goes: a message, a domain, or the elements of an output.
        """
        spec = self._rule.spec
        outputs = {
            name: part._replace(value=None, extremes=None, columns=None)
            for name, part in spec.outputs.items()
        }
        sizes = {name: part._replace(source=None) for name, part in spec.sizes.items()}
        contract = spec._replace(outputs=outputs, sizes=sizes, data={}, kernel=None)
        walked = {id(source) for source in (*contract.sources(), spec.flops)}
        others: list[tuple[Body, Source]] = [(spec, one) for one in spec.sources() if id(one) not in walked]
        others += [
            (body, source)
            for body, source in self._reader.reached(spec, roots_of(spec))
            if isinstance(source.tree, MessageExpr)
        ]
        if any(self._leads(body, source) for body, source in others):
            return None
        # Nothing is computed for an output or an input that is absent.
        inputs = {parameter.name: parameter.local for parameter in self._rule.signature.inputs}
        roots = [*spec.compute.items(), *[(inputs[name], source) for name, source in spec.grad.items()]]
        cut = [_if_present(name, one) for name, source in roots if (one := self._source(source))]
        cut += filter(None, [spec.flops and self._source(spec.flops)])
        lets = {**spec.let, **{_cut_name(name): one for name, one in self._lets.items() if one}}
        compute = {str(at): source for at, source in enumerate(cut)}
        return Rule(
            self._rule.registry, self._rule.name, contract._replace(let=lets, compute=compute, grad={})
        )

    def _leads(self, body: Body, source: Source) -> bool:
        return any(one.location == self._location for _, one in self._reader.reached(body, [source]))

    def _source(self, source: Source) -> Source | None:
        tree = self._tree(source.tree, source)
        return None if tree is None else source._replace(tree=tree)

    def _tree(self, tree: Tree, source: Source) -> Tree | None:
        """None where no part of it leads to the conditional."""
        lets = self._rule.spec.let
        if isinstance(tree, IfExpr) and (source.location, tree.test.at) == (self._location, self._offset):
            return IfExpr(tree.at, tree.test, _NOTHING, _NOTHING)
        if isinstance(tree, NameExpr) and tree.name in lets:
            if tree.name not in self._lets:
                self._lets[tree.name] = None
                self._lets[tree.name] = self._source(lets[tree.name])
            return self._lets[tree.name] and NameExpr(tree.at, _cut_name(tree.name))
        if isinstance(tree, CallExpr):
            helper = self._rule.registry.helper_spec(tree.name, source.location.file)
            if helper and any(self._leads(helper, root) for root in helper.sources()):
                return tree
        parts = [self._tree(child, source) for child in children(tree)]
        if not any(parts):
            return None
        if isinstance(tree, IfExpr) and any(parts[1:]):
            return IfExpr(tree.at, tree.test, parts[1] or _NOTHING, parts[2] or _NOTHING)
        # These decide whether their parts are evaluated, or give them variables.
        if isinstance(tree, LogicExpr | EachExpr) or (isinstance(tree, CallExpr) and tree.name in FORMS):
            return tree
        return ListExpr(tree.at, tuple(filter(None, parts)))


def _cut_name(let: str) -> str:
    return f"{let}'"


def _if_present(name: str, source: Source) -> Source:
    test = CompareExpr(-1, ("is not",), (NameExpr(0, name), _NOTHING))
    return source._replace(tree=IfExpr(0, test, source.tree, _NOTHING))


class SliceProbe(Probe):
    """Evaluates a slice for every call that is accepted, whether or not it could be run."""

    def after_acceptance(self, frame: Frame, arguments: Arguments, metas: tuple[Inferred, ...]) -> None:
        for name, meta in zip(self.rule.output_names, metas, strict=True):
            frame[name] = map_leaves(self._bare, meta, Meta)
            frame.setdefault(f"{name}_grad", frame[name])
        try:
            for source in self.rule.spec.compute.values():
                self.rule.evaluate(frame, source)
        except RuleError as error:
            raise RuleFault(str(error)) from error
