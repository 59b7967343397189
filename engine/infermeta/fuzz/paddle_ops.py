"""Paddle: `paddle._C_ops.NAME`, called by position on the CPU.

In dynamic mode that runs the op. In static mode it adds the op to a program, which runs its InferMeta and no kernel.
"""

import ctypes
import inspect
import re
import sys
from contextlib import nullcontext
from itertools import count
from keyword import iskeyword
from math import prod
from typing import Any, NamedTuple

import numpy as np

from infermeta.explore.calls import MAX_ELEMENTS, OpCall
from infermeta.fuzz.framework import UNTOLD, Framework, Result, Returned, bare_name
from infermeta.fuzz.scripts import Program, literal
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Arguments, leaves
from infermeta.meta import CONTAINER_METAS, Meta
from infermeta.support.dtypes import COMPLEX
from infermeta.support.errors import UnsupportedError

_DTYPES = ("float32", "int64", "float64", "int32", "bool", "float16", "int16", "int8", "uint8", *COMPLEX)
# NumPy cannot hand these over, but a static call has no elements.
_STATIC_DTYPES = (*_DTYPES, "bfloat16", "float8_e4m3fn")


class ModuleMember(NamedTuple):
    """A member of the paddle module: a dtype, or else the class of a place."""

    name: str
    is_class: bool = False


class PaddleCall(NamedTuple):
    """Each entry of `cotangents` asks for one more backward pass, with a seed or None for each result so far.

    Paddle adds no op to a program unless it has a kernel. With `stand_in`, one of that name is declared first.
    """

    op: str
    arguments: Arguments
    cotangents: tuple[Arguments, ...] = ()
    stand_in: str | None = None


