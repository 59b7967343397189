"""What a function sees of its arguments inside `vjp` and `jit`, and the way between its values and tensors."""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from infermeta.autodiff.operations import Interpreter, apply
from infermeta.autodiff.tape import Taped
from infermeta.ir.recorder import Recorder
from infermeta.language.evaluate import operators
from infermeta.language.evaluate.numbers import as_truth, stored_as
from infermeta.language.evaluate.rule import DEFAULT, Rule
from infermeta.language.evaluate.signature import Attribute, Input
from infermeta.language.evaluate.tensor import Container, Tensor, leaves
from infermeta.runtime import devices
from infermeta.runtime.arrays import ARRAYS, Array
from infermeta.runtime.containers import declared_by, packed, unpacked
from infermeta.support.dtypes import COMPLEX, INEXACT, PARTS, complex_dtype, numpy_dtype
from infermeta.support.errors import InputError
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.unknown import UNKNOWN

_BINARY = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**", "matmul": "@",
    "and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>",
}  # fmt: skip
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_NUMBER_TYPES = ("int", "float", "number", "bool")
_NUMBERS = (bool, int, float, complex)


def _with_operators(combine: Callable[[str, Any, Any], Any]) -> Callable[[type], type]:
    def install(target: type) -> type:
        for name, sign in {**_BINARY, **_COMPARISONS}.items():
            setattr(target, f"__{name}__", lambda left, right, sign=sign: combine(sign, left, right))
        for name, sign in _BINARY.items():
            setattr(target, f"__r{name}__", lambda right, left, sign=sign: combine(sign, left, right))
        return target

    return install


def _on_values(sign: str, *operands: Any) -> Any:
    rule = DEFAULT.role(sign)
    if any(isinstance(operand, complex) for operand in operands):
        operands = tuple([_as_complex(each) if isinstance(each, Value) else each for each in operands])
    return to_user(call_rule(rule, operands, {})[0])


def _as_complex(value: "Value") -> Any:
    dtype = value.dtype.name
    return value if dtype in COMPLEX else _on_values("cast", value, complex_dtype([dtype]))


def _on_sizes(sign: str, *operands: Any) -> Any:
    if sign in ("<<", ">>") and type(operands[1]) is int and operands[1] >= 0:
        sign, operands = "*" if sign == "<<" else "//", (operands[0], 1 << operands[1])
    if not all(isinstance(operand, TracedSize | int) for operand in operands) or sign not in (
        *"+-*%",
        "//",
        *_COMPARISONS.values(),
    ):
        if any(isinstance(operand, Value) for operand in operands):
            return NotImplemented
        return operators.PLAIN[sign](
            *[int(operand) if isinstance(operand, TracedSize) else operand for operand in operands]
        )
    recorder = next(operand.recorder for operand in operands if isinstance(operand, TracedSize))
    sizes = [operand.size if isinstance(operand, TracedSize) else operand for operand in operands]
    if sign in _COMPARISONS.values():
        return recorder.strategy.certain(operators.relation(recorder, sign, *sizes))
    return _shown(recorder, operators.arithmetic(recorder, sign, *sizes))


@_with_operators(_on_values)
class Value:
    """Stands for an array. It has a shape and a dtype, and takes part in ops and in Python's operators."""

    __slots__ = ("_tensor",)
    # NumPy then leaves `array * value` to the value.
    __array_ufunc__ = None

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple([_shown(innermost(self._tensor).owner, dim) for dim in self._tensor.meta.shape or ()])

    @property
    def ndim(self) -> int:
        return len(self._tensor.meta.shape or ())

    @property
    def dtype(self) -> "np.dtype[Any]":
        return numpy_dtype(self._tensor.meta.dtype or "")

    def __neg__(self) -> Any:
        return _on_values("neg", self)

    def __invert__(self) -> Any:
        return _on_values("~", self)

    def __bool__(self) -> bool:
        tensor = innermost(self._tensor)
        if isinstance(tensor, Array):
            return bool(tensor.backend.download(tensor.data))
        elements = tensor.owner.elements(tensor.meta)
        if elements is UNKNOWN or len(elements) != 1:
            raise InputError(f"only a value with one element is true or false, and this is {tensor.meta}")
        return bool(tensor.owner.strategy.certain(as_truth(elements[0])))

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise InputError("NumPy cannot follow a value inside vjp, grad or jit; use infermeta.ops on it")

    def __repr__(self) -> str:
        return f"Value({self._tensor.meta})"


