format: 1
dialect: paddle

# The lists of tensors that loops fill. They are checked, but not run.
templates:
  reading_array:
    inputs:
      array: {type: every, kinds: [sequence]}
    flops: "0"

ops:
  create_array:
    doc: An empty list of tensors.
    attrs:
      dtype: {type: dtype, default: null}
    outputs:
      out: {like: "sequence([], unknown if dtype is None else dtype)"}

  array_length:
    extends: reading_array
    doc: How many tensors the list holds.
    outputs:
      out: {like: "tensor([1], int64, [array.length])"}
    examples:
      - given: {array: "sequence(float32[2], float32[3])"}
        gives: ["int64[1] = [2]"]

  array_write:
    extends: reading_array
    doc: The list with x at position i. It grows to hold that position.
    aliases: [array_write_]
    inputs: {x: every, i: indices}
    let:
      covering: x if fixed(array.length) and array.length == 0 else either(array.element, x)
    outputs:
      out: {like: "sequence_of(covering, max(array.length, one_number(i) + 1))"}

  array_read:
    extends: reading_array
    doc: The tensor at position i of the list.
    inputs: {i: indices}
    require:
      - id: position
        that: 0 <= one_number(i) < array.length
        raise: IndexError
        else: a list of {array.length} tensors has no position {one_number(i)}
    outputs:
      out: {like: array.element}
    examples:
      - given: {array: "sequence(float32[4, 2], float32[4, 3])", i: "int64[1]"}
        gives: ["float32[4, -1]"]
      - given: {array: "sequence(float32[2])", i: "int64[] = [1]"}
        breaks: position

  array_to_tensor:
    extends: reading_array
    doc: The tensors of the list, stacked or joined along an axis, and an index with an element for each.
    attrs:
      axis: {type: int, default: 0}
      use_stack: {type: bool, default: false}
    let:
      each: array.element.shape
      at: axis_in(axis, len(each) + int(use_stack))
    outputs:
      out:
        shape: each[:at] + [array.length] + each[at:] if use_stack else with_size(each, at, each[at] * array.length)
        dtype: array.element.dtype
      out_index: {shape: "[array.length]", dtype: int32}
    examples:
      - given: {array: "sequence(float32[4, 3], float32[4, 3])", axis: 1, use_stack: true}
        gives: ["float32[4, 2, 3]", "int32[2]"]
