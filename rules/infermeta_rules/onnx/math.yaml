format: 1
dialect: onnx

helpers:
  nearest_even(number):
    let:
      low: floor(number)
    return: low + int(number - low > 0.5 or (number - low == 0.5 and low % 2 == 1))

# Functions of one tensor. The specification names it X or input, and the number is the opset that adds bfloat16.
templates:
  of_x_22:
    extends: floats_22
    inputs: {X: T}
    let: {x: widened(X)}
    outputs:
      Y: {shape: X.shape, dtype: T}

  of_x_13:
    extends: of_x_22
    variants:
      - {since: 13, types: {T: floats}}

  of_input_22:
    extends: floats_22
    inputs: {input: T}
    outputs:
      output: {shape: input.shape, dtype: T}

  of_input_13:
    extends: of_input_22
    variants:
      - {since: 13, types: {T: floats}}

ops:
  Neg:
    extends: of_x_13
    doc: "-X."
    outputs:
      Y:
        shape: X.shape
        dtype: T
        value: "[-item for item in followed(X)]"
        extremes: "[-end for end in reversed(X.extremes)]"
    compute: {Y: -X}
    variants:
      - {since: 6, types: {T: [signed, ieee_floats]}}
      - {since: 13, types: {T: [signed, floats]}}
    examples:
      - given: {X: "int64[2] = [n, -2]"}
        gives: ["int64[2] = [-n, 2]"]

  Abs:
    extends: of_x_13
    doc: The magnitude of each element.
    data: {X: {nonzero: "True"}}
    outputs:
      Y:
        shape: X.shape
        dtype: T
        value: "[abs(item) for item in followed(X)]"
        extremes: >-
          X.extremes if X.extremes[0] >= 0 else [-end for end in reversed(X.extremes)] if X.extremes[1] <= 0 else unknown
    compute: {Y: prim.abs(X)}
    variants:
      - {since: 6, types: {T: numbers_1}}
      - {since: 13, types: {T: numbers}}
    examples:
      - given: {X: "int64[2] = [n, -2]"}
        gives: ["int64[2] = [n, 2]"]

  Sign:
    doc: "-1, 0 or 1, as an element is below, at or above 0."
    since: 9
    types: {T: numbers_1}
    inputs: {input: T}
    data: {input: {nonzero: "True"}}
    outputs:
      output:
        shape: input.shape
        dtype: T
        value: "[1 if item > 0 else -1 if item < 0 else item for item in followed(input)]"
    compute: {output: prim.sign(input)}
    variants:
      - {since: 13, types: {T: numbers}}
    examples:
      - given: {input: "int64[3] = [-4, 0, 4]"}
        gives: ["int64[3] = [-1, 0, 1]"]

  Reciprocal:
    extends: of_x_13
    doc: 1 / X.
    data: {X: {nonzero: "True"}}
    outputs:
      Y: {shape: X.shape, dtype: T, value: "[1 / item for item in followed(X)]"}
    compute: {Y: 1 / X}
    examples:
      - given: {X: "float32[1] = [4]"}
        gives: ["float32[1] = [0.25]"]

  Sqrt:
    extends: of_x_13
    doc: The square root of each element.
    data: {X: {above: "0"}}
    outputs:
      Y: {shape: X.shape, dtype: T, value: "[sqrt(item) for item in followed(X)]"}
    compute: {Y: prim.sqrt(X)}
    examples:
      - given: {X: "float32[] = [64]"}
        gives: ["float32[] = [8]"]

  Floor:
    extends: of_x_13
    doc: Each element, rounded down.
    outputs:
      Y: {shape: X.shape, dtype: T, value: "[floor(item) for item in followed(X)]"}
    compute: {Y: prim.floor(X)}
    examples:
      - given: {X: "float32[2] = [1.5, -1.5]"}
        gives: ["float32[2] = [1, -2]"]

  Ceil:
    extends: of_x_13
    doc: Each element, rounded up.
    outputs:
      Y: {shape: X.shape, dtype: T, value: "[ceil(item) for item in followed(X)]"}
    compute: {Y: prim.ceil(X)}
    examples:
      - given: {X: "float32[2] = [1.5, -1.5]"}
        gives: ["float32[2] = [2, -1]"]

  Round:
    extends: of_x_22
    doc: The nearest integer to each element; a half goes to the even one.
    since: 11
    outputs:
      Y: {shape: X.shape, dtype: T, value: "[nearest_even(item) for item in followed(X)]"}
    compute: {Y: prim.round(X)}
    examples:
      - given: {X: "float32[4] = [1.5, 2.5, -2.5, 2.75]"}
        gives: ["float32[4] = [2, 2, -2, 3]"]

  Erf:
    extends: of_input_13
    doc: The error function of each element.
    since: 9
    types: {T: numbers_1}
    compute:
      output: prim.cast(prim.erf(as_real(input)), T)
    variants:
      - {since: 13, types: {T: floats}}
    examples:
      - given: {input: "int32[n]"}
        gives: ["int32[n]"]
        version: 9

  Exp:
    extends: of_input_13
    doc: e to the power of each element.
    compute: {output: prim.exp(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Expm1:
    extends: of_input_22
    doc: exp(input) - 1, accurate near 0.
    since: 29
    compute: {output: prim.expm1(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Log:
    extends: of_input_13
    doc: The natural logarithm of each element.
    data: {input: {above: "0"}}
    compute: {output: prim.log(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Log1p:
    extends: of_input_22
    doc: log(1 + input), accurate near 0.
    since: 29
    data: {input: {above: "-1"}}
    compute: {output: prim.log1p(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Sin:
    extends: of_input_22
    doc: The sine of each element.
    since: 7
    compute: {output: prim.sin(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Cos:
    extends: of_input_22
    doc: The cosine of each element.
    since: 7
    compute: {output: prim.cos(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Tan:
    extends: of_input_22
    doc: The tangent of each element.
    since: 7
    data: {input: {above: "-1.5", below: "1.5"}}
    compute: {output: prim.tan(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Asin:
    extends: of_input_22
    doc: The inverse sine of each element.
    since: 7
    data: {input: {above: "-1", below: "1"}}
    compute: {output: prim.asin(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Acos:
    extends: of_input_22
    doc: The inverse cosine of each element.
    since: 7
    data: {input: {above: "-1", below: "1"}}
    compute: {output: prim.acos(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Atan:
    extends: of_input_22
    doc: The inverse tangent of each element.
    since: 7
    compute: {output: prim.atan(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Sinh:
    extends: of_input_22
    doc: The hyperbolic sine of each element.
    since: 9
    compute: {output: prim.sinh(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Cosh:
    extends: of_input_22
    doc: The hyperbolic cosine of each element.
    since: 9
    compute: {output: prim.cosh(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Tanh:
    extends: of_input_13
    doc: The hyperbolic tangent of each element.
    compute: {output: prim.tanh(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Asinh:
    extends: of_input_22
    doc: The inverse hyperbolic sine of each element.
    since: 9
    compute: {output: prim.asinh(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Acosh:
    extends: of_input_22
    doc: The inverse hyperbolic cosine of each element.
    since: 9
    data: {input: {above: "1"}}
    compute: {output: prim.acosh(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Atanh:
    extends: of_input_22
    doc: The inverse hyperbolic tangent of each element.
    since: 9
    data: {input: {above: "-1", below: "1"}}
    compute: {output: prim.atanh(input)}
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}
