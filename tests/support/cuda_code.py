"""A kernel's machine code, with the PTX and the assembly that show what is in it."""

import ctypes
import re
import struct
import subprocess
from functools import cache, cached_property
from tempfile import NamedTemporaryFile

from cuda.bindings import nvjitlink

from cuda import pathfinder
from infermeta.support.disk_cache import cached_code
from infermeta_numba.gpu import compiler
from infermeta_numba.gpu.binaries import cubin_of, entry_of
from support.ptx_machine import Program

# The machine code and the PTX are made from the same LTO-IR.
compiler.to_ltoir = cache(compiler.to_ltoir)
_noted = {}


def to_ptx(ltoir, capability):
    with compiler.linked(ltoir, capability, "-ptx") as linker:
        ptx = bytearray(nvjitlink.get_linked_ptx_size(linker))
        nvjitlink.get_linked_ptx(linker, ptx)
    return bytes(ptx).rstrip(b"\0")


class Code:
    def __init__(self, source, capability, block):
        self.source, self.capability, self.block = source, capability, block
        self.cubin = cubin_of(source, capability, block)

    def for_capability(self, capability):
        return code_of(self.source, capability, self.block)

    @cached_property
    def ptx(self):
        def made():
            ptx = to_ptx(compiler.to_ltoir(self.source, self.capability, self.block), self.capability)
            # The name holds a count, which differs if an earlier process made the machine code.
            return ptx.replace(re.search(rb"\.entry ([\w$]+)", ptx)[1], entry_of(self.cubin))

        return cached_code("ptx", self.cubin, made).decode()

    @cached_property
    def program(self):
        return Program(self.ptx)

    @cached_property
    def assembly(self):
        with NamedTemporaryFile() as file:
            file.write(self.cubin)
            file.flush()
            command = [pathfinder.find_nvidia_binary_utility("nvdisasm"), "--print-code", file.name]
            return subprocess.check_output(command, text=True)

    def _most(self, attribute):
        """An entry of the section .nv.info is its format, its attribute, its length, a function and a value."""
        section = _section(self.cubin, b".nv.info")
        entries = re.findall(
            b"\x04" + re.escape(bytes([attribute])) + b"\x08\0....(....)", section, re.DOTALL
        )
        return max(int.from_bytes(value, "little") for value in entries)

    @property
    def registers(self):
        return self._most(0x2F)

    @property
    def stack_bytes(self):
        """Spilled registers are among them."""
        return self._most(0x11)


def _section(elf, name):
    (table,), (size, length, names) = struct.unpack_from("Q", elf, 40), struct.unpack_from("3H", elf, 58)
    headers = [struct.unpack_from("I20xQQ", elf, table + size * number) for number in range(length)]
    named = [each for each in headers if elf.startswith(name + b"\0", headers[names][1] + each[0])]
    ((_, start, extent),) = named
    return elf[start : start + extent]


code_of = cache(Code)


def noted_cubin(source, capability, block):
    """`cubin_of`, such that `code_at` knows the result."""
    code = code_of(source, capability, block)
    _noted[code.cubin] = code
    return code.cubin


def code_at(address):
    """Of the ELF image there, which ends with one of its tables of headers."""
    programs, sections, *sizes = struct.unpack("32xQQ6x4H", ctypes.string_at(address, 62))
    end = max(programs + sizes[0] * sizes[1], sections + sizes[2] * sizes[3])
    return _noted[ctypes.string_at(address, end)]
