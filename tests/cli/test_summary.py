import io
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

from infermeta.cli.main import main
from support.command import TAGGER, UNET, as_json, command, refusal, save_model
from support.rule_text import node, write_graph

SCREEN = 40


def test_a_large_model_with_much_to_say_fits_one_screen(tmp_path):
    inputs = {f"x{at}": [f"n{at}", at + 2] for at in range(40)} | {"w": [1, 1], "v": ["k", 3]}
    nodes = [make_node("Add", [f"x{at}", f"y{at}"], [f"sum{at}"]) for at in range(40)]
    inputs |= {f"y{at}": [f"m{at}", 1] for at in range(40)}
    nodes += [make_node("MatMul", [f"x{at}", "w"], [f"bad{at}"], f"bad{at}") for at in range(40)]
    nodes += [make_node(f"Strange{at}", ["v"], [f"odd{at}"]) for at in range(20)]
    nodes += [make_node("Relu", [f"r{at - 1}" if at else "v"], [f"r{at}"]) for at in range(4900)]
    save_model(tmp_path / "large.onnx", nodes, inputs, [f"sum{at}" for at in range(40)])
    status, out, _ = command("check", tmp_path / "large.onnx")
    lines = out.splitlines()
    assert (status, lines[0]) == (1, "40 errors, 20 warnings (5,000 nodes, 20 not fully checked)")
    assert len(lines) <= SCREEN and max(map(len, lines)) < 140
    assert "likewise at bad1, bad2" in out and "warning: 18 more" in out and "and 35 more" in out
    assert lines[-1].startswith("This is a summary")
    assert len(as_json("check", tmp_path / "large.onnx")["diagnostics"]) == 60


def test_inputs_of_one_shape_share_a_row(tmp_path):
    inputs = {f"past_{at}": "float32[n, 4]" for at in range(64)}
    out = command("check", write_graph(tmp_path, inputs, [node("onnx.Sum", " ".join(inputs), "y")])).out
    assert "inputs      past_0, past_1, past_2 and 61 more  float32[n, 4]\n" in out
    assert "contract    any sizes\n" in out


def test_sizes_from_data_are_named_with_their_bounds(tmp_path):
    graph = write_graph(tmp_path, {"x": "float32[n]"}, [node("onnx.NonZero", "x", "places", "find")])
    (name,) = as_json("check", graph)["data_sizes"]
    assert f"from data   0 <= {name} <= n  find (onnx.NonZero)\n" in command("check", graph).out


def test_values_are_picked_by_a_part_or_a_glob():
    assert command("check", UNET, "--values", "RIS").out.split("\n")[:2] == [
        "rise   float32[8, 8, 2, 2]",
        "risen  float32[batch, 8, height, width]",
    ]
    assert set(as_json("check", UNET, "--values", "f*")["values"]) == {"fine", "first"}
    assert "did you mean coarse?" in refusal("check", UNET, "--values", "corase")


def test_why_follows_both_parts_of_a_sum(tmp_path):
    nodes = [
        node("onnx.Relu", "new", "kept"),
        node("onnx.Concat", "past kept", "both", "join", axis=0),
        node("onnx.Transpose", "both", "y", "turn"),
    ]
    graph = write_graph(tmp_path, {"past": "float32[p, 4]", "new": "float32[s, 4]"}, nodes)
    why = as_json("check", graph, "--why", "turn")["why"]
    assert why["value"] == "y"
    assert [(step["size"], step["from"], step["through"]) for step in why["axes"][1]["steps"]] == [
        ("p + s", "join (onnx.Concat)", ["turn"]),
        ("p", "axis 0 of the input past", []),
        ("s", "axis 0 of the input new", ["kept"]),
    ]
    assert "did you mean both?" in refusal("check", graph, "--why", "boht")


def test_a_listing_still_tells_of_errors():
    status, out, err = command("check", UNET, "--input", "image=1,3,3,4", "--why", "both")
    assert status == 1 and "no dims to trace" in out and err.startswith("1 error")


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "no_color", "coloured"),
    [(Terminal, "", True), (Terminal, "1", False), (io.StringIO, "", False)],
)
def test_colour_is_only_for_a_terminal(monkeypatch, stream, no_color, coloured):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setattr(sys, "stdout", stream())
    main(["check", str(UNET)])
    assert ("\x1b[32mok" in sys.stdout.getvalue()) == ("\x1b" in sys.stdout.getvalue()) == coloured


@pytest.mark.parametrize("flags", [[], ["--values", "*"], ["--why", "y"]])
def test_names_stay_text(tmp_path, flags):
    name = "x\x1b[2J\nok\u202e"
    save_model(tmp_path / "m.onnx", [make_node("Relu", [name], ["y"], name)], {name: ["n"]})
    out = command("check", tmp_path / "m.onnx", *flags).out
    assert r"x\x1b[2J\nok\u202e" in out and "\x1b" not in out and "\nok" not in out


def test_a_terminal_that_cannot_encode_a_name_gets_its_escape(tmp_path, monkeypatch):
    graph = write_graph(tmp_path, {"图像": "float32[n]"}, [node("onnx.Relu", "图像", "y")])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["check", str(graph)]) == 0
    assert rb"\u56fe\u50cf" in sys.stdout.buffer.getvalue()


def test_a_check_of_an_onnx_model_imports_neither_onnx_nor_numpy(tmp_path):
    table = onnx.numpy_helper.from_array(np.arange(512) % 7)
    nodes = [
        make_node("Constant", [], ["at"], value=table),
        make_node("Constant", [], ["half"], value_float=0.5),
        make_node("Gather", ["x", "at"], ["rows"]),
        make_node("Mul", ["rows", "half"], ["y"]),
    ]
    save_model(path := tmp_path / "m.onnx", nodes, {"x": ["n", 2]}, ["y"])
    script = (
        f"import sys; from infermeta.cli.main import main; main(['check', {str(path)!r}]);"
        "print(sorted({'onnx', 'numpy'} & sys.modules.keys()));"
        "import onnx; from infermeta.formats.onnx import messages;"
        "print(all(getattr(messages, name) is getattr(onnx, name) for name in messages.__all__))"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "n >= 7" in out and out.endswith("[]\nTrue\n")


def test_a_check_with_its_costs_imports_nothing_heavy():
    # This run fills the cache of parsed rules, which the next one reads.
    command("check", TAGGER)
    script = (
        f"import sys; from infermeta.cli.main import main; main(['check', {str(TAGGER)!r}]);"
        "print(sorted({'sympy', 'z3', 'numba', 'pydantic', 'yaml', 'rich'} & sys.modules.keys()))"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "FLOPs" in out and out.endswith("[]\n")
