format: 1
dialect: com_microsoft

helpers:
  among_greatest(scores, count, later_wins):
    doc: Whether each score is one of so many greatest on the last axis. Of equal ones the earlier wins, or else the later.
    let:
      ranks: prim.argsort(prim.argsort(scores, scores.rank - 1, not later_wins), scores.rank - 1)
    return: ranks >= scores.shape[-1] - count if later_wins else ranks < count

  expert_output(x, weights, biases, settings):
    doc: One expert's two layers, whose weights are [outputs, inputs]. The settings are the activation, and SwiGLU's alpha, beta and limit.
    let:
      sums: x @ prim.swap_axes(weights[0]) + biases[0]
      pairs: prim.reshape(sums, [sums.shape[0], weights[1].shape[1], 2])
      kind: settings[0]
      activated: >-
        clamped_swiglu(prim.take(pairs, 0, 2), prim.take(pairs, 1, 2), settings[1], settings[2], settings[3]) if kind == 'swiglu'
        else prim.maximum(sums, 0) if kind == 'relu' else gelu_of(sums, 'tanh') if kind == 'gelu' else swish_of(sums, 1) if kind == 'silu'
        else sums
    return: activated @ prim.swap_axes(weights[1]) + biases[1]

  with_expert(total, x, expert, settings):
    doc: The total, with what one expert adds for the tokens that chose it. An expert is [chosen, shares, two weights, two biases].
    let:
      tokens: prim.true_positions(expert[0])
      results: expert_output(prim.take(x, tokens, 0), expert[2:4], expert[4:], settings) * along_axis(prim.take(expert[1], tokens, 0), 0, 2)
    return: prim.scatter(total, along_axis(tokens, 0, 2), results, 0, 'sum')

  expert_weights_fit(name, weights, shape, bits, transposed):
    doc: Weights of [experts, outputs, inputs] levels, packed on their last axis. Old models state the two sizes the other way round.
    let:
      stated: "[shape[0], shape[2], shape[1]] if transposed else shape"
    require:
      - id: weight-shape
        when: weights is not None
        that: weights.rank == 3 and weights.shape[:2] == stated[:2] and weights.shape[2] * 8 == stated[2] * bits
        else: "{name} is {weights.shape}, but must hold {shape}"

  expert_scales_fit(name, scales, zero_points, shape, bits, block):
    doc: There is a scale for each output, or for each block of its inputs. The zero points are packed like the weights.
    let:
      blocks: ceil_div(shape[2], block) if block > 0 else 1
    require:
      - id: scale-shape
        that: scales is not None and (scales.shape == shape[:2] or scales.shape == shape[:2] + [blocks])
        else: the scales of {name} are {scales}, but must be {shape[:2]} or {shape[:2] + [blocks]}
      - use: >-
          shaped_as('a zero point', zero_points,
                    [shape[0], packed_count(shape[1], bits)] if scales.rank == 2 else shape[:2] + [packed_count(blocks, bits)])

  expert_weights(packed, scales, zero_points, shape, bits, block):
    doc: The weights as float32. Levels of 3 bits straddle the bytes, and their zero point is always 4.
    let:
      digits: prim.reshape(unpacked(packed, 1), shape + [3]) * literal([1, 2, 4], [3], uint8)
      levels: prim.reshape(prim.cast(prim.reduce(digits, [3], 'sum') if bits == 3 else unpacked(packed, bits), float32), shape)
      zeros: prim.expand(block_zero_points(None if bits == 3 else zero_points, bits, scales.shape[-1]), scales.shape)
      laid: >-
        [prim.take(x, prim.iota(shape[2]) // block, 2) if x.rank == 3 and block > 0 else prim.reshape(x, shape[:2] + [1])
         for x in [zeros, widened(scales)]]
    return: (levels - laid[0]) * laid[1]

templates:
  # An heir gives `level_bits`, the bits that a weight of each layer takes in an element of 8, and `third_layer`, the
  # inputs that go with fc3. To run, it gives the `shares` of all experts in each token, and the two `layers`.
  mixture:
    types: {T: scale_floats}
    attrs:
      activation_alpha: {type: float, default: 1.0}
      activation_beta: {type: float, default: 0.0}
      activation_type: {type: str, default: relu, choices: [relu, gelu, silu, swiglu, identity, relu2, geglu]}
      k: {type: int, default: 1}
      normalize_routing_weights: {type: bool, default: false}
      swiglu_fusion: {type: int, default: 0, choices: [0, 1, 2]}
      swiglu_limit: {type: float, default: null}
      swiglu_limit_after_activation: {type: bool, default: false}
      use_sparse_mixer: {type: bool, default: false}
    let:
      tokens: prod(input.shape[:-1])
      hidden: input.shape[-1]
      experts: router_probs.shape[1]
      inner: part_size('an expert of fc2', prod(fc2_experts_weights.shape[1:]) * 8 // level_bits[1], hidden)
      is_fused: activation_type in ['swiglu', 'geglu'] and fc3_experts_weights is None
      shapes: "[[experts, 2 * inner if is_fused else inner, hidden], [experts, hidden, inner], [experts, inner, hidden]]"
      is_transposed: fc2_experts_weights.shape[1] != hidden or (is_fused and fc1_experts_weights.shape[1] != 2 * inner)
      x: prim.reshape(widened(input), [tokens, hidden])
      chosen: among_greatest(router_probs, k, True)
      best_shares: prim.softmax(prim.where(chosen, widened(router_probs), -inf), 1)
      plain_shares: best_shares if normalize_routing_weights else prim.softmax(widened(router_probs), 1)
      biases: >-
        [prim.full(shape[:2], 0, float32) if bias is None else widened(bias)
         for bias, shape in zip([fc1_experts_bias, fc2_experts_bias], shapes[:2])]
      settings: >-
        unsupported('a third layer, and the activations that only CUDA has')
        if fc3_experts_weights is not None or activation_type in ['relu2', 'geglu'] or (is_fused and swiglu_fusion != 1)
        or swiglu_limit_after_activation else [activation_type, activation_alpha, activation_beta, swiglu_limit]
      mixed: >-
        loop([[with_expert(total[0], x, expert, settings)] for turn in range(experts)], total=[prim.full(x.shape, 0, float32)],
             expert=[prim.swap_axes(chosen), prim.swap_axes(shares)] + layers + biases)[0]
    require:
      - use: of_rank('the input', input, [2, 3])
      - use: of_rank('router_probs', router_probs, [2])
      - use: "[of_rank('a weight', weights, [3]) for weights in [fc1_experts_weights, fc2_experts_weights]]"
      - use: shaped_as('router_probs', router_probs, [tokens, experts])
      - id: top-k
        that: 1 <= k <= experts and (k == 2 or not use_sparse_mixer)
        else: "{k} of {experts} experts cannot be chosen; a sparse mixer takes 2"
      - id: third-layer
        when: fc3_experts_weights is None
        that: all(part is None for part in third_layer)
        else: the parameters of fc3 need fc3_experts_weights
      - id: inner-size
        that: inner >= 1
        else: the experts have no inner units
      - use: >-
          [expert_weights_fit(name, weights, shape, bits, is_transposed) for name, weights, shape, bits
           in zip(['fc1', 'fc2', 'fc3'], [fc1_experts_weights, fc2_experts_weights, fc3_experts_weights], shapes, level_bits)]
      - use: >-
          [shaped_as('a bias', bias, shape[:2]) for bias, shape in zip([fc1_experts_bias, fc2_experts_bias, fc3_experts_bias], shapes)]
    outputs:
      output: {shape: input.shape, dtype: T}
    compute:
      output: prim.cast(prim.reshape(mixed, input.shape), T)
    flops: 2 * tokens * k * hidden * inner * (3 if is_fused or fc3_experts_weights is not None else 2)

ops:
  MoE:
    extends: mixture
    doc: >-
      A mixture of experts. Each token goes through the k experts with the greatest router logits, which are weighted by
      the softmax over all, or with `normalize_routing_weights` over those k.
    inputs:
      input: T
      router_probs: T
      fc1_experts_weights: T
      fc1_experts_bias: {type: T, optional: true}
      fc2_experts_weights: T
      fc2_experts_bias: {type: T, optional: true}
      fc3_experts_weights: {type: T, optional: true}
      fc3_experts_bias: {type: T, optional: true}
    let:
      level_bits: "[8, 8, 8]"
      third_layer: "[fc3_experts_bias]"
      shares: plain_shares
      layers: "[prim.reshape(widened(weights), shape) for weights, shape in zip([fc1_experts_weights, fc2_experts_weights], shapes[:2])]"
    examples:
      - given:
          {input: "float32[n, s, 4]", router_probs: "float32[t, 3]", fc1_experts_weights: "float32[3, 10, 4]",
           fc2_experts_weights: "float32[3, 4, 5]", activation_type: swiglu, swiglu_fusion: 1, k: 2}
        gives: ["float32[n, s, 4]"]
      - given: {input: "float32[2, 4]", router_probs: "float32[2, 3]", fc1_experts_weights: "float32[3, 5, 4]", fc2_experts_weights: "float32[3, 4, 5]", k: 4}
        breaks: top-k
      - given: {input: "float32[2, 4]", router_probs: "float32[2, 3]", fc1_experts_weights: "float32[3, 6, 4]", fc2_experts_weights: "float32[3, 4, 5]"}
        breaks: weight-shape
      - given: {input: "float32[2, 4]", router_probs: "float32[2, 3]", fc1_experts_weights: "float32[3, 0, 4]", fc2_experts_weights: "float32[3, 4, 0]"}
        breaks: inner-size

  QMoE:
    extends: mixture
    doc: >-
      MoE with quantised weights. The chosen experts are weighted by `router_weights`, or else, as on onnxruntime's CPU,
      by the softmax over them alone; only with weights of 3 bits are they weighted as in MoE.
    types: {T1: [uint8, float8_e4m3fn], T2: [scale_floats, float8_e8m0fnu, float8_e4m3fn]}
    inputs:
      input: T
      router_probs: T
      fc1_experts_weights: T1
      fc1_scales: {type: T2, optional: true}
      fc1_experts_bias: {type: T, optional: true}
      fc2_experts_weights: T1
      fc2_scales: {type: T2, optional: true}
      fc2_experts_bias: {type: T, optional: true}
      fc3_experts_weights: {type: T1, optional: true}
      fc3_scales: {type: T2, optional: true}
      fc3_experts_bias: {type: T, optional: true}
      fc1_zero_points: {type: T1, optional: true}
      fc2_zero_points: {type: T1, optional: true}
      fc3_zero_points: {type: T1, optional: true}
      router_weights: {type: T, optional: true}
      fc1_global_scale: {type: float32, optional: true}
      fc2_global_scale: {type: float32, optional: true}
      fc1_act_scale: {type: float32, optional: true}
      fc2_act_scale: {type: float32, optional: true}
      fc1_act_block_scale: {type: T2, optional: true}
      fc2_act_block_scale: {type: T2, optional: true}
    attrs:
      accuracy_level: {type: int, default: 0}
      block_size: {type: int, default: 0}
      expert_weight_bits: {type: int, default: 4, choices: [2, 3, 4, 8]}
      fc1_expert_weight_bits: {type: int, default: null, choices: [2, 3, 4, 8]}
      fc2_expert_weight_bits: {type: int, default: null, choices: [2, 3, 4, 8]}
      fc3_expert_weight_bits: {type: int, default: null, choices: [2, 3, 4, 8]}
      quant_type: {type: str, default: int, choices: [int, fp4, nvfp4, fp8, wfp4afp8]}
      weights_prepacked: {type: int, default: -1, choices: [-1, 0, 1]}
    let:
      level_bits: >-
        [8 if quant_type == 'fp8' else expert_weight_bits if own is None else own
         for own in [fc1_expert_weight_bits, fc2_expert_weight_bits, fc3_expert_weight_bits]]
      third_layer: "[fc3_experts_bias, fc3_scales, fc3_zero_points]"
      scales: "[fc1_scales, fc2_scales, fc3_scales]"
      zero_points: "[fc1_zero_points, fc2_zero_points, fc3_zero_points]"
      stated_shares: prim.where(chosen, widened(router_weights), 0)
      share_total: prim.reduce(stated_shares, [1], 'sum', True)
      shares: >-
        (plain_shares if 3 in level_bits[:2] else best_shares) if router_weights is None
        else prim.where(share_total == 0, 0, stated_shares / prim.where(share_total == 0, 1, share_total)) if normalize_routing_weights
        else stated_shares
      layers: >-
        unsupported('weights that are floats') if quant_type != 'int'
        else [expert_weights(packed, scales[at], zero_points[at], shapes[at], level_bits[at], block_size)
              for at, packed in enumerate([fc1_experts_weights, fc2_experts_weights])]
    require:
      - id: block-size
        that: block_size in [0] + [2**power for power in range(4, 20)]
        else: block_size is {block_size}, but must be a power of 2 from 16 on
      - when: quant_type == 'int'
        use: >-
          [expert_scales_fit(['fc1', 'fc2', 'fc3'][at], scales[at], zero_points[at], shapes[at], level_bits[at], block_size)
           for at in range(2 if fc3_experts_weights is None else 3)]
      - use: shaped_as('router_weights', router_weights, router_probs.shape)
      - use: "[shaped_as('a global scale', each, [experts]) for each in [fc1_global_scale, fc2_global_scale]]"
    data:
      fc1_scales: {above: "0", below: "0.05"}
      fc2_scales: {above: "0", below: "0.05"}
      router_weights: {above: "0"}
    examples:
      - given:
          {input: "float32[t, 32]", router_probs: "float32[t, 2]", fc1_experts_weights: "uint8[2, 32, 16]", fc1_scales: "float32[2, 32, 2]",
           fc2_experts_weights: "uint8[2, 32, 8]", fc2_scales: "float32[2, 32, 1]", activation_type: swiglu, swiglu_fusion: 1,
           block_size: 16}
        gives: ["float32[t, 32]"]
      - given:
          {input: "float32[t, 4]", router_probs: "float32[t, 3]", fc1_experts_weights: "uint8[3, 6, 2]", fc1_scales: "float32[3, 6]",
           fc2_experts_weights: "uint8[3, 4, 3]", fc2_scales: "float32[3, 4]"}
        gives: ["float32[t, 4]"]
      - given: {input: "float32[1, 4]", router_probs: "float32[1, 3]", fc1_experts_weights: "uint8[3, 6, 2]", fc2_experts_weights: "uint8[3, 4, 3]"}
        breaks: scale-shape
      - given:
          {input: "float32[1, 4]", router_probs: "float32[1, 3]", fc1_experts_weights: "uint8[3, 6, 2]", fc2_experts_weights: "uint8[3, 4, 3]",
           block_size: 2}
        breaks: block-size

  MoEGroupRouter:
    doc: >-
      Scores each expert by sigmoid(logit) + bias, keeps the best groups and then the best experts in them, and gives
      log(sigmoid(logit)) for those and the sentinel for the others. A node with more outputs gets the two scores instead.
    types: {T: scale_floats}
    inputs: {logits: T, expert_bias: float32, projection_weight: {type: T, optional: true}}
    attrs:
      group_topk: {type: int, default: 2}
      n_group: {type: int, default: 1}
      output_count: {type: int, default: 1, counts_outputs: true}
      router_sentinel: {type: float, default: -10000.0}
      top_k: int
      topk_group: {type: int, default: 1}
    let:
      gives_scores: output_count > 1
      experts: logits.shape[-1] if projection_weight is None else projection_weight.shape[0]
      shape: "[prod(logits.shape[:-1]), experts]"
      shares: >-
        prim.sigmoid(prim.reshape(widened(logits), shape) if projection_weight is None
                     else widened(logits) @ prim.swap_axes(widened(projection_weight)))
      scores: shares + expert_bias
      grouped: prim.reshape(scores, [shape[0], n_group, experts // n_group])
      merits: prim.reduce(prim.where(among_greatest(grouped, group_topk, False), grouped, 0), [2], 'sum')
      in_best: prim.take(among_greatest(merits, topk_group, False), prim.iota(experts) // (experts // n_group), 1)
      chosen: in_best & among_greatest(prim.where(in_best, scores, -inf), top_k, False)
    require:
      - id: rank
        that: logits.rank >= 2 if projection_weight is None else logits.rank == 2 and projection_weight.rank == 2
        else: the logits are {logits.shape}, but need two axes or more, and just two with a 2-D projection_weight
      - id: choice
        that: 1 <= top_k <= experts and 1 <= topk_group <= n_group and group_topk >= 1 and experts % n_group == 0
        else: "{top_k} of {experts} experts cannot be chosen from {topk_group} of {n_group} equal groups, each judged by its best {group_topk}"
      - use: shaped_as('expert_bias', expert_bias, [experts])
      - id: scores
        that: n_group == 1 and experts <= 512 if gives_scores else projection_weight is None
        else: the scores are given for one group of at most 512 experts, and only they can have a projection_weight
      - id: projection
        when: projection_weight is not None
        that: projection_weight.shape[1] == logits.shape[1] >= 1 and logits.shape[1] % 256 == 0
        else: "{logits.shape} and the projection_weight {projection_weight.shape} must have one width, a multiple of 256"
    outputs:
      router_probs: {when: not gives_scores, shape: shape, dtype: T}
      selection_scores: {when: gives_scores, shape: shape, dtype: float32}
      router_weights: {when: gives_scores, shape: shape, dtype: float32}
    compute:
      router_probs: prim.cast(prim.where(chosen, prim.log(prim.maximum(shares, 1e-20)), router_sentinel), T)
      selection_scores: scores
      router_weights: shares
    flops: prod(shape) * (1 if projection_weight is None else 2 * logits.shape[1])
    examples:
      - {given: {logits: "float16[n, s, 6]", expert_bias: "float32[6]", top_k: 2, n_group: 3}, gives: ["float16[n * s, 6]", null, null]}
      - given: {logits: "float16[t, 256]", expert_bias: "float32[6]", projection_weight: "float16[6, 256]", top_k: 2, output_count: 3}
        gives: [null, "float32[t, 6]", "float32[t, 6]"]
      - {given: {logits: "float32[1, 6]", expert_bias: "float32[6]", top_k: 2, n_group: 4}, breaks: choice}
      - {given: {logits: "float32[1, 6]", expert_bias: "float32[6]", top_k: 2, n_group: 3, output_count: 3}, breaks: scores}
      - given: {logits: "float32[1, 8]", expert_bias: "float32[6]", projection_weight: "float32[6, 8]", top_k: 2, output_count: 3}
        breaks: projection

  MoEPacked:
    doc: A mixture of experts whose weights are rows of bytes, in block formats that the attributes name.
    types: {T: [float16, bfloat16], TR: scale_floats}
    inputs:
      input: T
      router_probs: TR
      gate_experts_weights: uint8
      up_experts_weights: {type: uint8, optional: true}
      down_experts_weights: uint8
      router_weights: {type: TR, optional: true}
    attrs:
      activation_type: {type: str, default: swiglu, choices: [swiglu, relu2, relu_squared]}
      down_type: int
      gate_type: int
      k: {type: int, default: 1}
      normalize_routing_weights: {type: bool, default: true}
      routed_scaling_factor: {type: float, default: 1.0}
      routing_epsilon: {type: float, default: 0.0}
      up_type: {type: int, default: -1}
    let:
      experts: gate_experts_weights.shape[0]
    require:
      - use: "[of_rank('a weight', weights, [3]) for weights in [gate_experts_weights, up_experts_weights, down_experts_weights]]"
      - use: given_if(activation_type == 'swiglu', 'up_experts_weights', up_experts_weights, 'swiglu')
      - use: shaped_as('down_experts_weights', down_experts_weights, [experts, last_size('the input', input), down_experts_weights.shape[2]])
      - use: "[shaped_as('a router input', part, [prod(input.shape[:-1]), experts]) for part in [router_probs, router_weights]]"
      - id: top-k
        that: 1 <= k <= experts
        else: "{k} of {experts} experts cannot be chosen"
    outputs:
      output: {shape: input.shape, dtype: T}
    flops: 2 * input.numel * k * gate_experts_weights.shape[1] * (2 if up_experts_weights is None else 3)
    examples:
      - given:
          {input: "float16[t, 8]", router_probs: "float32[t, 3]", gate_experts_weights: "uint8[3, 4, 6]",
           down_experts_weights: "uint8[3, 8, 6]", gate_type: 16, down_type: 16, activation_type: relu2}
        gives: ["float16[t, 8]"]

  RouterGateUpProj:
    doc: One product whose first columns are a router's logits. The others are the two halves of a SwiGLU.
    types: {T: [float16, bfloat16]}
    inputs: {X: T, W: T}
    attrs:
      activation: {type: str, default: swiglu, choices: [swiglu]}
      activation_alpha: {type: float, default: 1.0}
      activation_beta: {type: float, default: 0.0}
      limit: {type: float, default: 0.0}
      router_size: int
    require:
      - use: of_rank('W', W, [2])
      - use: shaped_as('W', W, [last_size('X', X), W.shape[1]])
      - id: router-size
        that: 1 <= router_size < W.shape[1]
        else: router_size is {router_size}, but W has {W.shape[1]} columns for it and the expert
    outputs:
      router: {shape: "X.shape[:-1] + [router_size]", dtype: T}
      activated: {shape: "X.shape[:-1] + [part_size('the expert', W.shape[1] - router_size, 2)]", dtype: T}
    flops: 2 * X.numel * W.shape[1]
    examples:
      - {given: {X: "float16[t, 4]", W: "float16[4, 13]", router_size: 3}, gives: ["float16[t, 3]", "float16[t, 5]"]}
      - {given: {X: "float16[1, 4]", W: "float16[4, 13]", router_size: 13}, breaks: router-size}
