"""Specs as bytes, for the cache on disk."""

import io
import pickle
from collections.abc import Iterator, Mapping
from typing import TypeVar

from infermeta.language.syntax import places, specs, tree

_Spec = TypeVar("_Spec")
# All that a packed spec can refer to, by position. With `tuple.__new__` a node is built without running any Python.
_KNOWN: tuple[object, ...] = (
    tuple.__new__,
    *[
        value
        for module in (places, specs, tree)
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, tuple)
    ],
)
_POSITIONS = {id(known): at for at, known in enumerate(_KNOWN)}


class _SpecPickler(pickle.Pickler):
    dispatch_table = {  # noqa: RUF012
        kind: lambda node: (tuple.__new__, (type(node), tuple(node)))
        for kind in _KNOWN
        if isinstance(kind, type)
    }

    def persistent_id(self, value: object) -> int | None:
        return _POSITIONS.get(id(value))


class _SpecUnpickler(pickle.Unpickler):
    """Builds specs and trees, and can call nothing else."""

    persistent_load = staticmethod(_KNOWN.__getitem__)

    def find_class(self, module: str, name: str) -> type:
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a rule")


def _packed(spec: object) -> bytes:
    stream = io.BytesIO()
    _SpecPickler(stream, 5).dump(spec)
    return stream.getvalue()


def pack(section: Mapping[str, object]) -> dict[str, bytes]:
    return {name: _packed(spec) for name, spec in section.items()}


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
