// Evaluates the table that formula_table.py writes. A result is a BigInt, a boolean, or null where it is not known.

// As Python's //, which rounds down. Remainders are written with it too. A division by 0 gives 0, as in the checker.
function floorDivide(top, bottom) {
  if (bottom === 0n) return 0n;
  const quotient = top / bottom;
  return top % bottom !== 0n && (top < 0n) !== (bottom < 0n) ? quotient - 1n : quotient;
}

function evaluateAll(formulas, sizes) {
  const results = [];
  const junction = (parts, decisive) => {
    const truths = parts.map((at) => results[at]);
    return truths.includes(decisive) ? decisive : truths.includes(null) ? null : !decisive;
  };
  const meanings = {
    name: (name) => sizes.get(name) ?? null,
    sum(terms) {
      let total = 0n;
      for (const [factor, atoms] of terms) {
        if (atoms.some((at) => results[at] === null)) return null;
        total += atoms.reduce((product, at) => product * results[at], BigInt(factor));
      }
      return total;
    },
    divide: (top, bottom) =>
      results[top] === null || results[bottom] === null ? null : floorDivide(results[top], results[bottom]),
    if: (test, first, second) => (results[test] === null ? null : results[results[test] ? first : second]),
    within(at, spans) {
      const size = results[at];
      const covers = ([low, high]) => (low === null || size >= BigInt(low)) && (high === null || size <= BigInt(high));
      return size === null ? null : spans.some(covers);
    },
    all: (parts) => junction(parts, false),
    any: (parts) => junction(parts, true),
  };
  for (const [kind, ...parts] of formulas) results.push(meanings[kind](...parts));
  return results;
}

function abbreviated(count, unit) {
  const prefixes = ["", "k", "M", "G", "T", "P", "E"];
  const power = prefixes.findIndex((_, at) => Math.abs(Number(count)) < 999.5 * 1000 ** at);
  if (power < 0) return `${Number(count).toExponential(2)} ${unit}`.trim();
  return `${Number((Number(count) / 1000 ** power).toPrecision(3))} ${prefixes[power]}${unit}`.trim();
}
