"""Compares the derived shardings with those of Paddle's own rules, over a mesh of two.

    python benchmarks/paddle_shardings.py [--list]

Each op that has a rule in both gets one call. Paddle's rule is offered every way to cut the inputs, and answers with
the placements that it wants for them and those of the outputs. What only one side states is run: the inputs are cut,
each half goes through the op, and the halves must give the whole result.
"""

import argparse
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import paddle
from paddle.base import core
from paddle.distributed.auto_parallel.static.dist_attribute import DistTensorSpec, TensorDistAttr

import infermeta as im
from infermeta.explore.data import draw_data
from infermeta.language.evaluate.infer import hashable
from infermeta.language.evaluate.rule import DEFAULT, Rule
from infermeta.language.evaluate.signature import REQUIRED
from infermeta.language.evaluate.tensor import Arguments, leaves, map_leaves
from infermeta.runtime.functions import filled_in

MERGES: dict[str, Any] = {
    "P(sum)": np.add,
    "P(mean)": lambda a, b: (a + b) / 2,
    "P(max)": np.maximum,
    "P(min)": np.minimum,
    "P(prod)": np.multiply,
}
# Paddle's names for the merges that go by another here.
SPELLINGS = {"avg": "mean", "any": "max", "all": "min"}

PASSED_OVER = {
    **dict.fromkeys(
        ["c_embedding", "c_softmax_with_cross_entropy", "c_softmax_with_multi_label_cross_entropy"],
        "it is written for one part of a group already",
    ),
    "moe_combine": "Paddle's rule ends the process",
    "moe_gate_dispatch": "it has no compute",
}


class Call(NamedTuple):
    """`passed` are the attributes of Paddle's rule, which are by default those given."""

    arguments: Mapping[str, Any]
    passed: Sequence[Any] | None = None


class Placements(NamedTuple):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    def __str__(self) -> str:
        return f"{' '.join(self.inputs)} -> {' '.join(self.outputs)}"


def floats(*shape: int) -> im.Meta:
    return im.Meta(shape, "float32")


def ints(*shape: int) -> im.Meta:
    return im.Meta(shape, "int64")


def call(passed: Sequence[Any] | None = None, /, **arguments: Any) -> Call:
    return Call(arguments, passed)


