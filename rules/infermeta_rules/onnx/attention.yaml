format: 1
dialect: onnx

# Heads come on an axis of their own, [batch, heads, length, width], or packed, [batch, length, heads * width].
helpers:
  head_shape(name, x, heads):
    doc: The shape of x with an axis for its heads.
    require:
      - id: heads
        when: x.rank == 3
        that: heads is not None and heads >= 1 and x.shape[2] % heads == 0
        else: "{name} is {x.shape}, so it needs a number of heads that divides {x.shape[2]}, not {heads}"
    return: >-
      [unknown] * 4 if not known(x.rank) else [x.shape[0], heads, x.shape[1], x.shape[2] // heads] if x.rank == 3 else x.shape

  by_head(x, shape):
    return: prim.swap_axes(prim.reshape(x, [shape[0], shape[2], shape[1], shape[3]]), 1, 2) if x.rank == 3 else x

  packed_heads(x):
    return: prim.reshape(prim.swap_axes(x, 1, 2), [x.shape[0], x.shape[2], x.shape[1] * x.shape[3]])

  grouped_product(x, y):
    doc: A product for each head of x. Neighbouring heads share one of y, which is not copied for that.
    let:
      rows: prim.reshape(x, y.shape[:2] + [x.shape[1] // y.shape[1] * x.shape[2], x.shape[3]])
    return: prim.reshape(prim.matmul(rows, y), x.shape[:3] + [y.shape[3]])

  repeated_heads(x, heads):
    let:
      spaced: prim.reshape(x, x.shape[:2] + [1] + x.shape[2:])
    return: prim.reshape(prim.expand(spaced, with_size(spaced.shape, 2, heads // x.shape[1])), with_size(x.shape, 1, heads))

  masked_softmax(scores):
    doc: Softmax along the last axis, where a row that is all -inf gives zeros.
    let:
      top: prim.stop_gradient(prim.reduce(scores, [-1], 'max', True))
      raised: prim.exp(scores - prim.where(top == -inf, 0, top))
      total: prim.reduce(raised, [-1], 'sum', True)
    return: raised / prim.where(total == 0, 1, total)

  by_token(x):
    doc: "[batch, heads, length, width] as [length, batch, heads, 1, width]."
    return: prim.reshape(prim.transpose(x, [2, 0, 1, 3]), [x.shape[2]] + with_size(x.shape, 2, 1))

  written_state(state, key, value, decay, rate):
    doc: The [batch, heads, key width, value width] state after one more token.
    let:
      faded: state if decay is None else state * prim.exp(prim.swap_axes(decay))
      update: value if rate is None else rate * (value - prim.matmul(key, faded))
    return: faded + prim.swap_axes(key) * update

  linear_attention_scan(start, queries, keys, values, decays, rates):
    doc: The last state, what each token reads from its state, and that state. The last two have the tokens first.
    let:
      given: "[x for x in [queries, keys, values, decays, rates] if x is not None]"
    return: >-
      loop([[[after, grouped_product(token[0], after), after]
             for after in [written_state(state[0], token[1], token[2], None if decays is None else token[3],
                                         None if rates is None else token[-1])]][0]
            for time in range(queries.shape[2])], state=[start], token=[by_token(x) for x in given])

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
      gain: 1 / sqrt(max(q[3], 1)) if scale is None else scale
      raw: grouped_product(by_head(widened(Q), q), prim.swap_axes(widened(keys))) * gain
      capped: prim.tanh(raw / softcap) * softcap if softcap > 0 else raw
      given_mask: attn_mask if attn_mask.dtype == bool else prim.cast(attn_mask, raw.dtype)
      mask: given_mask
      masked: capped if attn_mask is None else prim.where(mask, capped, -inf) if mask.dtype == bool else capped + mask
      valid: along_axis(nonpad_kv_seqlen, 0, 4)
      # How far each key lies after each query, whose first stands at the end of what is cached.
      ahead: prim.iota(total) - prim.iota_along(score_shape, 2) - (past if nonpad_kv_seqlen is None else valid - q[2])
      hidden: >-
        ([ahead > 0] if is_causal else []) + ([ahead > right_window_size] if right_window_size >= 0 else [])
        + ([ahead < -left_window_size] if left_window_size >= 0 else [])
        + ([] if nonpad_kv_seqlen is None else [prim.iota(total) >= valid])
      scores: prim.where(sum(hidden), -inf, masked) if len(hidden) > 0 else masked
      weights: masked_softmax(prim.cast(scores, float64) if softmax_precision == 11 else scores)
      mixed: grouped_product(prim.cast(weights, raw.dtype), prim.cast(values, raw.dtype))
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
      Y: prim.cast(packed_heads(mixed) if Q.rank == 3 else mixed, T1)
      present_key: keys
      present_value: values
      qk_matmul_output: prim.cast([raw, capped, scores, weights][qk_matmul_output_mode], T1)
    flops: 2 * prod(score_shape) * (q[3] + v[3])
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
    doc: >-
      Attention as a recurrence: each token may fade a state matrix, writes its key times its value (or the error in
      recalling that) into it, and reads it with its query.
    since: 27
    types: {T: [float16, bfloat16, float32], S: [float16, bfloat16, float32]}
    inputs:
      query: T
      key: T
      value: T
      past_state: {type: S, optional: true}
      decay: {type: T, optional: true}
      beta: {type: T, optional: true}
    attrs:
      chunk_size: {type: int, default: 64}
      kv_num_heads: int
      q_num_heads: int
      scale: {type: float, default: 0.0}
      update_rule: {type: str, default: gated_delta, choices: [linear, gated, delta, gated_delta]}
    let:
      v_num_heads: "0"
      state_heads: v_num_heads if v_num_heads > 0 else kv_num_heads
      heads: max(q_num_heads, state_heads)
      q: head_shape('query', query, q_num_heads)
      k: head_shape('key', key, kv_num_heads)
      v: head_shape('value', value, state_heads)
      state_shape: "[q[0], state_heads, k[3], v[3]]"
      state_dtype: T if past_state is None else S
      queries: repeated_heads(by_head(widened(query), q), heads) * (1 / sqrt(k[3]) if scale == 0 else scale)
      keys: repeated_heads(by_head(widened(key), k), state_heads)
      values: by_head(widened(value), v)
      decays: None if decay is None else by_head(widened(decay), v[:3] + [decay.shape[2] // state_heads])
      rates: None if beta is None else by_head(widened(beta), [q[0], beta.shape[2], q[2], 1])
      start: prim.full(state_shape, 0, float32) if past_state is None else widened(past_state)
      scanned: linear_attention_scan(start, queries, keys, values, decays, rates)
    require:
      - id: rank
        for: part in [query, key, value, decay, beta]
        when: part is not None
        that: part.rank == 3 and part.shape[:2] == query.shape[:2]
        else: "{part.shape} must be 3-D, with the batch and the length of the query, {query.shape}"
      - id: head-size
        that: q[3] == k[3] and k[3] >= 1 and v[3] >= 1
        else: the heads of query, key and value are {q[3]}, {k[3]} and {v[3]} wide; the first two must agree, and none be 0
      - id: head-groups
        that: >-
          q_num_heads % kv_num_heads == 0 if v_num_heads == 0
          else v_num_heads > 0 and q_num_heads == kv_num_heads and v_num_heads % kv_num_heads == 0
        else: "{q_num_heads} query heads and {state_heads} value heads cannot share {kv_num_heads} key heads"
      - id: decay
        that: >-
          decay is None if update_rule in ['linear', 'delta']
          else decay is not None and decay.shape[2] in [state_heads, state_heads * k[3]]
        else: the gated rules, and only they, take a decay, with a last axis of {state_heads} or {state_heads * k[3]}
      - id: beta
        that: beta is None if update_rule in ['linear', 'gated'] else beta is not None and beta.shape[2] in [1, state_heads]
        else: the delta rules, and only they, take a beta, with a last axis of 1 or {state_heads}
      - use: shaped_as('past_state', past_state, state_shape)
    outputs:
      output: {shape: "[q[0], q[2], heads * v[3]]", dtype: T}
      present_state: {shape: state_shape, dtype: state_dtype}
    compute:
      output: prim.cast(prim.reshape(prim.swap_axes(scanned[1], 0, 1), output.shape), T)
      present_state: prim.cast(scanned[0], state_dtype)
    flops: 2 * q[0] * q[2] * (state_heads + heads) * k[3] * v[3]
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
      x: by_head(widened(X), shape)
      side_axis: 4 if interleaved else 3
      pairs: prim.reshape(prim.narrow(x, 3, 0, width), shape[:3] + ([half, 2] if interleaved else [2, half]))
      sides: "[prim.narrow(pairs, side_axis, side, 1) for side in range(2)]"
      waves: >-
        [prim.reshape(widened(cache if position_ids is None
                              else prim.take(cache, from_front_only(position_ids, cache.shape[0]), 0)),
                      [tokens[0], 1, tokens[1]] + sides[0].shape[3:]) for cache in [cos_cache, sin_cache]]
      turned: >-
        prim.reshape(prim.concat([waves[0] * sides[0] - waves[1] * sides[1], waves[1] * sides[0] + waves[0] * sides[1]],
                                 side_axis), shape[:3] + [width])
      whole: turned if width == shape[3] else prim.concat([turned, prim.narrow(x, 3, width, shape[3] - width)], 3)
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
