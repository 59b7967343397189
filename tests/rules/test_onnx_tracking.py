"""Sizes, elements and extremes through the ONNX ops that move elements, against onnxruntime's."""

import pytest

from support.onnx_text import checked, exact_runs, model_of, number

# grid is [[a, b], [2a, 2b], [3a, 3b]], steps counts from a up to a + b, and pairs holds all positions in x.
COMMON = """
  grid = Mul(sizes, factors)  total = Add(rows, columns)  steps = Range(rows, total, one)
  down = Range(zero, rows, one)  along = Range(zero, columns, one)  upright = Unsqueeze(down, last)
  tall = Expand(upright, sizes)  wide = Expand(along, sizes)
  firsts = Unsqueeze(tall, last)  seconds = Unsqueeze(wide, last)  pairs = Concat<axis=-1>(firsts, seconds)
"""
CONSTANTS = """
  int64[3, 1] factors = {1, 2, 3}, int64[2] rewind = {-1, -9223372036854775807}, int64[2] by_two = {-1, 2},
  int64[4] border = {1, 0, 0, 1}, int64[1, 2] corner = {1, -1}, int64[1] before = {-9223372036854775807},
  int64[1] three = {3}, int64[2] twice = {2, 2}, bool[2] mask = {0, 1}, int64[3] copied = {0, -1, 2}
"""
VALUES = [
    "y = Shape<start=-1>(x)",
    "y = Size(x)",
    "y = Transpose(grid)",
    "y = Gather<axis=1>(grid, last)",
    "y = Gather(grid, corner)",
    "y = GatherND(grid, corner)",
    "y = GatherElements(grid, corner)",
    "y = Slice(grid, last, before, front, last)",
    "y = Slice(sizes, last, far)",
    "y = Concat<axis=1>(grid, factors)",
    "y = Reshape(grid, last)",
    "y = Flatten<axis=0>(grid)",
    "y = Tile(grid, twice)",
    "y = Expand(sizes, twice)",
    "y = Pad(grid, border, rows)",
    "other, y = Split<num_outputs=2>(grid)",
    "y = ScatterND(grid, corner, row_list)",
    "new = Unsqueeze(sizes, front) y = ScatterElements(grid, corner, new)",
    "y = OneHot(last, three, sizes)",
    "y = Compress(sizes, mask)",
    "y = NonZero(border)",
    "y = Range(two, minus, minus)",
    "y = ConstantOfShape<value=int64[1] {7}>(twice)",
    "open = Equal(by_two, minus) y = Where(open, sizes, by_two)",
    "same = Equal(rows, columns) y = Where(same, one, sizes)",
    "real = Cast<to=1>(sizes) y = CastLike(real, sizes)",
    "list = SequenceConstruct(sizes, twice) y = ConcatFromSequence<axis=0>(list)",
]
EXTREMES = [
    "y = Identity(steps)",
    "y = Range(total, minus, minus)",
    "y = Range(one, total, two)",
    "y = Cast<to=6>(wide)",
    "y = Transpose(tall)",
    "y = Reshape(pairs, last)",
    "y = Tile(steps, three)",
    "y = Gather<axis=2>(pairs, one)",
    "y = Slice(pairs, front, second, last)",
    "y = Concat<axis=0>(steps, along)",
]
# Each of these drops or adds elements, so the input's extremes would be wrong.
TRAPS = [
    "y = Slice(steps, second, far)",
    "y = Slice(pairs, second, far, front)",
    "y = Gather(steps, front)",
    "y = Pad(tall, border, minus)",
    "none = Range(total, rows, one) y = Concat<axis=0>(none, along)",
    "y = Trilu(tall)",
]
SHAPES = [
    "y = Slice(x, second, last, second)",
    "y = Slice(x, column_list, far, front)",
    "back = Neg(row_list) y = Slice(x, back, three, second)",
    "y = Slice(x, row_list, before, second, last)",
    "y = Slice(x, last, far, second, last)",
    "y = Slice(x, before, before, second, last)",
    "y = Reshape(x, by_two)",
    "y = Reshape(x, copied)",
    "swapped = Concat<axis=0>(column_list, row_list) y = Reshape(x, swapped)",
    "wanted = Concat<axis=0>(row_list, last, second) y = Reshape<allowzero=1>(x, wanted)",
    "swapped = Concat<axis=0>(column_list, row_list) y = Expand(x, swapped)",
    "y = Tile(x, sizes)",
    "y = Squeeze(x, front)",
    "first, middle, other, y = Split<axis=1, num_outputs=4>(x)",
    'y = Pad<mode="reflect">(x, border)',
    "y, places = TopK(x, row_list)",
    "y = Gather(x, along)",
    "turned = Transpose(x) y = GatherND(turned, pairs)",
]


def model(nodes):
    return model_of(COMMON + nodes, CONSTANTS)


@pytest.mark.parametrize("nodes", VALUES)
def test_elements_are_followed(nodes):
    meta, runs = exact_runs(model(nodes))
    for sizes, y in runs:
        assert [number(element, sizes) for element in meta.value] == y.ravel().tolist(), sizes


@pytest.mark.parametrize("nodes", EXTREMES + TRAPS)
def test_extremes_are_exact_or_not_stated(nodes):
    meta, runs = exact_runs(model(nodes), allow_empty=False)
    assert meta.extremes is not None or nodes in TRAPS
    for sizes, y in runs:
        if meta.extremes and y.size:
            assert [number(end, sizes) for end in meta.extremes] == [y.min(), y.max()], sizes


@pytest.mark.parametrize("nodes", SHAPES)
def test_shape_and_contract_are_exact(nodes):
    meta, _ = exact_runs(model(nodes))
    assert meta.dtype == "float32"


def test_a_table_of_positions_bounds_their_number():
    report = checked(model_of(COMMON + "y = Gather(table, steps)", CONSTANTS, "float[512, 8] table"))
    assert [str(guard) for guard in report.constraints] == ["a + b <= 512"]


def test_a_mask_must_cover_the_positions_that_read_it():
    report = checked(model_of(COMMON + "y = GatherND(seen, pairs)", CONSTANTS, "bool[a, length] seen"))
    assert [str(guard) for guard in report.constraints] == ["b <= length"]


@pytest.mark.parametrize(
    ("nodes", "shape"),
    [
        ("y = Slice(x, given, far, second)", ["a", None]),
        ("y = Slice(x, front, second, given)", [None, None]),
        ("y = Unsqueeze(x, given)", [None, None, None]),
        ("wanted = Concat<axis=0>(given, last, row_list) y = Reshape(x, wanted)", [None, None, "a"]),
        ("wanted = Concat<axis=0>(given, second, second) y = Expand(x, wanted)", [None, "a", "b"]),
    ],
)
def test_an_unknown_operand_costs_only_the_dims_that_it_touches(nodes, shape):
    report = checked(model_of(nodes, inputs="int64[1] given"))
    assert not report.diagnostics
    assert [str(dim) if str(dim) in ("a", "b") else None for dim in report.values["y"].shape] == shape


def test_one_mask_has_one_count():
    nodes = "mask = Cast<to=9>(x) here = NonZero(mask) again = NonZero(mask) y = NonZero(x)"
    values = checked(model_of(nodes)).values
    assert values["here"].shape == values["again"].shape != values["y"].shape
