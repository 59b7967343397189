import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx.helper import make_node

from infermeta.formats.onnx.writer import write_shapes
from infermeta.meta import Meta, SequenceMeta
from infermeta.support.errors import InputError
from infermeta.symbolic.dims import symbol
from support.command import command
from support.model_files import external_tensor, onnx_graph, save_onnx, save_paddle_json, tensor_info


def shapes(infos):
    return {
        info.name: [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]
        for info in infos
    }


def run(path, **inputs):
    onnxruntime = pytest.importorskip("onnxruntime")
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(None, inputs)[0]


def test_shapes_are_filled_in_everywhere_and_stale_ones_replaced(tmp_path):
    def branch(axis):
        return onnx_graph(
            [make_node("Concat", ["x", "x"], ["t"], axis=axis), make_node("Neg", ["t"], ["r"])], outputs=["r"]
        )

    nodes = [
        make_node("If", ["c"], ["z"], else_branch=branch(1), then_branch=branch(0)),
        make_node("SequenceConstruct", ["x"], ["list"]),
        make_node("Abs", ["x"], ["unchecked"]),
        make_node("Size", ["z"], ["y"]),
    ]
    inputs = [tensor_info("x", [None, 4]), tensor_info("c", [], TensorProto.BOOL)]
    stale = [tensor_info("z", [9]), tensor_info("unchecked", [9]), tensor_info("gone", [9])]
    source = save_onnx(
        tmp_path / "in.onnx", nodes, inputs, [tensor_info("y", [1], TensorProto.INT64)], value_info=stale
    )
    sizes = {
        "x": ["n", 4],
        "z": ["rows", "columns"],
        "t": ["n", 8],
        "t#2": [2 * symbol("n"), 4],
        "r": ["n", 8],
    }
    metas = {name: Meta(shape, "float32") for name, shape in sizes.items()}
    write_shapes(
        source, tmp_path / "out.onnx", metas | {"y": Meta([], "int64"), "list": SequenceMeta(metas["x"])}
    )
    graph = onnx.load(tmp_path / "out.onnx").graph
    assert shapes([*graph.input, *graph.output]) == {"x": ["n", 4], "c": [], "y": []}
    assert shapes(graph.value_info) == {"z": ["rows", "columns"], "unchecked": [9], "gone": [9], "list": []}
    assert graph.value_info[-1].type.sequence_type.elem_type.tensor_type.shape.dim[1].dim_value == 4
    assert [shapes(each.g.value_info) for each in graph.node[0].attribute] == [
        {"t": ["n", 8]},
        {"t": ["2*n", 4]},
    ]
    assert run(tmp_path / "out.onnx", x=np.ones((3, 4), "float32"), c=np.array(True)) == 24


@pytest.mark.parametrize(
    ("target", "copied"), [("a/out.onnx", False), ("out.onnx", False), ("b/out.onnx", True)]
)
def test_external_data_is_found_from_the_new_place(tmp_path, target, copied):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    for name, number in (("v", 2), ("w", 3)):
        (tmp_path / "a" / name).write_bytes(bytes(8) + np.full(4, number, "float32").tobytes())
    nodes = [make_node("Sum", ["x", "v", "w"], ["y"])]
    source = save_onnx(
        tmp_path / "a/in.onnx", nodes, initializer=[external_tensor(name, [4], name, 8) for name in "vw"]
    )
    write_shapes(source, tmp_path / target, {})
    assert run(tmp_path / target, x=np.ones((1, 4), "float32")).tolist() == [[6] * 4]
    assert (tmp_path / f"{target}.data").exists() == copied


def test_what_cannot_be_written_leaves_no_file(tmp_path):
    nodes = [make_node("Add", ["x", "w"], ["y"])]
    source = save_onnx(tmp_path / "in.onnx", nodes, initializer=[external_tensor("w", [4], "w.bin")])
    for given, target, words in [
        (save_paddle_json(tmp_path / "in.json"), "out.onnx", "only into an ONNX model"),
        (source, "absent/out.onnx", "cannot write"),
        (source, "w.bin", "holds the model's weights"),
    ]:
        with pytest.raises(InputError, match=words):
            write_shapes(given, tmp_path / target, {})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.json", "in.onnx"]


def test_what_the_check_cannot_tell_stays_as_it_was_stored(tmp_path):
    nodes = [
        make_node("Concat", ["x", "x"], ["twice"], axis=0),
        make_node("Relu", ["x"], ["same"]),
        make_node("NonZero", ["x"], ["named"]),
        make_node("NonZero", ["twice"], ["unnamed"]),
        make_node("Mystery", ["x"], ["hidden"], domain="my.ops"),
        make_node("Relu", ["hidden"], ["y"]),
    ]
    x = tensor_info("x", ["batch size", 4])
    x.type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    stored = [
        tensor_info("twice", [7, 4]),
        tensor_info("named", [9, "found"], TensorProto.INT64),
        tensor_info("hidden", ["batch size", 2]),
        tensor_info("weight", [3]),
    ]
    for info in stored:
        info.doc_string = f"about {info.name}"
        info.metadata_props.add(key="origin", value=info.name)
    weight = onnx.numpy_helper.from_array(np.ones(3, "float32"), "weight")
    source = save_onnx(
        tmp_path / "in.onnx",
        nodes,
        [x],
        [tensor_info("y", ["rows", 2])],
        value_info=stored,
        initializer=[weight],
    )
    assert command("check", source, "-o", tmp_path / "out.onnx").status == 0
    graph = onnx.load(tmp_path / "out.onnx").graph
    assert graph.input[0] == x
    found = shapes([*graph.value_info, *graph.output])
    assert found.pop("unnamed")[1].startswith("nonzeros")
    assert found == {
        "twice": ["2*batch_size", 4],
        "same": ["batch size", 4],
        "named": [2, "found"],
        "hidden": ["batch size", 2],
        "weight": [3],
        "y": ["rows", 2],
    }
    notes = [(info.doc_string, info.metadata_props[0].value) for info in graph.value_info[: len(stored)]]
    assert notes == [(f"about {info.name}", info.name) for info in stored]


def test_weights_are_not_overwritten_through_a_link_nor_left_behind_by_a_device(tmp_path):
    (tmp_path / "w.bin").write_bytes(bytes(16))
    (tmp_path / "link.onnx").symlink_to("w.bin")
    nodes = [make_node("Add", ["x", "w"], ["y"])]
    source = save_onnx(tmp_path / "in.onnx", nodes, initializer=[external_tensor("w", [4], "w.bin")])
    with pytest.raises(InputError, match="holds the model's weights"):
        write_shapes(source, tmp_path / "link.onnx", {})
    assert (tmp_path / "w.bin").read_bytes() == bytes(16)
    (tmp_path / "other").mkdir()
    os.mkfifo(tmp_path / "other/pipe")
    with pytest.raises(InputError, match="external weights have no place"):
        write_shapes(source, tmp_path / "other/pipe", {})
