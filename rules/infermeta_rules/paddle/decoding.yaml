format: 1
dialect: paddle

# Steps of a decoder that keep their keys and values in a cache. They are checked, but not run.
helpers:
  query_heads(qkv, kv_heads, width):
    doc: How many heads of queries lie on the last axis of qkv, ahead of those of the keys and the values.
    let:
      heads: qkv.shape[-1] // width - 2 * kv_heads
    require:
      - id: heads
        that: width >= 1 and kv_heads >= 1 and qkv.shape[-1] % width == 0 and heads >= 1 and heads % kv_heads == 0
        else: "{qkv.shape} does not hold queries beside {kv_heads} heads each of keys and values, all of {width} elements"
    return: heads

  held_elements(names, parts, count):
    require:
      - id: element-count
        for: name, part in zip(names, parts)
        when: part is not None
        that: part.numel == count
        else: "{name} is {part.shape}, but must hold {count} numbers"

  layer_of(parts, at):
    return: parts[at] if parts else None

  decoder_layer_fits(x, qkv_weight, cache, out_weight, ffn1_weight, ffn2_weight, turned, kv_heads, gated):
    let:
      hidden: x.shape[-1]
      packed: qkv_weight.shape[:-1] if turned else qkv_weight.shape[1:]
      heads: packed[0] - 2 * kv_heads if kv_heads > 0 else packed[1]
    require:
      - id: qkv-weight
        that: >-
          qkv_weight.rank == (3 if kv_heads > 0 else 4) and qkv_weight.shape[-1 if turned else 0] == hidden
          and (heads >= 1 and heads % kv_heads == 0 if kv_heads > 0 else packed[0] == 3)
        else: a weight of {qkv_weight.shape} does not make queries, keys and values of {hidden} features
      - use: of_rank('a cache', cache, [5])
      - use: kv_cache_fits(cache, None if cache is None else cache.shape[1], kv_heads if kv_heads > 0 else heads, packed[-1])
      - use: shaped_as('an out_linear_weight', out_weight, [heads * packed[-1], hidden])
      - use: operand_ranks(ffn1_weight, ffn2_weight, 2, 2)
      - use: shaped_as('an ffn1_weight', ffn1_weight, [hidden, ffn2_weight.shape[0] * (2 if gated else 1)])
      - use: shaped_as('an ffn2_weight', ffn2_weight, [ffn2_weight.shape[0], hidden])

