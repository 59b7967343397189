format: 1
dialect: onnx

helpers:
  stash_dtype(code, allowed):
    doc: The dtype of the statistics.
    require:
      - id: stash-type
        that: element_type(code) in allowed
        raise: TypeError
        else: the statistics cannot be kept as {element_type(code)}
    return: element_type(code)

templates:
  trailing_norm:
    types: {T: floats}
    attrs:
      axis: {type: int, default: -1}
      epsilon: {type: float, default: 1e-5}
      stash_type: {type: int, default: 1}
    let:
      first: axis_in(axis, X.rank)
      axes: range(first, X.rank)
      statistics: X.shape[:first] + [1] * (X.rank - first)
    require:
      - use: first
      - use: spreads_to(scale.shape, X.shape)

  rms_norm:
    extends: trailing_norm
    types: {V: floats}
    inputs: {X: T, scale: V}
    require:
      - use: stash_dtype(stash_type, floats)
    outputs:
      Y: {shape: X.shape, dtype: V}
    compute:
      Y: prim.cast(prim.cast(widened(X) * inverse_rms(widened(X), axes, epsilon), widened(scale).dtype) * widened(scale), V)

ops:
  BatchNormalization:
    doc: >-
      Standardises each channel by the given mean and variance, then scales and shifts it. In training it uses the
      batch's own, and also gives the running ones, moved toward them.
    types: {T: ieee_floats}
    inputs: {X: T, scale: T, B: T, input_mean: T, input_var: T}
    attrs:
      epsilon: {type: float, default: 1e-5}
      momentum: {type: float, default: 0.9}
      spatial: {type: bool, default: true}
      is_test: {type: bool, default: false}
      output_count: {type: int, default: 1, counts_outputs: true}
    let:
      training_mode: output_count > 1 and not is_test
      by_channel: spatial or scale.rank == 1
      each: "[1] if X.rank == 1 else [X.shape[1]] if by_channel else X.shape[1:]"
      laid: ([1] + each + [1] * X.rank)[:X.rank]
      axes: "[0] + range(len(each) + 1, X.rank)"
      x: widened(X)
      given: "[prim.reshape(prim.cast(part, x.dtype), laid) for part in [scale, B, input_mean, input_var]]"
      mean: mean_along(x, axes) if training_mode else given[2]
      variance: mean_square(x - mean, axes) if training_mode else given[3]
    require:
      - id: rank
        that: X.rank >= 1
        else: the input must have a batch axis
      - id: channels
        for: part in [scale, B, input_mean, input_var]
        that: part.shape == each
        else: the input is {X.shape}, so its scale, bias, mean and variance must be {each}, not {part.shape}
    data: {input_var: {above: "0"}}
    outputs:
      Y: {shape: X.shape, dtype: T}
      running_mean: {when: training_mode, shape: input_mean.shape, dtype: input_mean.dtype}
      running_var: {when: training_mode, shape: input_var.shape, dtype: input_var.dtype}
      saved_mean: {when: training_mode, shape: input_mean.shape, dtype: T}
      saved_var: {when: training_mode, shape: input_var.shape, dtype: T}
    compute:
      Y: prim.cast((x - mean) * (given[0] / prim.sqrt(variance + epsilon)) + given[1], T)
      running_mean: prim.cast(prim.reshape(given[2] * momentum + mean * (1 - momentum), each), input_mean.dtype)
      running_var: prim.cast(prim.reshape(given[3] * momentum + variance * (1 - momentum), each), input_var.dtype)
      saved_mean: prim.cast(prim.reshape(mean, each), T)
      # onnxruntime and cuDNN save the inverse deviation under this name.
      saved_var: prim.cast(prim.reshape(inverse_root(variance, epsilon), each), T)
    variants:
      - {since: 7, attrs: {is_test: null}, let: {training_mode: output_count > 1, by_channel: spatial}}
      - {since: 9, attrs: {spatial: null}, let: {spatial: "True"}}
      - since: 14
        types: {T: floats, U: floats}
        inputs: {input_mean: U, input_var: U}
        attrs: {training_mode: {type: bool, default: false}}
        let: {training_mode: null}
        require:
          - id: training-outputs
            that: training_mode or output_count <= 1
            else: the running mean and variance are given only with training_mode
        outputs: {saved_mean: null, saved_var: null}
        compute: {saved_mean: null, saved_var: null}
      - since: 15
        types: {T1: floats}
        inputs: {scale: T1, B: T1}
    examples:
      - given: {X: "float16[n, 3, h]", scale: "float32[3]", B: "float32[3]", input_mean: "float32[3]", input_var: "float32[3]"}
        gives: ["float16[n, 3, h]", null, null]
      - given:
          {X: "float32[n]", scale: "float32[1]", B: "float32[1]", input_mean: "float64[1]", input_var: "float64[1]",
           training_mode: true}
        gives: ["float32[n]", "float64[1]", "float64[1]"]
      - given: {X: "float32[]", scale: "float32[1]", B: "float32[1]", input_mean: "float32[1]", input_var: "float32[1]"}
        breaks: rank
      - given: {X: "float32[2, 4]", scale: "float32[3]", B: "float32[3]", input_mean: "float32[3]", input_var: "float32[3]"}
        breaks: channels
      - given:
          {X: "float32[2]", scale: "float32[1]", B: "float32[1]", input_mean: "float32[1]", input_var: "float32[1]",
           output_count: 3}
        breaks: training-outputs

  InstanceNormalization:
    extends: floats_22
    doc: Standardises each channel of each sample, then scales and shifts it.
    inputs: {input: T, scale: T, B: T}
    attrs:
      epsilon: {type: float, default: 1e-5}
    require:
      - id: rank
        that: input.rank >= 3
        else: "{input} must have a batch, channels and at least one more axis"
      - use: shaped_as('the scale', scale, [input.shape[1]])
      - use: shaped_as('the bias', B, [input.shape[1]])
    outputs:
      output: {shape: input.shape, dtype: T}
    compute:
      output: >-
        prim.cast(scaled_and_shifted(standardised(widened(input), range(2, input.rank), epsilon), scale, B, axis_layout(input, 1)), T)
    examples:
      - given: {input: "float32[n, 3, w]", scale: "float32[3]", B: "float32[3]"}
        gives: ["float32[n, 3, w]"]
      - {given: {input: "float32[1, 3, 4]", scale: "float32[4]", B: "float32[3]"}, breaks: operand-shape}
      - {given: {input: "float32[1, 3]", scale: "float32[3]", B: "float32[3]"}, breaks: rank}

  GroupNormalization:
    doc: >-
      Standardises each group of channels of each sample, then scales and shifts each channel; before opset 21, each
      group.
    since: 18
    types: {T: floats}
    inputs: {X: T, scale: T, bias: T}
    attrs:
      epsilon: {type: float, default: 1e-5}
      num_groups: int
    let:
      parameters: num_groups
      groups: prim.reshape(widened(X), [X.shape[0], num_groups, X.shape[1] // num_groups * prod(X.shape[2:])])
      normal: standardised(groups, [2], epsilon)
    require:
      - use: has_channels(X)
      - id: groups
        that: num_groups >= 1 and X.shape[1] % num_groups == 0
        else: "{X.shape[1]} channels cannot be dealt to {num_groups} groups"
      - use: shaped_as('the scale', scale, [parameters])
      - use: shaped_as('the bias', bias, [parameters])
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.cast(prim.reshape(scaled_and_shifted(normal, scale, bias, axis_layout(normal, 1)), X.shape), T)
    variants:
      - since: 21
        attrs: {stash_type: {type: int, default: 1}}
        let: {parameters: "X.shape[1]"}
        require:
          - use: stash_dtype(stash_type, floats)
        compute:
          Y: prim.cast(scaled_and_shifted(prim.reshape(normal, X.shape), scale, bias, axis_layout(X, 1)), T)
    examples:
      - given: {X: "float32[n, 6, w]", scale: "float32[6]", bias: "float32[6]", num_groups: 2}
        gives: ["float32[n, 6, w]"]
      - given: {X: "float32[n, 6, w]", scale: "float32[2]", bias: "float32[2]", num_groups: 2}
        gives: ["float32[n, 6, w]"]
        version: 18
      - {given: {X: "float32[1, 6, 2]", scale: "float32[6]", bias: "float32[6]", num_groups: 4}, breaks: groups}

  LayerNormalization:
    extends: trailing_norm
    doc: >-
      Standardises X over the axes from `axis` on, then scales and shifts it. It also gives the statistics. Before
      opset 17 it is an op of onnxruntime's.
    types: {V: floats}
    inputs: {X: T, Scale: {type: V, as: scale}, B: {type: V, optional: true}}
    let:
      stash: stash_dtype(stash_type, floats)
      scaled: prim.cast(standardised(widened(X), axes, epsilon), widened(scale).dtype) * widened(scale)
    require:
      - use: None if B is None else spreads_to(B.shape, X.shape)
    outputs:
      Y: {shape: X.shape, dtype: scale.dtype}
      Mean: {shape: statistics, dtype: stash}
      InvStdDev: {shape: statistics, dtype: stash}
    compute:
      Y: prim.cast(scaled if B is None else scaled + widened(B), scale.dtype)
      Mean: prim.cast(mean_along(widened(X), axes), stash)
      InvStdDev: prim.cast(inverse_rms(centred(widened(X), axes), axes, epsilon), stash)
    variants:
      - since: 17
        types: {V: null}
        inputs: {Scale: {type: T, as: scale}, B: {type: T, optional: true}}
        let: {stash: "stash_dtype(stash_type, [float32, bfloat16])"}
        outputs: {Y: {shape: X.shape, dtype: T}}
    examples:
      - given: {X: "float16[n, 8]", Scale: "float32[8]"}
        gives: ["float32[n, 8]", "float32[n, 1]", "float32[n, 1]"]
        version: 12
      - given: {X: "float16[n, s, 8]", Scale: "float16[8]", B: "float16[8]"}
        gives: ["float16[n, s, 8]", "float32[n, s, 1]", "float32[n, s, 1]"]
      - {given: {X: "float32[2, 8]", Scale: "float32[4]"}, breaks: broadcast}
      - {given: {X: "float32[2, 8]", Scale: "float32[8]", axis: 2}, breaks: axis-range}
      - {given: {X: "float32[2, 8]", Scale: "float32[8]", stash_type: 7}, breaks: stash-type}

  RMSNormalization:
    extends: rms_norm
    doc: Divides X by its root mean square over the axes from `axis` on, then scales it.
    since: 23
    examples:
      - given: {X: "float32[n, s, 8]", scale: "float16[8]"}
        gives: ["float16[n, s, 8]"]

  SimplifiedLayerNormalization:
    extends: rms_norm
    doc: RMSNormalization as onnxruntime has it, at any opset. It also gives the inverse of the root mean square.
    require:
      - id: width
        that: not is_empty(X.shape[first:])
        else: "{X.shape} has no element from axis {axis} on"
    outputs:
      inv_std_var: {shape: statistics, dtype: "stash_dtype(stash_type, floats)"}
    compute:
      inv_std_var: prim.cast(inverse_rms(widened(X), axes, epsilon), inv_std_var.dtype)
    examples:
      - given: {X: "float16[n, s, 8]", scale: "float16[8]"}
        gives: ["float16[n, s, 8]", "float32[n, s, 1]"]
      - {given: {X: "float32[2, 0]", scale: "float32[0]"}, breaks: width}

  LpNormalization:
    extends: floats_22
    doc: Divides the input by its 1-norm or 2-norm along an axis. Where that is 0, so is the result.
    inputs: {input: T}
    attrs:
      axis: {type: int, default: -1}
      p: {type: int, default: 2, choices: [1, 2]}
    let:
      at: axis_in(axis, input.rank)
      norm: lp_norm(widened(input), [at], p, True)
    require:
      - use: at
    data: {input: {nonzero: "True"}}
    outputs:
      output: {shape: input.shape, dtype: T}
    compute:
      output: prim.cast(widened(input) / prim.where(norm == 0, inf, norm), T)
    examples:
      - given: {input: "float32[n, 8]", p: 1}
        gives: ["float32[n, 8]"]

  MeanVarianceNormalization:
    extends: floats_13
    doc: >-
      X less its mean, over its deviation plus epsilon. With no axes, the statistics are those of the whole tensor. Before
      opset 9 only onnxruntime has it.
    inputs: {X: T}
    attrs:
      across_channels: {type: bool, default: false}
      normalize_variance: {type: bool, default: true}
    let:
      axes: range(4) if across_channels else [0, 2, 3]
      epsilon: "1e-9"
      folded: axes_in(axes, X.rank) if axes else range(X.rank)
      offsets: centred(widened(X), folded)
    require:
      - use: folded
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.cast(offsets / (root_of_squares(mean_square(offsets, folded)) + epsilon) if normalize_variance else offsets, T)
    variants:
      - since: 9
        attrs: {across_channels: null, normalize_variance: null, axes: {type: "list[int]", default: [0, 2, 3]}}
        let: {axes: null, normalize_variance: "True"}
      - {since: 29, attrs: {epsilon: {type: float, default: 1e-9}}, let: {epsilon: null}}
    examples:
      - given: {X: "float32[n, 3, h, w]"}
        gives: ["float32[n, 3, h, w]"]
      - {given: {X: "float32[2, 3]"}, breaks: axis-range}

  LRN:
    extends: floats_13
    doc: Divides each element by a power of the squares that it and its neighbours across `size` channels add up to.
    inputs: {X: T}
    attrs:
      alpha: {type: float, default: 0.0001}
      beta: {type: float, default: 0.75}
      bias: {type: float, default: 1.0}
      size: int
    let:
      squares: prim.reshape(widened(X) * widened(X), [X.shape[0], 1, X.shape[1], prod(X.shape[2:])])
      nearby: pool_windows(squares, 0, squares.shape[2:], [size, 1], [1, 1], [1, 1], [(size - 1) // 2, 0])
      sums: prim.reshape(prim.reduce(nearby, [4, 5], 'sum'), X.shape)
    require:
      - use: has_channels(X)
      - id: positive
        that: size >= 1
        else: size is {size}, but must be 1 or more
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.cast(widened(X) / (bias + sums * alpha / size) ** beta, T)
    examples:
      - given: {X: "float32[n, 8, h, w]", size: 5}
        gives: ["float32[n, 8, h, w]"]
      - {given: {X: "float32[1, 8, 2, 2]", size: 0}, breaks: positive}
