"""Checks the range of a rule's `indexes` from their data. A Gather does that for itself, but a user's kernel not."""

from collections.abc import Callable

from infermeta.ir import ops
from infermeta.ir.builder import FunctionBuilder
from infermeta.ir.log import Recorded
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import leaves
from infermeta.meta import Element, raw_meta
from infermeta.support.dtypes import INTEGER_RANGES
from infermeta.symbolic.dims import Dim

# The given number of elements of a tensor, as sizes.
Read = Callable[[Recorded, int], tuple[Element, ...]]


def check_indexes(builder: FunctionBuilder, read: Read, rule: Rule, frame: Frame) -> None:
    """Those of a gradient op are its forward op's."""
    if rule.spec.gradient is not None and _has_indexes(rule.registry.rule(rule.spec.gradient.forward)):
        forward, arguments = rule.forward_call(frame)
        check_indexes(builder, read, forward, forward.frame(builder.recorder, arguments))
    for name, domain in rule.spec.data.items():
        parameter = rule.signature.parameters[rule.signature.positions[name]]
        sizes = rule.evaluate(frame, domain.indexes)
        for index in leaves(frame[parameter.local], Recorded) if sizes is not None else ():
            if index.dtype not in INTEGER_RANGES or rule.check_index(frame, name, domain, index.meta):
                continue
            by_column = type(sizes) is tuple and bool(index.shape)
            ends = _ends(builder, read, index, by_column)
            meta = raw_meta(index.shape, index.dtype, None, None if by_column else ends[0], ends)
            rule.check_index(frame, name, domain, meta)


def _has_indexes(rule: Rule) -> bool:
    gradient = rule.spec.gradient
    return any(domain.indexes for domain in rule.spec.data.values()) or (
        gradient is not None and _has_indexes(rule.registry.rule(gradient.forward))
    )


def _ends(
    builder: FunctionBuilder, read: Read, index: Recorded, by_column: bool
) -> tuple[tuple[Dim, Dim], ...]:
    """The least and the greatest element: of each position of the last axis, or else of the whole."""
    recorder, value = builder.recorder, builder.value_of(index)
    count = recorder.strategy.integer(index.shape[-1]) if by_column else 1
    axes = tuple(range(len(index.shape) - by_column))
    shape = (1,) * len(axes) + index.shape[len(axes) :]

    def extreme(function: str) -> list[Dim]:
        folded = builder.add(ops.Reduce(builder.new_value(shape, index.dtype), function, value, axes))
        row = builder.add(ops.Reshape(builder.new_value((count,), index.dtype), folded))
        return leaves(read(recorder.tensor(raw_meta((count,), index.dtype), row), count), Dim)

    return tuple(zip(extreme("min"), extreme("max"), strict=True))
