"""Tests someone's kernel against a rule."""

from collections.abc import Callable, Iterable

import numpy as np

from infermeta.explore.gradient_check import run
from infermeta.language.evaluate.rule import DEFAULT, Rule
from infermeta.meta import AnyMeta, Meta, OptionalMeta, SequenceMeta
from infermeta.runtime.devices import to_numpy
from infermeta.support.dtypes import PARTS, Array, dtype_name
from infermeta.support.errors import UnsupportedError
from infermeta.testing.faults import usual_tolerance
from infermeta.testing.strategies import Case, breakable_checks, invalid_calls, valid_calls


def check_kernel(
    op: str,
    kernel: Callable[..., object],
    *,
    dtypes: Iterable[object] | None = None,
    refuses: bool = False,
    tolerance: float | None = None,
    examples: int = 100,
) -> None:
    """Raises an AssertionError, with a shrunk call, where the kernel and the op's rule disagree.

    The kernel is called with the op's inputs and attributes in order, and gives an array or a sequence of them. They
    must have the rule's shapes and dtypes, and the values of its `compute` if it has one. With `refuses`, the kernel
    must also raise an error for every call that the rule refuses.
    """
    calls = valid_calls(op, dtypes=dtypes)
    from hypothesis import HealthCheck, Phase, given, settings

    options = settings(
        max_examples=examples,
        deadline=None,
        database=None,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )

    # The op itself may be run by the very kernel that is under test.
    rule = (DEFAULT.without_kernels() if DEFAULT.kernels() else DEFAULT).rule(op)

    @options
    @given(calls)
    def agrees(case: Case) -> None:
        _compare(rule, case, kernel, tolerance)

    agrees()
    if refuses and breakable_checks(op):

        @options
        @given(invalid_calls(op))
        def raises(case: Case) -> None:
            try:
                kernel(*case.arguments.values())
            except Exception:
                return
            raise AssertionError(f"the kernel accepts {case.given}, which breaks the check {case.breaks}")

        raises()


def _compare(rule: Rule, case: Case, kernel: Callable[..., object], tolerance: float | None) -> None:
    arguments = tuple([tuple(value) if type(value) is list else value for value in case.arguments.values()])
    try:
        # First, since the kernel may write to its inputs.
        values = iter([value for value in run(rule, arguments) if value is not None] if rule.runs else [])
    except UnsupportedError:
        values = iter([])
    results, metas = _spelt_out(kernel(*case.arguments.values())), case.outputs or []
    wanted = [(tensor, next(values, None)) for meta in metas for tensor in _tensors(case, meta)]
    if len(results) != len(wanted):
        raise AssertionError(
            f"for {case.given} the kernel gives {len(results)} arrays, and the rule {len(wanted)}"
        )
    for at, (result, (meta, value)) in enumerate(zip(results, wanted, strict=True)):
        meta = meta if value is None else Meta(value.shape, value.dtype)
        if not fits(result, meta):
            mine = Meta(result.shape, result.dtype)
            raise AssertionError(
                f"for {case.given} the kernel's result {at} is {mine}, but the rule says {meta}"
            )
        if value is not None:
            dtype = dtype_name(value.dtype)
            allowed = usual_tolerance(dtype) if tolerance is None else tolerance
            wide = complex if dtype in PARTS else float
            message = f"result {at} for {case.arguments}"
            np.testing.assert_allclose(
                result.astype(wide), value.astype(wide), allowed, allowed, err_msg=message
            )


def _tensors(case: Case, meta: AnyMeta | None) -> tuple[Meta, ...]:
    """One for each array that a kernel gives for the output."""
    if meta is None or isinstance(meta, Meta):
        return () if meta is None else (meta,)
    if isinstance(meta, SequenceMeta) and meta.items is not None:
        return meta.items
    if isinstance(meta, OptionalMeta) and meta.present is not None:
        return _tensors(case, meta.content if meta.present else None)
    raise UnsupportedError(f"for {case.given} the rule of {case.op} does not say how many arrays it gives")


def _spelt_out(result: object) -> list[Array]:
    if isinstance(result, list | tuple):
        return [array for item in result for array in _spelt_out(item)]
    return [] if result is None else [result if isinstance(result, np.ndarray) else to_numpy(result)]


def fits(array: Array, meta: Meta) -> bool:
    """A size that the data fixes, or that the rule leaves unknown, may be any."""
    shape = array.shape if meta.static_shape is None else meta.static_shape
    same_sizes = len(shape) == array.ndim and all(
        dim in (-1, size) for dim, size in zip(shape, array.shape, strict=True)
    )
    return same_sizes and meta.dtype in (None, dtype_name(array.dtype))
