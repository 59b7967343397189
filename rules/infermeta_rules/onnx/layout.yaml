format: 1
dialect: onnx

# Ops that put elements in another order, or repeat them.
helpers:
  rearranged(x, parts, perm, shape):
    doc: x cut into the axes `parts`, which are permuted and then merged into the shape.
    return: prim.reshape(prim.transpose(prim.reshape(x, parts), perm), shape)

  widest(pairs):
    doc: The extremes of all the elements that these extremes stand for.
    return: "[min(pair[0] for pair in pairs), max(pair[1] for pair in pairs)]"

templates:
  block_moving:
    extends: any_tensor_13
    inputs: {input: T}
    attrs: {blocksize: int}
    let:
      mode: "'DCR'"
      batch: input.shape[0]
      channels: input.shape[1]
      height: input.shape[2]
      width: input.shape[3]
    require:
      - id: rank
        that: input.rank == 4
        else: "{input} must have a batch, channels, a height and a width"
      - id: blocksize
        that: blocksize >= 1
        else: a block size of {blocksize} is below 1

ops:
  Transpose:
    extends: any_tensor_13_21
    doc: Axis k of the result is axis perm[k] of the input. By default the axes are reversed.
    inputs: {data: T}
    attrs:
      perm: {type: "list[int]", default: null}
    let:
      axes: reversed(range(data.rank)) if perm is None else perm
    require:
      - id: permutation
        that: len(axes) == data.rank and sorted(axes) == range(len(axes))
        else: "{perm} must name each axis of {data} once"
    outputs:
      transposed:
        shape: "[data.shape[at] for at in axes]"
        dtype: T
        value: >-
          [element(data, [place[at] for at in order(axes)]) for place in positions(transposed.shape)]
          if tracked(data) else unknown
        extremes: data.extremes
        picks_from: [data]
        columns: data.columns if axes[-1:] == [data.rank - 1] else unknown
    compute:
      transposed: prim.transpose(data, axes)
    examples:
      - given: {data: "float32[a, b, 3]", perm: [2, 0, 1]}
        gives: ["float32[3, a, b]"]
      - given: {data: "float32[...]", perm: [1, 0]}
        gives: ["float32[-1, -1]"]
      - given: {data: "float32[2, 3, 4]", perm: [1, 0]}
        breaks: permutation

  Expand:
    extends: any_tensor_13
    doc: The input broadcast against a shape. Where the shape has a 1, the input's size stays.
    since: 8
    inputs: {input: T}
    attrs:
      shape: {type: "list[int]", operand: int64}
    operands: [input, shape]
    outputs:
      output:
        shape: broadcast(input.shape, valid_shape(shape))
        dtype: T
        value: spread(input, output.shape) if tracked(input) else unknown
        extremes: input.extremes
        picks_from: [input]
        columns: kept_columns(input, output.shape)
    compute:
      output: prim.expand(input, output.shape)
    examples:
      - given: {input: "float32[3, 1]", shape: "int64[3] = [n, 1, 4]"}
        gives: ["float32[n, 3, 4]"]
      - given: {input: "float32[3]", shape: [2]}
        breaks: broadcast

  Tile:
    doc: The whole input, repeated so many times along each axis.
    types: {T: ieee_floats}
    inputs: {input: T}
    attrs:
      tiles: {type: int, operand: [ieee_floats, int64]}
      axis: {type: int, operand: [ieee_floats, int64]}
    operands: [input, tiles, axis]
    let:
      repeats: with_size([1] * input.rank, axis_in(axis, input.rank), tiles)
      rank: input.rank if known(input.rank) else len(repeats)
      # Each axis gets one before it, along which the input is broadcast.
      spaced: prim.reshape(input, [size for dim in input.shape for size in [1, dim]])
    require:
      - use: one_for_each_axis(input, [valid_shape(repeats)])
    outputs:
      output:
        shape: "[input.shape[at] * repeats[at] for at in range(rank)]"
        dtype: T
        value: >-
          [element(input, [at % dim for at, dim in zip(place, input.shape)]) for place in positions(output.shape)]
          if tracked(input) else unknown
        extremes: input.extremes
        picks_from: [input]
        columns: kept_columns(input, output.shape)
    compute:
      output: prim.reshape(prim.expand(spaced, [size for pair in zip(repeats, input.shape) for size in pair]), output.shape)
    flops: "0"
    variants:
      - since: 6
        types: {T: tensors_1}
        attrs:
          tiles: null
          axis: null
          repeats: {type: "list[int]", operand: int64, ranks: [1]}
        operands: [input, repeats]
        let: {repeats: null}
      - {since: 13, types: {T: tensors_13}}
    examples:
      - given: {input: "float32[n, 3]", repeats: [2, 1]}
        gives: ["float32[2 * n, 3]"]
      - given: {input: "float32[n, 3]", repeats: [2]}
        breaks: axis-count
      - {given: {input: "float32[n, 2]", tiles: 3, axis: 1}, gives: ["float32[n, 6]"], version: 1}

  DepthToSpace:
    extends: block_moving
    doc: Moves channels into square blocks of pixels. In mode DCR the channel that stays varies fastest, in CRD slowest.
    let:
      depth: channels // (blocksize * blocksize)
    require:
      - id: whole-blocks
        that: channels % (blocksize * blocksize) == 0
        else: "{channels} channels do not fill blocks of {blocksize} by {blocksize}"
    outputs:
      output: {shape: "[batch, depth, height * blocksize, width * blocksize]", dtype: T}
    compute:
      output: >-
        rearranged(input, [batch, blocksize, blocksize, depth, height, width], [0, 3, 4, 1, 5, 2], output.shape)
        if mode == 'DCR'
        else rearranged(input, [batch, depth, blocksize, blocksize, height, width], [0, 1, 4, 2, 5, 3], output.shape)
    variants:
      - since: 11
        attrs:
          mode: {type: str, default: DCR, choices: [DCR, CRD]}
        let: {mode: null}
    examples:
      - given: {input: "float32[n, 8, h, w]", blocksize: 2}
        gives: ["float32[n, 2, 2 * h, 2 * w]"]
      - given: {input: "float32[n, 6, h, w]", blocksize: 2}
        breaks: whole-blocks
      - given: {input: "float32[8, h, w]", blocksize: 2}
        breaks: rank
      - given: {input: "float32[n, 8, h, w]", blocksize: 0}
        breaks: blocksize

  SpaceToDepth:
    extends: block_moving
    doc: Moves square blocks of pixels into channels. It undoes DepthToSpace of the same mode.
    let:
      rows: height // blocksize
      columns: width // blocksize
    require:
      - id: whole-blocks
        for: size in [height, width]
        that: size % blocksize == 0
        else: a size of {size} is no multiple of the block size {blocksize}
    outputs:
      output: {shape: "[batch, channels * blocksize * blocksize, rows, columns]", dtype: T}
    compute:
      output: >-
        rearranged(input, [batch, channels, rows, blocksize, columns, blocksize],
                   [0, 3, 5, 1, 2, 4] if mode == 'DCR' else [0, 1, 3, 5, 2, 4], output.shape)
    variants:
      - since: 28
        attrs:
          mode: {type: str, default: DCR, choices: [DCR, CRD]}
        let: {mode: null}
    examples:
      - given: {input: "float32[n, 3, 4, 6]", blocksize: 2}
        gives: ["float32[n, 12, 2, 3]"]
      - given: {input: "float32[n, 3, 4, 5]", blocksize: 2}
        breaks: whole-blocks

  ReverseSequence:
    extends: any_tensor_28
    doc: Reverses the first sequence_lens[b] steps of each batch entry b, and leaves the later ones.
    since: 10
    inputs: {input: T, sequence_lens: int64}
    attrs:
      batch_axis: {type: int, default: 1, choices: [0, 1]}
      time_axis: {type: int, default: 0, choices: [0, 1]}
    let:
      steps: prim.iota_along(input.shape, time_axis)
      lengths: along_axis(checked_below(sequence_lens, input.shape[time_axis] + 1), batch_axis, input.rank)
    require:
      - id: rank
        that: input.rank >= 2
        else: "{input} needs a batch axis and a time axis"
      - id: axes-distinct
        that: batch_axis != time_axis
        else: axis {time_axis} cannot be both the batch and the time
      - id: length-count
        that: sequence_lens.shape == [input.shape[batch_axis]]
        else: "{sequence_lens} must hold one length for each of {input.shape[batch_axis]} sequences"
    data:
      sequence_lens: {indexes: "input.shape[time_axis] + 1", min: "0"}
    outputs:
      Y: {shape: input.shape, dtype: T, extremes: input.extremes}
    compute:
      Y: prim.gather(input, prim.where(steps < lengths, lengths - 1 - steps, steps), time_axis)
    examples:
      - given: {input: "float32[t, 3, 8]", sequence_lens: "int64[3]"}
        gives: ["float32[t, 3, 8]"]
      - given: {input: "float32[4]", sequence_lens: "int64[4]"}
        breaks: rank
      - given: {input: "float32[4, 3]", sequence_lens: "int64[4]", batch_axis: 0}
        breaks: axes-distinct
      - given: {input: "float32[4, 3]", sequence_lens: "int64[4]"}
        breaks: length-count

  Concat:
    doc: The inputs, joined along an axis.
    types: {T: ieee_floats}
    inputs:
      inputs: {type: T, list: true}
    attrs:
      axis: {type: int, default: 1}
    let:
      at: axis_in(axis, ([part.rank for part in inputs if known(part.rank)] + [unknown])[0])
      # The elements of an empty part do not occur.
      filled: "[part for part in inputs if part.shape[at] != 0]"
      last: at == concat_result.rank - 1
    require:
      - id: no-inputs
        that: len(inputs) > 0
        else: there is nothing to join
    outputs:
      concat_result:
        shape: joined_shape(inputs, at)
        dtype: T
        value: >-
          [item for part in inputs for item in part.value] if at == 0 else joined_value(inputs, at)
        extremes: widest([part.extremes for part in filled])
        columns: >-
          unknown if not fixed(concat_result.shape[-1]) or concat_result.shape[-1] > 64
          else [part.columns[column] for part in inputs for column in range(part.shape[-1])] if last
          else [widest([part.columns[column] for part in filled]) for column in range(concat_result.shape[-1])]
        picks_from: [inputs]
    compute:
      concat_result: prim.concat(inputs, at) if len(inputs) > 1 else inputs[0]
    flops: "0"
    variants:
      - {since: 4, types: {T: tensors_1}, attrs: {axis: int}}
      - {since: 13, types: {T: tensors_13}}
    examples:
      - given: {inputs: ["float32[2, a]", "float32[2, b]"], axis: -1}
        gives: ["float32[2, a + b]"]
      - given: {inputs: ["float32[2, 3]", "float32[4, 3]"], axis: 1}
        breaks: other-axes
      - given: {inputs: [], axis: 0}
        breaks: no-inputs
