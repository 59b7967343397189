format: 1
dialect: paddle

helpers:
  sequence_dtype(dtype):
    require:
      - id: dtype
        that: dtype in [int32, int64, float32, float64]
        raise: TypeError
        else: the numbers cannot be made as {dtype}
    return: dtype

  triangular_number(n):
    doc: 1 + 2 + ... + n.
    return: max(n, 0) * (max(n, 0) + 1) // 2

  lower_count(rows, columns, offset):
    doc: How many elements of a matrix lie on or below a diagonal.
    return: >-
      triangular_number(rows + offset) - triangular_number(offset)
      - triangular_number(rows + offset - columns) + triangular_number(offset - columns)

templates:
  # An heir gives the `shape` of the matrix, which elements are `inside`, and their `count`.
  triangle_positions:
    require:
      - use: valid_shape(shape)
      - id: dtype
        that: dtype in indices
        raise: TypeError
        else: positions are int32 or int64, not {dtype}
    outputs:
      out: {shape: "[2, count]", dtype: dtype}
    compute:
      out: prim.cast(prim.swap_axes(prim.reshape(paddle.nonzero(inside), [count, 2])), dtype)
    flops: "0"

ops:
  ones:
    extends: full
    doc: A tensor of ones.
    attrs: {value: null}
    operands: [shape]
    let: {value: "1"}
    examples:
      - {given: {shape: [n, 2]}, gives: ["float32[n, 2]"]}

  zeros:
    extends: ones
    doc: A tensor of zeros.
    let: {value: "0"}

  ones_like:
    extends: full_like
    doc: Ones with the shape of x, and by default its dtype.
    attrs: {value: null}
    operands: [x]
    let: {value: "1"}
    examples:
      - {given: {x: "float32[n]", dtype: int32}, gives: ["int32[n]"]}

  zeros_like:
    extends: ones_like
    doc: Zeros with the shape of x, and by default its dtype.
    let: {value: "0"}

  fill:
    extends: full_like
    doc: x with the value in the place of every element.
    aliases: [fill_]
    attrs:
      value: {type: number, default: 0}
      dtype: null
    let: {dtype: x.dtype}
    require:
      - id: not-a-number
        that: value == value
        else: the value is NaN
    examples:
      - {given: {x: "int32[2]", value: 2.5}, gives: ["int32[2] = [2, 2]"]}
      - {given: {x: "float32[2]", value: .nan}, breaks: not-a-number}

  fill_diagonal:
    doc: >-
      x with the value on its diagonal, which the offset moves along each row. With wrap, the diagonal of a tall matrix
      starts again a row after its end. Without, it ends after x.shape[1] ** 2 elements of x, whatever the rank.
    aliases: [fill_diagonal_]
    types: {T: runnable}
    inputs: {x: T}
    attrs:
      value: {type: float, default: 0.0}
      offset: {type: int, default: 0}
      wrap: {type: bool, default: false}
    let:
      width: max(x.shape[1], 1)
      stride: sum(prod(x.shape[at + 1:]) for at in range(x.rank))
      # The row-major position from which the offset leads to each element.
      origin: prim.reshape(prim.iota(x.numel), x.shape) - offset
      column: origin % width + offset
      end: x.numel if wrap else min(x.numel, width * width)
      covered: (origin >= 0) & (origin < end) & (origin % stride == 0) & (column >= 0) & (column < width)
    require:
      - use: triangle_fits(x, None)
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: prim.where(covered, prim.full([], stored(value, float32), T), x)
    flops: "0"
    examples:
      - {given: {x: "float32[n, 3]", value: 1, wrap: true}, gives: ["float32[n, 3]"]}
      - {given: {x: "float32[3]"}, breaks: rank}

  fill_diagonal_tensor:
    doc: x with y in the place of its `diagonal`. y has that diagonal's last axis, and as many rows.
    aliases: [fill_diagonal_tensor_]
    types: {T: computable}
    inputs: {x: T, y: T}
    attrs:
      offset: {type: int, default: 0}
      dim1: {type: int, default: 0}
      dim2: {type: int, default: 1}
    let:
      places: paddle.diagonal(prim.reshape(prim.iota(x.numel), x.shape), offset, dim1, dim2)
    require:
      - use: places
      - id: diagonal-shape
        that: y.rank > 0 and y.shape[-1] == places.shape[-1] and prod(y.shape[:-1]) == prod(places.shape[:-1])
        else: "{y} does not fill a diagonal of the shape {places.shape}"
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: prim.reshape(merged_rows(prim.reshape(x, [x.numel]), places, y, 'assign'), x.shape)
    flops: "0"
    examples:
      - {given: {x: "float32[b, 3, 3]", y: "float32[b, 2]", offset: 1, dim1: 1, dim2: 2}, gives: ["float32[b, 3, 3]"]}
      - {given: {x: "float32[2, 3]", y: "float32[3]"}, breaks: diagonal-shape}

  logspace:
    doc: The base to the power of so many numbers, which are evenly spaced from start to stop.
    inputs: {start: numbers, stop: numbers, num: int32, base: numbers}
    attrs: {dtype: dtype}
    let:
      count: one_number(num)
      given: "[prim.cast(as_scalar(each, dtype), float64) for each in [start, stop, base]]"
      turn: prim.iota(count, float64)
      stride: (given[1] - given[0]) / max(count - 1, 1)
      # Each half counts from its own end, so that both ends are exact.
      exponents: prim.where(turn < max(count // 2, 1), given[0] + stride * turn, given[1] - stride * (count - 1 - turn))
    require:
      - id: one-element
        for: each in [start, stop, base]
        that: has_one_element(each, each.rank)
        else: "{each} must hold one number"
      - id: count
        that: count > 0
        else: num is {count}
    data:
      base: {above: "0"}
    outputs:
      out: {shape: "[count]", dtype: sequence_dtype(dtype)}
    compute:
      out: prim.cast(given[2] ** exponents, dtype)
    examples:
      - given: {start: "float32[1]", stop: "float32[1]", num: "int32[1] = [5]", base: "float32[]", dtype: float64}
        gives: ["float64[5]"]
      - given: {start: "float32[1]", stop: "float32[1]", num: "int32[1] = [0]", base: "float32[]", dtype: float64}
        breaks: count

  range_v2:
    extends: arange
    doc: As arange, but the end is included. The three numbers are cast to the dtype first.
    let:
      first: stored(one_number(start), dtype)
      stride: stored(one_number(step), dtype)
      gap: stored(stored(one_number(end), dtype) - first, dtype)
      whole: dtype in integers
      count: >-
        (gap // stride if (gap < 0) == (stride < 0) else -(-gap // stride)) + 1 if whole
        else int(stored(stored(gap / stride, dtype) + 1, dtype))
    require:
      - use: sequence_dtype(dtype)
      - id: direction
        that: count >= 0
        else: steps of {stride} lead away from the end
    compute:
      out: prim.cast(prim.cast(as_scalar(start, dtype), wide) + prim.iota(count, wide) * prim.cast(as_scalar(step, dtype), wide), dtype)
    examples:
      - given: {start: "int64[] = [5]", end: "int64[1] = [1]", step: "int64[] = [-2]", dtype: int64}
        gives: ["int64[3] = [5, 3, 1]"]
      - given: {start: "float32[] = [0]", end: "float32[] = [1]", step: "float32[] = [0.1]", dtype: float32}
        gives: ["float32[11]"]
      - given: {start: "int64[] = [5]", end: "int64[] = [1]", step: "int64[] = [1]", dtype: int64}
        breaks: direction
      - given: {start: "int64[] = [1]", end: "int64[] = [5]", step: "int64[] = [1]", dtype: uint8}
        breaks: dtype

  tril_indices:
    extends: triangle_positions
    doc: The rows, and below them the columns, of the elements that `tril` keeps.
    attrs: {rows: int, cols: int, offset: int, dtype: dtype}
    let:
      shape: "[rows, cols]"
      inside: diagonal_offsets(shape) <= offset
      count: lower_count(rows, cols, offset)
    examples:
      - {given: {rows: 4, cols: 3, offset: -2, dtype: int64}, gives: ["int64[2, 3]"]}
      - {given: {rows: 2, cols: 2, offset: 0, dtype: float32}, breaks: dtype}

  triu_indices:
    extends: triangle_positions
    doc: The rows, and below them the columns, of the elements that `triu` keeps.
    attrs: {row: int, col: int, offset: int, dtype: dtype}
    let:
      shape: "[row, col]"
      inside: diagonal_offsets(shape) >= offset
      count: lower_count(col, row, -offset)
    examples:
      - {given: {row: 4, col: 4, offset: -1, dtype: int32}, gives: ["int32[2, 13]"]}

  is_empty:
    doc: Whether x has no element.
    inputs: {x: every}
    outputs:
      out: {shape: "[]", dtype: bool, value: "[is_empty(x.shape)]"}
    compute:
      out: prim.full([], x.numel, int64) == 0
    flops: "0"
    examples:
      - {given: {x: "float32[0, 3]"}, gives: ["bool[] = [True]"]}

backward:
  fill_grad:
    takes: [out_grad, value]
    gives: [x_grad]
    let: {x: out_grad}

  fill_diagonal_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  fill_diagonal_tensor_grad:
    takes: [out_grad]
    gives: [x_grad]
    let:
      x: out_grad
      y: paddle.diagonal(out_grad, offset, dim1, dim2)
