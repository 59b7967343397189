format: 1
dialect: paddle

helpers:
  reduced_axes(x, axis, everything):
    doc: The axes to fold, counted from the front. An empty list means all. A 0-D x has none, but takes 0 and -1.
    let:
      named: axes_in(axis, max(x.rank, 1))
    return: range(x.rank) if len(named) == 0 or everything or x.rank == 0 else named

  has_extreme(x, axes):
    require:
      - id: empty-axis
        for: at in axes
        that: x.shape[at] > 0
        else: axis {at} of {x} is empty, so it has no least or greatest element

  norm_gradient(x, norm, norm_grad, order):
    doc: The gradient of a norm of finite order whose axes were kept. It is 0 where the norm is.
    let:
      share: x / prim.where(norm == 0, 1, norm)
      magnitude: prim.where(x == 0, 1, prim.abs(share))
    return: norm_grad * (share if order == 2 else prim.sign(x) * magnitude ** (order - 1))

templates:
  folding:
    types: {T: real_numbers}
    inputs: {x: T}
    let:
      axes: reduced_axes(x, axis, False)
      shape: reduced_shape(x.shape, axes, keepdim)
      # The elements behind each result. They are followed only where a few integers fold into one.
      groups: "[x.value] if T not in inexact and out.numel == 1 and x.numel <= 64 else unknown"
      wide: widened(x)
      kept: reduced_shape(x.shape, axes, True)
      kept_out: prim.reshape(out, kept)
      kept_grad: prim.reshape(out_grad, kept)
    outputs:
      out: {shape: shape, dtype: T}
    flops: x.numel

  folding_axes:
    extends: folding
    attrs:
      axis: {type: "list[int]", default: [], operand: indices}
      keepdim: {type: bool, default: false}

  folding_to_extreme:
    extends: folding_axes
    require:
      - use: has_extreme(x, axes)
    data: {x: {distinct: "True"}}

  folding_to_scalar:
    types: {T: floats}
    inputs: {x: T}
    outputs:
      out: {shape: "[]", dtype: T}
    flops: x.numel

  extreme_position:
    inputs: {x: real_numbers}
    attrs:
      axis: {type: int, operand: indices}
      keepdims: {type: bool, default: false}
      flatten: {type: bool, default: false}
      dtype: {type: dtype, default: int64, choices: [int32, int64]}
    operands: [x, axis]
    let:
      axes: range(x.rank) if flatten else reduced_axes(x, [axis], False)
      flat: flatten or x.rank == 0
      found: prim.arg_reduce(prim.reshape(x, [x.numel]), 0, function) if flat else prim.arg_reduce(x, axis, function)
    require:
      - use: has_extreme(x, axes)
    outputs:
      out: {shape: "reduced_shape(x.shape, axes, keepdims)", dtype: dtype}
    compute: {out: "prim.cast(prim.reshape(found, out.shape), dtype)"}
    flops: x.numel

