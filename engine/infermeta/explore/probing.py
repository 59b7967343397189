"""Follows one call through a rule, with no data and no kernels, and notes each decision on the way.

The ops that `compute` and `grad` call are inferred and not expanded: each has a rule of its own to answer for it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import count
from typing import NamedTuple, Protocol, TypeVar, cast

from infermeta.autodiff.pullback import Pullback, pullback_form
from infermeta.explore.forms import can_run
from infermeta.explore.points import COUNTED, DIM, ELEMENT, Fixed, Point, element_name
from infermeta.explore.sampling import Sampling
from infermeta.graph.model import Constant
from infermeta.ir.log import Recorded
from infermeta.ir.loops import unrolled
from infermeta.ir.recorder import Recorder, Target
from infermeta.language.evaluate.context import Arm, Callee, Context, LoopForm
from infermeta.language.evaluate.faults import LimitFault
from infermeta.language.evaluate.frames import Frame
from infermeta.language.evaluate.graph_stub import with_data, without_data
from infermeta.language.evaluate.guards import Complaint, Site
from infermeta.language.evaluate.numbers import Verdict
from infermeta.language.evaluate.outputs import Inferred
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.state import State
from infermeta.language.evaluate.tensor import Arguments, leaves, map_leaves, meta_of
from infermeta.language.syntax.places import Location, Place
from infermeta.language.syntax.specs import CheckSpec
from infermeta.language.syntax.tree import Source
from infermeta.meta import CONTAINER_METAS, Element, Meta, raw_meta
from infermeta.support.dtypes import FLOATS, INEXACT, INTEGER_RANGES
from infermeta.support.errors import InputError, RuleError, RuleFault
from infermeta.symbolic.conditions import Condition, Truth, all_of, at_most, equal, holds, negate
from infermeta.symbolic.dims import Dim, Size, evaluate
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.spans import EVERYTHING, NATURALS
from infermeta.symbolic.unknown import UNKNOWN, Unknown

# A rule that needs the very value of a greater number would loop over it.
_MAX_PINNED = 600
# A stub gives the same at each turn, so a loop that it does not end at once may have no end.
_MAX_TURNS_OF_A_STUB = 3
_WORK_PER_RUN = 4
_SMALL_NUMBER, _SMALL_COUNT = 4, 16
# Where a check is written, or the id of one that the engine makes.
CheckKey = Location | str
_Result = TypeVar("_Result")


class Kind(Enum):
    FORK = "a branch"
    HAZARD = "a branch whose other arm is a fault"
    PASSED = "a check that held"
    BROKEN = "a check that failed"
    GIVEN = "a bound that holds anyway"


class Decision(NamedTuple):
    """`condition` is the way that the run went. `check` is empty where no check asked."""

    kind: Kind
    condition: Truth
    check: CheckKey = ""


class Pin(NamedTuple):
    """A formula whose very value was needed."""

    formula: Dim
    condition: Truth


class FirstUse(NamedTuple):
    """Of the parameter at this position."""

    position: int


class RealsRead(NamedTuple):
    """The use of float elements, which the solver cannot reason about."""

    names: tuple[str, ...]


PathStep = Decision | Pin | FirstUse | RealsRead


class Fault(NamedTuple):
    code: str
    message: str
    place: Place
    # The id of the check that refused, in an op that was called.
    check: str | None = None

    @property
    def identity(self) -> object:
        """Equal for the faults that one call can stand for."""
        return self.code, self.place, self.check


@dataclass(slots=True)
class Run:
    """An accepted call has `outputs`, and a refused one `refusal` and `fired`. It may have a `fault` or nothing."""

    point: Point
    steps: list[PathStep]
    outputs: tuple[Inferred, ...] | None = None
    refusal: str | None = None
    fired: CheckKey | None = None
    fault: Fault | None = None
    # False where something was not known, so that the steps do not speak for all the calls that take them.
    exact: bool = True
    # Whether compute and grad were followed to the end.
    computed: bool = False
    # What stopped the run, where that may be no fault of the rule.
    obstacle: str | None = None
    work: int = 0
    arms: set[Arm] = field(default_factory=set)

    def conditions(self, end: int | None = None) -> list[Truth]:
        return [step.condition for step in self.steps[:end] if isinstance(step, Decision | Pin)]

    def parameters_used(self) -> list[int]:
        return [step.position for step in self.steps if isinstance(step, FirstUse)]


def contract_of(rule: Rule, checks: int | None = None) -> Rule:
    """The rule without compute and grad; or with nothing but its first checks."""
    spec = rule.spec._replace(compute={}, grad={})
    if checks is not None:
        spec = spec._replace(require=spec.require[:checks], data={}, sizes={}, outputs={})
    return Rule(rule.registry, rule.name, spec)


def probe(rule: Rule, point: Point, symbolic: bool = True) -> Run:
    """With `symbolic`, the run's steps say for which other sizes the rule takes the same way."""
    return Probe(rule, point, symbolic).follow()


