"""From a path to a graph whose nodes are in order."""

import os
from importlib import import_module
from pathlib import Path

from infermeta.collector import collector_paused
from infermeta.formats.ordering import put_in_order
from infermeta.formats.recognise import about, find_model, format_of
from infermeta.graph.model import Graph

# Each is imported on first use, so that a Paddle check does not pay for onnx.
_READERS = {"onnx": "onnx_graph", "json": "paddle_json", "pdmodel": "paddle_old", "yaml": "yaml_graph"}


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
