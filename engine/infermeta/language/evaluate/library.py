"""What compiled expressions need of the ops and helpers that they call."""

from typing import Protocol

from infermeta.language.evaluate.context import Callee, Context


class CalledHelper(Protocol):
    @property
    def parameters(self) -> tuple[str, ...]: ...
    def call(self, context: Context, arguments: list[object]) -> object: ...


class Library(Protocol):
    """`file` is the one in which the name is written."""

    def rule(self, name: str) -> Callee: ...
    def helper(self, name: str, file: str) -> CalledHelper | None: ...
    def group(self, name: str, file: str) -> tuple[str, ...] | None: ...
