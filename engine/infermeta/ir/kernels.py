"""A rule's `kernel` as an op of the IR. The rule must give what that kind of kernel writes, or it is refused."""

from collections.abc import Sequence
from typing import TypeVar

from infermeta.ir import ops
from infermeta.ir.builder import FunctionBuilder
from infermeta.ir.log import Recorded
from infermeta.ir.ops import Origin, Sizes, Value
from infermeta.ir.verifier import requirements
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.rule import Rule
from infermeta.language.registry.shipped import is_shipped
from infermeta.meta import Meta
from infermeta.support.dtypes import GROUPS
from infermeta.support.errors import RuleFault
from infermeta.symbolic.conditions import equal, negate
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.reals import Scalar

_Kind = TypeVar("_Kind")


class _Misfit(Exception):
    pass


def kernel_op(
    builder: FunctionBuilder, rule: Rule, frame: Frame, operands: Sequence[Recorded], meta: Meta
) -> Value:
    recorder = builder.recorder
    assert rule.kernel is not None and meta.shape is not None and meta.dtype is not None
    fault = (
        f"the outputs and attributes of {rule.name} do not fit its {rule.kernel.kind} kernel; it gives ",
        meta,
    )
    try:
        if len(rule.output_names) != 1 or not builder.binds(meta.shape):
            raise _Misfit
        out = _Kernel(builder, rule, frame).op(list(map(builder.value_of, operands)), meta.shape, meta.dtype)
        if isinstance(out, Value):
            return out
        # The shipped rules check all of this themselves, and their tests hold them to it.
        for truth in requirements(out) if not is_shipped(rule.spec.location.file) else ():
            if not recorder.strategy.rules_out(negate(truth), fault, "kernel-meta"):
                raise _Misfit
    except _Misfit:
        raise RuleFault(
            "".join(map(recorder.show, fault)), "kernel-meta", rule.spec.location.place()
        ) from None
    return builder.add(out)


class _Kernel:
    def __init__(self, builder: FunctionBuilder, rule: Rule, frame: Frame) -> None:
        assert rule.kernel is not None
        self._builder, self._kind, self._strategy = builder, rule.kernel.kind, builder.recorder.strategy
        self._attributes = {attribute.name: frame[attribute.local] for attribute in rule.signature.attributes}
        if rule.kernel.function is not None:
            self._attributes["function"] = rule.kernel.function

    def _given(self, name: str, kind: type[_Kind]) -> _Kind:
        """An attribute that the op holds as a plain value."""
        value = self._strategy.number(self._attributes.get(name))
        if not isinstance(value, kind):
            raise _Misfit
        return value

    def _sizes(self, name: str) -> Sizes:
        sizes = self._attributes.get(name)
        if type(sizes) is not tuple or not all(isinstance(size, int | Dim) for size in sizes):
            raise _Misfit
        return sizes

    def op(self, operands: list[Value], shape: Sizes, dtype: str) -> ops.Primitive | Value:
        """A value is that of an op that has been written, and can have no misfit."""
        builder, given, sizes = self._builder, self._given, self._sizes
        out, site = builder.new_value(shape, dtype), builder.recorder.outermost
        origin = Origin(site.op, site.node, str(self._attributes.get("fault") or ""))
        match self._kind, operands:
            case "map", [x] if (
                x.dtype not in ("bool", *GROUPS["numbers"]) and given("function", str) == "cast"
            ):
                return builder.converted_weight(x, dtype)
            case "map", _:
                return ops.Map(out, given("function", str), tuple(operands))
            case "concat", _:
                return ops.Concat(out, tuple(operands), given("axis", int))
            case "fill", [] if isinstance(value := self._attributes.get("value"), Scalar):
                return builder.fill(shape, dtype, value)
            case "iota", [] if len(shape) == 1:
                return builder.cast(builder.add(ops.Iota(builder.new_value(shape, "int64"))), dtype)
            case "reshape", [x]:
                return ops.Reshape(out, x)
            case "view", [x]:
                axes = tuple(map(self._strategy.integer, sizes("axes")))
                return ops.AsStrided(
                    out,
                    x,
                    axes,
                    sizes("steps"),
                    sizes("starts"),
                )
            case "pad", [x, filler]:
                return ops.Pad(out, x, filler, sizes("starts"), sizes("steps"))
            case "reduce", [x] if len(x.shape) == len(shape):
                return self._reduce(out, x)
            case "matmul", [x, y]:
                return ops.MatMul(out, x, y)
            case "gather", [x, index]:
                return ops.Gather(out, x, index, given("axis", int), origin)
            case "scatter", [x, index, updates]:
                return ops.Scatter(out, given("function", str), x, index, updates, given("axis", int), origin)
            case "scan", [x]:
                return ops.Scan(out, given("function", str), x, given("axis", int))
            case "argsort", [x]:
                return ops.ArgSort(out, x, given("axis", int), bool(given("descending", int)))
            case "conv", [x, weight] if isinstance(groups := self._attributes.get("groups"), int | Dim):
                return ops.Conv(
                    out,
                    x,
                    weight,
                    sizes("strides"),
                    sizes("dilations"),
                    sizes("before"),
                    sizes("after"),
                    groups,
                )
        raise _Misfit

    def _reduce(self, out: Value, x: Value) -> ops.Reduce:
        decide = self._strategy.decide
        differing = [
            at
            for at, pair in enumerate(zip(out.shape, x.shape, strict=True))
            if decide(equal(*pair)) is not True
        ]
        axes = tuple([at for at in differing if out.shape[at] == 1])
        return ops.Reduce(
            out, self._given("function", str), x, axes, tuple([at for at in differing if at not in axes])
        )
