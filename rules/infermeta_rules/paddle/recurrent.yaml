format: 1
dialect: paddle

# A state is [h], or [h, c] for an LSTM. A cell's weights are [w_ih, w_hh, b_ih, b_hh].
helpers:
  gate_places(mode):
    doc: An LSTM's gates are input, forget, cell and output; a GRU's are reset, update and candidate.
    return: "[1, 0] if mode == 'GRU' else range(4)"

  usual_activations(mode):
    return: "[['Tanh'] if mode == 'RNN_TANH' else ['Sigmoid', 'Tanh', 'Tanh'], [], [], None]"

  cell_pass(mode, x, first, cell, backwards, lengths):
    doc: One cell along the whole sequence. Gives h at each time, followed by the last state.
    let:
      fed: product_of(x, prim.swap_axes(cell[0])) + (cell[2] if mode == 'GRU' else cell[2] + cell[3])
    return: >-
      recurrence(mode, fed, first, [prim.swap_axes(cell[1])], cell[3] if mode == 'GRU' else None, gate_places(mode),
                 usual_activations(mode), 0, backwards, lengths)

  layer_results(mode, x, firsts, cells, directions, lengths, p, key):
    doc: >-
      The `cell_pass` of every cell. Each layer reads what the directions of the one before it gave, after a
      dropout of p if there is a key.
    let:
      passes: "[cell_pass(mode, x, firsts[at], cells[at], at == 1, lengths) for at in range(directions)]"
      joined: prim.concat([one[0] for one in passes], 2)
      above: >-
        joined if key is None
        else prim.where(kept_elements(key + len(cells), joined.shape, p), joined * dropout_gain(p, False, 'upscale_in_train'), 0)
    return: >-
      passes + layer_results(mode, above, firsts[directions:], cells[directions:], directions, lengths, p, key)
      if len(cells) > directions else passes

