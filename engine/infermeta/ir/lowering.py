"""The target that lowers each op to the IR: by a user's kernel or its own if it has one, and else by its `compute`."""

from collections.abc import Callable, Mapping, Sequence

from infermeta.graph.model import Constant
from infermeta.ir import ops
from infermeta.ir.branches import NeedsSpecializing
from infermeta.ir.builder import FunctionBuilder
from infermeta.ir.emitting import Emitting, Peek
from infermeta.ir.index_checks import check_indexes
from infermeta.ir.kernels import kernel_op
from infermeta.ir.log import Recorded
from infermeta.ir.loops import emit_loop, unrolled
from infermeta.ir.ops import Function, Value
from infermeta.ir.recorder import PullbackForm, Recorder, Target
from infermeta.ir.routines import Device, routine_results
from infermeta.ir.storage import stored_form
from infermeta.ir.user_kernels import KernelDevice, dtypes_in, kernel_for, kernel_results
from infermeta.language.evaluate.context import LoopForm
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.evaluate.tensor import Arguments, Tensor, leaves, map_leaves
from infermeta.meta import Element, Meta, raw_meta, static_numel
from infermeta.support.dtypes import FLOATS, INTEGER_RANGES
from infermeta.support.errors import UnsupportedError
from infermeta.symbolic.conditions import Condition, below, choice, equal
from infermeta.symbolic.dims import Size, symbol
from infermeta.symbolic.ratios import Limit
from infermeta.symbolic.reals import Real
from infermeta.symbolic.spans import EVERYTHING, NATURALS
from infermeta.symbolic.unknown import UNKNOWN

# Odd, and with no pattern in its bits, so that the seeds of different turns do not meet.
_SEED_FACTOR = 0x2545F4914F6CDD1D


