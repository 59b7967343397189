format: 1
dialect: prim

helpers:
  valid_shape(shape):
    require:
      - id: negative-size
        that: all(dim >= 0 for dim in shape)
        else: "{shape} holds a size below 0"
    return: shape

ops:
  full:
    doc: A tensor whose every element is the value.
    attrs: {shape: "list[int]", value: number, dtype: dtype}
    require:
      - id: dtype
        that: dtype in computable
        raise: TypeError
        else: there are no kernels for {dtype}
    outputs:
      out: {shape: valid_shape(shape), dtype: dtype, value: "[value] * out.numel"}
    kernel:
      kind: fill
      complex: prim.complex(prim.full(shape, value, part_dtype(dtype)), 0)
    flops: "0"
    examples:
      - given: {shape: [n, 2], value: 0, dtype: float32}
        gives: ["float32[n, 2]"]
      - given: {shape: [-1], value: 0, dtype: float32}
        breaks: negative-size

  full_like:
    doc: A tensor with the shape and dtype of x, whose every element is the value.
    inputs: {x: computable}
    attrs: {value: number}
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
    compute:
      out: prim.full(x.shape, value, x.dtype)
    grad: {x: None}
    flops: "0"

  iota:
    doc: 0, 1, 2 and so on, below the size.
    attrs:
      size: int
      dtype: {type: dtype, default: int64, choices: [int32, int64, float32, float64]}
    outputs:
      out: {shape: "valid_shape([size])", dtype: dtype}
    kernel: {kind: iota}

  iota_along:
    doc: The position of each element on one axis of a shape. The other axes have size 1.
    attrs:
      shape: list[int]
      axis: int
    let:
      at: axis_in(axis, len(shape))
    outputs:
      out: {shape: "valid_shape(with_size([1] * len(shape), at, shape[at]))", dtype: int64}
    compute:
      out: prim.reshape(prim.iota(shape[at]), out.shape)
    examples:
      - given: {shape: [2, n, 4], axis: -2}
        gives: ["int64[1, n, 1]"]
