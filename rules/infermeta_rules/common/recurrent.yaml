format: 1
dialect: common

# A state is a list of [batch, hidden] tensors: the hidden one, and for an LSTM the memory too. `fed` is what the input
# and the biases add to the gates. `cell` is as in `activated`, and `first` is the place of the first activation to use.
helpers:
  activated(x, cell, at):
    doc: >-
      x through the activation at that place in a cell's [names, alphas, betas, clip]. Each activation that has an
      alpha or a beta takes the next one of its list.
    let:
      name: cell[0][at]
      alpha: >-
        (cell[1][sum(other in ['Affine', 'LeakyRelu', 'ThresholdedRelu', 'ScaledTanh', 'HardSigmoid', 'Elu']
                     for other in cell[0][:at]):]
         + [0.01 if name == 'LeakyRelu' else 0.2 if name == 'HardSigmoid' else 1.0])[0]
      beta: >-
        (cell[2][sum(other in ['Affine', 'ScaledTanh', 'HardSigmoid'] for other in cell[0][:at]):]
         + [0.5 if name == 'HardSigmoid' else 0.0 if name == 'Affine' else 1.0])[0]
      z: x if cell[3] is None else prim.minimum(prim.maximum(x, -cell[3]), cell[3])
    # Here an element that is just at the threshold passes.
    return: prim.where(z < alpha, 0, z) if name == 'ThresholdedRelu' else named_activation(z, name, [alpha, beta])

  gate_of(sums, at, size):
    return: prim.narrow(sums, -1, at * size, size)

  gate_sum(terms, at, size):
    return: sum([gate_of(term, at, size) for term in terms if term is not None])

  lstm_state(terms, memory, peepholes, places, cell, first):
    doc: >-
      The terms add up to the gates. `places` says where input, forget, cell and output stand; with None for the second,
      what is not admitted is retained. The peepholes are those of input, output and forget.
    let:
      size: memory.shape[-1]
      # Cut before they are added, so that all the arithmetic has one shape and fuses.
      parts: "[None if at is None else gate_sum(terms, at, size) for at in places]"
      peeps: "[gate_of(peepholes, at, size) for at in range(3)]"
      admit: activated(parts[0] if peepholes is None else parts[0] + peeps[0] * memory, cell, first)
      retain: >-
        1 - admit if places[1] is None
        else activated(parts[1] if peepholes is None else parts[1] + peeps[2] * memory, cell, first)
      kept: retain * memory + admit * activated(parts[2], cell, first + 1)
      emit: activated(parts[3] if peepholes is None else parts[3] + peeps[1] * kept, cell, first)
    return: "[emit * activated(kept, cell[:3] + [None], first + 2), kept]"

  gates_and_candidate(weight):
    doc: The [hidden, 3 * hidden] weight of a GRU, as two.
    return: "[prim.narrow(weight, 1, 0, 2 * weight.shape[0]), gate_of(weight, 2, weight.shape[0])]"

  gru_state(fed, hidden, weights, bias, places, cell, first):
    doc: >-
      `places` says where the gates update and reset stand. With one weight, the reset comes after the product and its
      bias. With those of `gates_and_candidate`, it comes before.
    let:
      size: hidden.shape[-1]
      old: "[prim.matmul(hidden, weights[0]), bias]"
      update: activated(gate_sum(old + [fed], places[0], size), cell, first)
      reset: activated(gate_sum(old + [fed], places[1], size), cell, first)
      kept: reset * gate_sum(old, 2, size) if len(weights) == 1 else prim.matmul(reset * hidden, weights[1])
    return: "[(1 - update) * activated(gate_of(fed, 2, size) + kept, cell, first + 1) + update * hidden]"

  next_state(kind, fed, state, weights, extra, places, cell, first):
    doc: >-
      One step of a cell. `extra` is an LSTM's peepholes, a GRU's bias, or None. A quantised weight is followed by its
      scale and zero point.
    let:
      product: >-
        dynamic_product(state[0], weights[0], weights[1], weights[2]) if weights[0].dtype in bytes
        else prim.matmul(state[0], weights[0])
      sums: fed + product
    return: >-
      lstm_state([fed, product], state[1], extra, places, cell, first) if kind == 'LSTM'
      else gru_state(fed, state[0], weights, extra, places, cell, first) if kind == 'GRU'
      else [prim.where(sums > 0, sums, 0)] if kind == 'RNN_RELU' else [activated(sums, cell, first)]

  shown_state(following, state, masks):
    doc: A sequence that has ended keeps its state. The hidden one is given once more, to be stacked.
    let:
      held: "[prim.where(masks[0], new, old) for new, old in zip(following, state)] if masks else following"
    return: held + held[:1]

  recurrence(kind, fed, start, weights, extra, places, cell, first, backwards, lengths):
    doc: >-
      `next_state` along the first axis of `fed`. Gives the hidden state at each time, which is 0 past a sequence's
      length, and then the last state.
    let:
      within: prim.iota_along(fed.shape, 0) < prim.reshape(prim.cast(lengths, int64), [1, fed.shape[1], 1])
      flipped: "[0] if backwards else []"
      looped: >-
        loop([shown_state(next_state(kind, rows[0], state, weights, extra, places, cell, first), state, rows[1:])
              for time in range(fed.shape[0])], state=start,
             rows=[prim.flip(table, flipped) for table in ([fed] if lengths is None else [fed, within])])
      history: prim.flip(looped[-1], flipped)
    return: "[history if lengths is None else prim.where(within, history, 0)] + looped[:-1]"

  paired_rows(one, other):
    return: None if one is None or other is None else prim.reshape(stacked_along([one, other], 0), [2, 1, one.shape[0]])

  recurrence_both_ways(kind, x, projections, biases, starts, weights, extras, places, cell):
    doc: >-
      The results of `recurrence` forwards and backwards, where x is fed through [2, features, gates] projections. The
      next four operands are pairs. Both ways share one loop, whose state has an axis more.
    let:
      rows: prim.reshape(stacked_along([x, prim.flip(x, [0])], 0), [2, x.shape[0] * x.shape[1], x.shape[2]])
      projected: prim.matmul(rows, projections)
      fed: projected if biases[0] is None else projected + paired_rows(biases[0], biases[1])
      run: >-
        recurrence(kind, prim.swap_axes(prim.reshape(fed, [2] + x.shape[:2] + fed.shape[2:]), 0, 1),
                   [stacked_along([one, other], 0) for one, other in zip(starts[0], starts[1])],
                   [stacked_along([one, other], 0) for one, other in zip(weights[0], weights[1])],
                   paired_rows(extras[0], extras[1]), places, cell, 0, False, None)
    return: >-
      [[prim.flip(slab(prim.swap_axes(run[0], 0, 1), way), [0] * way)] + [slab(state, way) for state in run[1:]]
       for way in range(2)]

