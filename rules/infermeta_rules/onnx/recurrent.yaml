format: 1
dialect: onnx

templates:
  recurrent:
    extends: common.recurrent
    types: {T: ieee_floats}
    attrs:
      # Says only whether Y is wanted.
      output_sequence: {type: bool, default: false}
    variants:
      - {since: 7, attrs: {output_sequence: null}}
      - {since: 14, attrs: {layout: {type: int, default: 0, choices: [0, 1]}}, let: {layout: null}}
      - {since: 22, types: {T: floats}}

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
