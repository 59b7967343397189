"""A rule's kernel of the kind `library` as an Extern: a routine of LAPACK or the like, which the device names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from infermeta.ir import ops
from infermeta.ir.builder import FunctionBuilder
from infermeta.ir.log import Recorded
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Arguments, leaves, map_leaves
from infermeta.meta import Meta
from infermeta.support.dtypes import COMPLEX, Array
from infermeta.support.errors import RuleFault, RuleValueError, UnsupportedError
from infermeta.symbolic.conditions import Condition
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.reals import Real
from infermeta.symbolic.unknown import Unknown

# It is called as `routine(*inputs, *attributes, *outputs)`, and fills the outputs. What is absent is None.
Routine = Callable[..., object]


class Device(Protocol):
    """What lowering asks of a backend."""

    name: str

    def offers(self, kind: str, dtype: str, rank: int) -> bool:
        """Whether there is a kernel for an op of an optional kind whose output has this dtype and rank."""

    def routine(self, name: str) -> Routine | None:
        """The library's routine of that name, if this device has one."""

    def as_complex(self, pairs: Any) -> Any:
        """A dense array whose last axis has size 2, as complex numbers over the same memory."""


@dataclass(frozen=True, slots=True)
class _Size:
    """An attribute that hangs on the sizes. It travels as a 0-D tensor, so that one plan serves them all."""

    value: ops.Value


@dataclass(frozen=True, slots=True)
class _Call:
    """`arguments` are the routine's, with a Meta or a _Size for each array."""

    device: Device
    routine: Routine
    arguments: Arguments
    origin: ops.Origin

    def __call__(self, *arrays: Array) -> None:
        rest = iter(arrays)

        def passed(stated: Meta | _Size) -> object:
            if isinstance(stated, _Size):
                return next(rest).item()
            return self.device.as_complex(next(rest)) if stated.dtype in COMPLEX else next(rest)

        try:
            # As in a kernel, a result that is not finite is no error.
            with np.errstate(all="ignore"):
                self.routine(*map_leaves(passed, self.arguments, (Meta, _Size)))
        except np.linalg.LinAlgError as error:
            raise RuleValueError(self.origin.op, "data", str(error), node=self.origin.node) from None


def routine_results(
    builder: FunctionBuilder, device: Device, rule: Rule, frame: Frame, metas: Arguments
) -> Arguments:
    assert rule.kernel is not None
    recorder, name = builder.recorder, rule.kernel.function or ""
    site = recorder.outermost
    routine = device.routine(name)
    if routine is None:
        raise UnsupportedError(f"{site.op} needs the routine {name!r}, which the {device.name} backend lacks")

    inputs = tuple([frame[parameter.local] for parameter in rule.signature.inputs])
    stated = tuple([frame[parameter.local] for parameter in rule.signature.attributes])
    attributes = map_leaves(recorder.strategy.number, stated, (Real, Condition))
    attributes = map_leaves(lambda size: _Size(builder.fill((), "int64", size)), attributes, Dim)
    operands = (*values_in(builder, inputs), *[size.value for size in leaves(attributes, _Size)])
    results = new_results(builder, rule, metas)
    arguments = map_leaves(lambda tensor: tensor.meta, (*inputs, *attributes, *results), Recorded)
    call = _Call(device, routine, arguments, ops.Origin(site.op, site.node))
    outputs = values_in(builder, results)
    along = rule.evaluate(frame, rule.kernel.along)
    batch_axes = () if along is None else _batch_axes(rule, along, inputs, len(operands), len(outputs))
    builder.regions[-1].ops.append(ops.Extern(name, call, operands, outputs, batch_axes))
    return results


def _batch_axes(
    rule: Rule, along: object, inputs: Arguments, operand_count: int, output_count: int
) -> tuple[ops.BatchAxis, ...]:
    """Those that the routine does not work along. Inputs line up at their last axes, and outputs at their first."""
    if type(along) is not tuple or len(along) != len(inputs):
        message = f"the along of {rule.name} must list axes for each of its inputs"
        raise RuleFault(message, "kernel-meta", rule.spec.location.place())
    if leaves(along, Dim):
        return ()
    ranked = [
        (len(tensor.shape), axes)
        for given, axes in zip(inputs, along, strict=True)
        for tensor in leaves(given, Recorded)
    ]
    rank, found = max([own for own, _ in ranked], default=0), []
    for from_end in range(-rank, 0):
        places = [
            None if own + from_end < 0 or from_end in axes or own + from_end in axes else own + from_end
            for own, axes in ranked
        ]
        if any(place is not None for place in places):
            sizes = [None] * (operand_count - len(places))
            found.append(ops.BatchAxis((*places, *sizes), (rank + from_end,) * output_count))
    return tuple(found)


def new_results(builder: FunctionBuilder, rule: Rule, metas: Arguments) -> Arguments:
    """The tensors that an Extern is to fill."""

    def new_tensor(meta: Meta | Unknown) -> Recorded:
        if (
            isinstance(meta, Unknown)
            or meta.shape is None
            or meta.dtype is None
            or not builder.binds(meta.shape)
        ):
            message = f"{rule.name} must state the whole shape and dtype of what its kernel writes"
            raise RuleFault(message, "kernel-meta", rule.spec.location.place())
        return builder.new_tensor(meta.shape, meta.dtype)

    return map_leaves(new_tensor, metas, (Meta, Unknown))


def values_in(builder: FunctionBuilder, tensors: Sequence[object]) -> tuple[ops.Value, ...]:
    return tuple(map(builder.value_of, leaves(tuple(tensors), Recorded)))
