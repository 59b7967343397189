// Draws the graph around a node, with each value's shape on its edge.

const CHARACTER_WIDTH = 6.7;
const LINE_HEIGHT = 13;
const MAX_NAME = 30;
const MAX_SHAPE = 56;
const MIN_SCALE = 0.85;

// Each line is its text, and whether it is a minor one.
function linesOf(item, shapeOf) {
  if (item.op) return [[tail(item.op, MAX_NAME), false], [tail(item.name, MAX_NAME), true]];
  const shape = shapeOf(item);
  const line = [shape.length > MAX_SHAPE ? `${shape.slice(0, MAX_SHAPE - 1)}…` : shape, false];
  return item.producer && !item.isOutput ? [line] : [[tail(item.name, MAX_NAME), true], line];
}

function wirePath(wire) {
  const [first, last] = [wire[0], wire.at(-1)];
  // Wires enter a node side by side, in the order in which they arrive.
  const arrivals = [...last.above].sort((one, other) => one.x - other.x);
  const entry = last.x + last.width * ((arrivals.indexOf(wire.at(-2)) + 1) / (arrivals.length + 1) - 0.5);
  let [x, y] = [first.x, first.y + first.rowHeight / 2];
  let path = `M${x},${first.y + first.height / 2} V${y}`;
  for (const box of wire.slice(1)) {
    const [nextX, top] = [box === last ? entry : box.x, box.y - box.rowHeight / 2];
    path += ` C${x},${(y + top) / 2} ${nextX},${(y + top) / 2 - 3} ${nextX},${top - 3}`;
    [x, y] = [nextX, box === last ? box.y - box.height / 2 : box.y + box.rowHeight / 2];
    path += ` V${y}`;
  }
  const arrow = last.item.op ? [svg("path", { class: "arrow", d: `M${x},${y} l-3.5,-5 h7 z` })] : [];
  return [svg("path", { d: path }), ...arrow];
}

function classesOf(item, focus) {
  if (item.op) return `node ${item.severity ?? ""} ${item === focus ? "chosen" : ""}`;
  return `value ${item.isInput || item.isOutput ? "port" : item.producer ? "" : "constant"}`;
}

// Gives the place of the chosen node.
function drawGraph(focus, reach, shapeOf, choose) {
  const layout = layOut(focus, reach, (item) => {
    const lines = linesOf(item, shapeOf);
    const width = Math.max(...lines.map(([text, minor]) => text.length * (minor ? 0.91 : 1))) * CHARACTER_WIDTH;
    return { lines, width: width + 16, height: lines.length * LINE_HEIGHT + (lines.length > 1 ? 8 : 2) };
  });
  const shapes = [...layout.boxes.values()].map(({ item, lines, x, y, width, height }) => {
    const baseline = (at) => y + (at - (lines.length - 1) / 2) * LINE_HEIGHT + 4;
    const group = svg(
      "g",
      { class: classesOf(item, focus) },
      svg("title", {}, item.op ? `${item.name} (${item.op})` : `${item.name}: ${item.meta.text}`),
      svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 6 }),
      ...lines.map(([text, minor], at) => svg("text", { x, y: baseline(at), class: minor ? "minor" : "" }, text)),
    );
    return item.op ? clickable(group, () => choose(item)) : group;
  });
  const { width, height, wires, boxes } = layout;
  const scale = Math.min(1, Math.max(MIN_SCALE, byId("canvas").clientWidth / width));
  const frame = { width: width * scale, height: height * scale, viewBox: `0 0 ${width} ${height}` };
  filled(byId("drawing"), frame, []).replaceChildren(...wires.flatMap(wirePath), ...shapes);
  return { x: boxes.get(focus).x * scale, y: boxes.get(focus).y * scale };
}
