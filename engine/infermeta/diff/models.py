"""What a new version of a model does to its callers."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from infermeta.diff.matching import Translation, axes, has_formula, paired, tensor_in
from infermeta.graph.report import Report
from infermeta.language.evaluate.rule import Registry
from infermeta.meta import AnyMeta, Meta
from infermeta.solving.elements import element_ranges
from infermeta.solving.size_set import Point, SizeSet, Undecided
from infermeta.solving.solution import valid_sizes
from infermeta.solving.wording import sizes_text
from infermeta.symbolic.conditions import Truth, any_of, below, equal, holds, negate
from infermeta.symbolic.dims import Size, evaluate, is_symbol_name


@dataclass(frozen=True, slots=True)
class ModelChange:
    """`name` is the input or output, if it is about one. `counterexample` has input shapes that show the change."""

    kind: str
    breaking: bool
    message: str
    name: str | None = None
    counterexample: dict[str, list[int]] | None = None


@dataclass(slots=True)
class ModelDifference:
    """`unproved` says what could not be compared. `examples` are the same inputs, in the dims of each model."""

    changes: list[ModelChange] = field(default_factory=list)
    unproved: list[str] = field(default_factory=list)
    examples: tuple[Point, Point] | None = None


def diff_models(registry: Registry, old: Report, new: Report, at: Mapping[str, int]) -> ModelDifference:
    """`at` has sizes of the old model for the examples."""
    comparison = _Comparison(old, new)
    result = comparison.result
    optional = [name for name in old.inputs if name in new.graph.defaults]
    result.changes += [
        ModelChange("optional", False, f"the input {name} now has a default", name) for name in optional
    ]
    result.changes += _port_changes(
        "input", old.inputs, new.inputs | {name: new.graph.defaults[name] for name in optional}
    )
    result.changes += _port_changes("output", _outputs(old), _outputs(new))
    for side, report in (("old", old), ("new", new)):
        if not report.complete:
            result.unproved.append(f"the check of the {side} model is partial: {report.unchecked[0].message}")
    if not new.ok:
        result.changes.insert(0, ModelChange("broken", True, new.errors[0].message))
    elif not old.ok:
        result.unproved.append(
            f"no sizes were compared, as the old model has errors: {old.errors[0].message}"
        )
    else:
        comparison.compare_sizes()
        comparison.compare_outputs()
        comparison.compare_elements(registry)
        comparison.choose_examples(at)
    return result


def _outputs(report: Report) -> dict[str, AnyMeta]:
    return {name: report.values[name] for name in report.outputs}


def _port_changes(role: str, old: Mapping[str, AnyMeta], new: Mapping[str, AnyMeta]) -> Iterator[ModelChange]:
    pairs, is_input = paired(old, new), role == "input"
    for name in (name for name in old if name not in pairs):
        yield ModelChange("removed", True, f"the {role} {name} ({old[name]}) is gone", name)
    for name in (name for name in new if name not in pairs.values()):
        yield ModelChange("added", is_input, f"the {role} {name} ({new[name]}) is new", name)
    for name, other in pairs.items():
        # A Paddle program numbers its results anew at each export, and no caller sees the numbers.
        if name != other and not (name.startswith("%") and other.startswith("%")):
            yield ModelChange("renamed", True, f"the {role} {name} is now called {other}", name)
        first, second = tensor_in(old[name]), tensor_in(new[other])
        ranks = [None if meta.shape is None else len(meta.shape) for meta in (first, second)]
        message = f"the {role} {name} was {old[name]}, and is now {new[other]}"
        types = [
            meta.dtype and (whole.kind, meta.dtype)
            for whole, meta in ((old[name], first), (new[other], second))
        ]
        if any(None not in pair and pair[0] != pair[1] for pair in (types, ranks)):
            yield ModelChange("changed", True, message, name)
        elif is_input and ranks.count(None) == 1:
            yield ModelChange("changed", ranks[0] is None, message, name)
    places = {name: at for at, name in enumerate(new)}
    moved = [name for at, name in enumerate(old) if name in pairs and places[pairs[name]] != at]
    # Results come back as a list, while inputs are fed by name.
    if moved and not is_input and len(pairs) == len(old):
        yield ModelChange("reordered", True, f"the output {moved[0]} has another position", moved[0])


def _data_needs(report: Report) -> set[str]:
    """Without the names of the sizes, which follow from the order of the nodes."""
    return {re.sub(r"[A-Za-z_]\w*", _unnamed, str(guard)) for guard in report.data_constraints}


def _unnamed(word: re.Match[str]) -> str:
    return "_" if is_symbol_name(word[0]) else word[0]


def _shapes(report: Report, sizes: Point) -> dict[str, list[int]]:
    return {
        name: [evaluate(dim, sizes) for dim in meta.shape]
        for name, meta in report.inputs.items()
        if isinstance(meta, Meta) and meta.shape is not None
    }


def _at(sizes: Point) -> str:
    return f" at {sizes_text(sizes)}" if sizes else ""


class _Comparison:
    def __init__(self, old: Report, new: Report) -> None:
        self.old, self.new, self.result = old, new, ModelDifference()
        self.forward = Translation(old, new)
        needs = [need.truth for need in self.forward.needs]
        # In the old model's dims.
        self.shared = valid_sizes(old).where(*old.assumptions, *self.forward.assumed, *needs)

    def _example(self, sizes: SizeSet, wanted: Truth, question: str) -> Point | None:
        try:
            narrowed = sizes.where(wanted)
            return None if narrowed.find() is None else narrowed.smallest()
        except Undecided:
            self.result.unproved.append(f"the solver could not decide {question}")
            return None

    def compare_sizes(self) -> None:
        self._only_one_takes("refused", self.old, self.forward, ("old", "new"))
        self._only_one_takes("accepted", self.new, Translation(self.new, self.old), ("new", "old"))
        if _data_needs(self.old) != _data_needs(self.new):
            self.result.unproved.append("the models ask different things of their data; check lists them")

    def _only_one_takes(self, kind: str, source: Report, other: Translation, sides: tuple[str, str]) -> None:
        sizes = valid_sizes(source).where(*source.assumptions, *other.assumed)
        is_sure = source.complete and not source.data_constraints
        doubt = "" if is_sure else f" (the {sides[0]} model passes what was checked, but may fail there too)"
        # Many inputs of a decoder declare the same, so the first stands for them all.
        reasons: dict[Truth, str] = {}
        for need in other.needs:
            reasons.setdefault(*need)
        for truth, reason in reasons.items():
            if truth in sizes.conditions:
                continue
            question = f"whether the {sides[0]} model meets this of the {sides[1]} one: {reason}"
            if (found := self._example(sizes, negate(truth), question)) is not None:
                shown = sizes_text(found) or f"the {sides[0]} model's shapes"
                message = f"{shown}: in the {sides[1]} model, {reason}{doubt}"
                self.result.changes.append(
                    ModelChange(kind, kind == "refused", message, None, _shapes(source, found))
                )
        self.result.unproved += [
            f"the {sides[1]} model needs {guard}, of a dim that the {sides[0]} one lacks"
            for guard in other.untranslated
        ]

    def compare_outputs(self) -> None:
        old, new = _outputs(self.old), _outputs(self.new)
        for name, other in paired(old, new).items():
            pairs = [(first, self.forward.size(second)) for first, second in axes(old[name], new[other])]
            known = [
                (first, second)
                for first, second in pairs
                if has_formula(first, self.old) and second is not None
            ]
            ranks = [tensor_in(meta).shape is None for meta in (old[name], new[other])]
            if ranks[0] != ranks[1] or any(
                has_formula(one, self.old) != (two is not None) for one, two in pairs
            ):
                self.result.unproved.append(
                    f"the output {name} was {old[name]} and is {new[other]}, which may differ"
                )
            differs = any_of([negate(equal(*pair)) for pair in known])
            if (found := self._example(self.shared, differs, f"whether {name} keeps its shape")) is not None:
                was, now = ([self._shown(pair[side], found) for pair in pairs] for side in (0, 1))
                message = (
                    f"the output {name} was [{', '.join(was)}] and is now [{', '.join(now)}]{_at(found)}"
                )
                self.result.changes.append(
                    ModelChange("differs", True, message, name, _shapes(self.old, found))
                )

    def _shown(self, size: Size | None, sizes: Point) -> str:
        return str(evaluate(size, sizes)) if size is not None and has_formula(size, self.old) else "?"

    def compare_elements(self, registry: Registry) -> None:
        old, new = element_ranges(registry, self.old), element_ranges(registry, self.new)
        for name, other in paired(self.old.inputs, self.new.inputs).items():
            if name in old and other in new:
                self._compare_end(name, "greatest", 1, old[name].greatest, new[other].greatest)
                self._compare_end(name, "least", -1, old[name].least, new[other].least)

    def _compare_end(self, name: str, end: str, sign: int, was: Size | None, stated: Size | None) -> None:
        now = None if stated is None else self.forward.size(stated)
        if was is None or now is None:
            if was is None and stated is not None:
                self.result.unproved.append(
                    f"the {end} element of {name} is now {stated}; no bound was found before"
                )
            return
        for kind, truth in (
            ("narrowed", below(sign * now, sign * was)),
            ("widened", below(sign * was, sign * now)),
        ):
            if (found := self._example(self.shared, truth, f"whether {name} keeps its range")) is not None:
                message = f"the {end} element that {name} may hold was {was}, and is now {now}"
                self.result.changes.append(
                    ModelChange(kind, kind == "narrowed", message, name, _shapes(self.old, found))
                )

    def choose_examples(self, at: Mapping[str, int]) -> None:
        sizes = self.old.example
        if at or sizes is None or not holds(self.shared.truth, sizes):
            rest = self._example(self.shared.at(at), True, "at which sizes to compare the costs")
            sizes = None if rest is None else {name: {**rest, **at}[name] for name in self.old.dims}
        if sizes is not None:
            same = {name: evaluate(size, sizes) for name, size in self.forward.dims.items()}
            self.result.examples = sizes, {**(self.new.example or {}), **same}