class Follower(Protocol):
    """`probe` for one rule, or something that asks more of a call."""

    def __call__(self, point: Point, symbolic: bool = True) -> Run: ...


class _TooLarge(InputError):
    pass


class _PlainFacts(Facts):
    """Keeps ranges and equalities, and leaves all other reasoning to the solver, which does it for less."""

    def __init__(self) -> None:
        super().__init__()
        self._effort = self.work = 0
        self._stated: dict[Condition, bool] = {}

    def _remember(self, fact: Condition) -> None:
        self._set(self._stated, fact, True)

    def simplify(self, truth: Truth) -> Truth:
        self.work += 1
        result = super().simplify(truth)
        return result in self._stated or result


class _WatchedFrame(dict[object, object]):
    """Tells of each parameter when it is first read: what a rule never reads cannot change its answer."""

    note_use: Callable[[object], None]

    def __getitem__(self, name: object) -> object:
        self.note_use(name)
        return dict.__getitem__(self, name)


class _Noting(Sampling):
    """Notes each decision as a step of the run."""

    def __init__(self, state: State, run: Run, symbolic: bool) -> None:
        super().__init__(state)
        self.run, self.symbolic = run, symbolic
        self.accepted = self.skips_elements = self._complaining = False
        # Whether compute or grad took a way that hangs on elements which are not known.
        self.guessed = False
        self._check: CheckSpec | None = None
        self._fork = Kind.FORK

    def decide(self, truth: Verdict) -> Verdict:
        taken = len(self.path)
        verdict: Verdict = super().decide(truth)
        self.run.exact &= type(verdict) is bool or self.state.tracking
        self.guessed |= self.accepted and verdict is UNKNOWN and not self.state.tracking
        if len(self.path) > taken and isinstance(condition := self.path[-1], Condition):
            self.run.steps.append(Decision(self._fork, condition))
        return verdict

    def number(self, value: object) -> object:
        if type(value) is not Dim or not self.covers(value):
            return super().number(value)
        size, taken = evaluate(value, self.sample), len(self.run.steps)
        self.decide(equal(value, size))
        if len(self.run.steps) > taken:
            self.run.steps[-1] = Pin(value, equal(value, size))
        if abs(size) > _MAX_PINNED:
            raise _TooLarge(f"{size} is too large to follow")
        return size

    def _hazard(self, action: Callable[..., _Result], *arguments: object) -> _Result:
        outer, self._fork = self._fork, Kind.FORK if self.state.tracking else Kind.HAZARD
        try:
            return action(*arguments)
        finally:
            self._fork = outer

    def rules_out(self, fault: Truth, message: tuple[object, ...], code: str = "partial") -> bool:
        return self._hazard(super().rules_out, fault, message)

    def output_dim(self, dim: Size | Unknown) -> Size:
        return self._hazard(super().output_dim, dim)

    def reached(self, check: CheckSpec, _: object) -> None:
        self._check = check

    def key(self, check: str) -> CheckKey:
        return self._check.location if self._check and self._check.id == check else check

    def require(self, truth: Verdict, complain: Callable[[], Complaint]) -> None:
        # The fields of a message would add decisions that change no outcome.
        outer, self._complaining = self._complaining, self.symbolic
        try:
            super().require(truth, complain)
        finally:
            self._complaining = outer

    def quietly(self, action: Callable[[], _Result]) -> _Result | Unknown:
        if self._complaining:
            return cast(_Result, ())
        return UNKNOWN if self.skips_elements and not self.state.depth else super().quietly(action)

    def add_guard(self, verdict: Truth, site: Site, complaint: Complaint) -> None:
        if isinstance(verdict, Condition) and self.covers(verdict):
            passes = holds(verdict, self.sample)
            kind = Kind.BROKEN if not passes else Kind.HAZARD if self.accepted else Kind.PASSED
            self.run.steps.append(
                Decision(kind, verdict if passes else negate(verdict), self.key(complaint.check))
            )
        super().add_guard(verdict, site, complaint)


