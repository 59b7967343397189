"""Against the real Paddle, where it is installed."""

from importlib import metadata, util

import pytest

from infermeta.fuzz.fuzzer import fuzz_op
from infermeta.fuzz.isolation import Isolated
from infermeta.fuzz.paddle_ops import Paddle
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.meta import parse_meta

pytestmark = pytest.mark.skipif(
    not util.find_spec("paddle") or metadata.version("paddlepaddle") != "3.3.1",
    reason="these are the faults of paddlepaddle 3.3.1",
)


@pytest.fixture(scope="module")
def findings():
    with Isolated(Paddle()) as child:
        yield lambda op: fuzz_op(DEFAULT, child, f"paddle.{op}", 50, 0).findings


def accepted(found, check):
    return [each.counterexample for each in found if (each.kind, each.check) == ("accepts", check)]


def test_scatter_takes_a_short_index_and_an_empty_axis(findings):
    found = findings("scatter")
    shapes = [
        [parse_meta(call[name]).shape for name in ("index", "updates")]
        for call in accepted(found, "index-length")
    ]
    assert any((0,) < index[:1] < updates[:1] for index, updates in shapes)
    assert accepted(found, "empty-axis")


@pytest.mark.parametrize(("op", "check"), [("gather", "empty-axis"), ("swiglu_grad", "out-grad-shape")])
def test_a_check_that_paddle_lacks(findings, op, check):
    assert accepted(findings(op), check)


@pytest.mark.parametrize("op", ["tanh_grad", "tanh_double_grad"])
def test_a_gradient_op_that_no_file_lists_goes_through_autograd(op):
    with Isolated(Paddle()) as child:
        outcome = fuzz_op(DEFAULT, child, f"paddle.{op}", 10, 0)
    assert outcome.calls > 0
    assert not [finding for finding in outcome.findings if finding.check is None]
