// Reads a query. A value must match each of its words, in its names, its shape, or its shape at the typed sizes.

// Without the spaces around commas and inside brackets, so that a shape is one word.
const compact = (text) => text.toLowerCase().replace(/(?<=[,[(])\s+|\s+(?=[,\])])/g, "");

function namesOf(value) {
  value.names ??= [value.name, value.role, value.producer?.name ?? ""].join("\n").toLowerCase();
  return value.names;
}

// Many values share a meta, so each is tested once.
function remembering(test) {
  const known = new Map();
  return (meta) => known.get(meta) ?? known.set(meta, test(meta)).get(meta);
}

// "384" is a dim, "128,384" and "128x384" are dims side by side, and a bracket marks that end of the shape.
// A number matches only as a whole, so 32 finds neither 320 nor float32.
function numbersTest(word) {
  const match = /^(?:([a-z]\w*)?([[(]))?(\d+(?:[,x×]\d+)*),?([\])])?$/.exec(word);
  if (!match) return null;
  const [, dtype = "", opens, numbers, closes] = match;
  const wanted = `${opens ? "[" : ""},${numbers.replace(/[x×]/g, ",")},${closes ? "]" : ""}`;
  const spelled = (dims) => (dims ? `[,${partsAtSizes(dims).join(",")},]` : "");
  const inShape = remembering(({ text, dims }) => text.startsWith(dtype) && spelled(dims).includes(wanted));
  const inNames = new RegExp(`(?<!\\d)${numbers}(?!\\d)`);
  return (value) => inShape(value.meta) || (!opens && !closes && inNames.test(namesOf(value)));
}

function textTest(word) {
  const inShape = remembering((meta) => compact(`${meta.text}\n${sizesText(meta)}`).includes(word));
  return (value) => namesOf(value).includes(word) || inShape(value.meta);
}

function matching(candidates, query) {
  const words = compact(query).replace(/(?<=\d)\s*([x×])\s*(?=\d)/g, "$1").split(/\s+/).filter(Boolean);
  const tests = words.map((word) => numbersTest(word) ?? textTest(word));
  // A name may hold commas and spaces of its own.
  const whole = query.trim().toLowerCase();
  return candidates.filter((value) => value.name.toLowerCase() === whole || tests.every((test) => test(value)));
}
