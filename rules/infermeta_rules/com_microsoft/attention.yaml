format: 1
dialect: com_microsoft

# Attention in which every query head has a key head of its own, and a mask lowers a score and does not remove it.
helpers:
  fits_scores(bias, shape):
    doc: An attention_bias is [batch or 1, heads or 1, queries, keys].
    require:
      - id: bias-shape
        when: bias is not None
        that: bias.rank == 4 and bias.shape[0] in [1, shape[0]] and bias.shape[1] in [1, shape[1]] and bias.shape[2:] == shape[2:]
        else: attention_bias is {bias.shape}, but must be {shape}, where the batch and the heads may be 1

  stated_scale(scale):
    doc: A scale of 0 asks for the usual one.
    return: None if scale is None or scale == 0 else scale

  padding_of(mask, shape):
    doc: >-
      Which of the scores of that shape a mask marks as padding. It is 0 at those keys, or else it is 1-D and holds
      each sequence's end, and then, if it is twice as long as the batch, each one's start.
    let:
      batch: shape[0]
      places: prim.iota(shape[3], int32)
      beyond: places >= along_axis(prim.narrow(mask, 0, 0, batch), 0, 4)
      has_starts: mask.shape[0] != batch and mask.shape[0] == 2 * batch
      zeros: prim.reshape(mask <= 0, [mask.shape[0], 1, mask.shape[1] if mask.rank == 3 else 1, mask.shape[-1]])
    return: >-
      (beyond | (places < along_axis(prim.narrow(mask, 0, batch, batch), 0, 4)) if has_starts else beyond) if mask.rank == 1
      else unsupported('a 4-D mask') if mask.rank == 4
      else zeros & (prim.full([], mask.shape[-1], int64) == shape[3])

  appended(past, new, start):
    doc: A cache with new tokens, after all of its own or, where there is a start, in place of those from there on.
    return: >-
      new if past is None else prim.concat([past, new], 2) if start is None
      else prim.concat([prim.narrow(past, 2, 0, start), new,
                        prim.narrow(past, 2, start + new.shape[2], past.shape[2] - start - new.shape[2])], 2)

  has_room(start, count, capacity):
    require:
      - id: buffer
        when: start is not None
        that: 0 <= start < capacity and start + count <= capacity
        else: "{count} tokens cannot be put after {start} in a cache of {capacity}"

  from_beams(x, indirection, past):
    doc: Each past token of x from the beam that it came from. The beams of one sample are neighbours in the batch.
    let:
      beams: indirection.shape[1]
      own: prim.iota_along(x.shape, 0)
      chosen: prim.reshape(prim.narrow(indirection, 2, 0, past), [x.shape[0], 1, past, 1])
      sources: own - own % beams + checked_below(prim.cast(chosen, int64), beams)
    return: prim.gather(x, prim.concat([sources, prim.expand(own, [x.shape[0], 1, x.shape[2] - past, 1])], 2), 0)

  qkv_widths(weights, sizes):
    doc: How many columns of a merged weight make the queries, the keys and the values.
    let:
      widths: sizes if sizes else [part_size('a row of the weights', weights.shape[1], 3)] * 3
    require:
      - use: of_rank('the weights', weights, [2])
      - id: hidden-sizes
        that: len(widths) == 3 and min(widths) >= 1 and widths[0] == widths[1] and sum(widths) == weights.shape[1]
        else: >-
          the {weights.shape[1]} columns of the weights cannot be dealt as {widths}; that takes three positive sizes,
          of which the first two agree
    return: widths

