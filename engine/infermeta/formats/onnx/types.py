"""ONNX's element types and type descriptions as metas."""

import re
from collections.abc import Callable, Iterable

from infermeta.formats.limits import limit_rank
from infermeta.formats.onnx.messages import TypeProto, ValueInfoProto
from infermeta.formats.wire import text
from infermeta.graph.model import SharedAxis
from infermeta.meta import AnyMeta, MapMeta, Meta, OptionalMeta, SequenceMeta, raw_meta
from infermeta.symbolic.dims import Size, is_symbol_name, symbol

# By their number in TensorProto.DataType.
DTYPES = dict(
    enumerate(
        (
            *("float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16"),
            *("float64", "uint32", "uint64", "complex64", "complex128", "bfloat16", "float8_e4m3fn"),
            *("float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "uint4", "int4", "float4_e2m1fn"),
            *("float8_e8m0fnu", "uint2", "int2", "float6_e2m3fn", "float6_e3m2fn"),
        ),
        start=1,
    )
)
UNKNOWN = raw_meta(None, None)


def type_meta(proto: TypeProto, named: Callable[[str], Size] = lambda name: -1) -> AnyMeta:
    """Opaque types and containers within containers have no meta of their own, and stay unknown."""
    kind = proto.WhichOneof("value")
    if kind in ("tensor_type", "sparse_tensor_type"):
        tensor = getattr(proto, kind)
        shape = None
        if tensor.HasField("shape"):
            limit_rank(len(tensor.shape.dim))
            shape = tuple(
                [
                    max(dim.dim_value, -1) if dim.HasField("dim_value") else named(dim.dim_param)
                    for dim in tensor.shape.dim
                ]
            )
        return raw_meta(shape, DTYPES.get(tensor.elem_type))
    if kind == "sequence_type":
        # Elements may differ in a dim that has a name.
        element = type_meta(proto.sequence_type.elem_type)
        return SequenceMeta(element if isinstance(element, Meta) else UNKNOWN)
    if kind == "optional_type":
        content = type_meta(proto.optional_type.elem_type, named)
        return OptionalMeta(content) if isinstance(content, Meta | SequenceMeta) else content
    if kind == "map_type" and isinstance(value := type_meta(proto.map_type.value_type), Meta):
        return MapMeta(raw_meta((-1,), DTYPES.get(proto.map_type.key_type)), raw_meta((-1,), value.dtype))
    return UNKNOWN


def input_metas(types: Iterable[TypeProto]) -> list[AnyMeta]:
    types = list(types)
    sizes = named_dims(types)
    return [type_meta(proto, sizes.__getitem__) for proto in types]


def named_dims(types: Iterable[TypeProto]) -> dict[str, Size]:
    """Equal dim names stay equal and different ones stay different, each as a bare identifier."""
    given: dict[str, None] = {}

    def collect(name: str) -> int:
        given[text(name)] = None
        return -1

    for proto in types:
        type_meta(proto, collect)
    taken = set(filter(is_symbol_name, given))
    return {name: _dim_named(name, taken) for name in given}


def shared_axes(inputs: Iterable[ValueInfoProto], outputs: Iterable[ValueInfoProto]) -> list[SharedAxis]:
    def named(infos: Iterable[ValueInfoProto]) -> list[tuple[str, tuple[str, int]]]:
        return [
            (dim.dim_param, (info.name, axis))
            for info in infos
            for axis, dim in enumerate(info.type.tensor_type.shape.dim)
        ]

    sources = {name: place for name, place in reversed(named(inputs)) if _is_name(text(name))}
    return [SharedAxis(*place, *sources[name]) for name, place in named(outputs) if name in sources]


def _is_name(name: str) -> bool:
    return name.strip() not in ("", "?", "*", "None") and not (name[0] == "-" and name[1:].isdigit())


def _dim_named(name: str, taken: set[str]) -> Size:
    if not _is_name(name):
        return -1
    if is_symbol_name(name):
        return symbol(name)
    stem = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    chosen = stem = stem if is_symbol_name(stem) else f"dim_{stem}"
    count = 1
    while chosen in taken:
        count += 1
        chosen = f"{stem}_{count}"
    taken.add(chosen)
    return symbol(chosen)
