format: 1
dialect: common

helpers:
  indexable(x, axis, index):
    doc: An empty axis has no valid position, so only an empty index may address it.
    require:
      - id: empty-axis
        that: x.shape[axis] > 0 or is_empty(index.shape)
        raise: IndexError
        else: axis {axis} of {x} is empty, so no index is in range

  counted_from_front(index, size):
    doc: The index as int64, with each negative entry put out of range. An int32 could not hold every size.
    return: from_front_only(prim.cast(index, int64), size)

  checked_below(counts, limit):
    doc: The counts, but a run that needs them stops unless 0 <= count < limit. For those that address no tensor themselves.
    return: counts + prim.take(prim.full([limit], 0, counts.dtype), counted_from_front(counts, limit), 0)

  coordinate_sizes(x, index, skipped):
    doc: The sizes that the coordinates on the last axis of the index run over, after so many batch axes of x.
    let:
      end: skipped + index.shape[-1]
    require:
      - use: "[indexable(x, at, index) if at < end else None for at in range(skipped, x.rank)]"
    return: x.shape[skipped:end]

  fits_other_axes(x, index, axis):
    doc: There is one index for each element, so on the other axes they cannot outnumber those of x. The ranks are equal.
    require:
      - id: other-axes
        for: at in range(x.rank)
        when: at != axis
        that: index.shape[at] <= x.shape[at]
        else: "{index.shape} goes beyond {x.shape} on axis {at}"

  corner(x, shape):
    return: prim.slice(x, [0] * x.rank, shape, [1] * x.rank)

  addressed_corner(data, indices, axis):
    doc: The part of the data that the indices cover on the other axes.
    return: corner(data, with_size(indices.shape, axis, data.shape[axis]))
