"""The rule of a gradient op, derived from the rule of its forward op.

The derived rule states no shape logic. It calls the forward rule, compares each cotangent with the output that
it belongs to, and computes by `pullback`. A second-order op is the gradient op of a gradient op.
"""

from typing import TYPE_CHECKING, Any

from infermeta.language.registry.variants import EMPTY, overlay
from infermeta.language.syntax.parser import parse, parse_clauses, parse_message
from infermeta.language.syntax.tree import Problem, RuleFileError, Source, Spec, place_of_key
from infermeta.support.dtypes import BITS, FLOATS
from infermeta.support.errors import did_you_mean

if TYPE_CHECKING:
    from infermeta.language.evaluate.rule import Rule


def derive(forward: "Rule", declared: Spec) -> Spec:
    """`declared` may choose what the op `takes` and `gives`, and `let` stand in for an input it does not get."""
    return _Derivation(forward, declared).spec()


def _may_be_float(output: Spec) -> bool:
    return "dtype" not in output or output["dtype"][1] not in BITS or output["dtype"][1] in FLOATS


class _Derivation:
    def __init__(self, forward: "Rule", declared: Spec) -> None:
        self.forward, self.declared = forward, declared
        self.origin = {"file": declared["file"], "keys": declared["keys"]}
        # Paddle's names: at the second order, out_grad is called grad_out, and the seed of x_grad grad_x_grad.
        self.second = "cotangents" in forward.spec
        renamed = {name: f"grad_{name.removesuffix('_grad')}" for name in forward.spec.get("cotangents", ())}
        self.names = {p.name: renamed.get(p.name, p.name) for p in forward.signature.parameters}
        self.locals = {p.name: renamed.get(p.name, p.local) for p in forward.signature.parameters}
        self.cotangents = {
            name: f"grad_{name}" if self.second else f"{name}_grad"
            for name, output in forward.spec["outputs"].items()
            if _may_be_float(output)
        }

    def source(self, text: str, parser: Any = parse) -> Source:
        return parser(text), text, self.origin["file"], self.origin["keys"]

    def part(self, **texts: str) -> Spec:
        parsers = {"for": parse_clauses, "else": parse_message}
        keys = {key.rstrip("_"): text for key, text in texts.items() if text}
        parsed = {
            key: text if key in ("id", "raise") else self.source(text, parsers.get(key, parse))
            for key, text in keys.items()
        }
        return {**parsed, **self.origin}

    def chosen(self, key: str, offered: Spec, default: list[str]) -> Spec:
        for name in self.declared.get(key) or ():
            if name not in offered:
                message = f"the gradient of {self.forward.name} has no {name}{did_you_mean(name, offered)}"
                place = place_of_key(self.origin["file"], (*self.origin["keys"], key))
                raise RuleFileError([Problem("unknown-name", message, place)])
        return {name: offered[name] for name in self.declared.get(key) or default}

    def spec(self) -> Spec:
        forward, outputs = self.forward.spec, self.forward.spec["outputs"]
        own = {self.names[name]: part for name, part in forward["inputs"].items()}
        seeds_optional = self.second or len(self.cotangents) > 1
        like_output = {
            name: {
                "type": ["every"],
                "list": self.forward.is_list_output(output),
                "optional": optional,
                **self.origin,
            }
            for output in outputs
            for name, optional in ((output, False), (self.cotangents.get(output), seeds_optional))
            if name is not None
        }
        inputs = self.chosen("takes", {**like_output, **own}, [*own, *self.cotangents.values()])
        call = f"{self.forward.name}({', '.join(self.locals.values())})"
        seeds = [seed if (seed := self.cotangents.get(name)) in inputs else "None" for name in outputs]
        checks = [self.part(use="forward_results")]
        for at, output in enumerate(outputs):
            for name in (output, self.cotangents.get(output)):
                if name in inputs and name not in own:
                    checks += self.comparisons(name, f"forward_results[{at}]", inputs[name]["list"])
        gradients, compute = self.gradients()
        gradients = self.chosen("gives", gradients, list(gradients))
        derived = {
            "doc": f"The gradients of {self.forward.name}.",
            "types": forward["types"],
            "inputs": inputs,
            "attrs": forward["attrs"],
            "let": {
                "forward_results": self.source(call if len(outputs) > 1 else f"[{call}]"),
                "input_gradients": self.source(f"pullback({call}, [{', '.join(map(str, seeds))}])"),
            },
            "require": checks,
            "data": {name: part for name, part in self.domains().items() if name in inputs},
            "outputs": gradients,
            "compute": {name: compute[name] for name in gradients},
            "cotangents": list(self.cotangents.values()),
            # What this op calls each of the forward op's parameters, and the cotangent of each of its outputs.
            "parameter_names": self.names,
            "seed_names": self.cotangents,
            "forward": self.forward.name,
        }
        return overlay(
            {**EMPTY, **derived}, {key: value for key, value in self.declared.items() if value != {}}
        )

    def domains(self) -> Spec:
        """Those of the forward op's domains that are plain numbers; the rest need its lets."""
        return {
            name: part
            for name, part in self.forward.spec["data"].items()
            if all(source[0][0] == "const" for key, source in part.items() if key not in self.origin)
        }

    def comparisons(self, name: str, wanted: str, is_list: bool) -> list[Spec]:
        label, given = name.replace("_", "-"), f"{name} is not None"
        checks = [
            self.part(
                id=f"{label}-{'count' if is_list else 'present'}",
                when=given,
                that=f"len({name}) == len({wanted})" if is_list else f"{wanted} is not None",
                else_=f"{name} does not match the outputs of {self.forward.name}",
            )
        ]
        if not is_list and not any("when" in output for output in self.forward.spec["outputs"].values()):
            checks = []
        each = f"given_one, wanted_one in zip({name} or [], {wanted} if {name} else [])" if is_list else ""
        mine, theirs = ("given_one", "wanted_one") if is_list else (name, wanted)
        for field, error in (("shape", "ValueError"), ("dtype", "TypeError")):
            message = (
                f"the {field} of {name} is {{{mine}.{field}}}, but the forward op gives {{{theirs}.{field}}}"
            )
            that = f"{mine}.{field} == {theirs}.{field}"
            checks.append(
                self.part(
                    id=f"{label}-{field}", for_=each, when=given, that=that, raise_=error, else_=message
                )
            )
        return checks

    def gradients(self) -> tuple[Spec, Spec]:
        outputs, compute = {}, {}
        for at, parameter in enumerate(self.forward.signature.inputs):
            if parameter.dtypes.isdisjoint(FLOATS):
                continue
            name, local = f"{self.names[parameter.name]}_grad", self.locals[parameter.name]
            one, listed = ("one", local) if parameter.is_list else (local, f"[{local}]")
            outputs[name] = self.part(
                when=f"{local} is not None and all(one.dtype in floats for one in {listed})",
                for_=f"one in {local}" if parameter.is_list else "",
                shape=f"{one}.shape",
                dtype=f"{one}.dtype",
            )
            compute[name] = self.source(f"input_gradients[{at}]")
        return outputs, compute
