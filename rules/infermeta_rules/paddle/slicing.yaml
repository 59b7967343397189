format: 1
dialect: paddle

helpers:
  open_ended(end):
    doc: Programs write the limits of int32 for a bound that is left out. A size that is a formula never means that.
    return: end * 2**32 if fixed(end) and end in [2**31 - 1, 1 - 2**31, -2**31] else end

  axis_walk(size, start, end, step):
    doc: The first position, the count and the step of a slice with Python's meaning.
    let:
      # A start that is left out lies behind the walk, and such an end ahead of it. Otherwise a limit is a position.
      begin: open_ended(start) if fixed(start) and (start > 0) != (step > 0) else start
      stop: open_ended(end) if fixed(end) and (end > 0) == (step > 0) else end
    return: "[slice_start(size, begin, step), slice_length(size, begin, stop, step), stepping_by(step)]"

  index_walk(size, index):
    doc: x[i] with a tensor i is written as the slice from i to i + 1, even for -1.
    require:
      - id: position
        that: -size <= index < size
        raise: IndexError
        else: there is no position {index} on an axis of size {size}
    return: "[index + size if index < 0 else index, 1, 1]"

  axis_walks(x, axes, starts, ends, steps, indexed):
    doc: An `axis_walk` for every axis of x. One that is not named is taken whole; one in `indexed` may have an index.
    let:
      named: axes_in(axes, x.rank)
      walks: >-
        [index_walk(x.shape[at], starts[k])
         if at in indexed and steps[k] > 0 and fixed(ends[k] - starts[k]) and ends[k] - starts[k] == 1
         else axis_walk(x.shape[at], starts[k], ends[k], steps[k]) for k, at in enumerate(named)]
    require:
      - id: list-lengths
        that: len(axes) == len(starts) and len(axes) == len(ends) and len(axes) == len(steps)
        else: the axes {axes} need one each of the starts {starts}, the ends {ends} and the steps {steps}
      - id: step
        that: all(step != 0 for step in steps)
        else: a step of {steps} is 0
    return: "[walks[position(named, at)] if at in named else [0, dim, 1] for at, dim in enumerate(x.shape)]"

  decreased(shape, axes):
    doc: The shape without the axes, each of which must have size 1.
    let:
      named: "[axis_in(axis, len(shape)) for axis in axes]"
    require:
      - id: decrease-axis
        for: at in named
        that: shape[at] == 1
        else: axis {at} is to be dropped, but the slice takes {shape[at]} elements of it
    return: without_axes(shape, named)

  walked(x, walks):
    return: prim.slice(x, [walk[0] for walk in walks], [walk[1] for walk in walks], [walk[2] for walk in walks])

  walked_value(x, walks):
    return: sliced_value(x, [walk[0] for walk in walks], [walk[1] for walk in walks], [walk[2] for walk in walks])

  rolled(x, axes, shifts):
    let:
      size: x.shape[axes[0]]
      moved: shifts[0] % max(size, 1)
      once: prim.concat([prim.narrow(x, axes[0], size - moved, moved), prim.narrow(x, axes[0], 0, size - moved)], axes[0])
    return: rolled(once, axes[1:], shifts[1:]) if len(axes) > 0 else x

