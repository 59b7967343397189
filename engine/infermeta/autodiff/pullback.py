"""The backward step of one operation, as an operation of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import cast

from infermeta.autodiff.control_flow import branch_gradients, loop_gradients
from infermeta.autodiff.reverse import Gradients, filled, gradients, paired
from infermeta.ir.branches import NeedsSpecializing
from infermeta.ir.emitting import Emitting
from infermeta.ir.log import Applied, Branched, Entry
from infermeta.ir.recorder import Operation, Recorder
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Arguments, Tensor, leaves, map_leaves
from infermeta.support.dtypes import INEXACT
from infermeta.support.errors import RuleError, RuleFault, UnsupportedError
from infermeta.symbolic.unknown import UNKNOWN


@dataclass(frozen=True, slots=True)
class Pullback:
    """Takes (arguments, results, cotangents). Gives a gradient, or None for 0, for each `active` tensor.

    `active` are positions among the tensors in the arguments. It `uses_kernel` where one is registered for the
    op's gradient op.
    """

    forward: Operation
    active: tuple[int, ...]
    uses_kernel: bool = True

    @property
    def name(self) -> str:
        return f"the gradient of {self.forward.name}"

    def expand(self, recorder: Recorder, arguments: Arguments) -> Arguments:
        forward, (given, results, cotangents) = self.forward, cast(tuple[Arguments, ...], arguments)
        if not isinstance(forward, Rule):
            return self._spelt_out(recorder, given, results, cotangents)
        if self.uses_kernel and self._has_kernel(recorder, forward, given, cotangents):
            return self._as_one_op(recorder, forward, given, results, cotangents)
        return recorder.target.backward_step(
            lambda: self._spelt_out(recorder, given, results, cotangents),
            lambda: self._as_one_op(recorder, forward, given, results, cotangents),
        )

    def _has_kernel(self, recorder: Recorder, rule: Rule, given: Arguments, cotangents: Arguments) -> bool:
        """Whether one that is registered for the gradient op gives all that is wanted."""
        name = f"{rule.name}_grad"
        if not any(op == name for op, _ in recorder.registry.kernels()):
            return False
        derived = recorder.registry.find(name, rule.spec.since)
        # Within that op's own compute, its kernel has been passed over already.
        if derived is None or (gradient := derived.spec.gradient) is None or derived in recorder.rules:
            return False
        pairs = zip(gradient.parameter_names.values(), given, strict=True)
        results = [f"{parameter}_grad" for parameter, argument in pairs for _ in leaves(argument)]
        return all(results[at] in derived.output_names for at in self.active) and recorder.target.has_kernel(
            derived, (*given[: len(rule.signature.inputs)], *cotangents)
        )

    def _as_one_op(
        self, recorder: Recorder, rule: Rule, given: Arguments, results: Arguments, cotangents: Arguments
    ) -> Arguments:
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
        found: list[object] = []
        for name, argument in zip(names.values(), given, strict=True):
            found += leaves(made.get(f"{name}_grad")) or [None] * len(leaves(argument))
        return tuple([found[at] for at in self.active])

    def _spelt_out(
        self, recorder: Recorder, given: Arguments, results: Arguments, cotangents: Arguments
    ) -> Arguments:
        forward = self.forward
        if isinstance(forward, Pullback):
            # A kernel cannot be differentiated, so higher orders come from the rule.
            forward = replace(forward, uses_kernel=False)
        found = (
            self._stated(recorder, forward, given, results, cotangents) if isinstance(forward, Rule) else {}
        )
        if rest := [at for at in self.active if at not in found]:
            through = gradients_of(
                recorder, lambda own: recorder.expand(forward, own), given, rest, cotangents
            )
            found.update(zip(rest, through, strict=True))
        return tuple([found[at] for at in self.active])

    def _stated(
        self, recorder: Recorder, rule: Rule, given: Arguments, results: Arguments, cotangents: Arguments
    ) -> dict[int, Tensor | None]:
        """The gradients that the rule's `grad` lists, but for those that it leaves `unknown`."""
        frame, found, start = None, {}, 0
        compute = rule.compute_for((given, results))
        stated = rule.grad_for((given, results))
        for parameter, argument in zip(rule.signature.parameters, given, strict=True):
            tensors = leaves(argument)
            wanted = [at for at in range(len(tensors)) if start + at in self.active]
            if wanted and parameter.name in stated:
                frame = frame or _frame(recorder, rule, given, results, cotangents)
                gradient = _evaluate(recorder, rule, frame, parameter.name)
                if gradient is UNKNOWN:
                    wanted = []
                each = gradient if type(gradient) is tuple else (gradient,) * len(tensors)
                found.update(
                    {
                        start + at: _fitted(recorder, rule, parameter.name, each[at], tensors[at])
                        for at in wanted
                    }
                )
            elif wanted and parameter.name in rule.spec.attrs:
                raise UnsupportedError(f"{rule.name} has no gradient for its attribute {parameter.name}")
            elif wanted and not compute:
                raise UnsupportedError(
                    f"{rule.name} has no grad for {parameter.name}, and no compute to take it from"
                )
            start += len(tensors)
        return found


