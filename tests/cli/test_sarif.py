"""check --format sarif"""

import json

from support.command import TAGGER, UNET, command
from support.rule_text import node, write_graph


def run_of(*words):
    status, out, _ = command("check", *words, "--format", "sarif")
    (run,) = json.loads(out)["runs"]
    return status, run


def test_a_clean_model_has_no_results():
    status, run = run_of(TAGGER)
    assert (status, run["results"]) == (0, [])


def test_an_error_has_its_notes_and_the_nearest_sizes():
    status, run = run_of(UNET, "--input", "image=[1,3,33,48]")
    (result,) = run["results"]
    assert (status, result["level"], result["ruleId"]) == (1, "error", "other-axes")
    assert "axis 2 of fine is 33" in result["message"]["text"] and "32 and 34" in result["message"]["text"]


def test_each_result_has_its_rule_its_file_its_node_and_a_fingerprint_of_its_own(tmp_path, monkeypatch):
    (folder := tmp_path / "my models").mkdir()
    nodes = [
        node("onnx.MatMul", "x x", "a", "[click](here)"),
        node("onnx.MatMul", "x x", "b"),
        node("acme.Secret", "x", "y"),
    ]
    write_graph(folder, {"x": "float32[2, 3]"}, nodes)
    monkeypatch.chdir(tmp_path)
    run = run_of("my models/graph")[1]
    rules, results = run["tool"]["driver"]["rules"], run["results"]
    assert [result["level"] for result in results] == ["error", "error", "warning"]
    for result, name in zip(results, ("[click](here)", "b", "y"), strict=True):
        rule, (place,) = rules[result["ruleIndex"]], result["locations"]
        assert rule["id"] == result["ruleId"] and rule["fullDescription"]["text"] and rule["help"]["text"]
        assert place["physicalLocation"]["artifactLocation"]["uri"] == "my%20models/graph.yaml"
        assert place["logicalLocations"] == [{"name": name}] and "](" not in result["message"]["text"]
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in results}) == 3
