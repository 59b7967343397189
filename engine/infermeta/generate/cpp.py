"""Names, literals and comments of C++. A rule's text reaches generated code only through these."""

import math
import re
import textwrap
from collections.abc import Iterable

from infermeta.generate.layout import WIDTH, Break, Doc, joined
from infermeta.support.dtypes import COMPLEX, FLOATS, SIGNED, UNSIGNED

PADDLE_DTYPES = {
    **{name: name.upper() for name in ("bool", *SIGNED, *UNSIGNED, *FLOATS, *COMPLEX)},
    **{name: name.upper() for name in ("float8_e4m3fn", "float8_e5m2")},
    "string": "PSTRING",
}
_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
    co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype default
    delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long
    mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while
    xor xor_eq
"""
_MACROS_AND_TYPES = (
    "assert errno i386 int64_t linux math_errhandling offsetof size_t stderr stdin stdout unix"
)
RESERVED = frozenset([*_KEYWORDS.split(), *_MACROS_AND_TYPES.split()])
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
_LITERAL_WIDTH = 60


def _words(name: str) -> list[str]:
    words = re.findall("[A-Za-z0-9]+", name)
    return words if words and not words[0][0].isdigit() else ["the", *words]


def snake_case(name: str) -> str:
    """Macros are in upper case, and functions start in it, so a variable never does."""
    return "_".join(_words(name)).lower()


def camel_case(name: str) -> str:
    text = "".join(word[0].upper() + word[1:] for word in _words(name))
    # All in capitals, it might be a macro.
    return text.capitalize() if text.isupper() and len(text) > 1 else text


class Names:
    """Gives each name out once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*RESERVED, *taken}

    def copy(self) -> "Names":
        return Names(self._taken)

    def new(self, wanted: str) -> str:
        name, count = wanted, 1
        while name in self._taken:
            count += 1
            name = f"{wanted}{'_' * wanted[0].islower()}{count}"
        self._taken.add(name)
        return name


def string(text: str) -> str:
    escaped = "".join(
        _ESCAPES.get(chr(byte), chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
        for byte in text.encode(errors="replace")
    )
    # Two question marks would start a trigraph.
    return '"' + escaped.replace("??", "?\\?").replace("??", "?\\?") + '"'


def long_string(text: str) -> Doc:
    """Literals one below the other, which the compiler joins."""
    pieces = [""]
    for word in re.findall(r"[^ ]* *", text):
        if pieces[-1] and len(pieces[-1] + word) > _LITERAL_WIDTH:
            pieces.append("")
        pieces[-1] += word
    return joined(map(string, filter(None, pieces)), Break.HARD) or '""'


def literal(value: object) -> str:
    if value is None:
        return "None()"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and not math.isfinite(value):
        return "NAN" if math.isnan(value) else "HUGE_VAL" if value > 0 else "-HUGE_VAL"
    if isinstance(value, int) and abs(value) >= 1 << 63:
        high, low = divmod(value, 1 << 32)
        return f"(ShiftLeft({literal(high)}, 32) + {low})"
    return string(value) if isinstance(value, str) else repr(value)


def dtype(name: str) -> str:
    """One that Paddle lacks can still be compared with."""
    return f"DataType::{PADDLE_DTYPES[name]}" if name in PADDLE_DTYPES else string(name)


def comment(text: str, width: int = WIDTH) -> list[Doc]:
    """Its lines. One that ended in a backslash would take the next line in."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    lines = textwrap.wrap(printable, width - 3, break_long_words=False, break_on_hyphens=False)
    return [f"// {line}{'.' * line.endswith(('??/', chr(92)))}" for line in lines]
