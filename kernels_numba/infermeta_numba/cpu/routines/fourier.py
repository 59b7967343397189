"""Fourier transforms along one axis, with no scaling in either direction."""

import numpy as np
from numpy.typing import NDArray

# NumPy's annotations name one width, but it takes both.
Complexes = NDArray[np.complex128]


def fft(x: Complexes, axis: int, inverse: bool, out: Complexes) -> None:
    if out.size and inverse:
        np.fft.ifft(x, axis=axis, norm="forward", out=out)
    elif out.size:
        np.fft.fft(x, axis=axis, out=out)
