format: 1
dialect: paddle

helpers:
  one_number(x):
    doc: The only element of a tensor.
    require:
      - id: one-element
        that: has_one_element(x, x.rank)
        else: "{x} must hold one number"
    return: x.value[0]

  as_scalar(x, dtype):
    return: prim.cast(prim.reshape(x, []), dtype)

  made_dtype(dtype):
    require:
      - id: dtype
        that: dtype in computable
        raise: TypeError
        else: a tensor of {dtype} cannot be made
    return: dtype

templates:
  triangle:
    types: {T: computable}
    inputs: {x: T}
    attrs:
      diagonal: {type: int, default: 0}
    let:
      offset: diagonal_offsets(x.shape)
    require:
      - id: rank
        that: x.rank >= 2
        else: "{x} is no matrix, nor a batch of them"
    outputs:
      out: {shape: x.shape, dtype: T}
    flops: "0"
    examples:
      - given: {x: "float32[b, n, 3]", diagonal: 1}
        gives: ["float32[b, n, 3]"]
      - given: {x: "float32[3]"}
        breaks: rank

ops:
  full:
    doc: A tensor whose every element is the value.
    aliases: [full_]
    attrs:
      shape: list[int]
      value: number
      dtype: {type: dtype, default: float32}
    operands: [shape, value]
    outputs:
      out:
        shape: valid_shape(shape)
        dtype: made_dtype(dtype)
        value: "[value] * out.numel"
        extremes: "[stored(value, dtype)] * 2"
    compute:
      out: prim.full(shape, value, dtype)
    flops: "0"
    examples:
      - given: {shape: [n, 2], value: 2.5, dtype: int32}
        gives: ["int32[n, 2]"]
      - given: {shape: [2, -1], value: 0}
        breaks: negative-size

  full_like:
    doc: A tensor with the shape of x, and by default its dtype, whose every element is the value.
    inputs: {x: computable}
    attrs:
      value: number
      dtype: {type: dtype, default: null}
    operands: [x, value]
    outputs:
      out:
        shape: x.shape
        dtype: x.dtype if dtype is None else made_dtype(dtype)
        value: "[value] * out.numel"
        extremes: "[stored(value, out.dtype)] * 2"
    compute:
      out: prim.full(x.shape, value, out.dtype)
    grad: {x: None}
    flops: "0"
    examples:
      - given: {x: "float32[n]", value: 1, dtype: bool}
        gives: ["bool[n]"]

  full_with_tensor:
    doc: A tensor whose every element is the one that `value` holds.
    inputs: {value: computable}
    attrs:
      shape: list[int]
      dtype: {type: dtype, default: float32}
    operands: [value, shape]
    require:
      - use: one_number(value)
    outputs:
      out:
        shape: valid_shape(shape)
        dtype: made_dtype(dtype)
        value: value.value * out.numel
        extremes: "[stored(value.value[0], dtype)] * 2"
    compute:
      out: prim.expand(as_scalar(value, dtype), shape)
    flops: "0"
    examples:
      - given: {value: "float32[1]", shape: [n, n]}
        gives: ["float32[n, n]"]
      - given: {value: "float32[2]", shape: [2]}
        breaks: one-element

  full_int_array:
    doc: A list of integers as a 1-D tensor.
    attrs:
      value: list[int]
      dtype: {type: dtype, default: int64}
    outputs:
      out: {shape: "[len(value)]", dtype: made_dtype(dtype), value: value}
    compute:
      out: literal(value, out.shape, dtype)
    flops: "0"
    examples:
      - given: {value: [2, -1]}
        gives: ["int64[2] = [2, -1]"]

  assign_value:
    doc: A tensor of the given elements, in row-major order. Complex ones may be given as two parts each.
    aliases: [assign_value_]
    attrs: {shape: "list[int]", dtype: dtype, values: "list[number]"}
    let:
      are_pairs: dtype in complexes and len(values) == 2 * prod(shape)
    require:
      - id: element-count
        that: prod(valid_shape(shape)) == len(values) or are_pairs
        else: "{len(values)} values do not fill the shape {shape}"
    outputs:
      out:
        shape: shape
        dtype: made_dtype(dtype)
        value: unknown if dtype in complexes else values
        extremes: "[stored(min(values), dtype), stored(max(values), dtype)]"
    compute:
      out: >-
        prim.as_complex(literal(values, shape + [2], part_dtype(dtype))) if are_pairs
        else prim.cast(literal(values, shape, part_dtype(dtype)), dtype)
    flops: "0"
    examples:
      - given: {shape: [2, 1], dtype: int32, values: [3, 4]}
        gives: ["int32[2, 1] = [3, 4]"]
      - given: {shape: [2], dtype: complex64, values: [1, 0, 0, 1]}
        gives: ["complex64[2]"]
      - given: {shape: [3], dtype: int32, values: [3, 4]}
        breaks: element-count

  shape:
    doc: The sizes of the input.
    inputs: {input: every}
    outputs:
      out: {shape: "[input.rank]", dtype: int32, value: input.shape}
    compute:
      out: literal(input.shape, [input.rank], out.dtype)
    grad: {input: None}
    examples:
      - given: {input: "float32[2, 3]"}
        gives: ["int32[2] = [2, 3]"]

  shape64:
    extends: shape
    outputs:
      out: {shape: "[input.rank]", dtype: int64, value: input.shape}
    examples:
      - given: {input: "float32[]"}
        gives: ["int64[0]"]

  numel:
    doc: How many elements x has.
    inputs: {x: every}
    outputs:
      size: {shape: "[]", dtype: int64, value: "[x.numel]"}
    compute:
      size: prim.full([], x.numel, int64)
    grad: {x: None}
    examples:
      - given: {x: "float32[2, 3]"}
        gives: ["int64[] = [6]"]

  arange:
    doc: The numbers from start on, a step apart, that come before the end.
    inputs: {start: numbers, end: numbers, step: numbers}
    attrs: {dtype: dtype}
    let:
      first: one_number(start)
      stride: one_number(step)
      gap: one_number(end) - first
      whole: start.dtype in integers and end.dtype in integers and step.dtype in integers
      count: max(-(-gap // stride) if whole else ceil(gap / stride), 0)
      last: first + (count - 1) * stride
      wide: int64 if whole else float64
    require:
      - use: gap
      - id: step
        that: stride != 0
        else: the step is 0
    outputs:
      out:
        shape: "[count]"
        dtype: made_dtype(dtype)
        value: "[first + at * stride for at in range(count)]"
        extremes: "[first, last] if stride > 0 else [last, first]"
    compute:
      out: prim.cast(as_scalar(start, wide) + prim.iota(count, wide) * as_scalar(step, wide), dtype)
    examples:
      - given: {start: "int64[] = [1]", end: "int64[1] = [-3]", step: "int64[] = [-3]", dtype: int64}
        gives: ["int64[2] = [1, -2]"]
      - given: {start: "float64[] = [0.25]", end: "float64[] = [1.5]", step: "float64[] = [0.5]", dtype: float64}
        gives: ["float64[3]"]
      - given: {start: "float32[] = [0]", end: "float32[] = [1]", step: "float32[] = [0]", dtype: float32}
        breaks: step

  linspace:
    doc: So many numbers, evenly spaced from start to stop, both included.
    inputs: {start: numbers, stop: numbers, number: indices}
    attrs: {dtype: dtype}
    let:
      count: one_number(number)
      low: prim.cast(as_scalar(start, dtype), float64)
      high: prim.cast(as_scalar(stop, dtype), float64)
    require:
      - use: "[one_number(start), one_number(stop)]"
    outputs:
      out: {shape: "valid_shape([count])", dtype: made_dtype(dtype)}
    compute:
      out: prim.cast(low + (high - low) * prim.iota(count, float64) / max(count - 1, 1), dtype)
    examples:
      - given: {start: "float32[1]", stop: "float32[1]", number: "int32[1] = [5]", dtype: float32}
        gives: ["float32[5]"]

  eye:
    doc: A matrix with ones on its diagonal. With -1 columns it is square.
    attrs:
      num_rows: int
      num_columns: {type: int, default: -1}
      dtype: {type: dtype, default: float32}
    operands: [num_rows, num_columns]
    outputs:
      out: {shape: "valid_shape([num_rows, num_rows if num_columns == -1 else num_columns])", dtype: made_dtype(dtype)}
    compute:
      out: prim.cast(prim.iota_along(out.shape, 0) == prim.iota_along(out.shape, 1), dtype)
    examples:
      - given: {num_rows: 3}
        gives: ["float32[3, 3]"]

  one_hot:
    doc: For each element of x, a row of zeros with a 1 at that position.
    inputs: {x: indices}
    attrs: {num_classes: int}
    operands: [x, num_classes]
    let:
      column: prim.reshape(counted_from_front(x, num_classes), x.shape + [1])
    require:
      - id: classes
        that: num_classes >= 1
        else: there must be a class, but num_classes is {num_classes}
    data:
      x: {indexes: num_classes, min: "0"}
    outputs:
      out: {shape: "x.shape + [num_classes]", dtype: float32}
    compute:
      out: prim.scatter(prim.full(out.shape, 0, float32), column, prim.full(column.shape, 1, float32), x.rank)
    examples:
      - given: {x: "int64[n, 1]", num_classes: 4}
        gives: ["float32[n, 1, 4]"]
      - given: {x: "int64[2]", num_classes: 0}
        breaks: classes

  tril:
    extends: triangle
    doc: Each matrix of x, with zeros above the diagonal. A positive diagonal lies above the main one.
    aliases: [tril_]
    compute:
      out: prim.where(offset <= diagonal, x, prim.full([], 0, T))

  triu:
    extends: triangle
    doc: Each matrix of x, with zeros below the diagonal. A positive diagonal lies above the main one.
    aliases: [triu_]
    compute:
      out: prim.where(offset >= diagonal, x, prim.full([], 0, T))

  empty:
    doc: A tensor whose elements may be anything. Here they are 0.
    attrs:
      shape: list[int]
      dtype: {type: dtype, default: float32}
    operands: [shape]
    outputs:
      out: {shape: valid_shape(shape), dtype: made_dtype(dtype)}
    compute:
      out: prim.full(shape, 0, dtype)
    flops: "0"

  empty_like:
    doc: A tensor with the shape of x, and by default its dtype, whose elements may be anything. Here they are 0.
    inputs: {x: computable}
    attrs:
      dtype: {type: dtype, default: null}
    outputs:
      out: {shape: x.shape, dtype: x.dtype if dtype is None else made_dtype(dtype)}
    compute:
      out: prim.full(x.shape, 0, out.dtype)
    grad: {x: None}
    flops: "0"

  sequence_mask:
    doc: For each length in x, a row that starts with so many ones. A max_len below 0 means the greatest length.
    inputs: {x: indices}
    attrs: {max_len: int, out_dtype: dtype}
    operands: [x, max_len]
    let:
      width: longest if max_len < 0 else max_len
    sizes:
      longest: {from: "prim.maximum(prim.reduce(x, range(x.rank), 'max'), 0)"}
    data:
      x: {min: "0", max: "64"}
    outputs:
      y: {shape: "x.shape + [width]", dtype: made_dtype(out_dtype)}
    compute:
      y: prim.cast(prim.iota(width, x.dtype) < as_column(x), out_dtype)
    examples:
      - given: {x: "int64[n]", max_len: 5, out_dtype: bool}
        gives: ["bool[n, 5]"]
