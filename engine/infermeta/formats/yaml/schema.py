"""The keys of a YAML graph."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from infermeta.support.errors import did_you_mean


def _numbers_as_text(given: object) -> object:
    return str(given) if type(given) is int else given


Name = Annotated[str, BeforeValidator(_numbers_as_text), Field(min_length=1)]
Port = Name | list[Name] | None
Ports = Name | list[Port] | dict[str, Port]
Scalar = bool | Annotated[int, Field(ge=-(1 << 63), lt=1 << 63)] | float | str


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                hint = did_you_mean(str(key), cls.model_fields) or f"; use {', '.join(cls.model_fields)}"
                raise PydanticCustomError(
                    "unknown_key", "unknown key {key}{hint}", {"key": key, "hint": hint}
                )
        # A key with nothing after it is as good as absent.
        return {key: value for key, value in given.items() if value is not None}


class Tensor(Part):
    """The long form of `float32[n, 4]`, or of `int64[2] = [0, -1]`."""

    dtype: str
    shape: list[int | str | None] | None = Field(None, description="Sizes, names, and -1 for unknown dims.")
    value: bool | int | float | list[object] | None = Field(None, description="All elements, or one for all.")


class Call(Part):
    op: str = Field(description="The op with its dialect, such as onnx.Conv or paddle.matmul.")
    name: Name | None = Field(None, description="For messages; by default the file and line.")
    inputs: Ports = Field([], description="Values in the op's order, or by the names of its inputs.")
    attrs: dict[str, "Scalar | list[Scalar] | Tensor | Body | None"] = {}
    outputs: Ports = Field(description="Names for the results, in the op's order or by its own names.")


class Body(Part):
    """A graph, or the sub-graph of a branch or loop."""

    inputs: dict[Name, str | Tensor | None] = Field({}, description="For example x: float32[batch, 4]")
    constants: dict[Name, str | Tensor] = Field({}, description="For example shape: int64[2] = [0, -1]")
    nodes: list[Call] = []
    outputs: Name | list[Name]


class GraphFile(Body):
    model_config = ConfigDict(title="infermeta graph")

    format: Literal[1]
    opset: Annotated[int, Field(ge=1, le=1000)] | None = Field(None, description="By default the newest.")
