"""The ops of ai.onnx.ml against onnxruntime, on seeded models. INFERMETA_ROUNDS=N draws N times as many."""

import os

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import infermeta as im
from infermeta import onnx_backend
from infermeta.language.evaluate.rule import DEFAULT

ROUNDS = int(os.environ.get("INFERMETA_ROUNDS", "1"))
TRANSFORMS = ("NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO")
MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ")
WORDS = np.array(["ant", "bee", "", "cat", "żuk", "dog"], object)
NAN = float("nan")


def type_of(value):
    if isinstance(value, dict):
        kinds = {int: TensorProto.INT64, float: TensorProto.FLOAT, str: TensorProto.STRING}
        key, item = next(iter(value.items()))
        return helper.make_map_type_proto(
            kinds[type(key)], helper.make_tensor_type_proto(kinds[type(item)], [])
        )
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), [None] * value.ndim)


def model_of(op, inputs, version, attrs):
    names = [f"x{at}" for at in range(len(inputs))]
    outputs = DEFAULT.rule(f"ai_onnx_ml.{op}", version).output_names
    given = {
        name: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        for name, value in attrs.items()
        if not isinstance(value, list) or value
    }
    graph = helper.make_graph(
        [helper.make_node(op, names, outputs, domain="ai.onnx.ml", **given)],
        op,
        [helper.make_value_info(name, type_of(value)) for name, value in zip(names, inputs, strict=True)],
        list(map(helper.make_empty_tensor_value_info, outputs)),
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", version)]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets), dict(
        zip(names, inputs, strict=True)
    )


def assert_as_onnxruntime(op, *inputs, version=3, **attrs):
    model, feeds = model_of(op, inputs, version, attrs)
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
    graph, story = onnx_backend.read_model(model), f"{op} {str(attrs)[:2000]}"
    report = im.check(graph)
    assert report.ok, report.diagnostics
    assert not report.diagnostics
    for name, ours, theirs in zip(graph.outputs, im.compile(graph)(feeds), expected, strict=True):
        if isinstance(theirs, list):
            assert [list(row.items()) for row in ours] == [list(row.items()) for row in theirs], story
            continue
        stated = report.values[name]
        assert im.Meta(theirs.shape, theirs.dtype).dtype == stated.dtype, story
        assert all(dim in (-1, size) for dim, size in zip(stated.static_shape, theirs.shape, strict=True)), (
            story
        )
        if theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, 2e-4, 2e-5, err_msg=story, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, story, strict=True)


def draws(count):
    return pytest.mark.parametrize("seed", range(count * ROUNDS))


def pick(random, *options):
    return options[random.integers(len(options))]


def floats(random, count):
    return random.normal(size=count).astype(np.float32).tolist()


def samples(random, width, dtype="float32"):
    """Halves, so that many fall on a threshold."""
    return (random.integers(-4, 5, (9, width)) / 2).astype(dtype)


def labels(random, count, integers):
    if random.random() < 0.5:
        return {"classlabels_strings": WORDS[:count].tolist()}
    return {integers: random.permutation(20)[:count].tolist()}


def grown(random, trees, depth, width, stops=0.25):
    """The attributes of the nodes, and the tree and the node of each leaf."""
    nodes = []

    def grow(tree, first, left):
        at = len(nodes)
        nodes.append([tree, at - first, 0, "LEAF", 0.0, 0, 0, 0])
        if left and random.random() >= stops:
            test = [int(random.integers(width)), pick(random, *MODES), random.integers(-3, 4) / 2]
            nodes[at][2:] = (
                *test,
                grow(tree, first, left - 1),
                grow(tree, first, left - 1),
                int(random.integers(2)),
            )
        return at - first

    for tree in range(trees):
        grow(2 * tree, len(nodes), depth)
    names = "treeids nodeids featureids modes values truenodeids falsenodeids missing_value_tracks_true"
    columns = {f"nodes_{name}": [node[at] for node in nodes] for at, name in enumerate(names.split())}
    return columns, [node[:2] for node in nodes if node[3] == "LEAF"]


def weighted(random, prefix, leaves, targets_of, least=-1):
    """The weights are multiples of 1/64, so that no sum depends on its order."""
    entries = [(*leaf, target) for leaf in leaves for target in targets_of(leaf)]
    columns = {
        f"{prefix}_{name}": [int(e[at]) for e in entries]
        for at, name in enumerate(("treeids", "nodeids", "ids"))
    }
    return columns | {f"{prefix}_weights": (random.integers(64 * least, 64, len(entries)) / 64).tolist()}


def with_gaps(random, x):
    return np.where(random.random(x.shape) < 0.2, NAN, x).astype(x.dtype) if x.dtype.kind == "f" else x


