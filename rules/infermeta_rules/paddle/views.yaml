format: 1
dialect: paddle

# Paddle shares memory between these results and their inputs. Here a tensor's memory is its elements in row-major
# order. As in Paddle, an offset counts bytes, and the stride of an axis counts elements.
helpers:
  within_memory(x, shape, strides, offset):
    doc: A walk through the memory of x must not leave it.
    let:
      axes: "[0] * len(shape)"
      width: byte_count(x.dtype)
    require:
      - id: stride-count
        that: len(strides) == len(valid_shape(shape))
        else: each axis of {shape} needs one of the strides {strides}
      - id: negative-offset
        that: offset >= 0
        else: the offset is {offset}
      - id: in-bounds
        that: >-
          is_empty(shape) or (offset + view_reach(shape, axes, strides, 0, -1) * width >= 0
                              and offset + (view_reach(shape, axes, strides, 0, 1) + 1) * width <= x.numel * width)
        else: "{shape} with the strides {strides}, from byte {offset} on, leaves the memory of {x}"

  strided_view(x, shape, strides, offset):
    doc: The elements that a walk through the memory of x meets. It may start inside an element.
    let:
      width: byte_count(x.dtype)
      flat: prim.reshape(x, [x.numel])
      shifted: prim.bitcast(prim.narrow(prim.bitcast(flat, uint8), 0, offset % width, (x.numel - 1) * width), x.dtype)
    return: >-
      prim.view(flat if offset % width == 0 or is_empty(shape) else shifted, shape, [0] * len(shape), strides, [offset // width])

  before_marker(items):
    doc: The items before the first -1.
    return: items[:position(items + [-1], -1)]

templates:
  # An heir names the tensor whose `memory` is read.
  striding:
    types: {T: computable}
    attrs:
      dims: {type: "list[int]", default: []}
      stride: {type: "list[int]", default: []}
      offset: {type: int, default: 0}
    require:
      - use: within_memory(memory, dims, stride, offset)
    outputs:
      out: {shape: dims, dtype: T}
    compute:
      out: strided_view(memory, dims, stride, offset)
    flops: "0"

  # x[index] as Paddle's dynamic mode lowers it. A walk of input_dims and input_strides starts at slice_offset, and each
  # index moves it by its entry of `index_bytes`. index_dims holds the sizes of the indexed axes, -1, the shape of the
  # indices, and -1.
  strided_indexing:
    types: {T: computable}
    inputs:
      x: T
      index: {type: int64, list: true}
    let:
      width: byte_count(T)
      sizes: before_marker(index_dims)
      index_shape: before_marker(index_dims[len(sizes) + 1:])
      steps: "[step // width for step in index_bytes[:len(sizes)]]"
      moves: "[prim.take(prim.iota(size) * step, prim.reshape(each, index_shape), 0) for each, size, step in zip(index, sizes, steps)]"
      walk: strided_view(prim.iota(x.numel), input_dims, input_strides, slice_offset // width * byte_count(int64))
      places: prim.reshape(sum([walk] + moves), [prod(input_dims)])
      flat: prim.reshape(x, [x.numel])
    require:
      - id: index-count
        that: -1 in index_dims and 1 <= len(sizes) == len(index) <= len(index_bytes)
        else: each of {len(index)} indices needs a stride in {index_bytes}, and a size before the first -1 of {index_dims}
      - id: index-shape
        for: each in index
        that: each.numel == prod(valid_shape(index_shape))
        else: "{each} does not fill the shape {index_shape}"
      - use: spreads_to(index_shape, valid_shape(input_dims))
      - id: whole-elements
        that: all(count % width == 0 for count in index_bytes[:len(sizes)] + [slice_offset])
        else: "{index_bytes} and {slice_offset} must count the bytes of whole elements of {T}"
      - id: empty-axis
        that: is_empty(input_dims) or not is_empty(sizes)
        raise: IndexError
        else: an axis of {sizes} is empty, so no index is in range
      - use: within_memory(x, input_dims + sizes, input_strides + steps, slice_offset)
    data:
      index: {min: -min(sizes), below: min(sizes)}
    flops: "0"

  # An heir gives the tensor that is `written`.
  strided_putting:
    extends: strided_indexing
    let: {index_bytes: index_strides}
    require:
      - use: spreads_to(written.shape, input_dims)
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: >-
        x if is_empty(input_dims)
        else prim.reshape(merged_rows(flat, places, prim.expand(written, input_dims), 'assign'), x.shape)

ops:
  as_strided:
    extends: striding
    doc: The elements that a walk of `dims` and `stride` through the memory of the input meets, from a byte offset on.
    inputs: {input: T}
    let: {memory: input}
    examples:
      - {given: {input: "float32[2, 3]", dims: [2, 2], stride: [1, 2], offset: 4}, gives: ["float32[2, 2]"]}
      - {given: {input: "float32[6]", dims: [2, 2], stride: [1, 5]}, breaks: in-bounds}
      - {given: {input: "float32[6]", dims: [2], stride: [1, 1]}, breaks: stride-count}
      - {given: {input: "float32[6]", dims: [2], stride: [1], offset: -4}, breaks: negative-offset}

  set:
    extends: striding
    doc: What x becomes once it is made a strided view of the source.
    aliases: [set_]
    inputs: {x: T, source: T}
    let: {memory: source}
    examples:
      - {given: {x: "float32[n]", source: "float32[6]", dims: [3], stride: [2]}, gives: ["float32[3]"]}

  index_elementwise_get:
    extends: strided_indexing
    doc: x[index], where the attributes give the walk through the memory of x that the indices move.
    attrs:
      input_dims: list[int]
      input_strides: list[int]
      index_dims: list[int]
      index_stride: list[int]
      slice_offset: {type: int, default: 0}
      accumulate: {type: bool, default: true}
      is_combined: {type: bool, default: false}
    let: {index_bytes: index_stride}
    outputs:
      out: {shape: input_dims, dtype: T}
    compute:
      out: prim.full(input_dims, 0, T) if is_empty(input_dims) else prim.reshape(prim.take(flat, places, 0), input_dims)
    examples:
      - given: {x: "float32[2, 3]", index: ["int64[4]"], input_dims: [2, 4], input_strides: [3, 0],
                index_dims: [3, -1, 4, -1], index_stride: [4]}
        gives: ["float32[2, 4]"]
      - given: {x: "float32[3]", index: ["int64[2]"], input_dims: [2], input_strides: [0], index_dims: [3], index_stride: [4]}
        breaks: index-count
      - given: {x: "float32[3]", index: ["int64[1]"], input_dims: [2], input_strides: [0], index_dims: [3, -1, 2, -1], index_stride: [4]}
        breaks: index-shape
      - given: {x: "float32[3]", index: ["int64[2]"], input_dims: [2], input_strides: [0], index_dims: [3, -1, 2, -1], index_stride: [1]}
        breaks: whole-elements
      - given: {x: "float32[0]", index: ["int64[2]"], input_dims: [2], input_strides: [0], index_dims: [0, -1, 2, -1], index_stride: [4]}
        breaks: empty-axis

  index_elementwise_put:
    extends: strided_putting
    doc: x with a number in each place that index_elementwise_get would read.
    aliases: [index_elementwise_put_]
    attrs:
      value: number
      input_dims: list[int]
      input_strides: list[int]
      index_dims: list[int]
      index_strides: list[int]
      slice_offset: int
    let:
      written: prim.full([], value, T)
    examples:
      - given: {x: "float64[2, 3]", index: ["int64[2]"], value: 1, input_dims: [2, 2], input_strides: [3, 0],
                index_dims: [3, -1, 2, -1], index_strides: [8], slice_offset: 0}
        gives: ["float64[2, 3]"]

  index_elementwise_put_with_tensor:
    extends: strided_putting
    doc: index_elementwise_put with a value that broadcasts to input_dims. Of several for one place, the last wins.
    aliases: [index_elementwise_put_with_tensor_]
    inputs: {value: T}
    attrs:
      input_dims: list[int]
      input_strides: list[int]
      index_dims: list[int]
      index_strides: list[int]
      slice_offset: int
    let: {written: value}
    examples:
      - given: {x: "float64[2, 3]", index: ["int64[2]"], value: "float64[2]", input_dims: [2, 2], input_strides: [3, 0],
                index_dims: [3, -1, 2, -1], index_strides: [8], slice_offset: 0}
        gives: ["float64[2, 3]"]
      - given: {x: "complex128[3]", index: ["int64[2]"], value: "complex128[]", input_dims: [2], input_strides: [0],
                index_dims: [3, -1, 2, -1], index_strides: [16], slice_offset: 0}
        gives: ["complex128[3]"]

  index_select_strided:
    doc: The slice of x at one position of an axis, without that axis. The position is not negative.
    types: {T: computable}
    inputs: {x: T}
    attrs:
      index: int
      axis: {type: int, default: 0}
    let:
      at: axis_in(axis, x.rank)
    require:
      - id: position
        that: 0 <= index < x.shape[at]
        raise: IndexError
        else: there is no position {index} on axis {axis} of {x}
    outputs:
      out: {shape: "without_axes(x.shape, [at])", dtype: T, value: "piece_value(x, at, index, 1)"}
    compute:
      out: prim.reshape(prim.narrow(x, at, index, 1), out.shape)
    flops: "0"
    examples:
      - {given: {x: "float32[n, 3]", index: 2, axis: -1}, gives: ["float32[n]"]}
      - {given: {x: "float32[2, 3]", index: 2}, breaks: position}

  tensor_unfold:
    doc: The windows of a size along an axis, a step apart. Their elements lie on a new last axis.
    types: {T: computable}
    inputs: {input: T}
    attrs: {axis: int, size: int, step: int}
    let:
      # A 0-D input counts as one element on one axis.
      sizes: padded_shape(input.shape, 1)
      at: axis_in(axis, len(sizes))
    require:
      - id: step
        that: step > 0
        else: the step is {step}
      - id: window-size
        that: 0 <= size <= sizes[at]
        else: axis {axis} of {input} has no window of {size} elements
    outputs:
      out: {shape: "with_size(input.shape, at, (sizes[at] - size) // step + 1) + [size]", dtype: T}
    compute:
      out: >-
        prim.view(prim.reshape(input, sizes), out.shape, range(input.rank) + [at],
                  with_size([1] * input.rank, at, step) + [1], [0] * len(sizes))
    flops: "0"
    examples:
      - {given: {input: "float32[9, n]", axis: 0, size: 2, step: 4}, gives: ["float32[2, n, 2]"]}
      - {given: {input: "float32[3]", axis: 0, size: 4, step: 1}, breaks: window-size}
      - {given: {input: "float32[3]", axis: 0, size: 1, step: 0}, breaks: step}

  view_shape:
    doc: The same elements under another shape. One size may be -1, for what is left, and none may be 0.
    inputs: {input: computable}
    attrs:
      dims: {type: "list[int]", default: []}
    require:
      - id: zero-size
        that: not is_empty(dims)
        else: "{dims} holds a 0"
    outputs:
      out: {like: "paddle.reshape(input, dims)"}
    compute:
      out: prim.reshape(input, out.shape)
    flops: "0"
    examples:
      - {given: {input: "float32[n, 4]", dims: [-1, 2]}, gives: ["float32[2 * n, 2]"]}
      - {given: {input: "float32[2, 3]", dims: [0, 3]}, breaks: zero-size}

  view_dtype:
    doc: The bytes of the input, read as another dtype. Where the widths differ, the last axis grows or shrinks.
    inputs: {input: computable}
    attrs: {dtype: dtype}
    outputs:
      out: {like: "prim.bitcast(input, dtype)"}
    compute:
      out: input if input.dtype == dtype else prim.bitcast(input, dtype)
    flops: "0"
    silence:
      - {code: grad-value, reason: Bytes have no slope.}
    examples:
      - {given: {input: "float32[n, 4]", dtype: float64}, gives: ["float64[n, 2]"]}
      - {given: {input: "float32[]", dtype: uint8}, breaks: whole-elements}

backward:
  index_elementwise_get_double_grad:
    takes: [index, x_grad_grad]
    gives: [out_grad_grad]
    let: {x: x_grad_grad}

  index_elementwise_put_double_grad:
    takes: [index, grad_x_grad]
    gives: [grad_out_grad]
    let: {grad_out: grad_x_grad}

  index_elementwise_put_grad:
    takes: [x, index, out_grad]
    gives: [x_grad]
    let: {value: "0"}
