format: 1
dialect: common

helpers:
  ceil_div(size, step):
    return: (size + step - 1) // step

  widened(x):
    doc: A 16-bit float tensor as float32, so that a result of several steps is rounded once. Any other as it is.
    return: prim.cast(x, float32) if x.dtype in [float16, bfloat16] else x
