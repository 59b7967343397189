format: 1
dialect: com_microsoft

dtypes:
  quantized_integers: [bytes, int16, uint16, int4, uint4]

templates:
  # An heir gives `scale` and `zero_point`.
  linear_quantization:
    attrs:
      axis: {type: int, default: 1}
    require:
      - use: scale_fits(x, scale, axis, 0)
      - use: paired_with_scale(zero_point, scale)

  reordering:
    attrs: {order_input: int, order_output: int}
    require:
      - use: scalar_operand(scale_input, 'scale_input')

  block_floats:
    attrs:
      bfp_type: int
      block_dim: {type: int, default: -1}

ops:
  QuantizeLinear:
    extends: linear_quantization
    doc: ONNX's QuantizeLinear, with results of 16 and 4 bits at any opset.
    types: {T1: [float16, float32], T2: quantized_integers}
    inputs:
      x: T1
      y_scale: {type: T1, as: scale}
      y_zero_point: {type: T2, optional: true, as: zero_point}
    let:
      rounded: prim.round(widened(x / laid_against(x, scale, axis, 0)))
    data: {y_scale: {above: "0"}}
    outputs:
      y: {shape: x.shape, dtype: uint8 if zero_point is None else T2}
    compute:
      y: >-
        unsupported('it gives fewer than 8 bits') if y.dtype not in integers
        else saturated(rounded if zero_point is None else rounded + laid_against(x, prim.cast(zero_point, float32), axis, 0), y.dtype)
    examples:
      - {given: {x: "float32[n, 3]", y_scale: "float32[3]", y_zero_point: "uint16[3]"}, gives: ["uint16[n, 3]"]}
      - {given: {x: "float32[n, 3]", y_scale: "float32[2]"}, breaks: scale-size}

  DequantizeLinear:
    extends: linear_quantization
    doc: ONNX's DequantizeLinear, with inputs of 16 and 4 bits at any opset.
    types: {T1: [quantized_integers, int32], T2: [float16, float32]}
    inputs:
      x: T1
      x_scale: {type: T2, as: scale}
      x_zero_point: {type: T1, optional: true, as: zero_point}
    let:
      whole: prim.cast(x, float32)
      centred: whole if zero_point is None else whole - laid_against(x, prim.cast(zero_point, float32), axis, 0)
    outputs:
      y: {shape: x.shape, dtype: T2}
    compute:
      y: prim.cast(centred * laid_against(x, widened(scale), axis, 0), T2)
    examples:
      - {given: {x: "int16[4, n]", x_scale: "float32[4]", x_zero_point: "int16[4]", axis: 0}, gives: ["float32[4, n]"]}

  QuantizeWithOrder:
    extends: reordering
    doc: Quantises a matrix to int8, in one of cuBLASLt's orders.
    inputs: {input: [float16, float32], scale_input: float32}
    outputs:
      output: {shape: input.shape, dtype: int8}
    examples:
      - {given: {input: "float16[n, 32]", scale_input: "float32[]", order_input: 1, order_output: 2}, gives: ["int8[n, 32]"]}

  DequantizeWithOrder:
    extends: reordering
    doc: Dequantises a matrix of int8 that is in one of cuBLASLt's orders.
    inputs: {input: int8, scale_input: float32}
    attrs:
      to: {type: int, choices: [1, 10]}
    outputs:
      output: {shape: input.shape, dtype: element_type(to)}
    examples:
      - {given: {input: "int8[n, 32]", scale_input: "float32[]", order_input: 2, order_output: 1, to: 10}, gives: ["float16[n, 32]"]}

  QuantizeBFP:
    extends: block_floats
    doc: x as the bytes of a block floating-point format, whose number is the device's to choose, and its shape and strides.
    inputs: {x: scale_floats}
    outputs:
      y: {shape: "[unknown]", dtype: uint8}
      shape: {shape: "[x.rank]", dtype: int64, value: x.shape}
      strides: {shape: "[x.rank]", dtype: int64}
    flops: x.numel
    examples:
      - {given: {x: "float32[n, 8]", bfp_type: 0}, gives: ["uint8[-1]", "int64[2] = [n, 8]", "int64[2]"]}

  DequantizeBFP:
    extends: block_floats
    doc: The tensor that QuantizeBFP was given.
    inputs: {x: uint8, strides: int64}
    attrs:
      shape: {type: "list[int]", operand: int64}
      dtype: {type: int, default: 1, choices: [1, 10, 16]}
    operands: [x, shape, strides]
    outputs:
      y: {shape: valid_shape(shape), dtype: element_type(dtype)}
    examples:
      - {given: {x: "uint8[m]", shape: [n, 8], strides: "int64[2]", bfp_type: 0}, gives: ["float32[n, 8]"]}
