format: 1
dialect: onnx

helpers:
  followed(x):
    doc: The elements of x. Many that start with an unknown one are data, and not worth the time to follow.
    return: x.value if x.numel <= 16 or known(x.value[0]) else unknown

  element_pairs(x, y, shape):
    return: broadcast_pairs(x, y, shape) if prod(shape) <= 16 or (known(followed(x)) and known(followed(y))) else unknown

  extremes_meet(x, y):
    doc: Whether each end of x meets each end of y somewhere, once they are broadcast.
    return: >-
      known(x.extremes) and known(y.extremes)
      and (all(a == 1 or b == 1 for a, b in zip(reversed(x.shape), reversed(y.shape)))
           or x.extremes[0] == x.extremes[1] or y.extremes[0] == y.extremes[1])

  ends_of(items):
    return: "[min(items), max(items)]"

  truncated_quotient(a, b):
    doc: a / b, rounded toward 0.
    return: (a // b if a >= 0 else -(-a // b)) if b >= 0 else (-(a // -b) if a >= 0 else -a // -b)

  whole_divisor(a, b):
    doc: An integer divisor that is known before a run, such as one that is worked out from sizes, must not be 0.
    require:
      - id: zero-divisor
        when: b.dtype in integers and tracked(b)
        that: 0 not in b.value or a.numel == 0
        else: an integer is divided by 0

  operand_shape(parts, broadcasts):
    doc: The shape of a result that has any number of operands.
    let:
      shapes: "[part.shape for part in parts]"
    require:
      - id: no-operands
        that: len(parts) > 0
        else: it needs one operand or more
      - id: same-shape
        for: shape in shapes[1:]
        when: not broadcasts
        that: shape == shapes[0]
        else: before opset 8 the operands do not broadcast, and {shapes[0]} is not {shape}
    return: broadcast_all(shapes)

  element_groups(parts, shape):
    doc: For each position of the shape, the element that each part has there.
    return: >-
      [[element(part, at) for part in parts] for at in positions(shape)]
      if all(known(followed(part)) for part in parts) else unknown

  order_free(groups, dtype):
    doc: The groups whose sum or product is the same in any order. Floats with fractions may round at each step.
    return: >-
      [group if len(group) <= 2 or all(item == floor(item) for item in group) else [unknown] for group in groups]
      if dtype in floats else groups

  extreme_of(parts, function):
    doc: The least or greatest of tensors, element by element.
    let:
      half: len(parts) // 2
      left: extreme_of(parts[:half], function)
      right: extreme_of(parts[half:], function)
    return: parts[0] if half == 0 else prim.minimum(left, right) if function == 'min' else prim.maximum(left, right)

  clipped_number(number, low, high):
    let:
      raised: number if low is None else max(number, low)
    return: raised if high is None else min(raised, high)

templates:
  arithmetic:
    extends: two_operands
    types: {T: ieee_floats}
    variants:
      - {since: 6, types: {T: wide_numbers_1}}
      - {since: 13, types: {T: wide_numbers_13}}
      - {since: 14, types: {T: numbers}}

  variadic:
    extends: floats_13
    inputs:
      data_0: {type: T, list: true}
    let:
      shape: operand_shape(data_0, False)
    require:
      - use: shape
    variants:
      - since: 8
        let: {shape: "operand_shape(data_0, True)"}

  variadic_extreme:
    extends: variadic
    let:
      comparable: len(data_0) == 2 and extremes_meet(data_0[0], data_0[1])
      ends: zip(data_0[0].extremes, data_0[1].extremes)
    variants:
      - {since: 12, types: {T: numbers_1}}
      - {since: 13, types: {T: numbers}}

ops:
  Add:
    extends: arithmetic
    doc: A + B.
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: T
        value: "[a + b for a, b in element_pairs(A, B, C.shape)]"
        extremes: "[a + b for a, b in zip(A.extremes, B.extremes)] if extremes_meet(A, B) else unknown"
    compute: {C: A + B}
    examples:
      - given: {A: "float32[n, 1]", B: "float32[3]"}
        gives: ["float32[n, 3]"]
      - given: {A: "int64[2] = [n, 2]", B: "int64[] = [1]"}
        gives: ["int64[2] = [n + 1, 3]"]
      - given: {A: "float32[2]", B: "float32[3]"}
        breaks: broadcast
      - given: {A: "int8[2]", B: "int8[2]"}
        breaks: dtype
        version: 13
      - {given: {A: "float32[n, 3, 4]", B: "float32[3]", broadcast: true, axis: 1}, gives: ["float32[n, 3, 4]"], version: 6}
      - {given: {A: "float32[2, 3]", B: "float32[3]"}, breaks: same-shape, version: 6}
      - {given: {A: "float32[2, 3]", B: "float32[3]", broadcast: true, axis: 2}, breaks: broadcast-axis, version: 6}
      - {given: {A: "float32[2, 1]", B: "float32[3]", broadcast: true}, breaks: broadcast, version: 6}

  Sub:
    extends: arithmetic
    doc: A - B.
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: T
        value: "[a - b for a, b in element_pairs(A, B, C.shape)]"
        extremes: "[a - b for a, b in zip(A.extremes, reversed(B.extremes))] if extremes_meet(A, B) else unknown"
    compute: {C: A - B}
    examples:
      - given: {A: "int64[2] = [n, 2]", B: "int64[1] = [m]"}
        gives: ["int64[2] = [n - m, 2 - m]"]

  Mul:
    extends: arithmetic
    doc: A * B.
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: T
        value: "[a * b for a, b in element_pairs(A, B, C.shape)]"
        extremes: ends_of([a * b for a in A.extremes for b in B.extremes]) if extremes_meet(A, B) else unknown
    compute: {C: A * B}
    examples:
      - given: {A: "int64[2, 1] = [n, 2]", B: "int64[2] = [3, m]"}
        gives: ["int64[2, 2] = [3 * n, n * m, 6, 2 * m]"]

  Div:
    extends: arithmetic
    doc: A / B. Integers round toward 0.
    require:
      - use: whole_divisor(A, B)
    data: {B: {nonzero: "True"}}
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: T
        value: "[a / b if T in floats else truncated_quotient(a, b) for a, b in element_pairs(A, B, C.shape)]"
        extremes: >-
          ends_of([truncated_quotient(a, b) for a in A.extremes for b in B.extremes])
          if extremes_meet(A, B) and B.extremes[0] > 0 else unknown
    compute: {C: A / B}
    examples:
      - given: {A: "int64[4] = [n, -7, 7, -7]", B: "int64[4] = [2, 2, -2, -2]"}
        gives: ["int64[4] = [n // 2, -3, -3, 3]"]
      - {given: {A: "int64[2]", B: "int64[] = [0]"}, breaks: zero-divisor}

  Mod:
    doc: What a division leaves. It has the sign of B, or with fmod that of A.
    since: 10
    types: {T: numbers_1}
    inputs: {A: T, B: T}
    attrs:
      fmod: {type: int, default: 0, choices: [0, 1]}
    require:
      - id: float-needs-fmod
        that: fmod == 1 or T not in floats
        else: before opset 28, {T} needs fmod=1
      - use: whole_divisor(A, B)
    data: {B: {nonzero: "True"}}
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: T
        value: >-
          [(a % abs(b) if a >= 0 else -(-a % abs(b))) if fmod else a % b for a, b in element_pairs(A, B, C.shape)]
        extremes: A.extremes if A.extremes[0] >= 0 and A.extremes[1] < B.extremes[0] else unknown
    compute:
      C: prim.fmod(A, B) if fmod else A % B
    variants:
      - {since: 13, types: {T: numbers}}
      - {since: 28, drop: [float-needs-fmod]}
    examples:
      - given: {A: "int64[2] = [n, -7]", B: "int64[] = [4]"}
        gives: ["int64[2] = [n % 4, 1]"]
      - given: {A: "int64[2] = [7, -7]", B: "int64[] = [-4]", fmod: 1}
        gives: ["int64[2] = [3, -3]"]
      - {given: {A: "int64[2]", B: "int64[] = [0]"}, breaks: zero-divisor}
      - given: {A: "float32[2]", B: "float32[2]"}
        breaks: float-needs-fmod
        version: 13

  Pow:
    doc: X to the power Y, in the dtype of X.
    types: {T: ieee_floats}
    inputs:
      X: T
      Y: {type: T, as: given}
    attrs:
      broadcast: {type: bool, default: false}
      axis: {type: int, default: null}
    let:
      Y: laid_along(X, given, broadcast, axis)
      base: prim.cast(X, float64) if T in integers and Y.dtype in floats else widened(X)
    require:
      - {id: early-broadcast, use: Y}
    data: {X: {above: "0"}}
    outputs:
      Z:
        shape: broadcast(X.shape, Y.shape)
        dtype: T
        value: "[x if y == 1 else x * x if y == 2 else x ** y for x, y in element_pairs(X, Y, Z.shape)]"
    compute:
      Z: prim.cast(base ** prim.cast(Y, base.dtype), T)
    variants:
      - {since: 7, inputs: {Y: T}, attrs: {broadcast: null, axis: null}, let: {Y: null}, drop: [early-broadcast]}
      - since: 12
        types: {T: [ieee_floats, indices], T1: numbers_1}
        inputs: {Y: T1}
      - {since: 13, types: {T: [floats, indices]}}
      - {since: 15, types: {T1: numbers}}
    examples:
      - given: {X: "int64[2] = [n, 3]", Y: "int32[] = [2]"}
        gives: ["int64[2] = [n * n, 9]"]

  Sum:
    extends: variadic
    doc: The sum of all operands, element by element.
    outputs:
      sum:
        shape: shape
        dtype: T
        value: "[sum(group) for group in order_free(element_groups(data_0, shape), T)]"
    compute:
      sum: prim.cast(sum(widened(part) for part in data_0), T)
    examples:
      - given: {data_0: ["float32[n, 1]", "float32[3]", "float32[]"]}
        gives: ["float32[n, 3]"]
      - given: {data_0: ["float32[] = [1]", "float32[] = [2]", "float32[] = [4]"]}
        gives: ["float32[] = [7]"]
      - given: {data_0: []}
        breaks: no-operands
      - given: {data_0: ["float32[2]", "float32[1]"]}
        breaks: same-shape
        version: 7

  Mean:
    extends: variadic
    doc: The mean of all operands, element by element.
    outputs:
      mean: {shape: shape, dtype: T}
    compute:
      mean: prim.cast(sum(widened(part) for part in data_0) / len(data_0), T)
    examples:
      - given: {data_0: ["float16[n, 1]", "float16[3]"]}
        gives: ["float16[n, 3]"]

  Min:
    extends: variadic_extreme
    doc: The least of all operands, element by element.
    outputs:
      min:
        shape: shape
        dtype: T
        value: "[min(group) for group in element_groups(data_0, shape)]"
        extremes: "[min(pair) for pair in ends] if comparable else unknown"
    compute:
      min: extreme_of(data_0, 'min')
    examples:
      - given: {data_0: ["int64[2] = [n, 9]", "int64[] = [4]"]}
        gives: ["int64[2] = [min(n, 4), 4]"]

  Max:
    extends: variadic_extreme
    doc: The greatest of all operands, element by element.
    outputs:
      max:
        shape: shape
        dtype: T
        value: "[max(group) for group in element_groups(data_0, shape)]"
        extremes: "[max(pair) for pair in ends] if comparable else unknown"
    compute:
      max: extreme_of(data_0, 'max')
    examples:
      - given: {data_0: ["int64[2] = [n, 9]", "int64[] = [0]"]}
        gives: ["int64[2] = [n, 9]"]

  Clip:
    doc: Each element, held between min and max. Where min is the greater, every element becomes max.
    types: {T: ieee_floats}
    inputs: {input: T}
    attrs:
      min: {type: float, default: null}
      max: {type: float, default: null}
    let: {low: min, high: max}
    outputs:
      output:
        shape: input.shape
        dtype: T
        value: "[clipped_number(item, low, high) for item in followed(input)]"
        extremes: "[clipped_number(end, low, high) for end in input.extremes]"
    compute:
      output: clipped(input, min, max)
    variants:
      - since: 6
        attrs:
          min: {type: float, default: -3.4028234663852886e+38}
          max: {type: float, default: 3.4028234663852886e+38}
      - since: 11
        inputs:
          min: {type: T, optional: true}
          max: {type: T, optional: true}
        attrs: {min: null, max: null}
        let:
          low: None if min is None else min.value[0]
          high: None if max is None else max.value[0]
        require:
          - use: "[scalar_operand(min, 'min'), scalar_operand(max, 'max')]"
        compute:
          output: clipped(input, scalar_operand(min, 'min'), scalar_operand(max, 'max'))
      - {since: 12, types: {T: numbers_1}}
      - {since: 13, types: {T: numbers}}
    examples:
      - given: {input: "int64[3] = [n, -2, 9]", min: "int64[] = [0]", max: "int64[] = [6]"}
        gives: ["int64[3] = [min(n, 6), 0, 6]"]
      - given: {input: "float32[n]", min: 0, max: 6}
        gives: ["float32[n]"]
        version: 9
      - given: {input: "float32[2]", min: "float32[2]"}
        breaks: not-scalar
