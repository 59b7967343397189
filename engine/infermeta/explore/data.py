"""Arrays for the tensors of a call, with elements that the rule's `data` allows."""

from collections.abc import Sequence
from math import ceil, floor, inf, prod
from typing import TYPE_CHECKING, NamedTuple

from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.tensor import Arguments, leaves, map_leaves
from infermeta.language.syntax.specs import DomainSpec
from infermeta.language.syntax.tree import CallExpr, NameExpr, Source, nodes
from infermeta.meta import MapMeta, Meta, OptionalMeta, SequenceMeta
from infermeta.support.dtypes import COMPLEX, INTEGER_RANGES, Array, numpy_dtype
from infermeta.support.errors import InputError, RuleError

if TYPE_CHECKING:
    import numpy as np
    from numpy.random import Generator
    from numpy.typing import NDArray

# Elements lie this far from 0, or from the one end that their domain has, unless a wider spread is asked for.
SPREAD = 2.0
_WHOLE_SPREAD = 4
# Functions are steep at the ends of their domains.
_MARGIN = 0.1


class Domain(NamedTuple):
    """`indexes` is the size that the elements index, or one for each position of their last axis.

    With `offsets`, they rise from 0 to that number; with `adds_up_to`, they are counts with that sum.
    `sorted` is of the last axis, and those after it of the last two.
    """

    indexes: int | tuple[object, ...] | None = None
    min: float | None = None
    max: float | None = None
    above: float | None = None
    below: float | None = None
    nonzero: bool = False
    distinct: bool = False
    offsets: float | None = None
    adds_up_to: float | None = None
    sorted: bool = False
    symmetric: bool = False
    positive_definite: bool = False
    well_conditioned: bool = False

    @property
    def is_symmetric(self) -> bool:
        return self.symmetric or self.positive_definite

    def whole_ends(self) -> tuple[float, float]:
        lows = (
            -inf if self.min is None else self.min,
            -inf if self.above is None or self.above == -inf else floor(self.above) + 1,
        )
        highs = (
            inf if self.max is None else self.max,
            inf if self.below is None or self.below == inf else ceil(self.below) - 1,
        )
        return max(lows), min(highs)

    def real_ends(self) -> tuple[float, float]:
        lows, highs = (self.min, self.above, -inf), (self.max, self.below, inf)
        return max(end for end in lows if end is not None), min(end for end in highs if end is not None)

    def holds(self, number: float) -> bool:
        low, high = self.real_ends()
        return low <= number <= high and number not in (self.above, self.below, 0 if self.nonzero else None)


ANYWHERE = Domain()


def domains(rule: Rule, arguments: Arguments) -> dict[int, Domain]:
    """By the position of the parameter. A gradient op's inputs have those that they have in its forward op."""
    if not rule.spec.data and rule.spec.gradient is None:
        return {}
    found: dict[int, Domain] = {}
    try:
        frame = rule.frame(Context(rule.registry), arguments)
        if (gradient := rule.spec.gradient) is not None:
            source = rule.spec.let["forward_results"]
            operands = next((node.arguments for node in nodes(source.tree) if isinstance(node, CallExpr)), ())
            forward = rule.registry.rule(gradient.forward)
            taken = tuple([rule.scope.code(source._replace(tree=operand))(frame) for operand in operands])
            places = {parameter.local: at for at, parameter in enumerate(rule.signature.parameters)}
            for at, domain in domains(forward, forward.signature.bind(taken, {})).items():
                if isinstance(operand := operands[at], NameExpr) and operand.name in places:
                    found[places[operand.name]] = domain
        for name, stated in rule.spec.data.items():
            at = rule.signature.positions[name]
            if arguments[at] is not None and at not in found:
                found[at] = _evaluated(rule, frame, stated)
    except (InputError, RuleError):
        # The domains of a call that is refused need not make sense.
        return found
    return found


def _evaluated(rule: Rule, frame: Frame, stated: DomainSpec) -> Domain:
    """What does not come out as a plain number is taken not to be stated."""

    def number(source: Source | None) -> float | None:
        value = rule.evaluate(frame, source)
        return value if isinstance(value, int | float) else None

    indexes = rule.evaluate(frame, stated.indexes)
    return Domain(
        indexes if isinstance(indexes, int | tuple) else None,
        number(stated.min),
        number(stated.max),
        number(stated.above),
        number(stated.below),
        bool(number(stated.nonzero)),
        bool(number(stated.distinct)),
        number(stated.offsets),
        number(stated.adds_up_to),
        bool(number(stated.sorted)),
        bool(number(stated.symmetric)),
        bool(number(stated.positive_definite)),
        bool(number(stated.well_conditioned)),
    )


