"""The elementwise formulas, written once as source text for every device.

A formula is some statements and a last line that gives the value. `{a}`, `{b}` and `{c}` are its operands,
`{t}` is the type that it computes in, and `{v}` starts the name of a temporary. Only this text, dtype names
and numbers reach a generated kernel. Beside the scalar types, by NumPy's names, a device supplies:

- the functions in MATH, which take and give one float type and never raise;
- `select(condition, a, b)`;
- `truncate_int64(x)` and `truncate_uint64(x)`, which give some integer for any float;
- `from_float16(bits)`, `to_float16(x)`, `from_bfloat16(bits)` and `to_bfloat16(x)`, between uint16 and
float32.
"""

from collections.abc import Sequence

from infermeta.support.dtypes import BITS, FLOATS, SIGNED, UNSIGNED
from infermeta.support.errors import UnsupportedError

DTYPES = ("bool", *SIGNED, *UNSIGNED, *FLOATS)
HALVES = ("float16", "bfloat16")

_UNARY_MATH = (
    *("sqrt", "exp", "expm1", "log", "log1p", "erf", "floor", "ceil", "trunc"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)
# By their names in C.
MATH = (*_UNARY_MATH, "fabs", "rint", "atan2", "fmod", "pow", "copysign")

# The map that a reduction, scan or scatter applies.
COMBINERS = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}

# Given 16-bit floats, these maps and reductions give one, so they leave nothing to round.
NEVER_ROUND = (
    *("cast", "where", "negative", "abs", "sign", "maximum", "minimum", "max", "min"),
    *("floor", "ceil", "round", "trunc"),
)

_ANY = {
    "equal": "{a} == {b}",
    "not_equal": "{a} != {b}",
    "less": "{a} < {b}",
    "less_equal": "{a} <= {b}",
    "greater": "{a} > {b}",
    "greater_equal": "{a} >= {b}",
    "isnan": "{a} != {a}",
    "where": "select({a}, {b}, {c})",
}

_FLOAT_REMAINDER = """\
{v}_rest = fmod({a}, {b})
{v}_turn = ({v}_rest != {t}(0)) & (({v}_rest < {t}(0)) != ({b} < {t}(0)))
"""

_FLOAT = {
    **_ANY,
    **{name: name + "({a})" for name in _UNARY_MATH},
    "negative": "-{a}",
    "abs": "fabs({a})",
    "sign": "select({a} > {t}(0), {t}(1), select({a} < {t}(0), {t}(-1), {a} + {t}(0)))",
    "round": "rint({a})",
    "sigmoid": "{t}(1) / ({t}(1) + exp(-{a}))",
    "add": "{a} + {b}",
    "subtract": "{a} - {b}",
    "multiply": "{a} * {b}",
    "divide": "{a} / {b}",
    "fmod": "fmod({a}, {b})",
    "remainder": _FLOAT_REMAINDER + "select({v}_turn, {v}_rest + {b}, copysign({v}_rest, {b}))",
    "floor_divide": _FLOAT_REMAINDER
    + "{v}_whole = rint(({a} - {v}_rest) / {b}) - select({v}_turn, {t}(1), {t}(0))\n"
    + "select({b} == {t}(0), {a} / {b}, copysign({v}_whole, {a} / {b}))",
    "power": "pow({a}, {b})",
    "atan2": "atan2({a}, {b})",
    # The difference passes on a NaN in a. With one select, a running total gets a masked store, which may be slow.
    "maximum": "select({a} > {b}, {a}, {b}) - select({a} != {a}, {a}, {t}(0))",
    "minimum": "select({a} < {b}, {a}, {b}) - select({a} != {a}, {a}, {t}(0))",
    # What the planner makes of a power with a known exponent.
    "square": "{a} * {a}",
    "cube": "{a} * {a} * {a}",
    "rsqrt": "{t}(1) / sqrt({a})",
    "reciprocal": "{t}(1) / {a}",
}

_BITWISE = {
    **_ANY,
    **dict.fromkeys(("floor", "ceil", "round", "trunc"), "{a}"),
    "bit_and": "{t}({a} & {b})",
    "bit_or": "{t}({a} | {b})",
    "bit_xor": "{t}({a} ^ {b})",
}

_BOOL = {
    **_BITWISE,
    **dict.fromkeys(("abs", "sign"), "{a}"),
    **dict.fromkeys(("add", "maximum"), "{a} | {b}"),
    **dict.fromkeys(("multiply", "minimum"), "{a} & {b}"),
    "subtract": "{a} ^ {b}",
    "invert": "{a} ^ True",
}

_POWER = """\
{v}_power = {t}(1)
{v}_base = {a}
{v}_left = uint64({b})
while {v}_left != uint64(0):
    {v}_power = select(({v}_left & uint64(1)) != uint64(0), {t}({v}_power * {v}_base), {v}_power)
    {v}_base = {t}({v}_base * {v}_base)
    {v}_left = {v}_left >> uint64(1)
"""
_SHIFT = "{v}_fits = ({b} >= {t}(0)) & ({b} < {t}({bits}))\n{v}_by = select({v}_fits, {b}, {t}({bits} - 1))\n"

