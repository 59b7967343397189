format: 1
dialect: common

helpers:
  slice_start(size, start, step):
    doc: Where a slice with Python's meaning begins. An end beyond 2**62 is past any size.
    return: clamped_end(size, start, 0, size) if step > 0 else clamped_end(size, start, -1, size - 1)

  clamped_end(size, end, low, high):
    return: >-
      high if fixed(end) and end >= 2**62 else low if fixed(end) and end <= -2**62
      else max(end + size, low) if end < 0 else min(end, high)

  slice_length(size, start, end, step):
    doc: How many elements a slice with Python's meaning takes. The step is not 0.
    let:
      gap: slice_start(size, end, step) - slice_start(size, start, step)
    return: ceil_div(max(gap, 0), step) if step > 0 else ceil_div(max(-gap, 0), -step)

  sliced_value(x, starts, shape, steps):
    doc: The elements of the slice that `prim.slice` takes.
    return: "[element(x, [start + at * step for at, start, step in zip(place, starts, steps)]) for place in positions(shape)]"

  piece_value(x, axis, start, size):
    doc: The elements of a part of one axis.
    return: sliced_value(x, with_size([0] * x.rank, axis, start), with_size(x.shape, axis, size), [1] * x.rank)
