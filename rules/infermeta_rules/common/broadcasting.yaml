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
    return: broadcast(broadcast_all(shapes[:half]), broadcast_all(shapes[half:])) if half else shapes[0]
