format: 1
dialect: com_microsoft

# Layers that carry a state of a fixed size from token to token, and from call to call.
helpers:
  sequence_bounds(offsets, tokens):
    doc: Where each sequence of a packed batch starts, and its length. A run stops unless they are in order and cover all tokens.
    let:
      count: offsets.shape[0] - 1
      starts: prim.cast(prim.narrow(offsets, 0, 0, count), int64)
      lengths: prim.cast(prim.narrow(offsets, 0, 1, count), int64) - starts
      broken: (lengths < 0) | (prim.take(offsets, 0, 0) != 0) | (prim.take(offsets, count, 0) != tokens)
    return: "[starts, stopping_at(broken, lengths, 'the cumulative lengths must rise from 0 to the number of tokens')]"

  sequence_of_tokens(bounds, tokens):
    doc: The sequence that each token of a packed batch belongs to.
    return: prim.reduce(prim.cast(prim.iota_along([tokens, 1], 0) >= bounds[0] + bounds[1], int64), [1], 'sum')

  sequence_count(name, offsets):
    require:
      - id: offsets
        that: offsets.rank == 1 and offsets.shape[0] >= 2
        else: "{name} is {offsets.shape}, but must hold a 0 and the end of each of one or more sequences"
    return: offsets.shape[0] - 1

  leading_tokens(x, starts, counts, length):
    doc: The first `counts` tokens of each packed sequence, filled up with zeros to [batch, length, ...].
    let:
      held: prim.iota(length) < along_axis(counts, 0, 2)
      rows: prim.take(x, prim.where(held, along_axis(starts, 0, 2) + prim.iota(length), 0), 0)
    return: prim.where(prim.reshape(held, held.shape + [1] * (x.rank - 1)), rows, 0)

  slot_count(name, count):
    require:
      - id: slots
        that: 0 <= count <= 8
        else: "{name} is {count}, but must be from 0 to 8"
    return: count

  with_state_window(shape, window):
    return: "[window] + shape if slot_count('state_window', window) > 0 else shape"

  captures(capture_count, capacity, batch):
    require:
      - use: given_if(slot_count('state_update_capacity', capacity) > 0, 'capture_count', capture_count, 'a state_update_capacity')
      - use: shaped_as('capture_count', capture_count, [batch])

templates:
  causal_convolution:
    types: {T: scale_floats}
    attrs:
      activation: {type: str, default: none, choices: [none, silu, swish]}
      dilation: {type: int, default: 1}
      state_update_capacity: {type: int, default: 0}
    let:
      reach: (weight.shape[-1] - 1) * dilation
    require:
      - id: rank
        that: input.rank >= 2
        else: the input is {input.shape}, which lacks an axis
      - id: weight-shape
        that: weight.rank == ndim + 2 and weight.shape[:2] == [channels, 1] and weight.shape[-1] >= 1
        else: the weight is {weight.shape}, but must be [{channels}, 1] and then {ndim} axes of taps
      - id: positive
        that: dilation >= 1
        else: the dilation is {dilation}, but must be 1 or more
      - use: shaped_as('the bias', bias, [channels])

  state_replay:
    types: {T: [float16, float32]}
    require:
      - use: "[of_rank('a backing tensor', part, [1]) for part in [source_backing, captured, destination_backing]]"
      - use: shaped_as('the metadata', metadata, [field_count])
    outputs:
      destination_out: {shape: destination_backing.shape, dtype: T}