X, MASK, IMAGES, ROW = floats(4, 6, 8), im.Meta((4, 6, 8), "bool"), floats(2, 4, 8, 8), floats(4)
FILTERS, MATRIX, HEADS = floats(6, 4, 3, 3), floats(8, 10), floats(2, 4, 6, 8)
# An op that is not here is called with its defaults, as an elementwise one.
CALLS = {
    **dict.fromkeys(["sum", "max", "min", "amax", "amin"], call(x=X, axis=[1], keepdim=False)),
    **dict.fromkeys(["all", "any"], call(x=MASK, axis=[1], keepdim=False)),
    **dict.fromkeys(["softmax", "log_softmax"], call(x=X, axis=-1)),
    **dict.fromkeys(["concat", "stack"], call(x=[X, X], axis=1)),
    **dict.fromkeys(["argmax", "argmin"], call(x=X, axis=1, keepdims=False, flatten=False)),
    **dict.fromkeys(["cummax", "cummin"], call([1, core.DataType.INT64], x=X, axis=1)),
    **dict.fromkeys(["gather", "index_select"], call(x=X, index=ints(10), axis=1)),
    "add_n": call(inputs=[X, X]),
    "argsort": call(x=X, axis=1, descending=False, stable=False),
    "batch_norm": call((), x=IMAGES, mean=ROW, variance=ROW, scale=ROW, bias=ROW, is_test=False, momentum=0.9,
                       epsilon=1e-5, data_format="NCHW", use_global_stats=False, trainable_statistics=False),
    "bmm": call(x=X, y=floats(4, 8, 10)),
    "cast": call([core.DataType.FLOAT64], x=X, dtype="float64"),
    "conv2d": call(input=IMAGES, filter=FILTERS),
    "conv2d_transpose": call(x=IMAGES, filter=floats(4, 6, 3, 3), strides=[1, 1], paddings=[0, 0],
                             output_padding=[0, 0], output_size=[10, 10], padding_algorithm="EXPLICIT", groups=1,
                             dilations=[1, 1], data_format="NCHW"),
    "conv3d": call(input=floats(2, 4, 4, 4, 4), filter=floats(6, 4, 3, 3, 3), strides=[1] * 3, paddings=[0] * 3,
                   padding_algorithm="EXPLICIT", groups=1, dilations=[1] * 3, data_format="NCDHW"),
    "cross_entropy_with_softmax": call(input=X, label=ints(4, 6, 1), soft_label=False, use_softmax=True,
                                       numeric_stable_mode=True, ignore_index=-100, axis=-1),
    "cumsum": call(x=X, axis=1, flatten=False, exclusive=False, reverse=False),
    "depthwise_conv2d": call(input=IMAGES, filter=floats(4, 1, 3, 3), strides=[1, 1], paddings=[0, 0],
                             padding_algorithm="EXPLICIT", groups=4, dilations=[1, 1], data_format="NCHW"),
    "einsum": call(x=[X, MATRIX], equation="abc,cd->abd"),
    "embedding": call(x=ints(4, 6), weight=MATRIX, padding_idx=-1, sparse=False),
    "expand_as": call(x=floats(6, 1), y=X, target_shape=[4, 6, 8]),
    "flatten": call(x=X, start_axis=0, stop_axis=1),
    "frobenius_norm": call([[1], False], x=X, axis=[1], keep_dim=False, reduce_all=False),
    "fused_gemm_epilogue": call([False, False], x=X, y=MATRIX, bias=floats(10), trans_x=False, trans_y=False,
                                activation="none"),
    "fused_linear_param_grad_add": call(x=X, dout=floats(4, 6, 10), dweight=MATRIX, dbias=floats(10),
                                        multi_precision=False, has_bias=True),
    "fused_rotary_position_embedding": call(q=HEADS, k=HEADS, v=HEADS, sin=floats(1, 4, 1, 8), cos=floats(1, 4, 1, 8),
                                            position_ids=ints(2, 4), use_neox_rotary_style=True, time_major=False,
                                            rotary_emb_base=1e4),
    "fused_dropout_add": call((), x=X, y=X, p=0.5, is_test=False, mode="upscale_in_train"),
    "gather_nd": call(x=X, index=ints(10, 1)),
    "group_norm": call((), x=IMAGES, scale=ROW, bias=ROW, groups=2),
    "index_put": call(x=X, indices=[ints(2)], value=floats(2, 6, 8), accumulate=False),
    "instance_norm": call(x=IMAGES, scale=ROW, bias=ROW, epsilon=1e-5),
    "label_smooth": call(label=X, prior_dist=floats(8), epsilon=0.1),
    "layer_norm": call(x=X, scale=floats(8), bias=floats(8), epsilon=1e-5, begin_norm_axis=2),
    "linear_v2": call(input=X, weight=MATRIX, bias=floats(10), transpose_weight=False),
    "logsumexp": call(x=X, axis=[1], keepdim=False, reduce_all=False),
    "matmul": call(x=X, y=MATRIX, transpose_x=False, transpose_y=False),
    "one_hot": call(x=ints(4, 6), num_classes=10),
    "p_norm": call(x=X, porder=2.0, axis=1, epsilon=1e-12, keepdim=False, asvector=False),
    "pad": call(x=X, paddings=[0, 0, 1, 1, 0, 0], pad_value=0),
    "prod": call([[1], False], x=X, axis=[1], keepdim=False, reduce_all=False),
    "put_along_axis": call(arr=X, indices=ints(4, 2, 8), values=floats(4, 2, 8), axis=1, reduce="assign",
                           include_self=True),
    "reshape": call(x=X, shape=[24, 2, 4]),
    "roi_align": call(x=IMAGES, boxes=floats(2, 4), boxes_num=im.Meta([2], "int32"), pooled_height=2, pooled_width=2,
                      spatial_scale=1.0, sampling_ratio=2, aligned=True),
    "roll": call(x=X, shifts=[1], axis=[1]),
    "scatter": call(x=X, index=ints(2), updates=floats(2, 6, 8), overwrite=True),
    "scatter_nd_add": call(x=X, index=ints(2, 1), updates=floats(2, 6, 8)),
    "slice": call(input=X, axes=[1], starts=[1], ends=[4], infer_flags=[1], decrease_axis=[]),
    "split": call(x=X, sections=[2, 4], axis=1),
    "split_with_num": call(x=X, num=2, axis=1),
    "squared_l2_norm": call([[0, 1, 2], False], x=X),
    "squeeze": call(x=floats(4, 1, 8), axis=[1]),
    "strided_slice": call(x=X, axes=[1], starts=[1], ends=[6], strides=[2]),
    "swiglu": call(x=X, y=X),
    "take_along_axis": call(arr=X, indices=ints(4, 2, 8), axis=1),
    "tile": call(x=X, repeat_times=[1, 2, 1]),
    "topk": call(x=X, k=2, axis=1, largest=True, sorted=True),
    "transpose": call(x=X, perm=[2, 0, 1]),
    "triu": call(x=X, diagonal=0),
    "unbind": call(x=X, axis=1),
    "unique": call([False, False, False, [1], core.DataType.INT64, True], x=X, axis=[1]),
    "unsqueeze": call(x=X, axis=[1]),
    "where": call(condition=MASK, x=X, y=X),
}  # fmt: skip


