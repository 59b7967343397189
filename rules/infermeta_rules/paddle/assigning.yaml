format: 1
dialect: paddle

helpers:
  fills(value, shape):
    doc: The shape of a value that is to fill the given one. It broadcasts, and may have more axes if they have size 1.
    require:
      - use: spreads_to(value, padded_shape(shape, len(value)))
    return: value[max(len(value) - len(shape), 0):]

  filled(value, shape):
    return: prim.expand(prim.reshape(value, fills(value.shape, shape)), shape)

templates:
  # An heir gives the tensor that is `written`.
  setting_slice:
    types: {T: computable}
    inputs: {x: T}
    attrs:
      starts: list[int]
      ends: list[int]
      steps: list[int]
      axes: list[int]
      decrease_axes: {type: "list[int]", default: []}
      none_axes: {type: "list[int]", default: []}
    let:
      walks: axis_walks(x, axes, starts, ends, steps, decrease_axes)
      counts: "[walk[1] for walk in walks]"
      region: >-
        [size for at in range(x.rank)
         for size in [1 for axis in none_axes if axis == at] + ([] if at in decrease_axes else [counts[at]])]
        + [1 for axis in none_axes if axis >= x.rank]
      part: prim.flip(prim.reshape(filled(written, region), counts), [at for at, walk in enumerate(walks) if walk[2] < 0])
    require:
      - use: decreased(counts, decrease_axes)
      - id: negative-axis
        that: all(axis >= 0 for axis in decrease_axes + none_axes)
        else: "{decrease_axes} and {none_axes} must count from the front"
      - use: fills(written.shape, region)
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: >-
        overlaid(x, part, [start + (count - 1) * min(step, 0) for start, count, step in walks], [abs(walk[2]) for walk in walks])
    flops: "0"

ops:
  set_value:
    extends: setting_slice
    doc: >-
      x with a strided slice replaced by the values, which have the given shape. They broadcast to the slice without
      decrease_axes, and with a 1 before each of none_axes.
    aliases: [set_value_]
    attrs: {shape: "list[int]", values: "list[number]"}
    operands: [x, starts, ends, steps]
    let:
      written: paddle.assign_value(shape, T, values)
    examples:
      - given: {x: "float32[n, 3]", starts: [0], ends: [1], steps: [1], axes: [1], decrease_axes: [1], shape: [1], values: [2]}
        gives: ["float32[n, 3]"]
      - given: {x: "float32[3]", starts: [0], ends: [1], steps: [1], axes: [0], none_axes: [-1], shape: [1], values: [2]}
        breaks: negative-axis

  set_value_with_tensor:
    extends: setting_slice
    doc: set_value with the values as a tensor.
    aliases: [set_value_with_tensor_]
    inputs: {values: T}
    operands: [x, values, starts, ends, steps]
    let: {written: values}
    examples:
      - given: {x: "float32[n, 6]", values: "float32[1, n, 3]", starts: [0], ends: [6], steps: [2], axes: [1]}
        gives: ["float32[n, 6]"]
      - given: {x: "float32[6]", values: "float32[2]", starts: [0], ends: [6], steps: [2], axes: [0]}
        breaks: broadcast

  index_put:
    doc: >-
      x[indices] = value, or += with accumulate. The indices broadcast, and address the first axes of x. A mask stands
      for the coordinates of its true elements.
    aliases: [index_put_]
    types: {T: computable}
    inputs:
      x: T
      indices: {type: [indices, bool], list: true}
      value: T
    attrs:
      accumulate: {type: bool, default: false}
    let:
      columns: >-
        [column for index in indices
         for column in (paddle.unbind(paddle.nonzero(index), 1) if index.dtype == bool else [prim.cast(index, int64)])]
      sizes: x.shape[:len(columns)]
      places: paddle.stack(paddle.broadcast_tensors(columns), -1)
      addressed: places.shape[:-1] + x.shape[len(columns):]
      rows: prim.reshape(x, [prod(sizes)] + x.shape[len(columns):])
    require:
      - id: index-count
        that: 1 <= len(columns) <= x.rank
        else: "{len(columns)} coordinates cannot address {x}"
      - use: coordinates(x, places)
      - use: fills(value.shape, addressed)
    data:
      indices: {min: -min(sizes), below: min(sizes)}
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: >-
        prim.reshape(merged_rows(rows, flat_index(places, sizes), filled(value, addressed), 'sum' if accumulate else 'assign'),
                     x.shape)
    examples:
      - given: {x: "float32[n, 4, 3]", indices: ["int64[k, 1]", "int64[2]"], value: "float32[3]"}
        gives: ["float32[n, 4, 3]"]
      - given: {x: "float32[4]", indices: ["int64[2]", "int64[2]"], value: "float32[]"}
        breaks: index-count

  masked_fill:
    doc: x with the value wherever the mask is true. x and the mask broadcast.
    aliases: [masked_fill_]
    types: {T: computable}
    inputs: {x: T, mask: bool, value: T}
    let:
      both: broadcast(x.shape, mask.shape)
    require:
      - use: fills(value.shape, both)
    outputs:
      out: {shape: both, dtype: T}
    compute:
      out: prim.where(mask, filled(value, both), x)
    examples:
      - given: {x: "float32[b, 4, s]", mask: "bool[b, 1, s]", value: "float32[1]"}
        gives: ["float32[b, 4, s]"]
