"""The search ops around tiny sub-graphs, against onnxruntime."""

import itertools

import numpy as np
import onnx
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as errors

import infermeta as im
from infermeta.onnx_backend import read_model
from support.onnx_text import number
from support.runtime_nodes import session

# Logits of [batch, length, 5], and a cache of [batch, 1, length, 5], from the ids alone.
EMBEDDING = """
    table = Constant<value = float[5, 5] {0,1,2,3,-9, 1,2,3,0,-9, 2,3,0,1,-9, 3,0,1,2,-9, 0,0,0,0,-9}>()
    second = Constant<value_ints = [1]>()
    logits = Gather(table, input_ids)
    cache = Unsqueeze(logits, second)
"""
GPT = f"""decoder = step (int32[b, s] input_ids, int32[b, s] position_ids, int32[b, t] attention_mask,
    float[2, b, 1, p, 5] past_0)
    => (float[b, s, 5] logits, float[2, b, 1, t, 5] present_0) {{ {EMBEDDING}
    first = Constant<value_ints = [0]>()
    half = Unsqueeze(cache, first)
    both = Concat<axis = 0>(half, half)
    present_0 = Concat<axis = 3>(past_0, both)
}}"""
WHISPER = f"""
encoder = start (float[b, 1, 5] encoder_input_ids, int32[b, s] decoder_input_ids)
    => (float[b, s, 5] logits, float[b, 1, 5] encoder_hidden_states, float[b, 1, s, 5] present_key_self_0,
        float[b, 1, s, 5] present_value_self_0, float[b, 1, 1, 5] present_key_cross_0,
        float[b, 1, 1, 5] present_value_cross_0) {{
    input_ids = Identity(decoder_input_ids) {EMBEDDING}
    encoder_hidden_states = Identity(encoder_input_ids)
    present_key_self_0 = Identity(cache)  present_value_self_0 = Identity(cache)
    present_key_cross_0 = Unsqueeze(encoder_input_ids, second)
    present_value_cross_0 = Unsqueeze(encoder_input_ids, second)
}},
decoder = step (int32[b, 1] input_ids, float[b, 1, p, 5] past_key_self_0, float[b, 1, p, 5] past_value_self_0,
                float[b, 1, 1, 5] past_key_cross_0, float[b, 1, 1, 5] past_value_cross_0)
    => (float[b, 1, 5] logits, float[b, 1, t, 5] present_key_self_0,
        float[b, 1, t, 5] present_value_self_0) {{ {EMBEDDING}
    present_key_self_0 = Concat<axis = 2>(past_key_self_0, cache)
    present_value_self_0 = Concat<axis = 2>(past_value_self_0, cache)
}}"""
TOKENS = "eos_token_id = 4, pad_token_id = 4"
SEARCHES = {
    "greedy": ("int32[n, k] x", "y", f"GreedySearch<{TOKENS}, {GPT}>(x, most, least, penalty)"),
    "sampling": ("int32[n, k] x", "y", f"Sampling<{TOKENS}, top_p = 0.5, {GPT}>(x, most, least, penalty)"),
    "beams": (
        "int32[n, k] x",
        "y, best, all",
        f"BeamSearch<{TOKENS}, {GPT}>(x, most, least, three, two, penalty, penalty)",
    ),
    "whisper": (
        "int32[n, k] x, float[n, 1, 5] audio",
        "y, best, all",
        f"WhisperBeamSearch<{TOKENS}, decoder_start_token_id = 0, {WHISPER}>"
        '(audio, most, least, three, two, penalty, penalty, "", "", "", x)',
    ),
}


def model_of(inputs, outputs, search):
    return onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 17, "com.microsoft": 1]> search ({inputs}) => ({outputs})
        <int32[1] most = {{6}}, int32[1] least = {{1}}, int32[1] three = {{3}}, int32[1] two = {{2}},
        float[1] penalty = {{1}}>
        {{ {outputs} = com.microsoft.{search} }}"""
    )


@pytest.mark.parametrize("name", SEARCHES)
def test_the_shapes_and_the_contract_of_a_search_are_those_of_real_runs(name):
    model = model_of(*SEARCHES[name])
    report, running = im.check(read_model(model)), session(model)
    assert not report.diagnostics
    verdicts = set()
    for n, k in itertools.product([1, 2], [1, 3, 6]):
        feeds = {"x": np.ones((n, k), np.int32), "audio": np.ones((n, 1, 5), np.float32)}
        sizes = {"n": n, "k": k}
        verdicts.add(accepted := all(number(guard, sizes) for guard in report.constraints))
        feeds = {each.name: feeds[each.name] for each in model.graph.input}
        if not accepted:
            with pytest.raises((errors.Fail, errors.RuntimeException), match="max_length"):
                running.run(None, feeds)
            continue
        for output, result in zip(model.graph.output, running.run(None, feeds), strict=True):
            meta = report.values[output.name]
            assert (tuple(number(dim, sizes) for dim in meta.shape), meta.dtype) == (
                result.shape,
                result.dtype.name,
            )
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("Concat<axis = 3>", "Concat<axis = 4>", "other-axes"),
        ("int32[b, s] position_ids, ", "", "decoder-signature"),
    ],
)
def test_a_fault_in_the_decoder_is_found(old, new, code):
    inputs, outputs, search = SEARCHES["greedy"]
    report = im.check(read_model(model_of(inputs, outputs, search.replace(old, new))))
    assert report.diagnostics[0].code == code
