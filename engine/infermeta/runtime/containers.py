"""Sequences, optionals and maps as users give and get them, which is as onnxruntime has them.

A sequence is a list of arrays, an empty optional is None, a map is a dict, and a sequence of maps a list of dicts.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from infermeta.language.evaluate.tensor import Container, Tensor
from infermeta.meta import AnyMeta, MapMeta, Meta, OptionalMeta, SequenceMeta, raw_meta
from infermeta.support.dtypes import numpy_dtype
from infermeta.support.errors import InputError
from infermeta.symbolic.dims import symbol


def packed(
    name: str, declared: AnyMeta, given: Any, to_tensor: Callable[[Any], Tensor]
) -> Tensor | Container:
    """What the user gave for an input of the declared kind."""
    if isinstance(declared, OptionalMeta):
        content = () if given is None else (packed(name, declared.content, given, to_tensor),)
        return Container(content, OptionalMeta(_type_of(declared.content)))
    if isinstance(declared, SequenceMeta):
        if not isinstance(given, list | tuple):
            raise InputError(f"{name} is a sequence, so give a list of arrays, not a {type(given).__name__}")
        return Container(tuple(map(to_tensor, given)), SequenceMeta(declared.element))
    if isinstance(declared, MapMeta):
        if not isinstance(given, Mapping):
            raise InputError(f"{name} is a map, so give a dict, not a {type(given).__name__}")
        keys = _column(f"the keys of {name}", list(given), declared.keys)
        values = _column(f"the values of {name}", list(given.values()), declared.values)
        return Container((to_tensor(keys), to_tensor(values)), declared)
    return to_tensor(given)


def declared_by(kinds: Sequence[str], given: object) -> AnyMeta:
    """What a value stands for in a call of an op, whose input is of these kinds and cannot be a tensor."""
    anything = raw_meta(None, None)
    if "map" in kinds and (isinstance(given, Mapping) or len(kinds) == 1):
        return MapMeta(anything, anything)
    if "sequence" in kinds:
        return SequenceMeta(anything)
    return OptionalMeta(SequenceMeta(anything) if isinstance(given, list) else anything)


def _type_of(meta: Meta | SequenceMeta) -> Meta | SequenceMeta:
    return raw_meta(None, meta.dtype) if isinstance(meta, Meta) else SequenceMeta(meta.element)


def declared_tensors(
    name: str, declared: AnyMeta, given: object, stem: str
) -> Iterator[tuple[str, Meta, Tensor]]:
    """Each tensor of an input, with what to call it and what it must be. Its open sizes are named after the stem."""
    if not isinstance(given, Container):
        assert isinstance(given, Tensor)
        assert isinstance(declared, Meta)
        shape = (-1,) * len(given.meta.shape or ()) if declared.shape is None else declared.shape
        if declared.shape is None or -1 in shape:
            sizes = [symbol(f"{stem}_{axis}") if dim == -1 else dim for axis, dim in enumerate(shape)]
            declared = raw_meta(tuple(sizes), declared.dtype)
        yield name, declared, given
    elif isinstance(declared, MapMeta):
        for label, meta, part in zip(
            ("keys", "values"), (declared.keys, declared.values), given.parts, strict=True
        ):
            yield from declared_tensors(f"the {label} of {name}", meta, part, stem)
    elif isinstance(declared, SequenceMeta):
        for at, item in enumerate(given.parts):
            yield from declared_tensors(f"{name}[{at}]", declared.element, item, f"{stem}_{at}")
    elif isinstance(declared, OptionalMeta):
        for content in given.parts:
            yield from declared_tensors(name, declared.content, content, stem)


def _column(what: str, items: list[Any], declared: Meta) -> Any:
    """Python's numbers have no width, so they take the declared one. With none, a float is a float32."""
    texts = [isinstance(item, str | bytes) for item in items]
    if any(texts) or (declared.dtype == "string" and not items):
        if not all(texts):
            raise InputError(f"{what} must all be text, or all be numbers")
        return np.array(items, object)
    try:
        array = np.array(items, None if items else np.int64)
    except ValueError:
        array = None
    if array is None or array.ndim != 1 or array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be single numbers of 64 bits or fewer, or text")
    wanted = numpy_dtype(declared.dtype or ("float32" if array.dtype.kind == "f" else "int64"))
    fits = wanted.kind == "f" or (wanted.kind == "i" and array.dtype.kind != "f")
    return array.astype(wanted) if fits else array


def unpacked(container: Container, to_user: Callable[[Any], Any], to_numpy: Callable[[Any], Any]) -> Any:
    parts = list(map(to_user, container.parts))
    if container.kind == "sequence":
        return parts
    if container.kind == "optional":
        return parts[0] if parts else None
    keys, values = map(to_numpy, parts)
    order = np.argsort(keys, kind="stable")
    names, rows = keys[order].tolist(), values[..., order].tolist()
    if values.ndim == 1:
        return dict(zip(names, rows, strict=True))
    return [dict(zip(names, row, strict=True)) for row in rows]
