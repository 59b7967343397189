// The sizes that are typed, and what the report's formulas come to at them.

const sizeFields = [...report.dims, ...report.dataSizes];
// The text of each field, by the size's name.
const typed = new Map();
const sizes = new Map();
let results = [];

// "4,096" and "4 096" are 4096. Gives null for what is no size. Only an element of the data may be negative.
function readSize(text, { signed }) {
  const match = /^([+-]?)(\d{1,3}(?:[, _]\d{3})+|\d+)$/.exec(text.trim());
  const digits = match?.[2].replace(/\D/g, "");
  return match && digits.length <= 19 && (signed || match[1] !== "-") ? BigInt(match[1] + digits) : null;
}

function evaluateTyped() {
  sizes.clear();
  for (const field of sizeFields) {
    const size = readSize(typed.get(field.name), field);
    if (size !== null) sizes.set(field.name, size);
  }
  results = evaluateAll(report.formulas, sizes);
}

const isMistyped = ({ name }) => typed.get(name).trim() !== "" && !sizes.has(name);
const truthOf = ({ formula }) => results[formula];
const isBroken = (condition) => truthOf(condition) === false;

// Each part is its text, and its formula if it has one.
const partsAtSizes = (parts) => parts.map(([text, at]) => String(results[at] ?? text));

const sizesText = ({ dims }) => (dims ? `[${partsAtSizes(dims).join(", ")}]` : "");

function memoryText({ dims, bits }) {
  if (!dims || !bits || dims.some(([, at]) => (results[at] ?? -1n) < 0n)) return "";
  return abbreviated((dims.reduce((product, [, at]) => product * results[at], BigInt(bits)) + 7n) / 8n, "B");
}
