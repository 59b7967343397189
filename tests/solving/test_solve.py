"""The answers on whole models, against onnxruntime and against sums by hand."""

import shlex

import numpy as np
import onnx
import onnxruntime
import pytest

import infermeta as im
from support.command import UNET, as_json, command, refusal
from support.onnx_text import checked, model_of, real_runs
from support.rule_text import node, write_graph

# It takes a <= 12 in steps of 3, and b from 4 on.
NARROW = """rest = Slice(table, front, row_list)  sum = Add(x, rest)  thirds = Reshape(rest, by_three)
            same = Expand(x, sizes)  fourth = Gather<axis = 1>(x, three)  y = Concat<axis = 0>(rest, rest)"""
NARROW_CONSTANTS = (
    f"float[12, 1] table = {{{', '.join('0' * 12)}}}, int64[2] by_three = {{3, -1}}, int64 three = {{3}}"
)


def decoder(folder, op="onnx.Relu", ids="ids"):
    inputs = {ids: "int64[batch, new]", "past": "float16[batch, old, 8]", "mask": "bool[batch, total]"}
    nodes = [
        node("onnx.Gather", f"words {ids}", "fresh", "embed"),
        node("onnx.Concat", "past fresh", "present", axis=1),
        node("onnx.Einsum", "fresh present", "scores", equation="bnd,btd->bnt"),
        node("onnx.Cast", "mask", "weights", to=10),
        node("onnx.Einsum", "scores weights", "sums", equation="bnt,bt->bn"),
        node(op, "sums", "y"),
    ]
    return write_graph(folder, inputs, nodes, {"words": "float16[100, 8]"})


def decoder_bytes(batch, new, old, total):
    """The weights and the inputs throughout, and what else is alive at each node."""
    fresh, present, scores = 16 * batch * new, 16 * batch * (old + new), 2 * batch * new * (old + new)
    weights, sums = 2 * batch * total, 2 * batch * new
    alive = max(fresh + present + scores, scores + weights + sums, 2 * sums)
    return 1600 + batch * (8 * new + 16 * old + total) + alive


def test_ranges_and_nearest_sizes_are_those_of_real_runs():
    model = model_of(NARROW, NARROW_CONSTANTS)
    grid = [{"a": a, "b": b} for a in range(1, 17) for b in range(1, 7)]
    ran = [sizes for sizes, _, y in real_runs(model, grid) if y is not None]
    solution = im.solve(checked(model))
    rows, columns = solution.ranges().values()
    assert (
        sorted({sizes["a"] for sizes in ran})
        == list(range(rows.least, rows.greatest + 1, rows.step))
        == [3, 6, 9, 12]
    )
    assert (columns.least, columns.greatest) == (min(sizes["b"] for sizes in ran), float("inf"))
    assert [sizes for sizes in grid if not solution.refusals(sizes)] == ran


@pytest.mark.parametrize(
    ("nodes", "declared", "least", "greatest"),
    [
        ("y = Gather(x, ids)", "int64[n] ids", "-a", "a - 1"),
        ("wide = Unsqueeze(ids, front)  y = Gather(table, wide)", "int64[n] ids", "-3", "2"),
        (
            "long = Cast<to = 7>(ids)  moved = Add(long, two)  y = Gather(table, moved)",
            "int32[n] ids",
            "-5",
            "0",
        ),
        ("p = Gather(table, ids)  y = Gather(x, ids)", "int64[n] ids", "max(-a, -3)", "min(a - 1, 2)"),
        ("y, at = TopK(x, ids)", "int64[1] ids", "0", "b"),
    ],
)
def test_the_range_of_elements_is_what_onnxruntime_takes(nodes, declared, least, greatest):
    model = model_of(nodes, "float[3] table = {1, 2, 3}", declared)
    found = im.solve(checked(model)).elements()["ids"]
    assert (str(found.least), str(found.greatest)) == (least, greatest) and found.nodes
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session, errors = (
        onnxruntime.InferenceSession(model.SerializeToString(), options),
        onnxruntime.capi._pybind_state,
    )
    for a in (2, 5):
        ran = []
        for element in range(-8, 9):
            try:
                session.run(
                    None, {"x": np.ones((a, 4), np.float32), "ids": np.array([element], declared[:5])}
                )
                ran.append(element)
            except (errors.Fail, errors.InvalidArgument):
                continue
        assert ran == list(range(eval(least, {"a": a, "b": 4}), eval(greatest, {"a": a, "b": 4}) + 1))


