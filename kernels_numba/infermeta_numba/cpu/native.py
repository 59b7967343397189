"""Loads compiled kernels, from the disk cache where it can.

An entry is a checksum and object code. One that is missing, damaged or cannot be written is compiled again.
"""

import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding

from infermeta.errors import InputError
from infermeta.files import atomic_write, cache_folder
from infermeta_numba.progress import with_progress

ENTRY = "infermeta_kernel"
# The modules whose functions a kernel may call by name.
LIBRARIES = ("vector_math", "intrinsics", "halves", "driver", "tiles")
_CHECKSUM_BYTES = 32

_addresses: dict[str, int] = {}
_lock = threading.RLock()


def addresses(sources: Iterable[str]) -> dict[str, int]:
    """A mapping that holds the entry point of each of these kernels. They stay loaded for good."""
    if missing := [source for source in dict.fromkeys(sources) if source not in _addresses]:
        with _lock:
            for source in with_progress(missing, "Compiling kernels"):
                if source not in _addresses:
                    _addresses[source] = _link(_object_code(source))
    return _addresses


@cache
def processor_features() -> frozenset[str]:
    try:
        return frozenset(name for name, present in binding.get_host_cpu_features().items() if present)
    except RuntimeError:
        return frozenset()


def vector_bytes() -> int:
    features = processor_features()
    return 64 if "avx512f" in features else 32 if "avx" in features else 16


@cache
def _fingerprint() -> bytes:
    """Of everything but a kernel's source that its code depends on."""
    processor = (binding.get_process_triple(), binding.get_host_cpu_name(), sorted(processor_features()))
    digest = blake2b(repr((llvmlite.__version__, processor)).encode())
    for name in ("compiler", "records", *LIBRARIES):
        digest.update(Path(__file__).with_name(f"{name}.py").read_bytes())
    return digest.digest()


def _checksum(name: str, code: bytes) -> bytes:
    return blake2b(name.encode() + code, digest_size=_CHECKSUM_BYTES).digest()


def _object_code(source: str) -> bytes:
    name = blake2b(_fingerprint() + source.encode(), digest_size=16).hexdigest()
    path = cache_folder() / "cpu" / name
    with suppress(OSError):
        entry = path.read_bytes()
        if entry[:_CHECKSUM_BYTES] == _checksum(name, entry[_CHECKSUM_BYTES:]):
            return entry[_CHECKSUM_BYTES:]
    from infermeta_numba.cpu.compiler import compile_source

    code = compile_source(source)
    with suppress(OSError, InputError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_write(path) as stream:
            stream.write(_checksum(name, code) + code)
    return code


@cache
def _target() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_triple(binding.get_process_triple())


def _link(code: bytes) -> int:
    # Each kernel has a linker of its own, as the names in objects from different processes may clash.
    machine = _target().create_target_machine(jit=True)
    linker = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
    linker.add_object_file(binding.ObjectFileRef.from_data(code))
    linker.finalize_object()
    address: int = linker.get_function_address(ENTRY)
    # Never freed: a worker thread may still be running this code while the interpreter exits.
    linker.detach()
    return address
