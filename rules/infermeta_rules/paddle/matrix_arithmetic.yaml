format: 1
dialect: paddle

helpers:
  indexed_axis(axis, rank):
    doc: As axis_in, for the ops that raise an IndexError.
    require:
      - id: axis-range
        that: -rank <= axis < rank
        raise: IndexError
        else: there is no axis {axis} in a rank of {rank}
    return: axis + rank if axis < 0 else axis

  plane_order(first, second, rank):
    doc: The axes in their order, but with two of them at the end.
    let:
      pair: axes_in([indexed_axis(first, rank), indexed_axis(second, rank)], rank)
    return: without_axes(range(rank), pair) + pair

  crossed(x, y, axis):
    let:
      ahead: literal([1, 2, 0], [3], int64)
    return: prim.take(x * prim.take(y, ahead, axis) - prim.take(x, ahead, axis) * y, ahead, axis)

  crossed_on_first(x, y, axis):
    doc: On the first axis of size 3, from the given one on.
    return: crossed(x, y, axis) if axis == x.rank - 1 or x.shape[axis] == 3 else crossed_on_first(x, y, axis + 1)

  unit_vector(x, eps):
    return: x / (euclidean_norm(x) + eps)

  power_step(matrix, left, eps):
    doc: Better guesses at the first left and right singular vectors, as columns.
    let:
      right: unit_vector(prim.matmul(prim.swap_axes(matrix), left), eps)
    return: "[unit_vector(prim.matmul(matrix, right), eps), right]"

