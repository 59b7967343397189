format: 1
dialect: common

helpers:
  padded_shape(shape, rank):
    doc: The shape with leading 1s, up to the rank.
    return: "[1] * (rank - len(shape)) + shape"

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

  broadcast_all(shapes):
    let:
      half: len(shapes) // 2
    return: broadcast(broadcast_all(shapes[:half]), broadcast_all(shapes[half:])) if half else (shapes + [[]])[0]

  broadcast_pairs(x, y, shape):
    doc: For each position of the shape, the elements that x and y have there.
    return: zip(spread(x, shape), spread(y, shape))

  axis_layout(x, axis):
    doc: The shape under which a vector with an entry for each position of the axis broadcasts to x.
    return: with_size([1] * x.rank, axis, x.shape[axis])
