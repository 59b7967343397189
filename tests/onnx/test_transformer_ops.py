"""onnxruntime's transformer ops, with each option of its CPU kernels, against those kernels."""

import math

import numpy as np
import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from support.runtime_nodes import (
    assert_alike,
    floats,
    ints,
    levels,
    node,
    our_results,
    report_of,
    session,
    their_results,
)

THEIR_ERRORS = (errors.Fail, errors.InvalidArgument, errors.RuntimeException)


def halves(case):
    return case.but(**{name: x.astype(np.float16) for name, x in case.feeds.items() if x.dtype == np.float32})


def positions(value):
    return ints(value, np.int64)


def scale(*shape):
    return np.array(np.abs(floats(*shape, scale=0.01)) + 0.005, np.float32)


ATTENTION = node("Attention", 2, input=floats(2, 3, 5), weights=floats(5, 24), bias=floats(24), num_heads=2)
QUANTIZED = node(
    "QAttention", 2, input=levels(2, 3, 5), weight=levels(5, 24), bias=floats(24), input_scale=scale(),
    weight_scale=scale(), num_heads=2,
)  # fmt: skip
HEADS = node(
    "MultiHeadAttention", 4, query=floats(4, 3, 12), key=floats(4, 5, 12), value=floats(4, 5, 12), num_heads=2,
    mask_filter_value=-2.0,
)  # fmt: skip
PAST = {"past_key": floats(4, 2, 9, 6), "past_value": floats(4, 2, 9, 6)}
STEP = {
    "query": floats(4, 1, 12),
    "key": floats(4, 1, 12),
    "value": floats(4, 1, 12),
    "bias": floats(36),
    **PAST,
}
STEP |= {"past_sequence_length": ints([4])}
BEAMS = {"cache_indirection": levels(2, 2, 9, dtype=np.int32) % 2}
CROSS = {"key": floats(4, 2, 5, 6), "value": floats(4, 2, 5, 6), "bias": floats(36)}
DECODER = node(
    "DecoderMaskedMultiHeadAttention", 4, **STEP, num_heads=2, past_present_share_buffer=1, output_qk=1
)
ANGLES = {"cos_cache": floats(20, 8), "sin_cache": floats(20, 8)}
ROTARY = node(
    "RotaryEmbedding", input=floats(2, 3, 32), position_ids=positions([[5, 0, 19], [1, 2, 3]]), **ANGLES
)
SECTIONS = ROTARY._replace(op="MRotaryEmbedding").but(
    position_ids=levels(3, 2, 3, dtype=np.int64) % 20, mrope_section=[4, 3, 1], num_heads=2
)


def grouped(batch, length, cached, total, last=None, width=16, **more):
    return node(
        "GroupQueryAttention", 3, query=floats(batch, length, 4 * width), key=floats(batch, length, 2 * width),
        value=floats(batch, length, 2 * width), past_key=floats(batch, 2, cached, width),
        past_value=floats(batch, 2, cached, width), seqlens_k=ints(last or [total - 1] * batch),
        total_sequence_length=ints(total), num_heads=4, kv_num_heads=2,
    ).but(**more)  # fmt: skip


