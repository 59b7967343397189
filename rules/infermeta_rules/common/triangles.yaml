format: 1
dialect: common

helpers:
  diagonal_offsets(shape):
    doc: For each element of the last two axes, its column less its row.
    return: prim.iota_along(shape, -1) - prim.iota_along(shape, -2)

  triangle_fits(x, diagonal):
    require:
      - id: rank
        that: x.rank >= 2
        else: "{x} holds no matrix"
      - {when: diagonal is not None, use: holds_one_number(diagonal)}

  triangle_of(x, diagonal, upper):
    doc: The part of each matrix on and above a diagonal, or on and below it, with 0 for the rest. None is the main one.
    let:
      above: diagonal_offsets(x.shape) if diagonal is None else diagonal_offsets(x.shape) - diagonal
    return: prim.where(above >= 0 if upper else above <= 0, x, prim.full([], 0, x.dtype))
