"""Plans on disk. A model that is compiled again shares no plan with the first, as in a new process."""

import gc
import os
import pickle
import shutil
import subprocess
import sys
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx.helper import make_node

import infermeta as im
from infermeta.formats.onnx import file
from infermeta.runtime import functions, plan_files
from infermeta.support import fingerprint
from infermeta_numba.cpu import device
from infermeta_numba.shared.loaded_program import LoadedProgram
from support.model_files import external_tensor, save_onnx, tensor_info
from support.rule_text import graph_of, load_rules, node

RANDOM = np.random.default_rng(0)
X, W = (RANDOM.integers(-3, 4, shape).astype(np.float32) for shape in [(50, 300), (300, 400)])
ROWS = np.array([2, 0, 0])


@pytest.fixture(autouse=True)
def plans(tmp_path, monkeypatch):
    """Their folder. Kernels stay in the usual one."""
    monkeypatch.setenv("INFERMETA_PLAN_CACHE_MB", "64")
    monkeypatch.setattr(plan_files, "_FOLDER", str(tmp_path / "plans"))
    return tmp_path / "plans"


@pytest.fixture
def planned(monkeypatch):
    built, build = [], functions.build
    monkeypatch.setattr(functions, "build", lambda *given: built.append(None) or build(*given))
    return built


def save_product(folder, weight=W, is_external=False):
    """y = (x @ w)[rows]. Its files keep their sizes and their times."""
    tensor = numpy_helper.from_array(weight, "w")
    if is_external:
        (folder / "w.bin").write_bytes(weight.tobytes())
        tensor = external_tensor("w", weight.shape, "w.bin")
    nodes = [make_node("MatMul", ["x", "w"], ["a"]), make_node("Gather", ["a", "rows"], ["y"], "pick")]
    inputs = [tensor_info("x", ["n", 300]), tensor_info("rows", ["k"], TensorProto.INT64)]
    path = save_onnx(folder / "m.onnx", nodes, inputs, initializer=[tensor])
    for each in folder.glob("?.*"):
        os.utime(each, (0, 0))
    return path


def check(model, weight=W, x=X, rows=ROWS):
    np.testing.assert_array_equal(model({"x": x, "rows": rows})[0], (x @ weight)[rows])
    return model


def compiled(path):
    return im.compile(im.load(path))


WARM_RUN = """
import pickle, sys
import infermeta as im
from infermeta.runtime import plan_files
plan_files._FOLDER = sys.argv[1]
model = im.compile(im.load("m.onnx"))
results = [model(feed)[0] for feed in pickle.load(sys.stdin.buffer)]
pickle.dump((results, set(sys.modules)), sys.stdout.buffer)
"""


def test_a_warm_process_neither_records_nor_plans_nor_writes_a_variant(tmp_path, plans):
    model = compiled(save_product(tmp_path))
    feeds = [{"x": x, "rows": ROWS * (len(x) > 1)} for x in (X, X[:1], X[::-1], np.tile(X, (9, 1)))]
    expected = [model(feed)[0] for feed in feeds]
    done = subprocess.run(
        [sys.executable, "-c", WARM_RUN, str(plans)],
        input=pickle.dumps(feeds),
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        check=True,
        timeout=120,
    )
    results, modules = pickle.loads(done.stdout)
    np.testing.assert_equal(results, expected)
    writers = {"infermeta.ir.lowering", "infermeta.planner.planner", "infermeta_numba.shared.variants"}
    assert not modules & {*writers, "onnx", "importlib.metadata"}


def test_a_stored_plan_takes_new_sizes_and_strides_and_names_a_fault(tmp_path, plans, planned):
    check(compiled(path := save_product(tmp_path)))
    stored, written = sum(each.stat().st_size for each in plans.iterdir()), LoadedProgram.variants_written
    model = check(compiled(path))
    assert LoadedProgram.variants_written == written
    path.unlink()
    check(model, x=X[:1], rows=ROWS[1:2])
    check(model, x=np.asfortranarray(X))
    with pytest.raises(IndexError, match=r"pick.*index 50 is out of range"):
        model({"x": X, "rows": np.array([50])})
    assert LoadedProgram.variants_written > written and len(planned) == 1
    # The new variants use the weight as it was packed.
    assert sum(each.stat().st_size for each in plans.iterdir()) < stored + W.nbytes / 2


