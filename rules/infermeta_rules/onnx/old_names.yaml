format: 1
dialect: onnx

# Released names that no shipped rule needs any more. They stay for the files of users.
helpers:
  exponential_unit(x, alpha, rate):
    return: elu_of(x, alpha, x * rate)

  running(x, axis, function, exclusive, reverse):
    return: running_total(x, axis, function, exclusive, reverse)

  stacked(items, axis):
    return: stacked_along(items, axis)

  part_value(x, axis, start, shape):
    return: sliced_value(x, with_size([0] * x.rank, axis, start), shape, [1] * x.rank) if tracked(x) else unknown

  scaled_channels(x, scale, bias):
    return: with_channel_bias(x * per_channel(prim.cast(scale, x.dtype), x.rank), bias)

  one_number(x, name):
    return: scalar_operand(x, name)
