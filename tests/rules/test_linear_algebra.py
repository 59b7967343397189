"""What recorded results cannot pin: factors that are not unique, complex gradients, and singular matrices.

The plans run on NumPy, since the routines are the same there and no kernel needs compiling.
"""

import numpy as np
import pytest

import infermeta as im

pytestmark = pytest.mark.usefixtures("without_compiling")
paddle, prim = im.ops.paddle, im.ops.prim
SINGULAR = np.array([[1.0, 2.0], [2.0, 4.0]])


def matrices(*shape, seed=0):
    real, imag = np.random.default_rng(seed).normal(size=(2, *shape))
    return real + 1j * imag


def adjoint(x):
    return prim.conj(prim.swap_axes(x))


def assert_close(actual, desired):
    np.testing.assert_allclose(actual, desired, atol=1e-10)


@pytest.mark.parametrize("shape", [(2, 4, 2), (2, 2, 4), (2, 3, 0), (0, 2, 3)])
def test_square_factors_are_unitary_and_give_the_matrix_back(shape):
    x, side = matrices(*shape), min(shape[1:])
    (q, r), (u, s, vh) = paddle.qr(x, "complete"), paddle.svd(x, True)
    assert_close(q, np.linalg.qr(x, "complete").Q)
    assert_close(q @ r, x)
    assert_close(u[..., :side] * s[:, None] @ vh[:, :side], x)
    for square in (u, vh):
        assert_close(square @ square.mT.conj() - np.eye(square.shape[-1]), 0)


def test_eigenvectors_belong_to_their_values():
    x = matrices(3, 3)
    w, v = paddle.eig(x.real)
    assert_close(x.real @ v, v * w)
    assert_close(paddle.eigvals(x.real), w)
    w, v = paddle.eigh(x, "U")
    assert_close((np.triu(x, 1) + np.triu(x, 1).T.conj() + np.diag(x.real.diagonal())) @ v, v * w)


@pytest.mark.parametrize("trans", "NTC")
def test_lu_solve_undoes_a_product(trans):
    a, wanted = matrices(4, 4), matrices(4, 2, seed=1)
    b = {"N": a, "T": a.T, "C": a.T.conj()}[trans] @ wanted
    assert_close(paddle.lu_solve(b, *paddle.lu(a)[:2], trans), wanted)


def polar_factor(x):
    u, s, vh = paddle.svd(x)
    return [u @ vh, s]


def moduli_of_eigenvectors(x):
    w, v = paddle.eigh(x + adjoint(x))
    return [w, prim.abs(v)]


def last_columns_span(x):
    rest = prim.narrow(paddle.qr(x, "complete")[0], 1, 2, 2)
    return [rest @ adjoint(rest)]


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        pytest.param(lambda x: [prim.cholesky(x @ adjoint(x))], (3, 3), id="cholesky"),
        pytest.param(lambda x: [paddle.lu(x)[0]], (3, 2), id="lu"),
        pytest.param(lambda x: list(paddle.qr(x)), (2, 3), id="qr"),
        pytest.param(last_columns_span, (4, 2), id="complete qr"),
        pytest.param(polar_factor, (2, 3), id="svd"),
        pytest.param(moduli_of_eigenvectors, (3, 3), id="eigh"),
        pytest.param(lambda x: list(paddle.eig(x)), (3, 3), id="eig"),
        pytest.param(lambda x: [paddle.inverse(x)], (3, 3), id="solve"),
        pytest.param(lambda x: [paddle.triangular_solve(x, x, True, True)], (3, 3), id="triangular_solve"),
    ],
)
def test_complex_gradients_agree_with_finite_differences(function, shape):
    x, step = matrices(*shape), 1e-6 * matrices(*shape, seed=1)
    results, pullback = im.vjp(function, x)
    drawn = [matrices(*result.shape, seed=2) for result in results]
    seeds = [seed if np.iscomplexobj(y) else seed.real for seed, y in zip(drawn, results, strict=True)]
    moved = zip(seeds, function(x + step), function(x - step), strict=True)
    rise = sum(np.vdot(seed, ahead - behind).real for seed, ahead, behind in moved) / 2
    assert np.vdot(pullback(seeds)[0], step).real == pytest.approx(rise, rel=1e-5)


@pytest.mark.parametrize(
    "x",
    [np.arange(1.0, 10).reshape(3, 3), np.ones((3, 3)), np.array([[0.0, 1, 2], [0, 3, 4], [0, 5, 7]])],
    ids=["nearly", "rank 1", "first pivot"],
)
def test_the_gradient_of_a_singular_determinant_is_the_cofactors(x):
    cofactors = np.cross(np.roll(x, -1, 0), np.roll(x, -2, 0))
    assert_close(im.grad(im.ops.onnx.Det)(x), cofactors)


@pytest.mark.parametrize(
    "values", [lambda x: paddle.svd(x)[1], lambda x: paddle.eigh(x)[0]], ids=["svd", "eigh"]
)
def test_equal_values_have_a_gradient_where_their_vectors_are_not_used(values):
    assert_close(im.vjp(values, np.eye(3))[1](np.ones(3))[0], np.eye(3))


def test_the_vectors_of_equal_values_have_a_gradient_of_nan_and_not_a_wrong_one():
    results, pullback = im.vjp(paddle.eigh, np.eye(2))
    assert np.isnan(pullback((results[0], np.ones((2, 2))))[0]).any()


@pytest.mark.parametrize(
    ("op", "x", "cause"),
    [
        ("inverse", SINGULAR, "Singular"),
        ("cholesky", SINGULAR, "not positive definite"),
        ("svdvals", SINGULAR * np.inf, "infs or NaNs"),
        ("eigvals", SINGULAR * np.nan, "infs or NaNs"),
    ],
)
def test_data_without_an_answer_is_refused(op, x, cause):
    with pytest.raises(ValueError, match=rf"paddle.{op} \[data\].*{cause}"):
        getattr(paddle, op)(x)


def test_a_pivot_counts_from_1():
    with pytest.raises(im.RuleError, match="a pivot must lie between"):
        paddle.lu_unpack(SINGULAR, np.int32([0, 1]))


def test_ops_that_take_a_singular_matrix():
    assert paddle.lu(SINGULAR)[2] == 2
    assert paddle.slogdet(SINGULAR).tolist() == [0, -np.inf]
    assert not np.isfinite(im.ops.com_microsoft.Inverse(SINGULAR)).any()


def test_least_squares_of_a_lower_rank_are_shortest_and_have_no_residuals():
    x, y = np.array([[1.0, 2.0], [2.0, 4.0], [3.0, 6.0]]), np.array([[1.0], [0.0], [2.0]])
    solution, residuals, rank, _ = paddle.lstsq(x, y, 1e-9, "gelsd")
    assert_close(solution, np.linalg.pinv(x) @ y)
    assert (residuals.shape, rank) == ((0,), 1)


def test_the_greatest_power_takes_few_products():
    assert paddle.matrix_power(np.array([[1.0, 1.0], [0.0, 1.0]]), 2**31 - 1)[0, 1] == 2**31 - 1