def test_elements_of_which_only_some_are_indices_get_no_bound():
    model = model_of("some = Slice(ids, front, second)  y = Gather(x, some)", inputs="int64[n] ids")
    found = im.solve(checked(model)).elements()["ids"]
    assert (found.least, found.greatest) == (None, None)


@pytest.mark.parametrize("budget", [1500, 1800, 2500, 4000])
def test_what_fits_counts_the_weights_and_the_cache(tmp_path, budget):
    solution = im.solve(im.check(im.load(decoder(tmp_path))))
    grid = [
        {"batch": 2, "new": new, "old": old, "total": total}
        for new in range(1, 40)
        for old in range(1, 40)
        for total in (1, old + new)
    ]
    fitting = [
        sizes for sizes in grid if not solution_refuses(solution, sizes) and decoder_bytes(**sizes) <= budget
    ]
    fit = solution.fit(budget, {"batch": 2})
    assert (fit.fits, fit.weight_bytes, fit.left_out) == (bool(fitting), 1600, [])
    for name, limit in fit.limits.items():
        assert limit.greatest == max((sizes[name] for sizes in fitting), default=None) != 39
        assert limit.use is None or limit.use.total == decoder_bytes(**limit.use.sizes)


def solution_refuses(solution, sizes):
    return not all(eval(str(guard), {}, sizes) for guard in solution.report.constraints)


def test_a_size_from_data_counts_at_its_greatest_or_is_said_to_be_missing(tmp_path):
    found = write_graph(tmp_path, {"x": "bool[n]"}, [node("onnx.NonZero", "x", "y")])
    out = command("solve", found, "--memory", "900").out
    assert "up to 100 " in out and "counted at the greatest" in out
    filled = write_graph(
        tmp_path, {"x": "int64[1]", "z": "int8[n]"}, [node("onnx.ConstantOfShape", "x", "y")]
    )
    out = command("solve", filled, "--memory", "108").out
    assert "may fit" in out and "at least 108 B" in out and "such as y, could not be counted" in out


@pytest.mark.parametrize(
    ("text", "budget"), [("8GB", 8 * 10**9), ("1.5 GiB", 3 << 29), ("512m", 512 * 10**6), ("10_000", 10**4)]
)
def test_memory_as_people_type_it(text, budget):
    assert as_json("solve", UNET, "--memory", text)["memory"]["budget"] == budget


def test_too_little_memory_is_status_1():
    status, out, _ = command("solve", UNET, "--memory", "1kB")
    assert status == 1 and "too small" in out


def test_a_profile_in_both_forms(tmp_path):
    found = as_json(
        "solve",
        decoder(tmp_path),
        "--profile",
        "batch=1:2:8,new=1:1:16",
        "--profile",
        "old=1:100",
        "--assume",
        "total >= 2",
    )
    assert found["profile"]["trtexec"] == [
        "--minShapes=ids:1x1,past:1x1x8,mask:1x2",
        "--optShapes=ids:2x1,past:2x100x8,mask:2x101",
        "--maxShapes=ids:8x16,past:8x100x8,mask:8x116",
    ]
    assert found["profile"]["onnxruntime"]["trt_profile_max_shapes"] == "ids:8x16,past:8x100x8,mask:8x116"


def test_a_profile_lists_a_pinned_input_and_is_held_against_the_memory():
    found = as_json("solve", UNET, "--input", "image=[2,3,4,w]", "--profile", "w=5:33", "--memory", "1MB")
    assert found["profile"]["shapes"] == {
        "min": {"image": [2, 3, 4, 6]},
        **{point: {"image": [2, 3, 4, 32]} for point in ("opt", "max")},
    }
    assert found["memory"]["smallest"]["sizes"] == {"w": 32}


