format: 1
dialect: com_microsoft

helpers:
  rms_normalized(x, scale, epsilon):
    doc: x over the root mean square of its last axis, times a scale that may be absent.
    let:
      normal: x * inverse_rms(x, [x.rank - 1], epsilon)
    return: normal if scale is None else normal * prim.cast(scale, x.dtype)

  rows_at(table, ids):
    doc: Rows of a table, for ids that may not be negative.
    return: prim.take(table, counted_from_front(ids, table.shape[0]), 0)

  valid_epsilon(epsilon):
    require:
      - id: epsilon
        that: epsilon >= 0
        else: epsilon is {epsilon}, but may not be negative

templates:
  skip_norm:
    types: {T: scale_floats}
    inputs: {input: T, skip: T, gamma: T}
    attrs:
      epsilon: {type: float, default: 1e-12}
    let:
      axes: "[input.rank - 1]"
      statistics: input.shape[:-1] + [1]
      total: plus(plus(widened(input), skip), bias)
    require:
      - use: of_rank('the input', input, [2, 3])
      - id: width
        that: input.shape[-1] >= 1
        else: the rows of {input.shape} are empty
      - use: valid_epsilon(epsilon)
      - id: skip-shape
        that: skip.shape == input.shape or skip.shape == input.shape[-2:] or (input.rank == 3 and skip.shape == [1] + input.shape[1:])
        else: skip is {skip.shape}, but must be {input.shape}, or that with a batch of 1 or with none
      - use: shaped_as('gamma', gamma, input.shape[-1:])
      - use: shaped_as('the bias', bias, input.shape[-1:])
    outputs:
      output: {shape: input.shape, dtype: T}
      mean: {shape: statistics, dtype: float32}
      inv_std_var: {shape: statistics, dtype: float32}
      input_skip_bias_sum: {shape: input.shape, dtype: T}
    compute:
      input_skip_bias_sum: prim.cast(total, T)

  embed_norm:
    attrs:
      epsilon: {type: float, default: 1e-12}
    let:
      batch: input_ids.shape[0]
      hidden: words.shape[1]
      shape: input_ids.shape + [hidden]
      counted: prim.expand(prim.iota_along(input_ids.shape, 1), [min(batch, 1), input_ids.shape[1]])
      places: rows_at(position_table, counted if position_ids is None else position_ids)
      lengths: >-
        prim.full([batch], 0, int32) if mask is None else prim.reduce(prim.cast(mask == 1, int32), [1], 'sum')
    require:
      - use: of_rank('input_ids', input_ids, [2])
      - use: shaped_as('segment_ids', segment_ids, input_ids.shape)
      - use: shaped_as('the mask', mask, input_ids.shape)
      - id: table-shape
        for: table in [words, position_table, segment_embedding]
        when: table is not None
        that: table.rank == 2 and table.shape[1] == hidden >= 1
        else: the embeddings must be 2-D and of one width that is not 0, but {table.shape} goes with {words.shape}
      - use: shaped_as('gamma', gamma, [hidden])
      - use: shaped_as('beta', beta, [hidden])
      - use: valid_epsilon(epsilon)
      - id: segments
        that: segment_ids is None or segment_embedding is not None
        else: segment_ids needs a segment_embedding
      - id: length
        when: position_ids is None and batch > 0
        that: input_ids.shape[1] <= position_table.shape[0]
        raise: IndexError
        else: there are {input_ids.shape[1]} tokens, but embeddings for only {position_table.shape[0]} positions
      - use: indexable(words, 0, input_ids)
      - use: None if segment_ids is None else indexable(segment_embedding, 0, segment_ids)
    data:
      # In a row of equal elements, a smaller one magnifies the rounding of float32 beyond any slope.
      epsilon: {min: "1e-5"}
      input_ids: {indexes: "words.shape[0]", min: "0"}
      segment_ids: {indexes: "0 if segment_embedding is None else segment_embedding.shape[0]", min: "0"}

  group_norm:
    types: {T: [float16, float32], M: [float16, float32]}
    inputs: {X: T, gamma: M, beta: M}
    attrs:
      activation: {type: int, choices: [0, 1]}
      channels_last: {type: bool, default: true}
      epsilon: {type: float, default: 1e-5}
      groups: int
    let:
      channels: X.shape[3 if channels_last else 1]
    require:
      - use: of_rank('X', X, [4])
      - use: part_size('the channels', channels, groups)
      - use: shaped_as('gamma', gamma, [channels])
      - use: shaped_as('beta', beta, [channels])
    outputs:
      Y: {shape: X.shape, dtype: T}

