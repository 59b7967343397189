format: 1
dialect: common

helpers:
  ceil_div(size, step):
    return: (size + step - 1) // step

  widened(x):
    doc: A 16-bit float tensor as float32, so that a result of several steps is rounded once. Any other as it is.
    return: prim.cast(x, float32) if x.dtype in [float16, bfloat16] else x

  as_real(x):
    doc: A tensor as floats that are wide enough to compute in.
    return: prim.cast(x, float64) if x.dtype in integers else widened(x)

  interpolable(x):
    return: prim.cast(x, float32) if bits(x.dtype) <= 16 else as_real(x)

  clipped(x, low, high):
    doc: A tensor held between two ends, either of which may be None. The upper end wins.
    let:
      raised: x if low is None else prim.maximum(x, low)
    return: raised if high is None else prim.minimum(raised, high)

  scaled_by(x, factor):
    return: x if factor == 1 else as_real(x) * factor
