// Builds the page from the report, and brings it up to date whenever a size is typed or a node is chosen.

const MAX_LISTED = 200;
const MARKS = new Map([[true, ["good", "✓"]], [false, ["bad", "✗"]], [null, ["open", "?"]]]);

const report = JSON.parse(byId("report").textContent);
const values = report.values.map(([name, meta]) => ({ name, meta: report.metas[meta], role: "constant", readers: [] }));
const nodes = report.nodes.map(([name, op, inputs, outputs], order) => {
  const node = { name, op, order, inputs: inputs.map((at) => values[at]), outputs: outputs.map((at) => values[at]) };
  node.inputs.forEach((value) => value.readers.push(node));
  node.outputs.forEach((value) => Object.assign(value, { producer: node, role: op }));
  return node;
});
const nodesByName = new Map(nodes.map((node) => [node.name, node]));
report.inputs.forEach((at) => Object.assign(values[at], { isInput: true, role: "input" }));
report.outputs.forEach((at) => (values[at].isOutput = true));

const sizes = new Map();
let results = [];
let chosen = null;

function sizesText(meta) {
  return meta.dims ? `[${meta.dims.map(([text, at]) => results[at] ?? text).join(", ")}]` : "";
}

function memoryText({ dims, bits }) {
  if (!dims || !bits || dims.some(([, at]) => results[at] === null || results[at] < 0n)) return "";
  return abbreviated((dims.reduce((product, [, at]) => product * results[at], BigInt(bits)) + 7n) / 8n, "B");
}

const nodeOf = (value) => value.producer ?? value.readers[0];

function nodeLink(name) {
  const node = nodesByName.get(name);
  return node ? clickable(html("button", {}, name), () => choose(node)) : (name ?? "");
}

// A section with nothing to show is hidden.
function fillSection(id, items, itemOf) {
  const more = items.length - MAX_LISTED;
  const rest = more > 0 ? [html("li", { class: "quiet" }, `and ${more.toLocaleString("en")} more`)] : [];
  byId(id).replaceChildren(...items.slice(0, MAX_LISTED).flatMap(itemOf), ...rest);
  byId(id).parentElement.hidden = !items.length;
}

function sizeField({ name, bounds, example }) {
  const input = html("input", { inputmode: "numeric", autocomplete: "off", placeholder: "unknown", "data-dim": name });
  const read = () => {
    const text = input.value.trim();
    const isSize = /^\d{1,18}$/.test(text);
    input.setAttribute("aria-invalid", text !== "" && !isSize);
    if (isSize) sizes.set(name, BigInt(text));
    else sizes.delete(name);
  };
  input.value = example ?? "";
  read();
  input.addEventListener("input", () => {
    read();
    update();
  });
  return html("label", {}, html("span", { class: "code" }, bounds ?? name), input);
}

function conditionItem({ expr, formula, node, check }) {
  const [state, sign] = MARKS.get(results[formula]);
  return html(
    "li",
    { class: "condition" },
    html("span", { class: `mark ${state}` }, sign),
    html("span", { class: "code" }, expr),
    html("span", { class: "quiet" }, ...(check ? [nodeLink(node), ` [${check}]`] : ["assumed"])),
  );
}

function diagnosticItem({ severity, node, message, notes }) {
  const text = node && message.startsWith(`${node}: `) ? message.slice(node.length + 2) : message;
  const lines = notes.map((note) => html("p", { class: "quiet" }, note));
  return html("li", { class: `diagnostic ${severity}` }, nodeLink(node), html("p", {}, text), ...lines);
}

function portItem(at) {
  const value = values[at];
  const [shape, numbers] = [value.meta.text, sizesText(value.meta)];
  const name = clickable(html("button", {}, value.name), () => choose(nodeOf(value)));
  const atSizes = shape.endsWith(numbers) ? "" : html("span", { class: "quiet" }, ` = ${numbers}`);
  return html("li", {}, name, html("p", { class: "code" }, shape, atSizes));
}

