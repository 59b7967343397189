"""What recorded calls cannot show of Paddle's ops on graphs and regions: random draws, and data that is refused."""

import numpy as np
import pytest

import infermeta as im

pytestmark = pytest.mark.usefixtures("without_compiling")
paddle = im.ops.paddle
# The edges into node 0 come from 1, those into 1 from 2, 0 and 3, and those into 2 from 3.
ROW, COLPTR, EIDS = np.array([1, 2, 0, 3, 3]), np.array([0, 1, 4, 5, 5]), np.arange(10, 15)


def test_a_sample_holds_distinct_edges_of_its_node():
    sources, counts, ids = paddle.graph_sample_neighbors(
        ROW, COLPTR, np.array([0, 3] + [1] * 200), EIDS, None, 2, True, False
    )
    assert counts.tolist() == [1, 0] + [2] * 200 and sources.tolist() == ROW[ids - 10].tolist()
    assert {frozenset(pair) for pair in ids[1:].reshape(-1, 2).tolist()} == {
        frozenset(pair) for pair in [(11, 12), (11, 13), (12, 13)]
    }


def test_edges_are_drawn_in_proportion_to_their_weights():
    weights = np.array([1, 1, 3, 0, 1], "float32")
    ids = paddle.weighted_sample_neighbors(ROW, COLPTR, weights, np.full(4000, 1), EIDS, 1, True)[2]
    # The tolerance is seven standard deviations.
    assert set(ids.tolist()) == {11, 12} and np.mean(ids == 12) == pytest.approx(0.75, abs=0.05)


def test_a_later_hop_asks_the_nodes_that_were_found():
    sources, targets, nodes, asked, ids = paddle.graph_khop_sampler(
        ROW, COLPTR, np.array([1, 1]), EIDS, [-1, 5], True
    )
    assert ids.tolist() == [11, 12, 13, 10, 14] and nodes[asked].tolist() == [1, 1]
    assert nodes[sources[:, 0]].tolist() == [2, 0, 3, 1, 3]
    assert nodes[targets[:, 0]].tolist() == [1, 1, 1, 0, 2]


def test_the_gradient_of_a_random_pool_follows_the_windows_that_were_drawn():
    x = np.random.default_rng(0).permutation(900).reshape(1, 1, 30, 30).astype("float64")
    out, pullback = im.vjp(lambda x: paddle.fractional_max_pool2d(x, [11, 13])[0], x)
    assert sorted(x[pullback(np.ones(out.shape))[0] == 1]) == sorted(out.ravel())


def test_parallel_edges_do_not_double_the_gradient_of_a_maximum():
    sources, targets = np.array([0, 0, 1]), np.zeros(3, "int64")
    pullback = im.vjp(lambda x: paddle.send_u_recv(x, sources, targets, "MAX")[0], np.array([2.0, 1.0]))[1]
    assert pullback(np.ones(2))[0].tolist() == [1, 0]


def test_each_level_of_a_pyramid_has_a_size_of_its_own():
    boxes, counts = im.Meta([9, 4], "float32"), im.Meta([2], "int32")
    levels = im.infer("paddle.distribute_fpn_proposals", boxes, counts, 2, 4, 4, 224, False).outputs[:3]
    assert len({str(level.shape[0]) for level in levels}) == 3


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        ("roi_pool", (np.ones((1, 1, 2, 2)), np.ones((2, 4)), np.ones(1, "int32")), "do not add up"),
        ("segment_pool", (np.ones(3), np.array([1, 0, 2])), "must rise"),
        ("graph_sample_neighbors", (ROW[:2], COLPTR, ROW[:1], None, None, 1, False, False), "must rise"),
    ],
)
def test_data_that_does_not_fit_stops_the_run(op, arguments, message):
    with pytest.raises(im.RuleError, match=message):
        getattr(paddle, op)(*arguments)
