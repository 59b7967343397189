"""Routines of NumPy and SciPy, for the rules whose kernel is of the kind `library`.

Each is called as `routine(*inputs, *attributes, *outputs)` on dense arrays, any of which may be empty. It raises
LinAlgError for data that has no answer. SciPy is imported by the routines that need it.
"""

from infermeta.ir.routines import Routine
from infermeta_numba.cpu.routines import bits, draws, fourier, lapack, special

ROUTINES: dict[str, Routine] = {
    "bitcast": bits.bitcast,
    "fft": fourier.fft,
    "rfft": fourier.rfft,
    "irfft": fourier.irfft,
    "special": special.special,
    "special_of_two": special.special_of_two,
    "draw": draws.draw,
    "cholesky": lapack.cholesky,
    "eig": lapack.eig,
    "eigh": lapack.eigh,
    "lu": lapack.lu,
    "qr": lapack.qr,
    "solve": lapack.solve,
    "svd": lapack.svd,
    "triangular_solve": lapack.triangular_solve,
}
