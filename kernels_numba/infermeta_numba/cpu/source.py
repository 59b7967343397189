"""Writes the source of kernels."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from infermeta.support.dtypes import BITS
from infermeta_numba.shared.formulas import decoded, encoded, stored_as
from infermeta_numba.shared.lines import Lines
from infermeta_numba.shared.native.loader import function_source

KERNEL_PARAMETERS = ("addresses", "parameters", "rows", "columns", "scratch")


class Source(Lines):
    """A kernel over a chunk of `rows` by `columns`.

    For each operand `x` it knows the address `x_start` and, in elements, the strides `x_row` and `x_column`.
    Inside `rows()`, `x` is the address of the operand's row.
    """

    def __init__(self, operands: dict[str, str], parameters: Sequence[str] = (), tuned: bool = False) -> None:
        super().__init__()
        self._dtypes = operands
        self._tuned = tuned
        strides = [f"{name}_{axis}" for name in operands for axis in ("row", "column")]
        self._words = {
            **{f"{name}_start": ("addresses", number) for number, name in enumerate(operands)},
            **{name: ("parameters", number) for number, name in enumerate([*strides, *parameters])},
        }

    @contextmanager
    def rows(self, operands: Iterable[str] | None = None) -> Iterator[None]:
        with self.block("for row in range(rows)"):
            for name in self._dtypes if operands is None else operands:
                self.add(f"{name} = {name}_start + row * {name}_row * {self.width(name)}")
            yield

    def width(self, operand: str) -> int:
        return BITS[self._dtypes[operand]] // 8

    def load(self, operand: str, index: str) -> str:
        dtype = self._dtypes[operand]
        return decoded(f"load_{stored_as(dtype)}_{operand}({operand}, {index})", dtype)

    def store(self, operand: str, index: str, value: str) -> None:
        dtype = self._dtypes[operand]
        self.add(f"store_{stored_as(dtype)}_{operand}({operand}, {index}, {encoded(value, dtype)})")

    def text_for_one_element(self) -> str:
        """For lines in which each operand is the address of one element. They compile three times as fast."""
        widths = tuple(map(self.width, self._dtypes))
        return f"WIDTHS = {widths}\n" + function_source(list(self._dtypes), True, [*self.lines, "return 0"])

    def text(self) -> str:
        used = set(" ".join(self.lines).translate(_SEPARATORS).split())
        head = [
            f"{name} = load_int64_words({at}, {k})" for name, (at, k) in self._words.items() if name in used
        ]
        return function_source(KERNEL_PARAMETERS, self._tuned, [*head, *self.lines, "return 0"])


_SEPARATORS = str.maketrans("(),:-", "     ")
