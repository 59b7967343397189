format: 1
dialect: paddle

# Released names that no shipped rule needs any more. They stay for the files of users.
helpers:
  soft_plus(x):
    return: softplus_of(x)

  exponential_below_zero(x, gain, width):
    return: elu_of(x, gain, x / width)

  running(x, at, function, exclusive, reverse):
    return: running_total(x, at, function, exclusive, reverse)

  stacked(parts, axis):
    return: stacked_along(parts, axis)

  shape_of_all(shapes):
    return: broadcast_all(shapes)

  element_pairs(x, y, shape):
    return: broadcast_pairs(x, y, shape)

  laid_out(parameter, shape):
    return: prim.reshape(widened(parameter), shape)

  reached_padding(sizes, counts, taps, strides, before):
    return: overhang(sizes, counts, taps, strides, [1] * len(sizes), before)

  cubic_weight(distance):
    return: tap_weight(distance, True, -0.75)

  copies_sizes(x, axes):
    return: not is_empty(x.shape)