ops:
  sum:
    extends: folding
    doc: >-
      The sum over the axes; an empty list means all of them. x is first cast to the dtype, which is by default
      int64 for bools and int32.
    types: {T: numbers_or_bool}
    attrs:
      axis: {type: "list[int]", default: [], operand: indices}
      dtype:
        type: dtype
        default: null
        choices: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64, complex64, complex128]
      keepdim: {type: bool, default: false}
    operands: [x, axis]
    let:
      total: dtype if dtype is not None else int64 if T in [bool, int32] else T
    outputs:
      out: {shape: shape, dtype: total, value: "[sum(items) for items in groups] if total in integers else unknown"}
    compute: {out: "prim.reduce(prim.cast(x, total), axes, 'sum', keepdim)"}
    examples:
      - {given: {x: "float32[a, b, c]", axis: [-1, 0]}, gives: ["float32[b]"]}
      - {given: {x: "float32[a, b]", keepdim: true}, gives: ["float32[1, 1]"]}
      - {given: {x: "bool[]", axis: [-1]}, gives: ["int64[]"]}
      - {given: {x: "int32[2] = [3, 4]"}, gives: ["int64[] = [7]"]}
      - {given: {x: "float32[2]", axis: [1]}, breaks: axis-range}
      - {given: {x: "float32[]", axis: [0, -1]}, breaks: axes-distinct}

  mean:
    extends: folding_axes
    doc: The mean over the axes; an empty list means all of them. Over nothing it is NaN. Integers round toward 0.
    types: {T: [inexact, int32, int64]}
    operands: [x, axis]
    compute: {out: "prim.cast(mean_over(wide, axes, keepdim), T)"}
    examples:
      - {given: {x: "float32[n, 0]", axis: [1], keepdim: true}, gives: ["float32[n, 1]"]}

  prod:
    extends: folding
    doc: The product over the axes; reduce_all or an empty list means all of them.
    types: {T: all_numbers}
    attrs:
      axis: {type: "list[int]", operand: indices}
      keepdim: bool
      reduce_all: bool
    operands: [x, axis]
    let:
      axes: reduced_axes(x, axis, reduce_all)
    outputs:
      out: {shape: shape, dtype: T, value: "[prod(items) for items in groups]"}
    compute: {out: "prim.reduce(x, axes, 'prod', keepdim)"}
    examples:
      - {given: {x: "int32[2] = [3, 4]", axis: [], keepdim: false, reduce_all: true}, gives: ["int32[] = [12]"]}

  amax:
    extends: folding_to_extreme
    doc: The greatest element over the axes, or NaN if there is one. Ties share the gradient.
    outputs:
      out: {shape: shape, dtype: T, value: "[max(items) for items in groups]"}
    compute: {out: "prim.reduce(x, axes, 'max', keepdim)"}
    examples:
      - {given: {x: "float32[n, 3]", axis: [1]}, gives: ["float32[n]"]}

  amin:
    extends: folding_to_extreme
    doc: The least element over the axes, or NaN if there is one. Ties share the gradient.
    outputs:
      out: {shape: shape, dtype: T, value: "[min(items) for items in groups]"}
    compute: {out: "prim.reduce(x, axes, 'min', keepdim)"}
    examples:
      - {given: {x: "float32[n, 3]", axis: [1]}, gives: ["float32[n]"]}

  max:
    extends: amax
    doc: As amax, but a program feeds the axes as an operand.
    operands: [x, axis]
    examples:
      - {given: {x: "int64[2] = [3, 4]"}, gives: ["int64[] = [4]"]}
      - {given: {x: "float32[0, 3]", axis: [1]}, gives: ["float32[0]"]}
      - {given: {x: "float32[0, 3]", axis: [0]}, breaks: empty-axis}

  min:
    extends: amin
    doc: As amin, but a program feeds the axes as an operand.
    operands: [x, axis]
    examples:
      - {given: {x: "int64[2] = [3, 4]"}, gives: ["int64[] = [3]"]}

  all:
    extends: folding_axes
    doc: Whether no element along the axes is 0; an empty list means all of them.
    types: {T: numbers_or_bool}
    outputs:
      out: {shape: shape, dtype: bool, value: "[all(item != 0 for item in items) for items in groups]"}
    compute: {out: "prim.reduce(truth_of(x), axes, 'min', keepdim)"}
    examples:
      - {given: {x: "float32[n, 0]", axis: [1]}, gives: ["bool[n]"]}

  any:
    extends: all
    doc: Whether some element along the axes is not 0; an empty list means all of them.
    outputs:
      out: {shape: shape, dtype: bool, value: "[any(item != 0 for item in items) for items in groups]"}
    compute: {out: "prim.reduce(truth_of(x), axes, 'max', keepdim)"}
    examples:
      - {given: {x: "int64[2] = [0, 4]"}, gives: ["bool[] = [True]"]}

  logsumexp:
    extends: folding_axes
    doc: log(sum(exp(x))) over the axes, without overflow. Over nothing it is -inf. Integers give float32.
    attrs:
      reduce_all: {type: bool, default: false}
    let:
      axes: reduced_axes(x, axis, reduce_all)
      dtype: T if T in floats else float32
      wide: prim.cast(x, working_dtype(dtype))
      peak: prim.reduce(wide, axes, 'max', True)
      shift: prim.where(prim.abs(peak) < inf, peak, 0)
      result: prim.log(prim.reduce(prim.exp(wide - shift), axes, 'sum', True)) + shift
    outputs:
      out: {shape: shape, dtype: dtype}
    compute: {out: "prim.cast(prim.reshape(result, shape), dtype)"}
    grad: {x: kept_grad * prim.exp(x - kept_out)}
    examples:
      - {given: {x: "float32[n, 3]", axis: [1]}, gives: ["float32[n]"]}

  frobenius_norm:
    extends: folding
    doc: The root of the sum of squared magnitudes over the axes; reduce_all or an empty list means all of them.
    types: {T: inexact}
    attrs:
      axis: {type: "list[int]", operand: indices}
      keep_dim: bool
      reduce_all: bool
    operands: [x, axis]
    let:
      axes: reduced_axes(x, axis, reduce_all)
      keepdim: keep_dim
      total: prim.reduce(prim.real(wide * prim.conj(wide)), axes, 'sum', keep_dim)
    compute: {out: "prim.cast(root_of_squares(total) if T in complexes else prim.sqrt(total), T)"}
    grad: {x: "norm_gradient(x, kept_out, kept_grad, 2)"}
    data: {x: {nonzero: "True"}}
    examples:
      - {given: {x: "float32[n, 3, m]", axis: [-1, 1], keep_dim: true, reduce_all: false}, gives: ["float32[n, 1, 1]"]}
      - {given: {x: "float32[2, 3]", axis: [1], keep_dim: false, reduce_all: true}, gives: ["float32[]"]}
      - {given: {x: "float32[2, 3]", axis: [0, 2], keep_dim: false, reduce_all: false}, breaks: axis-range}

  p_norm:
    extends: folding
    doc: >-
      The norm of order porder along an axis, or with asvector of all of x. Order 0 counts the elements that are
      not 0, and inf and -inf give the greatest and least magnitude. Over nothing it is 0. Epsilon has no effect.
    types: {T: floats}
    attrs:
      porder: {type: float, default: 2}
      axis: {type: int, default: -1}
      epsilon: {type: float, default: 1.0e-12}
      keepdim: {type: bool, default: false}
      asvector: {type: bool, default: false}
    let:
      axes: reduced_axes(x, [axis], asvector)
      magnitude: prim.abs(wide)
      norm: >-
        prim.full(shape, 0, T) if (porder < 0 or porder == inf) and is_empty(x.shape)
        else prim.reduce(prim.cast(x != 0, wide.dtype), axes, 'sum', keepdim) if porder == 0
        else prim.reduce(magnitude, axes, 'sum', keepdim) if porder == 1
        else prim.sqrt(prim.reduce(wide * wide, axes, 'sum', keepdim)) if porder == 2
        else prim.reduce(magnitude, axes, 'max', keepdim) if porder == inf
        else prim.reduce(magnitude, axes, 'min', keepdim) if porder == -inf
        else prim.reduce(magnitude ** porder, axes, 'sum', keepdim) ** (1 / porder)
    data: {x: {nonzero: "True", distinct: "True"}}
    compute: {out: "prim.cast(norm, T)"}
    grad:
      x: >-
        None if porder == 0 else kept_grad * prim.sign(x) if porder == 1
        else prim.where(prim.abs(x) == kept_out, kept_grad * prim.sign(x), 0) if porder in [inf, -inf]
        else norm_gradient(x, kept_out, kept_grad, porder)
    examples:
      - {given: {x: "float32[n, 3]"}, gives: ["float32[n]"]}
      - {given: {x: "float32[n, 3]", asvector: true, keepdim: true}, gives: ["float32[1, 1]"]}

  dist:
    doc: The norm of order p of all of x - y, broadcast.
    types: {T: floats}
    inputs: {x: T, y: T}
    attrs:
      p: {type: float, default: 2.0}
    require:
      - use: broadcast(x.shape, y.shape)
    outputs:
      out: {shape: "[]", dtype: T}
    compute: {out: "paddle.p_norm(x - y, p, asvector=True)"}
    examples:
      - {given: {x: "float32[n, 3]", y: "float32[3]"}, gives: ["float32[]"]}

  mean_all:
    extends: folding_to_scalar
    doc: The mean of all of x.
    types: {T: inexact}
    compute: {out: paddle.mean(x)}
    examples:
      - {given: {x: "float32[n, 3]"}, gives: ["float32[]"]}

  l1_norm:
    extends: folding_to_scalar
    doc: The sum of the magnitudes of all of x.
    aliases: [l1_norm_]
    data: {x: {nonzero: "True"}}
    compute: {out: paddle.sum(prim.abs(x))}
    examples:
      - {given: {x: "float32[n, 3]"}, gives: ["float32[]"]}

  squared_l2_norm:
    extends: folding_to_scalar
    doc: The sum of the squares of all of x, as a vector of one element.
    outputs:
      out: {shape: "[1]", dtype: T}
    compute: {out: "prim.cast(prim.reshape(paddle.sum(paddle.square(widened(x))), [1]), T)"}
    examples:
      - {given: {x: "float32[n, 3]"}, gives: ["float32[1]"]}

  argmax:
    extends: extreme_position
    doc: The position of the first greatest element along an axis, or with flatten in all of x.
    let: {function: "'max'"}
    examples:
      - {given: {x: "float32[n, 3]", axis: -1}, gives: ["int64[n]"]}
      - {given: {x: "float32[2, 3]", axis: 0, flatten: true, keepdims: true, dtype: int32}, gives: ["int32[1, 1]"]}
      - {given: {x: "float32[2, 0]", axis: 1}, breaks: empty-axis}
      - {given: {x: "float32[2]", axis: 0, dtype: float32}, breaks: dtype}

  argmin:
    extends: extreme_position
    doc: The position of the first least element along an axis, or with flatten in all of x.
    let: {function: "'min'"}
    examples:
      - {given: {x: "float32[]", axis: -1}, gives: ["int64[]"]}