class Probe(Target):
    def __init__(self, rule: Rule, point: Point, symbolic: bool) -> None:
        # A copy, so that its own frames are told from those of a call of the same op.
        self.rule, self.point, self.symbolic = copy(rule), point, symbolic
        self.run, self.facts = Run(point, []), _PlainFacts()
        self.recorder = recorder = Recorder(rule.registry, self, pullback_form, self.facts)
        recorder.strategy = self._noting = _Noting(recorder, self.run, symbolic)
        recorder.observer, recorder.frame_hook = self._noting.reached, self._watched
        recorder.arms = self.run.arms
        self.sample = self._noting.sample
        self._unread: dict[object, int] = {
            parameter.local: at for at, parameter in enumerate(rule.signature.parameters)
        }
        self._numbers = count()
        self._stems: dict[object, str] = {}
        self._counted: dict[str, int] = {}
        self._valued = set() if symbolic else set(point.valued)
        self._computing: object = None
        self.names_unknowns = rule.holds_graph

    def follow(self) -> Run:
        run, rule = self.run, self.rule
        built = zip(rule.signature.parameters, self.point.build(self._named_number, self._input), strict=True)
        # An attribute that names a type takes no tensor.
        arguments = tuple([meta_of(one) if getattr(at, "type", "") == "type" else one for at, one in built])
        self.recorder.site = rule.site(self.recorder, arguments)
        try:
            frame = rule.frame(self.recorder, self.as_checked(arguments))
            rule.validate(frame)
            # Following the outputs' elements takes many decisions, and changes no outcome.
            self._noting.skips_elements = self.symbolic and not any(
                "value" in source.text for source in rule.spec.compute.values()
            )
            run.outputs = rule.results(frame)
            self._noting.accepted, self._noting.skips_elements = True, False
            self.after_acceptance(frame, arguments, run.outputs)
        except RuleError as error:
            run.refusal, run.fired = error.check, self._noting.key(error.check)
        except RuleFault as error:
            self._blame(error)
        except InputError as error:
            # A case that the rule says cannot be run is no fault.
            is_stated = self._noting.accepted and not isinstance(error, _TooLarge)
            run.exact &= is_stated
            run.obstacle = None if run.exact or (is_stated and self._is_sure()) else str(error)
        # No stub stands for all sub-graphs.
        run.exact &= self._knows_all() and not rule.holds_graph
        run.work += _WORK_PER_RUN + len(self.sample) // 2 + self.facts.work
        run.point = replace(self.point.with_numbers(self.sample), valued=frozenset(self._valued))
        return run

    def as_checked(self, arguments: Arguments) -> Arguments:
        """Only the checker works out the `outputs` of an op with a sub-graph, and it has no tensors."""
        return without_data(arguments) if self.rule.holds_graph else arguments

    def after_acceptance(self, frame: Frame, arguments: Arguments, metas: tuple[Inferred, ...]) -> None:
        """Raises a RuleFault for whatever must not happen to an accepted call."""
        # A container is drawn as a meta, and holds no tensors to compute with.
        has_data = not leaves(arguments, CONTAINER_METAS) and can_run((meta_of(arguments), metas))
        if (self.rule.spec.compute or self.rule.spec.grad) and has_data:
            self._computing = self.rule.name, self.rule.spec.since, meta_of(arguments)
            if self.rule.holds_graph:
                self.names_unknowns, arguments = False, with_data(arguments)
                frame = self.rule.frame(self.recorder, arguments)
            self._compute(frame, metas)
            self._computing = None
            self._differentiate(arguments, metas)
            self.run.computed = True

    def _knows_all(self) -> bool:
        return not self.recorder.skipped and not self.recorder.data_sizes

    def _is_sure(self) -> bool:
        """Whether a fault on this run is the rule's. The names that cover a loop's sizes leave no doubt of that."""
        if self.rule.holds_graph:
            return not self.recorder.skipped and not self._noting.guessed
        return self.run.exact and self._knows_all()

    def _blame(self, error: RuleFault) -> None:
        at_limit = isinstance(error.__cause__, LimitFault) or "the limit is" in error.message
        if self._is_sure() and (not at_limit or self._is_small()):
            place = Place(*error.place) if error.place else self.rule.spec.location.place()
            self.run.fault = Fault(error.code, error.message, place, getattr(error.__cause__, "check", None))
        else:
            self.run.exact, self.run.obstacle = False, error.message

    def _is_small(self) -> bool:
        """Any rule may meet a limit of the language on some call, but none should on one such as this."""
        settings = [fixed.value for fixed in leaves(self.point.patterns, Fixed)]
        reals = [abs(real) for real in leaves((*settings, *self.point.reals.values()), (int, float)) if real]
        return (
            len(self.sample) <= _SMALL_COUNT
            and all(abs(number) <= _SMALL_NUMBER for number in self.sample.values())
            and all(1 / _SMALL_NUMBER <= real <= _SMALL_NUMBER for real in reals)
        )

    @contextmanager
    def _phase(self, name: str, source: Source) -> Iterator[None]:
        """Whatever goes wrong from here on does so for a call that the rule accepted."""
        try:
            yield
        except RuleError as error:
            if self.rule.holds_graph and error.op == self.rule.name:
                # What a later turn makes of a state, the op's own checks can only tell in a run.
                raise InputError(str(error)) from error
            message = f"{self.rule.name} accepts a call that its {name} refuses: {error}"
            raise RuleFault(message, f"{name}-rejects", source.place()) from error
        except RuleFault as error:
            if not error.code.startswith(name):
                error.code = f"{name}-rejects"
            raise
        except IndexError:
            raise RuleFault(f"the {name} gives too short a list", f"{name}-meta", source.place()) from None

    def _compute(self, frame: Frame, metas: tuple[Inferred, ...]) -> None:
        spec = self.rule.spec
        if spec.compute:
            for size in spec.sizes.values():
                if size.source:
                    with self._phase("compute", size.source):
                        self.rule.evaluate(frame, size.source)
            with self._phase("compute", next(iter(spec.compute.values()))):
                self.recorder.computed(self.rule, frame, metas)

    def _differentiate(self, arguments: Arguments, metas: tuple[Inferred, ...]) -> None:
        rule, start = self.rule, 0
        if not any(meta.dtype in INEXACT for meta in leaves(metas, Meta)):
            return
        results, seeds = (map_leaves(self._bare, metas, Meta) for _ in range(2))
        for parameter, argument in zip(rule.signature.inputs, arguments, strict=False):
            tensors = leaves(argument)
            if parameter.name in rule.spec.grad:
                self.note_use(parameter.local)
                active = [start + at for at, tensor in enumerate(tensors) if tensor.meta.dtype in INEXACT]
                with self._phase("grad", rule.spec.grad[parameter.name]):
                    Pullback(rule, tuple(active)).expand(self.recorder, (arguments, results, seeds))
            start += len(tensors)

    # The call

    def _watched(self, rule: Callee, frame: object) -> object:
        if rule is not self.rule:
            return frame
        watched = _WatchedFrame(cast(Frame, frame).items())
        watched.note_use = self.note_use
        return watched

    def note_use(self, name: object) -> None:
        if name in self._unread:
            self.run.steps.append(FirstUse(self._unread.pop(name)))
        elif name in self.rule.signature.types:
            # A dtype variable has no value if all of its inputs are absent.
            tied = [parameter for parameter in self.rule.signature.inputs if parameter.variable == name]
            for parameter in tied if all(p.default is None or p.is_list for p in tied) else ():
                self.note_use(parameter.local)

    def _named_number(self, name: str) -> Size:
        self.sample[name] = self.point.number(name)
        if not self.symbolic:
            return self.sample[name]
        return self.facts.declare(name, NATURALS if name[0] == DIM else EVERYTHING)

    def _bounded(self, name: str, least: Size, greatest: Size | None) -> Size:
        size = self._named_number(name)
        value = (
            self.sample[name] if greatest is None else min(self.sample[name], evaluate(greatest, self.sample))
        )
        self.sample[name] = max(value, evaluate(least, self.sample))
        if not self.symbolic:
            return self.sample[name]
        bounds = all_of([at_most(least, size), greatest is None or at_most(size, greatest)])
        self.run.steps.append(Decision(Kind.GIVEN, bounds))
        self.facts.assume(bounds)
        return size

    def _input(self, stem: str, meta: Meta) -> Recorded:
        tensor = self.recorder.tensor(
            meta if self.symbolic else self.point.with_elements(stem, meta), next(self._numbers)
        )
        self._stems[tensor.data] = stem
        return tensor

    def _bare(self, meta: Meta) -> Recorded:
        return self.recorder.tensor(raw_meta(meta.shape, meta.dtype), next(self._numbers))

    # What a target supplies

    def record(self, rule: Rule, frame: Frame, arguments: Arguments, metas: Arguments) -> Arguments:
        self.run.work += 4
        if (rule.name, rule.spec.since, meta_of(arguments)) == self._computing:
            raise RuleFault(f"the compute of {rule.name} calls it again with the same arguments, without end")
        self.run.exact &= UNKNOWN not in metas and all(meta.shape is not None for meta in leaves(metas, Meta))
        return map_leaves(lambda meta: self.recorder.tensor(meta, next(self._numbers)), metas, Meta)

    def constant(self, constant: Constant) -> Recorded:
        return self._bare(constant.meta)

    def loop(self, form: LoopForm) -> object:
        def goes_on(turn: Size, state: Arguments) -> Verdict:
            """Where data decides, one turn stands for all. The run is then no longer exact."""
            if self.rule.holds_graph and turn == _MAX_TURNS_OF_A_STUB:
                raise _TooLarge(f"its loop takes more than {_MAX_TURNS_OF_A_STUB - 1} turns")
            verdict = form.goes_on(turn, state)
            self.run.exact &= verdict is not UNKNOWN
            self._noting.guessed |= verdict is UNKNOWN
            return turn == 0 if verdict is UNKNOWN else verdict

        return unrolled(self.recorder, form._replace(goes_on=goes_on))

    def entropy(self) -> Recorded:
        return self._bare(raw_meta((), "int64"))

    def read(self, tensor: Recorded, count: int) -> tuple[Element, ...]:
        stem, dtype = self._stems.get(tensor.data), tensor.meta.dtype
        if stem is None or (dtype not in INTEGER_RANGES and dtype not in (*FLOATS, "bool")):
            self.run.exact = False
            return (UNKNOWN,) * count
        self._valued.add(stem)
        names = [element_name(stem, at, dtype) for at in range(count)]
        if names[0][0] != ELEMENT:
            self.run.steps.append(RealsRead(tuple(names)))
            return tuple(map(self.point.real, names))
        elements = [self._bounded(name, *INTEGER_RANGES.get(dtype or "", (0, 1))) for name in names]
        return tuple([equal(element, 1) if dtype == "bool" else element for element in elements])

    def data_size(self, name: str, least: Size, greatest: Size | None, count: Callable[[], object]) -> Size:
        """The rule's own data sizes may be anything within their bounds. Of another op's, nothing is known.

        Nor is anything of those of an op with a sub-graph, whose compute comes to its sizes by itself.
        """
        known = all(not isinstance(end, Dim) or self._noting.covers(end) for end in (least, greatest))
        if (
            self.recorder.site.op != self.rule.name
            or self.recorder.depth
            or not known
            or self.rule.holds_graph
        ):
            return Context.data_size(self.recorder, name, least, greatest, count)
        key = ("size", name)
        if key not in self.recorder.branch.memo:
            if greatest is not None and self._noting.decide(at_most(least, greatest)) is False:
                raise RuleFault(
                    f"the bounds of {name} leave no size: {self.recorder.show(least)} to {self.recorder.show(greatest)}"
                )
            at = self._counted.setdefault(name, len(self._counted))
            self.recorder.branch.memo[key] = self._bounded(f"{COUNTED}{at}", least, greatest)
        return cast(Size, self.recorder.branch.memo[key])
