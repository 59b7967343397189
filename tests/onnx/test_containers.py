"""Sequences, optionals, maps and strings in a run, against onnxruntime."""

import json
import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import parser

import infermeta as im
from infermeta import onnx_backend
from infermeta.cli.main import main
from infermeta.ir import strings

HEAD = '<ir_version: 10, opset_import: ["": 19, "ai.onnx.ml": 3]>\n'
# What TorchScript makes of a list that is read and appended to in a loop.
APPENDING = """g (float[n, 2] x) => (float[] joined, seq(float[]) items) <bool yes = {1}> {
  rows = SplitToSequence<keepdims = 0>(x)  count = SequenceLength(rows)  none = SequenceEmpty()
  items = Loop(count, yes, none) <body = turn (int64 i, bool go, seq(float[]) before) => (bool on, seq(float[]) after) {
    on = Identity(go)  row = SequenceAt(rows, i)  square = Mul(row, row)  after = SequenceInsert(before, square)
  }>
  joined = ConcatFromSequence<axis = 1, new_axis = 1>(items)
}"""
EDITING = """g (seq(float[?, 2]) s, int64 at, bool keep) => (seq(float[]) t, seq(float[]) sums) {
  t = If(keep) <then_branch = a () => (seq(float[]) same) {same = Identity(s)},
                else_branch = b () => (seq(float[]) less) {less = SequenceErase(s, at)}>
  sums = SequenceMap(t) <body = each (float[?, 2] item) => (float[] sum) {sum = ReduceSum(item)}>
}"""
MAYBE = """g (optional(float[n]) x) => (float[] y, optional(float[]) z) <float[1] zero = {0}> {
  has = OptionalHasElement(x)  z = Identity(x)
  y = If(has) <then_branch = a () => (float[] given) {given = OptionalGetElement(x)},
               else_branch = b () => (float[] usual) {usual = Identity(zero)}>
}"""
CLASSIFIER = """g (map(string, float) words, string[n] kinds) => (string[] label, seq(map(string, float)) scores) {
  counts = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(words)
  hot = ai.onnx.ml.OneHotEncoder<cats_strings = ["x", "y"]>(kinds)
  features = Add(hot, counts)
  best, raw = ai.onnx.ml.LinearClassifier<coefficients = [1.0, 0.0, 0.0, 1.0], intercepts = [0.0, 0.5],
                                          classlabels_strings = ["spam", "ham"]>(features)
  label = Cast<to = 8>(best)
  scores = ai.onnx.ml.ZipMap<classlabels_strings = ["spam", "ham"]>(raw)
}"""
MOVING = """g (string[n] x) => (string[] y) <string[1] gap = {""}, string[1] filler = {"?"}, int64[2] ends = {-1, 0}> {
  empty = Equal(x, gap)  filled = Where(empty, filler, x)
  both = Gather(filled, ends)  y = Concat<axis = 0>(filled, both)
}"""


def rows(count):
    return np.arange(2 * count, dtype="f4").reshape(count, 2)


def texts(*items):
    return np.array(items, object)


def editing(items, at=0, keep=True):
    return {"s": items, "at": np.array(at), "keep": np.array(keep)}


def plain(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tolist()
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def model_of(text):
    return parser.parse_model(HEAD + text)


def compiled(text):
    return im.compile(onnx_backend.read_model(model_of(text)))


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        pytest.param(APPENDING, [{"x": rows(count)} for count in (3, 1, 3)], id="a list in a loop"),
        pytest.param(
            EDITING,
            [editing([rows(1), rows(3)], *how) for how in ((0, True), (0, False), (-1, False))]
            + [editing([rows(2)])],
            id="a sequence as input",
        ),
        pytest.param(MAYBE, [{"x": rows(2)[0]}, {"x": None}], id="optional"),
        pytest.param(
            CLASSIFIER,
            [
                {"words": {"a": 0.25}, "kinds": texts("x", "y", "z")},
                {"words": {"b": 1, "c": 2.5}, "kinds": np.array(["x"])},
            ],
            id="maps",
        ),
        pytest.param(MOVING, [{"x": texts("één", "", "b")}, {"x": texts("new")}], id="strings"),
    ],
)
def test_a_model_gives_what_onnxruntime_gives(text, calls):
    model = model_of(text)
    session, prepared = onnxruntime.InferenceSession(model.SerializeToString()), onnx_backend.prepare(model)
    sent = pickle.loads(pickle.dumps(compiled(text)))
    for feeds in calls:
        assert plain(prepared.run(feeds)) == plain(session.run(None, feeds))
    assert plain(sent(calls[0])) == plain(session.run(None, calls[0]))


def test_what_is_empty_or_left_out():
    assert compiled(EDITING)(editing([])) == [[], []]
    assert plain(compiled(MAYBE)({})) == [plain(np.zeros(1, "f4")), None]
    assert compiled(CLASSIFIER)({"words": {}, "kinds": ["x"]})[1] == [{"ham": 0.5, "spam": 1.0}]


def test_a_zip_map_has_one_plan_for_all_batches():
    model = compiled(CLASSIFIER)
    assert (
        len(
            {
                model.plan_text({"words": dict.fromkeys("ab"[:n], 1), "kinds": texts(*"xyz"[:n])})
                for n in range(4)
            }
        )
        == 1
    )


