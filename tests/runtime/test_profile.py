from itertools import count

import numpy as np
import pytest
from onnx.helper import make_node

import infermeta as im
from infermeta.planner.size_program import stopwatch
from support.command import as_json, command, save_model

X = np.ones((3, 3), np.float32)


@pytest.fixture
def path(tmp_path):
    nodes = [
        make_node("MatMul", ["x", "x"], ["a"], "square"),
        make_node("Add", ["a", "x"], ["b"], "shift"),
        make_node("Relu", ["b"], ["c"], "clip"),
        make_node("Det", ["c"], ["y"], "volume"),
    ]
    save_model(tmp_path / "m.onnx", nodes, {"x": ["n", "n"]})
    return tmp_path / "m.onnx"


def test_each_step_names_its_nodes_and_the_longest_comes_first(path):
    timings = im.compile(im.load(path)).profile({"x": X}, runs=2)
    steps = {(each.kind, each.nodes, each.ops) for each in timings}
    assert ("matmul", ("square", "shift", "clip"), ("onnx.MatMul", "onnx.Add", "onnx.Relu")) in steps
    assert ("extern", ("volume",), ("onnx.Det",)) in steps
    assert [each.seconds for each in timings] == sorted([each.seconds for each in timings], reverse=True)


def test_the_time_that_a_stop_takes_is_not_counted(path, monkeypatch):
    monkeypatch.setattr(stopwatch, "perf_counter", count().__next__)
    assert {each.seconds for each in im.compile(im.load(path)).profile({"x": X}, runs=1)} == {0}


def test_the_command(path, tmp_path):
    np.savez(tmp_path / "in.npz", x=X)
    words = "run", path, "--inputs", tmp_path / "in.npz", "--profile"
    assert "square to clip (3 nodes)" in command(*words).out
    assert ["square", "shift", "clip"] in [step["nodes"] for step in as_json(*words)["profile"]]


@pytest.mark.parametrize("runs", [0, 1.5, "3"])
def test_a_bad_count_of_runs(path, runs):
    with pytest.raises(im.InputError, match="runs must be a whole number"):
        im.compile(im.load(path)).profile({"x": X}, runs)
