// Picks the nodes and values around one node, and places them in layers from top to bottom.
// A value has a place of its own on the way from its node to its readers, so that no label covers another.

const MAX_INPUTS = 8;
const MAX_READERS = 4;
const MAX_NODES = 16;
const COLUMN_GAP = 18;
const LAYER_GAP = 16;
const MARGIN = 14;

// A map from each node and value that is drawn to its layer. The chosen node is in layer 0.
function layersAround(focus, reach) {
  const spread = (next) => {
    const found = new Set([focus]);
    let frontier = [focus];
    for (let step = 0; step < reach; step++) {
      frontier = [...new Set(frontier.flatMap(next))].filter((node) => node && !found.has(node));
      frontier = frontier.slice(0, Math.max(MAX_NODES - found.size, 0));
      frontier.forEach((node) => found.add(node));
    }
    return [...found].sort((first, second) => first.order - second.order);
  };
  const inputsOf = (node) => node.inputs.slice(0, MAX_INPUTS);
  const outputsOf = (node) => node.outputs.slice(0, MAX_INPUTS);
  const before = spread((node) => inputsOf(node).map((value) => value.producer));
  const after = spread((node) => outputsOf(node).flatMap((value) => value.readers.slice(0, MAX_READERS)));
  const layers = new Map([[focus, 0]]);
  const layersOf = (items) => items.filter((item) => layers.has(item)).map((item) => layers.get(item));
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
  return layers;
}

// `measure` gives an item's width and height. A wire is the list of boxes that it runs through.
function layOut(focus, reach, measure) {
  const rows = new Map();
  const newBox = (layer, parts) => {
    const box = { layer, x: 0, width: 0, height: 0, above: [], below: [], ...parts };
    rows.set(layer, [...(rows.get(layer) ?? []), box]);
    return box;
  };
  const boxes = new Map();
  for (const [item, layer] of layersAround(focus, reach)) boxes.set(item, newBox(layer, { item, ...measure(item) }));
  const wires = [];
  const connect = (from, to) => {
    if (!from || !to || from.layer >= to.layer) return;
    const wire = [from];
    for (let layer = from.layer + 1; layer <= to.layer; layer++) {
      const box = layer === to.layer ? to : newBox(layer, {});
      box.above.push(wire.at(-1));
      wire.at(-1).below.push(box);
      wire.push(box);
    }
    wires.push(wire);
  };
  for (const [node, box] of boxes) {
    node.inputs?.forEach((value) => connect(boxes.get(value), box));
    node.outputs?.forEach((value) => connect(box, boxes.get(value)));
  }
  const numbers = [...rows.keys()].sort((first, second) => first - second);
  for (const layer of numbers.filter((number) => number < 0).reverse()) placeRow(rows.get(layer), "below");
  for (const layer of numbers.filter((number) => number >= 0)) placeRow(rows.get(layer), "above");
  return { boxes, wires, ...stack(numbers.map((layer) => rows.get(layer))) };
}

// Each box wants to be in line with its neighbours on one side. Boxes that would overlap move as one block.
function placeRow(row, side) {
  const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
  const aim = (box) => (box[side].length ? mean(box[side].map((other) => other.x)) : null);
  const aimOfSiblings = (box) => {
    const siblings = box.below.flatMap((reader) => reader.above).filter((other) => aim(other) !== null);
    return siblings.length ? Math.max(...siblings.map((other) => aim(other) + (other.width + box.width) / 2)) : 0;
  };
  const aims = new Map(row.map((box) => [box, aim(box) ?? aimOfSiblings(box)]));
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
