format: 1
dialect: paddle

# Attention of sequences that lie end to end, as [tokens, heads, width], and under a sparse pattern. None of it is run.
helpers:
  sequence_count(query_offsets, key_offsets):
    require:
      - id: offsets
        that: query_offsets.rank == 1 and query_offsets.shape[0] >= 1 and key_offsets.shape == query_offsets.shape
        else: queries and keys need one offset for each sequence and one more, not {query_offsets.shape} and {key_offsets.shape}
    return: query_offsets.shape[0] - 1

templates:
  flash_end_to_end:
    extends: flash_results
    attrs:
      max_seqlen_q: int
      max_seqlen_k: int
      scale: float
      dropout: {type: float, default: 0.0}
      causal: {type: bool, default: false}
      return_softmax: {type: bool, default: false}
      is_test: {type: bool, default: false}
      rng_name: {type: str, default: ""}
    let:
      rank: "3"
      # As if all sequences were as long as the longest.
      scores: &longest "[sequence_count(cu_seqlens_q, cu_seqlens_k), q.shape[1]] + valid_shape([max_seqlen_q, max_seqlen_k])"
    require:
      - use: score_bias('attn_mask', attn_mask, scores)

ops:
  flash_attn_unpadded:
    extends: flash_end_to_end
    doc: flash_attn of sequences that lie end to end. The offsets tell where each starts.
    inputs:
      q: T
      k: T
      v: T
      cu_seqlens_q: int32
      cu_seqlens_k: int32
      fixed_seed_offset: {type: int64, optional: true}
      attn_mask: {type: T, optional: true}
    operands: [q, k, v, cu_seqlens_q, cu_seqlens_k, fixed_seed_offset, attn_mask, max_seqlen_q, max_seqlen_k]
    examples:
      - given:
          {q: "float16[n, 4, 8]", k: "float16[m, 2, 8]", v: "float16[m, 2, 8]", cu_seqlens_q: "int32[3]",
           cu_seqlens_k: "int32[3]", max_seqlen_q: 5, max_seqlen_k: 5, scale: 0.5}
        gives: ["float16[n, 4, 8]", "float16[0]", "float32[2, 4, 128]", "int64[2]"]

  flash_attn_varlen_qkvpacked:
    extends: flash_end_to_end
    doc: flash_attn_unpadded of one tensor, [tokens, groups + 2, heads, width].
    inputs:
      qkv: T
      cu_seqlens_q: int32
      cu_seqlens_k: int32
      fixed_seed_offset: {type: int64, optional: true}
      attn_mask: {type: T, optional: true}
    attrs:
      varlen_padded: {type: bool, default: true}
    operands: [qkv, cu_seqlens_q, cu_seqlens_k, fixed_seed_offset, attn_mask, max_seqlen_q, max_seqlen_k]
    let: {q: "packed_part(qkv, 0)", k: "packed_part(qkv, 1)", v: "packed_part(qkv, 2)"}
    examples:
      - given: {qkv: "float16[n, 4, 2, 8]", cu_seqlens_q: "int32[3]", cu_seqlens_k: "int32[3]", max_seqlen_q: 5, max_seqlen_k: 5, scale: 0.5}
        gives: ["float16[n, 4, 8]", "float16[0]", "float32[2, 4, 128]", "int64[2]"]

  flash_attn_v3_varlen:
    extends: flash_v3_settings
    doc: flash_attn_v3 of sequences that lie end to end. seqused_q and seqused_k may cut each one short.
    inputs:
      q: T
      k: T
      v: T
      cu_seqlens_q: int32
      cu_seqlens_k: int32
      seqused_q: {type: int32, optional: true}
      seqused_k: {type: int32, optional: true}
      qv: {type: T, optional: true}
      q_descale: {type: float32, optional: true}
      k_descale: {type: float32, optional: true}
      v_descale: {type: float32, optional: true}
    attrs:
      {max_seqlen_q: int, max_seqlen_k: int, softmax_scale: float, causal: bool, window_size_left: int,
       window_size_right: int, softcap: float, num_splits: int, manual_set_pack_gqa: bool, pack_gqa: bool, sm_margin: int}
    operands:
      [q, k, v, cu_seqlens_q, cu_seqlens_k, seqused_q, seqused_k, qv, q_descale, k_descale, v_descale, max_seqlen_q,
       max_seqlen_k]
    let:
      rank: "3"
      scores: *longest
      descales: "[q_descale, k_descale, v_descale]"
    require:
      - use: shaped_as('seqused_q', seqused_q, scores[:1])
      - use: shaped_as('seqused_k', seqused_k, scores[:1])
    outputs:
      out: {shape: attended_shape, dtype: result_dtype}
      softmax_lse: {shape: "[q.shape[1], q.shape[0]]", dtype: float32}
    examples:
      - given:
          {q: "float8_e4m3fn[n, 4, 8]", k: "float8_e4m3fn[m, 2, 8]", v: "float8_e4m3fn[m, 2, 16]", cu_seqlens_q: "int32[3]",
           cu_seqlens_k: "int32[3]", max_seqlen_q: 5, max_seqlen_k: 5, softmax_scale: 0.5, causal: true, window_size_left: -1,
           window_size_right: -1, softcap: 0, num_splits: 1, manual_set_pack_gqa: false, pack_gqa: false, sm_margin: 0}
        gives: ["bfloat16[n, 4, 16]", "float32[4, n]"]

  sparse_attention:
    doc: >-
      Attention of [batch, heads, length, width] in which each head lists the keys of each query, as the offsets and the
      columns of a CSR matrix. It also gives the scores and the weights of those pairs.
    types: {T: [float32, float64]}
    inputs:
      q: T
      k: T
      v: T
      offset: int32
      columns: int32
      key_padding_mask: {type: T, optional: true}
      attn_mask: {type: T, optional: true}
    require:
      - use: of_rank('q', q, [4])
      - use: shaped_as('k', k, q.shape)
      - use: shaped_as('v', v, q.shape)
      - use: shaped_as('offset', offset, q.shape[:2] + [q.shape[2] + 1])
      - use: of_rank('columns', columns, [3])
      - use: shaped_as('columns', columns, q.shape[:2] + columns.shape[2:])
      - use: shaped_as('key_padding_mask', key_padding_mask, [q.shape[0], q.shape[2]])
      - use: shaped_as('attn_mask', attn_mask, [q.shape[2]] * 2)
    outputs:
      out: {shape: q.shape, dtype: T}
      sparse_dot_sdd: {shape: columns.shape, dtype: T}
      softmax: {shape: columns.shape, dtype: T}
    flops: attention_flops(columns.shape, q.shape[3], q.shape[3])
    examples:
      - given: {q: "float32[b, 2, 3, 4]", k: "float32[b, 2, 3, 4]", v: "float32[b, 2, 3, 4]", offset: "int32[b, 2, 4]", columns: "int32[b, 2, m]"}
        gives: ["float32[b, 2, 3, 4]", "float32[b, 2, m]", "float32[b, 2, m]"]

