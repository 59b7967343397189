"""ONNX's If, Loop, Scan and sequences: what is stated and what is computed, against onnxruntime."""

import numpy as np
import pytest

import infermeta as im
from infermeta.onnx_backend import read_model
from support.onnx_text import checked, exact_runs, model_of, number, real_runs


def branches(condition, first, second):
    return f"""y = If({condition}) <then_branch = first () => (taken) {{ {first} }},
                                    else_branch = second () => (other) {{ {second} }}>"""


def loop(call, nodes, gives="next", goes_on="still = Identity(going)", state="state"):
    """The body takes `turn`, `going` and `state`."""
    return (
        f"{call} <body = body (int64 turn, bool going, {state}) => (still, {gives}) {{ {goes_on} {nodes} }}>"
    )


def scan(call, settings, nodes="next = Add(state, item) each = Neg(next)"):
    return f"""start = ConstantOfShape(row_list)
               {call} <num_scan_inputs = 1, {settings}, body = body (state, item) => (next, each) {{ {nodes} }}>"""


APPEND = "next = Concat<axis=1>(state, x)"
ROW_BY_ROW = "next = Identity(state) each = Gather(x, turn)"
RUNNABLE = {
    "a choice": "tall = Greater(rows, columns)"
    + branches("tall", "taken = Transpose(x)", "other = Concat<axis=0>(x, x)"),
    "a branch with needs of its own": "tall = Greater(rows, two)"
    + branches("tall", "taken = Gather<axis=1>(x, two)", "other = Gather(x, one)"),
    "a steady state": loop("y = Loop(rows, yes, x)", "next = Add(state, x)"),
    "steady growth": loop("y = Loop(rows, yes, x)", APPEND),
    "no turn": loop("y = Loop(zero, yes, x)", APPEND),
    "a short loop that doubles": loop("y = Loop(two, yes, x)", "next = Concat<axis=0>(state, state)"),
    "a short loop that ends early": loop("y = Loop(two, yes, x)", APPEND, goes_on="still = Less(turn, zero)"),
    "a shape that the first turn sets": loop("y = Loop(rows, yes, x)", "next = Transpose(x)"),
    "a counter": loop("count = Loop(rows, yes, column_list)", "next = Add(state, two)")
    + "y = ConstantOfShape(count)",
    "stacked items": loop('final, y = Loop(rows, "", x)', ROW_BY_ROW, "next, each"),
    "a last turn that may be out of range": loop(
        "final, y = Loop(columns, yes, x)", ROW_BY_ROW, "next, each"
    ),
    "a turn that is declared 1-D": loop("final, y = Loop(rows, yes, x)", ROW_BY_ROW, "next, each").replace(
        "int64 turn", "int64[1] turn"
    ),
    "a condition that is declared 1-D": loop(
        'final, y = Loop(rows, "", x)', "next = Identity(state) each = Cast<to=1>(going)", "next, each"
    ).replace("bool going", "bool[1] going"),
    "a scan's state": scan("y, items = Scan(start, x)", "scan_input_axes = [1]"),
    "a scan backwards": scan(
        "final, y = Scan(start, x)",
        "scan_input_axes = [-1], scan_input_directions = [1], scan_output_axes = [1], scan_output_directions = [1]",
    ),
}
SEQUENCES = {
    "a list that is appended to": "none = SequenceEmpty()"
    + loop("list = Loop(rows, yes, none)", "row = Gather(x, turn) next = SequenceInsert(state, row)")
    + "y = ConcatFromSequence<axis=1, new_axis=1>(list)",
    "unbound rows": "list = SplitToSequence<keepdims=0>(x, one) y = SequenceAt(list, one)",
    "items by position": """turned = Transpose(x) pair = SequenceConstruct(x, x)
        longer = SequenceInsert(pair, turned, one)  shorter = SequenceErase(longer, zero)
        y = SequenceAt(shorter, zero)""",
    "a length": """list = SplitToSequence<axis=1>(x, two) length = SequenceLength(list)
        wanted = Unsqueeze(length, front) y = ConstantOfShape(wanted)""",
    "a map": """list = SplitToSequence(x)
        turned = SequenceMap(list) <body = body (float[] item) => (float[] each) { each = Transpose(item) }>
        y = ConcatFromSequence<axis=1>(turned)""",
    "an optional": "boxed = Optional(x) full = OptionalHasElement(boxed)"
    + branches("full", "taken = OptionalGetElement(boxed)", "other = Transpose(x)"),
}


