format: 1
dialect: prim

# Random numbers are a hash of a key and a position, so they need no state, and most need no kernel.
helpers:
  scrambled_bits(state):
    doc: The SplitMix64 hash of a uint64 tensor.
    let:
      once: (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9
      twice: (once ^ (once >> 27)) * 0x94D049BB133111EB
    return: twice ^ (twice >> 31)

  random_bits(key, shape):
    doc: A uint64 tensor of the shape. The key is a 0-D integer, such as `entropy()`.
    let:
      counters: prim.cast(prim.reshape(prim.iota(prod(shape)), shape), uint64) + 1
    return: scrambled_bits(scrambled_bits(prim.cast(key, uint64)) + counters * 0x9E3779B97F4A7C15)

  random_fractions(key, shape, digits):
    doc: Float64 numbers from 0 up to 1, which is left out. Each has so many binary digits, at most 53.
    return: prim.cast(random_bits(key, shape) >> 64 - digits, float64) * 0.5 ** digits

  next_key(key):
    doc: The key of other numbers, which do not depend on those of this one.
    return: prim.cast(scrambled_bits(~prim.cast(key, uint64)), int64)

ops:
  draw:
    doc: >-
      A number for each element of x, from a distribution that no short formula gives. x is the rate of poisson, the
      shape of gamma, or the count of binomial, which alone takes a chance. A parameter that is out of range counts as
      the nearest that is not, and NaN as 0. One key gives the same numbers each time.
    inputs:
      key: int64
      x: float64
      chance: {type: float64, optional: true}
    attrs:
      distribution: {type: str, choices: [poisson, gamma, binomial]}
    require:
      - id: key-rank
        that: key.rank == 0
        else: the key must be 0-D
      - id: chance
        that: chance is not None and chance.shape == x.shape if distribution == 'binomial' else chance is None
        else: binomial, and no other, takes a chance with the shape of x
    outputs:
      out: {shape: x.shape, dtype: float64}
    kernel: {kind: library, function: draw}
    grad: {x: None, chance: None}
    silence:
      - {code: grad-value, reason: A draw has no gradient.}
    examples:
      - {given: {key: "int64[]", x: "float64[n]", distribution: gamma}, gives: ["float64[n]"]}
      - {given: {key: "int64[1]", x: "float64[2]", distribution: gamma}, breaks: key-rank}
      - {given: {key: "int64[]", x: "float64[2]", distribution: binomial}, breaks: chance}
