format: 1
dialect: paddle

helpers:
  truth_of(x):
    return: prim.cast(x, bool)

  close_elements(x, y, rtol, atol, equal_nan):
    let:
      near: (x == y) | ((prim.abs(x - y) <= atol + rtol * prim.abs(y)) & (prim.abs(x - y) < inf))
    return: near | (prim.isnan(x) & prim.isnan(y)) if equal_nan else near

  comes_before(x, y, or_equal):
    doc: Complex numbers are ordered by their real parts, and then by their imaginary parts.
    return: >-
      (prim.real(x) < prim.real(y)) | ((prim.real(x) == prim.real(y)) & comes_before(prim.imag(x), prim.imag(y), or_equal))
      if x.dtype in complexes else x <= y if or_equal else x < y

templates:
  comparing:
    extends: promoting
    inputs: {x: numbers_or_bool, y: numbers_or_bool}
    require:
      - use: common

  connective:
    extends: comparing
    let:
      common: x.dtype if x.dtype == y.dtype else promoted_floats(x, y)

  bitwise:
    types: {T: [bool, whole_numbers]}
    inputs: {x: T, y: T}
    let:
      shape: broadcast(x.shape, y.shape)
      pairs: broadcast_pairs(x, y, shape)
    outputs:
      out: {shape: shape, dtype: T}

  bit_shift:
    extends: bitwise
    types: {T: whole_numbers}
    attrs:
      is_arithmetic: {type: bool, default: true}
    data: {y: {min: "0", max: "7"}}

  element_test:
    inputs: {x: all_numbers}
    outputs:
      out: {shape: x.shape, dtype: bool}

