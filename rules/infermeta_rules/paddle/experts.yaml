format: 1
dialect: paddle

# Mixtures of experts: tokens are dealt to experts, and the results gathered again.
helpers:
  some_count(name, count):
    require:
      - id: count
        that: count >= 1
        else: "{name} is {count}, but must be at least 1"
    return: count

templates:
  # An heir has the weights as `weights`.
  combining:
    types: {T: floats}
    let:
      picked: prim.take(widened(x), from_front_only(scatter_index, x.shape[0]), 0)
      shares: prim.reshape(widened(weights), weights.shape + [1])
    require:
      - use: of_rank('x', x, [2])
      - use: of_rank('the weights', weights, [2])
      - use: shaped_as('scatter_index', scatter_index, weights.shape)
      - use: indexable(x, 0, scatter_index)
    data:
      scatter_index: {indexes: "x.shape[0]", min: "0"}
    outputs:
      y: {shape: "[weights.shape[0], x.shape[1]]", dtype: T}
    flops: 2 * weights.numel * x.shape[1]

  # An heir lists its own outputs, and then those of `routes`.
  dispatching:
    types: {T: floats}
    inputs:
      x: T
      gate_logits: float32
      corr_bias: {type: float32, optional: true}
    attrs: {k: int, capacity: int}
    let:
      tokens: x.shape[0]
      experts: gate_logits.shape[1]
    require:
      - use: of_rank('x', x, [2])
      - use: of_rank('gate_logits', gate_logits, [2])
      - use: shaped_as('gate_logits', gate_logits, [tokens, experts])
      - use: shaped_as('corr_bias', corr_bias, [experts])
      - id: expert-count
        that: 1 <= k <= experts
        else: "{k} experts cannot be picked among {experts}"
      - use: valid_shape([capacity])
    flops: gate_logits.numel

