format: 1
dialect: com_microsoft

# Attention for generation: groups of query heads share a key head, and each sequence has its own place in a cache.
helpers:
  grouped_width(query, key, value, heads, kv_heads):
    doc: The width of a head. The last axis holds the heads, and without a key that of the query holds those of all three.
    let:
      width: part_size('a row of the query', query.shape[-1], heads + (2 * kv_heads if key is None else 0))
    require:
      - id: head-groups
        that: heads >= 1 and kv_heads >= 1 and heads % kv_heads == 0
        else: "{heads} query heads cannot be dealt to {kv_heads} key heads"
      - id: head-size
        that: width >= 1 and width % 8 == 0
        else: a head is {width} wide, which is no positive multiple of 8
      - use: of_rank('the key', key, [query.rank])
      - use: None if key is None else shaped_as('the key', key, query.shape[:1] + key.shape[1:-1] + [kv_heads * width])
      - use: None if key is None else shaped_as('the value', value, key.shape)
    return: width

  head_rotary_caches(cos_cache, sin_cache, width, do_rotary):
    require:
      - use: rotary_caches(cos_cache, sin_cache)
      - id: rotary
        that: cos_cache is not None or not do_rotary
        else: do_rotary needs a cos_cache and a sin_cache
      - id: rotary-width
        when: cos_cache is not None
        that: width % 16 == 0 and cos_cache.shape[1] % 8 == 0 and 2 * cos_cache.shape[1] <= width
        else: >-
          {cos_cache.shape[1]} angles cannot turn a head of {width}; it takes a multiple of 8 that is at most half of a
          multiple of 16

  head_parameters(sink, q_norm_weight, k_norm_weight, heads, width):
    require:
      - use: shaped_as('head_sink', sink, [heads])
      - use: given_together('q_norm_weight and k_norm_weight', [q_norm_weight, k_norm_weight])
      - use: "[shaped_as('a norm weight', weight, [width]) for weight in [q_norm_weight, k_norm_weight]]"

  resident_count(tokens, capacity, window):
    doc: How many of so many tokens a windowed cache holds. When it is full, it drops all that the next token does not need.
    return: prim.where(tokens <= capacity, tokens, window + (tokens - window) % (capacity - window + 1))

  cache_rows(past, new, sources, held):
    doc: Rows of the past and the new tokens, which are counted as one. Where no token is held, there are zeros.
    return: prim.where(held, prim.gather(appended(past, new, None), prim.where(held, sources, 0), 2), 0)

  cache_after(past, new, kept, shape):
    doc: So many past tokens of each sequence, then its new ones, and then zeros. The past is copied only once.
    let:
      old: >-
        prim.full(shape, 0, new.dtype) if past is None
        else prim.pad(prim.where(prim.iota_along(past.shape, 2) < kept, past, 0), 0, shape, [0] * 4, [1] * 4)
    return: prim.scatter(old, kept + prim.iota_along(new.shape, 2), new, 2)

  cache_scale(scale, heads):
    return: prim.reshape(scale, [] if scale.numel == 1 else [heads, 1, scale.numel // heads])

  cache_levels(x, scale, bits):
    doc: Keys or values as a quantised cache holds them. Levels of 4 bits are raised by 8, and two make a byte.
    let:
      levels: clipped(prim.round(widened(x) / cache_scale(scale, x.shape[1])), -2**(bits - 1), 2**(bits - 1) - 1)
      pairs: prim.reshape(levels + 8, x.shape[:3] + [x.shape[3] // 2, 2])
    return: prim.cast(levels, int8) if bits == 8 else prim.cast(prim.take(pairs, 0, 4) + 16 * prim.take(pairs, 1, 4), uint8)

  cache_values(levels, scale, bits):
    return: >-
      (prim.cast(levels, float32) if bits == 8 else prim.cast(unpacked(levels, 4), float32) - 8) * cache_scale(scale, levels.shape[1])

templates:
  grouped_attention:
    attrs:
      do_rotary: {type: bool, default: false}
      kv_num_heads: int
      num_heads: int
      rotary_interleaved: {type: bool, default: false}
      scale: {type: float, default: null}
      total_sequence_length: {type: int, operand: int32, ranks: [0, 1], as: total}
    let:
      batch: query.shape[0]
      length: query.shape[1]
      width: grouped_width(query, key, value, num_heads, kv_num_heads)
      q: "[batch, num_heads, length, width]"
      k: "[batch, kv_num_heads, length if key is None else key.shape[1], width]"
      capacity: 0 if past_key is None else past_key.shape[2]
      is_prompt: prim.full([], total, int64) == length
      steps: prim.iota_along(q, 2)
      given: >-
        [by_head(part, shape) for part, shape in zip(
           [query, key, value] if key is not None
           else [prim.narrow(query, 2, first * width, count * width)
                 for first, count in zip([0, num_heads, num_heads + kv_num_heads], [num_heads, kv_num_heads, kv_num_heads])],
           [q, k, k])]
    require:
      - use: of_rank('the query', query, [3])
      - use: given_together('key and value', [key, value])
      - use: width
      - use: given_together('past_key and past_value', [past_key, past_value])
      - use: of_rank('past_key', past_key, [4])
      - use: head_rotary_caches(cos_cache, sin_cache, width, do_rotary)
      - id: total-length
        that: length >= 1 and total >= 1
        else: there are {length} new tokens of {total} in all, and neither may be 0
      - id: rotary-length
        when: cos_cache is not None
        that: total <= cos_cache.shape[0]
        else: there are {total} tokens in all, but angles for only {cos_cache.shape[0]} positions
    outputs:
      output: {shape: "[batch, length, num_heads * width]", dtype: T}

ops:
  GroupQueryAttention:
    extends: grouped_attention
    doc: >-
      Causal attention with a cache, which may grow, have a fixed size, hold only a sliding window, or be quantised.
      seqlens_k is the position of each sequence's last token. Keys and values of length 0 only read the cache.
    types: {T: scale_floats, T_CACHE: [scale_floats, bytes, float8_e4m3fn]}
    inputs:
      query: T
      key: {type: T, optional: true}
      value: {type: T, optional: true}
      past_key: {type: T_CACHE, optional: true}
      past_value: {type: T_CACHE, optional: true}
      seqlens_k: int32
      cos_cache: {type: T, optional: true}
      sin_cache: {type: T, optional: true}
      position_ids: {type: int64, optional: true}
      attention_bias: {type: T, optional: true}
      head_sink: {type: T, optional: true}
      k_scale: {type: float32, optional: true}
      v_scale: {type: float32, optional: true}
      q_norm_weight: {type: T, optional: true}
      k_norm_weight: {type: T, optional: true}
      query_seqlens: {type: int32, optional: true}
    attrs:
      causal: {type: bool, default: true}
      k_norm_epsilon: {type: float, default: null}
      k_quant_type: {type: str, default: NONE, choices: [NONE, PER_TENSOR, PER_CHANNEL]}
      kv_cache_bit_width: {type: int, default: 0, choices: [0, 4, 8], as: cache_bits}
      local_window_size: {type: int, default: -1, as: window}
      q_norm_epsilon: {type: float, default: null}
      qk_norm_epsilon: {type: float, default: 1e-6}
      qk_output: {type: int, default: 0, choices: [0, 1, 2]}
      sliding_window_cache: {type: bool, default: false, as: slides}
      smooth_softmax: {type: int, default: -1}
      softcap: {type: float, default: 0.0}
      v_quant_type: {type: str, default: NONE, choices: [NONE, PER_TENSOR, PER_CHANNEL]}
    operands:
      [query, key, value, past_key, past_value, seqlens_k, total_sequence_length, cos_cache, sin_cache, position_ids, attention_bias,
       head_sink, k_scale, v_scale, q_norm_weight, k_norm_weight, query_seqlens]
    let:
      is_chunk: query_seqlens is not None
      only_reads: k[2] != length
      scales: "[k_scale, v_scale]"
      cache_dtype: T if past_key is None else T_CACHE
      present_shape: "[batch, kv_num_heads, capacity if slides else max(capacity, total), width // 2 if cache_bits == 4 else width]"
      key_count: capacity + length if slides else total
      # For each sequence: its tokens after this call, the position of its first query, and the tokens that stay cached.
      ends: checked_below(along_axis(prim.cast(seqlens_k, int64), 0, 4), total) + 1
      starts: >-
        checked_below(ends - along_axis(prim.cast(query_seqlens, int64), 0, 4), total + 1) if is_chunk
        else checked_below(ends - length if slides else prim.where(is_prompt, 0, ends - length), total)
      kept: ends if only_reads else resident_count(starts, capacity, window) if slides else starts
      latest: prim.minimum(starts + steps, ends - 1)
      places: >-
        prim.reshape(latest if is_chunk else starts + steps, [batch, length]) if position_ids is None
        else prim.narrow(position_ids, 1, 0, length) if is_chunk
        else prim.where(is_prompt, corner(position_ids, [min(batch, 1), 1]) + prim.iota(length), prim.narrow(position_ids, 1, 0, length))
      normal: >-
        [part if weight is None else rms_normalized(widened(part), weight, qk_norm_epsilon if epsilon is None else epsilon)
         for part, weight, epsilon in zip(given[:2], [q_norm_weight, k_norm_weight], [q_norm_epsilon, k_norm_epsilon])]
      turned: >-
        [rotated_at(part, prim.narrow(places, 1, 0, part.shape[2]), cos_cache, sin_cache, rotary_interleaved) for part in normal]
        if do_rotary else normal
      new: >-
        [prim.cast(part, T) if cache_bits == 0 else cache_levels(part, each, cache_bits) for part, each in zip([turned[1], given[2]], scales)]
      # A row of the new cache holds the token that stands so many places after the first one of the old cache.
      count: resident_count(ends, capacity, window) if slides else ends if is_chunk or only_reads else starts + length
      rows: prim.iota_along(present_shape, 2)
      offsets: rows + (ends - count) - (starts - kept) if slides else rows
      caches: >-
        [cache_rows(past, part, prim.where(offsets < kept, offsets, offsets - kept + capacity), rows < count)
         if slides or is_chunk else cache_after(past, part, kept, present_shape)
         for past, part in zip([past_key, past_value], new)]
      # A sliding cache may drop tokens that the first queries still see.
      stored: >-
        [appended(past, part, None) for past, part in zip([past_key, past_value], new)] if slides
        else [prim.narrow(cache, 2, 0, total) for cache in caches]
      seen: stored if cache_bits == 0 else [cache_values(part, each, cache_bits) for part, each in zip(stored, scales)]
      columns: prim.iota(key_count)
      key_places: >-
        prim.where(columns < kept, columns + starts - kept, prim.where(columns < capacity, total, columns - capacity + starts))
        if slides else columns
      hidden: >-
        [key_places > latest if causal else key_places >= ends] + ([key_places <= latest - window] if window >= 0 else [])
        + ([starts + steps >= ends] if is_chunk else [])
      bias: >-
        prim.gather(attention_bias, prim.minimum(key_places, total - 1), 3) if slides and attention_bias is not None else attention_bias
      sink: >-
        along_axis(widened(head_sink), 1, 4) if head_sink is not None else prim.full([], 0, float32) if smooth_softmax == 1 else None
      stages: attention(turned[0], seen[0], seen[1], stated_scale(scale), softcap, bias, hidden, sink, None)
    require:
      - id: quantization
        that: (k_quant_type != 'NONE') == (cache_bits != 0) and (v_quant_type != 'NONE') == (cache_bits != 0)
        else: k_quant_type, v_quant_type and kv_cache_bit_width must all be set, or none of them
      - id: cache-dtype
        that: cache_dtype in ([T] if cache_bits == 0 else [uint8] if cache_bits == 4 else [int8, float8_e4m3fn])
        raise: TypeError
        else: the cache is {cache_dtype}, which does not suit a query of {T} and a kv_cache_bit_width of {cache_bits}
      - id: cache-scale
        for: kind, each in zip([k_quant_type, v_quant_type], scales)
        when: kind != 'NONE'
        that: each is not None and each.numel == (1 if kind == 'PER_TENSOR' else kv_num_heads * width)
        else: "{each} is no {kind} scale for {kv_num_heads} heads of {width}"
      - use: "[shaped_as('a past key or value', past, with_size(present_shape, 2, capacity)) for past in [past_key, past_value]]"
      - id: key-length
        that: k[2] == length or (k[2] == 0 and past_key is not None and not slides and not is_chunk)
        else: there are {length} queries and {k[2]} new keys; only a plain cache can be read with no new key
      - id: lengths-shape
        that: seqlens_k.rank >= 1 and seqlens_k.numel == batch and all(dim in [1, batch] for dim in seqlens_k.shape)
        else: seqlens_k is {seqlens_k.shape}, but must hold one number for each of {batch} sequences
      - id: too-short
        that: total >= length or (slides and is_chunk)
        else: there are {length} new tokens, but only {total} in all
      - id: cache-length
        when: not slides and not is_chunk
        that: total <= capacity or total == capacity + k[2]
        else: "{total} tokens neither fit into a cache of {capacity}, nor are that many and {k[2]} new ones"
      - id: one-sequence
        when: not is_chunk
        that: batch == 1 or length == 1 or length == total
        else: "{length} tokens may follow a past only in a batch of 1, not {batch}"
      - id: window
        that: (causal or window == -1) and (not slides or (1 <= window <= capacity and qk_output == 0))
        else: >-
          local_window_size is {window}; a window needs causal attention, and a sliding cache needs one of at most
          {capacity} and no qk_output
      - id: row-size
        when: slides
        that: width * cache_bits % 128 == 0
        else: a row of a sliding cache is {width * cache_bits // 8} bytes, which is no multiple of 16
      - id: chunk
        when: is_chunk
        that: causal and past_key is not None and query_seqlens.shape == [batch]
        else: query_seqlens must be {[batch]}, and needs causal attention and a past
      - id: positions
        when: position_ids is not None
        that: position_ids.rank == 2 and position_ids.shape[0] == batch and position_ids.shape[1] >= length
        else: position_ids is {position_ids.shape}, but there are {[batch, length]} tokens
      - use: fits_scores(attention_bias, q[:3] + [total])
      - use: head_parameters(head_sink, q_norm_weight, k_norm_weight, num_heads, width)
    data:
      seqlens_k: {min: "min(length, total) - 1", max: "(min(total, capacity + 1) if is_chunk else total) - 1"}
      query_seqlens: {min: "1", max: "1"}
      position_ids: {min: "0", max: "0 if cos_cache is None else max(cos_cache.shape[0] - length, 0)"}
      k_scale: {above: "0"}
      v_scale: {above: "0"}
    outputs:
      present_key: {shape: present_shape, dtype: cache_dtype}
      present_value: {shape: present_shape, dtype: cache_dtype}
      output_qk: {when: qk_output != 0, shape: "q[:3] + [total]", dtype: T}
    compute:
      output: prim.cast(packed_heads(stages[0]), T)
      present_key: caches[0]
      present_value: caches[1]
      output_qk: prim.cast(prim.where(sum(hidden), 0, stages[3]) if qk_output == 1 else stages[4], T)
    flops: attention_flops(q[:3] + [key_count], width, width)
    examples:
      - given:
          {query: "float32[n, 1, 16]", key: "float32[n, 1, 8]", value: "float32[n, 1, 8]", past_key: "float32[n, 1, p, 8]",
           past_value: "float32[n, 1, p, 8]", seqlens_k: "int32[n]", total_sequence_length: "int32[] = [t]", num_heads: 2, kv_num_heads: 1}
        gives: ["float32[n, 1, 16]", "float32[n, 1, max(p, t), 8]", "float32[n, 1, max(p, t), 8]", null]
      - given:
          {query: "float32[1, 2, 48]", past_key: "uint8[1, 1, 5, 8]", past_value: "uint8[1, 1, 5, 8]", seqlens_k: "int32[1]",
           cos_cache: "float32[9, 8]", sin_cache: "float32[9, 8]", k_scale: "float32[1]", v_scale: "float32[1]", total_sequence_length: 4,
           num_heads: 1, kv_num_heads: 1, do_rotary: true, k_quant_type: PER_TENSOR, v_quant_type: PER_TENSOR, kv_cache_bit_width: 4,
           qk_output: 2}
        gives: ["float32[1, 2, 16]", "uint8[1, 1, 5, 8]", "uint8[1, 1, 5, 8]", "float32[1, 1, 2, 4]"]
      - given: {query: "float32[1, 2, 56]", seqlens_k: "int32[1]", total_sequence_length: 2, num_heads: 3, kv_num_heads: 2}
        breaks: head-groups
      - {given: {query: "float32[1, 2, 12]", seqlens_k: "int32[1]", total_sequence_length: 2, num_heads: 1, kv_num_heads: 1}, breaks: head-size}
      - {given: {query: "float32[1, 0, 24]", seqlens_k: "int32[1]", total_sequence_length: 2, num_heads: 1, kv_num_heads: 1}, breaks: total-length}
      - {given: {query: "float32[1, 2, 24]", seqlens_k: "int32[1]", total_sequence_length: 1, num_heads: 1, kv_num_heads: 1}, breaks: too-short}
      - {given: {query: "float32[1, 2, 24]", seqlens_k: "int32[1]", total_sequence_length: 3, num_heads: 1, kv_num_heads: 1}, breaks: cache-length}
      - {given: {query: "float32[1, 2, 24]", seqlens_k: "int32[]", total_sequence_length: 2, num_heads: 1, kv_num_heads: 1}, breaks: lengths-shape}
      - given:
          {query: "float32[2, 2, 24]", past_key: "float32[2, 1, 3, 8]", past_value: "float32[2, 1, 3, 8]", seqlens_k: "int32[2]",
           total_sequence_length: 5, num_heads: 1, kv_num_heads: 1}
        breaks: one-sequence
      - given:
          {query: "float32[1, 3, 48]", seqlens_k: "int32[1]", cos_cache: "float32[2, 8]", sin_cache: "float32[2, 8]",
           total_sequence_length: 3, num_heads: 1, kv_num_heads: 1}
        breaks: rotary-length
      - given:
          {query: "float32[1, 2, 24]", seqlens_k: "int32[1]", total_sequence_length: 2, num_heads: 1, kv_num_heads: 1,
           sliding_window_cache: true}
        breaks: window

  SparseAttention:
    extends: grouped_attention
    doc: >-
      Causal attention with a cache that is filled in place, in which a block of queries sees only some blocks of keys.
      Each layout lists those as compressed sparse rows, and the heads take the layouts by turns.
    types: {T: scale_floats}
    inputs:
      query: T
      key: {type: T, optional: true}
      value: {type: T, optional: true}
      past_key: T
      past_value: T
      block_row_indices: {type: int32, as: row_starts}
      block_col_indices: {type: int32, as: block_columns}
      key_total_sequence_lengths: int32
      cos_cache: {type: T, optional: true}
      sin_cache: {type: T, optional: true}
    attrs:
      sparse_block_size: {type: int, as: block}
    operands:
      [query, key, value, past_key, past_value, block_row_indices, block_col_indices, total_sequence_length,
       key_total_sequence_lengths, cos_cache, sin_cache]
    let:
      layouts: row_starts.shape[0]
      blocks: row_starts.shape[1] - 1
      entries: block_columns.shape[1]
      ends: checked_below(along_axis(prim.cast(key_total_sequence_lengths, int64), 0, 4), total + 1)
      starts: checked_below(prim.where(is_prompt, 0, ends - length), total)
      places: prim.reshape(starts + steps, [batch, length])
      turned: "[rotated_at(part, places, cos_cache, sin_cache, rotary_interleaved) for part in given[:2]] if do_rotary else given[:2]"
      caches: >-
        [prim.scatter(past, starts + steps, prim.cast(part, T), 2) for past, part in zip([past_key, past_value], [turned[1], given[2]])]
      # The row of an entry is the number of rows that end at or before it. Padding comes after the last row.
      row_ends: counted_from_front(prim.narrow(row_starts, 1, 1, blocks), entries + 1)
      entry_rows: >-
        prim.narrow(prim.scan(prim.scatter(prim.full([layouts, entries + 1], 0, int64), row_ends, prim.full_like(row_ends, 1), 1, 'sum'),
                              1, 'sum'), 1, 0, entries)
      cells: >-
        prim.where(entry_rows < blocks, entry_rows * blocks, blocks * blocks)
        + checked_below(prim.where(entry_rows < blocks, prim.cast(block_columns, int64), 0), blocks)
      closed: prim.scatter(prim.full([layouts, blocks * blocks + 1], True, bool), cells, prim.full(cells.shape, False, bool), 1)
      columns: prim.iota(total)
      wanted: prim.iota_along(q, 1) % layouts * closed.shape[1] + (starts + steps) // block * blocks + columns // block
      hidden: "[columns > prim.minimum(starts + steps, ends - 1), prim.take(prim.reshape(closed, [closed.numel]), wanted, 0)]"
      seen: "[prim.narrow(cache, 2, 0, total) for cache in caches]"
    require:
      - use: "[shaped_as('a past key or value', past, with_size(k, 2, capacity)) for past in [past_key, past_value]]"
      - use: shaped_as('the key', key, [batch, length, kv_num_heads * width])
      - id: layouts
        that: >-
          row_starts.rank == 2 and layouts >= 1 and blocks >= 1 and num_heads % layouts == 0
          and block_columns.rank == 2 and block_columns.shape[0] == layouts and entries <= blocks * blocks
        else: "{row_starts.shape} and {block_columns.shape} are not the rows and columns of layouts that {num_heads} heads can share"
      - id: cache-length
        that: length <= total <= capacity and total <= blocks * block
        else: "{total} tokens must include the {length} new ones, and fit into a cache of {capacity} and {blocks} blocks of {block}"
      - use: shaped_as('key_total_sequence_lengths', key_total_sequence_lengths, [batch])
    data:
      block_row_indices: {min: "0", max: entries}
      block_col_indices: {min: "0", below: blocks}
      key_total_sequence_lengths: {min: length, max: total}
    outputs:
      present_key: {shape: past_key.shape, dtype: T}
      present_value: {shape: past_value.shape, dtype: T}
    compute:
      output: prim.cast(packed_heads(attention(turned[0], seen[0], seen[1], stated_scale(scale), 0, None, hidden, None, None)[0]), T)
      present_key: caches[0]
      present_value: caches[1]
    flops: attention_flops(q[:3] + [total], width, width)
    examples:
      - given:
          {query: "float32[n, s, 32]", past_key: "float32[n, 1, 8, 8]", past_value: "float32[n, 1, 8, 8]", block_row_indices: "int32[2, 3]",
           block_col_indices: "int32[2, 3]", key_total_sequence_lengths: "int32[n]", total_sequence_length: 6, num_heads: 2,
           kv_num_heads: 1, sparse_block_size: 4}
        gives: ["float32[n, s, 16]", "float32[n, 1, 8, 8]", "float32[n, 1, 8, 8]"]
      - given:
          {query: "float32[1, 2, 24]", past_key: "float32[1, 1, 8, 8]", past_value: "float32[1, 1, 8, 8]", block_row_indices: "int32[2, 3]",
           block_col_indices: "int32[2, 3]", key_total_sequence_lengths: "int32[1]", total_sequence_length: 6, num_heads: 1,
           kv_num_heads: 1, sparse_block_size: 4}
        breaks: layouts
      - given:
          {query: "float32[1, 2, 24]", past_key: "float32[1, 1, 8, 8]", past_value: "float32[1, 1, 8, 8]", block_row_indices: "int32[1, 3]",
           block_col_indices: "int32[1, 3]", key_total_sequence_lengths: "int32[1]", total_sequence_length: 6, num_heads: 1,
           kv_num_heads: 1, sparse_block_size: 2}
        breaks: cache-length
