"""A user's custom ops for Paddle, from the shared library that they were compiled into."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from infermeta.fuzz.framework import bare_name
from infermeta.fuzz.paddle_ops import Paddle, PaddleCall
from infermeta.fuzz.scripts import Program
from infermeta.language.evaluate.rule import Registry, Rule
from infermeta.language.registry import shipped
from infermeta.support.errors import InputError, UnsupportedError, did_you_mean


class _Parameters(NamedTuple):
    """Their names, in the order of PD_BUILD_OP."""

    inputs: list[str]
    attributes: list[str]


class PaddleCustom(Paddle):
    # The second is what PD_DISPATCH says.
    no_kernel = re.compile(f"{Paddle.no_kernel.pattern}|is not implemented for data type", re.I)

    def __init__(self, library: Path, static: bool = False) -> None:
        super().__init__(static)
        if not library.is_file():
            raise InputError(f"there is no file {library}; give the shared library of the custom ops")
        self._library = str(library.resolve())
        self._ops: dict[str, _Parameters] = {}
        # The custom op of each rule that is not named as it is.
        self._renamed: dict[str, str] = {}
        if static:
            # Paddle does not catch what a custom op's InferShape throws.
            self.uncaught = re.compile(
                r"terminat.*?(?:exception|throwing).*?(?:what\(\))?: +(.*)", re.I | re.S
            )

    def load(self) -> None:
        super().load()
        from paddle.utils.cpp_extension import load_op_meta_info_and_register_op, parse_op_info

        try:
            names = load_op_meta_info_and_register_op(self._library)
        except Exception as error:
            raise InputError(f"Paddle cannot load {self._library}: {self.reason(str(error))}") from None
        if not names:
            raise InputError(f"{self._library} registers no op with PD_BUILD_OP")
        for name in sorted(names):
            parts = [[part.partition("@")[0] for part in parts] for parts in parse_op_info(name)[:2]]
            self._ops[name] = _Parameters(*parts)

    def full_names(self, registry: Registry, ops: Sequence[str]) -> list[str]:
        """No names stand for all the ops of the library. RULE=NAME pairs a rule with an op of another name."""
        dialects = [*[name for name in registry.dialects() if name not in shipped.dialects()], *self.dialects]

        def found(op: str) -> str | None:
            return next(filter(registry.find, [f"{dialect}.{op}" for dialect in dialects]), None)

        names = [] if ops else [found(op) or op for op in self._ops]
        for word in ops:
            op, _, custom = word.partition("=")
            if op in dialects and not custom:
                names += registry.names("ops", op)
                continue
            rule = registry.rule(op if "." in op else found(op) or f"{dialects[0]}.{op}")
            forward = _forward(rule)
            custom = custom or bare_name(forward)
            if custom not in self._ops:
                hint = did_you_mean(custom, self._ops) or f"; it has {', '.join(self._ops)}"
                raise InputError(f"{self._library} has no op {custom}{hint}")
            if self._renamed.setdefault(forward.name, custom) != custom:
                raise InputError(
                    f"{forward.name} is paired with both {self._renamed[forward.name]} and {custom}"
                )
            names.append(rule.name)
        return list(dict.fromkeys(names))

    def obstacle(self, rule: Rule) -> str | None:
        forward = _forward(rule)
        if (parameters := self._ops.get(self._custom_name(forward))) is None:
            return "the library has no op of that name"
        signature = forward.signature
        if list(map(len, parameters)) != [len(signature.inputs), len(signature.attributes)]:
            own = ", ".join([*parameters.inputs, *parameters.attributes])
            return f"the custom op takes ({own}), and the rule ({', '.join(signature.positions)})"
        return None

    def _custom_name(self, rule: Rule) -> str:
        return self._renamed.get(rule.name, bare_name(rule))

    def _needs_autograd(self, rule: Rule) -> bool:
        return rule.spec.gradient is not None

    def _direct(self, rule: Rule, given: dict[str, object]) -> PaddleCall:
        """By name where the op and the rule have the same names, and else by position."""
        name, signature = self._custom_name(rule), rule.signature
        own = [part.lower() for parts in self._ops[name] for part in parts]
        parameters = signature.parameters
        if sorted(own) == sorted(parameter.name.lower() for parameter in parameters):
            parameters = sorted(parameters, key=lambda parameter: own.index(parameter.name.lower()))
        values = {parameter.name: given.get(parameter.name, parameter.default) for parameter in parameters}
        for attribute in signature.attributes:
            if attribute.type == "dtype":
                # A custom op has no such type. It takes the name, which may be empty.
                values[attribute.name] = values[attribute.name] or ""
            elif values[attribute.name] is None:
                raise UnsupportedError(f"a custom op cannot be called without its attribute {attribute.name}")
        return PaddleCall("_run_custom_op", (name, *values.values()))

    def program(self, request: PaddleCall) -> Program:
        setup, steps = super().program(request)
        load = f"paddle.utils.cpp_extension.load_op_meta_info_and_register_op({self._library!r})"
        return Program([*setup, load], steps)


def _forward(rule: Rule) -> Rule:
    gradient = rule.spec.gradient
    return rule if gradient is None else _forward(rule.registry.rule(gradient.forward))
