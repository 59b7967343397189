format: 1
dialect: common

helpers:
  window_count(size, taps, stride, dilation, padding):
    doc: How many whole windows fit on an axis; `padding` is that of both ends together. One at least must.
    let:
      reach: dilation * (taps - 1) + 1
    require:
      - id: window-fits
        that: size + padding >= reach
        else: a window of {reach} does not fit in a size of {size} with {padding} of padding
    return: (size + padding - reach) // stride + 1

  overhang(sizes, counts, taps, steps, spacing, before):
    doc: How far the last of so many windows hangs over the end of each axis.
    return: >-
      [max((count - 1) * step + gap * (width - 1) + 1 - size - low, 0)
       for size, count, width, step, gap, low in zip(sizes, counts, taps, steps, spacing, before)]

  same_padding(sizes, taps, steps, spacing):
    doc: For each axis, the padding of both ends together that gives size / stride windows, rounded up.
    return: overhang(sizes, [(size - 1) // step + 1 for size, step in zip(sizes, steps)], taps, steps, spacing, [0] * len(sizes))

  halved_padding(totals, odd_first):
    doc: The padding before and the padding after each axis. An odd element goes to the front, or else to the end.
    let:
      small: "[total // 2 for total in totals]"
      large: "[total - total // 2 for total in totals]"
    return: "[large, small] if odd_first else [small, large]"
