"""The `require` list of a rule, and helpers, which are checks and lets with a result."""

from functools import cached_property

from infermeta.language.evaluate.compiler import Scope
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.frames import CONTEXT, Code, Frame, new_frame
from infermeta.language.evaluate.guards import Complaint
from infermeta.language.evaluate.library import Library
from infermeta.language.evaluate.numbers import as_truth
from infermeta.language.syntax.limits import MAX_CALL_DEPTH
from infermeta.language.syntax.specs import CheckSpec, HelperSpec
from infermeta.support.errors import RuleFault
from infermeta.symbolic.unknown import UNKNOWN, Undetermined


def compile_check(scope: Scope, check: CheckSpec) -> Code:
    turns, variables = scope.loop(check.each)
    action = _use(scope.code(check.use, variables)) if check.use else _requirement(scope, check, variables)
    if check.when:
        action = _only_when(scope.code(check.when, variables), action)
    if turns is None:
        return action

    def for_each(frame: Frame) -> None:
        try:
            for _ in turns(frame):
                action(frame)
        except Undetermined:
            frame[CONTEXT].skipped += 1
            frame[CONTEXT].strategy.pass_over("unknown-value", check.id)

    return for_each


def _use(expression: Code) -> Code:
    def run(frame: Frame) -> None:
        # It may have ended before it reached its checks.
        if expression(frame) is UNKNOWN:
            frame[CONTEXT].strategy.pass_over("unknown-value")

    return run


def _requirement(scope: Scope, check: CheckSpec, variables: dict[str, object]) -> Code:
    assert check.id is not None and check.that is not None
    check_id, text, condition = check.id, check.that.text, scope.code(check.that, variables)
    message = scope.code(check.message, variables) if check.message else None

    def complaint(frame: Frame) -> Complaint:
        parts = (
            frame[CONTEXT].strategy.quietly(lambda: message(frame)) if message else (f"{text} does not hold",)
        )
        return Complaint(check_id, check.error or "ValueError", parts if type(parts) is tuple else ())

    def require(frame: Frame) -> None:
        context, truth = frame[CONTEXT], condition(frame)
        if context.observer is not None:
            context.observer(check, truth)
        if truth is not True:
            context.strategy.require(as_truth(truth), lambda: complaint(frame))

    return require


def _only_when(condition: Code, action: Code) -> Code:
    def for_its_checks(frame: Frame) -> None:
        action(frame)

    def run(frame: Frame) -> None:
        truth = condition(frame)
        if type(truth) is not bool:
            truth = frame[CONTEXT].strategy.decide(as_truth(truth))
        if truth is True:
            action(frame)
        elif truth is not False:
            frame[CONTEXT].strategy.under(truth, lambda: for_its_checks(frame))

    return run


class Helper:
    def __init__(self, library: Library, name: str, spec: HelperSpec) -> None:
        self.name, self.spec = name, spec
        self.parameters = spec.parameters
        self._scope = Scope(library, frozenset(self.parameters), spec.let)
        self._result = self._scope.code(spec.result) if spec.result else None

    @cached_property
    def _checks(self) -> list[Code]:
        return [compile_check(self._scope, check) for check in self.spec.require]

    def call(self, context: Context, arguments: list[object]) -> object:
        frame = new_frame(context, zip(self.parameters, arguments, strict=True))
        if context.depth >= MAX_CALL_DEPTH:
            raise RuleFault(f"helpers call one another more than {MAX_CALL_DEPTH} deep, at {self.name}")
        context.spend(1)
        context.depth += 1
        try:
            for check in self._checks:
                check(frame)
            return None if self._result is None else self._result(frame)
        finally:
            context.depth -= 1
