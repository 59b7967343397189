format: 1
dialect: paddle

ops:
  crop:
    extends: rearranging
    doc: The box of a shape that begins at the offsets. A size of -1 reaches to the end, and an empty axis stays empty.
    attrs:
      shape: {type: "list[int]", default: []}
      offsets: {type: "list[int]", default: []}
    operands: [x, shape, offsets]
    let:
      box: "[0 if dim == 0 else dim - start if size == -1 else size for dim, start, size in zip(x.shape, offsets, shape)]"
    require:
      - id: rank
        that: x.rank > 0
        else: "{x} has no axis to crop"
      - use: one_for_each_axis(x, [shape, offsets])
      - id: in-bounds
        for: dim, start, size in zip(x.shape, offsets, valid_shape(box))
        that: is_empty(box) or 0 <= start <= dim - size
        else: "{size} elements from {start} on leave an axis of size {dim}"
    outputs:
      out: {shape: box, dtype: T, value: "sliced_value(x, offsets, box, [1] * x.rank)"}
    compute:
      out: prim.slice(x, offsets, box, [1] * x.rank)
    examples:
      - {given: {x: "float32[3, 5]", shape: [2, -1], offsets: [0, 1]}, gives: ["float32[2, 4]"]}
      - {given: {x: "float32[3]", shape: [3], offsets: [1]}, breaks: in-bounds}
      - {given: {x: "float32[]"}, breaks: rank}

  multiplex:
    doc: Row i of the result is row i of the input that index[i, 0] names. There may be fewer indices than rows.
    types: {T: computable}
    inputs:
      inputs: {type: T, list: true}
      index: indices
    let:
      shape: inputs[0].shape
      count: index.shape[0]
      choices: prim.concat([prim.reshape(prim.narrow(each, 0, 0, count), [1, count] + shape[1:]) for each in inputs], 0)
    require:
      - id: input-count
        that: len(inputs) >= 2
        else: there must be at least two inputs to choose from
      - id: same-shape
        for: each in inputs
        that: each.rank >= 2 and each.shape == shape
        else: "{each} and {inputs[0]} must have one shape, of at least two axes"
      - id: index-shape
        that: index.rank == 2 and index.shape[1] == 1 and count <= shape[0]
        else: the index must be a column of at most {shape[0]} rows, not {index.shape}
    data:
      index: {indexes: len(inputs), min: "0"}
    outputs:
      out: {shape: "[count] + shape[1:]", dtype: T}
    compute:
      out: prim.reshape(prim.gather(choices, along_axis(counted_from_front(index, len(inputs)), 1, choices.rank), 0), out.shape)
    flops: "0"
    examples:
      - {given: {inputs: ["float32[n, 3]", "float32[n, 3]"], index: "int32[n, 1]"}, gives: ["float32[n, 3]"]}
      - {given: {inputs: ["float32[2, 3]"], index: "int32[2, 1]"}, breaks: input-count}
      - {given: {inputs: ["float32[2, 3]", "float32[2, 2]"], index: "int32[2, 1]"}, breaks: same-shape}
      - {given: {inputs: ["float32[2, 3]", "float32[2, 3]"], index: "int32[3, 1]"}, breaks: index-shape}

  shard_index:
    doc: >-
      The ids below index_num are cut into nshards equal runs. Gives the position of each id in the run shard_id, or
      ignore_value for one outside it.
    types: {T: indices}
    inputs: {input: T}
    attrs:
      index_num: int
      nshards: int
      shard_id: int
      ignore_value: {type: int, default: -1}
    let:
      length: ceil_div(index_num, nshards)
      wide: prim.cast(input, int64)
      ids: stopping_at((wide < 0) | (wide >= index_num), wide, 'an id is not between 0 and index_num')
    require:
      - id: column
        that: input.rank >= 2 and input.shape[-1] == 1
        else: "{input} must have at least two axes, and size 1 on the last"
      - id: shards
        that: index_num > 0 and 0 <= shard_id < nshards
        else: there is no shard {shard_id} among {nshards} of {index_num} ids
    data:
      input: {indexes: index_num, min: "0"}
    outputs:
      out: {shape: input.shape, dtype: T}
    compute:
      out: prim.cast(prim.where(ids // length == shard_id, ids % length, ignore_value), T)
    examples:
      - {given: {input: "int64[n, 1]", index_num: 20, nshards: 2, shard_id: 1}, gives: ["int64[n, 1]"]}
      - {given: {input: "int64[1]", index_num: 20, nshards: 2, shard_id: 1}, breaks: column}
      - {given: {input: "int64[2, 1]", index_num: 20, nshards: 2, shard_id: 2}, breaks: shards}

  reduce_as:
    doc: x summed over the axes on which the target would be broadcast to it. A sum of bool or int32 is int64.
    types: {T: computable}
    inputs: {x: T, target: computable}
    require:
      - use: spreads_to(target.shape, x.shape)
    outputs:
      out: {shape: target.shape, dtype: "int64 if T in [bool, int32] else T"}
    compute:
      out: prim.cast(prim.sum_to(widened(prim.cast(x, out.dtype)), target.shape), out.dtype)
    flops: x.numel
    examples:
      - {given: {x: "int32[2, n, 4]", target: "int32[n, 1]"}, gives: ["int64[n, 1]"]}
      - {given: {x: "float32[2, 3]", target: "float32[2]"}, breaks: broadcast}

  embedding_with_scaled_gradient:
    doc: As embedding, but the gradient of a row is divided by the number of ids that name it.
    types: {T: inexact}
    inputs: {x: indices, weight: T}
    attrs:
      padding_idx: {type: int, default: -1}
    let:
      rows: paddle.embedding(x, weight, padding_idx)
      column: prim.full([weight.shape[0], 1], 0, int64)
      uses: prim.cast(prim.take(merged_rows(column, x, prim.full(x.shape, 1, int64), 'sum'), x, 0), T)
      frozen: prim.stop_gradient(rows)
    data:
      x: {indexes: "weight.shape[0]", min: "0"}
    outputs:
      out: {like: rows}
    compute:
      # Complex numbers take their gradient from here.
      out: rows if T in floats else frozen + (rows - frozen) / uses
    grad:
      weight: pullback(paddle.embedding(x, weight, padding_idx), [out_grad / uses])[1]
    flops: "0"
    silence:
      - {code: grad-value, reason: The gradient is scaled on purpose.}
    examples:
      - {given: {x: "int64[b, s]", weight: "float32[2, 8]"}, gives: ["float32[b, s, 8]"]}

backward:
  crop_grad:
    takes: [x, out_grad, offsets]
    gives: [x_grad]
    let: {shape: out_grad.shape}
