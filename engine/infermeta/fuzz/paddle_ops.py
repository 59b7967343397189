"""Paddle: `paddle._C_ops.NAME`, called by position in dynamic mode on the CPU."""

import re
from math import prod
from typing import Any, NamedTuple

import numpy as np

from infermeta.explore.calls import MAX_ELEMENTS, OpCall
from infermeta.fuzz.framework import Framework, Result, Returned, bare_name, literal
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Arguments, leaves
from infermeta.support.dtypes import COMPLEX
from infermeta.support.errors import UnsupportedError


class ModuleMember(NamedTuple):
    """A member of the paddle module: a dtype, or else the class of a place."""

    name: str
    is_class: bool = False


class PaddleCall(NamedTuple):
    """Each entry of `cotangents` asks for one more backward pass, with a seed or None for each result so far."""

    op: str
    arguments: Arguments
    cotangents: tuple[Arguments, ...] = ()


class Paddle(Framework[PaddleCall]):
    name, dialects = "paddle", ("paddle",)
    dtypes = ("float32", "int64", "float64", "int32", "bool", "float16", "int16", "int8", "uint8", *COMPLEX)
    no_kernel = re.compile(
        r"kernel .*is not registered|\(Unimplemented\) Data type|has no attribute|doesn't have any grad op",
        re.I,
    )

    def load(self) -> str:
        import paddle

        paddle.disable_signal_handler()
        paddle.set_device("cpu")
        return super().load()

    def reason(self, error: str) -> str:
        return re.sub(r"\s*\(at \S+:\d+\)", "", super().reason(error.split("Summary:\n-" + "-" * 21)[-1]))

    def request(self, call: OpCall, data: Arguments) -> PaddleCall:
        return self._request(call.rule, dict(zip(call.rule.signature.positions, data, strict=True)))

    def _request(self, rule: Rule, given: dict[str, object]) -> PaddleCall:
        # A gradient op that no file lists has infermeta's signature and not Paddle's, so autograd must call it.
        if rule.spec.gradient and (
            rule.registry.definition(rule.name) is None or rule.name.endswith("_double_grad")
        ):
            return self._through_autograd(rule, given)
        fixed = self.quirks.fixed.get(bare_name(rule), {})
        if any(given.get(name) != value for name, value in fixed.items()):
            raise UnsupportedError(f"Paddle's function takes only calls with {fixed}")
        arguments = [
            self._dtype(str(value)) if getattr(parameter, "type", "") == "dtype" and value else value
            for parameter in rule.signature.parameters
            if parameter.name not in fixed
            for value in [given.get(parameter.name, parameter.default)]
        ]
        place = [ModuleMember("CPUPlace", True)] if bare_name(rule) in self.quirks.placed else []
        return PaddleCall(bare_name(rule), (*arguments, *place))

    def _dtype(self, name: str) -> ModuleMember:
        if name not in self.dtypes:
            raise UnsupportedError(f"{name} cannot be passed to Paddle")
        return ModuleMember(name)

    def _through_autograd(self, rule: Rule, given: dict[str, object]) -> PaddleCall:
        gradient = rule.spec.gradient
        assert gradient is not None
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

        def passed(value: object) -> Any:
            if isinstance(value, ModuleMember):
                return getattr(paddle, value.name)() if value.is_class else getattr(paddle, value.name)
            if isinstance(value, np.ndarray):
                active = bool(request.cotangents and _floats(value))
                tensor = paddle.to_tensor(value, stop_gradient=not active)
                watched.extend([tensor] * active)
                return tensor
            return [passed(item) for item in value] if isinstance(value, list | tuple) else value

        results = _spelt_out(getattr(paddle._C_ops, request.op)(*passed(request.arguments)))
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

    def script(self, request: PaddleCall) -> str:
        lines, watched = ["import numpy as np", "import paddle", "", 'paddle.set_device("cpu")'], []

        def written(value: object) -> str:
            if isinstance(value, ModuleMember):
                return f"paddle.{value.name}{'()' * value.is_class}"
            if isinstance(value, np.ndarray):
                name, active = f"t{len(lines) - 4}", bool(request.cotangents and _floats(value))
                lines.append(f"{name} = paddle.to_tensor({literal(value)}{', stop_gradient=False' * active})")
                watched.extend([name] * active)
                return name
            return (
                f"[{', '.join(map(written, value))}]" if isinstance(value, list | tuple) else literal(value)
            )

        steps = [f"results = getattr(paddle._C_ops, {request.op!r})({written(request.arguments)[1:-1]})"]
        for cotangents in request.cotangents:
            inputs = ", ".join(watched)
            seeds = {at: written(seed) for at, seed in enumerate(cotangents) if seed is not None}
            outputs = ", ".join(f"results[{at}]" for at in seeds)
            steps += [
                "results = results if isinstance(results, (list, tuple)) else [results]",
                f"results = paddle.grad([{outputs}], [{inputs}], [{', '.join(seeds.values())}], "
                f"create_graph={cotangents is not request.cotangents[-1]}, allow_unused=True)",
            ]
        return "\n".join([*lines, *steps, "print(results)"])


def _floats(value: object) -> bool:
    return any(array.dtype.kind in "fc" for array in leaves(value, np.ndarray))


def _spelt_out(results: Any) -> list[Any]:
    if isinstance(results, list | tuple):
        return [tensor for result in results for tensor in _spelt_out(result)]
    return [results]


def _result(tensor: Any) -> Result | None:
    if tensor is None or not (tensor._is_initialized() or 0 in tensor.shape):
        return None
    shape = tuple(tensor.shape)
    readable = min(shape, default=1) > 0 and prod(shape) <= MAX_ELEMENTS
    return Result(shape, str(tensor.dtype).rpartition(".")[2], tensor.numpy() if readable else None)
