"""`infermeta test`. Only the tests that need a process of their own start one."""

import json
from functools import partial
from itertools import count

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import infermeta as im
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.testing import worker
from infermeta.testing.registered import KernelTest
from support.command import command, refusal
from support.rule_text import load_rules, write_rules

RULES = """
ops:
  unchecked:
    inputs: {x: float32}
    require: [{id: rank, that: x.rank == 1}]
    outputs: {out: {shape: x.shape, dtype: float32}}
  negate:
    extends: unchecked
    compute: {out: -x}
  nothing:
    extends: unchecked
    outputs: {out: {shape: "[0]", dtype: float32}}
  negate_all:
    inputs: {parts: {type: float32, list: true}}
    require: [{id: rank, for: part in parts, that: part.rank == 1}]
    outputs: {outs: {for: part in parts, shape: part.shape, dtype: float32}}
    compute: {outs: "[-part for part in parts]"}
"""


def outcome_of(folder, kernel, op="demo.negate", tolerance=None, **options):
    load_rules(folder, RULES)
    im.register_kernel(op, kernel, **options)
    registered = worker.Registered(op, 1, "cpu")
    ask = partial(worker.answer_to, registered)
    return KernelTest(DEFAULT.without_kernels(), registered, ask(None), ask, tolerance).run(12, 0)


def longer(array):
    """One element more, as a kernel without bounds checks sees it."""
    return as_strided(array, (array.size + 1,), writeable=array.flags.writeable)


def skips_the_tail(x, out):
    whole = x.size // 8 * 8 if x.size > 8 else x.size
    out[:whole] = -x[:whole]


def copies_one_more(x, out):
    longer(out)[:] = longer(x)
    np.negative(x, out)


def adds_past_the_end(x, out):
    np.negative(x, out)
    longer(out)[-1] += 0.5


def works_in_place(x, out):
    x *= -1
    out[:] = x


def accumulates(x, out):
    out -= x


def fails_on_three(x, out):
    if x.size >= 3:
        raise ValueError("too long")
    np.negative(x, out)


@pytest.mark.parametrize(
    ("kernel", "size", "kind", "message"),
    [
        (skips_the_tail, 9, "unwritten", "it leaves out[8] unwritten (1 of 9 elements)"),
        (copies_one_more, 1, "writes-outside", "it writes outside out, 1 after its last element"),
        (adds_past_the_end, 1, "writes-outside", "it writes outside out, 1 after its last element"),
        (works_in_place, 1, "writes-input", "it writes to the input x[0]"),
        (accumulates, 1, "reads-output", "out[0] depends on what the outputs held before the call"),
        (lambda x, out: np.negative(longer(x)[1:], out), 1, "reads-outside", "out[0] depends on memory"),
        (
            partial(lambda calls, x, out: out.fill(next(calls)), count()),
            1,
            "unstable",
            "out[0] changes from call",
        ),
        (lambda x, out: np.negative(x[::-1], out), 2, "value", "for out[0], and the rule's compute"),
        (fails_on_three, 3, "raises", ": ValueError: too long"),
        (lambda x, out: -x, 1, "raises", "a kernel must write into its last arguments"),
    ],
)
def test_a_fault_is_found_and_shrunk(tmp_path, kernel, size, kind, message):
    (finding,) = outcome_of(tmp_path, kernel).findings
    assert (finding.kind, finding.counterexample) == (kind, {"x": f"float32[{size}]"})
    assert message in finding.message and len(finding.data["x"]) == size


def test_a_write_before_a_buffer_is_found(tmp_path):
    def kernel(x, out):
        np.negative(x, out)
        as_strided(out, (2,), (-out.itemsize,))[1] = 0

    assert outcome_of(tmp_path, kernel).findings[0].message.endswith("out, 1 before its first element")


def test_an_item_of_a_list_is_named(tmp_path):
    def kernel(parts, outs):
        if parts:
            np.negative(parts[0], outs[0])

    (finding,) = outcome_of(tmp_path, kernel, "demo.negate_all").findings
    assert finding.message.startswith("it leaves outs[1][0] unwritten")


