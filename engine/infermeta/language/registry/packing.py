"""Specs as bytes, for the cache on disk."""

import io
import pickle
from collections.abc import Iterator, Mapping
from typing import TypeVar

from infermeta.language.syntax import places, specs, tree

_Spec = TypeVar("_Spec")
_CLASSES = {
    (module.__name__, name): value
    for module in (places, specs, tree)
    for name, value in vars(module).items()
    if isinstance(value, type) and issubclass(value, tuple)
}


class _SpecUnpickler(pickle.Unpickler):
    """Builds specs and trees, and can call nothing else."""

    def find_class(self, module: str, name: str) -> type:
        if (module, name) not in _CLASSES:
            raise pickle.UnpicklingError(f"{module}.{name} is no part of a rule")
        return _CLASSES[module, name]


def pack(section: Mapping[str, object]) -> dict[str, bytes]:
    return {name: pickle.dumps(spec, 5) for name, spec in section.items()}


class PackedSpecs(Mapping[str, _Spec]):
    """Each is unpacked when it is first asked for."""

    def __init__(self, packed: Mapping[str, bytes]) -> None:
        self._packed = packed
        self._unpacked: dict[str, _Spec] = {}

    def __getitem__(self, name: str) -> _Spec:
        if name not in self._unpacked:
            self._unpacked[name] = _SpecUnpickler(io.BytesIO(self._packed[name])).load()
        return self._unpacked[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)
