"""Writes a function of the IR. It knows which block is open, and which symbols have a value there."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from infermeta.graph.model import Constant, Converted, InMemory
from infermeta.ir import dataflow, ops
from infermeta.ir.log import Recorded, Region
from infermeta.ir.ops import Block, Function, Sizes, Value
from infermeta.ir.recorder import Recorder
from infermeta.ir.storage import stored_constant, stored_form
from infermeta.language.evaluate.numbers import stored_as
from infermeta.language.evaluate.state import Branch
from infermeta.language.evaluate.tensor import leaves
from infermeta.meta import Meta, raw_meta
from infermeta.support.dtypes import BITS, FLOATS, numpy_dtype
from infermeta.support.errors import UnsupportedError
from infermeta.symbolic.conditions import Condition, Truth
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.reals import Real, Scalar, symbols_in
from infermeta.symbolic.spans import EVERYTHING, NATURALS, Spans


def symbols_within(value: object) -> set[str]:
    """Of the numbers in nested tuples."""
    numbers: list[Scalar] = leaves(value, (Dim, Condition, Real))
    return {name for number in numbers for name in symbols_in(number)}


class FunctionBuilder:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.inputs: list[Value] = []
        self.ranges: dict[str, Spans] = {}
        # The function's own block, and then each one that is open inside it.
        self.regions = [Region(recorder.branch)]

    def function(self, results: Sequence[Value]) -> Function:
        body = dataflow.without_dead_ops(Block(self.regions[0].ops, tuple(results)))
        return Function(tuple(self.inputs), body, dict(self.ranges))

    @property
    def is_nested(self) -> bool:
        return len(self.regions) > 1

    @contextmanager
    def nested(self) -> Iterator[Region]:
        """What is assumed, worked out or written in here is not seen after it."""
        recorder = self.recorder
        region, outer = Region(Branch(recorder.branch)), (recorder.branch, recorder.log)
        recorder.facts.push(True)
        self.regions.append(region)
        recorder.branch, recorder.log = region.branch, region.log
        try:
            yield region
        finally:
            region.branch.open = False
            recorder.branch, recorder.log = outer
            self.regions.pop()
            recorder.facts.pop()

    def replay(self, region: Region) -> None:
        """Writes the ops of a closed region again, so that its tensors can be used. No Break among them breaks."""
        here = self.regions[-1]
        here.replayed += [region, *region.replayed]
        here.ops += [op for op in region.ops if not isinstance(op, ops.Break)]
        here.symbols |= region.symbols
        here.branch.memo.update(region.branch.memo)
        self.recorder.log += region.log
        for fact in region.facts:
            self.assume(fact)

    # Symbols

    def assume(self, truth: Truth) -> bool:
        """False if it cannot hold."""
        self.regions[-1].facts.append(truth)
        return self.recorder.facts.assume(truth)

    def binds(self, value: object) -> bool:
        """Whether a run knows all the symbols in the value, at this point."""
        return all(any(name in region.symbols for region in self.regions) for name in symbols_within(value))

    def new_symbol(self, stem: str, spans: Spans = NATURALS, region: Region | None = None) -> Dim:
        """Some op of the region must bind it."""
        size = self.recorder.facts.declare(self.recorder.new_name(stem), spans, from_data=True)
        self.ranges[str(size)] = spans
        (region or self.regions[-1]).symbols.add(str(size))
        return size

    def named(self, size: Dim) -> Dim:
        """A symbol for the formula, which is bound as far out as the formula can be worked out."""
        region = next(
            (region for region in self.regions[::-1] if not region.symbols.isdisjoint(size.symbols)),
            self.regions[0],
        )

        def bound() -> Dim:
            name = self.new_symbol("size", EVERYTHING, region)
            region.ops.append(ops.Let(str(name), size))
            return name

        return region.branch.once(("let", size), bound)

    # Values

    def new_input(self, meta: Meta) -> Recorded:
        assert meta.shape is not None and meta.dtype is not None
        for name in [str(size) for size in meta.shape if isinstance(size, Dim)]:
            if name not in self.ranges:
                self.recorder.facts.declare(name)
                self.ranges[name] = NATURALS
                self.regions[0].symbols.add(name)
        self.inputs.append(Value(*stored_form(meta.shape, meta.dtype)))
        return self.recorder.tensor(meta, self.inputs[-1])

    def new_value(self, shape: Sizes, dtype: str) -> Value:
        site = self.recorder.outermost
        return Value(*stored_form(shape, dtype), site.node or site.op)

    def new_tensor(self, shape: Sizes, dtype: str) -> Recorded:
        """Some op must define its value."""
        return self.recorder.tensor(raw_meta(shape, dtype), self.new_value(shape, dtype))

    def add(self, op: ops.Primitive, region: Region | None = None) -> Value:
        (region or self.regions[-1]).ops.append(op)
        return op.out

    def weight(self, constant: Constant) -> Value:
        shape, dtype = constant.meta.shape, constant.meta.dtype
        assert shape is not None and dtype is not None
        return self.add(ops.Weight(self.new_value(shape, dtype), stored_constant(constant)), self.regions[0])

    def converted_weight(self, value: Value, dtype: str) -> Value:
        """No kernel reads a narrow dtype such as int4, so such a weight is converted on the host."""
        for op in self.regions[0].ops:
            if isinstance(op, ops.Weight) and op.out is value:
                return self.weight(Constant(raw_meta(value.shape, dtype), Converted(op.constant, dtype)))
        op_name = self.recorder.outermost.op
        raise UnsupportedError(f"{op_name} can be run on {value.dtype} only where that is a model's weight")

    def cast(self, value: Value, dtype: str, region: Region | None = None) -> Value:
        if value.dtype == dtype:
            return value
        return self.add(ops.Map(self.new_value(value.shape, dtype), "cast", (value,)), region)

    def fill(self, shape: Sizes, dtype: str, number: Scalar, region: Region | None = None) -> Value:
        if isinstance(number, int | float):
            return self.add(ops.Fill(self.new_value(shape, dtype), number), region)
        # The size program makes only these kinds of element.
        made = "float32" if dtype in FLOATS and BITS[dtype] < 32 else dtype
        element = (
            number if dtype in FLOATS else stored_as(None, number, "bool" if dtype == "bool" else "int64")
        )
        assert isinstance(element, Scalar)
        return self.cast(self.add(ops.Fill(self.new_value(shape, made), element), region), dtype, region)

    def value_of(self, tensor: Recorded, region: Region | None = None) -> Value:
        """Known elements become data only when an op needs them, so arithmetic on shapes costs nothing."""
        if isinstance(tensor.data, Value):
            return tensor.data
        key = "literal", tensor.meta, repr(tensor.meta.value)
        return (region or self.regions[-1]).branch.once(key, lambda: self._literal(tensor, region))

    def _literal(self, tensor: Recorded, region: Region | None) -> Value:
        shape, dtype = tensor.shape, tensor.dtype
        elements = [element for element in tensor.meta.value or () if isinstance(element, Scalar)]
        if len(set(map(repr, elements))) <= 1:
            return self.fill(shape, dtype, elements[0] if elements else 0, region)
        if all(isinstance(element, int | float) for element in elements):
            host = np.array([stored_as(None, element, dtype) for element in elements], numpy_dtype(dtype))
            flat = self.weight(Constant(raw_meta(host.shape, dtype), InMemory(host)))
        else:
            flat = self.listed(elements, dtype, region)
        return self.add(ops.Reshape(self.new_value(shape, dtype), flat), region)

    def listed(self, numbers: Sequence[Scalar], dtype: str, region: Region | None = None) -> Value:
        parts = tuple([self.fill((1,), dtype, number, region) for number in numbers])
        return self.add(ops.Concat(self.new_value((len(parts),), dtype), parts, 0), region)