ops:
  LinearAttention:
    extends: common.linear_attention
    doc: >-
      Attention as a recurrence, as in ONNX's op of that name. The state has kv_num_heads, which the keys and the queries
      may each share in groups.
    attrs:
      state_window: {type: int, default: 0}
    let:
      key_heads: part_size('a row of the key', key.shape[2], q[3])
      state_heads: kv_num_heads
      kept_shape: with_state_window(state_shape, state_window)
      start: >-
        unsupported('a state_window') if state_window > 0
        else prim.full(state_shape, 0, float32) if past_state is None else widened(past_state)
    require:
      - id: decay
        that: not is_gated(update_rule) if decay is None else decay.shape[2] in [state_heads, state_heads * k[3]]
        else: the gated rules need a decay, and its last axis is {state_heads} or {state_heads * k[3]}
      - id: beta
        that: not is_delta(update_rule) if beta is None else beta.shape[2] in [1, state_heads]
        else: the delta rules need a beta, and its last axis is 1 or {state_heads}
    examples:
      - given:
          {query: "float32[n, t, 8]", key: "float32[n, t, 8]", value: "float32[n, t, 12]", past_state: "float32[n, 4, 4, 3]",
           decay: "float32[n, t, 4]", beta: "float32[n, t, 4]", q_num_heads: 2, kv_num_heads: 4}
        gives: ["float32[n, t, 12]", "float32[n, 4, 4, 3]"]
      - given:
          {query: "float32[n, t, 4]", key: "float32[n, t, 4]", value: "float32[n, t, 3]", q_num_heads: 1, kv_num_heads: 1,
           update_rule: linear, state_window: 2}
        gives: ["float32[n, t, 3]", "float32[2, n, 1, 4, 3]"]
      - given: {query: "float32[1, 2, 6]", key: "float32[1, 2, 4]", value: "float32[1, 2, 4]", q_num_heads: 3, kv_num_heads: 2}
        breaks: head-groups
      - given: {query: "float32[1, 2, 4]", key: "float32[1, 2, 4]", value: "float32[1, 2, 4]", q_num_heads: 1, kv_num_heads: 1}
        breaks: decay

  LinearAttentionGate:
    doc: The decay and the beta of a gated delta rule, which are decay_scale * softplus(a + dt_bias) and sigmoid(b).
    types: {T: scale_floats}
    inputs: {a: T, dt_bias: float32, decay_scale: float32, b: {type: T, optional: true}}
    let:
      heads: last_size('a', a)
    require:
      - id: heads
        that: heads >= 1 and dt_bias.numel == heads and decay_scale.numel == heads
        else: a is {a.shape}, so dt_bias and decay_scale need {heads} elements, one or more, unlike {dt_bias.shape} and {decay_scale.shape}
      - use: shaped_as('b', b, a.shape)
    outputs:
      decay: {shape: a.shape, dtype: T}
      beta: {when: b is not None, shape: a.shape, dtype: T}
    compute:
      decay: prim.cast(prim.reshape(decay_scale, [heads]) * softplus_of(widened(a) + prim.reshape(dt_bias, [heads])), T)
      beta: prim.sigmoid(b)
    examples:
      - given: {a: "float16[n, t, 4]", dt_bias: "float32[4]", decay_scale: "float32[4]", b: "float16[n, t, 4]"}
        gives: ["float16[n, t, 4]", "float16[n, t, 4]"]
      - {given: {a: "float32[1, 2, 4]", dt_bias: "float32[1]", decay_scale: "float32[4]"}, breaks: heads}

  GatedDeltaNet:
    doc: >-
      LinearAttention with the tokens first, of sequences that may differ in length, and with the gates' activations built
      in. The state is [batch, heads, value width, key width]. It can also give the factors of the first updates.
    types: {T: scale_floats, TG: scale_floats}
    inputs:
      query: T
      key: {type: T, optional: true}
      value: {type: T, optional: true}
      cu_seqlens: {type: int32, optional: true}
      decay: {type: TG, optional: true}
      beta: {type: TG, optional: true}
      initial_state: {type: float32, optional: true}
      a_log: {type: float32, optional: true}
      dt_bias: {type: float32, optional: true}
      capture_count: {type: int32, optional: true}
      state_update_active: {type: int32, optional: true}
    attrs:
      beta_activation: {type: str, default: none, choices: [none, sigmoid]}
      chunk_size: {type: int, default: 64}
      gate_activation: {type: str, default: none, choices: [none, softplus, qwen, sigmoid, kda]}
      gate_lower_bound: {type: float, default: -5.0}
      qk_l2_norm: {type: bool, default: false}
      scale: {type: float, default: 0.0}
      state_update_capacity: {type: int, default: 0, as: slots}
      update_rule: {type: str, default: gated_delta, choices: [linear, gated, delta, gated_delta]}
    let:
      token_shape: query.shape[:-1] if key is None else query.shape[:-2]
      tokens: prod(token_shape)
      heads: initial_state.shape[1] if key is None else value.shape[-2]
      v_width: initial_state.shape[2] if key is None else value.shape[-1]
      width: initial_state.shape[3] if key is None else query.shape[-1]
      key_heads: part_size('the packed queries and keys', query.shape[-1] - heads * v_width, 2 * width) if key is None else query.shape[-2]
      batch: >-
        sequence_count('cu_seqlens', cu_seqlens) if cu_seqlens is not None
        else token_shape[0] if len(token_shape) == 2 else initial_state.shape[0]
      state_shape: "[batch, heads, v_width, width]"
      decay_width: width if decay is not None and decay.rank == len(token_shape) + 2 else 1
      # From here on, each tensor is [tokens, heads, width] until it is laid out by sequence.
      given: >-
        [prim.reshape(widened(part), [tokens, count, size]) for part, count, size in zip(
           [query, key, value] if key is not None
           else [prim.narrow(query, -1, at * key_heads * width, size)
                 for at, size in enumerate([key_heads * width, key_heads * width, heads * v_width])],
           [key_heads, key_heads, heads], [width, width, v_width])]
      unit: "[x * inverse_root(prim.reduce(x * x, [2], 'sum', True), 1e-12) if qk_l2_norm else x for x in given[:2]]"
      raw_decay: prim.reshape(widened(decay), [tokens, heads, decay_width])
      shifted: raw_decay + prim.reshape(dt_bias, [heads, dt_bias.numel // heads])
      speed: prim.exp(prim.reshape(a_log, [heads, 1]))
      decays: >-
        None if decay is None else raw_decay if gate_activation == 'none'
        else -speed * softplus_of(shifted) if gate_activation in ['softplus', 'qwen'] else gate_lower_bound * prim.sigmoid(speed * shifted)
      raw_rate: prim.reshape(widened(beta), [tokens, heads, 1])
      rates: None if beta is None else raw_rate if beta_activation == 'none' else prim.sigmoid(raw_rate)
      packed: "[unit[0] * (1 / sqrt(width) if scale == 0 else scale), unit[1], given[2], decays, rates]"
      length: tokens // batch if cu_seqlens is None else max(prim.reduce(bounds[1], [0], 'max').value[0], 0)
      bounds: sequence_bounds(prim.iota(batch + 1) * (tokens // batch) if cu_seqlens is None else cu_seqlens, tokens)
      # A token of zeros leaves the state as it is.
      laid: >-
        [None if x is None
         else repeated_heads(prim.swap_axes(prim.reshape(x, [batch, length] + x.shape[1:]) if cu_seqlens is None
                                            else leading_tokens(x, bounds[0], bounds[1], length), 1, 2), heads) for x in packed]
      start: prim.full([batch, heads, width, v_width], 0, float32) if initial_state is None else prim.swap_axes(initial_state)
      scanned: linear_attention_scan(start, laid[0], laid[1], laid[2], laid[3], laid[4])
      reads: prim.reshape(prim.swap_axes(scanned[1], 0, 1), [batch * length, heads, v_width])
      owners: sequence_of_tokens(bounds, tokens)
      wanted: prim.minimum(prim.cast(capture_count, int64), bounds[1])
      counts: wanted if state_update_active is None else prim.where(state_update_active == 0, 0, wanted)
      first: "[None if x is None else leading_tokens(x, bounds[0], counts, slots) for x in packed]"
      first_laid: "[None if x is None else repeated_heads(prim.swap_axes(x, 1, 2), heads) for x in first]"
      fades: leading_tokens(prim.full([tokens, heads, 1], 1, float32) if decay is None else prim.exp(decays), bounds[0], counts, slots)
      states: linear_attention_scan(start, first_laid[0], first_laid[1], first_laid[2], first_laid[3], first_laid[4])[2]
      earlier: prim.swap_axes(prim.narrow(prim.concat([prim.reshape(start, [1] + start.shape), states], 0), 0, 0, slots), 0, 1)
      recalled: >-
        prim.reduce(prim.reshape(prim.swap_axes(first_laid[1], 1, 2) * fades, [batch, slots, heads, width, 1]) * earlier, [3], 'sum')
      factors: "[fades, first[1], first[2] if beta is None else first[4] * (first[2] - recalled)]"
    require:
      - use: given_together('key and value', [key, value])
      - use: of_rank('the query', query, ([2] if key is None else [3]) if cu_seqlens is not None else [2, 3] if key is None else [3, 4])
      - use: of_rank('the value', value, [query.rank])
      - use: of_rank('initial_state', initial_state, [4])
      - id: state
        that: initial_state is not None or (key is not None and (cu_seqlens is not None or query.rank == 4))
        else: without an initial_state, the heads or the batch are not known
      - id: sizes
        that: min(tokens, batch, key_heads, heads, width, v_width) >= 1 and heads % key_heads == 0
        else: "{tokens} tokens in {batch} sequences, with {key_heads} key heads of {width} and {heads} value heads of {v_width}, must all be 1 or more, and the heads make groups"
      - use: None if cu_seqlens is not None else part_size('the token axis', tokens, batch)
      - use: shaped_as('the key', key, query.shape)
      - use: shaped_as('the value', value, token_shape + [heads, v_width])
      - use: shaped_as('initial_state', initial_state, state_shape)
      - use: given_if(is_gated(update_rule), 'decay', decay, 'a gated rule')
      - use: given_if(is_delta(update_rule), 'beta', beta, 'a delta rule')
      - use: None if decay is None else shaped_as('the decay', decay, token_shape + [heads, width][:max(decay.rank - len(token_shape), 1)])
      - use: shaped_as('beta', beta, token_shape + [heads])
      - id: gate-dtype
        when: decay is not None or beta is not None
        that: TG in [T, float32]
        raise: TypeError
        else: decay and beta are {TG}, but must be float32 or {T}
      - use: "[given_if(gate_activation != 'none', 'each of a_log and dt_bias', part, 'a gate_activation') for part in [a_log, dt_bias]]"
      - use: shaped_as('a_log', a_log, [heads])
      - id: gate-bias
        when: dt_bias is not None
        that: dt_bias.shape == [heads] or dt_bias.shape == [heads * decay_width] or dt_bias.shape == [heads, decay_width]
        else: dt_bias is {dt_bias.shape}, but there are {heads} heads with {decay_width} decays each
      - id: settings
        that: chunk_size >= 1 and gate_lower_bound < 0
        else: chunk_size is {chunk_size} and gate_lower_bound is {gate_lower_bound}; the first must be above 0, and the second below
      - use: captures(capture_count, slots, batch)
      - use: shaped_as('state_update_active', state_update_active, [1])
    data:
      cu_seqlens: {offsets: tokens}
      key: {above: "-1", below: "1"}
    outputs:
      output: {shape: "token_shape + [heads, v_width]", dtype: T}
      final_state: {shape: state_shape, dtype: float32}
      state_update: {shape: "[batch, slots * (heads * decay_width + key_heads * width + heads * v_width)]", dtype: float32}
    compute:
      output: >-
        prim.cast(prim.reshape(reads if cu_seqlens is None
                               else prim.take(reads, owners * length + prim.iota(tokens) - prim.take(bounds[0], owners, 0), 0), output.shape), T)
      final_state: prim.swap_axes(scanned[0])
      state_update: >-
        prim.full([batch, 0], 0, float32) if capture_count is None
        else prim.concat([prim.reshape(x, [batch, prod(x.shape[1:])]) for x in factors], 1)
    flops: 4 * tokens * heads * width * v_width
    examples:
      - given:
          {query: "float16[n, s, 1, 4]", key: "float16[n, s, 1, 4]", value: "float16[n, s, 2, 3]", decay: "float32[n, s, 2]",
           beta: "float32[n, s, 2]"}
        gives: ["float16[n, s, 2, 3]", "float32[n, 2, 3, 4]", "float32[n, 0]"]
      - given:
          {query: "float32[t, 14]", cu_seqlens: "int32[3]", initial_state: "float32[2, 2, 3, 4]", capture_count: "int32[2]",
           update_rule: linear, state_update_capacity: 2}
        gives: ["float32[t, 2, 3]", "float32[2, 2, 3, 4]", "float32[2, 24]"]
      - {given: {query: "float32[5, 14]", update_rule: linear}, breaks: state}
      - {given: {query: "float32[1, 5, 2, 4]", key: "float32[1, 5, 2, 4]", value: "float32[1, 5, 3, 4]"}, breaks: sizes}
      - {given: {query: "float32[1, 5, 2, 4]", key: "float32[1, 5, 2, 4]", value: "float32[1, 5, 2, 4]"}, breaks: needed}

  CausalConvWithState:
    extends: causal_convolution
    doc: >-
      A depthwise convolution that sees only the past, which a state carries from call to call. The tokens are on the last
      axis, or with `channels_last` on the second.
    inputs: {input: T, weight: T, bias: {type: T, optional: true}, past_state: {type: T, optional: true}}
    attrs:
      channels_last: {type: bool, default: false}
      input_channel_offset: {type: int, default: 0}
      input_channels: {type: int, default: 0}
      ndim: {type: int, default: 1, choices: [1, 2, 3]}
      state_channels_last: {type: int, default: -1, choices: [-1, 0, 1]}
      state_length: {type: int, default: 0}
      state_window: {type: int, default: 0}
    let:
      batch: input.shape[0]
      length: input.shape[1 if channels_last else -1]
      is_extended: any(setting != 0 for setting in [input_channel_offset, input_channels, state_length, state_update_capacity, state_channels_last + 1])
      shape: input.shape[:2] + [input_channels] if input_channels > 0 else input.shape
      channels: prod(shape[2:]) if channels_last else shape[1]
      kept: reach if state_length == 0 else state_length
      state_shape: >-
        with_state_window([batch, channels, kept] if state_channels_last == 0
                          else with_size(shape, 1 if channels_last else input.rank - 1, kept), state_window)
      ordered: >-
        unsupported('several space axes, a state_window or an extended layout') if ndim > 1 or state_window > 0 or is_extended
        else [prim.swap_axes(prim.reshape(x, x.shape[:2] + [channels])) if channels_last else x
              for x in [prim.full(state_shape, 0, T) if past_state is None else past_state, input]]
      history: prim.concat(ordered, 2)
      results: >-
        [prim.swap_axes(x) if channels_last else x
         for x in [causally_filtered(history, weight, bias, dilation, activation, [batch, channels, length]),
                   prim.narrow(history, 2, length, reach)]]
    require:
      - id: rank
        that: ndim == 1 and input.rank >= 3 if channels_last else input.rank == ndim + 2
        else: the input is {input.shape}, which does not suit {ndim} space axes; channels_last takes just one
      - id: extended
        when: is_extended
        that: >-
          channels_last and input.rank == 3 and state_window == 0 and kept >= reach
          and 0 <= input_channel_offset <= input.shape[2] - channels and input_channels >= 0
        else: a slice of the channels or another layout of the state needs a 3-D input with channels_last that holds them
      - use: shaped_as('past_state', past_state, state_shape)
    outputs:
      output: {shape: shape, dtype: T}
      present_state: {shape: state_shape, dtype: T}
      state_update: {when: "slot_count('state_update_capacity', state_update_capacity) > 0", shape: "[batch, state_update_capacity, channels]", dtype: T}
    compute:
      output: prim.cast(prim.reshape(results[0], shape), T)
      present_state: prim.reshape(results[1], state_shape)
      state_update: unsupported('a state_update_capacity')
    flops: 2 * prod(shape) * prod(weight.shape[2:])
    examples:
      - given: {input: "float32[n, 8, t]", weight: "float32[8, 1, 4]", dilation: 2}
        gives: ["float32[n, 8, t]", "float32[n, 8, 6]", null]
      - given: {input: "float32[n, t, 2, 4]", weight: "float32[8, 1, 4]", channels_last: true}
        gives: ["float32[n, t, 2, 4]", "float32[n, 3, 2, 4]", null]
      - {given: {input: "float32[8, 5]", weight: "float32[8, 1, 4]"}, breaks: rank}
      - {given: {input: "float32[1, 8, 5]", weight: "float32[8, 2, 4]"}, breaks: weight-shape}
      - {given: {input: "float32[1, 8, 5]", weight: "float32[8, 1, 4]", dilation: 0}, breaks: positive}
      - {given: {input: "float32[1, 8, 5]", weight: "float32[8, 1, 4]", state_length: 5}, breaks: extended}
      - {given: {input: "float32[1, 8, 5]", weight: "float32[8, 1, 4]", state_window: 9}, breaks: slots}

  VarlenCausalConvWithState:
    extends: causal_convolution
    doc: CausalConvWithState for the [tokens, channels] of sequences that differ in length. It can also give their first tokens.
    inputs:
      input: T
      weight: T
      cumulative_sequence_length: {type: int32, as: offsets}
      bias: {type: T, optional: true}
      initial_state: T
      capture_count: {type: int32, optional: true}
      kernel_delta: {type: T, optional: true}
      previous_mask: {type: T, optional: true}
    attrs:
      delta_offset: {type: int, default: 0}
      group_size: {type: int, default: 1}
    let:
      ndim: "1"
      tokens: input.shape[0]
      channels: input.shape[1]
      batch: sequence_count('cumulative_sequence_length', offsets)
      bounds: sequence_bounds(offsets, tokens)
      # Each sequence's state is put in front of its tokens, and the whole is filtered as one sequence.
      state_places: along_axis(bounds[0] + prim.iota(batch) * reach, 0, 2) + prim.iota(reach)
      places: prim.iota(tokens) + sequence_of_tokens(bounds, tokens) * reach
      history: >-
        prim.scatter(prim.full([tokens + batch * reach, channels], 0, T),
                     along_axis(prim.concat([prim.reshape(state_places, [batch * reach]), places + reach], 0), 0, 2),
                     prim.concat([prim.reshape(prim.swap_axes(initial_state), [batch * reach, channels]), input], 0), 0)
      sums: >-
        unsupported('a kernel_delta') if kernel_delta is not None
        else causally_filtered(prim.reshape(prim.swap_axes(history), [1, channels, history.shape[0]]), weight, bias, dilation, activation,
                               [1, channels, history.shape[0] - reach])
    require:
      - id: rank
        that: input.rank == 2
        else: the input is {input.shape}, but must be [tokens, channels]
      - id: sizes
        that: tokens >= batch and channels >= 1
        else: the input is {input.shape}, but needs a channel, and a token for each of {batch} sequences
      - use: shaped_as('initial_state', initial_state, [batch, channels, reach])
      - use: captures(capture_count, state_update_capacity, batch)
      - use: given_together('kernel_delta and previous_mask', [kernel_delta, previous_mask])
      - use: shaped_as('previous_mask', previous_mask, [tokens, 1])
      - id: deltas
        that: >-
          group_size == 1 and delta_offset == 0 if kernel_delta is None
          else kernel_delta.rank == 3 and kernel_delta.shape[0] == tokens and 0 <= delta_offset < kernel_delta.shape[1] - 1
          and kernel_delta.shape[2] * group_size == channels and reach == 1
        else: group_size and delta_offset go with a kernel_delta of [{tokens}, taps, groups], and that with a kernel of two taps
    data:
      cumulative_sequence_length: {offsets: tokens}
    outputs:
      output: {shape: input.shape, dtype: T}
      final_state: {shape: initial_state.shape, dtype: T}
      state_update: {shape: "[batch, state_update_capacity, channels]", dtype: T}
    compute:
      output: prim.cast(prim.take(prim.swap_axes(slab(sums, 0)), places, 0), T)
      final_state: prim.swap_axes(prim.take(history, state_places + along_axis(bounds[1], 0, 2), 0))
      state_update: >-
        prim.full(state_update.shape, 0, T) if capture_count is None
        else leading_tokens(input, bounds[0], prim.minimum(prim.cast(capture_count, int64), bounds[1]), state_update_capacity)
    flops: 2 * input.numel * weight.shape[2]
    examples:
      - given: {input: "float32[t, 8]", weight: "float32[8, 1, 4]", cumulative_sequence_length: "int32[3]", initial_state: "float32[2, 8, 3]"}
        gives: ["float32[t, 8]", "float32[2, 8, 3]", "float32[2, 0, 8]"]
      - given: {input: "float32[1, 8]", weight: "float32[8, 1, 4]", cumulative_sequence_length: "int32[3]", initial_state: "float32[2, 8, 3]"}
        breaks: sizes
      - given: {input: "float32[5, 8]", weight: "float32[8, 1, 4]", cumulative_sequence_length: "int32[1]", initial_state: "float32[0, 8, 3]"}
        breaks: offsets

  Mamba2Verify:
    doc: The convolution, the state-space recurrence and the gated norm of a Mamba-2 layer on one sequence, with snapshots of the states.
    inputs:
      projection: bfloat16
      conv_state: bfloat16
      ssm_state: float32
      conv_weight: bfloat16
      conv_bias: bfloat16
      dt_bias: float32
      A_negative: float32
      D: float32
      norm_weight: float32
      state_row: int32
    attrs:
      d_state: {type: int, default: 128}
      epsilon: {type: float, default: 1e-5}
      head_dim: {type: int, default: 64}
      heads: int
      n_groups: int
      time_step_min: {type: float, default: 0.001}
    let:
      rows: projection.shape[0]
      inner: heads * head_dim
      channels: inner + 2 * n_groups * d_state
    require:
      - use: "[of_rank('the projection', projection, [2]), of_rank('conv_state', conv_state, [3])]"
      - use: part_size('the heads', heads, n_groups)
      - use: shaped_as('the projection', projection, [rows, inner + channels + heads])
      - use: shaped_as('conv_state', conv_state, [conv_state.shape[0], channels, 3])
      - use: shaped_as('ssm_state', ssm_state, [conv_state.shape[0], heads, d_state, head_dim])
      - use: shaped_as('conv_weight', conv_weight, [channels, 4] if conv_weight.rank == 2 else [channels, 1, 4])
      - use: shaped_as('conv_bias', conv_bias, [channels])
      - use: "[shaped_as('each of dt_bias, A_negative and D', part, [heads]) for part in [dt_bias, A_negative, D]]"
      - use: "[shaped_as('norm_weight', norm_weight, [inner]), shaped_as('state_row', state_row, [1])]"
    outputs:
      Y: {shape: "[rows, inner]", dtype: bfloat16}
      conv_snapshots: {shape: conv_state.shape, dtype: bfloat16}
      ssm_snapshots: {shape: ssm_state.shape, dtype: float32}
      xbc: {shape: "[rows, channels]", dtype: bfloat16}
      readout: {shape: "[rows, inner]", dtype: float32}
    flops: rows * (8 * channels + 4 * inner * d_state)
    examples:
      - given:
          {projection: "bfloat16[r, 9]", conv_state: "bfloat16[s, 6, 3]", ssm_state: "float32[s, 1, 2, 2]", conv_weight: "bfloat16[6, 4]",
           conv_bias: "bfloat16[6]", dt_bias: "float32[1]", A_negative: "float32[1]", D: "float32[1]", norm_weight: "float32[2]",
           state_row: "int32[1]", heads: 1, n_groups: 1, head_dim: 2, d_state: 2}
        gives: ["bfloat16[r, 2]", "bfloat16[s, 6, 3]", "float32[s, 1, 2, 2]", "bfloat16[r, 6]", "float32[r, 2]"]

  ConvStateReplay:
    extends: state_replay
    doc: Writes into the destination the state of a causal convolution after some of the tokens that were captured.
    inputs: {source_backing: T, capture_backing: {type: T, as: captured}, destination_backing: T, metadata: int64}
    let: {field_count: "8"}
    flops: "0"
    examples:
      - given: {source_backing: "float32[a]", capture_backing: "float32[b]", destination_backing: "float32[c]", metadata: "int64[8]"}
        gives: ["float32[c]"]

  GatedDeltaNetStateReplay:
    extends: state_replay
    doc: Writes into the destination the state of a GatedDeltaNet after some of the updates that were captured.
    types: {T: [float32]}
    inputs: {source_backing: T, capsule_backing: {type: T, as: captured}, destination_backing: T, metadata: int64}
    let: {field_count: "11"}
    examples:
      - given: {source_backing: "float32[a]", capsule_backing: "float32[b]", destination_backing: "float32[c]", metadata: "int64[11]"}
        gives: ["float32[c]"]
