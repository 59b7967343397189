"""The `outputs` of a rule: each one's meta, with its elements and their extremes where they can be followed."""

from infermeta.language.evaluate.compiler import Scope
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.deciding import MAX_FORMULA
from infermeta.language.evaluate.frames import CONTEXT, Frame, is_certain
from infermeta.language.evaluate.numbers import stored_as
from infermeta.language.evaluate.tensor import leaves, meta_of
from infermeta.language.syntax.specs import OutputSpec
from infermeta.language.syntax.tree import Source
from infermeta.meta import (
    MAX_RANK,
    MAX_TRACKED,
    AnyMeta,
    Element,
    Extremes,
    Meta,
    Shape,
    raw_meta,
    static_numel,
)
from infermeta.support.dtypes import BITS, INTEGER_RANGES
from infermeta.support.errors import RuleError, RuleFault
from infermeta.symbolic.dims import Dim, length
from infermeta.symbolic.reals import Real
from infermeta.symbolic.unknown import UNKNOWN, Undetermined, Unknown

# What an output comes out as: a list whose length is not known is UNKNOWN as a whole, and an absent one is None.
Inferred = AnyMeta | tuple[AnyMeta, ...] | Unknown | None
_MAX_REAL = 1000
_FIELDS = ("like", "shape", "dtype", "value", "extremes", "columns")


class Output:
    def __init__(self, scope: Scope, name: str, spec: OutputSpec) -> None:
        self.name, self.spec = name, spec
        self.is_list = spec.is_list
        self._when = scope.code(spec.when) if spec.when else None
        self._turns, variables = scope.loop(spec.each)
        self._sources: dict[str, Source] = {
            field: source for field in _FIELDS if (source := getattr(spec, field))
        }
        self._codes = {field: scope.code(source, variables) for field, source in self._sources.items()}
        self._tracks = len(self._codes) > 2

    def unknown(self) -> Meta | Unknown:
        return UNKNOWN if self.is_list else raw_meta(None, None)

    def infer(self, frame: Frame) -> Inferred:
        try:
            if self._when is not None and not is_certain(frame, self._when(frame)):
                return None
            if "like" in self._codes:
                return self._like(frame)
            if self._turns is None:
                return self._tensor(frame)
            return tuple([self._tensor(frame) for _ in self._turns(frame)])
        except Undetermined:
            return self.unknown()

    def _fault(self, field: str, message: str, code: str = "partial") -> RuleFault:
        return RuleFault(message, code, self._sources[field].place())

    def _like(self, frame: Frame) -> Inferred:
        result = meta_of(self._codes["like"](frame))
        if result is UNKNOWN:
            return self.unknown()
        items = result if self.is_list and type(result) is tuple else (result,)
        if (self.is_list and items is not result) or not all(isinstance(i, AnyMeta | Unknown) for i in items):
            raise self._fault(
                "like", f"{self.name} must be like {'a list of tensors' if self.is_list else 'a tensor'}"
            )
        metas: tuple[AnyMeta, ...] = frame[CONTEXT].settled(
            tuple([raw_meta(None, None) if item is UNKNOWN else item for item in items])
        )
        return metas if self.is_list else metas[0]

    def _tensor(self, frame: Frame) -> Meta:
        context = frame[CONTEXT]
        shape, dtype = self._codes["shape"](frame), self._codes["dtype"](frame)
        if dtype is not UNKNOWN and (type(dtype) is not str or dtype not in BITS):
            raise self._fault("dtype", f"the dtype of {self.name} comes out as {dtype}")
        meta = raw_meta(
            None if shape is UNKNOWN else self._shape(context, shape), dtype if type(dtype) is str else None
        )
        frame[self.name] = meta
        if self._tracks and meta.dtype is not None:
            count = static_numel(meta)
            if "value" in self._codes and count is not None and 0 < count <= MAX_TRACKED:
                meta.value = self._elements(context, self._tracked(frame, "value"), count, meta.dtype)
            if meta.value is None and meta.dtype in INTEGER_RANGES:
                meta.extremes = self._extremes(context, self._tracked(frame, "extremes"), meta.dtype)
                if (columns := self._tracked(frame, "columns")) is not UNKNOWN:
                    if type(columns) is not tuple:
                        raise self._fault("columns", f"the columns of {self.name} must be a list of pairs")
                    pairs = tuple(
                        [self._extremes(context, pair, meta.dtype, "columns") or UNKNOWN for pair in columns]
                    )
                    meta.columns = pairs if any(pair is not UNKNOWN for pair in pairs) else None
        return meta

    def _shape(self, context: Context, shape: object) -> Shape:
        if type(shape) is not tuple or not all(isinstance(dim, int | Dim | Unknown) for dim in shape):
            raise self._fault(
                "shape", f"the shape of {self.name} comes out as {shape}, not as a list of sizes"
            )
        if len(shape) > MAX_RANK:
            raise self._fault(
                "shape", f"{self.name} would have a rank of {len(shape)}; the limit is {MAX_RANK}"
            )
        try:
            return tuple(
                [
                    dim if type(dim) is int and dim >= 0 else context.strategy.output_dim(dim + 0)
                    for dim in shape
                ]
            )
        except RuleFault as error:
            raise self._fault("shape", error.message, error.code) from None

    def _tracked(self, frame: Frame, field: str) -> object:
        """What cannot be worked out, such as a quotient by 0, is simply not known."""
        if field not in self._codes:
            return UNKNOWN
        try:
            return frame[CONTEXT].strategy.quietly(lambda: self._codes[field](frame))
        except (RuleFault, RuleError):
            return UNKNOWN

    def _elements(
        self, context: Context, value: object, count: int, dtype: str
    ) -> tuple[Element, ...] | None:
        if value is UNKNOWN:
            return None
        if type(value) is not tuple or len(value) != count:
            raise self._fault("value", f"the value of {self.name} must be a list of {count} elements")
        elements = tuple([_short(stored_as(context.strategy, element, dtype)) for element in value])
        return None if all(element is UNKNOWN for element in elements) else elements

    def _extremes(
        self, context: Context, pair: object, dtype: str, field: str = "extremes"
    ) -> Extremes | None:
        if pair is UNKNOWN or leaves(pair, Unknown):
            return None
        if type(pair) is not tuple or len(pair) != 2:
            raise self._fault(field, f"the {field} of {self.name} must give a least and a greatest element")
        least, greatest = pair
        fits = all(_short(stored_as(context.strategy, end, dtype)) == end for end in pair)
        return (least, greatest) if fits and all(isinstance(end, int | Dim) for end in pair) else None


def _short(element: Element) -> Element:
    if isinstance(element, int | float):
        return element
    # Each step nests a float's formula deeper, where a size's stays flat.
    return (
        element if length(element) <= (_MAX_REAL if isinstance(element, Real) else MAX_FORMULA) else UNKNOWN
    )
