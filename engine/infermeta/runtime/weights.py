"""Each weight is on a device once, for as long as some function uses it."""

from weakref import WeakValueDictionary

import numpy as np

from infermeta.graph.model import Constant
from infermeta.runtime.backend import Array, Backend

_weights: WeakValueDictionary[tuple[Constant, Backend], Array] = WeakValueDictionary()


def on_device(constant: Constant, backend: Backend) -> Array:
    array = _weights.get((constant, backend))
    if array is None:
        # A view, since the constant may hold the array itself, and would keep its own entry alive.
        array = _weights[constant, backend] = backend.upload(np.asarray(constant.read(), order="C").view())
    return array
