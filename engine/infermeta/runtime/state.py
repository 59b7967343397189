"""A program that overwrites its stored variables, as a pure function from the old state to the new."""

from collections.abc import Mapping
from dataclasses import replace

from infermeta.graph.model import Graph, port_names
from infermeta.graph.sub_graphs import with_free_names
from infermeta.support.errors import InputError, did_you_mean


def as_step(graph: Graph) -> Graph:
    """Each variable of the state is an input under its own name. Its new value follows the outputs."""
    names = {update.before: name for name, update in graph.updates.items()}
    constants = {value: each for value, each in graph.constants.items() if value not in names}
    results = [value for node in graph.nodes for value in port_names(node.outputs)]
    for name in graph.updates.keys() & {*graph.inputs, *constants, *results}:
        raise InputError(f"{name!r} is the name of a stored variable and of another value")
    step = replace(
        graph,
        outputs=[*graph.outputs, *[update.after for update in graph.updates.values()]],
        constants=constants,
        defaults={value: meta for value, meta in graph.defaults.items() if value not in names},
        updates={},
    )
    state = {name: graph.constants[value].meta for value, name in names.items()}
    return replace(with_free_names(step, names), inputs=graph.inputs | state)


def require_state_names(graph: Graph, state: Mapping[str, object]) -> None:
    for name in state.keys() - graph.updates.keys():
        hint = did_you_mean(str(name), list(graph.updates))
        if name in graph.defaults or name in graph.inputs:
            hint = "; the program only reads it, so give it among the inputs"
        raise InputError(f"the model's state has no {name}{hint}")


def step_inputs(graph: Graph, inputs: Mapping[str, object], state: Mapping[str, object]) -> dict[str, object]:
    """The inputs of `as_step(graph)`. A variable that neither mapping has is as it is stored."""
    if not isinstance(state, Mapping):
        raise InputError(f"the state is a dict of arrays, as a step gives it, not a {type(state).__name__}")
    require_state_names(graph, state)
    given = {**state, **inputs}
    for name, update in graph.updates.items():
        if name not in given:
            given[name] = graph.constants[update.before].read()
    return given
