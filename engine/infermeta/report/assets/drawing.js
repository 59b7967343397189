// Draws the graph around a node or a value, with each value's shape on its edge.

const CHARACTER_WIDTH = 6.7;
const LINE_HEIGHT = 13;
// Two styles of drawing. `name` and `shape` are the characters in a line of a box.
const WIDE = { name: 24, shape: 32, allConstants: true };
const NARROW = { name: 13, shape: 14, allConstants: false };
// A shape that needs more is whole in the details and the table.
const MAX_SHAPE_LINES = 12;
const MIN_SCALE = 0.8;
const SCROLL_BAR = 16;
const FITTED = [[3, WIDE], [2, WIDE], [1, WIDE], [1, NARROW]];

// Breaks after a comma where it can, and else at a space.
function wrapped(text, width) {
  const pieces = text.split(/(?<=, )/).flatMap((piece) => (piece.length > width ? piece.split(/(?<= )/) : [piece]));
  const lines = [""];
  for (const piece of pieces) {
    if (lines.at(-1) && lines.at(-1).length + piece.trimEnd().length > width) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines.length > MAX_SHAPE_LINES ? [...lines.slice(0, MAX_SHAPE_LINES - 1), "…"] : lines;
}

// What the drawing leaves out is counted, so that it does not pass for all there is.
function leftOut(items, layers, noun) {
  const count = items.filter((one) => !layers.has(one)).length;
  return count ? [[counted(count, count < items.length ? `more ${noun}` : noun), "more"]] : [];
}

// Each line is its text, its class, and the sub-graph that a click on it opens.
function nodeLines(node, layers, style) {
  return [
    [tail(node.op, 2 * WIDE.name), "op"],
    [tail(node.name, style.name), "minor"],
    ...node.subGraphs.map((graph) => [`open ${tail(graph.name, WIDE.name)}`, "more", graph]),
    ...leftOut(node.inputs, layers, "operand"),
    ...(node.outputs.length > MAX_PORTS ? leftOut(node.outputs, layers, "result") : []),
  ];
}

// Whether it enters or leaves the graph that is drawn.
const isPort = (value, graph) => !value.isConstant && (value.producer?.graph !== graph || value.outputOf?.has(graph));

function valueLines(value, layers, style, graph, shape) {
  // A long shape is not squeezed into a tower.
  const width = Math.max(style.shape, Math.min(shape.length / 6, WIDE.shape));
  return [
    ...(value.isConstant || isPort(value, graph) ? [[tail(value.name, style.name), "minor"]] : []),
    ...wrapped(shape, width).map((line) => [line.trimEnd(), "shape"]),
    ...(value.readers.length > 1 ? leftOut(value.readers, layers, "reader") : []),
  ];
}

function wirePath(wire, entry) {
  const [first, last] = [wire[0], wire.at(-1)];
  let [x, y] = [first.x, first.y + first.rowHeight / 2];
  let path = `M${x},${first.y + first.height / 2} V${y}`;
  for (const box of wire.slice(1)) {
    const [nextX, top] = [box === last ? entry : box.x, box.y - box.rowHeight / 2];
    path += ` C${x},${(y + top) / 2} ${nextX},${(y + top) / 2 - 3} ${nextX},${top - 3}`;
    [x, y] = [nextX, box === last ? box.y - box.height / 2 : box.y + box.rowHeight / 2];
    path += ` V${y}`;
  }
  const arrow = last.item.kind === "node" ? [svg("path", { class: "arrow", d: `M${x},${y} l-3.5,-5 h7 z` })] : [];
  return [svg("path", { class: "wire", d: path }), ...arrow];
}

// Operands enter a node from left to right in the op's order, even where their wires must cross for it.
const wiresInto = (box) => box.arrivals.flatMap((wire, at) => wirePath(wire, entryOf(box, at)));

function styleOf(item, graph) {
  if (item.kind === "node") return refusals.some((guard) => nodeOf(guard) === item) ? "error" : severityOf(item);
  return item.isConstant ? "constant" : isPort(item, graph) ? "port" : "";
}

function boxShape({ item, lines, x, y, width, height }, graph, chosen) {
  const isNode = item.kind === "node";
  const baseline = (at) => y + (at - (lines.length - 1) / 2) * LINE_HEIGHT + 4;
  const texts = lines.map(([text, name], at) => svg("text", { x, y: baseline(at), class: name }, text));
  const group = svg(
    "g",
    { class: `${item.kind} ${styleOf(item, graph)} ${item === chosen ? "chosen" : ""}` },
    svg("title", {}, isNode ? `${item.name} (${item.op})` : `${item.name}: ${item.meta.text}`),
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 6 }),
    ...texts,
  );
  return pressable(group, ({ target }) => {
    choose(lines[texts.indexOf(target)]?.[2] ?? item);
    byId("drawing").querySelector(".chosen")?.focus({ preventScroll: true });
  });
}

// A graph opens where its inputs, or the values from around it, are first read.
function centreOf(item) {
  if (item.kind !== "graph") return item;
  const isFed = (node) => node.inputs.some((value) => !value.isConstant && value.producer?.graph !== item);
  return item.nodes.find(isFed) ?? item.nodes[0] ?? item.outputs[0] ?? item.inputs[0];
}

function layoutAround(centre, reach, style, shapeOf) {
  const layers = layersAround(centre, reach, style.allConstants);
  return layOut(layers, (item) => {
    const lines =
      item.kind === "node"
        ? nodeLines(item, layers, style)
        : valueLines(item, layers, style, centre.graph, shapeOf(item));
    const lengths = lines.map(([text, name]) => text.length * (name === "minor" || name === "more" ? 0.91 : 1));
    const padding = lines.length > 1 ? 8 : 4;
    return { lines, width: Math.max(...lengths) * CHARACTER_WIDTH + 14, height: lines.length * LINE_HEIGHT + padding };
  });
}

// Without a reach, it takes the greatest at which the window's edge cuts no shape.
function drawGraph(chosen, reach, shapeOf) {
  const [centre, drawing, canvas] = [centreOf(chosen), byId("drawing"), byId("canvas")];
  if (!centre) return drawing.replaceChildren();
  const tries = reach ? [[reach, WIDE]] : FITTED;
  const layouts = tries.map(([steps, style]) => layoutAround(centre, steps, style, shapeOf));
  const room = canvas.offsetWidth - SCROLL_BAR;
  const { width, height, boxes } = layouts.find((layout) => layout.width * MIN_SCALE <= room) ?? layouts.at(-1);
  // The keyboard meets them in this order.
  const ordered = [...boxes.values()].sort((first, second) => first.y - second.y || first.x - second.x);
  const scale = Math.min(1, Math.max(MIN_SCALE, room / width));
  const frame = { width: width * scale, height: height * scale, viewBox: `0 0 ${width} ${height}` };
  const shapes = ordered.map((box) => boxShape(box, centre.graph, chosen));
  filled(drawing, frame, []).replaceChildren(...ordered.flatMap(wiresInto), ...shapes);
  const { x, y } = boxes.get(centre);
  canvas.scrollTo(x * scale - canvas.clientWidth / 2, y * scale - canvas.clientHeight / 2);
}
