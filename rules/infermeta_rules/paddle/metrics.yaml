format: 1
dialect: paddle

helpers:
  counts_after_batch(stat, fresh, slot, steps, is_real):
    doc: >-
      The state of `auc`, as a vector. With no steps it is one count for each bucket. Otherwise it holds such a row
      for each of the last batches, then their total, and at last the number of batches so far.
    let:
      buckets: fresh.shape[0]
      flat: prim.reshape(stat, [stat.numel])
      table: prim.reshape(prim.narrow(flat, 0, 0, (steps + 1) * buckets), [steps + 1, buckets])
      added: prim.where(is_real, fresh, 0)
      row: prim.iota_along(table.shape, 0)
      slid: prim.where(row == slot, fresh, prim.where(row == steps, table - prim.take(table, slot, 0) + added, table))
    return: >-
      prim.narrow(flat, 0, 0, buckets) + added if steps == 0
      else prim.concat([prim.reshape(slid, [table.numel]), prim.narrow(flat, 0, table.numel, 1) + 1], 0)

  area_under_curve(positives, negatives):
    doc: The share of the pairs of a positive and a negative in which the positive has the higher bucket. A tie is half.
    let:
      pairs: total_of(positives) * total_of(negatives)
    return: total_of(negatives * (scan_back(positives, 0, 'sum') - positives / 2)) / prim.where(pairs > 0, pairs, 1)

ops:
  accuracy:
    doc: >-
      The share and the number of the rows of indices that hold their label, and the number of rows. x and indices
      are the results of topk.
    inputs: {x: floats, indices: int64, label: int64}
    let:
      samples: x.shape[0]
      hits: count_true(prim.reduce(indices == stopping_at(label < 0, label, 'a label is below 0'), [1], 'max'))
    require:
      - use: laid_out_as('x', x, 'samples, k')
      - use: shaped_as('indices', indices, x.shape)
      - use: shaped_as('label', label, [samples, 1])
    data:
      label: {min: "0"}
    outputs:
      accuracy: {shape: "[]", dtype: float32}
      correct: {shape: "[]", dtype: int32}
      total: {shape: "[]", dtype: int32}
    compute:
      accuracy: prim.cast(hits, float32) / max(samples, 1)
      correct: prim.cast(hits, int32)
      total: prim.full([], samples, int32)
    flops: x.numel
    examples:
      - {given: {x: "float32[n, 2]", indices: "int64[n, 2]", label: "int64[n, 1]"}, gives: ["float32[]", "int32[]", "int32[]"]}
      - {given: {x: "float32[3, 2]", indices: "int64[3, 2]", label: "int64[3]"}, breaks: operand-shape}

  auc:
    doc: >-
      Counts the probabilities in the last column of x into the buckets of stat_pos and stat_neg, by their labels,
      and gives the area under the ROC curve, whatever `curve` says. It covers the last slide_steps batches, or with 0
      all. A batch whose ins_tag_weight starts with 0 is left out of the total.
    inputs:
      x: float32
      label: int64
      stat_pos: int64
      stat_neg: int64
      ins_tag_weight: {type: float32, optional: true}
    attrs:
      curve: {type: str, default: ROC, choices: [ROC, PR]}
      num_thresholds: {type: int, default: 8191}
      slide_steps: {type: int, default: 1}
    let:
      buckets: num_thresholds + 1
      size: buckets if slide_steps == 0 else (slide_steps + 1) * buckets + 1
      shape: "[1, size] if slide_steps == 0 else [size]"
      labels: one_for_each('label', label, x.shape[0])
      chances: checked_probabilities(prim.reshape(prim.narrow(x, 1, x.shape[1] - 1, 1), [x.shape[0]]))
      bucket: prim.cast(chances * num_thresholds, int64)
      is_real: >-
        prim.full([], True, bool) if ins_tag_weight is None
        else slab(prim.reshape(ins_tag_weight, [ins_tag_weight.numel]), 0) != 0
      slot: slab(prim.reshape(stat_pos, [stat_pos.numel]), size - 1) % max(slide_steps, 1)
      states: >-
        [counts_after_batch(stat, bucket_totals(bucket, prim.cast(chosen, int64), buckets), slot, slide_steps, is_real)
         for stat, chosen in zip([stat_pos, stat_neg], [labels > 0, labels == 0])]
      totals: "[prim.cast(prim.narrow(state, 0, slide_steps * buckets, buckets), float64) for state in states]"
      area: area_under_curve(totals[0], totals[1])
    require:
      - use: laid_out_as('x', x, 'samples, classes')
      - id: two-classes
        that: x.shape[0] >= 1 and 1 <= x.shape[1] <= 2
        else: x is {x.shape}, but must have a row, and one column or two
      - use: labels
      - id: negative-count
        that: num_thresholds >= 0 and slide_steps >= 0
        else: num_thresholds is {num_thresholds} and slide_steps {slide_steps}, but neither may be below 0
      - id: state-size
        for: stat in [stat_pos, stat_neg]
        that: stat.numel >= size
        else: a state of {stat.shape} is short of {size} counts
      - id: empty-tag
        when: ins_tag_weight is not None
        that: not is_empty(ins_tag_weight.shape)
        else: ins_tag_weight is empty
    data:
      x: {min: "0", max: "1"}
      label: {min: "0", max: "1"}
      stat_pos: {min: "0"}
      stat_neg: {min: "0"}
    outputs:
      auc: {shape: "[]", dtype: float64}
      stat_pos_out: {shape: shape, dtype: int64}
      stat_neg_out: {shape: shape, dtype: int64}
    compute:
      auc: prim.where(is_real, area, 0) if slide_steps == 0 else area
      stat_pos_out: prim.reshape(states[0], shape)
      stat_neg_out: prim.reshape(states[1], shape)
    flops: x.shape[0] + 4 * buckets
    examples:
      - given: {x: "float32[n, 2]", label: "int64[n, 1]", stat_pos: "int64[7]", stat_neg: "int64[7]", num_thresholds: 2}
        gives: ["float64[]", "int64[7]", "int64[7]"]
      - given: {x: "float32[4, 2]", label: "int64[4, 1]", stat_pos: "int64[6]", stat_neg: "int64[7]", num_thresholds: 2}
        breaks: state-size
      - given: {x: "float32[4, 3]", label: "int64[4, 1]", stat_pos: "int64[7]", stat_neg: "int64[7]", num_thresholds: 2}
        breaks: two-classes
