format: 1
dialect: paddle

helpers:
  continued(x, lows, highs, mode):
    doc: x with its first axes padded from its own elements.
    let:
      shape: "[size + low + high for size, low, high in zip(x.shape, lows, highs)] + x.shape[len(lows):]"
      copying: "'wrap' if mode == 'circular' else 'edge' if mode == 'replicate' else 'reflect'"
    return: copied_borders(x, lows + [0] * (x.rank - len(lows)), shape, copying, 0)

ops:
  pad:
    extends: rearranging
    doc: x with so many of pad_value before and after each axis. The paddings are pairs, from the first axis on.
    attrs:
      paddings: list[int]
      pad_value: {type: number, default: 0}
    operands: [x, pad_value]
    require:
      - id: padding-count
        that: len(paddings) == 2 * x.rank
        else: "{paddings} must hold two counts for each axis of {x}"
      - id: negative-padding
        that: all(count >= 0 for count in paddings)
        else: "{paddings} holds a count below 0"
    outputs:
      out: {shape: "[x.shape[at] + sum(paddings[2 * at:2 * at + 2]) for at in range(len(paddings) // 2)]", dtype: T}
    compute:
      out: prim.border(x, prim.full([], pad_value, T), paddings[::2], paddings[1::2])
    examples:
      - given: {x: "float32[n, 2]", paddings: [1, 2, 0, 1], pad_value: 0}
        gives: ["float32[n + 3, 3]"]
      - given: {x: "float32[2, 2]", paddings: [1, 1], pad_value: 0}
        breaks: padding-count
      - given: {x: "float32[2]", paddings: [1, -1], pad_value: 0}
        breaks: negative-padding

  pad3d:
    extends: rearranging
    doc: >-
      Pads the three space axes with a constant, a mirror image, the edge or the far end. The paddings are pairs, from
      the last axis back.
    attrs:
      paddings: list[int]
      mode: {type: str, default: constant, choices: [constant, reflect, replicate, circular]}
      pad_value: {type: number, default: 0}
      data_format: {type: str, default: NCDHW, choices: [NCDHW, NDHWC]}
    operands: [x, paddings]
    let:
      dims: image_shape(x, 3, data_format)
      before: "[0, 0, paddings[4], paddings[2], paddings[0]]"
      after: "[0, 0, paddings[5], paddings[3], paddings[1]]"
      lows: formatted_shape(before, data_format)
      highs: formatted_shape(after, data_format)
    require:
      - id: padding-count
        that: len(paddings) == 6
        else: "{paddings} must hold two counts for each of the 3 space axes"
      - id: source
        for: size, low, high in zip(dims[2:], before[2:], after[2:])
        when: mode != 'constant'
        that: size > (max(low, high, 0) if mode == 'reflect' else 0)
        else: an axis of size {size} is too short for {low} and {high} of {mode} padding
    outputs:
      out:
        shape: formatted_shape(valid_shape([size + low + high for size, low, high in zip(dims, before, after)]), data_format)
        dtype: T
    compute:
      out: prim.border(x, prim.full([], pad_value, T), lows, highs) if mode == 'constant' else continued(x, lows, highs, mode)
    examples:
      - given: {x: "float32[n, 3, 1, h, 4]", paddings: [1, 2, 0, 1, 0, 0], mode: replicate}
        gives: ["float32[n, 3, 1, h + 1, 7]"]
      - given: {x: "float32[1, 1, 2, 2, 2]", paddings: [1, 1]}
        breaks: padding-count
      - given: {x: "float32[1, 1, 2, 2, 2]", paddings: [2, 0, 0, 0, 0, 0], mode: reflect}
        breaks: source
