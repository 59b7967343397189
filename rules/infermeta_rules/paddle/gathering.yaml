format: 1
dialect: paddle

helpers:
  index_list(index):
    doc: The shape of an index that is 0-D, a list, or a column, which counts as a list.
    require:
      - id: index-shape
        that: index.rank <= 1 or index.shape[1:] == [1]
        else: the index must be 0-D, [N] or [N, 1], not {index.shape}
    return: index.shape[:1]

  coordinates(x, index):
    doc: The sizes of the leading axes of x, which the last axis of the index addresses.
    require:
      - id: index-depth
        that: index.rank >= 1 and index.shape[-1] <= x.rank
        else: the last axis of {index} must hold at most {x.rank} coordinates
    return: coordinate_sizes(x, index, 0)

  element_index(arr, indices, axis):
    doc: The axis from the front. The indices have the rank of arr, and on the other axes cover a corner of it.
    let:
      at: axis_in(axis, arr.rank)
    require:
      - id: same-rank
        that: indices.rank == arr.rank
        else: "{indices} must have the rank of {arr}"
      - use: indexable(arr, at, indices)
      - use: fits_other_axes(arr, indices, at)
    return: at

ops:
  gather:
    extends: rearranging
    doc: The slices of x along an axis that the index names. A 0-D index drops the axis.
    inputs: {index: indices}
    attrs:
      axis: {type: int, default: 0}
    operands: [x, index, axis]
    let:
      at: axis_in(axis, x.rank)
      listed: index_list(index)
    require:
      - use: listed
      - use: indexable(x, at, index)
    data:
      index: {indexes: "x.shape[at]"}
    outputs:
      out:
        shape: x.shape[:at] + listed + x.shape[at + 1:]
        dtype: T
        value: "[x.value[place] for place in index.value] if x.rank == 1 and T in integers else unknown"
    compute:
      out: prim.take(x, prim.reshape(index, listed), at)
    examples:
      - given: {x: "float32[n, 3]", index: "int64[m, 1]"}
        gives: ["float32[m, 3]"]
      - given: {x: "int64[3] = [4, 5, 6]", index: "int32[] = [-1]"}
        gives: ["int64[] = [6]"]
      - given: {x: "float32[4]", index: "int64[2, 2]"}
        breaks: index-shape
      - given: {x: "float32[0, 3]", index: "int64[1]"}
        breaks: empty-axis

  index_select:
    extends: gather
    doc: The slices of x along an axis that a list of indices names.
    operands: [x, index]
    require:
      - id: index-rank
        that: index.rank > 0
        else: the index must be a list, not 0-D
    examples:
      - given: {x: "float32[n, 3]", index: "int64[m]", axis: -1}
        gives: ["float32[n, m]"]
      - given: {x: "float32[3]", index: "int64[]"}
        breaks: index-rank

  gather_nd:
    extends: rearranging
    doc: The last axis of the index holds coordinates on the first axes of x. Gives what stands at each.
    inputs: {index: indices}
    let:
      sizes: coordinates(x, index)
    require:
      - use: sizes
    data:
      index: {indexes: sizes}
    outputs:
      out: {shape: "index.shape[:-1] + x.shape[len(sizes):]", dtype: T}
    compute:
      out: prim.take(prim.reshape(x, [prod(sizes)] + x.shape[len(sizes):]), flat_index(index, sizes), 0)
    examples:
      - given: {x: "float32[4, 5, c]", index: "int64[n, 2]"}
        gives: ["float32[n, c]"]
      - given: {x: "float32[4]", index: "int64[3, 2]"}
        breaks: index-depth

  index_sample:
    extends: rearranging
    doc: out[i, j] = x[i, index[i, j]]. No index is negative.
    inputs: {index: indices}
    require:
      - id: ranks
        that: x.rank == 2 and index.rank == 2
        else: "{x} and {index} must both be matrices"
      - id: rows
        that: x.shape[0] == index.shape[0]
        else: x has {x.shape[0]} rows and the index has {index.shape[0]}
      - use: indexable(x, 1, index)
    data:
      index: {indexes: "x.shape[1]", min: "0"}
    outputs:
      out: {shape: index.shape, dtype: T}
    compute:
      out: prim.gather(x, counted_from_front(index, x.shape[1]), 1)
    examples:
      - given: {x: "float32[n, 5]", index: "int64[n, k]"}
        gives: ["float32[n, k]"]
      - given: {x: "float32[5]", index: "int64[1, 2]"}
        breaks: ranks
      - given: {x: "float32[3, 5]", index: "int64[1, 2]"}
        breaks: rows

  take_along_axis:
    doc: For each index, the element of arr at its own position, but with the index on the axis. Nothing broadcasts.
    types: {T: runnable}
    inputs: {arr: T, indices: indices}
    attrs: {axis: int}
    let:
      at: element_index(arr, indices, axis)
    require:
      - use: at
    data:
      indices: {indexes: "arr.shape[at]"}
    outputs:
      out: {shape: indices.shape, dtype: T}
    compute:
      out: prim.gather(addressed_corner(arr, indices, at), indices, at)
    flops: "0"
    examples:
      - given: {arr: "float32[3, 5]", indices: "int64[1, k]", axis: -1}
        gives: ["float32[1, k]"]
      - given: {arr: "float32[3]", indices: "int64[]", axis: 0}
        breaks: same-rank
      - given: {arr: "float32[1, 5]", indices: "int64[3, 2]", axis: 1}
        breaks: other-axes

  embedding:
    doc: The row of the weight for each id in x, and zeros for padding_idx. No id is negative.
    types: {T: [inexact, int8]}
    inputs: {x: indices, weight: T}
    attrs:
      padding_idx: {type: int, default: -1}
      sparse: {type: bool, default: false}
    let:
      rows: prim.take(weight, counted_from_front(x, weight.shape[0]), 0)
    require:
      - id: weight-rank
        that: weight.rank == 2
        else: the weight must be a matrix, not {weight.shape}
      - use: indexable(weight, 0, x)
    data:
      x: {indexes: "weight.shape[0]", min: "0"}
    outputs:
      out: {shape: "x.shape + [weight.shape[1]]", dtype: T}
    compute:
      out: rows if padding_idx < 0 else prim.where(as_column(x) == padding_idx, 0, rows)
    flops: "0"
    examples:
      - given: {x: "int64[b, s]", weight: "float32[100, 8]"}
        gives: ["float32[b, s, 8]"]
      - given: {x: "int64[2]", weight: "float32[100]"}
        breaks: weight-rank

  masked_select:
    extends: rearranging
    doc: The elements of x where the mask is true, as a list. The two broadcast.
    inputs: {mask: bool}
    let:
      both: broadcast(x.shape, mask.shape)
      chosen: prim.true_positions(prim.expand(mask, both))
    require:
      - use: both
    outputs:
      out: {shape: "[chosen.shape[0]]", dtype: T}
    compute:
      out: prim.take(prim.reshape(prim.expand(x, both), [prod(both)]), chosen, 0)
    examples:
      - given: {x: "float32[n, 3]", mask: "bool[3]"}
        gives: ["float32[-1]"]
      - given: {x: "float32[4]", mask: "bool[3]"}
        breaks: broadcast

  nonzero:
    doc: A row of coordinates for each element that is not 0, in row-major order.
    inputs: {condition: computable}
    let:
      found: prim.true_positions(prim.cast(condition, bool))
      sizes: "[max(dim, 1) for dim in condition.shape]"
      strides: literal([prod(sizes[at + 1:]) for at in range(len(sizes))], [len(sizes)], int64)
    outputs:
      out: {shape: "[found.shape[0], condition.rank]", dtype: int64}
    compute:
      out: along_axis(found, 0, 2) // strides % literal(sizes, [len(sizes)], int64)
    examples:
      - given: {condition: "float32[n, 3]"}
        gives: ["int64[-1, 2]"]
