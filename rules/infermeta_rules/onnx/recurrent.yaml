format: 1
dialect: onnx

# A cell's state is a list of [batch, hidden] tensors: the hidden one, and for LSTM the cell's too.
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
    return: >-
      prim.sigmoid(z) if name in ['Sigmoid', 'sigmoid'] else prim.tanh(z) if name in ['Tanh', 'tanh']
      else prim.maximum(z, 0) if name in ['Relu', 'relu'] else alpha * z + beta if name == 'Affine'
      else prim.where(z < 0, alpha * z, z) if name == 'LeakyRelu' else prim.where(z < alpha, 0, z) if name == 'ThresholdedRelu'
      else alpha * prim.tanh(beta * z) if name == 'ScaledTanh'
      else prim.minimum(prim.maximum(alpha * z + beta, 0), 1) if name == 'HardSigmoid'
      else elu_of(z, alpha, z) if name == 'Elu' else z / (1 + prim.abs(z)) if name == 'Softsign'
      else softplus_of(z)

  slab(x, at):
    doc: x[at], without the first axis.
    return: prim.reshape(prim.narrow(x, 0, at, 1), x.shape[1:])

  equal_parts(x, count):
    doc: The last axis of x, cut into equal parts.
    return: "[prim.narrow(x, -1, at * (x.shape[-1] // count), x.shape[-1] // count) for at in range(count)]"

  gru_turn(fed, hidden, weight, bias, linear_before_reset, cell, first):
    let:
      new: equal_parts(fed, 3)
      old: equal_parts(prim.matmul(hidden, weight) + bias, 3)
      update: activated(new[0] + old[0], cell, first)
      reset: activated(new[1] + old[1], cell, first)
      kept: >-
        reset * old[2] if linear_before_reset
        else prim.matmul(reset * hidden, equal_parts(weight, 3)[2]) + equal_parts(bias, 3)[2]
    return: "[(1 - update) * activated(new[2] + kept, cell, first + 1) + update * hidden]"

  lstm_turn(sums, memory, peepholes, input_forget, cell, first):
    let:
      parts: equal_parts(sums, 4)
      peeps: equal_parts(peepholes, 3)
      admit: activated(parts[0] if peepholes is None else parts[0] + peeps[0] * memory, cell, first)
      retain: >-
        1 - admit if input_forget else activated(parts[2] if peepholes is None else parts[2] + peeps[2] * memory, cell, first)
      kept: retain * memory + admit * activated(parts[3], cell, first + 1)
      emit: activated(parts[1] if peepholes is None else parts[1] + peeps[1] * kept, cell, first)
    return: "[emit * activated(kept, cell[:3] + [None], first + 2), kept]"

  while_running(new, old, lengths, time):
    doc: A sequence that has ended keeps its state.
    return: new if lengths is None else [prim.where(lengths > time, one, other) for one, other in zip(new, old)]

templates:
  # An heir gives `gates`, `usual` (its activations), `initial` (its first state) and `runs`: for each direction,
  # the state after each turn.
  recurrent:
    extends: floats_22
    since: 7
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
      lengths: None if sequence_lens is None else prim.reshape(prim.cast(sequence_lens, int64), [batch, 1])
      # For each direction: the time of each turn, the biases of W and R, what X adds to the gates, R, and the first state.
      times: "[reversed(range(length)) if way == 1 or direction == 'reverse' else range(length) for way in range(ways)]"
      biases: >-
        [equal_parts(prim.full([2 * gates * hidden], 0, x.dtype) if B is None else slab(widened(B), way), 2) for way in range(ways)]
      fed: "[product_of(x, prim.swap_axes(slab(widened(W), way))) + biases[way][0] for way in range(ways)]"
      weights: "[prim.swap_axes(slab(widened(R), way)) for way in range(ways)]"
      starts: >-
        [[prim.full([batch, hidden], 0, x.dtype) if part is None else slab(prim.swap_axes(widened(part), 0, layout), way)
          for part in initial] for way in range(ways)]
      ends: "[([start] + states)[-1] for start, states in zip(starts, runs)]"
      # A sequence of no length ends in zeros, as in onnxruntime.
      last: >-
        [prim.cast(stacked_along([end[at] if lengths is None else prim.where(lengths > 0, end[at], 0) for end in ends],
                           layout), T) for at in range(len(initial))]
      history: >-
        prim.reshape(prim.concat([runs[way][times[way][time]][0] for time in range(length) for way in range(ways)], 0),
                     [length, ways, batch, hidden])
      shown: history if lengths is None else prim.where(prim.iota_along(history.shape, 0) < lengths, history, 0)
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
      Y: prim.full(Y.shape, 0, T) if length == 0 else prim.cast(prim.transpose(shown, [2, 0, 1, 3]) if layout == 1 else shown, T)
      Y_h: last[0]
    flops: 2 * length * batch * (W.numel + R.numel)
    variants:
      - {since: 14, attrs: {layout: {type: int, default: 0, choices: [0, 1]}}, let: {layout: null}}

