format: 1
dialect: com_microsoft

# Ops on quantised tensors that have one scale and one zero point each. An absent zero point is 0.
helpers:
  per_tensor(parameters):
    require:
      - use: "[scalar_operand(parameter, 'a scale or a zero point') for parameter in parameters]"

  all_scalars(parameters):
    doc: For some ops onnxruntime takes no vector of one element.
    require:
      - use: "[shaped_as('a scale or a zero point', parameter, []) for parameter in parameters]"

  dequantized(x, scale, zero_point):
    return: prim.cast(centred_operand(x, zero_point, -1), float32) * prim.reshape(scale, [])

  quantized(x, scale, zero_point, dtype):
    let:
      rounded: prim.round(x / prim.reshape(scale, []))
    return: saturated(rounded if zero_point is None else rounded + prim.cast(prim.reshape(zero_point, []), float32), dtype)

templates:
  # An heir gives `result`, in floats, from `x`.
  qlinear_unary:
    types: {T: bytes}
    inputs:
      X: T
      X_scale: float32
      X_zero_point: {type: T, optional: true}
      Y_scale: float32
      Y_zero_point: {type: T, optional: true}
    let:
      x: dequantized(X, X_scale, X_zero_point)
    require:
      - use: per_tensor([X_scale, X_zero_point, Y_scale, Y_zero_point])
    data: {X_scale: {above: "0"}, Y_scale: {above: "0"}}
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: quantized(result, Y_scale, Y_zero_point, T)

  # An heir gives `result`, in floats, from `a` and `b`. onnxruntime loads no node without their zero points.
  qlinear_binary:
    types: {T: bytes}
    inputs:
      A: T
      A_scale: float32
      A_zero_point: T
      B: T
      B_scale: float32
      B_zero_point: T
      C_scale: float32
      C_zero_point: {type: T, optional: true}
    let:
      a: dequantized(A, A_scale, A_zero_point)
      b: dequantized(B, B_scale, B_zero_point)
    require:
      - use: all_scalars([A_scale, A_zero_point, B_scale, B_zero_point, C_scale, C_zero_point])
    data: {C_scale: {above: "0"}}
    outputs:
      C: {shape: "broadcast(A.shape, B.shape)", dtype: T}
    compute:
      C: quantized(result, C_scale, C_zero_point, T)

  integer_reduction:
    types: {T: bytes}
    attrs: {axes: "list[int]", keepdims: bool}
    let:
      shape: reduced_shape(data.shape, axes_in(axes, data.rank) if axes else range(data.rank), keepdims)
    flops: data.numel

