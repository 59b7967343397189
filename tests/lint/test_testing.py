import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, find, given, settings

import infermeta as im
from infermeta.testing import check_kernel, invalid_calls, valid_calls
from support.rule_text import load_rules

QUICK = settings(
    max_examples=25, deadline=None, database=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
RULES = """
ops:
  pick:
    inputs: {x: [float64], index: [int64]}
    require:
      - {id: ranks, that: x.rank == 2 and index.rank == 1}
      - use: indexable(x, 0, index)
    data:
      x: {above: "0"}
      index: {indexes: "x.shape[0]", min: "0"}
    outputs:
      out: {shape: "index.shape + x.shape[1:]", dtype: float64}
    compute:
      out: prim.log(prim.take(x, index, 0))
"""


@pytest.fixture(autouse=True)
def rules(tmp_path):
    load_rules(tmp_path, RULES)


def metas(case):
    return {name: im.Meta(value.shape, value.dtype) for name, value in case.arguments.items()}


def test_valid_calls_are_accepted_and_keep_to_the_domains():
    @QUICK
    @given(valid_calls("demo.pick"))
    def check(case):
        x, index = case.arguments.values()
        assert im.infer(case.op, **metas(case)).outputs == case.outputs
        assert (x > 0).all() and (index >= 0).all() and (index < len(x)).all()

    check()


@pytest.mark.parametrize(
    "wanted",
    [
        lambda x, y: x.ndim == 0 and y.ndim > 0,
        lambda x, y: x.size == 0,
        lambda x, y: x.ndim == y.ndim and x.shape != y.shape,
        lambda x, y: x.dtype == np.int32,
    ],
    ids=["0-D", "empty", "broadcast", "dtype"],
)
def test_valid_calls_reach_the_edges(wanted):
    patient = settings(QUICK, max_examples=400, phases=[Phase.generate])
    case = find(valid_calls("prim.add"), lambda case: wanted(*case.arguments.values()), settings=patient)
    assert np.add(*case.arguments.values()).shape == case.outputs[0].shape


@pytest.mark.parametrize("check", ["ranks", "empty-axis", "dtype"])
def test_invalid_calls_break_the_named_check(check):
    @QUICK
    @given(invalid_calls("demo.pick", check))
    def refused(case):
        with pytest.raises(im.RuleError) as raised:
            im.infer(case.op, **metas(case))
        assert raised.value.check == case.breaks == check

    refused()


def test_an_unknown_check_names_those_that_there_are():
    with pytest.raises(im.InputError, match=r"did you mean ranks.*empty-axis, index-range, ranks"):
        invalid_calls("demo.pick", "rank")


def test_a_right_kernel_passes():
    check_kernel("demo.pick", lambda x, index: np.log(x[index]), examples=20)
    check_kernel("demo.pick", im.ops.demo.pick, refuses=True, examples=20)


@pytest.mark.parametrize(
    ("kernel", "complaint"),
    [
        (lambda x, index: np.log(x[index]).astype("float32"), "but the rule says float64"),
        (lambda x, index: np.log(x[index])[None], "but the rule says"),
        (lambda x, index: np.log1p(x[index]), "Not equal"),
        (lambda x, index: [], "gives 0 arrays"),
    ],
    ids=["dtype", "shape", "value", "count"],
)
def test_a_wrong_kernel_fails(kernel, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_kernel("demo.pick", kernel)


def test_a_kernel_that_refuses_too_little_fails():
    with pytest.raises(AssertionError, match="the kernel accepts"):
        check_kernel("demo.pick", lambda x, index: np.log(x[index]), refuses=True)


def test_a_kernel_gives_a_sequence_as_its_arrays():
    check_kernel("onnx.SequenceConstruct", lambda inputs: inputs, examples=5)
    with pytest.raises(AssertionError, match="the kernel gives 0 arrays"):
        check_kernel("onnx.SequenceConstruct", lambda inputs: [], examples=5)
