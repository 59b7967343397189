"""A framework may crash, hang or eat memory, and the fuzzer goes on."""

import sys

import numpy as np
import pytest

from infermeta.fuzz.fuzzer import fuzz_op
from infermeta.fuzz.isolation import Isolated
from infermeta.fuzz.scripts import Program, literal, script
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.support.errors import InputError
from support.mock_framework import Faulty, Missing
from support.rule_text import load_rules

COPY = """
ops:
  copy:
    types: {T: [float32, int64]}
    inputs: {x: T}
    require:
      - {id: vector, that: x.rank == 1}
    outputs:
      out: {shape: x.shape, dtype: T}
"""


def vector(length):
    return np.ones(length, "float32")


def fuzzed(folder, framework):
    load_rules(folder, COPY)
    with Isolated(framework) as child:
        return fuzz_op(DEFAULT, child, "demo.copy", 30, 0)


def test_a_worker_that_dies_is_replaced():
    with Isolated(Faulty(leave=2, crash=3)) as child:
        assert child.ask(vector(3)).death == "was killed by SIGSEGV"
        assert child.ask(vector(2)).death == "exited with status 7"
        assert child.ask(np.ones((1, 1), "float32")).error == "x is not a vector"
        assert child.ask(vector(1)).results[0].shape == (1,)


def test_an_error_that_ends_the_process_is_a_refusal():
    with Isolated(Faulty(throw=2)) as child:
        assert child.ask(vector(2))[:3] == (None, "x is too long", None)
        assert child.ask(vector(1)).results[0].shape == (1,)


def test_a_worker_that_hangs_is_replaced():
    with Isolated(Faulty(hang=2), seconds=2) as child:
        assert child.ask(vector(2)).death == "did not answer in 2 s"
        assert child.ask(vector(1)).results[0].shape == (1,)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds all allocations against the limit")
def test_memory_is_limited():
    with Isolated(Faulty(hoard=1)) as child:
        assert child.ask(vector(1)).death == "ran out of memory"


def test_a_missing_framework_says_how_to_install_it():
    with pytest.raises(InputError, match=r"cannot be imported.*pip install '\.\[no_such_framework\]'"):
        Isolated(Missing())


def test_crashes_are_grouped_and_shrunk_and_missing_kernels_only_counted(tmp_path):
    outcome = fuzzed(tmp_path, Faulty(crash=3))
    (finding,) = outcome.findings
    assert (finding.kind, finding.counterexample) == ("dies", {"x": "float32[3]"})
    assert finding.calls > 1
    assert outcome.no_kernel > 0


def test_a_call_is_not_blamed_for_the_damage_of_an_earlier_one(tmp_path):
    outcome = fuzzed(tmp_path, Faulty(damage=0))
    assert outcome.calls > 0
    assert outcome.findings == []


@pytest.mark.parametrize(
    "value",
    [
        np.array([[np.nan, -np.inf, 0.1]], "float32"),
        np.zeros((2, 0, 3), "int8"),
        np.array(True),
        np.array(["'); raise SystemExit('", "\n"], object),
    ],
)
def test_a_script_holds_the_very_data(value):
    np.testing.assert_array_equal(eval(literal(value)), value, strict=True)


@pytest.mark.parametrize("text", ["a\nraise SystemExit", "a\rraise SystemExit\0", "-*- coding: utf-7 -*-"])
def test_a_message_stays_a_comment(text):
    source, scope = script(Program([], ["results = '+AGE-'"]), text, valid=True, claim=None), {}
    exec(source.encode(), scope)
    assert scope["results"] == "+AGE-"
