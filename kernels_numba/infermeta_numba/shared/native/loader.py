"""Loads compiled functions, from the disk cache where it can."""

import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from llvmlite import binding

from infermeta.ir import ops
from infermeta.planner import instructions
from infermeta.support.disk_cache import cached_code, has_code
from infermeta.support.fingerprint import fingerprint
from infermeta.support.locks import ForkSafeLock
from infermeta.support.progress import with_progress

ENTRY = "infermeta_kernel"
_ENTRY_POINT_LINES = 3
# The modules whose functions a source may call by name, and the others that its code depends on.
LIBRARIES = (
    "cpu.vector_math",
    "shared.native.intrinsics",
    "cpu.halves",
    "shared.interpreter",
    "cpu.tasks",
    "cpu.driver",
    "cpu.block_moves",
    "cpu.blocked_product",
    "cpu.widening_tiles",
    "cpu.winograd_tiles",
    "cpu.depthwise_tiles",
    "cpu.conv_tiles",
)
_INCLUDED = (
    "shared.native.compiler",
    "shared.native.loader",
    "shared.native.pipeline",
    "shared.formulas",
    "shared.lowering",
    "shared.frames",
    "cpu.records",
    "cpu.tiles",
    "cpu.vectors",
    "cpu.winograd_matrices",
)

_addresses: dict[str, int] = {}
# A child that was forked in the middle of a compilation would find numba's own locks held for good.
_lock = ForkSafeLock(waits=True)


def function_source(parameters: Sequence[str], tuned: bool, lines: Sequence[str]) -> str:
    lines = ["export()", *([] if tuned else ["keep_small()"]), *lines]
    return "\n    ".join([f"def kernel({', '.join(parameters)}):", *lines]) + "\n"


def entry_point(function: str, parameters: Sequence[str], tuned: bool = False) -> str:
    """The source of one call of a library function."""
    return function_source(parameters, tuned, [f"return {function}({', '.join(parameters)})"])


def address_of_code(source: str) -> int:
    """The entry point of the function that the source defines. It stays loaded for good."""
    if source not in _addresses:
        with _lock:
            if source not in _addresses:
                _addresses[source] = _link(_object_code(source))
    return _addresses[source]


def load_kernels(sources: Iterable[str]) -> None:
    """Those that are not in the disk cache are compiled in parallel."""
    if missing := compile_ahead(sources):
        from infermeta_numba.shared.native.processes import idle_first

        for source in with_progress(idle_first(missing), "Compiling kernels", len(missing)):
            address_of_code(source)


def is_compiled(source: str) -> bool:
    return source in _addresses or has_code("cpu", _key(source))


def compile_ahead(sources: Iterable[str], expected: int = 0) -> list[str]:
    """Offers the missing ones to other processes, and gives them. If any is, `expected` more will be."""
    missing = [source for source in dict.fromkeys(sources) if not is_compiled(source)]
    if missing:
        from infermeta_numba.shared.native.processes import offer

        # The longest go first, so that all end together. A single call is of a library's large function.
        missing.sort(key=lambda source: (source.count("\n") > _ENTRY_POINT_LINES, -len(source)))
        with _lock:
            offer(missing, code_fingerprint(), len(missing) + expected)
    return missing


def serve_parent() -> None:
    from infermeta_numba.shared.native.processes import serve

    serve(code_fingerprint(), _compile_here)


@cache
def processor_features() -> frozenset[str]:
    """Those that kernels are compiled for. numba's own variable may name them, as in `+avx2,+fma`."""
    if (chosen := os.environ.get("NUMBA_CPU_FEATURES")) is not None:
        return frozenset(name[1:] for name in chosen.split(",") if name.startswith("+"))
    try:
        return frozenset(name for name, present in binding.get_host_cpu_features().items() if present)
    except RuntimeError:
        return frozenset()


def vector_bytes() -> int:
    features = processor_features()
    return 64 if "avx512f" in features else 32 if "avx" in features else 16


def tile_panels() -> int:
    """How many panels the widest tile of a product spans. The sums of two need AVX-512's 32 registers."""
    return 2 if vector_bytes() == 64 else 1


def multiplies_bytes() -> bool:
    """Whether the widest vectors have VNNI."""
    return {64: "avx512vnni", 32: "avxvnni"}.get(vector_bytes()) in processor_features()


def multiplies_byte_pairs() -> bool:
    """Whether the widest vectors have pmaddubsw."""
    return {64: "avx512bw", 32: "avx2"}.get(vector_bytes()) in processor_features()


def widens_float16() -> bool:
    """Whether one instruction does."""
    return not processor_features().isdisjoint(("f16c", "neon"))


def conv_tile_filters() -> int:
    """As many as the vector registers have room for."""
    return 6 if vector_bytes() == 64 else 3


@cache
def code_fingerprint() -> bytes:
    """Of everything but a kernel's source that its code depends on."""
    processor = (binding.get_process_triple(), binding.get_host_cpu_name(), sorted(processor_features()))
    files = [Path(__file__).parents[2] / f"{name.replace('.', '/')}.py" for name in (*_INCLUDED, *LIBRARIES)]
    # Where Intel's vector math is installed, numba calls it.
    packages = ["intel-cmplr-lib-rt"] if getattr(binding, "has_svml", False) else []
    return fingerprint(processor, packages, [*files, Path(instructions.__file__), Path(ops.__file__)])


def _key(source: str) -> bytes:
    return code_fingerprint() + source.encode()


def _object_code(source: str) -> bytes:
    def compile_code() -> bytes:
        from infermeta_numba.shared.native.processes import result

        return result(source) or _compile_here(source)

    return cached_code("cpu", _key(source), compile_code)


def _compile_here(source: str) -> bytes:
    from infermeta_numba.shared.native.compiler import compile_source

    return compile_source(source, ENTRY, LIBRARIES)


@cache
def _target() -> binding.Target:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_triple(binding.get_process_triple())


def _link(code: bytes) -> int:
    # Each kernel has a linker of its own, as the names in objects from different processes may clash.
    machine = _target().create_target_machine(jit=True)
    linker = binding.create_mcjit_compiler(nothing := binding.parse_assembly(""), machine)
    # It needs a module to start with, and would run the code generator on it.
    linker.remove_module(nothing)
    linker.add_object_file(binding.ObjectFileRef.from_data(code))
    linker.finalize_object()
    address: int = linker.get_function_address(ENTRY)
    # Never freed: a worker thread may still be running this code while the interpreter exits.
    linker.detach()
    return address
