"""Reads a Paddle layer, function or program in memory: Paddle saves it, and the files are read as any others."""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from infermeta.formats.paddle.json_program import read_graph
from infermeta.graph.model import Graph, InMemory
from infermeta.support.errors import InputError


def read_object(given: Any) -> Graph:
    """The weights are copied, so the graph stays as it is when training goes on."""
    paddle = sys.modules["paddle"]
    is_program = isinstance(given, paddle.pir.Program)
    if not is_program and not isinstance(given, paddle.nn.Layer | paddle.jit.api.StaticFunction):
        raise InputError(f"a {type(given).__name__} is no Paddle layer, static function or program")
    if is_program and _pops_a_stack(given.global_block()):
        # Asked to, Paddle would abort the process.
        raise InputError(
            "Paddle cannot save a program with the gradient of a branch or a loop, so it cannot be read"
        )
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        try:
            if is_program:
                _save_program(paddle, given, path)
            else:
                paddle.jit.save(given, str(path.with_suffix("")))
        except Exception as error:
            advice = (
                ""
                if is_program
                else "; it needs paddle.jit.to_static(..., input_spec=[...], full_graph=True)"
            )
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"Paddle cannot save this {type(given).__name__} ({cause}){advice}") from error
        graph = read_graph(path)
        if path.with_suffix(".pdiparams").exists():
            for name, constant in graph.constants.items():
                graph.constants[name] = replace(constant, read=InMemory(constant.read()))
    graph.name = type(given).__name__
    return graph


def _pops_a_stack(block: Any) -> bool:
    return any(op.name() == "cf.tuple_pop" or any(map(_pops_a_stack, op.blocks())) for op in block.ops)


def _save_program(paddle: Any, program: Any, path: Path) -> None:
    """One whose startup program has not been run has no weights, and can only be checked."""
    paddle.core.serialize_pir_program(program, str(path), True, False, True)
    scope, io = paddle.static.global_scope(), paddle.static.pir_io
    parameters, states = io.get_pir_parameters(program)
    if all(scope.find_var(value.name) is not None for value in parameters + states) and parameters + states:
        io.save_vars_pir(str(path.parent), program, filename=path.with_suffix(".pdiparams").name)