def elementwise_call(rule: Rule) -> Call:
    arguments: dict[str, Any] = {}
    for at, parameter in enumerate([each for each in rule.signature.inputs if each.default is REQUIRED]):
        dtype = next(
            dtype for dtype in ("float32", "int64", "bool", "complex64") if dtype in parameter.dtypes
        )
        arguments[parameter.name] = im.Meta((4, 6, 8)[at:], dtype)
    attributes = {
        each.name: 0.5 if each.default is REQUIRED else each.default for each in rule.signature.attributes
    }
    return Call(arguments | attributes)


def placement_of(attribute: Any) -> str:
    if 0 in attribute.dims_mapping:
        return f"S({attribute.dims_mapping.index(0)})"
    if not attribute._is_partial():
        return "R"
    kind = str(attribute).partition("Partial(dims:0, ")[2].partition(")")[0].lower()
    return f"P({SPELLINGS.get(kind, kind)})"


def flat(items: Sequence[Any]) -> list[Any]:
    return [each for item in items for each in (item if isinstance(item, list | tuple) else [item])]


def of_paddle(name: str, given: Call) -> Iterator[Placements]:
    rule, mesh = core.get_phi_spmd_rule(name), paddle.distributed.ProcessMesh([0, 1])
    values = tuple(map(hashable, given.arguments.values()))
    tensors = tuple([value for value in values if leaves(value, im.Meta)])
    plain = [value for value in given.arguments.values() if not leaves(hashable(value), im.Meta)]
    metas = leaves(tensors, im.Meta)

    def spec(meta: im.Meta, cut: int) -> Any:
        attribute, shape = TensorDistAttr(), list(meta.static_shape or ())
        attribute.process_mesh = mesh
        attribute.dims_mapping = [0 if axis == cut else -1 for axis in range(len(shape))]
        return DistTensorSpec(shape, attribute)

    options = [
        [-1, *[at for at, size in enumerate(meta.static_shape or ()) if size % 2 == 0]] for meta in metas
    ]
    for cuts in itertools.product(*options):
        specs = filled_in(tensors, list(map(spec, metas, cuts)))
        operands = [list(each) if isinstance(each, tuple) else each for each in specs]
        try:
            inputs, outputs = rule.infer_forward(
                *operands, *(plain if given.passed is None else given.passed)
            )
        except (ValueError, RuntimeError):
            # Some rules refuse cuts that clash. One that refuses whole inputs is called in the wrong way.
            if max(cuts) < 0:
                raise
            continue
        yield Placements(
            tuple(map(placement_of, flat(inputs)[: len(metas)])), tuple(map(placement_of, flat(outputs)))
        )


