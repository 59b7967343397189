format: 1
dialect: paddle

helpers:
  some_tensors(parts):
    require:
      - id: no-parts
        that: len(parts) > 0
        else: the list of tensors is empty
    return: ([part.shape for part in parts if known(part.shape)] + [unknown])[0]

templates:
  joining:
    types: {T: computable}
    inputs:
      x: {type: T, list: true}
    attrs:
      axis: {type: int, default: 0}
    let:
      first: some_tensors(x)
    require:
      - use: first
    flops: "0"

  # An heir gives the `sizes` of the pieces along the axis.
  cutting:
    extends: rearranging
    let:
      at: axis_in(axis, x.rank)
      spans: "[[sum(sizes[:count]), size] for count, size in enumerate(sizes)]"
    require:
      - use: at
    outputs:
      out:
        for: start, size in spans
        shape: with_size(x.shape, at, size)
        dtype: T
        value: piece_value(x, at, start, size) if T in integers else unknown
    compute:
      out: "[prim.narrow(x, at, start, size) for start, size in spans]"
    grad:
      x: prim.concat(out_grad, at)

ops:
  concat:
    extends: joining
    doc: The tensors, joined along an axis that they have.
    operands: [x, axis]
    let:
      at: axis_in(axis, len(first))
    require:
      - use: at
    outputs:
      out: {shape: "joined_shape(x, at)", dtype: T, value: "joined_value(x, at)"}
    compute:
      out: prim.concat(x, at)
    examples:
      - given: {x: ["float32[2, a]", "float32[2, b]"], axis: -1}
        gives: ["float32[2, a + b]"]
      - given: {x: ["float32[0]", "float32[2, 2]"]}
        breaks: same-rank

  stack:
    extends: joining
    doc: Tensors of one shape, joined along a new axis.
    let:
      at: axis_in(axis, len(first) + 1)
    require:
      - id: same-shape
        for: part in x[1:]
        that: part.shape == first
        else: "{first} and {part.shape} differ, so they cannot be stacked"
    outputs:
      out: {shape: "first[:at] + [len(x)] + first[at:]", dtype: T, value: "joined_value(x, at)"}
    compute:
      out: stacked_along(x, at)
    examples:
      - given: {x: ["int64[] = [2]", "int64[] = [3]"]}
        gives: ["int64[2] = [2, 3]"]
      - given: {x: ["float32[2]", "float32[3]"]}
        breaks: same-shape

  split:
    extends: cutting
    doc: Cuts an axis into pieces of the given sizes. One size may be -1, for what is left.
    attrs: {sections: "list[int]", axis: int}
    operands: [x, sections, axis]
    let:
      left: x.shape[at] - sum(max(size, 0) for size in sections)
      sizes: "[left if size == -1 else size for size in sections]"
    require:
      - id: sections
        that: len(sections) > 0 and all(size >= -1 for size in sections) and sum(int(size == -1) for size in sections) <= 1
        else: "{sections} must hold sizes, of which one may be -1"
      - id: total
        that: left >= 0 if -1 in sections else left == 0
        else: "{sections} does not add up to the size {x.shape[at]} of axis {axis}"
    examples:
      - given: {x: "float32[n, 6]", sections: [2, -1, 0], axis: 1}
        gives: ["float32[n, 2]", "float32[n, 4]", "float32[n, 0]"]
      - given: {x: "float32[4]", sections: [-1, -1], axis: 0}
        breaks: sections
      - given: {x: "float32[4]", sections: [5, -1], axis: 0}
        breaks: total

  split_with_num:
    extends: cutting
    doc: Cuts an axis into so many pieces of one size.
    attrs: {num: int, axis: int}
    operands: [x, axis]
    let:
      sizes: "[x.shape[at] // num] * num"
    require:
      - id: equal-pieces
        that: num >= 1 and x.shape[at] % num == 0
        else: a size of {x.shape[at]} cannot be cut into {num} equal pieces
    examples:
      - given: {x: "float32[n, 6]", num: 2, axis: -1}
        gives: ["float32[n, 3]", "float32[n, 3]"]
      - given: {x: "float32[5]", num: 2, axis: 0}
        breaks: equal-pieces

  unbind:
    extends: cutting
    doc: The slices of x along an axis, each without that axis.
    inputs:
      x: {type: T, also: input}
    attrs:
      axis: {type: int, default: 0}
    let:
      sizes: "[1] * x.shape[at]"
    outputs:
      out:
        for: start, size in spans
        shape: without_axes(x.shape, [at])
        dtype: T
        value: piece_value(x, at, start, size) if T in integers else unknown
    compute:
      out: "[prim.reshape(prim.narrow(x, at, start, 1), without_axes(x.shape, [at])) for start, size in spans]"
    grad:
      x: stacked_along(out_grad, at) if len(spans) > 0 else None
    examples:
      - given: {x: "float32[2, n]"}
        gives: ["float32[n]", "float32[n]"]

  unstack:
    extends: unbind
    doc: The slices of x along an axis, each without that axis. A num above 0 says how many there are.
    attrs:
      num: {type: int, default: 0}
    let:
      sizes: "[1] * (num if num > 0 else x.shape[at])"
    require:
      - id: count
        that: num <= 0 or num == x.shape[at]
        else: axis {axis} has {x.shape[at]} slices, not {num}
    examples:
      - given: {x: "float32[n, 3]", num: 2}
        gives: ["float32[3]", "float32[3]"]
      - given: {x: "float32[3]", num: 2}
        breaks: count

  meshgrid:
    doc: Each tensor laid along an axis of its own, and broadcast along those of the others.
    types: {T: computable}
    inputs:
      inputs: {type: T, list: true}
    let:
      grid: "[part.numel for part in inputs]"
    require:
      - use: some_tensors(inputs)
      - id: rank
        for: part in inputs
        that: part.rank <= 1
        else: "{part} must be 0-D or 1-D"
    outputs:
      out: {for: part in inputs, shape: grid, dtype: T, extremes: part.extremes}
    compute:
      out: "[prim.expand(along_axis(part, at, len(grid)), grid) for at, part in enumerate(inputs)]"
    flops: "0"
    examples:
      - given: {inputs: ["int64[h]", "int64[w]"]}
        gives: ["int64[h, w]", "int64[h, w]"]
      - given: {inputs: ["int64[2, 2]"]}
        breaks: rank
