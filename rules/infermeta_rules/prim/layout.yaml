format: 1
dialect: prim

# Ops that move elements and compute nothing. Those built on `view` and `reshape` copy nothing either.
helpers:
  one_for_each_axis(x, lists):
    require:
      - id: axis-count
        for: items in lists
        that: len(items) == x.rank
        else: "{items} must have one entry for each axis of {x}"

  view_reach(shape, axes, steps, axis, sign):
    doc: How far the walks along one axis go, forwards (sign 1) or backwards (sign -1).
    return: sum((size - 1) * step for size, at, step in zip(shape, axes, steps) if at == axis and sign * step > 0)

templates:
  layout:
    types: {T: movable}
    inputs: {x: T}
    flops: "0"

ops:
  reshape:
    extends: layout
    doc: The same elements, in row-major order, under another shape.
    attrs: {shape: "list[int]"}
    require:
      - id: element-count
        that: prod(valid_shape(shape)) == x.numel
        else: "{x.shape} cannot be reshaped to {shape}"
    outputs:
      out: {shape: shape, dtype: T, value: x.value}
    kernel:
      kind: reshape
      complex: prim.as_complex(prim.reshape(prim.as_real(x), shape + [2]))
    grad:
      x: prim.reshape(out_grad, x.shape)
    examples:
      - given: {x: "float32[n, 6]", shape: [n, 2, 3]}
        gives: ["float32[n, 2, 3]"]
      - given: {x: "float32[6]", shape: [4]}
        breaks: element-count

  view:
    extends: layout
    doc: >-
      Axis k of the result walks axis axes[k] of x by steps[k], from the position starts. An axis of -1 walks
      nothing, and several may walk the same.
    attrs: {shape: "list[int]", axes: "list[int]", steps: "list[int]", starts: "list[int]"}
    let:
      # The row-major position in x of each element of the result.
      sources: >-
        sum([prim.full(shape, sum(start * prod(x.shape[at + 1:]) for at, start in enumerate(starts)), int64)]
            + [prim.iota_along(shape, k) * (steps[k] * prod(x.shape[at + 1:])) for k, at in enumerate(axes) if at >= 0])
    require:
      - use: one_for_each_axis(x, [starts])
      - id: walks
        that: len(axes) == len(steps) == len(valid_shape(shape)) and all(-1 <= at < x.rank for at in axes)
        else: each axis of {shape} needs a step, and an axis of x to walk
      - id: in-bounds
        for: at, start in enumerate(starts)
        that: >-
          is_empty(shape) or (start + view_reach(shape, axes, steps, at, -1) >= 0
                              and start + view_reach(shape, axes, steps, at, 1) < x.shape[at])
        else: the view leaves axis {at} of x
    outputs:
      out: {shape: shape, dtype: T}
    kernel:
      kind: view
      complex: prim.as_complex(prim.view(prim.as_real(x), shape + [2], axes + [x.rank], steps + [1], starts + [0]))
    grad:
      x: >-
        prim.reshape(prim.scatter(prim.full([x.numel], 0, T), prim.reshape(sources, [out.numel]),
                                  prim.reshape(out_grad, [out.numel]), 0, 'sum'), x.shape)
    examples:
      - given: {x: "float32[5]", shape: [3, 3], axes: [0, 0], steps: [1, 1], starts: [0]}
        gives: ["float32[3, 3]"]
      - given: {x: "float32[5]", shape: [3], axes: [0], steps: [2], starts: [1]}
        breaks: in-bounds

  transpose:
    extends: layout
    doc: Axis k of the result is axis perm[k] of x.
    attrs: {perm: "list[int]"}
    let:
      axes: axes_in(perm, x.rank)
    require:
      - use: one_for_each_axis(x, [perm])
    outputs:
      out: {shape: "[x.shape[at] for at in axes]", dtype: T}
    compute:
      out: prim.view(x, out.shape, axes, [1] * x.rank, [0] * x.rank)
    grad:
      x: prim.transpose(out_grad, order(axes))
    examples:
      - given: {x: "float32[a, b, 3]", perm: [2, 0, 1]}
        gives: ["float32[3, a, b]"]
      - given: {x: "float32[2, 3]", perm: [1, 1]}
        breaks: axes-distinct

  swap_axes:
    extends: layout
    doc: x with two axes exchanged.
    attrs:
      first: {type: int, default: -2}
      second: {type: int, default: -1}
    let:
      pair: "[axis_in(first, x.rank), axis_in(second, x.rank)]"
      perm: with_size(with_size(range(x.rank), pair[0], pair[1]), pair[1], pair[0])
    require:
      - use: pair
    outputs:
      out: {shape: "[x.shape[at] for at in perm]", dtype: T}
    compute:
      out: prim.transpose(x, perm)

  expand:
    extends: layout
    doc: x broadcast to the shape.
    attrs: {shape: "list[int]"}
    let:
      extra: len(shape) - x.rank
    require:
      - use: spreads_to(x.shape, valid_shape(shape))
    outputs:
      out: {shape: shape, dtype: T}
    compute:
      # The step is 0 along an axis of size 1 and otherwise 1, with no need to know which it is.
      out: >-
        prim.view(x, shape, [-1] * extra + range(x.rank), [0] * extra + [int(dim != 1) for dim in x.shape], [0] * x.rank)
    grad: {x: out_grad}
    examples:
      - given: {x: "float32[3, 1]", shape: [n, 3, 4]}
        gives: ["float32[n, 3, 4]"]
      - given: {x: "float32[3]", shape: [1]}
        breaks: broadcast

  slice:
    extends: layout
    doc: Along each axis, `shape` elements from `starts` on, `steps` apart. A step may be negative.
    attrs: {starts: "list[int]", shape: "list[int]", steps: "list[int]"}
    let:
      backwards: "[at for at, step in enumerate(steps) if step < 0]"
      lowest_starts: "[start + (size - 1) * min(step, 0) for start, size, step in zip(starts, shape, steps)]"
    require:
      - use: one_for_each_axis(x, [starts, valid_shape(shape), steps])
      - id: step
        that: all(step != 0 for step in steps)
        else: a step of {steps} is 0
      - id: in-bounds
        for: dim, start, size, step in zip(x.shape, starts, shape, steps)
        that: is_empty(shape) or (0 <= start < dim and 0 <= start + (size - 1) * step < dim)
        else: "{size} elements from {start} on, {step} apart, leave an axis of size {dim}"
    outputs:
      out: {shape: shape, dtype: T}
    compute:
      out: prim.view(x, shape, range(x.rank), steps, starts)
    grad:
      x: prim.pad(prim.flip(out_grad, backwards), 0, x.shape, lowest_starts, [abs(step) for step in steps])
    examples:
      - given: {x: "float32[6, 2]", starts: [5, 0], shape: [3, 2], steps: [-2, 1]}
        gives: ["float32[3, 2]"]
      - given: {x: "float32[6]", starts: [4], shape: [3], steps: [1]}
        breaks: in-bounds

  narrow:
    extends: layout
    doc: The part of one axis that begins at `start` and has the given size.
    attrs: {axis: int, start: int, size: int}
    let:
      at: axis_in(axis, x.rank)
    require:
      - id: in-bounds
        that: start >= 0 and size >= 0 and start + size <= x.shape[at]
        else: "{size} elements from {start} on leave an axis of size {x.shape[at]}"
    outputs:
      out: {shape: "with_size(x.shape, at, size)", dtype: T}
    compute:
      out: prim.slice(x, with_size([0] * x.rank, at, start), out.shape, [1] * x.rank)

  flip:
    extends: layout
    doc: x reversed along the axes.
    attrs: {axes: "list[int]"}
    let:
      flipped: axes_in(axes, x.rank)
    require:
      - use: flipped
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: >-
        prim.view(x, x.shape, range(x.rank), [-1 if at in flipped else 1 for at in range(x.rank)],
                  [dim - 1 if at in flipped else 0 for at, dim in enumerate(x.shape)])
        if flipped else x
    grad:
      x: prim.flip(out_grad, axes)

  pad:
    doc: A tensor of the shape, full of the filler, in which element i of x stands at starts + i * steps.
    types: {T: computable}
    inputs: {x: T, filler: T}
    attrs: {shape: "list[int]", starts: "list[int]", steps: "list[int]"}
    require:
      - id: filler-rank
        that: filler.rank == 0
        else: the filler must be 0-D
      - use: one_for_each_axis(x, [valid_shape(shape), starts, steps])
      - id: step
        that: all(step >= 1 for step in steps)
        else: a step of {steps} is below 1
      - id: in-bounds
        for: dim, start, size, step in zip(x.shape, starts, shape, steps)
        that: is_empty(x.shape) or (start >= 0 and start + (dim - 1) * step < size)
        else: "{dim} elements from {start} on, {step} apart, leave an axis of size {size}"
    outputs:
      out: {shape: shape, dtype: T}
    kernel:
      kind: pad
      complex: >-
        prim.complex(prim.pad(prim.real(x), prim.real(filler), shape, starts, steps),
                     prim.pad(prim.imag(x), prim.imag(filler), shape, starts, steps))
    grad:
      x: prim.slice(out_grad, starts, x.shape, steps)
      filler: prim.where(prim.pad(prim.full(x.shape, False, bool), True, shape, starts, steps), out_grad, 0)
    flops: "0"
    examples:
      - given: {x: "float32[2]", filler: "float32[]", shape: [5], starts: [1], steps: [3]}
        gives: ["float32[5]"]
      - given: {x: "float32[2]", filler: "float32[]", shape: [4], starts: [1], steps: [3]}
        breaks: in-bounds

  border:
    doc: x with so many fillers before and after each axis. A negative count cuts elements away.
    types: {T: computable}
    inputs: {x: T, filler: T}
    attrs: {before: "list[int]", after: "list[int]"}
    let:
      kept: "[max(dim + min(low, 0) + min(high, 0), 0) for dim, low, high in zip(x.shape, before, after)]"
      # Neither this nor the padding is under an `if`, whose result would have to be stored.
      cut: prim.slice(x, [max(-low, 0) for low in before], kept, [1] * x.rank)
    require:
      - id: filler-rank
        that: filler.rank == 0
        else: the filler must be 0-D
      - use: one_for_each_axis(x, [before, after])
    outputs:
      out:
        shape: valid_shape([dim + low + high for dim, low, high in zip(x.shape, before, after)])
        dtype: T
    compute:
      out: prim.pad(cut, filler, out.shape, [max(low, 0) for low in before], [1] * x.rank)
    flops: "0"
    examples:
      - given: {x: "float32[n, 4]", filler: "float32[]", before: [1, -1], after: [2, 0]}
        gives: ["float32[n + 3, 3]"]

  concat:
    doc: The parts, joined along an axis that is counted from the front.
    types: {T: movable}
    inputs:
      parts: {type: T, list: true}
    attrs: {axis: int}
    require:
      - id: no-parts
        that: len(parts) > 0
        else: there is nothing to join
      - id: axis-range
        that: 0 <= axis < parts[0].rank
        else: there is no axis {axis} in a rank of {parts[0].rank}
    outputs:
      out: {shape: "joined_shape(parts, axis)", dtype: T, value: "joined_value(parts, axis)"}
    kernel:
      kind: concat
      complex: prim.as_complex(prim.concat([prim.as_real(part) for part in parts], axis))
    grad:
      parts: >-
        [prim.narrow(out_grad, axis, sum(earlier.shape[axis] for earlier in parts[:at]), part.shape[axis])
         for at, part in enumerate(parts)]
    flops: "0"
    examples:
      - given: {parts: ["float32[a, 2]", "float32[b, 2]"], axis: 0}
        gives: ["float32[a + b, 2]"]
      - given: {parts: ["float32[1, 2]", "float32[1, 3]"], axis: 0}
        breaks: other-axes
