"""The backward step of one operation, as an operation of its own."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from infermeta.autodiff.operations import Operation
from infermeta.autodiff.tape import Tape, paired
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Tensor, leaves, map_leaves
from infermeta.support.errors import RuleError, RuleFault, UnsupportedError

if TYPE_CHECKING:
    from infermeta.autodiff.recorder import Recorder


@dataclass(frozen=True, slots=True)
class Pullback:
    """Takes (arguments, results, cotangents). Gives a gradient, or None for 0, for each `active` tensor.

    `active` are positions among the tensors in the arguments.
    """

    forward: Operation
    active: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"the gradient of {self.forward.name}"

    def expand(self, recorder: "Recorder", arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        forward = self.forward
        if not isinstance(forward, Rule):
            return self._spelt_out(recorder, *arguments)
        gradients: tuple[Any, ...] = recorder.backward_step(
            lambda: self._spelt_out(recorder, *arguments),
            lambda: self._as_one_op(recorder, forward, *arguments),
        )
        return gradients

    def _as_one_op(self, recorder: "Recorder", rule: Rule, given: Any, results: Any, cotangents: Any) -> Any:
        """By the op's derived gradient op."""
        derived = recorder.registry.find(f"{rule.name}_grad", rule.spec.since)
        if derived is None or (gradient := derived.spec.gradient) is None:
            raise UnsupportedError(f"{rule.name} has no gradient: its rule has no compute")
        names, seeds = gradient.parameter_names, gradient.seed_names
        offered = dict(zip(rule.output_names, results, strict=True)) | dict(
            zip(names.values(), given, strict=True)
        )
        for name, result, cotangent in zip(rule.output_names, results, cotangents, strict=True):
            if name in seeds and leaves(cotangent):
                offered[seeds[name]] = _seed(recorder, result, cotangent)
        named = {name: value for name, value in offered.items() if name in derived.signature.positions}
        made = dict(
            zip(derived.output_names, recorder.call(derived, derived.signature.bind((), named)), strict=True)
        )
        gradients: list[Any] = []
        for name, argument in zip(names.values(), given, strict=True):
            gradients += leaves(made.get(f"{name}_grad")) or [None] * len(leaves(argument))
        return tuple([gradients[at] for at in self.active])

    def _spelt_out(self, recorder: "Recorder", given: Any, results: Any, cotangents: Any) -> tuple[Any, ...]:
        forward = self.forward
        found = (
            self._stated(recorder, forward, given, results, cotangents) if isinstance(forward, Rule) else {}
        )
        if rest := [at for at in self.active if at not in found]:
            found.update(zip(rest, self._through_compute(recorder, given, cotangents, rest), strict=True))
        return tuple([found[at] for at in self.active])

    def _through_compute(
        self, recorder: "Recorder", given: tuple[Any, ...], cotangents: Any, positions: list[int]
    ) -> list[Any]:
        tape, counter = Tape(recorder.registry, recorder), iter(range(len(leaves(given))))
        watched = map_leaves(
            lambda tensor: tape.watch(tensor) if next(counter) in positions else tensor, given
        )
        tensors = leaves(watched)
        return tape.gradients(
            paired(recorder.expand(self.forward, watched), cotangents), [tensors[at] for at in positions]
        )

    def _stated(
        self, recorder: "Recorder", rule: Rule, given: Any, results: Any, cotangents: Any
    ) -> dict[int, Any]:
        """The gradients that the rule's `grad` lists."""
        frame, found, start = None, {}, 0
        for parameter, argument in zip(rule.signature.parameters, given, strict=True):
            tensors = leaves(argument)
            wanted = [at for at in range(len(tensors)) if start + at in self.active]
            if wanted and parameter.name in rule.spec.grad:
                frame = frame or _frame(recorder, rule, given, results, cotangents)
                gradient = _evaluate(rule, frame, parameter.name)
                gradients = gradient if type(gradient) is tuple else (gradient,) * len(tensors)
                found.update(
                    {
                        start + at: _fitted(recorder, rule, parameter.name, gradients[at], tensors[at])
                        for at in wanted
                    }
                )
            elif wanted and parameter.name in rule.spec.attrs:
                raise UnsupportedError(f"{rule.name} has no gradient for its attribute {parameter.name}")
            elif wanted and not rule.spec.compute:
                raise UnsupportedError(
                    f"{rule.name} has no grad for {parameter.name}, and no compute to take it from"
                )
            start += len(tensors)
        return found


def _seed(recorder: "Recorder", result: Any, cotangent: Any) -> Any:
    """The cotangent, with zeros for each part of the result that nothing used."""
    if type(result) is tuple:
        return tuple(
            [_seed(recorder, *pair) for pair in zip(result, cotangent or (None,) * len(result), strict=True)]
        )
    return cotangent if cotangent is not None or result is None else recorder.role("full_like", result, 0)


def _frame(recorder: "Recorder", rule: Rule, given: Any, results: Any, cotangents: Any) -> Any:
    frame = rule.frame(recorder, given)
    if rule.spec.sizes:
        rule.results(frame)
    for name, result, cotangent in zip(rule.output_names, results, cotangents, strict=True):
        frame[name] = result
        frame.setdefault(f"{name}_grad", _seed(recorder, result, cotangent))
    return frame


def _evaluate(rule: Rule, frame: Any, name: str) -> Any:
    try:
        return rule.evaluate(frame, rule.spec.grad[name])
    except RuleError as error:
        message = f"the gradient of {name} in {rule.name} is refused: {error}"
        raise RuleFault(message, "grad-rejects", rule.spec.grad[name].place()) from error


def _fitted(recorder: "Recorder", rule: Rule, name: str, gradient: Any, tensor: Tensor) -> Any:
    """The one place where a gradient is summed back to its input's shape, and takes its dtype."""
    wanted = tensor.meta
    if gradient is None:
        return None
    if not isinstance(gradient, Tensor):
        return recorder.role("full_like", tensor, gradient)
    try:
        if gradient.meta.shape != wanted.shape:
            gradient = recorder.role("sum_to", gradient, wanted.shape)
    except RuleError as error:
        shapes = recorder.show(gradient), recorder.show(tensor)
        message = "the gradient of {} in {} is {}, which cannot be summed to {}".format(
            name, rule.name, *shapes
        )
        raise RuleFault(message, "grad-meta", rule.spec.grad[name].place()) from error
    return gradient if gradient.meta.dtype == wanted.dtype else recorder.role("cast", gradient, wanted.dtype)
