"""A `silence` that names no code which can be silenced."""

from collections.abc import Iterator

from infermeta.language.syntax.specs import FileSpec, with_variants
from infermeta.lint.findings import CODES, Finding
from infermeta.support.errors import did_you_mean

# A file with one of the others cannot be loaded.
_CAN_BE_SILENCED = [code for code in CODES if code not in ("schema", "unknown-name", "type")]


def check_silences(content: FileSpec) -> Iterator[Finding]:
    bodies = [body for owner in content.owners() for body in with_variants(owner)]
    for silence in (silence for body in bodies for silence in body.silence):
        if (code := silence.code) not in _CAN_BE_SILENCED:
            message = f"{code} is no code that can be silenced{did_you_mean(code, _CAN_BE_SILENCED)}"
            yield Finding("schema", message, silence.location.place("code"))
