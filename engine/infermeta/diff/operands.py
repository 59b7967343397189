"""What a change to an op's signature does to the nodes of graphs, and to calls that feed an attribute as a tensor."""

from collections.abc import Iterator
from contextlib import suppress

from infermeta.diff.comparing import ACCEPTED, REFUSED, REORDERED, Shown, translated
from infermeta.explore.calls import OpCall
from infermeta.explore.examination import Examination
from infermeta.explore.forms import DTYPES
from infermeta.explore.shrinking import size_of
from infermeta.language.evaluate.infer import infer_call
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import Attribute
from infermeta.meta import Meta, raw_meta
from infermeta.support.errors import InfermetaError, RuleError

_CALLS_PER_OPERAND = 3


def signature_changes(old: Rule, new: Rule) -> Iterator[Shown]:
    """Those that the two signatures show by themselves."""
    before, after = old.signature, new.signature
    orders = {
        "it took": (list(before.positions), list(after.positions)),
        "a node took": (before.operands, after.operands),
        "it gave": (old.output_names, new.output_names),
    }
    moved = [
        (what, was, now)
        for what, (was, now) in orders.items()
        if any(name in now and now.index(name) != at for at, name in enumerate(was))
    ]
    # Without `operands`, a node's inputs move with those of a call.
    if moved and moved[0][0] == "it took" and not (old.spec.operands or new.spec.operands):
        moved = [change for change in moved if change[0] != "a node took"]
    for what, was, now in moved:
        yield Shown(REORDERED, f"{what} ({', '.join(was)}), and now ({', '.join(now)})")
    for name in [name for name in before.positions if name in after.positions]:
        was_fed, is_fed = name in before.operands, name in after.operands
        if was_fed and not is_fed:
            yield Shown(REFUSED, f"{name} is no operand any more, so a node cannot feed it as a tensor")
        elif is_fed and not was_fed:
            yield Shown(ACCEPTED, f"{name} is an operand, so a node can feed it as a tensor")
    for name, part in old.spec.inputs.items():
        if part.also and not after.accepts([*after.positions, part.also]):
            yield Shown(REFUSED, f"a call can no longer name {name} as {part.also}")
    for was_counted in (a for a in before.attributes if a.counts_outputs):
        if any(a.name == was_counted.name and not a.counts_outputs for a in after.attributes):
            yield Shown(REFUSED, f"{was_counted.name} is no longer taken from a node's number of outputs")
    for kind, first, second, verb in (
        (REFUSED, old, new, "must now"),
        (ACCEPTED, new, old, "need no longer"),
    ):
        if added := [name for name in second.spec.stored_scalars if name not in first.spec.stored_scalars]:
            yield Shown(kind, f"{', '.join(added)} {verb} be 0-D where a file stores them as constants")


def refused_operands(examination: Examination, second: Rule) -> Iterator[Shown]:
    """For each attribute, a tensor that the examined rule takes for it and the second does not."""
    first = examination.forms.rule
    runs = sorted(examination.accepted(), key=lambda run: size_of(run.point))
    others = {attribute.name: attribute for attribute in second.signature.attributes}
    for attribute in first.signature.attributes:
        other, at = others.get(attribute.name), first.signature.positions[attribute.name]
        if (
            other is None
            or attribute.name not in first.signature.operands
            or _limits(attribute) == _limits(other)
        ):
            continue
        given = [arguments for run in runs if (arguments := run.point.arguments())[at] is not None]
        # Only a list of one item can be fed as a 0-D tensor.
        given.sort(key=lambda arguments: len(_items(arguments[at])) != 1)
        found: dict[str, Shown] = {}
        for arguments in given[:_CALLS_PER_OPERAND]:
            if _refusal(first, second, arguments) is None:
                for tensor in _tensors(attribute, arguments[at]):
                    fed = (*arguments[:at], tensor, *arguments[at + 1 :])
                    if (error := _refusal(first, second, fed)) is not None:
                        shown = Shown(REFUSED, f"[{error.check}] {error.reason}", OpCall(first, fed).given)
                        found.setdefault(error.check, shown)
        yield from found.values()


def _limits(attribute: Attribute) -> object:
    return attribute.operand_dtypes, attribute.variable, attribute.ranks


def _items(value: object) -> tuple[object, ...]:
    return value if type(value) is tuple else (value,)


def _tensors(attribute: Attribute, value: object) -> Iterator[Meta]:
    """The value as a tensor, of each dtype and rank that might be taken."""
    items = _items(value)
    numbers = tuple([item for item in items if isinstance(item, int | float)])
    if len(numbers) < len(items):
        return
    for dtype in [dtype for dtype in DTYPES if dtype in (attribute.operand_dtypes or DTYPES[:4])]:
        convert = bool if dtype == "bool" else float if "float" in dtype else int
        for rank in attribute.ranks or (1, 0, 2):
            if rank or len(numbers) == 1:
                with suppress(OverflowError, ValueError):
                    shape = (1,) * (rank - 1) + (len(numbers),) * (rank > 0)
                    yield raw_meta(shape, dtype, tuple(map(convert, numbers)))


def _refusal(first: Rule, second: Rule, arguments: tuple[object, ...]) -> RuleError | None:
    """That of the second rule, for a call that the first accepts."""
    with suppress(InfermetaError):
        infer_call(first, arguments)
        try:
            infer_call(second, translated(first, second, arguments))
        except RuleError as error:
            return error
    return None
