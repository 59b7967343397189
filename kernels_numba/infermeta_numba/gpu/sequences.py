"""Kernels that go along one axis in order: scan and argsort. A longer axis takes more launches."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from infermeta.planner.launches import ArgSort, Scan
from infermeta.planner.layout import View, merge_axes
from infermeta.planner.words import Number, ceil_div, product
from infermeta_numba.gpu.commands import Command, Kernel
from infermeta_numba.gpu.source import Source
from infermeta_numba.gpu.variant import LaunchVariant
from infermeta_numba.shared.axes import with_axis
from infermeta_numba.shared.formulas import HALVES
from infermeta_numba.shared.snippets import start_of

# One thread scans a run of this many elements, and a sort starts from runs of it.
RUN = 32


class _Along:
    """A kernel with a thread for each of `count` places along an axis, in each row of the views."""

    def __init__(
        self, variant: LaunchVariant, views: Mapping[str, View[Number]], axis: int, count: Number
    ) -> None:
        self.code, shape = Source(variant), views["x"].shape
        self._operands = {name: self.code.operand(name, view) for name, view in views.items()}
        self.code.count("length", shape[axis])
        for name, view in views.items():
            self.code.number(f"{name}_stride", view.strides[axis])
        walks = [with_axis(view.strides, axis, 0) for view in views.values()]
        places = with_axis((0,) * len(shape), axis, 1)
        self._shape, merged = merge_axes(with_axis(shape, axis, count), [*walks, places])
        self._walks = dict(zip([*views, "place"], merged, strict=True))

    @contextmanager
    def places(self) -> Iterator[None]:
        """Lines in which `place_point` is the thread's place."""
        with self.code.each("point", self._shape, self._walks):
            yield

    def load(self, target: str, name: str, at: str) -> None:
        self.code.load([target], self._operands[name], f"mad_INDEX({at}, {name}_stride, {name}_point)")

    def store(self, name: str, at: str, value: str) -> None:
        self.code.store(self._operands[name], f"mad_INDEX({at}, {name}_stride, {name}_point)", [value])

    def clamp(self, target: str, position: str) -> None:
        self.code.add(f"{target} = INDEX(select({position} < length, {position}, length))")

    def kernel(self) -> Kernel:
        return self.code.kernel(product(self._shape))


def scan_commands(launch: Scan[Number], variant: LaunchVariant) -> list[Command]:
    return _scan(launch.x, launch.out, launch.axis, launch.function, variant)


def _scan(
    x: View[Number], out: View[Number], axis: int, function: str, variant: LaunchVariant
) -> list[Command]:
    """The totals of the runs are scanned first. Each run then starts from the total of those before it."""
    runs = ceil_div(x.shape[axis], RUN)
    if runs == 1:
        return [_scan_runs({"x": x, "out": out}, axis, function, variant)]
    shape, dtype = with_axis(x.shape, axis, runs), "float32" if x.dtype in HALVES else x.dtype
    totals, carried = variant.space.temporary(shape, dtype), variant.space.temporary(shape, dtype)
    return [
        _scan_runs({"x": x, "totals": totals}, axis, function, variant),
        *_scan(totals, carried, axis, function, variant),
        _scan_runs({"x": x, "out": out, "carried": carried}, axis, function, variant),
    ]


def _scan_runs(views: dict[str, View[Number]], axis: int, function: str, variant: LaunchVariant) -> Kernel:
    x = views["x"]
    scan = _Along(variant, views, axis, ceil_div(x.shape[axis], RUN))
    code = scan.code
    with scan.places():
        code.add(f"total = {start_of(function, x.dtype)}")
        if "carried" in views:
            with code.block("if place_point > 0"):
                scan.load("total", "carried", "place_point - 1")
        scan.clamp("end", f"(place_point + 1) * {RUN}")
        with code.counting("at", f"place_point * {RUN}", "end", "1"):
            scan.load("term", "x", "at")
            code.combine("total", "term", function, x.dtype)
            if "out" in views:
                scan.store("out", "at", "total")
        if "totals" in views:
            scan.store("totals", "place_point", "total")
    return scan.kernel()


def argsort_commands(launch: ArgSort[Number], variant: LaunchVariant) -> list[Command]:
    """A merge sort in which each element finds its own place, so that threads never wait for each other."""
    out, x, axis, descending = launch
    merges = 0
    while x.shape[axis] > RUN << merges:
        merges += 1
    values = [variant.space.temporary(x.shape, x.dtype) for _ in range(2)]
    positions = [out, variant.space.temporary(x.shape, "int64") if merges else out]
    commands: list[Command] = []
    views = {"x": x}
    for done in range(merges + 1):
        side = (merges - done) % 2
        targets = {"sorted": values[side], "out": positions[side]}
        sort = _Along(variant, views | targets, axis, x.shape[axis])
        sort.code.add(f"descending = {sort.code.word('order', int(descending))} != 0")
        with sort.places():
            sort.load("value", "x", "place_point")
            if done:
                _place_in_merge(sort, RUN << done - 1)
            else:
                _place_in_run(sort)
            sort.store("sorted", "target", "value")
            sort.store("out", "target", "position")
        commands.append(sort.kernel())
        views = {"x": values[side], "origins": positions[side]}
    return commands


def _compare(sort: _Along, at: str) -> None:
    """Sets `precedes` to whether the element at `at` goes before the thread's own. NaN is the greatest."""
    sort.load("other", "x", at)
    sort.code.add(
        "less = (other < value) | ((value != value) & (other == other))",
        "greater = (value < other) | ((other != other) & (value == value))",
        f"precedes = select(less | greater, less != descending, {at} < place_point)",
    )


def _place_in_run(sort: _Along) -> None:
    code = sort.code
    code.add(f"start = INDEX(place_point & -{RUN})", "target = start", "position = int64(place_point)")
    sort.clamp("end", f"start + {RUN}")
    with code.counting("at", "start", "end", "1"):
        _compare(sort, "at")
        code.add("target = INDEX(target + INDEX(precedes))")


def _place_in_merge(sort: _Along, run: int) -> None:
    """The place is the element's own in its run, plus the number that precede it in the other of the pair."""
    code = sort.code
    code.number("run", run)
    sort.clamp("start", "((place_point & -run) ^ run)")
    sort.clamp("high", "start + run")
    code.add("low = start")
    with code.block("while low < high"):
        code.add("middle = INDEX((low + high) >> 1)")
        _compare(sort, "middle")
        code.add("low = select(precedes, INDEX(middle + 1), low)", "high = select(precedes, high, middle)")
    code.add("target = INDEX((place_point & ~run) + low - start)")
    sort.load("position", "origins", "place_point")
