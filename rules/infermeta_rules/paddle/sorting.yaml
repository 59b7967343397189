format: 1
dialect: paddle

templates:
  # An heir says whether the order is `downward`, and how many elements are `kept`. A 0-D x counts as a list of one.
  sorting:
    types: {T: numbers}
    inputs: {x: T}
    let:
      lined: padded_shape(x.shape, 1)
      at: axis_in(axis, len(lined))
      shape: with_size(x.shape, at, kept)
      line: prim.reshape(x, lined)
      places: prim.narrow(prim.argsort(line, at, downward), at, 0, kept)
    require:
      - use: at
    data:
      x: {distinct: "True"}
    outputs:
      out: {shape: shape, dtype: T}
      indices: {shape: shape, dtype: int64, extremes: "[0, kept - 1] if kept == lined[at] else unknown"}
    compute:
      out: prim.reshape(prim.gather(line, places, at), shape)
      indices: prim.reshape(places, shape)

ops:
  argsort:
    extends: sorting
    doc: x sorted along an axis, and where each element came from. Equal elements keep their order.
    attrs:
      axis: {type: int, default: -1}
      descending: {type: bool, default: false}
      stable: {type: bool, default: false}
    let: {downward: descending, kept: "lined[at]"}
    examples:
      - given: {x: "float32[n, 3]", axis: 0}
        gives: ["float32[n, 3]", "int64[n, 3]"]
      - given: {x: "float32[]"}
        gives: ["float32[]", "int64[]"]

  topk:
    extends: sorting
    doc: The k largest or smallest elements along an axis, in order, and where each came from.
    attrs:
      k: {type: int, default: 1}
      axis: {type: int, default: -1}
      largest: {type: bool, default: true}
      sorted: {type: bool, default: true}
    operands: [x, k]
    let: {downward: largest, kept: k}
    require:
      - id: k-range
        that: int(x.rank == 0) <= k <= lined[at]
        else: "{k} elements cannot be taken from an axis of size {lined[at]}"
    examples:
      - given: {x: "float32[n, 5]", k: 2}
        gives: ["float32[n, 2]", "int64[n, 2]"]
      - given: {x: "float32[2]", k: 3}
        breaks: k-range