def attributes_in_domain(rule: Rule, arguments: Arguments) -> bool:
    """Whether the numbers that a call already has are where the op is defined, and its data can be drawn there."""
    for at, domain in domains(rule, arguments).items():
        known = map_leaves(lambda meta: meta.value, arguments[at], Meta)
        numbers = leaves(known, (int, float))
        if not all(map(domain.holds, numbers)):
            return False
        if numbers and domain.adds_up_to not in (None, sum(numbers)):
            return False
        if domain.sorted and not _rows_rise(numbers, arguments[at]):
            return False
        if domain.distinct and not all(_can_differ(meta, domain) for meta in leaves(arguments[at], Meta)):
            return False
    return True


def _can_differ(meta: Meta, domain: Domain) -> bool:
    """Five indices into an axis of four are not distinct. With a size for each column, the rows must differ."""
    sizes = domain.indexes if isinstance(domain.indexes, tuple) else (domain.indexes,)
    count, known = prod(meta.static_shape or ()), [v for v in meta.value or () if isinstance(v, int)]
    if not (count and sizes and "int" in (meta.dtype or "")):
        return True
    if whole := _plain_sizes(sizes):
        # An index and the same one counted from the end are not distinct.
        known, room = [v % whole[at % len(whole)] for at, v in enumerate(known)], float(prod(whole))
    else:
        low, high = domain.whole_ends()
        room = high - low + 1 - (domain.nonzero and low <= 0 <= high)
    rows = [tuple(known[at : at + len(sizes)]) for at in range(0, len(known), len(sizes))]
    return len(set(rows)) == len(rows) and count // len(sizes) <= room


def _plain_sizes(sizes: Sequence[object]) -> list[int]:
    """None at all unless each is a number above 0."""
    plain = [size for size in sizes if isinstance(size, int) and size > 0]
    return plain if len(plain) == len(sizes) else []


def _rows_rise(numbers: Sequence[float], holder: object) -> bool:
    row = holder.static_shape[-1] if isinstance(holder, Meta) and holder.static_shape else len(numbers)
    return all(numbers[at - 1] <= numbers[at] for at in range(len(numbers)) if at % row)


def draw_data(
    rule: Rule,
    arguments: Arguments,
    random: "Generator",
    spread: float = SPREAD,
    usual: Domain = ANYWHERE,
) -> Arguments:
    """The arguments with an array for each tensor, a list of arrays for a sequence and a dict for a map.

    `usual` is the domain of a tensor for which the rule gives none.
    """
    found = domains(rule, arguments)

    def filled(value: object, domain: Domain) -> object:
        if isinstance(value, OptionalMeta):
            return filled(value.content, domain)
        if isinstance(value, MapMeta):
            keys = _array(value.keys, random, Domain(min=0, distinct=True), spread).tolist()
            values = _array(value.values, random, domain, spread).tolist()
            if value.length is None:
                return dict(zip(keys, values, strict=True))
            return [dict(zip(keys, row, strict=True)) for row in values]
        if isinstance(value, SequenceMeta):
            return [filled(item, domain) for item in value.items or ()]
        if type(value) is tuple:
            return tuple([filled(item, domain) for item in value])
        return _array(value, random, domain, spread) if isinstance(value, Meta) else value

    return tuple(
        [
            value if getattr(parameter, "type", "") == "type" else filled(value, found.get(at, usual))
            for at, (parameter, value) in enumerate(zip(rule.signature.parameters, arguments, strict=True))
        ]
    )


def _array(meta: Meta, random: "Generator", domain: Domain, spread: float) -> Array:
    import numpy as np

    shape, name = meta.static_shape or (), meta.dtype or ""
    if meta.value is not None:
        elements: object = meta.value
    elif name == "string":
        elements = random.choice(["a", "b", "ab", "C d", ""], shape)
    elif name == "bool":
        elements = (random.random(shape) < 0.5) | domain.nonzero
    elif domain.offsets is not None and prod(shape) >= 2:
        last = max(int(domain.offsets), 0)
        elements = [0, *sorted(random.integers(0, last + 1, prod(shape) - 2)), last]
    elif domain.adds_up_to is not None and prod(shape) >= 1:
        elements = random.multinomial(max(int(domain.adds_up_to), 0), np.full(prod(shape), 1 / prod(shape)))
    elif type(domain.indexes) is tuple and shape and len(domain.indexes) == shape[-1] > 0:
        elements = np.stack(_columns(shape[:-1], name, domain.indexes, domain, random), -1)
    elif "int" in name or domain.indexes is not None:
        elements = _whole(shape, name, domain, random)
    elif len(shape) >= 2 and (domain.positive_definite or domain.well_conditioned):
        elements = _matrices(shape, domain, name in COMPLEX, random)
    else:
        real = _real(shape, domain, random, spread)
        elements = real + 1j * _real(shape, domain, random, spread) if name in COMPLEX else real
    with np.errstate(all="ignore"):
        array = np.array(elements).reshape(shape)
        return (array if meta.value is not None else _arranged(array, domain)).astype(numpy_dtype(name))