ops:
  slice:
    doc: >-
      Along each of the axes, the elements from a start up to an end, as in Python. Those in decrease_axis must come
      out with size 1, and are dropped.
    types: {T: computable}
    inputs: {input: T}
    attrs:
      axes: list[int]
      starts: list[int]
      ends: list[int]
      infer_flags: {type: "list[int]", default: []}
      decrease_axis: {type: "list[int]", default: []}
    operands: [input, starts, ends]
    let:
      walks: axis_walks(input, axes, starts, ends, [1] * len(axes), decrease_axis if -1 in infer_flags else [])
    outputs:
      out:
        shape: decreased([walk[1] for walk in walks], decrease_axis)
        dtype: T
        value: walked_value(input, walks)
        picks_from: [input]
    compute:
      out: prim.reshape(walked(input, walks), out.shape)
    flops: "0"
    examples:
      - given: {input: "float32[n, 5]", axes: [0, 1], starts: [0, -2], ends: [2147483647, 9]}
        gives: ["float32[n, 2]"]
      - given: {input: "int64[3] = [4, 5, 6]", axes: [0], starts: [-1], ends: [0], infer_flags: [-1], decrease_axis: [0]}
        gives: ["int64[] = [6]"]
      - given: {input: "float32[4]", axes: [0], starts: [4], ends: [5], infer_flags: [-1], decrease_axis: [0]}
        breaks: position
      - given: {input: "float32[4]", axes: [0], starts: [0], ends: [2], decrease_axis: [0]}
        breaks: decrease-axis
      - given: {input: "float32[4]", axes: [0], starts: [0, 0], ends: [2]}
        breaks: list-lengths

  strided_slice:
    extends: rearranging
    doc: Along each of the axes, the elements from a start up to an end and a stride apart, as in Python.
    attrs: {axes: "list[int]", starts: "list[int]", ends: "list[int]", strides: "list[int]"}
    operands: [x, starts, ends, strides]
    let:
      walks: axis_walks(x, axes, starts, ends, strides, [])
    outputs:
      out: {shape: "[walk[1] for walk in walks]", dtype: T, value: "walked_value(x, walks)"}
    compute:
      out: walked(x, walks)
    examples:
      - given: {x: "int64[4] = [1, 2, 3, 4]", axes: [0], starts: [-1], ends: [-2147483648], strides: [-2]}
        gives: ["int64[2] = [4, 2]"]
      - given: {x: "float32[4]", axes: [0], starts: [0], ends: [4], strides: [0]}
        breaks: step

  roll:
    extends: rearranging
    doc: Moves the elements up each axis, and those that fall off come in at its start. With no axis, x counts as flat.
    attrs:
      shifts: {type: "list[int]", default: []}
      axis: {type: "list[int]", default: []}
    operands: [x, shifts]
    let:
      named: "[axis_in(at, x.rank) for at in axis]"
    require:
      - id: shift-count
        that: len(shifts) == max(len(axis), 1)
        else: the shifts {shifts} do not match the axes {axis}
      - use: named
    outputs:
      out: {shape: x.shape, dtype: T, extremes: x.extremes}
    compute:
      out: >-
        rolled(x, named, shifts) if len(axis) > 0
        else prim.reshape(rolled(prim.reshape(x, [x.numel]), [0], shifts), x.shape)
    examples:
      - given: {x: "float32[n, 3]", shifts: [-4]}
        gives: ["float32[n, 3]"]
      - given: {x: "float32[2, 3]", shifts: [1, 1], axis: [0]}
        breaks: shift-count

  diagonal:
    extends: rearranging
    doc: A diagonal of the planes that two axes span, as the last axis. A positive offset lies above the main one.
    attrs:
      offset: {type: int, default: 0}
      axis1: {type: int, default: 0}
      axis2: {type: int, default: 1}
    let:
      plane: axes_in([axis1, axis2], x.rank)
      starts: with_size(with_size([0] * x.rank, plane[0], max(-offset, 0)), plane[1], max(offset, 0))
      count: max(min([x.shape[at] - starts[at] for at in plane]), 0)
      others: without_axes(range(x.rank), plane)
      # With the plane flat at the end, the diagonal is a strided slice.
      flat: prim.reshape(prim.transpose(x, others + plane), without_axes(x.shape, plane) + [x.shape[plane[0]] * x.shape[plane[1]]])
      first: starts[plane[0]] * x.shape[plane[1]] + starts[plane[1]]
    outputs:
      out: {shape: "without_axes(x.shape, plane) + [count]", dtype: T}
    compute:
      out: prim.slice(flat, [0] * len(others) + [first], out.shape, [1] * len(others) + [x.shape[plane[1]] + 1])
    examples:
      - given: {x: "float32[3, n, 4]", offset: 2, axis1: 0, axis2: -1}
        gives: ["float32[n, 2]"]

  diag:
    extends: rearranging
    doc: The diagonal of a matrix, or the square matrix that has x as its diagonal and padding_value elsewhere.
    attrs:
      offset: {type: int, default: 0}
      padding_value: {type: number, default: 0}
    let:
      side: x.numel + abs(offset)
      flat: >-
        prim.pad(prim.reshape(x, [x.numel]), prim.full([], padding_value, T), [side * side],
                 [offset if offset >= 0 else -offset * side], [side + 1])
    require:
      - id: rank
        that: x.rank <= 2
        else: "{x} has more than two axes"
    outputs:
      out: {shape: "paddle.diagonal(x, offset).shape if x.rank == 2 else [side, side]", dtype: T}
    compute:
      out: paddle.diagonal(x, offset) if x.rank == 2 else prim.reshape(flat, out.shape)
    examples:
      - given: {x: "float32[n]", offset: -1}
        gives: ["float32[n + 1, n + 1]"]
      - given: {x: "float32[2, 2, 2]"}
        breaks: rank
