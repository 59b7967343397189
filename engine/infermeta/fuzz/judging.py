"""Holds a framework's answer to one call against the rule's."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from infermeta.explore.calls import OpCall
from infermeta.explore.gradient_check import run
from infermeta.fuzz import scripts
from infermeta.fuzz.framework import UNTOLD, Framework, Request, Result, Returned
from infermeta.fuzz.isolation import Answer
from infermeta.fuzz.unknown_dims import has_unknown_dim
from infermeta.language.evaluate.infer import infer_call
from infermeta.language.evaluate.tensor import Arguments, leaves
from infermeta.meta import AnyMeta, MapMeta, Meta, OptionalMeta, SequenceMeta, raw_meta
from infermeta.support.dtypes import PARTS
from infermeta.support.errors import InfermetaError, RuleError, UnsupportedError

# Two kinds that are counted, and are no findings.
NO_KERNEL, IMPRECISE = "no-kernel", "imprecise"
# By the narrowest float in the call. Frameworks keep float attributes in 32 bits, whatever the tensors have.
_TOLERANCES = {"float16": 3e-2, "float32": 1e-3, "float64": 1e-5}
_MAX_REASON = 240


class Difference(NamedTuple):
    """Differences of one kind and `cause` are one finding. `claim` is what a script asserts of the results."""

    kind: str
    message: str
    cause: str = ""
    claim: str | None = None


class _Output(NamedTuple):
    """`at` is its place among the rule's outputs, and `source` how a script writes the framework's `result`."""

    at: int
    label: str
    cause: str
    result: Returned
    source: str


class _Misfit(NamedTuple):
    kind: str
    claim: str


def judge(framework: Framework[Request], call: OpCall, data: Arguments, answer: Answer) -> Difference | None:
    """Raises an UnsupportedError where the data turns out to be one that the rule's compute refuses."""
    difference = _verdicts(framework, call, answer)
    if call.breaks is not None or (difference and difference.kind == NO_KERNEL):
        return difference
    values = _computed(call, data)
    return difference or _compare(framework, call, values, answer.results or [])


def judge_static(
    framework: Framework[Request], call: OpCall, view: OpCall, answer: Answer
) -> Difference | None:
    """The framework got the `view`, which hides parts of the `call`. So its answer must hold for that call too."""
    difference = _verdicts(framework, view, answer)
    if difference is None and view.breaks is None:
        difference = _compare_static(framework, call, view, answer.results or [])
    if difference and has_unknown_dim(view) and view.breaks is None:
        hidden = [f"{name}={text}" for name, text in call.given.items() if text != view.given[name]]
        return difference._replace(message=f"{difference.message} (-1 may stand for {' '.join(hidden)})")
    return difference


def _verdicts(framework: Framework[Request], call: OpCall, answer: Answer) -> Difference | None:
    """None if both take the call, or both refuse it."""
    name = framework.name
    if answer.error is not None:
        if framework.no_kernel.search(answer.error):
            return Difference(NO_KERNEL, answer.error)
        if call.breaks is not None:
            return None
        reason = framework.reason(answer.error)[:_MAX_REASON]
        cause = re.sub(r"\[[-\d, ]*\]|\{[-\d, ]*\}|-?\d+", "", reason)[:60]
        return Difference("refuses", f"{name} refuses a call that the rule accepts: {reason}", cause)
    if call.breaks is not None:
        outcome = answer.death or f"gives {', '.join(map(_described, answer.results or ())) or 'nothing'}"
        return Difference("dies" if answer.death else "accepts", f"{name} {outcome}, but {_refusal(call)}")
    if answer.death is not None:
        return Difference("dies", f"{name} {answer.death} on a call that the rule accepts")
    return None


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


def _paired(
    framework: Framework[Request], call: OpCall, results: list[Returned]
) -> list[_Output] | Difference:
    """The results that are compared, each with its output of the rule."""
    rule, metas = call.rule, call.outputs or []
    places = list(range(framework.quirks.intermediates.get(framework.short_name(rule), 0), len(metas)))
    if len(results) < len(places) and None not in results:
        # The framework leaves out what is absent, or else its last outputs.
        places = [at for at in places if metas[at] is not None]
    limit = framework.quirks.outputs.get(framework.short_name(rule))
    listed = any(output.is_list for output in rule.outputs)
    if limit is None and listed and len(results) != len(places):
        message = f"{framework.name} gives {len(results)} tensors, and the rule {len(places)}"
        return Difference("shape", message, claim=f"len(results) == {len(places)}")
    return [
        _Output(at, label, "" if listed else label, result, f"results[{position}]")
        for position, (at, result) in enumerate(zip(places[:limit], results, strict=False))
        for label in [f"output {at}" if listed else rule.output_names[at]]
    ]


