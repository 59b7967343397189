# Rules unlike the shipped ones: between them they use the whole language, and names that C++ has taken.
format: 1
dialect: own

helpers:
  gcd(a, b):
    doc: "It calls itself. A comment that ends in a backslash must not take in the next line: \\"
    return: a if b == 0 else gcd(b, a % b)
  apply(new, delete):
    require:
      - id: text
        that: new != delete
        raise: IndexError
        else: "100% of \"{new}\" is \\ {{{delete}}}??/ für %s\n{[new][delete]}"
    return: new - delete
  twice(value):
    return: value + value
  scaled(x, factor):
    return: x * factor

ops:
  gate:
    types: {T: floats}
    inputs: {x: T, bias: {type: T, optional: true}}
    attrs: {ratio: {type: float, default: 0.7}}
    let: {half: "x.shape[-1] // 2"}
    require:
      - {id: rank, that: x.rank >= 1, else: x needs an axis}
      - {id: even, that: "x.shape[-1] % 2 == 0", else: "the last axis has the odd size {x.shape[-1]}"}
      - {id: bias, when: bias is not None, that: "bias.shape == [half]", else: "{bias} is no row of {half}"}
      - {id: ratio, that: 0 <= ratio <= 0.7, else: "the ratio is {ratio}"}
    outputs:
      out: {shape: "x.shape[:-1] + [half]", dtype: T}
      kept: {shape: "[floor(10 * ratio)]", dtype: int64}
    compute:
      out: prim.narrow(x, -1, 0, half)
      kept: prim.full([floor(10 * ratio)], 0, int64)

  keywords:
    inputs: {this: every, X: {type: every, optional: true}}
    attrs:
      int: int
      x: int
      errno: {type: "list[int]", default: null}
      lambda: {type: bool, as: template}
      mode: {type: str, default: a, choices: [a, "b\"", c]}
    let:
      results: apply(int, x)
      never: apply(0, 0)
      config: errno or [1]
    require:
      - {id: rank, when: template, that: this.rank > 0, raise: TypeError}
    outputs:
      out: {shape: "[abs(results) if mode != 'c' else 0, *[abs(this) for this in config]]", dtype: this.dtype}
      switch: {when: X is not None, like: X}

  numbers:
    inputs: {x: every}
    attrs: {a: int, b: int, scale: float, number: number}
    require:
      - {id: divisor, that: b != 0 and scale != 0, else: "{b}, {scale} or {number}"}
    let:
      whole: "[a // b, a % b, a & b, a | b, a ^ b, ~a, a << 2, a >> 1, b ** 2, gcd(abs(a), abs(b)), min(a, b, 1)]"
      real: "[floor(a / b), ceil(a * scale), round(a / 2), int(scale), int(a // scale), int(10 * (a % scale))]"
      others: >-
        [int(sqrt(abs(a))), ceil(log(abs(b))), stored(a * 100, int8), int(stored(scale, float16) * 4096),
         bits(x.dtype), int(highest(x.dtype) > 2**40), int(lowest(x.dtype) < 0), int(number), int(2 ** -b * 8)]
    outputs:
      parts: {for: size in whole + real + others, shape: "[max(size, 0), max(-size, 0)]", dtype: bool}

  lists:
    inputs: {x: every}
    attrs: {items: "list[int]", at: int, text: str}
    let:
      made: >-
        [sorted(items), order(items), unique(items), find(items, [1, 0]), compress(items, reversed(items)),
         items[at:], items[:at], items[::-2], items[at::-1], range(at, 3), range(3, at, -2), [at] * at,
         [a + b + c for a, [b, c] in enumerate(zip(items, items[1:]))], [a * b for a in items if a for b in [1, 2]],
         [len(part) for part in split(replace(text, 'b', 'a,'), ',')], [int('a' in text), order([text, 'b'])[0]],
         [int(distinct(items)), order([items, [1, 1]])[0], sum(items), prod(items), position(items + [at], at)],
         iterate([state * 2 + turn for turn in range(len(items)) if state < 5], state=at),
         [sum(one) for one in positions([2, len(items)])], spread(tensor([1], int64, [at]), [2])]
    outputs:
      parts: {for: one in made, shape: "[size + 50 for size in one]", dtype: x.dtype}

  sizes:
    types: {T: floats}
    inputs: {parts: {type: T, list: true}}
    attrs: {heads: int}
    operands: [parts, heads]
    let:
      first: parts[0].shape
      total: sum(part.shape[0] for part in parts)
    require:
      - {id: some, that: len(parts) > 0 and heads >= 1}
      - {id: rank, for: "part in parts", that: part.rank >= 1, else: "{part} has no axis"}
      - id: rows
        for: at, part in enumerate(parts) if at > 0
        that: part.shape[1:] == first[1:]
        else: "part {at} is {part.shape}"
      - {id: heads, that: total % heads == 0, else: "{total} rows for {heads} heads"}
    sizes:
      found: {max: total}
    outputs:
      out: {shape: "[heads, total // heads] + first[1:]", dtype: T}
      squeezed: {shape: "[dim for dim in first if dim != 1]", dtype: T}
      picked: {shape: "[found, min(out.shape[1], 1)]", dtype: int32}

  composed:
    types: {T: floats}
    inputs: {x: T, y: T}
    let:
      sum: scaled(twice(x), 2) + y
    outputs:
      out: {like: "prim.cast(sum > 0, int32)"}
      count: {shape: "[twice(x.rank)]", dtype: sum.dtype}