class Paddle(Framework[PaddleCall]):
    name, dialects = "paddle", ("paddle",)
    no_kernel = re.compile(
        r"kernel .*is not registered|\(Unimplemented\) Data type|doesn't have any grad op"
        r"|Check data type error for op|only supports GPU|not support.* (for|on) CPU|not supported quant",
        re.I,
    )

    def __init__(self, static: bool = False) -> None:
        self.static, self.dtypes = static, _STATIC_DTYPES if static else _DTYPES
        # The ops that Python can call in this mode.
        self._functions: frozenset[str] = frozenset()
        # The names of its kernels, where those that it lacks can be declared.
        self._kernels: frozenset[str] | None = None

    def load(self) -> None:
        import paddle

        paddle.disable_signal_handler()
        paddle.set_device("cpu")
        if self.static:
            paddle.enable_static()
        core = paddle.base.core
        self._functions = frozenset(dir(core.pir.ops if self.static else core.eager.ops))
        if self.static and sys.platform == "linux":
            self._kernels = frozenset(core._get_registered_phi_kernels())
        super().load()

    def obstacle(self, rule: Rule) -> str | None:
        name = bare_name(rule)
        if rule.spec.gradient and self._needs_autograd(rule):
            return self.obstacle(rule.registry.rule(rule.spec.gradient.forward))
        if not self.static and name in self.quirks.only_static:
            return f"{self.quirks.only_static[name]}; try --static"
        if self._function(name) not in self._functions:
            return f"Paddle has no function for it in {'static' if self.static else 'dynamic'} mode"
        return super().obstacle(rule)

    def _function(self, op: str) -> str:
        """Some ops, such as the optimizers, exist only in place."""
        return f"{op}_" if op not in self._functions and f"{op}_" in self._functions else op

    def reason(self, error: str) -> str:
        return re.sub(r"\s*\(at \S+:\d+\)", "", super().reason(error.split("Summary:\n-" + "-" * 21)[-1]))

    def request(self, call: OpCall, data: Arguments) -> PaddleCall:
        if leaves(call.arguments, CONTAINER_METAS):
            raise UnsupportedError("only tensors can be passed to Paddle")
        if self.static and () in call.arguments[: len(call.rule.signature.inputs)]:
            raise UnsupportedError("a program takes no empty list of tensors")
        return self._request(call.rule, dict(zip(call.rule.signature.positions, data, strict=True)))

    def _request(self, rule: Rule, given: dict[str, object]) -> PaddleCall:
        return (
            self._through_autograd(rule, given) if self._needs_autograd(rule) else self._direct(rule, given)
        )

    def _needs_autograd(self, rule: Rule) -> bool:
        """A gradient op that no file lists has infermeta's signature and not Paddle's."""
        return rule.spec.gradient is not None and (
            rule.registry.definition(rule.name) is None or rule.name.endswith("_double_grad")
        )

    def _direct(self, rule: Rule, given: dict[str, object]) -> PaddleCall:
        fixed = self.quirks.fixed.get(bare_name(rule), {})
        if any(given.get(name) != value for name, value in fixed.items()):
            raise UnsupportedError(f"Paddle's function takes only calls with {fixed}")
        if not self.static and isinstance(ranks := given.get("nranks"), int) and ranks > 1:
            raise UnsupportedError("the kernel would connect to other processes")
        arguments = [
            self._dtype(str(value)) if getattr(parameter, "type", "") == "dtype" and value else value
            for parameter in rule.signature.parameters
            if parameter.name not in fixed
            for value in [given.get(parameter.name, parameter.default)]
        ]
        place = [ModuleMember("CPUPlace", True)] if bare_name(rule) in self.quirks.placed else []
        extras = self.quirks.static_extras.get(bare_name(rule), ()) if self.static else ()
        kernel = bare_name(rule).removesuffix("_")
        stand_in = None if self._kernels is None or kernel in self._kernels else kernel
        return PaddleCall(self._function(bare_name(rule)), (*arguments, *extras, *place), stand_in=stand_in)

    def _dtype(self, name: str) -> ModuleMember:
        if name not in self.dtypes:
            raise UnsupportedError(f"{name} cannot be passed to Paddle")
        return ModuleMember(name)

    def _through_autograd(self, rule: Rule, given: dict[str, object]) -> PaddleCall:
        gradient = rule.spec.gradient
        assert gradient is not None
        if self.static:
            raise UnsupportedError("it is reached through autograd, which --static does not use")
        forward, names = rule.registry.rule(gradient.forward), gradient.parameter_names
        if not all(name in given for name in names.values()) or rule.spec.gives:
            raise UnsupportedError(
                "Paddle has no function for it, and autograd needs all of the forward inputs"
            )
        inner = {name: given[own] for name, own in names.items()}
        seeds = {output: given.get(gradient.seed_names.get(output, "")) for output in forward.output_names}
        if forward.spec.gradient:
            request = self._through_autograd(forward, inner)
            # A backward pass gives nothing for an input that is absent or holds integers.
            seeds = {name: seed for name, seed in seeds.items() if _floats(inner[name.removesuffix("_grad")])}
        else:
            request = self._request(forward, inner)
        spelt_out = [item for seed in seeds.values() for item in (seed if type(seed) is tuple else (seed,))]
        if all(seed is None for seed in spelt_out) or not _floats(request.arguments):
            raise UnsupportedError("autograd needs a cotangent and a float input")
        return request._replace(cotangents=(*request.cotangents, tuple(spelt_out)))

    def run(self, request: PaddleCall) -> list[Returned]:
        import paddle

        watched: list[Any] = []
        names = (f"t{at}" for at in count())

        def passed(value: object) -> Any:
            if isinstance(value, ModuleMember):
                return getattr(paddle, value.name)() if value.is_class else getattr(paddle, value.name)
            if isinstance(value, Meta):
                return paddle.static.data(next(names), list(value.static_shape or ()), value.dtype)
            if isinstance(value, np.ndarray):
                active = bool(request.cotangents and _floats(value))
                tensor = paddle.to_tensor(value, stop_gradient=not active)
                watched.extend([tensor] * active)
                return tensor
            return [passed(item) for item in value] if isinstance(value, list | tuple) else value

        if request.stand_in:
            declare_kernel(paddle.__path__[0], request.stand_in)
        with paddle.static.program_guard(paddle.static.Program()) if self.static else nullcontext():
            results = paddle.utils.flatten(getattr(paddle._C_ops, request.op)(*passed(request.arguments)))
            if self.static:
                return [_inferred(value) for value in results]
        for cotangents in request.cotangents:
            inputs = list(watched)
            pairs = zip(results, passed(cotangents), strict=False)
            outputs, seeds = zip(*[p for p in pairs if all(item is not None for item in p)], strict=True)
            again = cotangents is not request.cotangents[-1]
            gradients = paddle.grad(outputs, inputs, seeds, create_graph=again, allow_unused=True)
            results = [
                paddle.zeros_like(x) if g is None else g for x, g in zip(inputs, gradients, strict=True)
            ]
        return [_result(tensor) for tensor in results]

    def program(self, request: PaddleCall) -> Program:
        tensors: list[str] = []
        watched: list[str] = []

        def written(value: object) -> str:
            name = f"t{len(tensors)}"
            if isinstance(value, ModuleMember):
                return f"paddle.{value.name}{'()' * value.is_class}"
            if isinstance(value, Meta):
                shape = literal(value.static_shape)
                tensors.append(f"{name} = paddle.static.data({name!r}, {shape}, {value.dtype!r})")
                return name
            if isinstance(value, np.ndarray):
                active = bool(request.cotangents and _floats(value))
                tensors.append(
                    f"{name} = paddle.to_tensor({literal(value)}{', stop_gradient=False' * active})"
                )
                watched.extend([name] * active)
                return name
            return (
                f"[{', '.join(map(written, value))}]" if isinstance(value, list | tuple) else literal(value)
            )

        plain = request.op.isidentifier() and not iskeyword(request.op)
        function = f"paddle._C_ops.{request.op}" if plain else f"getattr(paddle._C_ops, {request.op!r})"
        steps = [f"results = paddle.utils.flatten({function}({written(request.arguments)[1:-1]}))"]
        for cotangents in request.cotangents:
            steps.append(f"inputs = [{', '.join(watched)}]")
            seeds = {at: written(seed) for at, seed in enumerate(cotangents) if seed is not None}
            outputs = ", ".join(f"results[{at}]" for at in seeds)
            steps += [
                f"grads = paddle.grad([{outputs}], inputs, [{', '.join(seeds.values())}], "
                f"create_graph={cotangents is not request.cotangents[-1]}, allow_unused=True)",
                "results = [paddle.zeros_like(x) if grad is None else grad for x, grad in zip(inputs, grads)]",
            ]
        return Program([*self._preamble(request), *tensors], steps)

    def _preamble(self, request: PaddleCall) -> list[str]:
        if not self.static:
            return ["import numpy as np", "import paddle", "", 'paddle.set_device("cpu")']
        if request.stand_in is None:
            return ["import paddle", "", "paddle.enable_static()"]
        return [
            *("import ctypes", "import paddle", "", *inspect.getsource(declare_kernel).split("\n")),
            *(f"declare_kernel(paddle.__path__[0], {request.stand_in!r})", "paddle.enable_static()"),
        ]

    def presence_source(self, result: str) -> str:
        if self.static:
            return f"isinstance({result}, paddle.pir.Value) and {result}.initialized()"
        return f"{result} is not None and ({result}._is_initialized() or 0 in {result}.shape)"

    def dtype_source(self, dtype: str) -> str:
        return f"paddle.{dtype}"


