format: 1
dialect: paddle

templates:
  # An heir says whether the order is `downward`, and how many elements are `kept`. A 0-D x counts as a list of one.
  sorting:
    types: {T: numbers}
    inputs: {x: T}
    let:
      lined: padded_shape(x.shape, 1)
      at: axis_in(axis, len(lined))
      shape: with_size(x.shape, at, kept)
      line: prim.reshape(x, lined)
      places: prim.narrow(prim.argsort(line, at, downward), at, 0, kept)
    require:
      - use: at
    data:
      x: {distinct: "True"}
    outputs:
      out: {shape: shape, dtype: T}
      indices: {shape: shape, dtype: int64, extremes: "[0, kept - 1] if kept == lined[at] else unknown"}
    compute:
      out: prim.reshape(prim.gather(line, places, at), shape)
      indices: prim.reshape(places, shape)

  # An heir gives the `places` that put the elements, or the slices along an axis, in order. Equal neighbours merge.
  merging_runs:
    types: {T: numbers}
    inputs: {x: T}
    let:
      at: axis_in(axis[0], x.rank)
      size: x.shape[at] if len(axis) > 0 else x.numel
      line: prim.reshape(x, [size])
      others: without_axes(range(x.rank), [at])
      rows: prim.reshape(prim.transpose(x, [at] + others), [size, prod(without_axes(x.shape, [at]))])
      ordered: prim.take(rows, places, 0) if len(axis) > 0 else prim.gather(line, places, 0)
      differs: ordered != prim.take(ordered, prim.iota(size) - 1, 0)
      is_new: >-
        (prim.reduce(prim.cast(differs, int64), [1], 'sum') > 0 if len(axis) > 0 else differs) | (prim.iota(size) == 0)
      group: prim.scan(prim.cast(is_new, int64), 0, 'sum') - 1
      firsts: prim.scatter(prim.full([count], size, int64), group, places, 0, 'min')
      lengths: prim.scatter(prim.full([count], 0, dtype), group, prim.full([size], 1, dtype), 0, 'sum')
    sizes:
      count: {min: "min(size, 1)", max: size, from: count_true(is_new)}
    outputs:
      out: {shape: "with_size(x.shape, at, count) if len(axis) > 0 else [count]", dtype: T}
    compute:
      out: prim.take(x, firsts, at) if len(axis) > 0 else prim.gather(line, firsts, 0)

ops:
  argsort:
    extends: sorting
    doc: x sorted along an axis, and where each element came from. Equal elements keep their order.
    attrs:
      axis: {type: int, default: -1}
      descending: {type: bool, default: false}
      stable: {type: bool, default: false}
    let: {downward: descending, kept: "lined[at]"}
    examples:
      - given: {x: "float32[n, 3]", axis: 0}
        gives: ["float32[n, 3]", "int64[n, 3]"]
      - given: {x: "float32[]"}
        gives: ["float32[]", "int64[]"]

  topk:
    extends: sorting
    doc: The k largest or smallest elements along an axis, in order, and where each came from.
    attrs:
      k: {type: int, default: 1}
      axis: {type: int, default: -1}
      largest: {type: bool, default: true}
      sorted: {type: bool, default: true}
    operands: [x, k]
    let: {downward: largest, kept: k}
    require:
      - id: k-range
        that: int(x.rank == 0) <= k <= lined[at]
        else: "{k} elements cannot be taken from an axis of size {lined[at]}"
    examples:
      - given: {x: "float32[n, 5]", k: 2}
        gives: ["float32[n, 2]", "int64[n, 2]"]
      - given: {x: "float32[2]", k: 3}
        breaks: k-range

  searchsorted:
    doc: >-
      For each value, how many elements of the sorted last axis are below it, or with right not above it. The other
      axes of the two agree, unless the sequence is 1-D.
    inputs: {sorted_sequence: real_numbers, values: real_numbers}
    attrs:
      out_int32: {type: bool, default: false}
      right: {type: bool, default: false}
    let:
      common: working_dtype(wider_dtype(sorted_sequence.dtype, values.dtype))
      rows: prim.reshape(prim.cast(sorted_sequence, common), with_new_axes(sorted_sequence.shape, [-2]) if sorted_sequence.rank > 1 else sorted_sequence.shape)
      column: prim.reshape(prim.cast(values, common), values.shape + [1])
    require:
      - id: other-axes
        that: sorted_sequence.rank == 1 or (sorted_sequence.rank > 1 and sorted_sequence.shape[:-1] == values.shape[:-1])
        else: "{sorted_sequence.shape} and {values.shape} may differ only on their last axis"
    data:
      sorted_sequence: {sorted: "True"}
    outputs:
      out: {shape: values.shape, dtype: int32 if out_int32 else int64}
    compute:
      out: prim.reduce(prim.cast(~(rows > column if right else rows >= column), out.dtype), [-1], 'sum')
    examples:
      - given: {sorted_sequence: "float32[5]", values: "float32[n, 2]"}
        gives: ["int64[n, 2]"]
      - given: {sorted_sequence: "float32[3, 5]", values: "float32[2, 2]"}
        breaks: other-axes

  unique:
    extends: merging_runs
    doc: >-
      The distinct elements of x in order, or its distinct slices along an axis. On request, where each first stands,
      which of them each of x is, and how often each occurs. Unsorted, it is checked, but not run.
    attrs:
      return_index: {type: bool, default: false}
      return_inverse: {type: bool, default: false}
      return_counts: {type: bool, default: false}
      axis: {type: "list[int]", default: []}
      dtype: {type: dtype, default: int64, choices: [int32, int64]}
      is_sorted: {type: bool, default: true}
    let:
      places: unsupported('no sorting') if not is_sorted else sorted_rows(rows) if len(axis) > 0 else prim.argsort(line, 0)
    outputs:
      indices: {when: return_index, shape: "[count]", dtype: dtype}
      inverse: {when: return_inverse, shape: "[size]", dtype: dtype}
      counts: {when: return_counts, shape: "[count]", dtype: dtype}
    compute:
      indices: prim.cast(firsts, dtype)
      inverse: prim.cast(prim.scatter(group, places, group, 0), dtype)
      counts: lengths
    examples:
      - given: {x: "int64[n, 2]", return_inverse: true}
        gives: ["int64[-1]", null, "int64[2 * n]", null]

  unique_consecutive:
    extends: merging_runs
    doc: >-
      One of each run of equal elements of x, or of equal slices along an axis. On request, the run that each of x is
      in, and the length of each run. The dtype of those must be given.
    attrs:
      return_inverse: {type: bool, default: false}
      return_counts: {type: bool, default: false}
      axis: {type: "list[int]", default: []}
      dtype: {type: dtype, default: float32}
    let:
      places: prim.iota(size)
    require:
      - id: dtype
        that: dtype in [int32, int64]
        raise: TypeError
        else: dtype is {dtype}, but must be int32 or int64
    outputs:
      index: {when: return_inverse, shape: "[size]", dtype: dtype}
      counts: {when: return_counts, shape: "[count]", dtype: dtype}
    compute:
      index: prim.cast(group, dtype)
      counts: lengths
    examples:
      - given: {x: "float32[n, 2]", return_inverse: true, axis: [0], dtype: int32}
        gives: ["float32[-1, 2]", "int32[n]", null]
      - given: {x: "float32[3]"}
        breaks: dtype
