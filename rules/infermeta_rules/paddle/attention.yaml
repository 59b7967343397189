format: 1
dialect: paddle

# Attention over batches of one length. The scores are [batch, heads, queries, keys]. Dropout is checked, but not run.
helpers:
  attention_operands(q, k, v, rank):
    doc: They end in [length, heads, width]. Neighbouring heads of q may share one of k and v.
    require:
      - id: rank
        that: q.rank == rank and k.rank == rank and v.rank == rank
        else: queries, keys and values must have {rank} axes, but are {q.shape}, {k.shape} and {v.shape}
      - id: batch-size
        that: q.shape[:-3] == k.shape[:-3]
        else: the queries are {q.shape}, but the keys {k.shape}
      - id: head-width
        that: q.shape[-1] == k.shape[-1]
        else: a query has {q.shape[-1]} elements, but a key {k.shape[-1]}
      - id: value-for-each-key
        that: k.shape[:-1] == v.shape[:-1]
        else: the keys are {k.shape}, but the values {v.shape}
      - id: heads
        that: k.shape[-2] >= 1 and q.shape[-2] % k.shape[-2] == 0
        else: "{q.shape[-2]} heads of queries cannot share {k.shape[-2]} heads of keys"

  score_bias(name, bias, scores):
    require:
      - id: bias-shape
        when: bias is not None
        that: bias.rank >= 2 and bias.shape[-1] == scores[-1]
        else: "{name} is {bias.shape}, but needs rows of {scores[-1]} keys"
      - use: spreads_to([] if bias is None else bias.shape, scores)

  key_leads(scores):
    doc: For each score, how far the key is ahead of the query.
    return: prim.iota_along(scores, 3) - prim.iota_along(scores, 2)

  beyond_lengths(scores, query_lengths, key_lengths):
    return: "[prim.iota_along(scores, at) >= along_axis(prim.cast(lengths, int64), 0, 4) for at, lengths in [[2, query_lengths], [3, key_lengths]]]"

  rounded_up(size, step):
    return: ceil_div(size, step) * step

  log_totals(scores, rows):
    doc: The logsumexp of each row, or inf if all of it is hidden, with zeros after them up to so many rows.
    let:
      greatest: prim.stop_gradient(prim.reduce(scores, [3], 'max', True))
      top: prim.where(greatest == -inf, 0, greatest)
      total: prim.reduce(prim.exp(scores - top), [3], 'sum', True)
      logs: prim.where(total == 0, inf, prim.log(prim.where(total == 0, 1, total)) + top)
    return: prim.border(prim.cast(prim.reshape(logs, scores.shape[:3]), float32), 0, [0, 0, 0], [0, 0, rows - scores.shape[2]])

  without_dropout(x, p, is_test):
    return: x if is_test or p == 0 else unsupported('attention is not run with dropout')

  packed_part(qkv, part):
    doc: Of [..., groups + 2, heads, width], the queries (0), the keys (1) or the values (2).
    let:
      groups: qkv.shape[-3] - 2
      count: groups if part == 0 else 1
    require:
      - id: packed-parts
        that: qkv.rank >= 3 and groups >= 1
        else: "{qkv.shape} must hold queries, keys and values on the third axis from its end"
    return: >-
      prim.reshape(prim.narrow(qkv, -3, 0 if part == 0 else groups + part - 1, count),
                   qkv.shape[:-3] + [count * qkv.shape[-2], qkv.shape[-1]])

  row_ranges(indices, scores, causal):
    require:
      - use: of_rank('startend_row_indices', indices, [4])
      - id: row-indices
        that: >-
          indices.shape[0] == scores[0] and indices.shape[2] == scores[3]
          and indices.shape[1] >= 1 and scores[1] % indices.shape[1] == 0
          and (indices.shape[3] == 2 or indices.shape[3] == (1 if causal else 4))
        else: startend_row_indices is {indices.shape}, which does not give {1 if causal else 4} or 2 rows for each key of {scores}

  in_row_ranges(indices, scores, causal):
    doc: >-
      The scores that FlashMask hides. Each key has a range of queries below the diagonal and, unless causal, one above.
      The short form leaves out the end of the first and the start of the second.
    let:
      bounds: prim.swap_axes(repeated_heads(prim.cast(indices, int64), scores[1]))
      row: prim.iota_along(scores, 2)
      count: indices.shape[3]
      is_long: count > (1 if causal else 2)
      below: (row >= prim.narrow(bounds, 2, 0, 1)) & (row < prim.narrow(bounds, 2, min(1, count - 1), 1) + (0 if is_long else 2**40))
      above: (row >= prim.narrow(bounds, 2, count - 2, 1) - (0 if is_long else 2**40)) & (row < prim.narrow(bounds, 2, count - 1, 1))
    return: "[below] if causal else [below, above]"