@pytest.mark.parametrize(
    ("text", "feeds", "words"),
    [
        (EDITING, editing(rows(2)), "s is a sequence, so give a list"),
        (EDITING, editing([rows(1), rows(1).astype("f8")]), r"s\[1\] is float64\[1, 2\]"),
        (EDITING, editing([rows(1).T]), r"s\[0\] is float32\[2, 1\]"),
        (EDITING, editing([rows(1)], 1, False), "no position 1 in a sequence of 1"),
        (CLASSIFIER, {"words": [1.0], "kinds": texts("x")}, "words is a map, so give a dict"),
        (CLASSIFIER, {"words": {1: 1.0}, "kinds": texts("x")}, "the keys of words is int64"),
        (CLASSIFIER, {"words": {"a": [1.0]}, "kinds": texts("x")}, "must be single numbers"),
        (MOVING, {"x": texts("a", None)}, "an array of strings holds a NoneType"),
    ],
    ids=lambda value: "" if not isinstance(value, str) or value.startswith("g (") else value,
)
def test_bad_input_is_named(text, feeds, words):
    with pytest.raises(im.InfermetaError, match=words):
        compiled(text)(feeds)


def test_two_strings_with_one_hash_stop_the_run():
    seen = {}
    (code,) = strings.encoded(texts("a"), seen)
    with pytest.raises(im.InputError, match="one hash"):
        strings.encoded(texts("a"), {code: "b"})


def test_the_strings_of_a_call_are_not_kept():
    compiled(MOVING)({"x": texts("only here")})
    assert "only here" not in strings.CONSTANT_STRINGS.values()


def test_ops_take_and_give_containers():
    for _ in range(2):
        items = im.ops.onnx.SplitToSequence(rows(3), np.array(2))
        assert plain(items) == plain([rows(3)[:2], rows(3)[2:]])
        assert plain(im.ops.onnx.ConcatFromSequence(items, axis=0)) == plain(rows(3))
        assert im.ops.ai_onnx_ml.ZipMap(rows(1), classlabels_int64s=[7, 3]) == [{3: 1.0, 7: 0.0}]
    node = onnx.helper.make_node("SequenceLength", ["s"], ["n"])
    assert onnx_backend.run_node(node, [items])[0] == 2


def test_a_gradient_passes_through_a_sequence():
    model = compiled(APPENDING)
    (joined, items), pullback = im.vjp(lambda x: model({"x": x}), rows(2))
    (gradient,) = pullback([np.ones_like(joined), [np.ones_like(item) for item in items]])
    np.testing.assert_array_equal(gradient, 4 * rows(2))


def run_command(folder, text, **arrays):
    onnx.save(model_of(text), folder / "m.onnx")
    np.savez(folder / "in.npz", **arrays)
    status = main(
        [
            "run",
            str(folder / "m.onnx"),
            "--inputs",
            str(folder / "in.npz"),
            "-o",
            str(folder / "out.npz"),
            "--format",
            "json",
        ]
    )
    assert status == 0
    with np.load(folder / "out.npz") as saved:
        return {name: array.tolist() for name, array in saved.items()}


def test_the_command_reads_and_writes_containers(tmp_path, capsys):
    words = {"words/keys": ["a"], "words/values": [0.25]}
    assert run_command(tmp_path, CLASSIFIER, kinds=["x", "y"], **words) == {
        "label": ["spam", "ham"],
        "scores/keys": ["spam", "ham"],
        "scores/values": [[1.25, 0.5], [0.25, 1.5]],
    }
    scores = json.loads(capsys.readouterr().out)["outputs"]["scores"]
    assert (scores["kind"], scores["length"], scores["element"]["kind"]) == ("sequence", 2, "map")
    expected = {"t/0": [[2, 3]], "sums/0": [[5]]}
    assert (
        run_command(tmp_path, EDITING, at=0, keep=False, **{"s/0": rows(2), "s/1": rows(2)[1:]}) == expected
    )
    assert run_command(tmp_path, EDITING, at=0, keep=False, s=rows(2)[:, None]) == expected
    assert run_command(tmp_path, MAYBE) == {"y": [0]}


def test_a_check_states_maps_and_writes_them(tmp_path):
    onnx.save(model_of(CLASSIFIER), tmp_path / "m.onnx")
    report = im.check(im.load(tmp_path / "m.onnx"))
    assert (str(report.values["scores"]), report.diagnostics) == (
        "sequence(map(string[2] to float32), length n)",
        [],
    )
    assert (
        main(
            [
                "check",
                str(tmp_path / "m.onnx"),
                "-o",
                str(tmp_path / "out.onnx"),
                "--html",
                str(tmp_path / "m.html"),
            ]
        )
        == 0
    )
    onnx.checker.check_model(onnx.load(tmp_path / "out.onnx"), full_check=True)


def test_a_backward_pass_is_checked_through_containers():
    text = """g (float[n, 2] x) => (seq(map(int64, float)) y) {
      s = SequenceConstruct(x, x)  both = ConcatFromSequence<axis = 0>(s)
      y = ai.onnx.ml.ZipMap<classlabels_int64s = [0, 1]>(both)
    }"""
    report = im.check(onnx_backend.read_model(model_of(text)), grad=1)
    assert [str(report.values[name]) for name in ("y/1@SEED", "x@GRAD")] == [
        "float32[2*n, 2]",
        "float32[n, 2]",
    ]
    with pytest.raises(im.InputError, match="follows a sequence"):
        im.check(onnx_backend.read_model(model_of(APPENDING)), grad=1)