def test_a_name_stays_text_in_a_profile(tmp_path):
    def lines(name):
        path = write_graph(
            tmp_path, {name: "float32[n]"}, [{"op": "onnx.Relu", "inputs": [name], "outputs": ["y"]}]
        )
        return {
            line[:12].strip(): line[12:]
            for line in command("solve", path, "--profile", "n=3").out.splitlines()
        }

    assert shlex.split(lines("a $(b); c")["trtexec"])[0] == "--minShapes=a $(b); c:3"
    assert shlex.split(lines("in:0")["trtexec"])[0] == "--minShapes='in:0':3"
    assert (
        "rename the input" in lines("in:0")["onnxruntime"] and "rename the input" in lines("a,b")["trtexec"]
    )


@pytest.mark.parametrize(
    "words",
    [
        ("check", "--input", "image=[1,3,33,1]"),
        ("solve", "--input", "image=[1,3,33,1]"),
        ("solve", "--at", "height=33, width=1"),
    ],
)
def test_refused_sizes_get_the_nearest(words):
    status, out, _ = command(words[0], UNET, *words[1:])
    assert status == 1
    assert (
        "height 33 is refused; 32 and 34 are accepted" in out
        and "width 1 is refused; 2 is accepted, and none smaller" in out
    )
    assert as_json(words[0], UNET, *words[1:])["refused"][0] == {
        "dim": "height",
        "size": 33,
        "below": 32,
        "above": 34,
        "held": {},
    }


def test_a_partial_check_accepts_nothing(tmp_path):
    path = decoder(tmp_path, op="acme.Secret")
    for flags in (("--at", "batch=2"), ("--at", "new=2,old=3,total=4"), ("--memory", "1MB")):
        out = command("solve", path, *flags).out
        assert "accepted" not in out and "\nfits" not in out and "the check is partial (acme.Secret)" in out
    assert as_json("solve", path)["complete"] is False


def test_a_model_with_errors_is_not_solved(tmp_path):
    onnx.save(model_of("y = Gather<axis = 5>(x, zero)"), path := tmp_path / "model.onnx")
    status, out, _ = command("solve", path)
    assert status == 1 and "1 error" in out
    with pytest.raises(im.InputError, match="the model has errors"):
        im.solve(im.check(im.load(path)))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--at hieght=2", "did you mean height?"),
        ("--at batch=0", "as the check assumes batch >= 1"),
        ("--at height", "write it like height=224"),
        ("--at height=-2", "write it like"),
        ("--at height=2:4", "write it like"),
        ("--at height=2,height=4", "given twice"),
        (f"--at height={10**25}", "below 2**62"),
        ("--memory lots", "write it like 8GB"),
        ("--profile batch=1:4", "no limit to height, width"),
        ("--profile batch=4:1", "in rising order"),
        ("--profile batch=1:2:3:4", "one size, min and max"),
        ("--profile height=3", "no height from 3 to 3 is accepted"),
        ("--profile batch=1:4 --at batch=2", "in both"),
    ],
)
def test_a_mistake_is_named(flags, message):
    assert message in refusal("solve", UNET, *flags.split())


def test_too_many_tied_dims_are_unsolved_until_a_pattern_names_them(tmp_path):
    inputs = {f"past{at}": "float32[?, 2]" for at in range(30)}
    path = write_graph(tmp_path, inputs, [node("onnx.Concat", " ".join(inputs), "y", axis=1)])
    assert as_json("solve", path)["dims"]["past0_0"]["least"] is None
    assert "at most 24 open dims" in refusal("solve", path, "--memory", "480")
    assert command("diff", path, path, "--strict").status == 0
    assert (
        as_json("solve", path, "--memory", "960", "--input", "past*=[n,?]")["memory"]["limits"]["n"][
            "greatest"
        ]
        == 2
    )
