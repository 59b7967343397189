"""Reads a formula over named sizes that a user wrote, such as `seq <= 128` or `[n // 2, 4]`."""

from collections.abc import Iterable

from infermeta.language.evaluate.builtins import CONSTANTS
from infermeta.language.evaluate.compiler import Compiler, Scope
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.frames import new_frame
from infermeta.language.evaluate.rule import Registry
from infermeta.language.syntax.parser import ParseError, parse
from infermeta.language.syntax.places import Location
from infermeta.language.syntax.tree import NameExpr, Source, nodes
from infermeta.support.errors import InfermetaError, InputError, did_you_mean
from infermeta.symbolic.spans import EVERYTHING
from infermeta.symbolic.unknown import Undetermined


def read_formula(text: str, sizes: Iterable[str]) -> object:
    """Nothing is taken for granted of the sizes, so that `n >= 0` stays a condition."""
    registry = Registry()
    context = Context(registry)
    dims = {name: context.facts.declare(name, EVERYTHING) for name in sizes}
    try:
        tree = parse(text)
        for name in (node.name for node in nodes(tree) if isinstance(node, NameExpr)):
            if name not in dims and name not in CONSTANTS:
                listed = f"; the dims are {', '.join(dims)}" if dims else "; there are no named dims"
                raise InputError(f"there is no dim {name}{did_you_mean(name, dims) or listed}")
        code = Compiler(Scope(registry, frozenset(dims), {}), Source(tree, text, Location("", ())), {}).code(
            tree
        )
        return code(new_frame(context, dims.items()))
    except (ParseError, InfermetaError, Undetermined, RecursionError) as error:
        raise InputError(f"cannot use `{text}`: {error}") from None
