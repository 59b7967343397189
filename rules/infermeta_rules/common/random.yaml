format: 1
dialect: common

# A key is a 0-D integer tensor, and fixes the numbers.
helpers:
  random_key(seed):
    doc: With None, the key is drawn anew at each run.
    return: entropy() if seed is None else prim.full([], seed, int64)

  uniform_numbers(key, shape, low, high, dtype):
    let:
      digits: 8 if dtype == bfloat16 else 11 if dtype == float16 else 24 if dtype == float32 else 53
    return: prim.cast(low + (high - low) * random_fractions(key, shape, digits), dtype)

  exponential_numbers(key, shape):
    doc: Float64 numbers with a mean of 1. None is 0 or infinite.
    return: -prim.log(random_fractions(key, shape, 52) + 0.5 ** 53)

  normal_numbers(key, shape, mean, scale, dtype):
    doc: By the Box-Muller transform.
    let:
      radius: prim.sqrt(2 * exponential_numbers(key, shape))
    return: prim.cast(mean + scale * radius * prim.cos(2 * pi * random_fractions(next_key(key), shape, 53)), dtype)

  random_integers(key, shape, low, high, dtype):
    doc: From low up to high, which is left out.
    return: prim.cast(prim.cast(random_bits(key, shape) % (high - low), int64) + low, dtype)

  drawn_classes(key, weights, count):
    doc: For each row of float64 weights, so many classes that are drawn by them, with replacement.
    let:
      rows: weights.shape[:-1]
      last: weights.shape[-1] - 1
      totals: prim.reshape(prim.scan(weights, weights.rank - 1, 'sum'), rows + [1, last + 1])
      marks: random_fractions(key, rows + [count, 1], 53) * prim.narrow(totals, -1, last, 1)
    # The class is the number of running totals that a draw reaches. The last total is left out: none should.
    return: prim.reduce(prim.cast(prim.narrow(totals, -1, 0, last) <= marks, int64), [-1], 'sum')