templates:
  # An heir states q, k and v, the shapes of the new heads; `capacity`, the tokens that a cache holds; and `start`, how
  # many of those count if it is a buffer that is filled in place. To run, it also gives `queries`, `keys` and `values`.
  multi_head:
    attrs:
      mask_filter_value: {type: float, default: -10000.0}
      num_heads: int
      scale: {type: float, default: null}
    let:
      past_length: capacity if start is None else start
      total: past_length + k[2]
      score_shape: q[:3] + [total]
      present_length: total if start is None else capacity
      padding: None if mask is None else prim.cast(padding_of(mask, score_shape), float32) * mask_filter_value
      # The last query sees every key, also where there are more new keys than queries.
      later: >-
        (prim.iota(total) > prim.iota_along(score_shape, 2) + past_length) & (prim.iota_along(score_shape, 2) < q[2] - 1)
      # Not -inf: a query whose keys are all padding sees the later ones too, if those are lowered no further.
      least_float: "-3.4028234663852886e38"
      lowered: >-
        prim.where(later, least_float, prim.full([], 0, float32) if padding is None else padding) if unidirectional else padding
      stages: >-
        attention(queries, keys, values, stated_scale(scale), 0, attention_bias if lowered is None else plus(lowered, attention_bias),
                  [], None, None)
    outputs:
      output: {shape: "[q[0], q[2], v[1] * v[3]]", dtype: T}
    flops: attention_flops(score_shape, q[3], v[3])

  # Projects its input by one merged weight, and keeps keys and values in one tensor.
  self_attention:
    extends: multi_head
    attrs:
      do_rotary: {type: bool, default: false}
      past_present_share_buffer: {type: bool, default: false}
    let:
      widths: qkv_widths(weights, qkv_hidden_sizes)
      heads: "[[input.shape[0], num_heads, input.shape[1], part_size('a projection', width, num_heads)] for width in widths]"
      q: heads[0]
      k: heads[1]
      v: heads[2]
      capacity: 0 if past is None else past.shape[3]
      start: past_sequence_length if past_present_share_buffer and past is not None else None
      parts: >-
        unsupported('do_rotary') if do_rotary
        else [by_head(prim.narrow(projected, 2, sum(widths[:at]), widths[at]), heads[at]) for at in range(3)]
      caches: "[appended(None if past is None else widened(slab(past, at)), parts[at + 1], start) for at in range(2)]"
      queries: parts[0]
      keys: prim.narrow(caches[0], 2, 0, total)
      values: prim.narrow(caches[1], 2, 0, total)
    require:
      - use: of_rank('the input', input, [3])
      - use: of_rank('past', past, [5])
      - use: shaped_as('the weights', weights, [input.shape[2], sum(widths)])
      - use: shaped_as('the bias', bias, [sum(widths)])
      - use: has_room(start, k[2], capacity)
      - id: past
        when: past is not None
        that: k[3] == v[3] and past.shape == [2] + with_size(k, 2, capacity)
        else: past is {past.shape}, which does not hold keys like {k} and values like {v}
      - id: past-length
        when: past is not None and past_present_share_buffer
        that: past_sequence_length is not None
        else: past_present_share_buffer needs a past_sequence_length
      - id: mask-shape
        when: mask is not None
        that: >-
          mask.shape[0] in [q[0], 2 * q[0], 3 * q[0] + 2] if mask.rank == 1
          else mask.shape == [q[0], total] or (mask.shape[0] in [1, q[0]] and mask.shape[1] == 1) if mask.rank == 2
          else mask.shape == [q[0], q[2], total] if mask.rank == 3
          else mask.rank == 4 and mask.shape[:2] == [q[0], 1] and mask.shape[2] == mask.shape[3] >= total
        else: the mask is {mask.shape}, which does not suit a batch of {q[0]} with {q[2]} queries and {total} keys
      - use: fits_scores(attention_bias, score_shape)
    data:
      mask_index: {min: "0"}
    outputs:
      present: {when: "k[3] == v[3]", shape: "[2] + with_size(k, 2, present_length)", dtype: T}
    flops: 2 * input.numel * weights.shape[1] + attention_flops(score_shape, q[3], v[3])

  # Takes projected queries, keys and values. Keys and values that are 4-D already have their bias.
  cross_attention:
    extends: multi_head
    let:
      widths: "[q[1] * q[3], k[1] * k[3], v[1] * v[3]]"
      q: >-
        [query.shape[0], num_heads, query.shape[1], query.shape[4]] if query.rank == 5
        else head_shape('the query', query, num_heads) if key is not None
        else [query.shape[0], num_heads, query.shape[1], part_size('a packed query', query.shape[2], 3 * num_heads)]
      k: q if key is None else with_size(q, 2, key.shape[2 if key.rank == 4 else 1])
      v: k if value is None or value.rank == 4 else with_size(k, 3, part_size('a row of the value', value.shape[2], num_heads))
      capacity: 0 if past_key is None else past_key.shape[2]
      # Beside 16-bit inputs, it is the model that says whether the scores have 16 bits or 32.
      score_dtype: float32 if T == float32 else unknown
      given: >-
        [prim.take(query, at, 3) for at in range(3)] if query.rank == 5 else equal_parts(query, 3) if key is None
        else [query] + [prim.take(key, at, 3) for at in range(2)] if value is None else [query, key, value]
      parts: >-
        [part if at > 0 and value is not None and part.rank == 4
         else by_head(plus(prim.reshape(part, [shape[0], shape[2], widths[at]]),
                           None if bias is None else prim.narrow(bias, 0, sum(widths[:at]), widths[at])), shape)
         for at, part, shape in zip(range(3), given, [q, k, v])]
      caches: "[appended(past_key, parts[1], start), appended(past_value, parts[2], start)]"
      follows_beams: cache_indirection is not None and start is not None and q[2] == 1
      seen: >-
        [from_beams(prim.narrow(cache, 2, 0, total), cache_indirection, start) if follows_beams else prim.narrow(cache, 2, 0, total)
         for cache in caches]
      queries: parts[0]
      keys: seen[0]
      values: seen[1]
    require:
      - use: of_rank('the query', query, query_ranks)
      - use: of_rank('the key', key, [5] if value is None else [3, 4])
      - use: of_rank('the value', value, [3, 4])
      - use: of_rank('past_key', past_key, [4])
      - use: given_together('past_key and past_value', [past_key, past_value])
      - use: has_room(start, k[2], capacity)
      - id: key-shape
        that: >-
          value is None and (query.rank == 3 or query.shape[2:4] == [num_heads, 3] and num_heads >= 1) if key is None
          else key.shape == [k[0], k[2], k[1], 2, k[3]] if value is None
          else key.shape == k and value.shape == k if key.rank == 4
          else key.shape == [k[0], k[2], widths[1]] and value.shape == [k[0], k[2], widths[2]]
        else: the query {query}, the key {key} and the value {value} do not go together, with {num_heads} heads
      - id: qkv-bias
        when: bias is not None
        that: bias.shape == [sum(widths)] and (key is None or value is not None)
        else: the bias is {bias.shape}, but must be {[sum(widths)]}, and packed keys and values take none
      - use: shaped_as('past_key', past_key, with_size(k, 2, capacity))
      - use: shaped_as('past_value', past_value, with_size(v, 2, capacity))
      - use: fits_scores(attention_bias, score_shape)
      - id: indirection
        when: cache_indirection is not None
        that: >-
          cache_indirection.rank == 3 and cache_indirection.shape[1] >= 1 and prod(cache_indirection.shape[:2]) == q[0]
          and (past_key is None or cache_indirection.shape[2] == capacity)
        else: cache_indirection is {cache_indirection.shape}, but must be [samples, beams, {capacity}] for a batch of {q[0]}
    data:
      cache_indirection: {min: "0", below: "1 if cache_indirection is None else cache_indirection.shape[1]"}
    outputs:
      present_key: {shape: "with_size(k, 2, present_length)", dtype: T}
      present_value: {shape: "with_size(v, 2, present_length)", dtype: T}
      qk: {shape: score_shape, dtype: score_dtype}
    compute:
      output: prim.cast(packed_heads(stages[0]), T)
      present_key: caches[0]
      present_value: caches[1]
      qk: prim.cast(stages[3], T)

