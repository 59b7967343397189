format: 1
dialect: common

helpers:
  bound_from_front(size, bound):
    doc: A bound of a slice, counted from the front but not clamped. One beyond 2**62 is past any size.
    return: >-
      size if fixed(bound) and bound >= 2**62 else -1 if fixed(bound) and bound <= -2**62
      else bound + size if bound < 0 else bound

  stepping_by(step):
    doc: A step beyond 2**62 takes one element at most, so its sign will do, and no stride overflows.
    return: (1 if step > 0 else -1) if fixed(step) and abs(step) >= 2**62 else step

  count_between(size, start, end, step):
    doc: How many elements a slice takes. Its bounds count from the front, and may lie outside the axis.
    let:
      top: min(end, size) if step > 0 else min(start, size - 1) + 1
      bottom: start if step > 0 else end + 1
      span: max(min(top - bottom, top), 0)
    return: min(span, 1) if fixed(step) and abs(step) >= 2**62 else ceil_div(span, abs(step))

  slice_start(size, start, step):
    doc: Where a slice with Python's meaning begins.
    let:
      first: bound_from_front(size, start)
    return: min(max(first, 0), size) if step > 0 else min(max(first, -1), size - 1)

  slice_length(size, start, end, step):
    doc: How many elements a slice with Python's meaning takes. The step is not 0.
    return: count_between(size, bound_from_front(size, start), bound_from_front(size, end), step)

  sliced_value(x, starts, shape, steps):
    doc: The elements of the slice that `prim.slice` takes.
    return: "[element(x, [start + at * step for at, start, step in zip(place, starts, steps)]) for place in positions(shape)]"

  piece_value(x, axis, start, size):
    doc: The elements of a part of one axis.
    return: sliced_value(x, with_size([0] * x.rank, axis, start), with_size(x.shape, axis, size), [1] * x.rank)

  sorted_rows(rows):
    doc: The positions that sort the rows of a matrix, by stable sorts from the last column to the first.
    return: >-
      loop([[prim.take(state[0], prim.argsort(prim.take(column[0], state[0], 0), 0), 0)] for turn in range(rows.shape[1])],
           state=[prim.iota(rows.shape[0])], column=[prim.flip(prim.swap_axes(rows), [0])])[0]

  slab(x, at):
    doc: x[at], without the first axis.
    return: prim.reshape(prim.narrow(x, 0, at, 1), x.shape[1:])

  equal_parts(x, count):
    doc: The last axis of x, cut into equal parts.
    return: "[prim.narrow(x, -1, at * (x.shape[-1] // count), x.shape[-1] // count) for at in range(count)]"
