"""Gather and scatter. Where one index serves a whole row, a thread moves a vector of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod

from infermeta.runtime.planning.layout import Shape, View, merge_axes
from infermeta.runtime.planning.plan import Call
from infermeta.support.dtypes import BITS, FLOATS
from infermeta_numba.gpu.fused_source import combine
from infermeta_numba.gpu.machine import Command, Kernel
from infermeta_numba.gpu.source import NARROW_BELOW, Operand, Source, from_bits, with_axis
from infermeta_numba.gpu.workspace import Workspace, width_of
from infermeta_numba.shared.formulas import bits_of, encoded


def _as_bits(view: View) -> View:
    return view._replace(dtype=bits_of(view.dtype))


class _Indexed:
    """A kernel over the points of `index`.

    The `reached` views are indexed along the call's axis, and the `walked` ones go along with the points.
    """

    def __init__(
        self,
        call: Call,
        space: Workspace,
        index: View,
        reached: dict[str, View],
        walked: dict[str, View],
        vectors: bool = False,
    ) -> None:
        code = self.code = Source(space)
        axis, last = call.attrs["axis"], len(index.shape) - 1
        views = {"index": index, **reached, **walked}
        moved = [view for view in views.values() if view.strides[last]]
        by_rows = vectors and axis != last and not index.strides[last]
        self.count = space.vector_length(moved, last, index.shape[last]) if by_rows else 1
        self.operands = {name: code.operand(name, view, last, self.count) for name, view in views.items()}
        walks = {name: view.strides for name, view in views.items()}
        for name, view in reached.items():
            walks[name] = with_axis(view.strides, axis, lambda _: 0)
            code.number(f"{name}_stride", view.strides[axis])
        if "winners" in reached:
            walks["turn"] = tuple([int(each == axis) for each in range(last + 1)])
        shape = with_axis(index.shape, last, lambda size: size // self.count)
        scaled = [with_axis(walk, last, lambda by: by * self.count) for walk in walks.values()]
        self._shape, merged = merge_axes(shape, scaled)
        self._walks = dict(zip(walks, merged, strict=True))
        self._reached = list(reached)
        code.word("size", next(iter(reached.values())).shape[axis])
        code.word("flag", space.flag)
        code.word("site", len(space.indexing))

    @contextmanager
    def valid_points(self, otherwise: str | None = None) -> Iterator[None]:
        """Lines for a point whose index is in range. `{name}_point` is the offset into each view.

        The first bad index is noted in the flag. The view `otherwise` gets zeros for each.
        """
        code = self.code
        with code.each("point", self._shape, self._walks):
            code.load(["stored"], self.operands["index"], "index_point")
            code.add("given = int64(stored)", "at = select(given < 0, given + size, given)")
            with code.block("if uint64(at) < uint64(size)"):
                code.add(*(f"{x}_point = mad_INDEX(at, {x}_stride, {x}_point)" for x in self._reached))
                yield
            with code.block("else"):
                if otherwise:
                    target = self.operands[otherwise]
                    code.store(target, f"{otherwise}_point", [f"{target.dtype}(0)"] * target.length)
                with code.block("if swap_if_uint64(flag, uint64(0), uint64(site)) == uint64(0)"):
                    code.add("store_int64(flag, 1, given)")

    def move(self, source: str, target: str) -> None:
        values = [f"value{each}" for each in range(self.operands[source].length)]
        self.code.load(values, self.operands[source], f"{source}_point")
        self.code.store(self.operands[target], f"{target}_point", values * (self.count // len(values)))

    def kernel(self) -> Kernel:
        return self.code.kernel(prod(self._shape))


def gather_commands(call: Call, space: Workspace) -> list[Command]:
    space.indexing.append(call)
    x, index = call.inputs
    gather = _Indexed(call, space, index, {"x": _as_bits(x)}, {"out": _as_bits(call.output)}, vectors=True)
    with gather.valid_points(otherwise="out"):
        gather.move("x", "out")
    return [gather.kernel()]


def scatter_commands(call: Call, space: Workspace) -> list[Command]:
    space.indexing.append(call)
    (index, updates), function = call.inputs, call.attrs["function"]
    if function == "assign":
        return _assigning(call, space)
    scatter = _Indexed(call, space, index, {"out": call.output}, {"updates": updates})
    with scatter.valid_points():
        scatter.code.load(["value"], scatter.operands["updates"], "updates_point")
        if function == "sum" and BITS[updates.dtype] >= 32:
            scatter.code.add(f"atomic_add_{updates.dtype}(out, out_point, value)")
        else:
            _merge_by_swapping(scatter.code, scatter.operands["out"], function)
    return [scatter.kernel()]


def _assigning(call: Call, space: Workspace) -> list[Command]:
    """Each place that is written first learns the last turn that writes it. Only that update is made."""
    (index, updates), out, axis = call.inputs, call.output, call.attrs["axis"]
    # Along an axis that the index is broadcast on, one winner serves all.
    distinct: Shape = tuple(
        [size if index.strides[each] or each == axis else 1 for each, size in enumerate(index.shape)]
    )
    dtype = "int32" if index.shape[axis] < NARROW_BELOW else "int64"
    winners = space.temporary(with_axis(distinct, axis, lambda _: out.shape[axis]), dtype)
    commands: list[Command] = []
    for action, turn in (("store", "0"), ("atomic_max", "turn_point")):
        election = _Indexed(call, space, index._replace(shape=distinct), {"winners": winners}, {})
        with election.valid_points():
            election.code.add(f"{action}_{dtype}(winners, winners_point, {dtype}({turn}))")
        commands.append(election.kernel())
    reached = {"out": _as_bits(out), "winners": winners._replace(shape=out.shape)}
    scatter = _Indexed(call, space, index, reached, {"updates": _as_bits(updates)}, vectors=True)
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
        combine(code, "merged", "value", function, dtype)
        after = (
            f"as_{bits}(merged)" if dtype in FLOATS and width >= 4 else f"{bits}({encoded('merged', dtype)})"
        )
        code.add(
            f"found = swap_if_{word}(place, seen, {word}(seen ^ {word}({word}(before ^ {after}) << shift)))"
        )
        with code.block("if found == seen"):
            code.add("break")
        code.add("seen = found")
