"""Factorisations and solves of the matrices on the last two axes, by LAPACK.

NumPy's routines take a whole batch. Those that only SciPy has are called once for each matrix.
"""

import numpy as np
from numpy.typing import NDArray

# NumPy's annotations name one dtype, but it takes real and complex numbers of both widths.
Matrices = NDArray[np.float64]


def cholesky(x: Matrices, out: Matrices) -> None:
    out[...] = np.linalg.cholesky(x)


def lu(x: Matrices, packed: Matrices, pivots: NDArray[np.int32]) -> None:
    from scipy.linalg import get_lapack_funcs

    getrf = get_lapack_funcs("getrf", (x,))
    for at in np.ndindex(x.shape[:-2]) if x.size else ():
        packed[at], pivots[at], _ = getrf(x[at])


def qr(x: Matrices, q: Matrices, r: Matrices) -> None:
    q[...], r[...] = np.linalg.qr(x)


def svd(x: Matrices, vectors: bool, u: Matrices, s: Matrices, vh: Matrices) -> None:
    if vectors:
        u[...], s[...], vh[...] = np.linalg.svd(_finite(x), full_matrices=False)
    else:
        s[...] = np.linalg.svdvals(_finite(x))


def eigh(x: Matrices, upper: bool, vectors: bool, w: Matrices, v: Matrices) -> None:
    if vectors:
        w[...], v[...] = np.linalg.eigh(x, "U" if upper else "L")
    else:
        w[...] = np.linalg.eigvalsh(x, "U" if upper else "L")


def eig(x: Matrices, w: Matrices, v: Matrices) -> None:
    w[...], v[...] = np.linalg.eig(x)


def solve(a: Matrices, b: Matrices, out: Matrices) -> None:
    if out.size:
        out[...] = np.linalg.solve(a, b)


def triangular_solve(a: Matrices, b: Matrices, upper: bool, unit: bool, out: Matrices) -> None:
    from scipy.linalg import get_blas_funcs

    trsm, batch = get_blas_funcs("trsm", (a,)), out.shape[:-2]
    a, b = np.broadcast_to(a, batch + a.shape[-2:]), np.broadcast_to(b, out.shape)
    for at in np.ndindex(batch) if out.size else ():
        out[at] = trsm(1, a[at], b[at], lower=not upper, diag=unit)


def _finite(x: Matrices) -> Matrices:
    """LAPACK's iteration may never end on an infinity."""
    if not np.isfinite(x).all():
        raise np.linalg.LinAlgError("Array must not contain infs or NaNs")
    return x
