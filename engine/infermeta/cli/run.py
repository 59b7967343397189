"""infermeta run"""

import argparse
from os.path import realpath
from typing import cast

import infermeta
from infermeta.cli.arguments import add_model, refuse_to_overwrite
from infermeta.cli.output import print_json, remark, sections, table
from infermeta.cli.timings import profile_tables
from infermeta.formats.npz import gathered, members, read_inputs, restored, write_outputs
from infermeta.formats.recognise import about
from infermeta.graph.model import Graph
from infermeta.graph.report import meta_json
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.evaluate.tensor import Container, Tensor, leaves
from infermeta.meta import AnyMeta
from infermeta.report.costs import counted
from infermeta.runtime.arrays import Array
from infermeta.runtime.compiled import CompiledGraph
from infermeta.runtime.state import as_step, require_state_names, step_inputs
from infermeta.support.errors import InputError, RuleError

_MAX_NAMED = 8


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--inputs", metavar="IN.npz", help="one array for each input, under its name")
    parser.add_argument("-o", "--output", metavar="OUT.npz", help="where to write the outputs")
    parser.add_argument("--state", metavar="OLD.npz", help="go on training from the state that a run saved")
    parser.add_argument(
        "--save-state",
        metavar="NEW.npz",
        help="where to write what a training step overwrites; may be OLD.npz",
    )
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    parser.add_argument(
        "--show-plan", action="store_true", help="also print the function that ran, in the IR"
    )
    parser.add_argument("--profile", action="store_true", help="also print where the time goes, by node")


def execute(arguments: argparse.Namespace) -> int:
    refuse_to_overwrite(arguments.output, arguments.model, arguments.inputs, arguments.state)
    refuse_to_overwrite(arguments.save_state, arguments.model, arguments.inputs)
    if (
        arguments.output
        and arguments.save_state
        and realpath(arguments.output) == realpath(arguments.save_state)
    ):
        raise InputError(f"{arguments.output} cannot hold both the outputs and the state")
    graph = infermeta.load(arguments.model)
    is_step = bool(arguments.state or arguments.save_state)
    if is_step and not graph.updates:
        raise InputError(f"{arguments.model} overwrites none of its stored values, so it has no state")
    if any(meta.kind != "optional" for meta in graph.inputs.values()) and not arguments.inputs:
        example = ", ".join(f"{name}: {meta}" for name, meta in list(graph.inputs.items())[:_MAX_NAMED])
        raise InputError(f"give --inputs IN.npz, with an array for each input ({example})")
    given = read_inputs(arguments.inputs) if arguments.inputs else {}
    for name, array in given.items():
        if array.dtype.kind not in "biufcSU":
            raise InputError(
                f"{arguments.inputs}: {name} has the dtype {array.dtype}, but a run takes numbers and text"
            )
    with about(arguments.inputs or arguments.model):
        inputs = gathered(given, graph.inputs)
    if is_step:
        inputs = step_inputs(graph, inputs, _read_state(arguments.state, graph) if arguments.state else {})
    try:
        model = CompiledGraph(DEFAULT, as_step(graph) if is_step else graph, arguments.device)
        results, function = model.results(inputs), model.plan_text(inputs) if arguments.show_plan else None
        timings = model.profile(inputs) if arguments.profile else None
    except RuleError as error:
        if error.op == "input":
            raise InputError(f"{arguments.inputs}: {error.reason}") from None
        raise
    made, count = cast("tuple[Tensor | Container, ...]", results), len(graph.outputs)
    outputs_by_name = dict(zip(graph.outputs, made[:count], strict=True))
    metas: dict[str, AnyMeta] = {name: result.meta for name, result in outputs_by_name.items()}
    if arguments.output:
        _write(arguments.output, outputs_by_name)
    # Last, so that a run which fails can be repeated from the same state.
    if arguments.save_state:
        _write(arguments.save_state, dict(zip(graph.updates, made[count:], strict=True)))
    if arguments.format == "json":
        outputs = {name: meta_json(meta) for name, meta in metas.items()}
        profile = {} if timings is None else {"profile": [each._asdict() for each in timings]}
        print_json({"outputs": outputs} | ({"plan": function} if function else {}) | profile)
    else:
        print("\n".join([*([function, ""] if function else []), *table(metas.items(), indent="")]))
        if timings is not None:
            print("\n".join(["", *sections(profile_tables(timings))]))
    if not arguments.output and not arguments.save_state:
        remark("nothing was written; add -o OUT.npz to keep the outputs")
    if graph.updates and not arguments.save_state:
        updated = counted(len(graph.updates), "stored value")
        remark(f"the program updates {updated}; add --save-state NEW.npz to keep them")
    return 0


def _read_state(path: str, graph: Graph) -> dict[str, object]:
    state: dict[str, object] = {}
    arrays = read_inputs(path)
    with about(path):
        require_state_names(graph, arrays)
        for name, array in arrays.items():
            stored = graph.constants[graph.updates[name].before].meta
            state[name] = array = restored(array, str(stored.dtype))
            if (array.dtype.name, array.shape) != (stored.dtype, stored.static_shape):
                raise InputError(
                    f"{name} is {array.dtype.name}{list(array.shape)}, but the model keeps {stored}"
                )
    return state


def _write(path: str, outputs: dict[str, Tensor | Container]) -> None:
    arrays = {}
    for output, result in outputs.items():
        on_host = [infermeta.to_numpy(array.data) for array in leaves(result, Array)]
        for name, array in members(output, result.meta, on_host):
            if name in arrays:
                raise InputError(f"cannot write {path}: two of its arrays would be called {name}")
            arrays[name] = array
    write_outputs(path, arrays)
