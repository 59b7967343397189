format: 1
dialect: common

templates:
  counting:
    inputs: {start: T, limit: T, delta: T}
    let:
      first: start.value[0]
      step: delta.value[0]
      gap: limit.value[0] - first
      working: T
      count: >-
        max(ceil(stored(gap, working) / step), 0) if T in floats
        else ceil_div(max(gap, 0), step) if step > 0 else ceil_div(max(-gap, 0), -step)
      last: first + gap - step if step == 1 or step == -1 else first + (count - 1) * step
    require:
      - {for: "bound in [start, limit, delta]", use: holds_one_number(bound)}
      - id: step
        that: step != 0
        else: delta is 0
    outputs:
      output:
        shape: "[count]"
        dtype: T
        value: "[first + at * step for at in range(output.numel)]"
        extremes: "[first, last] if step > 0 else [last, first]"
    compute:
      output: >-
        prim.cast(prim.cast(prim.iota(count), working) * prim.cast(delta, working) + prim.cast(start, working), T)