@pytest.mark.parametrize("name", [*RUNNABLE, *SEQUENCES])
def test_shape_and_contract_are_exact(name):
    meta, _ = exact_runs(model_of((RUNNABLE | SEQUENCES)[name]), allow_empty=False)
    assert meta.dtype == "float32"


@pytest.mark.parametrize("name", RUNNABLE)
def test_results_agree(name):
    model = model_of(RUNNABLE[name])
    compiled = im.compile(read_model(model))
    for sizes, x, y in real_runs(model, [{"a": 5, "b": 3}, {"a": 3, "b": 3}]):
        np.testing.assert_array_equal(compiled({"x": x})[0], y, err_msg=str(sizes), strict=True)


@pytest.mark.parametrize("name", ["stacked items", "a scan backwards"])
def test_no_turn_stacks_nothing(name):
    model = model_of(RUNNABLE[name].replace("Gather(x, turn)", "Neg(state)"))
    stated = checked(model, allow_empty=True).values["y"].shape
    result = im.compile(read_model(model))({"x": np.zeros((0, 0), np.float32)})[0]
    assert result.shape == tuple(number(dim, {"a": 0, "b": 0}) for dim in stated)
    assert result.size == 0


@pytest.mark.parametrize(
    "nodes",
    [
        loop("y = Loop(rows, yes, x)", "next = Concat<axis=1>(state, state)"),
        loop("y = Loop(rows, yes, x)", APPEND, goes_on="still = Less(turn, given)"),
        loop(
            "y = Loop(rows, yes, x)",
            "end = Unsqueeze(turn, front) part = Slice(x, front, end, second) next = Concat<axis=1>(state, part)",
        ),
        "none = SequenceEmpty()"
        + loop(
            "list = Loop(rows, yes, none)",
            "end = Unsqueeze(turn, front) part = Slice(x, front, end, second) next = SequenceInsert(state, part)",
        )
        + "y = ConcatFromSequence<axis=1>(list)",
    ],
)
def test_a_size_that_changes_unevenly_is_not_guessed(nodes):
    report = checked(model_of(nodes, inputs="int64 given"))
    rows, columns = report.values["y"].shape
    assert str(rows) == "a"
    assert not columns.symbols <= {"a", "b"}


def test_sizes_must_suit_one_branch_at_least():
    nodes = branches("given", "taken = Gather(x, two)", "other = Gather(x, one)")
    assert [str(guard) for guard in checked(model_of(nodes, inputs="bool given")).constraints] == ["a >= 2"]


@pytest.mark.parametrize(
    ("nodes", "code"),
    [
        (branches("given", "taken = Identity(x)", "other = Cast<to=7>(x)"), "output-type"),
        ("both = Equal(sizes, one)" + branches("both", "taken = Neg(x)", "other = Neg(x)"), "one-condition"),
        (loop("y = Loop(sizes, yes, x)", APPEND), "one-condition"),
        (loop("y, other = Loop(rows, yes, x, x)", APPEND), "output-count"),
        (loop("y = Loop(rows, yes, x)", APPEND, state="state, spare"), "input-count"),
        (loop("y = Loop(rows, yes, x)", "next = Cast<to=7>(state)"), "state-type"),
        (loop("y = Loop(rows, yes, x)", "next = Gather<axis=2>(state, turn)"), "axis-range"),
        (scan("y, items = Scan(start, x)", "scan_input_axes = [1, 0]"), "input-lists"),
        (scan("y, items = Scan(start, x)", "scan_output_directions = [2]"), "output-lists"),
        (
            scan(
                "y, items = Scan(start, x)",
                "scan_input_axes = [1]",
                "next = Concat<axis=0>(state, item) each = Neg(item)",
            ),
            "state-shape",
        ),
        ("none = SequenceEmpty() y = SequenceErase(none)", "no-items"),
        ("none = SequenceEmpty() y = ConcatFromSequence<axis=0>(none)", "no-items"),
        ("none = Optional<type = float[2]>() y = OptionalGetElement(none)", "no-element"),
    ],
)
def test_a_fault_is_named(nodes, code):
    assert [error.code for error in checked(model_of(nodes, inputs="bool given")).errors] == [code]