ops:
  SkipLayerNormalization:
    extends: skip_norm
    doc: Layer normalisation of input + skip + bias along the last axis. It also gives the statistics, and that sum.
    inputs: {beta: {type: T, optional: true}, bias: {type: T, optional: true}}
    require:
      - use: shaped_as('beta', beta, input.shape[-1:])
    compute:
      output: prim.cast(scaled_and_shifted(standardised(total, axes, epsilon), gamma, beta, gamma.shape), T)
      mean: mean_along(total, axes)
      inv_std_var: inverse_rms(centred(total, axes), axes, epsilon)
    examples:
      - given: {input: "float16[n, s, 8]", skip: "float16[s, 8]", gamma: "float16[8]", beta: "float16[8]"}
        gives: ["float16[n, s, 8]", "float32[n, s, 1]", "float32[n, s, 1]", "float16[n, s, 8]"]
      - {given: {input: "float32[2, 3, 8]", skip: "float32[2, 1, 8]", gamma: "float32[8]"}, breaks: skip-shape}
      - {given: {input: "float32[2, 0]", skip: "float32[2, 0]", gamma: "float32[0]"}, breaks: width}
      - {given: {input: "float32[8]", skip: "float32[8]", gamma: "float32[8]"}, breaks: rank}

  SkipSimplifiedLayerNormalization:
    extends: skip_norm
    doc: As SkipLayerNormalization, but it only divides by the root mean square. The mean that it gives is 0.
    inputs: {bias: {type: T, optional: true}}
    compute:
      output: prim.cast(rms_normalized(total, gamma, epsilon), T)
      mean: prim.full(statistics, 0, float32)
      inv_std_var: inverse_rms(total, axes, epsilon)
    examples:
      - given: {input: "float32[t, 8]", skip: "float32[t, 8]", gamma: "float32[8]"}
        gives: ["float32[t, 8]", "float32[t, 1]", "float32[t, 1]", "float32[t, 8]"]

  EmbedLayerNormalization:
    extends: embed_norm
    doc: >-
      Adds up the embeddings of each token's word, position and segment, and normalises that. It also counts the ones
      in each row of the mask.
    types: {T: [float16, float32]}
    inputs:
      input_ids: int32
      segment_ids: {type: int32, optional: true}
      word_embedding: {type: T, as: words}
      position_embedding: {type: T, as: position_table}
      segment_embedding: {type: T, optional: true}
      gamma: T
      beta: T
      mask: {type: int32, optional: true}
      position_ids: {type: int32, optional: true}
    attrs:
      mask_index_type: {type: int, default: null}
    let:
      total: >-
        plus(plus(widened(rows_at(words, input_ids)), places),
             None if segment_ids is None else rows_at(segment_embedding, segment_ids))
    require:
      - id: position-shape
        when: position_ids is not None
        that: position_ids.shape == input_ids.shape or position_ids.shape == [1, input_ids.shape[1]]
        else: position_ids is {position_ids.shape}, but must be {input_ids.shape}, or that with a batch of 1
      - use: None if position_ids is None else indexable(position_table, 0, position_ids)
    data:
      position_ids: {indexes: "position_table.shape[0]", min: "0"}
    outputs:
      output: {shape: shape, dtype: T}
      mask_index: {shape: "[batch]", dtype: int32}
      embedding_sum: {shape: shape, dtype: T}
    compute:
      output: prim.cast(scaled_and_shifted(standardised(total, [2], epsilon), gamma, beta, [hidden]), T)
      mask_index: lengths
      embedding_sum: prim.cast(total, T)
    examples:
      - given:
          {input_ids: "int32[n, s]", segment_ids: "int32[n, s]", word_embedding: "float32[30, 4]", position_embedding: "float32[9, 4]",
           segment_embedding: "float32[2, 4]", gamma: "float32[4]", beta: "float32[4]", mask: "int32[n, s]", epsilon: 0.001}
        gives: ["float32[n, s, 4]", "int32[n]", "float32[n, s, 4]"]
      - given:
          {input_ids: "int32[1, 10]", word_embedding: "float32[30, 4]", position_embedding: "float32[9, 4]", gamma: "float32[4]",
           beta: "float32[4]"}
        breaks: length
      - given:
          {input_ids: "int32[1, 2]", word_embedding: "float32[30, 4]", position_embedding: "float32[9, 8]", gamma: "float32[4]",
           beta: "float32[4]"}
        breaks: table-shape
      - given:
          {input_ids: "int32[1, 2]", segment_ids: "int32[1, 2]", word_embedding: "float32[30, 4]",
           position_embedding: "float32[9, 4]", gamma: "float32[4]", beta: "float32[4]"}
        breaks: segments
      - given:
          {input_ids: "int32[1, 2]", word_embedding: "float32[30, 4]", position_embedding: "float32[9, 4]", gamma: "float32[4]",
           beta: "float32[4]", position_ids: "int32[2]"}
        breaks: position-shape

  QEmbedLayerNormalization:
    extends: embed_norm
    doc: EmbedLayerNormalization with quantised tables, gamma and beta, each of which has one scale and one zero point.
    types: {T2: bytes}
    inputs:
      input_ids: int32
      segment_ids: {type: int32, optional: true}
      word_embedding_quant: {type: T2, as: words}
      position_embedding_quant: {type: T2, as: position_table}
      segment_embedding: {type: T2, optional: true}
      gamma_quant: {type: T2, as: gamma}
      beta_quant: {type: T2, as: beta}
      mask: {type: int32, optional: true}
      word_embedding_scale: float32
      position_embedding_scale: float32
      segment_embedding_scale: {type: float32, optional: true}
      gamma_scale: float32
      beta_scale: float32
      word_embedding_zero_point: T2
      position_embedding_zero_point: T2
      segment_embedding_zero_point: {type: T2, optional: true}
      gamma_zero_point: T2
      beta_zero_point: T2
    let:
      position_ids: "None"
      total: >-
        plus(dequantized(rows_at(words, input_ids), word_embedding_scale, word_embedding_zero_point)
             + dequantized(places, position_embedding_scale, position_embedding_zero_point),
             None if segment_ids is None
             else dequantized(rows_at(segment_embedding, segment_ids), segment_embedding_scale, segment_embedding_zero_point))
    require:
      - use: >-
          given_together('the segment inputs', [segment_ids, segment_embedding, segment_embedding_scale, segment_embedding_zero_point])
      - use: >-
          [one_or_each(single, 1)
           for single in [word_embedding_scale, position_embedding_scale, segment_embedding_scale, gamma_scale, beta_scale]]
      - use: >-
          [one_or_each(single, 1) for single in [word_embedding_zero_point, position_embedding_zero_point,
                                                 segment_embedding_zero_point, gamma_zero_point, beta_zero_point]]
    outputs:
      layernorm_out: {shape: shape, dtype: float32}
      mask_index_out: {shape: "[batch]", dtype: int32}
    compute:
      layernorm_out: >-
        standardised(total, [2], epsilon) * dequantized(gamma, gamma_scale, gamma_zero_point)
        + dequantized(beta, beta_scale, beta_zero_point)
      mask_index_out: lengths
    examples:
      - given:
          {input_ids: "int32[n, s]", word_embedding_quant: "uint8[30, 4]", position_embedding_quant: "uint8[9, 4]",
           gamma_quant: "uint8[4]", beta_quant: "uint8[4]", word_embedding_scale: "float32[]", position_embedding_scale: "float32[]",
           gamma_scale: "float32[]", beta_scale: "float32[]", word_embedding_zero_point: "uint8[]",
           position_embedding_zero_point: "uint8[]", gamma_zero_point: "uint8[]", beta_zero_point: "uint8[]", epsilon: 0.001}
        gives: ["float32[n, s, 4]", "int32[n]"]

  GatedRMSNorm:
    doc: Normalises each run of as many elements as the scale has by its root mean square, and multiplies by the activated gate.
    types: {T: scale_floats}
    inputs: {X: T, scale: T, gate: T}
    attrs:
      activation: {type: str, default: silu, choices: [silu, swish, sigmoid]}
      epsilon: {type: float, default: 1e-5}
    let:
      runs: X.shape[:-1] + [part_size('a row of X', last_size('X', X), scale.numel), scale.numel]
      normal: prim.reshape(rms_normalized(prim.reshape(widened(X), runs), prim.reshape(scale, [scale.numel]), epsilon), X.shape)
    require:
      - use: of_rank('the scale', scale, [0, 1])
      - use: runs
      - use: shaped_as('the gate', gate, X.shape)
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.cast(normal * (prim.sigmoid(widened(gate)) if activation == 'sigmoid' else swish_of(widened(gate), 1)), T)
    examples:
      - {given: {X: "float32[n, s, 8]", scale: "float32[4]", gate: "float32[n, s, 8]"}, gives: ["float32[n, s, 8]"]}
      - {given: {X: "float32[2, 8]", scale: "float32[3]", gate: "float32[2, 8]"}, breaks: equal-parts}

  BranchwiseRMSNorm:
    doc: Normalises each branch by its root mean square. X is [..., branches, width], or with `num_branches` has those as one axis.
    types: {T: scale_floats, M: scale_floats}
    inputs: {X: T, scale: {type: M, optional: true}}
    attrs:
      epsilon: {type: float, default: 1e-5}
      num_branches: {type: int, default: 0}
    let:
      shape: X.shape if num_branches == 0 else X.shape[:-1] + [num_branches, part_size('a row of X', last_size('X', X), num_branches)]
      gain: None if scale is None else prim.reshape(scale, [scale.numel // shape[-1], shape[-1]])
    require:
      - id: branches
        that: len(shape) >= 2 and shape[-2] >= 1 and shape[-1] >= 1
        else: "{shape} must end in a number of branches and a width, neither of which is 0"
      - id: scale-shape
        when: scale is not None
        that: scale.shape == shape[-1:] or scale.shape == shape[-2:] or scale.shape == [prod(shape[-2:])]
        else: the scale is {scale.shape}, but must be {shape[-1:]}, {shape[-2:]} or {[prod(shape[-2:])]}
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.cast(prim.reshape(rms_normalized(prim.reshape(widened(X), shape), gain, epsilon), X.shape), T)
    examples:
      - {given: {X: "float16[n, 12]", scale: "float32[3, 4]", num_branches: 3}, gives: ["float16[n, 12]"]}
      - {given: {X: "float32[12]"}, breaks: branches}
      - {given: {X: "float32[3, 4]", scale: "float32[3]"}, breaks: scale-shape}

  GroupNorm:
    extends: group_norm
    doc: Standardises each group of channels of each image, and scales and shifts each channel. Activation 1 is SiLU.
    examples:
      - given: {X: "float16[n, h, w, 8]", gamma: "float32[8]", beta: "float32[8]", groups: 4, activation: 1}
        gives: ["float16[n, h, w, 8]"]

  SkipGroupNorm:
    extends: group_norm
    doc: GroupNorm of X + skip + bias. It also gives that sum.
    inputs: {skip: T, bias: {type: T, optional: true}}
    require:
      - id: skip-shape
        that: skip.shape == X.shape or skip.shape == [X.shape[0], 1, 1, channels] or skip.shape == [X.shape[0], channels]
        else: skip is {skip.shape}, but must be {X.shape}, or hold one number for each image and channel
      - use: shaped_as('the bias', bias, [channels])
    outputs:
      S: {shape: X.shape, dtype: T}
    examples:
      - given: {X: "float16[n, h, w, 8]", gamma: "float32[8]", beta: "float32[8]", skip: "float16[n, 8]", groups: 4, activation: 0}
        gives: ["float16[n, h, w, 8]", "float16[n, h, w, 8]"]
      - given: {X: "float16[1, 2, 2, 8]", gamma: "float32[8]", beta: "float32[8]", skip: "float16[8]", groups: 4, activation: 0}
        breaks: skip-shape

  QOrderedLayerNormalization:
    doc: Layer normalisation of quantised levels, over the axes from `axis` on.
    types: {F: [float16, float32]}
    inputs: {X: int8, scale_X: float32, scale: F, B: {type: F, optional: true}, scale_Y: float32}
    attrs:
      axis: {type: int, default: -1}
      epsilon: {type: float, default: 1e-5}
      order_X: {type: int, default: 1}
      order_Y: {type: int, default: 1}
    require:
      - use: "[shaped_as('each of the scale and the bias', part, X.shape[axis_in(axis, X.rank):]) for part in [scale, B]]"
      - use: "[one_or_each(single, 1) for single in [scale_X, scale_Y]]"
    outputs:
      Y: {shape: X.shape, dtype: int8}
    examples:
      - {given: {X: "int8[n, s, 4]", scale_X: "float32[]", scale: "float32[4]", scale_Y: "float32[]"}, gives: ["int8[n, s, 4]"]}
