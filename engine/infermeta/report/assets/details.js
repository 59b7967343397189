// Everything about the chosen node, value or graph, with nothing cut.

function part(title, items, itemOf, limit = 12) {
  const list = fillList(html("ul", { "aria-label": title }), items, itemOf, limit);
  return items.length ? html("section", {}, html("h2", {}, title), list) : "";
}

const portItem = (names) => (value, at) => [remark(names[at]), " ", ...valueItem(value)];
const heading = (text, ...below) => html("section", {}, html("h3", { id: "focus" }, ...breakable(text)), ...below);
const graphName = (graph) => (graph.holder ? `${graph.name} of ${graph.holder.name}` : "the model");

const subGraphItem = (graph) => [link(graph), remark(` ${counted(graph.nodes.length, "node")}`)];

function guardItem(guard) {
  const reason = refusals.includes(guard) ? reasonOf(guard) : "";
  return conditionItem(MARKS.get(truthOf(guard)), guard.expr, note(`[${guard.check}]`), reason);
}

function nodeDetails(node) {
  return [
    heading(`${node.name} (${node.op})`),
    part("Refuses these sizes", refusals.filter((guard) => nodeOf(guard) === node), guardItem),
    part("Sub-graphs", node.subGraphs, subGraphItem),
    part("Operands", node.operands, portItem(node.operandNames)),
    part("Results", node.outputs, portItem(node.resultNames)),
    part("Errors and warnings", node.diagnostics, diagnosticItem),
    part("Not checked", untold(node.unchecked, node.diagnostics), ({ message }) => [note(message)]),
    part("Asks", node.guards.filter((guard) => !refusals.includes(guard)), guardItem),
    part("Read by its sub-graphs", node.captured, valueItem, 4),
    part("Attributes", node.attributes, ([name, text]) => [code(`${name} = ${text}`)]),
  ];
}

function valueDetails(value) {
  const nodeItem = (node) => {
    const place = node.graph === value.graph ? "" : `, in ${graphName(node.graph)}`;
    const how = node === value.producer || node.operands.includes(value) ? "" : ", through its sub-graphs";
    return [link(node), note(node.op, place, how)];
  };
  const memory = memoryText(value.meta);
  const graphItem = (graph) => [link(graph, graphName(graph))];
  return [
    heading(value.name, shapeLine(value), memory && html("p", { class: "quiet at-sizes" }, memory)),
    value.producer
      ? part("Made by", [value.producer], nodeItem)
      : part(value.isConstant ? "A constant of" : "An input of", [value.graph], graphItem),
    part("An output of", [...(value.outputOf ?? [])], graphItem),
    part(counted(value.readers.length, "reader"), value.readers, nodeItem, 24),
  ];
}

function graphDetails(graph) {
  const nodeItem = (node) => [link(node), remark(` ${node.op}`), ...node.outputs.map(shapeLine)];
  return [
    heading(graph.holder ? graphName(graph) : report.title),
    part("Beside it", graph.holder?.subGraphs.filter((other) => other !== graph) ?? [], subGraphItem),
    part("Inputs", graph.inputs, valueItem),
    part("Outputs", graph.outputs, valueItem),
    part(counted(graph.nodes.length, "node"), graph.nodes, nodeItem, 24),
  ];
}

function showDetails(item) {
  const detailsOf = { node: nodeDetails, value: valueDetails, graph: graphDetails }[item.kind];
  byId("details").replaceChildren(...detailsOf(item));
}

// The way back out of a sub-graph.
function showPath(item) {
  const steps = (graph) => (graph.holder ? [" › ", link(graph.holder), " › ", link(graph)] : [link(graph, "model")]);
  byId("path").replaceChildren(...graphsDownTo(graphOf(item)).flatMap(steps));
}
