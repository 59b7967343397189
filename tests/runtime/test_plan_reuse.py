"""An op that is called again with a known signature goes straight to its kernels, and gives the same."""

import numpy as np
import pytest

import infermeta as im
from infermeta.runtime import dispatch

A, B = np.arange(6.0).reshape(2, 3), np.arange(6.0).reshape(2, 3) ** 2 + 1


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda a, b: im.ops.prim.subtract(a, b), lambda a, b: a - b),
        (lambda a, b: im.ops.prim.subtract(y=a, x=b), lambda a, b: b - a),
        (lambda a, b: im.ops.prim.subtract(a, y=b), lambda a, b: a - b),
        (lambda a, b: im.ops.prim.concat([a, b], axis=1), lambda a, b: np.hstack([a, b])),
    ],
)
def test_a_second_call_runs_no_rule(monkeypatch, call, expected):
    np.testing.assert_array_equal(call(A, B), expected(A, B))
    monkeypatch.setattr(dispatch, "call_rule", None)
    for a, b in [(B, A), (A[::-1], np.asfortranarray(B))]:
        np.testing.assert_array_equal(call(a, b), expected(a, b))
