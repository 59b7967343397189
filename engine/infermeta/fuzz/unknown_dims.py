"""A call as a framework's static inference sees it: without elements, and with some dims at -1."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count
from random import Random

from infermeta.explore.calls import OpCall
from infermeta.language.evaluate.tensor import Arguments, leaves, map_leaves
from infermeta.meta import Meta, raw_meta
from infermeta.support.errors import InfermetaError


def static_views(call: OpCall, random: Random, limit: int) -> Iterator[OpCall]:
    """The call with all its sizes, and then in at most `limit` ways with fewer. Those that hide less come first.

    Of a refused call, only the views that the rule still refuses: a check that -1 leaves open has no right answer.
    """
    dims = _dims(call.arguments)
    singles = [(at,) for at in range(len(dims))]
    # Sizes that must be equal, as a batch is, are mostly unknown together.
    equals = [tuple([at for at, dim in enumerate(dims) if dim == size]) for size in sorted(set(dims))]
    options = [places for places in dict.fromkeys([*singles, *equals, tuple(range(len(dims)))]) if places]
    for places in [(), *sorted(random.sample(options, min(limit, len(options))), key=len)]:
        # A rule that fails is for the linter to report.
        with suppress(InfermetaError):
            view = OpCall.of(call.rule, _hidden(call.arguments, places))
            if call.breaks is None or view.breaks is not None:
                yield view


def has_unknown_dim(call: OpCall) -> bool:
    return -1 in _dims(call.arguments)


def _dims(arguments: Arguments) -> list[int]:
    return [dim for meta in leaves(arguments, Meta) for dim in meta.static_shape or ()]


def _hidden(arguments: Arguments, places: Collection[int]) -> Arguments:
    position = count()

    def hide(meta: Meta) -> Meta:
        shape = [-1 if next(position) in places else dim for dim in meta.static_shape or ()]
        return raw_meta(tuple(shape), meta.dtype)

    return map_leaves(hide, arguments, Meta)
