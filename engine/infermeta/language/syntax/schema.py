"""What a rule file may hold. docs/rules.md explains each key."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

FORMAT = 1


def _one_string(given: object) -> object:
    if not isinstance(given, str):
        raise ValueError("an expression is one YAML string, but YAML reads this as something else; quote it")
    return given


def _message(given: object) -> object:
    if not isinstance(given, str):
        raise ValueError("a message is one YAML string, but YAML reads this as something else; quote it")
    return given


def _shorthand(given: object) -> object:
    return given if given is None or isinstance(given, dict) else {"type": given}


def _listed(given: object) -> object:
    return [given] if isinstance(given, str) else given


Expression = Annotated[str, BeforeValidator(_one_string)]
Removable = Annotated[
    str | None, BeforeValidator(lambda given: given if given is None else _one_string(given))
]
Message = Annotated[str, BeforeValidator(_message)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
OpName = Annotated[str, Field(pattern=r"^([A-Za-z_][A-Za-z0-9_]*\.)?[A-Za-z_][A-Za-z0-9_]*$")]
CheckId = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
Dtypes = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=list[str] | str)]
Kind = Literal["tensor", "sequence", "optional", "map"]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Input(Part):
    type: Dtypes
    optional: bool = False
    many: bool = Field(False, alias="list")
    kinds: list[Kind] = ["tensor"]
    alias: Name | None = Field(None, alias="as")
    also: Name | None = None
    scratch: bool = False


class Attribute(Part):
    type: Annotated[str, Field(pattern=r"^(list\[)*(int|float|bool|str|dtype|number|tensor|graph|type)\]*$")]
    default: object = None
    choices: list[object] | None = None
    alias: Name | None = Field(None, alias="as")
    operand: Dtypes | None = None
    ranks: list[Annotated[int, Field(ge=0)]] = []
    counts_outputs: bool = False


class Check(Part):
    id: CheckId | None = None
    use: Expression = ""
    each: Expression = Field("", alias="for")
    when: Expression = ""
    that: Expression = ""
    error: Literal["ValueError", "IndexError", "TypeError"] = Field("ValueError", alias="raise")
    message: Message = Field("", alias="else")

    @model_validator(mode="after")
    def _one_form(self) -> "Check":
        given = self.model_fields_set
        if "use" in given and given & {"that", "error", "message"}:
            raise ValueError("a check with `use` takes no `that`, `raise` or `else`")
        if "use" not in given and not {"id", "that"} <= given:
            raise ValueError("a check needs an `id` and a `that`, or a `use`")
        return self


class Domain(Part):
    indexes: Expression = ""
    min: Expression = ""
    max: Expression = ""
    above: Expression = ""
    below: Expression = ""
    nonzero: Expression = ""
    distinct: Expression = ""
    offsets: Expression = ""
    adds_up_to: Expression = ""
    sorted: Expression = ""
    symmetric: Expression = ""
    positive_definite: Expression = ""
    well_conditioned: Expression = ""


class DataSize(Part):
    length: Expression = ""
    min: Expression = ""
    max: Expression = ""
    source: Expression = Field("", alias="from")


class Output(Part):
    when: Expression = ""
    each: Expression = Field("", alias="for")
    like: Expression = ""
    many: bool = Field(False, alias="list")
    shape: Expression = ""
    dtype: Expression = ""
    value: Expression = ""
    extremes: Expression = ""
    columns: Expression = ""
    picks_from: list[Name] = []

    @model_validator(mode="after")
    def _one_form(self) -> "Output":
        given = self.model_fields_set - {"when"}
        if "like" in given and given - {"like", "many"}:
            raise ValueError("an output with `like` takes only `when` and `list` besides")
        if "like" not in given and (not {"shape", "dtype"} <= given or "many" in given):
            raise ValueError(
                "an output needs a `shape` and a `dtype` (with `for` if it is a list), or a `like`"
            )
        return self


class Kernel(Part):
    kind: Literal[
        "map", "fill", "iota", "reshape", "view", "concat", "pad", "reduce", "matmul", "gather", "scatter",
        "scan", "argsort", "conv", "library",
    ]  # fmt: skip
    function: Name | None = None
    complex: Expression | None = None
    along: Expression | None = None


class Example(Part):
    given: dict[str, object]
    gives: list[str | None] | None = None
    breaks: str | None = None
    version: int | None = None

    @model_validator(mode="after")
    def _one_outcome(self) -> "Example":
        if (self.gives is None) == (self.breaks is None):
            raise ValueError("an example has either `gives` or `breaks`")
        return self


class Silence(Part):
    code: str
    check: str | None = None
    reason: Annotated[str, Field(min_length=1)]


class Variant(Part):
    """What an op, a template or a variant may state. In a mapping, null takes an inherited entry away."""

    doc: str = ""
    since: int = 1
    until: int | None = None
    types: dict[Name, Dtypes | None] = {}
    inputs: dict[
        Name,
        Annotated[Input | None, BeforeValidator(_shorthand, json_schema_input_type=Input | Dtypes | None)],
    ] = {}
    attrs: dict[
        Name,
        Annotated[
            Attribute | None, BeforeValidator(_shorthand, json_schema_input_type=Attribute | str | None)
        ],
    ] = {}
    operands: list[Name] | None = None
    stored_scalars: list[Name] = []
    let: dict[Name, Removable] = {}
    require: list[Check] = []
    drop: list[CheckId] = []
    data: dict[Name, Domain | None] = {}
    sizes: dict[Name, DataSize | None] = {}
    outputs: dict[Name, Output | None] = {}
    kernel: Kernel | None = None
    compute: dict[Name, Removable] = {}
    grad: dict[Name, Removable] = {}
    flops: Expression = ""
    silence: list[Silence] = []


class Op(Variant):
    extends: OpName | None = None
    aliases: list[Name] = []
    variants: list[Variant] = []
    gradient_of: OpName | None = None
    takes: list[Name] | None = None
    gives: list[Name] | None = None
    examples: list[Example] = []

    @model_validator(mode="after")
    def _in_order(self) -> "Op":
        versions = [variant.since for variant in self.variants]
        if any("since" not in variant.model_fields_set for variant in self.variants) or versions != sorted(
            set(versions)
        ):
            raise ValueError("each variant needs a `since`, in rising order")
        if self.takes is not None or self.gives is not None:
            self._is_gradient()
        return self

    def _is_gradient(self) -> None:
        if self.gradient_of is None:
            raise ValueError("`takes` and `gives` go with `gradient_of`")


class BackwardOp(Op):
    takes: list[Name]
    gives: list[Name]

    def _is_gradient(self) -> None:
        """Its name says of which op."""


class Helper(Part):
    doc: str = ""
    let: dict[Name, Expression] = {}
    require: list[Check] = []
    result: Expression = Field("", alias="return")
    silence: list[Silence] = []


class RuleFile(Part):
    format: Literal[1]
    dialect: Name
    roles: dict[str, OpName] = {}
    dtypes: dict[Name, Dtypes] = {}
    helpers: dict[str, Helper] = {}
    templates: dict[Name, Op] = {}
    ops: dict[Name, Op] = {}
    backward: dict[Name, BackwardOp] = {}
