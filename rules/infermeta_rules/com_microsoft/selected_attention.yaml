format: 1
dialect: com_microsoft

# Attention to entries that another op has selected, and the indexers that select them.
helpers:
  selection_width(indices, counts, tokens):
    doc: Each token has a row of selected entries, and a count of those that are in use.
    require:
      - use: of_rank('the selected indices', indices, [2])
      - use: "[shaped_as('the selected indices', indices, [tokens, indices.shape[1]]), shaped_as('their counts', counts, [tokens])]"
    return: indices.shape[1]

  auxiliary_cache(keys, values, batch, width):
    require:
      - use: of_rank('auxiliary_key', keys, [4])
      - when: keys is not None
        use: "[shaped_as('an auxiliary cache', part, [batch] + keys.shape[1:3] + [width]) for part in [keys, values]]"

templates:
  indexer:
    types: {T: scale_floats}
    attrs:
      compress_ratio: int
      epsilon: {type: float, default: 1e-6}
      head_weight_scale: {type: float, default: null}
      index_topk: {type: int, default: null}
      policy_mode: {type: str, choices: [qsa, csa]}
      scale: {type: float, default: null}
      token_budget: {type: int, default: null}
    let:
      compresses: policy_mode == 'csa'
      width: query_norm_weight.shape[0]
      key_width: 2 * width if compresses else width
      token_shape: query.shape[:-1]
      selected: index_topk if compresses else token_budget + compress_ratio - 1
    require:
      - use: "[of_rank('the query', query, [query_rank]), of_rank('query_norm_weight', query_norm_weight, [1])]"
      - id: budget
        that: >-
          compress_ratio >= 1 and (token_budget is None and index_topk is not None and index_topk >= 1 if compresses
          else index_topk is None and token_budget is not None and token_budget >= 1 and token_budget % compress_ratio == 0)
        else: csa takes a positive index_topk, and qsa a token_budget that is a positive multiple of compress_ratio
      - use: part_size('a row of the query', query.shape[-1], width)
      - use: "[shaped_as('key_norm_weight', key_norm_weight, [width]), shaped_as('the key', key, token_shape + [key_width])]"
      - use: "[of_rank('cos_cache', cos_cache, [2, 3]), shaped_as('sin_cache', sin_cache, cos_cache.shape)]"
      - use: >-
          [given_if(compresses, 'each of gate, position_bias, head_weights and position_ids', part, 'csa')
           for part in [gate, position_bias, head_weights, position_ids]]
      - use: "[shaped_as('the gate', gate, token_shape + [key_width]), shaped_as('position_ids', position_ids, token_shape)]"
      - use: shaped_as('position_bias', position_bias, [compress_ratio, key_width])
      - use: shaped_as('head_weights', head_weights, token_shape + [query.shape[-1] // width])

ops:
  DynamicSparseAttention:
    doc: GroupQueryAttention in which each token sees only the entries that were selected for it, and perhaps a local window.
    types: {T: scale_floats, TQuery: scale_floats, TValue: scale_floats, TCache: [scale_floats, int8]}
    inputs:
      query: TQuery
      key: {type: TQuery, optional: true}
      value: {type: TValue, optional: true}
      past_key: {type: TCache, optional: true}
      past_value: {type: TCache, optional: true}
      auxiliary_key: {type: T, optional: true}
      auxiliary_value: {type: T, optional: true}
      selected_indices: int32
      selected_counts: int32
      seqlens_k: int32
      cos_cache: {type: T, optional: true}
      sin_cache: {type: T, optional: true}
      position_ids: {type: int64, optional: true}
      q_norm_weight: {type: T, optional: true}
      k_norm_weight: {type: T, optional: true}
      head_sink: {type: T, optional: true}
      committed_length: {type: int32, optional: true}
      key_scale: {type: float32, optional: true}
      value_scale: {type: float32, optional: true}
    attrs:
      attention_mode: {type: str, default: selected_only, choices: [selected_only, local_plus_selected]}
      auxiliary_kv_shared: {type: bool, default: false}
      do_rotary: {type: bool, default: false}
      is_causal: {type: int, default: 1, choices: [1]}
      kv_num_heads: int
      local_window_size: {type: int, default: -1}
      num_heads: int
      output_bf16: {type: bool, default: false}
      qk_norm_epsilon: {type: float, default: 1e-6}
      rotary_interleaved: {type: bool, default: false}
      rotary_offset: {type: int, default: 0}
      scale: {type: float, default: null}
      selected_kv_source: {type: str, default: main, choices: [main, auxiliary]}
      smooth_softmax: {type: bool, default: false}
      total_sequence_length: {type: int, operand: int32}
    operands:
      [query, key, value, past_key, past_value, auxiliary_key, auxiliary_value, selected_indices, selected_counts, seqlens_k,
       total_sequence_length, cos_cache, sin_cache, position_ids, q_norm_weight, k_norm_weight, head_sink, committed_length, key_scale,
       value_scale]
    let:
      batch: query.shape[0]
      width: grouped_width(query, key, value, num_heads, kv_num_heads)
      selected: selection_width(selected_indices, selected_counts, prod(query.shape[:2]))
      cache_shape: "[batch, kv_num_heads, total_sequence_length if past_key is None else past_key.shape[2], width]"
      cache_dtype: TQuery if past_key is None else TCache
    require:
      - use: "[of_rank('the query', query, [3]), of_rank('past_key', past_key, [4])]"
      - use: "[given_together('key and value', [key, value]), given_together('past_key and past_value', [past_key, past_value])]"
      - use: "[width, selected]"
      - id: total-length
        that: query.shape[1] <= total_sequence_length <= cache_shape[2]
        else: "{total_sequence_length} tokens must include the {query.shape[1]} new ones, and fit into a cache of {cache_shape[2]}"
      - use: "[shaped_as('a past key or value', past, cache_shape) for past in [past_key, past_value]]"
      - use: auxiliary_cache(auxiliary_key, auxiliary_value, batch, width)
      - use: "[shaped_as('seqlens_k', seqlens_k, [batch]), shaped_as('position_ids', position_ids, query.shape[:2])]"
      - use: rotary_caches(cos_cache, sin_cache)
      - use: head_parameters(head_sink, q_norm_weight, k_norm_weight, num_heads, width)
      - use: "[shaped_as('a cache scale', each, [kv_num_heads * width]) for each in [key_scale, value_scale]]"
    outputs:
      output: {shape: "query.shape[:2] + [num_heads * width]", dtype: bfloat16 if output_bf16 else TQuery}
      present_key: {shape: cache_shape, dtype: cache_dtype}
      present_value: {shape: cache_shape, dtype: cache_dtype}
      validation_status: {shape: "[1]", dtype: int32}
    flops: attention_flops(query.shape[:2] + [num_heads, selected + max(local_window_size, 0)], width, width)
    examples:
      - given:
          {query: "float16[n, 1, 32]", past_key: "float16[n, 1, 9, 8]", past_value: "float16[n, 1, 9, 8]", selected_indices: "int32[n, 5]",
           selected_counts: "int32[n]", seqlens_k: "int32[n]", total_sequence_length: 6, num_heads: 2, kv_num_heads: 1}
        gives: ["float16[n, 1, 16]", "float16[n, 1, 9, 8]", "float16[n, 1, 9, 8]", "int32[1]"]

  SparseAttentionIndexer:
    extends: indexer
    doc: Selects for each query the tokens (qsa) or the compressed blocks (csa) that it may see, by scores against a cache of its own.
    inputs:
      query: T
      key: {type: T, optional: true}
      query_norm_weight: T
      key_norm_weight: T
      cos_cache: T
      sin_cache: T
      mask: {type: int64, optional: true}
      past_key: T
      gate: {type: T, optional: true}
      position_bias: {type: T, optional: true}
      head_weights: {type: T, optional: true}
      position_ids: {type: int64, optional: true}
      past_sequence_length: {type: int32, optional: true}
      past_proj_buffer: {type: T, optional: true}
    let:
      query_rank: "3"
      batch: query.shape[0]
      buffered: past_proj_buffer.shape[2]
      # The buffer keeps the last whole window, if there is one, and then the tokens that wait for theirs to fill.
      waiting: buffered % compress_ratio + query.shape[1]
      added: waiting // compress_ratio if compresses else query.shape[1]
      kept: compress_ratio + waiting % compress_ratio if added > 0 else buffered + query.shape[1]
    require:
      - use: "[of_rank('past_key', past_key, [3]), of_rank('the mask', mask, [2]), of_rank('past_proj_buffer', past_proj_buffer, [4])]"
      - use: shaped_as('past_key', past_key, [batch, past_key.shape[1], width])
      - use: given_if(compresses, 'past_proj_buffer', past_proj_buffer, 'csa')
      - when: compresses
        use: shaped_as('past_proj_buffer', past_proj_buffer, [2, batch, min(buffered, 2 * compress_ratio - 1), key_width])
    outputs:
      selected_indices: {shape: "token_shape + [selected]", dtype: int32}
      present_key: {shape: "[batch, past_key.shape[1] + (added if past_sequence_length is None else 0), width]", dtype: T}
      present_proj_buffer: {when: compresses, shape: "[2, batch, kept, key_width]", dtype: T}
    flops: 2 * query.numel * (present_key.shape[1] if compresses else present_key.shape[1] // compress_ratio)
    examples:
      - given:
          {query: "float32[n, s, 12]", query_norm_weight: "float32[4]", key_norm_weight: "float32[4]", cos_cache: "float32[9, 2]",
           sin_cache: "float32[9, 2]", past_key: "float32[n, p, 4]", policy_mode: qsa, compress_ratio: 2, token_budget: 4}
        gives: ["int32[n, s, 5]", "float32[n, p + s, 4]", null]
      - given:
          {query: "float32[1, 6, 8]", key: "float32[1, 6, 8]", query_norm_weight: "float32[4]", key_norm_weight: "float32[4]",
           cos_cache: "float32[9, 2]", sin_cache: "float32[9, 2]", past_key: "float32[1, p, 4]", gate: "float32[1, 6, 8]",
           position_bias: "float32[4, 8]", head_weights: "float32[1, 6, 2]", position_ids: "int64[1, 6]",
           past_proj_buffer: "float32[2, 1, 5, 8]", policy_mode: csa, compress_ratio: 4, index_topk: 3}
        gives: ["int32[1, 6, 3]", "float32[1, p + 1, 4]", "float32[2, 1, 7, 8]"]

  PackedSparseAttentionIndexer:
    extends: indexer
    doc: SparseAttentionIndexer on packed tokens, with states of a fixed size.
    types: {T_KEY: scale_floats}
    inputs:
      query: T
      key: {type: T, optional: true}
      query_norm_weight: T
      key_norm_weight: T
      cos_cache: T
      sin_cache: T
      cumulative_sequence_lengths: int32
      past_sequence_lengths: int32
      gate: {type: T, optional: true}
      position_bias: {type: T, optional: true}
      head_weights: {type: T, optional: true}
      position_ids: {type: int64, optional: true}
      past_key_state: T_KEY
      past_kv_buffer: T
      past_gate_buffer: {type: T, optional: true}
      past_state_lengths: int32
      state_update_capture_count: {type: int32, optional: true}
      state_update_active: {type: int32, optional: true}
      indexshare_mode: {type: int32, optional: true}
      merged_indices: {type: int32, optional: true}
      merged_counts: {type: int32, optional: true}
      merged_status: {type: int32, optional: true}
    attrs:
      indexshare_state_policy: {type: str, default: default, choices: [default, hold, advance]}
      max_output_entries: {type: int, default: 0}
      state_capacity: int
      state_update_capacity: {type: int, default: 0}
    let:
      query_rank: "2"
      batch: sequence_count('cumulative_sequence_lengths', cumulative_sequence_lengths)
    require:
      - use: shaped_as('past_sequence_lengths', past_sequence_lengths, [batch])
      - use: shaped_as('past_key_state', past_key_state, [batch, state_capacity, width])
      - use: "[shaped_as('a buffer', part, [batch, 2 * compress_ratio - 1, key_width]) for part in [past_kv_buffer, past_gate_buffer]]"
      - use: shaped_as('past_state_lengths', past_state_lengths, [batch, 2])
      - use: slot_count('state_update_capacity', state_update_capacity)
    outputs:
      selected_indices: {shape: "token_shape + [max_output_entries if max_output_entries > 0 else selected]", dtype: int32}
      selected_counts: {shape: token_shape, dtype: int32}
      present_key_state: {shape: past_key_state.shape, dtype: T_KEY}
      present_kv_buffer: {shape: past_kv_buffer.shape, dtype: T}
      present_gate_buffer: {when: compresses, shape: past_kv_buffer.shape, dtype: T}
      present_state_lengths: {shape: "[batch, 2]", dtype: int32}
      state_update: {when: not compresses, shape: "[batch, state_update_capacity, width]", dtype: T}
      indexshare_status: {shape: token_shape, dtype: int32}
      state_status: {shape: "[batch]", dtype: int32}
    flops: 2 * query.numel * state_capacity
    examples:
      - given:
          {query: "float32[t, 12]", query_norm_weight: "float32[4]", key_norm_weight: "float32[4]", cos_cache: "float32[9, 2]",
           sin_cache: "float32[9, 2]", cumulative_sequence_lengths: "int32[2]", past_sequence_lengths: "int32[1]",
           past_key_state: "float32[1, 6, 4]", past_kv_buffer: "float32[1, 3, 4]", past_state_lengths: "int32[1, 2]", policy_mode: qsa,
           compress_ratio: 2, token_budget: 4, state_capacity: 6}
        gives: ["int32[t, 5]", "int32[t]", "float32[1, 6, 4]", "float32[1, 3, 4]", null, "int32[1, 2]", "float32[1, 0, 4]", "int32[t]", "int32[1]"]

  PackedSparseAttentionIndexerMerge:
    doc: For each query, the union of an earlier selection with a range of entries or with more indices.
    inputs:
      base_indices: int32
      base_counts: int32
      base_row_indices: int32
      range_starts: {type: int32, optional: true}
      range_ends: {type: int32, optional: true}
      additional_indices: {type: int32, optional: true}
      additional_counts: {type: int32, optional: true}
    attrs:
      max_output_entries: int
      policy_mode: {type: str, choices: [append_range, append_indices]}
    let:
      tokens: base_row_indices.shape
      has_ranges: policy_mode == 'append_range'
    require:
      - use: "[of_rank('base_row_indices', base_row_indices, [1]), of_rank('base_counts', base_counts, [1])]"
      - use: selection_width(base_indices, base_counts, base_counts.shape[0])
      - use: "[given_if(has_ranges, 'each end of the ranges', part, 'append_range') for part in [range_starts, range_ends]]"
      - use: "[given_if(not has_ranges, 'each additional input', part, 'append_indices') for part in [additional_indices, additional_counts]]"
      - use: "[shaped_as('an end of the ranges', part, tokens) for part in [range_starts, range_ends]]"
      - use: None if has_ranges else selection_width(additional_indices, additional_counts, tokens[0])
      - id: output-width
        that: max_output_entries >= 1
        else: max_output_entries is {max_output_entries}, but must be 1 or more
    outputs:
      selected_indices: {shape: "tokens + [max_output_entries]", dtype: int32}
      selected_counts: {shape: tokens, dtype: int32}
      status: {shape: tokens, dtype: int32}
    flops: "0"
    examples:
      - given:
          {base_indices: "int32[r, 4]", base_counts: "int32[r]", base_row_indices: "int32[t]", range_starts: "int32[t]", range_ends: "int32[t]",
           policy_mode: append_range, max_output_entries: 6}
        gives: ["int32[t, 6]", "int32[t]", "int32[t]"]
