format: 1
dialect: paddle

dtypes:
  whole_numbers: [uint8, signed]
  real_numbers: [whole_numbers, floats]
  reals_or_bool: [bool, real_numbers]
  all_numbers: [real_numbers, complexes]
  numbers_or_bool: [bool, all_numbers]

helpers:
  wider_dtype(first, second):
    doc: The dtype that holds two different ones.
    let:
      ladder: "[bool, uint8, int8, int16, int32, int64, bfloat16, float16, float32, float64]"
      pair: "[first, second]"
    return: >-
      (complex128 if complex128 in pair or float64 in pair else complex64) if first in complexes or second in complexes
      else int16 if uint8 in pair and int8 in pair else float32 if float16 in pair and bfloat16 in pair
      else [dtype for dtype in ladder if dtype in pair][-1]

  promoted_floats(x, y):
    doc: The common dtype of operands whose dtypes differ. Only floats mix, and complex numbers with anything.
    require:
      - id: promotion
        that: (x.dtype in floats and y.dtype in floats) or x.dtype in complexes or y.dtype in complexes
        raise: TypeError
        else: "{x.dtype} and {y.dtype} have no common dtype here, since only floats mix; cast one of them"
    return: wider_dtype(x.dtype, y.dtype)

  promoted_with_scalars(x, y):
    doc: As promoted_floats, but a 0-D operand mixes with anything, and yields to a larger one of its own kind.
    let:
      alike: any(x.dtype in kind and y.dtype in kind for kind in [floats, integers, complexes])
    return: >-
      promoted_floats(x, y) if x.rank > 0 and y.rank > 0
      else wider_dtype(x.dtype, y.dtype) if x.rank == y.rank or not alike
      else x.dtype if x.rank > 0 else y.dtype

  working_dtype(dtype):
    doc: Sums and statistics of 16-bit floats are worked out in float32.
    return: float32 if dtype in [float16, bfloat16] else dtype

templates:
  same_shape:
    types: {T: floats}
    inputs: {x: T}
    outputs:
      out: {shape: x.shape, dtype: T}

  # Two operands that broadcast, and are both cast to the dtype `common`.
  promoting:
    inputs: {x: reals_or_bool, y: reals_or_bool}
    let:
      common: x.dtype if x.dtype == y.dtype else promoted_with_scalars(x, y)
      shape: broadcast(x.shape, y.shape)
      left: prim.cast(x, common)
      right: prim.cast(y, common)
      pairs: broadcast_pairs(left, right, shape) if tracked(x) or tracked(y) else unknown
    outputs:
      out: {shape: shape, dtype: common}

  promoting_numbers:
    extends: promoting
    require:
      - id: dtype
        that: common != bool
        raise: TypeError
        else: x and y are both bool, and this op takes numbers

  promoting_floats:
    extends: promoting
    inputs: {x: real_numbers, y: real_numbers}
    let:
      common: x.dtype if x.dtype == y.dtype else promoted_floats(x, y)
