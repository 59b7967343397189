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