templates:
  # An heir gives `gates`, `usual` (its activations), and what else of `recurrence` is its own.
  recurrent:
    inputs:
      X: T
      W: T
      R: T
      B: {type: T, optional: true}
      sequence_lens: {type: int32, optional: true}
      initial_h: {type: T, optional: true}
    attrs:
      activation_alpha: {type: "list[float]", default: null}
      activation_beta: {type: "list[float]", default: null}
      activations: {type: "list[str]", default: null}
      clip: {type: float, default: null}
      direction: {type: str, default: forward, choices: [forward, reverse, bidirectional]}
      hidden_size: {type: int, default: null}
    let:
      layout: "0"
      ways: 2 if direction == 'bidirectional' else 1
      length: X.shape[layout]
      batch: X.shape[1 - layout]
      hidden: R.shape[2] if hidden_size is None else hidden_size
      state_shape: "[batch, ways, hidden] if layout == 1 else [ways, batch, hidden]"
      initial: "[initial_h]"
      names: activations if activations else usual * ways
      cell: "[names, activation_alpha if activation_alpha else [], activation_beta if activation_beta else [], clip]"
      x: widened(prim.swap_axes(X, 0, 1) if layout == 1 else X)
      places: "[]"
      # For each direction: the biases of W and R, what of them is added outside the loop, R, and the first state.
      biases: "[equal_parts(slab(widened(B), way), 2) for way in range(ways)]"
      added: "[pair[0] + pair[1] for pair in biases]"
      matrices: "[prim.swap_axes(slab(widened(R), way)) for way in range(ways)]"
      weights: "[[matrix] for matrix in matrices]"
      extras: "[None] * ways"
      starts: >-
        [[prim.full([batch, hidden], 0, x.dtype) if part is None else slab(prim.swap_axes(widened(part), 0, layout), way)
          for part in initial] for way in range(ways)]
      projected: "[product_of(x, prim.swap_axes(slab(widened(W), way))) for way in range(ways)]"
      alike: >-
        ways == 2 and sequence_lens is None and W.dtype not in bytes
        and names[:len(usual)] == names[len(usual):] and not cell[1] and not cell[2]
      runs: >-
        recurrence_both_ways(kind, x, prim.swap_axes(widened(W)), [None, None] if B is None else added, starts, weights,
                             extras, places, cell) if alike
        else [recurrence(kind, projected[way] if B is None else projected[way] + added[way], starts[way], weights[way],
                         extras[way], places, cell, len(usual) * way, way == 1 or direction == 'reverse', sequence_lens)
              for way in range(ways)]
      # A sequence of no length ends in zeros, as in onnxruntime.
      last: >-
        [prim.cast(stacked_along([one[at + 1] if sequence_lens is None
                                  else prim.where(along_axis(sequence_lens, 0, 2) > 0, one[at + 1], 0) for one in runs], layout), T)
         for at in range(len(initial))]
      history: stacked_along([one[0] for one in runs], 1)
    require:
      - id: rank
        that: X.rank == 3 and W.rank == 3 and R.rank == 3
        else: X, W and R must be 3-D, not {X.shape}, {W.shape} and {R.shape}
      - id: input-size
        that: X.shape[2] == W.shape[2]
        else: X has {X.shape[2]} features, but W expects {W.shape[2]}
      - use: shaped_as('R', R, [ways, gates * hidden, valid_shape([hidden])[0]])
      - use: shaped_as('W', W, [ways, gates * hidden, W.shape[2]])
      - use: shaped_as('B', B, [ways, 2 * gates * hidden])
      - use: shaped_as('sequence_lens', sequence_lens, [batch])
      - use: shaped_as('initial_h', initial_h, state_shape)
      - id: activation-count
        that: len(names) in [len(usual) * ways, len(usual) * 2]
        else: "{len(usual) * ways} activations are needed, not {names}"
      - id: activations
        for: name in names
        that: >-
          name in ['Relu', 'Tanh', 'Sigmoid', 'Affine', 'LeakyRelu', 'ThresholdedRelu', 'ScaledTanh', 'HardSigmoid', 'Elu',
                   'Softsign', 'Softplus', 'relu', 'tanh', 'sigmoid']
        else: there is no activation called {name}
    data:
      sequence_lens: {indexes: length + 1, min: "0"}
    outputs:
      Y: {shape: "[batch, length, ways, hidden] if layout == 1 else [length, ways, batch, hidden]", dtype: T}
      Y_h: {shape: state_shape, dtype: T}
    compute:
      Y: prim.cast(prim.transpose(history, [2, 0, 1, 3]) if layout == 1 else history, T)
      Y_h: last[0]
    flops: 2 * length * batch * (W.numel + R.numel)