def declare_kernel(package: str, name: str) -> None:
    """Registers a kernel that is never run, as a plug-in would, so that a CPU build lets the op into a program."""
    register = ctypes.CDLL(f"{package}/libs/libphi_core.so").PD_RegisterPhiKernel
    nothing = ctypes.CFUNCTYPE(None)(lambda: None)
    for dtype in range(1, 16):  # From bool to complex128.
        register(name.encode(), b"CPU", dtype, 0, *[ctypes.c_size_t(0), None] * 3, nothing, nothing, None)


def _floats(value: object) -> bool:
    return any(array.dtype.kind in "fc" for array in leaves(value, np.ndarray))


def _dtype_name(tensor: Any) -> str:
    return str(tensor.dtype).rpartition(".")[2].lower()


def _inferred(value: Any) -> Result | None:
    """Of an optional output that is written in place, Paddle tells only whether it is there."""
    if isinstance(value, bool):
        return UNTOLD if value else None
    if value is None or not value.initialized():
        return None
    return Result(tuple(value.shape), _dtype_name(value), None)


def _result(tensor: Any) -> Result | None:
    if tensor is None or not (tensor._is_initialized() or 0 in tensor.shape):
        return None
    shape = tuple(tensor.shape)
    readable = min(shape, default=1) > 0 and prod(shape) <= MAX_ELEMENTS
    return Result(shape, _dtype_name(tensor), tensor.numpy() if readable else None)
