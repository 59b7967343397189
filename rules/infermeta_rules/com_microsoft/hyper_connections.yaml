format: 1
dialect: com_microsoft

# A model with hyper-connections has several residual streams, as [..., streams, width] or with those two axes as one.
helpers:
  stream_shape(streams, count):
    doc: The shape with an axis for the streams. A count of 0 says that it has one already.
    let:
      shape: >-
        streams.shape if count == 0
        else streams.shape[:-1] + [count, part_size('a row of the streams', last_size('the streams', streams), count)]
    require:
      - id: branches
        that: len(shape) >= 2 and shape[-2] >= 1 and shape[-1] >= 1
        else: "{shape} must end in a number of branches and a width, neither of which is 0"
    return: shape

  gates_fit(gates, shape, may_be_flat):
    doc: There is a gate for each stream, or for each of its elements.
    require:
      - id: gate-shape
        that: >-
          gates.shape == shape[:-1] or gates.shape == shape[:-1] + [1] or gates.shape == shape
          or (may_be_flat and gates.shape == shape[:-2] + [prod(shape[-2:])])
        else: the gates are {gates.shape}, which is neither one for each stream of {shape} nor one for each element

  laid_gates(gates, shape):
    return: prim.reshape(widened(gates), shape[:-1] + [prod(gates.shape[len(shape) - 2:]) // shape[-2]])

templates:
  stream_mixing:
    types: {T: scale_floats, M: scale_floats}
    attrs:
      num_branches: {type: int, default: 0}
    let:
      shape: stream_shape(streams, num_branches)
      grouped: prim.reshape(widened(streams), shape)

ops:
  HyperConnectionPreMix:
    extends: stream_mixing
    doc: The sum of the streams, each times its gate.
    inputs: {streams: T, pre_mix: M}
    attrs:
      reduction_scale: {type: float, default: 1.0}
    require:
      - use: gates_fit(pre_mix, shape, num_branches != 0)
    outputs:
      output: {shape: "shape[:-2] + shape[-1:]", dtype: T}
    compute:
      output: prim.cast(prim.reduce(grouped * laid_gates(pre_mix, shape), [-2], 'sum') * reduction_scale, T)
    flops: 2 * streams.numel
    examples:
      - {given: {streams: "float32[b, s, 12]", pre_mix: "float32[b, s, 3]", num_branches: 3}, gives: ["float32[b, s, 4]"]}
      - {given: {streams: "float32[12]", pre_mix: "float32[3]"}, breaks: branches}
      - {given: {streams: "float32[2, 3, 4]", pre_mix: "float32[2, 4]"}, breaks: gate-shape}

  HyperConnectionPostMix:
    extends: stream_mixing
    doc: The streams, mixed by a matrix if there is one, each plus the output of a block times its gate.
    inputs: {streams: T, block_output: T, post_mix: M, stream_mix: {type: M, optional: true}}
    let:
      mixed: grouped if stream_mix is None else prim.matmul(prim.swap_axes(widened(stream_mix)), grouped)
      injected: laid_gates(post_mix, shape) * prim.reshape(widened(block_output), shape[:-2] + [1, shape[-1]])
    require:
      - use: shaped_as('block_output', block_output, shape[:-2] + shape[-1:])
      - use: gates_fit(post_mix, shape, False)
      - use: shaped_as('stream_mix', stream_mix, shape[:-1] + [shape[-2]])
    outputs:
      output: {shape: streams.shape, dtype: T}
    compute:
      output: prim.reshape(prim.cast(mixed + injected, T), streams.shape)
    flops: 2 * streams.numel * (1 if stream_mix is None else 1 + shape[-2])
    examples:
      - given: {streams: "float32[n, 3, 4]", block_output: "float32[n, 4]", post_mix: "float32[n, 3]", stream_mix: "float32[n, 3, 3]"}
        gives: ["float32[n, 3, 4]"]

  HyperConnectionLowRankMix:
    doc: The mix after one block and that before the next, whose gates come from a network of low rank.
    types: {T: scale_floats}
    inputs:
      streams: T
      norm_scale: T
      down_weight: T
      up_weight: T
      inject_weight: T
      prev_block_output: {type: T, optional: true}
      prev_post_gate: {type: T, optional: true}
    attrs:
      num_branches: int
      epsilon: {type: float, default: 1.0e-5}
      gate_div: {type: float, default: 1.0}
      gate_mul: {type: float, default: 1.0}
      reduction_scale: {type: float, default: 1.0}
      silu_alpha: {type: float, default: 1.0}
    let:
      total: last_size('the streams', streams)
      block_shape: streams.shape[:-1] + [part_size('a row of the streams', total, num_branches)]
      gate_shape: streams.shape[:-1] + [num_branches]
      low_rank: matrix_sizes('down_weight', down_weight)[1]
    require:
      - use: shaped_as('prev_block_output', prev_block_output, block_shape)
      - use: shaped_as('prev_post_gate', prev_post_gate, gate_shape)
      - use: given_together('prev_block_output and prev_post_gate', [prev_block_output, prev_post_gate])
      - use: shaped_as('norm_scale', norm_scale, [total])
      - use: "[shaped_as('down_weight', down_weight, [total, low_rank]), shaped_as('up_weight', up_weight, [low_rank, total])]"
      - use: shaped_as('inject_weight', inject_weight, [total, num_branches])
    outputs:
      pre_output: {shape: block_shape, dtype: T}
      post_gate: {shape: gate_shape, dtype: T}
      streams_out: {shape: streams.shape, dtype: T}
    flops: 2 * streams.numel * (2 * low_rank + num_branches)
    examples:
      - given:
          {streams: "float16[n, 12]", norm_scale: "float16[12]", down_weight: "float16[12, 2]", up_weight: "float16[2, 12]",
           inject_weight: "float16[12, 3]", num_branches: 3}
        gives: ["float16[n, 4]", "float16[n, 3]", "float16[n, 12]"]

  EngramGate:
    doc: A value for each stream, gated by how well its normalised key and query agree. It can also give that normalised.
    types: {T: scale_floats}
    inputs: {key: T, query: T, value: T, key_norm_scale: T, query_norm_scale: T, conv_norm_scale: {type: T, optional: true}}
    attrs:
      epsilon: {type: float, default: 1.0e-5}
    let:
      pairs: rms_normalized(widened(key), key_norm_scale, epsilon) * rms_normalized(widened(query), query_norm_scale, epsilon)
      agreement: prim.reduce(pairs, [3], 'sum', True) / sqrt(key.shape[3])
      gate: prim.sigmoid(prim.sign(agreement) * prim.sqrt(prim.maximum(prim.abs(agreement), 1e-6)))
      gated: gate * prim.reshape(widened(value), with_size(key.shape, 2, 1))
    require:
      - use: of_rank('key', key, [4])
      - use: "[shaped_as('query', query, key.shape), shaped_as('value', value, without_axes(key.shape, [2]))]"
      - use: "[shaped_as('the scale of a norm', scale, key.shape[2:]) for scale in [key_norm_scale, query_norm_scale, conv_norm_scale]]"
    outputs:
      output: {shape: key.shape, dtype: T}
      gated_value_normed: {when: conv_norm_scale is not None, shape: key.shape, dtype: T}
    compute:
      output: prim.cast(gated, T)
      gated_value_normed: prim.cast(rms_normalized(gated, conv_norm_scale, epsilon), T)
    examples:
      - given:
          {key: "float32[b, s, 2, 4]", query: "float32[b, s, 2, 4]", value: "float32[b, s, 4]", key_norm_scale: "float32[2, 4]",
           query_norm_scale: "float32[2, 4]"}
        gives: ["float32[b, s, 2, 4]", null]
