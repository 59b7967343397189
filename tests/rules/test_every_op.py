"""What must hold for every shipped op, on calls that are drawn from its own rule.

INFERMETA_ROUNDS=N draws N times as many calls, in every dtype that has kernels. support/kernels.py says which ops
are compiled.
"""

import os
import re
from functools import cache
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, note, settings, strategies

from infermeta.explore import gradient_check
from infermeta.explore.calls import Drawer, OpCall
from infermeta.explore.data import draw_data
from infermeta.explore.forms import DTYPES, RUNNABLE
from infermeta.ir.ops import Assume
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.infer import infer_call
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.tensor import leaves, map_leaves
from infermeta.meta import MAX_TRACKED, Meta, raw_meta
from infermeta.runtime import executable, functions
from infermeta.runtime.arrays import Array
from infermeta.support.dtypes import INEXACT
from infermeta.support.errors import RuleError, UnsupportedError
from infermeta.symbolic.conditions import Condition, holds
from infermeta.symbolic.dims import Dim, evaluate, symbol
from infermeta.testing.kernels import fits
from support.kernels import TEST_ALL, is_sampled
from support.plans import SPECIALIZED, functions_built

ROUNDS = int(os.environ.get("INFERMETA_ROUNDS", "1"))
# Each dtype costs a set of kernels, which a cold cache must compile.
DRAWN_DTYPES = ("float64", "int64", "bool") if ROUNDS == 1 else tuple(d for d in DTYPES if d in RUNNABLE)
FINE = {"float32", "float64", "complex64", "complex128"}
COARSE = {"float16", "bfloat16", "float8_e4m3fn"}
REGISTRY = Registry()
# No call can be drawn of an op that takes a sub-graph.
OPS = [op for op in REGISTRY.names("ops") if not REGISTRY.rule(op).holds_graph]

# Each call takes or gives strings or a container. tests/onnx runs them.
NEVER_ON_NUMBERS_ALONE = re.compile(
    r"onnx\.(Sequence.*|.*Sequence(?<!ReverseSequence)|Optional)|prim\.fingerprint"
    r"|ai_onnx_ml\.(CastMap|CategoryMapper|DictVectorizer|ZipMap)"
)
RUN_OPS = [op for op in OPS if REGISTRY.rule(op).runs and not NEVER_ON_NUMBERS_ALONE.fullmatch(op)]

# They take floats, but have no slope to measure.
NO_SLOPE = {
    # Its floats are categories, and a step away from one may stop the run.
    "ai_onnx_ml.OneHotEncoder",
    # An attribute or an input picks the dtype of the result, but only among integers.
    "com_microsoft.MurmurHash3",
    "com_microsoft.QuantizeLinear",
    "onnx.Multinomial",
    "onnx.QLinearMatMul",
    "onnx.QuantizeLinear",
    "paddle.argmax",
    "paddle.argmin",
    "paddle.searchsorted",
    # They round their input to 8 bits, in steps that are too fine for finite differences to tell from a slope.
    "com_microsoft.DynamicQuantizeLSTM",
    "com_microsoft.DynamicQuantizeMatMul",
    # Each run draws anew, and reads only the shape of the input.
    "onnx.RandomNormalLike",
    "onnx.RandomUniformLike",
    "paddle.exponential_",
    "paddle.gaussian_inplace",
    "paddle.random",
    "paddle.uniform_inplace",
    # The input sets the distribution of a draw.
    "paddle.bernoulli",
    "paddle.dirichlet",
    "paddle.poisson",
    "paddle.standard_gamma",
    "prim.draw",
    # Each input sets the length of the result.
    "com_microsoft.Range",
    "onnx.Range",
    "paddle.arange",
    "paddle.range_v2",
    # They read the bytes of a float as another dtype.
    "paddle.view_dtype",
    "prim.bitcast",
}
# Their rules read the floats, so a drawn call fixes them as if they set a size. They set none, and may be moved.
FLOATS_READ = {"paddle.full_with_tensor", "paddle.linspace"}
# With these, any columns would do that fill a basis up, so LAPACK's have no slope to agree with.
FREE_COLUMNS = {"paddle.qr": ("mode", "complete"), "paddle.svd": ("full_matrices", True)}
# These attributes scale the gradient and leave the result alone. test_paddle_results.py has calls with them.
SCALES_GRADIENT = {"paddle.warpctc": "norm_by_times", "paddle.warprnnt": "fastemit_lambda"}
WRONG_ON_PURPOSE = {
    "prim.stop_gradient": "its gradient is 0 by definition",
    "paddle.embedding_with_scaled_gradient": "the gradient of a row is divided by the number of its uses",
    **dict.fromkeys(
        [op for op in OPS if op.startswith("paddle.fake_")],
        "the gradient passes straight through the rounding",
    ),
}


