format: 1
dialect: common

helpers:
  is_gated(update_rule):
    return: update_rule in ['gated', 'gated_delta']

  is_delta(update_rule):
    return: update_rule in ['delta', 'gated_delta']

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

  causally_filtered(history, weight, bias, dilation, activation, shape):
    doc: A depthwise convolution of [batch, channels, past + new] tokens, which gives a result for each new one.
    let:
      sums: with_channel_bias(filtered(widened(history), widened(weight), shape, [1], [dilation], [0], [0], shape[1]), bias)
    return: sums if activation == 'none' else swish_of(sums, 1)

templates:
  # An heir says how many heads the keys have, `key_heads`, and how many the values and the state, `state_heads`.
  linear_attention:
    types: {T: scale_floats, S: scale_floats}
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
      heads: max(q_num_heads, state_heads)
      q: head_shape('query', query, q_num_heads)
      k: head_shape('key', key, key_heads)
      v: head_shape('value', value, state_heads)
      state_shape: "[q[0], state_heads, k[3], v[3]]"
      kept_shape: state_shape
      state_dtype: T if past_state is None else S
      queries: repeated_heads(by_head(widened(query), q), heads) * (1 / sqrt(k[3]) if scale == 0 else scale)
      keys: repeated_heads(by_head(widened(key), k), state_heads)
      values: by_head(widened(value), v)
      decays: None if not is_gated(update_rule) else by_head(widened(decay), v[:3] + [decay.shape[2] // state_heads])
      rates: None if not is_delta(update_rule) else by_head(widened(beta), [q[0], beta.shape[2], q[2], 1])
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
        that: state_heads % key_heads == 0 and heads % q_num_heads == 0 and heads % state_heads == 0
        else: "{q_num_heads} query heads, {key_heads} key heads and {state_heads} value heads do not make groups"
      - id: decay
        that: >-
          decay is not None and decay.shape[2] in [state_heads, state_heads * k[3]] if is_gated(update_rule) else decay is None
        else: the gated rules, and only they, take a decay, with a last axis of {state_heads} or {state_heads * k[3]}
      - id: beta
        that: beta is not None and beta.shape[2] in [1, state_heads] if is_delta(update_rule) else beta is None
        else: the delta rules, and only they, take a beta, with a last axis of 1 or {state_heads}
      - use: shaped_as('past_state', past_state, kept_shape)
    outputs:
      output: {shape: "[q[0], q[2], heads * v[3]]", dtype: T}
      present_state: {shape: kept_shape, dtype: state_dtype}
    compute:
      output: prim.cast(prim.reshape(prim.swap_axes(scanned[1], 0, 1), output.shape), T)
      present_state: prim.cast(scanned[0], state_dtype)
    flops: 2 * q[0] * q[2] * (state_heads + heads) * k[3] * v[3]
