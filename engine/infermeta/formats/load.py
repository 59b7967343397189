"""From a path to a graph whose nodes are in order."""

import os
from importlib import import_module
from pathlib import Path

from infermeta.formats.ordering import put_in_order
from infermeta.formats.recognise import about, find_model, format_of
from infermeta.graph.model import Graph
from infermeta.support.gc_pause import collector_paused

# Each is imported on first use, so that a Paddle check does not pay for onnx.
_READERS = {
    "onnx": "onnx.graph",
    "json": "paddle.json_program",
    "pdmodel": "paddle.pdmodel",
    "yaml": "yaml.graph",
}


@collector_paused()
def load(path: str | os.PathLike[str]) -> Graph:
    """Reads an ONNX model, a Paddle program or a YAML graph. Weights are read only when they are used."""
    with about(path):
        file = find_model(Path(path))
    with about(file):
        reader = import_module(f"infermeta.formats.{_READERS[format_of(file)]}")
        graph: Graph = reader.read_graph(file)
        put_in_order(graph)
    return graph
