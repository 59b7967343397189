"""onnxruntime's quantised, fused and other ops that are not of transformers, against its CPU kernels."""

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as errors

import infermeta as im
from infermeta.onnx_backend import read_model
from infermeta.support.errors import UnsupportedError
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


def scale(*shape):
    return np.array(np.abs(floats(*shape, scale=0.01)) + 0.02, np.float32)


def byte(*shape):
    return np.array(levels(*shape) // 8 + 112, np.uint8)


def signed(*shape):
    """Of 7 bits, since onnxruntime's products of uint8 and int8 saturate on some processors."""
    return np.array(levels(*shape, dtype=np.int8) // 2, np.int8)


def narrow(dtype, *shape):
    return (levels(*shape) % 8).astype(np.float32).astype(getattr(ml_dtypes, dtype))


def longs(value):
    return ints(value, np.int64)


def tokens(*shape, dtype=np.int64):
    return (levels(*shape) % 4).astype(dtype)


def quantization(*names):
    return {
        key: value
        for name in names
        for key, value in [(f"{name}_scale", scale()), (f"{name}_zero_point", byte())]
    }


def n_bits(bits, **more):
    """40 features are two blocks and a half."""
    weight = {"B": levels(5, 3, 2 * bits), "scales": scale(5, 3)}
    return node("MatMulNBits", A=floats(2, 3, 40), **weight, K=40, N=5, bits=bits, block_size=16, **more)


def table(data, scales, indices=((3, -1, 0), (9, -9, 2)), **more):
    return node(
        "GatherBlockQuantized", data=data, indices=longs(indices), scales=scales, block_size=16, **more
    )


def ggml(packed_type, elements, size, halves):
    """`halves` are the bytes at which a block has a float16. Those are made finite, and all else is random."""
    blocks = levels(4, 2, size)
    for at in halves:
        blocks[..., at : at + 2] = floats(4, 2, 1).astype(np.float16).view(np.uint8)
    data, indices = blocks.reshape(4, -1), longs([3, 4, -1, 1])
    return node(
        "GatherPacked", data=data, indices=indices, K=2 * elements, packed_type=packed_type, output_dtype=1
    )


def stored(values, packed_type):
    data = values.view(np.uint8).reshape(1, -1)
    return node(
        "GatherPacked", data=data, indices=longs([0]), K=len(values), packed_type=packed_type, output_dtype=1
    )


def edges(dtype):
    facts = ml_dtypes.finfo(dtype)
    sizes = [
        0,
        1,
        2,
        0.1,
        1 - float(facts.epsneg),
        8 - 8 * float(facts.epsneg),
        facts.max,
        facts.tiny,
        np.inf,
    ]
    sizes += [facts.smallest_subnormal, float(facts.tiny) * 0.75]
    return np.array([sign * float(size) for size in sizes for sign in (1, -1)] + [np.nan], dtype)


ROWS = {"A": floats(2, 3, 6), "B": signed(6, 4), "b_scale": scale()}
BYTES = {"A": levels(2, 3, 6), "B": levels(6, 4), "a_scale": scale(), "b_scale": scale(4)}
GEMM = node("QGemm", A=byte(3, 6), B=byte(4, 6), **quantization("a", "b"), C=ints([9, -70, 0, 300]), transB=1)
IMAGE = {"X": floats(2, 4, 5, 6), "W": floats(6, 2, 3, 2), "B": floats(6), "group": 2, "pads": [1, 0, 1, 1]}
FILTERS = {"w": byte(6, 4, 3, 2), **quantization("x", "w", "y"), "strides": [2, 1], "B": ints(range(6))}
POOL = node(
    "QLinearAveragePool", X=levels(2, 5, 6, 3), **quantization("x", "y"), kernel_shape=[3, 2], strides=[2, 2]
)
PAIR = {"A": byte(2, 1, 5), "B": byte(3, 5), **quantization("A", "B", "C")}
SINGLE = {"X": levels(3, 20), **quantization("X", "Y")}
SOFTMAX = node(
    "QLinearSoftmax", X=byte(2, 3, 4), X_scale=scale(), x_zero_point=byte(), y_scale=np.array(0.0041, np.float32),
    y_zero_point=ints(3, np.uint8), axis=1, opset=13,
)  # fmt: skip
STATE = {"B": floats(2, 24), "initial_h": floats(2, 2, 3), "initial_c": floats(2, 2, 3), "P": floats(2, 9)}
STATE |= {"X": floats(4, 2, 5), "hidden_size": 3, "direction": "bidirectional"}
LSTM = node(
    "DynamicQuantizeLSTM", 3, **STATE, W=byte(2, 5, 12), R=byte(2, 3, 12), W_scale=scale(2), W_zero_point=byte(2),
    R_scale=scale(2), R_zero_point=byte(2),
)  # fmt: skip
ATTENDING = node(
    "AttnLSTM", 3, **STATE, W=floats(2, 12, 9), R=floats(2, 12, 3), QW=floats(2, 3, 6), MW=floats(2, 4, 6),
    V=floats(2, 6), M=floats(2, 7, 4),
)  # fmt: skip
CROPS = node(
    "CropAndResize", X=floats(2, 3, 6, 5), rois=np.float32([[0, 0, 1, 1], [0.9, -0.2, 0.13, 0.7]]),
    batch_indices=ints([1, 0]), crop_size=ints([4, 3]), extrapolation_value=7.0,
)  # fmt: skip
HASHING = {"multipliers": longs([2**62 + 1, -77, 12345678901]), "vocab_sizes": longs([101, 103, 107, 109])}
HASHING |= {"max_ngram_size": 3, "n_head_per_ngram": 2, "pad_id": 9}
RESETS = {
    "past_ids": tokens(3, 2),
    "head_offsets": longs([0, 200, 400, 600]),
    "eos_token_id": longs(1),
    "reset_on_eos": 1,
}
PACKED = node(
    "VarlenNGramHashMapping",
    2,
    input_ids=tokens(12),
    cumulative_sequence_length=ints([0, 7, 8, 12]),
    **HASHING,
)
SEGMENTS = ints([0, 0, 0, 1, 1, 1, 0, 2, 3, 3, 3, 3])
SOURCE = {"src_tokens": longs([1, 5, 3, 4, 5, 3, 7, 2]), "prev_suffix_match_idx": longs(4)}
GROUPS = tokens(40, dtype=np.int32) % 3
ACTIVATIONS = {
    "Relu": 0,
    "Sigmoid": 0,
    "HardSwish": 0,
    "Tanh": 0,
    "LeakyRelu": 1,
    "Clip": 2,
    "HardSigmoid": 2,
}
GEMM_ACTIVATIONS = [
    "Softplus",
    "Softsign",
    "Celu",
    "Elu",
    "ThresholdedRelu",
    "ParametricSoftplus",
    "ScaledTanh",
    "Selu",
]

CASES = {
    **{f"{bits} bits": n_bits(bits) for bits in (2, 4, 8)},
    **{f"{bits} bits, zero points": n_bits(bits, zero_points=levels(5, (3 * bits + 7) // 8)) for bits in (2, 4, 8)},
    "flat float zero points": n_bits(4, zero_points=floats(15), bias=floats(5)),
    "groups": n_bits(4, zero_points=floats(5, 3), g_idx=GROUPS),
    "halves": n_bits(4).but(A=floats(3, 40).astype(np.float16), scales=scale(15).astype(np.float16)),
    "weight left out": n_bits(4, bias=floats(5)).but(B=levels(0, 3, 8)),
    **{f"table of {bits} bits": table(levels(7, 5 * bits), scale(7, 3), bits=bits) for bits in (2, 4, 8)},
    "packed zero points": table(levels(7, 20), scale(7, 3), zero_points=levels(7, 2)),
    "int4 table": table(narrow("int4", 7, 40) - ml_dtypes.int4(4), scale(7, 3), zero_points=narrow("int4", 7, 3)),
    "blocks on the gathered axis": table(narrow("uint4", 3, 20), scale(3, 2), [19, 2, -3], gather_axis=1),
    "blocks on the first axis": table(narrow("uint4", 20, 4), scale(2, 4), gather_axis=-1, quantize_axis=0),
    "float8 table": table(narrow("float8_e4m3fn", 7, 40), scale(1, 1)).but(block_size=0),
    **{
        f"bitsandbytes {kind}": node(
            "MatMulBnb4", A=floats(3, 7), B=levels(18), absmax=scale(3), K=7, N=5, block_size=16, quant_type=kind
        )
        for kind in (0, 1)
    },
    "Q4_0": ggml(2, 32, 18, [0]),
    "Q5_0": ggml(6, 32, 22, [0]),
    "Q8_0": ggml(8, 32, 34, [0]),
    "Q5_K": ggml(13, 256, 176, [0, 2]),
    "Q6_K": ggml(14, 256, 210, [208]),
    "IQ4_NL": ggml(20, 32, 18, [0]),
    "IQ4_XS": ggml(23, 256, 136, [0]),
    "Q2_0": ggml(42, 64, 18, [0]),
    "dynamic": node("DynamicQuantizeMatMul", **ROWS),
    "dynamic by column": node("DynamicQuantizeMatMul", **ROWS, b_zero_point=signed(4),
        bias=floats(4)).but(b_scale=scale(4)),
    "to float": node("MatMulIntegerToFloat", **BYTES, a_zero_point=byte(), b_zero_point=byte(4), bias=floats(4)),
    "to float by row": node("MatMulIntegerToFloat", **BYTES).but(a_scale=scale(2, 3, 1)),
    "16 bits": node("MatMulInteger16", A=signed(2, 3).astype(np.int16) * 300, B=signed(3, 4).astype(np.int16) * 300),
    "gemm to float": GEMM.but(b_scale=scale(4), b_zero_point=byte(4), alpha=0.5),
    "gemm to bytes": GEMM.but(**quantization("y"), A=byte(6, 3), transA=1),
    "add": node("QLinearAdd", **PAIR),
    "multiply": node("QLinearMul", **PAIR),
    "leaky": node("QLinearLeakyRelu", **SINGLE, alpha=0.3),
    "sigmoid": node("QLinearSigmoid", **SINGLE),
    "softmax": SOFTMAX,
    "softmax of rows": SOFTMAX.but(opset=11),
    "where": node(
        "QLinearWhere", condition=floats(3, 1) > 0, X=levels(5), Y=levels(3, 5), **quantization("x", "y", "z")
    ),
    "concat": node(
        "QLinearConcat", **quantization("Y"), inputs=(byte(2, 3), scale(), byte(), byte(2, 1), scale(), byte()), axis=-1
    ),
    "quantize": node("QuantizeLinear", x=floats(2, 3, scale=900), y_scale=scale(3),
        y_zero_point=ints([0, 5, -9], np.int16)),
    "dequantize": node("DequantizeLinear", x=narrow("int4", 3, 2), x_scale=scale(3), x_zero_point=narrow("int4", 3),
        axis=0),
    "lstm": LSTM,
    "lstm by gate": LSTM.but(
        W=signed(2, 5, 12), R=signed(2, 3, 12), W_scale=scale(2, 12), R_scale=scale(2, 12), input_forget=1,
        W_zero_point=np.zeros((2, 12), np.int8), R_zero_point=np.zeros((2, 12), np.int8),
    ),
    "attending lstm": ATTENDING,
    "attending lstm with a layer": ATTENDING.but(AW=floats(2, 7, 4), sequence_lens=ints([2, 4]),
        memory_seq_lens=ints([7, 3])),
    **{
        f"conv and {name}": node(
            "FusedConv", **IMAGE, Z=floats(2, 6, 5, 6), activation=name, activation_params=[0.3, 0.6][:count] or None
        )
        for name, count in ACTIVATIONS.items()
    },
    **{
        f"gemm and {name}": node(
            "FusedGemm", A=floats(5, 3), B=floats(5, 4), C=floats(4), transA=1, alpha=0.5, beta=2.0, activation=name,
            activation_alpha=0.7, activation_beta=1.3, activation_gamma=1.1,
        )
        for name in GEMM_ACTIVATIONS
    },
    "transposed batches": node(
        "FusedMatMul", A=floats(5, 2, 3, 4), B=floats(6, 2, 3, 5), transA=1, transB=1, transBatchA=1, transBatchB=1,
        alpha=0.5
    ),
    "transposed vector": node("TransposeMatMul", A=floats(5), B=floats(2, 4, 5), transA=1, transB=1),
    "distances": node("CDist", A=floats(3, 4), B=floats(5, 4), metric="euclidean"),
    "inverse": node("Inverse", X=floats(2, 4, 4) * (1 - np.eye(4, dtype=np.float32))),
    "conv of bytes": node("QLinearConv", x=byte(2, 4, 5, 6), **FILTERS),
    "conv with channels last": node("QLinearConv", x=byte(2, 5, 6, 4), **FILTERS,
        channels_last=1).but(w_scale=scale(6)),
    "dynamic pads": node("ConvTransposeWithDynamicPads", X=floats(1, 2, 3, 4), W=floats(2, 3, 3, 3),
        Pads=longs([1, 0, 2, 1]), strides=[2, 1]),
    "words": node("WordConvEmbedding", Sequence=ints([[1, 2, 3, 4], [2, 0, 0, 0], [3, 1, 2, 0]]),
        W=floats(5, 1, 2, 3), B=floats(5), C=floats(5, 3)),
    "max pool": node("NhwcMaxPool", x=signed(2, 6, 5, 3), kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 0],
        ceil_mode=1),
    "masked pool": node("MaxpoolWithMask", X=floats(2, 3, 4, 6), M=tokens(1, 1, 4, 6, dtype=np.int32),
        kernel_shape=[3, 3]),
    "average pool": POOL.but(pads=[1, 1, 0, 0], ceil_mode=1),
    "average pool with padding": POOL.but(pads=[1, 1, 0, 0], ceil_mode=1, count_include_pad=1, channels_last=1),
    "global pool": node("QLinearGlobalAveragePool", X=levels(2, 5, 3, 4), **quantization("x", "y"), channels_last=1),
    "crops": CROPS,
    "nearest crops": CROPS.but(mode="nearest", crop_size=ints([1, 4])),
    "grid": node("GridSample", X=floats(1, 2, 4, 5), Grid=floats(1, 3, 3, 2), mode="bicubic", padding_mode="border"),
    "pad": node("Pad", data=floats(2, 3), pads=longs([1, -1, 0, 2]), value=floats(1)),
    "pad by a row": node("Pad", data=floats(2, 3), pads=longs([[1, 0, 0, 2]]), mode="reflect"),
    "range": node("Range", start=ints(-2), limit=ints(5)),
    "triangle": node("Trilu", X=floats(2, 3, 4), k=longs(1), upper=0),
    "unfold": node("UnfoldTensor", input=floats(2, 8, 3), dim=1, size=3, step=2),
    "unique": node("Unique", 3, x=tokens(12, dtype=np.float32)),
    "coordinates": node("GatherND", data=floats(3, 4, 2), indices=ints([[2, -1], [0, 3]])),
    "new axis": node("ExpandDims", X=floats(2, 3), axis=ints(-2)),
    "warping": node("DynamicTimeWarping", input=floats(1, 5, 8)),
    "warping with ties": node("DynamicTimeWarping", input=tokens(7, 4, dtype=np.float32)),
    "hash of int32": node("MurmurHash3", X=ints([0, -1, 2**31 - 1]), seed=-7, positive=0),
    "hash of int64": node("MurmurHash3", X=longs([0, -1, 2**40 + 3]), seed=42),
    **{f"hash of {dtype}": node("MurmurHash3", X=edges(dtype)) for dtype in ("float32", "float64")},
    "n-grams": node("NGramHashMapping", 2, input_ids=tokens(3, 1), **HASHING),
    "n-grams with resets": node(
        "NGramHashMapping", 2, input_ids=tokens(3, 4), **HASHING, **RESETS, segment_ids=SEGMENTS.reshape(3, 4)
    ),
    "packed n-grams": PACKED,
    "packed n-grams with a state": PACKED.but(
        range(4), **RESETS, segment_ids=SEGMENTS, past_segment_ids=ints([[1, 0], [2, 2], [3, 4]]),
        capture_count=ints([2, 3, -1]), state_update_capacity=3,
    ),
    "repeats": node("NGramRepeatBlock", input_ids=tokens(3, 30), scores=floats(3, 4), ngram_size=3),
    "suffix in two places": node("BifurcationDetector", 2, **SOURCE, cur_tokens=longs([9, 5, 3])),
    "bifurcation": node("BifurcationDetector", 2, **SOURCE, cur_tokens=longs([4]), pred_tokens=longs([5, 3, 4, 2, 8])),
    "streams summed": node("HyperConnectionPreMix", streams=floats(2, 12), pre_mix=floats(2, 12), num_branches=3,
        reduction_scale=0.5),
    "streams mixed": node("HyperConnectionPostMix", streams=floats(2, 3, 4), block_output=floats(2, 4),
        post_mix=floats(2, 3), stream_mix=floats(2, 3, 3)),
    "engram": node(
        "EngramGate", 2, key=floats(2, 1, 3, 4), query=floats(2, 1, 3, 4), value=floats(2, 1, 4),
        key_norm_scale=floats(3, 4),
        query_norm_scale=floats(3, 4), conv_norm_scale=floats(3, 4),
    ),
    "early threshold": node("ThresholdedRelu", X=floats(9), alpha=0.2),
    "early normalisation": node("MeanVarianceNormalization", input=floats(2, 3, 2, 2)),
    "early centring": node("MeanVarianceNormalization", input=floats(2, 3, 2, 2), across_channels=1,
        normalize_variance=0),
    "affine": node("Affine", X=floats(5), alpha=2.0, beta=-1.0),
    "image scaler": node("ImageScaler", input=floats(1, 2, 3, 3), scale=0.5, bias=[1.0, -2.0]),
    "crop": node("Crop", input=floats(1, 2, 6, 7), border=[1, 2, 3, 0]),
    "crop to a size": node("Crop", input=floats(1, 2, 6, 7), border=[1, 2, 0, 0], scale=[3, 2]),
    "dynamic slice": node("DynamicSlice", data=floats(3, 6), starts=ints([1]), ends=ints([-2]), axes=ints([1])),
}  # fmt: skip
REFUSED = {
    "inner-size": n_bits(4).but(A=floats(3, 48)),
    "weight-shape": n_bits(4).but(B=levels(5, 3, 16)),
    "table-shape": n_bits(4).but(scales=scale(3, 5)),
    "scale-shape": table(levels(7, 20), scale(7, 2)),
    "whole-blocks": ggml(2, 32, 18, []).but(K=48),
    "broadcast": node("QLinearAdd", **PAIR).but(B=byte(3, 4)),
    "activation-parameters": node("FusedConv", **IMAGE, activation="Clip", activation_params=[0.0]),
    "channels": node("QLinearConv", x=byte(2, 4, 5, 6), **FILTERS, channels_last=1),
    "input-size": LSTM.but(X=floats(4, 2, 6)),
    "batch-rank": node("FusedMatMul", A=floats(5, 2, 4), B=floats(4, 3), transBatchA=1),
    "in-bounds": node("Crop", input=floats(1, 2, 6, 7), border=[1, 2, 0, 0], scale=[5, 2]),
}


@pytest.mark.parametrize("name", CASES)
def test_the_check_and_the_run_give_what_onnxruntime_does(name, monkeypatch):
    case = CASES[name]
    theirs, report = their_results(case), report_of(case)
    assert not report.diagnostics
    for at, array in zip(case.outputs, theirs, strict=True):
        meta = report.values[f"out{at}"]
        assert meta.dtype == array.dtype.name
        # A size that is no number hangs on data.
        assert all(
            dim == size or type(dim) is not int for dim, size in zip(meta.shape, array.shape, strict=True)
        )
    for ours, other in zip(our_results(case, monkeypatch), theirs, strict=True):
        if other.dtype.kind == "f":
            assert_alike([ours], [other])
        else:
            np.testing.assert_array_equal(ours, other, strict=True)


@pytest.mark.parametrize("check", REFUSED)
def test_the_check_refuses_what_onnxruntime_does(check):
    with pytest.raises((errors.Fail, errors.InvalidArgument, errors.RuntimeException)):
        their_results(REFUSED[check])
    assert [each.code for each in report_of(REFUSED[check]).diagnostics] == [check]


@pytest.mark.parametrize(
    ("dtype", "packed_type"), [(np.float32, 0), (np.float16, 1), (ml_dtypes.bfloat16, 30)]
)
def test_floats_are_read_from_their_bytes_exactly(dtype, packed_type, monkeypatch):
    values = edges(dtype)
    [[read]] = our_results(stored(values, packed_type), monkeypatch)
    assert read[:-1].tobytes() == values[:-1].astype(np.float32).tobytes() and np.isnan(read[-1])


def test_packed_zero_points_go_with_groups_as_floats_do(monkeypatch):
    """onnxruntime ignores them there."""
    case = n_bits(4, g_idx=GROUPS, zero_points=np.tile(ints([0x21, 0x0F], np.uint8), (5, 1)))
    as_floats = case.but(zero_points=np.tile(np.float32([1, 2, 15]), (5, 1)))
    assert_alike(our_results(case, monkeypatch), their_results(as_floats))


@pytest.mark.parametrize("has_zero_points", [0, 1])
def test_a_blob_of_4_bits_is_read_as_it_is_laid_out(has_zero_points, monkeypatch):
    """onnxruntime runs MatMulFpQ4 only with AVX-512, so NumPy stands in."""
    codes, scales, zeros = levels(3, 2, 32) % 16, scale(3, 2, 1), levels(3, 2, has_zero_points) % 16
    blob = np.concatenate([scales.view(np.uint8), zeros, codes[..., :16] | codes[..., 16:] << 4], 2).ravel()
    weight = ((codes.astype(np.float32) - (zeros if has_zero_points else 8)) * scales).reshape(3, 64)[:, :40]
    x = floats(2, 40)
    case = node("MatMulFpQ4", A=x, B=blob, B_shape=longs([40, 3]), blk_quant_type=has_zero_points)
    assert_alike(our_results(case, monkeypatch), [x @ weight.T])


def test_a_narrow_dtype_runs_only_as_a_weight():
    x, unit = narrow("int4", 3), np.ones((), np.float32)
    model = node("DequantizeLinear", x=x, x_scale=unit).model()
    model.graph.node[0].domain, model.opset_import[0].version = "", 21
    assert im.compile(read_model(model))({"x_scale": unit})[0].tolist() == x.tolist()
    with pytest.raises(UnsupportedError, match="int4 only where that is a model's weight"):
        im.ops.onnx.DequantizeLinear(x, unit)


NETWORK = """
<ir_version: 10, opset_import: ["": 17]>
g (float[n, 3, h, w] x) => (y) {
    a = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, first)
    b = Relu(a)
    c = MaxPool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(b)
    d = Conv(c, second)
    e = Add(c, d)
    f = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(e, , scales)
    g = Conv(f, third)
    y = GlobalAveragePool(g)
}
"""


def test_a_model_that_was_saved_in_blocks_has_the_shapes_of_a_run(tmp_path):
    model, path = onnx.parser.parse_model(NETWORK), tmp_path / "saved.onnx"
    weights = {"first": floats(32, 3, 3, 3), "second": floats(32, 32, 1, 1), "third": floats(20, 32, 1, 1)}
    weights["scales"] = np.float32([1, 1, 2, 3])
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, name) for name, x in weights.items())
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(path), 4
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    saved = onnx.load(path)
    if not any(each.domain == "com.microsoft.nchwc" for each in saved.graph.node):
        pytest.skip("onnxruntime has no blocked layout for this processor")
    names = [each.output[0] for each in saved.graph.node]
    saved.graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in names if name != "y")
    theirs = session(saved).run(names, {"x": floats(2, 3, 19, 12)})
    report = im.check(im.load(path), inputs={"x": im.Meta([2, 3, 19, 12], "float32")})
    assert not report.diagnostics
    assert [report.values[name].shape for name in names] == [x.shape for x in theirs]
