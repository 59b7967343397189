"""Takes a model's inputs straight to its function, if they are arrays of the kinds that the call before had.

A decoder has hundreds of them, and to look at each in full would take a fifth of its step. Whatever does not pass here
goes the long way, which has the errors.
"""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

from infermeta.meta import Meta
from infermeta.runtime.backend import Array
from infermeta.runtime.functions import CompiledFunction

_kind, _shape = attrgetter("__class__", "dtype", "ndim"), attrgetter("shape")


class Shortcut:
    """From a call with these arrays, which are the device's own, for the inputs with these names and metas."""

    def __init__(
        self,
        function: CompiledFunction,
        generation: int,
        names: Sequence[str],
        metas: Sequence[Meta],
        arrays: Sequence[Array],
    ) -> None:
        self.function, self._generation, self._names = function, generation, names
        self._kinds = list(map(_kind, arrays))
        dims = [dim for meta in metas for dim in meta.shape or ()]
        self._numbers = [dim for dim in dims if isinstance(dim, int)]
        # Each size must equal one of the numbers, or the first size that has its name.
        places: dict[object, int] = {}
        for place, dim in enumerate([*self._numbers, *dims]):
            places.setdefault(dim, place)
        self._equals = [places[dim] for dim in dims]

    def arrays_of(self, inputs: object, generation: int) -> list[Array] | None:
        if type(inputs) is not dict or len(inputs) != len(self._names) or generation != self._generation:
            return None
        try:
            arrays = list(map(inputs.__getitem__, self._names))
            if list(map(_kind, arrays)) != self._kinds:
                return None
        except (KeyError, AttributeError):
            return None
        sizes = list(chain.from_iterable(map(_shape, arrays)))
        return arrays if list(map([*self._numbers, *sizes].__getitem__, self._equals)) == sizes else None
