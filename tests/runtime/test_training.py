"""Training programs that Paddle saved, step by step against its own results. examples/training/export.py makes them."""

import json
import pickle

import numpy as np
import pytest

import infermeta as im
from infermeta.support.dtypes import numpy_dtype
from support.command import ROOT, TAGGER, as_json, command, refusal
from support.plans import functions_built

SAVED = ROOT / "examples" / "training"
ADAM, MIXED = SAVED / "adam_steps.json", SAVED / "mixed_steps.json"


def recorded(name, part):
    with np.load(SAVED / f"{name}.npz") as arrays:
        return {key.partition("/")[2]: arrays[key] for key in arrays if key.startswith(f"{part}/")}


@pytest.fixture(scope="module")
def adam():
    return im.compile(im.load(ADAM))


@pytest.mark.parametrize("name", ["adam_steps", "lstm_steps", "mixed_steps"])
def test_ten_steps_give_paddle_s_losses_and_state_with_one_plan(name, monkeypatch):
    graph = im.load(SAVED / f"{name}.json")
    report = im.check(graph)
    assert report.complete and not report.diagnostics
    model, state, built = im.compile(graph), None, functions_built(monkeypatch)
    losses = recorded(name, "loss")
    assert len(losses) == 10
    for step, wanted in losses.items():
        (loss,), state = model.step(recorded(name, step), state)
        np.testing.assert_allclose(loss, wanted, rtol=1e-4, strict=True, err_msg=f"step {step}")
    assert len(built) == 1
    last = recorded(name, "last")
    for variable, array in state.items():
        np.testing.assert_allclose(array, last[variable], rtol=1e-3, atol=1e-5, strict=True, err_msg=variable)


def test_a_step_writes_to_nothing_that_it_is_given(adam):
    feed = recorded("adam_steps", 0)
    _, state = adam.step(feed)
    assert {"linear_0.w_0", "linear_0.w_0_moment1_0", "batch_norm1d_0.w_1"} <= state.keys()
    before = pickle.dumps((feed, state))
    (first,), after = adam.step(feed, state)
    assert pickle.dumps((feed, state)) == before
    assert not any(np.shares_memory(after[name], state[name]) for name in state)
    assert adam.step(feed, state)[0][0] == first != adam.step(feed)[0][0]


def test_what_the_state_lacks_starts_as_stored(adam):
    feed = recorded("adam_steps", 0)
    _, state = adam.step(feed, {"linear_0.w_0_beta1_pow_acc_0": np.float32([0.5])})
    powers = [state[f"{name}_beta1_pow_acc_0"].item() for name in ("linear_0.w_0", "batch_norm1d_0.w_0")]
    assert powers == pytest.approx([0.45, 0.81])


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"linear_0.w0": np.float32(0)}, "state has no linear_0.w0; did you mean linear_0.w_0"),
        ({"learning_rate_0": np.float32(0)}, "only reads it, so give it among the inputs"),
        ({"linear_0.w_0": np.ones((3, 4), "f4")}, r"linear_0.w_0 is float32\[3, 4\], but the model takes"),
        ([np.float32(0)], "the state is a dict of arrays"),
    ],
)
def test_a_state_that_does_not_fit(adam, state, message):
    with pytest.raises(im.InfermetaError, match=message):
        adam.step(recorded("adam_steps", 0), state)


def test_a_value_that_is_given_a_variable_s_name_overwrites_it(tmp_path):
    program = json.loads(MIXED.read_text())
    ops = program["program"]["regions"][0]["blocks"][0]["ops"]
    (fetch,) = [op for op in ops if op["#"] == "1.fetch"]
    name = {"N": "output_name", "AT": {"#": "0.a_str", "D": "rate"}}
    ops.append({"#": "0.shadow_output", "A": [name], "I": fetch["I"], "O": []})
    (tmp_path / "renamed.json").write_text(json.dumps(program))
    graph = im.load(tmp_path / "renamed.json")
    assert graph.updates["rate"] == ("rate", graph.outputs[0])


def test_the_command_goes_on_from_a_saved_state(tmp_path):
    feed, state, out = (tmp_path / f"{name}.npz" for name in ("feed", "state", "out"))
    for step in range(5):
        np.savez(feed, **recorded("mixed_steps", step))
        resume = ("--state", state) if step else ()
        assert command("run", MIXED, "--inputs", feed, *resume, "--save-state", state, "-o", out).err == ""
    with np.load(out) as outputs:
        np.testing.assert_allclose(*outputs.values(), recorded("mixed_steps", "loss")["4"], rtol=1e-4)
    assert "add --save-state" in command("run", MIXED, "--inputs", feed, "-o", out).err

    run = "run", MIXED, "--inputs", feed
    assert "both the outputs and the state" in refusal(*run, "-o", out, "--save-state", out)
    assert "is read by this command" in refusal(*run, "--state", state, "-o", state)
    assert "has no state" in refusal("run", TAGGER, "--save-state", state)
    np.savez(state, master=np.ones(3))
    assert "state.npz: master is float64[3], but the model keeps" in refusal(*run, "--state", state)


def test_a_bfloat16_state_survives_its_file(tmp_path):
    program, feed, state = tmp_path / "wide.json", tmp_path / "feed.npz", tmp_path / "state.npz"
    program.write_text(MIXED.read_text().replace("0.t_f16", "0.t_bf16").replace('"float16"', '"bfloat16"'))
    graph = im.load(program)
    start = {name: array for name, array in recorded("mixed_steps", "last").items() if name in graph.updates}
    np.savez(state, **{name: a.astype("f4") if a.dtype == "f2" else a for name, a in start.items()})
    np.savez(feed, **recorded("mixed_steps", 0), rate=np.float32(0.05))
    for _ in range(2):
        assert command("run", program, "--inputs", feed, "--state", state, "--save-state", state).status == 0
    with np.load(state) as last:
        assert (last["master"] != start["master"]).any()
        np.testing.assert_array_equal(
            last["weight"], last["master"].astype(numpy_dtype("bfloat16")).astype("f4")
        )


def test_the_memory_of_a_step_counts_each_variable_once():
    costs = as_json("check", MIXED, "--input", "x=1,4", "--input", "label=1,1")["costs"]
    # A float16 weight; its master and two moments, and six numbers.
    weight, optimizer = 12 * 2, 3 * 12 * 4 + 6 * 4
    assert costs["parameters"] == 12
    assert (costs["training"]["parameter_bytes"], costs["training"]["optimizer_bytes"]) == (weight, optimizer)
    # At the product's gradient: x, the widened weight, the cotangent, the gradient and the loss.
    peak = 4 * (4 + 12 + 3 + 12 + 1)
    assert costs["peak_bytes"]["at_example"] == peak
    assert costs["training"]["step_bytes"]["at_example"] == weight + optimizer + peak
    rows = command("check", MIXED).out
    assert "optimizer state         168 B" in rows and "peak of all             192 + " in rows
    assert "training" not in as_json("check", TAGGER)["costs"]
