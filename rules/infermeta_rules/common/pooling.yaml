format: 1
dialect: common

# Tensors here are [batch, channels, *space], with any number of space axes.
helpers:
  pool_count(size, reach, step, low, high, ceil_mode):
    doc: >-
      How many windows a pool has on one axis. As in onnxruntime and Paddle, a window that overhangs the padded axis by less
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

  covered_taps(sizes, taps, spacing, before, after):
    doc: The most elements of the padded input that one window covers.
    return: >-
      prod(min(width, ceil_div(size + low + high, gap)) for size, width, gap, low, high in zip(sizes, taps, spacing, before, after))

  has_channels(x):
    require:
      - id: rank
        that: x.rank >= 2
        else: the input is {x.shape}, but must have a batch axis and a channel axis

  pool_windows(x, filler, counts, taps, steps, spacing, before):
    doc: So many windows of x on each axis, as [batch, channels, *counts, *taps]. The end is padded as far as they reach.
    let:
      after: overhang(x.shape[2:], counts, taps, steps, spacing, before)
    return: >-
      prim.full(x.shape[:2] + counts + taps, filler, x.dtype) if is_empty(counts)
      else prim.windows(x, filler, steps, spacing, before, after, taps)

  window_sizes(extents, counts, taps, steps, spacing, before, after, with_padding, dtype):
    doc: How many elements each window has. The padding may count, and what lies beyond it never does.
    let:
      space: len(taps)
      counted: >-
        prim.full([1, 1] + ([size + low + high for size, low, high in zip(extents, before, after)] if with_padding else extents),
                  1, dtype)
    return: >-
      prim.reduce(pool_windows(counted, 0, counts, taps, steps, spacing, [0] * space if with_padding else before),
                  range(space + 2, 2 * space + 2), 'sum')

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
    flops: Y.numel * (prod(taps) if keeps_size else covered_taps(extents, taps, spacing, before, after))

  global_pool:
    inputs: {X: T}
    let:
      space_axes: range(2, X.rank)
    require:
      - use: has_channels(X)
    outputs:
      Y: {shape: "X.shape[:2] + [1] * (X.rank - 2)", dtype: T}
    flops: X.numel
