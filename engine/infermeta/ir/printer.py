"""A function as text that a person can read and a test can pin."""

from collections.abc import Iterable, Iterator
from dataclasses import fields

from infermeta.ir import ops
from infermeta.ir.ops import Block, Function, Op, Value
from infermeta.meta import shape_text


def function_text(function: Function) -> str:
    printer = _Printer()
    heading = f"function({printer.defined(function.inputs)}):"
    return "\n".join([heading, *printer.block(function.body, "return")])


class _Printer:
    def __init__(self) -> None:
        self._names: dict[Value, str] = {}

    def text(self, part: object) -> str:
        if isinstance(part, Value):
            return self._names.setdefault(part, f"%{len(self._names)}")
        return shape_text(map(self.text, part)) if isinstance(part, tuple) else str(part)

    def defined(self, values: Iterable[Value], symbols: Iterable[str] = ()) -> str:
        typed = [f"{self.text(value)}: {value.dtype}{shape_text(value.shape)}" for value in values]
        return ", ".join([*typed, *symbols])

    def block(self, block: Block, ending: str) -> list[str]:
        lines = [line for op in block.ops for line in self._op(op)]
        lines.append(f"{ending} {', '.join(map(self.text, (*block.results, *block.sizes)))}".rstrip())
        return [f"    {line}" for line in lines]

    def _op(self, op: Op) -> Iterator[str]:
        match op:
            case ops.Primitive():
                shown = [each.name for each in fields(op) if each.name not in ("out", "origin", "constant")]
                arguments = ", ".join(f"{name}={self.text(getattr(op, name))}" for name in shown)
                yield f"{self.defined([op.out])} = {type(op).__name__}({arguments})"
            case ops.Check():
                yield f"check {op.condition}  # {op.site.node or op.site.op} [{op.complaint.check}]"
            case ops.Assume():
                yield f"assume {op.condition}"
            case ops.Let():
                yield f"{op.symbol} = {op.size}"
            case ops.Read():
                yield f"{', '.join(op.symbols)} = read {self.text(op.x)}"
            case ops.Break():
                yield f"break if {op.condition}"
            case ops.Extern():
                yield f"{self.defined(op.outputs)} = extern {op.name}({', '.join(map(self.text, op.inputs))})"
            case ops.If():
                yield f"{self.defined(op.outputs, op.symbols) or '_'} = if {op.condition}:"
                yield from self.block(op.then, "yield")
                yield "else:"
                yield from self.block(op.otherwise, "yield")
            case ops.Loop():
                made = [*[each.last for each in op.carried], *op.stacked]
                after = self.defined(made, [*[each.last for each in op.sizes], op.count])
                state = [f"{self.defined([each.inside])} = {self.text(each.first)}" for each in op.carried]
                state += [f"{each.inside} = {each.first}" for each in op.sizes]
                yield f"{after} = loop {op.turn} below {op.limit} with ({', '.join(state)}):"
                yield from self.block(op.body, "yield")
