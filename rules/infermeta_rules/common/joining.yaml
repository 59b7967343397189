format: 1
dialect: common

helpers:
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

  stacked_along(parts, axis):
    doc: Tensors of one shape, joined along a new axis.
    return: prim.concat([prim.reshape(part, with_new_axes(part.shape, [axis])) for part in parts], axis)
