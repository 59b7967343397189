"""Models of one of onnxruntime's own ops, run by it and by the rules.

The rules are run by the NumPy reference of the IR, which compiles nothing. INFERMETA_TEST_ALL=1 uses the kernels.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import onnxruntime
from onnx import defs, helper, numpy_helper
from onnxruntime.capi import _pybind_state

import infermeta as im
from infermeta.onnx_backend import read_model
from support.kernels import use_reference

RANDOM = np.random.default_rng(0)


def floats(*shape, scale=1.0):
    return (RANDOM.normal(size=shape) * scale).astype(np.float32)


def levels(*shape, dtype=np.uint8):
    return RANDOM.integers(0, 256, shape).astype(dtype)


def ints(value, dtype=np.int32):
    return np.array(value, dtype)


def is_added_to_onnx(schema):
    is_standard = defs.has(schema.name, schema.since_version) and not schema.deprecated
    return not schema.domain and schema.since_version == 1 and not is_standard


@cache
def schemas():
    return {
        schema.name: schema
        for schema in _pybind_state.get_all_operator_schema()
        if schema.domain == "com.microsoft" or is_added_to_onnx(schema)
    }


class Node(NamedTuple):
    """`given` has an array for each input, a tuple of them for a variadic one, and anything else for an attribute.

    `outputs` are positions. An array of a dtype that NumPy itself lacks, such as int4, is stored in the model.
    """

    op: str
    outputs: tuple
    given: dict

    def but(self, outputs=None, **changes):
        return Node(self.op, tuple(outputs or self.outputs), self.given | changes)

    @property
    def arrays(self):
        found = {name: value for name, value in self.given.items() if isinstance(value, np.ndarray)}
        lists = {name: value for name, value in self.given.items() if isinstance(value, tuple)}
        return found | {
            f"{name}#{at}": item for name, items in lists.items() for at, item in enumerate(items)
        }

    @property
    def feeds(self):
        return {name: array for name, array in self.arrays.items() if hasattr(np, array.dtype.name)}

    def model(self, dim=int):
        """`dim` gives what the model states of an input's size."""
        schema, arrays, feeds = schemas()[self.op], self.arrays, self.feeds
        ports = [
            port
            for each in schema.inputs
            for port in [name for name in arrays if name.partition("#")[0] == each.name] or [""]
        ]
        assert set(arrays) <= set(ports)
        while not ports[-1]:
            ports.pop()
        names = [f"out{at}" if at in self.outputs else "" for at in range(max(self.outputs) + 1)]
        attrs = {
            name: value
            for name, value in self.given.items()
            if not isinstance(value, np.ndarray | tuple | None)
        }
        weights = [
            numpy_helper.from_array(array, name) for name, array in arrays.items() if name not in feeds
        ]
        inputs = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(array.dtype), list(map(dim, array.shape))
            )
            for name, array in feeds.items()
        ]
        # onnxruntime cannot infer the dtype of the scores.
        outputs = [
            helper.make_tensor_value_info(names[at], 1, None)
            if schema.outputs[at].name == "qk"
            else helper.make_empty_tensor_value_info(names[at])
            for at in self.outputs
        ]
        node = helper.make_node(self.op, ports, names, domain=schema.domain, **attrs)
        opsets = [
            helper.make_opsetid("", 16 if schema.domain else 8),
            helper.make_opsetid("com.microsoft", 1),
        ]
        return helper.make_model(
            helper.make_graph([node], "node", inputs, outputs, weights), ir_version=10, opset_imports=opsets
        )


def node(op, count=1, **given):
    return Node(op, tuple(range(count)), given)


def session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def their_results(case):
    return session(case.model()).run(None, case.feeds)


def our_results(case, monkeypatch):
    use_reference(monkeypatch)
    compiled = im.compile(read_model(case.model("d{}".format)))
    return [im.to_numpy(result) for result in compiled(case.feeds)]


def report_of(case):
    """The check, at the sizes of the feeds and with the elements of those that hold one integer."""
    graph = read_model(case.model("d{}".format))
    metas = {
        name: im.Meta(
            array.shape,
            array.dtype,
            array.ravel().tolist() if array.size == 1 and array.dtype == np.int32 else None,
        )
        for name, array in case.feeds.items()
    }
    return im.check(graph, inputs=metas, allow_empty=True)


def assert_alike(ours, theirs, tolerance=1e-4):
    for mine, other in zip(ours, theirs, strict=True):
        tolerance = 1e-2 if other.dtype == np.float16 else tolerance
        size = np.abs(other.astype(np.float64)).max(initial=1, where=np.abs(other) < 1e3)
        np.testing.assert_allclose(mine, other, tolerance, tolerance * size, strict=True)
