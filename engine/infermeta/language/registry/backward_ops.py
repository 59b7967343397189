"""Gradient ops with the operands that a framework gives them in a saved program, from a file's `backward` section.

The framework's `tanh_grad` is the op `tanh_backward`, since `tanh_grad` is the derived op, which takes the inputs.
"""

from collections.abc import Collection

from infermeta.language.registry.gradient_ops import Derivation
from infermeta.language.syntax.places import problem_at
from infermeta.language.syntax.specs import InputSpec, OpSpec
from infermeta.language.syntax.tree import Source


class BackwardDerivation(Derivation):
    """`root` is the name and the spec of the forward op's own forward op, where it has one."""

    def __init__(
        self,
        name: str,
        forward: OpSpec,
        float_inputs: Collection[str],
        declared: OpSpec,
        root: tuple[str, OpSpec] | None,
    ) -> None:
        super().__init__(name, forward, float_inputs, declared)
        self.root, self.unchecked = root, declared.inputs
        self.gradient_names |= {
            key: f"{part.also}_grad"
            for key, part in forward.inputs.items()
            if f"{part.also}_grad" in declared.gives
        }
        # A second-order op may also write x_grad_grad and out_grad_grad for grad_x_grad and grad_out_grad.
        for names, listed in ((self.cotangents, declared.takes), (self.gradient_names, declared.gives)):
            names.update(
                {key: f"{key}_grad" for key in names if key.endswith("_grad") and f"{key}_grad" in listed}
            )
        self.seeds_optional = len(set(self.cotangents.values()) & set(declared.takes)) > 1

    def name_by_position(self) -> None:
        """For an op that takes each input and then each cotangent, under names of its own."""
        takes, count = self.declared.takes, len(self.forward.inputs)
        for names in (self.names, self.locals):
            names.update(zip(self.forward.inputs, takes, strict=False))
        self.cotangents = dict(zip(self.cotangents, takes[count:], strict=False))
        self.gradient_names |= zip(self.forward.inputs, self.declared.gives, strict=False)
        self.seeds_optional = len(self.cotangents) > 1

    def spec(self) -> OpSpec:
        derived = super().spec()
        return derived._replace(
            operands=self.declared.takes,
            let={**self.stand_ins(derived), **derived.let},
        )

    def stand_ins(self, derived: OpSpec) -> dict[str, Source]:
        """For the inputs that a second-order op lacks. It cannot depend on their elements, so their metas will do."""
        given = {*derived.inputs, *derived.attrs, *derived.let}
        lacking = {key: self.names[key] for key in self.forward.inputs if self.names[key] not in given}
        texts = self.second_order_stand_ins(derived, lacking) if self.root and lacking else {}
        for name in lacking.values():
            if name not in texts:
                message = f"it does not take {name}, so a `let` must stand in for that"
                raise problem_at("unknown-name", message, self.location, "takes")
        return {name: self.source(text) for name, text in texts.items()}

    def second_order_stand_ins(self, derived: OpSpec, lacking: dict[str, str]) -> dict[str, str]:
        assert self.root is not None and self.forward.gradient is not None
        (op, root), texts = self.root, {}
        given = {*derived.inputs, *derived.attrs, *derived.let}
        # An input is like the seed of its gradient. Where that is absent, it is broadcast to the result.
        for name, part in root.inputs.items():
            if name not in given and (seed := f"grad_{name}_grad") in derived.inputs:
                is_sure = (
                    part.optional or not derived.inputs[seed].optional or "grad_out" not in derived.inputs
                )
                texts[name] = seed if is_sure else f"grad_out if {seed} is None else {seed}"
        # A result, and its cotangent, are like what the op then gives.
        locals_ = [*root.inputs, *[part.alias or name for name, part in root.attrs.items()]]
        known = {*given, *texts, *[part.alias for part in derived.attrs.values()]}
        call = f"{op}({', '.join(f'{local}={local}' for local in locals_ if local in known)})"
        for at, output in enumerate(root.outputs):
            for key in lacking.keys() & {output, self.forward.gradient.seed_names.get(output)}:
                is_optional = self.forward.inputs[key].optional
                texts[lacking[key]] = (
                    "None" if is_optional else f"{call}[{at}]" if len(root.outputs) > 1 else call
                )
        return texts

    def like_output(self, output: str) -> InputSpec:
        return super().like_output(output)._replace(optional=self.forward.outputs[output].when is not None)
