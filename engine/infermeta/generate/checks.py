"""Writes a rule's checks as PADDLE_ENFORCE statements."""

from collections.abc import Hashable, Iterator, Sequence

from infermeta.generate import cpp
from infermeta.generate.expressions import Level, Writer, all_of
from infermeta.generate.layout import Break, Doc, braced, call, joined
from infermeta.language.syntax import tree as syntax
from infermeta.language.syntax.specs import CheckSpec
from infermeta.language.syntax.tree import Clause, Source, Tree

# Python sees each of Paddle's errors as the class that the rule names.
_ERRORS = {"ValueError": "InvalidArgument", "IndexError": "OutOfRange", "TypeError": "InvalidType"}
_MACROS = {"==": "EQ", "!=": "NE", "<": "LT", "<=": "LE", ">": "GT", ">=": "GE"}


def write_check(writer: Writer, check: CheckSpec) -> None:
    _write_loop(writer, check, check.each.clauses if check.each else ())
    if check.id is not None:
        statements = writer.block.statements
        statements[-1] = joined([*cpp.comment(f"[{check.id}]"), statements[-1]], Break.HARD)


def _write_loop(writer: Writer, check: CheckSpec, clauses: Sequence[Clause]) -> None:
    if not clauses or check.each is None:
        _write_guarded(writer, check)
        return
    (target, iterable, conditions), writer = clauses[0], writer.of(check.each)
    items = writer.code(iterable).as_value()
    body, (name,) = writer.inside(is_operand=False).binding([target], iterable)
    if conditions:
        skipped = body.code(syntax.UnaryExpr(0, "not", all_of(conditions)))
        body.block.statements.append(["if (", skipped.doc, ") continue;"])
    _write_loop(body, check, clauses[1:])
    head: Doc = [f"for (const Value& {name} : ", items.at(Level.ATOM), ".items())"]
    writer.block.statements.append(braced(head, body.block.statements))


def _write_guarded(writer: Writer, check: CheckSpec) -> None:
    if check.when is None:
        _write_action(writer, check)
        return
    test, body = writer.of(check.when).condition(check.when.tree), writer.inside(is_operand=False)
    _write_action(body, check)
    if body.block.statements or writer.of(check.when).can_refuse(check.when.tree):
        writer.block.statements.append(braced(["if (", test.doc, ")"], body.block.statements))


def _write_action(writer: Writer, check: CheckSpec) -> None:
    if check.use is not None:
        tree = check.use.tree
        for part in tree.items if isinstance(tree, syntax.ListExpr) else [tree]:
            code = writer.of(check.use).code(part.items if isinstance(part, syntax.StarExpr) else part)
            if not (isinstance(code.doc, str) and code.doc.isidentifier()):
                writer.block.statements.append([code.as_value().doc, ";"])
        return
    assert check.that is not None
    writer, tree = writer.of(check.that), check.that.tree
    if isinstance(tree, syntax.CompareExpr) and len(tree.signs) == 1 and tree.signs[0] in _MACROS:
        left, right = writer.operands(tree.operands)
        macro, sides = _MACROS[tree.signs[0]], [["Expect(", left.doc, ")"], right.doc]
    else:
        test = writer.condition(tree)
        macro, sides = "EQ", [test.doc if test.type == "bool" else ["IsTrue(", test.doc, ")"], "true"]
    parts = (
        _message(writer, check.message, tree) if check.message else [f"{check.that.one_line} does not hold"]
    )
    writer.block.statements.append(enforce(macro, sides, check.error or "ValueError", parts))


def enforce(macro: str, sides: Sequence[Doc], error: str, message: Sequence[str | list[Doc]]) -> Doc:
    """The message is made of texts, and of the code of each value in it."""
    text = "".join(part.replace("%", "%%") if isinstance(part, str) else "%s" for part in message)
    values = [part for part in message if not isinstance(part, str)]
    summary = call(f"common::errors::{_ERRORS[error]}(", [cpp.long_string(text), *values])
    return [call(f"PADDLE_ENFORCE_{macro}(", [*sides, summary]), ";"]


def _message(writer: Writer, message: Source, condition: Tree) -> list[str | list[Doc]]:
    assert isinstance(message.tree, syntax.MessageExpr)
    evaluated, writer = set(_always_evaluated(condition)), writer.of(message)

    def is_safe(tree: Tree) -> bool:
        if syntax.without_offsets(tree) in evaluated or writer.is_inert(tree):
            return True
        is_total = (isinstance(tree, syntax.CallExpr) and tree.name == "len") or (
            isinstance(tree, syntax.BinaryExpr) and tree.sign in "+-*"
        )
        return is_total and all(map(is_safe, syntax.children(tree)))

    def field(tree: Tree) -> list[Doc]:
        if is_safe(tree):
            return [writer.maybe(lambda inner: inner.code(tree)).as_value().doc]
        return ["OrUnknown(", writer.function([], tree), ")"]

    return [part if isinstance(part, str) else field(part) for part in message.tree.parts]


def _always_evaluated(tree: Tree) -> Iterator[Hashable]:
    """The parts that were worked out by the time that the condition failed."""
    yield syntax.without_offsets(tree)
    branches = isinstance(tree, syntax.IfExpr) or (isinstance(tree, syntax.LogicExpr) and tree.sign == "and")
    parts = syntax.children(tree)
    if not isinstance(tree, syntax.EachExpr):
        for part in parts[:1] if branches else parts[:2] if isinstance(tree, syntax.CompareExpr) else parts:
            yield from _always_evaluated(part)
