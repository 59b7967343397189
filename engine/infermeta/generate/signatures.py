"""Where a rule's signature differs from the one that a framework declares."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from infermeta.generate.declaration import Declaration, DeclaredAttribute, DeclaredTensor, Default
from infermeta.language.evaluate.infer import write_argument
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import REQUIRED, Attribute, Input
from infermeta.report.reference import dtypes_text


class Difference(NamedTuple):
    """`kind` is missing, extra, name, order, type, default, optional or dtype. `name` is the declared one, if any."""

    kind: str
    name: str
    message: str


def differences(rule: Rule, declared: Declaration) -> list[Difference]:
    signature, theirs = rule.signature, {one.name: one for one in declared.attributes}
    parameters = {one.name: one for one in signature.parameters}
    # An ONNX input may be an attribute of the rule, and an attribute may stand for the number of outputs.
    operands = list(rule.spec.inputs) if declared.is_positional else signature.operands
    attributes = [
        one.name
        for one in signature.attributes
        if declared.is_positional or one.name in theirs or not (one.name in operands or one.counts_outputs)
    ]
    outputs = [one for one in declared.outputs if not one.is_intermediate or one.name in rule.output_names]
    found = [
        *_of_names("input", operands, [one.name for one in declared.inputs]),
        *_of_names("attribute", attributes, list(theirs), declared.is_positional),
        *_of_names("output", rule.output_names, [one.name for one in outputs]),
    ]
    renamed = _renamed(operands, [one.name for one in declared.inputs])
    for tensor in declared.inputs:
        if (name := renamed.get(tensor.name, tensor.name)) in operands:
            found += _of_input(parameters[name], tensor)
    renamed = _renamed(attributes, list(theirs)) if declared.is_positional else {}
    for attribute in declared.attributes:
        mine = parameters.get(renamed.get(attribute.name, attribute.name))
        if isinstance(mine, Attribute):
            found += _of_attribute(mine, attribute)
    renamed = _renamed(rule.output_names, [one.name for one in outputs])
    for tensor in outputs:
        if output := rule.spec.outputs.get(renamed.get(tensor.name, tensor.name)):
            found += _of_list(output.is_list, tensor)
    return found


def _renamed(mine: Sequence[str], theirs: Sequence[str]) -> dict[str, str]:
    """The rule's name for each declared one that it has under another, in the same place."""
    return {b: a for a, b in zip(mine, theirs, strict=False) if a not in theirs and b not in mine}


def _of_names(
    noun: str, mine: Sequence[str], theirs: Sequence[str], is_ordered: bool = True
) -> Iterator[Difference]:
    renamed = _renamed(mine, theirs) if is_ordered else {}
    for name in theirs:
        if name in renamed:
            yield Difference("name", name, f"the rule calls the {noun} {name} {renamed[name]}")
        elif name not in mine:
            yield Difference("missing", name, f"the rule has no {noun} {name}")
    for name in mine:
        if name not in theirs and name not in renamed.values():
            yield Difference("extra", name, f"the rule's {noun} {name} is not declared")
    first, second = [name for name in mine if name in theirs], [name for name in theirs if name in mine]
    if is_ordered and first != second:
        moved = [(a, b) for a, b in zip(first, second, strict=True) if a != b]
        span = slice(first.index(moved[0][0]), first.index(moved[-1][0]) + 1)
        message = f"the {noun}s are declared as {', '.join(second[span])}, and the rule has {', '.join(first[span])}"
        yield Difference("order", moved[0][1], message)


def _of_list(is_list: bool, tensor: DeclaredTensor) -> Iterator[Difference]:
    if is_list != tensor.is_list:
        forms = ("one tensor", "a list")
        message = f"{tensor.name} is declared as {forms[tensor.is_list]}, and the rule has {forms[is_list]}"
        yield Difference("type", tensor.name, message)


def _of_input(mine: Input | Attribute, tensor: DeclaredTensor) -> Iterator[Difference]:
    name = tensor.name
    if isinstance(mine, Input):
        yield from _of_list(mine.is_list, tensor)
        if set(mine.kinds) != set(tensor.kinds):
            kinds = [" or ".join(sorted(one)) for one in (tensor.kinds, mine.kinds)]
            yield Difference(
                "type", name, f"{name} is declared as a {kinds[0]}, and the rule has a {kinds[1]}"
            )
    is_optional = mine.default is not REQUIRED
    # ONNX cannot say that a list may be left out.
    if is_optional != tensor.is_optional and not (tensor.is_list and tensor.dtypes):
        forms = ("required", "optional")
        message = (
            f"{name} is declared as {forms[tensor.is_optional]}, and is {forms[is_optional]} in the rule"
        )
        yield Difference("optional", name, message)
    stated = set(mine.dtypes if isinstance(mine, Input) else mine.operand_dtypes or tensor.dtypes)
    if lacking := set(tensor.dtypes) - stated:
        yield Difference("dtype", name, f"{name} may be {dtypes_text(lacking)}, which the rule refuses")
    if tensor.dtypes and (surplus := stated - set(tensor.dtypes)):
        yield Difference("dtype", name, f"{name} may not be {dtypes_text(surplus)}, which the rule accepts")


def _of_attribute(mine: Attribute, theirs: DeclaredAttribute) -> Iterator[Difference]:
    name = theirs.name
    if mine.type not in theirs.types:
        yield Difference(
            "type", name, f"{name} is declared as {theirs.written}, and the rule has {mine.type}"
        )
        return
    default = Default.REQUIRED if mine.default is REQUIRED else mine.default
    # Where the declaration has no default for an optional attribute, its text usually gives one.
    is_open = theirs.default is Default.UNREAD or (theirs.default is None and default is not Default.REQUIRED)
    if not is_open and not _is_same(default, theirs.default):
        texts = [
            "no default" if one is Default.REQUIRED else f"the default {write_argument(one)!r}"
            for one in (theirs.default, default)
        ]
        yield Difference("default", name, f"{name} is declared with {texts[0]}, and the rule has {texts[1]}")


def _is_same(mine: object, theirs: object) -> bool:
    if isinstance(mine, tuple) and isinstance(theirs, tuple):
        return len(mine) == len(theirs) and all(map(_is_same, mine, theirs))
    if isinstance(mine, float) and isinstance(theirs, int | float):
        return math.isclose(mine, theirs, rel_tol=1e-6)
    return mine == theirs
