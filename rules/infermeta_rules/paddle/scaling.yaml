format: 1
dialect: paddle

# Ops on one tensor and a few numbers.
helpers:
  number_as(number, dtype):
    doc: A setting, cast to the dtype of the tensor that it meets.
    require:
      - id: finite-number
        when: dtype in integers and fixed(number)
        that: -inf < number < inf
        else: "{number} cannot be cast to {dtype}"
    return: stored(int(number) if dtype in integers else number, part_dtype(dtype))

ops:
  scale:
    doc: >-
      x * scale + bias, or (x + bias) * scale. Both numbers are first cast to the dtype of x, so for integers they
      lose their fractions.
    aliases: [scale_]
    types: {T: numbers_or_bool}
    inputs: {x: T}
    attrs:
      scale: {type: number, default: 1.0}
      bias: {type: number, default: 0.0}
      bias_after_scale: {type: bool, default: true}
    operands: [x, scale]
    let:
      factor: number_as(scale, working_dtype(T))
      shift: number_as(bias, working_dtype(T))
      wide: widened(x)
      scaled: wide * factor if shift == 0 else wide * factor + shift if bias_after_scale else (wide + shift) * factor
    require:
      - use: "[factor, shift]"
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
      - {given: {x: "int64[2]", scale: .inf}, breaks: finite-number}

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
      - use: number_as(value, T)
    outputs:
      out: {shape: x.shape, dtype: T, value: "[x.value[0] + number_as(value, T)]"}
    compute: {out: "x + number_as(value, T)"}
    examples:
      - {given: {x: "int64[1] = [4]"}, gives: ["int64[1] = [5]"]}
      - {given: {x: "int64[2]"}, breaks: one-element}

  pow:
    extends: same_shape
    doc: x to the power y. For integers, y loses its fraction.
    aliases: [pow_]
    types: {T: all_numbers}
    attrs:
      y: {type: number, default: 1.0}
    let:
      exponent: y if T in inexact else number_as(y, int64)
    require:
      - use: exponent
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
    doc: x held between min and max. The gradient passes at both ends too.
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
        that: min == min and max == max and low <= high
        else: min must be at most max, but they are {min} and {max}
    outputs:
      out:
        shape: x.shape
        dtype: T
        value: "[min(max(item, low), high) for item in x.value] if T in integers else unknown"
        extremes: "[min(max(end, low), high) for end in x.extremes]"
    compute: {out: "prim.minimum(prim.maximum(x, low), high)"}
    grad: {x: "prim.where((x >= low) & (x <= high), out_grad, 0)"}
    examples:
      - {given: {x: "int32[3] = [-4, 1, 9]", min: 0, max: 3.0e+38}, gives: ["int32[3] = [0, 1, 9]"]}
      - {given: {x: "float32[2]", min: 1, max: 0}, breaks: bounds-order}

  cast:
    doc: x as another dtype. A float loses its fraction, and a complex number its imaginary part; a bool says whether x is not 0.
    aliases: [cast_]
    inputs: {x: computable}
    attrs:
      dtype: dtype
    require:
      - id: dtype
        that: dtype in computable
        raise: TypeError
        else: there are no kernels for {dtype}
    outputs:
      out: {shape: x.shape, dtype: dtype, value: x.value, extremes: x.extremes, picks_from: [x]}
    compute: {out: "prim.cast(x, dtype)"}
    flops: "0"
    examples:
      - {given: {x: "float32[2] = [1.5, -2.5]", dtype: int64}, gives: ["int64[2] = [1, -2]"]}
      - {given: {x: "float32[2]", dtype: string}, breaks: dtype}

  div_scale:
    extends: same_shape
    doc: x divided by a number, which is cast to its dtype first. A quotient of integers is rounded toward 0.
    types: {T: computable}
    attrs:
      scale: {type: number, default: 1.0}
    operands: [x, scale]
    require:
      - id: divisor
        that: T in inexact or stored(scale, T) != 0
        else: "{scale} is 0 as {T}"
    data:
      scale: {nonzero: "True"}
    compute:
      out: x if T == bool else x / prim.full([], scale, T)
    examples:
      - {given: {x: "float32[n]", scale: 2}, gives: ["float32[n]"]}
      - {given: {x: "int32[2]", scale: 0.5}, breaks: divisor}

  assign:
    extends: same_shape
    doc: A copy of x.
    aliases: [assign_, share_data, share_data_]
    types: {T: computable}
    outputs:
      out: {shape: x.shape, dtype: T, value: x.value, extremes: x.extremes}
    compute: {out: x}
    flops: "0"
    examples:
      - {given: {x: "int64[1] = [3]"}, gives: ["int64[1] = [3]"]}
