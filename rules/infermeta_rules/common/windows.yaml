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

  split_padding(totals, auto_pad):
    doc: The totals as `pads` lists them. An odd one out goes to the end for SAME_UPPER, and otherwise to the front.
    let:
      ends: halved_padding(totals, auto_pad != 'SAME_UPPER')
    return: ends[0] + ends[1]

templates:
  # An heir gives `space`, the number of space axes, `taps` and `spacing`.
  windowed:
    attrs:
      auto_pad: {type: str, default: NOTSET, choices: [NOTSET, SAME_UPPER, SAME_LOWER, VALID]}
      pads: {type: "list[int]", default: null}
      strides: {type: "list[int]", default: null}
    let:
      steps: "[1] * space if strides is None else strides"
      spacing: "[1] * space if dilations is None else dilations"
      extents: "[X.shape[at + 2] for at in range(space)]"
      keeps_size: auto_pad in ['SAME_UPPER', 'SAME_LOWER']
      stated_pads: pads if pads is not None and auto_pad == 'NOTSET' else [0] * (2 * space)
      padding: split_padding(same_padding(extents, taps, steps, spacing), auto_pad) if keeps_size else stated_pads
      before: padding[:space]
      after: padding[space:]
    require:
      - id: rank
        that: space >= 1 and X.rank == space + 2
        else: the input is {X.shape}, but must have a batch axis, a channel axis and one for each of the window's {taps}
      - id: axis-count
        that: len(steps) == space and len(spacing) == space and len(stated_pads) == 2 * space
        else: >-
          the strides {steps}, the dilations {spacing} and the pads {stated_pads} do not fit {space} space axes
      - id: positive
        that: min(taps + steps + spacing) >= 1
        else: the window {taps}, the strides {steps} and the dilations {spacing} must all be 1 or more
      - id: negative-padding
        that: min(stated_pads) >= 0
        else: the padding {pads} holds a number below 0