templates:
  # An heir has q, k and v of [batch, length, heads, width], and may set the lets from `gain` to `hidden`.
  attending:
    types: {T: half_floats}
    let:
      rank: "4"
      scores: "[q.shape[0], q.shape[2], q.shape[1], k.shape[1]]"
      # Measured from the diagonal that ends at the last query and the last key.
      lead: key_leads(scores) - (scores[3] - scores[2])
      gain: None
      cap: "0.0"
      added: None
      hidden: "[lead > 0] if causal else []"
      steps: >-
        attention(prim.swap_axes(q, 1, 2), prim.swap_axes(k, 1, 2), prim.swap_axes(v, 1, 2), gain, cap, added, hidden, None, None)
      attended: prim.cast(prim.swap_axes(steps[0], 1, 2), T)
      attended_shape: q.shape[:-1] + v.shape[-1:]
    require:
      - use: attention_operands(q, k, v, rank)
      - use: scores
    flops: attention_flops(q.shape[:-1] + scores[3:], q.shape[-1], v.shape[-1])

  flash_results:
    extends: attending
    let:
      padded_scores: scores[:2] + [rounded_up(size, 128) for size in scores[2:]]
    require:
      - use: dropout_settings(dropout, None)
      - use: shaped_as('fixed_seed_offset', fixed_seed_offset, [2])
    outputs:
      out: {shape: attended_shape, dtype: T}
      softmax: {shape: "padded_scores if return_softmax else [0]", dtype: T}
      softmax_lse: {shape: "padded_scores[:3]", dtype: float32}
      seed_offset: {shape: "[2]", dtype: int64}

  flash_attending:
    extends: flash_results
    attrs:
      dropout: {type: float, default: 0.0}
      causal: {type: bool, default: false}
      return_softmax: {type: bool, default: false}
      is_test: {type: bool, default: false}
      rng_name: {type: str, default: ""}
    compute:
      out: without_dropout(attended, dropout, is_test)
      softmax: unsupported('softmax holds the tiles of one GPU kernel') if return_softmax else prim.full([0], 0, T)
      softmax_lse: log_totals(steps[3], padded_scores[2])
      seed_offset: prim.full([2], 0, int64) if fixed_seed_offset is None else fixed_seed_offset

  # The third generation of the kernels. An heir has `descales`, one for each sequence and each head of k.
  flash_v3_settings:
    extends: attending
    types: {T: [half_floats, float8_e4m3fn]}
    let:
      result_dtype: bfloat16 if T == float8_e4m3fn else T
    require:
      - id: descale-shape
        for: part in descales
        when: part is not None
        that: part.shape == [scores[0], k.shape[-2]]
        else: a descale is {part.shape}, but must be {[scores[0], k.shape[-2]]}
      - use: shaped_as('qv', qv, attended_shape)

