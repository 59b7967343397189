"""Takes LLVM's 40 MB out of the process's resident memory, as a warm process only links a few kernels with it.

Only pages that are as they lie in its file are dropped, so a later use maps them again. Linux alone lists them.
"""

import ctypes
import mmap
import re
from functools import cache
from pathlib import Path

_MAPPING = re.compile(rb"^(\w+)-(\w+) r-.p .*/libllvmlite\.so\n((?:[A-Z].*\n)+)", re.MULTILINE)
_NONE_WRITTEN = re.compile(rb"^Anonymous: +0 kB$.*^Swap: +0 kB$", re.MULTILINE | re.DOTALL)


@cache
def _unwritten_ranges() -> list[tuple[int, int]]:
    try:
        mappings = _MAPPING.findall(Path("/proc/self/smaps").read_bytes())
    except OSError:
        return []
    return [(int(start, 16), int(end, 16)) for start, end, counts in mappings if _NONE_WRITTEN.search(counts)]


def release_llvm() -> None:
    for start, end in _unwritten_ranges():
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
