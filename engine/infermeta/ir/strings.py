"""In the IR a string is an int64, its hash. So it can be moved and compared like a number, and nothing else.

Every string that a function meets is held against the others, so two that share a hash stop the run.
"""

from collections.abc import Mapping, MutableMapping
from hashlib import blake2b

import numpy as np

from infermeta.support.dtypes import Array
from infermeta.support.errors import InputError

# The strings of all constants so far. Those of inputs are kept for one call only.
CONSTANT_STRINGS: dict[int, str] = {}


def encoded(strings: Array, seen: MutableMapping[int, str]) -> Array:
    """The codes, each of which is noted in `seen`."""
    items = strings.ravel().tolist()
    if others := [kind for kind in set(map(type, items)) if not issubclass(kind, str | bytes)]:
        raise InputError(f"an array of strings holds a {others[0].__name__}")
    codes = {}
    for item in set(items):
        text = item.decode(errors="replace") if isinstance(item, bytes) else str(item)
        digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
        code = codes[item] = int.from_bytes(digest, "little", signed=True)
        if seen.setdefault(code, text) != text:
            raise InputError(
                f"the strings {text!r} and {seen[code]!r} have one hash, and cannot be told apart"
            )
    return np.fromiter(map(codes.__getitem__, items), np.int64, len(items)).reshape(strings.shape)


def decoded(codes: Array, seen: Mapping[int, str]) -> Array:
    distinct, places = np.unique(codes, return_inverse=True)
    strings = np.array([seen[code] for code in distinct.tolist()], object)
    return strings[places.ravel()].reshape(codes.shape)
