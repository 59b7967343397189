"""Calls of the Paddle ops that Python cannot run on a CPU, each with the results that plain NumPy gives."""

from typing import NamedTuple

import ml_dtypes
import numpy as np
from scipy.special import erf, expit, logsumexp, softmax

RANDOM = np.random.default_rng(0)
HALF, BRAIN = np.float16, ml_dtypes.bfloat16


class Formula(NamedTuple):
    op: str
    arguments: dict
    # The first results. One that is None is not compared.
    results: list


def drawn(*shape, dtype=np.float32):
    """Multiples of 1/16, which every float holds exactly."""
    return (RANDOM.integers(-24, 25, shape) / 16).astype(dtype)


def ints(*rows, dtype=np.int32):
    return np.array(rows, dtype)


def wide(x):
    return x.astype(np.float64)


def call(op, results, **arguments):
    return Formula(op, arguments, results if isinstance(results, list) else [results])


def layer_norm(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 0.1)


def gelu(x):
    return x * (1 + erf(x / np.sqrt(2))) / 2


def norms():
    x, residual, (scale, shift, bias) = drawn(2, 3, 4), drawn(2, 3, 4), drawn(3, 4)
    total = x + bias + residual
    factor, total_factor = (1 / np.sqrt((each * each).mean(-1) + 0.1) for each in (x, total))
    rms, own = x * factor[..., None] * scale, {"x": x, "scale": scale, "epsilon": 0.1}
    yield call("fast_rms_norm", [rms, factor], **own)
    yield call("fused_rms_norm_ext", [rms, factor.ravel()], **own)
    yield call(
        "fast_ln", [layer_norm(x) * scale + shift, x.mean(-1), (x.var(-1) + 0.1) ** -0.5], **own, bias=shift
    )

    parts = {"x": x, "bias": bias, "residual": residual}
    plain = {"epsilon": 0.1, "begin_norm_axis": 2, "quant_scale": -1.0, "quant_round_type": 0}
    plain |= {"quant_max_bound": 127.0, "quant_min_bound": -127.0}
    both = parts | plain | {"norm_weight": scale, "norm_bias": shift}
    normed = total * total_factor[..., None] * scale + shift
    yield call("fused_rms_norm_quant", [normed, total, total_factor], **both)
    levels = np.clip(np.rint(normed * 127 * 0.5), -127, 127)
    yield call("fused_rms_norm_quant", levels, **both | {"quant_scale": 0.5})
    doubled = total + residual
    results = [
        layer_norm(doubled) * scale + shift,
        doubled,
        doubled.mean(-1).ravel(),
        doubled.var(-1).ravel(),
    ]
    yield call("fused_bias_residual_layernorm", results, **both, residual_alpha=2.0)
    yield call("fused_bias_residual_layernorm", doubled, **parts | plain, residual_alpha=2.0)

    damped = (x + bias) * 0.75 + residual
    results = [
        layer_norm(damped) * scale + shift,
        damped,
        None,
        damped.mean(-1).ravel(),
        damped.var(-1).ravel(),
    ]
    settings = {"ln_scale": scale, "ln_bias": shift, "dropout_rate": 0.25, "ln_epsilon": 0.1}
    yield call("fused_bias_dropout_residual_layer_norm", results, **parts, **settings, is_test=True)
    yield call("fused_bias_dropout_residual_layer_norm", [], **parts, **settings, is_test=False)

    rows, state = x.reshape(6, 4), {"mean": bias, "variance": bias * bias + 1, "scale": scale, "bias": shift}
    settings = {"momentum": 0.5, "epsilon": 0.1, "data_format": "NCHW", "trainable_statistics": False}
    results = [layer_norm(rows.T).T * scale + shift, (bias + rows.mean(0)) / 2]
    yield call("sync_batch_norm", results, x=rows, **state, **settings, is_test=False, use_global_stats=False)
    frozen = (rows - bias) / np.sqrt(bias * bias + 1.1) * scale + shift
    yield call("sync_batch_norm", frozen, x=rows, **state, **settings, is_test=True, use_global_stats=True)


