format: 1
dialect: com_microsoft

# Attention on [tokens, width] tensors, which hold the sequences of a batch end to end with no padding.
helpers:
  padded_layout(token_offset, offsets):
    doc: The [batch, length] that the tokens had with their padding.
    require:
      - use: of_rank('token_offset', token_offset, [2])
      - use: shaped_as('cumulative_sequence_length', offsets, [token_offset.shape[0] + 1])
    return: token_offset.shape

templates:
  packed_attention:
    types: {T: [float16, float32]}
    attrs:
      num_heads: int
      scale: {type: float, default: null}
    let:
      layout: padded_layout(token_offset, cumulative_sequence_length)
      score_shape: "[layout[0], num_heads, layout[1], layout[1]]"
      head_widths: "[part_size('a projection', width, num_heads) for width in widths]"
    require:
      - use: fits_scores(attention_bias, score_shape)
    outputs:
      output: {shape: "[tokens, widths[2]]", dtype: T}

  paged_attention:
    types: {T: [float16, bfloat16]}
    attrs:
      do_rotary: {type: bool, default: false}
      is_causal: {type: bool, default: true}
      k_quant_type: {type: str, default: NONE, choices: [NONE, PER_TENSOR, PER_CHANNEL]}
      kv_num_heads: int
      local_window_size: {type: int, default: -1}
      num_heads: int
      qk_norm_epsilon: {type: float, default: 1e-6}
      rotary_interleaved: {type: bool, default: false}
      rotary_offset: {type: int, default: 0}
      scale: {type: float, default: null}
      softcap: {type: float, default: 0.0}
      v_quant_type: {type: str, default: NONE, choices: [NONE, PER_TENSOR, PER_CHANNEL]}
    let:
      tokens: query.shape[0]
      batch: sequence_count('cumulative_sequence_length', cumulative_sequence_length)
      width: grouped_width(query, key, key if is_latent else value, num_heads, kv_num_heads)
    require:
      - use: "[of_rank('the query', query, [2]), of_rank('key_cache', key_cache, [4]), of_rank('block_table', block_table, [2])]"
      - use: given_if(key is not None and not is_latent, 'the value', value, 'a key that is not latent')
      - use: given_if(not is_latent, 'value_cache', value_cache, 'a separate cache')
      - use: shaped_as('key_cache', key_cache, key_cache.shape[:2] + [kv_num_heads, width // 2 if T_CACHE == uint8 else width])
      - use: shaped_as('value_cache', value_cache, key_cache.shape)
      - use: shaped_as('past_seqlens', past_seqlens, [batch])
      - use: shaped_as('block_table', block_table, [batch, block_table.shape[1]])
      - use: shaped_as('slot_mapping', slot_mapping, [tokens])
      - use: head_rotary_caches(cos_cache, sin_cache, width, do_rotary)
      - use: head_parameters(head_sink, q_norm_weight, k_norm_weight, num_heads, width)
    outputs:
      output: {shape: "[tokens, num_heads * v_width]", dtype: T}
      key_cache_out: {shape: key_cache.shape, dtype: T_CACHE}
      value_cache_out: {when: not is_latent, shape: key_cache.shape, dtype: T_CACHE}

ops:
  RemovePadding:
    doc: Packs the first so many tokens of each sequence end to end. It also gives where each came from, the offsets, and the longest length.
    types: {T: [float16, float32]}
    inputs: {input: T, sequence_token_count: int32}
    require:
      - use: of_rank('the input', input, [3])
      - use: shaped_as('sequence_token_count', sequence_token_count, input.shape[:1])
    sizes:
      tokens: {max: "prod(input.shape[:2])"}
    outputs:
      output: {shape: "[tokens, input.shape[2]]", dtype: T}
      token_offset: {shape: "input.shape[:2]", dtype: int32}
      cumulated_seq_len: {shape: "[input.shape[0] + 1]", dtype: int32}
      max_seq_len: {shape: "[1]", dtype: int32}
    flops: "0"
    examples:
      - given: {input: "float16[n, s, 8]", sequence_token_count: "int32[n]"}
        gives: ["float16[-1, 8]", "int32[n, s]", "int32[n + 1]", "int32[1]"]

  RestorePadding:
    doc: Puts packed tokens back where they came from, with zeros for the padding.
    types: {T: [float16, float32]}
    inputs: {input: T, token_offset: int32}
    require:
      - use: "[of_rank('the input', input, [2]), of_rank('token_offset', token_offset, [2])]"
    outputs:
      output: {shape: "token_offset.shape + input.shape[1:]", dtype: T}
    flops: "0"
    examples:
      - {given: {input: "float16[t, 8]", token_offset: "int32[n, s]"}, gives: ["float16[n, s, 8]"]}

  PackedAttention:
    extends: packed_attention
    doc: Attention on packed tokens. The cost is stated as if the padding were there.
    inputs:
      input: T
      weights: T
      bias: T
      token_offset: int32
      cumulative_sequence_length: int32
      attention_bias: {type: T, optional: true}
    attrs:
      qkv_hidden_sizes: {type: "list[int]", default: null}
    let:
      tokens: input.shape[0]
      widths: qkv_widths(weights, qkv_hidden_sizes)
    require:
      - use: "[of_rank('the input', input, [2]), head_widths]"
      - use: "[shaped_as('the weights', weights, [input.shape[1], sum(widths)]), shaped_as('the bias', bias, [sum(widths)])]"
    flops: 2 * input.numel * sum(widths) + attention_flops(score_shape, head_widths[0], head_widths[2])
    examples:
      - given:
          {input: "float16[t, 5]", weights: "float16[5, 12]", bias: "float16[12]", token_offset: "int32[n, s]",
           cumulative_sequence_length: "int32[m]", num_heads: 2}
        gives: ["float16[t, 4]"]

  PackedMultiHeadAttention:
    extends: packed_attention
    doc: MultiHeadAttention on packed tokens. The cost is stated as if the padding were there.
    inputs:
      query: T
      key: {type: T, optional: true}
      value: {type: T, optional: true}
      bias: {type: T, optional: true}
      token_offset: int32
      cumulative_sequence_length: int32
      attention_bias: {type: T, optional: true}
    attrs:
      mask_filter_value: {type: float, default: -10000.0}
    let:
      tokens: query.shape[0]
      widths: "[num_heads * query.shape[3]] * 3 if key is None else [query.shape[1], query.shape[1], value.shape[1]]"
    require:
      - use: given_together('key and value', [key, value])
      - use: "[of_rank('the query', query, [4 if key is None else 2]), of_rank('the value', value, [2]), head_widths]"
      - use: shaped_as('the query', query, [tokens, num_heads, 3, head_widths[0]]) if key is None else shaped_as('the key', key, query.shape)
      - use: "[shaped_as('the value', value, [tokens, widths[2]]), shaped_as('the bias', bias, [sum(widths)])]"
    flops: attention_flops(score_shape, head_widths[0], head_widths[2])
    examples:
      - given: {query: "float16[t, 2, 3, 4]", token_offset: "int32[n, s]", cumulative_sequence_length: "int32[m]", num_heads: 2}
        gives: ["float16[t, 8]"]

  PagedAttention:
    extends: paged_attention
    doc: >-
      GroupQueryAttention on packed tokens, with a cache of blocks that a table deals to the sequences. A latent cache holds
      only keys, whose front serves as the values. The cost is that of full tables.
    types: {T_CACHE: [float16, bfloat16, bytes, float8_e4m3fn]}
    inputs:
      query: T
      key: {type: T, optional: true}
      value: {type: T, optional: true}
      key_cache: T_CACHE
      value_cache: {type: T_CACHE, optional: true}
      cumulative_sequence_length: int32
      past_seqlens: int32
      block_table: int32
      cos_cache: {type: T, optional: true}
      sin_cache: {type: T, optional: true}
      slot_mapping: {type: int32, optional: true}
      head_sink: {type: T, optional: true}
      q_norm_weight: {type: T, optional: true}
      k_norm_weight: {type: T, optional: true}
      k_scale: {type: float32, optional: true}
      v_scale: {type: float32, optional: true}
      attention_metadata: {type: int32, optional: true}
    attrs:
      k_cache_dtype: {type: str, default: ""}
      kv_cache_layout: {type: str, default: SEPARATE, choices: [SEPARATE, LATENT]}
      v_cache_dtype: {type: str, default: ""}
      v_head_size: {type: int, default: 0}
    let:
      is_latent: kv_cache_layout == 'LATENT'
      v_width: width if v_head_size == 0 else v_head_size
    require:
      - id: latent
        that: kv_num_heads == 1 and 1 <= v_width <= width if is_latent else v_width == width
        else: only a latent cache, which has one head, can have values of {v_width} in keys of {width}
    flops: attention_flops([tokens, num_heads, block_table.shape[1] * key_cache.shape[1]], width, v_width)
    examples:
      - given:
          {query: "float16[t, 32]", key_cache: "float16[b, 4, 1, 8]", value_cache: "float16[b, 4, 1, 8]", cumulative_sequence_length: "int32[3]",
           past_seqlens: "int32[2]", block_table: "int32[2, m]", num_heads: 2, kv_num_heads: 1}
        gives: ["float16[t, 16]", "float16[b, 4, 1, 8]", "float16[b, 4, 1, 8]"]
      - given:
          {query: "float16[t, 32]", key: "float16[t, 16]", key_cache: "float16[b, 4, 1, 16]", cumulative_sequence_length: "int32[3]",
           past_seqlens: "int32[2]", block_table: "int32[2, m]", num_heads: 2, kv_num_heads: 1, kv_cache_layout: LATENT, v_head_size: 8}
        gives: ["float16[t, 16]", "float16[b, 4, 1, 16]", null]

  SparsePagedAttention:
    extends: paged_attention
    doc: PagedAttention in which each token sees only the entries that were selected for it, and perhaps a local window.
    types: {T_CACHE: [float16, bfloat16, int8]}
    inputs:
      query: T
      key: {type: T, optional: true}
      value: {type: T, optional: true}
      key_cache: T_CACHE
      value_cache: T_CACHE
      cumulative_sequence_length: int32
      past_seqlens: int32
      block_table: int32
      slot_mapping: {type: int32, optional: true}
      selected_indices: int32
      selected_counts: int32
      auxiliary_key: {type: T, optional: true}
      auxiliary_value: {type: T, optional: true}
      auxiliary_lengths: {type: int32, optional: true}
      cos_cache: {type: T, optional: true}
      sin_cache: {type: T, optional: true}
      head_sink: {type: T, optional: true}
      q_norm_weight: {type: T, optional: true}
      k_norm_weight: {type: T, optional: true}
      k_scale: {type: float32, optional: true}
      v_scale: {type: float32, optional: true}
      attention_metadata: {type: int32, optional: true}
    attrs:
      attention_mode: {type: str, default: selected_only, choices: [selected_only, local_plus_selected]}
      auxiliary_cache_layout: {type: str, default: contiguous, choices: [contiguous]}
      auxiliary_kv_shared: {type: bool, default: false}
      selected_kv_source: {type: str, default: main, choices: [main, auxiliary]}
    let:
      is_latent: "False"
      v_width: width
      selected: selection_width(selected_indices, selected_counts, tokens)
    require:
      - use: selected
      - use: auxiliary_cache(auxiliary_key, auxiliary_value, batch, width)
      - use: shaped_as('auxiliary_lengths', auxiliary_lengths, [batch])
    flops: attention_flops([tokens, num_heads, selected + max(local_window_size, 0)], width, width)
    examples:
      - given:
          {query: "float16[t, 32]", key_cache: "float16[b, 4, 1, 8]", value_cache: "float16[b, 4, 1, 8]", cumulative_sequence_length: "int32[3]",
           past_seqlens: "int32[2]", block_table: "int32[2, m]", selected_indices: "int32[t, 5]", selected_counts: "int32[t]", num_heads: 2,
           kv_num_heads: 1}
        gives: ["float16[t, 16]", "float16[b, 4, 1, 8]", "float16[b, 4, 1, 8]"]
