format: 1
dialect: paddle

# Paddle's quantisation is symmetric. A scale is the magnitude that the level `top` stands for, and levels stay floats.
helpers:
  bits_of_a_level(bit_length):
    require:
      - id: bit-length
        that: 1 <= bit_length <= 16
        else: bit_length is {bit_length}, but must be between 1 and 16
    return: bit_length

  greatest_magnitude(x, axis):
    doc: A list with one for each position of the axis. With an axis below 0, it has one for the whole tensor.
    return: >-
      prim.reshape(prim.maximum(prim.reduce(prim.abs(x), without_axes(range(x.rank), [axis]), 'max'), 0),
                   [1 if axis < 0 else x.shape[axis]])

  scale_on_axis(x, scale, axis):
    return: prim.reshape(scale, []) if axis < 0 else along_axis(scale, axis, x.rank)

  float8_rounded(x, places, least_exponent):
    doc: x rounded to a float with so many binary places. A logarithm that is off beside a power of 2 does no harm.
    let:
      spacing: 2 ** (prim.maximum(prim.floor(prim.log(prim.abs(x)) / log(2)), least_exponent) - places)
    return: prim.stop_gradient(prim.round(x / spacing) * spacing)

  quantized_levels(x, scale, top, round_type):
    doc: >-
      With a round_type of 0, a half goes to the even level, the least is -top - 1, and the greatest number of an 8-bit
      float selects that format's levels. With any other, a half goes away from 0, and the least is -top.
    let:
      gain: top * (1 / prim.where(scale <= 1e-30, scale + 1e-6, scale))
      held: gain * clipped(x, -scale, scale)
      whole: prim.trunc(held)
      saturated: clipped(gain * x, -top, top)
    return: >-
      whole + prim.trunc(2 * (held - whole)) if round_type != 0
      else float8_rounded(saturated, 3, -6) if top == 448
      else float8_rounded(saturated, 2, -14) if top == 57344
      else clipped(prim.round(gain * x), -top - 1, top)

  moving_scale(x, accum, state, rate):
    doc: The moving average of the greatest magnitude, and then the new sums of its weights and of its terms.
    let:
      weights: rate * prim.reshape(state, [1]) + 1
      terms: rate * prim.reshape(accum, [1]) + greatest_magnitude(x, -1)
    require:
      - id: moving-average
        that: all(each is not None and has_one_element(each, each.rank) for each in [accum, state])
        else: training needs one number each for in_accum and in_state
    return: "[terms / weights, weights, terms]"

templates:
  # An heir gives the `scale`, and the `axis` that it runs along.
  fake_quantizing:
    types: {T: floats}
    inputs: {x: T}
    let:
      axis: "-1"
      scale: greatest_magnitude(x, axis)
      top: 2**(bit_length - 1) - 1
      laid: widened(scale_on_axis(x, scale, axis))
    require:
      - use: bits_of_a_level(bit_length)
    data:
      bit_length: {min: "2"}
    outputs:
      out: {shape: x.shape, dtype: T}
      out_scale: {shape: "[1 if axis < 0 else x.shape[axis]]", dtype: T}
    compute:
      out: prim.cast(quantized_levels(widened(x), laid, top, round_type) * laid / top, T)
      out_scale: scale
    grad: {x: out_grad}
    silence:
      - {code: grad-value, reason: The gradient passes straight through the rounding.}

  # The zero point is not read. The last three results are the inputs that they update, where nothing is learnt.
  linear_quantizing:
    attrs:
      quant_axis: {type: int, default: 0}
      bit_length: {type: int, default: 8}
      qmin: {type: int, default: -128}
      qmax: {type: int, default: 127}
      round_type: {type: int, default: 0}
      is_test: {type: bool, default: true}
      only_observer: {type: bool, default: false}
    let:
      count: 1 if quant_axis < 0 else x.shape[axis_in(quant_axis, x.rank)]
      learnt: "[scale, in_state, in_accum]"
      laid: widened(scale_on_axis(x, learnt[0], quant_axis))
    require:
      - id: scale-size
        that: scale.numel == count
        else: "{scale} must hold {count} scales for {x}, as quant_axis is {quant_axis}"
      - use: bits_of_a_level(bit_length)
    data:
      scale: {above: "0"}
      in_state: {min: "0"}
      in_accum: {above: "0"}
      qmax: {min: "1"}
    outputs:
      y: {shape: x.shape, dtype: x.dtype if only_observer else T}
      out_state: {when: in_state is not None, shape: in_state.shape, dtype: T}
      out_accum: {when: in_accum is not None, shape: in_accum.shape, dtype: T}
      out_scale: {shape: "scale.shape if quant_axis < 0 else [count]", dtype: T}
    compute:
      y: x if only_observer else prim.cast(converted, T)
      out_state: prim.reshape(learnt[1], out_state.shape)
      out_accum: prim.reshape(learnt[2], out_accum.shape)
      out_scale: prim.reshape(learnt[0], out_scale.shape)

