format: 1
dialect: com_microsoft

# Ops on runs of token ids.
helpers:
  matrix_sizes(name, x):
    require:
      - use: of_rank(name, x, [2])
    return: "[x.shape[0], x.shape[1]]"

  running_xor(parts):
    return: parts[:1] + running_xor([parts[0] ^ parts[1]] + parts[2:]) if len(parts) > 1 else parts

  history_places(owners, times, starts, reach):
    doc: >-
      Where the token of a sequence at a time stands, once the pasts of all sequences are put in front of all tokens. A
      past has `reach` tokens, at times below 0.
    return: times + prim.where(times < 0, (owners + 1) * reach, starts.shape[0] * reach + prim.take(starts, owners, 0))

  after_pasts(pasts, tokens):
    return: prim.concat([prim.reshape(part, [part.numel]) for part in [pasts, tokens]], 0)

  equal_prefix(same):
    doc: How many elements are true before the first that is not, along the last axis.
    return: prim.reduce(prim.scan(prim.cast(same, int64), same.rank - 1, 'min'), [-1], 'sum')

templates:
  # An heir gives `batch`, each sequence's entry in `starts` and `lengths`, and each token's sequence in `owners`.
  ngram_hashing:
    types: {M: indices}
    attrs:
      max_ngram_size: int
      n_head_per_ngram: int
      pad_id: int
      reset_on_eos: {type: bool, default: false}
    let:
      reach: max_ngram_size - 1
      heads: reach * n_head_per_ngram
      filler: prim.full([], pad_id, M) if eos_token_id is None else eos_token_id
      ids: after_pasts(prim.expand(filler, [batch, reach]) if past_ids is None else past_ids, input_ids)
      first_segments: prim.take(prim.reshape(segment_ids, [segment_ids.numel]), along_axis(starts, 0, 2), 0)
      segments: after_pasts(prim.expand(first_segments, [batch, reach]) if past_segment_ids is None else past_segment_ids, segment_ids)
      # A row for each token, from itself back.
      times: along_axis(prim.iota(input_ids.numel) - prim.take(starts, owners, 0), 0, 2) - prim.iota(max_ngram_size)
      places: history_places(along_axis(owners, 0, 2), times, starts, reach)
      grams: prim.take(ids, places, 0)
      gram_segments: prim.take(segments, places, 0)
      ends: >-
        sum([prim.full(grams.shape, False, bool)]
            + ([(grams == filler) & (prim.iota(max_ngram_size) > 0)] if reset_on_eos and eos_token_id is not None else [])
            + ([] if segment_ids is None else [gram_segments != prim.narrow(gram_segments, 1, 0, 1)]))
      terms: >-
        prim.where(prim.scan(prim.cast(ends, int32), 1, 'max') > 0, filler, grams) * prim.narrow(multipliers, 0, 0, max_ngram_size)
      moduli: stopping_at(vocab_sizes < 1, vocab_sizes, 'every vocabulary must have a size of 1 or more')
      hashes: >-
        prim.reshape(stacked_along(running_xor(equal_parts(terms, max_ngram_size))[1:], 1)
                     % prim.reshape(moduli, [reach, n_head_per_ngram]), input_ids.shape + [heads])
      last_places: >-
        history_places(prim.iota_along([batch, 1], 0), along_axis(lengths, 0, 2) - reach + prim.iota(reach), starts, reach)
    require:
      - id: sizes
        that: max_ngram_size >= 2 and n_head_per_ngram >= 1
        else: max_ngram_size must be 2 or more and n_head_per_ngram 1 or more, not {max_ngram_size} and {n_head_per_ngram}
      - id: pad-id
        that: lowest(M) <= pad_id <= highest(M)
        else: "{M} cannot hold the pad_id {pad_id}"
      - id: multiplier-count
        that: multipliers.rank == 1 and multipliers.shape[0] >= max_ngram_size
        else: the multipliers are {multipliers.shape}, but must be a vector of {max_ngram_size} or more
      - use: "[shaped_as('vocab_sizes', vocab_sizes, [heads]), shaped_as('head_offsets', head_offsets, [heads])]"
      - use: shaped_as('past_ids', past_ids, [batch, reach])
      - use: shaped_as('eos_token_id', eos_token_id, [])
      - use: shaped_as('segment_ids', segment_ids, input_ids.shape)
    data: {vocab_sizes: {min: "1"}}
    outputs:
      hash_ids: {shape: "input_ids.shape + [heads]", dtype: M}
      present_ids: {shape: "[batch, reach]", dtype: M}
    compute:
      hash_ids: prim.full(hash_ids.shape, 0, M) if input_ids.numel == 0 else hashes if head_offsets is None else hashes + head_offsets
      present_ids: prim.take(ids, last_places, 0)