backward:
  flash_attn_unpadded_grad:
    takes: [q, k, v, cu_seqlens_q, cu_seqlens_k, out, softmax_lse, seed_offset, attn_mask, out_grad, max_seqlen_q,
            max_seqlen_k]
    gives: [q_grad, k_grad, v_grad]
    let: {fixed_seed_offset: seed_offset}

  flash_attn_varlen_qkvpacked_grad:
    takes: [qkv, cu_seqlens_q, cu_seqlens_k, out, softmax_lse, seed_offset, attn_mask, out_grad, max_seqlen_q,
            max_seqlen_k]
    gives: [qkv_grad]
    let: {fixed_seed_offset: seed_offset}

  flash_attn_v3_varlen_grad:
    takes: [q, k, v, out, softmax_lse, cu_seqlens_q, cu_seqlens_k, seqused_q, seqused_k, out_grad, max_seqlen_q,
            max_seqlen_k]
    gives: [q_grad, k_grad, v_grad]
    let:
      {qv: None, q_descale: None, k_descale: None, v_descale: None, num_splits: "1", manual_set_pack_gqa: "False",
       pack_gqa: "False"}

  sparse_attention_grad:
    takes: [q, k, v, offset, columns, sparse_dot_sdd, softmax, out_grad]
    gives: [q_grad, k_grad, v_grad]
    let: {key_padding_mask: None, attn_mask: None}