ops:
  quantize_linear:
    extends: linear_quantizing
    doc: >-
      The level of each element, as a float, where qmax stands for the scale. Without is_test the scale is learnt: that
      of a whole tensor as a moving average, and that of a channel as its greatest magnitude.
    aliases: [quantize_linear_]
    types: {T: floats}
    inputs:
      x: T
      scale: T
      zero_point: numbers
      in_accum: {type: T, optional: true}
      in_state: {type: T, optional: true}
    let:
      learnt: >-
        [scale, in_state, in_accum] if is_test else moving_scale(x, in_accum, in_state, 0.9) if quant_axis < 0
        else [greatest_magnitude(x, quant_axis), in_state, in_accum]
      converted: quantized_levels(widened(x), laid, qmax, round_type)
    require:
      - id: scale-size
        when: is_test or quant_axis < 0
        that: scale.numel == count
        else: "{scale} must hold {count} scales for {x}, as quant_axis is {quant_axis}"
      - use: "[count, learnt]"
    examples:
      - given: {x: "float32[n, 3]", scale: "float32[3]", zero_point: "float32[3]", quant_axis: 1}
        gives: ["float32[n, 3]", null, null, "float32[3]"]
      - given: {x: "float32[2, 3]", scale: "float32[3]", zero_point: "float32[3]"}
        breaks: scale-size
      - given: {x: "float32[2]", scale: "float32[]", zero_point: "float32[]", quant_axis: -1, is_test: false}
        breaks: moving-average

  dequantize_linear:
    extends: linear_quantizing
    doc: x * scale / qmax, in the dtype of the scale.
    aliases: [dequantize_linear_]
    types: {T: floats}
    inputs:
      x: [floats, int8]
      scale: T
      zero_point: numbers
      in_accum: {type: T, optional: true}
      in_state: {type: T, optional: true}
    let:
      converted: prim.cast(x, laid.dtype) * laid / qmax
    examples:
      - given: {x: "int8[n, 3]", scale: "float32[]", zero_point: "float32[]", quant_axis: -1}
        gives: ["float32[n, 3]", null, null, "float32[]"]
      - given: {x: "int8[3]", scale: "float32[]", zero_point: "float32[]", quant_axis: -1, bit_length: 0}
        breaks: bit-length

  fake_quantize_dequantize_abs_max:
    extends: fake_quantizing
    doc: x rounded to the levels of so many bits, up to its greatest magnitude. The gradient passes straight through.
    attrs:
      bit_length: {type: int, default: 8}
      round_type: {type: int, default: 1}
    examples:
      - {given: {x: "float32[n, 3]"}, gives: ["float32[n, 3]", "float32[1]"]}
      - {given: {x: "float32[3]", bit_length: 17}, breaks: bit-length}

  fake_channel_wise_quantize_dequantize_abs_max:
    extends: fake_quantize_dequantize_abs_max
    doc: fake_quantize_dequantize_abs_max with a scale for each position of an axis.
    attrs:
      quant_axis: {type: int, default: 0, choices: [0, 1]}
    let:
      axis: axis_in(quant_axis, x.rank)
    examples:
      - {given: {x: "float32[n, 3]", quant_axis: 1}, gives: ["float32[n, 3]", "float32[3]"]}

  fake_quantize_dequantize_moving_average_abs_max:
    extends: fake_quantizing
    doc: fake_quantize_dequantize_abs_max with a moving average for the scale. With is_test, in_scale is used as it is.
    aliases: [fake_quantize_dequantize_moving_average_abs_max_]
    inputs:
      in_scale: T
      in_accum: {type: T, optional: true}
      in_state: {type: T, optional: true}
    attrs:
      moving_rate: {type: float, default: 0.9}
      bit_length: {type: int, default: 8}
      is_test: {type: bool, default: false}
      round_type: {type: int, default: 1}
    let:
      learnt: "[in_scale, in_state, in_accum] if is_test else moving_scale(x, in_accum, in_state, moving_rate)"
      scale: prim.reshape(learnt[0], [1])
    require:
      - id: one-element
        for: each in learnt
        when: each is not None
        that: has_one_element(each, each.rank)
        else: "{each} must hold one number"
    data:
      in_scale: {above: "0"}
      in_state: {min: "0"}
      in_accum: {above: "0"}
      moving_rate: {min: "0", max: "1"}
    outputs:
      out_state: {when: in_state is not None, shape: "[1]", dtype: T}
      out_accum: {when: in_accum is not None, shape: "[1]", dtype: T}
    compute:
      out_state: prim.reshape(learnt[1], [1])
      out_accum: prim.reshape(learnt[2], [1])
    grad: {in_scale: None, in_accum: None, in_state: None}
    examples:
      - given: {x: "float32[n]", in_scale: "float32[1]", in_accum: "float32[1]", in_state: "float32[]"}
        gives: ["float32[n]", "float32[1]", "float32[1]", "float32[1]"]
      - given: {x: "float32[n]", in_scale: "float32[2]", is_test: true}
        breaks: one-element

backward:
  fake_quantize_dequantize_abs_max_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  fake_channel_wise_quantize_dequantize_abs_max_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  fake_quantize_dequantize_moving_average_abs_max_grad:
    takes: [out_grad]
    gives: [x_grad]
    let:
      x: out_grad
      in_scale: &one prim.full([1], 1, out_grad.dtype)
      in_accum: *one
      in_state: *one