ops:
  NGramHashMapping:
    extends: ngram_hashing
    doc: >-
      Engram's hashes of the last 2 to `max_ngram_size` tokens at each position, one for each head. An n-gram does not
      reach into another segment, nor with `reset_on_eos` past the end of a text.
    inputs:
      input_ids: M
      multipliers: M
      vocab_sizes: M
      past_ids: {type: M, optional: true}
      head_offsets: {type: M, optional: true}
      eos_token_id: {type: M, optional: true}
      segment_ids: {type: int32, optional: true}
    let:
      batch: matrix_sizes('input_ids', input_ids)[0]
      starts: prim.iota(batch) * input_ids.shape[1]
      lengths: prim.full([batch], input_ids.shape[1], int64)
      owners: prim.iota(input_ids.numel) // input_ids.shape[1]
      past_segment_ids: None
    require:
      - use: batch
    examples:
      - given:
          {input_ids: "int64[b, s]", multipliers: "int64[3]", vocab_sizes: "int64[4]", max_ngram_size: 3, n_head_per_ngram: 2, pad_id: 0}
        gives: ["int64[b, s, 4]", "int64[b, 2]"]
      - given: {input_ids: "int64[b, s]", multipliers: "int64[3]", vocab_sizes: "int64[0]", max_ngram_size: 1, n_head_per_ngram: 2, pad_id: 0}
        breaks: sizes
      - given:
          {input_ids: "int32[b, s]", multipliers: "int32[2]", vocab_sizes: "int32[1]", max_ngram_size: 2, n_head_per_ngram: 1,
           pad_id: 2147483648}
        breaks: pad-id
      - given: {input_ids: "int64[b, s]", multipliers: "int64[1]", vocab_sizes: "int64[1]", max_ngram_size: 2, n_head_per_ngram: 1, pad_id: 0}
        breaks: multiplier-count

  VarlenNGramHashMapping:
    extends: ngram_hashing
    doc: NGramHashMapping for the tokens of sequences that differ in length. It can also give the state after their first tokens.
    inputs:
      input_ids: M
      multipliers: M
      vocab_sizes: M
      cumulative_sequence_length: {type: int32, as: offsets}
      past_ids: {type: M, optional: true}
      head_offsets: {type: M, optional: true}
      eos_token_id: {type: M, optional: true}
      segment_ids: {type: int32, optional: true}
      past_segment_ids: {type: int32, optional: true}
      capture_count: {type: int32, optional: true}
    attrs:
      state_update_capacity: {type: int, default: 0}
    let:
      batch: sequence_count('cumulative_sequence_length', offsets)
      bounds: sequence_bounds(offsets, input_ids.numel)
      starts: prim.minimum(bounds[0], input_ids.numel - 1)
      lengths: bounds[1]
      owners: sequence_of_tokens(bounds, input_ids.numel)
      slots: prim.iota_along([1, state_update_capacity, 1], 1)
      captured: slots < along_axis(prim.minimum(prim.cast(capture_count, int64), lengths), 0, 3)
      slot_places: history_places(prim.iota_along([batch, 1, 1], 0), slots + 1 - reach + prim.iota(reach), starts, reach)
    require:
      - id: token-count
        that: input_ids.rank == 1 and input_ids.shape[0] >= batch
        else: input_ids is {input_ids.shape}, but must be a vector with a token for each of {batch} sequences
      - id: past-segments
        that: past_segment_ids is None or segment_ids is not None
        else: past_segment_ids needs segment_ids
      - use: shaped_as('past_segment_ids', past_segment_ids, [batch, reach])
      - use: captures(capture_count, state_update_capacity, batch)
    data:
      cumulative_sequence_length: {offsets: input_ids.numel}
    outputs:
      present_segment_ids: {when: segment_ids is not None, shape: "[batch, reach]", dtype: int32}
      state_update: {shape: "[batch, state_update_capacity, reach]", dtype: M}
    compute:
      present_segment_ids: prim.take(segments, last_places, 0)
      state_update: >-
        prim.full(state_update.shape, pad_id, M) if capture_count is None
        else prim.where(captured, prim.take(ids, prim.where(captured, slot_places, 0), 0), pad_id)
    examples:
      - given:
          {input_ids: "int64[t]", multipliers: "int64[3]", vocab_sizes: "int64[2]", cumulative_sequence_length: "int32[3]",
           max_ngram_size: 3, n_head_per_ngram: 1, pad_id: 0}
        gives: ["int64[t, 2]", "int64[2, 2]", null, "int64[2, 0, 2]"]
      - given:
          {input_ids: "int64[1]", multipliers: "int64[2]", vocab_sizes: "int64[1]", cumulative_sequence_length: "int32[3]",
           max_ngram_size: 2, n_head_per_ngram: 1, pad_id: 0}
        breaks: token-count
      - given:
          {input_ids: "int64[4]", multipliers: "int64[2]", vocab_sizes: "int64[1]", cumulative_sequence_length: "int32[2]",
           past_segment_ids: "int32[1, 1]", max_ngram_size: 2, n_head_per_ngram: 1, pad_id: 0}
        breaks: past-segments

  NGramRepeatBlock:
    doc: The scores, with -inf for each token that would repeat an n-gram of its sequence.
    inputs: {input_ids: int64, scores: float32}
    attrs: {ngram_size: int}
    let:
      batch: matrix_sizes('input_ids', input_ids)[0]
      vocabulary: matrix_sizes('scores', scores)[1]
      count: input_ids.shape[1] - ngram_size + 1
      beginnings: prim.view(input_ids, [batch, count + 1, ngram_size - 1], [0, 1, 1], [1, 1, 1], [0, 0])
      repeats: equal_prefix(prim.narrow(beginnings, 1, 0, count) == prim.narrow(beginnings, 1, count, 1)) == ngram_size - 1
      endings: counted_from_front(prim.where(repeats, prim.narrow(input_ids, 1, ngram_size - 1, count), 0), vocabulary)
      barred: prim.scatter(prim.full(scores.shape, 0, int32), endings, prim.cast(repeats, int32), 1, 'max') > 0
    require:
      - id: positive
        that: ngram_size >= 1
        else: ngram_size is {ngram_size}
      - use: shaped_as('scores', scores, [batch, vocabulary])
    data:
      input_ids: {min: "0", max: vocabulary - 1}
    outputs:
      scores_out: {shape: scores.shape, dtype: float32}
    compute:
      scores_out: scores if count < 1 or vocabulary == 0 else prim.where(barred, -inf, scores)
    examples:
      - {given: {input_ids: "int64[b, s]", scores: "float32[b, 100]", ngram_size: 3}, gives: ["float32[b, 100]"]}
      - {given: {input_ids: "int64[b, s]", scores: "float32[b, 100]", ngram_size: 0}, breaks: positive}

  BifurcationDetector:
    doc: >-
      A step of aggressive decoding. The predicted tokens are added to the current ones, up to the first that leaves the
      source. It also gives where in the source their longest suffix ends, or -1 unless that is just one place.
    inputs: {src_tokens: int64, cur_tokens: int64, prev_suffix_match_idx: int64, pred_tokens: {type: int64, optional: true}}
    attrs:
      max_ngram_size: {type: int, default: 3}
      min_ngram_size: {type: int, default: 1}
    let:
      size: src_tokens.shape[0]
      rest: 0 if pred_tokens is None else pred_tokens.shape[0] - 1
      agreed: >-
        prim.full([], 0, int64) if pred_tokens is None
        else equal_prefix(prim.narrow(pred_tokens, 0, 0, rest) == prim.narrow(src_tokens, 0, size - rest, rest))
      joined: cur_tokens if pred_tokens is None else prim.concat([cur_tokens, prim.narrow(pred_tokens, 0, 0, added)], 0)
      # Places count from 1, so that 0 can stand for any before the start.
      ends: prim.iota(size) + 1
      back: prim.iota(min(max_ngram_size, size))
      theirs: prim.maximum(along_axis(ends, 0, 2) - back, 0)
      ours: prim.maximum(joined.shape[0] - back, 0)
      matched: >-
        equal_prefix((theirs > 0) & (ours > 0) & (prim.take(prim.border(src_tokens, 0, [1], [0]), theirs, 0)
                                                  == prim.take(prim.border(joined, 0, [1], [0]), ours, 0)))
      longest: matched == prim.maximum(prim.reduce(matched, [0], 'max'), min_ngram_size)
    require:
      - use: "[of_rank('a list of tokens', part, [1]) for part in [src_tokens, cur_tokens, pred_tokens]]"
      - use: holds_one_number(prev_suffix_match_idx)
      - id: ngram-sizes
        that: 1 <= min_ngram_size <= max_ngram_size
        else: n-grams cannot have from {min_ngram_size} to {max_ngram_size} tokens
      - id: prediction-length
        when: pred_tokens is not None
        that: 0 <= rest <= size and prev_suffix_match_idx.value[0] == size - rest
        else: >-
          there must be a prediction for each of the {size} source tokens from {prev_suffix_match_idx.value[0]} on, and one
          more, not {rest + 1}
    sizes:
      added: {min: "1", max: rest + 1, from: agreed + 1}
    outputs:
      tokens: {shape: "[cur_tokens.shape[0] + (0 if pred_tokens is None else added)]", dtype: int64}
      suffix_match_idx: {shape: prev_suffix_match_idx.shape, dtype: int64}
    compute:
      tokens: joined
      suffix_match_idx: >-
        prim.reshape(prim.where(count_true(longest) == 1, prim.reduce(prim.where(longest, ends, 0), [0], 'sum'), -1),
                     suffix_match_idx.shape)
    flops: size * max_ngram_size
    examples:
      - {given: {src_tokens: "int64[m]", cur_tokens: "int64[n]", prev_suffix_match_idx: "int64[]"}, gives: ["int64[n]", "int64[]"]}
      - given: {src_tokens: "int64[4]", cur_tokens: "int64[n]", prev_suffix_match_idx: "int64[] = 1", pred_tokens: "int64[4]"}
        gives: ["int64[-1]", "int64[]"]
      - {given: {src_tokens: "int64[m]", cur_tokens: "int64[n]", prev_suffix_match_idx: "int64[]", min_ngram_size: 4}, breaks: ngram-sizes}
      - given: {src_tokens: "int64[4]", cur_tokens: "int64[n]", prev_suffix_match_idx: "int64[] = 1", pred_tokens: "int64[3]"}
        breaks: prediction-length

  SpeculativePrefixCommit:
    doc: Commits the drafted tokens that a verifier has accepted, in the state of each request.
    inputs: {next_tokens: int64, input_ids: int64, status: int32, ctl: int64, ctx_commit: int64, prefixes: int64, ptrs: int64}
    attrs:
      head_rows: {type: int, default: 8, choices: [3, 4, 5, 6, 7, 8]}
    let:
      batch: next_tokens.shape[0] if next_tokens.rank == 2 else 1
    require:
      - use: of_rank('next_tokens', next_tokens, [1, 2])
      - id: state-size
        that: ctl.numel >= 16 * batch and ctx_commit.numel >= 2 * batch
        else: each of {batch} requests needs 16 words of ctl and 2 of ctx_commit, which are {ctl.shape} and {ctx_commit.shape}
    outputs:
      head_c: {shape: "[batch]", dtype: int32}
      updated_ctl: {shape: ctl.shape, dtype: int64}
      updated_ctx_commit: {shape: ctx_commit.shape, dtype: int64}
    examples:
      - given:
          {next_tokens: "int64[b, 8]", input_ids: "int64[b, 8]", status: "int32[1]", ctl: "int64[b, 16]", ctx_commit: "int64[b, 2]",
           prefixes: "int64[b, 16]", ptrs: "int64[2]"}
        gives: ["int32[b]", "int64[b, 16]", "int64[b, 2]"]
