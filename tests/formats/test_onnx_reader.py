import tracemalloc

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper
from onnx.helper import make_node
from onnx.numpy_helper import from_array

from infermeta.formats.load import load
from infermeta.formats.onnx import file as onnx_file
from infermeta.formats.onnx.types import DTYPES
from infermeta.meta import Meta, OptionalMeta, SequenceMeta
from infermeta.support.dtypes import numpy_dtype
from infermeta.support.errors import InputError
from support.model_files import external_tensor, onnx_graph, save_onnx, tensor_info, wiring

RELU = make_node("Relu", ["x"], ["y"])


@pytest.fixture
def read(tmp_path):
    return lambda nodes, **parts: load(save_onnx(tmp_path / "model.onnx", nodes, **parts))


def function(name, nodes, inputs=("a",), outputs=("b",), **parts):
    return helper.make_function(
        "my.ops", name, inputs, outputs, nodes, [helper.make_opsetid("", 13)], **parts
    )


def call(op, inputs=("a",), outputs=("b",), **attrs):
    return make_node(op, inputs, outputs, domain="my.ops", **attrs)


def referring(node, name, reference):
    node.attribute.append(AttributeProto(name=name, ref_attr_name=reference, type=AttributeProto.FLOAT))
    return node


def test_nodes_ports_and_attributes(read):
    attrs = {"i": 1, "f": 0.5, "s": "é", "ints": [1, 2], "texts": ["a"], "t": from_array(np.int64([7]))}
    attrs["kind"] = helper.make_tensor_type_proto(TensorProto.INT32, [2])
    graph = read([make_node("Clip", ["x", "", "x"], ["z"]), call("Mine", ["z"], ["", "y"], **attrs)])
    assert wiring(graph) == [("onnx.Clip", ("x", None, "x"), ("z",)), ("my_ops.Mine", ("z",), (None, "y"))]
    assert [(node.name, node.version) for node in graph.nodes] == [("Clip_0", 17), ("Mine_1", 1)]
    found = graph.nodes[1].attrs
    assert found.pop("t").meta == Meta([1], "int64", [7])
    assert found == {"i": 1, "f": 0.5, "s": "é", "ints": (1, 2), "texts": ("a",), "kind": Meta([2], "int32")}


def test_input_dims_become_distinct_identifiers(read):
    names = ["a.b", "a_b", "a b", "a.b", "?", "?", "-1", "None", None, -1, 0, "max", "2*n"]
    (meta,) = read([RELU], inputs=[tensor_info("x", names)]).inputs.values()
    assert str(meta) == "float32[a_b_2, a_b, a_b_3, a_b_2, -1, -1, -1, -1, -1, -1, 0, dim_max, dim_2_n]"


def test_sequence_and_optional_inputs(read):
    tensor = helper.make_tensor_type_proto(TensorProto.FLOAT, ["n", 2])
    types = {"x": helper.make_sequence_type_proto(tensor), "o": helper.make_optional_type_proto(tensor)}
    graph = read([RELU], inputs=[helper.make_value_info(*each) for each in types.items()])
    assert graph.inputs == {
        "x": SequenceMeta(Meta([-1, 2], "float32")),
        "o": OptionalMeta(Meta(["n", 2], "float32")),
    }


def test_stored_shapes_lose_their_names(read):
    assert read([RELU], outputs=[tensor_info("y", ["n", 4])]).stored == {"y": Meta([-1, 4], "float32")}


def test_what_is_known_of_constants(read):
    sparse = helper.make_sparse_tensor(from_array(np.int64([5])), from_array(np.int64([[1, 0]])), [2, 2])
    nodes = [
        RELU,
        make_node("Constant", [], ["ints"], value_ints=[1, 2]),
        make_node("Constant", [], ["sparse"], sparse_value=sparse),
    ]
    initializers = [
        from_array(np.float32([0.5]), "x"),
        from_array(np.ones(17, "float32"), "weight"),
        from_array(np.arange(3, 515), "positions"),
        helper.make_tensor("half", TensorProto.FLOAT16, [1], [1.5]),
        TensorProto(name="stripped", dims=[2], data_type=TensorProto.INT64),
    ]
    graph = read(nodes, initializer=initializers)
    assert graph.inputs == {}
    assert {name: each.meta.value for name, each in graph.constants.items()} == {
        "x": (0.5,),
        "half": (1.5,),
        "ints": (1, 2),
        "sparse": (0, 0, 5, 0),
        **dict.fromkeys(("weight", "positions", "stripped")),
    }
    assert graph.constants["positions"].meta.extremes == (3, 514)
    with pytest.raises(InputError, match="'stripped': its data is missing"):
        graph.constants["stripped"].read()


