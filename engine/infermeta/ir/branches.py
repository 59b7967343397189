"""Joins the results of two arms, and writes the If that gives them."""

from infermeta.ir import ops
from infermeta.ir.builder import FunctionBuilder
from infermeta.ir.log import Arm, Branched, Recorded, Region
from infermeta.ir.ops import Block, Value
from infermeta.language.evaluate.joining import join
from infermeta.language.evaluate.tensor import Container, leaves, meta_of
from infermeta.meta import CONTAINER_METAS, Meta, raw_meta
from infermeta.support.dtypes import INEXACT
from infermeta.symbolic.conditions import Condition, Truth, choice, equal
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.reals import Real, Scalar
from infermeta.symbolic.spans import EVERYTHING, NATURALS, Spans
from infermeta.symbolic.unknown import UNKNOWN, Unknown

# The result of an arm that nobody will use.
ANYTHING = object()
_NOT_RUN = (Unknown, Meta, *CONTAINER_METAS)


class NeedsSpecializing(Exception):
    """The branch or the loop that is being written cannot serve all calls."""


class Joiner:
    def __init__(self, builder: FunctionBuilder, condition: Condition) -> None:
        self._builder, self._condition, self._facts = builder, condition, builder.recorder.facts
        # What each arm gives, and what stands for both.
        self._tensors: list[tuple[Recorded, Recorded, Recorded]] = []
        self._sizes: dict[tuple[Size, Size], Dim] = {}
        # The new symbols have no value until the If is written.
        self._pending = Region(builder.recorder.branch)

    def joined(self, yes: object, no: object) -> object:
        if ANYTHING in (yes, no):
            return self._used_alone(yes, no)
        if isinstance(yes, _NOT_RUN) or isinstance(no, _NOT_RUN):
            return join(self._facts, self._condition, meta_of(yes), meta_of(no))
        if isinstance(yes, Recorded) and isinstance(no, Recorded):
            return yes if yes is no else self._tensor(yes, no)
        if type(yes) is tuple and type(no) is tuple and len(yes) == len(no):
            return tuple(map(self.joined, yes, no))
        if isinstance(yes, Container) and isinstance(no, Container):
            if yes.kind != no.kind or len(yes.parts) != len(no.parts):
                raise NeedsSpecializing
            return Container(tuple(map(self.joined, yes.parts, no.parts)), yes.declared)
        if isinstance(yes, bool | Condition) and isinstance(no, bool | Condition):
            return self._truth(yes, no)
        if isinstance(yes, int | Dim) and isinstance(no, int | Dim):
            return self._size(yes, no, EVERYTHING)
        if self._builder.binds((yes, no)):
            if type(yes) is type(no) and (repr(yes) == repr(no) if isinstance(yes, float) else yes == no):
                return yes
            if isinstance(yes, Scalar) and isinstance(no, Scalar):
                return Real("where", (self._condition, yes, no))
        raise NeedsSpecializing

    def _used_alone(self, yes: object, no: object) -> object:
        assert no is ANYTHING
        if leaves(yes):
            raise NeedsSpecializing
        if self._builder.binds(yes):
            return yes
        return self.joined(yes, False if isinstance(yes, Condition) else 0)

    def _size(self, yes: Size, no: Size, spans: Spans) -> Size:
        if self._builder.binds((yes, no)):
            return self._facts.choose(self._condition, yes, no)
        if (yes, no) not in self._sizes:
            self._sizes[yes, no] = self._builder.new_symbol("size", spans, self._pending)
        return self._sizes[yes, no]

    def _truth(self, yes: Truth, no: Truth) -> object:
        if self._builder.binds((yes, no)):
            return join(self._facts, self._condition, yes, no)
        return equal(self._size(choice(yes, 1, 0), choice(no, 1, 0), ((0, 1),)), 1)

    def _tensor(self, yes: Recorded, no: Recorded) -> Recorded:
        builder, recorder = self._builder, self._builder.recorder
        if yes.dtype != no.dtype or len(yes.shape) != len(no.shape):
            raise NeedsSpecializing
        known = yes.meta.value, no.meta.value
        if (
            yes.dtype not in INEXACT
            and yes.shape == no.shape
            and None not in known
            and builder.binds((yes.shape, known))
        ):
            elements = join(self._facts, self._condition, *known)
            if isinstance(elements, tuple) and UNKNOWN not in elements:
                return recorder.literal(raw_meta(yes.shape, yes.dtype, elements))
        if yes.data is no.data is not None:
            made = recorder.tensor(yes.meta, yes.data)
        else:
            shape = tuple([self._size(*pair, NATURALS) for pair in zip(yes.shape, no.shape, strict=True)])
            made = builder.new_tensor(shape, yes.dtype)
        self._tensors.append((yes, no, made))
        return made

    def finish(self, regions: tuple[Region, Region], always: bool) -> bool:
        """Writes the If, unless it would give nothing. Says whether it did."""
        builder, recorder = self._builder, self._builder.recorder
        if any(made.dtype in INEXACT for _, _, made in self._tensors):
            if recorder.unrolls:
                raise NeedsSpecializing
            yes, no, made = zip(*self._tensors, strict=True)
            recorder.log.append(Branched(self._condition, (Arm(regions[0], yes), Arm(regions[1], no)), made))
        given = [triple for triple in self._tensors if triple[2].data is not triple[0].data]
        if not (always or given or self._sizes):
            return False
        blocks = [
            Block(
                region.ops,
                tuple([builder.value_of(triple[at], region) for triple in given]),
                tuple([pair[at] for pair in self._sizes]),
            )
            for at, region in enumerate(regions)
        ]
        outputs: list[Value] = [builder.value_of(triple[2]) for triple in given]
        here = builder.regions[-1]
        here.ops.append(
            ops.If(
                self._condition, blocks[0], blocks[1], tuple(outputs), tuple(map(str, self._sizes.values()))
            )
        )
        here.symbols |= self._pending.symbols
        return True