def holds(rule: Rule, data: Arguments, placements: Placements, attributes: Mapping[str, Any]) -> bool:
    def results(side: int | None) -> list[Any]:
        rest = iter(placements.inputs)

        def share(array: Any) -> Any:
            placement = next(rest)
            if side is None or placement == "R":
                return array
            return array / 2 if placement == "P(sum)" else np.split(array, 2, int(placement[2:-1]))[side]

        named = dict(zip(rule.signature.positions, map_leaves(share, data, np.ndarray), strict=True))
        function = getattr(im.ops.paddle, rule.name.partition(".")[2])
        return [
            each
            for each in flat(flat([function(**named | ({} if side is None else dict(attributes)))]))
            if each is not None
        ]

    try:
        rows = list(zip(placements.outputs, results(None), results(0), results(1), strict=False))
        for placement, whole, *halves in rows:
            if placement != "R":
                is_cut = placement.startswith("S")
                halves = [
                    np.concatenate(halves, int(placement[2:-1])) if is_cut else MERGES[placement](*halves)
                ]
            if not all(
                got.shape == whole.shape and np.allclose(got, whole, 1e-3, 1e-3, True) for got in halves
            ):
                return False
    except (ValueError, IndexError):
        return False
    return True


def compared(name: str) -> Iterator[tuple[str, Placements]]:
    rule = DEFAULT.rule(f"paddle.{name}")
    given = CALLS.get(name) or elementwise_call(rule)
    count = len([meta for meta in im.infer(rule.name, **given.arguments).outputs if meta is not None])
    theirs = {Placements(inputs, outputs[:count]) for inputs, outputs in of_paddle(name, given)}
    theirs = {each for each in theirs if set(each.inputs) != {"R"}}
    # Paddle's rule may leave out the last outputs.
    count = min([count, *[len(each.outputs) for each in theirs]])
    ours = {
        Placements(inputs, tuple(each.outputs[:count])): each.local_attrs(2)
        for each in im.shardings(rule.name, **given.arguments)
        for inputs in [tuple(flat(list(each.inputs.values())))]
        if each.fits(2)
    }
    arguments = tuple(map(hashable, rule.signature.bind((), given.arguments)))
    data = draw_data(rule, arguments, np.random.default_rng(0))
    is_random = not holds(rule, data, Placements(("R",) * len(leaves(data, np.ndarray)), ("R",) * count), {})
    # Paddle's rule was offered no partial input, so ours with one count only where it asks for that.
    cuts = {each for each in ours if {placement[0] for placement in each.inputs} in ({"S"}, {"S", "R"})}
    for each in sorted(theirs | cuts):
        if each in theirs and each in ours:
            yield "both", each
        elif is_random:
            yield "only Paddle, of an op that draws random numbers", each
        else:
            verdict = "holds" if holds(rule, data, each, ours.get(each, {})) else "does not hold"
            yield f"only {'derived' if each in ours else 'Paddle'}, {verdict}", each


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true", help="print each sharding that only one side states")
    listing = parser.parse_args().list
    names = [name.partition(".")[2] for name in DEFAULT.names("ops", "paddle")]
    names = [name for name in names if core.contains_spmd_rule(name)]
    tally: Counter[str] = Counter()
    passed_over = []
    for name in names:
        if name in PASSED_OVER:
            passed_over.append(f"{name}: {PASSED_OVER[name]}")
            continue
        try:
            rows = list(compared(name))
        except Exception as error:
            passed_over.append(f"{name}: {type(error).__name__}: {str(error).strip()[-200:]}")
            continue
        tally.update(kind for kind, _ in rows)
        tally["ops with the same shardings"] += all(kind == "both" for kind, _ in rows)
        for kind, placements in rows if listing else ():
            if kind != "both":
                print(f"{name}: {placements}: {kind}")
    print(f"Paddle {paddle.__version__}: {len(names) - len(passed_over)} of {len(names)} ops compared")
    for kind, count in sorted(tally.items()):
        print(f"{count:5}  {kind}")
    for reason in passed_over:
        print(f"passed over {reason}")


if __name__ == "__main__":
    main()
