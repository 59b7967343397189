format: 1
dialect: onnx

# A seed gives the same numbers in every run, since a run keeps no state.
templates:
  drawn:
    attrs:
      dtype: {type: int, default: null}
      seed: {type: float, default: null}
    let:
      result: input.dtype if dtype is None else element_type(dtype)
      results: ieee_floats
    require:
      - id: result-dtype
        that: result in results
        raise: TypeError
        else: the result would be {result}, and dtype must name one of {results}
    variants:
      - since: 22
        let: {results: floats}

  drawn_in_shape:
    extends: drawn
    attrs:
      shape: list[int]
      dtype: {type: int, default: 1}
    let: {result: element_type(dtype)}
    require:
      - use: valid_shape(shape)
    outputs:
      output: {shape: shape, dtype: result}

  drawn_like:
    extends: drawn
    types: {T1: tensors_1}
    inputs: {input: T1}
    outputs:
      output: {shape: input.shape, dtype: result}
    variants:
      - {since: 22, types: {T1: tensors_13}}

ops:
  RandomUniform:
    extends: drawn_in_shape
    doc: Numbers that are spread evenly between low and high.
    attrs:
      low: {type: float, default: 0.0}
      high: {type: float, default: 1.0}
    compute:
      output: uniform_numbers(random_key(seed), shape, low, high, result)
    examples:
      - {given: {shape: [2, 3]}, gives: ["float32[2, 3]"]}
      - {given: {shape: [2, 3], dtype: 7}, breaks: result-dtype}

  RandomUniformLike:
    extends: drawn_like
    doc: RandomUniform in the shape of the input, and by default in its dtype.
    attrs:
      low: {type: float, default: 0.0}
      high: {type: float, default: 1.0}
    compute:
      output: uniform_numbers(random_key(seed), input.shape, low, high, result)
    examples:
      - {given: {input: "int64[n]", dtype: 11}, gives: ["float64[n]"]}
      - {given: {input: "int64[n]"}, breaks: result-dtype}

  RandomNormal:
    extends: drawn_in_shape
    doc: Numbers of a normal distribution, whose standard deviation is the scale.
    attrs:
      mean: {type: float, default: 0.0}
      scale: {type: float, default: 1.0}
    compute:
      output: normal_numbers(random_key(seed), shape, mean, scale, result)
    examples:
      - {given: {shape: [2, 3], dtype: 10}, gives: ["float16[2, 3]"]}

  RandomNormalLike:
    extends: drawn_like
    doc: RandomNormal in the shape of the input, and by default in its dtype.
    attrs:
      mean: {type: float, default: 0.0}
      scale: {type: float, default: 1.0}
    compute:
      output: normal_numbers(random_key(seed), input.shape, mean, scale, result)
    examples:
      - {given: {input: "float32[n, 2]"}, gives: ["float32[n, 2]"]}

  Bernoulli:
    extends: drawn_like
    doc: 1 with the probability that each element gives, and otherwise 0.
    since: 15
    types: {T1: ieee_floats}
    let: {results: reals_13}
    data: {input: {min: "0", max: "1"}}
    compute:
      output: prim.cast(random_fractions(random_key(seed), input.shape, 53) < prim.cast(input, float64), result)
    variants:
      - {since: 22, types: {T1: floats}}
    examples:
      - {given: {input: "float32[n]", dtype: 9}, gives: ["bool[n]"]}

  Multinomial:
    extends: floats_22
    doc: For each row of log-probabilities, which need not add up to anything, classes that are drawn by them.
    since: 7
    inputs: {input: T}
    attrs:
      dtype: {type: int, default: 6, choices: [6, 7]}
      sample_size: {type: int, default: 1}
      seed: {type: float, default: null}
    let:
      shape: "[input.shape[0], sample_size]"
    require:
      - id: classes
        that: input.rank == 2 and input.shape[1] >= 1
        else: the input must be [batch, classes], with one class or more, not {input.shape}
      - id: sample-size
        that: sample_size >= 1
        else: sample_size is {sample_size}
    outputs:
      output: {shape: shape, dtype: element_type(dtype)}
    compute:
      output: prim.cast(drawn_classes(random_key(seed), prim.softmax(prim.cast(input, float64), 1), sample_size), output.dtype)
    examples:
      - {given: {input: "float32[n, 5]", sample_size: 3}, gives: ["int32[n, 3]"]}
      - {given: {input: "float32[5]"}, breaks: classes}
      - {given: {input: "float32[2, 5]", sample_size: 0}, breaks: sample-size}

  Dropout:
    doc: >-
      The data itself. In training mode, the ratio of its elements becomes 0 at random and the others grow to make up
      for it; the mask marks those that are kept.
    types: {T: ieee_floats}
    inputs: {data: T}
    attrs:
      ratio: {type: float, default: 0.5}
      is_test: {type: bool, default: false}
    let:
      training_mode: not is_test
      seed: None
      mask_type: T
      drops: training_mode and ratio > 0
      kept: random_fractions(random_key(seed), data.shape, 53) >= ratio if drops else prim.full(data.shape, True, bool)
    require:
      - id: ratio-range
        when: training_mode
        that: 0 <= ratio < 1
        else: the ratio is {ratio}, but must be at least 0 and below 1
    outputs:
      output: {shape: data.shape, dtype: T}
      mask: {shape: data.shape, dtype: mask_type}
    compute:
      output: prim.where(kept, prim.cast(widened(data) / (1 - ratio), T), 0) if drops else data
      mask: prim.cast(kept, mask_type)
    grad:
      data: prim.where(prim.cast(mask, bool), widened(output_grad) / (1 - ratio), 0) if drops else output_grad
    variants:
      - {since: 7, attrs: {is_test: null}, let: {training_mode: "False"}}
      - since: 10
        let: {mask_type: bool}
      - since: 12
        attrs:
          ratio: {type: float, default: 0.5, operand: ieee_floats, ranks: [0]}
          training_mode: {type: bool, default: false, operand: bool, ranks: [0]}
          seed: {type: int, default: null}
        operands: [data, ratio, training_mode]
        let: {training_mode: null, seed: null}
      - {since: 13, types: {T: floats}}
      - since: 22
        types: {T: [floats, float8s]}
        attrs:
          ratio: {type: float, default: 0.5, operand: [floats, float8s], ranks: [0]}
    examples:
      - {given: {data: "float32[n, 4]", ratio: "float32[]", training_mode: "bool[]"}, gives: ["float32[n, 4]", "bool[n, 4]"]}
      - {given: {data: "float32[n]"}, gives: ["float32[n]", "float32[n]"], version: 7}
      - {given: {data: "float32[n]", ratio: 1, training_mode: true}, breaks: ratio-range}
