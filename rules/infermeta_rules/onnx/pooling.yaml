format: 1
dialect: onnx

helpers:
  lp_norm(x, axes, p, keep):
    let:
      total: prim.reduce(prim.abs(x) if p == 1 else x * x if p == 2 else prim.abs(x) ** p, axes, 'sum', keep)
    return: total if p == 1 else prim.sqrt(total) if p == 2 else total ** (1 / p)

  norm_order(p):
    require:
      - id: norm-order
        that: p >= 1
        else: p is {p}, but must be 1 or more

  poolable(x):
    require:
      - id: empty-image
        that: x.shape[0] == 0 or not is_empty(x.shape)
        else: only the batch of {x} may be empty

templates:
  pool:
    extends: common.pool
    types: {T: ieee_floats}
    require:
      - use: poolable(X)
    variants:
      - {since: 22, types: {T: floats}}

  global_pool:
    extends: common.global_pool
    types: {T: ieee_floats}
    require:
      - use: poolable(X)
    variants:
      - {since: 22, types: {T: floats}}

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
      - {given: {X: "float32[1, 0, 2]", kernel_shape: [1]}, breaks: empty-image}
      - {given: {X: "float32[1, 1, 2]", kernel_shape: [1, 1]}, breaks: rank}

  AveragePool:
    extends: pool
    doc: The mean of each window. The padding counts only with count_include_pad, and what lies beyond it never does.
    let:
      count_include_pad: "False"
      divisor: window_sizes(extents, counts, taps, steps, spacing, before, after, count_include_pad, zero_padded.dtype)
    compute:
      Y: prim.cast(prim.reduce(zero_padded, tap_axes, 'sum') / prim.maximum(divisor, 1), T)
    variants:
      - {since: 7, attrs: {count_include_pad: {type: bool, default: false}}, let: {count_include_pad: null}}
      - {since: 10, attrs: {ceil_mode: {type: bool, default: false}}, let: {ceil_mode: null}}
      - {since: 19, attrs: {dilations: {type: "list[int]", default: null}}, let: {dilations: null}}
    examples:
      - given: {X: "float32[n, 8, h]", kernel_shape: [3], strides: [2], auto_pad: SAME_UPPER}
        gives: ["float32[n, 8, (h + 1) // 2]"]

  LpPool:
    extends: pool
    doc: The p-norm of each window.
    attrs:
      p: {type: float, default: 2}
    require:
      - use: norm_order(p)
    data: {X: {nonzero: "True"}}
    compute:
      Y: prim.cast(lp_norm(zero_padded, tap_axes, p, False), T)
    variants:
      - {since: 2, attrs: {p: {type: int, default: 2}}}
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
      - {given: {X: "float32[1, 8, 0]"}, breaks: empty-image}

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
    attrs:
      p: {type: float, default: 2}
    require:
      - use: norm_order(p)
    data: {X: {nonzero: "True"}}
    compute:
      Y: prim.cast(lp_norm(widened(X), space_axes, p, True), T)
    variants:
      - {since: 2, attrs: {p: {type: int, default: 2}}}
    examples:
      - given: {X: "float32[n, 8, w]", p: 1}
        gives: ["float32[n, 8, 1]"]
