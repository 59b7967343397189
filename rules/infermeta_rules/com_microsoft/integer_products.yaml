format: 1
dialect: com_microsoft

helpers:
  scale_of_product(scale, shape):
    doc: A scale in a shape that broadcasts to the product.
    require:
      - {when: not is_one_number(scale), use: "spreads_to(scale.shape, shape)"}
    return: prim.reshape(widened(scale), scale.shape if shape else [])

templates:
  # An heir gives `product`, in float32.
  dequantizing_product:
    let:
      shape: matmul_shape(A.shape, B.shape)
      columns: B.shape[-1] if B.rank > 1 else 1
    require:
      - use: shape
      - use: scale_of_product(b_scale, shape)
      - use: fits_matrix(B, b_zero_point, -2)
      - id: bias-size
        when: bias is not None
        that: bias.numel == columns
        else: the bias is {bias.shape}, but there are {columns} columns
    outputs:
      Y: {shape: shape, dtype: b_scale.dtype}
    compute:
      Y: prim.cast(product if bias is None else product + prim.reshape(widened(bias), [columns] if B.rank > 1 else []), Y.dtype)
    flops: 2 * Y.numel * A.shape[-1]

ops:
  DynamicQuantizeMatMul:
    extends: dequantizing_product
    doc: Quantises A as DynamicQuantizeLinear does, multiplies it by the quantised B, and gives floats, plus a bias.
    types: {T2: bytes}
    inputs:
      A: float32
      B: T2
      b_scale: float32
      b_zero_point: {type: T2, optional: true}
      bias: {type: float32, optional: true}
    let:
      product: dynamic_product(A, B, scale_of_product(b_scale, shape), b_zero_point)
    examples:
      - given: {A: "float32[b, s, 8]", B: "int8[8, 4]", b_scale: "float32[4]", b_zero_point: "int8[4]", bias: "float32[4]"}
        gives: ["float32[b, s, 4]"]
      - {given: {A: "float32[n, 8]", B: "int8[8, 4]", b_scale: "float32[8]"}, breaks: broadcast}
      - {given: {A: "float32[n, 8]", B: "int8[8, 4]", b_scale: "float32[]", bias: "float32[8]"}, breaks: bias-size}

  MatMulIntegerToFloat:
    extends: dequantizing_product
    doc: MatMulInteger as floats, times both scales, plus a bias. The scales broadcast to the result.
    types: {T1: bytes, T2: bytes, T3: [float16, float32]}
    inputs:
      A: T1
      B: T2
      a_scale: T3
      b_scale: T3
      a_zero_point: {type: T1, optional: true}
      b_zero_point: {type: T2, optional: true}
      bias: {type: T3, optional: true}
    let:
      product: >-
        prim.cast(integer_product(A, a_zero_point, B, b_zero_point), float32)
        * (scale_of_product(a_scale, shape) * scale_of_product(b_scale, shape))
    require:
      - use: scale_of_product(a_scale, shape)
      - use: scalar_operand(a_zero_point, 'a_zero_point')
    examples:
      - given: {A: "uint8[b, s, 8]", B: "int8[8, 4]", a_scale: "float32[]", b_scale: "float32[4]", a_zero_point: "uint8[]"}
        gives: ["float32[b, s, 4]"]

  QGemm:
    doc: >-
      Gemm of quantised matrices, with a C of int32 that is added before any scaling. The result is quantised if it has a
      zero point, and else is float32.
    types: {TA: bytes, TB: bytes, TY: bytes}
    inputs:
      A: TA
      a_scale: float32
      a_zero_point: TA
      B: TB
      b_scale: float32
      b_zero_point: TB
      C: {type: int32, optional: true}
      y_scale: {type: float32, optional: true}
      y_zero_point: {type: TY, optional: true}
    attrs:
      alpha: {type: float, default: 1.0}
      transA: {type: int, default: 0}
      transB: {type: int, default: 0}
    let:
      shape: gemm_shape(A, B, C, transA, transB)
      product: integer_product(transposed_if(A, transA), a_zero_point, transposed_if(B, transB), b_zero_point)
      gain: alpha * a_scale * b_scale if y_scale is None else alpha * a_scale * b_scale / y_scale
      scaled: prim.cast(product if C is None else product + C, float32) * gain
    require:
      - use: shape
      - use: "[one_or_each(single, 1) for single in [a_scale, a_zero_point, y_scale, y_zero_point]]"
      - use: one_or_each(b_scale, shape[1])
      - use: paired_with_scale(b_zero_point, b_scale)
    data: {y_scale: {above: "0"}}
    outputs:
      Y: {shape: shape, dtype: float32 if y_zero_point is None else TY}
    compute:
      Y: scaled if y_zero_point is None else saturated(prim.round(scaled) + prim.cast(y_zero_point, float32), TY)
    flops: 2 * Y.numel * A.shape[0 if transA else 1]
    examples:
      - given:
          {A: "uint8[n, 8]", a_scale: "float32[]", a_zero_point: "uint8[]", B: "int8[4, 8]", b_scale: "float32[4]",
           b_zero_point: "int8[4]", C: "int32[4]", y_scale: "float32[]", y_zero_point: "uint8[]", transB: 1}
        gives: ["uint8[n, 4]"]
      - given: {A: "int8[8, n]", a_scale: "float32[]", a_zero_point: "int8[]", B: "int8[8, 4]", b_scale: "float32[]",
                b_zero_point: "int8[]", transA: 1}
        gives: ["float32[n, 4]"]

  MatMulInteger16:
    doc: The product of 16-bit integers, summed in 32 bits. It is unsigned only if both operands are.
    types: {T1: [int16, uint16], T2: [int16, uint16]}
    inputs: {A: T1, B: T2}
    outputs:
      Y: {shape: "matmul_shape(A.shape, B.shape)", dtype: uint32 if T1 == uint16 and T2 == uint16 else int32}
    compute:
      Y: prim.cast(integer_product(A, None, B, None), Y.dtype)
    flops: 2 * Y.numel * A.shape[-1]
    examples:
      - {given: {A: "int16[b, n, 8]", B: "int16[8, 4]"}, gives: ["int32[b, n, 4]"]}

  QOrderedMatMul:
    doc: A product of int8 matrices in one of cuBLASLt's orders, plus a bias and C, quantised anew.
    inputs:
      A: int8
      scale_A: float32
      B: int8
      scale_B: float32
      scale_Y: float32
      bias: {type: float32, optional: true}
      C: {type: int8, optional: true}
      scale_C: {type: float32, optional: true}
    attrs: {order_A: int, order_B: int, order_Y: int}
    let:
      shape: matmul_shape(A.shape, B.shape)
    require:
      - use: shape
      - use: C is None or spreads_to(C.shape, shape)
    outputs:
      Y: {shape: shape, dtype: int8}
    flops: 2 * Y.numel * A.shape[-1]
    examples:
      - given:
          {A: "int8[b, n, 8]", scale_A: "float32[]", B: "int8[8, 4]", scale_B: "float32[]", scale_Y: "float32[]", order_A: 1,
           order_B: 0, order_Y: 1}
        gives: ["int8[b, n, 4]"]
