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

  addressed_sizes(data, indices, skipped):
    doc: The sizes that the coordinates on the last axis of the indices run over, after so many batch axes.
    require:
      - id: coordinate-count
        that: skipped + indices.shape[-1] <= data.rank
        else: "{indices} has more coordinates than {data} has axes to address"
    return: coordinate_sizes(data, indices, skipped)

templates:
  gathering_by_coordinates:
    inputs: {data: T, indices: int64}
    let:
      batch_dims: "0"
      sizes: addressed_sizes(data, indices, batch_dims)
      rest: data.shape[batch_dims + len(sizes):]
      batches: prod(data.shape[:batch_dims])
      rows: prim.reshape(flat_index(indices, sizes), [batches, prod(indices.shape[batch_dims:-1]), 1])
    require:
      - id: rank
        that: 0 <= batch_dims < data.rank and batch_dims < indices.rank
        else: "{data} and {indices} must both have an axis after their {batch_dims} batch axes"
      - id: batch-axes
        that: data.shape[:batch_dims] == indices.shape[:batch_dims]
        else: "{data.shape} and {indices.shape} differ in their first {batch_dims} axes"
      - id: no-coordinates
        that: indices.shape[-1] >= 1
        else: the last axis of {indices} holds no coordinate
    data:
      indices: {indexes: sizes}
    outputs:
      output:
        shape: indices.shape[:-1] + rest
        dtype: T
        value: >-
          [element(data, place[:batch_dims] + [element(indices, place + [k]) for k in range(len(sizes))] + inner)
           for place in positions(indices.shape[:-1]) for inner in positions(rest)]
          if tracked(data) and tracked(indices) else unknown
    compute:
      output: prim.reshape(prim.gather(prim.reshape(data, [batches, prod(sizes), prod(rest)]), rows, 1), output.shape)
    flops: "0"
