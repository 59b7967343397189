"""Graphs in ONNX's text form, and what the checker states of them held against real runs."""

import itertools

import numpy as np
import pytest
from onnx import parser

import infermeta as im
from infermeta.onnx_backend import read_model

# A model has the input x, of shape [a, b], and the output y. These are at hand in each.
MODEL = """
<ir_version: 10, opset_import: ["": {opset}]>
model (float[a, b] x {inputs}) => (y)
<int64 zero = {{0}}, int64 one = {{1}}, int64 two = {{2}}, int64 minus = {{-1}}, bool yes = {{1}},
 int64[1] front = {{0}}, int64[1] second = {{1}}, int64[1] last = {{-1}}, int64[1] far = {{9223372036854775807}}
 {constants}>
{{
  sizes = Shape(x)  rows = Gather(sizes, zero)  columns = Gather(sizes, one)
  row_list = Unsqueeze(rows, front)  column_list = Unsqueeze(columns, front)
  {nodes}
}}
"""
SIZES = [{"a": a, "b": b} for a, b in itertools.product([0, 1, 2, 5], [0, 1, 3, 6])]
FILLED = [sizes for sizes in SIZES if 0 not in sizes.values()]


def model_of(nodes, constants="", inputs="", opset=21):
    parts = {"constants": constants and f", {constants}", "inputs": inputs and f", {inputs}"}
    return parser.parse_model(MODEL.format(nodes=nodes, opset=opset, **parts))


def checked(model, **options):
    return im.check(read_model(model), **options)


def number(formula, sizes):
    """Raises NameError for a formula that the input's sizes do not fix."""
    return eval(str(formula), {}, sizes)


def real_runs(model, all_sizes):
    """Each of the sizes, with x and onnxruntime's y, which is None where it refuses them."""
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    errors = onnxruntime.capi.onnxruntime_pybind11_state
    for sizes in all_sizes:
        x = np.arange(sizes["a"] * sizes["b"], dtype=np.float32).reshape(sizes["a"], sizes["b"])
        try:
            yield sizes, x, session.run(None, {"x": x})[0]
        except (errors.Fail, errors.InvalidArgument, errors.RuntimeException):
            yield sizes, x, None


def exact_runs(model, allow_empty=True):
    """The meta of y and the runs that work, once the contract and the shape have been found exactly right."""
    report = checked(model, allow_empty=allow_empty)
    assert not report.diagnostics
    meta, runs = report.values["y"], []
    for sizes, _, y in real_runs(model, SIZES if allow_empty else FILLED):
        assert all(number(guard, sizes) for guard in report.constraints) == (y is not None), sizes
        if y is not None:
            assert tuple(number(dim, sizes) for dim in meta.shape) == y.shape, sizes
            runs.append((sizes, y))
    assert runs
    return meta, runs
