format: 1
dialect: paddle

# Dynamic programming over padded sequences. A tensor has no LoD here, so the lengths must be given.
helpers:
  checked_lengths(name, lengths, batch, most):
    doc: One length for each sequence, as a column of int64. A run stops at one that is not between 0 and `most`.
    return: prim.reshape(checked_below(prim.cast(one_for_each(name, lengths, batch), int64), most + 1), [batch, 1])

  padded_labels(label, lengths, blank, classes):
    doc: The labels as an index of the classes, with the blank in place of whatever stands past a row's length.
    return: prim.where(prim.iota(label.shape[1]) < lengths, counted_from_front(label, classes), blank)

  certain_at(place, size, dtype):
    doc: For each row of the column `place`, the logarithms of `size` probabilities, of which that one is 1.
    return: prim.where(prim.iota(size) == place, prim.full([], 0, dtype), -inf)

  ctc_arrivals(sums, symbols):
    doc: A path stays on its symbol, goes to the next, or leaps over a blank between two labels that differ.
    let:
      leaps: prim.where(symbols != shifted_along(symbols, 1, 2, -1), shifted_along(sums, 1, 2, -inf), -inf)
    return: logsumexp_of_pair(logsumexp_of_pair(sums, shifted_along(sums, 1, 1, -inf)), leaps)

  ctc_walk(scores, symbols, is_live, start):
    doc: The log-probability of the paths that end on each symbol, and for each time of those that arrive at it.
    return: >-
      loop([[prim.where(row[1], ctc_arrivals(state[0], symbols) + row[0], state[0]), ctc_arrivals(state[0], symbols)]
            for turn in range(scores.shape[0])],
           state=[certain_at(start, symbols.shape[1], scores.dtype)], row=[scores, is_live])

  lattice_walk(stays, moves, step, start):
    doc: >-
      At each turn a path stays in its column or moves by `step`. The log-probability of the paths in each column
      at the end, and before each turn. A move is scored in the column that it arrives at.
    return: >-
      loop([[logsumexp_of_pair(state[0] + row[0], shifted_along(state[0], 1, step, -inf) + row[1]), state[0]]
            for turn in range(stays.shape[0])],
           state=[certain_at(start, stays.shape[2], stays.dtype)], row=[stays, moves])

  viterbi_step(scores, transitions, potentials, is_live):
    doc: The best score that ends on each tag, and the tag before it. A sequence that is over stays where it is.
    let:
      pairs: as_column(scores) + transitions
      before: prim.reshape(prim.arg_reduce(pairs, 1, 'max'), scores.shape)
    return: >-
      [prim.where(is_live, prim.reduce(pairs, [1], 'max') + potentials, scores),
       prim.where(is_live, before, prim.iota(scores.shape[1]))]

  traced_back(pointers, last):
    doc: The place at each time, from those at the last. pointers[time, batch, place] is the place a step earlier.
    let:
      walk: >-
        loop([[prim.gather(row[0], state[0], 1), state[0]] for turn in range(pointers.shape[0])],
             state=[last], row=[prim.flip(pointers, [0])])
    return: prim.flip(walk[1], [0])

  next_distances(distances, costs):
    doc: The next row of a table of edit distances. Insertions chain along the row, which makes them a running minimum.
    let:
      column: prim.iota(distances.shape[1])
      direct: prim.minimum(distances + 1, shifted_along(distances + costs, 1, 1, highest(int32)))
    return: prim.scan(direct - column, 1, 'min') + column

  alignable(scores, label, batch, blank):
    doc: The last axis of the scores is over the classes.
    require:
      - use: laid_out_as('label', label, 'batch, labels')
      - use: shaped_as('label', label, [batch, label.shape[1]])
      - id: empty
        that: not is_empty(scores.shape + label.shape)
        else: neither the scores {scores.shape} nor the labels {label.shape} may be empty
      - id: blank-range
        that: 0 <= blank < scores.shape[-1]
        else: the blank is {blank}, but there are {scores.shape[-1]} classes

