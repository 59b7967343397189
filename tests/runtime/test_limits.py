"""Runs beside signals, forks and pickles, and rules that would lead a kernel astray."""

import multiprocessing
import pickle
import signal
import threading

import numpy as np
import pytest

import infermeta as im
from infermeta.onnx_backend import read_model
from support.onnx_text import model_of
from support.rule_text import load_rules


def interrupted(function, *arguments):
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        with pytest.raises(KeyboardInterrupt):
            function(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


def test_ctrl_c_ends_a_launch_that_would_take_hours():
    total = im.jit(lambda a, b: im.ops.paddle.sum(im.ops.paddle.sin(a * b)))
    small = np.zeros((300, 1)), np.ones((1, 300))
    total(*small)
    interrupted(total, np.ones((700_000, 1)), np.ones((1, 700_000)))
    assert total(*small) == 0


def test_ctrl_c_ends_a_loop_without_end():
    text = """endless = Less(zero, rows)
        y = Loop("", endless, x) <body = g (int64 i, bool go, s) => (on, t) { on = Identity(go)  t = Neg(s) }>"""
    run = im.compile(read_model(model_of(text)))
    run({"x": np.ones((0, 2), np.float32)})
    interrupted(run, {"x": np.ones((1, 2), np.float32)})


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_while_another_thread_traces_can_trace():
    x, started, done = np.ones(3), threading.Event(), threading.Event()
    im.ops.prim.add(x, x)
    thread = threading.Thread(target=im.jit(lambda x: (started.set(), done.wait(60), x + x)[2]), args=(x,))
    thread.start()
    started.wait()
    child = multiprocessing.get_context("fork").Process(target=lambda: im.jit(lambda x: x + x)(x))
    child.start()
    done.set()
    thread.join()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_a_compiled_model_that_has_run_can_be_pickled():
    run, inputs = im.compile(read_model(model_of("y = Neg(x)"))), {"x": np.ones((1, 2), np.float32)}
    run(inputs)
    assert pickle.loads(pickle.dumps(run))(inputs)[0].tolist() == [[-1, -1]]


@pytest.mark.parametrize(
    ("shape", "dtype", "kernel"),
    [
        ("[2 * x.shape[0]]", "float64", "{kind: map, function: negative}"),
        ("x.shape", "float32", "{kind: map, function: negative}"),
        ("x.shape", "float64", "{kind: map, function: add}"),
        ("[x.shape[0] + 1]", "float64", "{kind: reshape}"),
        ("[x.shape[0] - 1]", "float64", "{kind: reduce, function: sum}"),
        ("x.shape", "float64", "{kind: scan, function: sum}"),
        ("x.shape", "float64", "{kind: matmul}"),
    ],
)
def test_a_rule_that_does_not_fit_its_kernel_is_refused(tmp_path, shape, dtype, kernel):
    outputs = f'{{out: {{shape: "{shape}", dtype: {dtype}}}}}'
    with pytest.raises(im.InfermetaError, match="kernel"):
        load_rules(
            tmp_path, f"ops: {{wrong: {{inputs: {{x: float64}}, outputs: {outputs}, kernel: {kernel}}}}}"
        )
        im.ops.demo.wrong(np.arange(8.0)[:4])


@pytest.mark.parametrize("how", ["kernel: {kind: map, function: negative}", "compute: {out: -x}"])
def test_a_rule_that_fits_only_some_sizes_is_refused_for_the_others(tmp_path, how):
    outputs = '{out: {shape: "[max(x.shape[0], 4)]", dtype: float64}}'
    load_rules(tmp_path, f"ops: {{wrong: {{inputs: {{x: float64}}, outputs: {outputs}, {how}}}}}")
    assert im.ops.demo.wrong(np.ones(5)).tolist() == [-1] * 5
    with pytest.raises(im.InfermetaError, match=r"demo\.wrong"):
        im.ops.demo.wrong(np.ones(2))


@pytest.mark.parametrize(
    "call",
    [
        lambda index, rows: im.ops.paddle.embedding(index, rows, padding_idx=-1, sparse=False),
        lambda index, rows: im.ops.onnx.Gather(rows, index),
        lambda index, rows: im.ops.onnx.ScatterND(rows, index[:, None], rows[:2]),
    ],
)
def test_an_index_out_of_range_is_an_error_even_for_empty_rows(call):
    rows = np.zeros((4, 0), np.float32)
    assert call(np.array([3, 1]), rows).size == 0
    with pytest.raises(IndexError):
        call(np.array([7, 1]), rows)