ops:
  RNN:
    extends: recurrent
    doc: One layer of a plain recurrent network, in one direction or both.
    attrs:
      activations: {type: "list[str]", default: [Tanh, Tanh]}
    let:
      gates: "1"
      usual: "['Tanh']"
      runs: >-
        [iterate([while_running([activated(slab(fed[way], times[way][turn]) + prim.matmul(state[0], weights[way])
                                           + biases[way][1], cell, way)], state, lengths, times[way][turn])
                  for turn in range(length)], state=starts[way]) for way in range(ways)]
    examples:
      - given: {X: "float32[t, n, 3]", W: "float32[1, 5, 3]", R: "float32[1, 5, 5]", hidden_size: 5}
        gives: ["float32[t, 1, n, 5]", "float32[1, n, 5]"]
      - {given: {X: "float32[2, 3]", W: "float32[1, 5, 3]", R: "float32[1, 5, 5]"}, breaks: rank}
      - {given: {X: "float32[2, 1, 4]", W: "float32[1, 5, 3]", R: "float32[1, 5, 5]"}, breaks: input-size}
      - {given: {X: "float32[2, 1, 3]", W: "float32[1, 5, 3]", R: "float32[1, 5, 5]", hidden_size: 4}, breaks: operand-shape}
      - given: {X: "float32[2, 1, 3]", W: "float32[2, 5, 3]", R: "float32[2, 5, 5]", direction: bidirectional, activations: [Relu]}
        breaks: activation-count
      - {given: {X: "float32[2, 1, 3]", W: "float32[1, 5, 3]", R: "float32[1, 5, 5]", activations: [Gelu]}, breaks: activations}

  GRU:
    extends: recurrent
    doc: One layer of gated recurrent units. The gates are stacked in the order update, reset, hidden.
    attrs:
      linear_before_reset: {type: int, default: 0}
    let:
      gates: "3"
      usual: "['Sigmoid', 'Tanh']"
      runs: >-
        [iterate([while_running(gru_turn(slab(fed[way], times[way][turn]), state[0], weights[way], biases[way][1],
                                         linear_before_reset != 0, cell, 2 * way), state, lengths, times[way][turn])
                  for turn in range(length)], state=starts[way]) for way in range(ways)]
    examples:
      - given: {X: "float32[n, t, 3]", W: "float32[1, 15, 3]", R: "float32[1, 15, 5]", layout: 1}
        gives: ["float32[n, t, 1, 5]", "float32[n, 1, 5]"]

  LSTM:
    extends: recurrent
    doc: >-
      One layer of long short-term memory, with optional peepholes P. The gates are stacked in the order input, output,
      forget, cell.
    inputs:
      initial_c: {type: T, optional: true}
      P: {type: T, optional: true}
    attrs:
      input_forget: {type: bool, default: false}
    let:
      gates: "4"
      usual: "['Sigmoid', 'Tanh', 'Tanh']"
      initial: "[initial_h, initial_c]"
      biased: "[sums + bias[1] for sums, bias in zip(fed, biases)]"
      runs: >-
        [iterate([while_running(lstm_turn(slab(biased[way], times[way][turn]) + prim.matmul(state[0], weights[way]), state[1],
                                          None if P is None else slab(widened(P), way), input_forget, cell, 3 * way),
                                state, lengths, times[way][turn])
                  for turn in range(length)], state=starts[way]) for way in range(ways)]
    require:
      - use: shaped_as('initial_c', initial_c, state_shape)
      - use: shaped_as('P', P, [ways, 3 * hidden])
    outputs:
      Y_c: {shape: state_shape, dtype: T}
    compute:
      Y_c: last[1]
    examples:
      - given: {X: "float32[t, n, 3]", W: "float32[2, 20, 3]", R: "float32[2, 20, 5]", B: "float32[2, 40]", direction: bidirectional}
        gives: ["float32[t, 2, n, 5]", "float32[2, n, 5]", "float32[2, n, 5]"]
      - {given: {X: "float32[2, 1, 3]", W: "float32[1, 20, 3]", R: "float32[1, 20, 5]", P: "float32[1, 20]"}, breaks: operand-shape}
