format: 1
dialect: com_microsoft

# Early forms of ops that later came into ONNX, and other plain ops on tensors.
dtypes:
  any_tensor: [bool, numbers, string, complexes]

ops:
  SampleOp:
    doc: X itself. It is the example in onnxruntime's source.
    types: {T: [ieee_floats, int32, int64, uint32, uint64]}
    inputs: {X: T}
    outputs:
      Y: {like: X}
    compute: {Y: X}
    flops: "0"
    examples:
      - {given: {X: "float32[n]"}, gives: ["float32[n]"]}

  ExpandDims:
    doc: Puts in an axis of size 1, at that position of the result.
    types: {T: any_tensor}
    inputs: {X: T}
    attrs:
      axis: {type: int, operand: int32}
    operands: [X, axis]
    let:
      place: axis_in(axis, X.rank + 1)
    require:
      - use: place
    outputs:
      Y:
        shape: "[1 if at == place else (X.shape + [1])[at if at < place else at - 1] for at in range(X.rank + 1)]"
        dtype: T
        value: X.value
    compute:
      Y: prim.reshape(X, Y.shape)
    flops: "0"
    examples:
      - {given: {X: "float32[n, 3]", axis: -2}, gives: ["float32[n, 1, 3]"]}
      - {given: {X: "float32[n, 3]", axis: 3}, breaks: axis-range}

  GatherND:
    extends: common.gathering_by_coordinates
    doc: ONNX's GatherND, without batch axes.
    types: {T: any_tensor}
    inputs: {indices: indices}
    drop: [batch-axes]
    examples:
      - {given: {data: "float32[5, 6]", indices: "int32[n, 1]"}, gives: ["float32[n, 6]"]}

  Pad:
    extends: common.padding
    doc: ONNX's Pad, whose padding and constant are inputs.
    types: {T: ieee_floats}
    inputs:
      value: {type: T, optional: true}
    attrs:
      pads: {type: "list[int]", operand: int64, ranks: [1, 2]}
      value: null
    operands: [data, pads, value]
    let:
      filler: prim.full([], 0, T) if value is None else prim.reshape(value, [])
      filling: 0 if value is None else value.value[0]
    require:
      - {when: value is not None, use: holds_one_number(value)}
    examples:
      - {given: {data: "float32[n, 4]", pads: [1, -1, 2, 0], value: "float32[1]"}, gives: ["float32[n + 3, 3]"]}

  Range:
    extends: common.counting
    doc: ONNX's Range, whose `delta` is 1 by default.
    types: {T: [int16, int32, int64, float32, float64]}
    inputs:
      delta: {type: T, optional: true, as: given_delta}
    let:
      delta: prim.full([], 1, T) if given_delta is None else given_delta
    examples:
      - {given: {start: "int64[] = 0", limit: "int64[] = n"}, gives: ["int64[n]"]}

  Trilu:
    doc: ONNX's Trilu.
    types: {T: runnable}
    inputs: {X: T, k: {type: int64, optional: true}}
    attrs:
      upper: {type: bool, default: true}
    require:
      - use: triangle_fits(X, k)
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: triangle_of(X, k, upper)
    flops: "0"
    examples:
      - {given: {X: "float32[b, n, n]", k: "int64[]"}, gives: ["float32[b, n, n]"]}

  UnfoldTensor:
    doc: The windows of `size` elements along an axis, `step` apart. Their elements are on a new last axis.
    types: {T: any_tensor}
    inputs: {input: T}
    attrs:
      dim: {type: int, default: -1}
      size: int
      step: {type: int, default: 1}
    let:
      at: axis_in(dim, input.rank)
    require:
      - id: positive
        that: step >= 1 and size >= 0
        else: the step {step} must be 1 or more, and the size {size} not negative
      - use: at
    outputs:
      output: {shape: "with_size(input.shape, at, window_count(input.shape[at], size, step, 1, 0)) + [size]", dtype: T}
    compute:
      output: prim.view(input, output.shape, range(input.rank) + [at], with_size([1] * input.rank, at, step) + [1], [0] * input.rank)
    flops: "0"
    examples:
      - {given: {input: "float32[b, n]", size: 3, step: 2}, gives: ["float32[b, (n - 1) // 2, 3]"]}
      - {given: {input: "float32[4]", size: 3, step: 0}, breaks: positive}
      - {given: {input: "float32[2]", size: 3}, breaks: window-fits}

  Unique:
    doc: The distinct elements of a vector as they first occur, which of them each element is, and how often each occurs.
    types: {T: any_tensor}
    inputs: {x: T}
    let:
      places: prim.iota(x.numel)
      ranking: prim.argsort(runnable_tensor(x), 0)
      ranked: prim.take(x, ranking, 0)
      run_starts: prim.scan(prim.where(ranked != shifted_along(ranked, 0, 1, prim.full([], 0, T)), places, 0), 0, 'max')
      # For each element, where its like first stands. The sort is stable, so that is the start of its run.
      firsts: prim.scatter(places, ranking, prim.take(ranking, run_starts, 0), 0)
      is_first: firsts == places
      owners: prim.take(prim.scan(prim.cast(is_first, int64), 0, 'sum') - 1, firsts, 0)
    require:
      - id: rank
        that: x.rank == 1
        else: x must be a vector, not {x.shape}
    sizes:
      uniques: {min: "min(x.numel, 1)", max: x.numel, from: count_true(is_first)}
    outputs:
      y: {shape: "[uniques]", dtype: T}
      idx: {shape: "[x.shape[0]]", dtype: int64}
      counts: {shape: "[uniques]", dtype: int64}
    compute:
      y: prim.take(x, prim.true_positions(is_first), 0)
      idx: owners
      counts: prim.scatter(prim.full([uniques], 0, int64), owners, prim.full(x.shape, 1, int64), 0, 'sum')
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[-1]", "int64[n]", "int64[-1]"]}
      - {given: {x: "float32[2, 2]"}, breaks: rank}

  TorchEmbedding:
    doc: The rows of the weight that the indices name. The other inputs bear only on training.
    types: {T: numbers}
    inputs:
      weight: T
      indices: int64
      padding_idx: {type: int64, optional: true}
      scale_grad_by_freq: {type: bool, optional: true}
    require:
      - id: rank
        that: weight.rank == 2
        else: the weight must be a matrix, not {weight.shape}
      - use: indexable(weight, 0, indices)
    data:
      indices: {indexes: "weight.shape[0]"}
    outputs:
      Y: {shape: "indices.shape + [weight.shape[1]]", dtype: T}
    flops: "0"
    examples:
      - {given: {weight: "float32[100, 8]", indices: "int64[b, s]"}, gives: ["float32[b, s, 8]"]}
      - {given: {weight: "float32[100]", indices: "int64[s]"}, breaks: rank}

  IsAllFinite:
    doc: Whether no element of any input is infinite or NaN, or with an attribute whether none is the one of those.
    types: {V: floats}
    inputs: {input: {type: V, list: true}}
    attrs:
      isinf_only: {type: bool, default: false}
      isnan_only: {type: bool, default: false}
    require:
      - id: one-test
        that: not (isinf_only and isnan_only)
        else: isinf_only and isnan_only cannot both be set
    outputs:
      output: {shape: "[]", dtype: bool}
    flops: sum(part.numel for part in input)
    examples:
      - {given: {input: ["float32[n]", "float32[2, 3]"]}, gives: ["bool[]"]}
      - {given: {input: ["float32[n]"], isinf_only: true, isnan_only: true}, breaks: one-test}
