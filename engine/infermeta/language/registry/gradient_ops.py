"""The spec of a gradient op, derived from that of its forward op.

The derived rule states no shape logic. It calls the forward rule, compares each cotangent with the output that
it belongs to, and computes by `pullback`. A second-order op is the gradient op of a gradient op.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TypeVar

from infermeta.language.registry.variants import overlay
from infermeta.language.syntax.parser import parse, parse_clauses, parse_message
from infermeta.language.syntax.places import problem_at
from infermeta.language.syntax.specs import CheckSpec, DomainSpec, GradientSpec, InputSpec, OpSpec, OutputSpec
from infermeta.language.syntax.tree import CallExpr, ConstExpr, ListExpr, Source, Tree
from infermeta.support.dtypes import BITS, INEXACT
from infermeta.support.errors import did_you_mean

_Part = TypeVar("_Part")


def _may_be_float(output: OutputSpec) -> bool:
    return output.dtype is None or output.dtype.text not in BITS or output.dtype.text in INEXACT


class Derivation:
    """`name` is the forward op's, and `float_inputs` are those of its inputs that may hold floats.

    `declared` may choose what the op `takes` and `gives`, and `let` stand in for a parameter it does not get.
    """

    def __init__(self, name: str, forward: OpSpec, float_inputs: Collection[str], declared: OpSpec) -> None:
        self.op, self.forward, self.float_inputs, self.declared = name, forward, float_inputs, declared
        self.location = declared.location
        # Results of the forward op that are taken as they come.
        self.unchecked: Collection[str] = ()
        # Paddle's names: at the second order, out_grad is called grad_out, and the seed of x_grad grad_x_grad.
        self.second = forward.gradient is not None
        seeds = forward.gradient.seed_names.values() if forward.gradient else ()
        renamed = {seed: f"grad_{seed.removesuffix('_grad')}" for seed in seeds}
        aliases = {
            key: part.alias for parts in (forward.inputs, forward.attrs) for key, part in parts.items()
        }
        self.names = {key: renamed.get(key, key) for key in aliases}
        self.locals = {key: renamed.get(key, alias or key) for key, alias in aliases.items()}
        self.gradient_names = {key: f"{self.names[key]}_grad" for key in forward.inputs}
        self.cotangents: dict[str, str] = {}
        for key, output in forward.outputs.items():
            if _may_be_float(output):
                self.cotangents[key] = self.cotangent_name(key)
        self.seeds_optional = self.second or len(self.cotangents) > 1

    def cotangent_name(self, output: str) -> str:
        name = f"grad_{output}" if self.second else f"{output}_grad"
        taken = (*self.names.values(), *self.gradient_names.values(), *self.cotangents.values())
        while self.second and (name in taken or name in self.forward.outputs):
            name = f"grad_{name}"
        return name

    def like_output(self, output: str) -> InputSpec:
        return InputSpec(self.location, ("every",), False, self.forward.outputs[output].is_list)

    def source(self, text: str, parser: Callable[[str], Tree] = parse) -> Source:
        return Source(parser(text), text, self.location)

    def versioned(self, text: str) -> Tree:
        """The expression, calling the forward op at its own version and not at the newest."""

        def pinned(tree: Tree) -> Tree:
            if isinstance(tree, ListExpr):
                return tree._replace(items=tuple(map(pinned, tree.items)))
            if not isinstance(tree, CallExpr):
                return tree
            name = f"{tree.name}@{self.forward.since}" if tree.calls_op else tree.name
            return tree._replace(name=name, arguments=tuple(map(pinned, tree.arguments)))

        return pinned(parse(text))

    def chosen(
        self, key: str, names: tuple[str, ...], offered: Mapping[str, _Part], default: Iterable[str]
    ) -> dict[str, _Part]:
        for name in names:
            if name not in offered:
                message = f"the gradient of {self.op} has no {name}{did_you_mean(name, offered)}"
                raise problem_at("unknown-name", message, self.location, key)
        return {name: offered[name] for name in names or default}

    def spec(self) -> OpSpec:
        forward, declared, outputs = self.forward, self.declared, self.forward.outputs
        own = {self.names[name]: part for name, part in forward.inputs.items()}
        like_output = {output: self.like_output(output) for output in outputs} | {
            name: self.like_output(output)._replace(optional=self.seeds_optional)
            for output, name in self.cotangents.items()
        }
        attrs = {name: part for name, part in forward.attrs.items() if name not in declared.let}
        takes = tuple([name for name in declared.takes if name not in attrs])
        offered = {**like_output, **own, **declared.inputs}
        inputs = self.chosen("takes", takes, offered, [*own, *self.cotangents.values()])
        call = f"{self.op}({', '.join(self.locals.values())})"
        seeds = [seed if (seed := self.cotangents.get(name)) in inputs else "None" for name in outputs]
        checks = [CheckSpec(self.location, use=self.source("forward_results"))]
        for at, output in enumerate(outputs):
            result = None if output in self.cotangents.values() else output
            for name in (result, self.cotangents.get(output)):
                if name in inputs and name not in own and name not in self.unchecked:
                    checks += self.comparisons(name, f"forward_results[{at}]", inputs[name].is_list)
        gradients, compute = self.gradients()
        gradients = self.chosen("gives", declared.gives, {**gradients, **declared.outputs}, gradients)
        derived = declared._replace(
            doc=declared.doc or f"The gradients of {self.op}.",
            types=forward.types,
            inputs=inputs,
            attrs=attrs,
            let={
                "forward_results": self.source(call if len(outputs) > 1 else f"[{call}]", self.versioned),
                "input_gradients": self.source(
                    f"pullback({call}, [{', '.join(map(str, seeds))}])", self.versioned
                ),
            },
            require=tuple(checks),
            data={name: part for name, part in self.domains().items() if name in inputs},
            outputs=gradients,
            compute={name: compute[name] for name in gradients if name in compute},
            silence=(),
            gradient=GradientSpec(self.op, self.names, self.cotangents),
        )
        return overlay(derived, declared, stated=())

    def domains(self) -> dict[str, DomainSpec]:
        """Those of the forward op's domains that are plain numbers; the rest need its lets."""
        return {
            name: part
            for name, part in self.forward.data.items()
            if all(isinstance(source.tree, ConstExpr) for source in part.sources())
        }

    def comparisons(self, name: str, wanted: str, is_list: bool) -> list[CheckSpec]:
        label, given = name.replace("_", "-"), f"{name} is not None"
        checks = []
        if is_list or any(output.when for output in self.forward.outputs.values()):
            checks.append(
                CheckSpec(
                    self.location,
                    f"{label}-{'count' if is_list else 'present'}",
                    when=self.source(given),
                    that=self.source(f"len({name}) == len({wanted})" if is_list else f"{wanted} is not None"),
                    message=self.source(f"{name} does not match the outputs of {self.op}", parse_message),
                )
            )
        each = f"given_one, wanted_one in zip({name} or [], {wanted} if {name} else [])"
        mine, theirs = ("given_one", "wanted_one") if is_list else (name, wanted)
        for field, error in (("shape", "ValueError"), ("dtype", "TypeError")):
            message = (
                f"the {field} of {name} is {{{mine}.{field}}}, but the forward op gives {{{theirs}.{field}}}"
            )
            checks.append(
                CheckSpec(
                    self.location,
                    f"{label}-{field}",
                    each=self.source(each, parse_clauses) if is_list else None,
                    when=self.source(given),
                    that=self.source(f"{mine}.{field} == {theirs}.{field}"),
                    error=error,
                    message=self.source(message, parse_message),
                )
            )
        return checks

    def gradients(self) -> tuple[dict[str, OutputSpec], dict[str, Source]]:
        outputs, compute = {}, {}
        for at, (key, part) in enumerate(self.forward.inputs.items()):
            name, local = self.gradient_names[key], self.locals[key]
            # An op that states what it gives may name the gradient of integers, which is always absent.
            if key not in self.float_inputs and name not in self.declared.gives:
                continue
            one, listed = ("one", local) if part.is_list else (local, f"[{local}]")
            outputs[name] = OutputSpec(
                self.location,
                when=self.source(
                    f"{local} is not None and all(one.dtype in floats + complexes for one in {listed})"
                ),
                each=self.source(f"one in {local}", parse_clauses) if part.is_list else None,
                shape=self.source(f"{one}.shape"),
                dtype=self.source(f"{one}.dtype"),
            )
            compute[name] = self.source(f"input_gradients[{at}]")
        return outputs, compute
