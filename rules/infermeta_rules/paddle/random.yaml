format: 1
dialect: paddle

# Tensors of random numbers. They are checked, but not run.
templates:
  drawing:
    operands: [shape]
    outputs:
      out: {shape: valid_shape(shape), dtype: made_dtype(dtype)}

ops:
  uniform:
    extends: drawing
    doc: Random numbers, spread evenly from min up to max.
    attrs:
      shape: list[int]
      dtype: dtype
      min: number
      max: number
      seed: {type: int, default: 0}
    operands: [shape, min, max]
    examples:
      - given: {shape: [n, 3], dtype: float32, min: 0, max: 1}
        gives: ["float32[n, 3]"]

  gaussian:
    extends: drawing
    doc: Random numbers from a normal distribution.
    attrs: {shape: "list[int]", mean: float, std: float, seed: int, dtype: dtype}

  randint:
    extends: drawing
    doc: Random integers from low up to high, which is left out.
    attrs:
      low: int
      high: int
      shape: list[int]
      dtype: {type: dtype, default: int64, choices: [int32, int64]}
    require:
      - id: bounds
        that: low < high
        else: there is no integer from {low} up to {high}
    examples:
      - given: {low: 3, high: 3, shape: [2]}
        breaks: bounds
