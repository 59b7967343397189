format: 1
dialect: paddle

helpers:
  dropout_gain(p, is_test, mode):
    doc: The factor of the elements that dropout keeps.
    let:
      upscale: mode == 'upscale_in_train'
    return: (1 if upscale else 1 - p) if is_test else 1 / (1 - p) if upscale and p < 1 else 1

  dropout_key(seed_tensor, fix_seed, seed):
    return: prim.reshape(seed_tensor, []) if seed_tensor is not None else prim.full([], seed, int64) if fix_seed else entropy()

  kept_elements(key, shape, p):
    return: random_bits(key, shape) >> 32 >= round(p * 2**32)

  dropout_settings(p, seed_tensor):
    require:
      - id: probability
        that: 0 <= p <= 1
        else: p is {p}, which is not between 0 and 1
      - id: one-seed
        when: seed_tensor is not None
        that: seed_tensor.numel == 1
        else: seed_tensor must hold one number, but is {seed_tensor.shape}

ops:
  dropout:
    doc: >-
      In training, sets each element to 0 with probability p, and marks the others in the mask. The mode says whether
      training scales by 1 / (1 - p) or a test by 1 - p. The mask is drawn anew at each run, unless a seed tensor or
      fix_seed fixes it; it is not the mask that Paddle draws from that seed.
    aliases: [dropout_]
    types: {T: floats}
    inputs:
      x: T
      seed_tensor: {type: int32, optional: true}
    attrs:
      p: {type: float, default: 0.5}
      is_test: {type: bool, default: false}
      mode: {type: str, default: downgrade_in_infer, choices: [downgrade_in_infer, downscale_in_infer, upscale_in_train]}
      seed: {type: int, default: 0}
      fix_seed: {type: bool, default: false}
    operands: [x, seed_tensor, p]
    let:
      upscale: mode == 'upscale_in_train'
      gain: dropout_gain(p, is_test, mode)
      kept: kept_elements(dropout_key(seed_tensor, fix_seed, seed), x.shape, p)
    require:
      - use: dropout_settings(p, seed_tensor)
    outputs:
      out: {shape: x.shape, dtype: T}
      mask: {shape: x.shape, dtype: uint8}
    compute:
      out: (x if upscale else x * gain) if is_test else prim.where(kept, x * gain, 0)
      mask: prim.full(x.shape, 1, uint8) if is_test else prim.cast(kept, uint8)
    grad:
      x: out_grad * gain if is_test else prim.where(mask != 0, out_grad * gain, 0)
    examples:
      - {given: {x: "float32[n, 3]"}, gives: ["float32[n, 3]", "uint8[n, 3]"]}
      - {given: {x: "float32[2]", p: 1.5}, breaks: probability}
      - {given: {x: "float32[2]", seed_tensor: "int32[2]"}, breaks: one-seed}
      - {given: {x: "float32[2]", seed_tensor: "int64[1]"}, breaks: dtype}

  rrelu:
    doc: >-
      A leaky_relu whose slope is drawn between lower and upper for each element in training, and is their mean in a
      test. The noise is the factor that each element got.
    types: {T: floats}
    inputs: {x: T}
    attrs:
      lower: {type: float, default: 0.125}
      upper: {type: float, default: 0.3333333333333333}
      is_test: {type: bool, default: false}
    let:
      slopes: >-
        prim.full([], (lower + upper) / 2, T) if is_test
        else prim.cast(lower + (upper - lower) * random_fractions(entropy(), x.shape, 24), T)
      factors: prim.where(x < 0, slopes, 1)
    require:
      - id: slope-range
        that: 0 <= lower <= upper <= 1
        else: the slopes must rise within 0 to 1, but go from {lower} to {upper}
    data: {x: {nonzero: "True"}}
    outputs:
      out: {shape: x.shape, dtype: T}
      noise: {shape: x.shape, dtype: T}
    compute: {out: x * factors, noise: factors}
    grad: {x: out_grad * noise}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]", "float32[n]"]}
      - {given: {x: "float32[2]", lower: 0.5, upper: 0.25}, breaks: slope-range}
