format: 1
dialect: onnx

# Ops that choose elements by a condition, or by their values.
ops:
  Where:
    doc: X where the condition holds, and Y elsewhere. All three broadcast.
    since: 9
    types: {T: tensors_1}
    inputs: {condition: bool, X: T, Y: T}
    outputs:
      output:
        shape: broadcast(condition.shape, X.shape, Y.shape)
        dtype: T
        value: >-
          [first if holds else second for holds, first, second
           in zip(spread(condition, output.shape), spread(X, output.shape), spread(Y, output.shape))]
          if tracked(condition) or (tracked(X) and tracked(Y) and T in integers) else unknown
        picks_from: [X, Y]
    compute:
      output: prim.where(condition, X, Y)
    variants:
      - {since: 16, types: {T: tensors_13}}
    examples:
      - given: {condition: "bool[n, 1]", X: "float32[3]", Y: "float32[]"}
        gives: ["float32[n, 3]"]
      - given: {condition: "bool[2]", X: "float32[3]", Y: "float32[]"}
        breaks: broadcast

  Trilu:
    doc: Keeps the part of each matrix that lies on and above diagonal k, or on and below it. The rest becomes 0.
    since: 14
    types: {T: tensors_13}
    inputs:
      input: T
      k: {type: int64, optional: true}
    attrs:
      upper: {type: bool, default: true}
    require:
      - use: triangle_fits(input, k)
    outputs:
      output: {shape: input.shape, dtype: T}
    compute:
      output: triangle_of(input, k, upper)
    flops: "0"
    examples:
      - given: {input: "float32[b, n, n]", k: "int64[]"}
        gives: ["float32[b, n, n]"]
      - given: {input: "float32[3]"}
        breaks: rank

  Compress:
    extends: any_tensor_28
    doc: >-
      The slices along an axis for which the condition holds; with no axis, the elements. Those beyond the end of
      the condition are dropped.
    since: 9
    inputs: {input: T, condition: bool}
    attrs:
      axis: {type: int, default: null}
    let:
      at: axis_in(axis, input.rank)
      reach: min(condition.shape[0], input.numel if axis is None else input.shape[at])
      mask: prim.narrow(condition, 0, 0, reach)
      sure: sum(1 for holds in condition.value[:reach] if holds) if fixed(condition) else unknown
    require:
      - id: rank
        that: input.rank >= 1 and condition.rank == 1
        else: the input must have an axis and the condition exactly one, but they are {input} and {condition}
    sizes:
      selected: {min: sure, max: sure if known(sure) else reach, from: count_true(mask)}
    outputs:
      output:
        shape: "[selected] if axis is None else with_size(input.shape, at, selected)"
        dtype: T
        value: >-
          [item for item, holds in zip(input.value, condition.value) if holds]
          if tracked(input) and fixed(condition) and (axis is None or input.rank == 1) else unknown
    compute:
      output: >-
        prim.take(prim.reshape(input, [input.numel]), prim.true_positions(mask), 0) if axis is None
        else prim.take(input, prim.true_positions(mask), at)
    examples:
      - given: {input: "float32[n, 3]", condition: "bool[n]", axis: 0}
        gives: ["float32[-1, 3]"]
      - given: {input: "float32[3, 2]", condition: "bool[3] = [true, false, true]"}
        gives: ["float32[2]"]
      - given: {input: "float32[2, 3]", condition: "bool[2, 3]"}
        breaks: rank

  NonZero:
    extends: any_tensor_13
    doc: >-
      The coordinates of the elements that are not 0, with one row for each axis. As in onnxruntime, a 0-D input
      counts as a vector of one element.
    since: 9
    inputs: {X: T}
    let:
      dims: X.shape if X.rank else [1]
      mask: prim.cast(X, bool)
      # Old exporters write a range as the positions in a tensor of ones.
      full: known(X.extremes) and fixed(X.extremes[0]) and X.extremes[0] > 0
      sure: sum(1 for item in X.value if item) if fixed(X) else X.numel if full else unknown
      found: prim.reshape(prim.true_positions(mask), [1, nonzeros])
    sizes:
      nonzeros: {min: sure, max: sure if known(sure) else X.numel, from: count_true(mask)}
    outputs:
      Y:
        shape: "[len(dims), nonzeros]"
        dtype: int64
        value: >-
          [place[at] for at in range(len(dims)) for place, item in zip(positions(dims), X.value) if item]
          if fixed(X) else unknown
        extremes: "[0, max(dims) - 1] if full else unknown"
    compute:
      Y: prim.concat([found // max(prod(dims[at + 1:]), 1) % max(dim, 1) for at, dim in enumerate(dims)], 0)
    examples:
      - given: {X: "bool[a, b]"}
        gives: ["int64[2, -1]"]
      - given: {X: "int64[3] = [4, 0, 1]"}
        gives: ["int64[1, 2]"]

  Unique:
    extends: any_tensor_28
    doc: >-
      The distinct slices along an axis, or with no axis the distinct elements, in rising order or as they first
      occur. It also gives where each first stands, which of them each original is, and how often each occurs.
    since: 11
    inputs: {X: T}
    attrs:
      axis: {type: int, default: null}
      sorted: {type: bool, default: true}
    let:
      at: 0 if axis is None else axis_in(axis, X.rank)
      size: X.numel if axis is None else X.shape[at]
      source: prim.reshape(X, [size]) if axis is None else X
      rows: >-
        prim.reshape(prim.transpose(source, [at] + without_axes(range(source.rank), [at])),
                     [size, prod(without_axes(source.shape, [at]))])
      # Complex numbers go by their real parts first.
      ranking: sorted_rows(prim.reshape(prim.as_real(rows), [size, 2 * rows.shape[1]]) if T in complexes else rows)
      ranked: prim.take(rows, ranking, 0)
      # Whether each ranked row begins a run of equal ones.
      heads: >-
        (prim.reduce(prim.cast(ranked != shifted_along(ranked, 0, 1, prim.full([], 0, T)), int64), [1], 'sum') > 0)
        | (prim.iota(size) == 0)
      firsts: prim.take(ranking, prim.true_positions(heads), 0)
      chosen: firsts if sorted else prim.take(firsts, prim.argsort(firsts, 0), 0)
      groups: prim.take(prim.scan(prim.cast(heads, int64), 0, 'sum') - 1, prim.argsort(ranking, 0), 0)
      owners: groups if sorted else prim.gather(prim.argsort(prim.argsort(firsts, 0), 0), groups, 0)
    sizes:
      uniques: {min: "min(size, 1)", max: size, from: count_true(heads)}
    outputs:
      Y: {shape: "[uniques] if axis is None else with_size(X.shape, at, uniques)", dtype: T, extremes: X.extremes}
      indices: {shape: "[uniques]", dtype: int64}
      inverse_indices: {shape: "[size]", dtype: int64}
      counts: {shape: "[uniques]", dtype: int64}
    compute:
      Y: prim.take(source, chosen, at)
      indices: chosen
      inverse_indices: owners
      counts: prim.scatter(prim.full([uniques], 0, int64), owners, prim.full([size], 1, int64), 0, 'sum')
    examples:
      - given: {X: "float32[n, 3]", axis: 0}
        gives: ["float32[-1, 3]", "int64[-1]", "int64[n]", "int64[-1]"]

  TopK:
    doc: The K greatest or least elements along an axis, and their positions. Of equal ones, the earlier comes first.
    types: {T: ieee_floats}
    inputs: {X: T}
    attrs:
      k: {type: int, as: wanted}
      axis: {type: int, default: -1}
    let:
      largest: "True"
      at: axis_in(axis, X.rank)
      shape: with_size(X.shape, at, wanted)
      best: prim.narrow(prim.argsort(X, at, largest), at, 0, wanted)
    require:
      - id: k-range
        that: 0 <= wanted <= X.shape[at]
        else: "{wanted} elements cannot be taken from an axis of size {X.shape[at]}"
    outputs:
      Values: {shape: shape, dtype: T}
      Indices: {shape: shape, dtype: int64}
    compute:
      Values: prim.gather(X, best, at)
      Indices: best
    variants:
      - since: 10
        attrs:
          k: null
          K: {type: int, as: wanted, operand: int64, ranks: [1]}
        operands: [X, K]
      - since: 11
        types: {T: numbers_1}
        attrs:
          largest: {type: bool, default: true}
          sorted: {type: bool, default: true}
        let: {largest: null}
      - {since: 24, types: {T: numbers}}
    examples:
      - given: {X: "float32[n, 10]", K: "int64[1] = [3]"}
        gives: ["float32[n, 3]", "int64[n, 3]"]
      - given: {X: "float32[n, 2]", K: 3}
        breaks: k-range
