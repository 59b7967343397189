"""Expression text to trees. Python's parser reads the text, and only the forms named here are let through."""

import ast
import re
import warnings

from infermeta.language.syntax.limits import MAX_DEPTH, MAX_INTEGER, MAX_LENGTH
from infermeta.language.syntax.tree import (
    BinaryExpr,
    CallExpr,
    Clause,
    CompareExpr,
    ConstExpr,
    EachExpr,
    FieldExpr,
    ForExpr,
    IfExpr,
    IndexExpr,
    ListExpr,
    LogicExpr,
    MessageExpr,
    NameExpr,
    SliceExpr,
    StarExpr,
    Target,
    Tree,
    UnaryExpr,
)

_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>",
    ast.USub: "neg", ast.Not: "not", ast.Invert: "~",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.In: "in", ast.NotIn: "not in", ast.Is: "is", ast.IsNot: "is not",
}  # fmt: skip
_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


class ParseError(Exception):
    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = max(offset, 0)


def parse(text: str, start: int = 0) -> Tree:
    """`start` is where the text stands in the string that holds it."""
    return _Reader(text, start, "(", ")").read()


def parse_clauses(text: str) -> Tree:
    """Reads `i, size in enumerate(x.shape)`, the text after a `for`."""
    tree = _Reader(text, 0, "[0 for ", "]").read()
    if not isinstance(tree, EachExpr):
        raise ParseError("write it like `i in range(n)`", 0)
    return ForExpr(0, tree.clauses)


def parse_message(text: str) -> Tree:
    parts: list[str | Tree] = []
    end = 0
    for match in _FIELD.finditer(text):
        parts.append(text[end : match.start()])
        if len(match[0]) == 1:
            raise ParseError(f"this {match[0]} has no partner; write it twice to print it", match.start())
        parts.append(match[0][0] if match[1] is None else parse(match[1], match.start(1)))
        end = match.end()
    return MessageExpr(0, tuple(part for part in [*parts, text[end:]] if part))


def parse_signature(text: str) -> tuple[str, tuple[str, ...]]:
    tree = parse(text)
    if (
        not isinstance(tree, CallExpr)
        or tree.calls_op
        or tree.keywords
        or not all(isinstance(argument, NameExpr) for argument in tree.arguments)
    ):
        raise ParseError("a helper's key is its name and parameters, like `axis_of(x, axis)`", 0)
    names = tuple(argument.name for argument in tree.arguments if isinstance(argument, NameExpr))
    if len(set(names)) < len(names):
        raise ParseError("two parameters have one name", 0)
    return tree.name, names


class _Reader:
    def __init__(self, text: str, start: int, opening: str, closing: str) -> None:
        self.text = text
        self.start = start
        self.shift = start - len(opening)
        self.padded = opening + re.sub(r"[\r\n\f]", " ", text) + closing

    def read(self) -> Tree:
        if not self.text.strip():
            raise ParseError("the expression is empty", self.start)
        if len(self.text) > MAX_LENGTH:
            raise ParseError(
                f"the expression is over {MAX_LENGTH} characters; name its parts with let", self.start
            )
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                root = ast.parse(self.padded, mode="eval").body
        except SyntaxError as error:
            raise ParseError(
                f"cannot read the expression: {error.msg}", (error.offset or 1) - 1 + self.shift
            ) from None
        except (ValueError, RecursionError, MemoryError):
            raise ParseError("cannot read the expression", self.start) from None
        return self.tree(root, 0)

    def offset(self, node: ast.expr) -> int:
        column = (
            node.col_offset
            if self.padded.isascii()
            else len(self.padded.encode()[: node.col_offset].decode())
        )
        return max(column + self.shift, self.start)

    def tree(self, node: ast.expr, depth: int) -> Tree:
        at = self.offset(node)
        if depth > MAX_DEPTH:
            raise ParseError(f"the expression nests deeper than {MAX_DEPTH}; name its parts with let", at)

        def sub(child: ast.expr) -> Tree:
            return self.tree(child, depth + 1)

        match node:
            case ast.Constant(value=bool() | int() | float() | str() | None as value):
                if isinstance(value, int) and value > MAX_INTEGER:
                    raise ParseError("the number is too large", at)
                return ConstExpr(at, value)
            case ast.Name():
                return NameExpr(at, node.id)
            case ast.Attribute():
                return FieldExpr(at, sub(node.value), node.attr)
            case ast.List() | ast.Tuple():
                items = [
                    StarExpr(at, sub(i.value)) if isinstance(i, ast.Starred) else sub(i) for i in node.elts
                ]
                return ListExpr(at, tuple(items))
            case ast.Subscript(slice=ast.Slice() as cut):
                owner, ends = sub(node.value), (cut.lower, cut.upper, cut.step)
                return SliceExpr(at, owner, tuple([None if end is None else sub(end) for end in ends]))
            case ast.Subscript():
                return IndexExpr(at, sub(node.value), sub(node.slice))
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                sub(node.operand)  # refuses a number that is too large
                return ConstExpr(at, -number)
            case ast.UnaryOp() if type(node.op) in _OPERATORS:
                return UnaryExpr(at, _OPERATORS[type(node.op)], sub(node.operand))
            case ast.BinOp():
                return BinaryExpr(at, _OPERATORS[type(node.op)], sub(node.left), sub(node.right))
            case ast.BoolOp():
                return LogicExpr(
                    at, "and" if isinstance(node.op, ast.And) else "or", tuple(map(sub, node.values))
                )
            case ast.Compare():
                signs = tuple(_OPERATORS[type(sign)] for sign in node.ops)
                operands = tuple(map(sub, [node.left, *node.comparators]))
                for sign, right in zip(signs, operands[1:], strict=True):
                    if sign.startswith("is") and not (isinstance(right, ConstExpr) and right.value is None):
                        raise ParseError("`is` only tests for None; use ==", at)
                return CompareExpr(at, signs, operands)
            case ast.IfExp():
                return IfExpr(at, sub(node.test), sub(node.body), sub(node.orelse))
            case ast.ListComp() | ast.GeneratorExp():
                clauses = [
                    Clause(self.target(c.target), sub(c.iter), tuple(map(sub, c.ifs)))
                    for c in node.generators
                ]
                return EachExpr(at, sub(node.elt), tuple(clauses))
            case ast.Call() if all(keyword.arg for keyword in node.keywords):
                keywords = tuple((str(keyword.arg), sub(keyword.value)) for keyword in node.keywords)
                if len(dict(keywords)) < len(keywords):
                    raise ParseError("an argument is given twice", at)
                return CallExpr(at, self.callee(node.func), tuple(map(sub, node.args)), keywords)
        raise ParseError(f"`{ast.unparse(node)[:40]}` is not part of the rule language", at)

    def callee(self, node: ast.expr) -> str:
        match node:
            case ast.Name():
                return node.id
            case ast.Attribute(value=ast.Name() as dialect):
                return f"{dialect.id}.{node.attr}"
        raise ParseError("only a builtin, a helper or an op (dialect.name) can be called", self.offset(node))

    def target(self, node: ast.expr) -> Target:
        if isinstance(node, ast.Name):
            return node.id
        if isinstance(node, ast.Tuple | ast.List):
            return tuple(map(self.target, node.elts))
        raise ParseError("a loop's variable must be a name", self.offset(node))
