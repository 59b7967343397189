format: 1
dialect: paddle

helpers:
  scrambled_bits(state):
    doc: The SplitMix64 hash of a uint64 tensor.
    let:
      once: (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9
      twice: (once ^ (once >> 27)) * 0x94D049BB133111EB
    return: twice ^ (twice >> 31)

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
      seed_tensor: {type: indices, optional: true}
    attrs:
      p: {type: float, default: 0.5}
      is_test: {type: bool, default: false}
      mode: {type: str, default: downgrade_in_infer, choices: [downgrade_in_infer, downscale_in_infer, upscale_in_train]}
      seed: {type: int, default: 0}
      fix_seed: {type: bool, default: false}
    operands: [x, seed_tensor, p]
    let:
      upscale: mode == 'upscale_in_train'
      gain: (1 if upscale else 1 - p) if is_test else 1 / (1 - p) if upscale and p < 1 else 1
      key: >-
        prim.reshape(seed_tensor, []) if seed_tensor is not None else prim.full([], seed, int64) if fix_seed else entropy()
      counters: prim.cast(prim.reshape(prim.iota(x.numel), x.shape), uint64) + 1
      draws: scrambled_bits(scrambled_bits(prim.cast(key, uint64)) + counters * 0x9E3779B97F4A7C15) >> 32
      kept: draws >= round(p * 2**32)
    require:
      - id: probability
        that: 0 <= p <= 1
        else: p is {p}, which is not between 0 and 1
      - id: one-seed
        when: seed_tensor is not None
        that: seed_tensor.numel == 1
        else: seed_tensor must hold one number, but is {seed_tensor.shape}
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
