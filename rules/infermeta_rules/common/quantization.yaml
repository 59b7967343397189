format: 1
dialect: common

helpers:
  paired_with_scale(zero_point, scale):
    require:
      - id: zero-point-shape
        when: zero_point is not None
        that: zero_point.shape == scale.shape or (is_one_number(zero_point) and is_one_number(scale))
        else: the zero point is {zero_point.shape} and its scale is {scale.shape}

  scale_fits(x, scale, axis, block):
    doc: There is one scale for the tensor, one for each position of an axis, or one for each block along it.
    let:
      at: axis_in(axis, x.rank)
    require:
      - id: block-size
        that: block >= 0
        else: block_size is {block}
      - id: scale-rank
        that: scale.rank == x.rank if block else scale.rank <= 1
        else: a scale for {x.shape} has {'the same rank' if block else 'at most one axis, unless there are blocks'}, unlike {scale.shape}
      - id: scale-size
        when: block == 0 and not is_one_number(scale)
        that: scale.shape[0] == x.shape[at]
        else: there are {scale.shape[0]} scales for the {x.shape[at]} positions of axis {axis}
      - id: block-count
        when: block > 0
        that: scale.shape == with_size(x.shape, at, ceil_div(x.shape[at], block))
        else: blocks of {block} on axis {axis} of {x.shape} need scales of {with_size(x.shape, at, ceil_div(x.shape[at], block))}, not {scale.shape}

  laid_against(x, given, axis, block):
    doc: A scale or zero point that `scale_fits`, in a shape that broadcasts to x.
    let:
      at: axis_in(axis, x.rank)
    return: >-
      prim.reshape(given, []) if is_one_number(given)
      else prim.take(given, prim.iota(x.shape[at]) // block, at) if block else along_axis(given, at, x.rank)

  saturated(x, dtype):
    doc: Whole floats as integers of the dtype, held within its range.
    return: prim.cast(clipped(x, lowest(dtype), highest(dtype)), dtype)

  matrix_parameter(x, given, summed):
    doc: >-
      A scale or zero point of a product's operand, in a shape that broadcasts to x. It is one number, or one for each
      row or column; `summed` is the axis that the product sums over, -1 or -2.
    let:
      shape: "[] if is_one_number(given) else given.shape + [1] if given.rank == 1 and summed == -1 else given.shape"
    require:
      - id: parameter-shape
        that: >-
          is_one_number(given) or (x.rank >= 2 and (given.shape == [x.shape[-3 - summed]]
                                                    or given.shape == with_size(x.shape, x.rank + summed, 1)))
        else: "{given.shape} is neither one number nor one for each {'row' if summed == -1 else 'column'} of {x.shape}"
    return: shape

  centred_operand(x, zero_point, summed):
    return: >-
      prim.cast(x, int32) if zero_point is None
      else prim.cast(x, int32) - prim.reshape(prim.cast(zero_point, int32), matrix_parameter(x, zero_point, summed))

  one_or_each(x, count):
    doc: A quantisation parameter serves the whole tensor, or has one element for each of `count` filters.
    require:
      - id: parameter-shape
        when: x is not None
        that: x.rank <= 1 and x.numel in [1, count]
        else: "{x} must hold one number, or one for each of {count} channels"

  less_zero_point(x, zero_point, axis):
    doc: In float64, whose sums of such products are exact.
    let:
      wide: prim.cast(x, float64)
    return: wide if zero_point is None else wide - along_axis(prim.cast(zero_point, float64), axis, x.rank)