def pullback_call(entry: Applied, cotangents: Gradients, active: Sequence[int]) -> tuple[Pullback, Arguments]:
    rest = iter(cotangents)
    seeds = map_leaves(lambda _: next(rest), entry.results)
    return Pullback(cast(Operation, entry.operation), tuple(active)), (entry.arguments, entry.results, seeds)


class RecordedSteps:
    """The backward steps of a recorder's log."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    def role(self, role: str, *arguments: object) -> Tensor:
        return self.recorder.role(role, *arguments)

    def back(self, entry: Entry, cotangents: Gradients, active: Sequence[int]) -> Gradients:
        recorder = self.recorder
        if not isinstance(entry, Applied):
            assert isinstance(recorder.strategy, Emitting)
            if isinstance(entry, Branched):
                return branch_gradients(recorder.strategy, self, entry, cotangents, active)
            return loop_gradients(recorder.strategy, self, entry, cotangents, active)
        if entry.operation is None:
            (source,), (cotangent,) = entry.inputs(), cotangents
            is_alike = cotangent is None or cotangent.meta.shape == source.meta.shape
            return [cotangent if is_alike else self.role("reshape", cotangent, source.meta.shape)]
        if entry.node is not None:
            recorder.node = entry.node.removesuffix("/grad") + "/grad"
        return cast(Gradients, recorder.apply(*pullback_call(entry, cotangents, active)))


def gradients_of(
    recorder: Recorder,
    function: Callable[[Arguments], object],
    given: Arguments,
    active: Sequence[int],
    cotangents: object,
) -> Gradients:
    """Those of `function(given)`, by the tensors at these positions among the given."""
    numbers = count()
    own = map_leaves(lambda tensor: recorder.copy(tensor) if next(numbers) in active else tensor, given)
    tensors, start, unrolls = leaves(own), len(recorder.log), recorder.unrolls

    def walked() -> Gradients:
        seeds = paired(function(own), cotangents)
        return gradients(RecordedSteps(recorder), recorder.log[start:], seeds, [tensors[at] for at in active])

    try:
        return walked()
    except NeedsSpecializing:
        if unrolls:
            raise
        del recorder.log[start:]
        recorder.unrolls = True
        return walked()
    finally:
        recorder.unrolls = unrolls


def pullback_form(recorder: Recorder, rule: Rule, arguments: Arguments, cotangents: object) -> object:
    """The gradient of each input of the op, and None for one that is no float."""
    inputs = arguments[: len(rule.signature.inputs)]
    floats = {at: tensor for at, tensor in enumerate(leaves(inputs)) if tensor.meta.dtype in INEXACT}
    found = gradients_of(recorder, lambda own: recorder.call(rule, own), arguments, list(floats), cotangents)
    rest = iter(filled(recorder.role, found, list(floats.values())))
    return map_leaves(lambda tensor: next(rest) if tensor.meta.dtype in INEXACT else None, inputs)


def _seed(recorder: Recorder, result: object, cotangent: object) -> object:
    """The cotangent, with zeros for each part of the result that nothing used."""
    if type(result) is tuple:
        parts = cotangent if type(cotangent) is tuple else (None,) * len(result)
        return tuple([_seed(recorder, *pair) for pair in zip(result, parts, strict=True)])
    if cotangent is not None or not isinstance(result, Tensor):
        return cotangent
    has_zeros = result.meta.dtype in recorder.registry.role("full_like").signature.inputs[0].dtypes
    return recorder.role("full_like", result, 0) if has_zeros else None


def _frame(
    recorder: Recorder, rule: Rule, given: Arguments, results: Arguments, cotangents: Arguments
) -> Frame:
    frame = rule.frame(recorder, given)
    if rule.spec.sizes:
        rule.results(frame)
    for name, result, cotangent in zip(rule.output_names, results, cotangents, strict=True):
        frame[name] = result
        frame.setdefault(f"{name}_grad", _seed(recorder, result, cotangent))
    return frame


def _evaluate(recorder: Recorder, rule: Rule, frame: Frame, name: str) -> object:
    try:
        return rule.evaluate(frame, rule.spec.grad[name])
    except RuleError as error:
        if recorder.strategy.is_verdict(error):
            raise
        message = f"the gradient of {name} in {rule.name} is refused: {error}"
        raise RuleFault(message, "grad-rejects", rule.spec.grad[name].place()) from error


def _fitted(recorder: Recorder, rule: Rule, name: str, gradient: object, tensor: Tensor) -> Tensor | None:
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
