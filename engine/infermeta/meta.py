"""What is known about a value without its data: the metadata of a tensor, or of what holds tensors."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, SupportsIndex

from infermeta.support.dtypes import dtype_name
from infermeta.support.errors import InputError
from infermeta.symbolic import algebra
from infermeta.symbolic.conditions import Condition
from infermeta.symbolic.dims import Dim, Size, is_symbol_name, symbol, symbols_of
from infermeta.symbolic.from_sympy import is_sympy, size_of
from infermeta.symbolic.reals import Real
from infermeta.symbolic.unknown import Unknown

MAX_RANK = 64
# The elements of a tensor are tracked when it has at most this many.
MAX_TRACKED = 256

Shape = tuple[Size, ...]
# What is known of one element of a tensor.
Element = Size | float | Condition | Real | Unknown
# The least and the greatest of some integers.
Extremes = tuple[Size, Size]

_TEXT = re.compile(r"\s*([A-Za-z]\w*|\?)\s*\[([^\]]*)\]\s*(?:=\s*(.+))?", re.DOTALL)


class Meta:
    """A tensor's shape and dtype, and the elements of a small one in row-major order.

    A dim is a size, a name, a sympy expression, or -1 (also None or "?") for an unknown one. A shape of None is an
    unknown rank.
    """

    __slots__ = ("_hash", "cases", "columns", "dtype", "extremes", "shape", "value")
    kind: ClassVar[str] = "tensor"

    shape: Shape | None
    dtype: str | None
    value: tuple[Element, ...] | None
    # The least and greatest element of an integer tensor, and the same for each position of its last axis.
    extremes: Extremes | None
    columns: tuple[Extremes | Unknown, ...] | None
    # What it is on either side of a condition, where the fields above cannot say so. To drop it is always sound.
    cases: "Cases | None"
    _hash: int | None

    def __init__(
        self,
        shape: Iterable[SupportsIndex | Dim | str | None] | None,
        dtype: object,
        value: Iterable[Element | str] | None = None,
    ) -> None:
        if shape is not None and (isinstance(shape, str) or not isinstance(shape, Iterable)):
            raise InputError(f"a shape is a list of dims, not {shape!r}")
        self.shape = None if shape is None else tuple(map(_dim, shape))
        self.dtype = None if dtype is None else dtype_name(dtype)
        self.value = None if value is None else tuple(map(_given_element, value))
        self.extremes = self.columns = self.cases = self._hash = None
        if self.shape is not None and len(self.shape) > MAX_RANK:
            raise InputError(f"a rank of {len(self.shape)} is over the limit of {MAX_RANK}")
        if self.value is not None and len(self.value) != static_numel(self):
            raise InputError(f"{len(self.value)} elements do not fit the shape {shape_text(self.shape)}")

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        """The shape with -1 for each dim that is not a plain size."""
        return None if self.shape is None else tuple(d if isinstance(d, int) else -1 for d in self.shape)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Meta)
            and self.shape == other.shape
            and self.dtype == other.dtype
            and self.value == other.value
            and self.extremes == other.extremes
            and self.columns == other.columns
            and self.cases == other.cases
        )

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((self.shape, self.dtype, self.value))
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:
        # The hash is left out: that of a str differs from one process to the next.
        return raw_meta, (self.shape, self.dtype, self.value, self.extremes, self.columns, self.cases)

    def __str__(self) -> str:
        return f"{self.dtype or '?'}{shape_text(self.shape)}"

    def __repr__(self) -> str:
        return f"Meta({'None' if self.shape is None else shape_text(self.shape)}, {self.dtype!r})"


class Cases(NamedTuple):
    """`first if condition else second`, for tensors that differ in rank or in how many elements they list."""

    condition: Condition
    first: Meta
    second: Meta


@dataclass(frozen=True, slots=True)
class SequenceMeta:
    """A sequence of tensors. `element` covers them all, with -1 where they may differ in a dim."""

    kind: ClassVar[str] = "sequence"
    element: Meta
    length: Size = -1
    items: tuple[Meta, ...] | None = None

    def __str__(self) -> str:
        return f"sequence({self.element}, length {self.length})"


@dataclass(frozen=True, slots=True)
class OptionalMeta:
    """A tensor or sequence that may be absent. `present` is None when that is not known."""

    kind: ClassVar[str] = "optional"
    content: Meta | SequenceMeta
    present: bool | None = None

    def __str__(self) -> str:
        return f"optional({self.content})"


@dataclass(frozen=True, slots=True)
class MapMeta:
    """`keys` is 1-D, and `values` has one for each. With a row of `values` for each, it is a sequence of maps."""

    kind: ClassVar[str] = "map"
    keys: Meta
    values: Meta

    @property
    def length(self) -> Size | None:
        """How many maps a sequence of them has. None for a single one."""
        return self.values.shape[0] if self.values.shape and len(self.values.shape) > 1 else None

    def __str__(self) -> str:
        one = f"map({self.keys} to {self.values.dtype})"
        return one if self.length is None else f"sequence({one}, length {self.length})"


AnyMeta = Meta | SequenceMeta | OptionalMeta | MapMeta
CONTAINER_METAS = (SequenceMeta, OptionalMeta, MapMeta)


def raw_meta(
    shape: Shape | None,
    dtype: str | None,
    value: tuple[Element, ...] | None = None,
    extremes: Extremes | None = None,
    columns: tuple[Extremes | Unknown, ...] | None = None,
    cases: Cases | None = None,
) -> Meta:
    """A Meta from parts that are already in their stored form, without the cost of checking them."""
    meta = object.__new__(Meta)
    meta.shape = shape
    meta.dtype = dtype
    meta.value = value
    meta.extremes = extremes
    meta.columns = columns
    meta.cases = cases
    meta._hash = None
    return meta


def static_numel(meta: Meta) -> int | None:
    if meta.shape is None:
        return None
    count = 1
    for dim in meta.shape:
        if type(dim) is not int or dim < 0:
            return None
        count *= dim
    return count


def symbols_of_shapes(metas: Iterable[AnyMeta]) -> frozenset[str]:
    dims = {dim for meta in metas if isinstance(meta, Meta) for dim in meta.shape or ()}
    return frozenset().union(*map(symbols_of, dims))


def shape_text(shape: Iterable[object] | None) -> str:
    return "[...]" if shape is None else f"[{', '.join(map(str, shape))}]"


def parse_shape(text: str) -> Shape | None:
    """Reads the inside of the brackets of `[1, 3, h, -1]`; `...` is an unknown rank."""
    if text.strip() == "...":
        return None
    return tuple(map(_dim, text.strip().removesuffix(",").split(","))) if text.strip() else ()


def parse_meta(text: str) -> Meta:
    """Reads `float32[-1, n, 4]`, or `int64[2] = [n, 4]` with its elements."""
    match = _TEXT.fullmatch(text)
    if match is None:
        raise InputError(f"{text!r} is not a tensor; write it like float32[-1, n, 4]")
    dtype, dims, elements = match.groups()
    meta = Meta(parse_shape(dims), None if dtype == "?" else dtype)
    if elements is None:
        return meta
    parts = [part.strip() for part in re.sub(r"[\[\]]", "", elements).split(",") if part.strip()]
    return Meta(meta.shape, meta.dtype, [_element(part, meta.dtype or "") for part in parts])


def meta_text(meta: Meta) -> str:
    """The text that `parse_meta` reads back."""
    return str(meta) if meta.value is None else f"{meta} = {shape_text(meta.value)}"


def _element(text: str, dtype: str) -> float | str:
    try:
        if dtype == "bool":
            return {"true": True, "false": False, "1": True, "0": False}[text.lower()]
        if "float" in dtype:
            return float(text)
        return text if is_symbol_name(text) else int(text)
    except (KeyError, ValueError):
        raise InputError(f"{text!r} is not an element of a {dtype} tensor") from None


def _named(name: str) -> Dim:
    algebra.GIVEN_SYMBOLS.pop(name, None)
    return symbol(name)


def _given_element(given: Element | str) -> Element:
    return _named(given) if isinstance(given, str) else size_of(given) if is_sympy(given) else given


def _dim(given: SupportsIndex | Dim | str | None) -> Size:
    if type(given) is not int and is_sympy(given):
        given = size_of(given)
    if isinstance(given, Dim):
        return given
    if isinstance(given, str):
        given = given.strip()
        if given.lower() in ("?", "none", "null"):
            return -1
        if not re.fullmatch(r"-?[0-9]{1,30}", given):
            return _named(given)
        given = int(given)
    if given is None:
        return -1
    try:
        size = operator.index(given)
    except TypeError:
        raise InputError(f"a dim is a size, a name or -1, not {given!r}") from None
    if not -1 <= size < 1 << 63:
        raise InputError(f"{size} is not a size; write -1 for an unknown dim")
    return size
