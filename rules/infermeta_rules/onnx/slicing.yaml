format: 1
dialect: onnx

# Ops that cut parts from a tensor, or add borders to it.
helpers:
  slice_bound(size, bound):
    doc: An end counted from the front. Exporters write the greatest int32 for "past the end", however long the axis.
    return: size if fixed(bound) and bound == 2**31 - 1 else bound_from_front(size, bound)

  slice_first(size, start, step):
    doc: Unlike in Python, a backward slice that starts before the axis takes its first element.
    let:
      first: max(bound_from_front(size, start), 0)
    return: first if step > 0 else min(first, size - 1)

  slice_count(size, start, end, step):
    doc: Going backwards too, onnxruntime reads the greatest int32 or int64 as "to the very end".
    return: >-
      count_between(size, bound_from_front(size, start), slice_bound(size, end), step) if step > 0
      else count_between(size, max(bound_from_front(size, start), 0),
                         -1 if fixed(end) and end in [2**31 - 1, 2**63 - 1] else slice_bound(size, end), step)

  cut_sizes(size, sizes):
    doc: The sizes of the parts that an axis is cut into.
    require:
      - id: split-sum
        that: sum(valid_shape(sizes)) == size
        else: parts of {sizes} do not add up to {size}
    return: sizes

templates:
  slicing:
    types: {Tind: indices}
    inputs: {data: T}
    attrs:
      starts: {type: "list[int]", operand: Tind, ranks: [1]}
      ends: {type: "list[int]", operand: Tind, ranks: [1]}
      axes: {type: "list[int]", default: null, operand: Tind, ranks: [1]}
    let:
      steps: None
      places: axes_in(range(len(starts)) if axes is None else axes, data.rank)
      strides: "[1] * len(places) if steps is None else steps"
      firsts: "[slice_first(data.shape[at], starts[k], strides[k]) for k, at in enumerate(places)]"
      counts: "[slice_count(data.shape[at], starts[k], ends[k], strides[k]) for k, at in enumerate(places)]"
      origin: for_each_axis(data.rank, places, firsts, 0)
      walk: for_each_axis(data.rank, places, strides, 1)
      # Only where the other axes stay whole are the extremes of each column sure to remain.
      picked: >-
        [data.columns[origin[-1] + at * walk[-1]] for at in range(output.shape[-1])]
        if known(data.columns) and output.shape[:-1] == data.shape[:-1] else unknown
    require:
      - id: bound-count
        for: items in [ends, axes, steps]
        that: items is None or len(items) == len(starts)
        else: "{items} must have one entry for each of the starts {starts}"
      - use: places
    outputs:
      output:
        shape: "[counts[position(places, at)] if at in places else dim for at, dim in enumerate(data.shape)]"
        dtype: T
        value: >-
          unknown if not tracked(data)
          else [data.value[origin[0] + at * walk[0]] for at in range(output.numel)] if data.rank == 1
          else sliced_value(data, origin, output.shape, walk)
        extremes: >-
          widest(picked) if known(picked)
          else data.extremes if known(data.extremes) and (data.extremes[0] == data.extremes[1] or output.shape == data.shape)
          else unknown
        columns: picked
        picks_from: [data]
    compute:
      output: prim.slice(data, origin, output.shape, [stepping_by(step) for step in walk])
    flops: "0"