ops:
  Attention:
    extends: self_attention
    doc: Projects the input to queries, keys and values by one merged weight, and attends over those and the past ones.
    types: {T: scale_floats}
    inputs:
      input: T
      weights: T
      bias: {type: T, optional: true}
      mask_index: {type: int32, optional: true, as: mask}
      past: {type: T, optional: true}
      attention_bias: {type: T, optional: true}
    attrs:
      past_sequence_length: {type: int, default: null, operand: int32, ranks: [0, 1]}
      qkv_hidden_sizes: {type: "list[int]", default: null}
      rotary_embedding_dim: {type: int, default: null}
      unidirectional: {type: bool, default: false}
    operands: [input, weights, bias, mask_index, past, attention_bias, past_sequence_length]
    let:
      projected: plus(widened(input) @ widened(weights), bias)
    require:
      - id: past-and-bias
        that: past is None or attention_bias is None
        else: past and attention_bias cannot both be given
    compute:
      output: prim.cast(packed_heads(stages[0]), T)
      present: prim.cast(stacked_along(caches, 0), T)
    examples:
      - given:
          {input: "float32[n, s, 5]", weights: "float32[5, 12]", bias: "float32[12]", mask_index: "int32[n, t]",
           past: "float32[2, n, 2, p, 2]", num_heads: 2, unidirectional: true}
        gives: ["float32[n, s, 4]", "float32[2, n, 2, p + s, 2]"]
      - given: {input: "float32[n, s, 5]", weights: "float32[5, 14]", mask_index: "int32[n]", qkv_hidden_sizes: [4, 4, 6], num_heads: 2}
        gives: ["float32[n, s, 6]", null]
      - {given: {input: "float32[1, 3, 5]", weights: "float32[5, 14]", qkv_hidden_sizes: [4, 6, 4], num_heads: 2}, breaks: hidden-sizes}
      - {given: {input: "float32[1, 3, 5]", weights: "float32[5, 12]", num_heads: 3}, breaks: equal-parts}
      - {given: {input: "float32[1, 3, 5]", weights: "float32[5, 12]", past: "float32[2, 1, 2, 7, 4]", num_heads: 2}, breaks: past}
      - {given: {input: "float32[2, 3, 5]", weights: "float32[5, 12]", mask_index: "int32[1, 3]", num_heads: 2}, breaks: mask-shape}
      - given: {input: "float32[1, 3, 5]", weights: "float32[5, 12]", attention_bias: "float32[1, 1, 1, 3]", num_heads: 2}
        breaks: bias-shape
      - given:
          {input: "float32[1, 1, 5]", weights: "float32[5, 12]", past: "float32[2, 1, 2, 7, 2]", attention_bias: "float32[1, 1, 1, 8]",
           num_heads: 2}
        breaks: past-and-bias
      - given:
          {input: "float32[1, 3, 5]", weights: "float32[5, 12]", past: "float32[2, 1, 2, 7, 2]", num_heads: 2,
           past_present_share_buffer: true}
        breaks: past-length

  QAttention:
    extends: self_attention
    doc: Attention whose input and merged weight are quantised. The weight may have a scale and a zero point for each column.
    types: {T1: bytes, T2: bytes, T: [float16, float32]}
    inputs:
      input: T1
      weight: {type: T2, as: weights}
      bias: T
      input_scale: T
      weight_scale: T
      mask_index: {type: int32, optional: true, as: mask}
      input_zero_point: {type: T1, optional: true}
      weight_zero_point: {type: T2, optional: true}
      past: {type: T, optional: true}
    attrs:
      unidirectional: {type: bool, default: false}
    let:
      attention_bias: "None"
      past_sequence_length: "None"
      qkv_hidden_sizes: "None"
      sums: prim.cast(product_of(less_zero_point(input, input_zero_point, 2), less_zero_point(weights, weight_zero_point, 1)), float32)
      projected: plus(sums * (widened(input_scale) * widened(weight_scale)), bias)
    require:
      - use: "[one_or_each(single, 1) for single in [input_scale, input_zero_point]]"
      - use: "[one_or_each(each, sum(widths)) for each in [weight_scale, weight_zero_point]]"
    data: {input_scale: {above: "0", below: "0.1"}, weight_scale: {above: "0", below: "0.1"}}
    compute:
      output: prim.cast(packed_heads(stages[0]), T)
      present: prim.cast(stacked_along(caches, 0), T)
    examples:
      - given:
          {input: "uint8[n, s, 5]", weight: "int8[5, 12]", bias: "float32[12]", input_scale: "float32[]", weight_scale: "float32[12]",
           num_heads: 2}
        gives: ["float32[n, s, 4]", "float32[2, n, 2, s, 2]"]

  DecoderMaskedSelfAttention:
    extends: self_attention
    doc: Attention for one new token, with a cache that is filled in place and that the beams of a search may share.
    types: {T: [float16, float32]}
    inputs:
      input: T
      weights: T
      bias: T
      mask_index: {type: int32, optional: true, as: mask}
      past: T
      attention_bias: {type: T, optional: true}
      beam_width: {type: int32, optional: true}
      cache_indirection: {type: int32, optional: true}
    attrs:
      past_sequence_length: {type: int, operand: int32, ranks: [0, 1]}
    operands: [input, weights, bias, mask_index, past, attention_bias, past_sequence_length, beam_width, cache_indirection]
    let:
      qkv_hidden_sizes: "None"
      unidirectional: "False"
      projected: input @ weights + bias
    require:
      - id: one-token
        that: q[2] == 1
        else: the input must hold one token of each sequence, not {q[2]}
      - use: of_rank('cache_indirection', cache_indirection, [3])
    examples:
      - given:
          {input: "float16[n, 1, 4]", weights: "float16[4, 12]", bias: "float16[12]", past: "float16[2, n, 2, 9, 2]",
           past_sequence_length: 3, num_heads: 2, past_present_share_buffer: true}
        gives: ["float16[n, 1, 4]", "float16[2, n, 2, 9, 2]"]

  MultiHeadAttention:
    extends: cross_attention
    doc: >-
      Attention over queries, keys and values that are already projected, and may be packed together. With a
      past_sequence_length, the past is a buffer that is filled in place.
    types: {T: scale_floats}
    inputs:
      query: T
      key: {type: T, optional: true}
      value: {type: T, optional: true}
      bias: {type: T, optional: true}
      key_padding_mask: {type: int32, optional: true, as: mask}
      attention_bias: {type: T, optional: true}
      past_key: {type: T, optional: true}
      past_value: {type: T, optional: true}
      cache_indirection: {type: int32, optional: true}
    attrs:
      past_sequence_length: {type: int, default: null, operand: int32, ranks: [0, 1]}
      unidirectional: {type: bool, default: false}
    operands:
      [query, key, value, bias, key_padding_mask, attention_bias, past_key, past_value, past_sequence_length, cache_indirection]
    let:
      start: None if past_key is None else past_sequence_length
      query_ranks: "[5] if key is None else [3]"
    require:
      - id: mask-shape
        when: mask is not None
        that: >-
          mask.shape[0] in [q[0], 3 * q[0] + 2] if mask.rank == 1
          else mask.shape == ([q[0], total] if mask.rank == 2 else [q[0], q[2], total])
        else: the mask is {mask.shape}, which does not suit a batch of {q[0]} with {q[2]} queries and {total} keys
    examples:
      - given:
          {query: "float32[n, s, 4]", key: "float32[n, t, 4]", value: "float32[n, t, 4]", bias: "float32[12]",
           past_key: "float32[n, 2, p, 2]", past_value: "float32[n, 2, p, 2]", num_heads: 2}
        gives: ["float32[n, s, 4]", "float32[n, 2, p + t, 2]", "float32[n, 2, p + t, 2]", "float32[n, 2, s, p + t]"]
      - given: {query: "float32[n, s, 4]", key: "float32[n, 2, t, 2]", value: "float32[n, 2, t, 2]", key_padding_mask: "int32[n, t]", num_heads: 2}
        gives: ["float32[n, s, 4]", "float32[n, 2, t, 2]", "float32[n, 2, t, 2]", "float32[n, 2, s, t]"]
      - given: {query: "float32[n, s, 2, 3, 4]", num_heads: 2}
        gives: ["float32[n, s, 8]", "float32[n, 2, s, 4]", "float32[n, 2, s, 4]", "float32[n, 2, s, s]"]
      - {given: {query: "float32[1, 2, 4]", key: "float32[1, 3, 4]", value: "float32[1, 5, 4]", num_heads: 2}, breaks: key-shape}
      - {given: {query: "float32[1, 2, 4]", key: "float32[1, 3, 2, 2, 2]", bias: "float32[12]", num_heads: 2}, breaks: qkv-bias}
      - {given: {query: "float32[1, 2, 2, 3, 4]", key_padding_mask: "int32[2]", num_heads: 2}, breaks: mask-shape}
      - {given: {query: "float32[1, 2, 2, 3, 4]", cache_indirection: "int32[1, 2, 9]", num_heads: 2}, breaks: indirection}
      - given:
          {query: "float32[1, 2, 2, 3, 4]", past_key: "float32[1, 2, 8, 4]", past_value: "float32[1, 2, 8, 4]", past_sequence_length: 7,
           num_heads: 2}
        breaks: buffer

  DecoderMaskedMultiHeadAttention:
    extends: cross_attention
    doc: >-
      MultiHeadAttention for one new token. It attends to itself and a cache that is filled in place, which the beams of
      a search may share; or, with no cache, to 4-D keys and values.
    types: {T: [float16, float32]}
    inputs:
      query: T
      key: {type: T, optional: true}
      value: {type: T, optional: true}
      mask_index: {type: int32, optional: true, as: mask}
      attention_bias: {type: T, optional: true}
      past_key: {type: T, optional: true}
      past_value: {type: T, optional: true}
      beam_width: {type: int32, optional: true}
      cache_indirection: {type: int32, optional: true}
      bias: {type: T, optional: true}
    attrs:
      output_qk: {type: bool, default: false}
      past_present_share_buffer: {type: bool, default: false}
      past_sequence_length: {type: int, default: null, operand: int32, ranks: [0, 1]}
    operands:
      [query, key, value, mask_index, attention_bias, past_key, past_value, past_sequence_length, beam_width, cache_indirection, bias]
    let:
      start: None if past_key is None else past_sequence_length
      query_ranks: "[3]"
      unidirectional: "False"
      beams: 1 if cache_indirection is None else cache_indirection.shape[1]
    require:
      - id: one-token
        that: q[2] == 1
        else: the query must hold one token of each sequence, not {q[2]}
      - id: decoding
        that: >-
          value is not None and value.rank == 4 and attention_bias is None and not past_present_share_buffer if past_key is None
          else past_present_share_buffer and start is not None and k == q and v == q and (key is None or key.rank == 3)
        else: >-
          it takes either 4-D keys and values with no attention_bias, or one new key and value with a past, its length
          and past_present_share_buffer
      - use: shaped_as('the mask', mask, [q[0], total])
      - use: None if beam_width is None else holds_one_number(beam_width)
    data:
      beam_width: {min: beams, max: beams}
    outputs:
      present_key: {when: past_key is not None, shape: past_key.shape, dtype: T}
      present_value: {when: past_key is not None, shape: past_value.shape, dtype: T}
      qk: {when: output_qk, shape: score_shape, dtype: score_dtype}
    examples:
      - given:
          {query: "float32[n, 1, 4]", key: "float32[n, 1, 4]", value: "float32[n, 1, 4]", past_key: "float32[n, 2, 9, 2]",
           past_value: "float32[n, 2, 9, 2]", past_sequence_length: 3, past_present_share_buffer: true, num_heads: 2}
        gives: ["float32[n, 1, 4]", "float32[n, 2, 9, 2]", "float32[n, 2, 9, 2]", null]
      - given: {query: "float32[n, 1, 4]", key: "float32[n, 2, t, 2]", value: "float32[n, 2, t, 2]", output_qk: true, num_heads: 2}
        gives: ["float32[n, 1, 4]", null, null, "float32[n, 2, 1, t]"]
      - {given: {query: "float32[1, 2, 4]", key: "float32[1, 2, 3, 2]", value: "float32[1, 2, 3, 2]", num_heads: 2}, breaks: one-token}
      - {given: {query: "float32[1, 1, 4]", key: "float32[1, 1, 4]", value: "float32[1, 1, 4]", num_heads: 2}, breaks: decoding}

  QOrderedAttention:
    doc: Attention of quantised levels with three weights, in the layouts of cuBLASLt.
    inputs:
      input: int8
      scale_input: float32
      scale_Q_gemm: float32
      scale_K_gemm: float32
      scale_V_gemm: float32
      Q_weight: int8
      K_weight: int8
      V_weight: int8
      scale_Q_weight: float32
      scale_K_weight: float32
      scale_V_weight: float32
      Q_bias: float32
      K_bias: float32
      V_bias: float32
      scale_QKT_gemm: {type: float32, optional: true}
      scale_QKT_softmax: {type: float32, optional: true}
      scale_values_gemm: float32
      mask_index: {type: int32, optional: true}
      past: {type: int8, optional: true}
      attention_bias: {type: float32, optional: true}
    attrs:
      num_heads: int
      order_input: int
      order_output: int
      order_weight: int
      qkv_hidden_sizes: {type: "list[int]", default: null}
      unidirectional: {type: bool, default: false}
    let:
      widths: "[Q_weight.shape[1], Q_weight.shape[1], V_weight.shape[1]]"
      head_widths: "[part_size('a projection', width, num_heads) for width in widths]"
      score_shape: self_attention_scores(input, num_heads, past)
    require:
      - use: "[of_rank('the input', input, [3]), of_rank('Q_weight', Q_weight, [2]), of_rank('V_weight', V_weight, [2]), of_rank('past', past, [5])]"
      - use: head_widths
      - use: "[shaped_as('a weight', weight, [input.shape[2], width]) for weight, width in zip([Q_weight, K_weight, V_weight], widths)]"
      - use: "[shaped_as('a bias', bias, [width]) for bias, width in zip([Q_bias, K_bias, V_bias], widths)]"
      - use: "[one_or_each(each, width) for each, width in zip([scale_Q_weight, scale_K_weight, scale_V_weight], widths)]"
      - use: fits_scores(attention_bias, score_shape)
    outputs:
      output: {shape: "input.shape[:2] + [widths[2]]", dtype: int8}
    flops: 2 * input.numel * sum(widths) + attention_flops(score_shape, head_widths[0], head_widths[2])
    examples:
      - given:
          {input: "int8[n, s, 5]", scale_input: "float32[]", scale_Q_gemm: "float32[]", scale_K_gemm: "float32[]", scale_V_gemm: "float32[]",
           Q_weight: "int8[5, 4]", K_weight: "int8[5, 4]", V_weight: "int8[5, 6]", scale_Q_weight: "float32[]", scale_K_weight: "float32[]",
           scale_V_weight: "float32[6]", Q_bias: "float32[4]", K_bias: "float32[4]", V_bias: "float32[6]", scale_values_gemm: "float32[]",
           num_heads: 2, order_input: 1, order_output: 1, order_weight: 0}
        gives: ["int8[n, s, 6]"]
