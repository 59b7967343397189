format: 1
dialect: prim

# Shape logic that every dialect shares.
helpers:
  axis_in(axis, rank):
    doc: The axis counted from the front. It must be one of `rank` axes.
    require:
      - id: axis-range
        that: -rank <= axis < rank
        else: there is no axis {axis} in a rank of {rank}
    return: axis + rank if axis < 0 else axis

  axes_in(axes, rank):
    doc: The axes counted from the front. None may be named twice.
    let:
      found: "[axis_in(axis, rank) for axis in axes]"
    require:
      - id: axes-distinct
        that: distinct(found)
        else: "{axes} names an axis twice"
    return: found

  with_size(shape, axis, size):
    doc: The shape with another size on one axis, which is counted from the front.
    return: "[size if at == axis else dim for at, dim in enumerate(shape)]"

  without_axes(shape, axes):
    return: "[dim for at, dim in enumerate(shape) if at not in axes]"

  reduced_shape(shape, axes, keep):
    doc: The shape once the axes are folded; with `keep`, each leaves a 1.
    return: "[1 if at in axes else dim for at, dim in enumerate(shape)] if keep else without_axes(shape, axes)"

  padded_shape(shape, rank):
    doc: The shape with leading 1s, up to the rank.
    return: "[1] * (rank - len(shape)) + shape"

  widened(x):
    doc: A 16-bit float tensor as float32, so that a result of several steps is rounded once. Any other as it is.
    return: prim.cast(x, float32) if x.dtype in [float16, bfloat16] else x

  is_empty(shape):
    return: any(dim == 0 for dim in shape)

  unit_coordinates(size, align_corners, dtype):
    doc: The centres of the pixels on an axis that runs from -1 to 1.
    return: prim.iota(size, dtype) * 2 / max(size - 1, 1) - 1 if align_corners else (prim.iota(size, dtype) * 2 + 1) / size - 1

  root_of_squares(total):
    doc: The root of a sum of squares. Where that is 0 the gradient is 0, as that of the plain root would be NaN.
    return: prim.where(total == 0, 0, prim.sqrt(prim.where(total == 0, 1, total)))

  ceil_div(size, step):
    return: (size + step - 1) // step

  indexable(x, axis, index):
    doc: An empty axis has no valid position, so only an empty index may address it.
    require:
      - id: empty-axis
        that: x.shape[axis] > 0 or is_empty(index.shape)
        raise: IndexError
        else: axis {axis} of {x} is empty, so no index is in range

  spreads_to(shape, target):
    doc: The shape must broadcast to the target without changing it.
    require:
      - id: broadcast-rank
        that: len(shape) <= len(target)
        else: "{shape} has more axes than {target}"
      - id: broadcast
        for: dim, size in zip(reversed(shape), reversed(target))
        that: dim == 1 or dim == size
        else: "{shape} does not broadcast to {target}: {dim} against {size}"

  joined_shape(parts, axis):
    doc: The shape of tensors joined along an axis, which is counted from the front.
    let:
      first: ([part.shape for part in parts if known(part.shape)] + [unknown])[0]
    require:
      - id: same-rank
        for: part in parts
        that: part.rank == len(first)
        else: "{part.shape} and {first} differ in rank"
      - id: other-axes
        for: part in parts[1:] for at in range(len(first))
        when: at != axis
        that: part.shape[at] == first[at]
        else: "{first} and {part.shape} are joined on axis {axis}, but have {first[at]} and {part.shape[at]} on another"
    return: with_size(first, axis, sum(part.shape[axis] for part in parts))

  joined_value(parts, axis):
    doc: The elements of tensors joined along an axis.
    return: >-
      [item for outer in range(prod(parts[0].shape[:axis])) for part in parts
       for item in part.value[outer * prod(part.shape[axis:]):(outer + 1) * prod(part.shape[axis:])]]

  window_count(size, taps, stride, dilation, padding):
    doc: How many whole windows fit on an axis; `padding` is that of both ends together. One at least must.
    let:
      reach: dilation * (taps - 1) + 1
    require:
      - id: window-fits
        that: size + padding >= reach
        else: a window of {reach} does not fit in a size of {size} with {padding} of padding
    return: (size + padding - reach) // stride + 1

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