def test_the_tolerance_decides_what_is_right(tmp_path):
    def kernel(x, out):
        np.multiply(x, -1.001, out)

    assert outcome_of(tmp_path, kernel).findings[0].kind == "value"
    outcome = outcome_of(tmp_path, kernel, tolerance=0.01)
    assert (outcome.findings, outcome.left_out) == ([], None) and outcome.calls == outcome.compared > 10


def test_without_compute_only_memory_is_tested(tmp_path):
    outcome = outcome_of(tmp_path, np.exp, "demo.unchecked")
    assert (outcome.findings, outcome.compared, outcome.left_out) == ([], 0, "the rule has no compute")
    assert outcome_of(tmp_path, skips_the_tail, "demo.unchecked").findings[0].kind == "unwritten"


def test_a_gradient_kernel_is_held_against_the_rule(tmp_path):
    def kernel(sign, x, out_grad, x_grad):
        np.multiply(out_grad, sign, x_grad)

    right, wrong = (outcome_of(tmp_path, partial(kernel, sign), "demo.negate_grad") for sign in (-1, 1))
    assert right.compared and not right.findings and wrong.findings[0].kind == "value"


def test_dtypes_that_the_rule_lacks_give_no_call(tmp_path):
    outcome = outcome_of(tmp_path, np.negative, dtypes=["int8"])
    assert (outcome.calls, "in the kernel's dtypes" in outcome.left_out) == (0, True)


def kernel_file(folder, text):
    (folder / "kernels.py").write_text(f"import os, signal, time\nimport infermeta as im\n{text}\n")
    return "test", folder / "kernels.py", "--rules", write_rules(folder, RULES), "--count", 4


def test_a_crash_and_a_hang_are_findings(tmp_path, monkeypatch):
    monkeypatch.setattr("infermeta.testing.registered._SHRINKS", 0)
    text = """
im.register_kernel("demo.negate", lambda x, out: print("noise") or os.kill(os.getpid(), signal.SIGKILL))
im.register_kernel("demo.unchecked", lambda x, out: time.sleep(600))
"""
    status, out, _ = command(*kernel_file(tmp_path, text), "--timeout", 1, "--format", "json")
    found = [
        (each["kind"], each["message"])
        for kernel in json.loads(out)["kernels"]
        for each in kernel["findings"]
    ]
    assert status == 1
    assert found == [("dies", "its process is killed by SIGKILL"), ("hangs", "it does not return in 1 s")]


def test_a_file_that_fails_is_refused(tmp_path):
    assert "kernels.py:3: ZeroDivisionError" in refusal(*kernel_file(tmp_path, "1 / 0"))


@pytest.fixture
def in_process(monkeypatch):
    """The worker answers with the kernels of this process."""

    def start(self):
        return DEFAULT.without_kernels(), [worker.Registered(*key, "cpu") for key in DEFAULT.kernels()]

    monkeypatch.setattr(worker.Worker, "_start", start)
    monkeypatch.setattr(worker.Worker, "_ask", staticmethod(worker.answer_to))


def test_a_kernel_that_gets_no_call_fails_the_command(tmp_path, in_process):
    load_rules(tmp_path, RULES)
    for op in ("demo.unchecked", "demo.nothing"):
        im.register_kernel(op, lambda x, out: out.fill(0))
    status, out, err = command(*kernel_file(tmp_path, ""))
    assert (status, err) == (2, "error: 1 kernel got no call: demo.nothing on cpu\n")
    assert "  values were not compared: the rule has no compute\ndemo.nothing on cpu: not tested: " in out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--device", "cuda"], "registers no kernel on cuda when it is imported"),
        (["demo.unchecked"], "registers no kernel for demo.unchecked, only for demo.negate"),
    ],
)
def test_a_choice_that_leaves_no_kernel_is_refused(tmp_path, in_process, words, message):
    load_rules(tmp_path, RULES)
    im.register_kernel("demo.negate", np.negative)
    assert message in refusal(*kernel_file(tmp_path, ""), *words)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.py"], "there is no such file"),
        ([__file__, "--count", "0"], "--count is 1 or more"),
        ([__file__, "--tolerance", "nan"], "--tolerance is at least 0"),
        ([__file__, "--device", "gpu"], "there is no device 'gpu'"),
    ],
)
def test_bad_arguments_are_refused(words, message):
    assert message in refusal("test", *words)
