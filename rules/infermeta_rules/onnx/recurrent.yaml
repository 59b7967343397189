format: 1
dialect: onnx

templates:
  # An heir gives `gates`, `usual` (its activations), and what else of `recurrence` is its own.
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
      runs: >-
        [recurrence(kind, projected[way] if B is None else projected[way] + added[way], starts[way], weights[way], extras[way],
                    places, cell, len(usual) * way, way == 1 or direction == 'reverse', sequence_lens) for way in range(ways)]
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
      kind: "'RNN'"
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
      kind: "'GRU'"
      places: "[0, 1]"
      added: "[pair[0] if linear_before_reset != 0 else pair[0] + pair[1] for pair in biases]"
      weights: "[[matrix] if linear_before_reset != 0 else gates_and_candidate(matrix) for matrix in matrices]"
      extras: "[biases[way][1] if linear_before_reset != 0 and B is not None else None for way in range(ways)]"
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
      kind: "'LSTM'"
      places: "[0, None if input_forget else 2, 3, 1]"
      extras: "[None if P is None else slab(widened(P), way) for way in range(ways)]"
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
