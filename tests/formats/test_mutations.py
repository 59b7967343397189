"""Seeded damage to valid files. Each must be read, or refused with an InputError."""

import json
import os
import random
import re
from pathlib import Path

import numpy as np
import pytest
from onnx import helper
from onnx.helper import make_node
from onnx.numpy_helper import from_array

from infermeta.formats.load import load
from infermeta.formats.npz import read_inputs
from infermeta.formats.onnx import file as onnx_file
from infermeta.formats.ordering import sub_graphs
from infermeta.graph.model import port_names
from infermeta.meta import static_numel
from infermeta.support.errors import InputError
from support.model_files import external_tensor, onnx_graph, save_onnx

ROUNDS = int(os.environ.get("INFERMETA_MUTATIONS", "250"))
SAVED = Path(__file__).with_name("saved")
JSON_PARTS = [
    None,
    True,
    0,
    -1,
    3,
    10**30,
    1.5,
    "",
    "p",
    "1.if",
    "0.split",
    "1.relu_",
    [],
    {},
    [[]],
    {"#": "NULL"},
]
YAML_PARTS = [
    *"[]{}:,-#&*!|>'\"?=\t\n",
    ": ",
    "  ",
    "",
    "null",
    "-1",
    "1e999",
    "9" * 40,
    "x",
    "nodes",
    "<<",
    "*a",
    "é",
]
GRAPH = """\
format: 1
opset: 17
inputs:
  x: float32[n, 4]  # rows
  c: {dtype: bool, shape: []}
constants:
  w: &a float32[4, 2] = 0.5
  s: {dtype: int64, value: [[1], [2]]}
nodes:
  - {op: onnx.MatMul, name: "first", inputs: {A: x, B: w}, outputs: [h]}
  - op: >-
      onnx.If
    inputs: c
    attrs:
      then_branch:
        nodes: [{op: onnx.Transpose, inputs: [h], attrs: {perm: [1, 0]}, outputs: t}]
        outputs: t
      else_branch: {outputs: [h]}
    outputs: y
outputs: [y, s]
"""


def damage_bytes(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, size = rng.randrange(len(content)), rng.choice([1, 1, 1, 2, 8])
        other = rng.randrange(len(content))
        choices = [
            rng.randbytes(size),
            bytes([rng.randrange(20)]),
            content[other : other + size],
            b"\xff" * size,
        ]
        patch = rng.choice(choices)
        content[at : at + (len(patch) if rng.random() < 0.9 else size + 1)] = patch
    return bytes(content)


def damage_json(content, rng):
    root = json.loads(content)
    places, waiting = [], [root]
    while waiting:
        parent = waiting.pop()
        for key in parent if isinstance(parent, dict) else range(len(parent)):
            places.append((parent, key))
            waiting += [parent[key]] if isinstance(parent[key], dict | list) else []
    (parent, key), (source, other) = rng.sample(places, 2)
    if rng.random() < 0.2:
        del parent[key]
    else:
        parent[key] = rng.choice([rng.choice(JSON_PARTS), json.loads(json.dumps(source[other]))])
    return json.dumps(root).encode()


def damage_yaml(content, rng):
    tokens = re.findall(r"[\w.]+|\s+|.", content.decode())
    for _ in range(rng.choice([1, 1, 2, 3])):
        tokens[rng.randrange(len(tokens))] = rng.choice(rng.choice([YAML_PARTS, tokens]))
    return "".join(tokens).encode()


def use(graph):
    """Touches what the checker and the runtime rely on."""
    names = [*graph.inputs, *graph.outputs, *graph.constants, *graph.stored]
    for node in graph.nodes:
        names += [node.op, node.name, *node.attrs, *port_names(node.inputs + node.outputs)]
        for inner in sub_graphs(node):
            use(inner)
    assert all(type(name) is str for name in names)
    for constant in graph.constants.values():
        count = static_numel(constant.meta)
        if count is not None and count < 10**6:
            assert constant.read().shape == constant.meta.shape


def survive(path, damage, read):
    whole, rng, refused = path.read_bytes(), random.Random(path.name), 0
    read()
    for _ in range(ROUNDS):
        path.write_bytes(damage(whole, rng))
        try:
            read()
        except InputError:
            refused += 1
    assert 0 < refused < ROUNDS


@pytest.mark.parametrize(
    ("model", "damaged", "damage"),
    [
        ("flow.json", "flow.json", damage_json),
        ("flow.json", "flow.json", damage_bytes),
        ("flow.pdmodel", "flow.pdmodel", damage_bytes),
        ("layers.pdmodel", "layers.pdmodel", damage_bytes),
        ("flow.json", "flow.pdiparams", damage_bytes),
    ],
)
def test_paddle(tmp_path, model, damaged, damage):
    for name in (model, Path(model).with_suffix(".pdiparams")):
        (tmp_path / name).write_bytes((SAVED / name).read_bytes())
    survive(tmp_path / damaged, damage, lambda: use(load(tmp_path / model)))


def test_yaml_graph(tmp_path):
    path = tmp_path / "net.yaml"
    path.write_text(GRAPH)
    survive(path, damage_yaml, lambda: use(load(path)))


@pytest.mark.parametrize("skimmed", [False, True])
def test_onnx(tmp_path, monkeypatch, skimmed):
    if skimmed:
        monkeypatch.setattr(onnx_file, "SKIM_FROM_BYTES", 0)
        monkeypatch.setattr(onnx_file, "_LARGE_FIELD_BYTES", 16)
    branch = onnx_graph([make_node("Constant", [], ["t"], value_floats=[1.0])], outputs=["t"])
    body = [make_node("If", ["a"], ["b"], then_branch=branch, mode="text")]
    function = helper.make_function("my.ops", "F", ["a"], ["b"], body, [helper.make_opsetid("", 13)])
    sparse = helper.make_sparse_tensor(from_array(np.float32([5]), "sparse"), from_array(np.int64([1])), [3])
    tensors = [
        from_array(np.int64([1, 2]), "s"),
        helper.make_tensor("h", 10, [1], [1.0]),
        external_tensor("w", [2], "w"),
    ]
    (tmp_path / "w").write_bytes(bytes(8))
    nodes = [make_node("F", ["x"], ["y"], domain="my.ops")]
    path = save_onnx(
        tmp_path / "net.onnx", nodes, functions=[function], initializer=tensors, sparse_initializer=[sparse]
    )
    survive(path, damage_bytes, lambda: use(load(path)))


def test_npz(tmp_path):
    np.savez_compressed(tmp_path / "in.npz", x=np.arange(4))
    survive(tmp_path / "in.npz", damage_bytes, lambda: read_inputs(tmp_path / "in.npz"))
