"""Whether a part of a rule depends on shapes or on dtypes, and whether it can refuse a call."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from infermeta.language.evaluate.calls import is_builtin, is_form
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.syntax.specs import CheckSpec, HelperSpec, OpSpec, OutputSpec
from infermeta.language.syntax.tree import (
    CallExpr,
    Clause,
    EachExpr,
    FieldExpr,
    NameExpr,
    Source,
    Target,
    Tree,
    children,
    nodes,
)

Aspect = Literal["shape", "dtype"]
Aspects = frozenset[Aspect]
NEITHER: Aspects = frozenset()
_FIELD_ASPECTS: dict[str, Aspect] = {
    "shape": "shape", "rank": "shape", "numel": "shape", "value": "shape", "dtype": "dtype",
}  # fmt: skip


def helper_of(registry: Registry, call: CallExpr, file: str) -> HelperSpec | None:
    find = registry.helper_spec
    if call.calls_op or is_form(find, call.name, file) or is_builtin(find, call.name, file):
        return None
    return find(call.name, file)


def helper_arguments(call: CallExpr, helper: HelperSpec) -> list[Tree]:
    named = dict(call.keywords)
    return [*call.arguments, *[named[name] for name in helper.parameters[len(call.arguments) :]]]


def names_of(target: Target) -> list[str]:
    return [target] if isinstance(target, str) else [name for part in target for name in names_of(part)]


def can_refuse(
    registry: Registry, spec: HelperSpec | OpSpec, tree: Tree, file: str, seen: set[object] | None = None
) -> bool:
    """Whether evaluating it may reach a check."""
    seen = set() if seen is None else seen
    for node in nodes(tree):
        owner, inner = spec, None
        if isinstance(node, NameExpr):
            inner = spec.let.get(node.name)
        elif isinstance(node, CallExpr):
            helper = helper_of(registry, node, file)
            if node.calls_op or node.name == "broadcast" or (helper and helper.require):
                return True
            if helper:
                owner, inner = helper, helper.result
        if inner is not None and id(inner) not in seen:
            seen.add(id(inner))
            if can_refuse(registry, owner, inner.tree, inner.location.file, seen):
                return True
    return False


class FoundCheck(NamedTuple):
    id: str
    aspects: Aspects


class Dependence:
    """Follows the expressions of one op or helper. `checks` collects every check that they reach."""

    def __init__(
        self,
        registry: Registry,
        spec: HelperSpec | OpSpec,
        given: Mapping[str, Aspects],
        caller: "Dependence | None" = None,
    ) -> None:
        self._registry, self._spec, self._given = registry, spec, given
        self.checks: set[FoundCheck] = caller.checks if caller else set()
        self._calls: dict[object, Aspects] = caller._calls if caller else {}
        self._lets: dict[str, Aspects] = {}

    @classmethod
    def of_op(cls, rule: Rule) -> "Dependence":
        return cls(rule.registry, rule.spec, dict.fromkeys(rule.spec.types, frozenset(["dtype"])))

    def of_check(self, check: CheckSpec) -> Aspects:
        aspects = self._of_sources([check.when, check.that, check.use], check.each)
        if check.id is not None:
            self.checks.add(FoundCheck(check.id, aspects))
        return aspects

    def of_output(self, output: OutputSpec, aspect: Aspect) -> Aspects:
        if output.like is not None:
            like = output.like
            return self._of(FieldExpr(0, like.tree, aspect), like.location.file, {})
        return self._of_sources([output.shape if aspect == "shape" else output.dtype], output.each)

    def _of_sources(self, sources: Iterable[Source | None], each: Source | None = None) -> Aspects:
        aspects, variables = self._of_loop(each.clauses, each.location.file, {}) if each else (NEITHER, {})
        return aspects.union(*[self._of(one.tree, one.location.file, variables) for one in sources if one])

    def _of_loop(
        self, clauses: tuple[Clause, ...], file: str, variables: dict[str, Aspects]
    ) -> tuple[Aspects, dict[str, Aspects]]:
        aspects = NEITHER
        for target, iterable, conditions in clauses:
            aspects |= self._of(iterable, file, variables)
            variables = {**variables, **dict.fromkeys(names_of(target), aspects)}
            aspects = aspects.union(*[self._of(tree, file, variables) for tree in conditions])
        return aspects, variables

    def _of(
        self, tree: Tree, file: str, variables: dict[str, Aspects], asked: Aspect | None = None
    ) -> Aspects:
        """Of a tensor, only the part that is `asked` for counts."""
        if isinstance(tree, FieldExpr) and tree.name in _FIELD_ASPECTS:
            aspect = _FIELD_ASPECTS[tree.name]
            return self._of(tree.owner, file, variables, aspect) | {aspect}
        if isinstance(tree, NameExpr):
            return variables[tree.name] if tree.name in variables else self._of_name(tree.name, asked)
        if isinstance(tree, EachExpr):
            aspects, inner = self._of_loop(tree.clauses, file, variables)
            return aspects | self._of(tree.element, file, inner, asked)
        if isinstance(tree, CallExpr):
            return self._of_call(tree, file, variables, asked)
        return NEITHER.union(*[self._of(child, file, variables, asked) for child in children(tree)])

    def _of_name(self, name: str, asked: Aspect | None) -> Aspects:
        key, spec = f"{name} {asked}", self._spec
        if key not in self._lets:
            self._lets[key] = self._given.get(name, NEITHER)
            if name in spec.let:
                self._lets[key] = self._of(spec.let[name].tree, spec.let[name].location.file, {}, asked)
            elif isinstance(spec, OpSpec) and name in spec.outputs and asked:
                self._lets[key] = self.of_output(spec.outputs[name], asked)
        return self._lets[key]

    def _of_call(
        self, call: CallExpr, file: str, variables: dict[str, Aspects], asked: Aspect | None
    ) -> Aspects:
        helper = helper_of(self._registry, call, file)
        if helper is not None:
            given = [self._of(tree, file, variables, asked) for tree in helper_arguments(call, helper)]
            key: object = (helper.location, asked, *given)
            if key not in self._calls:
                self._calls[key] = NEITHER.union(*given)
                inner = Dependence(
                    self._registry, helper, dict(zip(helper.parameters, given, strict=True)), self
                )
                for check in helper.require:
                    inner.of_check(check)
                result = helper.result
                self._calls[key] = (
                    inner._of(result.tree, result.location.file, {}, asked) if result else NEITHER
                )
            return self._calls[key]
        arguments = [*call.arguments, *[tree for _, tree in call.keywords]]
        if call.name == "tensor" and asked:
            arguments = [arguments[asked == "dtype"]]
        aspects = NEITHER.union(*[self._of(tree, file, variables, asked) for tree in arguments])
        if call.name == "broadcast":
            self.checks.add(FoundCheck("broadcast", aspects | {"shape"}))
        if not call.calls_op:
            return aspects
        # What the op's own arguments bring in is left out where it cannot bear on the part that is asked for.
        rule, key = self._registry.rule(call.name), (call.name, asked)
        if key not in self._calls:
            self._calls[key] = NEITHER
            inner = Dependence(
                self._registry, rule.spec, dict.fromkeys(rule.spec.types, frozenset(["dtype"])), self
            )
            self.checks.add(FoundCheck("dtype", frozenset(["dtype"])))
            for check in rule.spec.require:
                inner.of_check(check)
            parts = {
                aspect: NEITHER.union(*[inner.of_output(one, aspect) for one in rule.spec.outputs.values()])
                for aspect in _FIELD_ASPECTS.values()
            }
            self._calls[key] = parts[asked] if asked else NEITHER
        return self._calls[key] | (aspects if asked is None else aspects & {asked})