@pytest.mark.parametrize("place", ["message", "own file", "data file"])
def test_one_changed_weight_is_seen_though_sizes_and_times_stay(tmp_path, monkeypatch, planned, place):
    monkeypatch.setattr(file, "SKIM_FROM_BYTES", 0 if place == "own file" else 1 << 30)
    changed = W.copy()
    changed[-1, -1] += 1
    assert X[ROWS, -1].any()
    for weight in (W, changed, W, changed):
        check(compiled(save_product(tmp_path, weight, place == "data file")), weight)
    assert len(planned) == 2


def test_a_plan_is_not_kept_if_its_weights_changed_while_it_was_made(tmp_path, monkeypatch):
    path, build = save_product(tmp_path, is_external=True), functions.build
    with monkeypatch.context() as patch:
        patch.setattr(functions, "build", lambda *given: save_product(tmp_path, -W, True) and build(*given))
        check(compiled(path), -W)
    save_product(tmp_path, is_external=True)
    check(compiled(path))


def test_a_live_model_outlasts_its_files_and_its_entry(tmp_path, plans):
    path = save_product(tmp_path, is_external=True)
    models = [check(compiled(path)) for _ in range(2)]
    (tmp_path / "w.bin").write_bytes(b"")
    shutil.rmtree(plans)
    for model in models:
        check(check(model), x=X[:1], rows=ROWS[1:2])


def test_neither_a_weight_nor_its_packed_copy_stays_in_memory(tmp_path):
    check(compiled(save_product(tmp_path, is_external=True)))
    graph = im.load(save_product(tmp_path, -W, is_external=True))
    tracemalloc.start()
    try:
        model = check(im.compile(graph), -W)
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < W.nbytes / 2
    finally:
        tracemalloc.stop()
    check(model, -W)


def scaled(folder, factor):
    load_rules(
        folder,
        f"""
        ops:
          scale:
            inputs: {{x: float32}}
            outputs: {{out: {{shape: x.shape, dtype: x.dtype}}}}
            compute: {{out: x * {factor}}}
        """,
    )
    return graph_of(folder, {"x": "float32[n]"}, [node("demo.scale", "x", "y")])


def test_a_user_s_rules_and_kernels_count(tmp_path, planned):
    def first(graph):
        return im.compile(graph)({"x": np.ones(2, np.float32)})[0][0]

    assert [first(scaled(tmp_path, factor)) for factor in (2, 3, 2, 3)] == [2, 3, 2, 3]
    assert len(planned) == 2
    graph = scaled(tmp_path, 2)
    for number in (7, 8):
        im.register_kernel("demo.scale", lambda x, out, number=number: out.fill(number))
        assert first(graph) == number


def test_an_attribute_counts(tmp_path):
    for axis in (0, 1):
        graph = graph_of(tmp_path, {"x": "float32[n, m]"}, [node("onnx.Concat", "x x", "y", axis=axis)])
        np.testing.assert_array_equal(
            im.compile(graph)({"x": X[:2, :2]})[0], np.concatenate([X[:2, :2]] * 2, axis)
        )


@pytest.mark.parametrize("change", ["poison", "threads", "processor", "sources"])
def test_settings_and_sources_count(tmp_path, monkeypatch, planned, change):
    check(compiled(path := save_product(tmp_path)))
    if change == "poison":
        monkeypatch.setenv("INFERMETA_POISON", "0" if os.environ.get("INFERMETA_POISON") == "1" else "1")
    elif change == "sources":
        monkeypatch.setattr(device.CpuBackend, "sources", os.path.dirname(device.__file__))
    else:
        monkeypatch.setattr(device, "thread_count" if change == "threads" else "code_fingerprint", bytes)
    for _ in range(2):
        check(compiled(path))
    assert len(planned) == 2