@pytest.mark.parametrize("number", [number for number in DTYPES if number in TensorProto.DataType.values()])
def test_every_element_type_reads_inline_and_external(read, tmp_path, number):
    dtype = numpy_dtype(DTYPES[number])
    assert dtype == helper.tensor_dtype_to_np_dtype(number)
    array = np.array(["a", "b"], object) if number == TensorProto.STRING else np.ones((1, 3)).astype(dtype)
    tensors = [from_array(array, "inline")]
    if tensors[0].raw_data:
        (tmp_path / "data").write_bytes(b"pad" + tensors[0].raw_data)
        tensors.append(external_tensor("outside", array.shape, "data", 3, number))
    for constant in read([RELU], initializer=tensors).constants.values():
        assert (constant.read().dtype, constant.read().tolist()) == (dtype, array.tolist())


def test_external_data_is_needed_only_to_run(read, tmp_path):
    tensors = [
        external_tensor("w", [5, 4], "w.bin"),
        external_tensor("n", [1], "w.bin", 80, TensorProto.INT64),
    ]
    constants = read([RELU], initializer=tensors).constants
    assert constants["n"].meta == Meta([1], "int64")
    for content, words in [(None, "is missing"), (b"version https://git-lfs", "LFS"), (bytes(79), "cut off")]:
        if content:
            (tmp_path / "w.bin").write_bytes(content)
        with pytest.raises(InputError, match=words):
            constants["w"].read()
    (tmp_path / "w.bin").write_bytes(bytes(80) + np.int64(9).tobytes())
    assert read([RELU], initializer=tensors).constants["n"].meta.value == (9,)


def test_external_data_past_two_gigabytes(read, tmp_path):
    with open(tmp_path / "w.bin", "wb") as stream:
        stream.seek(5 << 30)
        stream.write(np.arange(20, dtype="float32").tobytes())
    tensors = [external_tensor("big", [5 << 28], "w.bin"), external_tensor("w", [20], "w.bin", 5 << 30)]
    assert read([RELU], initializer=tensors).constants["w"].read().tolist() == list(range(20))


@pytest.mark.parametrize("location", ["../outside", "sub/../../outside", "..\\outside", "{absolute}", "link"])
def test_external_data_may_not_leave_the_folder(tmp_path, location):
    outside, folder = tmp_path / "outside", tmp_path / "model"
    outside.write_bytes(bytes(400))
    folder.mkdir()
    (folder / "link").symlink_to(outside)
    tensor = external_tensor("w", [100], location.format(absolute=outside))
    with pytest.raises(InputError, match="leaves the model's folder"):
        load(save_onnx(folder / "model.onnx", [RELU], initializer=[tensor]))


def test_a_download_cache_may_link_the_model_and_its_data(tmp_path):
    for folder in ("blobs", "snapshot"):
        (tmp_path / folder).mkdir()
    save_onnx(tmp_path / "blobs/1", [RELU], initializer=[external_tensor("w", [1], "w.bin")])
    (tmp_path / "blobs/2").write_bytes(np.float32(3).tobytes())
    (tmp_path / "snapshot/model.onnx").symlink_to("../blobs/1")
    (tmp_path / "snapshot/w.bin").symlink_to("../blobs/2")
    assert load(tmp_path / "snapshot").constants["w"].read().tolist() == [3]


