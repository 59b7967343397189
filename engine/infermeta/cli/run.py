"""infermeta run"""

import argparse

import infermeta
from infermeta.cli.arguments import add_model, refuse_to_overwrite
from infermeta.cli.output import print_json, remark, table
from infermeta.formats.npz import read_inputs, write_outputs
from infermeta.graph.report import meta_json
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.meta import Meta
from infermeta.runtime.compiled import CompiledGraph
from infermeta.support.errors import InputError, RuleError

_MAX_NAMED = 8


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--inputs", metavar="IN.npz", help="one array for each input, under its name")
    parser.add_argument("-o", "--output", metavar="OUT.npz", help="where to write the outputs")
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    parser.add_argument(
        "--show-plan", action="store_true", help="also print the function that ran, in the IR"
    )


def execute(arguments: argparse.Namespace) -> int:
    refuse_to_overwrite(arguments.output, arguments.model, arguments.inputs)
    graph = infermeta.load(arguments.model)
    if graph.inputs and not arguments.inputs:
        example = ", ".join(f"{name}: {meta}" for name, meta in list(graph.inputs.items())[:_MAX_NAMED])
        raise InputError(f"give --inputs IN.npz, with an array for each input ({example})")
    inputs = read_inputs(arguments.inputs) if arguments.inputs else {}
    for name, array in inputs.items():
        if array.dtype.kind not in "biufc":
            raise InputError(
                f"{arguments.inputs}: {name} has the dtype {array.dtype}, but a run takes numbers"
            )
    try:
        model = CompiledGraph(DEFAULT, graph, arguments.device)
        results, function = model(inputs), model.plan_text(inputs) if arguments.show_plan else None
    except RuleError as error:
        if error.op == "input":
            raise InputError(f"{arguments.inputs}: {error.reason}") from None
        raise
    arrays = {name: infermeta.to_numpy(result) for name, result in zip(graph.outputs, results, strict=True)}
    if arguments.output:
        write_outputs(arguments.output, arrays)
    metas = {name: Meta(array.shape, array.dtype) for name, array in arrays.items()}
    if arguments.format == "json":
        outputs = {name: meta_json(meta) for name, meta in metas.items()}
        print_json({"outputs": outputs} | ({"plan": function} if function else {}))
    else:
        print("\n".join([*([function, ""] if function else []), *table(metas.items(), indent="")]))
    if not arguments.output:
        remark("nothing was written; add -o OUT.npz to keep the outputs")
    return 0
