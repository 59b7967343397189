format: 1
dialect: onnx

ops:
  Attention:
    doc: >-
      Scaled dot-product attention, with masks, a cache of past keys and values, and groups of query heads that share
      a key head. A query that may see no key gives zeros.
    since: 23
    types: {T1: floats, T2: floats}
    inputs:
      Q: T1
      K: T1
      V: T2
      attn_mask: {type: reals_13, optional: true}
      past_key: {type: T1, optional: true}
      past_value: {type: T2, optional: true}
    attrs:
      is_causal: {type: bool, default: false}
      kv_num_heads: {type: int, default: null}
      q_num_heads: {type: int, default: null}
      qk_matmul_output_mode: {type: int, default: 0, choices: [0, 1, 2, 3]}
      scale: {type: float, default: null}
      softcap: {type: float, default: 0.0}
      softmax_precision: {type: int, default: null, choices: [1, 10, 11, 16]}
    let:
      nonpad_kv_seqlen: "None"
      left_window_size: "-1"
      right_window_size: "-1"
      q: head_shape('Q', Q, q_num_heads)
      k: head_shape('K', K, kv_num_heads)
      v: head_shape('V', V, kv_num_heads)
      past: 0 if past_key is None else past_key.shape[2]
      total: past + k[2]
      score_shape: q[:3] + [total]
      keys: by_head(K, k) if past_key is None else prim.concat([past_key, by_head(K, k)], 2)
      values: by_head(V, v) if past_value is None else prim.concat([past_value, by_head(V, v)], 2)
      given_mask: attn_mask if attn_mask.dtype == bool else prim.cast(attn_mask, float64 if T1 == float64 else float32)
      mask: given_mask
      hides: attn_mask is not None and attn_mask.dtype == bool
      valid: along_axis(nonpad_kv_seqlen, 0, 4)
      # How far each key lies after each query, whose first stands at the end of what is cached.
      ahead: prim.iota(total) - prim.iota_along(score_shape, 2) - (past if nonpad_kv_seqlen is None else valid - q[2])
      hidden: >-
        ([ahead > 0] if is_causal else []) + ([ahead > right_window_size] if right_window_size >= 0 else [])
        + ([ahead < -left_window_size] if left_window_size >= 0 else [])
        + ([] if nonpad_kv_seqlen is None else [prim.iota(total) >= valid]) + ([prim.invert(mask)] if hides else [])
      stages: >-
        attention(by_head(Q, q), keys, values, scale, softcap, None if attn_mask is None or hides else mask, hidden, None,
                  float64 if softmax_precision == 11 else None)
    require:
      - id: rank
        that: Q.rank in [3, 4] and K.rank == Q.rank and V.rank == Q.rank
        else: Q, K and V must all be 3-D or all 4-D, not {Q.shape}, {K.shape} and {V.shape}
      - id: batch
        that: q[0] == k[0]
        else: Q has a batch of {q[0]}, and K one of {k[0]}
      - id: head-size
        that: q[3] == k[3]
        else: a head of Q has a width of {q[3]}, and one of K a width of {k[3]}
      - id: keys-and-values
        that: k[:3] == v[:3]
        else: K and V must agree in batch, heads and length, but have {k[:3]} and {v[:3]}
      - id: head-groups
        that: k[1] >= 1 and q[1] % k[1] == 0
        else: "{q[1]} query heads cannot be dealt to {k[1]} key heads"
      - id: past
        that: past_value is None if past_key is None else past_value is not None and past_key.rank == 4
        else: past_key and past_value must be given together, and be 4-D
      - use: shaped_as('past_key', past_key, with_size(k, 2, past))
      - use: shaped_as('past_value', past_value, with_size(v, 2, past))
      - id: mask-length
        when: attn_mask is not None and attn_mask.rank >= 1
        that: attn_mask.shape[-1] in [1, total]
        else: the mask is {attn_mask.shape}, but there are {total} keys
      - use: None if attn_mask is None else spreads_to(attn_mask.shape[:-1], q[:3])
    outputs:
      Y:
        shape: "[q[0], q[2], q[1] * v[3]] if Q.rank == 3 else q[:3] + [v[3]]"
        dtype: T1
      present_key: {shape: "with_size(k, 2, total)", dtype: T1}
      present_value: {shape: "with_size(v, 2, total)", dtype: T2}
      qk_matmul_output: {shape: score_shape, dtype: T1}
    compute:
      Y: prim.cast(packed_heads(stages[0]) if Q.rank == 3 else stages[0], T1)
      present_key: keys
      present_value: values
      qk_matmul_output: prim.cast(stages[qk_matmul_output_mode + 1], T1)
    flops: attention_flops(score_shape, q[3], v[3])
    variants:
      - since: 24
        inputs: {nonpad_kv_seqlen: {type: int64, optional: true}}
        let:
          nonpad_kv_seqlen: null
          # The keys beyond a short mask are hidden.
          mask: >-
            given_mask if given_mask.rank == 0
            else prim.border(given_mask, False if given_mask.dtype == bool else -inf, [0] * given_mask.rank,
                             [0] * (given_mask.rank - 1) + [total - given_mask.shape[-1]])
        require:
          - id: mask-length
            when: attn_mask is not None and attn_mask.rank >= 1
            that: attn_mask.shape[-1] <= total
            else: the mask is {attn_mask.shape}, but there are only {total} keys
          - id: two-caches
            that: nonpad_kv_seqlen is None or past_key is None
            else: nonpad_kv_seqlen is for a cache that is kept outside, so it cannot go with past_key
          - use: shaped_as('nonpad_kv_seqlen', nonpad_kv_seqlen, [q[0]])
      - since: 25
        attrs: {left_window_size: {type: int, default: -1}, right_window_size: {type: int, default: -1}}
        let: {left_window_size: null, right_window_size: null}
        require:
          - id: window
            that: left_window_size >= -1 and right_window_size >= -1
            else: the window sizes are {left_window_size} and {right_window_size}, but must be -1 or more
    examples:
      - given:
          {Q: "float32[n, 8, s, 64]", K: "float32[n, 2, s, 64]", V: "float32[n, 2, s, 32]", attn_mask: "bool[s, t]",
           past_key: "float32[n, 2, p, 64]", past_value: "float32[n, 2, p, 32]"}
        gives: ["float32[n, 8, s, 32]", "float32[n, 2, p + s, 64]", "float32[n, 2, p + s, 32]", "float32[n, 8, s, p + s]"]
      - given: {Q: "float16[n, s, 16]", K: "float16[n, t, 8]", V: "float16[n, t, 6]", q_num_heads: 4, kv_num_heads: 2}
        gives: ["float16[n, s, 12]", "float16[n, 2, t, 4]", "float16[n, 2, t, 3]", "float16[n, 4, s, t]"]
      - {given: {Q: "float32[3, 4]", K: "float32[3, 4]", V: "float32[3, 4]"}, breaks: rank}
      - {given: {Q: "float32[1, 3, 4]", K: "float32[1, 3, 4]", V: "float32[1, 3, 4]"}, breaks: heads}
      - {given: {Q: "float32[2, 1, 3, 4]", K: "float32[1, 1, 3, 4]", V: "float32[1, 1, 3, 4]"}, breaks: batch}
      - {given: {Q: "float32[1, 1, 3, 8]", K: "float32[1, 1, 3, 4]", V: "float32[1, 1, 3, 4]"}, breaks: head-size}
      - {given: {Q: "float32[1, 1, 3, 4]", K: "float32[1, 1, 3, 4]", V: "float32[1, 1, 5, 4]"}, breaks: keys-and-values}
      - {given: {Q: "float32[1, 3, 3, 4]", K: "float32[1, 2, 3, 4]", V: "float32[1, 2, 3, 4]"}, breaks: head-groups}
      - given: {Q: "float32[1, 1, 3, 4]", K: "float32[1, 1, 3, 4]", V: "float32[1, 1, 3, 4]", past_key: "float32[1, 1, 2, 4]"}
        breaks: past
      - given: {Q: "float32[1, 1, 3, 4]", K: "float32[1, 1, 3, 4]", V: "float32[1, 1, 3, 4]", attn_mask: "bool[3, 4]"}
        breaks: mask-length
      - given:
          {Q: "float32[1, 1, 3, 4]", K: "float32[1, 1, 3, 4]", V: "float32[1, 1, 3, 4]", past_key: "float32[1, 1, 2, 4]",
           past_value: "float32[1, 1, 2, 4]", nonpad_kv_seqlen: "int64[1]"}
        breaks: two-caches
      - given: {Q: "float32[1, 1, 3, 4]", K: "float32[1, 1, 3, 4]", V: "float32[1, 1, 3, 4]", left_window_size: -2}
        breaks: window

  LinearAttention:
    extends: common.linear_attention
    doc: >-
      Attention as a recurrence: each token may fade a state matrix, writes its key times its value (or the error in
      recalling that) into it, and reads it with its query.
    since: 27
    let:
      v_num_heads: "0"
      key_heads: kv_num_heads
      state_heads: v_num_heads if v_num_heads > 0 else kv_num_heads
    require:
      - id: head-groups
        that: >-
          q_num_heads % kv_num_heads == 0 if v_num_heads == 0
          else v_num_heads > 0 and q_num_heads == kv_num_heads and v_num_heads % kv_num_heads == 0
        else: "{q_num_heads} query heads and {state_heads} value heads cannot share {kv_num_heads} key heads"
    variants:
      - since: 29
        attrs: {v_num_heads: {type: int, default: 0}}
        let: {v_num_heads: null}
        outputs:
          states: {shape: "[q[0], q[2]] + state_shape[1:]", dtype: state_dtype}
        compute:
          states: prim.cast(prim.swap_axes(scanned[2], 0, 1), state_dtype)
    examples:
      - given:
          {query: "float16[n, t, 16]", key: "float16[n, t, 8]", value: "float16[n, t, 6]", past_state: "float32[n, 2, 4, 3]",
           decay: "float16[n, t, 2]", beta: "float16[n, t, 1]", q_num_heads: 4, kv_num_heads: 2}
        gives: ["float16[n, t, 12]", "float32[n, 2, 4, 3]", "float32[n, t, 2, 4, 3]"]
      - given: {query: "float32[1, 2, 4]", key: "float32[1, 3, 4]", value: "float32[1, 2, 4]", q_num_heads: 1, kv_num_heads: 1}
        breaks: rank
      - given: {query: "float32[1, 2, 4]", key: "float32[1, 2, 4]", value: "float32[1, 2, 4]", q_num_heads: 2, kv_num_heads: 1}
        breaks: head-size
      - given: {query: "float32[1, 2, 2]", key: "float32[1, 2, 4]", value: "float32[1, 2, 4]", q_num_heads: 1, kv_num_heads: 2}
        breaks: head-groups
      - given: {query: "float32[1, 2, 4]", key: "float32[1, 2, 4]", value: "float32[1, 2, 4]", q_num_heads: 1, kv_num_heads: 1}
        breaks: decay
      - given:
          {query: "float32[1, 2, 4]", key: "float32[1, 2, 4]", value: "float32[1, 2, 4]", q_num_heads: 1, kv_num_heads: 1,
           update_rule: delta}
        breaks: beta

  RotaryEmbedding:
    doc: >-
      Turns pairs of elements at the front of each head by angles that hang on the token's position. A pair is two
      neighbours when `interleaved`, and otherwise one element from each half.
    since: 23
    types: {T: [float16, bfloat16, float32]}
    inputs: {X: T, cos_cache: T, sin_cache: T, position_ids: {type: int64, optional: true}}
    attrs:
      interleaved: {type: bool, default: false}
      num_heads: {type: int, default: null}
      rotary_embedding_dim: {type: int, default: 0}
    let:
      shape: head_shape('X', X, num_heads)
      width: shape[3] if rotary_embedding_dim == 0 else rotary_embedding_dim
      half: width // 2
      tokens: cos_cache.shape[:2] if position_ids is None else position_ids.shape
      waves: >-
        [cache if position_ids is None else prim.take(cache, from_front_only(position_ids, cache.shape[0]), 0)
         for cache in [cos_cache, sin_cache]]
      whole: rotated(by_head(widened(X), shape), waves[0], waves[1], interleaved)
    require:
      - id: rank
        that: X.rank in [3, 4] and cos_cache.rank == (3 if position_ids is None else 2)
        else: X must be 3-D or 4-D, and the caches 2-D with position_ids or 3-D without, not {X.shape} and {cos_cache.shape}
      - id: rotary-width
        that: 0 <= width <= shape[3] and width % 2 == 0
        else: "{width} elements of a head of {shape[3]} cannot be turned in pairs"
      - use: shaped_as('cos_cache', cos_cache, cos_cache.shape[:-1] + [half])
      - use: shaped_as('sin_cache', sin_cache, cos_cache.shape)
      - id: positions
        that: len(tokens) == 2 and tokens[0] in [1, shape[0]] and tokens[1] == shape[2]
        else: there are positions for {tokens} tokens, but X has {[shape[0], shape[2]]}
      - use: None if position_ids is None else indexable(cos_cache, 0, position_ids)
    data:
      position_ids: {indexes: "cos_cache.shape[0]", min: "0"}
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.cast(packed_heads(whole) if X.rank == 3 else whole, T)
    examples:
      - given: {X: "float32[n, s, 32]", cos_cache: "float32[50, 4]", sin_cache: "float32[50, 4]", position_ids: "int64[n, s]", num_heads: 4}
        gives: ["float32[n, s, 32]"]
      - {given: {X: "float32[1, 2, 3, 4]", cos_cache: "float32[9, 2]", sin_cache: "float32[9, 2]"}, breaks: rank}
      - {given: {X: "float32[1, 2, 3, 5]", cos_cache: "float32[1, 3, 2]", sin_cache: "float32[1, 3, 2]"}, breaks: rotary-width}
      - {given: {X: "float32[1, 2, 3, 4]", cos_cache: "float32[1, 9, 2]", sin_cache: "float32[1, 9, 2]"}, breaks: positions}
