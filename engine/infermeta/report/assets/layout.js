// Picks the nodes and values around one node or value, and places them in layers from top to bottom.
// A value has a place of its own on the way from its node to its readers, so that no label covers another.

const MAX_PORTS = 8;
const MAX_READERS = 4;
// Of the chosen value.
const MAX_OWN_READERS = 8;
const MAX_NODES = 16;
const COLUMN_GAP = 14;
const LAYER_GAP = 20;
const MARGIN = 14;

// A map from each node and value that is drawn to its layer. All the nodes are of one graph.
// Without `allConstants`, only the node in the centre shows its constants.
function layersAround(item, reach, allConstants) {
  // A value that no node makes hangs from a node that is not drawn.
  const focus = item.kind === "node" ? item : (item.producer ?? { inputs: [], outputs: [item], order: -1 });
  const spread = (next) => {
    const found = new Set([focus]);
    let frontier = [focus];
    for (let step = 0; step < reach; step++) {
      frontier = [...new Set(frontier.flatMap(next))].filter((node) => node?.graph === item.graph && !found.has(node));
      frontier = frontier.slice(0, Math.max(MAX_NODES - found.size, 0));
      frontier.forEach((node) => found.add(node));
    }
    return [...found].sort((first, second) => first.order - second.order);
  };
  const inputsOf = (node) =>
    node.inputs.filter((value) => allConstants || node === focus || !value.isConstant).slice(0, MAX_PORTS);
  const outputsOf = (node) => (node === focus && item !== focus ? [item] : node.outputs.slice(0, MAX_PORTS));
  const readersOf = (value) =>
    value.readers.filter((node) => node.graph === item.graph).slice(0, value === item ? MAX_OWN_READERS : MAX_READERS);
  const before = spread((node) => inputsOf(node).map((value) => value.producer));
  const after = spread((node) => outputsOf(node).flatMap(readersOf));
  const layers = new Map([[focus, 0]]);
  const layersOf = (items) => items.filter((one) => layers.has(one)).map((one) => layers.get(one));
  for (const node of before.reverse()) {
    const layer = Math.min(1, ...layersOf(node.outputs)) - 1;
    layers.set(node, layer);
    for (const value of inputsOf(node)) layers.set(value, Math.min(layer - 1, ...layersOf([value])));
  }
  for (const node of after) {
    const layer = Math.max(-1, ...layersOf(node.inputs)) + 1;
    layers.set(node, layer);
    for (const value of outputsOf(node)) layers.set(value, layer + 1);
    // Its other operands are shown, but not where they come from.
    for (const value of inputsOf(node)) if (!layers.has(value)) layers.set(value, layer - 1);
  }
  if (!focus.kind) layers.delete(focus);
  return layers;
}

// `measure` gives an item's width and height. A wire is the list of boxes that it runs through, and the wires that
// end at a box, its `arrivals`, are in the order of the node's operands.
function layOut(layers, measure) {
  const rows = new Map();
  const newBox = (layer, parts) => {
    const box = { layer, x: 0, width: 0, height: 0, above: [], below: [], arrivals: [], ...parts };
    rows.set(layer, [...(rows.get(layer) ?? []), box]);
    return box;
  };
  const boxes = new Map();
  for (const [item, layer] of layers) boxes.set(item, newBox(layer, { item, ...measure(item) }));
  const connect = (from, to) => {
    if (!from || !to || from.layer >= to.layer) return;
    const wire = [from];
    for (let layer = from.layer + 1; layer <= to.layer; layer++) {
      const box = layer === to.layer ? to : newBox(layer, {});
      box.above.push(wire.at(-1));
      wire.at(-1).below.push(box);
      wire.push(box);
    }
    to.arrivals.push(wire);
  };
  for (const [node, box] of boxes) {
    node.inputs?.forEach((value) => connect(boxes.get(value), box));
    node.outputs?.forEach((value) => connect(box, boxes.get(value)));
  }
  const numbers = [...rows.keys()].sort((first, second) => first - second);
  for (const layer of numbers.filter((number) => number < 0).reverse()) placeRow(rows.get(layer), aimFromBelow);
  for (const layer of numbers.filter((number) => number >= 0)) placeRow(rows.get(layer), aimFromAbove);
  return { boxes, ...stack(numbers.map((layer) => rows.get(layer))) };
}

const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;

// Where the wire with this position enters a box.
const entryOf = (box, at) => box.x + box.width * ((at + 1) / (box.above.length + 1) - 0.5);

function aimFromBelow(box) {
  return box.below.length ? mean(box.below.map((reader) => entryOf(reader, reader.above.indexOf(box)))) : 0;
}

// An operand whose node is not drawn goes beside one whose node is, on the side that their order asks for.
function aimFromAbove(box) {
  if (box.above.length) return mean(box.above.map((other) => other.x));
  const operands = box.below[0]?.above ?? [];
  const anchor = operands.findIndex((other) => other.above.length);
  if (anchor < 0) return 0;
  const steps = operands.indexOf(box) - anchor;
  return aimFromAbove(operands[anchor]) + steps;
}

// Each box wants to be in line with its neighbours on one side. Boxes that would overlap move as one block.
function placeRow(row, aimOf) {
  const aims = new Map(row.map((box) => [box, aimOf(box)]));
  const blocks = [];
  for (const box of [...row].sort((first, second) => aims.get(first) - aims.get(second))) {
    let members = [box];
    for (;;) {
      let width = 0;
      const offsets = members.map((one) => (width += one.width + COLUMN_GAP) - (one.width + COLUMN_GAP) / 2);
      const left = mean(members.map((one, at) => aims.get(one) - offsets[at]));
      members.forEach((one, at) => (one.x = left + offsets[at]));
      if (!blocks.length || blocks.at(-1).right <= left) {
        blocks.push({ members, right: left + width });
        break;
      }
      members = [...blocks.pop().members, ...members];
    }
  }
}

function stack(rows) {
  const all = rows.flat();
  const left = Math.min(...all.map((box) => box.x - box.width / 2)) - MARGIN;
  let top = MARGIN;
  for (const row of rows) {
    const height = Math.max(...row.map((box) => box.height));
    for (const box of row) Object.assign(box, { x: box.x - left, y: top + height / 2, rowHeight: height });
    top += height + LAYER_GAP;
  }
  return { width: Math.max(...all.map((box) => box.x + box.width / 2)) + MARGIN, height: top - LAYER_GAP + MARGIN };
}
