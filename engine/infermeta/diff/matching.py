"""Lines up two models: which input or output is which, and what one model asks in terms of the other's dims."""

from collections.abc import Collection
from typing import NamedTuple

from infermeta.graph.report import Report
from infermeta.meta import AnyMeta, MapMeta, Meta, OptionalMeta, SequenceMeta
from infermeta.symbolic.conditions import Condition, Truth, equal
from infermeta.symbolic.dims import Dim, Size, Symbol, symbols_of
from infermeta.symbolic.substitution import size_with, truth_with


class Need(NamedTuple):
    """A condition on the other model's dims, and who asks for it."""

    truth: Truth
    reason: str


def paired(first: Collection[str], second: Collection[str]) -> dict[str, str]:
    """By name. If as many are left on each side, they were renamed, and go by their order."""
    gone, new = [name for name in first if name not in second], [name for name in second if name not in first]
    renamed = dict(zip(gone, new, strict=True)) if len(gone) == len(new) else {}
    return {name: renamed.get(name, name) for name in first if name in second or name in renamed}


def tensor_in(meta: AnyMeta) -> Meta:
    if isinstance(meta, OptionalMeta):
        return tensor_in(meta.content)
    if isinstance(meta, MapMeta):
        return meta.values
    return meta.element if isinstance(meta, SequenceMeta) else meta


def axes(first: AnyMeta, second: AnyMeta) -> list[tuple[Size, Size]]:
    """Empty unless the ranks are known and the same."""
    shapes = tensor_in(first).shape or (), tensor_in(second).shape or ()
    return list(zip(*shapes, strict=True)) if len(shapes[0]) == len(shapes[1]) else []


def has_formula(size: Size, report: Report) -> bool:
    return size != -1 and symbols_of(size) <= set(report.dims)


class Translation:
    """The target's dims as formulas in the source's, for inputs of the same shapes. Their names play no part."""

    def __init__(self, source: Report, target: Report) -> None:
        self.dims: dict[str, Size] = {}
        places = []
        for name, other in paired(source.inputs, target.inputs).items():
            metas = source.inputs[name], target.inputs[other]
            places += [(f"axis {at} of {other}", *pair) for at, pair in enumerate(axes(*metas))]
            elements = zip(*[tensor_in(meta).value or () for meta in metas], strict=False)
            places += [
                (other, one, two) for one, two in elements if isinstance(one, Dim) and isinstance(two, Dim)
            ]
        places = [
            place for place in places if has_formula(place[1], source) and has_formula(place[2], target)
        ]
        for _, given, declared in places:
            if isinstance(declared, Dim) and isinstance(declared.atom, Symbol):
                self.dims.setdefault(str(declared), given)
        self.needs = [
            Need(equal(given, size), f"{place} is declared as {declared}")
            for place, given, declared in places
            if (size := self.size(declared)) is not None
        ]
        self.needs += [
            Need(truth_with(guard.condition, self.dims), f"{guard.node} needs {guard}")
            for guard in target.constraints
            if self.covers(guard.condition)
        ]
        self.assumed = [truth_with(one, self.dims) for one in target.assumptions if self.covers(one)]
        self.untranslated = [guard for guard in target.constraints if not self.covers(guard.condition)]

    def covers(self, condition: Condition) -> bool:
        return condition.symbols <= self.dims.keys()

    def size(self, size: Size) -> Size | None:
        return size_with(size, self.dims) if size != -1 and symbols_of(size) <= self.dims.keys() else None
