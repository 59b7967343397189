"""From a path to a graph whose nodes are in order."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, cast

from infermeta.formats.ordering import put_in_order
from infermeta.formats.recognise import about, find_model, format_of
from infermeta.graph.model import Graph
from infermeta.support.errors import InputError
from infermeta.support.gc_pause import collector_paused

if TYPE_CHECKING:
    from onnx import ModelProto

# Each is imported on first use, so that a Paddle check does not pay for onnx.
_READERS = {
    "onnx": "onnx.graph",
    "json": "paddle.json_program",
    "pdmodel": "paddle.pdmodel",
    "yaml": "yaml.graph",
}


@collector_paused()
def load(path: object) -> Graph:
    """Reads an ONNX model, a Paddle program or a YAML graph. Weights are read only when they are used.

    In place of a path it takes an onnx.ModelProto, or a Paddle layer, static function or program.
    """
    if not isinstance(path, str | os.PathLike):
        live = _in_memory(path)
        put_in_order(live)
        return live
    with about(path):
        file = find_model(Path(path))
    with about(file):
        reader = import_module(f"infermeta.formats.{_READERS[format_of(file)]}")
        graph: Graph = reader.read_graph(file)
        put_in_order(graph)
    return graph


def _in_memory(given: object) -> Graph:
    # By name, so that no framework is imported unless the object is its own.
    classes = [(each.__module__.partition(".")[0], each.__name__) for each in type(given).__mro__]
    if any(package == "paddle" for package, _ in classes):
        from infermeta.formats.paddle.live import read_object

        return read_object(given)
    if classes[0][1] == "ModelProto":
        from infermeta.formats.onnx.graph import ModelReader

        return ModelReader(cast("ModelProto", given), Path("model.onnx")).read()
    raise InputError(
        f"expected a path, an ONNX model, or a Paddle layer or program, not a {type(given).__name__}"
    )
