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
      prim.reshape(given, []) if given.rank == 0 or not -x.rank <= axis < x.rank
      else prim.take(given, prim.iota(x.shape[at]) // block, at) if block else along_axis(given, at, x.rank)

  saturated(x, dtype):
    doc: Whole floats as integers of the dtype, held within its range.
    return: prim.cast(clipped(x, lowest(dtype), highest(dtype)), dtype)

  fits_matrix(x, given, summed):
    doc: >-
      A scale or zero point of a product's operand is absent, one number, or one for each row or column. `summed` is the
      axis that the product sums over, -1 or -2.
    require:
      - id: parameter-shape
        when: given is not None
        that: >-
          is_one_number(given) or (x.rank >= 2 and (given.shape == [x.shape[-3 - summed]]
                                                    or given.shape == with_size(x.shape, x.rank + summed, 1)))
        else: "{given.shape} is neither one number nor one for each {'row' if summed == -1 else 'column'} of {x.shape}"

  laid_on_matrix(x, given, summed):
    doc: What `fits_matrix` accepts, in a shape that broadcasts to x. One number and many share a plan.
    return: prim.reshape(given, [] if x.rank < 2 else given.shape + [1] if given.rank == 1 and summed == -1 else given.shape)

  centred_operand(x, zero_point, summed):
    require:
      - use: fits_matrix(x, zero_point, summed)
    return: prim.cast(x, int32) if zero_point is None else prim.cast(x, int32) - laid_on_matrix(x, prim.cast(zero_point, int32), summed)

  one_or_each(x, count):
    doc: A quantisation parameter serves the whole tensor, or has one element for each of `count` filters.
    require:
      - id: parameter-shape
        when: x is not None
        that: x.rank <= 1 and x.numel in [1, count]
        else: "{x} must hold one number, or one for each of {count} channels"

  less_zero_point(x, zero_point, axis):
    let:
      wide: prim.cast(x, int32)
    return: wide if zero_point is None else wide - along_axis(prim.cast(zero_point, int32), axis, x.rank)

  dynamically_quantized(x):
    doc: x as uint8, with the scale and the zero point that just cover its elements and 0.
    let:
      low: prim.minimum(prim.reduce(x, range(x.rank), 'min'), 0)
      high: prim.maximum(prim.reduce(x, range(x.rank), 'max'), 0)
      scale: prim.where(high == low, 1, (high - low) / 255)
      zero: prim.round(clipped(-low / scale, 0, 255))
    return: "[saturated(prim.round(x / scale) + zero, uint8), scale, prim.cast(zero, uint8)]"

  integer_product(x, x_zero_point, y, y_zero_point):
    doc: The product in int32 of two operands, each less its zero point.
    return: product_of(centred_operand(x, x_zero_point, -1), centred_operand(y, y_zero_point, -2))

  dynamic_product(x, weight, scale, zero_point):
    doc: The product of floats, which are quantised first, and a quantised weight. The scale broadcasts to the result.
    let:
      parts: dynamically_quantized(x)
    return: prim.cast(integer_product(parts[0], parts[2], weight, zero_point), float32) * (parts[1] * scale)
