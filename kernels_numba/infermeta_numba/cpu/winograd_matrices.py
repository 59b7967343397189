"""What Winograd's method makes of a weight."""

import numpy as np
from numpy.typing import NDArray

from infermeta_numba.cpu.records import WINOGRAD_POINTS, WINOGRAD_SIDE


def taps_to_places(taps: int) -> NDArray[np.float64]:
    """A row for each place: the powers of its point, over the product of the distances to the other points."""
    places = taps + WINOGRAD_SIDE - 1
    points = np.array(
        [0.0] * (1 - places % 2) + [sign * point for point in WINOGRAD_POINTS[places] for sign in (1, -1)]
    )
    divisors = (points[:, None] - points + np.eye(len(points))).prod(axis=1, keepdims=True)
    return np.vstack([np.vander(points, taps, increasing=True) / divisors, np.eye(taps)[-1]])
