format: 1
dialect: onnx

# Sequences and optional values. A run follows each item as a tensor of its own, so it has a plan for each length.
helpers:
  sequence_place(position, length, reach):
    doc: The position counted from the front. It may lie `reach` places beyond the last item.
    let:
      at: position.value[0]
    require:
      - use: holds_one_number(position)
      - id: position-range
        that: -length <= at < length + reach
        raise: IndexError
        else: there is no position {at} in a sequence of {length}
    return: at + length if at < 0 else at

  part_shape(whole, axis, size, keeps_axis):
    return: with_size(whole.shape, axis, size) if keeps_axis else without_axes(whole.shape, [axis])

  any_outputs(graph, inputs):
    doc: >-
      What a sub-graph gives for any inputs that these cover. Sizes that it names itself differ between two runs,
      and so are given up.
    return: either(settle(run(graph, inputs), none=[]), settle(run(graph, inputs), none=[]))

templates:
  of_sequence:
    since: 11
    types: {T: tensors_1}
    inputs:
      input_sequence: {type: T, kinds: [sequence]}
    let:
      items: input_sequence.items
      count: input_sequence.length
    flops: "0"

  of_optional:
    since: 15
    types: {T: tensors_1}
    inputs:
      input: {type: T, kinds: [optional]}
    flops: "0"
    variants:
      - since: 18
        inputs:
          input: {type: T, kinds: [tensor, sequence, optional]}
      - {since: 28, types: {T: tensors_28}}

