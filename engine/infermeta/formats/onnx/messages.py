"""ONNX's message types, without `import onnx`, which takes longer than most checks.

protobuf keeps one class for each message, so these are the very classes that `onnx` has.
"""

import runpy
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

__all__ = [
    "AttributeProto",
    "FunctionProto",
    "GraphProto",
    "ModelProto",
    "NodeProto",
    "SparseTensorProto",
    "TensorProto",
    "TypeProto",
    "ValueInfoProto",
]

if TYPE_CHECKING:
    from onnx import (
        AttributeProto,
        FunctionProto,
        GraphProto,
        ModelProto,
        NodeProto,
        SparseTensorProto,
        TensorProto,
        TypeProto,
        ValueInfoProto,
    )
else:
    _generated = runpy.run_path(str(Path(find_spec("onnx").origin).with_name("onnx_ml_pb2.py")))
    globals().update({name: _generated[name] for name in __all__})