function costRows() {
  if (!report.costs) return [];
  const { parameters, flops, peak, uncounted } = report.costs;
  const figure = (title, { expr, formulas }, unit) => {
    const found = formulas.map((at) => results[at]);
    const greatest = () => found.reduce((first, second) => (first > second ? first : second));
    const amount = found.includes(null) ? "?" : abbreviated(greatest(), unit);
    return [title, `${uncounted.length ? "at least " : ""}${amount}`, expr];
  };
  return [
    ["Parameters", BigInt(parameters).toLocaleString("en"), ""],
    figure("FLOPs", flops, ""),
    ...(peak ? [figure("Peak activation memory", peak, "B")] : []),
    ...(uncounted.length ? [["Nodes not counted", `${uncounted.length}`, uncounted.slice(0, 5).join(", ")]] : []),
  ];
}

function showFit() {
  const truthsOf = (conditions) => conditions.map(({ formula }) => results[formula]);
  const [assumed, required] = [truthsOf(report.assumptions), truthsOf(report.contract)];
  const [state, text] = required.includes(false)
    ? ["bad", "These sizes break the contract, so the shapes at these sizes do not hold"]
    : assumed.includes(false)
      ? ["open", "These sizes are outside what the check assumed"]
      : [...assumed, ...required].includes(null)
        ? ["open", "Give each size as a whole number"]
        : report.ok
          ? ["good", "These sizes meet the contract"]
          : ["open", "These sizes meet the contract, but the model has errors"];
  Object.assign(byId("fit"), { className: state, textContent: text });
  document.body.classList.toggle("broken", [...assumed, ...required].includes(false));
}

function valueRow(value) {
  const cells = [value.name, value.role, value.meta.text, sizesText(value.meta), memoryText(value.meta)];
  const row = html("div", { class: `row ${chosen && value.producer === chosen ? "chosen" : ""}` });
  row.append(...cells.map((text) => html("span", { title: text }, html("bdi", { dir: "ltr" }, text))));
  return clickable(row, () => choose(nodeOf(value)));
}

function redraw() {
  const asNumbers = byId("numbers").checked && !document.body.classList.contains("broken");
  const shapeOf = ({ meta }) => (asNumbers && sizesText(meta)) || meta.text;
  return chosen && drawGraph(chosen, Number(byId("reach").value), shapeOf, choose);
}

function choose(node) {
  if (!node) return;
  chosen = node;
  byId("focus").textContent = `${node.name} (${node.op})`;
  const [box, canvas] = [redraw(), byId("canvas")];
  canvas.scrollTo(box.x - canvas.clientWidth / 2, box.y - canvas.clientHeight / 2);
  table.reveal(node.outputs[0]);
}

function update() {
  results = evaluateAll(report.formulas, sizes);
  showFit();
  fillSection("contract", [...report.contract, ...report.assumptions], conditionItem);
  fillSection("data-contract", report.dataContract, conditionItem);
  fillSection("costs", costRows(), ([title, amount, formula]) => [
    html("dt", {}, title),
    html("dd", {}, amount),
    html("dd", { class: "code" }, formula),
  ]);
  fillSection("inputs", report.inputs, portItem);
  fillSection("outputs", report.outputs, portItem);
  table.draw();
  redraw();
}

// Constants come last, as a reader looks for what the nodes make.
const isConstant = (value) => value.role === "constant";
const table = new ValueTable([...values.filter((value) => !isConstant(value)), ...values.filter(isConstant)], valueRow);
for (const { node, severity } of report.diagnostics) {
  if (nodesByName.has(node)) nodesByName.get(node).severity ??= severity;
}
document.title = `${report.title}: ${report.verdict}`;
byId("title").textContent = report.title;
Object.assign(byId("verdict"), { className: report.ok ? "good" : "bad", textContent: report.verdict });
fillSection("diagnostics", report.diagnostics, diagnosticItem);
fillSection("dims", report.dims, sizeField);
fillSection("data-sizes", report.dataSizes, sizeField);
byId("numbers").addEventListener("change", () => choose(chosen));
byId("reach").addEventListener("change", () => choose(chosen));
update();
const notable = [...report.diagnostics, ...report.contract].map(({ node }) => nodesByName.get(node));
choose(notable.find(Boolean) ?? nodes.find((node) => node.inputs.some((value) => value.isInput)) ?? nodes[0]);