def layers():
    x, y, bias, (shift, smooth) = drawn(3, 8), drawn(3, 8), drawn(8), drawn(2, 4)
    yield call("fused_dropout_add", x * 0.75 + y, x=x, y=y, p=0.25, is_test=True, mode="downgrade_in_infer")
    yield call(
        "fused_dropout_add", [], x=x, y=y, p=0.5, is_test=False, mode="upscale_in_train", fix_seed=True
    )
    gate, signal = np.split(x + bias, 2, -1)
    yield call("fused_bias_act", gelu(x + bias), x=x, bias=bias)
    gated = (gate * expit(gate) * signal + shift) * smooth
    yield call("fused_bias_act", gated, x=x, bias=bias, shift=shift, smooth=smooth, act_method="swiglu")
    halves = {"x": ints([1, 5, -3, 600]), "dequant_scales": np.full(4, 0.5, np.float32), "act_method": "relu"}
    halves |= {"compute_dtype": "fp32", "quant_scale": 1 / 127}
    yield call("fused_bias_act", ints([1, 3, 0, 127]), **halves, quant_round_type=1)
    yield call("fused_bias_act", ints([0, 2, 0, 127]), **halves, quant_round_type=0)

    seed, probs, (gate, signal) = y[:, :4], drawn(3, 1), np.split(x, 2, -1)
    silu, slope = gate * expit(gate), expit(gate) * (1 + gate * expit(-gate))
    results = [
        np.hstack([slope * signal * seed, silu * seed]) * probs,
        (seed * silu * signal).sum(1, keepdims=True),
    ]
    operands = {"o1": x.astype(BRAIN), "do2_s": seed.astype(BRAIN), "unzipped_probs": probs}
    yield call("fused_swiglu_weighted_bwd", [*results, silu * signal * probs], **operands)

    total = x.T @ y + bias
    active = total * (1 + np.tanh(np.sqrt(2 / np.pi) * (total + 0.044715 * total**3))) / 2
    yield call(
        "fused_gemm_epilogue",
        [active, total],
        x=x,
        y=y,
        bias=bias,
        trans_x=True,
        trans_y=False,
        activation="gelu",
    )
    yield call(
        "fused_linear_param_grad_add",
        [x.T @ y + total, y.sum(0) + bias],
        x=x,
        dout=y,
        dweight=total,
        dbias=bias,
    )
    summed = np.stack([x[0] + y[1], x[1], x[2] + y[0] + y[2]])
    yield call(
        "embedding_grad_add_to", summed, token_indices=ints(2, 0, 2), main_grad_=x, out_grad=y.astype(BRAIN)
    )
    yield call("apply_per_channel_scale", x * bias, x=x.astype(HALF), scales=bias.astype(HALF))

    image, taps, bias = drawn(1, 2, 3, 3), drawn(2, 1, 1, 2), drawn(2)
    filtered = (
        image[..., :2] * taps[..., 0:1][:, 0] + image[..., 1:] * taps[..., 1:][:, 0] + bias[:, None, None]
    )
    yield call("depthwise_conv2d_bias", filtered, input=image, filter=taps, bias=bias, groups=2)
    volume = {"input": image[:, :, None], "filter": taps[:, :, None]}
    yield call("depthwise_conv3d_bias", filtered[:, :, None], **volume, bias=bias, groups=2)
    mask = drawn(1, 1, 3, 3)
    yield call("fused_softmax_mask", softmax(image + mask, -1), x=image, mask=mask)
    yield call("fused_softmax_mask_upper_triangle", softmax(np.where(np.tri(3), image, -np.inf), -1), X=image)

    cosines, label = x / 2, ints(1, 7, 0)
    hot = np.arange(8) == label[:, None]
    odds = softmax(2 * np.where(hot, np.cos(1.5 * np.arccos(cosines) + 0.5) - 0.25, cosines), -1)
    settings = {"margin1": 1.5, "margin3": 0.25, "scale": 2.0}
    yield call(
        "margin_cross_entropy", [odds, -np.log(odds[hot])[:, None]], logits=cosines, label=label, **settings
    )
    misses = (x - hot) * probs * [[1], [1], [0]]
    yield call(
        "cross_entropy_with_softmax_bwd_w_downcast",
        misses,
        label=ints([1], [7], [-100]),
        softmax=x,
        loss_grad=probs,
    )

    weights, index = np.array([[0.5, 0], [2, -1]], np.float32), ints([2, 0], [1, 2])
    for op in ("moe_combine", "moe_combine_auto"):
        yield call(
            op, np.stack([x[2] / 2, 2 * x[1] - x[2]]), x=x, combine_weights=weights, scatter_index=index
        )
    yield call(
        "moe_combine_no_weight",
        np.stack([x[2], x[1] + x[2]]),
        x=x,
        combine_weight=weights,
        scatter_index=index,
    )


