format: 1
dialect: com_microsoft

helpers:
  attended(hidden, parts):
    doc: >-
      What a hidden state draws from a memory. The parts are the weight of the query, the keys, the weight of the scores,
      the memory, a mask of its padding, and the weight of a last layer or None.
    let:
      query: prim.matmul(hidden, parts[0])
      scores: product_of(prim.tanh(parts[1] + prim.reshape(query, with_new_axes(query.shape, [1]))), parts[2])
      shares: prim.softmax(prim.where(parts[4], -inf, scores), 1)
      context: prim.reduce(as_column(shares) * parts[3], [1], 'sum')
    return: context if parts[5] is None else prim.matmul(prim.concat([hidden, context], 1), parts[5])

  attending_state(fed, state, weights, parts, places, cell, first):
    doc: The state is that of an LSTM, and what was attended to. The weights are for its first and last, and the peepholes.
    let:
      following: >-
        lstm_state([fed, prim.matmul(state[0], weights[0]), prim.matmul(state[2], weights[1])], state[1], weights[2], places,
                   cell, first)
    return: following + [attended(following[0], parts)]

  attending_run(fed, start, weights, parts, places, cell, first, backwards, within):
    doc: As `recurrence`, with `attending_state` for a step. `within` marks the times before each sequence's end.
    let:
      flipped: "[0] if backwards else []"
      looped: >-
        loop([shown_state(attending_state(rows[0], state, weights, parts, places, cell, first), state, rows[1:])
              for time in range(fed.shape[0])], state=start,
             rows=[prim.flip(table, flipped) for table in ([fed] if within is None else [fed, within])])
      history: prim.flip(looped[-1], flipped)
    return: "[history if within is None else prim.where(within, history, 0)] + looped[:-1]"

templates:
  lstm:
    extends: common.recurrent
    inputs:
      initial_c: {type: T, optional: true}
      P: {type: T, optional: true}
    attrs:
      hidden_size: int
      input_forget: {type: bool, default: false}
    let:
      hidden: hidden_size
      gates: "4"
      usual: "['Sigmoid', 'Tanh', 'Tanh']"
      initial: "[initial_h, initial_c]"
      kind: "'LSTM'"
      places: "[0, None if input_forget else 2, 3, 1]"
      extras: "[None if P is None else slab(P, way) for way in range(ways)]"
    require:
      - id: hidden-size
        that: hidden_size >= 1
        else: hidden_size is {hidden_size}
      - use: shaped_as('initial_c', initial_c, state_shape)
      - use: shaped_as('P', P, [ways, 3 * hidden])
    outputs:
      Y_c: {shape: state_shape, dtype: T}
    compute:
      Y_c: last[1]