ops:
  equal:
    extends: comparing
    doc: Whether x == y, broadcast and promoted as in add.
    aliases: [equal_]
    outputs:
      out: {shape: shape, dtype: bool, value: "[a == b for a, b in pairs]"}
    compute: {out: left == right}
    examples:
      - {given: {x: "int32[n, 2]", y: "float64[]"}, gives: ["bool[n, 2]"]}
      - {given: {x: "int64[2]", y: "float32[2]"}, breaks: promotion}

  not_equal:
    extends: comparing
    doc: Whether x != y, broadcast and promoted as in add.
    aliases: [not_equal_]
    outputs:
      out: {shape: shape, dtype: bool, value: "[a != b for a, b in pairs]"}
    compute: {out: left != right}
    examples:
      - {given: {x: "int64[2] = [1, 2]", y: "int64[] = [2]"}, gives: ["bool[2] = [True, False]"]}

  less_than:
    extends: comparing
    doc: Whether x < y, broadcast and promoted as in add. Complex numbers go by their real parts first.
    aliases: [less_than_]
    outputs:
      out: {shape: shape, dtype: bool, value: "[a < b for a, b in pairs]"}
    compute: {out: "comes_before(left, right, False)"}
    examples:
      - {given: {x: "int64[2] = [1, 2]", y: "int64[] = [2]"}, gives: ["bool[2] = [True, False]"]}

  less_equal:
    extends: comparing
    doc: Whether x <= y, broadcast and promoted as in add.
    aliases: [less_equal_]
    outputs:
      out: {shape: shape, dtype: bool, value: "[a <= b for a, b in pairs]"}
    compute: {out: "comes_before(left, right, True)"}
    examples:
      - {given: {x: "int64[2] = [2, 3]", y: "int64[] = [2]"}, gives: ["bool[2] = [True, False]"]}

  greater_than:
    extends: comparing
    doc: Whether x > y, broadcast and promoted as in add.
    aliases: [greater_than_]
    outputs:
      out: {shape: shape, dtype: bool, value: "[a > b for a, b in pairs]"}
    compute: {out: "comes_before(right, left, False)"}
    examples:
      - {given: {x: "int64[2] = [3, 2]", y: "int64[] = [2]"}, gives: ["bool[2] = [True, False]"]}

  greater_equal:
    extends: comparing
    doc: Whether x >= y, broadcast and promoted as in add.
    aliases: [greater_equal_]
    outputs:
      out: {shape: shape, dtype: bool, value: "[a >= b for a, b in pairs]"}
    compute: {out: "comes_before(right, left, True)"}
    examples:
      - {given: {x: "int64[2] = [2, 1]", y: "int64[] = [2]"}, gives: ["bool[2] = [True, False]"]}

  isclose:
    doc: Whether x lies within atol + rtol * |y| of y. An infinity is close only to itself.
    types: {T: inexact}
    inputs: {x: T, y: T}
    attrs:
      rtol: {type: float, default: 1.0e-5}
      atol: {type: float, default: 1.0e-8}
      equal_nan: {type: bool, default: false}
    operands: [x, y, rtol, atol]
    let:
      close: close_elements(widened(x), widened(y), rtol, atol, equal_nan)
    require:
      - id: same-shape
        that: x.shape == y.shape
        else: "{x.shape} and {y.shape} differ, and nothing broadcasts here"
    outputs:
      out: {shape: x.shape, dtype: bool}
    compute: {out: close}
    examples:
      - {given: {x: "float32[n]", y: "float32[n]"}, gives: ["bool[n]"]}
      - {given: {x: "float32[2]", y: "float32[1]"}, breaks: same-shape}

  allclose:
    extends: isclose
    doc: Whether isclose holds everywhere.
    outputs:
      out: {shape: "[]", dtype: bool}
    compute: {out: paddle.all(close)}
    examples:
      - {given: {x: "float32[n]", y: "float32[n]"}, gives: ["bool[]"]}

  equal_all:
    doc: Whether x and y have the same shape and the same elements.
    types: {T: reals_or_bool}
    inputs: {x: T, y: T}
    outputs:
      out: {shape: "[]", dtype: bool}
    compute:
      out: paddle.all(x == y) if x.shape == y.shape else prim.full([], False, bool)
    examples:
      - {given: {x: "int32[2]", y: "int32[3]"}, gives: ["bool[]"]}

  logical_and:
    extends: connective
    doc: Whether neither x nor y is 0, broadcast. Only floats mix.
    aliases: [logical_and_]
    outputs:
      out: {shape: shape, dtype: bool, value: "[a and b for a, b in broadcast_pairs(truth_of(x), truth_of(y), shape)]"}
    compute: {out: truth_of(x) & truth_of(y)}
    examples:
      - {given: {x: "float32[n, 1]", y: "float64[3]"}, gives: ["bool[n, 3]"]}
      - {given: {x: "bool[2]", y: "int64[]"}, breaks: promotion}

  logical_or:
    extends: connective
    doc: Whether x or y is not 0, broadcast. Only floats mix.
    aliases: [logical_or_]
    outputs:
      out: {shape: shape, dtype: bool, value: "[a or b for a, b in broadcast_pairs(truth_of(x), truth_of(y), shape)]"}
    compute: {out: truth_of(x) | truth_of(y)}
    examples:
      - {given: {x: "int64[2] = [3, 0]", y: "int64[] = [0]"}, gives: ["bool[2] = [True, False]"]}

  logical_xor:
    extends: connective
    doc: Whether just one of x and y is 0, broadcast. Only floats mix.
    aliases: [logical_xor_]
    outputs:
      out: {shape: shape, dtype: bool, value: "[a != b for a, b in broadcast_pairs(truth_of(x), truth_of(y), shape)]"}
    compute: {out: truth_of(x) ^ truth_of(y)}
    examples:
      - {given: {x: "int64[2] = [0, 3]", y: "int64[] = [5]"}, gives: ["bool[2] = [True, False]"]}

  logical_not:
    doc: Whether x is 0.
    aliases: [logical_not_]
    inputs: {x: numbers_or_bool}
    outputs:
      out: {shape: x.shape, dtype: bool, value: "[not item for item in x.value]"}
    compute: {out: ~truth_of(x)}
    examples:
      - {given: {x: "int64[2] = [0, 3]"}, gives: ["bool[2] = [True, False]"]}

  bitwise_and:
    extends: bitwise
    doc: The bits that both x and y have, broadcast.
    aliases: [bitwise_and_]
    outputs:
      out: {shape: shape, dtype: T, value: "[a and b for a, b in pairs] if T == bool else unknown"}
    compute: {out: x & y}
    examples:
      - {given: {x: "int32[n, 1]", y: "int32[3]"}, gives: ["int32[n, 3]"]}
      - {given: {x: "int32[2]", y: "int64[]"}, breaks: dtype}

  bitwise_or:
    extends: bitwise
    doc: The bits that x or y has, broadcast.
    aliases: [bitwise_or_]
    outputs:
      out: {shape: shape, dtype: T, value: "[a or b for a, b in pairs] if T == bool else unknown"}
    compute: {out: x | y}
    examples:
      - {given: {x: "bool[n]", y: "bool[]"}, gives: ["bool[n]"]}

  bitwise_xor:
    extends: bitwise
    doc: The bits that just one of x and y has, broadcast.
    aliases: [bitwise_xor_]
    compute: {out: x ^ y}
    examples:
      - {given: {x: "uint8[n]", y: "uint8[]"}, gives: ["uint8[n]"]}

  bitwise_not:
    extends: same_shape
    doc: Every bit of x flipped; `not` for a bool.
    aliases: [bitwise_not_]
    types: {T: [bool, whole_numbers]}
    outputs:
      out: {shape: x.shape, dtype: T, value: "[not item for item in x.value] if T == bool else unknown"}
    compute: {out: ~x}
    examples:
      - {given: {x: "int32[n]"}, gives: ["int32[n]"]}

  bitwise_left_shift:
    extends: bit_shift
    doc: x shifted up by y bits. A count that is negative, or the dtype's width or more, gives 0.
    aliases: [bitwise_left_shift_]
    compute: {out: x << y}
    examples:
      - {given: {x: "int32[n]", y: "int32[]"}, gives: ["int32[n]"]}

  bitwise_right_shift:
    extends: bit_shift
    doc: x shifted down by y bits. An arithmetic shift brings in the sign bit, and a logical one zeros.
    aliases: [bitwise_right_shift_]
    let:
      unsigned_dtype: "[dtype for dtype in unsigned if bits(dtype) == bits(T)][0]"
    compute:
      out: x >> y if is_arithmetic else prim.cast(prim.cast(x, unsigned_dtype) >> prim.cast(y, unsigned_dtype), T)
    examples:
      - {given: {x: "int32[n]", y: "int32[]", is_arithmetic: false}, gives: ["int32[n]"]}

  isnan:
    extends: element_test
    doc: Whether x is NaN.
    compute: {out: x != x}
    examples:
      - {given: {x: "int32[n]"}, gives: ["bool[n]"]}

  isinf:
    extends: element_test
    doc: Whether x is an infinity, or has one as a part.
    compute:
      out: >-
        paddle.isinf(prim.real(x)) | paddle.isinf(prim.imag(x)) if x.dtype in complexes
        else prim.abs(x) == inf if x.dtype in floats else prim.full(x.shape, False, bool)
    examples:
      - {given: {x: "float32[n]"}, gives: ["bool[n]"]}

  isfinite:
    extends: element_test
    doc: Whether x is neither an infinity nor NaN.
    compute:
      out: >-
        paddle.isfinite(prim.real(x)) & paddle.isfinite(prim.imag(x)) if x.dtype in complexes
        else prim.abs(x) < inf if x.dtype in floats else prim.full(x.shape, True, bool)
    examples:
      - {given: {x: "float32[]"}, gives: ["bool[]"]}

  where:
    doc: x where the condition holds, and y elsewhere. All three have one shape, and only floats mix.
    aliases: [where_]
    inputs: {condition: bool, x: numbers_or_bool, y: numbers_or_bool}
    let:
      common: x.dtype if x.dtype == y.dtype else promoted_floats(x, y)
    require:
      - id: same-shape
        that: condition.shape == x.shape and x.shape == y.shape
        else: "{condition.shape}, {x.shape} and {y.shape} differ, and nothing broadcasts here"
    outputs:
      out:
        shape: x.shape
        dtype: common
        value: "[a if chosen else b for chosen, a, b in zip(condition.value, x.value, y.value)]"
    compute: {out: "prim.where(condition, prim.cast(x, common), prim.cast(y, common))"}
    examples:
      - {given: {condition: "bool[n]", x: "float64[n]", y: "float32[n]"}, gives: ["float64[n]"]}
      - {given: {condition: "bool[2]", x: "float32[2]", y: "float32[1]"}, breaks: same-shape}
      - {given: {condition: "bool[2]", x: "int32[2]", y: "float32[2]"}, breaks: promotion}
