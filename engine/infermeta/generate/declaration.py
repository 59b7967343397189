"""An op's signature as a framework declares it."""

from enum import Enum
from typing import NamedTuple


class Default(Enum):
    """What stands in place of a default."""

    REQUIRED = "required"
    # It is an expression of C++ that cannot be worked out here.
    UNREAD = "unread"


class DeclaredTensor(NamedTuple):
    """`dtypes` is empty where the framework does not say. Tensors with one `variable` have one dtype."""

    name: str
    is_list: bool = False
    is_optional: bool = False
    dtypes: tuple[str, ...] = ()
    variable: str | None = None
    kinds: tuple[str, ...] = ("tensor",)
    # An output that only the gradient reads, and that a rule may leave out.
    is_intermediate: bool = False


class DeclaredAttribute(NamedTuple):
    """`written` is its type in the framework. `types` are those that fit it in a rule, the usual one first."""

    name: str
    written: str
    types: tuple[str, ...]
    default: object = Default.REQUIRED
    may_be_fed: bool = False


class Declaration(NamedTuple):
    """`origin` says where it stands. Paddle passes attributes by position, and ONNX by name."""

    dialect: str
    name: str
    origin: str
    inputs: list[DeclaredTensor]
    attributes: list[DeclaredAttribute]
    outputs: list[DeclaredTensor]
    is_positional: bool
    since: int = 1
    is_backward: bool = False
