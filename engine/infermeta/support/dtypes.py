"""Element types. They go by NumPy's names, and by those of ml_dtypes where NumPy has none."""

import struct
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, TypeAlias, cast

from infermeta.support.errors import InputError, did_you_mean

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import DTypeLike, NDArray

# In quotes, as not every check needs NumPy.
Array: TypeAlias = "NDArray[np.generic]"

SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
FLOATS = ("float16", "bfloat16", "float32", "float64")
COMPLEX = ("complex64", "complex128")
# The dtypes that have gradients.
INEXACT = FLOATS + COMPLEX
PARTS = {"complex64": "float32", "complex128": "float64"}
FLOAT8 = ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz")

BITS = {
    "bool": 8,
    "string": 64,
    **dict(zip(SIGNED + UNSIGNED, (8, 16, 32, 64) * 2, strict=True)),
    **dict(zip(FLOATS + COMPLEX, (16, 16, 32, 64, 64, 128), strict=True)),
    **dict.fromkeys(FLOAT8 + ("float8_e8m0fnu",), 8),
    **dict.fromkeys(("float6_e2m3fn", "float6_e3m2fn"), 6),
    **dict.fromkeys(("int4", "uint4", "float4_e2m1fn"), 4),
    **dict.fromkeys(("int2", "uint2"), 2),
}

# A rule may name a group wherever it lists dtypes.
GROUPS = {
    "signed": SIGNED,
    "unsigned": UNSIGNED,
    "integers": SIGNED + UNSIGNED,
    "floats": FLOATS,
    "numbers": SIGNED + UNSIGNED + FLOATS,
    "complexes": COMPLEX,
    "float8s": FLOAT8,
    "every": tuple(BITS),
}

INTEGER_RANGES = {
    **{name: (-(1 << BITS[name] - 1), (1 << BITS[name] - 1) - 1) for name in SIGNED},
    **{name: (0, (1 << BITS[name]) - 1) for name in UNSIGNED},
}

_SPELLINGS = {
    **{name: name for name in BITS},
    **{f"{short}{bits}": f"float{bits}" for short in ("f", "fp") for bits in (16, 32, 64)},
    **{f"{name[0]}{BITS[name]}": name for name in SIGNED + UNSIGNED},
    "bf16": "bfloat16",
    "half": "float16",
    "double": "float64",
    "boolean": "bool",
    "object": "string",
    "str": "string",
}


def dtype_name(spelling: object) -> str:
    """The name of a dtype that is given as text (`FP32`, `f32`) or as a type of NumPy, Paddle or PyTorch."""
    if type(spelling).__module__.partition(".")[0] in ("paddle", "torch"):
        spelling = str(spelling).rpartition(".")[2]
    if not isinstance(spelling, str):
        import numpy as np

        try:
            dtype = np.dtype(cast("DTypeLike", spelling))
        except (TypeError, ValueError):
            raise InputError(f"{spelling!r} is not a dtype") from None
        spelling = "string" if dtype.kind in "SUT" else dtype.name
    name = _SPELLINGS.get(spelling.strip().lower())
    if name is None:
        raise InputError(f"{spelling!r} is not a dtype{did_you_mean(spelling, BITS)}")
    return name


def dtype_names(spellings: Iterable[object]) -> tuple[str, ...]:
    """Those of a keyword `dtypes`, which may be one dtype too."""
    is_one = isinstance(spellings, str | type) or not isinstance(spellings, Iterable)
    names = tuple(map(dtype_name, [spellings] if is_one else spellings))
    if not names:
        raise InputError("dtypes is empty")
    return names


def numpy_dtype(name: str) -> "np.dtype[np.generic]":
    import numpy as np

    if name == "string":
        return np.dtype(object)
    if hasattr(np, name):
        return np.dtype(name)
    import ml_dtypes

    found: np.dtype[np.generic] = np.dtype(getattr(ml_dtypes, name))
    return found


def complex_dtype(beside: Collection[str]) -> str:
    """That of a complex number which meets tensors of these dtypes."""
    return "complex128" if "float64" in beside or "complex128" in beside else "complex64"


def round_float(number: float, dtype: str) -> float:
    """The value that `number` has once it is stored as the float type `dtype`."""
    if dtype == "float64":
        return float(number)
    if dtype == "bfloat16":
        return float(numpy_dtype(dtype).type(number))
    code = "<f" if dtype == "float32" else "<e"
    try:
        return float(struct.unpack(code, struct.pack(code, number))[0])
    except OverflowError:
        return number * float("inf")
