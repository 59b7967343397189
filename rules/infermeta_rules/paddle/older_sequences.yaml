format: 1
dialect: paddle

# Older ops on sequences and on boxes, most of which lie end to end in a LoD tensor. Its offsets are not followed, so a
# size that hangs on them is unknown, and these ops are checked but not run.
helpers:
  hidden_width(input, weight, gates):
    doc: The input has been through its own product already, and has a column for each element of each gate.
    require:
      - use: operand_ranks(input, weight, 2, 2)
      - use: shaped_as('the weight', weight, [weight.shape[0], gates * weight.shape[0]])
      - use: shaped_as('the input', input, [input.shape[0], weight.shape[1]])
    return: weight.shape[0]

  state_fits(name, state, width):
    require:
      - id: state-shape
        when: state is not None
        that: state.shape[1:] == [width]
        else: "{name} is {state.shape}, but must have a row of {width} for each sequence"

templates:
  on_sequences:
    types: {T: [float32, float64]}
    inputs: {x: T}
    require:
      - use: first_size(x)

ops:
  lstm:
    doc: An LSTM over sequences of [tokens, 4 * hidden]. With use_peepholes, the bias ends in their three vectors.
    types: {T: [float32, float64]}
    inputs:
      input: T
      h0: &optional {type: T, optional: true}
      c0: *optional
      weight: T
      bias: T
    attrs:
      use_peepholes: {type: bool, default: true}
      is_reverse: &off {type: bool, default: false}
      is_test: *off
      gate_activation: &sigmoid {type: str, default: sigmoid, choices: [sigmoid, tanh, relu, identity]}
      cell_activation: &tanh {type: str, default: tanh, choices: [sigmoid, tanh, relu, identity]}
      candidate_activation: *tanh
    let:
      states: "[input.shape[0], hidden_width(input, weight, 4)]"
    require:
      - use: shaped_as('bias', bias, [1, (7 if use_peepholes else 4) * hidden_width(input, weight, 4)])
      - use: given_together('h0 and c0', [h0, c0])
      - use: state_fits('h0', h0, states[1])
      - use: shaped_as('c0', c0, None if h0 is None else h0.shape)
    outputs:
      hidden: &states {shape: states, dtype: T}
      cell: *states
      batch_gate: &gates {shape: "scratch(not is_test, input.shape)", dtype: T}
      batch_cell_pre_act: &kept {shape: "scratch(not is_test, states)", dtype: T}
    flops: 2 * input.shape[0] * weight.numel
    examples:
      - given: {input: "float32[n, 8]", weight: "float32[2, 8]", bias: "float32[1, 14]"}
        gives: ["float32[n, 2]", "float32[n, 2]", "float32[n, 8]", "float32[n, 2]"]
      - {given: {input: "float32[3, 8]", weight: "float32[2, 8]", bias: "float32[1, 8]"}, breaks: operand-shape}

  gru:
    doc: A GRU over sequences of [tokens, 3 * hidden]. The states are the last output.
    types: {T: [float32, float64]}
    inputs: {input: T, h0: *optional, weight: T, bias: *optional}
    attrs: {activation: *tanh, gate_activation: *sigmoid, is_reverse: *off, origin_mode: *off, is_test: *off}
    let:
      states: "[input.shape[0], hidden_width(input, weight, 3)]"
    require:
      - use: state_fits('h0', h0, hidden_width(input, weight, 3))
      - use: shaped_as('bias', bias, [1, weight.shape[1]])
    outputs:
      batch_gate: *gates
      batch_reset_hidden_prev: *kept
      batch_hidden: *kept
      hidden: *states
    flops: 2 * input.shape[0] * weight.numel
    examples:
      - given: {input: "float32[n, 6]", weight: "float32[2, 6]", is_test: true}
        gives: ["float32[0]", "float32[0]", "float32[0]", "float32[n, 2]"]

  gru_unit:
    doc: One step of gru. The activations are identity (0), sigmoid (1), tanh (2) or relu (3).
    types: {T: [float32, float64]}
    inputs: {input: T, hidden_prev: T, weight: T, bias: *optional}
    attrs:
      activation: {type: int, default: 2, choices: [0, 1, 2, 3]}
      gate_activation: {type: int, default: 1, choices: [0, 1, 2, 3]}
      origin_mode: *off
    let:
      states: "[first_size(input), hidden_width(input, weight, 3)]"
    require:
      - use: shaped_as('hidden_prev', hidden_prev, states)
      - use: shaped_as('bias', bias, [1, weight.shape[1]])
    outputs:
      gate: {shape: input.shape, dtype: T}
      reset_hidden_prev: *states
      hidden: *states
    flops: 2 * input.shape[0] * weight.numel
    examples:
      - given: {input: "float32[n, 6]", hidden_prev: "float32[n, 2]", weight: "float32[2, 6]"}
        gives: ["float32[n, 6]", "float32[n, 2]", "float32[n, 2]"]

  sequence_conv:
    extends: on_sequences
    doc: Multiplies each window of context_length rows, laid side by side, by the filter.
    inputs: {padding_data: *optional, filter: T}
    attrs:
      context_length: int
      padding_trainable: *off
      context_start: {type: int, default: 0}
      context_stride: {type: int, default: 1, choices: [1]}
    let:
      padding: max(0, -context_start) + max(0, context_start + context_length - 1)
    require:
      - use: operand_ranks(x, filter, 2, 2)
      - use: shaped_as('filter', filter, [some_count('context_length', context_length) * x.shape[1], filter.shape[1]])
      - id: padding
        when: padding_trainable
        that: padding_data is not None and padding >= 1 and padding_data.shape == [padding, x.shape[1]]
        else: a padding that is trained must be given, with {padding} rows of {x.shape[1]}
    outputs:
      out: {shape: "[x.shape[0], filter.shape[1]]", dtype: T}
    flops: 2 * x.shape[0] * filter.numel
    examples:
      - {given: {x: "float32[n, 2]", filter: "float32[6, 5]", context_length: 3}, gives: ["float32[n, 5]"]}

  row_conv:
    extends: on_sequences
    doc: Each feature of a row as a weighted sum over the rows from there on.
    inputs: {filter: T}
    require:
      - use: of_rank('x', x, [2, 3])
      - use: shaped_as('filter', filter, [first_size(filter), x.shape[-1]])
    outputs:
      out: {shape: x.shape, dtype: T}
    flops: 2 * x.numel * filter.shape[0]
    examples:
      - {given: {x: "float32[n, 2]", filter: "float32[3, 2]"}, gives: ["float32[n, 2]"]}

  sequence_pool:
    extends: on_sequences
    doc: One row for each sequence, and for MAX in training the rows that its elements came from.
    attrs:
      is_test: *off
      pooltype: {type: str, default: AVERAGE, choices: [AVERAGE, SUM, SQRT, MAX, FIRST, LAST]}
      pad_value: {type: float, default: 0.0}
    sizes:
      sequences: {max: 2**31}
    outputs:
      out: {shape: "[sequences] + x.shape[1:]", dtype: T}
      max_index: {shape: "scratch(pooltype == 'MAX' and not is_test, [sequences] + x.shape[1:])", dtype: int32}
    flops: x.numel
    examples:
      - {given: {x: "float32[n, 3]", pooltype: MAX}, gives: ["float32[-1, 3]", "int32[-1, 3]"]}

  sequence_softmax:
    extends: on_sequences
    doc: A softmax over each sequence of single numbers.
    require:
      - use: held_elements(['x'], [x], x.shape[0])
    outputs:
      out: {shape: x.shape, dtype: T}
    examples:
      - {given: {x: "float32[n, 1]"}, gives: ["float32[n, 1]"]}

  sequence_expand:
    doc: Each sequence of x, as many times as the same sequence of y is long.
    types: {T: numbers}
    inputs: {x: T, y: every}
    attrs:
      ref_level: {type: int, default: -1}
    require:
      - id: rank
        that: x.rank >= 2
        else: x must have at least two axes, but is {x.shape}
    outputs:
      out: {shape: "[unknown] + x.shape[1:]", dtype: T}
    flops: "0"
    examples:
      - {given: {x: "float32[n, 3]", y: "int64[m, 1]"}, gives: ["float32[-1, 3]"]}

  lod_reset:
    doc: x, cut into other sequences.
    aliases: [lod_reset_]
    types: {T: runnable}
    inputs:
      x: T
      y: {type: every, optional: true}
    attrs:
      target_lod: {type: "list[int]", default: []}
      append: *off
    require:
      - id: offsets
        when: y is None
        that: len(target_lod) >= 2 and target_lod[0] == 0 and target_lod == sorted(target_lod) and target_lod[-1] == first_size(x)
        else: without y, target_lod must rise from 0 to the rows of {x.shape}, but is {target_lod}
    outputs:
      out: {shape: x.shape, dtype: T}
    flops: "0"
    examples:
      - {given: {x: "float32[3, n]", target_lod: [0, 1, 3]}, gives: ["float32[3, n]"]}

  im2sequence:
    doc: A row for each window of each image. y holds the sizes of images that do not fill the batch.
    inputs:
      x: float32
      y: {type: float32, optional: true}
    attrs:
      kernels: list[int]
      strides: &ones {type: "list[int]", default: [1, 1]}
      paddings: {type: "list[int]", default: [0, 0, 0, 0]}
      out_stride: *ones
    let:
      counts: window_counts(x.shape[2:], kernels, strides, [1, 1], paddings[:2], paddings[2:])
    require:
      - use: of_rank('x', x, [4])
      - use: window_settings(2, [kernels, strides, out_stride], [paddings[:2], paddings[2:]])
      - use: shaped_as('y', y, [x.shape[0], 2])
    outputs:
      out: {shape: "[x.shape[0] * prod(counts) if y is None else unknown, x.shape[1] * prod(kernels)]", dtype: float32}
    flops: "0"
    examples:
      - {given: {x: "float32[n, 3, 4, 5]", kernels: [4, 1]}, gives: ["float32[5 * n, 12]"]}

  crf_decoding:
    doc: >-
      The likeliest tags, or with a label whether each is right. The transitions start with a row for the first tag and
      one for the last. With lengths, the sequences are padded to [batch, length, tags].
    types: {T: [float32, float64]}
    inputs:
      emission: T
      transition: T
      label: {type: int64, optional: true}
      length: {type: int64, optional: true}
    require:
      - use: of_rank('emission', emission, [2 if length is None else 3])
      - use: shaped_as('transition', transition, [emission.shape[-1] + 2, emission.shape[-1]])
      - use: one_for_each('length', length, emission.shape[0])
      - id: label-shape
        when: label is not None
        that: label.shape == emission.shape[:-1] or label.shape == emission.shape[:-1] + [1]
        else: there must be one label for each row of {emission.shape}, not {label.shape}
    outputs:
      viterbi_path: {shape: "[emission.shape[0], 1 if length is None else emission.shape[1]]", dtype: int64}
    flops: 2 * emission.numel * emission.shape[-1]
    examples:
      - {given: {emission: "float32[b, n, 3]", transition: "float32[5, 3]", length: "int64[b]"}, gives: ["int64[b, n]"]}

  ctc_align:
    doc: The tokens without blanks and repeats. With lengths, the sequences are padded, and it gives the new lengths.
    types: {T: indices}
    inputs: {input: T, input_length: *optional}
    attrs:
      blank: {type: int, default: 0}
      merge_repeated: {type: bool, default: true}
      padding_value: {type: int, default: 0}
    require:
      - use: of_rank('input', input, [2])
      - use: one_for_each('input_length', input_length, input.shape[0])
    outputs:
      output: {shape: "[unknown, 1] if input_length is None else input.shape", dtype: T}
      output_length: {when: input_length is not None, shape: "[input.shape[0], 1]", dtype: T}
    examples:
      - {given: {input: "int64[b, n]", input_length: "int64[b, 1]"}, gives: ["int64[b, n]", "int64[b, 1]"]}

  beam_search:
    doc: One step of a beam search. It keeps the best beam_size candidates of each source, and tells their parents.
    types: {T: numbers}
    inputs:
      pre_ids: int64
      pre_scores: float32
      ids: {type: int64, optional: true}
      scores: T
    attrs:
      level: int
      beam_size: int
      end_id: int
      is_accumulated: {type: bool, default: true}
    require:
      - use: held_elements(['pre_ids', 'pre_scores'], [pre_ids, pre_scores], first_size(scores))
      - use: shaped_as('ids', ids, scores.shape)
      - use: some_count('beam_size', beam_size)
    sizes:
      count: {max: scores.numel}
    outputs:
      selected_ids: {shape: "[count, 1]", dtype: int64}
      selected_scores: {shape: "[count, 1]", dtype: float32}
      parent_idx: {shape: "[count]", dtype: int32}
    flops: scores.numel
    examples:
      - given: {pre_ids: "int64[n, 1]", pre_scores: "float32[n, 1]", scores: "float32[n, 3]", level: 0, beam_size: 2, end_id: 0}
        gives: ["int64[-1, 1]", "float32[-1, 1]", "int32[-1]"]

backward:
  lod_reset_grad:
    takes: [x, out_grad]
    gives: [x_grad]
    let: {y: x}
