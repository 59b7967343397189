// The report, with the positions that page_data.py and page_graph.py write turned into objects.

const report = JSON.parse(byId("report").textContent);

const values = report.values.map(([name, meta]) => ({ kind: "value", name, meta: report.metas[meta], readers: [] }));
const valuesAt = (places) => places.map((at) => values[at]);

const graphs = report.graphs.map(({ name, inputs, constants, outputs }) => {
  const graph = { kind: "graph", name, inputs: valuesAt(inputs), outputs: valuesAt(outputs), nodes: [] };
  graph.inputs.forEach((value) => Object.assign(value, { graph, role: "input" }));
  valuesAt(constants).forEach((value) => Object.assign(value, { graph, role: "constant", isConstant: true }));
  return graph;
});
const mainGraph = graphs[0];

// `captured` is what a node's sub-graphs read from around them, and `inputs` is all that it reads.
const nodes = report.nodes.map(([name, call, graph, operands, captured, outputs], order) => {
  const [op, operandNames, resultNames, attributes] = report.calls[call];
  const node = {
    kind: "node",
    ...{ name, op, order, operandNames, resultNames, attributes },
    graph: graphs[graph],
    operands: valuesAt(operands),
    captured: valuesAt(captured),
    inputs: valuesAt([...operands, ...captured.filter((at) => !operands.includes(at))]),
    outputs: valuesAt(outputs),
    ...{ subGraphs: [], diagnostics: [], unchecked: [], guards: [] },
  };
  node.graph.nodes.push(node);
  new Set(node.inputs).forEach((value) => value.readers.push(node));
  node.outputs.forEach((value) => Object.assign(value, { graph: node.graph, role: op, producer: node }));
  return node;
});

for (const [at, graph] of graphs.entries()) {
  graph.holder = nodes[report.graphs[at].holder];
  graph.holder?.subGraphs.push(graph);
  graph.outputs.forEach((value) => (value.outputOf ??= new Set()).add(graph));
}

// A file may give several nodes one name.
const nodesByName = new Map();
for (const node of nodes) {
  if (!nodesByName.has(node.name)) nodesByName.set(node.name, []);
  nodesByName.get(node.name).push(node);
}

// The node that a diagnostic or a guard speaks of.
function nodeOf({ node: name, op, values: made }) {
  const named = nodesByName.get(name) ?? [];
  const makes = (node) => node.outputs.some((value) => value.name === made?.[0]);
  return named.find(makes) ?? named.find((node) => node.op === op) ?? named[0];
}

for (const entry of report.diagnostics) nodeOf(entry)?.diagnostics.push(entry);
for (const entry of report.guards) nodeOf(entry)?.guards.push(entry);
for (const entry of report.unchecked) {
  for (const node of entry.nodes) nodeOf({ node, op: entry.op })?.unchecked.push(entry);
}

// From the main graph down to this one.
const graphsDownTo = (graph) => (graph.holder ? [...graphsDownTo(graph.holder.graph), graph] : [graph]);

const graphOf = (item) => (item.kind === "graph" ? item : item.graph);

// A node stands for those of its sub-graphs too.
function severityOf(node) {
  const inner = node.subGraphs.flatMap((graph) => graph.nodes.map(severityOf));
  const all = [...node.diagnostics.map(({ severity }) => severity), ...inner];
  return all.includes("error") ? "error" : all.includes("warning") || node.unchecked.length ? "warning" : "";
}
