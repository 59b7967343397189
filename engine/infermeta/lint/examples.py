"""`example`: an example that its rule contradicts."""

from collections.abc import Iterator

from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.infer import infer_call, read_arguments, read_meta, write_argument
from infermeta.language.evaluate.operators import relation
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.user_formulas import read_formula
from infermeta.language.syntax.places import Problem
from infermeta.language.syntax.specs import ExampleSpec
from infermeta.meta import AnyMeta, Meta, parse_meta
from infermeta.support.errors import InputError, RuleError
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.unknown import Unknown


def check_examples(registry: Registry, op: str) -> Iterator[Problem]:
    definition = registry.definition(op)
    for example in definition.examples if definition else ():
        if (trouble := contradiction(registry, op, example)) is not None:
            yield Problem("example", trouble, example.location.place(), op)


def contradiction(registry: Registry, op: str, example: ExampleSpec) -> str | None:
    context, breaks = Context(registry), example.breaks
    try:
        rule = registry.rule(op, example.version)
        outputs = infer_call(rule, read_arguments(rule, example.given), context).outputs
        if breaks is not None:
            return f"the example should break {breaks}, but the rule accepts it"
        wanted = example.gives or []
        if len(wanted) == len(outputs) and all(
            _matches(context, *pair) for pair in zip(wanted, outputs, strict=True)
        ):
            return None
    except RuleError as error:
        expected = "be accepted" if breaks is None else f"break {breaks}"
        return (
            None
            if error.check == breaks
            else f"the example should {expected}, but breaks {error.check}: {error.reason}"
        )
    except InputError as error:
        return f"the example cannot be tried: {error}"
    return f"the example says {wanted}, but the rule gives {[write_argument(meta) for meta in outputs]}"


def _matches(context: Context, wanted: str | None, meta: AnyMeta | None) -> bool:
    """In `gives`, -1 is any size that is not a plain number, and a dim may be a formula."""
    if wanted is None or meta is None:
        return wanted is None and meta is None
    if not isinstance(meta, Meta):
        return write_argument(read_meta(wanted)) == write_argument(meta)
    head, bracket, elements = wanted.partition("] =")
    dtype, _, dims = (head + bracket[:1]).partition("[")
    if parse_meta(f"{dtype}[]").dtype != meta.dtype:
        return False
    if dims.strip() == "...]" or meta.shape is None:
        return dims.strip() == "...]" and meta.shape is None
    if not _same(context, f"[{dims}".replace("?", "-1").replace("None", "-1"), meta.shape, unknown=-1):
        return False
    return not elements or (meta.value is not None and _same(context, elements, meta.value))


def _same(context: Context, text: str, given: tuple[object, ...], unknown: int | None = None) -> bool:
    def agree(want: object, got: object) -> bool:
        if want == unknown:
            return isinstance(got, Dim)
        verdict = relation(context, "==", want, got)
        return not isinstance(verdict, Unknown) and context.facts.simplify(verdict) is True

    wanted = read_formula(text, context.facts.declared())
    return type(wanted) is tuple and len(wanted) == len(given) and all(map(agree, wanted, given))
