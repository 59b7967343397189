format: 1
dialect: paddle

templates:
  rearranging:
    types: {T: computable}
    inputs: {x: T}
    flops: "0"

  # An heir gives the `target` shape.
  reshaping:
    extends: rearranging
    outputs:
      out: {shape: target, dtype: T, value: x.value, extremes: x.extremes, picks_from: [x]}
    compute:
      out: prim.reshape(x, out.shape)

  broadcasting_to:
    extends: rearranging
    require:
      - use: spreads_to(x.shape, valid_shape(target))
    outputs:
      out: {shape: target, dtype: T, value: "spread(x, out.shape)", extremes: x.extremes, picks_from: [x]}
    compute:
      out: prim.expand(x, out.shape)

ops:
  reshape:
    extends: reshaping
    doc: >-
      The same elements under another shape. One size may be -1, for what is left. A 0 copies the size of x at that
      position, unless x is empty: then it is just 0.
    aliases: [reshape_]
    attrs: {shape: "list[int]"}
    operands: [x, shape]
    let:
      copies: not is_empty(x.shape)
      sizes: "[x.shape[at] if size == 0 and at < x.rank and copies else size for at, size in enumerate(shape)]"
      given: prod(1 if size == -1 else size for size in sizes)
      # Beside a 0, the -1 stands for what is left of the sizes that are not 0.
      whole: x.numel if given > 0 else prod(max(dim, 1) for dim in x.shape)
      part: given if given > 0 else prod(max(size, 1) for size in sizes)
      zeros_match: given > 0 or sum(int(dim == 0) for dim in x.shape) == sum(int(size == 0) for size in sizes)
      target: "[whole // part if size == -1 else size for size in sizes]"
    require:
      - id: sizes
        that: all(size >= -1 for size in shape) and sum(int(size == -1) for size in shape) <= 1
        else: "{shape} may hold one -1, and no other size below 0"
      - id: element-count
        that: zeros_match and whole % part == 0 if -1 in shape else x.numel == given
        else: "{x.shape} cannot be reshaped to {shape}"
    examples:
      - given: {x: "float32[b, s, 6]", shape: [0, 0, 2, 3]}
        gives: ["float32[0 if s == 0 else b, 0 if b == 0 else s, 2, 3]"]
      - given: {x: "float32[2, 3, 4]", shape: [0, -1]}
        gives: ["float32[2, 12]"]
      - given: {x: "float32[4, 0]", shape: [0, 1]}
        gives: ["float32[0, 1]"]
      - given: {x: "float32[0, 3, 4]", shape: [0, -1]}
        gives: ["float32[0, 12]"]
      - given: {x: "float32[4]", shape: [-1, -1]}
        breaks: sizes
      - given: {x: "float32[4, 3]", shape: [-1, 7]}
        breaks: element-count

  flatten:
    extends: reshaping
    doc: Merges the axes from start_axis to stop_axis, both included. A 0-D x becomes 1-D.
    aliases: [flatten_]
    attrs:
      start_axis: {type: int, default: 1}
      stop_axis: {type: int, default: 1}
    let:
      first: axis_in(start_axis, max(x.rank, 1))
      last: axis_in(stop_axis, max(x.rank, 1))
      target: x.shape[:first] + [prod(x.shape[first:last + 1])] + x.shape[last + 1:]
    require:
      - id: axis-order
        that: first <= last
        else: axis {start_axis} comes after axis {stop_axis} of {x}
    examples:
      - given: {x: "float32[n, 3, 4]", start_axis: 1, stop_axis: -1}
        gives: ["float32[n, 12]"]
      - given: {x: "float32[]", start_axis: 0, stop_axis: -1}
        gives: ["float32[1]"]
      - given: {x: "float32[2, 3]", start_axis: 1, stop_axis: 0}
        breaks: axis-order

  squeeze:
    extends: reshaping
    doc: Drops those of the axes that have size 1, and leaves the others. No axes means all of them.
    aliases: [squeeze_]
    attrs:
      axis: {type: "list[int]", default: []}
    operands: [x, axis]
    let:
      named: "[axis_in(at, max(x.rank, 1)) for at in axis]"
      target: "[dim for at, dim in enumerate(x.shape) if (len(axis) > 0 and at not in named) or dim != 1]"
    require:
      - use: named
    examples:
      - given: {x: "float32[n, 4, 1]", axis: [1, -1]}
        gives: ["float32[n, 4]"]
      - given: {x: "float32[n, 1]"}
        gives: ["float32[...]"]

  unsqueeze:
    extends: reshaping
    doc: Puts in axes of size 1, one after another, so each axis counts those before it in the list.
    aliases: [unsqueeze_]
    attrs:
      axis: {type: "list[int]", default: []}
    operands: [x, axis]
    let:
      target: with_new_axes(x.shape, axis)
    examples:
      - given: {x: "float32[a, b]", axis: [1, 0]}
        gives: ["float32[1, a, 1, b]"]
      - given: {x: "float32[3]", axis: [2]}
        breaks: axis-range

  transpose:
    extends: rearranging
    doc: Axis k of the result is axis perm[k] of x.
    aliases: [transpose_]
    attrs: {perm: "list[int]"}
    let:
      axes: axes_in(perm, len(perm))
    require:
      - use: one_for_each_axis(x, [perm])
    outputs:
      out:
        shape: "[x.shape[at] for at in axes]"
        dtype: T
        value: "[element(x, [place[at] for at in order(axes)]) for place in positions(out.shape)] if T in integers else unknown"
        extremes: x.extremes
    compute:
      out: prim.transpose(x, perm)
    examples:
      - given: {x: "float32[a, b, 3]", perm: [-1, 0, 1]}
        gives: ["float32[3, a, b]"]
      - given: {x: "float32[2, 3]", perm: [0]}
        breaks: axis-count

  expand:
    extends: broadcasting_to
    doc: x broadcast to the shape, in which -1 keeps the size that x has there.
    attrs:
      shape: {type: "list[int]", default: []}
    operands: [x, shape]
    let:
      target: "[x.shape[at - len(shape)] if size == -1 and len(shape) - at <= x.rank else size for at, size in enumerate(shape)]"
    examples:
      - given: {x: "float32[n, 1]", shape: [2, -1, 0]}
        gives: ["float32[2, n, 0]"]
      - given: {x: "float32[3]", shape: [-1, 3]}
        breaks: negative-size

  expand_as:
    extends: broadcasting_to
    doc: x broadcast to the shape of y, or without y to target_shape.
    inputs:
      y: {type: computable, optional: true}
    attrs:
      target_shape: {type: "list[int]", default: []}
    let:
      target: target_shape if y is None else y.shape
    grad: {y: None}
    examples:
      - given: {x: "float32[1]", y: "int64[n, 3]"}
        gives: ["float32[n, 3]"]

  tile:
    extends: rearranging
    doc: x repeated so many times along each axis. The shorter of its shape and the counts gets leading 1s.
    attrs:
      repeat_times: {type: "list[int]", default: []}
    operands: [x, repeat_times]
    let:
      pairs: zip(padded_shape(repeat_times, x.rank), padded_shape(x.shape, len(repeat_times)))
      apart: prim.reshape(x, [size for count, dim in pairs for size in [1, dim]])
    require:
      - id: negative-count
        that: all(count >= 0 for count in repeat_times)
        else: "{repeat_times} holds a count below 0"
    outputs:
      out:
        shape: "[count * dim for count, dim in pairs]"
        dtype: T
        value: "[element(x, [at % dim for at, (count, dim) in zip(place, pairs)]) for place in positions(out.shape)]"
        extremes: x.extremes
    compute:
      out: prim.reshape(prim.expand(apart, [size for pair in pairs for size in pair]), out.shape)
    examples:
      - given: {x: "float32[n]", repeat_times: [3, 2]}
        gives: ["float32[3, 2 * n]"]
      - given: {x: "float32[2]", repeat_times: [-1]}
        breaks: negative-count

  flip:
    extends: rearranging
    doc: x reversed along the axes.
    attrs: {axis: "list[int]"}
    require:
      - use: axes_in(axis, x.rank)
    outputs:
      out:
        shape: x.shape
        dtype: T
        value: reversed(x.value) if x.rank == 1 and len(axis) > 0 else unknown
        extremes: x.extremes
    compute:
      out: prim.flip(x, axis)
    examples:
      - given: {x: "int64[2] = [3, 4]", axis: [-1]}
        gives: ["int64[2] = [4, 3]"]

  broadcast_tensors:
    doc: Each tensor broadcast to the shape of all of them.
    types: {T: computable}
    inputs:
      input: {type: T, list: true}
    let:
      common: broadcast_all([part.shape for part in input])
    require:
      - use: some_tensors(input)
    outputs:
      out: {for: part in input, shape: common, dtype: T, extremes: part.extremes}
    compute:
      out: "[prim.expand(part, common) for part in input]"
    flops: "0"
    examples:
      - given: {input: ["int64[n, 1]", "int64[3]"]}
        gives: ["int64[n, 3]", "int64[n, 3]"]

  repeat_interleave:
    extends: rearranging
    doc: x with each slice along an axis repeated so many times in a row.
    attrs:
      repeats: int
      axis: int
      output_size: {type: int, default: -1}
    let:
      at: axis_in(axis, x.rank)
      apart: prim.reshape(x, with_new_axes(x.shape, [at + 1]))
    require:
      - id: repeats
        that: repeats >= 0 and (output_size <= 0 or output_size == x.shape[at] * repeats)
        else: "{x.shape[at]} slices cannot be repeated {repeats} times, with an output_size of {output_size}"
    outputs:
      out: {shape: "with_size(x.shape, at, x.shape[at] * repeats)", dtype: T, extremes: x.extremes}
    compute:
      out: prim.reshape(prim.expand(apart, with_size(apart.shape, at + 1, repeats)), out.shape)
    examples:
      - given: {x: "float32[n, 3]", repeats: 2, axis: 0}
        gives: ["float32[2 * n, 3]"]
      - given: {x: "float32[3]", repeats: 2, axis: 0, output_size: 5}
        breaks: repeats

  repeat_interleave_with_tensor_index:
    extends: rearranging
    doc: x with each slice along an axis repeated as many times as its element of repeats says.
    inputs: {repeats: indices}
    attrs:
      axis: int
      output_size: {type: int, default: -1}
    let:
      at: axis_in(axis, x.rank)
      counts: prim.maximum(prim.cast(repeats, int64), 0)
      size: 0 if x.shape[at] == 0 else sum(max(count, 0) for count in repeats.value) if fixed(repeats) else total
      # The source moves on by one wherever the copies of a slice end.
      moves: prim.scatter(prim.full([size + 1], 0, int64), prim.scan(counts, 0, 'sum'), prim.full_like(counts, 1), 0, 'sum')
    require:
      - id: repeats
        that: repeats.shape == [x.shape[at]]
        else: "{x.shape[at]} slices have repeats of the shape {repeats.shape}"
    data:
      repeats: {min: "0", max: "8", adds_up_to: output_size if output_size > 0 else None}
    sizes:
      total: {from: "prim.reduce(counts, [0], 'sum')"}
    outputs:
      out: {shape: "with_size(x.shape, at, size)", dtype: T}
    compute:
      out: prim.take(x, prim.scan(prim.narrow(moves, 0, 0, size), 0, 'sum'), at)
    examples:
      - given: {x: "float32[n, 2]", repeats: "int64[2] = [3, 1]", axis: 1}
        gives: ["float32[n, 4]"]
      - given: {x: "float32[3]", repeats: "int64[2]", axis: 0}
        breaks: repeats