ops:
  rnn:
    doc: >-
      Layers of LSTM, GRU or simple cells over x, which is [time, batch, features]. The weights are w_ih and w_hh of
      each layer and direction, followed by their biases in the same order. Past its length a sequence gives zeros.
      Training drops elements between the layers, by masks that are not Paddle's. They are drawn anew at each run, unless
      a seed fixes them, or dropout_state_in is the dropout_state_out of an earlier run.
    aliases: [rnn_]
    types: {T: floats}
    inputs:
      x: T
      pre_state: {type: T, list: true}
      weight_list: {type: T, list: true}
      sequence_length: {type: indices, optional: true}
      dropout_state_in: {type: every, optional: true, scratch: true}
    attrs:
      dropout_prob: {type: float, default: 0}
      is_bidirec: {type: bool, default: false}
      input_size: {type: int, default: 10}
      hidden_size: {type: int, default: 100}
      num_layers: {type: int, default: 1}
      mode: {type: str, default: RNN_TANH, choices: [LSTM, GRU, RNN_TANH, RNN_RELU]}
      seed: {type: int, default: 0}
      is_test: {type: bool, default: false}
    let:
      directions: 2 if is_bidirec else 1
      count: num_layers * directions
      rows: hidden_size * (4 if mode == 'LSTM' else 3 if mode == 'GRU' else 1)
      state_shape: "[count, x.shape[1], hidden_size]"
      cells: "[weight_list[2 * at:2 * at + 2] + weight_list[2 * (count + at):2 * (count + at) + 2] for at in range(count)]"
      wanted: >-
        [[[rows, x.shape[2] if at < directions else directions * hidden_size], [rows, hidden_size], [rows], [rows]]
         for at in range(count)]
      drops: dropout_prob > 0 and num_layers > 1 and not is_test
      # The dropout state is the key of the masks, in 8 bytes.
      has_key: dropout_state_in is not None and dropout_state_in.dtype == uint8 and dropout_state_in.shape == [8]
      shifts: prim.iota(8) * 8
      key: >-
        prim.reduce(prim.cast(prim.reshape(dropout_state_in, [8]), int64) << shifts, [0], 'sum') if has_key
        else prim.full([], seed, int64) if seed != 0 else entropy()
      passes: >-
        layer_results(mode, x, [[slab(part, at) for part in pre_state] for at in range(count)], cells, directions,
                      sequence_length, dropout_prob, key if drops else None)
      # A gradient runs the layers again, and must not draw other masks.
      may_draw: drops and seed == 0 and not (dropout_state_in is not None and fixed(dropout_state_in.shape) and has_key)
      replayed: >-
        pullback(paddle.rnn(x, pre_state, weight_list, sequence_length, prim.reshape(dropout_state_out, [8]), dropout_prob,
                            is_bidirec, input_size, hidden_size, num_layers, mode), [out_grad, None, state_grad, None])
    require:
      - id: rank
        that: x.rank == 3 and x.shape[0] >= 1
        else: x must be [time, batch, features] with one step or more, not {x.shape}
      - id: counts
        that: num_layers >= 1 and hidden_size >= 1 and len(weight_list) == 4 * count and len(pre_state) == 1 + int(mode == 'LSTM')
        else: >-
          {len(weight_list)} weights and {len(pre_state)} states do not make {count} {mode} cells of size {hidden_size}
      - id: state-shape
        for: part in pre_state
        that: part.shape == state_shape
        else: a state must be {state_shape}, not {part.shape}
      - id: weight-shape
        for: cell, shapes in zip(cells, wanted) for weight, shape in zip(cell, shapes)
        that: weight.shape == shape
        else: for x of {x.shape} a weight must be {shape}, not {weight.shape}
      - id: lengths
        when: sequence_length is not None
        that: sequence_length.shape == [x.shape[1]]
        else: a batch of {x.shape[1]} has lengths of the shape {sequence_length.shape}
    outputs:
      out: {shape: "[x.shape[0], x.shape[1], directions * hidden_size]", dtype: T}
      # This and the reserve are scratch space, which differs from device to device.
      dropout_state_out: {shape: unknown, dtype: uint8}
      state: {for: part in pre_state, shape: state_shape, dtype: T}
      reserve: {shape: unknown, dtype: uint8}
    compute:
      out: prim.concat([one[0] for one in passes[-directions:]], 2)
      dropout_state_out: prim.cast((key >> shifts) & 255, uint8) if drops else prim.full([0], 0, uint8)
      state: "[stacked_along([one[at + 1] for one in passes], 0) for at in range(len(pre_state))]"
      reserve: prim.full([0], 0, uint8)
    grad:
      x: replayed[0] if may_draw else unknown
      pre_state: replayed[1] if may_draw else unknown
      weight_list: replayed[2] if may_draw else unknown
    flops: 2 * x.shape[0] * x.shape[1] * sum(weight.numel for weight in weight_list[:2 * count])
    examples:
      - given:
          x: float32[t, b, 3]
          pre_state: &state ["float32[1, b, 2]"]
          weight_list: &weights ["float32[6, 3]", "float32[6, 2]", "float32[6]", "float32[6]"]
          hidden_size: 2
          mode: GRU
        gives: ["float32[t, b, 2]", "uint8[...]", "float32[1, b, 2]", "uint8[...]"]
      - given: {x: "float32[5, 3]", pre_state: *state, weight_list: *weights, hidden_size: 2, mode: GRU}
        breaks: rank
      - given: {x: "float32[5, b, 3]", pre_state: *state, weight_list: *weights, hidden_size: 2, mode: LSTM}
        breaks: counts
      - given: {x: "float32[5, b, 3]", pre_state: *state, weight_list: *weights, hidden_size: 4, mode: GRU}
        breaks: state-shape
      - given: {x: "float32[5, b, 4]", pre_state: *state, weight_list: *weights, hidden_size: 2, mode: GRU}
        breaks: weight-shape
      - given: {x: "float32[5, b, 3]", pre_state: *state, weight_list: *weights, sequence_length: "int32[]", hidden_size: 2, mode: GRU}
        breaks: lengths