ops:
  warpctc:
    doc: >-
      The CTC loss of each sequence, and its gradient by the logits. Both are 0 for a sequence that is too short for
      its labels. norm_by_times leaves them alone, and divides only the op's own gradient by the sequence's length.
    types: {T: [float32, float64]}
    inputs: {logits: T, label: int32, logits_length: int64, labels_length: int64}
    attrs:
      blank: {type: int, default: 0}
      norm_by_times: {type: bool, default: false}
    let:
      times: logits.shape[0]
      batch: logits.shape[1]
      width: label.shape[1]
      durations: checked_lengths('logits_length', logits_length, batch, times)
      counts: checked_lengths('labels_length', labels_length, batch, width)
      labels: padded_labels(label, counts, blank, logits.shape[2])
      # A blank stands before, between and after the labels.
      place: prim.iota(2 * width + 1)
      symbols: prim.where(place % 2 == 1, prim.take(labels, (place - 1) // 2, 1), blank)
      is_repeat: (labels == shifted_along(labels, 1, 1, -1)) & (prim.iota(width) < counts)
      fits: counts + prim.reduce(prim.cast(is_repeat, int64), [1], 'sum', True) <= durations
      is_live: (prim.iota_along(logits.shape, 0) < durations) & fits
      slowed: logits + (1 / prim.cast(prim.maximum(durations, 1), T) - 1) * zero_with_slope(logits)
      log_probs: prim.log_softmax(prim.where(is_live, slowed if norm_by_times else logits, 0), 2)
      index: prim.reshape(symbols, [1] + symbols.shape)
      scores: prim.gather(log_probs, index, 2)
      ahead: ctc_walk(scores, symbols, is_live, prim.full_like(counts, 0))
      back: ctc_walk(prim.flip(scores, [0, 2]), prim.flip(symbols, [1]), prim.flip(is_live, [0]), 2 * (width - counts))
      likelihood: prim.where(fits, prim.gather(logsumexp_of_pair(ahead[0], shifted_along(ahead[0], 1, 1, -inf)), 2 * counts, 1), 0)
      visits: prim.exp(prim.where(is_live, ahead[1] + scores + prim.flip(back[1], [0, 2]) - likelihood, -inf))
    require:
      - use: laid_out_as('logits', logits, 'time, batch, classes')
      - use: alignable(logits, label, batch, blank)
      - use: "[durations, counts]"
    data:
      label: {min: "0", below: "logits.shape[2]"}
      logits_length: {min: "0", indexes: times + 1}
      labels_length: {min: "0", indexes: width + 1}
    outputs:
      loss: {shape: "[batch, 1]", dtype: T}
      warpctcgrad: {shape: logits.shape, dtype: T}
    compute:
      loss: 0 - likelihood
      warpctcgrad: prim.scatter(prim.where(is_live, prim.exp(log_probs), 0), index, -visits, 2, 'sum')
    flops: 4 * logits.numel + 20 * times * batch * (2 * width + 1)
    examples:
      - given: {logits: "float32[t, n, 5]", label: "int32[n, 2]", logits_length: "int64[n]", labels_length: "int64[n]"}
        gives: ["float32[n, 1]", "float32[t, n, 5]"]
      - given: {logits: "float32[4, 1, 5]", label: "int32[1, 2]", logits_length: "int64[1]", labels_length: "int64[1]", blank: 5}
        breaks: blank-range
      - given: {logits: "float32[0, 1, 5]", label: "int32[1, 2]", logits_length: "int64[1]", labels_length: "int64[1]"}
        breaks: empty

  warprnnt:
    doc: >-
      The RNN transducer loss of each sequence, and its gradient by the input. As in Paddle's CPU kernel, the input is
      taken to be log-probabilities. FastEmit multiplies the gradient of each label by 1 + fastemit_lambda.
    types: {T: [float32, float64]}
    inputs: {input: T, label: int32, input_lengths: int32, label_lengths: int32}
    attrs:
      blank: {type: int, default: 0}
      fastemit_lambda: {type: float, default: 0.0}
    let:
      batch: input.shape[0]
      times: input.shape[1]
      columns: input.shape[2]
      durations: checked_lengths('input_lengths', input_lengths, batch, times)
      counts: checked_lengths('label_lengths', label_lengths, batch, columns - 1)
      labels: prim.border(padded_labels(label, counts, blank, input.shape[3]), blank, [0, 0], [0, 1])
      index: prim.reshape(labels, [batch, 1, columns, 1])
      planes: >-
        [prim.transpose(prim.reshape(scores, input.shape[:3]), [1, 0, 2])
         for scores in [prim.narrow(input, 3, blank, 1), prim.gather(input, index, 3)]]
      emitted: planes[1] if fastemit_lambda == 0 else planes[1] + fastemit_lambda * zero_with_slope(planes[1])
      # A turn takes all the cells of one diagonal, on which time + column is the same.
      column: prim.iota(columns)
      time: prim.iota_along([times + columns - 1, 1, 1], 0) - column
      is_inside: (time >= 0) & (time < durations)
      skewed: "[prim.gather(plane, clipped(time, 0, times - 1), 0) for plane in [planes[0], emitted]]"
      # A path that is complete waits in its last column at no cost.
      stays: prim.where(is_inside & (column <= counts), skewed[0], certain_at(counts, columns, T))
      moves: prim.where(is_inside & (column < counts), skewed[1], -inf)
      ahead: lattice_walk(stays, shifted_along(moves, 2, 1, -inf), 1, prim.full_like(counts, 0))
      behind: prim.flip(lattice_walk(prim.flip(stays, [0]), prim.flip(moves, [0]), -1, counts)[1], [0])
      likelihood: prim.gather(ahead[0], counts, 1)
      uses: >-
        [prim.gather(prim.exp(prim.where(is_inside, ahead[1] + rest - likelihood, -inf)), prim.iota_along([times, 1, 1], 0) + column, 0)
         for rest in [stays + behind, moves + shifted_along(behind, 2, -1, -inf)]]
      slopes: "[prim.reshape(prim.transpose(-use, [1, 0, 2]), input.shape[:3] + [1]) for use in uses]"
      class_number: prim.iota(input.shape[3])
    require:
      - use: laid_out_as('input', input, 'batch, time, labels + 1, classes')
      - use: alignable(input, label, batch, blank)
      - use: shaped_as('label', label, [batch, columns - 1])
      - use: shaped_as('input_lengths', input_lengths, [batch])
      - use: shaped_as('label_lengths', label_lengths, [batch])
    data:
      label: {min: "0", below: "input.shape[3]"}
      input_lengths: {min: "1", indexes: times + 1}
      label_lengths: {min: "0", indexes: columns}
    outputs:
      loss: {shape: "[batch]", dtype: T}
      warprnntgrad: {shape: input.shape, dtype: T}
    compute:
      loss: prim.reshape(-likelihood, [batch])
      warprnntgrad: >-
        prim.where(class_number == blank, slopes[0], 0) + prim.where(class_number == index, (1 + fastemit_lambda) * slopes[1], 0)
    flops: 20 * batch * times * columns
    examples:
      - given: {input: "float32[n, t, 3, 5]", label: "int32[n, 2]", input_lengths: "int32[n]", label_lengths: "int32[n]"}
        gives: ["float32[n]", "float32[n, t, 3, 5]"]
      - given: {input: "float32[1, 4, 3, 5]", label: "int32[1, 3]", input_lengths: "int32[1]", label_lengths: "int32[1]"}
        breaks: operand-shape

  viterbi_decode:
    doc: >-
      The best score of each sequence, and its tags, padded with 0 to the greatest length. With include_bos_eos_tag,
      the last row of the transitions is added at the start, and the one before it at the end.
    types: {T: floats}
    inputs: {potentials: T, transition_params: T, lengths: int64}
    attrs:
      include_bos_eos_tag: {type: bool, default: true}
    let:
      batch: potentials.shape[0]
      times: potentials.shape[1]
      tags: potentials.shape[2]
      durations: checked_lengths('lengths', lengths, batch, times)
      steps: prim.transpose(potentials, [1, 0, 2])
      time: prim.iota_along(steps.shape, 0)
      first: slab(steps, 0) + slab(transition_params, tags - 1) if include_bos_eos_tag else slab(steps, 0)
      walk: >-
        loop([viterbi_step(state[0], transition_params, row[0], row[1]) for turn in range(times)],
             state=[first], row=[steps, (time > 0) & (time < durations)])
      last: prim.where(durations > 0, walk[0] + slab(transition_params, tags - 2), walk[0]) if include_bos_eos_tag else walk[0]
      best: prim.where(time < durations, traced_back(walk[1], prim.arg_reduce(last, 1, 'max')), 0)
    require:
      - use: laid_out_as('potentials', potentials, 'batch, time, tags')
      - use: shaped_as('transition_params', transition_params, [tags, tags])
      - use: shaped_as('lengths', lengths, [batch])
      - id: too-small
        that: times >= 1 and tags >= 2
        else: the potentials are {potentials.shape}, but need a time step and two tags
    data:
      lengths: {min: "0", indexes: times + 1}
    sizes:
      longest: {max: times, from: "prim.maximum(prim.reduce(durations, [0, 1], 'max'), 0)"}
    outputs:
      scores: {shape: "[batch]", dtype: T}
      path: {shape: "[batch, longest]", dtype: int64}
    compute:
      scores: prim.reduce(last, [1], 'max')
      path: prim.narrow(prim.swap_axes(prim.reshape(best, [times, batch])), 1, 0, longest)
    flops: 2 * potentials.numel * tags
    examples:
      - given: {potentials: "float32[n, t, 3]", transition_params: "float32[3, 3]", lengths: "int64[n]"}
        gives: ["float32[n]", "int64[n, -1]"]
      - given: {potentials: "float32[2, 4, 1]", transition_params: "float32[1, 1]", lengths: "int64[2]"}
        breaks: too-small

  edit_distance:
    doc: >-
      The number of pairs, and the Levenshtein distance of each hypothesis from its reference. `normalized` divides
      it by the length of the reference.
    inputs: {hyps: int64, refs: int64, hypslength: int64, refslength: int64}
    attrs:
      normalized: {type: bool, default: false}
    let:
      batch: hyps.shape[0]
      said: checked_lengths('hypslength', hypslength, batch, hyps.shape[1])
      meant: checked_lengths('refslength', refslength, batch, refs.shape[1])
      words: prim.reshape(prim.swap_axes(hyps), [hyps.shape[1], batch, 1])
      padded: prim.border(refs, 0, [0, 0], [0, 1])
      last_row: >-
        loop([[prim.where(row[1], next_distances(state[0], prim.cast(row[0] != padded, int64)), state[0])]
              for turn in range(hyps.shape[1])],
             state=[prim.expand(prim.iota(padded.shape[1]), padded.shape)], row=[words, prim.iota_along(words.shape, 0) < said])[0]
      distance: prim.cast(prim.gather(last_row, meant, 1), float32)
    require:
      - use: laid_out_as('hyps', hyps, 'batch, words')
      - use: laid_out_as('refs', refs, 'batch, words')
      - use: shaped_as('refs', refs, [batch, refs.shape[1]])
      - use: "[said, meant]"
      - id: empty-reference
        when: normalized
        that: refs.shape[1] >= 1 or batch == 0
        else: a distance cannot be normalized by an empty reference
    data:
      hypslength: {min: "0", indexes: "hyps.shape[1] + 1"}
      refslength: {min: int(normalized), indexes: "refs.shape[1] + 1"}
    outputs:
      sequencenum: {shape: "[1]", dtype: int64, value: "[batch]"}
      out: {shape: "[batch, 1]", dtype: float32}
    compute:
      sequencenum: prim.full([1], batch, int64)
      out: distance / prim.cast(stopping_at(meant == 0, meant, 'a reference is empty'), float32) if normalized else distance
    flops: 5 * hyps.numel * refs.shape[1]
    examples:
      - given: {hyps: "int64[n, 4]", refs: "int64[n, 3]", hypslength: "int64[n]", refslength: "int64[n]"}
        gives: ["int64[1] = [n]", "float32[n, 1]"]
      - given: {hyps: "int64[1, 4]", refs: "int64[1, 0]", hypslength: "int64[1]", refslength: "int64[1]", normalized: true}
        breaks: empty-reference

  gather_tree:
    doc: The whole sequence of each beam of a search, by following the parents back from the last step.
    types: {T: indices}
    inputs: {ids: T, parents: T}
    let:
      beams: ids.shape[2]
      places: traced_back(counted_from_front(parents, beams), prim.expand(prim.iota(beams), ids.shape[1:]))
    require:
      - use: laid_out_as('ids', ids, 'time, batch, beams')
      - use: shaped_as('parents', parents, ids.shape)
    data:
      parents: {min: "0", below: beams}
    outputs:
      out: {shape: ids.shape, dtype: T}
    compute:
      out: prim.gather(ids, places, 2)
    flops: "0"
    examples:
      - {given: {ids: "int64[t, n, 4]", parents: "int64[t, n, 4]"}, gives: ["int64[t, n, 4]"]}
      - {given: {ids: "int64[2, 4]", parents: "int64[2, 4]"}, breaks: rank}

# They get the gradient that the forward op worked out, and no labels.
backward:
  warpctc_grad:
    takes: [logits, logits_length, warpctcgrad, loss_grad]
    gives: [logits_grad]
    let:
      label: prim.full(logits.shape[1:2] + [1], 0, int32)
      labels_length: prim.full(logits.shape[1:2], 0, int64)
      durations: prim.cast(prim.maximum(prim.reshape(logits_length, loss_grad.shape), 1), logits.dtype)
    compute: {logits_grad: warpctcgrad * (loss_grad / durations if norm_by_times else loss_grad)}

  warprnnt_grad:
    takes: [input, input_lengths, warprnntgrad, loss_grad]
    gives: [input_grad]
    let:
      label: prim.full(input.shape[:1] + [max(size - 1, 0) for size in input.shape[2:3]], 0, int32)
      label_lengths: prim.full(input.shape[:1], 0, int32)
    compute: {input_grad: "warprnntgrad * prim.reshape(loss_grad, loss_grad.shape + [1, 1, 1])"}