class Lowering(Target):
    """A function that draws random numbers has one more input, the last: an int64 seed.

    Registered kernels are used only if there is a `kernel_device` to call them.
    """

    def __init__(
        self,
        registry: Registry,
        pullback: PullbackForm,
        device: Device,
        capture: Callable[[Tensor], Constant],
        sample: Mapping[str, int],
        peek: Peek,
        kernel_device: KernelDevice | None = None,
    ) -> None:
        self.recorder = Recorder(registry, self, pullback)
        self.builder = FunctionBuilder(self.recorder)
        self.recorder.strategy = self.strategy = Emitting(self.builder, sample, peek)
        self._device, self._capture, self._kernel_device = device, capture, kernel_device
        self._seed: Value | None = None

    def function(self, results: Sequence[Tensor]) -> Function:
        return self.builder.function([self.builder.value_of(self.recorder.own(tensor)) for tensor in results])

    def constant(self, constant: Constant) -> Recorded:
        return self.recorder.tensor(constant.meta, self.builder.weight(constant))

    def capture(self, tensor: Tensor) -> Recorded:
        return self.recorder.constant(self._capture(tensor))

    def record(self, rule: Rule, frame: Frame, arguments: Arguments, metas: Arguments) -> Arguments:
        recorder, wanted = self.recorder, leaves(metas, Meta)
        if wanted and all(self._lists_all(meta) for meta in wanted):
            return map_leaves(recorder.literal, metas, Meta)
        if rule.user_kernels and (device := self._kernel_device) is not None:
            tensors = (*[frame[parameter.local] for parameter in rule.signature.parameters], *metas)
            if (kernel := kernel_for(rule, device, tensors)) is not None:
                check_indexes(self.builder, self.read, rule, frame)
                return kernel_results(self.builder, device, kernel.function, rule, frame, metas)
        compute = rule.compute_for((arguments, metas))
        if rule.kernel is not None and rule.kernel.kind == "library" and not compute:
            return routine_results(self.builder, self._device, rule, frame, metas)
        if isinstance(meta := metas[0], Meta) and self._takes_kernel(rule, meta, bool(compute)):
            operands = leaves(arguments[: len(rule.signature.inputs)], Recorded)
            return (recorder.tensor(meta, kernel_op(self.builder, rule, frame, operands, meta)),)
        if compute:
            return tuple(map(self._declared, recorder.computed(rule, frame, metas), metas))
        if wanted and all(static_numel(meta) == 0 for meta in wanted):
            return map_leaves(
                lambda meta: recorder.literal(raw_meta(meta.shape, meta.dtype, ())), metas, Meta
            )
        message = f"{rule.name} can be checked but not run: its rule has no compute"
        if rule.user_kernels:
            dtypes = " and ".join(sorted(dtypes_in((*arguments, *metas))))
            message += f", and no kernel is registered for {dtypes} on {self._device.name}"
        raise UnsupportedError(message)

    def has_kernel(self, rule: Rule, tensors: Arguments) -> bool:
        return self._kernel_device is not None and kernel_for(rule, self._kernel_device, tensors) is not None

    def _takes_kernel(self, rule: Rule, meta: Meta, has_compute: bool) -> bool:
        if rule.kernel is None or meta.shape is None or meta.dtype is None:
            return False
        return not has_compute or self._device.offers(rule.kernel.kind, meta.dtype, len(meta.shape))

    def _lists_all(self, meta: Meta) -> bool:
        return meta.value is not None and UNKNOWN not in meta.value and self.builder.binds(meta.value)

    def _declared(self, result: object, meta: object) -> object:
        """The result under the meta that its rule gives it, which is the shorter and the richer one."""
        if type(result) is tuple:
            return tuple(map(self._declared, result, meta)) if type(meta) is tuple else result
        if (
            not isinstance(result, Recorded)
            or not isinstance(result.data, Value)
            or not isinstance(meta, Meta)
        ):
            return result
        if (
            meta.shape is None
            or meta.dtype is None
            or not self.builder.binds((meta.shape, meta.value, meta.extremes))
        ):
            return result
        value = result.data
        if value.shape != stored_form(meta.shape, meta.dtype)[0]:
            value = self.builder.add(ops.Reshape(self.builder.new_value(meta.shape, meta.dtype), value))
        return self.recorder.tensor(meta, value)

    def take_for_granted(self, limits: Sequence[Limit]) -> bool:
        """A call whose inputs pass a limit gets a specialization of its own, which rounds as floats do."""
        from_data = self.recorder.facts.from_data
        return all(
            self.strategy.within_limit(condition)
            for condition, _ in limits
            if isinstance(condition, Condition) and from_data.isdisjoint(condition.symbols)
        )

    def loop(self, form: LoopForm) -> object:
        # One turn at most is no loop, and fuses with what is around it.
        if not self.recorder.unrolls and self.strategy.decide(equal(form.limit, 1)) is not True:
            try:
                return emit_loop(self.builder, form)
            except NeedsSpecializing:
                pass
        return unrolled(self.recorder, form)

    # Data

    def read(self, tensor: Recorded, count: int) -> tuple[Element, ...]:
        builder, dtype = self.builder, tensor.dtype
        if dtype != "bool" and dtype not in FLOATS and dtype not in INTEGER_RANGES:
            return (UNKNOWN,) * count
        is_natural = dtype.startswith("uint") and dtype != "uint64"
        spans = ((0, 1),) if dtype == "bool" else NATURALS if is_natural else EVERYTHING
        sizes = [builder.new_symbol("flag" if dtype == "bool" else "value", spans) for _ in range(count)]
        wide = builder.cast(builder.value_of(tensor), "float64" if dtype in FLOATS else "int64")
        builder.regions[-1].ops.append(ops.Read(wide, tuple(map(str, sizes))))
        if dtype in FLOATS:
            return tuple([Real("from_bits", (size,)) for size in sizes])
        if dtype == "uint64":
            return tuple([choice(below(size, 0), size + (1 << 64), size) for size in sizes])
        return tuple([equal(size, 1) if dtype == "bool" else size for size in sizes])

    def entropy(self) -> Recorded:
        """The call's seed, mixed with the number of the draw and of each turn that it is in."""
        builder = self.builder
        if self._seed is None:
            self._seed = builder.value_of(builder.new_input(raw_meta((), "int64")))
        turns = sorted(
            name for region in builder.regions[1:] for name in region.symbols if name.startswith("turn_")
        )
        key = self._seed
        numbers: list[Size] = [self.recorder.random_uses, *map(symbol, turns)]
        for number in numbers:
            scaled = self._combined("multiply", key, _SEED_FACTOR)
            key = self._combined("add", scaled, number)
        return self.recorder.tensor(raw_meta((), "int64"), key)

    def _combined(self, function: str, key: Value, number: Size) -> Value:
        builder = self.builder
        return builder.add(
            ops.Map(builder.new_value((), "int64"), function, (key, builder.fill((), "int64", number)))
        )
