format: 1
dialect: paddle

helpers:
  adaptive_windows(x, at, count):
    doc: >-
      One axis cut into so many windows, as the two axes [windows, taps], and which of the taps count. Window i goes
      from floor(i * size / count) to ceil((i + 1) * size / count); a short one repeats its last element.
    let:
      size: x.shape[at]
      window: prim.iota_along([count, 1], 0)
      ends: ((window + 1) * size + (count - 1)) // count
      places: window * size // count + prim.iota(ceil_div(size, count) + 1)
    return: >-
      [prim.take(x, prim.minimum(places, ends - 1), at), prim.reshape(places < ends, places.shape + [1] * (x.rank - at - 1))]

  adaptive_pool(x, counts, pooling_type):
    doc: Pools the first space axes, the last of them first, to so many windows each, by `max`, `avg` or `sum`.
    let:
      at: len(counts) + 1
      cut: adaptive_windows(x, at, counts[-1])
      total: prim.reduce(prim.where(cut[1], cut[0], 0), [at + 1], 'sum')
      once: >-
        prim.first_max(cut[0], at + 1, 1) if pooling_type == 'max' else total if pooling_type == 'sum'
        else total / prim.reduce(prim.cast(cut[1], x.dtype), [1], 'sum')
    return: adaptive_pool(once, counts[:-1], pooling_type) if len(counts) > 0 else x

  adaptive_taps(x, counts):
    doc: The adaptive windows of all space axes, as [batch, channels, *positions, *taps].
    let:
      cut: iterate([adaptive_windows(image, 2 + 2 * at, counts[at])[0] for at in range(len(counts))], image=x)[-1]
    return: prim.transpose(cut, [0, 1] + range(2, cut.rank, 2) + range(3, cut.rank, 2))

  taps_within(counts, taps, strides, before, low, high):
    doc: How many taps of each window lie between the positions `low` and `high` of the unpadded axes.
    let:
      starts: "[prim.iota_along(counts, at) * strides[at] - before[at] for at in range(len(counts))]"
    return: >-
      prod([prim.maximum(prim.minimum(start + width, last) - prim.maximum(start, first), 0)
            for start, width, first, last in zip(starts, taps, low, high)])