ops:
  moe_combine:
    extends: combining
    doc: For each token, the weighted sum of the rows of x that scatter_index names.
    inputs:
      x: T
      combine_weights: {type: T, as: weights}
      scatter_index: int32
    compute:
      y: prim.cast(prim.reduce(picked * shares, [1], 'sum'), T)
    examples:
      - {given: {x: "float32[m, 4]", combine_weights: "float32[n, 2]", scatter_index: "int32[n, 2]"}, gives: ["float32[n, 4]"]}

  moe_combine_auto:
    extends: moe_combine
    doc: moe_combine under the name that automatically parallel programs use.

  moe_combine_no_weight:
    extends: combining
    doc: For each token, the plain sum of those rows of x that scatter_index names and whose weight is beyond epsilon.
    inputs:
      x: T
      combine_weight: {type: T, as: weights}
      scatter_index: int32
    attrs:
      epsilon: {type: float, default: 1.0e-15}
    compute:
      y: prim.cast(prim.reduce(prim.where(prim.abs(shares) <= epsilon, 0, picked), [1], 'sum'), T)
    examples:
      - {given: {x: "float32[m, 4]", combine_weight: "float32[n, 2]", scatter_index: "int32[n, 2]"}, gives: ["float32[n, 4]"]}

  moe_gate_dispatch:
    extends: dispatching
    doc: >-
      Deals each token to its k best experts, each of which takes at most `capacity`. With use_pad, y has that many rows
      for each expert. It also gives the weights, the rows of y, where each expert's rows end, and the experts.
    attrs: {use_pad: bool}
    let:
      dealt: "[experts * capacity if use_pad else tokens * k, x.shape[1]]"
    outputs:
      y: {shape: dealt, dtype: T}
      combine_weights: &weights {shape: "[tokens, k]", dtype: float32}
      scatter_index: &rows {shape: "[k, tokens]", dtype: int32}
      expert_offset: &ends {shape: "[experts]", dtype: int64}
      expert_id: &experts {shape: "[tokens, k]", dtype: int32}
    examples:
      - given: {x: "float16[n, 8]", gate_logits: "float32[n, 4]", k: 2, capacity: 5, use_pad: true}
        gives: ["float16[20, 8]", "float32[n, 2]", "int32[2, n]", "int64[4]", "int32[n, 2]"]

  moe_gate_dispatch_auto:
    extends: moe_gate_dispatch
    doc: moe_gate_dispatch whose y has an axis for the experts with use_pad, and otherwise one for the tokens.
    let:
      dealt: ([experts, tokens * k // experts] if use_pad else [tokens, k]) + x.shape[1:]
    examples:
      - given: {x: "float16[6, 8]", gate_logits: "float32[6, 4]", k: 2, capacity: 5, use_pad: true}
        gives: ["float16[4, 3, 8]", "float32[6, 2]", "int32[2, 6]", "int64[4]", "int32[6, 2]"]

  moe_gate_dispatch_permute:
    extends: dispatching
    doc: moe_gate_dispatch whose y is [experts of one device, devices, capacity, features].
    attrs: {world_size: int}
    outputs:
      y: {shape: "[part_size('the experts', experts, world_size), world_size, capacity, x.shape[1]]", dtype: T}
      combine_weights: *weights
      scatter_index: *rows
      expert_offset: *ends
      expert_id: *experts
    examples:
      - given: {x: "float16[n, 8]", gate_logits: "float32[n, 6]", k: 2, capacity: 5, world_size: 2}
        gives: ["float16[3, 2, 5, 8]", "float32[n, 2]", "int32[2, n]", "int64[6]", "int32[n, 2]"]

  moe_gate_dispatch_and_quant:
    extends: dispatching
    doc: moe_gate_dispatch whose rows are float8, with a scale for each 128 elements.
    types: {T: bfloat16}
    attrs: {use_pad: bool, use_pow2_scale: bool}
    let:
      rows: experts * capacity if use_pad else tokens * k
    outputs:
      out_fp8: {shape: "[rows, x.shape[1]]", dtype: float8_e4m3fn}
      scale: {shape: "[rows, whole_tiles(x.shape[1])]", dtype: float32}
      combine_weights: *weights
      scatter_index: *rows
      expert_offset: *ends
      expert_id: *experts
    examples:
      - given: {x: "bfloat16[n, 128]", gate_logits: "float32[n, 4]", k: 2, capacity: 5, use_pad: true, use_pow2_scale: true}
        gives: ["float8_e4m3fn[20, 128]", "float32[20, 1]", "float32[n, 2]", "int32[2, n]", "int64[4]", "int32[n, 2]"]

  moe_gate_dispatch_partial_nosoftmaxtopk:
    doc: Deals tokens whose experts are already picked, to those from expert_start_index up to expert_end_index.
    types: {T: floats}
    inputs: {x: T, combine_weights: float32, expert_id: int32}
    attrs:
      {k: int, capacity: int, num_experts: int, use_pad: bool, expert_start_index: int, expert_end_index: int,
       reverse_token_drop: bool}
    require:
      - use: of_rank('x', x, [2])
      - use: shaped_as('combine_weights', combine_weights, [x.shape[0], some_count('k', k)])
      - use: shaped_as('expert_id', expert_id, combine_weights.shape)
      - id: expert-range
        that: 0 <= expert_start_index < expert_end_index <= num_experts
        else: the experts from {expert_start_index} up to {expert_end_index} are not some of {num_experts}
    outputs:
      y: {shape: "[unknown, x.shape[1]]", dtype: T}
      combine_weights_out: {shape: combine_weights.shape, dtype: float32}
      scatter_index: {shape: "[k, x.shape[0]]", dtype: int32}
      scatter_index_rev: {shape: "valid_shape([num_experts * capacity])", dtype: int32}
      expert_offset: {shape: "[num_experts]", dtype: int64}
      expert_nums_local: {shape: "[num_experts]", dtype: int64}
    flops: "0"
    examples:
      - given:
          {x: "float16[n, 8]", combine_weights: "float32[n, 2]", expert_id: "int32[n, 2]", k: 2, capacity: 5, num_experts: 4,
           use_pad: true, expert_start_index: 1, expert_end_index: 3, reverse_token_drop: false}
        gives: ["float16[-1, 8]", "float32[n, 2]", "int32[2, n]", "int32[20]", "int64[4]", "int64[4]"]

  moe_permute:
    doc: >-
      Copies each token to the rows of its experts, which are padded to a multiple of padding_alignment. It also gives
      each token's row for each expert, and each row's probability, scales and expert. What is not asked for is empty.
    types: {T: [bfloat16, float8_e4m3fn]}
    inputs:
      hidden_states: T
      scale: {type: [float32, int32], optional: true}
      expert_routemap_topk: int32
      expert_prob_topk: float32
    attrs:
      num_experts: int
      tokens_per_expert: list[int]
      padding_alignment: int
      do_gather: bool
      using_ue8m0_scale: {type: bool, default: false}
      return_expert_indices: {type: bool, default: false}
      override_buffer_size: {type: int, default: -1}
    let:
      tokens: expert_routemap_topk.shape[0]
      rows: >-
        override_buffer_size if override_buffer_size >= 0
        else sum(rounded_up(count, some_count('padding_alignment', padding_alignment)) for count in valid_shape(tokens_per_expert))
      scale_dtype: int32 if using_ue8m0_scale else float32
    require:
      - use: operand_ranks(hidden_states, expert_routemap_topk, 2, 2)
      - use: shaped_as('expert_prob_topk', expert_prob_topk, expert_routemap_topk.shape)
      - use: shaped_as('hidden_states', hidden_states if do_gather else None, [tokens, hidden_states.shape[1]])
      - use: of_rank('scale', scale, [2])
      - use: of_dtype(['scale'], [scale], scale_dtype)
      - id: expert-count
        that: num_experts >= 1 and (override_buffer_size >= 0 or len(tokens_per_expert) == num_experts)
        else: "{tokens_per_expert} must hold a count for each of {num_experts} experts"
    outputs:
      hidden_states_unzipped: {shape: "[rows if do_gather else 0, hidden_states.shape[1]]", dtype: T}
      zipped_expertwise_rowmap: {shape: "[tokens, num_experts]", dtype: int32}
      token_prob_unzipped: {shape: "[rows]", dtype: float32}
      scale_unzipped: {shape: "[rows, scale.shape[1]] if do_gather and scale is not None else [0]", dtype: scale_dtype}
      expert_indices: {shape: "[rows if return_expert_indices else 0]", dtype: int32}
    flops: "0"
    examples:
      - given:
          {hidden_states: "bfloat16[n, 8]", expert_routemap_topk: "int32[n, 2]", expert_prob_topk: "float32[n, 2]",
           num_experts: 2, tokens_per_expert: [1, 3], padding_alignment: 2, do_gather: true}
        gives: ["bfloat16[6, 8]", "int32[n, 2]", "float32[6]", "float32[0]", "int32[0]"]

  moe_unpermute:
    doc: Undoes moe_permute. Each token gets the sum of its rows, and their probabilities.
    inputs: {hidden_states_unzipped: bfloat16, zipped_expertwise_rowmap: int32, expert_routemap_topk: int32, token_prob_unzipped: float32}
    attrs:
      total_zipped_tokens_num: {type: int, as: tokens}
      num_experts: int
      use_mix_precision: bool
      using_weighted_combine: {type: bool, default: false}
    require:
      - use: operand_ranks(hidden_states_unzipped, expert_routemap_topk, 2, 2)
      - use: shaped_as('zipped_expertwise_rowmap', zipped_expertwise_rowmap, [tokens, num_experts])
      - use: shaped_as('expert_routemap_topk', expert_routemap_topk, [tokens, expert_routemap_topk.shape[1]])
      - use: one_for_each('token_prob_unzipped', token_prob_unzipped, hidden_states_unzipped.shape[0])
    outputs:
      hidden_states: {shape: "[tokens, hidden_states_unzipped.shape[1]]", dtype: bfloat16}
      expert_prob_topk: {shape: expert_routemap_topk.shape, dtype: float32}
    flops: hidden_states_unzipped.numel
    examples:
      - given:
          {hidden_states_unzipped: "bfloat16[m, 8]", zipped_expertwise_rowmap: "int32[3, 4]", expert_routemap_topk: "int32[3, 2]",
           token_prob_unzipped: "float32[m]", total_zipped_tokens_num: 3, num_experts: 4, use_mix_precision: true}
        gives: ["bfloat16[3, 8]", "float32[3, 2]"]

  batched_gemm:
    doc: >-
      Multiplies each run of batch_sizes rows of lhs by a matrix of its own. With trans_lhs, both hold runs of rows, and
      each pair gives a matrix.
    types: {T: scale_floats}
    inputs: {lhs: T, rhs: T}
    attrs: {batch_sizes: "list[int]", trans_lhs: bool, trans_rhs: bool}
    let:
      matrices: turned_shape(rhs.shape, trans_rhs)
    require:
      - id: one-transpose
        that: not (trans_lhs and trans_rhs)
        else: only one of the factors can be turned
      - use: operand_ranks(lhs, rhs, 2, 2 if trans_lhs else 3)
      - id: row-count
        that: sum(valid_shape(batch_sizes)) == lhs.shape[0]
        else: "{batch_sizes} do not add up to the {lhs.shape[0]} rows"
      - id: inner-size
        that: matrices[:-1] == (lhs.shape[:1] if trans_lhs else [len(batch_sizes), lhs.shape[1]])
        else: "{rhs.shape} does not suit {len(batch_sizes)} runs of rows of {lhs.shape}"
    outputs:
      output: {shape: "([len(batch_sizes), lhs.shape[1]] if trans_lhs else lhs.shape[:1]) + matrices[-1:]", dtype: T}
    flops: 2 * lhs.numel * matrices[-1]
    examples:
      - given: {lhs: "bfloat16[5, 4]", rhs: "bfloat16[2, 4, n]", batch_sizes: [2, 3], trans_lhs: false, trans_rhs: false}
        gives: ["bfloat16[5, n]"]
      - given: {lhs: "bfloat16[5, 4]", rhs: "bfloat16[5, n]", batch_sizes: [2, 3], trans_lhs: true, trans_rhs: false}
        gives: ["bfloat16[2, 4, n]"]

  cal_aux_loss:
    doc: The loss that balances the experts, the number of tokens that it counted, and each expert's share of them.
    types: {T: floats}
    inputs:
      gate_prob: T
      dispatch_mask: int64
      tokens_mask: {type: T, optional: true}
      dispatch_tokens_mask: {type: bool, optional: true}
    attrs: {num_experts: int, use_group: bool, moe_k: int, clip_min: float}
    require:
      - id: token-count
        that: gate_prob.rank == 2 and gate_prob.shape[0] >= gate_prob.shape[1]
        else: gate_prob is {gate_prob.shape}, but must be a matrix with no fewer tokens than experts
      - use: of_rank('dispatch_mask', dispatch_mask, [1, 2])
      - use: shaped_as('dispatch_mask', dispatch_mask, dispatch_mask.shape[:-1] + gate_prob.shape[1:])
      - use: shaped_as('tokens_mask', tokens_mask, gate_prob.shape[:1])
      - use: of_rank('dispatch_tokens_mask', dispatch_tokens_mask, [1])
    outputs:
      l_aux_loss: {shape: "[]", dtype: T}
      seqlen_float: {shape: "[]", dtype: T}
      ce: {shape: "gate_prob.shape[1:]", dtype: T}
    flops: gate_prob.numel
    examples:
      - given: {gate_prob: "float32[6, 4]", dispatch_mask: "int64[4]", num_experts: 4, use_group: false, moe_k: 2, clip_min: 0.1}
        gives: ["float32[]", "float32[]", "float32[4]"]

  build_src_rank_and_local_expert_id:
    doc: For each token that a device receives, the device that it came from and the local expert that it goes to.
    inputs: {expert_num_global_tensor: int64}
    attrs: {expert_num_global: "list[int]", num_local_experts: int}
    require:
      - use: held_elements(['expert_num_global_tensor'], [expert_num_global_tensor], len(expert_num_global))
      - use: some_count('num_local_experts', num_local_experts)
    outputs:
      vector: &each_token {shape: "[sum(valid_shape(expert_num_global))]", dtype: int32}
      local_expert_id: *each_token
    examples:
      - given: {expert_num_global_tensor: "int64[2]", expert_num_global: [2, 3], num_local_experts: 2}
        gives: ["int32[5]", "int32[5]"]

  expand_modality_expert_id:
    doc: The ids of one modality's experts, as ids among those of all modalities.
    inputs: {expert_id: indices}
    attrs: {num_expert_per_modality: int, group_size: int, modality_offset: int, is_group_expert: bool}
    require:
      - use: of_rank('expert_id', expert_id, [2])
    outputs:
      expert_id_out: {shape: expert_id.shape, dtype: expert_id.dtype}
    examples:
      - given: {expert_id: "int32[n, 2]", num_expert_per_modality: 4, group_size: 2, modality_offset: 1, is_group_expert: false}
        gives: ["int32[n, 2]"]
