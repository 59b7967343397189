format: 1
dialect: onnx

# Ops that keep a tensor's shape, and at most change the type of its elements.
dtypes:
  castable_9: [reals_1, string]
  castable_13: [reals_13, string]
  castable_19: [castable_13, added_19]
  castable_21: [castable_13, added_21]
  castable_23: [castable_13, added_23]
  castable_24: [castable_13, added_24]
  castable_25: [castable_13, added_25]
  castable_28: [castable_13, added_28]
  bit_patterns: [reals_13, complexes, added_25]

templates:
  casting:
    types: {T1: castable_13}
    inputs: {input: T1}
    outputs:
      output:
        shape: input.shape
        dtype: target
        value: input.value
        extremes: input.extremes
        columns: input.columns
        picks_from: [input]
    compute:
      output: >-
        input if T1 == target
        else prim.cast(input, target) if T1 in runnable and target in runnable
        else unsupported('only bool, integers from 8 bits and floats from 16 bits are converted')
    flops: "0"
    variants:
      - since: 19
        attrs:
          saturate: {type: bool, default: true}
      - since: 24
        attrs:
          round_mode: {type: str, default: up, choices: [up, down, nearest]}

ops:
  Identity:
    extends: any_tensor_13_19
    doc: The input itself.
    inputs: {input: T}
    outputs:
      output: {like: input}
    compute: {output: input}
    variants:
      - since: 14
        inputs:
          input: {type: T, kinds: [tensor, sequence]}
      - since: 16
        inputs:
          input: {type: T, kinds: [tensor, sequence, optional]}
    examples:
      - given: {input: "sequence(float32[2], float32[n])"}
        gives: ["sequence(float32[2], float32[n])"]

  Cast:
    extends: casting
    doc: The elements converted to the type whose TensorProto number is `to`. Before opset 6 it is its name.
    types: {T1: reals_1}
    attrs: {to: str}
    let:
      target: named_element_type(to)
      allowed: reals_1
    require:
      - id: target-type
        that: target in allowed
        raise: TypeError
        else: there is no cast to {target} at this opset
    variants:
      - {since: 6, attrs: {to: int}, let: {target: element_type(to)}}
      - {since: 9, types: {T1: castable_9}, let: {allowed: castable_9}}
      - {since: 13, types: {T1: castable_13}, let: {allowed: castable_13}}
      - {since: 19, types: {T1: castable_19}, let: {allowed: castable_19}}
      - {since: 21, types: {T1: castable_21}, let: {allowed: castable_21}}
      - {since: 23, types: {T1: castable_23}, let: {allowed: castable_23}}
      - {since: 24, types: {T1: castable_24}, let: {allowed: castable_24}}
      - {since: 25, types: {T1: castable_25}, let: {allowed: castable_25}}
      - {since: 28, types: {T1: castable_28}, let: {allowed: castable_28}}
    examples:
      - given: {input: "int64[n]", to: 1}
        gives: ["float32[n]"]
      - given: {input: "float32[n]", to: 16}
        breaks: target-type
        version: 12
      - {given: {input: "int64[n]", to: DOUBLE}, gives: ["float64[n]"], version: 1}
      - {given: {input: "int64[n]", to: float64}, breaks: element-type, version: 1}

  CastLike:
    extends: casting
    doc: The elements converted to the type of `target_type`.
    since: 15
    types: {T2: castable_13}
    inputs: {target_type: T2}
    let: {target: T2}
    variants:
      - {since: 19, types: {T1: castable_19, T2: castable_19}}
      - {since: 21, types: {T1: castable_21, T2: castable_21}}
      - {since: 23, types: {T1: castable_23, T2: castable_23}}
      - {since: 24, types: {T1: castable_24, T2: castable_24}}
      - {since: 25, types: {T1: castable_25, T2: castable_25}}
    examples:
      - given: {input: "int64[n]", target_type: "float16[2, 2]"}
        gives: ["float16[n]"]

  BitCast:
    doc: The same bits, read as the type whose TensorProto number is `to`.
    since: 26
    types: {T1: bit_patterns}
    inputs: {input: T1}
    attrs: {to: int}
    let:
      target: element_type(to)
    require:
      - id: same-width
        that: target in bit_patterns and bits(target) == bits(T1)
        raise: TypeError
        else: the bits of {T1} cannot be read as {target}
    outputs:
      output: {shape: input.shape, dtype: target}
    compute:
      output: >-
        input if T1 == target
        else prim.cast(input, target) if T1 in integers + [bool] and target in integers
        else prim.bitcast(input, target) if T1 in computable and target in computable
        else unsupported('there are no kernels for floats of 8 bits or fewer')
    flops: "0"
    examples:
      - given: {input: "float32[n]", to: 6}
        gives: ["int32[n]"]
      - given: {input: "float32[n]", to: 7}
        breaks: same-width
