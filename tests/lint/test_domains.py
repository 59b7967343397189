"""The data that is drawn for a rule lies in the domain that the rule states."""

import numpy as np
import pytest

from infermeta.explore.data import attributes_in_domain, draw_data
from infermeta.language.evaluate.rule import Registry
from infermeta.language.loading import load_files
from infermeta.meta import Meta


@pytest.fixture
def rule_with(tmp_path):
    def load(*keys):
        domain = ", ".join(f'{key}: "True"' for key in keys)
        op = f"{{inputs: {{x: every}}, data: {{x: {{{domain}}}}}, outputs: {{out: {{like: x}}}}}}"
        (tmp_path / "demo.yaml").write_text(f"format: 1\ndialect: demo\nops: {{same: {op}}}")
        registry = Registry()
        load_files(registry, [tmp_path / "demo.yaml"])
        return registry.rule("demo.same")

    return load


def drawn(rule, shape, dtype):
    (x,) = draw_data(rule, (Meta(shape, dtype),), np.random.default_rng(0))
    assert x.shape == tuple(shape) and x.dtype.name == dtype
    return x


@pytest.mark.parametrize("dtype", ["int32", "float16", "bfloat16", "float64"])
def test_sorted_distinct_rows_rise_strictly(rule_with, dtype):
    x = drawn(rule_with("sorted", "distinct"), [4, 25], dtype).astype("float64")
    assert (np.diff(x) > 0).all() and len(np.unique(x)) == x.size


def test_known_elements_that_are_not_sorted_are_outside_the_domain(rule_with):
    rule = rule_with("sorted")
    assert attributes_in_domain(rule, (Meta([2, 2], "int64", [3, 4, 1, 1]),))
    assert not attributes_in_domain(rule, (Meta([4], "int64", [3, 4, 1, 1]),))


@pytest.mark.parametrize("dtype", ["int64", "float32", "complex64"])
def test_a_symmetric_matrix_is_its_own_adjoint(rule_with, dtype):
    x = drawn(rule_with("symmetric"), [2, 5, 5], dtype)
    assert (x == x.mT.conj()).all() and np.triu(x, 1).any()


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_positive_definite_matrix_has_positive_eigenvalues(rule_with, dtype):
    x = drawn(rule_with("positive_definite"), [3, 6, 6], dtype)
    assert (x == x.mT.conj()).all() and (np.linalg.eigvalsh(x) > 0.5).all()


@pytest.mark.parametrize("shape", [[2, 6, 6], [3, 5], [5, 3]])
def test_a_well_conditioned_matrix_has_singular_values_apart(rule_with, shape):
    values = np.linalg.svdvals(drawn(rule_with("well_conditioned"), shape, "complex128"))
    assert (values > 0.5).all() and (values < 2).all() and (np.diff(values) < -0.1).all()


@pytest.mark.parametrize("shape", [[], [3], [0, 0], [0, 2, 2], [2, 3], [2, 0]])
def test_the_shapes_of_a_refused_or_empty_call_are_drawn_too(rule_with, shape):
    for keys in [("sorted", "distinct"), ("symmetric",), ("positive_definite",), ("well_conditioned",)]:
        assert np.isfinite(drawn(rule_with(*keys), shape, "float64")).all()


def test_counts_add_up_to_their_total():
    rule, x, boxes = (
        Registry().rule("paddle.roi_pool"),
        Meta([3, 1, 2, 2], "float32"),
        Meta([7, 4], "float32"),
    )
    counts = draw_data(rule, (x, boxes, Meta([3], "int32"), 1, 1, 1.0), np.random.default_rng(0))[2]
    assert counts.sum() == 7 and counts.min() >= 0
    assert not attributes_in_domain(rule, (x, boxes, Meta([3], "int32", [1, 1, 1]), 1, 1, 1.0))


@pytest.mark.parametrize(
    ("indexes", "fitting", "crowded", "repeated"),
    [("4", [4], [5], [0, 3, 1, -1]), ("[2, 2]", [4, 2], [5, 2], [0, 0, 0, 1, 1, 0, -1, 0])],
)
def test_distinct_indices_are_drawn_distinct_and_need_room(tmp_path, indexes, fitting, crowded, repeated):
    domain = f'{{indexes: "{indexes}", distinct: "True"}}'
    op = f"{{inputs: {{x: indices}}, data: {{x: {domain}}}, outputs: {{out: {{like: x}}}}}}"
    (tmp_path / "demo.yaml").write_text(f"format: 1\ndialect: demo\nops: {{same: {op}}}")
    load_files(registry := Registry(), [tmp_path / "demo.yaml"])
    rule = registry.rule("demo.same")
    x = drawn(rule, fitting, "int64")
    assert len(np.unique(x, axis=0)) == 4
    assert attributes_in_domain(rule, (Meta(fitting, "int64", x.ravel().tolist()),))
    assert not attributes_in_domain(rule, (Meta(crowded, "int64"),))
    assert not attributes_in_domain(rule, (Meta(fitting, "int64", repeated),))
