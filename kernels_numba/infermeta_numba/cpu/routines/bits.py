"""The bytes of an array under another dtype."""

import numpy as np
from numpy.typing import NDArray


def bitcast(x: NDArray[np.generic], dtype: str, out: NDArray[np.generic]) -> None:
    # As bytes, so that no NaN loses its payload.
    out.reshape(-1).view(np.uint8)[:] = x.reshape(-1).view(np.uint8)
