format: 1
dialect: onnx

templates:
  connective:
    extends: two_operands
    types: {T: bool}

  strict_order:
    extends: two_operands
    types: {T: ieee_floats}
    variants:
      - {since: 9, types: {T: numbers_1}}
      - {since: 13, types: {T: numbers}}

  weak_order:
    since: 12
    types: {T: numbers_1}
    inputs: {A: T, B: T}
    variants:
      - {since: 16, types: {T: numbers}}

  bitwise:
    since: 18
    types: {T: integers}
    inputs: {A: T, B: T}
    outputs:
      C: {shape: "broadcast(A.shape, B.shape)", dtype: T}

ops:
  And:
    extends: connective
    doc: Whether both A and B hold.
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: bool
        value: "[a and b for a, b in element_pairs(A, B, C.shape)]"
    compute: {C: A & B}
    examples:
      - given: {A: "bool[4] = [False, False, True, True]", B: "bool[4] = [False, True, False, True]"}
        gives: ["bool[4] = [False, False, False, True]"]

  Or:
    extends: connective
    doc: Whether A or B holds.
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: bool
        value: "[a or b for a, b in element_pairs(A, B, C.shape)]"
    compute: {C: A | B}
    examples:
      - given: {A: "bool[4] = [False, False, True, True]", B: "bool[4] = [False, True, False, True]"}
        gives: ["bool[4] = [False, True, True, True]"]

  Xor:
    extends: connective
    doc: Whether just one of A and B holds.
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: bool
        value: "[a != b for a, b in element_pairs(A, B, C.shape)]"
    compute: {C: A ^ B}
    examples:
      - given: {A: "bool[4] = [False, False, True, True]", B: "bool[4] = [False, True, False, True]"}
        gives: ["bool[4] = [False, True, True, False]"]

  Less:
    extends: strict_order
    doc: Whether A < B.
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: bool
        value: "[a < b for a, b in element_pairs(A, B, C.shape)]"
    compute: {C: A < B}
    examples:
      - given: {A: "int64[3] = [1, 2, 3]", B: "int64[] = [2]"}
        gives: ["bool[3] = [True, False, False]"]

  Greater:
    extends: strict_order
    doc: Whether A > B.
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: bool
        value: "[a > b for a, b in element_pairs(A, B, C.shape)]"
    compute: {C: A > B}
    examples:
      - given: {A: "int64[3] = [1, 2, 3]", B: "int64[] = [2]"}
        gives: ["bool[3] = [False, False, True]"]

  LessOrEqual:
    extends: weak_order
    doc: Whether A <= B.
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: bool
        value: "[a <= b for a, b in element_pairs(A, B, C.shape)]"
    compute: {C: A <= B}
    examples:
      - given: {A: "int64[3] = [1, 2, 3]", B: "int64[] = [2]"}
        gives: ["bool[3] = [True, True, False]"]

  GreaterOrEqual:
    extends: weak_order
    doc: Whether A >= B.
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: bool
        value: "[a >= b for a, b in element_pairs(A, B, C.shape)]"
    compute: {C: A >= B}
    examples:
      - given: {A: "int64[3] = [1, 2, 3]", B: "int64[] = [2]"}
        gives: ["bool[3] = [False, True, True]"]

  Equal:
    extends: two_operands
    doc: Whether A == B.
    types: {T: [bool, indices]}
    outputs:
      C:
        shape: broadcast(A.shape, B.shape)
        dtype: bool
        value: "[a == b for a, b in element_pairs(A, B, C.shape)]"
    compute:
      C: A == B
    variants:
      - {since: 11, types: {T: reals_1}}
      - {since: 13, types: {T: reals_13}}
      - {since: 19, types: {T: [reals_13, string]}}
    examples:
      - given: {A: "int64[2] = [n, -1]", B: "int64[] = [-1]"}
        gives: ["bool[2] = [False, True]"]

  Not:
    doc: Whether X does not hold.
    inputs: {X: bool}
    outputs:
      Y: {shape: X.shape, dtype: bool, value: "[not item for item in followed(X)]"}
    compute: {Y: ~X}
    examples:
      - given: {X: "bool[2] = [True, False]"}
        gives: ["bool[2] = [False, True]"]

  IsNaN:
    extends: floats_13
    doc: Whether each element is NaN.
    since: 9
    inputs: {X: T}
    outputs:
      Y: {shape: X.shape, dtype: bool}
    compute:
      Y: prim.isnan(runnable_tensor(X))
    variants:
      - {since: 20, types: {T: [floats, float8s]}}
    examples:
      - given: {X: "float32[n]"}
        gives: ["bool[n]"]

  IsInf:
    doc: Whether each element is an infinity of a sign that is asked for.
    since: 10
    types: {T: [float32, float64]}
    inputs: {X: T}
    attrs:
      detect_negative: {type: bool, default: true}
      detect_positive: {type: bool, default: true}
    let:
      x: runnable_tensor(X)
    outputs:
      Y: {shape: X.shape, dtype: bool}
    compute:
      Y: ((x == inf) & detect_positive) | ((x == -inf) & detect_negative)
    variants:
      - {since: 20, types: {T: [floats, float8s]}}
    examples:
      - given: {X: "float32[n]", detect_negative: 0}
        gives: ["bool[n]"]

  BitwiseAnd:
    extends: bitwise
    doc: The bits that both A and B have.
    compute: {C: A & B}
    examples:
      - given: {A: "uint8[n, 1]", B: "uint8[3]"}
        gives: ["uint8[n, 3]"]

  BitwiseOr:
    extends: bitwise
    doc: The bits that A or B has.
    compute: {C: A | B}
    examples:
      - given: {A: "int16[n]", B: "int16[]"}
        gives: ["int16[n]"]

  BitwiseXor:
    extends: bitwise
    doc: The bits that just one of A and B has.
    compute: {C: A ^ B}
    examples:
      - given: {A: "int32[1]", B: "int32[0]"}
        gives: ["int32[0]"]

  BitwiseNot:
    doc: X with every bit flipped.
    since: 18
    types: {T: integers}
    inputs: {X: T}
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute: {Y: ~X}
    examples:
      - given: {X: "int8[n]"}
        gives: ["int8[n]"]

  BitShift:
    doc: X shifted by Y bits. A count below 0, or of the dtype's width or more, shifts every bit out.
    since: 11
    types: {T: unsigned}
    inputs: {X: T, Y: T}
    attrs:
      direction: {type: str, choices: [LEFT, RIGHT]}
    let:
      in_range: (Y >= 0) & (Y < bits(T))
      count: prim.where(in_range, Y, bits(T) - 1)
    data: {Y: {min: "0", max: "7"}}
    outputs:
      Z: {shape: "broadcast(X.shape, Y.shape)", dtype: T}
    compute:
      Z: >-
        prim.where(in_range, X << count, 0) if direction == 'LEFT'
        else X >> count if T in signed else prim.where(in_range, X >> count, 0)
    variants:
      - {since: 28, types: {T: integers}}
    examples:
      - given: {X: "uint8[n]", Y: "uint8[]", direction: LEFT}
        gives: ["uint8[n]"]
      - given: {X: "uint8[n]", Y: "uint8[]", direction: UP}
        breaks: direction
