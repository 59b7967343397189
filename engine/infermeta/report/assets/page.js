// Starts the page, and brings it up to date whenever a size is typed, something is chosen or the address changes.

const table = new ValueTable();
// A node, a value or a graph.
let chosen = null;

function redraw() {
  const asNumbers = byId("numbers").checked && !document.body.classList.contains("broken");
  drawGraph(chosen, Number(byId("reach").value), ({ meta }) => (asNumbers && sizesText(meta)) || meta.text);
}

function showSizes() {
  evaluateTyped();
  showContract();
  showPortsAndCosts();
  table.update();
}

function show(item) {
  chosen = item;
  showPath(item);
  showDetails(item);
  byId("details").scrollTop = 0;
  redraw();
  const centre = centreOf(item);
  table.mark(centre?.kind === "value" ? [centre] : (centre?.outputs ?? []));
}

// Where the parts of the page are stacked, the graph may be out of sight.
const scrollToGraph = () => byId("graph").scrollIntoView({ block: "start" });

// Each choice is a step that the Back button undoes. A keystroke is not.
function choose(item) {
  byId("notice").hidden = true;
  show(item);
  scrollToGraph();
  location.hash = addressOf(item);
}

const keepInAddress = () => location.replace(addressOf(chosen));

function onSizeTyped() {
  showSizes();
  showDetails(chosen);
  redraw();
  keepInAddress();
}

function typeSize(name, size) {
  typed.set(name, String(size));
  onSizeTyped();
  showFields(onSizeTyped);
  [...byId("dims").querySelectorAll("input")].find(({ dataset }) => dataset.dim === name)?.focus();
}

// The first diagnostic, or else the first node that asks something of the sizes.
function firstItem() {
  const notable = [...report.diagnostics, ...report.contract].map(nodeOf);
  return notable.find(Boolean) ?? centreOf(mainGraph) ?? mainGraph;
}

function showAddress() {
  const { item, missing } = readAddress();
  showSizes();
  showFields(onSizeTyped);
  byId("notice").hidden = !missing.length;
  byId("notice").textContent = `The link names what this model does not have: ${missing.join(", ")}`;
  show(item ?? firstItem());
  if (item) scrollToGraph();
}

byId("search").addEventListener("input", () => {
  table.update();
  keepInAddress();
});
for (const id of ["numbers", "reach"]) {
  byId(id).addEventListener("change", () => {
    redraw();
    keepInAddress();
  });
}
byId("to-graph").addEventListener("click", () => follow(chosen));
byId("to-values").addEventListener("click", () => byId("search").focus());
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input:not([type=checkbox])")) return;
  event.preventDefault();
  byId("search").focus();
});
new ResizeObserver(() => redraw()).observe(byId("graph"));
window.addEventListener("hashchange", () => location.hash === addressOf(chosen) || showAddress());
showVerdict();
showAddress();
