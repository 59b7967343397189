format: 1
dialect: paddle

# Tensors of random numbers. A seed other than 0 gives the same ones in every call, though not those of Paddle.
helpers:
  seeded_key(seed):
    return: entropy() if seed == 0 else random_key(seed)

  drawn_dtype(dtype, allowed):
    require:
      - id: dtype
        that: dtype in allowed
        raise: TypeError
        else: these numbers cannot be drawn as {dtype}
    return: dtype

  gaussian_numbers(seed, shape, mean, std, dtype):
    doc: Both parts of a complex number have the mean, and each has half of the variance.
    return: >-
      prim.as_complex(normal_numbers(seeded_key(seed), shape + [2], mean, std * sqrt(0.5), part_dtype(dtype)))
      if dtype in complexes else normal_numbers(seeded_key(seed), shape, mean, std, dtype)

templates:
  drawing:
    operands: [shape]
    outputs:
      out: {shape: valid_shape(shape), dtype: made_dtype(dtype)}

  drawing_floats:
    extends: drawing
    outputs:
      out: {shape: valid_shape(shape), dtype: "drawn_dtype(dtype, inexact)"}

  # The result has the shape and the dtype of x, and no gradient.
  drawing_like:
    extends: same_shape
    grad: {x: None}

  without_gradient:
    let: {x: out_grad}

ops:
  uniform:
    extends: drawing_floats
    doc: Random numbers, spread evenly from min up to max. So is each part of a complex one.
    attrs:
      shape: list[int]
      dtype: dtype
      min: number
      max: number
      seed: {type: int, default: 0}
    operands: [shape, min, max]
    compute:
      out: >-
        prim.as_complex(uniform_numbers(seeded_key(seed), shape + [2], min, max, part_dtype(dtype)))
        if dtype in complexes else uniform_numbers(seeded_key(seed), shape, min, max, dtype)
    examples:
      - given: {shape: [n, 3], dtype: float32, min: 0, max: 1}
        gives: ["float32[n, 3]"]
      - given: {shape: [3], dtype: int32, min: 0, max: 1}
        breaks: dtype

  uniform_inplace:
    extends: drawing_like
    doc: As uniform, in the shape and the dtype of x. The attributes of the diagonal have no effect.
    aliases: [uniform_inplace_]
    attrs:
      min: {type: float, default: -1.0}
      max: {type: float, default: 1.0}
      seed: {type: int, default: 0}
      diag_num: {type: int, default: 0}
      diag_step: {type: int, default: 0}
      diag_val: {type: float, default: 1.0}
    require:
      - id: bounds
        that: min < max
        else: min must be below max, but they are {min} and {max}
      - id: diagonal
        that: diag_num >= 0 and diag_step >= 0
        else: diag_num is {diag_num} and diag_step is {diag_step}; neither may be below 0
    compute: {out: "paddle.uniform(x.shape, T, min, max, seed)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}
      - {given: {x: "float32[2]", min: 1}, breaks: bounds}
      - {given: {x: "float32[2]", diag_num: -1}, breaks: diagonal}

  gaussian:
    extends: drawing_floats
    doc: Random numbers from a normal distribution.
    attrs: {shape: "list[int]", mean: float, std: float, seed: int, dtype: dtype}
    compute: {out: "gaussian_numbers(seed, shape, mean, std, dtype)"}
    examples:
      - {given: {shape: [n], mean: 0, std: 1, seed: 0, dtype: float32}, gives: ["float32[n]"]}

  gaussian_inplace:
    extends: drawing_like
    doc: As gaussian, in the shape and the dtype of x.
    aliases: [gaussian_inplace_]
    types: {T: inexact}
    attrs:
      mean: {type: float, default: 0.0}
      std: {type: float, default: 1.0}
      seed: {type: int, default: 0}
    compute: {out: "gaussian_numbers(seed, x.shape, mean, std, T)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  truncated_gaussian_random:
    doc: Random numbers from the part of a normal distribution that lies between a and b.
    attrs:
      shape: list[int]
      mean: float
      std: float
      seed: int
      a: float
      b: float
      dtype: {type: dtype, default: float32}
    let:
      # The range is mirrored into the lower tail, where the distribution function keeps its digits.
      scale: -abs(std) if a + b > 2 * mean else abs(std)
      ends: "[prim.special(prim.full([], end - mean, float64) / scale, 'ndtr') for end in [a, b]]"
      shares: ends[0] + (ends[1] - ends[0]) * prim.exp(-exponential_numbers(seeded_key(seed), shape))
      drawn: prim.full(shape, mean, float64) if std == 0 else mean + scale * prim.special(shares, 'ndtri')
      # Where even that has no digits left, all lies at the end that is nearest to the mean.
      found: prim.where(prim.abs(drawn) < inf, drawn, mean)
    outputs:
      out: {shape: valid_shape(shape), dtype: "drawn_dtype(dtype, floats)"}
    compute: {out: "prim.cast(prim.maximum(prim.minimum(found, b), a), dtype)"}
    examples:
      - {given: {shape: [n], mean: 0, std: 1, seed: 0, a: -2, b: 2}, gives: ["float32[n]"]}

  exponential_:
    extends: drawing_like
    doc: Random numbers from the exponential distribution of rate lam, in the shape and the dtype of x.
    attrs: {lam: float}
    compute: {out: "prim.cast(exponential_numbers(entropy(), x.shape) / lam, T)"}
    examples:
      - {given: {x: "float32[n]", lam: 2}, gives: ["float32[n]"]}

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
    compute: {out: "random_integers(entropy(), shape, low, high, dtype)"}
    examples:
      - given: {low: 0, high: 3, shape: [n]}
        gives: ["int64[n]"]
      - given: {low: 3, high: 3, shape: [2]}
        breaks: bounds

  random:
    extends: drawing_like
    doc: As randint, in the shape and the dtype of x.
    aliases: [random_]
    types: {T: [floats, indices]}
    attrs:
      from: {type: int, as: low}
      to: {type: int, as: high}
    require:
      - use: paddle.randint(low, high, [])
    compute: {out: "random_integers(entropy(), x.shape, low, high, T)"}
    examples:
      - {given: {x: "float32[n]", from: 0, to: 5}, gives: ["float32[n]"]}

  randperm:
    doc: The numbers from 0 up to n, which is left out, in a random order.
    attrs:
      n: int
      dtype: {type: dtype, choices: [int32, int64, float32, float64]}
    outputs:
      out: {shape: "valid_shape([n])", dtype: dtype, extremes: "[0, n - 1]"}
    compute: {out: "prim.cast(prim.argsort(random_bits(entropy(), [n]), 0), dtype)"}
    examples:
      - {given: {n: 5, dtype: int64}, gives: ["int64[5]"]}

backward:
  exponential__grad: {takes: [out_grad], gives: [x_grad], extends: without_gradient, let: {lam: "1"}}
  gaussian_inplace_grad: {takes: [out_grad], gives: [x_grad], extends: without_gradient}
  random_grad: {takes: [out_grad], gives: [x_grad], extends: without_gradient}
  uniform_inplace_grad: {takes: [out_grad], gives: [x_grad], extends: without_gradient}
