"""Gather and scatter. Where one index serves a whole row, a thread moves a vector of it."""

from collections.abc import Iterator
from contextlib import contextmanager

from infermeta.planner import instructions as ins
from infermeta.planner.launches import Gather, Scatter
from infermeta.planner.layout import View, merge_axes
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, product
from infermeta.support.dtypes import BITS, FLOATS
from infermeta_numba.gpu import faults
from infermeta_numba.gpu.commands import Command, Kernel
from infermeta_numba.gpu.source import NARROW_BELOW, Operand, Source, from_bits
from infermeta_numba.gpu.variant import LaunchVariant, between_vectors, in_vectors
from infermeta_numba.shared.axes import with_axis
from infermeta_numba.shared.formulas import bits_of, encoded
from infermeta_numba.shared.shaping import stored_sizes
from infermeta_numba.shared.snippets import OUT_OF_RANGE, index_lines


def _as_bits(view: View[Number]) -> View[Number]:
    return view._replace(dtype=bits_of(view.dtype))


class _Indexed:
    """A kernel over the points of `index`.

    The `reached` views are indexed along `axis`, and the `walked` ones go along with the points.
    """

    def __init__(
        self,
        variant: LaunchVariant,
        axis: int,
        index: View[Number],
        reached: dict[str, View[Number]],
        walked: dict[str, View[Number]],
        vectors: bool = False,
    ) -> None:
        code = self.code = Source(variant)
        last = len(index.shape) - 1
        views = {"index": index, **reached, **walked}
        by_rows = vectors and variant.tuned and axis != last and not index.strides[last]
        self.count = variant.vector_length(list(views.values()), last, index.shape[last]) if by_rows else 1
        self.operands = {name: code.operand(name, view, last, self.count) for name, view in views.items()}
        walks = {name: view.strides for name, view in views.items()}
        for name, view in reached.items():
            walks[name] = with_axis(view.strides, axis, 0)
            code.number(f"{name}_stride", view.strides[axis])
        if "winners" in reached:
            walks["turn"] = with_axis((0,) * (last + 1), axis, 1)
        scaled = [between_vectors(walk, last, self.count) for walk in walks.values()]
        self._shape, merged = merge_axes(in_vectors(index.shape, last, self.count), scaled)
        self._walks = dict(zip(walks, merged, strict=True))
        self._reached = list(reached)
        code.word("size", next(iter(reached.values())).shape[axis])
        code.word("flag", variant.space.writer.compute(ins.BLOCK, ins.FAULT_BLOCK))
        code.word("site", variant.launch + 1)

    @contextmanager
    def valid_points(self, otherwise: str | None = None) -> Iterator[None]:
        """Lines for a point whose index is in range. `{name}_point` is the offset into each view.

        The first bad index is noted in the flag. The view `otherwise` gets zeros for each.
        """
        code = self.code
        with code.each("point", self._shape, self._walks):
            code.load(["stored"], self.operands["index"], "index_point")
            code.add(*index_lines("stored"))
            with code.block(f"if {OUT_OF_RANGE}"):
                if otherwise:
                    target = self.operands[otherwise]
                    code.store(target, f"{otherwise}_point", [f"{target.dtype}(0)"] * target.length)
                with code.block("if swap_if_uint64(flag, uint64(0), uint64(site)) == uint64(0)"):
                    code.add(f"store_int64(flag, {faults.INDEX}, given)")
                    code.add(f"store_int64(flag, {faults.SIZE}, size)")
            with code.block("else"):
                code.add(*(f"{x}_point = mad_INDEX(at, {x}_stride, {x}_point)" for x in self._reached))
                yield

    def move(self, source: str, target: str) -> None:
        values = [f"value{each}" for each in range(self.operands[source].length)]
        self.code.load(values, self.operands[source], f"{source}_point")
        self.code.store(self.operands[target], f"{target}_point", values * (self.count // len(values)))

    def kernel(self) -> Kernel:
        return self.code.kernel(product(self._shape))


def gather_commands(launch: Gather[Number], variant: LaunchVariant) -> list[Command]:
    out, x, index, axis, _ = launch
    gather = _Indexed(variant, axis, index, {"x": _as_bits(x)}, {"out": _as_bits(out)}, vectors=True)
    with gather.valid_points(otherwise="out"):
        gather.move("x", "out")
    return [gather.kernel()]


def scatter_commands(launch: Scatter[Number], variant: LaunchVariant) -> list[Command]:
    out, index, updates, function, axis, _ = launch
    if function == "assign":
        return _assigning(launch, variant)
    scatter = _Indexed(variant, axis, index, {"out": out}, {"updates": updates})
    with scatter.valid_points():
        scatter.code.load(["value"], scatter.operands["updates"], "updates_point")
        if function == "sum" and BITS[updates.dtype] >= 32:
            scatter.code.add(f"atomic_add_{updates.dtype}(out, out_point, value)")
        else:
            _merge_by_swapping(scatter.code, scatter.operands["out"], function)
    return [scatter.kernel()]


def _assigning(launch: Scatter[Number], variant: LaunchVariant) -> list[Command]:
    """Each place that is written first learns the last turn that writes it. Only that update is made."""
    out, index, updates, _, axis, _ = launch
    # Along an axis that the index is broadcast on, one winner serves all.
    distinct = with_axis(stored_sizes(index), axis, index.shape[axis])
    dtype = "int32" if index.shape[axis] < NARROW_BELOW else "int64"
    winners = variant.space.temporary(with_axis(distinct, axis, out.shape[axis]), dtype)
    commands: list[Command] = []
    for action, turn in (("store", "0"), ("atomic_max", "turn_point")):
        election = _Indexed(variant, axis, index._replace(shape=distinct), {"winners": winners}, {})
        with election.valid_points():
            election.code.add(f"{action}_{dtype}(winners, winners_point, {dtype}({turn}))")
        commands.append(election.kernel())
    reached = {"out": _as_bits(out), "winners": winners._replace(shape=out.shape)}
    scatter = _Indexed(variant, axis, index, reached, {"updates": _as_bits(updates)}, vectors=True)
    with scatter.valid_points(), scatter.code.block(f"if load_{dtype}(winners, winners_point) == turn_point"):
        scatter.move("updates", "out")
    return [*commands, scatter.kernel()]


def _merge_by_swapping(code: Source, out: Operand, function: str) -> None:
    """Tries until no other thread came between. A narrow element is swapped with the 32 bits around it."""
    dtype, width = out.dtype, width_of(out.dtype)
    word, bits = f"uint{8 * max(width, 4)}", bits_of(dtype)
    code.add(f"place = out + out_point * {width}", f"shift = {word}((place & 3) * 8)", "place = place & -4")
    code.add(f"seen = load_{word}(place, 0)")
    with code.block("while True"):
        code.add(f"before = {bits}(seen >> shift)", f"merged = {from_bits('before', dtype)}")
        code.combine("merged", "value", function, dtype)
        after = (
            f"as_{bits}(merged)" if dtype in FLOATS and width >= 4 else f"{bits}({encoded('merged', dtype)})"
        )
        code.add(
            f"found = swap_if_{word}(place, seen, {word}(seen ^ {word}({word}(before ^ {after}) << shift)))"
        )
        with code.block("if found == seen"):
            code.add("break")
        code.add("seen = found")
