format: 1
dialect: prim

# A negative index counts from the end. One that is out of range is an IndexError of the run.
helpers:
  count_true(mask):
    return: prim.reduce(prim.cast(mask, int64), range(mask.rank), 'sum')

  from_front_only(index, size):
    doc: For an op that has no negative indices. Each becomes the size, which is out of range too.
    return: prim.where(index < 0, size, index)

  stopping_at(broken, x, fault):
    doc: x itself, but a run that needs it stops with the fault if any element of `broken` is true.
    let:
      stray: prim.reshape(prim.cast(prim.reduce(broken, range(broken.rank), 'max'), int64), [1])
    return: x + prim.reshape(prim.gather(prim.full([1], 0, x.dtype), stray, 0, fault), [])

  along_axis(index, axis, rank):
    doc: The elements of an index laid along one axis, with size 1 on the others.
    return: prim.reshape(index, with_size([1] * rank, axis, index.numel))

  flat_index(index, sizes):
    doc: >-
      Row-major positions among the sizes, from an index whose last axis holds one coordinate for each. Where a
      coordinate is out of range, so is the position.
    let:
      columns: "[prim.reshape(prim.narrow(prim.cast(index, int64), -1, at, 1), index.shape[:-1]) for at in range(len(sizes))]"
      zeros: prim.full(index.shape[:-1], 0, int64)
      offsets: "[prim.where(column < 0, column + size, column) * prod(sizes[at + 1:]) for at, (column, size) in enumerate(zip(columns, sizes))]"
      strays: "[(column < -size) | (column >= size) for column, size in zip(columns, sizes)]"
    return: prim.where(sum([zeros != 0] + strays), prod(sizes), sum([zeros] + offsets))

  last_writers(x, index, updates, axis):
    doc: Whether each update is the last one aimed at its place.
    let:
      turns: prim.expand(prim.iota_along(updates.shape, axis), updates.shape)
    return: prim.gather(prim.scatter(prim.full(x.shape, 0, int64), index, turns, axis, 'max'), index, axis) == turns

  scattered_product_grad(x, index, updates, axis):
    doc: For each update, the product of everything else that meets in its place.
    let:
      zero: updates == 0
      safe: prim.where(zero, 1, updates)
      zeros_there: prim.gather(prim.scatter(prim.full(x.shape, 0, int64), index, prim.cast(zero, int64), axis, 'sum'), index, axis)
      rest: prim.gather(prim.scatter(x, index, safe, axis, 'prod'), index, axis) / safe
    return: prim.where(zeros_there == prim.cast(zero, int64), rest, 0)

ops:
  gather:
    doc: >-
      out[o, j, i] = x[o, index[o, j, i], i] along the axis. Both have one rank, and their other axes broadcast.
      A fault, if given, is the message for an index that is out of range.
    types: {T: movable}
    inputs: {x: T, index: indices}
    attrs:
      axis: int
      fault: {type: str, default: ""}
    require:
      - use: front_axis(x, axis)
      - use: one_for_each_axis(x, [index.shape])
      - use: indexable(x, axis, index)
    data:
      index: {indexes: "x.shape[axis]"}
    outputs:
      out:
        shape: broadcast(with_size(x.shape, axis, 1), index.shape)
        dtype: T
    kernel:
      kind: gather
      complex: prim.as_complex(prim.gather(prim.as_real(x), as_column(index), axis, fault))
    grad:
      x: prim.scatter(prim.full(with_size(out.shape, axis, x.shape[axis]), 0, T), index, out_grad, axis, 'sum')
    flops: "0"
    examples:
      - given: {x: "float32[n, 8]", index: "int64[m, 1]", axis: 0}
        gives: ["float32[m, 8]"]
      - given: {x: "float32[0, 8]", index: "int64[2, 1]", axis: 0}
        breaks: empty-axis
      - given: {x: "float32[3]", index: "int64[1] = [3]", axis: 0}
        breaks: index-range

  scatter:
    doc: >-
      x with updates[o, j, i] merged into out[o, index[o, j, i], i] along the axis. With assign the greatest j
      wins. The index broadcasts to updates.
    types: {T: computable}
    inputs: {x: T, index: indices, updates: T}
    attrs:
      axis: int
      function: {type: str, default: assign, choices: [assign, sum, prod, max, min]}
    let:
      gathered: prim.gather(out_grad, index, axis)
      # For max and min: who has the winning value, and the gradient that each of them gets.
      x_wins: prim.cast(x == out, T)
      update_wins: prim.cast(updates == prim.gather(out, index, axis), T)
      share: out_grad / prim.scatter(x_wins, index, update_wins, axis, 'sum')
    require:
      - use: front_axis(x, axis)
      - use: one_for_each_axis(x, [index.shape, updates.shape])
      - use: spreads_to(index.shape, updates.shape)
      - id: other-axes
        that: without_axes(updates.shape, [axis]) == without_axes(x.shape, [axis])
        else: "{updates.shape} and {x.shape} may differ only on axis {axis}"
      - use: indexable(x, axis, index)
    data:
      index: {indexes: "x.shape[axis]"}
    outputs:
      out: {shape: x.shape, dtype: T}
    kernel:
      kind: scatter
      complex: >-
        prim.as_complex(prim.scatter(prim.as_real(x), as_column(index), prim.as_real(updates), axis, function))
        if function in ['assign', 'sum'] else unsupported('complex numbers can only be assigned or added')
    grad:
      x: >-
        out_grad if function == 'sum'
        else prim.scatter(out_grad, index, prim.full_like(updates, 0), axis) if function == 'assign'
        else prim.scatter(out_grad, index, updates, axis, 'prod') if function == 'prod'
        else x_wins * share
      updates: >-
        prim.expand(gathered, updates.shape) if function == 'sum'
        else prim.where(last_writers(x, index, updates, axis), gathered, 0) if function == 'assign'
        else gathered * scattered_product_grad(x, index, updates, axis) if function == 'prod'
        else update_wins * prim.gather(share, index, axis)
    examples:
      - given: {x: "float32[n, 8]", index: "int64[m, 1]", updates: "float32[m, 8]", axis: 0}
        gives: ["float32[n, 8]"]
      - given: {x: "float32[3, 8]", index: "int64[2, 1]", updates: "float32[2, 4]", axis: 0}
        breaks: other-axes

  take:
    doc: Whole slices of x along an axis. The axes of the index take the place of that one.
    types: {T: movable}
    inputs: {x: T, index: indices}
    attrs: {axis: int}
    let:
      at: axis_in(axis, x.rank)
    require:
      - use: indexable(x, at, index)
    data:
      index: {indexes: "x.shape[at]"}
    outputs:
      out: {shape: "x.shape[:at] + index.shape + x.shape[at + 1:]", dtype: T}
    compute:
      out: prim.reshape(prim.gather(x, along_axis(index, at, x.rank), at), out.shape)
    flops: "0"
    examples:
      - given: {x: "float32[100, 8]", index: "int64[a, b]", axis: 0}
        gives: ["float32[a, b, 8]"]
