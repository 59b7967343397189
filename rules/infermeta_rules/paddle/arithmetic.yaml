format: 1
dialect: paddle

helpers:
  sum_extremes(x, y, sign):
    doc: The extremes of x + sign * y. They are sure to occur only where one operand is a single number.
    let:
      added: y.extremes if sign > 0 else [-end for end in reversed(y.extremes)]
    return: "[a + b for a, b in zip(x.extremes, added)] if x.numel == 1 or y.numel == 1 else unknown"

  scaled_extremes(extremes, factor):
    return: "[end * factor for end in (extremes if factor >= 0 else reversed(extremes))]"

templates:
  dividing:
    extends: promoting_numbers
    data: {y: {nonzero: "True"}}

  dividing_whole:
    extends: dividing
    let:
      divisor: right if common in inexact or fixed(y) else stopping_at(right == 0, right, 'an integer is divided by 0')
    require:
      - id: zero-divisor
        when: common in integers and tracked(y)
        that: 0 not in right.value or is_empty(shape)
        else: an integer is divided by 0

ops:
  add:
    extends: promoting
    doc: >-
      x + y, broadcast; `or` for bools. Floats of two widths give the wider, and a complex number mixes with anything.
      Other dtypes mix only through a 0-D operand, which yields to a larger operand of its own kind.
    aliases: [add_]
    inputs: {x: numbers_or_bool, y: numbers_or_bool}
    outputs:
      out: {shape: shape, dtype: common, value: "[a + b for a, b in pairs]", extremes: "sum_extremes(left, right, 1)"}
    compute: {out: left + right}
    examples:
      - {given: {x: "float32[n, 1]", y: "float32[3]"}, gives: ["float32[n, 3]"]}
      - {given: {x: "float32[2]", y: "float64[2]"}, gives: ["float64[2]"]}
      - {given: {x: "float16[2]", y: "bfloat16[2]"}, gives: ["float32[2]"]}
      - {given: {x: "float32[2]", y: "float64[]"}, gives: ["float32[2]"]}
      - {given: {x: "int32[2]", y: "float64[]"}, gives: ["float64[2]"]}
      - {given: {x: "complex64[2]", y: "float64[]"}, gives: ["complex128[2]"]}
      - {given: {x: "complex64[2]", y: "complex128[]"}, gives: ["complex64[2]"]}
      - {given: {x: "int32[]", y: "int64[]"}, gives: ["int64[]"]}
      - {given: {x: "int64[2] = [1, 2]", y: "int64[] = [3]"}, gives: ["int64[2] = [4, 5]"]}
      - {given: {x: "int32[2]", y: "int64[2]"}, breaks: promotion}
      - {given: {x: "float32[2]", y: "float32[0]"}, breaks: broadcast}

  subtract:
    extends: promoting_numbers
    doc: x - y, broadcast and promoted as in add.
    aliases: [subtract_]
    inputs: {x: numbers_or_bool, y: numbers_or_bool}
    outputs:
      out: {shape: shape, dtype: common, value: "[a - b for a, b in pairs]", extremes: "sum_extremes(left, right, -1)"}
    compute: {out: left - right}
    examples:
      - {given: {x: "float32[a, 1]", y: "float32[1, b]"}, gives: ["float32[a, b]"]}
      - {given: {x: "bool[2]", y: "bool[2]"}, breaks: dtype}

  multiply:
    extends: promoting
    doc: x * y, broadcast and promoted as in add; `and` for bools.
    aliases: [multiply_]
    inputs: {x: numbers_or_bool, y: numbers_or_bool}
    outputs:
      out:
        shape: shape
        dtype: common
        value: "[a * b for a, b in pairs]"
        extremes: >-
          scaled_extremes(left.extremes, right.value[0]) if y.numel == 1
          else scaled_extremes(right.extremes, left.value[0]) if x.numel == 1 else unknown
    compute: {out: left * right}
    examples:
      - {given: {x: "int64[2] = [2, 3]", y: "int64[1] = [4]"}, gives: ["int64[2] = [8, 12]"]}

  divide:
    extends: dividing
    doc: x / y, broadcast and promoted as in add. Integers give float32.
    aliases: [divide_]
    inputs: {x: numbers_or_bool, y: numbers_or_bool}
    let:
      mixed: x.dtype if x.dtype == y.dtype else promoted_with_scalars(x, y)
      common: float32 if mixed in integers else mixed
    outputs:
      out: {shape: shape, dtype: common, value: "[a / b for a, b in pairs]"}
    compute: {out: left / right}
    examples:
      - {given: {x: "int64[n]", y: "int64[n]"}, gives: ["float32[n]"]}
      - {given: {x: "float64[2]", y: "int32[]"}, gives: ["float64[2]"]}

  floor_divide:
    extends: dividing_whole
    doc: x / y, rounded down. An integer divisor of 0 is an error. A 0-D operand mixes with anything, but never yields.
    aliases: [floor_divide_]
    let:
      common: >-
        x.dtype if x.dtype == y.dtype else promoted_floats(x, y) if x.rank > 0 and y.rank > 0
        else wider_dtype(x.dtype, y.dtype)
    outputs:
      out: {shape: shape, dtype: common, value: "[a // b for a, b in pairs] if common in integers else unknown"}
    compute: {out: left // divisor}
    examples:
      - {given: {x: "int64[2] = [7, -7]", y: "int64[] = [2]"}, gives: ["int64[2] = [3, -4]"]}
      - {given: {x: "int32[2]", y: "int64[]"}, gives: ["int64[2]"]}
      - {given: {x: "int64[2]", y: "int64[] = [0]"}, breaks: zero-divisor}

  trunc_divide:
    extends: dividing_whole
    doc: x / y, rounded toward 0. An integer divisor of 0 is an error.
    aliases: [trunc_divide_]
    compute:
      out: prim.trunc(left / right) if common in floats else left / divisor
    examples:
      - {given: {x: "int32[n, 2]", y: "int32[2]"}, gives: ["int32[n, 2]"]}

  remainder:
    extends: dividing_whole
    doc: >-
      What floor_divide leaves; it has the sign of y. An integer divisor of 0 is an error. For complex numbers, each
      part of the quotient is rounded to the nearest integer.
    aliases: [remainder_]
    inputs: {x: numbers_or_bool, y: numbers_or_bool}
    let:
      parts: prim.as_real(left / right)
      nearest: prim.as_complex(prim.sign(parts) * prim.floor(prim.abs(parts) + 0.5))
    outputs:
      out: {shape: shape, dtype: common, value: "[a % b for a, b in pairs] if common in integers else unknown"}
    compute: {out: left - nearest * right if common in complexes else left % divisor}
    examples:
      - {given: {x: "int64[2] = [7, -7]", y: "int64[] = [3]"}, gives: ["int64[2] = [1, 2]"]}

  elementwise_pow:
    extends: promoting_numbers
    doc: x to the power y, broadcast and promoted as in add.
    inputs: {x: numbers_or_bool, y: numbers_or_bool}
    data: {x: {above: "0"}}
    outputs:
      out: {shape: shape, dtype: common, value: "[a ** b for a, b in pairs] if common in integers else unknown"}
    compute: {out: left ** right}
    examples:
      - {given: {x: "int32[2, 3]", y: "float32[]"}, gives: ["float32[2, 3]"]}

  maximum:
    extends: promoting_floats
    doc: The greater of x and y, or NaN if either is. Only floats mix, whatever their rank. A tie shares the gradient.
    outputs:
      out: {shape: shape, dtype: common, value: "[max(a, b) for a, b in pairs] if common in integers else unknown"}
    compute: {out: "prim.maximum(left, right)"}
    examples:
      - {given: {x: "float32[2]", y: "float64[]"}, gives: ["float64[2]"]}
      - {given: {x: "float32[2]", y: "int32[]"}, breaks: promotion}

  minimum:
    extends: promoting_floats
    doc: The lesser of x and y, or NaN if either is. Only floats mix, whatever their rank. A tie shares the gradient.
    outputs:
      out: {shape: shape, dtype: common, value: "[min(a, b) for a, b in pairs] if common in integers else unknown"}
    compute: {out: "prim.minimum(left, right)"}
    examples:
      - {given: {x: "int64[2] = [1, 5]", y: "int64[] = [3]"}, gives: ["int64[2] = [1, 3]"]}

  fmax:
    extends: promoting_floats
    doc: The greater of x and y, passing over a NaN. On a tie the gradient goes to x.
    compute: {out: "prim.where((left >= right) | (right != right), left, right)"}
    examples:
      - {given: {x: "float32[n, 1]", y: "float32[3]"}, gives: ["float32[n, 3]"]}

  fmin:
    extends: promoting_floats
    doc: The lesser of x and y, passing over a NaN. On a tie the gradient goes to x.
    compute: {out: "prim.where((left <= right) | (right != right), left, right)"}
    examples:
      - {given: {x: "float32[n, 1]", y: "float32[3]"}, gives: ["float32[n, 3]"]}

  heaviside:
    doc: 0 where x is below 0, 1 where it is above, and y where it is 0. No dtypes mix.
    types: {T: real_numbers}
    inputs: {x: T, y: T}
    data: {x: {nonzero: "True"}}
    outputs:
      out: {shape: "broadcast(x.shape, y.shape)", dtype: T}
    compute: {out: "prim.where(x == 0, y, prim.cast(x > 0, T))"}
    examples:
      - {given: {x: "int32[n]", y: "int32[]"}, gives: ["int32[n]"]}

  copysign:
    extends: promoting_numbers
    doc: The magnitude of x with the sign of y.
    aliases: [copysign_]
    let:
      # Only its reciprocal tells -0.0 from 0.0.
      negative: (right < 0) | (1 / right < 0) if common in floats else right < 0
    data: {x: {nonzero: "True"}, y: {nonzero: "True"}}
    compute: {out: "prim.where(negative, -prim.abs(left), prim.abs(left))"}
    examples:
      - {given: {x: "float32[n]", y: "float32[]"}, gives: ["float32[n]"]}

  atan2:
    extends: promoting_floats
    doc: The angle whose sine goes with x and whose cosine goes with y, broadcast. Integers give float64.
    let:
      angle: common if common in floats else float64
    data: {x: {nonzero: "True"}}
    outputs:
      out: {shape: shape, dtype: angle}
    compute: {out: "prim.atan2(prim.cast(x, angle), prim.cast(y, angle))"}
    examples:
      - {given: {x: "float32[n, 1]", y: "float32[1, 3]"}, gives: ["float32[n, 3]"]}
      - {given: {x: "int32[2]", y: "int32[2]"}, gives: ["float64[2]"]}

  lerp:
    doc: x + weight * (y - x), all broadcast.
    aliases: [lerp_]
    types: {T: floats}
    inputs: {x: T, y: T, weight: T}
    outputs:
      out: {shape: "broadcast(x.shape, y.shape, weight.shape)", dtype: T}
    compute:
      # Starting from the nearer end makes both ends exact.
      out: prim.where(prim.abs(weight) < 0.5, x + weight * (y - x), y - (y - x) * (1 - weight))
    examples:
      - {given: {x: "float32[n, 1]", y: "float32[3]", weight: "float32[]"}, gives: ["float32[n, 3]"]}

  add_n:
    doc: The sum of tensors of one shape.
    types: {T: all_numbers}
    inputs:
      inputs: {type: T, list: true}
    require:
      - id: no-inputs
        that: len(inputs) > 0
        else: there is nothing to add
      - id: same-shape
        for: term in inputs[1:]
        that: term.shape == inputs[0].shape
        else: "{inputs[0].shape} and {term.shape} differ, and nothing broadcasts here"
    outputs:
      out: {shape: "inputs[0].shape", dtype: T}
    compute: {out: sum(inputs)}
    examples:
      - {given: {inputs: ["float32[n, 2]", "float32[n, 2]"]}, gives: ["float32[n, 2]"]}
      - {given: {inputs: []}, breaks: no-inputs}
      - {given: {inputs: ["float32[2]", "float32[1]"]}, breaks: same-shape}