@draws(4)
def test_tree_regressor(seed):
    random, count = np.random.default_rng(seed), (1, 3, 3, 2, 1)[seed % 5]
    nodes, leaves = grown(random, 4, 3, 3)
    weights = weighted(random, "target", leaves, lambda _: random.permutation(count)[: 1 + seed % 2])
    x = with_gaps(random, samples(random, 3, pick(random, "f4", "f8")))
    # onnxruntime drops the base value of a target that no reached leaf has a weight for.
    attrs = {**nodes, **weights, "base_values": floats(random, count * (count <= 1 + seed % 2))}
    if x.dtype == np.float64:
        attrs |= {
            f"{name}_as_tensor": np.array(attrs.pop(name)) for name in ("nodes_values", "target_weights")
        }
    function, transform = ("AVERAGE", "MIN", "MAX", "SUM")[seed % 4], pick(random, *TRANSFORMS)
    assert_as_onnxruntime(
        "TreeEnsembleRegressor",
        x,
        n_targets=count,
        aggregate_function=function,
        post_transform=transform,
        **attrs,
    )


@draws(2)
@pytest.mark.parametrize(
    ("count", "targets", "least", "bases"),
    [
        pytest.param(2, "first", 0, (0,), id="forest of two classes"),
        pytest.param(2, "first", -1, (0, 1, 2), id="boosting of two classes"),
        pytest.param(2, "all", -1, (0, 1, 2), id="weights for both of two classes"),
        pytest.param(4, "all", 0, (0,), id="forest"),
        pytest.param(4, "by tree", -1, (0, 4), id="boosting"),
        pytest.param(1, "first", -1, (0, 1), id="one class"),
    ],
)
def test_tree_classifier(seed, count, targets, least, bases):
    random = np.random.default_rng([seed, count, len(targets), -least])
    nodes, leaves = grown(random, 3, 2, 3)
    targets_of = {
        "first": lambda _: [0],
        "all": lambda _: range(count),
        "by tree": lambda leaf: [leaf[0] // 2],
    }
    assert_as_onnxruntime(
        "TreeEnsembleClassifier",
        with_gaps(random, samples(random, 3, pick(random, "f4", "f4", "f8", "i8", "i4"))),
        version=pick(random, 1, 3),
        base_values=floats(random, pick(random, *bases)),
        post_transform=pick(random, *TRANSFORMS),
        **nodes,
        **weighted(random, "class", leaves, targets_of[targets], least),
        **(labels(random, count, "classlabels_int64s") if count > 1 else {"classlabels_int64s": [1]}),
    )


@draws(3)
def test_tree_ensemble(seed):
    random, dtype = np.random.default_rng(seed), ("f4", "f8")[seed % 2]
    size, count = 6, 1 + seed % 3
    # Two trees of three branches. The first of each leads to the other two, and those to leaves.
    modes = random.integers(0, 7, size) if seed % 3 else np.full(size, 6)
    sets = [[*random.permutation(5)[:3] - pick(random, 0, 2), NAN] for mode in modes if mode == 6]
    assert_as_onnxruntime(
        "TreeEnsemble",
        # onnxruntime has only sets of integers.
        with_gaps(random, np.trunc(samples(random, 3, dtype))),
        version=5,
        tree_roots=[0, 3],
        nodes_featureids=random.integers(0, 3, size).tolist(),
        nodes_modes=modes.astype(np.uint8),
        nodes_splits=(random.integers(-3, 4, size) / 2).astype(dtype),
        nodes_truenodeids=[1, 0, 2, 4, 4, 6],
        nodes_falsenodeids=[2, 1, 3, 5, 5, 7],
        nodes_trueleafs=[0, 1, 1] * 2,
        nodes_falseleafs=[0, 1, 1] * 2,
        nodes_missing_value_tracks_true=random.integers(0, 2, size).tolist(),
        leaf_targetids=random.integers(0, count, 8).tolist(),
        leaf_weights=random.normal(size=8).astype(dtype),
        n_targets=count,
        aggregate_function=int(random.integers(4)),
        post_transform=int(random.integers(4)),
        **({"membership_values": np.array(sets, dtype).ravel()} if sets else {}),
    )


def test_a_forest_beyond_the_limit_of_a_list_has_one_plan_for_all_batches():
    random = np.random.default_rng(0)
    nodes, leaves = grown(random, 1, 10, 5, stops=0)
    nodes = {name: column * 40 for name, column in nodes.items()}
    nodes["nodes_treeids"] = np.repeat(range(40), 2047).tolist()
    leaves = [(tree, node) for tree in range(40) for _, node in leaves]
    attrs = {**nodes, **weighted(random, "target", leaves, lambda _: [0]), "n_targets": 1}
    model, _ = model_of("TreeEnsembleRegressor", [samples(random, 5)], 3, attrs)
    graph, session = onnx_backend.read_model(model), onnxruntime.InferenceSession(model.SerializeToString())
    report, compiled = im.check(graph), im.compile(graph)
    assert ([str(guard) for guard in report.constraints], report.diagnostics) == (["x0_1 >= 5"], [])
    plans = set()
    for rows in (3, 0, 1, 9):
        feeds = {"x0": samples(random, 5)[:rows]}
        np.testing.assert_array_equal(compiled(feeds)[0], session.run(None, feeds)[0], strict=True)
        plans.add(compiled.plan_text(feeds))
    assert len(plans) == 1


def test_a_forest_with_string_labels_has_a_gradient_of_zero():
    random = np.random.default_rng(0)
    nodes, leaves = grown(random, 1, 1, 2, stops=0)
    attrs = {**nodes, **weighted(random, "class", leaves, lambda _: [0]), "classlabels_strings": ["a", "b"]}
    x = samples(random, 2)
    scores, pullback = im.vjp(lambda x: im.ops.ai_onnx_ml.TreeEnsembleClassifier(x, **attrs)[1], x)
    np.testing.assert_array_equal(pullback(np.ones_like(scores))[0], np.zeros_like(x), strict=True)


def test_a_cycle_in_a_tree_stops_the_run():
    with pytest.raises(IndexError, match="cycle"):
        im.ops.ai_onnx_ml.TreeEnsemble(
            np.ones((1, 1), "f4"), [0], [0, 0], np.zeros(2, "u1"), np.zeros(2, "f4"),
            [1, 0], [0, 0], [1, 0], [0, 0], [0], np.ones(1, "f4"), n_targets=1,
        )  # fmt: skip


@draws(4)
def test_linear_models(seed):
    random, count, transform = np.random.default_rng(seed), (3, 1, 1, 2, 3)[seed % 5], TRANSFORMS[seed % 4]
    attrs = {
        "coefficients": floats(random, 3 * count),
        "intercepts": floats(random, count),
        "post_transform": transform,
    }
    x = samples(random, 3, pick(random, "f4", "f8", "i8"))
    assert_as_onnxruntime("LinearClassifier", x, **attrs, **labels(random, max(count, 2), "classlabels_ints"))
    assert_as_onnxruntime("LinearRegressor", pick(random, x, x[0]).astype("f4"), **attrs, targets=count)


def test_probit_and_zero_scores():
    x, attrs = (
        np.array([[0.02, 0], [0.5, 0.75], [0.3, 0.99]], "f4"),
        {"coefficients": [1.0, 0, 0, 1.0], "targets": 2},
    )
    for transform in ("PROBIT", "SOFTMAX_ZERO"):
        assert_as_onnxruntime("LinearRegressor", x, **attrs, post_transform=transform)


@draws(6)
def test_support_vector_machines(seed):
    random, classes = np.random.default_rng(seed), (2, 2, 4, 3, 2, 3, 5)[seed % 7]
    counts = random.integers(1, 4, classes).tolist() if seed % 6 < 4 else []
    vectors, pairs = sum(counts), classes * (classes - 1) // 2
    attrs = {
        "kernel_type": ("RBF", "POLY", "SIGMOID", "LINEAR", "RBF")[seed % 5],
        "kernel_params": [0.3, 0.5, 3.0],
        "support_vectors": floats(random, 3 * vectors),
        "rho": floats(random, pairs),
        "post_transform": pick(random, "NONE", *TRANSFORMS),
    }
    chances = {name: floats(random, pairs * (seed % 2)) for name in ("prob_a", "prob_b")}
    assert_as_onnxruntime(
        "SVMClassifier",
        samples(random, 3, pick(random, "f4", "f8", "i4")),
        vectors_per_class=counts,
        coefficients=floats(random, (classes - 1) * vectors or 3 * classes),
        **attrs,
        **chances,
        **labels(random, classes, "classlabels_ints"),
    )
    weights = floats(random, vectors or 3)
    assert_as_onnxruntime(
        "SVMRegressor",
        samples(random, 3),
        n_supports=vectors,
        coefficients=weights,
        one_class=seed % 2,
        **attrs,
    )


GRID = np.array([[1.5, -2, 0], [0, 0, 0], [-1, -3, -2]], "f4")
GAPS = np.array([[1, NAN, 2], [NAN, -0.0, 7]], "f4")
WHOLE = np.array([[3, -1, 0], [7, 3, 2]], "i8")
CASES = [
    ("Scaler", [GRID], {"offset": [1.0, 2.0, 3.0], "scale": [0.1, 2.0, -1.0]}),
    ("Scaler", [np.arange(12).reshape(2, 3, 2)], {"offset": [1.0, 2.0, 3.0], "scale": [0.1, 2.0, -1.0]}),
    ("Scaler", [GRID[0].astype("f8")], {"offset": [1.0], "scale": [0.1]}),
    ("Imputer", [GAPS], {"imputed_value_floats": [4.0, 5.0, 6.0], "replaced_value_float": NAN}),
    ("Imputer", [WHOLE], {"imputed_value_int64s": [8, 9], "replaced_value_int64": 3}),
    *[("Normalizer", [GRID], {"norm": norm}) for norm in ("MAX", "L1", "L2")],
    ("Binarizer", [GRID], {"threshold": -1.0}),
    ("ArrayFeatureExtractor", [GRID, np.array([[2], [0]])], {}),
    ("ArrayFeatureExtractor", [WORDS, np.array([4, 2, 4])], {}),
    ("FeatureVectorizer", [WHOLE, WHOLE.reshape(2, 3, 1), WHOLE], {"inputdimensions": [2, 3, 5]}),
    ("OneHotEncoder", [GRID], {"cats_int64s": [1, -2, 0, 1]}),
    ("OneHotEncoder", [WORDS], {"cats_strings": ["żuk", "", "ant"]}),
    ("CategoryMapper", [WHOLE], {"cats_int64s": [3, 0, 3], "cats_strings": ["a", "b", "c"]}),
    ("CategoryMapper", [WORDS], {"cats_int64s": [3, 0], "cats_strings": ["dog", "bee"], "default_int64": 9}),
    ("LabelEncoder", [WORDS], {"version": 1, "classes_strings": ["dog", "bee", "dog"]}),
    ("LabelEncoder", [WHOLE], {"version": 1, "classes_strings": ["a", "b", "c"], "default_string": "?"}),
    (
        "LabelEncoder",
        [GAPS],
        {"version": 2, "keys_floats": [7.0, NAN, 0.0, 7.0], "values_int64s": [1, 2, 3, 4]},
    ),
    (
        "LabelEncoder",
        [GAPS],
        {"version": 4, "keys_floats": [7.0, NAN, 0.0], "values_strings": ["a", "b", "c"]},
    ),
    (
        "LabelEncoder",
        [np.arange(-5, 700)],
        {"keys_int64s": [*range(690, 0, -2)], "values_floats": [*map(float, range(345))]},
    ),
    (
        "LabelEncoder",
        [WORDS],
        {
            "version": 4,
            "keys_tensor": WORDS[3:],
            "values_tensor": WHOLE[0].astype("i2"),
            "default_tensor": np.array([5], "i2"),
        },
    ),
    ("ZipMap", [GRID], {"classlabels_int64s": [5, -1, 5]}),
    ("ZipMap", [GRID[0]], {"classlabels_strings": ["b", "ż", "B"]}),
    ("ZipMap", [GRID[:0]], {"classlabels_strings": ["a", "b", "c"]}),
    ("DictVectorizer", [{"b": 1.5, "x": 2.0, "a": 3.0}], {"string_vocabulary": ["a", "c", "b", "a"]}),
    ("CastMap", [{4: 1.5, -1: -2.5}], {"cast_to": "TO_INT64"}),
    ("CastMap", [{2: 1.5, 0: 2.5, 9: 1.0}], {"map_form": "SPARSE", "max_map": 4}),
]


@pytest.mark.parametrize(("op", "inputs", "attrs"), CASES, ids=[case[0] for case in CASES])
def test_preprocessing(op, inputs, attrs):
    assert_as_onnxruntime(op, *inputs, **attrs)


def test_maps_of_strings():
    """onnxruntime's Python API cannot pass these."""
    ops = im.ops.ai_onnx_ml
    assert ops.DictVectorizer({7: "seven"}, int64_vocabulary=[1, 7]).tolist() == [["", "seven"]]
    assert ops.CastMap({4: "b", 1: "a"}, cast_to="TO_STRING").tolist() == [["a", "b"]]


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "words"),
    [
        ("OneHotEncoder", [WHOLE], {"cats_int64s": [3, 7], "zeros": 0}, "no category"),
        ("Binarizer", [GAPS], {}, "NaN"),
        ("ArrayFeatureExtractor", [GRID, np.array([-1])], {}, "range"),
        ("CastMap", [{-1: 1.0}], {"map_form": "SPARSE"}, "negative"),
    ],
)
def test_data_that_onnxruntime_refuses(op, inputs, attrs, words):
    model, feeds = model_of(op, inputs, 3, attrs)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    with pytest.raises(Exception, match="Non-zero status"):
        session.run(None, feeds)
    with pytest.raises(IndexError, match=words):
        onnx_backend.run_model(model, feeds)