def test_sources_count_by_content_and_not_at_all_once_they_are_newer_than_the_process(tmp_path, monkeypatch):
    digest, digests = fingerprint.sources_digest.__wrapped__, set()
    (source := tmp_path / "inner" / "a.py").parent.mkdir()
    source.write_text("1")
    assert digest(str(tmp_path)) is None
    monkeypatch.setattr(fingerprint, "IMPORTED_AT_NS", 1 << 63)
    for text in "121":
        source.write_text(text)
        digests.add(digest(str(tmp_path)))
    assert len(digests) == 2


@pytest.mark.parametrize("ending", ["plan", "arrays"])
@pytest.mark.parametrize(
    "damage",
    [
        None,
        lambda data: b"",
        lambda data: data[:-70],
        lambda data: data[:-70] + bytes([data[-70] ^ 1]) + data[-69:],
    ],
    ids=["deleted", "emptied", "cut", "one bit"],
)
def test_a_damaged_entry_is_made_again(tmp_path, plans, planned, ending, damage):
    check(compiled(path := save_product(tmp_path)))
    (entry,) = plans.glob(f"*.{ending}")
    content = entry.read_bytes()
    entry.unlink()
    if damage:
        entry.write_bytes(damage(content))
    for _ in range(2):
        check(compiled(path))
    assert len(planned) == 2


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path, plans, planned):
    plans.write_text("a file is in the folder's way")
    for _ in range(2):
        check(check(compiled(save_product(tmp_path))))
    assert len(planned) == 2


def test_the_entry_that_was_used_longest_ago_makes_room(tmp_path, plans, planned, monkeypatch):
    monkeypatch.setenv("INFERMETA_PLAN_CACHE_MB", "2")
    counts = []
    for shift in (0, 1, 0, 2, 0, 1):
        for each in plans.glob("*"):
            os.utime(each, (0, each.stat().st_mtime - 10))
        check(compiled(save_product(tmp_path, W + shift)), W + shift)
        assert sum(each.stat().st_size for each in plans.iterdir()) <= 2 << 20
        counts.append(len(planned))
    assert counts == [1, 2, 2, 3, 3, 4]


def test_the_limit(tmp_path, plans, monkeypatch):
    wide = np.tile(W, 3)
    for limit in "01":
        monkeypatch.setenv("INFERMETA_PLAN_CACHE_MB", limit)
        check(compiled(save_product(tmp_path, wide)), wide)
    assert not plans.exists()
    monkeypatch.setenv("INFERMETA_PLAN_CACHE_MB", "1G")
    with pytest.raises(im.InputError, match=r"INFERMETA_PLAN_CACHE_MB .* not '1G'"):
        check(compiled(tmp_path / "m.onnx"))


def test_each_specialization_is_kept_and_they_share_the_weights(tmp_path, plans, planned):
    nodes = [make_node("MatMul", ["x", "w"], ["a"]), make_node("Squeeze", ["a"], ["y"])]
    weights = [numpy_helper.from_array(W, "w")]
    path = save_onnx(tmp_path / "m.onnx", nodes, [tensor_info("x", ["n", 300])], initializer=weights)
    for x in (X, X[:1], X, X[:1]):
        np.testing.assert_array_equal(compiled(path)({"x": x})[0], np.squeeze(x @ W), strict=True)
    assert len(planned) == 2
    assert sum(each.stat().st_size for each in plans.iterdir()) < 2.5 * W.nbytes


@pytest.mark.parametrize(
    ("elements", "plan_count"),
    [
        (np.arange(20).astype(ml_dtypes.bfloat16), 1),
        (np.arange(20) * 1j, 1),
        (np.array(["a", "b"], object), 2),
    ],
    ids=["bfloat16", "complex", "strings are not kept"],
)
def test_other_dtypes(tmp_path, planned, elements, plan_count):
    nodes, inputs = [make_node("Gather", ["w", "x"], ["y"])], [tensor_info("x", ["n"], TensorProto.INT64)]
    path = save_onnx(tmp_path / "m.onnx", nodes, inputs, initializer=[numpy_helper.from_array(elements, "w")])
    for _ in range(2):
        assert compiled(path)({"x": np.array([1, 0])})[0].tolist() == elements[[1, 0]].tolist()
    assert len(planned) == plan_count
