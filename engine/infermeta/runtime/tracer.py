"""Lowers ops to steps of prim kernels. The sizes stay symbolic, so that one trace serves many calls."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from infermeta.autodiff.recorder import Recorded, Recorder
from infermeta.graph.model import Constant, InMemory
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.tensor import Tensor, leaves, map_leaves, meta_of
from infermeta.meta import Meta, raw_meta, static_numel
from infermeta.runtime.arrays import Array
from infermeta.runtime.backend import Backend
from infermeta.runtime.program import Origin, Step
from infermeta.runtime.trace import Read, Trace, Values, draw_seed
from infermeta.support.dtypes import dtype_name
from infermeta.support.errors import UnsupportedError
from infermeta.symbolic.unknown import UNKNOWN


class Tracer(Recorder):
    """It is given one call's arrays, and computes from them only what a size or a branch depends on."""

    def __init__(
        self,
        registry: Registry,
        backend: Backend,
        sample: Mapping[str, int],
        weights: dict[Any, Any] | None = None,
    ) -> None:
        super().__init__(registry, sample)
        self.backend = backend
        self.values = Values(backend, {} if weights is None else weights)
        self._inputs: list[int] = []
        self._seeds: list[int] = []
        self._reads: list[Read] = []
        self._arrays: dict[int, Any] = {}
        self._captured: dict[object, Recorded] = {}

    def _new(self, meta: Meta) -> Recorded:
        self.values.metas.append(meta)
        return self.tensor(meta, len(self.values.metas) - 1)

    def new_input(self, meta: Meta, array: Any) -> Recorded:
        return self._fed(meta, array, self._inputs)

    def entropy(self) -> Any:
        self.random_uses += 1
        return self._fed(raw_meta((), "int64"), draw_seed(self.backend, len(self._seeds)), self._seeds)

    def _fed(self, meta: Meta, array: Any, numbers: list[int]) -> Recorded:
        numbers.append(len(self.values.metas))
        self._arrays[numbers[-1]] = array
        return self._new(meta)

    def record_constant(self, constant: Constant) -> Recorded:
        self.values.constants[len(self.values.metas)] = constant
        return self._new(constant.meta)

    def capture(self, tensor: Tensor) -> Recorded:
        if not isinstance(tensor, Array):
            raise UnsupportedError(
                "a value from inside jit or vjp was kept, and used after its function had ended"
            )
        # A copy, since the caller may go on to change the array.
        host = np.array(tensor.backend.download(tensor.data))
        key = host.shape, host.dtype, host.tobytes()
        if key not in self._captured:
            self._captured[key] = self.constant(
                Constant(raw_meta(host.shape, dtype_name(host.dtype)), InMemory(host))
            )
        return self._captured[key]

    def number_of(self, tensor: Recorded) -> int:
        """Known elements become data only when a kernel needs them, so arithmetic on shapes costs nothing."""
        if tensor.number is None:
            meta = tensor.meta
            tensor.number = len(self.values.metas)
            self.values.metas.append(meta)
            if meta.value and len(set(map(repr, meta.value))) == 1:
                self._add_step("fill", (), tensor.number, {"value": meta.value[0]})
            else:
                self.values.literals.add(tensor.number)
        return tensor.number

    def _add_step(self, kind: str, inputs: tuple[int, ...], output: int, attrs: dict[str, Any]) -> None:
        origin = Origin(self.outermost.op, self.outermost.node)
        self.values.steps[output] = Step(kind, inputs, output, attrs, origin)

    def record(
        self, rule: Rule, frame: Frame, arguments: tuple[Any, ...], metas: tuple[Any, ...]
    ) -> tuple[Any, ...]:
        wanted = leaves(metas, Meta)
        if wanted and all(meta.value is not None and UNKNOWN not in meta.value for meta in wanted):
            return tuple(map_leaves(self.literal, metas, Meta))
        kernel, meta = rule.kernel, metas[0]
        if kernel is not None and (
            not rule.spec.compute or self.backend.offers(kernel.kind, meta.dtype, len(meta.shape))
        ):
            inputs = tuple(
                [
                    self.number_of(tensor)
                    for tensor in leaves(arguments[: len(rule.signature.inputs)], Recorded)
                ]
            )
            attrs = {attribute.name: frame[attribute.local] for attribute in rule.signature.attributes}
            if kernel.function is not None:
                attrs["function"] = kernel.function
            self._add_step(kernel.kind, inputs, len(self.values.metas), attrs)
            return (self._new(meta),)
        if rule.spec.compute:
            return tuple(map(self._declared, self.computed(rule, frame, metas), metas))
        if wanted and all(static_numel(meta) == 0 for meta in wanted):
            empty = map_leaves(lambda meta: raw_meta(meta.shape, meta.dtype, ()), metas, Meta)
            return tuple(map_leaves(self.literal, empty, Meta))
        raise UnsupportedError(f"{rule.name} can be checked but not run: its rule has no compute")

    def _declared(self, result: Any, meta: Any) -> Any:
        """The result under the meta that its rule gives it, which is the shorter and the richer one."""
        if type(result) is tuple:
            return result if meta is UNKNOWN else tuple(map(self._declared, result, meta))
        if result is None or result.number is None or meta.shape is None or meta.dtype is None:
            return result
        if not all(isinstance(dim, int) or self.covers(dim) for dim in meta.shape):
            return result
        return self.tensor(meta, result.number)

    def read(self, tensor: Recorded, count: int) -> tuple[Any, ...]:
        number = self.number_of(tensor)
        if number not in self._arrays:
            steps = self.values.steps_for([number], self._arrays)
            known = [
                value for value in {value for step in steps for value in step.inputs} if value in self._arrays
            ]
            made = [step.output for step in steps] or [number]
            run = self.values.executable(steps, known, made, self.sample)
            self._arrays.update(zip(made, run(*[self._arrays[value] for value in known]), strict=True))
        data = self.backend.download(self._arrays[number]).ravel().tolist()
        elements = tuple([self.named_element(tensor.meta.dtype, value) for value in data])
        self._reads.append(Read(number, elements, len(self.path)))
        return elements

    def finish(self, results: Sequence[Tensor]) -> Trace:
        own = [
            tensor if isinstance(tensor, Recorded) and tensor.owner is self else self.capture(tensor)
            for tensor in results
        ]
        outputs = [self.number_of(tensor) for tensor in own]
        # The trace's guards lead back here, and must not keep this call's arrays alive.
        self._arrays.clear()
        self._captured.clear()
        return Trace(self.values, self._inputs, self._seeds, self._reads, self.path, outputs)


def shape_like(results: Any) -> Callable[[Sequence[Any]], Any]:
    """A function that puts arrays where the tensors of these nested results are."""
    template = meta_of(results)

    def rebuild(arrays: Sequence[Any]) -> Any:
        rest = iter(arrays)
        return map_leaves(lambda _: next(rest), template, Meta)

    return rebuild
