"""ONNX's own node tests, collected once for each process."""

import warnings
from functools import cache
from typing import NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases


class Case(NamedTuple):
    """An input or an output is an array, a list of arrays for a sequence, or None for an empty optional."""

    name: str
    model: onnx.ModelProto
    inputs: dict
    outputs: dict
    rtol: float
    atol: float

    @property
    def ops(self):
        return {node.op_type for node in all_nodes(self.model.graph)}

    @property
    def in_scope(self):
        return {node.domain for node in all_nodes(self.model.graph)} <= {"", "ai.onnx.ml"}


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g) if attribute.HasField("g") else ()


def _plain(value):
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return None if value is None else np.asarray(value)


def _named(infos, values):
    return {info.name: _plain(value) for info, value in zip(infos, values, strict=True)}


@cache
def node_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the cases overflow on purpose
        collected = collect_testcases(None)
    return [
        Case(
            case.name,
            case.model,
            _named(case.model.graph.input, inputs),
            _named(case.model.graph.output, outputs),
            case.rtol,
            case.atol,
        )
        for case in collected
        for inputs, outputs in case.data_sets
    ]