def selections():
    x = RANDOM.permutation(6).reshape(2, 3).astype(np.float32)
    yield call("max_with_index", [x.max(0), x.argmax(0)], x=x, dim=-2)
    yield call(
        "min_with_index", [x.min(1, keepdims=True), x.argmin(1, keepdims=True)], x=x, dim=1, keepdim=True
    )
    yield call("min_with_index", [x.min(), x.argmin()], x=x, dim=0, flatten=True)
    yield call("int_bincount", ints(2, 0, 1), x=ints(1, 3, 0, 1, 4), low=1, high=4, dtype=9)
    yield call("restrict_nonzero", np.argwhere(x > 2), condition=x > 2, total_true_num=3)
    # Each result is 2 wide, so its triangle reaches 1.5 elements beyond it.
    weights, image = np.array([[3, 3, 1, 0], [0, 1, 3, 3]]) / 7, drawn(1, 2, 4, 4)
    yield call(
        "interp_antialias", weights @ image @ weights.T, x=image, out_h=2, out_w=2, align_corners=False
    )


def turned(x, cos, sin, neighbours):
    first, second = (x[..., ::2], x[..., 1::2]) if neighbours else np.split(x, 2, -1)
    quarter = np.stack([-second, first], -1 if neighbours else -2).reshape(x.shape)
    return x * cos + quarter * sin


def rotations():
    op, q, k, (cos, sin) = (
        "fused_rotary_position_embedding",
        drawn(2, 3, 2, 4),
        drawn(2, 3, 1, 4),
        drawn(2, 1, 3, 1, 4),
    )
    yield call(op, [turned(each, cos, sin, True) for each in (q, k)], q=q, k=k, cos=cos, sin=sin)
    places = ints([2, 0, 1], [1, 1, 2], dtype=np.int64)
    tables = {"cos": cos.reshape(3, 4), "sin": sin.reshape(3, 4), "position_ids": places}
    yield call(
        op, turned(q, cos[0, places], sin[0, places], False), q=q, **tables, use_neox_rotary_style=False
    )
    angles = np.arange(2)[:, None, None, None] / np.array([1, 1, 3, 3])
    yield call(op, turned(q, np.cos(angles), np.sin(angles), True), q=q, time_major=True, rotary_emb_base=9.0)
    x = drawn(2, 3, 2, 6)
    partly = np.concatenate([x[..., :2], turned(x[..., [2, 4, 3, 5]], cos, sin, False)], -1)
    yield call("fused_partial_rope", partly, x=x.astype(BRAIN), cos=cos.astype(BRAIN), sin=sin.astype(BRAIN))


def attentions():
    q, k, v = drawn(2, 3, 4, 4, dtype=HALF), drawn(2, 5, 2, 4, dtype=HALF), drawn(2, 5, 2, 4, dtype=HALF)
    keys, values = k.repeat(2, 2), v.repeat(2, 2)
    raw, mask = np.einsum("bqhd,bkhd->bhqk", wide(q), wide(keys)), drawn(2, 1, 3, 5, dtype=HALF)
    row, column = np.arange(3)[:, None], np.arange(5)
    grouped, equal = {"q": q, "k": k, "v": v}, {"query": q, "key": keys, "value": values}

    def attended(scores, shown=True, values=values):
        scores = np.where(shown, scores, -np.inf)
        return [np.einsum("bhqk,bkhd->bqhd", softmax(scores, -1), wide(values)), logsumexp(scores, -1)]

    def padded(totals, rows):
        return np.pad(totals, [(0, 0), (0, 0), (0, rows - 3)])

    out, totals = attended(raw / 2, column <= row + 2)
    yield call("flash_attn", [out, None, padded(totals, 128)], **grouped, causal=True)
    out, totals = attended(raw / 2 + mask)
    yield call("flash_attn", out, **grouped, attn_mask=mask)
    qkv = np.concatenate([q.reshape(2, 3, 2, 2, 4), k[:, :3, None], v[:, :3, None]], 2)
    yield call("flash_attn_qkvpacked", attended(raw[..., :3] / 2, values=values[:, :3])[0], qkv=qkv)
    odds, totals = softmax(raw / 2, -1), logsumexp(raw / 2, -1).astype(np.float32)
    yield call("calc_reduced_attn_scores", odds.sum(2, keepdims=True), q=q, k=k, softmax_lse=totals)

    bounds = np.tile(ints([3, 3, 0, 0], [1, 2, 0, 0], [2, 3, 0, 1], [3, 3, 1, 2], [2, 3, 0, 1]), (2, 1, 1, 1))
    low, high, start, end = bounds[0, 0].T
    below, above = (low <= row) & (row < high), (start <= row) & (row < end)
    yield call(
        "flashmask_attention", attended(raw / 2, ~below & ~above)[0], **grouped, startend_row_indices=bounds
    )
    short = attended(raw / 2, (end <= row) & (row < low))[0]
    yield call("flashmask_attention", short, **grouped, startend_row_indices=bounds[..., [0, 3]])
    for count, shown in [(1, row < low), (2, ~below)]:
        masks = {"startend_row_indices": bounds[..., :count], "block_mask": np.ones((2, 1, 1, 1), np.int32)}
        results = attended(raw, shown & (column <= row + 2))
        yield call("flashmask_attention_v2", results, **grouped, **masks, softmax_scale=1.0, is_causal=True)

    settings = {
        "softmax_scale": 0.25,
        "is_causal": False,
        "window_size_left": 1,
        "window_size_right": 1,
        "softcap": 2.0,
    }
    settings |= {"num_splits": 1, "manual_set_pack_gqa": False, "pack_gqa_": False, "sm_margin": 0}
    yield call(
        "flash_attn_v3", attended(2 * np.tanh(raw / 8), abs(column - row - 2) <= 1), **grouped, **settings
    )

    out, totals = attended(raw / 2 + mask, column <= row)
    settings = {
        "max_seqlen_q": -1,
        "max_seqlen_k": -1,
        "causal": True,
        "dropout_p": 0.0,
        "scale": -1.0,
        "is_test": False,
    }
    yield call("memory_efficient_attention", [out, padded(totals, 32)], **equal, bias=mask, **settings)

    seen, asking = column < ints(4, 2)[:, None, None, None], (np.arange(3) < ints([3], [1]))[..., None, None]
    offsets = {"cu_seqlen_q": ints(0, 3, 4), "cu_seqlen_kv": ints(0, 4, 6), "mask_type_str": "padding"}
    settings = {"scaling_factor": 0.25, "dropout_probability": 0.0, "bias_type_str": "pre_scale_bias"}
    out = attended((raw + mask) / 4, seen)[0] * asking
    yield call("fused_dot_product_attention", out, **grouped, bias=mask, **offsets, **settings)
    out = attended(raw / 4 + mask, seen & (column <= row + 1))[0] * asking
    operands = {name: each.swapaxes(1, 2) for name, each in zip(equal, (q, k, v), strict=True)}
    operands |= {"seq_lens": ints(3, 1), "kv_seq_lens": ints([4], [2]), "mask": mask}
    settings = {"scale": 0.25, "causal": True, "pre_cache_length": 1}
    yield call("variable_length_memory_efficient_attention", out.swapaxes(1, 2), **operands, **settings)