def _compare_static(
    framework: Framework[Request], call: OpCall, view: OpCall, results: list[Returned]
) -> Difference | None:
    """A dim is right if it is -1 or the size in the real call. Where that hangs on data, only -1 is."""
    outputs, imprecise = _paired(framework, call, results), None
    if isinstance(outputs, Difference):
        return outputs
    real, stated = call.outputs or [], view.outputs or []
    if len(stated) != len(real):
        stated = real
    for at, label, cause, result, source in outputs:
        meta, shown = real[at], stated[at]
        if not isinstance(meta, Meta) or result == UNTOLD:
            continue
        message = f"{framework.name} gives {_described(result)} as {label}, and the rule {shown}"
        if not isinstance(result, Result):
            return Difference("shape", message, cause, framework.presence_source(source))
        if (shape := meta.static_shape) is not None and not _covers(result.shape, shape):
            return Difference("shape", message, cause, scripts.may_have_shape(source, shape))
        if misfit := _other_dtype(framework, meta, result, source):
            return Difference(misfit.kind, message, cause, misfit.claim)
        if isinstance(shown, Meta) and not _covers(shown.static_shape or (), result.shape) and shown.shape:
            imprecise = Difference(IMPRECISE, message)
    return imprecise


def _covers(loose: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    return len(loose) == len(shape) and all(dim in (-1, size) for dim, size in zip(loose, shape, strict=True))


def _compare(
    framework: Framework[Request],
    call: OpCall,
    values: list[NDArray[np.generic] | None] | None,
    results: list[Returned],
) -> Difference | None:
    rule, metas, outputs = call.rule, call.outputs or [], _paired(framework, call, results)
    if isinstance(outputs, Difference):
        return outputs
    settings = framework.quirks.any_values.get(framework.short_name(rule))
    any_values = settings is not None and all(call.given.get(key) == value for key, value in settings.items())
    dtypes = {
        PARTS.get(meta.dtype or "", meta.dtype) for meta in leaves((call.arguments, tuple(metas)), Meta)
    }
    tolerance = max([share for dtype, share in _TOLERANCES.items() if dtype in dtypes], default=0.0)
    for at, label, cause, result, source in outputs:
        meta, value = metas[at], values[at] if values else None
        if value is not None:
            meta = Meta(value.shape, value.dtype)
        elif isinstance(meta, Meta) and meta.value and all(type(v) in (int, bool) for v in meta.value):
            value = np.array(meta.value).reshape(meta.static_shape or ())
        if misfit := _misfit(framework, meta, result, source):
            message = f"{framework.name} gives {_described(result)} as {label}, and the rule {meta}"
            return Difference(misfit.kind, message, cause, misfit.claim)
        if value is None or any_values or not isinstance(result, Result) or result.elements is None:
            continue
        if (place := _first_apart(value, result.elements, tolerance)) is not None:
            theirs, ours = result.elements.item(place), value.item(place)
            message = f"{framework.name} gives {theirs} at {list(place)} of {label}, and the rule {ours}"
            return Difference("value", message, cause, scripts.has_element(source, place, ours, tolerance))
    return None


def _misfit(
    framework: Framework[Request], meta: AnyMeta | None, result: Returned, source: str
) -> _Misfit | None:
    """A size that the rule leaves open may be any."""
    if meta is None or (isinstance(meta, OptionalMeta) and result is None and not meta.present):
        return None
    if isinstance(meta, OptionalMeta):
        return _misfit(framework, meta.content, result, source)
    if isinstance(meta, MapMeta):
        # A map comes as its values. Equal keys make it smaller.
        row = Meta([-1], meta.values.dtype)
        return _misfit(
            framework, row if meta.length is None else SequenceMeta(row, meta.length), result, source
        )
    if isinstance(meta, SequenceMeta):
        if type(result) is not list:
            return _Misfit("shape", f"isinstance({source}, list)")
        if type(meta.length) is int and meta.length not in (-1, len(result)):
            return _Misfit("shape", f"len({source}) == {meta.length}")
        pairs = enumerate(zip(meta.items or [meta.element] * len(result), result, strict=False))
        return next(filter(None, (_misfit(framework, *pair, f"{source}[{at}]") for at, pair in pairs)), None)
    if not isinstance(result, Result):
        return _Misfit("shape", framework.presence_source(source))
    if meta.static_shape is not None and not _covers(meta.static_shape, result.shape):
        return _Misfit("shape", scripts.has_shape(source, meta.static_shape))
    return _other_dtype(framework, meta, result, source)


def _other_dtype(framework: Framework[Request], meta: Meta, result: Result, source: str) -> _Misfit | None:
    if meta.dtype is None or meta.dtype == result.dtype:
        return None
    return _Misfit("dtype", f"{source}.dtype == {framework.dtype_source(meta.dtype)}")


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