ops:
  fused_multi_transformer:
    doc: All layers of a decoder, with one tensor in each list for each layer. The caches are written in place.
    aliases: [fused_multi_transformer_]
    types: {T: scale_floats}
    inputs:
      x: T
      ln_scales: {type: floats, list: true}
      ln_biases: {type: floats, list: true, optional: true}
      qkv_weights: &each_layer {type: T, list: true}
      qkv_biases: &any_layer {type: T, list: true, optional: true}
      cache_kvs: *any_layer
      pre_caches: *any_layer
      rotary_tensor: &parameter {type: floats, optional: true}
      beam_offset: &counts {type: int32, optional: true}
      time_step: *counts
      seq_lengths: *counts
      src_mask: {type: T, optional: true}
      out_linear_weights: *each_layer
      out_linear_biases: *any_layer
      ffn_ln_scales: {type: floats, list: true}
      ffn_ln_biases: {type: floats, list: true, optional: true}
      ffn1_weights: *each_layer
      ffn1_biases: *any_layer
      ffn2_weights: *each_layer
      ffn2_biases: *any_layer
    attrs:
      pre_layer_norm: {type: bool, default: true}
      epsilon: {type: float, default: 1.0e-5}
      residual_alpha: {type: float, default: 1.0}
      dropout_rate: {type: float, default: 0.5}
      rotary_emb_dims: {type: int, default: 0}
      is_test: {type: bool, default: false}
      dropout_implementation: {type: str, default: downgrade_in_infer}
      act_method: {type: str, default: gelu}
      trans_qkvw: {type: bool, default: true}
      ring_id: {type: int, default: -1}
      norm_type: {type: str, default: layernorm, choices: [layernorm, rmsnorm]}
      use_neox_rotary_style: {type: bool, default: true}
      gqa_group_size: {type: int, default: -1}
    let:
      layers: len(qkv_weights)
      vectors: "[ln_scales, ln_biases, out_linear_biases, ffn_ln_scales, ffn_ln_biases, ffn2_biases]"
      seen: x.shape[1] if time_step is None or not cache_kvs else cache_kvs[0].shape[3]
    require:
      - use: of_rank('x', x, [3])
      - id: layer-count
        that: >-
          layers >= 1 and all(len(parts) == layers for parts in [ln_scales, out_linear_weights, ffn_ln_scales, ffn1_weights, ffn2_weights])
          and all(not parts or len(parts) == layers for parts in vectors + [qkv_biases, cache_kvs, pre_caches, ffn1_biases])
        else: each list must have one tensor for each of the {layers} layers
      - use: >-
          [decoder_layer_fits(x, qkv_weights[at], layer_of(cache_kvs, at), out_linear_weights[at], ffn1_weights[at],
                              ffn2_weights[at], trans_qkvw, gqa_group_size, act_method in ['geglu', 'swiglu'])
           for at in range(layers)]
      - use: "[shaped_as('a scale or a bias', layer_of(parts, at), x.shape[2:]) for parts in vectors for at in range(layers)]"
      - use: "[shaped_as('an ffn1_bias', layer_of(ffn1_biases, at), ffn1_weights[at].shape[1:]) for at in range(layers)]"
      - use: single_numbers([time_step], ['time_step'])
      - use: one_for_each('seq_lengths', seq_lengths, x.shape[0])
    outputs:
      cache_kv_outs: {like: "cache_kvs if cache_kvs else []", list: true}
      out: {shape: x.shape, dtype: T}
    flops: >-
      prod(x.shape[:2]) * sum(2 * sum(one.numel for one in weights) + 4 * seen * weights[1].shape[0]
                              for weights in [[qkv_weights[at], out_linear_weights[at], ffn1_weights[at], ffn2_weights[at]]
                                              for at in range(layers)])
    examples:
      - given:
          {x: "float32[b, n, 4]", ln_scales: ["float32[4]"], qkv_weights: ["float32[3, 2, 2, 4]"],
           cache_kvs: ["float32[2, b, 2, 9, 2]"], out_linear_weights: ["float32[4, 4]"], ffn_ln_scales: ["float32[4]"],
           ffn1_weights: ["float32[4, 8]"], ffn2_weights: ["float32[8, 4]"]}
        gives: ["float32[2, b, 2, 9, 2]", "float32[b, n, 4]"]

  masked_multihead_attention:
    doc: One step of decoding. x holds a token's queries, keys and values, and the cache is [2, batch, heads, length, width].
    aliases: [masked_multihead_attention_]
    inputs:
      x: [scale_floats, int32]
      cache_kv: scale_floats
      bias: *parameter
      src_mask: *parameter
      cum_offsets: *counts
      sequence_lengths: *counts
      rotary_tensor: &factors {type: float32, optional: true}
      beam_cache_offset: *counts
      qkv_out_scale: *factors
      out_shift: *parameter
      out_smooth: *parameter
    attrs:
      seq_len: int
      rotary_emb_dims: int
      use_neox_rotary_style: {type: bool, default: false}
      compute_dtype: &compute_dtype {type: str, default: default, choices: [default, fp16, bf16, fp32]}
      out_scale: {type: float, default: -1.0}
      quant_round_type: {type: int, default: 1}
      quant_max_bound: {type: float, default: 127.0}
      quant_min_bound: {type: float, default: -127.0}
    let:
      real: computing_dtype(x, compute_dtype)
      heads: query_heads(x, cache_kv.shape[2], cache_kv.shape[4])
      features: heads * cache_kv.shape[4]
    require:
      - use: of_rank('x', x, [2])
      - id: cache-shape
        that: cache_kv.rank == 5 and cache_kv.shape[0] == 2
        else: the cache is {cache_kv.shape}, but must be [2, batch, heads, length, width]
      - use: of_dtype(['cache_kv', 'bias', 'src_mask', 'out_shift', 'out_smooth'], [cache_kv, bias, src_mask, out_shift, out_smooth], real)
      - use: held_elements(['bias', 'qkv_out_scale'], [bias, qkv_out_scale], x.shape[1])
      - use: held_elements(['out_shift', 'out_smooth'], [out_shift, out_smooth], features)
      - use: of_rank('src_mask', src_mask, [4])
      - use: of_rank('beam_cache_offset', beam_cache_offset, [3])
      - use: one_for_each('sequence_lengths', sequence_lengths, x.shape[0])
    outputs:
      out: {shape: "[x.shape[0], features]", dtype: int8 if out_scale > 0 else real}
      cache_kv_out: {shape: cache_kv.shape, dtype: real}
      beam_cache_offset_out: {when: beam_cache_offset is not None, shape: beam_cache_offset.shape, dtype: int32}
    flops: 4 * out.numel * cache_kv.shape[3]
    examples:
      - given: {x: "float16[b, 16]", cache_kv: "float16[2, b, 2, n, 2]", seq_len: 1, rotary_emb_dims: 0}
        gives: ["float16[b, 8]", "float16[2, b, 2, n, 2]", null]

  block_multihead_attention:
    doc: >-
      Attention of sequences that lie end to end, some being read and some decoded, with caches of
      [blocks, heads, block_size, width]. block_tables lists the blocks of each sequence.
    aliases: [block_multihead_attention_]
    types: {C: [half_floats, uint8]}
    inputs:
      qkv: [half_floats, int32]
      key_cache: C
      value_cache: C
      seq_lens_encoder: int32
      seq_lens_decoder: int32
      seq_lens_this_time: int32
      padding_offsets: int32
      cum_offsets: int32
      cu_seqlens_q: int32
      cu_seqlens_k: int32
      block_tables: int32
      pre_key_cache: *parameter
      pre_value_cache: *parameter
      rope_emb: *factors
      mask: *parameter
      tgt_mask: *parameter
      cache_k_quant_scales: *factors
      cache_v_quant_scales: *factors
      cache_k_dequant_scales: *factors
      cache_v_dequant_scales: *factors
      qkv_out_scale: *factors
      qkv_bias: *parameter
      out_shift: *parameter
      out_smooth: *parameter
      max_enc_len_this_time: *counts
      max_dec_len_this_time: *counts
    attrs:
      max_seq_len: int
      block_size: int
      use_neox_style: bool
      dynamic_cachekv_quant: {type: bool, default: false}
      quant_round_type: {type: int, default: 1}
      quant_max_bound: {type: float, default: 127.0}
      quant_min_bound: {type: float, default: -127.0}
      out_scale: {type: float, default: -1.0}
      compute_dtype: *compute_dtype
      rope_theta: {type: float, default: 10000.0}
    let:
      features: query_heads(qkv, key_cache.shape[1], key_cache.shape[3]) * key_cache.shape[3]
    require:
      - use: of_rank('qkv', qkv, [2])
      - use: of_rank('key_cache', key_cache, [4])
      - use: shaped_as('key_cache', key_cache, with_size(key_cache.shape, 2, block_size))
      - use: shaped_as('value_cache', value_cache, key_cache.shape)
      - use: of_rank('block_tables', block_tables, [2])
      - use: sequence_count(cu_seqlens_q, cu_seqlens_k)
      - use: given_together('pre_key_cache and pre_value_cache', [pre_key_cache, pre_value_cache])
      - use: held_elements(['qkv_bias', 'qkv_out_scale'], [qkv_bias, qkv_out_scale], qkv.shape[1])
      - use: held_elements(['out_shift', 'out_smooth'], [out_shift, out_smooth], features)
    outputs:
      fmha_out: {shape: "[qkv.shape[0], features]", dtype: "quantized_dtype(computing_dtype(qkv, compute_dtype), out_scale, quant_max_bound)"}
      qkv_out: {shape: qkv.shape, dtype: qkv.dtype}
      key_cache_out: {shape: key_cache.shape, dtype: C}
      value_cache_out: {shape: key_cache.shape, dtype: C}
    flops: 4 * fmha_out.numel * block_tables.shape[1] * block_size
    examples:
      - given:
          {qkv: "float16[n, 16]", key_cache: "float16[5, 2, 4, 2]", value_cache: "float16[5, 2, 4, 2]",
           seq_lens_encoder: "int32[2]", seq_lens_decoder: "int32[2]", seq_lens_this_time: "int32[2]",
           padding_offsets: "int32[n]", cum_offsets: "int32[2]", cu_seqlens_q: "int32[3]", cu_seqlens_k: "int32[3]",
           block_tables: "int32[2, 2]", max_seq_len: 8, block_size: 4, use_neox_style: false}
        gives: ["float16[n, 8]", "float16[n, 16]", "float16[5, 2, 4, 2]", "float16[5, 2, 4, 2]"]

  blha_get_max_len:
    doc: The greatest of each list of lengths, among as many as the first axis of batch_size is long.
    inputs: {seq_lens_encoder: int32, seq_lens_decoder: int32, batch_size: runnable}
    require:
      - id: batch-size
        that: batch_size.rank >= 1 and batch_size.shape[0] <= min(seq_lens_encoder.numel, seq_lens_decoder.numel)
        else: "{seq_lens_encoder.shape} and {seq_lens_decoder.shape} must hold a length for each row of {batch_size.shape}"
    outputs:
      max_enc_len_this_time: {shape: "[1]", dtype: int32}
      max_dec_len_this_time: {shape: "[1]", dtype: int32}
    examples:
      - {given: {seq_lens_encoder: "int32[4]", seq_lens_decoder: "int32[4]", batch_size: "int32[4]"}, gives: ["int32[1]", "int32[1]"]}
