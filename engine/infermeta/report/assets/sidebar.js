// The report in words: the verdict, the diagnostics, the fields for sizes, the inputs and outputs, and the costs.

// The contract, solved for one dim.
function rangeText({ least, greatest, step, hasGaps, tiedTo }) {
  const [low, high] = [least, greatest].map((end) => end && grouped(BigInt(end)));
  if (low === high) return `only ${low}`;
  const parts = [
    high ? `${low} to ${high}` : `${low} or more`,
    step === "1" ? "" : `in steps of ${step}`,
    hasGaps === false ? "" : hasGaps ? "with gaps" : "perhaps with gaps",
    tiedTo.length ? `tied to ${tiedTo.join(", ")}` : "",
    report.complete ? "" : "as far as checked",
  ];
  return parts.filter(Boolean).join(", ");
}

function sizeField(field, onInput) {
  const { name, bounds, node, signed } = field;
  const input = html("input", { autocomplete: "off", placeholder: "unknown", "data-dim": name });
  // A phone's numeric keypad has no minus sign.
  if (!signed) input.inputMode = "numeric";
  input.value = typed.get(name);
  input.setAttribute("aria-invalid", isMistyped(field));
  input.addEventListener("input", () => {
    typed.set(name, input.value);
    onInput();
    input.setAttribute("aria-invalid", isMistyped(field));
  });
  const label = html("label", { class: "field" }, code(bounds ?? name), input);
  if (field.least) return [label, html("p", { class: "quiet range" }, rangeText(field))];
  return node ? [label, note("at ", nodeLink(field))] : [label];
}

function showFields(onInput) {
  const itemOf = (field) => sizeField(field, onInput);
  fillSection("dims", report.dims, itemOf, 24);
  fillSection("data-sizes", report.dataSizes.filter(({ fromData }) => fromData), itemOf, 4);
  fillSection("other-sizes", report.dataSizes.filter(({ fromData }) => !fromData), itemOf, 2);
}

function showVerdict() {
  document.title = `${report.title}: ${report.verdict}`;
  byId("title").textContent = report.title;
  const state = !report.ok ? "bad" : report.complete && !report.diagnostics.length ? "good" : "open";
  filled(byId("verdict"), { class: state }, [report.verdict]);
  fillSection("diagnostics", report.diagnostics, diagnosticItem, 3);
  fillSection("hints", report.hints, (hint) => [hint]);
  const uncheckedItem = ({ message, nodes, op }) => [html("p", {}, message), nodeLinks(nodes, op)];
  fillSection("unchecked", untold(report.unchecked, report.diagnostics), uncheckedItem, 3);
}

function costRows({ parameters, flops, peak, training, uncounted }) {
  const row = (title, amount, below) => [html("dt", {}, title), html("dd", { class: "amount" }, amount), below];
  const atLeast = uncounted.length ? "at least " : "";
  const figure = (title, { expr, formulas }, unit) => {
    const found = formulas.map((at) => results[at]);
    const greatest = () => found.reduce((first, second) => (first > second ? first : second));
    const unknown = report.dims.every(({ name }) => sizes.has(name)) ? "depends on data" : "?";
    const amount = found.includes(null) ? unknown : atLeast + abbreviated(greatest(), unit);
    return row(title, amount, /^\d+$/.test(expr) ? "" : html("dd", { class: "code wide" }, expr));
  };
  const links = html("dd", { class: "wide" }, nodeLinks(uncounted));
  return [
    ...row("Parameters", grouped(BigInt(parameters)), ""),
    ...figure("FLOPs", flops, ""),
    ...(peak ? figure("Peak activation memory", peak, "B") : []),
    ...(training ? figure("Optimizer state", training.optimizer, "B") : []),
    ...(training ? figure("Peak memory of a step", training.step, "B") : []),
    ...(uncounted.length ? row("Nodes not counted", grouped(uncounted.length), links) : []),
  ];
}

function showPortsAndCosts() {
  fillSection("inputs", mainGraph.inputs, valueItem, 6);
  fillSection("outputs", mainGraph.outputs, valueItem, 6);
  byId("costs").parentElement.hidden = !report.costs;
  if (report.costs) byId("costs").replaceChildren(...costRows(report.costs));
}