ops:
  pool2d:
    doc: >-
      The greatest or the mean of each window. With adaptive, kernel_size is the size of the result. With ceil_mode a
      last window may hang over the end, and so may a single one without it. An exclusive mean does not count the
      padding; any other counts as much of it at the end of an axis as there is at the start.
    types: {T: floats}
    inputs: {x: T}
    attrs:
      kernel_size: list[int]
      strides: list[int]
      paddings: list[int]
      ceil_mode: {type: bool, default: false}
      exclusive: {type: bool, default: true}
      data_format: {type: str, default: NCHW, choices: [NCHW, NHWC, AnyLayout]}
      pooling_type: {type: str, choices: [max, avg]}
      global_pooling: {type: bool, default: false}
      adaptive: {type: bool, default: false}
      padding_algorithm: {type: str, default: EXPLICIT, choices: [EXPLICIT, SAME, VALID]}
    operands: [x, kernel_size]
    let:
      space: "2"
      dims: image_shape(x, space, data_format)
      sizes: dims[2:]
      ones: "[1] * space"
      sliding: not global_pooling and not adaptive
      pads: window_padding(sizes, kernel_size, strides, paddings, padding_algorithm)
      overhang: "[high + stride - 1 for high, stride in zip(pads[1], strides)] if ceil_mode else pads[1]"
      counts: >-
        (sizes if adaptive else ones) if global_pooling else [kernel_size[at] for at in range(space)] if adaptive
        else same_counts(sizes, strides) if padding_algorithm == 'SAME' and not ceil_mode
        else [pool_count(size, width, stride, low, high, False)
              for size, width, stride, low, high in zip(sizes, kernel_size, strides, pads[0], overhang)]
      image: to_channels_first(x, data_format)
      # With ceil_mode a window may hold padding alone, and its greatest is then the lowest float32.
      filler: 0 if pooling_type == 'avg' else -3.4028234663852886e38 if ceil_mode else -inf
      windows: pool_windows(image, filler, counts, kernel_size, strides, ones, pads[0])
      counted: >-
        taps_within(counts, kernel_size, strides, pads[0], [0] * space, sizes) if exclusive
        else taps_within(counts, kernel_size, strides, pads[0], [-low for low in pads[0]],
                         [size + low for size, low in zip(sizes, pads[0])])
      pooled: >-
        (prim.first_max(windows, space + 2, space) if pooling_type == 'max'
         else prim.reduce(windows, range(space + 2, 2 * space + 2), 'sum') / prim.cast(prim.maximum(counted, 1), T)) if sliding
        else adaptive_pool(image, counts, pooling_type) if counts != ones
        else prim.reshape(prim.first_max(image, 2, space), dims[:2] + ones) if pooling_type == 'max'
        else prim.reduce(image, range(2, space + 2), 'sum', True) / prod(sizes)
    require:
      - use: dims
      - use: window_settings(space, [kernel_size, strides] if sliding else [] if global_pooling else [kernel_size], [])
      - id: empty-image
        that: all(size >= 1 for size in sizes)
        else: an image of {sizes} has nothing to pool
    outputs:
      out: {shape: "formatted_shape(dims[:2] + counts, data_format)", dtype: T}
    compute:
      out: to_format(pooled, data_format)
    flops: >-
      x.numel if not sliding else out.numel * prod(kernel_size) if padding_algorithm == 'SAME'
      else out.numel * covered_taps(sizes, kernel_size, ones, pads[0], pads[1])
    examples:
      - given: {x: "float32[n, 3, 8, 7]", kernel_size: [3, 2], strides: [2, 2], paddings: [0, 0], ceil_mode: true, pooling_type: max}
        gives: ["float32[n, 3, 4, 4]"]
      - given: {x: "float32[n, h, w, 3]", kernel_size: [7, 5], strides: [1, 1], paddings: [0, 0], adaptive: true, pooling_type: avg, data_format: NHWC}
        gives: ["float32[n, 7, 5, 3]"]
      - given: {x: "float32[1, 1, 2, 5]", kernel_size: [3, 3], strides: [2, 2], paddings: [0, 0], pooling_type: avg}
        gives: ["float32[1, 1, 1, 2]"]
      - given: {x: "float32[1, 1, 2, 5]", kernel_size: [6, 3], strides: [2, 2], paddings: [0, 0], pooling_type: avg}
        breaks: window-fits
      - given: {x: "float32[1, 1, 0, 5]", kernel_size: [1, 1], strides: [1, 1], paddings: [0, 0], adaptive: true, pooling_type: avg}
        breaks: empty-image

  pool3d:
    extends: pool2d
    doc: pool2d over three space axes.
    attrs:
      data_format: {type: str, default: NCDHW, choices: [NCDHW, NDHWC]}
    let: {space: "3"}
    examples:
      - given: {x: "float32[n, 3, 4, 8, 8]", kernel_size: [1, 2, 2], strides: [1, 2, 2], paddings: [0, 0, 0], pooling_type: max}
        gives: ["float32[n, 3, 4, 4, 4]"]

  max_pool2d_with_index:
    doc: A max pool, and the row-major position in its image of each element that it took.
    types: {T: floats}
    inputs: {x: T}
    attrs:
      kernel_size: list[int]
      strides: {type: "list[int]", default: [1, 1]}
      paddings: {type: "list[int]", default: [0, 0]}
      global_pooling: {type: bool, default: false}
      adaptive: {type: bool, default: false}
      ceil_mode: {type: bool, default: false}
    let:
      pooled: paddle.pool2d(x, kernel_size, strides, paddings, ceil_mode, True, 'NCHW', 'max', global_pooling, adaptive)
      space: x.rank - 2
      counts: pooled.shape[2:]
      # Above every position, and -1 as an int32.
      nowhere: 2**32 - 1
      places: prim.reshape(prim.iota(prod(x.shape[2:])), [1, 1] + x.shape[2:])
      windows: >-
        [adaptive_taps(image, counts) if adaptive or global_pooling
         else pool_windows(image, filler, counts, kernel_size, strides, [1] * space, paddings)
         for image, filler in [[x, -inf], [places, nowhere]]]
      taken: windows[0] == prim.reshape(pooled, pooled.shape + [1] * space)
    require:
      - use: pooled
      - id: strides
        that: len(strides) == space
        else: "{strides} must hold one step for each space axis"
      - id: paddings
        that: len(paddings) == space
        else: "{paddings} must hold one count for each space axis"
    outputs:
      out: {shape: pooled.shape, dtype: T}
      mask: {shape: pooled.shape, dtype: int32}
    compute:
      out: pooled
      mask: prim.cast(prim.reduce(prim.where(taken, windows[1], nowhere), range(x.rank, x.rank + space), 'min'), int32)
    flops: >-
      x.numel if global_pooling or adaptive
      else out.numel * covered_taps(x.shape[2:], kernel_size, [1] * space, paddings, paddings)
    examples:
      - given: {x: "float32[n, 3, h, w]", kernel_size: [2, 3], adaptive: true}
        gives: ["float32[n, 3, 2, 3]", "int32[n, 3, 2, 3]"]
      - given: {x: "float32[1, 1, 4, 4]", kernel_size: [2, 2], paddings: [0, 1, 0, 1]}
        breaks: paddings
      - given: {x: "float32[1, 1, 4, 4]", kernel_size: [2, 2], strides: [1], adaptive: true}
        breaks: strides

  max_pool3d_with_index:
    extends: max_pool2d_with_index
    doc: max_pool2d_with_index over three space axes.
    attrs:
      strides: {type: "list[int]", default: [1, 1, 1]}
      paddings: {type: "list[int]", default: [0, 0, 0]}
    let:
      pooled: paddle.pool3d(x, kernel_size, strides, paddings, ceil_mode, True, 'NCDHW', 'max', global_pooling, adaptive)