class WrongSlope(AssertionError):
    pass


def for_draws(examples, check):
    options = {"derandomize": True, "deadline": None, "database": None, "phases": [Phase.generate]}
    limits = settings(max_examples=examples * ROUNDS, suppress_health_check=list(HealthCheck), **options)
    limits(given(strategies.randoms(use_true_random=True))(check))()


@cache
def drawer(rule):
    return Drawer(rule, DRAWN_DTYPES)


def with_sizes(value, sizes):
    """The number or truth that a formula has for the sizes; None where they do not fix it."""
    if isinstance(value, Dim | Condition):
        if not value.symbols <= sizes.keys():
            return None
        return evaluate(value, sizes) if isinstance(value, Dim) else holds(value, sizes)
    return value if isinstance(value, int) else None


def opened(arguments, random):
    """The call with names for most of its dims and now and then an unknown rank, and the sizes that it had."""
    sizes, numbers = {}, count()

    def named(size):
        if random.random() < 0.2:
            return size
        name = f"s{next(numbers)}"
        sizes[name] = size
        return symbol(name)

    def open_meta(meta):
        return meta if meta.value is not None else raw_meta(tuple(map(named, meta.shape)), meta.dtype)

    return map_leaves(open_meta, arguments, Meta), sizes


def assert_same_answer(rule, symbolic, answer, undecided, sizes):
    arguments = map_leaves(
        lambda meta: raw_meta(tuple(evaluate(dim, sizes) for dim in meta.shape), meta.dtype, meta.value),
        symbolic,
        Meta,
    )
    concrete = OpCall.of(rule, arguments)
    story = f"{concrete.given} as {OpCall(rule, symbolic).given}"
    verdicts = [False] if answer is None else [with_sizes(guard.condition, sizes) for guard in answer.guards]
    if concrete.breaks is not None:
        assert undecided or not all(verdicts), f"{story} breaks {concrete.breaks}, and no guard says so"
        return
    assert False not in verdicts, f"{story} is valid, but breaks a guard"
    if Meta(None, None) in answer.outputs:
        # It may stand for a list whose length is not known.
        return
    for stated, actual in zip(answer.outputs, concrete.outputs, strict=True):
        if (
            isinstance(stated, Meta)
            and stated.shape is not None
            and getattr(actual, "shape", None) is not None
        ):
            assert stated.dtype in (None, actual.dtype), story
            pairs = [*zip(stated.shape, actual.shape, strict=True)]
            pairs += zip(stated.value or (), actual.value or (), strict=False)
            for formula, number in pairs:
                assert type(number) is not int or with_sizes(formula, sizes) in (None, number), story


@pytest.mark.parametrize("op", OPS)
def test_the_symbolic_answer_with_sizes_put_in_is_the_concrete_one(op):
    def check(random):
        rule = REGISTRY.rule(op, random.choice(REGISTRY.versions(op)) if random.random() < 0.3 else None)
        symbolic, sizes = opened(drawer(rule).valid(random).arguments, random)
        context = Context(REGISTRY)
        try:
            answer = infer_call(rule, symbolic, context)
        except RuleError:
            answer = None
        trials = [sizes, dict.fromkeys(sizes, 0), dict.fromkeys(sizes, 1)]
        trials += [{**sizes, name: size} for name in sizes for size in (0, 1, sizes[name] + 1)]
        for trial in trials:
            assert_same_answer(rule, symbolic, answer, context.skipped > 0, trial)

    for_draws(3 if TEST_ALL else 1, check)


