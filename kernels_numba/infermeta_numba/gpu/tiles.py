"""The kernel of a contraction in which a block of threads makes a tile of the result.

Step by step along the depth, the block puts a strip of x and one of y in shared memory, and multiplies them while
the next strips are on their way. The sums then pass through shared memory to the epilogue, which takes them by rows.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

from infermeta.planner.layout import View, merge_axes
from infermeta.planner.memory import width_of
from infermeta.planner.words import Number, ceil_div, product
from infermeta_numba.gpu.body_source import BodyWriter, Run
from infermeta_numba.gpu.commands import Kernel
from infermeta_numba.gpu.contractions import BATCH, COLUMNS, DEPTH, ROWS, Contraction
from infermeta_numba.gpu.source import Operand, Source, carrier_of
from infermeta_numba.gpu.variant import WIDEST_ACCESS, LaunchVariant, longest_vector
from infermeta_numba.shared.formulas import computed_as

# Elements after each line in shared memory, which set the lines on different banks and keep them aligned.
PADDING = 8


class Strip(NamedTuple):
    """Of x, whose `group` is ROWS, or of y. It has `size` rows or columns, and starts at `first` in shared memory.

    `view` has the axes of the batch and the group, and from `rank` on those of the depth. A thread loads
    `vector` neighbours at a time, which lie `in_depth` or else along the group.
    """

    name: str
    group: int
    size: int
    first: int
    view: View[Number]
    rank: int
    in_depth: bool
    vector: int


class Piece(NamedTuple):
    """What a thread has loaded of a strip, and the row or column and the depth in it at which that starts."""

    values: list[str]
    outer: str
    depth: str


class Tiles(ABC):
    """A tile has `height` rows and `width` columns, and a strip has the depth `step`."""

    def __init__(
        self, contraction: Contraction, variant: LaunchVariant, height: int, width: int, step: int
    ) -> None:
        self.contraction, self.code = contraction, Source(variant)
        self.height, self.width, self.step = height, width, step
        self.dtype = contraction.x.dtype
        self.carrier = carrier_of(self.dtype)
        # Either way round, a padded strip fits in this.
        room = (height + PADDING) * (step + PADDING)
        self.left = self._strip("left", contraction.x, ROWS, height, 0)
        self.right = self._strip("right", contraction.y, COLUMNS, width, room)

    @abstractmethod
    def vector_for(self, most: int) -> int:
        """How many neighbours a thread should load at once, where `most` could be."""

    @abstractmethod
    def load(self, strip: Strip, operand: Operand, at: str, condition: str) -> list[str]:
        """Variables with a vector of the operand, which is 0 unless the condition holds."""

    @abstractmethod
    def stage(self, strip: Strip, piece: Piece) -> None:
        """Stores it in shared memory."""

    @abstractmethod
    def start(self) -> None:
        """Sets the thread's sums to 0."""

    @abstractmethod
    def multiply(self) -> None:
        """Adds the product of the strips to the sums."""

    @abstractmethod
    def share_sums(self) -> None:
        """Stores them in shared memory, as padded rows of the carrier."""

    def _strip(self, name: str, view: View[Number], group: int, size: int, first: int) -> Strip:
        contraction, variant = self.contraction, self.code.variant
        batch = contraction.groups[BATCH], contraction.strides(view, BATCH)
        (outer, (across,)), (depth, (down,)) = (
            merge_axes(contraction.groups[each], [contraction.strides(view, each)]) for each in (group, DEPTH)
        )
        outer, across, depth, down = outer or (1,), across or (0,), depth or (1,), down or (0,)
        in_depth = bool(len(depth) == 1 and down[0] == 1) if variant.tuned else group == ROWS
        whole = view._replace(shape=batch[0] + outer + depth, strides=batch[1] + across + down)
        axis = len(whole.shape) - 1 - (0 if in_depth else len(depth))
        most = min(self.step if in_depth else size, size * self.step // variant.geometry.block)
        vector = self.vector_for(min(most, WIDEST_ACCESS // width_of(view.dtype)))
        if vector > 1 and not (whole.shape[axis] % vector == 0) & variant.moves_whole(whole, axis, vector):
            vector = 1
        return Strip(name, group, size, first, whole, len(whole.shape) - len(depth), in_depth, vector)

    def kernel(self) -> Kernel:
        code, contraction, strips = self.code, self.contraction, (self.left, self.right)
        batch, rows, columns, depth = contraction.groups
        axis = contraction.axes(COLUMNS)[-1]
        views = contraction.epilogue.loads + contraction.epilogue.stores
        most = min(longest_vector(contraction.epilogue, axis), self.width, PADDING)
        vector = code.variant.vector_length(views, axis, columns[-1], most)
        epilogue = BodyWriter(code, contraction.epilogue, axis, vector)
        for name, sizes in (("rows", rows), ("columns", columns), ("depth", depth)):
            code.count(name, product(sizes))
        tiles = (*batch, ceil_div(product(rows), self.height), ceil_div(product(columns), self.width))
        views_by_name = {"left": contraction.x, "right": contraction.y, **epilogue.views}
        walks = {name: (*contraction.strides(view, BATCH), 0, 0) for name, view in views_by_name.items()}
        walks |= {
            "rows": (0,) * len(batch) + (self.height, 0),
            "columns": (0,) * len(batch) + (0, self.width),
        }
        code.add("thread = INDEX(cuda.threadIdx.x)")
        with code.counting("tile", "cuda.blockIdx.x", code.count("tiles", product(tiles)), "cuda.gridDim.x"):
            code.locate("tile", tiles, walks)
            self.start()
            with code.counting("first", "0", f"depth + {self.step}", str(self.step)):
                pieces = [(strip, piece) for strip in strips for piece in self._fetch(strip)]
                with code.block("if first > 0"):
                    self.multiply()
                code.add("barrier()")
                for strip, piece in pieces:
                    self.stage(strip, piece)
                code.add("barrier()")
            self.share_sums()
            code.add("barrier()")
            self._finish(epilogue, vector)
        sums = self.height * (self.width + PADDING) * width_of(self.carrier)
        code.shared_bytes = max(code.shared_bytes, sums)
        return code.kernel(product(tiles) * code.variant.geometry.block)

    def _fetch(self, strip: Strip) -> list[Piece]:
        """Neighbouring threads load neighbouring vectors. What does not change with the step, the compiler hoists."""
        code, (name, group, size, _, view, rank, in_depth, vector) = self.code, strip
        operand = code.operand(name, view)._replace(length=vector)
        line, start = self.step if in_depth else size, len(self.contraction.groups[BATCH])
        along, down = f"(thread * {vector} & {line - 1})", f"(thread * {vector} >> {line.bit_length() - 1})"
        outer_end = "rows" if group == ROWS else "columns"
        places: dict[str, tuple[str, str, str]] = {}

        def place(within: str, origin: str, end: str, axes: slice) -> tuple[str, str, str]:
            """In the strip; the offset of that in the operand; and whether it is inside."""
            if within not in places:
                position, local = f"{name}_{end}{len(places)}", code.let(f"INDEX({within})")
                code.add(f"{position} = INDEX({origin} + {local})")
                code.locate(position, view.shape[axes], {"by": view.strides[axes]})
                places[within] = local, f"by_{position}", f"({position} < {end})"
            return places[within]

        pieces = []
        for element in range(0, size * self.step, vector * code.variant.geometry.block):
            fast, slow = f"{along} + {element % line}", f"{down} + {element // line}"
            outer = place(slow if in_depth else fast, f"{outer_end}_tile", outer_end, slice(start, rank))
            depth = place(fast if in_depth else slow, "first", "depth", slice(rank, None))
            at = f"INDEX({name}_tile + {outer[1]} + {depth[1]})"
            pieces.append(
                Piece(self.load(strip, operand, at, f"{outer[2]} & {depth[2]}"), outer[0], depth[0])
            )
        return pieces

    def _finish(self, epilogue: BodyWriter, vector: int) -> None:
        code, contraction, line = self.code, self.contraction, self.width // vector
        with code.counting("point", "thread", str(self.height * line), str(code.variant.geometry.block)):
            down = code.let(f"INDEX(point >> {line.bit_length() - 1})")
            along = code.let(f"INDEX((point & {line - 1}) * {vector})")
            code.add(f"row, column = INDEX(rows_tile + {down}), INDEX(columns_tile + {along})")
            with code.block("if (row < rows) & (column < columns)"):
                for position, group in (("row", ROWS), ("column", COLUMNS)):
                    walks = {name: contraction.strides(view, group) for name, view in epilogue.views.items()}
                    code.locate(position, contraction.groups[group], walks)
                offsets = {
                    name: [f"INDEX({name}_tile + {name}_row + {name}_column)"] for name in epilogue.views
                }
                sums = self.load_shared(f"{down} * {self.width + PADDING} + {along}", vector)
                epilogue.write_all([Run(vector, offsets)], {0: sums})

    def _shared_accesses(self, count: int) -> tuple[str, int]:
        """The type of the widest, and its elements."""
        length = min(count, WIDEST_ACCESS // width_of(self.carrier))
        return self.carrier + f"x{length}" * (length > 1), length

    def load_shared(self, place: str, count: int) -> list[str]:
        """Variables with so many neighbouring elements, from a place that is a multiple of that."""
        (kind, length), values = self._shared_accesses(count), [self.code.fresh() for _ in range(count)]
        for at in range(0, count, length):
            self.code.add(
                f"{', '.join(values[at : at + length])} = load_shared_{kind}(INDEX({place} + {at}))"
            )
        if computed_as(self.dtype) != self.carrier:
            return [self.code.let(f"{computed_as(self.dtype)}({each})") for each in values]
        return values

    def store_shared(self, place: str, values: list[str]) -> None:
        kind, length = self._shared_accesses(len(values))
        for at in range(0, len(values), length):
            parts = ", ".join(f"{self.carrier}({each})" for each in values[at : at + length])
            self.code.add(f"store_shared_{kind}(INDEX({place} + {at}), ({parts}))")