ops:
  QLinearAdd:
    extends: qlinear_binary
    doc: The sum of two quantised tensors, which broadcast, quantised anew.
    let: {result: a + b}
    examples:
      - given:
          {A: "uint8[n, 4]", A_scale: "float32[]", A_zero_point: "uint8[]", B: "uint8[4]", B_scale: "float32[]",
           B_zero_point: "uint8[]", C_scale: "float32[]"}
        gives: ["uint8[n, 4]"]

  QLinearMul:
    extends: qlinear_binary
    doc: The product of the elements of two quantised tensors, which broadcast, quantised anew.
    let: {result: a * b}
    examples:
      - given:
          {A: "int8[n, 4]", A_scale: "float32[]", A_zero_point: "int8[]", B: "int8[n, 1]", B_scale: "float32[]",
           B_zero_point: "int8[]", C_scale: "float32[]", C_zero_point: "int8[]"}
        gives: ["int8[n, 4]"]

  QLinearLeakyRelu:
    extends: qlinear_unary
    doc: LeakyRelu of a quantised tensor, quantised anew.
    attrs:
      alpha: {type: float, default: 0.01}
    let: {result: "prim.where(x < 0, alpha * x, x)"}
    examples:
      - {given: {X: "uint8[n, 4]", X_scale: "float32[]", Y_scale: "float32[]"}, gives: ["uint8[n, 4]"]}

  QLinearSigmoid:
    extends: qlinear_unary
    doc: The sigmoid of a quantised tensor, quantised anew.
    let: {result: prim.sigmoid(x)}
    examples:
      - {given: {X: "int8[n, 4]", X_scale: "float32[]", Y_scale: "float32[]"}, gives: ["int8[n, 4]"]}
      - {given: {X: "int8[n, 4]", X_scale: "float32[4]", Y_scale: "float32[]"}, breaks: not-scalar}

  QLinearSoftmax:
    doc: >-
      Softmax of a quantised tensor, as it is at that `opset`: before 13, over all the axes from `axis` on. As in
      onnxruntime, the result is multiplied by the whole part of 1 / y_scale.
    types: {T: bytes}
    inputs: {X: T, X_scale: float32, x_zero_point: {type: T, optional: true}, y_scale: float32, y_zero_point: T}
    attrs:
      axis: {type: int, default: -1}
      opset: int
    let:
      at: axis_in(axis, X.rank)
      lines: prim.reshape(dequantized(X, X_scale, None), X.shape if opset >= 13 else X.shape[:at] + [prod(X.shape[at:])])
      levels: prim.round(prim.softmax(lines, at) * prim.floor(1 / y_scale)) + prim.cast(y_zero_point, float32)
    require:
      - use: at
      - use: per_tensor([X_scale, x_zero_point, y_scale, y_zero_point])
    data: {X_scale: {above: "0"}, y_scale: {above: "0", below: "1"}}
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.reshape(saturated(levels, T), X.shape)
    examples:
      - given: {X: "uint8[n, 4]", X_scale: "float32[]", y_scale: "float32[]", y_zero_point: "uint8[]", opset: 13}
        gives: ["uint8[n, 4]"]

  QLinearWhere:
    doc: The quantised X where the condition holds and Y elsewhere, quantised anew. All three broadcast.
    types: {T: bytes}
    inputs:
      {condition: bool, X: T, x_scale: float32, x_zero_point: T, Y: T, y_scale: float32, y_zero_point: T, z_scale: float32,
       z_zero_point: T}
    require:
      - use: per_tensor([x_scale, x_zero_point, y_scale, y_zero_point, z_scale, z_zero_point])
    data: {z_scale: {above: "0"}}
    outputs:
      Z: {shape: "broadcast(condition.shape, X.shape, Y.shape)", dtype: T}
    compute:
      Z: >-
        quantized(prim.where(condition, dequantized(X, x_scale, x_zero_point), dequantized(Y, y_scale, y_zero_point)),
                  z_scale, z_zero_point, T)
    examples:
      - given:
          {condition: "bool[n, 1]", X: "uint8[4]", x_scale: "float32[]", x_zero_point: "uint8[]", Y: "uint8[]", y_scale: "float32[]",
           y_zero_point: "uint8[]", z_scale: "float32[]", z_zero_point: "uint8[]"}
        gives: ["uint8[n, 4]"]

  QLinearConcat:
    doc: Quantised tensors, joined along an axis and quantised anew. Each is followed by its scale and its zero point.
    types: {T8: bytes}
    inputs:
      Y_scale: float32
      Y_zero_point: T8
      inputs: {type: [bytes, float32], list: true}
    attrs: {axis: int}
    let:
      triples: "[inputs[start:start + 3] for start in range(0, len(inputs), 3)]"
      at: axis_in(axis, ([triple[0].rank for triple in triples if known(triple[0].rank)] + [unknown])[0])
    require:
      - id: input-count
        that: len(inputs) >= 3 and len(inputs) % 3 == 0
        else: "{len(inputs)} inputs are not tensors, each with a scale and a zero point"
      - id: input-dtypes
        for: triple in triples
        that: "[part.dtype for part in triple] == [T8, float32, T8]"
        raise: TypeError
        else: "{triple} is not a tensor of {T8} with its scale and its zero point"
      - use: per_tensor([Y_scale, Y_zero_point] + [part for triple in triples for part in triple[1:]])
    data: {Y_scale: {above: "0"}}
    outputs:
      Y: {shape: "joined_shape([triple[0] for triple in triples], at)", dtype: T8}
    compute:
      Y: prim.concat([quantized(dequantized(x, scale, zero), Y_scale, Y_zero_point, T8) for x, scale, zero in triples], at)
    examples:
      - given:
          {Y_scale: "float32[]", Y_zero_point: "uint8[]", axis: 1,
           inputs: ["uint8[n, 2]", "float32[]", "uint8[]", "uint8[n, 3]", "float32[]", "uint8[]"]}
        gives: ["uint8[n, 5]"]
      - {given: {Y_scale: "float32[]", Y_zero_point: "uint8[]", inputs: ["uint8[2]"], axis: 0}, breaks: input-count}
      - given: {Y_scale: "float32[]", Y_zero_point: "uint8[]", inputs: ["int8[2]", "float32[]", "int8[]"], axis: 0}
        breaks: input-dtypes

  QLinearReduceMean:
    extends: integer_reduction
    doc: The mean of a quantised tensor along the axes, quantised anew.
    inputs:
      data: T
      data_scale: float32
      data_zero_point: {type: T, optional: true}
      reduced_scale: float32
      reduced_zero_point: {type: T, optional: true}
    require:
      - use: per_tensor([data_scale, data_zero_point, reduced_scale, reduced_zero_point])
    outputs:
      reduced: {shape: shape, dtype: T}
    examples:
      - given: {data: "uint8[n, 4, 5]", data_scale: "float32[]", reduced_scale: "float32[]", axes: [-1], keepdims: true}
        gives: ["uint8[n, 4, 1]"]

  ReduceSumInteger:
    extends: integer_reduction
    doc: The sum of bytes along the axes, in 32 bits.
    inputs: {data: T}
    outputs:
      reduced: {shape: shape, dtype: uint32 if T == uint8 else int32}
    examples:
      - {given: {data: "int8[n, 4, 5]", axes: [1], keepdims: false}, gives: ["int32[n, 5]"]}

  MulInteger:
    doc: The product in int32 of the elements of A and B, each less its zero point. They broadcast.
    types: {T: bytes}
    inputs: {A: T, A_zero_point: {type: T, optional: true}, B: T, B_zero_point: {type: T, optional: true}}
    require:
      - use: per_tensor([A_zero_point, B_zero_point])
    outputs:
      C: {shape: "broadcast(A.shape, B.shape)", dtype: int32}
    examples:
      - {given: {A: "uint8[n, 1]", B: "uint8[4]"}, gives: ["int32[n, 4]"]}