ops:
  flash_attn:
    extends: flash_attending
    doc: >-
      Scaled dot-product attention of [batch, length, heads, width], with a mask that is added to the scores. causal
      lines the last query up with the last key. softmax_lse is each row's logsumexp, padded to a multiple of 128 rows.
    inputs:
      q: T
      k: T
      v: T
      fixed_seed_offset: {type: int64, optional: true}
      attn_mask: {type: T, optional: true}
    let: {added: attn_mask}
    require: &masked
      - use: score_bias('attn_mask', attn_mask, scores)
      - id: causal-or-mask
        that: attn_mask is None or not causal
        else: attn_mask cannot be given along with causal
    examples:
      - given: {q: "float16[b, 3, 4, 8]", k: "float16[b, n, 2, 8]", v: "float16[b, n, 2, 8]", causal: true}
        gives: ["float16[b, 3, 4, 8]", "float16[0]", "float32[b, 4, 128]", "int64[2]"]
      - {given: {q: "float16[1, 3, 3, 8]", k: "float16[1, 3, 2, 8]", v: "float16[1, 3, 2, 8]"}, breaks: heads}
      - {given: {q: "float32[1, 3, 2, 8]", k: "float32[1, 3, 2, 8]", v: "float32[1, 3, 2, 8]"}, breaks: dtype}

  flash_attn_qkvpacked:
    extends: flash_attending
    doc: flash_attn of one tensor, [batch, length, groups + 2, heads, width], whose last two groups are the keys and the values.
    inputs:
      qkv: T
      fixed_seed_offset: {type: int64, optional: true}
      attn_mask: {type: T, optional: true}
    let: {q: "packed_part(qkv, 0)", k: "packed_part(qkv, 1)", v: "packed_part(qkv, 2)", added: attn_mask}
    require: *masked
    examples:
      - {given: {qkv: "float16[b, 3, 4, 2, 8]"}, gives: ["float16[b, 3, 4, 8]", "float16[0]", "float32[b, 4, 128]", "int64[2]"]}

  flashmask_attention:
    extends: flash_attending
    doc: flash_attn whose mask lists, for each key, the ranges of queries that do not see it.
    inputs:
      q: T
      k: T
      v: T
      startend_row_indices: int32
      fixed_seed_offset: {type: int64, optional: true}
    let:
      hidden: ([lead > 0] if causal else []) + in_row_ranges(startend_row_indices, scores, causal)
    require:
      - use: row_ranges(startend_row_indices, scores, causal)
    examples:
      - given: {q: "float16[b, 3, 2, 8]", k: "float16[b, 3, 2, 8]", v: "float16[b, 3, 2, 8]", startend_row_indices: "int32[b, 1, 3, 2]"}
        gives: ["float16[b, 3, 2, 8]", "float16[0]", "float32[b, 2, 128]", "int64[2]"]

  flashmask_attention_v2:
    extends: attending
    doc: flashmask_attention with a scale of its own, and a mask whose zeros hide blocks of 128 by 128 scores.
    inputs:
      q: T
      k: T
      v: T
      startend_row_indices: int32
      block_mask: {type: int32, optional: true}
    attrs:
      softmax_scale: float
      is_causal: {type: bool, as: causal}
    let:
      gain: softmax_scale
      blocks: "[prim.iota(size) // 128 for size in scores[2:]]"
      shown: prim.take(prim.take(repeated_heads(block_mask, scores[1]), blocks[0], 2), blocks[1], 3)
      hidden: >-
        ([lead > 0] if causal else []) + in_row_ranges(startend_row_indices, scores, causal)
        + ([] if block_mask is None else [shown == 0])
    require:
      - use: row_ranges(startend_row_indices, scores, causal)
      - use: shaped_as('block_mask', block_mask, startend_row_indices.shape[:2] + [ceil_div(size, 128) for size in scores[2:]])
    outputs:
      out: {shape: attended_shape, dtype: T}
      softmax_lse: {shape: "scores[:3]", dtype: float32}
    compute: &with_totals {out: attended, softmax_lse: "log_totals(steps[3], scores[2])"}
    examples:
      - given:
          {q: "float16[b, 3, 2, 8]", k: "float16[b, 3, 2, 8]", v: "float16[b, 3, 2, 8]",
           startend_row_indices: "int32[b, 1, 3, 1]", softmax_scale: 0.5, is_causal: true}
        gives: ["float16[b, 3, 2, 8]", "float32[b, 2, 3]"]

  flash_attn_v3:
    extends: flash_v3_settings
    doc: >-
      flash_attn with a scale, a soft cap, and a window of keys around the diagonal whose sides are open where they are
      below 0. It is not run with float8 or with q_v_.
    inputs:
      q: T
      k: T
      v: T
      q_v_: {type: T, optional: true, as: qv}
      q_descale_: {type: float32, optional: true}
      k_descale_: {type: float32, optional: true}
      v_descale_: {type: float32, optional: true}
    attrs:
      {softmax_scale: float, is_causal: bool, window_size_left: int, window_size_right: int, softcap: float,
       num_splits: int, manual_set_pack_gqa: bool, pack_gqa_: bool, sm_margin: int}
    let:
      causal: is_causal
      descales: "[q_descale_, k_descale_, v_descale_]"
      gain: softmax_scale if T in half_floats and qv is None else unsupported('it is not run with float8 or with q_v_')
      cap: softcap
      right: 0 if causal else window_size_right
      hidden: ([lead > right] if right >= 0 else []) + ([lead < -window_size_left] if window_size_left >= 0 else [])
    outputs:
      out: {shape: attended_shape, dtype: result_dtype}
      softmax_lse: {shape: "scores[:3]", dtype: float32}
    compute: *with_totals
    examples:
      - given:
          {q: "float16[b, 3, 2, 8]", k: "float16[b, n, 1, 8]", v: "float16[b, n, 1, 4]", softmax_scale: 0.5, is_causal: true,
           window_size_left: 2, window_size_right: -1, softcap: 0, num_splits: 1, manual_set_pack_gqa: false,
           pack_gqa_: false, sm_margin: 0}
        gives: ["float16[b, 3, 2, 4]", "float32[b, 2, 3]"]

  memory_efficient_attention:
    extends: attending
    doc: >-
      Attention of [batch, length, heads, width] with a bias, and a scale that is the usual one where it is below 0.
      causal lines the first query up with the first key. It is not run with offsets, lengths or diagonals.
    types: {T: scale_floats}
    inputs:
      query: {type: T, as: q}
      key: {type: T, as: k}
      value: {type: T, as: v}
      bias: {type: T, optional: true}
      cu_seqlens_q: {type: int32, optional: true}
      cu_seqlens_k: {type: int32, optional: true}
      causal_diagonal: {type: int32, optional: true}
      seqlen_k: {type: int32, optional: true}
    attrs: {max_seqlen_q: int, max_seqlen_k: int, causal: bool, dropout_p: float, scale: float, is_test: bool}
    operands: [query, key, value, bias, cu_seqlens_q, cu_seqlens_k, causal_diagonal, seqlen_k, max_seqlen_q, max_seqlen_k]
    let:
      is_plain: cu_seqlens_q is None and causal_diagonal is None and seqlen_k is None
      gain: None if scale < 0 else scale
      added: bias if is_plain else unsupported('it is not run with offsets, lengths or diagonals')
      hidden: "[key_leads(scores) > 0] if causal else []"
      sequences: scores[0] if cu_seqlens_q is None else sequence_count(cu_seqlens_q, cu_seqlens_k)
      rows: 0 if is_test else rounded_up(scores[2] if cu_seqlens_q is None or max_seqlen_q < 0 else max_seqlen_q, 32)
    require:
      - use: shaped_as('key', k, with_size(k.shape, 2, q.shape[2]))
      - use: dropout_settings(dropout_p, None)
      - use: score_bias('bias', bias, scores)
      - use: given_together('cu_seqlens_q and cu_seqlens_k', [cu_seqlens_q, cu_seqlens_k])
      - use: shaped_as('causal_diagonal', causal_diagonal, [sequences])
      - use: shaped_as('seqlen_k', seqlen_k, [sequences])
    outputs:
      output: {shape: attended_shape, dtype: T}
      logsumexp: {shape: "[sequences, scores[1], rows]", dtype: float32}
      seed_and_offset: {shape: "[2]", dtype: int64}
    compute:
      output: without_dropout(attended, dropout_p, is_test)
      logsumexp: prim.full(logsumexp.shape, 0, float32) if is_test else log_totals(steps[3], rows)
      seed_and_offset: prim.full([2], 0, int64)
    examples:
      - given:
          {query: "float32[b, 3, 2, 4]", key: "float32[b, n, 2, 4]", value: "float32[b, n, 2, 2]", max_seqlen_q: -1,
           max_seqlen_k: -1, causal: true, dropout_p: 0, scale: -1, is_test: false}
        gives: ["float32[b, 3, 2, 2]", "float32[b, 2, 32]", "int64[2]"]

  variable_length_memory_efficient_attention:
    extends: attending
    doc: >-
      Attention of padded sequences, [batch, heads, length, width], with zeros for the queries past each one's end. With
      causal, query i sees the keys up to i + pre_cache_length. The mask may be larger than the scores.
    types: {T: scale_floats}
    inputs:
      query: T
      key: T
      value: T
      seq_lens: int32
      kv_seq_lens: int32
      mask: {type: T, optional: true}
    attrs: {scale: float, causal: bool, pre_cache_length: int}
    let:
      q: prim.swap_axes(query, 1, 2)
      k: prim.swap_axes(key, 1, 2)
      v: prim.swap_axes(value, 1, 2)
      gain: scale
      added: None if mask is None else prim.narrow(prim.narrow(mask, 2, 0, scores[2]), 3, 0, scores[3])
      hidden: beyond_lengths(scores, seq_lens, kv_seq_lens) + ([key_leads(scores) > pre_cache_length] if causal else [])
    require:
      - use: one_for_each('seq_lens', seq_lens, scores[0])
      - use: one_for_each('kv_seq_lens', kv_seq_lens, scores[0])
      - id: mask-shape
        when: mask is not None
        that: mask.rank == 4 and mask.shape[2] >= scores[2] and mask.shape[3] >= scores[3]
        else: the mask is {mask.shape}, which does not cover scores of {scores}
      - use: spreads_to([] if mask is None else mask.shape[:2], scores[:2])
    outputs:
      out: {shape: "scores[:3] + v.shape[3:]", dtype: T}
    compute: {out: "prim.cast(steps[0], T)"}
    examples:
      - given:
          {query: "float32[b, 2, 3, 4]", key: "float32[b, 1, n, 4]", value: "float32[b, 1, n, 2]", seq_lens: "int32[b]",
           kv_seq_lens: "int32[b]", scale: 0.5, causal: false, pre_cache_length: 0}
        gives: ["float32[b, 2, 3, 2]"]

  fused_dot_product_attention:
    extends: attending
    doc: >-
      cuDNN's attention of [batch, length, heads, width], with a bias that is added before or after the scale. The offsets
      tell the lengths for a padding mask. softmax_out is each row's logsumexp.
    inputs:
      q: T
      k: T
      v: T
      bias: {type: T, optional: true}
      cu_seqlen_q: {type: int32, optional: true}
      cu_seqlen_kv: {type: int32, optional: true}
    attrs:
      scaling_factor: float
      dropout_probability: float
      is_training: {type: bool, default: false}
      mask_type_str: {type: str, default: none, choices: [none, causal, padding, padding_causal]}
      bias_type_str: {type: str, default: none, choices: [none, pre_scale_bias, post_scale_bias]}
    let:
      causal: mask_type_str in ['causal', 'padding_causal']
      padded: mask_type_str in ['padding', 'padding_causal']
      lengths: "[prim.narrow(ends, 0, 1, scores[0]) - prim.narrow(ends, 0, 0, scores[0]) for ends in [cu_seqlen_q, cu_seqlen_kv]]"
      gain: scaling_factor
      added: None if bias_type_str == 'none' else widened(bias) * (scaling_factor if bias_type_str == 'pre_scale_bias' else 1.0)
      hidden: >-
        (beyond_lengths(scores, lengths[0], lengths[1]) if padded else [])
        + ([key_leads(scores) > 0] if causal else [])
    require:
      - use: dropout_settings(dropout_probability, None)
      - id: needed
        that: (bias is not None or bias_type_str == 'none') and (not padded or (cu_seqlen_q is not None and cu_seqlen_kv is not None))
        else: a bias type needs a bias, and a padding mask both offsets
      - use: score_bias('bias', bias, scores)
      - use: shaped_as('cu_seqlen_q', cu_seqlen_q, [scores[0] + 1])
      - use: shaped_as('cu_seqlen_kv', cu_seqlen_kv, [scores[0] + 1])
    outputs:
      out: {shape: attended_shape, dtype: T}
      softmax_out: {shape: "scores[:3] + [1]", dtype: float32}
      rng_state: {shape: "[2]", dtype: int64}
    compute:
      out: without_dropout(attended, dropout_probability, not is_training)
      softmax_out: prim.reshape(log_totals(steps[3], scores[2]), softmax_out.shape)
      rng_state: prim.full([2], 0, int64)
    examples:
      - given: {q: "float16[b, 3, 2, 8]", k: "float16[b, n, 2, 8]", v: "float16[b, n, 2, 8]", scaling_factor: 0.5, dropout_probability: 0}
        gives: ["float16[b, 3, 2, 8]", "float32[b, 2, 3, 1]", "int64[2]"]

  calc_reduced_attn_scores:
    extends: attending
    doc: The attention that each key gets from all queries together, by the softmax_lse that flash_attn gave.
    inputs: {q: T, k: T, softmax_lse: float32}
    let:
      v: k
      causal: "False"
      totals: prim.reshape(prim.narrow(softmax_lse, 2, 0, scores[2]), scores[:3] + [1])
    require:
      - id: lse-shape
        that: softmax_lse.rank == 3 and softmax_lse.shape[:2] == scores[:2] and softmax_lse.shape[2] >= scores[2]
        else: softmax_lse is {softmax_lse.shape}, which does not cover the rows of {scores}
    outputs:
      reduced_scores: {shape: "with_size(scores, 2, 1)", dtype: float32}
    compute:
      reduced_scores: prim.reduce(prim.exp(steps[1] - totals), [2], 'sum', True)
    flops: attention_flops(scores, q.shape[3], 0)
    examples:
      - {given: {q: "float16[b, 3, 2, 8]", k: "float16[b, n, 2, 8]", softmax_lse: "float32[b, 2, 4]"}, gives: ["float32[b, 2, 1, n]"]}

