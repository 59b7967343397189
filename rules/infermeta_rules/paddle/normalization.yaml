format: 1
dialect: paddle

helpers:
  channel_axis_of(x, data_format):
    return: x.rank - 1 if data_format == 'NHWC' else 1

  per_channel_shape(x, data_format):
    doc: The shape under which a vector with an entry for each channel broadcasts to x.
    return: axis_layout(x, channel_axis_of(x, data_format))

  norm_parameters(x, parameters, names, shape):
    doc: Each one that is given has the shape, and the dtype of x, or float32 beside a 16-bit x.
    require:
      - id: parameter-dtype
        for: parameter, name in zip(parameters, names)
        when: parameter is not None
        that: parameter.dtype == x.dtype or parameter.dtype == working_dtype(x.dtype)
        raise: TypeError
        else: "{name} is {parameter.dtype}, but x is {x.dtype}"
      - id: parameter-shape
        for: parameter, name in zip(parameters, names)
        when: parameter is not None
        that: parameter.shape == shape
        else: "{name} is {parameter.shape}, but must be {shape} for an x of {x.shape}"

  channel_ranks(x):
    require:
      - id: rank
        that: 2 <= x.rank <= 5
        else: x must have 2 to 5 axes, but is {x.shape}

templates:
  # Brings `samples` to mean 0 and variance 1 over `axes`.
  standardising:
    types: {T: floats}
    let:
      statistic: working_dtype(T)
      samples: widened(x)
      centre: mean_along(samples, axes)
      centred: samples - centre
      spread: mean_square(centred, axes)
      inverse_deviation: inverse_root(spread, epsilon)
      standard: centred * inverse_deviation

  standardising_samples:
    extends: standardising
    inputs:
      x: T
      scale: {type: floats, optional: true}
      bias: {type: floats, optional: true}

