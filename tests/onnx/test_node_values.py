"""Runs ONNX's node tests through the backend. Run with -s to see the figures.

The expansions of functions repeat what the other cases test, and are run only with INFERMETA_TEST_ALL=1. That
also compiles every case, and not just a sample.
"""

import re
from collections import Counter
from functools import cache

import numpy as np
import pytest
from onnx.backend.test.runner import Runner

from infermeta import onnx_backend
from infermeta.support.dtypes import GROUPS
from infermeta.support.errors import InfermetaError, UnsupportedError
from support.kernels import TEST_ALL, is_sampled, use_reference
from support.onnx_cases import node_cases

PLAIN_DTYPES = {"bool", "object", *GROUPS["numbers"], *GROUPS["complexes"]}
# No two programs draw the same numbers, so only shapes and dtypes are compared.
RANDOM_CASES = ("test_bernoulli", "test_training_dropout")
# The ops that may refuse to run, even on plain tensors.
NOT_PROMISED = {
    "DequantizePacked",
    "ImageDecoder",
    "RegexFullMatch",
    "StringConcat",
    "StringNormalizer",
    "StringSplit",
    "TfIdfVectorizer",
}
# By a pattern for the names of their cases.
KNOWN_GAPS = {
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "the case counts what a last window has beyond the padding, and onnxruntime does not"
    ),
    "test_dft_inverse(_opset19)?": "where the result is exactly 0, the case expects a rounding error of 2e-7",
    "test_logsoftmax_small_log_probability_.*_expanded(_ver18)?": (
        "before opset 29, the expansion takes the log of a sum that rounds to 1"
    ),
    "test_attention_4d_causal_fp16_expanded": "rounding to float16 at each node leaves 2 of 192 elements 2 ulp off",
}


class WrongValue(Exception):
    pass


def arrays_in(values):
    return [
        item
        for value in values
        if value is not None
        for item in (value if isinstance(value, list) else [value])
    ]


def outline(values):
    return [len(value) if isinstance(value, list) else value is None for value in values]


def must_run(case):
    values = arrays_in([*case.inputs.values(), *case.outputs.values()])
    return (
        case.in_scope
        and all(value.dtype.name in PLAIN_DTYPES for value in values)
        and not case.ops & NOT_PROMISED
    )


def meta_of(value):
    return getattr(value, "shape", None), getattr(value, "dtype", None)


def outcome(case):
    """It is "passed", or with a message "refused", "inexact" where only elements differ, or "wrong"."""
    expected = list(case.outputs.values())
    try:
        outputs = onnx_backend.run_model(case.model, case.inputs)
        if outline(outputs) != outline(expected):
            return "wrong", "the outputs are of other kinds or lengths"
        outputs, expected = arrays_in(outputs), arrays_in(expected)
        if case.name.startswith(RANDOM_CASES):
            outputs, expected = ([np.zeros_like(array) for array in side] for side in (outputs, expected))
        Runner.assert_similar_outputs(expected, outputs, case.rtol, case.atol)
    except UnsupportedError as error:
        return "refused", str(error)
    except InfermetaError as error:
        return "wrong", str(error)
    except AssertionError as error:
        alike = list(map(meta_of, outputs)) == list(map(meta_of, expected))
        return "inexact" if alike else "wrong", " ".join(str(error).split())[:300]
    return "passed", ""


def sampled_outcome(case):
    with pytest.MonkeyPatch.context() as patch:
        if not is_sampled(case.name):
            use_reference(patch)
        return outcome(case)


@cache
def outcomes():
    return [
        (case, *sampled_outcome(case)) for case in node_cases() if TEST_ALL or "_expanded" not in case.name
    ]


def test_no_result_is_wrong():
    print(f"\nof all: {dict(Counter(verdict for _, verdict, _ in outcomes()))}")
    wrong = [
        f"{case.name}: {message}"
        for case, verdict, message in outcomes()
        if verdict in ("wrong", "inexact") and not re.fullmatch("|".join(KNOWN_GAPS), case.name)
    ]
    assert not wrong, "\n".join(wrong)


def test_ordinary_ops_run_on_plain_tensors():
    promised = [(case.name, verdict, message) for case, verdict, message in outcomes() if must_run(case)]
    print(f"\nof those that must run: {dict(Counter(verdict for _, verdict, _ in promised))}")
    refused = [f"{name}: {message}" for name, verdict, message in promised if verdict == "refused"]
    assert len(promised) > 1000
    assert not refused, "\n".join(refused)


@pytest.mark.parametrize(
    "pattern",
    [
        pytest.param(pattern, marks=pytest.mark.xfail(reason=reason, raises=WrongValue, strict=True))
        for pattern, reason in KNOWN_GAPS.items()
    ],
)
def test_known_gap(pattern):
    """A gap that closes must leave the list. A refusal, or a wrong shape or dtype, is not the known gap."""
    verdicts = {case.name: outcome(case) for case in node_cases() if re.fullmatch(pattern, case.name)}
    assert {verdict for verdict, _ in verdicts.values()} == {"inexact"}, verdicts
    raise WrongValue(verdicts)
