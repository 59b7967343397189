"""Rule files and YAML graphs that a test writes in place."""

import json
import textwrap

import infermeta as im


def write_rules(folder, body, name="rules.yaml"):
    path = folder / name
    path.write_text(f"format: 1\ndialect: demo\n{textwrap.dedent(body).lstrip()}")
    return path


def load_rules(folder, body):
    return im.load_rules(write_rules(folder, body))


def node(op, inputs, outputs, name=None, **attrs):
    return {
        "op": op,
        "inputs": inputs.split(),
        "outputs": outputs.split(),
        "name": name or outputs,
        "attrs": attrs,
    }


def write_graph(folder, inputs, nodes, constants=None):
    content = {"format": 1, "inputs": inputs, "constants": constants or {}, "nodes": nodes}
    path = folder / "graph.yaml"
    path.write_text(json.dumps({**content, "outputs": nodes[-1]["outputs"]}))
    return path


def graph_of(folder, inputs, nodes, constants=None):
    return im.load(write_graph(folder, inputs, nodes, constants))
