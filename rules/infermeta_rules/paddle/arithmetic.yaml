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

  checked_divisor(y):
    doc: y itself. An integer 0 in it stops the run.
    let:
      stray: prim.cast(prim.reduce(y == 0, range(y.rank), 'max'), int64)
    return: y if y.dtype in floats else y + prim.take(prim.full([1], 0, y.dtype), stray, 0)

templates:
  dividing:
    extends: promoting_numbers
    data: {y: {nonzero: "True"}}

ops:
  add:
    extends: promoting
    doc: >-
      x + y, broadcast; `or` for bools. Floats of two widths give the wider. Other dtypes mix only through a 0-D
      operand, which yields to a larger operand of its own kind.
    aliases: [add_]
    outputs:
      out: {shape: shape, dtype: common, value: "[a + b for a, b in pairs]", extremes: "sum_extremes(left, right, 1)"}
    compute: {out: left + right}
    examples:
      - {given: {x: "float32[n, 1]", y: "float32[3]"}, gives: ["float32[n, 3]"]}
      - {given: {x: "float32[2]", y: "float64[2]"}, gives: ["float64[2]"]}
      - {given: {x: "float16[2]", y: "bfloat16[2]"}, gives: ["float32[2]"]}
      - {given: {x: "float32[2]", y: "float64[]"}, gives: ["float32[2]"]}
      - {given: {x: "int32[2]", y: "float64[]"}, gives: ["float64[2]"]}
      - {given: {x: "int32[]", y: "int64[]"}, gives: ["int64[]"]}
      - {given: {x: "int64[2] = [1, 2]", y: "int64[] = [3]"}, gives: ["int64[2] = [4, 5]"]}
      - {given: {x: "int32[2]", y: "int64[2]"}, breaks: promotion}
      - {given: {x: "float32[2]", y: "float32[0]"}, breaks: broadcast}

  subtract:
    extends: promoting_numbers
    doc: x - y, broadcast and promoted as in add.
    aliases: [subtract_]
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
    extends: dividing
    doc: x / y, rounded down. An integer divisor of 0 is an error.
    aliases: [floor_divide_]
    outputs:
      out: {shape: shape, dtype: common, value: "[a // b for a, b in pairs] if common in integers else unknown"}
    compute: {out: left // checked_divisor(right)}
    examples:
      - {given: {x: "int64[2] = [7, -7]", y: "int64[] = [2]"}, gives: ["int64[2] = [3, -4]"]}

  trunc_divide:
    extends: dividing
    doc: x / y, rounded toward 0. An integer divisor of 0 is an error.
    aliases: [trunc_divide_]
    compute:
      out: prim.trunc(left / right) if common in floats else left / checked_divisor(right)
    examples:
      - {given: {x: "int32[n, 2]", y: "int32[2]"}, gives: ["int32[n, 2]"]}

  remainder:
    extends: dividing
    doc: What floor_divide leaves; it has the sign of y. An integer divisor of 0 is an error.
    aliases: [remainder_]
    outputs:
      out: {shape: shape, dtype: common, value: "[a % b for a, b in pairs] if common in integers else unknown"}
    compute: {out: left % checked_divisor(right)}
    examples:
      - {given: {x: "int64[2] = [7, -7]", y: "int64[] = [3]"}, gives: ["int64[2] = [1, 2]"]}

  elementwise_pow:
    extends: promoting_numbers
    doc: x to the power y, broadcast and promoted as in add.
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
    extends: promoting_floats
    doc: 0 where x is below 0, 1 where it is above, and y where it is 0.
    data: {x: {nonzero: "True"}}
    compute: {out: "prim.where(left == 0, right, prim.cast(left > 0, common))"}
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
    types: {T: real_numbers}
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

  scale:
    doc: >-
      x * scale + bias, or (x + bias) * scale. Both numbers are first cast to the dtype of x, so for integers they
      lose their fractions.
    aliases: [scale_]
    types: {T: reals_or_bool}
    inputs: {x: T}
    attrs:
      scale: {type: number, default: 1.0}
      bias: {type: number, default: 0.0}
      bias_after_scale: {type: bool, default: true}
    operands: [x, scale]
    let:
      factor: stored(scale, working_dtype(T))
      shift: stored(bias, working_dtype(T))
      wide: in_working_dtype(x)
      scaled: wide * factor if shift == 0 else wide * factor + shift if bias_after_scale else (wide + shift) * factor
    outputs:
      out:
        shape: x.shape
        dtype: T
        value: >-
          [stored(item * factor, wide.dtype) + shift if bias_after_scale else stored(item + shift, wide.dtype) * factor
           for item in x.value]
        extremes: "[end + (shift if bias_after_scale else shift * factor) for end in scaled_extremes(x.extremes, factor)]"
    compute: {out: "prim.cast(scaled, T)"}
    examples:
      - {given: {x: "float32[n]", scale: "float32[1] = [2.0]"}, gives: ["float32[n]"]}
      - {given: {x: "int64[2] = [1, 2]", scale: 2.5, bias: 1.5}, gives: ["int64[2] = [3, 5]"]}
      - {given: {x: "int64[1] = [3]", scale: 2, bias: 1, bias_after_scale: false}, gives: ["int64[1] = [8]"]}

  increment:
    doc: x + value, for an x of one element.
    aliases: [increment_]
    types: {T: real_numbers}
    inputs: {x: T}
    attrs:
      value: {type: float, default: 1.0}
    require:
      - id: one-element
        that: all(dim == 1 for dim in x.shape)
        else: x must hold one element, but is {x.shape}
    outputs:
      out: {shape: x.shape, dtype: T, value: "[x.value[0] + stored(value, T)]"}
    compute: {out: "x + stored(value, T)"}
    examples:
      - {given: {x: "int64[1] = [4]"}, gives: ["int64[1] = [5]"]}
      - {given: {x: "int64[2]"}, breaks: one-element}

  pow:
    extends: same_shape
    doc: x to the power y. For integers, y loses its fraction.
    aliases: [pow_]
    types: {T: real_numbers}
    attrs:
      y: {type: number, default: 1.0}
    let:
      exponent: y if T in floats else int(y)
    data: {x: {above: "0"}}
    outputs:
      out: {shape: x.shape, dtype: T, value: "[item ** exponent for item in x.value] if T in integers else unknown"}
    compute:
      out: x * x if exponent == 2 else x ** exponent
    grad:
      x: None if y == 0 else out_grad * y * paddle.pow(x, y - 1)
    examples:
      - {given: {x: "int64[2] = [2, 3]", y: 2}, gives: ["int64[2] = [4, 9]"]}

  clip:
    extends: same_shape
    doc: x held between min and max. The gradient passes strictly between them.
    aliases: [clip_]
    types: {T: real_numbers}
    attrs: {min: number, max: number}
    operands: [x, min, max]
    let:
      # An open end is saved as a float near the dtype's limit, and may lie past it.
      ends: "[end if T in floats else min(max(int(min(max(end, -2**64), 2**64)), lowest(T)), highest(T)) for end in [min, max]]"
      low: ends[0]
      high: ends[1]
    require:
      - id: bounds-order
        that: not low > high
        else: min is {min}, which is above the max of {max}
    outputs:
      out:
        shape: x.shape
        dtype: T
        value: "[min(max(item, low), high) for item in x.value] if T in integers else unknown"
        extremes: "[min(max(end, low), high) for end in x.extremes]"
    compute: {out: "prim.minimum(prim.maximum(x, low), high)"}
    grad: {x: "prim.where((x > low) & (x < high), out_grad, 0)"}
    examples:
      - {given: {x: "int32[3] = [-4, 1, 9]", min: 0, max: 3.0e+38}, gives: ["int32[3] = [0, 1, 9]"]}
      - {given: {x: "float32[2]", min: 1, max: 0}, breaks: bounds-order}

  cast:
    doc: x as another dtype. A float loses its fraction; a bool says whether x is not 0.
    aliases: [cast_]
    inputs: {x: runnable}
    attrs:
      dtype: dtype
    require:
      - id: dtype
        that: dtype in runnable
        raise: TypeError
        else: there are no kernels for {dtype}
    outputs:
      out: {shape: x.shape, dtype: dtype, value: x.value, extremes: x.extremes}
    compute: {out: "prim.cast(x, dtype)"}
    examples:
      - {given: {x: "float32[2] = [1.5, -2.5]", dtype: int64}, gives: ["int64[2] = [1, -2]"]}
      - {given: {x: "float32[2]", dtype: string}, breaks: dtype}

  assign:
    extends: same_shape
    doc: A copy of x.
    aliases: [assign_, share_data, share_data_]
    types: {T: runnable}
    outputs:
      out: {shape: x.shape, dtype: T, value: x.value, extremes: x.extremes}
    compute: {out: x}
    examples:
      - {given: {x: "int64[1] = [3]"}, gives: ["int64[1] = [3]"]}
