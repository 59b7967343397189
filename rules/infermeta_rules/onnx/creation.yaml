format: 1
dialect: onnx

# Ops that make a tensor from numbers, or from another tensor's shape.
ops:
  Constant:
    doc: The tensor that its one attribute holds.
    attrs:
      value: {type: tensor, default: null}
    let:
      forms: "[value]"
      held: value
      allowed: ieee_floats
    require:
      - id: one-value
        that: sum(1 for form in forms if form is not None) == 1
        else: exactly one attribute must give the value
      - id: dtype
        that: held.dtype in allowed
        raise: TypeError
        else: a constant cannot be {held.dtype} at this opset
    outputs:
      output: {like: held}
    compute:
      output: held
    flops: "0"
    variants:
      - {since: 9, let: {allowed: tensors_1}}
      - since: 11
        attrs:
          sparse_value: {type: tensor, default: null}
        let:
          forms: "[value, sparse_value]"
          held: sparse_value if value is None else value
      - since: 12
        attrs:
          value_float: {type: float, default: null}
          value_floats: {type: "list[float]", default: null}
          value_int: {type: int, default: null}
          value_ints: {type: "list[int]", default: null}
          value_string: {type: str, default: null}
          value_strings: {type: "list[str]", default: null}
        let:
          forms: "[value, sparse_value, value_float, value_floats, value_int, value_ints, value_string, value_strings]"
          held: >-
            value if value is not None
            else sparse_value if sparse_value is not None
            else literal([value_float], [], float32) if value_float is not None
            else literal(value_floats, [len(value_floats)], float32) if value_floats is not None
            else literal([value_int], [], int64) if value_int is not None
            else literal(value_ints, [len(value_ints)], int64) if value_ints is not None
            else tensor([] if value_strings is None else [len(value_strings)], string)
      - {since: 13, let: {allowed: tensors_13}}
      - {since: 19, let: {allowed: tensors_19}}
      - {since: 21, let: {allowed: tensors_21}}
      - {since: 23, let: {allowed: tensors_23}}
      - {since: 24, let: {allowed: tensors_24}}
      - {since: 25, let: {allowed: tensors_25}}
    examples:
      - given: {value_ints: [1, 2, 3]}
        gives: ["int64[3]"]
      - given: {value_int: 1, value_float: 1.0}
        breaks: one-value
      - given: {value: "int64[2]"}
        breaks: dtype
        version: 7

  ConstantOfShape:
    doc: A tensor of the given shape, full of one value. That is a float32 0 unless `value` holds another.
    since: 9
    attrs:
      input: {type: "list[int]", operand: int64, ranks: [1]}
      value: {type: tensor, default: null}
    operands: [input]
    let:
      filler: 0 if value is None else value.value[0]
      allowed: reals_1
    require:
      - {when: value is not None, use: holds_one_number(value)}
      - id: dtype
        that: value is None or value.dtype in allowed
        raise: TypeError
        else: the value cannot be {value.dtype} at this opset
    outputs:
      output:
        shape: valid_shape(input)
        dtype: float32 if value is None else value.dtype
        value: "[filler] * output.numel"
        extremes: "[filler, filler]"
    compute:
      output: prim.full(input, filler, output.dtype)
    flops: "0"
    variants:
      - {since: 20, let: {allowed: reals_13 + added_19}}
      - {since: 21, let: {allowed: reals_13 + added_21}}
      - {since: 23, let: {allowed: reals_13 + added_23}}
      - {since: 24, let: {allowed: reals_13 + added_24}}
      - {since: 25, let: {allowed: reals_13 + added_25}}
    examples:
      - given: {input: "int64[2] = [n, 3]", value: "int32[1] = [7]"}
        gives: ["int32[n, 3]"]
      - given: {input: "int64[2]"}
        gives: ["float32[-1, -1]"]
      - given: {input: [2], value: "int32[2]"}
        breaks: one-number
      - given: {input: [2], value: "string[1]"}
        breaks: dtype

  Shape:
    extends: any_tensor_13_19
    doc: The sizes of the axes from `start` up to `end`, which are clamped as in a Python slice.
    inputs: {data: T}
    let:
      dims: data.shape
    outputs:
      shape: {shape: "[len(dims)]", dtype: int64, value: dims}
    variants:
      - since: 15
        attrs:
          start: {type: int, default: 0}
          end: {type: int, default: null}
        let:
          dims: data.shape[start:end]
    examples:
      - given: {data: "float32[a, b, 3]", start: -2}
        gives: ["int64[2]"]

  Size:
    extends: any_tensor_13_19
    doc: The number of elements.
    inputs: {data: T}
    outputs:
      size: {shape: "[]", dtype: int64, value: "[data.numel]"}
    examples:
      - given: {data: "float32[a, 3]"}
        gives: ["int64[]"]

  Range:
    extends: common.counting
    doc: The numbers from `start` on, `delta` apart, that come before `limit`.
    since: 11
    types: {T: [int16, int32, int64, float32, float64]}
    stored_scalars: [start, limit, delta]
    variants:
      - since: 27
        types: {T: [int16, int32, int64, floats]}
        attrs:
          stash_type: {type: int, default: 1, choices: [1, 10, 11, 16]}
        let:
          working: element_type(stash_type) if T in [float16, bfloat16] else T
    examples:
      - given: {start: "int64[] = 0", limit: "int64[] = n", delta: "int64[] = 1"}
        gives: ["int64[n]"]
      - given: {start: "float32[] = 1", limit: "float32[] = -0.25", delta: "float32[] = -0.5"}
        gives: ["float32[3]"]
      - given: {start: "int64[] = 0", limit: "int64[] = 4", delta: "int64[] = 0"}
        breaks: step

  EyeLike:
    doc: A matrix shaped like the input, with ones on diagonal `k` and zeros elsewhere.
    since: 9
    types: {T: reals_1}
    inputs: {input: T}
    attrs:
      dtype: {type: int, default: null}
      k: {type: int, default: 0}
    let:
      made: T if dtype is None else element_type(dtype)
      allowed: reals_1
    require:
      - id: rank
        that: input.rank == 2
        else: "{input} is no matrix"
      - id: dtype
        that: made in allowed
        raise: TypeError
        else: the result cannot be {made}
    outputs:
      output: {shape: "[input.shape[0], input.shape[1]]", dtype: made}
    compute:
      output: prim.cast(diagonal_offsets(input.shape) == k, made)
    flops: "0"
    variants:
      - {since: 22, types: {T: reals_13}, let: {allowed: reals_13}}
    examples:
      - given: {input: "int32[n, 3]", dtype: 11}
        gives: ["float64[n, 3]"]
      - given: {input: "int32[3]"}
        breaks: rank
      - given: {input: "int32[3, 3]", dtype: 8}
        breaks: dtype

  OneHot:
    extends: any_tensor_28
    doc: >-
      Spreads each index over a new axis of size `depth`: values[1] at its position, and values[0] elsewhere.
      An index that is out of range marks nothing.
    since: 9
    inputs: {indices: numbers_1, depth: numbers_1, values: T}
    attrs:
      axis: {type: int, default: -1}
    let:
      at: axis_in(axis, indices.rank + 1)
      classes: int(depth.value[0])
      given: prim.reshape(prim.cast(indices, int64), indices.shape[:at] + [1] + indices.shape[at:])
      # What is added to a negative index.
      wrap: "0"
      marked: prim.where(given < 0, given + wrap, given)
      choices: "[prim.narrow(values, 0, place, 1) for place in range(2)]"
    require:
      - use: holds_one_number(depth)
      - id: depth
        that: classes >= 1
        else: a depth of {classes} is below 1
      - id: two-values
        that: values.shape == [2]
        else: values must hold the off and the on value, but is {values}
    outputs:
      output:
        shape: indices.shape[:at] + [classes] + indices.shape[at:]
        dtype: T
        value: >-
          [values.value[1] if int(element(indices, without_axes(place, [at]))) in [place[at], place[at] - wrap]
           else values.value[0] for place in positions(output.shape)]
          if tracked(indices) and tracked(values) else unknown
    compute:
      output: prim.where(marked == prim.iota_along(output.shape, at), choices[1], choices[0])
    variants:
      - {since: 11, let: {wrap: classes}}
    examples:
      - given: {indices: "int64[a, b]", depth: "float32[] = 10", values: "float32[2]", axis: 1}
        gives: ["float32[a, 10, b]"]
      - given: {indices: "int64[a]", depth: "int64[] = 0", values: "float32[2]"}
        breaks: depth
      - given: {indices: "int64[a]", depth: "int64[] = 4", values: "float32[3]"}
        breaks: two-values
