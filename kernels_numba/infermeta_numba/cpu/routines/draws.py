"""Random numbers of the distributions that need rejection sampling."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# NumPy draws counts as int64.
_MAX_COUNT = 2.0**62


def draw(key: NDArray[np.int64], x: Floats, chance: Floats | None, distribution: str, out: Floats) -> None:
    generator, parameter = np.random.default_rng(int(key) % 2**64), np.fmax(x, 0)
    count = np.minimum(parameter, _MAX_COUNT)
    if chance is not None:
        out[...] = generator.binomial(count.astype(np.int64), np.fmin(np.fmax(chance, 0), 1))
    elif distribution == "poisson":
        out[...] = generator.poisson(count) + (parameter - count)
    else:
        out[...] = generator.standard_gamma(np.abs(parameter))
