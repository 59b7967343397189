"""Loads compiled kernels, from the disk cache where it can."""

import threading
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite import binding

from infermeta.support.disk_cache import cached_code
from infermeta.support.fingerprint import fingerprint
from infermeta.support.progress import with_progress

ENTRY = "infermeta_kernel"
# The modules whose functions a kernel may call by name.
LIBRARIES = ("vector_math", "intrinsics", "halves", "driver", "tiles")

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
    modules = ("compiler", "native", "records", "source", "../shared/formulas", *LIBRARIES)
    files = [Path(__file__).parent / f"{name}.py" for name in modules]
    # Where Intel's vector math is installed, numba calls it.
    return fingerprint(processor, ["intel-cmplr-lib-rt"], files)


def _object_code(source: str) -> bytes:
    def compile_code() -> bytes:
        from infermeta_numba.cpu.compiler import compile_source

        return compile_source(source)

    return cached_code("cpu", _fingerprint() + source.encode(), compile_code)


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
