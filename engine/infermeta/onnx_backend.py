"""infermeta as an `onnx.backend`. The module itself can be handed to `onnx.backend.test.BackendTest`."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend import base

from infermeta import api
from infermeta.formats.onnx.graph import ModelReader
from infermeta.formats.ordering import put_in_order
from infermeta.graph.model import Graph
from infermeta.support.errors import InfermetaError, InputError

__all__ = ["Backend", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]

_DEVICES = {"CPU": "cpu", "CPU:0": "cpu", "CUDA": "cuda", "CUDA:0": "cuda"}
_FROM_PROTO: dict[type, Callable[[Any], Any]] = {
    onnx.TensorProto: numpy_helper.to_array,
    onnx.SequenceProto: numpy_helper.to_list,
    onnx.OptionalProto: numpy_helper.to_optional,
    onnx.MapProto: numpy_helper.to_dict,
}


def _require_model(model: object) -> None:
    if not isinstance(model, onnx.ModelProto):
        raise InputError(f"expected a model, as onnx.load gives, not a {type(model).__name__}")


def read_model(model: onnx.ModelProto) -> Graph:
    """The graph of a model in memory. External data that was not loaded is looked for in the current folder."""
    _require_model(model)
    graph = ModelReader(model, Path("model.onnx")).read()
    put_in_order(graph)
    return graph


class PreparedModel(base.BackendRep):
    def __init__(self, graph: Graph, device: str) -> None:
        self._function = api.compile(graph, device)
        self._inputs = list(graph.inputs)
        self._outputs = base.namedtupledict("Outputs", graph.outputs)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes arrays in the graph's order or by name. Gives NumPy arrays, indexed by position or by name."""
        outputs = self._function(_by_name(self._inputs, inputs))
        return self._outputs(*map(_on_host, outputs))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Whether "CPU" or "CUDA" can be used on this machine."""
        return device in _DEVICES and _is_present(_DEVICES[device])

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether the device is there and every op can run. A run may still refuse a dtype, or one case of an op."""
        _require_model(model)
        if not cls.supports_device(device):
            return False
        try:
            cls.prepare(model, device)
        except InfermetaError:
            return False
        return True

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        return PreparedModel(read_model(model), _device(device))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node, at `opset_version` or else the newest. An input that it leaves out takes no array."""
        arrays = _by_name([name for name in node.input if name], inputs)
        graph = helper.make_graph(
            [node],
            node.op_type,
            [helper.make_value_info(name, _type(name, array)) for name, array in arrays.items()],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        opset = helper.make_opsetid(node.domain, kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        return cls.run_model(helper.make_model(graph, opset_imports=[opset]), arrays, device)


def _on_host(output: Any) -> Any:
    return list(map(api.to_numpy, output)) if isinstance(output, list) else api.to_numpy(output)


def _device(name: str) -> str:
    if name not in _DEVICES:
        raise InputError(f"there is no device {name!r}, only CPU and CUDA")
    return _DEVICES[name]


@cache
def _is_present(device: str) -> bool:
    try:
        api.to_device(np.zeros(1, np.float32), device)
    except InfermetaError:
        return False
    return True


def _by_name(names: Sequence[str], inputs: Any) -> dict[str, Any]:
    if not isinstance(inputs, Mapping):
        arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
        if len(arrays) != len(names):
            raise InputError(f"the model takes {len(names)} inputs ({', '.join(names)}), not {len(arrays)}")
        inputs = dict(zip(names, arrays, strict=True))
    return {name: _plain(given) for name, given in inputs.items()}


def _plain(given: Any) -> Any:
    if isinstance(given, list):
        return list(map(_plain, given))
    convert = _FROM_PROTO.get(type(given))
    return given if convert is None else convert(given)


def _type(name: str, given: Any) -> onnx.TypeProto:
    """A list of arrays is a sequence, and a dict a map of int64 or text to float32, int64 or text."""
    if isinstance(given, Mapping):
        keys, values = (np.array(list(part)) for part in (given, given.values()))
        key_type = _element_type(name, keys.dtype) if given else onnx.TensorProto.INT64
        value_type = onnx.TensorProto.FLOAT if values.dtype.kind == "f" else _element_type(name, values.dtype)
        return helper.make_map_type_proto(key_type, helper.make_tensor_type_proto(value_type, None))
    if isinstance(given, list) and given and all(isinstance(item, np.ndarray) for item in given):
        item = helper.make_tensor_type_proto(_element_type(name, given[0].dtype), None)
        return helper.make_sequence_type_proto(item)
    array = api.to_numpy(given)
    return helper.make_tensor_type_proto(_element_type(name, array.dtype), array.shape)


def _element_type(name: str, dtype: np.dtype[Any]) -> int:
    try:
        return int(helper.np_dtype_to_tensor_dtype(dtype))
    except ValueError:
        raise InputError(f"{name} is {dtype}, which ONNX does not have") from None


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
