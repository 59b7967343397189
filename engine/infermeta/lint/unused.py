"""`unused`: a let that nothing reads. It is never evaluated, so it checks nothing either."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from infermeta.language.syntax.places import Location
from infermeta.language.syntax.specs import FileSpec, HelperSpec, OpSpec, with_variants
from infermeta.language.syntax.tree import Source
from infermeta.lint.findings import Finding, is_silenced
from infermeta.lint.readers import Body, Reader, roots_of


def check_lets(
    reader: Reader, contents: Iterable[FileSpec], ops: Sequence[OpSpec], can_judge: Callable[[Location], bool]
) -> Iterator[Finding]:
    """A let of a template, or of an op with heirs, is unused only if none of the ops that have it reads it."""
    unread = _unread(reader, ops, can_judge)
    for content in contents:
        for owner in content.owners():
            own = _unread(reader, [owner], lambda _: True) if isinstance(owner, HelperSpec) else unread
            section, name = owner.location.keys
            op = f"{content.dialect}.{name}" if section == "ops" else None
            for let, source in [pair for body in with_variants(owner) for pair in body.let.items()]:
                if source is not None and source.location in own:
                    message = f"nothing reads the let {let}, so it is never evaluated"
                    finding = Finding("unused", message, source.location.place(), op, subject=let)
                    if not is_silenced(finding, with_variants(owner)):
                        yield finding


def _unread(reader: Reader, bodies: Sequence[Body], can_judge: Callable[[Location], bool]) -> set[Location]:
    unread = {
        source.location for body in bodies for source in body.let.values() if can_judge(source.location)
    }
    while True:
        before = len(unread)
        for body in bodies:
            if any(source.location in unread for source in body.let.values()):
                # A let that another heir reads must find its names here too.
                kept = [source for source in body.let.values() if source.location not in unread]
                roots = [*roots_of(body), *kept, *_stand_ins(body)]
                unread -= {
                    source.location for _, source in reader.reached(body, roots, through_helpers=False)
                }
        if len(unread) == before:
            return unread


def _stand_ins(body: Body) -> list[Source]:
    """The lets of a gradient op that take the place of its forward op's parameters."""
    gradient = body.gradient if isinstance(body, OpSpec) else None
    return (
        [body.let[name] for name in gradient.parameter_names.values() if name in body.let] if gradient else []
    )
