"""A `silence` that names no code which can be silenced."""

from collections.abc import Iterator

from infermeta.language.syntax.tree import Spec, place_of_key
from infermeta.lint.findings import CODES, Finding
from infermeta.support.errors import did_you_mean

# A file with one of the others cannot be loaded.
_CAN_BE_SILENCED = [code for code in CODES if code not in ("schema", "unknown-name", "type")]


def check_silences(content: Spec) -> Iterator[Finding]:
    for section in ("helpers", "templates", "ops"):
        for owner in content[section].values():
            for body in (owner, *owner.get("variants", ())):
                for at, silence in enumerate(body.get("silence", ())):
                    if (code := silence["code"]) not in _CAN_BE_SILENCED:
                        message = (
                            f"{code} is no code that can be silenced{did_you_mean(code, _CAN_BE_SILENCED)}"
                        )
                        yield Finding(
                            "schema",
                            message,
                            place_of_key(body["file"], (*body["keys"], "silence", at, "code")),
                        )
