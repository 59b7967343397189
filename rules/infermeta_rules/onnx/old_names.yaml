format: 1
dialect: onnx

# Released names that no shipped rule needs any more. They stay for the files of users.
helpers:
  unseeded_fractions(seed, shape, digits):
    return: random_fractions(random_key(seed), shape, digits)

  uniform_draws(seed, shape, low, high, dtype):
    return: uniform_numbers(random_key(seed), shape, low, high, dtype)

  normal_draws(seed, shape, mean, scale, dtype):
    return: normal_numbers(random_key(seed), shape, mean, scale, dtype)

  fourier_product(x, length, bins, inverse, halved):
    return: prim.narrow(transformed_parts(prim.cast(x, float64), x.rank - 2, length, inverse, halved), -2, 0, bins)

  bin_samples(low, high, bins, ratio):
    return: samples_in_bins(low, high - low, bins, ratio)

  box_overlap(lows, highs, chosen):
    return: >-
      overlap_ratio([lows, highs], [prim.gather(end, as_column(chosen), 2) for end in [lows, highs]], 0)

  suppression_turn(open, scores, lows, highs, threshold):
    return: taking_best_box(open, 0, threshold, [lows, highs], scores, 1, 0)[::3]

  eliminated(x, determinant, column):
    doc: One step of Gaussian elimination on [batch, n, n], by the greatest pivot left. Earlier rows are spent.
    let:
      rows: prim.iota_along(x.shape, 1)
      best: first_extreme(prim.where(rows < column, -1, prim.abs(prim.narrow(x, 2, column, 1))), 1, 'max')
      pivot_row: prim.gather(x, best, 1)
      pivot: prim.narrow(pivot_row, 2, column, 1)
      swapped: prim.where(rows == best, prim.narrow(x, 1, column, 1), x)
      factors: prim.narrow(swapped, 2, column, 1) / prim.where(pivot == 0, 1, pivot)
    return: "[prim.where(rows > column, swapped - factors * pivot_row, 0), determinant * prim.where(best == column, pivot, -pivot)]"

  exponential_unit(x, alpha, rate):
    return: elu_of(x, alpha, x * rate)

  running(x, axis, function, exclusive, reverse):
    return: running_total(x, axis, function, exclusive, reverse)

  stacked(items, axis):
    return: stacked_along(items, axis)

  part_value(x, axis, start, shape):
    return: sliced_value(x, with_size([0] * x.rank, axis, start), shape, [1] * x.rank) if tracked(x) else unknown

  scaled_channels(x, scale, bias):
    return: with_channel_bias(x * per_channel(prim.cast(scale, x.dtype), x.rank), bias)

  one_number(x, name):
    return: scalar_operand(x, name)

  empty_stack(item, axis):
    return: prim.full(stack_of(item, axis, 0).shape, 0, item.dtype)

  scan_turns(body, state, sources, axes, backwards, length):
    doc: The results of each turn of a Scan.
    return: >-
      iterate([run(body, results[:len(state)] + [prim.take(source, length - 1 - turn if back else turn, axis)
                                                 for source, axis, back in zip(sources, axes, backwards)])
               for turn in range(length)], results=state)

  gru_turn(fed, hidden, weight, bias, linear_before_reset, cell, first):
    return: >-
      gru_state(fed, hidden, [weight], bias, [0, 1], cell, first) if linear_before_reset
      else gru_state(fed + bias, hidden, gates_and_candidate(weight), None, [0, 1], cell, first)

  lstm_turn(sums, memory, peepholes, input_forget, cell, first):
    return: lstm_state([sums], memory, peepholes, [0, None if input_forget else 2, 3, 1], cell, first)

  while_running(new, old, lengths, time):
    doc: A sequence that has ended keeps its state.
    return: new if lengths is None else [prim.where(lengths > time, one, other) for one, other in zip(new, old)]

  log_add_exp(x, y):
    return: logsumexp_of_pair(x, y)

  running_log_sum_exp(x, axis, reach):
    return: running_logsumexp(x, axis, reach)

  masked_softmax(scores):
    return: attention_weights(scores, None)

  linear_attention_turn(state, time, keys, values, decays, rates):
    let:
      token: "[None if x is None else prim.narrow(x, 2, time, 1) for x in [keys, values, decays, rates]]"
    return: written_state(state, token[0], token[1], token[2], token[3])

  matrix_parameter(x, given, summed):
    require:
      - use: fits_matrix(x, given, summed)
    return: "[] if is_one_number(given) else given.shape + [1] if given.rank == 1 and summed == -1 else given.shape"