ops:
  multi_dot:
    doc: The product of two or more matrices. The first and the last may be vectors, and then leave no axis.
    types: {T: floats}
    inputs:
      x: {type: T, list: true}
    require:
      - id: factor-count
        that: len(x) >= 2
        else: there must be two factors or more
      - id: operand-rank
        for: at, part in enumerate(x)
        that: part.rank == 2 or (part.rank == 1 and at in [0, len(x) - 1])
        else: factor {at} must be a matrix, but is {part.shape}
      - {for: "left, right in zip(x[:-1], x[1:])", use: "matmul_shape(left.shape, right.shape)"}
    outputs:
      out: {shape: "x[0].shape[:-1] + x[-1].shape[1:]", dtype: T}
    compute:
      out: iterate([state @ x[at + 1] for at in range(len(x) - 1)], state=x[0])[-1]
    flops: 2 * prod(x[0].shape[:-1]) * sum(part.numel for part in x[1:])
    examples:
      - {given: {x: ["float32[3]", "float32[3, n]", "float32[n, 4]"]}, gives: ["float32[4]"]}
      - {given: {x: ["float32[2, 3]"]}, breaks: factor-count}
      - {given: {x: ["float32[2, 3]", "float32[3]", "float32[3, 2]"]}, breaks: operand-rank}
      - {given: {x: ["float32[2, 3]", "float32[2, 3]"]}, breaks: inner-size}

  kron:
    doc: The Kronecker product, a copy of y for each element of x. The shorter shape gets leading 1s.
    inputs:
      x: [inexact, int32, int64]
      y: [inexact, int32, int64]
    let:
      common: y.dtype if y.dtype in complexes else x.dtype
      rank: max(x.rank, y.rank)
      outer: padded_shape(x.shape, rank)
      inner: padded_shape(y.shape, rank)
      blocks: prim.reshape(prim.cast(x, common), [dim for size in outer for dim in [size, 1]])
      block: prim.reshape(prim.cast(y, common), [dim for size in inner for dim in [1, size]])
    require:
      - id: dtype
        for: dtype in [x.dtype, y.dtype]
        that: dtype == common or (common in complexes and dtype in [float32, part_dtype(common)])
        raise: TypeError
        else: "{x.dtype} and {y.dtype} do not mix: only a complex number takes a float, and none that is wider"
    outputs:
      out: {shape: "[one * other for one, other in zip(outer, inner)]", dtype: common}
    compute: {out: "prim.reshape(blocks * block, out.shape)"}
    examples:
      - {given: {x: "complex64[3]", y: "float32[n, 2]"}, gives: ["complex64[n, 6]"]}
      - {given: {x: "float32[3]", y: "float64[3]"}, breaks: dtype}

  cross:
    doc: The cross product along an axis of size 3. The axis 9 stands for the first such.
    types: {T: [inexact, int32, int64]}
    inputs: {x: T, y: T}
    attrs:
      axis: {type: int, default: 9}
    let:
      at: indexed_axis(axis, x.rank)
    require:
      - id: same-shape
        that: x.shape == y.shape
        else: "{x.shape} and {y.shape} differ, and nothing broadcasts here"
      - id: axis-size
        that: any(dim == 3 for dim in x.shape) if axis == 9 else x.shape[at] == 3
        else: the axis must have size 3, in {x.shape}
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: prim.cast(crossed_on_first(widened(x), widened(y), 0) if axis == 9 else crossed(widened(x), widened(y), at), T)
    flops: 3 * x.numel
    examples:
      - {given: {x: "float32[n, 3]", y: "float32[n, 3]"}, gives: ["float32[n, 3]"]}
      - {given: {x: "float32[1, 3]", y: "float32[2, 3]"}, breaks: same-shape}
      - {given: {x: "float32[2, 3]", y: "float32[2, 3]", axis: 0}, breaks: axis-size}

  trace:
    doc: The sum of a diagonal in the plane of two axes. A positive offset is along the second.
    types: {T: [inexact, int32, int64]}
    inputs: {x: T}
    attrs:
      offset: {type: int, default: 0}
      axis1: {type: int, default: 0}
      axis2: {type: int, default: 1}
    let:
      axes: plane_order(axis1, axis2, x.rank)
      planes: prim.transpose(widened(x), axes)
    outputs:
      out: {shape: "[x.shape[at] for at in axes[:-2]]", dtype: T}
    compute:
      out: prim.cast(prim.reduce(prim.where(diagonal_offsets(planes.shape) == offset, planes, 0), [-2, -1], 'sum'), T)
    flops: out.numel * min(x.shape[axis1], x.shape[axis2])
    examples:
      - {given: {x: "float32[2, n, 3]", axis2: -1}, gives: ["float32[n]"]}
      - {given: {x: "float32[3]"}, breaks: axis-range}
      - {given: {x: "float32[3, 3]", axis2: -2}, breaks: axes-distinct}

  diag_embed:
    doc: Squares in the plane of dim1 and dim2, each with a row of the last axis on a diagonal, and 0 elsewhere.
    types: {T: [inexact, int32, int64]}
    inputs: {input: T}
    attrs:
      offset: {type: int, default: 0}
      dim1: {type: int, default: -2}
      dim2: {type: int, default: -1}
    let:
      axes: order(plane_order(dim1, dim2, input.rank + 1))
      side: input.shape[-1] + abs(offset)
      planes: input.shape[:-1] + [side, side]
      by_column: prim.pad(input, 0, planes[:-1], [0] * (input.rank - 1) + [max(offset, 0)], [1] * input.rank)
    outputs:
      out: {shape: "[planes[at] for at in axes]", dtype: T}
    compute:
      out: prim.transpose(prim.where(diagonal_offsets(planes) == offset, as_row(by_column), 0), axes)
    flops: "0"
    examples:
      - {given: {input: "float32[b, n]", offset: -1, dim1: 0}, gives: ["float32[n + 1, b, n + 1]"]}

  bilinear:
    doc: out[b, k] = x[b] @ weight[k] @ y[b] + bias[0, k].
    types: {T: floats}
    inputs:
      x: T
      y: T
      weight: T
      bias: {type: T, optional: true}
    let:
      forms: prim.swap_axes(prim.reduce((widened(x) @ widened(weight)) * widened(y), [-1], 'sum'))
    require:
      - use: operand_ranks(x, y, 2, 2)
      - id: batch-size
        that: x.shape[0] == y.shape[0]
        else: the batch sizes differ, {x.shape[0]} against {y.shape[0]}
      - id: weight-shape
        that: weight.shape[1:] == [x.shape[1], y.shape[1]]
        else: the weight must hold matrices of {[x.shape[1], y.shape[1]]}, but is {weight.shape}
      - id: bias-shape
        when: bias is not None
        that: bias.shape == [1, weight.shape[0]]
        else: the bias must be {[1, weight.shape[0]]}, not {bias.shape}
    outputs:
      out: {shape: "[x.shape[0], weight.shape[0]]", dtype: T}
    compute:
      out: prim.cast(forms if bias is None else forms + widened(bias), T)
    flops: 2 * out.numel * (x.shape[1] + 1) * y.shape[1]
    examples:
      - {given: {x: "float32[n, 3]", y: "float32[n, 4]", weight: "float32[5, 3, 4]"}, gives: ["float32[n, 5]"]}
      - {given: {x: "float32[1, 3]", y: "float32[2, 4]", weight: "float32[5, 3, 4]"}, breaks: batch-size}
      - {given: {x: "float32[2, 3]", y: "float32[2, 4]", weight: "float32[5, 4, 3]"}, breaks: weight-shape}
      - {given: {x: "float32[2, 3]", y: "float32[2, 4]", weight: "float32[5, 3, 4]", bias: "float32[5]"}, breaks: bias-shape}

  renorm:
    doc: Scales each slice of an axis whose p-norm is above max_norm down to that.
    aliases: [renorm_]
    types: {T: lapack_floats}
    inputs: {x: T}
    attrs: {p: float, axis: int, max_norm: float}
    let:
      others: without_axes(range(x.rank), [axis_in(axis, x.rank)])
      total: prim.reduce(prim.power(prim.abs(x), p), others, 'sum', True)
      root: 1 / prim.full([], p, T)
      is_over: prim.power(total, root) > max_norm
    require:
      - use: others
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: x * prim.where(is_over, max_norm / prim.power(prim.where(is_over, total, 1), root), 1)
    flops: 4 * x.numel
    examples:
      - {given: {x: "float32[n, 3]", p: 2.0, axis: 0, max_norm: 1.0}, gives: ["float32[n, 3]"]}

  spectral_norm:
    doc: >-
      The weight over its greatest singular value, as a matrix whose rows lie along dim. That value is estimated by
      power_iters steps from the vectors u and v.
    types: {T: lapack_floats}
    inputs: {weight: T, u: T, v: T}
    attrs:
      dim: {type: int, default: 0, choices: [0, 1]}
      power_iters: {type: int, default: 1}
      eps: {type: float, default: 1.0e-12}
    let:
      sides: "[weight.shape[dim], prod(without_axes(weight.shape, [dim]))]"
      matrix: prim.reshape(prim.swap_axes(weight, 0, dim), sides)
      first: "[prim.reshape(vector, [side, 1]) for vector, side in zip([u, v], sides)]"
      last: loop([power_step(matrix, state[0], eps) for turn in range(power_iters)], state=first)
    require:
      - id: rank
        that: 2 <= weight.rank <= 5
        else: the weight must have two to five axes, but is {weight.shape}
      - id: power-iters
        that: power_iters >= 0
        else: power_iters must not be negative, but is {power_iters}
      - id: vector-size
        for: vector, side in zip([u, v], sides)
        that: vector.shape == [side] or vector.shape == [side, 1]
        else: u and v must have {sides} elements, but are {u.shape} and {v.shape}
    outputs:
      out: {shape: weight.shape, dtype: T}
    compute:
      out: weight / prim.reduce(last[0] * prim.matmul(matrix, last[1]), [0, 1], 'sum')
    flops: weight.numel * (4 * power_iters + 3)
    examples:
      - {given: {weight: "float32[2, 3, 4]", u: "float32[3]", v: "float32[8]", dim: 1}, gives: ["float32[2, 3, 4]"]}
      - {given: {weight: "float32[2]", u: "float32[2]", v: "float32[1]"}, breaks: rank}
      - {given: {weight: "float32[2, 3]", u: "float32[2]", v: "float32[3]", power_iters: -1}, breaks: power-iters}
      - {given: {weight: "float32[2, 3]", u: "float32[3]", v: "float32[2]"}, breaks: vector-size}

backward:
  bilinear_grad:
    takes: [x, y, weight, out_grad]
    gives: [x_grad, y_grad, weight_grad, bias_grad]
    let: {bias: "prim.full([1] + weight.shape[:1], 0, T)"}
