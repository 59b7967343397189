format: 1
dialect: onnx

dtypes:
  quantized_21: [bytes, int16, uint16, added_21]
  quantized_23: [quantized_21, float4_e2m1fn]
  quantized_25: [quantized_23, int2, uint2]
  quantized_28: [quantized_25, float6_e2m3fn, float6_e3m2fn]

templates:
  linear_quantization:
    since: 10
    let: {along: "0", block: "0"}
    require:
      - id: per-tensor
        that: is_one_number(scale)
        else: before opset 13 the scale is one number, not {scale.shape}
      - use: scale_fits(x, scale, along, block)
      - use: paired_with_scale(zero_point, scale)
    variants:
      - since: 13
        attrs:
          axis: {type: int, default: 1}
        let: {along: axis}
        drop: [per-tensor]
      - since: 21
        attrs:
          block_size: {type: int, default: 0}
        let: {block: block_size}

ops:
  QuantizeLinear:
    extends: linear_quantization
    doc: x / y_scale, rounded to the nearest even, plus the zero point, and held within the range of the result's dtype.
    types: {T1: [float32, int32], T2: float32, T3: bytes}
    inputs:
      x: T1
      y_scale: T2
      y_zero_point: {type: T3, optional: true}
    let:
      scale: y_scale
      zero_point: y_zero_point
      target: uint8 if y_zero_point is None else T3
      precise: y_scale.dtype
      working: float64 if precise == int32 else precise
      quotient: prim.cast(x, working) / laid_against(x, prim.cast(y_scale, working), along, block)
      rounded: prim.round(widened(quotient))
      moved: rounded if y_zero_point is None else rounded + laid_against(x, prim.cast(y_zero_point, rounded.dtype), along, block)
    data: {y_scale: {above: "0"}}
    outputs:
      y: {shape: x.shape, dtype: target}
    compute:
      y: saturated(moved, target) if target in integers and working in floats else unsupported('it gives floats of 8 bits, or fewer than 8 bits')
    variants:
      - since: 19
        types: {T1: [scale_floats, int32], T2: null, T3: [bytes, float8s]}
        inputs: {y_scale: T1}
        attrs:
          saturate: {type: bool, default: true}
      - since: 21
        types: {T3: quantized_21}
        attrs:
          output_dtype: {type: int, default: 0}
        let:
          target: element_type(output_dtype) if output_dtype else uint8 if y_zero_point is None else T3
          targets: quantized_21
        require:
          - id: output-dtype
            that: target in targets if y_zero_point is None else target == T3
            raise: TypeError
            else: output_dtype is {target}, which is {'no quantized dtype' if y_zero_point is None else 'not that of the zero point'}
      - since: 23
        types: {T2: [scale_floats, int32], T3: quantized_23}
        inputs: {y_scale: T2}
        attrs:
          precision: {type: int, default: 0, choices: [0, 1, 10, 11, 16]}
        let:
          precise: element_type(precision) if precision else T2
          targets: quantized_23
      - {since: 24, types: {T2: [scale_floats, int32, float8_e8m0fnu]}}
      - {since: 25, types: {T3: quantized_25}, let: {targets: quantized_25}}
      - {since: 28, types: {T3: quantized_28}, let: {targets: quantized_28}}
    examples:
      - given: {x: "float32[n, 3]", y_scale: "float32[]"}
        gives: ["uint8[n, 3]"]
      - given: {x: "float32[n, 5]", y_scale: "float32[n, 3]", block_size: 2, output_dtype: 22}
        gives: ["int4[n, 5]"]
      - {given: {x: "float32[n, 3]", y_scale: "float32[3]"}, breaks: per-tensor, version: 10}
      - {given: {x: "float32[n, 3]", y_scale: "float32[]", block_size: -1}, breaks: block-size}
      - {given: {x: "float32[2, 3]", y_scale: "float32[2, 3]"}, breaks: scale-rank}
      - {given: {x: "float32[n, 3]", y_scale: "float32[2]"}, breaks: scale-size}
      - {given: {x: "float32[2, 5]", y_scale: "float32[2, 2]", block_size: 2}, breaks: block-count}
      - {given: {x: "float32[n, 3]", y_scale: "float32[3]", y_zero_point: "int8[]"}, breaks: zero-point-shape}
      - {given: {x: "float32[n]", y_scale: "float32[]", y_zero_point: "int8[]", output_dtype: 2}, breaks: output-dtype}

  DequantizeLinear:
    extends: linear_quantization
    doc: (x - x_zero_point) * x_scale.
    types: {T1: [bytes, int32], T2: float32}
    inputs:
      x: T1
      x_scale: T2
      x_zero_point: {type: T1, optional: true}
    let:
      scale: x_scale
      zero_point: x_zero_point
      target: T2
      whole: prim.cast(x, float32)
      centred: whole if x_zero_point is None else whole - laid_against(x, prim.cast(x_zero_point, float32), along, block)
    outputs:
      y: {shape: x.shape, dtype: target}
    compute:
      y: prim.cast(centred * laid_against(x, prim.cast(x_scale, float32), along, block), target)
    variants:
      - {since: 19, types: {T1: [bytes, int32, float8s], T2: scale_floats}}
      - {since: 21, types: {T1: [quantized_21, int32]}}
      - since: 23
        types: {T1: [quantized_23, int32]}
        attrs:
          output_dtype: {type: int, default: 0}
        let: {target: element_type(output_dtype) if output_dtype else T2}
        require:
          - id: output-dtype
            that: target in scale_floats
            raise: TypeError
            else: the result would be {target}; output_dtype must name float16, bfloat16 or float32
      - {since: 24, types: {T2: [scale_floats, float8_e8m0fnu]}}
      - {since: 25, types: {T1: [quantized_25, int32]}}
      - {since: 28, types: {T1: [quantized_28, int32]}}
    examples:
      - given: {x: "int8[4, n]", x_scale: "float16[4]", x_zero_point: "int8[4]", axis: 0}
        gives: ["float16[4, n]"]
      - {given: {x: "int8[n]", x_scale: "float32[]", output_dtype: 7}, breaks: output-dtype}

  DynamicQuantizeLinear:
    doc: x as uint8, with the scale and zero point that just cover its elements and 0.
    since: 11
    inputs: {x: float32}
    let:
      parts: dynamically_quantized(x)
    outputs:
      y: {shape: x.shape, dtype: uint8}
      y_scale: {shape: "[]", dtype: float32}
      y_zero_point: {shape: "[]", dtype: uint8}
    compute:
      y: parts[0]
      y_scale: parts[1]
      y_zero_point: parts[2]
    examples:
      - given: {x: "float32[n, 4]"}
        gives: ["uint8[n, 4]", "float32[]", "uint8[]"]

  MatMulInteger:
    doc: The product of A and B in int32, each less its zero point. A may have one for each row, and B for each column.
    since: 10
    types: {T1: bytes, T2: bytes}
    inputs:
      A: T1
      B: T2
      a_zero_point: {type: T1, optional: true}
      b_zero_point: {type: T2, optional: true}
    let:
      shape: matmul_shape(A.shape, B.shape)
    require:
      - use: shape
      - use: fits_matrix(A, a_zero_point, -1)
      - use: fits_matrix(B, b_zero_point, -2)
    outputs:
      Y: {shape: shape, dtype: int32}
    compute:
      Y: integer_product(A, a_zero_point, B, b_zero_point)
    flops: 2 * Y.numel * A.shape[-1]
    examples:
      - given: {A: "uint8[b, n, 8]", B: "int8[8, 4]", a_zero_point: "uint8[]", b_zero_point: "int8[4]"}
        gives: ["int32[b, n, 4]"]
      - {given: {A: "uint8[n, 8]", B: "int8[8, 4]", b_zero_point: "int8[8]"}, breaks: parameter-shape}

  QLinearMatMul:
    doc: The product of two quantized tensors, quantized anew.
    since: 10
    types: {TS: float32, T1: bytes, T2: bytes, T3: bytes}
    inputs: {a: T1, a_scale: TS, a_zero_point: T1, b: T2, b_scale: TS, b_zero_point: T2, y_scale: TS, y_zero_point: T3}
    let:
      shape: matmul_shape(a.shape, b.shape)
      # With the axes that a 1-D operand would leave out, so that scales line up with rows and columns.
      whole: matmul_shape(padded_shape(a.shape, 2), b.shape if b.rank > 1 else b.shape + [1])
      product: prim.reshape(integer_product(a, a_zero_point, b, b_zero_point), whole)
      factor: >-
        laid_on_matrix(a, widened(a_scale), -1) * laid_on_matrix(b, widened(b_scale), -2)
        / widened(scalar_operand(y_scale, 'y_scale'))
      moved: prim.round(prim.cast(product, float32) * factor) + prim.cast(prim.reshape(y_zero_point, []), float32)
    require:
      - use: shape
      - use: "[fits_matrix(a, a_scale, -1), fits_matrix(b, b_scale, -2), scalar_operand(y_scale, 'y_scale')]"
      - use: >-
          [paired_with_scale(a_zero_point, a_scale), paired_with_scale(b_zero_point, b_scale),
           paired_with_scale(y_zero_point, y_scale)]
    data: {y_scale: {above: "0"}}
    outputs:
      y: {shape: shape, dtype: T3}
    compute:
      y: prim.reshape(saturated(moved, T3), shape) if all(dtype in bytes for dtype in [T1, T2, T3]) else unsupported('floats of 8 bits')
    flops: 2 * y.numel * a.shape[-1]
    variants:
      - since: 21
        types: {TS: scale_floats, T1: [bytes, float8s], T2: [bytes, float8s], T3: [bytes, float8s]}
    examples:
      - given:
          {a: "uint8[n, 8]", a_scale: "float32[]", a_zero_point: "uint8[]", b: "int8[8, 4]", b_scale: "float32[4]",
           b_zero_point: "int8[4]", y_scale: "float32[1]", y_zero_point: "uint8[1]"}
        gives: ["uint8[n, 4]"]