def older_layers():
    x, weight, (scale, bias) = drawn(2, 4, 1, 3), drawn(12, 4), drawn(2, 4)
    for op in ("memcpy", "memcpy_d2h", "memcpy_h2d"):
        yield call(op, x, x=x, dst_place_type=0)
    yield call("copy_to", x, x=x, blocking=True)
    yield call("npu_identity", x, x=x)
    yield call("depend", x, x=x, dep=[bias])
    yield call("print", x, **{"in": x}, first_n=1, message="", summarize=1)
    yield call("legacy_reshape", x.reshape(2, 12), x=x, shape=[0, -1])
    yield call("reverse", x[::-1, :, :, ::-1], x=x, axis=[0, -1])
    yield call("shuffle_channel", x[:, [0, 2, 1, 3]], x=x, group=2)
    yield call(
        "lookup_table",
        np.stack([weight[5], np.zeros(4)]),
        w=weight,
        ids=ints([5], [2], dtype=np.int64),
        padding_idx=2,
    )
    yield call("legacy_matmul", weight.T @ weight / 2, x=weight, y=weight, transpose_x=True, alpha=0.5)
    product = x.reshape(2, 12) @ weight
    yield call("matmul_with_flatten", product, x=x, y=weight.reshape(4, 3, 4), y_num_col_dims=2)
    yield call("fc", np.maximum(product + bias, 0), input=x, w=weight, bias=bias, activation_type="relu")
    yield call("fc", product, input=x, w=np.pad(weight, (0, 4), constant_values=1), padding_weights=True)
    shifted = x * scale[:, None, None] + bias[:, None, None]
    yield call("affine_channel", shifted, x=x, scale=scale, bias=bias, data_layout="NCHW")
    mid = 2 + 0.5 * np.stack([(x * x)[:, max(at - 1, 0) : at + 2].sum(1) for at in range(4)], 1)
    yield call("lrn", [x / mid**0.75, mid], x=x, n=3, alpha=0.5)
    sizes = {"shape": [2, -1], "input_dim_idx": 3, "output_dim_idx": 1}
    yield call("full_batch_size_like", np.full((2, 3), 7), input=x, **sizes, dtype="int64", value=7)


FORMULAS = [
    each for family in (norms, layers, selections, rotations, attentions, older_layers) for each in family()
]
HELD_TO_A_FORMULA = {formula.op for formula in FORMULAS}
