format: 1
dialect: paddle

helpers:
  merged_rows(x, index, updates, function):
    doc: x with each row of the updates merged into the row that its index names.
    return: >-
      prim.scatter(x, along_axis(index, 0, x.rank), prim.reshape(updates, [index.numel] + x.shape[1:]), 0, function)

  overlaid(x, part, starts, steps):
    doc: x with element i of the part in the place of that at starts + i * steps.
    let:
      covered: prim.pad(prim.full(part.shape, True, bool), False, x.shape, starts, steps)
    return: prim.where(covered, prim.pad(part, prim.full([], 0, x.dtype), x.shape, starts, steps), x)

ops:
  scatter:
    doc: >-
      x with the rows that the index names replaced by the rows of updates. Of several for one row, the last wins;
      without overwrite, their sum does.
    aliases: [scatter_]
    types: {T: numbers}
    inputs: {x: T, index: indices, updates: T}
    attrs:
      overwrite: {type: bool, default: true}
    let:
      row: updates.shape[1:] if index.rank > 0 else updates.shape
    require:
      - use: index_list(index)
      - use: indexable(x, axis_in(0, x.rank), index)
      - id: index-length
        when: index.rank > 0
        that: updates.rank > 0 and index.shape[0] == updates.shape[0]
        else: "{index.shape[0]} indices for updates of the shape {updates.shape}"
      - id: row-shape
        that: row == x.shape[1:]
        else: a row of updates is {row} and a row of x is {x.shape[1:]}
    data:
      index: {indexes: "x.shape[0]"}
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: >-
        merged_rows(x, index, updates, 'assign') if overwrite
        else merged_rows(merged_rows(x, index, prim.full_like(updates, 0), 'assign'), index, updates, 'sum')
    examples:
      - given: {x: "float32[n, 2]", index: "int64[4, 1]", updates: "float32[4, 2]"}
        gives: ["float32[n, 2]"]
      - given: {x: "float32[8]", index: "int64[2]", updates: "float32[5]"}
        breaks: index-length
      - given: {x: "float32[3, 2]", index: "int64[0]", updates: "float32[0, 3]"}
        breaks: row-shape
      - given: {x: "float32[0, 3]", index: "int64[]", updates: "float32[3]"}
        breaks: empty-axis

  scatter_grad:
    gradient_of: scatter
    takes: [index, updates, out_grad]
    let: {x: out_grad}

  scatter_nd_add:
    doc: x with each update added at the coordinates that the last axis of the index holds.
    types: {T: numbers}
    inputs: {x: T, index: indices, updates: T}
    let:
      sizes: coordinates(x, index)
      # The ranks fix how many coordinates there are, even where the last size of the index is not known.
      depth: x.rank + index.rank - 1 - updates.rank
      rows: prim.reshape(x, [prod(sizes)] + x.shape[len(sizes):])
    require:
      - use: sizes
      - id: updates-shape
        that: index.shape[-1] == depth and updates.shape == index.shape[:-1] + x.shape[depth:]
        else: updates of {updates.shape} are not what an index of {index.shape} addresses in {x.shape}
    data:
      index: {indexes: sizes}
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: prim.reshape(merged_rows(rows, flat_index(index, sizes), updates, 'sum'), x.shape)
    examples:
      - given: {x: "float32[4, 5, c]", index: "int64[n, 2]", updates: "float32[n, c]"}
        gives: ["float32[4, 5, c]"]
      - given: {x: "float32[4, 5]", index: "int64[3, 1]", updates: "float32[3]"}
        breaks: updates-shape

  index_add:
    doc: x with each slice of add_value added to the slice that its index names.
    aliases: [index_add_]
    types: {T: numbers}
    inputs: {x: T, index: indices, add_value: T}
    attrs:
      axis: {type: int, default: 0}
    let:
      at: axis_in(axis, x.rank)
    require:
      - id: index-rank
        that: index.rank == 1
        else: the index must be 1-D, not {index.shape}
      - use: indexable(x, at, index)
      - id: value-shape
        that: add_value.shape == with_size(x.shape, at, index.shape[0])
        else: add_value must be {with_size(x.shape, at, index.shape[0])}, not {add_value.shape}
    data:
      index: {indexes: "x.shape[at]"}
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: prim.scatter(x, along_axis(index, at, x.rank), add_value, at, 'sum')
    examples:
      - given: {x: "float32[n, 5]", index: "int64[k]", add_value: "float32[n, k]", axis: -1}
        gives: ["float32[n, 5]"]
      - given: {x: "float32[5]", index: "int64[2, 2]", add_value: "float32[2]"}
        breaks: index-rank
      - given: {x: "float32[5]", index: "int64[2]", add_value: "float32[3]"}
        breaks: value-shape

  put_along_axis:
    doc: >-
      arr with each value merged into the element that take_along_axis would read for its index. Without
      include_self, what stood in such an element takes no part.
    aliases: [put_along_axis_]
    types: {T: numbers}
    inputs: {arr: T, indices: indices, values: T}
    attrs:
      axis: int
      reduce: {type: str, default: assign, choices: [assign, add, mul, multiply, mean, amax, amin]}
      include_self: {type: bool, default: true}
    let:
      at: element_index(arr, indices, axis)
      function: >-
        'sum' if reduce in ['add', 'mean'] else 'prod' if reduce in ['mul', 'multiply'] else replace(reduce, 'am', 'm')
      neutral: 1 if function == 'prod' else lowest(T) if function == 'max' else highest(T) if function == 'min' else 0
      part: addressed_corner(arr, indices, at)
      base: part if include_self or reduce == 'assign' else prim.scatter(part, indices, prim.full(indices.shape, neutral, T), at)
      merged: prim.scatter(base, indices, corner(values, indices.shape), at, function)
      counts: prim.scatter(prim.full(part.shape, int(include_self), T), indices, prim.full(indices.shape, 1, T), at, 'sum')
      result: merged if reduce != 'mean' else merged / prim.maximum(counts, 1) if T in floats else merged // prim.maximum(counts, 1)
    require:
      - use: at
      - id: values-shape
        that: values.rank == indices.rank and all(have >= need for have, need in zip(values.shape, indices.shape))
        else: values of the shape {values.shape} do not cover the indices {indices.shape}
    data:
      indices: {indexes: "arr.shape[at]"}
    outputs:
      out: {shape: arr.shape, dtype: T}
    compute:
      out: result if part.shape == arr.shape else overlaid(arr, result, [0] * arr.rank, [1] * arr.rank)
    examples:
      - given: {arr: "float32[3, 5]", indices: "int64[2, k]", values: "float32[2, k]", axis: 1, reduce: mean}
        gives: ["float32[3, 5]"]
      - given: {arr: "float32[5]", indices: "int64[3]", values: "float32[1]", axis: 0}
        breaks: values-shape
