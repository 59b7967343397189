"""Fourier transforms along one axis, with no scaling in either direction.

That of real numbers is made in float64. In float32 the bins of a flat signal come out as exactly 0, and a model that
divides one part by the other for a phase gets NaN.
"""

import numpy as np
from numpy.typing import NDArray

# NumPy's annotations name one width, but it takes both.
Complexes = NDArray[np.complex128]
Reals = NDArray[np.float64]


def fft(x: Complexes, axis: int, inverse: bool, out: Complexes) -> None:
    if out.size and inverse:
        np.fft.ifft(x, axis=axis, norm="forward", out=out)
    elif out.size:
        np.fft.fft(x, axis=axis, out=out)


def rfft(x: Reals, axis: int, out: Complexes) -> None:
    if x.size:
        np.fft.rfft(x.astype(np.float64, copy=False), axis=axis, out=out)
    else:
        out[...] = 0


def irfft(x: Complexes, axis: int, size: int, out: Reals) -> None:
    if out.size:
        np.fft.irfft(x, size, axis=axis, norm="forward", out=out)
