format: 1
dialect: onnx

helpers:
  pool_count(size, reach, step, low, high, ceil_mode):
    doc: >-
      How many windows a pool has on one axis. As in onnxruntime, a window that overhangs the padded axis by less
      than a stride still counts, and one that overhangs by less than two leaves an empty result. With ceil_mode, a
      window that would start in the padding at the end does not count.
    let:
      slack: size + low + high - reach
    require:
      - id: window-fits
        that: slack > -2 * step
        else: a window of {reach} does not fit in a size of {size} with {low + high} of padding
    return: >-
      (size + low - 1 + min(high - reach + step, 0)) // step + 1 if ceil_mode
      else max((slack + step) // step, 1) if slack > -step else 0

  has_channels(x):
    require:
      - id: rank
        that: x.rank >= 2
        else: the input is {x.shape}, but must have a batch axis and a channel axis

  lp_norm(x, axes, p, keep):
    let:
      total: prim.reduce(prim.abs(x) if p == 1 else x * x if p == 2 else prim.abs(x) ** p, axes, 'sum', keep)
    return: total if p == 1 else prim.sqrt(total) if p == 2 else total ** (1 / p)

  norm_order(p):
    require:
      - id: norm-order
        that: p >= 1
        else: p is {p}, but must be 1 or more

  pool_windows(x, filler, counts, taps, steps, spacing, before):
    doc: So many windows of x on each axis, as [batch, channels, *counts, *taps]. The end is padded as far as they reach.
    let:
      after: overhang(x.shape[2:], counts, taps, steps, spacing, before)
    return: >-
      prim.full(x.shape[:2] + counts + taps, filler, x.dtype) if is_empty(counts)
      else prim.windows(x, filler, steps, spacing, before, after, taps)

templates:
  pool:
    extends: windowed
    inputs: {X: T}
    attrs: {kernel_shape: "list[int]"}
    let:
      ceil_mode: "False"
      dilations: "[1] * space"
      taps: kernel_shape
      space: len(taps)
      counts: >-
        [ceil_div(size, step) for size, step in zip(extents, steps)] if keeps_size
        else [pool_count(size, gap * (width - 1) + 1, step, low, high, ceil_mode)
              for size, gap, width, step, low, high in zip(extents, spacing, taps, steps, before, after)]
      tap_axes: range(space + 2, 2 * space + 2)
      zero_padded: pool_windows(widened(X), 0, counts, taps, steps, spacing, before)
      # For a dilated window, onnxruntime pads less than SAME asks for, and gives fewer windows.
      agreed: "[count if gap == 1 or width == 1 else unknown for count, gap, width in zip(counts, spacing, taps)]"
    outputs:
      Y: {shape: "[X.shape[0], X.shape[1]] + (agreed if keeps_size else counts)", dtype: T}
    flops: Y.numel * prod(taps)

  global_pool:
    extends: floats_22
    inputs: {X: T}
    let:
      space_axes: range(2, X.rank)
    require:
      - use: has_channels(X)
    outputs:
      Y: {shape: "X.shape[:2] + [1] * (X.rank - 2)", dtype: T}
    flops: X.numel

ops:
  MaxPool:
    extends: pool
    doc: The greatest element of each window, and where it first stands among all elements of X.
    let:
      windows: pool_windows(X, lowest(T), counts, taps, steps, spacing, before)
      greatest: prim.reduce(windows, tap_axes, 'max', True)
      places: pool_windows(prim.reshape(prim.iota(X.numel), X.shape), X.numel, counts, taps, steps, spacing, before)
      first: prim.reduce(prim.where(windows < greatest, X.numel, places), tap_axes, 'min')
      column_major: >-
        sum([first - first % prod(extents)]
            + [first // prod(extents[at + 1:]) % size * prod(extents[:at]) for at, size in enumerate(extents)])
    compute:
      Y: prim.reduce(windows, tap_axes, 'max')
    variants:
      - since: 8
        attrs: {storage_order: {type: int, default: 0, choices: [0, 1]}}
        outputs:
          Indices: {shape: Y.shape, dtype: int64}
        compute:
          Indices: column_major if storage_order == 1 else first
      - since: 10
        attrs: {ceil_mode: {type: bool, default: false}, dilations: {type: "list[int]", default: null}}
        let: {ceil_mode: null, dilations: null}
      - {since: 12, types: {T: [ieee_floats, int8, uint8]}}
      - {since: 22, types: {T: [floats, int8, uint8]}}
    examples:
      - given: {X: "float32[n, 8, h]", kernel_shape: [3], strides: [2], pads: [2, 1]}
        gives: ["float32[n, 8, h // 2 + 1]", "int64[n, 8, h // 2 + 1]"]
      - given: {X: "float32[1, 1, 4, 5]", kernel_shape: [1, 2], strides: [2, 2], ceil_mode: true}
        gives: ["float32[1, 1, 2, 3]", "int64[1, 1, 2, 3]"]
      - given: {X: "uint8[1, 1, 1]", kernel_shape: [2], strides: [2]}
        gives: ["uint8[1, 1, 1]", "int64[1, 1, 1]"]
      - {given: {X: "float32[1, 1, 2]", kernel_shape: [4]}, breaks: window-fits}
      - {given: {X: "float32[1, 1, 2]", kernel_shape: [1, 1]}, breaks: rank}

  AveragePool:
    extends: pool
    doc: The mean of each window. The padding counts only with count_include_pad, and what lies beyond it never does.
    since: 7
    attrs:
      count_include_pad: {type: bool, default: false}
    let:
      counted: >-
        prim.full([1, 1] + [size + low + high for size, low, high in zip(extents, before, after)] if count_include_pad
                  else [1, 1] + extents, 1, zero_padded.dtype)
      divisor: >-
        prim.reduce(pool_windows(counted, 0, counts, taps, steps, spacing, [0] * space if count_include_pad else before),
                    tap_axes, 'sum')
    compute:
      Y: prim.cast(prim.reduce(zero_padded, tap_axes, 'sum') / prim.maximum(divisor, 1), T)
    variants:
      - {since: 10, attrs: {ceil_mode: {type: bool, default: false}}, let: {ceil_mode: null}}
      - {since: 19, attrs: {dilations: {type: "list[int]", default: null}}, let: {dilations: null}}
    examples:
      - given: {X: "float32[n, 8, h]", kernel_shape: [3], strides: [2], auto_pad: SAME_UPPER}
        gives: ["float32[n, 8, (h + 1) // 2]"]

  LpPool:
    extends: pool
    doc: The p-norm of each window.
    since: 2
    attrs:
      p: {type: int, default: 2}
    require:
      - use: norm_order(p)
    data: {X: {nonzero: "True"}}
    compute:
      Y: prim.cast(lp_norm(zero_padded, tap_axes, p, False), T)
    variants:
      - since: 18
        attrs: {ceil_mode: {type: bool, default: false}, dilations: {type: "list[int]", default: null}}
        let: {ceil_mode: null, dilations: null}
    examples:
      - given: {X: "float32[n, 8, 9]", kernel_shape: [3], dilations: [2], p: 3}
        gives: ["float32[n, 8, 5]"]
      - {given: {X: "float32[1, 8, 9]", kernel_shape: [3], p: 0}, breaks: norm-order}

  GlobalAveragePool:
    extends: global_pool
    doc: The mean of each channel over all of its space.
    compute:
      Y: prim.cast(mean_along(widened(X), space_axes), T)
    examples:
      - given: {X: "float32[n, 8, h, w]"}
        gives: ["float32[n, 8, 1, 1]"]
      - {given: {X: "float32[8]"}, breaks: rank}

  GlobalMaxPool:
    extends: global_pool
    doc: The greatest element of each channel.
    compute:
      Y: prim.reduce(X, space_axes, 'max', True)
    examples:
      - given: {X: "float32[n, 8, w]"}
        gives: ["float32[n, 8, 1]"]

  GlobalLpPool:
    extends: global_pool
    doc: The p-norm of each channel.
    since: 2
    attrs:
      p: {type: int, default: 2}
    require:
      - use: norm_order(p)
    data: {X: {nonzero: "True"}}
    compute:
      Y: prim.cast(lp_norm(widened(X), space_axes, p, True), T)
    examples:
      - given: {X: "float32[n, 8, w]", p: 1}
        gives: ["float32[n, 8, 1]"]
