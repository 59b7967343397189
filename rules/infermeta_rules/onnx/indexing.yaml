format: 1
dialect: onnx

# Ops that read or write at positions which a tensor gives. A negative index counts from the end.
helpers:
  within_other_axes(data, indices, axis):
    doc: The indices have the rank of the data, and on the other axes cover a corner of it.
    require:
      - id: index-rank
        that: indices.rank == data.rank
        else: "{indices} and {data} differ in rank"
      - use: fits_other_axes(data, indices, axis)
      - use: indexable(data, axis, indices)

  position_among(coordinates, sizes):
    return: sum(at % size * prod(sizes[k + 1:]) for k, (at, size) in enumerate(zip(coordinates, sizes)))

  scattered(x, index, updates, axis, reduction):
    doc: A mean counts the element of x as one of its terms. That of integers is rounded down.
    let:
      wide: float64 if x.dtype in floats else uint64 if x.dtype in unsigned else int64
      total: prim.scatter(prim.cast(x, wide), index, prim.cast(updates, wide), axis, 'sum')
      terms: prim.scatter(prim.full(x.shape, 1, wide), index, prim.full(updates.shape, 1, wide), axis, 'sum')
      function: "'assign' if reduction == 'none' else 'sum' if reduction == 'add' else 'prod' if reduction == 'mul' else reduction"
    return: >-
      prim.cast(total / terms if wide == float64 else total // terms, x.dtype) if reduction == 'mean'
      else prim.scatter(x, index, updates, axis, function)

templates:
  scattering:
    extends: any_tensor_13
    since: 11
    inputs: {data: T, indices: indices, updates: T}
    let:
      reduction: "'none'"
    outputs:
      # An heir says in which `rows` of the data, each of `width` elements, the updates land.
      output:
        shape: data.shape
        dtype: T
        value: >-
          [updates.value[position(rows, k // width) * width + k % width] if k // width in rows else item
           for k, item in enumerate(data.value)]
          if tracked(data) and fixed(indices) and reduction == 'none' and distinct(rows) else unknown
    variants:
      - since: 16
        attrs:
          reduction: {type: str, default: none, choices: [none, add, mul]}
        let: {reduction: null}
      - since: 18
        attrs:
          reduction: {type: str, default: none, choices: [none, add, mul, max, min]}
      - since: 29
        attrs:
          reduction: {type: str, default: none, choices: [none, add, mul, max, min, mean]}
        require:
          - id: reduction-type
            that: reduction != 'mean' or T in numbers
            raise: TypeError
            else: there is no mean of {T}

ops:
  Gather:
    extends: any_tensor_13
    doc: Whole slices of the data along an axis. The axes of the indices take the place of that one.
    inputs: {data: T, indices: indices}
    attrs:
      axis: {type: int, default: 0}
    let:
      at: axis_in(axis, data.rank)
      size: data.shape[at]
      inner: prod(data.shape[at + 1:])
    require:
      - use: indexable(data, at, indices)
    data:
      indices: {indexes: size}
    outputs:
      output:
        shape: data.shape[:at] + indices.shape + data.shape[at + 1:]
        dtype: T
        value: >-
          unknown if not tracked(data)
          else [data.value[index] for index in indices.value] if data.rank == 1
          else [data.value[(outer * size + index % size) * inner + k]
                for outer in range(prod(data.shape[:at])) for index in indices.value for k in range(inner)]
        extremes: >-
          widest([data.columns[index] for index in indices.value])
          if at == data.rank - 1 and known(data.columns) and tracked(indices) else unknown
        picks_from: [data]
    compute:
      output: prim.take(data, indices, at)
    examples:
      - given: {data: "float32[100, 8]", indices: "int64[a, b]"}
        gives: ["float32[a, b, 8]"]
      - given: {data: "int64[3]", indices: "int64[] = 3"}
        breaks: index-range

  GatherElements:
    extends: any_tensor_13
    doc: Each index takes the element at its own position, but at the index's value along the axis.
    since: 11
    inputs: {data: T, indices: indices}
    attrs:
      axis: {type: int, default: 0}
    let:
      at: axis_in(axis, data.rank)
    require:
      - use: within_other_axes(data, indices, at)
    data:
      indices: {indexes: "data.shape[at]"}
    outputs:
      output:
        shape: indices.shape if known(indices.shape) else [unknown] * data.rank
        dtype: T
        value: >-
          [element(data, with_size(place, at, element(indices, place))) for place in positions(indices.shape)]
          if tracked(data) and tracked(indices) else unknown
        picks_from: [data]
    compute:
      output: prim.gather(addressed_corner(data, indices, at), indices, at)
    examples:
      - given: {data: "float32[4, n]", indices: "int64[3, m]", axis: 1}
        gives: ["float32[3, m]"]
      - given: {data: "float32[4, 5]", indices: "int64[3]"}
        breaks: index-rank
      - given: {data: "float32[4, 5]", indices: "int64[3, 6]"}
        breaks: other-axes

  GatherND:
    extends: common.gathering_by_coordinates
    doc: >-
      The last axis of the indices holds coordinates, each set of which takes one slice of the data. The first
      `batch_dims` axes of both go together.
    since: 11
    types: {T: tensors_1}
    variants:
      - since: 12
        attrs:
          batch_dims: {type: int, default: 0}
        let: {batch_dims: null}
      - {since: 13, types: {T: tensors_13}}
      - {since: 29, inputs: {indices: indices}}
    examples:
      - given: {data: "float32[b, 5, 6]", indices: "int64[b, n, 1]", batch_dims: 1}
        gives: ["float32[b, n, 6]"]
      - given: {data: "float32[4]", indices: "int64[]"}
        breaks: rank
      - given: {data: "float32[2, 5]", indices: "int64[3, 1]", batch_dims: 1}
        breaks: batch-axes
      - given: {data: "float32[2, 5]", indices: "int64[3, 0]"}
        breaks: no-coordinates
      - given: {data: "float32[2, 5]", indices: "int64[3]"}
        breaks: coordinate-count
      - given: {data: "float32[2, 5]", indices: "int64[2, 2] = [[1, 4], [2, 0]]"}
        breaks: index-range

  ScatterElements:
    extends: scattering
    doc: The data with each update written, or merged, where GatherElements would read it.
    attrs:
      axis: {type: int, default: 0}
    let:
      at: axis_in(axis, data.rank)
      width: "1"
      rows: >-
        [position_among(with_size(place, at, index), data.shape) for place, index in zip(positions(indices.shape), indices.value)]
      corner: scattered(addressed_corner(data, indices, at), indices, updates, at, reduction)
      placed: "[data.shape, [0] * data.rank, [1] * data.rank]"
    require:
      - use: within_other_axes(data, indices, at)
      - id: update-shape
        that: updates.shape == indices.shape
        else: there are {updates.shape} updates for {indices.shape} indices
    data:
      indices: {indexes: "data.shape[at]"}
    compute:
      output: >-
        corner if corner.shape == data.shape
        else prim.where(prim.pad(prim.full(corner.shape, True, bool), False, placed[0], placed[1], placed[2]),
                        prim.pad(corner, prim.full([], 0, T), placed[0], placed[1], placed[2]), data)
    examples:
      - given: {data: "float32[n, 5]", indices: "int64[m, 3]", updates: "float32[m, 3]", reduction: add}
        gives: ["float32[n, 5]"]
      - given: {data: "float32[4, 5]", indices: "int64[2, 3]", updates: "float32[2, 5]"}
        breaks: update-shape
      - given: {data: "bool[4]", indices: "int64[2]", updates: "bool[2]", reduction: mean}
        breaks: reduction-type

  Scatter:
    extends: ScatterElements
    doc: The earlier name of ScatterElements.
    since: 9
    types: {T: tensors_1}
    attrs: {reduction: null}
    let: {reduction: "'none'"}
    drop: [reduction-type]
    examples:
      - given: {data: "float32[n, 5]", indices: "int64[m, 3]", updates: "float32[m, 3]"}
        gives: ["float32[n, 5]"]
        version: 9

  ScatterND:
    extends: scattering
    doc: The data with each slice of the updates written, or merged, where GatherND would read it.
    inputs: {indices: int64}
    let:
      sizes: addressed_sizes(data, indices, 0)
      rest: data.shape[len(sizes):]
      width: prod(rest)
      count: prod(indices.shape[:-1])
      rows: "[position_among(indices.value[k * len(sizes):], sizes) for k in range(count)]"
    require:
      - id: rank
        that: data.rank >= 1 and indices.rank >= 1
        else: neither {data} nor {indices} may be 0-D
      - id: update-shape
        that: updates.shape == indices.shape[:-1] + rest
        else: the updates must be {indices.shape[:-1] + rest}, but are {updates.shape}
    data:
      indices: {indexes: sizes}
    compute:
      output: >-
        prim.reshape(scattered(prim.reshape(data, [prod(sizes), width]), prim.reshape(flat_index(indices, sizes), [count, 1]),
                               prim.reshape(updates, [count, width]), 0, reduction), data.shape)
    variants:
      - {since: 29, inputs: {indices: indices}}
    examples:
      - given: {data: "float32[4, 5, 6]", indices: "int64[n, 2]", updates: "float32[n, 6]"}
        gives: ["float32[4, 5, 6]"]
      - given: {data: "float32[4]", indices: "int64[]", updates: "float32[]"}
        breaks: rank
      - given: {data: "float32[4, 5]", indices: "int64[2, 1]", updates: "float32[2, 4]"}
        breaks: update-shape

  TensorScatter:
    doc: >-
      A cache with the update written along its sequence axis, for each batch entry from its write index on. In
      circular mode the writing wraps round.
    since: 24
    types: {T: tensors_24}
    inputs:
      past_cache: T
      update: T
      write_indices: {type: int64, optional: true}
    attrs:
      axis: {type: int, default: -2}
      mode: {type: str, default: linear, choices: [linear, circular]}
    let:
      at: axis_in(axis, past_cache.rank)
      room: past_cache.shape[at]
      steps: prim.iota_along(update.shape, at)
      start_limit: room - update.shape[at] + 1 if mode == 'linear' else highest(int64)
      starts: checked_below(write_indices, start_limit) if mode == 'linear' else write_indices % max(room, 1)
      places: steps if write_indices is None else steps + along_axis(starts, 0, update.rank)
    require:
      - id: batch-axis
        that: at != 0
        else: axis 0 is the batch, so it cannot be the sequence
      - id: update-shape
        that: update.rank == past_cache.rank and with_size(update.shape, at, room) == past_cache.shape
        else: "{update.shape} and {past_cache.shape} may differ only on axis {at}"
      - id: update-length
        that: update.shape[at] <= room
        else: an update of {update.shape[at]} steps does not fit in a cache of {room}
      - id: index-count
        that: write_indices is None or write_indices.shape == past_cache.shape[:1]
        else: "{write_indices} must hold one index for each of {past_cache.shape[0]} batch entries"
    data:
      write_indices: {indexes: start_limit, min: "0"}
    outputs:
      present_cache: {shape: past_cache.shape, dtype: T}
    compute:
      present_cache: prim.scatter(past_cache, places % room if mode == 'circular' else places, update, at)
    flops: "0"
    examples:
      - given: {past_cache: "float32[b, 4, 16, 8]", update: "float32[b, 4, 1, 8]", write_indices: "int64[b]"}
        gives: ["float32[b, 4, 16, 8]"]
      - given: {past_cache: "float32[2, 8]", update: "float32[2, 8]"}
        breaks: batch-axis
      - given: {past_cache: "float32[2, 16, 8]", update: "float32[2, 1, 4]"}
        breaks: update-shape
      - given: {past_cache: "float32[2, 16, 8]", update: "float32[2, 17, 8]"}
        breaks: update-length
      - given: {past_cache: "float32[2, 16, 8]", update: "float32[2, 1, 8]", write_indices: "int64[3]"}
        breaks: index-count