backward:
  flash_attn_grad:
    takes: [q, k, v, out, softmax_lse, seed_offset, attn_mask, out_grad]
    gives: [q_grad, k_grad, v_grad]
    let: {fixed_seed_offset: seed_offset}

  flash_attn_qkvpacked_grad:
    takes: [qkv, out, softmax_lse, seed_offset, attn_mask, out_grad]
    gives: [qkv_grad]
    let: {fixed_seed_offset: seed_offset}

  flashmask_attention_grad:
    takes: [q, k, v, startend_row_indices, out, softmax_lse, seed_offset, out_grad]
    gives: [q_grad, k_grad, v_grad]
    let: {fixed_seed_offset: seed_offset}

  flash_attn_v3_grad:
    takes: [q, k, v, out, softmax_lse, out_grad]
    gives: [q_grad, k_grad, v_grad]
    let:
      {q_v_: None, qv: None, q_descale_: None, k_descale_: None, v_descale_: None, num_splits: "1",
       manual_set_pack_gqa: "False", pack_gqa_: "False"}

  memory_efficient_attention_grad:
    takes: [query, key, value, bias, cu_seqlens_q, cu_seqlens_k, output, logsumexp, seed_and_offset, output_grad,
            max_seqlen_q, max_seqlen_k]
    gives: [query_grad, key_grad, value_grad, bias_grad]
    let: {causal_diagonal: None, seqlen_k: None, is_test: "False"}

  fused_dot_product_attention_grad:
    takes: [q, k, v, bias, cu_seqlen_q, cu_seqlen_kv, out, softmax_out, rng_state, out_grad]
    gives: [q_grad, k_grad, v_grad, bias_grad]
    let: {is_training: "True"}