def runnable_call(rule, random, wanted=lambda call: True):
    """A call with its data, and what running it gives. A rule may say that it cannot run some cases."""
    for _ in range(20):
        call = drawer(rule).valid(random, lambda call: call.can_run() and wanted(call))
        arguments = draw_data(rule, call.arguments, np.random.default_rng(random.getrandbits(32)))
        note(f"{call.given}\n{arguments}")
        try:
            return call, arguments, gradient_check.run(rule, arguments)
        except UnsupportedError:
            continue
    raise AssertionError(f"no call of {rule.name} could be run")


def as_bytes(results):
    return [None if result is None else result.tobytes() for result in results]


def assert_elements_as_inferred(rule, arguments, results):
    def with_elements(array):
        known = array.dtype.kind in "biu" and 0 < array.size <= MAX_TRACKED
        return Meta(array.shape, array.dtype, array.ravel().tolist() if known else None)

    if sources := [arguments[rule.signature.positions[name]] for name in rule.outputs[0].spec.picks_from]:
        tables = leaves(tuple(sources), np.ndarray)
        if all(array.dtype.name in ("int32", "int64") for array in [*tables, results[0]]):
            held = np.concatenate([table.ravel() for table in tables])
            assert np.isin(results[0], held.astype(results[0].dtype)).all()
    metas = infer_call(rule, map_leaves(with_elements, arguments, np.ndarray)).outputs
    for meta, result in zip(metas, results, strict=False):
        if result is not None and result.size and result.dtype.kind in "biu":
            pairs = [*zip(meta.value or (), result.ravel().tolist(), strict=False)]
            pairs += zip(meta.extremes or (), (result.min(), result.max()), strict=False)
            assert all(stated == actual for stated, actual in pairs if isinstance(stated, int)), (
                meta.value,
                result,
            )


@pytest.fixture
def one_plan_for_all_sizes(op, compiling_a_sample, monkeypatch):
    built = functions_built(monkeypatch)
    yield
    if re.sub("(_double)?_grad$", "", op) not in SPECIALIZED:
        assumed = [
            str(each.condition)
            for f in built
            for each in f.body.ops
            if isinstance(each, Assume) and not each.is_limit
        ]
        assert not assumed, "the rule needs a size as a plain number; see docs/rules.md"


@pytest.mark.usefixtures("one_plan_for_all_sizes")
@pytest.mark.parametrize("op", RUN_OPS)
def test_kernels_write_all_of_the_outputs_that_the_rule_states(op, monkeypatch):
    monkeypatch.setenv("INFERMETA_POISON", "1")
    rule = REGISTRY.rule(op)

    def check(random):
        monkeypatch.setattr(executable, "POISON", 0xFF)
        call, arguments, results = runnable_call(rule, random)
        for result, meta in zip(results, call.outputs, strict=True):
            assert result is None or fits(result, meta)
        assert_elements_as_inferred(rule, arguments, results)
        # An element that nothing wrote changes with the poison. So does a random draw, but that does anyway.
        monkeypatch.setattr(executable, "POISON", 0x55)
        with_other_poison = as_bytes(gradient_check.run(rule, arguments))
        if with_other_poison != as_bytes(results):
            assert any(as_bytes(gradient_check.run(rule, arguments)) != with_other_poison for _ in range(40))
            assert not any(np.isnan(result).any() for result in results if result is not None)

    for_draws(2 if TEST_ALL else 1, check)


def is_differentiable(op):
    rule = REGISTRY.rule(op)
    takes_floats = any(not FINE.isdisjoint(p.dtypes) for p in rule.signature.inputs)
    whole = {"bool", "int64", "int32"}
    whole |= {
        name for name, spec in rule.spec.types.items() if set(INEXACT).isdisjoint(REGISTRY.dtypes(spec))
    }
    never_floats = all(part.dtype and part.dtype.text in whole for part in rule.spec.outputs.values())
    # Finite differences cannot judge 16 bits. test_paddle_formulas.py has those ops.
    is_coarse = any(p.dtypes <= COARSE and p.default is not None for p in rule.signature.inputs) or any(
        part.dtype and part.dtype.text in COARSE for part in rule.spec.outputs.values()
    )
    return takes_floats and not never_floats and not is_coarse and op not in NO_SLOPE