def quantized_cache(case, bits, kind, shape):
    past = case.given["past_key"].shape
    cache = {
        name: levels(*past[:3], past[3] * bits // 8, dtype=np.int8 if bits == 8 else np.uint8)
        for name in ("past_key", "past_value")
    }
    size = 1 if bits == 8 else 16
    scales = {"k_scale": scale(*shape) * size, "v_scale": scale(*shape) * size}
    return case.but(**cache, **scales, k_quant_type=kind, v_quant_type=kind, kv_cache_bit_width=bits)


TURNED = {**ANGLES, "do_rotary": 1}
SLIDING = {"sliding_window_cache": 1, "local_window_size": 3}
NO_KEYS = {"key": floats(1, 0, 32), "value": floats(1, 0, 32)}
SKIP = node("SkipLayerNormalization", 4, input=floats(2, 3, 8), skip=floats(2, 3, 8), gamma=floats(8))
WORDS = {"input_ids": ints([[1, 6, 0], [2, 2, 5]]), "mask": ints([[1, 0, 1], [1, 1, 1]])}
SEGMENTS = ints([[0, 1, 1], [1, 0, 0]])
EMBED = node(
    "EmbedLayerNormalization", 3, **WORDS, word_embedding=floats(7, 8), position_embedding=floats(4, 8),
    gamma=floats(8), beta=floats(8),
)  # fmt: skip
TABLES = ("word_embedding", "position_embedding", "segment_embedding", "gamma", "beta")
LINEAR = node(
    "LinearAttention", 2, query=floats(2, 5, 6), key=floats(2, 5, 6, scale=0.4), value=floats(2, 5, 28),
    past_state=floats(2, 4, 3, 7), decay=-abs(floats(2, 5, 4)), beta=floats(2, 5, 4, scale=0.4), q_num_heads=2,
    kv_num_heads=4,
)  # fmt: skip
DELTA = node(
    "GatedDeltaNet", 3, query=floats(6, 2, 3), key=floats(6, 2, 3, scale=0.4), value=floats(6, 4, 5),
    decay=-abs(floats(6, 4)), beta=floats(6, 4, scale=0.4), initial_state=floats(3, 4, 5, 3),
)  # fmt: skip
CAPTURE = {"capture_count": ints([1, 2, 9]), "state_update_capacity": 3}
CONV = node("CausalConvWithState", 2, input=floats(2, 6, 5), weight=floats(6, 1, 3), bias=floats(6))
VARLEN = node(
    "VarlenCausalConvWithState", 3, input=floats(7, 6), weight=floats(6, 1, 3),
    cumulative_sequence_length=ints([0, 1, 1, 7]), initial_state=floats(3, 6, 2),
)  # fmt: skip
EXPERTS = node(
    "MoE", input=floats(2, 3, 8), router_probs=floats(6, 5), fc1_experts_weights=floats(5, 4, 8),
    fc1_experts_bias=floats(5, 4), fc2_experts_weights=floats(5, 8, 4), fc2_experts_bias=floats(5, 8), k=2,
)  # fmt: skip
SWIGLU = {"activation_type": "swiglu", "swiglu_fusion": 1}
ROUTER = node(
    "MoEGroupRouter", logits=floats(2, 3, 12), expert_bias=floats(12), top_k=3, n_group=4, topk_group=2
)


def quantized_experts(bits, block=None, fusion=2, zero_points=False, **more):
    given = {
        "input": floats(6, 32),
        "router_probs": floats(6, 5),
        "expert_weight_bits": bits,
        "block_size": block,
    }
    for name, rows, columns in (("fc1", 64 * fusion, 32), ("fc2", 32, 64)):
        shape = (5, rows, columns // block) if block else (5, rows)
        given[f"{name}_experts_weights"] = levels(5, rows, columns * bits // 8)
        given[f"{name}_scales"] = scale(*shape) * 64 / 2**bits
        given[f"{name}_experts_bias"] = floats(5, rows)
        given[f"{name}_zero_points"] = levels(*shape[:-1], -(-shape[-1] * bits // 8)) if zero_points else None
    return node("QMoE", **given, k=2, **(SWIGLU if fusion == 2 else {})).but(**more)


CASES = {
    "attention": ATTENTION,
    "attention, wider values": ATTENTION.but([0], qkv_hidden_sizes=[6, 6, 12], bias=None, scale=0.3),
    "attention, causal past": ATTENTION.but(past=floats(2, 2, 2, 7, 4), unidirectional=1),
    "attention, bias": ATTENTION.but(attention_bias=floats(1, 2, 3, 3), scale=0.0),
    "attention, ends": ATTENTION.but(mask_index=ints([2, 0])),
    "attention, ends and starts": ATTENTION.but(mask_index=ints([3, 2, 1, 0])),
    "attention, offsets": ATTENTION.but(mask_index=ints([2, 1, 0, 3, 6, 0, 3, 6])),
    "attention, all hidden": ATTENTION.but(
        mask_index=ints([[0, 1, 1], [0, 0, 0]]), unidirectional=1, mask_filter_value=float(np.finfo("f").min)
    ),
    "attention, 3-D mask": ATTENTION.but(mask_index=levels(2, 3, 3, dtype=np.int32) % 2, mask_filter_value=-1.0),
    "attention, dummy mask": ATTENTION.but(mask_index=ints([[0]]), mask_filter_value=-1e30),
    "quantised attention": QUANTIZED.but(input_zero_point=ints(120, np.uint8), weight_zero_point=ints(130, np.uint8)),
    "quantised attention, columns": QUANTIZED.but(
        weight=levels(5, 24, dtype=np.int8) // 2, weight_scale=scale(24),
        weight_zero_point=levels(24, dtype=np.int8) // 9,
        past=floats(2, 2, 2, 7, 4), unidirectional=1, mask_index=ints([9, 10]),
    ),
    "heads": HEADS.but(value=floats(4, 5, 14), bias=floats(38), attention_bias=floats(4, 1, 3, 5)),
    "heads, one output": HEADS.but([0], scale=0.2),
    "heads, causal with more keys": HEADS.but(unidirectional=1, key_padding_mask=ints([5, 4, 1, 3])),
    "heads, past": HEADS.but(**PAST, key_padding_mask=levels(4, 14, dtype=np.int32) % 2),
    "heads, 3-D mask": HEADS.but(key_padding_mask=levels(4, 3, 5, dtype=np.int32) % 2),
    "heads, cached cross": HEADS.but(**CROSS),
    "heads, buffer": HEADS.but(**PAST, past_sequence_length=ints([2]), unidirectional=1),
    "heads, beams": HEADS.but(**STEP, **BEAMS),
    "decoder": DECODER.but(mask_index=levels(4, 5, dtype=np.int32) % 2, attention_bias=floats(4, 2, 1, 5)),
    "decoder, beams": DECODER.but(**BEAMS, beam_width=ints([2]), attention_bias=floats(1, 2, 1, 5)),
    "decoder, masked beams": DECODER.but(**BEAMS, beam_width=ints([2]), mask_index=ints([[0, 1, 1, 0, 1]] * 4)),
    "decoder, cross": DECODER.but([0, 3], **dict.fromkeys([*PAST, "past_sequence_length",
        "past_present_share_buffer"]), **CROSS),
    "grouped, step": grouped(3, 1, 5, 6, [5, 2, 0], **TURNED),
    "grouped, padded prompt": grouped(3, 5, 0, 5, [4, 1, 2], **TURNED, rotary_interleaved=1),
    "grouped, window": grouped(3, 5, 0, 5, local_window_size=2),
    "grouped, no past": grouped(3, 5, 0, 5, [4, 1, 2], past_key=None, past_value=None, causal=0, scale=0.1),
    "grouped, fixed cache": grouped(1, 3, 9, 7, softcap=2.0, attention_bias=floats(1, 4, 3, 7),
        qk_output=1).but(range(4)),
    "grouped, sinks": grouped(1, 3, 4, 7, head_sink=floats(4), qk_output=2).but(range(4)),
    "grouped, smooth": halves(grouped(3, 1, 5, 6, smooth_softmax=1)),
    "grouped, packed": grouped(1, 3, 4, 7, width=32, query=floats(1, 3, 256), key=None, value=None, **TURNED),
    "grouped, positions": grouped(1, 3, 4, 7, position_ids=positions([[9, 2, 4]]), **TURNED),
    "grouped, first position": grouped(2, 3, 0, 3, position_ids=positions([[9, 2, 4], [1, 1, 1]]), **TURNED),
    "grouped, read only": grouped(1, 3, 9, 7, **NO_KEYS, **TURNED),
    "grouped, read only prompt": grouped(1, 3, 3, 3, **NO_KEYS, local_window_size=2),
    "grouped, chunks": grouped(3, 4, 9, 9, [2, 8, 4], query_seqlens=ints([3, 4, 0]), **TURNED, head_sink=floats(4)),
    "grouped, sliding step": grouped(3, 1, 5, 12, [11, 5, 2], **SLIDING, **TURNED, attention_bias=floats(3, 1, 1, 12)),
    "grouped, sliding prompt": grouped(2, 10, 5, 10, **SLIDING),
    "grouped, sliding chunks": grouped(3, 7, 5, 15, [14, 1, 6], **SLIDING, query_seqlens=ints([6, 2, 0])),
    "grouped, 8 bits": quantized_cache(grouped(1, 3, 4, 7, **TURNED), 8, "PER_TENSOR", [1]),
    "grouped, 4 bits": quantized_cache(grouped(3, 1, 9, 6, [5, 2, 0]), 4, "PER_CHANNEL", [1, 2, 1, 16]),
    "grouped, sliding 8 bits": quantized_cache(grouped(1, 4, 5, 9, **SLIDING), 8, "PER_CHANNEL", [32]),
    "rotary": ROTARY,
    "rotary, part": halves(ROTARY.but(num_heads=1, rotary_embedding_dim=16, interleaved=1, scale=2.0)),
    "rotary, first position": ROTARY.but(input=floats(2, 5, 3, 16), position_ids=positions([17])),
    "sections": SECTIONS.but(scale=2.0),
    "sections, by turns": SECTIONS.but(mrope_layout=1, interleaved=1, num_heads=1, rotary_embedding_dim=16),
    "skip": SKIP.but(beta=floats(8), bias=floats(8), skip=floats(3, 8)),
    "skip, halves": halves(SKIP.but(skip=floats(1, 3, 8), epsilon=0.1)),
    "skip, simplified": SKIP._replace(op="SkipSimplifiedLayerNormalization").but(bias=floats(8)),
    "embed": EMBED.but(segment_ids=SEGMENTS, segment_embedding=floats(2, 8)),
    "embed, positions": EMBED.but(position_ids=ints([[3, 0, 3]]), mask=None),
    "embed, quantised": node(
        "QEmbedLayerNormalization", 2, **WORDS, segment_ids=SEGMENTS, word_embedding_quant=levels(7, 8),
        position_embedding_quant=levels(4, 8), segment_embedding=levels(2, 8), gamma_quant=levels(8),
        beta_quant=levels(8),
        **{f"{name}_scale": scale() for name in TABLES}, **{f"{name}_zero_point": levels(1) for name in TABLES},
    ),
    "layer norm": node("LayerNormalization", 3, X=floats(2, 3, 8), Scale=floats(3, 8), B=floats(8), axis=1),
    "simplified norm": node("SimplifiedLayerNormalization", 2, X=floats(2, 3, 8).astype("e"), scale=floats(8)),
    "gated norm": node("GatedRMSNorm", X=floats(3, 8), scale=floats(4), gate=floats(3, 8)),
    "gated norm, sigmoid": node("GatedRMSNorm", X=floats(8), scale=floats(8), gate=floats(8), activation="sigmoid"),
    "branch norm": node("BranchwiseRMSNorm", X=floats(2, 3, 4), scale=floats(12)),
    "branch norm, flat": node("BranchwiseRMSNorm", X=floats(2, 12), scale=floats(4).astype("e"), num_branches=3),
    "bias gelu": node("BiasGelu", A=floats(3, 8), B=floats(8)),
    "fast gelu": node("FastGelu", X=floats(3, 8), bias=floats(8)),
    "quick gelu": node("QuickGelu", X=floats(3, 8)),
    "scaled silu": node("ScaledSiLU", X=floats(3, 8).astype("e"), scale=np.array(0.7, "f"), alpha=3.0),
    "gated add": node("GatedAdd", X=floats(3, 8), Y=floats(3, 8), gate=floats(3, 1)),
    "linear": LINEAR,
    "linear, query groups": LINEAR.but(query=floats(2, 5, 24), q_num_heads=8, decay=-abs(floats(2, 5, 12)),
        beta=scale(2, 5, 1)),
    "linear, unused gates": LINEAR.but(update_rule="linear", past_state=None, scale=0.5, key=floats(2, 5, 3)),
    "linear gate": node("LinearAttentionGate", 2, a=floats(2, 3, 4), dt_bias=floats(4), decay_scale=floats(4),
        b=floats(2, 3, 4)),
    "delta": DELTA.but(**CAPTURE),
    "delta, ragged": DELTA.but(
        **CAPTURE, cu_seqlens=ints([0, 2, 2, 6]), qk_l2_norm=1, beta_activation="sigmoid", gate_activation="softplus",
        a_log=floats(4), dt_bias=floats(4),
    ),
    "delta, packed": DELTA.but(
        query=floats(3, 2, 32), key=None, value=None, decay=floats(3, 2, 4, 3), beta=None, update_rule="gated",
        gate_activation="kda", a_log=floats(4), dt_bias=floats(12), **CAPTURE,
    ),
    "delta, not captured": DELTA.but(**CAPTURE, state_update_active=ints([0]), decay=None, update_rule="delta"),
    "causal conv": CONV.but(past_state=floats(2, 6, 4), dilation=2, activation="silu"),
    "causal conv, channels last": CONV.but(input=floats(2, 1, 3, 2), past_state=floats(2, 2, 3, 2), channels_last=1),
    "ragged conv": VARLEN.but(**CAPTURE, bias=floats(6), activation="swish"),
    "ragged conv, dilated": VARLEN.but(dilation=2, initial_state=floats(3, 6, 4)),
    "experts": EXPERTS,
    "experts, gelu": EXPERTS.but(activation_type="gelu", normalize_routing_weights=1, use_sparse_mixer=1),
    "experts, ties": EXPERTS.but(activation_type="silu", router_probs=floats(6, 5) * 0, fc1_experts_bias=None),
    "experts, swiglu": EXPERTS.but(
        **SWIGLU, fc1_experts_weights=floats(5, 8, 8), fc1_experts_bias=floats(5, 8), swiglu_limit=1.5,
        activation_alpha=1.7, activation_beta=1.0,
    ),
    "experts, old layout": EXPERTS.but(fc1_experts_weights=floats(5, 8, 4), fc2_experts_weights=floats(5, 4, 8)),
    "4-bit experts": quantized_experts(4, swiglu_limit=2.0, activation_alpha=1.7, activation_beta=1.0),
    "4-bit experts, blocks": quantized_experts(4, 16, zero_points=True, router_weights=scale(6, 5) * 50),
    "4-bit experts, ties": quantized_experts(4, 32, router_probs=floats(6, 5) * 0),
    "8-bit experts": quantized_experts(8, zero_points=True, router_weights=scale(6, 5), normalize_routing_weights=1),
    "3-bit experts": halves(quantized_experts(3, 32, weights_prepacked=0)),
    "3-bit experts, normalised": halves(quantized_experts(3, 32, weights_prepacked=0, normalize_routing_weights=1)),
    "2-bit experts": quantized_experts(2, 16, zero_points=True),
    "4-bit experts, identity": quantized_experts(4, fusion=1, zero_points=True, activation_type="identity"),
    "4-bit experts, relu": quantized_experts(4, fusion=1),
    "4-bit experts, gelu": quantized_experts(4, fusion=1, activation_type="gelu"),
    "router": ROUTER,
    "router, ties": ROUTER.but(logits=floats(2, 12) * 0, expert_bias=floats(12) * 0, top_k=9, group_topk=5),
    "router, scores": ROUTER.but([1, 2], logits=floats(3, 256), projection_weight=scale(12, 256), n_group=1,
        topk_group=1),
}  # fmt: skip
REFUSED = {
    "mask-shape": ATTENTION.but(mask_index=ints([[1, 1, 1]])),
    "past-and-bias": ATTENTION.but(past=floats(2, 2, 2, 1, 4), attention_bias=floats(1, 1, 3, 4)),
    "buffer": HEADS.but(**PAST, past_sequence_length=ints([5])),
    "one-token": DECODER.but(query=floats(4, 3, 12)),
    "one-sequence": grouped(2, 3, 4, 7),
    "too-short": grouped(1, 3, 4, 2),
    "cache-length": grouped(1, 1, 4, 7),
    "head-size": grouped(1, 1, 4, 5, width=12),
    "rotary-length": grouped(1, 1, 20, 21, **TURNED),
    "window": grouped(1, 1, 2, 9, **SLIDING),
    "row-size": quantized_cache(grouped(1, 1, 5, 9, **SLIDING), 4, "PER_TENSOR", [1]),
    "positions": ROTARY.but(position_ids=positions([[1, 2, 3]])),
    "sections": SECTIONS.but(mrope_section=[4, 4, 4]),
    "skip-shape": SKIP.but(skip=floats(2, 1, 8)),
    "length": EMBED.but(position_embedding=floats(2, 8)),
    "top-k": EXPERTS.but(k=6),
}
BAD_DATA = {
    "beyond the cache": grouped(1, 1, 4, 5, [5]),
    "fewer than the new tokens": grouped(1, 3, 4, 7, [1]),
    "negative position": ROTARY.but(position_ids=positions([[0, 1, 2], [0, -1, 2]])),
    "no such beam": DECODER.but(cache_indirection=BEAMS["cache_indirection"] + 2, beam_width=ints([2])),
    "falling offsets": VARLEN.but(cumulative_sequence_length=ints([0, 5, 2, 7])),
    "offsets that end early": DELTA.but(cu_seqlens=ints([0, 1, 2, 5])),
}


def with_zeros_where_unspecified(case, results):
    """GroupQueryAttention may leave anything in the padding of a chunk, and in the free rows of a sliding cache."""
    for at, count in enumerate(case.given.get("query_seqlens", ())):
        results[0][at, count:] = 0
    if case.given.get("sliding_window_cache"):
        capacity = results[1].shape[2]
        dropped = capacity - case.given["local_window_size"] + 1
        for at, last in enumerate(case.given["seqlens_k"]):
            held = last + 1 - dropped * max(math.ceil((last + 1 - capacity) / dropped), 0)
            results[1][at, :, held:] = results[2][at, :, held:] = 0
    return results


@pytest.mark.parametrize("name", CASES)
def test_the_check_and_the_run_give_what_onnxruntime_does(name, monkeypatch):
    case = CASES[name]
    theirs, report = their_results(case), report_of(case)
    assert not report.diagnostics
    metas = [report.values[f"out{at}"] for at in case.outputs]
    assert [(meta.shape, meta.dtype) for meta in metas] == [(x.shape, x.dtype.name) for x in theirs]
    assert_alike(our_results(case, monkeypatch), with_zeros_where_unspecified(case, theirs))


@pytest.mark.parametrize("check", REFUSED)
def test_the_check_refuses_what_onnxruntime_does(check):
    with pytest.raises(THEIR_ERRORS):
        their_results(REFUSED[check])
    assert [each.code for each in report_of(REFUSED[check]).diagnostics] == [check]


@pytest.mark.parametrize("name", BAD_DATA)
def test_a_run_stops_at_the_data_that_onnxruntime_stops_at(name, monkeypatch):
    monkeypatch.setenv("INFERMETA_TEST_ALL", "")
    with pytest.raises(THEIR_ERRORS):
        their_results(BAD_DATA[name])
    with pytest.raises(IndexError):
        our_results(BAD_DATA[name], monkeypatch)


@pytest.mark.parametrize(("length", "total", "more"), [(11, 11, {}), (1, 14, TURNED), (11, 11, TURNED)])
def test_sparse_attention_fills_its_cache_as_onnxruntime_does(length, total, more, monkeypatch):
    dense = grouped(2, length, 16, total, seqlens_k=None, **more)
    case = dense._replace(op="SparseAttention").but(
        block_row_indices=ints([[0, 1, 3, 5, 8], [0, 1, 3, 6, 9]]),
        block_col_indices=ints([[0, 0, 1, 1, 2, 1, 2, 3, -1], [0, 0, 1, 0, 1, 2, 0, 2, 3]]),
        key_total_sequence_lengths=ints([total, total]),
        sparse_block_size=4,
    )
    # Its kernel needs the past and the present to be one buffer.
    running = session(case.model())
    binding = running.io_binding()
    values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(x.copy()) for name, x in case.feeds.items()}
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_output("out0")
    binding.bind_ortvalue_output("out1", values["past_key"])
    binding.bind_ortvalue_output("out2", values["past_value"])
    running.run_with_iobinding(binding)
    assert_alike(our_results(case, monkeypatch), binding.copy_outputs_to_cpu())
