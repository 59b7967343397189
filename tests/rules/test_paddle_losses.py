"""Data that stops a run of one of Paddle's losses, metrics or counts. paddle_results has their results."""

import numpy as np
import pytest

import infermeta as im

ONE, WORDS, STATE = np.array([1]), np.array([[1, 1]]), np.zeros((1, 3), np.int64)
LOGITS, LABELS = np.zeros((2, 1, 2)), np.array([[1]], np.int32)


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        ("bce_loss", (np.array([1.5]), np.ones(1)), "not between 0 and 1"),
        ("bce_loss", (np.array([np.nan]), np.ones(1)), "not between 0 and 1"),
        ("auc", (np.full((1, 1), -0.5, np.float32), ONE, STATE, STATE, None, "ROC", 2, 0), "not between"),
        ("accuracy", (np.zeros((1, 2)), WORDS, np.array([[-1]])), "label is below 0"),
        ("nll_loss", (np.zeros((1, 2)), -ONE), "range"),
        ("hsigmoid_loss", (np.ones((1, 1)), 2 * ONE, np.ones((3, 1)), None, None, None, 2, False), "range"),
        ("warpctc", (LOGITS, LABELS, 3 * ONE, ONE), "range"),
        ("warpctc", (LOGITS, -LABELS, ONE, ONE), "range"),
        ("edit_distance", (WORDS, WORDS, ONE, 0 * ONE, True), "reference is empty"),
        ("gather_tree", (np.zeros((2, 1, 1), np.int64), np.full((2, 1, 1), -1)), "range"),
        ("bincount", (np.array([2, -1]),), "range"),
        ("histogram", (np.array([0, np.inf]),), "too wide"),
    ],
)
def test_a_fault_in_the_data_stops_the_run(op, arguments, message):
    with pytest.raises(im.RuleError, match=message):
        getattr(im.ops.paddle, op)(*arguments)