ops:
  SequenceEmpty:
    doc: A sequence with no items, for tensors of the type whose TensorProto number is `dtype`.
    since: 11
    attrs:
      dtype: {type: int, default: 1}
    require:
      - id: dtype
        that: element_type(dtype) in tensors_1
        raise: TypeError
        else: a sequence cannot hold {element_type(dtype)}
    outputs:
      output: {like: "sequence([], element_type(dtype))"}
    compute:
      output: sequence([], element_type(dtype))
    flops: "0"
    examples:
      - given: {dtype: 17}
        breaks: dtype

  SequenceConstruct:
    doc: A sequence of the inputs.
    since: 11
    types: {T: tensors_1}
    inputs:
      inputs: {type: T, list: true}
    require:
      - id: no-inputs
        that: len(inputs) > 0
        else: there must be one item at least
    outputs:
      output_sequence: {like: "sequence(inputs, T)"}
    compute:
      output_sequence: sequence(inputs, T)
    flops: "0"
    examples:
      - given: {inputs: ["float32[2]", "float32[n, 3]"]}
        gives: ["sequence(float32[2], float32[n, 3])"]
      - given: {inputs: []}
        breaks: no-inputs

  SequenceLength:
    extends: of_sequence
    doc: The number of items.
    outputs:
      length: {like: "tensor([], int64, [count])"}
    compute:
      length: literal([count], [], int64)
    examples:
      - given: {input_sequence: "sequence(float32[2], float32[3])"}
        gives: ["int64[]"]

  SequenceAt:
    extends: of_sequence
    doc: The item at a position.
    inputs: {position: indices}
    let:
      at: sequence_place(position, count, 0)
    require:
      - use: at
    outputs:
      tensor: {like: "items[at] if known(items[at]) else input_sequence.element"}
    compute:
      tensor: items[at]
    examples:
      - given: {input_sequence: "sequence(float32[2], float32[3])", position: "int64[] = -1"}
        gives: ["float32[3]"]
      - given: {input_sequence: "sequence(float32[2, 4], float32[3, 4])", position: "int64[]"}
        gives: ["float32[-1, 4]"]
      - given: {input_sequence: "sequence(float32[2], float32[3])", position: "int64[] = 2"}
        breaks: position-range

  SequenceInsert:
    extends: of_sequence
    doc: The sequence with one more item, before a position or at the end.
    inputs:
      tensor: T
      position: {type: indices, optional: true}
    let:
      at: count if position is None else sequence_place(position, count, 1)
      longer: items[:at] + [tensor] + items[at:]
    require:
      - use: at
    outputs:
      output_sequence:
        like: >-
          sequence(longer, T) if known(longer)
          else sequence_of(either(input_sequence.element, tensor) if count != 0 else tensor, count + 1)
    compute:
      output_sequence: sequence(longer, T)
    examples:
      - given: {input_sequence: "sequence(float32[2])", tensor: "float32[3]", position: "int64[] = 0"}
        gives: ["sequence(float32[3], float32[2])"]

  SequenceErase:
    extends: of_sequence
    doc: The sequence without the item at a position, or without its last.
    inputs:
      position: {type: indices, optional: true}
    let:
      at: count - 1 if position is None else sequence_place(position, count, 0)
      shorter: items[:at] + items[at + 1:]
    require:
      - id: no-items
        that: count > 0
        raise: IndexError
        else: the sequence is empty
      - use: at
    outputs:
      output_sequence:
        like: sequence(shorter, T) if known(shorter) else sequence_of(input_sequence.element, count - 1)
    compute:
      output_sequence: sequence(shorter, T)
    examples:
      - given: {input_sequence: "sequence(float32[2], float32[3])"}
        gives: ["sequence(float32[2])"]

  ConcatFromSequence:
    extends: of_sequence
    doc: The items joined along an axis, or with `new_axis` stacked along a new one.
    attrs:
      axis: int
      new_axis: {type: bool, default: false}
    let:
      parts: "[onnx.Unsqueeze(item, [axis]) for item in items] if new_axis else items"
      dims: input_sequence.element.shape
      at: axis_in(axis, len(dims) + int(new_axis))
    require:
      - id: no-items
        that: count > 0
        else: the sequence is empty
    outputs:
      concat_result:
        like: >-
          onnx.Concat(parts, axis) if known(items)
          else tensor(dims[:at] + [count] + dims[at:] if new_axis else with_size(dims, at, count * dims[at]), T)
    compute:
      concat_result: onnx.Concat(parts, axis)
    examples:
      - given: {input_sequence: "sequence(float32[4, 3], float32[4, 3])", axis: -1, new_axis: true}
        gives: ["float32[4, 3, 2]"]
      - given: {input_sequence: "sequence(float32[2, 3], float32[4, 5])", axis: 0}
        breaks: other-axes

  SplitToSequence:
    doc: >-
      Cuts an axis into parts: of the sizes that a 1-D `split` lists, or of the size that a 0-D one gives, with
      the rest last. With no `split`, or as in onnxruntime with a 0-D one of 1, each part has size 1 and loses the
      axis unless `keepdims` is set.
    since: 11
    types: {T: tensors_1}
    inputs:
      input: T
      split: {type: indices, optional: true}
    attrs:
      axis: {type: int, default: 0}
      keepdims: {type: bool, default: true}
    let:
      at: axis_in(axis, input.rank)
      size: input.shape[at]
      listed: split is not None and split.rank == 1
      chunk: 1 if split is None else split.value[0]
      count: split.shape[0] if listed else ceil_div(size, chunk)
      sizes: >-
        cut_sizes(size, split.value) if listed
        else [min(chunk, size - k * chunk) for k in range(count)] if fixed(count) and count <= 256 else unknown
      usual: unknown if listed else chunk if size % chunk == 0 else unknown
      shapes: >-
        [part_shape(input, at, part, keeps_axis) for part in (sizes if known(sizes) else [usual])]
      keeps_axis: keepdims or listed or chunk != 1
      pieces: >-
        [[sum(sizes[:k]), part] for k, part in enumerate(sizes)] if listed
        else [[k * chunk, min(chunk, size - k * chunk)] for k in range(count)]
    require:
      - use: at
      - id: split-rank
        that: split is None or split.rank <= 1
        else: split must be 0-D or 1-D, but is {split}
      - id: chunk-size
        that: listed or chunk >= 1
        else: an axis cannot be cut into parts of {chunk}
    outputs:
      output_sequence:
        like: >-
          sequence([tensor(shape, T) for shape in shapes], T) if known(sizes) else sequence_of(tensor(shapes[0], T), count)
    compute:
      output_sequence: >-
        sequence([prim.reshape(prim.narrow(input, at, start, part), part_shape(input, at, part, keeps_axis))
                  for start, part in pieces], T)
    flops: "0"
    variants:
      - {since: 24, types: {T: tensors_13}}
    examples:
      - given: {input: "float32[5, n]", split: "int64[] = 3"}
        gives: ["sequence(float32[3, n], float32[2, n])"]
      - given: {input: "float32[2, n]", keepdims: false}
        gives: ["sequence(float32[n], float32[n])"]
      - given: {input: "float32[2, n]", split: "int64[] = 1", keepdims: false}
        gives: ["sequence(float32[n], float32[n])"]
      - given: {input: "float32[5]", split: "int64[1, 1]"}
        breaks: split-rank
      - given: {input: "float32[5]", split: "int64[] = 0"}
        breaks: chunk-size

  SequenceMap:
    extends: of_sequence
    doc: >-
      Applies the body to each item. Of the additional inputs, a sequence gives the body its item at the same
      position, and a tensor is passed whole.
    since: 17
    inputs:
      additional_inputs: {type: tensors_1, kinds: [tensor, sequence], list: true}
    attrs: {body: graph}
    let:
      given: "[input_sequence] + additional_inputs"
      each: >-
        [run(body, [one.items[k] if one.kind == 'sequence' else one for one in given]) for k in range(len(items))]
        if all(known(one.items) and len(one.items) > 0 for one in given if one.kind == 'sequence') else unknown
      mapped: "[sequence([results[k] for results in each], each[0][k].dtype) for k in range(body.output_count)]"
      usual: any_outputs(body, [one.element if one.kind == 'sequence' else one for one in given])
    require:
      - id: same-length
        for: other in additional_inputs
        that: other.kind != 'sequence' or other.length == count
        else: a sequence of {other.length} goes with one of {count}
    outputs:
      out_sequence:
        like: >-
          mapped if known(each) else [sequence_of(result, count) for result in usual]
        list: true
    flops: count * body.flops
    compute:
      out_sequence: mapped if known(each) else [sequence([], result.dtype) for result in usual]
    examples:
      - given:
          input_sequence: "sequence(float32[2], float32[3])"
          additional_inputs: ["int64[1]"]
          body: "graph(float32[-1], int64[1] -> input1, input0)"
        gives: ["sequence(int64[1], int64[1])", "sequence(float32[2], float32[3])"]
      - given:
          input_sequence: "sequence(float32[2], float32[3])"
          additional_inputs: ["sequence(float32[2])"]
          body: "graph(float32[-1], float32[2] -> input0)"
        breaks: same-length

  Optional:
    doc: An optional value that holds the input, or an empty one of the given type.
    since: 15
    types: {T: tensors_1}
    inputs:
      input: {type: T, kinds: [tensor, sequence], optional: true}
    attrs:
      type: {type: type, default: null}
    let:
      made: optional(type, False) if input is None else optional(input, True)
    require:
      - id: no-type
        that: input is not None or type is not None
        else: with no input, the type must be given
    outputs:
      output: {like: made}
    compute: {output: made}
    flops: "0"
    variants:
      - {since: 28, types: {T: tensors_28}}
    examples:
      - given: {input: "float32[n]"}
        gives: ["optional(float32[n])"]
      - given: {}
        breaks: no-type

  OptionalHasElement:
    extends: of_optional
    doc: Whether there is an input, and it is no empty optional.
    outputs:
      output:
        shape: "[]"
        dtype: bool
        value: >-
          [input is not None and (input.present if input.kind == 'optional' else input.kind == 'sequence' or known(input.dtype) or unknown)]
    variants:
      - since: 18
        inputs:
          input: {type: T, kinds: [tensor, sequence, optional], optional: true}
    examples:
      - given: {input: "optional(float32[2])"}
        gives: ["bool[]"]

  OptionalGetElement:
    extends: of_optional
    doc: What an optional value holds. Any other value is passed on.
    let:
      content: input.content if input.kind == 'optional' else input
    require:
      - id: no-element
        that: input.kind != 'optional' or input.present
        else: the optional value is empty
    outputs:
      output: {like: content}
    compute: {output: content}
    examples:
      - given: {input: "optional(float32[2])"}
        gives: ["float32[2]"]