ops:
  Slice:
    extends: slicing
    doc: >-
      Along each of the axes, the elements from `starts` up to `ends`, `steps` apart. A negative bound counts from
      the end, and one that is out of range is clamped.
    types: {T: tensors_1}
    variants:
      - since: 10
        attrs:
          steps: {type: "list[int]", default: null, operand: Tind, ranks: [1]}
        operands: [data, starts, ends, axes, steps]
        let: {steps: null}
        require:
          - id: step
            for: step in strides
            that: step != 0
            else: a step of {steps} is 0
      - {since: 13, types: {T: tensors_13}}
    examples:
      - given: {data: "float32[n, 10]", starts: [1], ends: [9223372036854775807], axes: [-1], steps: [2]}
        gives: ["float32[n, 5]"]
      - given: {data: "float32[n]", starts: [-1], ends: [-9223372036854775807], steps: [-1]}
        gives: ["float32[n]"]
      - given: {data: "float32[8, 10]", starts: "int64[1]", ends: "int64[1]", axes: [1]}
        gives: ["float32[8, -1]"]
      - given: {data: "float32[8, 10]", starts: [0, 0], ends: [4]}
        breaks: bound-count
      - given: {data: "float32[8]", starts: [0], ends: [4], steps: [0]}
        breaks: step

  Split:
    extends: any_tensor_13
    doc: >-
      Cuts an axis into parts of the sizes `split`, or else into equal parts. With `num_outputs`, the last part may
      be smaller than the others.
    inputs:
      input: T
      # Opset 1 calls it split too.
      fed_split: {type: T, optional: true}
    attrs:
      split: {type: "list[int]", default: null, as: listed}
      axis: {type: int, default: 0}
      output_count: {type: int, default: 1, counts_outputs: true}
    let:
      split: listed if fed_split is None else [int(size) for size in fed_split.value]
      num_outputs: None
      at: axis_in(axis, input.rank)
      size: input.shape[at]
      count: output_count if num_outputs is None else num_outputs
      chunk: size // count if num_outputs is None else ceil_div(size, count)
      sizes: >-
        (cut_sizes(size, split) if known(split) else [unknown] * output_count) if split
        else [chunk] * (count - 1) + [chunk if num_outputs is None else size - chunk * (count - 1)]
    require:
      - id: part-count
        that: count >= 1
        else: an axis cannot be cut into {count} parts
      - id: equal-parts
        when: not split
        that: size % count == 0 if num_outputs is None else chunk * (count - 1) <= size
        else: a size of {size} cannot be cut into {count} equal parts
    outputs:
      outputs:
        for: k, part in enumerate(sizes)
        shape: with_size(input.shape, at, part)
        dtype: T
        value: piece_value(input, at, sum(sizes[:k]), part) if tracked(input) else unknown
    compute:
      outputs: "[prim.narrow(input, at, sum(sizes[:k]), part) for k, part in enumerate(sizes)]"
    variants:
      - since: 2
        inputs: {fed_split: null}
        attrs:
          split: {type: "list[int]", default: null, operand: int64, ranks: [1]}
        let: {split: null}
      - {since: 13, operands: [input, split]}
      - since: 18
        attrs:
          num_outputs: {type: int, default: null}
        let: {num_outputs: null}
        require:
          - id: one-way
            that: split is None or num_outputs is None
            else: split and num_outputs cannot both be given
    examples:
      - given: {input: "float32[n, 7]", axis: 1, num_outputs: 3}
        gives: ["float32[n, 3]", "float32[n, 3]", "float32[n, 1]"]
      - given: {input: "float32[5]", split: [1, 4]}
        gives: ["float32[1]", "float32[4]"]
      - given: {input: "float32[5]", split: [1, 3]}
        breaks: split-sum
      - given: {input: "float32[5]", output_count: 2}
        breaks: equal-parts
        version: 13
      - given: {input: "float32[5]", num_outputs: 0}
        breaks: part-count
      - given: {input: "float32[4]", split: [2, 2], num_outputs: 2}
        breaks: one-way

  Pad:
    extends: common.padding
    doc: >-
      Adds a border at both ends of the axes; `pads` lists all the beginnings, then all the ends, and a negative one
      cuts. The border is a constant, the edge repeated, a mirror image, or the other end wrapped round.
    types: {T: ieee_floats}
    attrs:
      # Opset 1 calls it paddings. This entry only keeps its place, ahead of the mode.
      pads: {type: "list[int]", default: null, choices: [], as: unused}
      paddings: {type: "list[int]", as: pads}
    variants:
      - since: 2
        attrs:
          pads: {type: "list[int]", operand: int64}
          paddings: null
      - since: 11
        types: {T: numbers_1}
        inputs:
          constant_value: {type: T, optional: true}
        attrs: {value: null}
        operands: [data, pads, constant_value]
        let:
          filler: prim.full([], 0, T) if constant_value is None else prim.reshape(constant_value, [])
          filling: 0 if constant_value is None else constant_value.value[0]
        require:
          - {when: constant_value is not None, use: holds_one_number(constant_value)}
      - {since: 13, types: {T: tensors_13}}
      - since: 18
        attrs:
          axes: {type: "list[int]", default: null, operand: indices, ranks: [1]}
        operands: [data, pads, constant_value, axes]
        let: {axes: null}
      - since: 19
        attrs:
          mode: {type: str, default: constant, choices: [constant, reflect, edge, wrap]}
      - {since: 21, types: {T: tensors_21}}
      - {since: 23, types: {T: tensors_23}}
      - {since: 24, types: {T: tensors_24}}
      - {since: 25, types: {T: tensors_25}}
    examples:
      - given: {data: "float32[n, 4]", pads: [1, -1, 2, 0]}
        gives: ["float32[n + 3, 3]"]
      - given: {data: "float32[n, 4]", pads: "int64[2]", axes: [1]}
        gives: ["float32[n, -1]"]
      - given: {data: "float32[2, 4]", pads: [1, 1]}
        breaks: pad-count
      - given: {data: "float32[0]", pads: [1, 0], mode: edge}
        breaks: border-source
      - given: {data: "float32[3]", pads: [3, 0], mode: reflect}
        breaks: reflection

  CenterCropPad:
    doc: Crops each of the axes to its size in `shape`, or pads it with zeros, evenly at both ends.
    since: 18
    types: {T: tensors_13}
    inputs: {input_data: T}
    attrs:
      shape: {type: "list[int]", operand: indices, ranks: [1]}
      axes: {type: "list[int]", default: null}
    operands: [input_data, shape]
    let:
      places: range(input_data.rank) if axes is None else axes_in(axes, input_data.rank)
      growth: "[size - dim for size, dim in zip(output_data.shape, input_data.shape)]"
      before: "[extra // 2 if extra >= 0 else -(-extra // 2) for extra in growth]"
    require:
      - id: size-count
        that: len(valid_shape(shape)) == len(places)
        else: "{shape} must have one size for each of {len(places)} axes"
    outputs:
      output_data:
        shape: "[shape[position(places, at)] if at in places else dim for at, dim in enumerate(input_data.shape)]"
        dtype: T
    compute:
      output_data: prim.border(input_data, prim.full([], 0, T), before, [extra - low for extra, low in zip(growth, before)])
    flops: "0"
    examples:
      - given: {input_data: "float32[h, w, 3]", shape: [8, 8], axes: [0, 1]}
        gives: ["float32[8, 8, 3]"]
      - given: {input_data: "float32[h, w, 3]", shape: [8, 8]}
        breaks: size-count
