"""Checks a graph: the meta of every value, the contract that the inputs must meet, and the errors."""

from collections.abc import Iterable, Mapping

from infermeta.graph.askers import with_askers
from infermeta.graph.claims import fixed_by_export, stale_shapes
from infermeta.graph.contract import contract
from infermeta.graph.example import checked_example
from infermeta.graph.inference import GraphInference
from infermeta.graph.inputs import Pinned, admit_inputs, assumptions, pinned_inputs
from infermeta.graph.long_formulas import LongFormulas
from infermeta.graph.model import Graph, port_names, with_defaults_replaced
from infermeta.graph.omissions import taken_for_granted, unchecked
from infermeta.graph.origins import Origins
from infermeta.graph.provenance import Provenance
from infermeta.graph.report import Diagnostic, Report
from infermeta.language.evaluate.guards import Guard
from infermeta.language.evaluate.joining import join
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.tensor import leaves
from infermeta.meta import AnyMeta, Meta, Shape, raw_meta, symbols_of_shapes
from infermeta.support.errors import InputError
from infermeta.support.gc_pause import collector_paused
from infermeta.symbolic.conditions import Condition
from infermeta.symbolic.facts import Facts
from infermeta.symbolic.search import find_sizes
from infermeta.symbolic.unknown import UNKNOWN, Unknown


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
    inference.declare_named_sizes(graph)
    admitted, dims = admit_inputs(inference, pinned_inputs(graph, inputs or {}))
    assumed = assumptions(dims, assume, allow_empty)
    for condition in assumed:
        if not facts.assume(facts.simplify(condition)):
            raise InputError(f"cannot assume `{condition}`: it contradicts the assumptions before it")
    inference.walk(graph, admitted)
    inference.narrow_scope()

    known = frozenset(dims)
    values = _final_values(inference)
    values.update(admitted)
    stale = stale_shapes(graph, inference.walked, values, facts)
    provenance = Provenance(graph, values, inference.data_sizes, inference.sources)
    long = LongFormulas(inference.data_sizes, known)
    values = {name: long.meta(meta) for name, meta in values.items()} if long.by_name else values
    sizes = [
        long.bounds(size)._replace(from_data=size.name in provenance.from_data)
        for size in inference.data_sizes
        if size.name not in long.by_name
    ]
    guards, nameable = long.guards(inference.guards), known | provenance.from_data
    on_inputs = [guard for guard in guards if guard.condition.symbols <= known]
    on_data = [
        guard
        for guard in guards
        if guard.condition.symbols <= nameable and not guard.condition.symbols <= known
    ]
    lost = [guard for guard in guards if not guard.condition.symbols <= nameable]

    constraints = contract(dims, assumed, on_inputs)
    constraints = with_askers(
        constraints, on_inputs, inference.asked, graph, Facts.about_sizes(dims, assumed)
    )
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
    shown = known
    if inference.limits and provenance.from_data:
        shown |= nameable & symbols_of_shapes(values.values()).union(
            *[one.condition.symbols for one in on_data]
        )
    granted = taken_for_granted(inference, dims, assumed, shown)
    report = Report(
        inputs=admitted,
        outputs=list(graph.outputs),
        values=values,
        assumptions=[*assumed, *[one.condition for one in granted if one.condition.symbols <= known]],
        constraints=constraints,
        diagnostics=[
            *diagnostics,
            *inference.warnings.values(),
            *stale,
            *fixed_by_export(graph, admitted, values, assumed),
        ],
        data_sizes=sizes,
        data_constraints=with_askers(on_data, (), inference.asked, graph, None),
        example=answer.sizes,
        graph=graph,
        dims=dims,
        guards=guards,
        walked=inference.walked,
        rule_sizes=inference.rule_sizes,
        unchecked=unchecked(graph, inference, values, provenance, sizes, lost),
        taken_for_granted=granted,
    )
    report.example = checked_example(registry, report, provenance)
    return report


def _final_values(inference: GraphInference) -> dict[str, AnyMeta]:
    """Each shape in the light of all the guards, those after its node too."""
    inner = {name: metas for name, metas in inference.inner_values.items() if name not in inference.scope}
    values = dict(inference.scope)
    for name, metas in inner.items():
        joined = _joined(inference.facts, metas)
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


def _joined(facts: Facts, metas: list[AnyMeta]) -> object:
    """Two turns of a loop may spell one size in two ways, which only the guards show to be equal."""
    joined: object = metas[0]
    if any(meta != joined for meta in metas[1:]):
        joined, *others = [_simplified(facts, meta) for meta in metas]
        for meta in others:
            joined = join(facts, UNKNOWN, joined, meta)
    return joined


def _simplified(facts: Facts, meta: AnyMeta) -> AnyMeta:
    if type(meta) is not Meta or meta.shape is None:
        return meta
    shape = tuple([facts.size(dim) for dim in meta.shape])
    return meta if shape == meta.shape else raw_meta(shape, meta.dtype, meta.value)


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
