format: 1
dialect: paddle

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
