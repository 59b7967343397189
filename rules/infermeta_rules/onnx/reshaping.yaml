format: 1
dialect: onnx

# Ops that keep the elements in their order, and change only the shape.
helpers:
  kept_columns(x, shape):
    doc: The columns of x once it is reshaped or broadcast, which they survive if the last axis does.
    return: x.columns if fixed(shape[-1:]) and shape[-1:] == x.shape[-1:] else unknown

  filled_count(shape):
    doc: The number of elements, were each empty axis left out.
    return: prod(max(dim, 1) for dim in shape)

ops:
  Reshape:
    extends: any_tensor_13_19
    doc: >-
      The same elements under another shape. One size may be -1, for whatever is left. A 0 copies the input's size
      on that axis, unless `allowzero` is set; then a -1 beside a 0 is worked out from the axes that are not
      empty, as in onnxruntime.
    inputs: {data: T}
    attrs:
      shape: {type: "list[int]", operand: int64, ranks: [1]}
    let:
      allowzero: "False"
      wanted: shape if allowzero else [data.shape[at] if size == 0 else size for at, size in enumerate(shape)]
      wildcards: sum(1 for size in shape if size == -1)
      stated: "[1 if size == -1 else size for size in wanted]"
      part: prod(stated)
      left: filled_count(data.shape) // filled_count(stated) if allowzero and part == 0 else data.numel // part
    require:
      - id: size-range
        for: size in shape
        that: size >= -1
        else: "{shape} holds a size below -1"
      - id: one-wildcard
        that: wildcards <= 1
        else: "{shape} holds -1 more than once"
      - id: copied-axis
        for: size in shape[data.rank:]
        that: allowzero or size != 0
        else: a 0 in {shape} copies an axis that {data.shape} does not have
      - id: element-count
        that: >-
          data.numel == part if wildcards == 0
          else data.numel % part == 0 if part != 0
          else allowzero and data.numel == 0 and filled_count(data.shape) % filled_count(stated) == 0
        else: "{data.shape} cannot be reshaped to {shape}"
    outputs:
      reshaped:
        shape: "[left if size == -1 else size for size in wanted]"
        dtype: T
        value: data.value
        extremes: data.extremes
        picks_from: [data]
        columns: kept_columns(data, reshaped.shape)
    compute:
      reshaped: prim.reshape(data, reshaped.shape)
    variants:
      - {since: 5, operands: [data, shape]}
      - since: 14
        attrs:
          allowzero: {type: bool, default: false}
        let: {allowzero: null}
    examples:
      - given: {data: "float32[n, 6]", shape: "int64[2] = [-1, 2]"}
        gives: ["float32[3 * n, 2]"]
      - given: {data: "float32[2, 3, 4]", shape: [0, -1]}
        gives: ["float32[2, 12]"]
      - given: {data: "float32[0, 4, 6]", shape: [0, -1, 2], allowzero: true}
        gives: ["float32[0, 12, 2]"]
      - given: {data: "float32[n, 6]", shape: "int64[3]"}
        gives: ["float32[-1, -1, -1]"]
      - given: {data: "float32[6]", shape: [-2, -3]}
        breaks: size-range
      - given: {data: "float32[6]", shape: [-1, -1]}
        breaks: one-wildcard
      - given: {data: "float32[6]", shape: [6, 0]}
        breaks: copied-axis
      - given: {data: "float32[6]", shape: [4, -1]}
        breaks: element-count

  Flatten:
    doc: A matrix whose rows are made of the axes before `axis`, and whose columns of the rest.
    types: {T: ieee_floats}
    inputs: {input: T}
    attrs:
      axis: {type: int, default: 1}
    require:
      - id: axis-range
        that: -input.rank <= axis <= input.rank
        else: a rank of {input.rank} cannot be cut at axis {axis}
    outputs:
      output:
        shape: "[prod(input.shape[:axis]) if axis else 1, prod(input.shape[axis:])]"
        dtype: T
        value: input.value
        extremes: input.extremes
        picks_from: [input]
        columns: kept_columns(input, output.shape)
    compute:
      output: prim.reshape(input, output.shape)
    flops: "0"
    variants:
      - {since: 9, types: {T: tensors_1}}
      - {since: 13, types: {T: tensors_13}}
      - {since: 21, types: {T: tensors_21}}
      - {since: 23, types: {T: tensors_23}}
      - {since: 24, types: {T: tensors_24}}
      - {since: 25, types: {T: tensors_25}}
    examples:
      - given: {input: "float32[n, 3, 4]"}
        gives: ["float32[n, 12]"]
      - given: {input: "float32[n, 3]", axis: 3}
        breaks: axis-range

  Squeeze:
    extends: any_tensor_13_21
    doc: Takes away axes of size 1. With no axes, or an empty list of them, it takes away all that there are.
    inputs: {data: T}
    attrs:
      axes: {type: "list[int]", default: null, operand: int64, ranks: [1]}
    let:
      places: axes_in(axes, data.rank)
      rest: without_axes(data.shape, places)
    require:
      - id: size-one
        for: at in (places if axes else [])
        that: data.shape[at] == 1
        else: axis {at} of {data} has size {data.shape[at]}, not 1
    outputs:
      squeezed:
        shape: >-
          [dim for dim in data.shape if dim != 1] if not axes
          else rest if known(rest) else [unknown] * (data.rank - len(axes))
        dtype: T
        value: data.value
        extremes: data.extremes
        picks_from: [data]
        columns: kept_columns(data, squeezed.shape)
    compute:
      squeezed: prim.reshape(data, squeezed.shape)
    variants:
      - {since: 13, operands: [data, axes]}
    examples:
      - given: {data: "float32[1, n, 1]", axes: [-1]}
        gives: ["float32[1, n]"]
      - given: {data: "float32[1, n]"}
        gives: ["float32[...]"]
      - given: {data: "float32[1, 3, 1]", axes: "int64[1]"}
        gives: ["float32[-1, -1]"]
      - given: {data: "float32[2, 3]", axes: [0]}
        breaks: size-one

  Unsqueeze:
    extends: any_tensor_13_21
    doc: Puts in axes of size 1, at these positions of the result.
    inputs: {data: T}
    attrs:
      axes: {type: "list[int]", operand: int64}
    let:
      rank: data.rank + len(axes)
      places: axes_in(axes, rank)
      # Where the axes are formulas, any position may have to be looked up.
      dims: data.shape + [1] * len(axes)
    require:
      - use: places
    outputs:
      expanded:
        shape: "[1 if at in places else dims[at - sum(1 for place in places if place < at)] for at in range(rank)]"
        dtype: T
        value: data.value
        extremes: data.extremes
        picks_from: [data]
        columns: kept_columns(data, expanded.shape)
    compute:
      expanded: prim.reshape(data, expanded.shape)
    variants:
      - {since: 13, operands: [data, axes]}
    examples:
      - given: {data: "float32[n, 3]", axes: [-1, 0]}
        gives: ["float32[1, n, 3, 1]"]
      - given: {data: "float32[2, 3]", axes: "int64[1]"}
        gives: ["float32[-1, -1, -1]"]
      - given: {data: "float32[]", axes: "int64[2]"}
        gives: ["float32[1, 1]"]
      - given: {data: "float32[3]", axes: [2]}
        breaks: axis-range