ops:
  layer_norm:
    extends: standardising_samples
    doc: >-
      Brings x to mean 0 and variance 1 over the axes from begin_norm_axis on, then scales and shifts it. The scale
      and the bias are flat. It also gives the mean and the variance that it found.
    attrs:
      epsilon: {type: float, default: 1.0e-5}
      begin_norm_axis: {type: int, default: 1}
    let:
      axes: range(begin_norm_axis, x.rank)
      outer: x.shape[:begin_norm_axis]
      inner: x.shape[begin_norm_axis:]
    require:
      - id: axis-range
        that: 0 < begin_norm_axis < x.rank
        else: begin_norm_axis is {begin_norm_axis}, but must name an axis of {x.shape} after the first
      - id: epsilon
        that: 0 <= epsilon <= stored(0.001, float32)
        else: epsilon is {epsilon}, which is not between 0 and 0.001
      - use: norm_parameters(x, [scale, bias], ['scale', 'bias'], [prod(inner)])
    outputs:
      out: {shape: x.shape, dtype: T}
      mean: {shape: outer, dtype: statistic}
      variance: {shape: outer, dtype: statistic}
    compute:
      out: prim.cast(scaled_and_shifted(standard, scale, bias, inner), T)
      mean: prim.reshape(centre, outer)
      variance: prim.reshape(spread, outer)
    examples:
      - given: {x: "float16[n, 2, 3]", scale: "float32[6]"}
        gives: ["float16[n, 2, 3]", "float32[n]", "float32[n]"]
      - {given: {x: "float32[2, 3]", begin_norm_axis: 0}, breaks: axis-range}
      - {given: {x: "float32[2, 3]", epsilon: 0.5}, breaks: epsilon}
      - {given: {x: "float32[1, 2, 3]", scale: "float32[2, 3]"}, breaks: parameter-shape}
      - {given: {x: "float32[2, 3]", bias: "float64[3]"}, breaks: parameter-dtype}

  rms_norm:
    doc: >-
      x over the root of its mean square on the last axes, whose sizes are normalized_shape, times the scale. It also
      gives the factor that it found.
    types: {T: floats}
    inputs:
      x: T
      scale: {type: floats, optional: true}
    attrs:
      normalized_shape: {type: "list[int]", default: []}
      epsilon: {type: float, default: 1.0e-5}
    let:
      inner: normalized_shape or x.shape[-1:]
      first: x.rank - len(inner)
      wide: widened(x)
      factor: inverse_rms(wide, range(first, x.rank), epsilon)
    require:
      - id: normalized-shape
        that: 1 <= len(inner) <= x.rank and x.shape[first:] == inner
        else: "{x.shape} does not end in the axes to normalise, {normalized_shape}"
      - use: norm_parameters(x, [scale], ['scale'], inner)
    outputs:
      y: {shape: x.shape, dtype: T}
      invvar: {shape: "x.shape[:first]", dtype: working_dtype(T)}
    compute:
      y: prim.cast(scaled_and_shifted(wide * factor, scale, None, inner), T)
      invvar: prim.reshape(factor, invvar.shape)
    examples:
      - given: {x: "float32[b, n, 8]", scale: "float32[8]", normalized_shape: [8]}
        gives: ["float32[b, n, 8]", "float32[b, n]"]
      - {given: {x: "float32[2, 8]", normalized_shape: [4]}, breaks: normalized-shape}

  norm:
    doc: x over its length along an axis. Outside a test it also gives that length, sqrt(sum(x * x) + epsilon).
    types: {T: floats}
    inputs: {x: T}
    attrs: {axis: int, epsilon: float, is_test: bool}
    let:
      at: axis_in(axis, x.rank)
      wide: widened(x)
      length: prim.sqrt(prim.reduce(wide * wide, [at], 'sum', True) + epsilon)
    require:
      - use: at
    data: {x: {nonzero: "True"}}
    outputs:
      out: {shape: x.shape, dtype: T}
      norm: {when: not is_test, shape: "with_size(x.shape, at, 1)", dtype: T}
    compute:
      out: prim.cast(wide / length, T)
      norm: prim.cast(length, T)
    examples:
      - {given: {x: "float32[n, 8]", axis: -1, epsilon: 0, is_test: false}, gives: ["float32[n, 8]", "float32[n, 1]"]}
      - {given: {x: "float32[n, 8]", axis: -1, epsilon: 0, is_test: true}, gives: ["float32[n, 8]", null]}
      - {given: {x: "float32[8]", axis: 1, epsilon: 0, is_test: true}, breaks: axis-range}

  batch_norm:
    extends: standardising
    doc: >-
      Standardises each channel, then scales and shifts it. A test, or use_global_stats, takes the given mean and
      variance. Training takes those of the batch, and moves the given ones toward them by 1 - momentum. The saved
      outputs are the mean and the inverse deviation that were used, and reserve_space is empty.
    aliases: [batch_norm_]
    inputs:
      x: T
      mean: floats
      variance: floats
      scale: {type: floats, optional: true}
      bias: {type: floats, optional: true}
    attrs:
      is_test: bool
      momentum: float
      epsilon: float
      data_format: {type: str, choices: [NCHW, NHWC]}
      use_global_stats: bool
      trainable_statistics: bool
    let:
      at: channel_axis_of(x, data_format)
      channels: "[x.shape[at]]"
      layout: per_channel_shape(x, data_format)
      axes: without_axes(range(x.rank), [at])
      frozen: use_global_stats or (is_test and not trainable_statistics)
      old_mean: widened(mean)
      old_variance: widened(variance)
      used_mean: old_mean if frozen else prim.reshape(centre, channels)
      used_variance: old_variance if frozen else prim.reshape(spread, channels)
      factor: inverse_root(used_variance, epsilon)
      gain: scaled_and_shifted(factor, scale, None, channels)
    require:
      - use: channel_ranks(x)
      - use: norm_parameters(x, [mean, variance, scale, bias], ['mean', 'variance', 'scale', 'bias'], channels)
    data: {variance: {above: "0"}}
    outputs:
      out: {shape: x.shape, dtype: T}
      mean_out: {shape: channels, dtype: statistic}
      variance_out: {shape: channels, dtype: statistic}
      saved_mean: {shape: channels, dtype: statistic}
      saved_variance: {shape: channels, dtype: statistic}
      reserve_space: {shape: "[0]", dtype: uint8}
    compute:
      out: prim.cast(scaled_and_shifted(samples - prim.reshape(used_mean, layout), gain, bias, layout), T)
      mean_out: old_mean if frozen else momentum * old_mean + (1 - momentum) * used_mean
      variance_out: old_variance if frozen else momentum * old_variance + (1 - momentum) * used_variance
      saved_mean: used_mean
      saved_variance: factor
      reserve_space: prim.full([0], 0, uint8)
    examples:
      - given:
          {x: "float32[n, h, 3]", mean: "float32[3]", variance: "float32[3]", is_test: true, momentum: 0.9,
           epsilon: 1.0e-5, data_format: NHWC, use_global_stats: true, trainable_statistics: false}
        gives: ["float32[n, h, 3]", "float32[3]", "float32[3]", "float32[3]", "float32[3]", "uint8[0]"]
      - given:
          {x: "float32[3]", mean: "float32[3]", variance: "float32[3]", is_test: true, momentum: 0.9,
           epsilon: 1.0e-5, data_format: NHWC, use_global_stats: true, trainable_statistics: false}
        breaks: rank

  instance_norm:
    extends: standardising_samples
    doc: >-
      Standardises each channel of each sample, then scales and shifts it. It also gives the means and the inverse
      deviations that it found.
    attrs:
      epsilon: {type: float, default: 1.0e-5}
    let:
      axes: range(2, x.rank)
      planes: "[x.shape[0] * x.shape[1]]"
    require:
      - use: channel_ranks(x)
      - use: norm_parameters(x, [scale, bias], ['scale', 'bias'], [x.shape[1]])
    outputs:
      y: {shape: x.shape, dtype: T}
      saved_mean: {shape: planes, dtype: statistic}
      saved_variance: {shape: planes, dtype: statistic}
    compute:
      y: prim.cast(scaled_and_shifted(standard, scale, bias, per_channel_shape(x, 'NCHW')), T)
      saved_mean: prim.reshape(centre, planes)
      saved_variance: prim.reshape(inverse_deviation, planes)
    examples:
      - given: {x: "float32[n, 3, h, w]", scale: "float32[3]"}
        gives: ["float32[n, 3, h, w]", "float32[3 * n]", "float32[3 * n]"]

  group_norm:
    extends: standardising_samples
    doc: >-
      Standardises each group of channels of each sample, then scales and shifts each channel. It also gives the
      means and the variances that it found.
    attrs:
      epsilon: {type: float, default: 1.0e-5}
      groups: {type: int, default: -1}
      data_format: {type: str, default: NCHW, choices: [NCHW, NHWC]}
    let:
      at: channel_axis_of(x, data_format)
      samples: prim.reshape(widened(x), x.shape[:at] + [groups, x.shape[at] // groups] + x.shape[at + 1:])
      axes: without_axes(range(x.rank + 1), [0, at])
      each_group: "[x.shape[0], groups]"
    require:
      - use: channel_ranks(x)
      - id: groups
        that: groups >= 1 and x.shape[at] % groups == 0
        else: "{x.shape[at]} channels cannot be cut into {groups} equal groups"
      - use: norm_parameters(x, [scale, bias], ['scale', 'bias'], [x.shape[at]])
    outputs:
      y: {shape: x.shape, dtype: T}
      mean: {shape: each_group, dtype: statistic}
      variance: {shape: each_group, dtype: statistic}
    compute:
      y: prim.cast(scaled_and_shifted(prim.reshape(standard, x.shape), scale, bias, per_channel_shape(x, data_format)), T)
      mean: prim.reshape(centre, each_group)
      variance: prim.reshape(spread, each_group)
    examples:
      - given: {x: "float32[n, 6, h]", groups: 2}
        gives: ["float32[n, 6, h]", "float32[n, 2]", "float32[n, 2]"]
      - {given: {x: "float32[1, 6, 2]", groups: 4}, breaks: groups}
      - {given: {x: "float32[1, 6, 2]", groups: 2, data_format: NCL}, breaks: data_format}
