"""Protobuf's wire format, for walking a file without holding it in memory."""

from collections.abc import Iterator
from typing import BinaryIO

from infermeta.support.errors import InputError

DELIMITED = 2
_FIXED_SIZES = {1: 8, 5: 4}
_LONGEST_HEADER = 20


class WireError(InputError):
    def __str__(self) -> str:
        return "the file is cut off or damaged"


def text(field: str | bytes) -> str:
    """Protobuf gives bytes for a name that is not UTF-8."""
    if not isinstance(field, str):
        raise InputError(f"the name {field[:80]!r} is not UTF-8 text, so the file is damaged")
    return field


def varint(data: bytes, at: int) -> tuple[int, int]:
    """The number at `at`, and where it ends."""
    number = 0
    for count, byte in enumerate(data[at : at + 10]):
        number |= (byte & 127) << 7 * count
        if byte < 128:
            return number, at + count + 1
    raise WireError


def delimited_header(field: int, size: int) -> bytes:
    encoded = bytearray()
    for number in (field << 3 | DELIMITED, size):
        while number > 127:
            encoded.append(number & 127 | 128)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def fields(stream: BinaryIO, start: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """Each field of the message in that range: its number, and where it, its content and the next start."""
    while start < end:
        stream.seek(start)
        header = stream.read(_LONGEST_HEADER)
        tag, used = varint(header, 0)
        if tag & 7 == DELIMITED:
            size, used = varint(header, used)
        else:
            size = _FIXED_SIZES.get(tag & 7) or varint(header, used)[1] - used
        if start + used + size > end or tag < 8:
            raise WireError
        yield tag >> 3, start, start + used, start + used + size
        start += used + size
