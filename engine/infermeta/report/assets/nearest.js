// The nearest sizes that meet the contract, found by trying one dim's sizes in turn while the others stay as typed.

const MAX_TRIES = 4096;
// Formulas evaluated in one direction, so that typing stays smooth.
const MAX_WORK = 100_000;

// Below and above, as far as there are any within the tries.
function nearestSizes({ name, least, greatest }) {
  const lines = [...report.assumptions, ...report.contract].filter(({ names }) => names.includes(name));
  const formulas = report.formulas.slice(0, Math.max(...lines.map(({ formula }) => formula)) + 1);
  const [low, high] = [BigInt(least ?? 0), greatest ? BigInt(greatest) : null];
  const firstFrom = (size, step) => {
    const tried = new Map(sizes);
    for (let count = 0; count < MAX_TRIES && count * formulas.length < MAX_WORK; count++, size += step) {
      if (size < low || (high !== null && size > high)) break;
      const found = evaluateAll(formulas, tried.set(name, size));
      if (lines.every(({ formula }) => found[formula] === true)) return [size];
    }
    return [];
  };
  const given = sizes.get(name);
  const below = firstFrom(high !== null && given > high ? high : given - 1n, -1n);
  return [...below, ...firstFrom(given < low ? low : given + 1n, 1n)];
}

function nearestHints(line) {
  const dims = report.dims.filter(({ name }) => line.names.includes(name) && sizes.has(name));
  return dims.slice(0, 4).flatMap((dim) => {
    const choices = nearestSizes(dim).flatMap((size) => [" or ", button(String(size), () => typeSize(dim.name, size))]);
    return choices.length ? [html("p", { class: "nearest" }, "try ", code(dim.name), " = ", ...choices.slice(1))] : [];
  });
}