@_with_operators(_on_sizes)
class TracedSize:
    """A dim inside `jit`. Integer arithmetic keeps it symbolic; any other use ties the plan to its value."""

    __slots__ = ("recorder", "size")

    def __init__(self, recorder: Recorder, size: Dim) -> None:
        self.recorder, self.size = recorder, size

    def __index__(self) -> int:
        return operator.index(cast(int, self.recorder.strategy.number(self.size)))

    def __float__(self) -> float:
        return float(int(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> "np.ndarray[Any, Any]":
        return np.array(int(self), dtype)

    def __bool__(self) -> bool:
        return self.recorder.strategy.certain(as_truth(self.size))

    def __neg__(self) -> "TracedSize":
        return TracedSize(self.recorder, -self.size)

    def __invert__(self) -> "TracedSize":
        return TracedSize(self.recorder, -self.size - 1)

    def __abs__(self) -> object:
        return _shown(self.recorder, operators.extreme(self.recorder, "max", (self.size, -self.size)))

    def __pos__(self, *_: object) -> "TracedSize":
        return self

    __floor__ = __ceil__ = __trunc__ = __pos__

    def __round__(self, digits: int | None = None) -> object:
        return self if digits is None or digits >= 0 else round(int(self), digits)

    def __divmod__(self, other: object) -> tuple[object, object]:
        return _on_sizes("//", self, other), _on_sizes("%", self, other)

    def __rdivmod__(self, other: object) -> tuple[object, object]:
        return _on_sizes("//", other, self), _on_sizes("%", other, self)

    def __format__(self, spec: str) -> str:
        return format(int(self), spec) if spec else repr(self)

    def __getattr__(self, name: str) -> object:
        """The methods of int, such as `bit_length`."""
        if name.startswith("_") or not hasattr(int, name):
            raise AttributeError(f"a size has no attribute {name}")
        return getattr(int(self), name)

    def __hash__(self) -> int:
        return hash(int(self))

    def __repr__(self) -> str:
        return str(self.size)


def _shown(owner: Any, size: Any) -> Any:
    return TracedSize(owner, size) if isinstance(size, Dim) else size


def innermost(tensor: Any) -> Any:
    while isinstance(tensor, Taped):
        tensor = tensor.inner
    return tensor


def to_tensor(given: Any) -> Tensor:
    return given._tensor if isinstance(given, Value) else Array.of(given)


def to_user(result: Any) -> Any:
    if type(result) is tuple:
        return [to_user(item) for item in result]
    if type(result) is Container:
        return unpacked(result, to_user, to_numpy)
    return result.data if type(result) is Array else None if result is None else Value(result)


def to_numpy(given: Any) -> Any:
    """Inside `vjp` this leaves the tape: what is made from the result has no gradient."""
    if given is None or type(given) is dict or (type(given) is list and given and type(given[0]) is dict):
        return given
    tensor = innermost(to_tensor(given))
    if not isinstance(tensor, Array):
        raise InputError("a value inside jit has no data yet; return it, and convert the result")
    return tensor.backend.download(tensor.data)


def _holds_one(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.size == 1


def call_rule(rule: Rule, positional: Any, named: dict[str, Any]) -> tuple[Any, ...]:
    """Applies a rule to what a user passed."""
    fallback: list[Interpreter] = [ARRAYS]

    def taken(value: Any, holds_tensor: bool) -> Any:
        if isinstance(value, TracedSize):
            fallback.append(value.recorder)
            return value.size
        if value is None or isinstance(value, (*_NUMBERS, str, type, np.dtype)):
            return value
        if isinstance(value, Value) or holds_tensor:
            return to_tensor(value)
        if isinstance(value, list | tuple | range):
            return tuple([taken(item, False) for item in value])
        return taken(devices.to_numpy(value).tolist(), False)

    arguments: list[object] = []
    for parameter, value in zip(
        rule.signature.parameters, rule.signature.bind(positional, named), strict=True
    ):
        if isinstance(parameter, Input) and parameter.is_list and isinstance(value, list | tuple):
            arguments.append(tuple([to_tensor(item) for item in value]))
        elif isinstance(parameter, Input) and "tensor" not in parameter.kinds and value is not None:
            arguments.append(packed(parameter.name, declared_by(parameter.kinds, value), value, to_tensor))
        elif isinstance(parameter, Attribute) and parameter.type in _NUMBER_TYPES and _holds_one(value):
            arguments.append(np.asarray(value).item())
        else:
            arguments.append(taken(value, isinstance(parameter, Input) or parameter.type == "tensor"))

    def lift(number: Any, dtype: str) -> Tensor:
        if isinstance(number, Dim):
            full = DEFAULT.role("full")
            return leaves(apply(full, full.signature.bind(((), number, dtype), {}), fallback[-1]))[0]
        if isinstance(number, complex):
            return Array.of(np.array(number, dtype))
        element = stored_as(None, number, PARTS.get(dtype, dtype))
        if element is UNKNOWN or (dtype not in INEXACT and element != number):
            raise rule.signature.misfit(f"{number} does not fit in {dtype}")
        return Array.of(np.array(element, numpy_dtype(dtype)))

    return apply(rule, rule.signature.lift_scalars(tuple(arguments), lift), fallback[-1])
