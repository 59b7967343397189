"""Checks a graph: the meta of every value, the contract that the inputs must meet, and the errors."""

from collections.abc import Iterable, Mapping

from infermeta.graph.contract import contract
from infermeta.graph.inference import GraphInference
from infermeta.graph.inputs import Pinned, admit_inputs, assumptions, pinned_inputs
from infermeta.graph.model import Graph, port_names, with_defaults_replaced
from infermeta.graph.origins import Origins
from infermeta.graph.report import Diagnostic, Report
from infermeta.language.evaluate.guards import Guard
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.tensor import leaves
from infermeta.meta import AnyMeta, Meta, Shape, raw_meta
from infermeta.support.errors import InputError
from infermeta.support.gc_pause import collector_paused
from infermeta.symbolic.conditions import Condition
from infermeta.symbolic.dims import Dim
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.search import find_sizes
from infermeta.symbolic.spans import EVERYTHING
from infermeta.symbolic.unknown import Unknown


@collector_paused()
def check_graph(
    registry: Registry,
    graph: Graph,
    inputs: Mapping[str, Pinned] | None = None,
    assume: Iterable[str | Condition] = (),
    allow_empty: bool = False,
) -> Report:
    graph = with_defaults_replaced(graph, inputs or ())
    inference = GraphInference(registry)
    facts = inference.facts
    for name in {name for names in graph.named_sizes.values() for name in names.values()}:
        facts.declare(name, EVERYTHING, from_data=True)
    admitted, dims = admit_inputs(inference, pinned_inputs(graph, inputs or {}))
    assumed = assumptions(dims, assume, allow_empty)
    for condition in assumed:
        if not facts.assume(facts.simplify(condition)):
            raise InputError(f"cannot assume `{condition}`: it contradicts the assumptions before it")
    inference.walk(graph, admitted)
    inference.narrow_scope()

    known = frozenset(dims)
    data_constraints = [guard for guard in inference.guards if not guard.condition.symbols <= known]
    on_inputs = [guard for guard in inference.guards if guard.condition.symbols <= known]
    constraints = contract(dims, assumed, on_inputs)
    answer = find_sizes(dims, [*assumed, *[guard.condition for guard in constraints]], facts)
    diagnostics = _errors(graph, inference)
    if answer.clash is not None:
        diagnostics.append(
            _clash(
                graph,
                [constraints[at - len(assumed)] for at in answer.clash if at >= len(assumed)],
                [assumed[at] for at in answer.clash if at < len(assumed)],
            )
        )
    values = _final_values(inference)
    values.update(admitted)
    return Report(
        inputs=admitted,
        outputs=list(graph.outputs),
        values=values,
        assumptions=assumed,
        constraints=constraints,
        diagnostics=[
            *diagnostics,
            *inference.warnings.values(),
            *_stale(_claims(graph, inference), values, facts),
        ],
        data_sizes=inference.data_sizes,
        data_constraints=data_constraints,
        example=answer.sizes,
        graph=graph,
        dims=dims,
        guards=inference.guards,
        walked=inference.walked,
        rule_sizes=inference.rule_sizes,
        unchecked=list(inference.unchecked.values()),
    )


def _final_values(inference: GraphInference) -> dict[str, AnyMeta]:
    """Each shape in the light of all the guards, those after its node too."""
    inner = {name: meta for name, meta in inference.inner_values.items() if name not in inference.scope}
    values = dict(inference.scope)
    for name, joined in inner.items():
        meta = joined if isinstance(joined, AnyMeta) else raw_meta(None, None)
        is_draft = isinstance(meta, Meta) and leaves(meta.shape, Unknown)
        values[name] = inference.settled(meta) if is_draft else meta
    if inference.guards:
        shapes: dict[Shape | None, Shape | None] = {None: None}
        for name, meta in values.items():
            if type(meta) is Meta:
                if meta.shape not in shapes:
                    shapes[meta.shape] = tuple([inference.facts.size(dim) for dim in meta.shape or ()])
                if shapes[meta.shape] != meta.shape:
                    values[name] = raw_meta(shapes[meta.shape], meta.dtype, meta.value)
    return values


def _errors(graph: Graph, inference: GraphInference) -> list[Diagnostic]:
    if not inference.failures:
        return []
    origins = Origins(graph, inference.facts)
    return [
        Diagnostic(
            "error",
            error.check,
            error.node,
            port_names(node.outputs),
            str(error),
            error.op,
            origins.notes(scope, node, error.quoted, inference.guards[:guard_count])
            if error.node == node.name
            else [],
        )
        for node, error, scope, guard_count in inference.failures
    ]


def _clash(graph: Graph, guards: list[Guard], assumed: list[Condition]) -> Diagnostic:
    if not guards:
        raise InputError(f"the assumptions cannot hold together: {', '.join(map(str, assumed))}")
    last = guards[-1]
    needs = [f"{guard.node} ({guard.op}) needs {guard}" for guard in guards]
    given = f", given {' and '.join(map(str, assumed))}" if assumed else ""
    outputs = next((port_names(node.outputs) for node in graph.nodes if node.name == last.node), [])
    return Diagnostic(
        "error",
        "no-valid-input",
        last.node,
        outputs,
        f"no input sizes fit: {'; '.join(needs)}{given}",
        last.op,
    )


def _claims(graph: Graph, inference: GraphInference) -> dict[str, Meta]:
    """What the file says of values. A sub-graph's input may change its sizes from turn to turn, but not its rank."""
    declared = {
        name: raw_meta(meta.shape and (-1,) * len(meta.shape), meta.dtype)
        for inner in inference.walked
        if isinstance(inner, Graph)
        for name, meta in inner.inputs.items()
        if isinstance(meta, Meta)
    }
    stored = {name: meta for name, meta in graph.stored.items() if name not in graph.inputs}
    return stored | dict(sorted(declared.items()))


def _stale(claims: Mapping[str, Meta], values: Mapping[str, AnyMeta], facts: Facts) -> list[Diagnostic]:
    stale = [
        name
        for name, stored in claims.items()
        if isinstance(meta := values.get(name), Meta) and _differs(stored, meta, facts)
    ]
    if not stale:
        return []
    more = f", and likewise for {len(stale) - 1} more" if len(stale) > 1 else ""
    message = f"the file says that {stale[0]} is {claims[stale[0]]}, but it is {values[stale[0]]}{more}"
    return [Diagnostic("warning", "stale-shape", None, stale, message)]


def _differs(stored: Meta, meta: Meta, facts: Facts) -> bool:
    if stored.dtype != meta.dtype and None not in (stored.dtype, meta.dtype):
        return True
    if stored.shape is None or meta.shape is None:
        return False
    if len(stored.shape) != len(meta.shape):
        return True
    for claim, dim in zip(stored.shape, meta.shape, strict=True):
        if claim != -1 and claim != dim and not (isinstance(dim, Dim) and dim.symbols & facts.from_data):
            return True
    return False