def test_weights_inside_a_large_file_stay_on_disk(tmp_path):
    weight = np.arange(onnx_file.SKIM_FROM_BYTES // 4, dtype="float32")
    listed = helper.make_tensor("", TensorProto.FLOAT, [2000], weight[:2000])
    branch = onnx_graph([make_node("Constant", [], ["listed"], value=listed)], outputs=["listed"])
    nodes = [make_node("If", ["x"], ["y"], then_branch=branch)]
    tensors = [from_array(weight, "w"), from_array(np.arange(600), "positions")]
    path = save_onnx(tmp_path / "model.onnx", nodes, initializer=tensors)
    tracemalloc.start()
    graph = load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < weight.nbytes / 2
    assert np.array_equal(graph.constants["w"].read(), weight)
    assert graph.constants["positions"].meta.extremes == (0, 599)
    assert np.array_equal(graph.nodes[0].attrs["then_branch"].constants["listed"].read(), weight[:2000])
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut off"):
        load(path)


def test_functions_are_inlined(read):
    inner = function(
        "Inner",
        [referring(make_node("Elu", ["a"], ["b"]), "alpha", "slope")],
        attribute_protos=[helper.make_attribute("slope", 0.25)],
    )
    body = [referring(call("Inner", ["a"], ["t"]), "slope", "given"), make_node("Clip", ["t", "low"], ["b"])]
    outer = function("Outer", body, ["a", "low"], ["b", "a"], attributes=["given"])
    nodes = [
        call("Outer", ["x"], ["t", "same"], name="one", given=0.5),
        call("Outer", ["t", "x"], ["y"], name="two"),
    ]
    graph = read(nodes, functions=[inner, outer])
    assert wiring(graph) == [
        ("onnx.Elu", ("x",), ("one/t",)),
        ("onnx.Clip", ("one/t", None), ("t",)),
        ("onnx.Identity", ("x",), ("same",)),
        ("onnx.Elu", ("t",), ("two/t",)),
        ("onnx.Clip", ("two/t", "x"), ("y",)),
    ]
    assert [(node.attrs, node.version) for node in graph.nodes[::3]] == [
        ({"alpha": 0.5}, 13),
        ({"alpha": 0.25}, 13),
    ]


def test_functions_that_never_end_are_refused(read):
    start = [call("F0", ["x"], ["y"])]
    with pytest.raises(InputError, match="'F0' calls itself"):
        read(start, functions=[function("F0", [call("F1")]), function("F1", [call("F0")])])
    doubling = [
        function(f"F{n}", [call(f"F{n + 1}", ["a"], ["t"]), call(f"F{n + 1}", ["t"])]) for n in range(30)
    ]
    with pytest.raises(InputError, match="limit of 2,000,000 nodes"):
        read(start, functions=doubling)
    with pytest.raises(InputError, match="nested deeper"):
        read(start, functions=[function(f"F{n}", [call(f"F{n + 1}")]) for n in range(2000)])


def test_sub_graphs_get_names_of_their_own_and_are_ordered_by_what_they_read(read):
    branch = onnx_graph([make_node("Abs", ["late"], ["y"])])
    nodes = [
        make_node("If", ["x"], ["y"], else_branch=branch, then_branch=branch),
        make_node("Neg", ["x"], ["late"]),
    ]
    first, second = read(nodes).nodes
    assert first.op == "onnx.Neg"
    assert second.attrs["then_branch"].nodes[0].name == "If_0/then_branch/Abs_0"
    assert [(wiring(each), each.outputs) for each in second.attrs.values()] == [
        ([("onnx.Abs", ("late",), (name,))], [name]) for name in ("y#2", "y#3")
    ]


def test_a_long_graph_in_reverse_is_sorted(read):
    names = ["x", *map(str, range(5000)), "y"]
    nodes = [make_node("Relu", [names[n - 1]], [names[n]]) for n in range(len(names) - 1, 0, -1)]
    assert [node.outputs[0] for node in read(nodes).nodes] == names[1:]


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        (
            [make_node("Add", ["x", "b"], ["y"]), make_node("Neg", ["y"], ["b"])],
            "cycle: 'b' needs 'y' needs 'b'",
        ),
        ([make_node("Relu", ["xx"], ["y"])], "nothing defines the value 'xx'.*'Relu_0'.*did you mean x"),
        ([], "nothing defines the value 'y', which is an output"),
        ([RELU, RELU], "'y' is defined twice"),
        ([RELU, make_node("Constant", [], ["x"], value_int=1)], "'x' is defined twice"),
        ([make_node("Constant", [], ["y"])], "exactly one value"),
        ([make_node("Constant", [], ["y"], value=TensorProto(dims=[1] * 65, data_type=1))], "rank of 65"),
        (
            [make_node("Constant", [], ["y"], value=TensorProto(dims=[2], data_type=7, raw_data=b"1"))],
            "not fit int64",
        ),
    ],
)
def test_a_faulty_graph_is_refused(read, nodes, words):
    with pytest.raises(InputError, match=words):
        read(nodes)


@pytest.mark.parametrize(
    "tensor",
    [
        TensorProto(name="w", data_type=TensorProto.INT8, dims=[2], int32_data=[-3, 5]),
        TensorProto(name="w", data_type=TensorProto.UINT8, dims=[2], int32_data=[300, 5]),
        TensorProto(name="w", data_type=TensorProto.DOUBLE, dims=[1], double_data=[0.1]),
        from_array(np.float16([0.1, -2]), "w"),
        from_array(np.arange(-5, 600), "w"),
        from_array(np.arange(-5, 6000), "w"),
    ],
)
def test_a_constant_is_checked_with_the_elements_that_a_run_gets(tensor):
    graph = helper.make_graph([], "g", [], [tensor_info("w")], [tensor])
    constant = load(helper.make_model(graph)).constants["w"]
    array = constant.read()
    if array.size > 2:
        assert constant.meta.extremes == (array.min(), array.max())
    else:
        assert list(constant.meta.value) == array.tolist()