def has_fine_floats(call):
    sides = (call.arguments[: len(call.rule.signature.inputs)], tuple(call.outputs))
    dtypes = [
        {meta.dtype for meta in leaves(side, Meta) if "float" in meta.dtype or meta.dtype in FINE}
        for side in sides
    ]
    return all(side and side <= FINE for side in dtypes)


def has_true_slopes(call):
    name, value = FREE_COLUMNS.get(call.rule.name, (None, None))
    has_free_columns = name is not None and call.given.get(name) == value
    is_scaled = call.given.get(SCALES_GRADIENT.get(call.rule.name))
    return has_fine_floats(call) and not has_free_columns and not is_scaled


def slopes_compared(rule, random, to_second_order):
    """How many slopes of one call were compared, for each order."""
    call, arguments, results = runnable_call(rule, random, has_true_slopes)
    metas = call.arguments
    if rule.name in FLOATS_READ:
        metas = map_leaves(lambda meta: Meta(meta.shape, meta.dtype), metas, Meta)
    arrays, generator = leaves(arguments, np.ndarray), np.random.default_rng(random.getrandbits(32))
    active = [at for at, name in enumerate(gradient_check.differentiable(rule, metas)) if name]
    function = gradient_check.as_function(rule, arguments)
    first = gradient_check.wrong_slope(rule, function, arrays, active, generator)
    if first.wrong:
        raise WrongSlope(f"first order: {first.wrong}")
    if not to_second_order:
        return (first.compared,)
    seeds = gradient_check.random_like(function([Array.of(array) for array in arrays]), generator)
    gradients = gradient_check.gradient_function(rule, function, len(arrays), active)
    both = [*active, *range(len(arrays), len(arrays) + len(seeds))]
    second = gradient_check.wrong_slope(rule, gradients, arrays + seeds, both, generator)
    # A second gradient may be NaN where there is no first: at a result that is not finite, or the norm of nothing.
    finite = all(np.isfinite(result).all() for result in results if result is not None)
    has_gradient = finite and any(arrays[at].size for at in active)
    if second.wrong and (has_gradient or not np.isnan(second.wrong.stated)):
        raise WrongSlope(f"second order: {second.wrong}")
    return first.compared, second.compared


def with_known_failure(op):
    if op not in WRONG_ON_PURPOSE:
        return op
    return pytest.param(
        op, marks=pytest.mark.xfail(reason=WRONG_ON_PURPOSE[op], raises=WrongSlope, strict=True)
    )


@pytest.mark.usefixtures("one_plan_for_all_sizes")
@pytest.mark.parametrize("op", [with_known_failure(op) for op in RUN_OPS if is_differentiable(op)])
def test_gradients_agree_with_finite_differences(op, monkeypatch):
    # Each run of a random op then draws the same numbers.
    monkeypatch.setattr(functions, "os", SimpleNamespace(urandom=bytes))
    rule = REGISTRY.rule(op)
    # A gradient that is derived from `compute` is made of those of other ops, so a usual run samples the second.
    to_second_order = bool(rule.spec.grad) or is_sampled(op)

    def check(random):
        # A call may be empty, overflow or sit on a kink, and then another is drawn. Of some pools, most are such.
        counts = (slopes_compared(rule, random, to_second_order) for _ in range(200))
        assert any(map(all, counts)), "no slopes of each order were compared"

    for_draws(10 if op in WRONG_ON_PURPOSE else 2 if TEST_ALL else 1, check)


@pytest.mark.parametrize(
    ("op", "elements", "compared"),
    [
        pytest.param("paddle.log", [1.0, 2.0], 1, id="smooth"),
        pytest.param("paddle.log", [], 0, id="empty"),
        pytest.param("paddle.log", [-1.0, 2.0], 0, id="not finite"),
        pytest.param("paddle.relu", [0.0], 0, id="kink"),
        pytest.param("paddle.floor", [1.0], 0, id="jump"),
        pytest.param("paddle.abs", [1e15], 0, id="noise"),
    ],
)
def test_a_slope_counts_only_if_finite_differences_can_judge_it(op, elements, compared):
    rule, arrays = REGISTRY.rule(op), (np.array(elements),)
    function = gradient_check.as_function(rule, arrays)
    verdict = gradient_check.wrong_slope(rule, function, arrays, [0], np.random.default_rng(0))
    assert verdict == gradient_check.Verdict(compared, wrong=None)
