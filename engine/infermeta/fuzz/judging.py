"""Holds a framework's answer to one call against the rule's."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from infermeta.explore.calls import OpCall
from infermeta.explore.gradient_check import run
from infermeta.fuzz.framework import Framework, Request, Result, Returned
from infermeta.fuzz.isolation import Answer
from infermeta.language.evaluate.infer import infer_call
from infermeta.language.evaluate.tensor import Arguments, leaves
from infermeta.meta import AnyMeta, MapMeta, Meta, OptionalMeta, SequenceMeta, raw_meta
from infermeta.support.dtypes import PARTS
from infermeta.support.errors import InfermetaError, RuleError, UnsupportedError

NO_KERNEL = "no-kernel"
# By the narrowest float in the call. Frameworks keep float attributes in 32 bits, whatever the tensors have.
_TOLERANCES = {"float16": 3e-2, "float32": 1e-3, "float64": 1e-5}
_MAX_REASON = 240


class Difference(NamedTuple):
    """Differences of one kind and `cause` are one finding."""

    kind: str
    message: str
    cause: str = ""


def judge(framework: Framework[Request], call: OpCall, data: Arguments, answer: Answer) -> Difference | None:
    """Raises an UnsupportedError where the data turns out to be one that the rule's compute refuses."""
    name = framework.name
    if answer.error is not None:
        if framework.no_kernel.search(answer.error):
            return Difference(NO_KERNEL, answer.error)
        if call.breaks is not None:
            return None
        _computed(call, data)
        reason = framework.reason(answer.error)[:_MAX_REASON]
        cause = re.sub(r"\[[-\d, ]*\]|\{[-\d, ]*\}|-?\d+", "", reason)[:60]
        return Difference("refuses", f"{name} refuses a call that the rule accepts: {reason}", cause)
    if call.breaks is not None:
        outcome = answer.death or f"gives {', '.join(map(_described, answer.results or ()))}"
        return Difference("dies" if answer.death else "accepts", f"{name} {outcome}, but {_refusal(call)}")
    values = _computed(call, data)
    if answer.results is None:
        return Difference("dies", f"{name} {answer.death} on a call that the rule accepts")
    return _compare(framework, call, values, answer.results)


def _refusal(call: OpCall) -> str:
    try:
        infer_call(call.rule, call.arguments)
    except RuleError as error:
        return f"the rule refuses the call: {error.reason}"
    raise AssertionError("a refused call is refused again")


def _computed(call: OpCall, data: Arguments) -> list[NDArray[np.generic] | None] | None:
    if not (call.rule.runs and call.can_run()):
        return None
    try:
        return run(call.rule, data)
    except UnsupportedError:
        return None
    except (InfermetaError, IndexError) as error:
        raise UnsupportedError(f"the drawn data does not suit the op: {error}") from None


def _compare(
    framework: Framework[Request],
    call: OpCall,
    values: list[NDArray[np.generic] | None] | None,
    results: list[Returned],
) -> Difference | None:
    rule, metas = call.rule, call.outputs or []
    stated = [(at, meta, values[at] if values else None) for at, meta in enumerate(metas)]
    if len(results) < len(stated) and None not in results:
        # The framework leaves out what is absent, or else its last outputs.
        stated = [entry for entry in stated if entry[1] is not None]
    limit = framework.quirks.outputs.get(framework.short_name(rule))
    listed = any(output.is_list for output in rule.outputs)
    if limit is None and listed and len(results) != len(stated):
        return Difference(
            "shape", f"{framework.name} gives {len(results)} tensors, and the rule {len(stated)}"
        )
    settings = framework.quirks.any_values.get(framework.short_name(rule))
    any_values = settings is not None and all(call.given.get(key) == value for key, value in settings.items())
    dtypes = {
        PARTS.get(meta.dtype or "", meta.dtype) for meta in leaves((call.arguments, tuple(metas)), Meta)
    }
    tolerance = max([share for dtype, share in _TOLERANCES.items() if dtype in dtypes], default=0.0)
    for (at, meta, value), result in zip(stated[:limit], results, strict=False):
        label = f"output {at}" if listed else rule.output_names[at]
        if value is not None:
            meta = Meta(value.shape, value.dtype)
        elif isinstance(meta, Meta) and meta.value and all(type(v) in (int, bool) for v in meta.value):
            value = np.array(meta.value).reshape(meta.static_shape or ())
        if kind := _misfit(meta, result):
            message = f"{framework.name} gives {_described(result)} as {label}, and the rule {meta}"
            return Difference(kind, message, "" if listed else label)
        if value is None or any_values or not isinstance(result, Result) or result.elements is None:
            continue
        if (place := _first_apart(value, result.elements, tolerance)) is not None:
            theirs, ours = result.elements[place].item(), value[place].item()
            message = f"{framework.name} gives {theirs} at {list(place)} of {label}, and the rule {ours}"
            return Difference("value", message, "" if listed else label)
    return None


def _misfit(meta: AnyMeta | None, result: Returned) -> str | None:
    """The kind of difference. A size that the rule leaves open may be any."""
    if meta is None:
        return None
    if isinstance(meta, OptionalMeta):
        return _misfit(meta.content, result) if result is not None else "shape" if meta.present else None
    if isinstance(meta, MapMeta):
        # A map comes as its values. Equal keys make it smaller.
        row = Meta([-1], meta.values.dtype)
        return _misfit(row if meta.length is None else SequenceMeta(row, meta.length), result)
    if isinstance(meta, SequenceMeta):
        if type(result) is not list or (type(meta.length) is int and meta.length not in (-1, len(result))):
            return "shape"
        return next(filter(None, map(_misfit, meta.items or [meta.element] * len(result), result)), None)
    if not isinstance(result, Result):
        return "shape"
    shape = result.shape if meta.static_shape is None else meta.static_shape
    pairs = zip(shape, result.shape, strict=False)
    if len(shape) != len(result.shape) or any(dim not in (-1, size) for dim, size in pairs):
        return "shape"
    return None if meta.dtype in (None, result.dtype) else "dtype"


def _first_apart(
    value: NDArray[np.generic], elements: NDArray[np.generic], tolerance: float
) -> tuple[int, ...] | None:
    if value.dtype.kind in "fc":
        wide = np.complex128 if value.dtype.kind == "c" else np.float64
        ours, theirs = value.astype(wide), elements.astype(wide)
        alike = np.isclose(ours, theirs, tolerance, tolerance, equal_nan=True)
    else:
        alike = value == elements
    return None if alike.all() else tuple(np.argwhere(~alike)[0].tolist())


def _described(result: Returned) -> str:
    if isinstance(result, Result):
        return str(raw_meta(result.shape, result.dtype))
    return "nothing" if result is None else f"sequence({', '.join(map(_described, result))})"
