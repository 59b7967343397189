format: 1
dialect: com_microsoft

# The attention and the position biases of single families of models: Longformer, BART, T5 and Turing.
templates:
  longformer:
    attrs: {num_heads: int, window: int}
    let:
      hidden: input.shape[2]
      width: part_size('a row of the input', hidden, num_heads)
    require:
      - use: "[of_rank('the input', input, [3]), width]"
      - id: window
        that: window >= 1 and input.shape[1] % (2 * window) == 0
        else: "{input.shape[1]} tokens are no multiple of twice the window of {window}"
      - use: "[shaped_as('a mask', part, input.shape[:2]) for part in [mask, is_global]]"
    outputs:
      output: {shape: input.shape, dtype: input.dtype}
    flops: 12 * input.numel * hidden + attention_flops(input.shape[:2] + [num_heads, 2 * window + 1], width, width)

ops:
  LongformerAttention:
    extends: longformer
    doc: Self-attention in which a token sees a window on each side, and a few global tokens see all and are seen by all.
    types: {T: [float16, float32]}
    inputs: {input: T, weight: T, bias: T, mask: T, global_weight: T, global_bias: T, global: {type: int32, as: is_global}}
    let:
      # The three weights stand side by side or are stacked. When stacked, the first bias also holds two of the global ones.
      merged: weight.rank == 2
    require:
      - use: "[shaped_as('a weight', part, [hidden, 3 * hidden] if merged else [3, hidden, hidden]) for part in [weight, global_weight]]"
      - use: shaped_as('the bias', bias, [(3 if merged else 5) * hidden])
      - use: shaped_as('global_bias', global_bias, [(3 if merged else 1) * hidden])
    examples:
      - given:
          {input: "float32[n, 8, 4]", weight: "float32[4, 12]", bias: "float32[12]", mask: "float32[n, 8]", global_weight: "float32[4, 12]",
           global_bias: "float32[12]", global: "int32[n, 8]", num_heads: 2, window: 2}
        gives: ["float32[n, 8, 4]"]
      - given:
          {input: "float32[1, 6, 4]", weight: "float32[4, 12]", bias: "float32[12]", mask: "float32[1, 6]", global_weight: "float32[4, 12]",
           global_bias: "float32[12]", global: "int32[1, 6]", num_heads: 2, window: 2}
        breaks: window

  DecoderAttention:
    doc: >-
      Self-attention or, with `static_kv`, cross-attention on [length, batch, hidden] tensors. Its flags are inputs, and say
      whether the caches are read.
    types: {T: [float16, float32]}
    inputs:
      query: T
      key: T
      q_weight: T
      kv_weight: T
      bias: T
      key_padding_mask: {type: bool, optional: true}
      key_cache: {type: T, optional: true}
      value_cache: {type: T, optional: true}
      static_kv: bool
      use_past: bool
      has_layer_state: bool
      has_key_padding_mask: bool
    attrs:
      mask_filter_value: {type: float, default: -10000.0}
      num_heads: int
    let:
      hidden: query.shape[2]
      width: part_size('a row of the query', hidden, num_heads)
      cached: 0 if key_cache is None else key_cache.shape[2]
      reads_cache: key_cache is not None and use_past.value[0] and has_layer_state.value[0]
      total: (cached if reads_cache else key.shape[0]) if static_kv.value[0] else query.shape[0] + (cached if reads_cache else 0)
      cache_shape: "[query.shape[1], num_heads, total, width]"
    require:
      - use: "[of_rank('the query', query, [3]), of_rank('the key', key, [3]), of_rank('key_cache', key_cache, [4])]"
      - use: "[holds_one_number(flag) for flag in [static_kv, use_past, has_layer_state, has_key_padding_mask]]"
      - use: shaped_as('the key', key, key.shape[:1] + query.shape[1:])
      - use: "[shaped_as('q_weight', q_weight, [hidden, hidden]), shaped_as('kv_weight', kv_weight, [hidden, 2 * hidden])]"
      - use: "[shaped_as('the bias', bias, [3 * hidden]), of_rank('key_padding_mask', key_padding_mask, [2])]"
      - use: "[shaped_as('a cache', cache, [query.shape[1], num_heads, cached, width]) for cache in [key_cache, value_cache]]"
    outputs:
      output: {shape: query.shape, dtype: T}
      new_key_cache: {shape: cache_shape, dtype: T}
      new_value_cache: {shape: cache_shape, dtype: T}
    flops: 2 * hidden * (query.numel + 2 * key.numel) + attention_flops(query.shape[:2] + [num_heads, total], width, width)
    examples:
      - given:
          {query: "float32[s, n, 4]", key: "float32[s, n, 4]", q_weight: "float32[4, 4]", kv_weight: "float32[4, 8]", bias: "float32[12]",
           key_cache: "float32[n, 2, p, 2]", value_cache: "float32[n, 2, p, 2]", static_kv: "bool[1] = [False]", use_past: "bool[1] = [True]",
           has_layer_state: "bool[1] = [True]", has_key_padding_mask: "bool[1]", num_heads: 2}
        gives: ["float32[s, n, 4]", "float32[n, 2, p + s, 2]", "float32[n, 2, p + s, 2]"]

  RelativePositionBias:
    doc: A bias for each head, query and key, from a table of [buckets of distance, heads].
    types: {T: [float16, float32]}
    inputs: {bias_table: T}
    attrs:
      is_bidirectional: {type: bool, default: false}
      key_length: {type: int, operand: int64}
      max_distance: int
      query_length: {type: int, operand: int64}
    operands: [bias_table, query_length, key_length]
    require:
      - use: of_rank('bias_table', bias_table, [2])
      - id: lengths
        that: query_length == key_length >= 0
        else: there are {query_length} queries and {key_length} keys, but it serves only self-attention
    outputs:
      output: {shape: "[1, bias_table.shape[1], query_length, key_length]", dtype: T}
    flops: "0"
    examples:
      - {given: {bias_table: "float32[32, 8]", query_length: s, key_length: s, max_distance: 128}, gives: ["float32[1, 8, s, s]"]}
      - {given: {bias_table: "float32[32, 8]", query_length: 1, key_length: 2, max_distance: 128}, breaks: lengths}

  GatedRelativePositionBias:
    doc: A relative position bias, times a gate that each query makes for each head. With `token_offset` the queries are packed.
    types: {T: [float16, float32]}
    inputs: {query_layer: T, query_bias: T, rel_pos: T, weight: T, bias: T, eco_a: T, token_offset: {type: int32, optional: true}}
    attrs: {num_heads: int}
    let:
      layout: query_layer.shape[:2] if token_offset is None else token_offset.shape
      shape: "[layout[0], num_heads, layout[1], layout[1]]"
    require:
      - use: of_rank('query_layer', query_layer, [3 if token_offset is None else 2])
      - use: "[of_rank('token_offset', token_offset, [2]), of_rank('the bias', bias, [1])]"
      - use: shaped_as('the weight', weight, [part_size('a row of query_layer', query_layer.shape[-1], num_heads), bias.shape[0]])
      - use: part_size('the bias', bias.shape[0], 2)
      - use: shaped_as('query_bias', query_bias, query_layer.shape[-1:])
      - use: "[shaped_as('rel_pos', rel_pos, [1] + shape[1:]), shaped_as('eco_a', eco_a, [1, num_heads, 1, 1])]"
    outputs:
      output: {shape: shape, dtype: T}
    flops: 2 * query_layer.numel * bias.shape[0] + prod(shape)
    examples:
      - given:
          {query_layer: "float32[n, s, 8]", query_bias: "float32[8]", rel_pos: "float32[1, 2, s, s]", weight: "float32[4, 6]",
           bias: "float32[6]", eco_a: "float32[1, 2, 1, 1]", num_heads: 2}
        gives: ["float32[n, 2, s, s]"]

  QOrderedLongformerAttention:
    extends: longformer
    doc: LongformerAttention of quantised levels, in the layouts of cuBLASLt.
    inputs:
      input: int8
      scale_input: float32
      weight: int8
      scale_weight: float32
      bias: float32
      scale_bias: float32
      scale_qkv_gemm: float32
      mask: float16
      global_weight: int8
      scale_global_weight: float32
      global_bias: float32
      scale_global_gemm: float32
      global: {type: int32, as: is_global}
      scale_output: float32
    attrs: {order_global_weight: int, order_input: int, order_output: int, order_weight: int}
    require:
      - use: "[shaped_as('a weight', part, [hidden, 3 * hidden]) for part in [weight, global_weight]]"
      - use: "[shaped_as('a bias', part, [3 * hidden]) for part in [bias, global_bias]]"
    examples:
      - given:
          {input: "int8[n, 8, 4]", scale_input: "float32[]", weight: "int8[4, 12]", scale_weight: "float32[]", bias: "float32[12]",
           scale_bias: "float32[]", scale_qkv_gemm: "float32[]", mask: "float16[n, 8]", global_weight: "int8[4, 12]",
           scale_global_weight: "float32[]", global_bias: "float32[12]", scale_global_gemm: "float32[]", global: "int32[n, 8]",
           scale_output: "float32[]", num_heads: 2, window: 2, order_global_weight: 0, order_input: 1, order_output: 1, order_weight: 0}
        gives: ["int8[n, 8, 4]"]