ops:
  DynamicQuantizeLSTM:
    extends: lstm
    doc: >-
      LSTM with quantised weights, which have their gates on the last axis. The input, and the hidden state at each step,
      are quantised as DynamicQuantizeLinear does.
    types: {T: float32, T2: bytes}
    inputs:
      W: {type: T2, as: input_weight}
      R: {type: T2, as: hidden_weight}
      W_scale: T
      W_zero_point: T2
      R_scale: T
      R_zero_point: T2
    let:
      W: transposed_if(input_weight, True)
      R: transposed_if(hidden_weight, True)
      weights: "[[slab(part, way) for part in [hidden_weight, R_scale, R_zero_point]] for way in range(ways)]"
      projected: >-
        [dynamic_product(x, slab(input_weight, way), slab(W_scale, way), slab(W_zero_point, way)) for way in range(ways)]
    require:
      - id: parameter-shape
        for: part in [W_scale, W_zero_point, R_scale, R_zero_point]
        that: part.shape == [ways] or part.shape == [ways, 4 * hidden]
        else: a scale or zero point is {part.shape}, but must be {[ways]} or {[ways, 4 * hidden]}
    examples:
      - given:
          {X: "float32[t, n, 3]", W: "int8[2, 3, 8]", R: "int8[2, 2, 8]", W_scale: "float32[2]", W_zero_point: "int8[2]",
           R_scale: "float32[2]", R_zero_point: "int8[2]", hidden_size: 2, direction: bidirectional}
        gives: ["float32[t, 2, n, 2]", "float32[2, n, 2]", "float32[2, n, 2]"]
      - given:
          {X: "float32[t, n, 3]", W: "int8[1, 3, 8]", R: "int8[1, 2, 8]", W_scale: "float32[]", W_zero_point: "int8[1]",
           R_scale: "float32[1]", R_zero_point: "int8[1]", hidden_size: 2}
        breaks: parameter-shape
      - given:
          {X: "float32[t, n, 3]", W: "int8[1, 3, 0]", R: "int8[1, 0, 0]", W_scale: "float32[1]", W_zero_point: "int8[1]",
           R_scale: "float32[1]", R_zero_point: "int8[1]", hidden_size: 0}
        breaks: hidden-size

  AttnLSTM:
    extends: lstm
    doc: >-
      LSTM with Bahdanau's attention to the memory M. What a step attends to, through the layer AW if there is one, joins
      the input of the next step.
    types: {T: [float32, float64]}
    inputs:
      QW: T
      MW: T
      V: T
      M: T
      memory_seq_lens: {type: int32, optional: true}
      AW: {type: T, optional: true}
    let:
      features: X.shape[2]
      attended_size: M.shape[2] if AW is None else AW.shape[2]
      projected: "[product_of(x, prim.swap_axes(prim.narrow(slab(W, way), 1, 0, features))) for way in range(ways)]"
      unread: >-
        prim.full([1, 1], False, bool) if memory_seq_lens is None
        else prim.iota(M.shape[1]) >= prim.reshape(prim.cast(memory_seq_lens, int64), [batch, 1])
      within: prim.iota_along(x.shape, 0) < prim.reshape(prim.cast(sequence_lens, int64), [1, batch, 1])
      runs: >-
        [attending_run(projected[way] if B is None else projected[way] + added[way],
                       starts[way] + [prim.full([batch, attended_size], 0, T)],
                       [matrices[way], prim.swap_axes(prim.narrow(slab(W, way), 1, features, attended_size)), extras[way]],
                       [slab(QW, way), product_of(M, slab(MW, way)), slab(V, way), M, unread, None if AW is None else slab(AW, way)],
                       places, cell, 3 * way, way == 1 or direction == 'reverse', None if sequence_lens is None else within)
         for way in range(ways)]
    require:
      - id: rank
        that: all(part is None or part.rank == 3 for part in [X, W, R, QW, M, AW])
        else: X, W, R, QW, M and AW must be 3-D
      - id: input-size
        that: W.shape[2] == features + attended_size
        else: X has {features} features and the attention {attended_size}, but W expects {W.shape[2]} in all
      - use: shaped_as('M', M, [batch] + M.shape[1:])
      - use: shaped_as('QW', QW, [ways, hidden, QW.shape[2]])
      - use: shaped_as('MW', MW, [ways, M.shape[2], QW.shape[2]])
      - use: shaped_as('V', V, [ways, QW.shape[2]])
      - use: shaped_as('memory_seq_lens', memory_seq_lens, [batch])
      - use: shaped_as('AW', AW, [ways, hidden + M.shape[2], attended_size])
    data:
      memory_seq_lens: {indexes: "M.shape[1] + 1", min: "1"}
    flops: 2 * length * (batch * (W.numel + R.numel + QW.numel) + ways * M.numel) + 2 * batch * M.shape[1] * MW.numel
    examples:
      - given:
          {X: "float32[t, n, 3]", W: "float32[1, 8, 7]", R: "float32[1, 8, 2]", QW: "float32[1, 2, 5]", MW: "float32[1, 4, 5]",
           V: "float32[1, 5]", M: "float32[n, m, 4]", hidden_size: 2}
        gives: ["float32[t, 1, n, 2]", "float32[1, n, 2]", "float32[1, n, 2]"]
