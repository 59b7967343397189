"""TensorRT's optimisation profile: three valid sets of sizes, with min <= opt <= max in each dim."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

from infermeta.graph.report import Report
from infermeta.meta import Meta, static_numel
from infermeta.solving.size_set import Point, SizeSet, between
from infermeta.support.errors import InputError
from infermeta.symbolic.dims import evaluate

POINTS = ("min", "opt", "max")
# A dim's size at each of the points.
Triple = tuple[int, int, int]
Shapes = dict[str, tuple[int, ...]]


@dataclass(frozen=True, slots=True)
class Profile:
    """`sizes` has each dim, and `shapes` each input that the file leaves open, at min, opt and max."""

    sizes: dict[str, Triple]
    shapes: dict[str, Shapes]

    @property
    def trtexec(self) -> list[str] | None:
        """Its arguments. None where an input's name cannot be written in them."""
        if any(sign in name for name in self.shapes["min"] for sign in ",'"):
            return None
        return [f"--{point}Shapes={_listed(shapes)}" for point, shapes in self.shapes.items() if shapes]

    @property
    def trtexec_line(self) -> str | None:
        return None if self.trtexec is None else shlex.join(self.trtexec)

    @property
    def onnxruntime(self) -> dict[str, str] | None:
        """The options of its TensorRT provider, which ends a name at the first colon. None where one has any."""
        if any(sign in name for name in self.shapes["min"] for sign in ",:"):
            return None
        return {
            f"trt_profile_{point}_shapes": _listed(shapes) for point, shapes in self.shapes.items() if shapes
        }


def _listed(shapes: Shapes) -> str:
    quoted = {name: f"'{name}'" if ":" in name else name for name in shapes}
    return ",".join(f"{quoted[name]}:{'x'.join(map(str, shape))}" for name, shape in shapes.items())


def profile_of(report: Report, sizes: SizeSet, wishes: Mapping[str, Triple]) -> Profile:
    """A wish is narrowed to valid sizes, never widened. Earlier wishes go first where they compete."""
    for name, (least, _, greatest) in wishes.items():
        sizes = sizes.where(between(name, least, greatest))
        if sizes.around(name).find() is None:
            tied = [other for other in wishes if other != name and other in sizes.around(name).names]
            with_others = f", with the sizes asked of {', '.join(tied)}" if tied else ""
            raise InputError(f"no {name} from {least} to {greatest} is accepted{with_others}")
    others = [name for name in sizes.names if name not in wishes]
    low = SizeSet([*wishes, *others], [sizes.truth]).smallest() or {}
    sizes = sizes.where(*[between(name, size) for name, size in low.items()])
    high, pushed = _greatest(sizes, low, list(wishes), others)
    sizes = sizes.where(*[between(name, 0, size) for name, size in high.items()])
    usual: Point = {}
    for name in high:
        wish = wishes[name][1] if name in wishes else low[name] if name in pushed else high[name]
        near = [size for size in sizes.at(usual).neighbours(name, wish) if size is not None]
        usual[name] = min(near, key=lambda size: abs(size - wish))
    return Profile(
        {name: (low[name], usual[name], high[name]) for name in sizes.names},
        {point: _shapes(report, at) for point, at in zip(POINTS, (low, usual, high), strict=True)},
    )


def _greatest(sizes: SizeSet, low: Point, wished: list[str], others: list[str]) -> tuple[Point, list[str]]:
    """The sizes at max, and the dims that have no limit of their own and are only pushed up by others."""
    high: Point = {}
    pushed = []
    for name in [*wished, *others]:
        greatest = sizes.at(high).greatest(name)
        if greatest is None or greatest == inf:
            pushed.append(name)
        else:
            high[name] = int(greatest)
    high |= sizes.at(high).smallest() or {}
    if unbounded := [name for name in pushed if high[name] == low[name]]:
        raise InputError(
            f"the model sets no limit to {', '.join(unbounded)}, so a profile needs one: {unbounded[0]}=MIN:OPT:MAX"
        )
    return high, pushed


def _shapes(report: Report, sizes: Point) -> Shapes:
    shapes: Shapes = {}
    for name, meta in report.inputs.items():
        declared = report.graph.inputs[name]
        if not isinstance(meta, Meta) or meta.shape is None:
            raise InputError(f"the input {name} is {meta}, and a profile needs a tensor of known rank")
        if meta.shape and not (isinstance(declared, Meta) and static_numel(declared) is not None):
            shapes[name] = tuple([evaluate(dim, sizes) for dim in meta.shape])
    return shapes
