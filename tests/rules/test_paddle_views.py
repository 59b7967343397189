"""What Paddle's views and lookups must do beyond the results that Paddle gave."""

import numpy as np
import pytest

import infermeta as im

paddle = im.ops.paddle


def test_bytes_survive_a_view_as_floats():
    # Two NaNs with payloads, and a subnormal number.
    words = np.array([-1, 0x7F800001, 1], np.int32)
    there_and_back = im.jit(lambda x: paddle.view_dtype(paddle.view_dtype(x, "float32"), "int32"))
    assert there_and_back(words).tolist() == words.tolist()


def test_windows_that_overlap_sum_their_gradients():
    _, pullback = im.vjp(lambda x: paddle.as_strided(x, [2, 2], [1, 1]), np.zeros(3))
    assert pullback(np.array([[1.0, 2.0], [3.0, 4.0]]))[0].tolist() == [1, 5, 4]


def test_a_coordinate_must_not_run_into_the_next_row():
    with pytest.raises(IndexError):
        paddle.index_elementwise_get(np.zeros((2, 3)), [np.array([3])], [1], [0], [3, -1, 1, -1], [8])


@pytest.mark.parametrize("stray", [-1, 20])
def test_an_id_outside_all_shards_stops_the_run(stray):
    ids = np.zeros((300, 1), np.int64)
    ids[-1] = stray
    with pytest.raises(IndexError, match="an id is not between 0 and index_num"):
        paddle.shard_index(ids, 20, 2, 0)


def test_complex_embeddings_have_scaled_gradients_too():
    ids, weight = np.array([1, 1]), np.array([[1j], [2 + 1j]])
    rows, pullback = im.vjp(lambda table: paddle.embedding_with_scaled_gradient(ids, table), weight)
    assert rows.tolist() == [[2 + 1j]] * 2
    assert pullback(np.array([[1 + 2j], [3 + 0j]]))[0].tolist() == [[0], [2 + 1j]]