_INTEGER = {
    **_BITWISE,
    "negative": "{t}({t}(0) - {a})",
    "invert": "{t}(~{a})",
    "add": "{t}({a} + {b})",
    "subtract": "{t}({a} - {b})",
    "multiply": "{t}({a} * {b})",
    "maximum": "select({a} > {b}, {a}, {b})",
    "minimum": "select({a} < {b}, {a}, {b})",
    "shift_left": _SHIFT + "select({v}_fits, {t}({a} << {v}_by), {t}(0))",
}

_DIVISOR = "{v}_by = select({b} == {t}(0), {t}(1), {b})\n"

_UNSIGNED = {
    **_INTEGER,
    "abs": "{a}",
    "sign": "{t}({a} != {t}(0))",
    **dict.fromkeys(("divide", "floor_divide"), _DIVISOR + "select({b} == {t}(0), {b}, {t}({a} // {v}_by))"),
    **dict.fromkeys(("remainder", "fmod"), _DIVISOR + "{t}({a} % {v}_by)"),
    "power": _POWER + "{v}_power",
    "shift_right": _SHIFT + "select({v}_fits, {t}({a} >> {v}_by), {t}(0))",
}

# Dividing by 0 or -1 is a product, which cannot trap.
_SIGNED_DIVISOR = "{v}_plain = ({b} == {t}(0)) | ({b} == {t}(-1))\n{v}_by = select({v}_plain, {t}(1), {b})\n"
_SIGNED_REST = (
    _SIGNED_DIVISOR
    + "{v}_rest = {t}({a} % {v}_by)\n"
    + "{v}_turn = ({v}_rest != {t}(0)) & (({a} < {t}(0)) != ({b} < {t}(0)))\n"
)

_SIGNED = {
    **_INTEGER,
    "abs": "select({a} < {t}(0), {t}({t}(0) - {a}), {a})",
    "sign": "select({a} < {t}(0), {t}(-1), {t}({a} != {t}(0)))",
    "floor_divide": _SIGNED_DIVISOR + "select({v}_plain, {t}({a} * {b}), {t}({a} // {v}_by))",
    "divide": _SIGNED_REST + "select({v}_plain, {t}({a} * {b}), {t}({a} // {v}_by + {t}({v}_turn)))",
    "remainder": _SIGNED_DIVISOR + "{t}({a} % {v}_by)",
    "fmod": _SIGNED_REST + "select({v}_turn, {t}({v}_rest - {b}), {v}_rest)",
    "power": _POWER + "select(({b} < {t}(0)) & ({a} != {t}(1)) & ({a} != {t}(-1)), {t}(0), {v}_power)",
    "shift_right": _SHIFT + "{t}({a} >> {v}_by)",
}

_FORMULAS = {
    "bool": _BOOL,
    **dict.fromkeys(SIGNED, _SIGNED),
    **dict.fromkeys(UNSIGNED, _UNSIGNED),
    **dict.fromkeys(FLOATS, _FLOAT),
}


def require_dtype(dtype: str) -> None:
    if dtype not in _FORMULAS:
        raise UnsupportedError(f"there are no kernels for {dtype} tensors")


def require_formula(function: str, dtype: str) -> None:
    """`dtype` is that of the last operand."""
    require_dtype(dtype)
    if function != "cast" and function not in _FORMULAS[dtype]:
        raise UnsupportedError(f"there is no kernel for {function} of {dtype} tensors")


def computed_as(dtype: str) -> str:
    return "float32" if dtype in HALVES else "bool_" if dtype == "bool" else dtype


def stored_as(dtype: str) -> str:
    return "uint16" if dtype in HALVES else "uint8" if dtype == "bool" else dtype


def bits_of(dtype: str) -> str:
    """The dtype that stands for all of one width, in a kernel that only moves elements."""
    require_dtype(dtype)
    return f"uint{BITS[dtype]}"


def decoded(stored: str, dtype: str) -> str:
    """The expression that turns an element in memory into a value to compute with."""
    if dtype == "bool":
        return f"({stored} != uint8(0))"
    return f"from_{dtype}({stored})" if dtype in HALVES else stored


def encoded(value: str, dtype: str) -> str:
    if dtype == "bool":
        return f"uint8({value})"
    return f"to_{dtype}({value})" if dtype in HALVES else value


def statements(target: str, function: str, operands: Sequence[str], source: str, result: str) -> list[str]:
    """The lines that set `target`. `source` is the dtype of the last operand, `result` that of `target`."""
    require_formula(function, source)
    require_dtype(result)
    formula = _cast(source, result) if function == "cast" else _FORMULAS[source][function]
    names = dict(zip("abc", operands, strict=False))
    *lines, value = formula.format(t=computed_as(source), v=target, bits=BITS[source], **names).split("\n")
    return [*lines, f"{target} = {value}"]


def _cast(source: str, result: str) -> str:
    if result == "bool":
        return "{a} != {t}(0)"
    if result in HALVES:
        return decoded(encoded("float32({a})", result), result)
    if source in FLOATS and result not in FLOATS and (BITS[result] <= 16 or result == "int32"):
        # By way of int32, which vectorises.
        wide = computed_as(source)
        return f"{result}(int32(select(fabs({{a}}) < {wide}({2.0**31}), {{a}}, {wide}({-(2.0**31)}))))"
    if source in FLOATS and result not in FLOATS:
        return "truncate_uint64({a})" if result == "uint64" else result + "(truncate_int64({a}))"
    return result + "({a})"
