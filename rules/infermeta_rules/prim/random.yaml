format: 1
dialect: prim

# Random numbers are a hash of a key and a position, so they need no kernel and no state.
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
