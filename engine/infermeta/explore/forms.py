"""The forms that calls of a rule can take: ranks, lengths, absent arguments, settings and dtypes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, product

from infermeta.explore.mentions import Mentions
from infermeta.explore.points import ANY_INT, Fixed, Held, Pattern, Point, Ranked, point_of
from infermeta.explore.stubs import usual_stubs
from infermeta.language.evaluate.context import Context, scalar_meta
from infermeta.language.evaluate.infer import read_arguments
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import REQUIRED, Attribute, Input
from infermeta.language.evaluate.tensor import Arguments, leaves
from infermeta.meta import MAX_RANK, Meta
from infermeta.support.dtypes import BITS, GROUPS
from infermeta.support.errors import InputError, RuleError
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.reals import Real
from infermeta.symbolic.unknown import Unknown

# Every form up to this rank has a level, which is its greatest rank or length. All others are BEYOND.
PROOF_RANK = 4
BEYOND = PROOF_RANK + 1
RUNNABLE = frozenset(("bool", *GROUPS["numbers"], *GROUPS["complexes"]))
_PREFERRED = ("float64", "float32", "int64", "int32", "bool", "complex128")
DTYPES = (*_PREFERRED, *sorted(BITS.keys() - set(_PREFERRED), key=lambda name: (name not in RUNNABLE, name)))
_REALS = (0.5, 1.0, 2.0, 0.0, -1.5, 1e-3, 100.0)
_MAX_LIST, _MAX_MADE_RANK = 300, 16
_MAX_NUMBERS = 12


class Forms:
    """`options[at]` maps each pattern of a parameter to its level."""

    def __init__(self, rule: Rule, *others: Rule, more_ranks: bool = False) -> None:
        """The constants in the text of the other rules count too.

        With `more_ranks`, so do their sums and products: `x.rank - 2 > 3` first holds at a rank of 6.
        """
        self.rule, self.mentions = rule, Mentions(rule, *others)
        parameters = self.parameters = rule.signature.parameters
        self.symbolic = [isinstance(p, Attribute) and _base(p) == "int" and not p.choices for p in parameters]
        self.allowed = [_dtypes_of(parameter) for parameter in parameters]
        # The parameters that share one dtype.
        tied: dict[object, list[int]] = {}
        for at, parameter in enumerate(parameters):
            if self.allowed[at]:
                tied.setdefault(getattr(parameter, "variable", None) or at, []).append(at)
        self.slots = list(tied.values())
        self._usual_dtypes = tuple([allowed[0] if allowed else "" for allowed in self.allowed])
        self.examples = list(self._examples())
        counts = set(self.mentions.counts)
        if more_ranks:
            made = {n for a, b in product(counts, counts) for n in (a + b, a * b, a * (b + 1))}
            counts |= {count for count in made if count <= _MAX_MADE_RANK}
        near = {count + step for count in counts for step in (-1, 0, 1)}
        self._counts = sorted({*range(BEYOND + 1), *[count for count in near if 0 < count <= _MAX_LIST]})
        self.options = [self._options(at) for at in range(len(parameters))]
        # The parameters with more forms up to a rank than can be listed, each with the forms that stand for them.
        self.stand_ins = {at: text for at in range(len(parameters)) if (text := self._stand_in(at))}
        self.first = self.examples[0] if self.examples else self.uniform(2)
        # Only with dtypes that have kernels does a walk get as far as the compute.
        for slot in self.slots:
            if self.first.dtypes[slot[0]] not in RUNNABLE and rule.runs:
                self.first = self.with_dtype(self.first, slot, self.allowed[slot[0]][0])

    def _examples(self) -> Iterator[Point]:
        """Those of any version that fit this one's signature; the accepted ones first."""
        rule, signature = self.rule, self.rule.signature
        definition = rule.registry.definition(rule.name)
        written = definition.examples if definition else ()
        for example in sorted(written, key=lambda example: example.breaks is not None):
            with suppress(InputError, RuleError):
                arguments = signature.lift_scalars(read_arguments(rule, example.given), scalar_meta)
                frame = rule.frame(Context(rule.registry), arguments)
                values = tuple([frame[parameter.local] for parameter in self.parameters])
                unsure = [
                    leaves(v, (Unknown, Real, Dim)) and not s
                    for v, s in zip(values, self.symbolic, strict=True)
                ]
                if not any(unsure) and not leaves(values, Unknown):
                    yield self._tied(point_of(values, self.symbolic, self._usual_dtypes), values)

    def _tied(self, point: Point, values: Arguments) -> Point:
        """An absent input takes the dtype of those that it is tied to."""
        for slot in self.slots:
            given = [at for at in slot if values[at] not in (None, ())] or slot
            point = self.with_dtype(point, slot, point.dtypes[given[0]])
        return point

    def with_dtype(self, point: Point, slot: list[int], dtype: str) -> Point:
        return replace(
            point, dtypes=tuple([dtype if at in slot else old for at, old in enumerate(point.dtypes)])
        )

    def with_all(self, point: Point, dtype: str) -> Point:
        """The dtype for every tensor that may have it."""
        return self.with_dtype(point, [at for at, names in enumerate(self.allowed) if dtype in names], dtype)

    def typings(self, limit: int) -> list[tuple[str, ...]]:
        """The first so many ways to choose the dtypes: all alike, one changed, and then every combination."""
        found: dict[tuple[str, ...], None] = {}
        for point in self._retyped(self.first):
            found[point.dtypes] = None
            if len(found) == limit:
                break
        return list(found)

    def _retyped(self, point: Point) -> Iterator[Point]:
        for dtype in DTYPES[: len(RUNNABLE)]:
            yield self.with_all(point, dtype)
        for dtype in DTYPES:
            yield from (
                self.with_dtype(point, slot, dtype) for slot in self.slots if dtype in self.allowed[slot[0]]
            )
        for choice in product(*[self.allowed[slot[0]] for slot in self.slots]):
            for slot, dtype in zip(self.slots, choice, strict=True):
                point = self.with_dtype(point, slot, dtype)
            yield point

    def uniform(self, rank: int) -> Point:
        """A call with its defaults, in which all tensors and lists that must be given have one rank or length."""
        arguments = tuple([None if p.default is REQUIRED else p.default for p in self.parameters])
        point = point_of(arguments, self.symbolic, self._usual_dtypes)
        for at, parameter in enumerate(self.parameters):
            if parameter.default is REQUIRED:
                fitting = (Ranked(rank), (Ranked(rank),) * 2, (ANY_INT,) * rank)
                options = self.options[at]
                point = point.with_pattern(
                    at, next((p for p in fitting if p in options), next(iter(options)))
                )
        return replace(point, dtypes=self.examples[0].dtypes) if self.examples else point

    def shifted(self, point: Point, step: int) -> Point:
        """The point with `step` more axes on each tensor of the greatest rank, and so for the lists that go with it."""
        top = max([tensor.rank for tensor in leaves(point.patterns, Ranked)], default=0)

        def moved(pattern: Pattern) -> Pattern:
            if pattern == Ranked(top):
                return Ranked(max(top + step, 0))
            if type(pattern) is tuple and ANY_INT in pattern:
                per_axis = {2 * top: 2, 2 * top - 4: 2, top - 2: 1, top: 1}.get(len(pattern), 0)
                return (ANY_INT,) * (len(pattern) + per_axis * step)
            return tuple(map(moved, pattern)) if type(pattern) is tuple else pattern

        return replace(point, patterns=tuple(map(moved, point.patterns)))

    def has_every_order(self, reals: int) -> bool:
        """Whether so many float attributes are tried in every order among themselves and the rule's constants."""
        return reals <= 2 and len(self.mentions.numbers) <= _MAX_NUMBERS

    def _stand_in(self, at: int) -> str | None:
        parameter = self.parameters[at]
        if isinstance(parameter, Input):
            return "short lists of tensors" if parameter.is_list or "sequence" in parameter.kinds else None
        is_listed = parameter.choices or parameter.type in ("bool", "tensor", "type")
        is_solved = self.symbolic[at] and parameter.type in ("int", "list[int]")
        return None if is_listed or is_solved else "one value of an attribute"

    def _options(self, at: int) -> dict[Pattern, int]:
        parameter = self.parameters[at]
        seen = [example.patterns[at] for example in self.examples]
        options: dict[Pattern, int]
        if isinstance(parameter, Input):
            options = self._tensors(parameter)
        elif self.symbolic[at] and parameter.type in ("int", "list[int]"):
            lengths = sorted({*self._counts, 6, 8})
            options = (
                {ANY_INT: 0} if parameter.type == "int" else {(ANY_INT,) * n: min(n, BEYOND) for n in lengths}
            )
        elif parameter.type in ("tensor", "type"):
            options = {Ranked(rank): rank for rank in range(BEYOND)}
        elif parameter.type == "graph":
            options = dict.fromkeys(usual_stubs(), 0)
        elif parameter.choices or parameter.type == "bool":
            options = {_fixed(value): 0 for value in parameter.choices or (False, True)}
        else:
            # There is no end to these, so one stands in the proof and the others are searched.
            usual = [] if parameter.default in (None, REQUIRED) else [_fixed(parameter.default)]
            patterns = [p for p in (*usual, *seen, *self._settings(parameter.type, at)) if p is not None]
            options = {**dict.fromkeys(patterns, BEYOND), patterns[0]: 0}
        absent: dict[Pattern, int] = {None: 0} if parameter.default is None else {}
        return {**options, **absent, **{p: BEYOND for p in seen if p not in options and p is not None}}

    def _tensors(self, parameter: Input) -> dict[Pattern, int]:
        single = {Ranked(rank): min(rank, BEYOND) for rank in self._counts if rank <= MAX_RANK}
        low = [tensor for tensor, level in single.items() if level < BEYOND]
        lists: dict[Pattern, int] = {
            **{(tensor,) * n: level for tensor, level in single.items() for n in (1, 2, 3)},
            **{pair: max(pair[0].rank, pair[1].rank) for pair in product(low, low)},
            **{(Ranked(1),) * n: BEYOND for n in self._counts if n > 3},
            **{(tensor, tensor, Ranked(tensor.rank + 1)): BEYOND for tensor in low[1:3]},
            (): 0,
        }
        if parameter.is_list:
            held: dict[Pattern, int] | None = (
                {(Held("sequence", (t,)),): t.rank for t in low} if "tensor" not in parameter.kinds else None
            )
            return {**held, (): 0} if held else lists
        by_kind: dict[str, Iterable[tuple[Pattern, int]]] = {
            "tensor": single.items(),
            "sequence": [(Held("sequence", items), level) for items, level in lists.items()],
            "optional": [(Held("optional", tensor), level) for tensor, level in single.items()],
            "map": [(Held("map", Ranked(rank), key), rank) for rank in (1, 2) for key in ("int64", "string")],
        }
        return {pattern: level for kind in parameter.kinds for pattern, level in by_kind[kind]}

    def _settings(self, kind: str, at: int) -> list[Pattern]:
        if kind.startswith("list["):
            items = self._settings(kind[5:-1], at)
            mixed = [tuple(items[start : start + n]) for n in (2, 3) for start in (0, 1)]
            return [*[(items[0],) * n for n in (*self._counts[1:], 0)], *[(item,) for item in items], *mixed]
        if kind in ("float", "number"):
            marks = sorted(map(float, sorted(self.mentions.numbers, key=abs)[:_MAX_NUMBERS]))
            between = [low + (high - low) * share for low, high in pairwise(marks) for share in (0.5, 0.25)]
            outside = (
                [end for gap in (0.75, 1.5) for end in (marks[0] - gap, marks[-1] + gap)] if marks else []
            )
            whole = [2, 0, -1] if kind == "number" else []
            return [Fixed.of(value) for value in (*_REALS, *whole, *marks, *between, *outside)]
        values: dict[str, Sequence[object]] = {
            "dtype": DTYPES,
            "str": (*self.mentions.texts, "other", "another"),
            "bool": (False, True),
        }
        return (
            [Fixed.of(value) for value in values[kind]]
            if kind in values
            else [ANY_INT if kind == "int" else Ranked(1)]
        )


def _base(attribute: Attribute) -> str:
    return attribute.type.replace("list[", "").rstrip("]")


def _fixed(value: object) -> Pattern:
    return tuple(map(_fixed, value)) if type(value) is tuple else Fixed.of(value)


def _dtypes_of(parameter: Input | Attribute) -> tuple[str, ...]:
    if isinstance(parameter, Input):
        return tuple([dtype for dtype in DTYPES if dtype in parameter.dtypes])
    if parameter.type == "graph":
        return _PREFERRED[:3]
    return DTYPES if _base(parameter) in ("tensor", "type") else ()


def can_run(values: tuple[object, ...]) -> bool:
    """Whether kernels exist for every dtype among these metas and settings."""
    dtypes = [meta.dtype for meta in leaves(values, Meta)] + [
        text for text in leaves(values, str) if text in BITS
    ]
    return RUNNABLE.issuperset(dtypes)
