"""What the runtime writes and plans, as a test sees it."""

from infermeta.ir import dataflow
from infermeta.runtime import functions


def functions_built(monkeypatch):
    """A list that gains each function of the IR that is planned from now on."""
    built, build = [], functions.build
    monkeypatch.setattr(
        functions, "build", lambda function, *rest: built.append(function) or build(function, *rest)
    )
    return built


def op_count(function, kind):
    return sum(isinstance(op, kind) for op in dataflow.all_ops(function.body))
