"""Each Paddle op that runs gives the values and gradients that Paddle itself gave.

tests/support/paddle_results.py explains the data, and paddle_results/record.py adds to it.
"""

import pytest

import infermeta as im
from infermeta.language.evaluate.rule import Registry
from support.paddle_formulas import HELD_TO_A_FORMULA
from support.paddle_results import FOLDER, arrays_of, assert_as_recorded, read_calls, spelt_out

CALLS = [call for path in sorted(FOLDER.glob("*.jsonl")) for call in read_calls(path)]
NOT_RECORDED = {
    "if": "it takes sub-graphs",
    "rms_norm": "Paddle has no CPU kernel for it",
    "while": "it takes a sub-graph",
}


def calls_with(key):
    calls = [call for call in CALLS if key in call]
    return pytest.mark.parametrize("call", calls, ids=lambda call: f"{call['op']}-{call['id']}")


@pytest.fixture(autouse=True)
def poison(monkeypatch):
    monkeypatch.setenv("INFERMETA_POISON", "1")


@pytest.fixture
def op(call):
    return call["op"]


def outputs_of(call, **replaced):
    inputs = {name: arrays_of(value) for name, value in call["inputs"].items()}
    return spelt_out(getattr(im.ops.paddle, call["op"])(**inputs | replaced, **call["attrs"]))


def gradients_of(call, primals, cotangents):
    """Both it and `primals` are by the name of the input."""
    seeded = [at for at, cotangent in enumerate(call["cotangents"]) if cotangent]

    def function(given):
        outputs = outputs_of(call, **given)
        return [outputs[at] for at in seeded]

    return im.vjp(function, primals)[1](cotangents)[0]


def primals_and_cotangents(call):
    primals = {name: arrays_of(call["inputs"][name]) for name in call["grads"]}
    return primals, arrays_of(list(filter(None, call["cotangents"])))


@pytest.mark.usefixtures("compiling_a_sample")
@calls_with("outputs")
def test_outputs(call):
    assert_as_recorded(outputs_of(call)[: len(call["outputs"])], call["outputs"])


@pytest.mark.usefixtures("compiling_a_sample")
@calls_with("grads")
def test_gradients(call):
    gradients = gradients_of(call, *primals_and_cotangents(call))
    assert_as_recorded([gradients[name] for name in call["grads"]], list(call["grads"].values()))


@pytest.mark.usefixtures("compiling_a_sample")
@calls_with("grads2")
def test_second_gradients(call):
    def first(primals, cotangents):
        gradients = gradients_of(call, primals, cotangents)
        return {name: gradients[name] for name in call["seeds"]}

    seeds = {name: arrays_of(seed) for name, seed in call["seeds"].items()}
    by_input, by_cotangent = im.vjp(first, *primals_and_cotangents(call))[1](seeds)
    assert_as_recorded([[by_input[name] for name in call["grads"]], by_cotangent], call["grads2"])


def test_each_op_that_runs_has_results_or_a_reason():
    registry = Registry()
    ops = [op for op in registry.names("ops") if op.startswith("paddle.") and registry.rule(op).runs]
    recorded = {call["op"] for call in CALLS if "outputs" in call}
    assert {op.removeprefix("paddle.") for op in ops} - recorded - HELD_TO_A_FORMULA == set(NOT_RECORDED)


def test_each_call_is_recorded_under_an_id_of_its_own():
    assert len({(call["op"], call["id"]) for call in CALLS if "outputs" in call}) == len(CALLS)
