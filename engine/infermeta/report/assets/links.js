// The pieces that the sidebar and the details share: names that lead somewhere, and values with their shapes.

// What a link leads to may be out of sight, as on a phone, and the keyboard goes on from there.
function follow(item) {
  choose(item);
  byId("details").focus({ preventScroll: true });
}

const link = (item, text = item.name) => button(text, () => follow(item));

function nodeLink(entry) {
  const node = nodeOf(entry);
  return node ? link(node) : (entry.node ?? "");
}

function shapeLine({ meta }) {
  const numbers = sizesText(meta);
  const atSizes = meta.text.endsWith(numbers) ? "" : html("span", { class: "quiet at-sizes" }, `= ${numbers}`);
  const elements = meta.elements ? remark(` holds ${meta.elements}`) : "";
  return html("p", { class: "code shape" }, meta.text, " ", atSizes, elements);
}

const valueItem = (value) => [link(value), shapeLine(value)];

// What a warning tells is not told twice.
const untold = (unchecked, diagnostics) =>
  unchecked.filter((entry) => !diagnostics.some(({ message }) => message === entry.message));

function diagnosticItem(diagnostic) {
  const { severity, node, message, notes } = diagnostic;
  const text = node && message.startsWith(`${node}: `) ? message.slice(node.length + 2) : message;
  const passedOver = report.unchecked.find((entry) => entry.message === message);
  const title = html("b", {}, passedOver ? `${severity}, not checked` : severity);
  const place = passedOver ? nodeLinks(passedOver.nodes, passedOver.op) : nodeLink(diagnostic);
  const lines = [html("p", {}, text), ...notes.map((one) => note(...breakable(one)))];
  return [html("div", { class: `diagnostic ${severity}` }, title, " ", place, ...lines)];
}

// The first of these nodes, and a count of the rest that expands.
const nodeLinks = (names, op) => fillList(html("ul", { class: "names" }), names, (node) => [nodeLink({ node, op })], 1);
