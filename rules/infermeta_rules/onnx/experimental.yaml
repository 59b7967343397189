format: 1
dialect: onnx

# Experimental ops that ONNX has dropped. onnxruntime still takes them before opset 10.
templates:
  experimental:
    until: 9
    types: {T: ieee_floats}

  experimental_map:
    extends: experimental
    inputs: {input: T}
    outputs:
      output: {shape: input.shape, dtype: T}

ops:
  Affine:
    extends: experimental
    doc: alpha * X + beta.
    inputs: {X: T}
    attrs:
      alpha: {type: float, default: 1.0}
      beta: {type: float, default: 0.0}
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.cast(named_activation(widened(X), 'Affine', [alpha, beta]), T)
    examples:
      - {given: {X: "float32[n]", beta: 2}, gives: ["float32[n]"]}

  ParametricSoftplus:
    extends: Affine
    doc: alpha * log(1 + exp(beta * X)).
    attrs: {alpha: float, beta: float}
    compute:
      Y: prim.cast(named_activation(widened(X), 'ParametricSoftplus', [alpha, beta]), T)
    examples:
      - {given: {X: "float32[n]", alpha: 2, beta: 0.5}, gives: ["float32[n]"]}

  ScaledTanh:
    extends: experimental_map
    doc: alpha * tanh(beta * input).
    attrs: {alpha: float, beta: float}
    compute:
      output: prim.cast(named_activation(widened(input), 'ScaledTanh', [alpha, beta]), T)
    examples:
      - {given: {input: "float32[n]", alpha: 2, beta: 0.5}, gives: ["float32[n]"]}

  Scale:
    extends: experimental_map
    doc: The input times a number.
    attrs:
      scale: {type: float, default: 1.0}
    compute: {output: input * scale}
    examples:
      - {given: {input: "float32[n]", scale: 2}, gives: ["float32[n]"]}

  ImageScaler:
    extends: experimental_map
    doc: Images times a number, plus a bias for each channel.
    attrs:
      bias: "list[float]"
      scale: {type: float, default: 1.0}
    require:
      - id: rank
        that: input.rank == 4
        else: the input is {input.shape}, but must have 4 axes
      - id: bias-count
        that: len(bias) == input.shape[1]
        else: there are {len(bias)} biases for {input.shape[1]} channels
    compute:
      output: prim.cast(with_channel_bias(widened(input) * scale, literal(bias, [len(bias)], float32)), T)
    examples:
      - {given: {input: "float32[n, 3, h, w]", bias: [1, 2, 3]}, gives: ["float32[n, 3, h, w]"]}
      - {given: {input: "float32[n, 3]", bias: [1, 2, 3]}, breaks: rank}
      - {given: {input: "float32[n, 3, h, w]", bias: [1]}, breaks: bias-count}

  Crop:
    extends: experimental_map
    doc: Images without their `border`, which is left, top, right and bottom. `scale` is the height and width to keep.
    attrs:
      border: "list[int]"
      scale: {type: "list[int]", default: null}
    let:
      corner: "[border[1], border[0]]"
      inner: "[input.shape[2] - border[1] - border[3], input.shape[3] - border[0] - border[2]]"
      kept: scale if scale else inner
    require:
      - id: rank
        that: input.rank == 4 and len(border) == 4 and len(kept) == 2
        else: the input {input.shape} needs 4 axes, the border {border} 4 sizes, and a scale 2
      - id: in-bounds
        that: min(border + inner + kept) >= 0 and all(corner[at] + kept[at] <= input.shape[at + 2] for at in range(2))
        else: the border {border} and a size of {kept} do not fit in {input.shape}
    outputs:
      output: {shape: "[input.shape[0], input.shape[1]] + kept", dtype: T}
    compute:
      output: prim.slice(input, [0, 0] + corner, output.shape, [1] * 4)
    flops: "0"
    examples:
      - {given: {input: "float32[n, 3, h, w]", border: [1, 2, 3, 4]}, gives: ["float32[n, 3, h - 6, w - 4]"]}
      - {given: {input: "float32[n, 3, h, w]", border: [1, 2]}, breaks: rank}
      - {given: {input: "float32[n, 3, 4, 4]", border: [1, 1, 0, 0], scale: [4, 2]}, breaks: in-bounds}

  DynamicSlice:
    extends: slicing
    doc: Slice, whose bounds and axes are inputs.
    until: 9
    types: {T: tensors_1}
    operands: [data, starts, ends, axes]
    examples:
      - {given: {data: "float32[n, 10]", starts: "int64[1] = [2]", ends: "int64[1] = [-1]", axes: [1]}, gives: ["float32[n, 7]"]}

  GRUUnit:
    extends: experimental
    doc: One step of a GRU, from the sums of its three gates.
    inputs: {hidden_prev: T, gates: T, seq_lengths: T, t: T}
    attrs:
      drop_states: {type: bool, default: false}
    require:
      - id: gate-shape
        that: hidden_prev.rank >= 1 and gates.shape == hidden_prev.shape[:-1] + [3 * hidden_prev.shape[-1]]
        else: the gates are {gates.shape}, but must hold three for each element of {hidden_prev.shape}
    outputs:
      hidden: {shape: hidden_prev.shape, dtype: T}
    examples:
      - given: {hidden_prev: "float32[1, n, 4]", gates: "float32[1, n, 12]", seq_lengths: "float32[n]", t: "float32[1]"}
        gives: ["float32[1, n, 4]"]
      - given: {hidden_prev: "float32[1, n, 4]", gates: "float32[1, n, 8]", seq_lengths: "float32[n]", t: "float32[1]"}
        breaks: gate-shape

  GivenTensorFill:
    extends: experimental
    doc: A tensor of the given values. Its shape is the attribute `shape`, or else that of the input and `extra_shape`.
    inputs: {like: {type: T, optional: true}}
    attrs:
      extra_shape: {type: "list[int]", default: []}
      input_as_shape: {type: bool, default: false}
      shape: {type: "list[int]", default: null}
      values: {type: "list[float]", default: null}
    outputs:
      X:
        shape: valid_shape(shape if shape is not None else unknown if input_as_shape or like is None else like.shape + extra_shape)
        dtype: float32 if like is None else T
    flops: "0"
    examples:
      - {given: {like: "float32[n]", extra_shape: [2]}, gives: ["float32[n, 2]"]}