def _arranged(array: Array, domain: Domain) -> Array:
    import numpy as np

    if domain.sorted and array.ndim:
        return np.sort(array)
    if domain.is_symmetric and array.ndim >= 2 and array.shape[-1] == array.shape[-2]:
        return mirrored(array)
    return array


def mirrored(matrices: Array) -> Array:
    """The symmetric or Hermitian matrices with these lower triangles."""
    import numpy as np

    size, mirror = matrices.shape[-1], np.swapaxes(matrices, -1, -2)
    upper = mirror.conj() if np.iscomplexobj(mirror) else mirror
    return np.where(
        np.eye(size, dtype=bool), matrices.real, np.where(np.tri(size, dtype=bool), matrices, upper)
    )


def _matrices(shape: Sequence[int], domain: Domain, is_complex: bool, random: "Generator") -> Array:
    """Their singular values lie apart, between 1/2 and 2: a factorisation is not smooth where two of them meet."""
    import numpy as np

    *batch, rows, columns = shape
    count = min(rows, columns)

    def orthonormal(size: int) -> "NDArray[np.inexact]":
        real, imag = random.normal(size=(2, *batch, size, count))
        basis: NDArray[np.inexact] = np.linalg.qr(real + 1j * imag if is_complex else real).Q
        return basis

    left = orthonormal(rows)
    right = left if domain.is_symmetric and rows == columns else orthonormal(columns)
    values = 0.5 + 1.5 * (np.arange(count) + random.uniform(0.25, 0.75, (*batch, 1, count))) / count
    if not domain.positive_definite:
        values *= random.choice((-1, 1), values.shape)
    matrices: Array = (left * values) @ np.swapaxes(right, -1, -2).conj()
    return matrices


def _columns(
    shape: Sequence[int], dtype: str, sizes: Sequence[object], domain: Domain, random: "Generator"
) -> "Sequence[NDArray[np.int64]]":
    import numpy as np

    if domain.distinct and (whole := _plain_sizes(sizes)) and prod(shape) <= prod(whole):
        return np.unravel_index(random.choice(prod(whole), shape, replace=False), whole)
    columns = [
        domain._replace(indexes=size if isinstance(size, int) else None, distinct=False) for size in sizes
    ]
    return [_whole(shape, dtype, column, random) for column in columns]


def _whole(shape: Sequence[int], dtype: str, domain: Domain, random: "Generator") -> "NDArray[np.int64]":
    low, high = domain.whole_ends()
    if isinstance(size := domain.indexes, int):
        low, high = -size if low == -inf else low, min(high, size - 1)
    reach = max(_WHOLE_SPREAD, prod(shape) if domain.distinct else 0)
    if low == -inf:
        low = min(-reach, high - reach)
    least, most = INTEGER_RANGES.get(dtype, (-inf, inf))
    low = ceil(max(low, least))
    high = floor(min(high, most, max(low, 0) + (reach if high == inf else 1 << 12)))
    # An index and the same one counted from the end are not distinct.
    low = max(low, 0) if domain.distinct and domain.indexes is not None else low
    values = [value for value in range(max(low, high - (1 << 13)), high + 1) if value or not domain.nonzero]
    # The domain may be empty in a call that is refused, such as one with an index into an empty axis.
    return random.choice(values or [0], shape, replace=not domain.distinct or len(values) < prod(shape))


def _real(shape: Sequence[int], domain: Domain, random: "Generator", spread: float) -> "NDArray[np.float64]":
    import numpy as np

    low, high = domain.real_ends()
    margin = min(_MARGIN, (high - low) / 20)
    low, high = low + margin, high - margin
    low, high = max(low, min(-spread, high - spread)), min(high, max(spread, low + spread))
    if domain.distinct:
        # Each has a cell of its own, so that neither rounding nor a finite difference makes two meet.
        cells = random.permutation(prod(shape)).reshape(shape) + random.uniform(0.25, 0.75, shape)
        elements = low + max(high - low, 0) * cells / prod(shape)
    else:
        elements = random.uniform(low, max(low, high), shape)
    if domain.nonzero and low < 0 < high:
        gap = min(3 * _MARGIN, -low, high)
        elements = np.where(abs(elements) < gap, np.copysign(gap, elements) + elements / 2, elements).clip(
            low, high
        )
    return elements
