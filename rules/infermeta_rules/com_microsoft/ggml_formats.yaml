format: 1
dialect: com_microsoft

# Weights in the block formats of ggml, which go by its numbers. `blocks` is a uint8 tensor of [count, bytes of a block],
# and each decoder gives float32 with a block's elements in order.
helpers:
  block_layout(format):
    doc: The elements of a block, and its bytes.
    let:
      formats: "[0, 1, 2, 6, 8, 13, 14, 16, 17, 18, 20, 22, 23, 30, 40, 42]"
      elements: "[1, 1, 32, 32, 32, 256, 256, 256, 256, 256, 32, 256, 256, 1, 64, 64]"
      sizes: "[4, 2, 18, 22, 34, 176, 210, 66, 74, 98, 18, 82, 136, 2, 36, 18]"
    return: "[elements[position(formats, format)], sizes[position(formats, format)]]"

  row_bytes(format, count):
    doc: The bytes of a row of so many elements.
    let:
      layout: block_layout(format)
    require:
      - id: whole-blocks
        that: count >= 1 and count % layout[0] == 0
        else: a row of {count} elements is not one or more blocks of {layout[0]}
    return: count // layout[0] * layout[1]

  field(blocks, start, shape):
    return: prim.reshape(prim.narrow(blocks, 1, start, prod(shape)), [blocks.shape[0]] + shape)

  in_groups(levels, groups):
    doc: A block's levels as floats, in the groups that have a scale each.
    return: prim.reshape(prim.cast(levels, float32), [levels.shape[0], groups, prod(levels.shape[1:]) // groups])

  group_factors(blocks, start, factors):
    doc: A factor for each group, times the float16 at that byte.
    return: prim.reshape(prim.cast(factors, float32) * float_at(blocks, start, float16), factors.shape + [1])

  non_linear_levels(codes):
    return: looked_up([-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113], codes)

  decoded_q5_k(blocks):
    let:
      # Eight scales and eight offsets of 6 bits. The last four of each borrow the top bits of the first four.
      rest: field(blocks, 12, [4])
      sixes: >-
        [prim.concat([first & 63, low | first >> 6 << 4], 1)
         for first, low in [[field(blocks, 4, [4]), rest & 15], [field(blocks, 8, [4]), rest >> 4]]]
      levels: in_groups(bit_planes(field(blocks, 48, [4, 32]), 4), 8) + 16 * in_groups(bit_planes(field(blocks, 16, [32]), 1), 8)
    return: group_factors(blocks, 0, sixes[0]) * levels - group_factors(blocks, 2, sixes[1])

  decoded_q6_k(blocks):
    let:
      levels: bit_planes(field(blocks, 0, [2, 64]), 4) | bit_planes(field(blocks, 128, [2, 32]), 2) << 4
    return: group_factors(blocks, 208, prim.cast(field(blocks, 192, [16]), int8)) * (in_groups(levels, 16) - 32)

  decoded_iq4_xs(blocks):
    let:
      scales: prim.cast(unpacked(field(blocks, 4, [4]), 4) | unpacked(field(blocks, 2, [2]), 2) << 4, int8) - 32
    return: group_factors(blocks, 0, scales) * non_linear_levels(bit_planes(field(blocks, 8, [8, 16]), 4))

  decoded_blocks(blocks, format):
    let:
      scale: float_at(blocks, 0, float16)
      last: field(blocks, blocks.shape[1] - 16, [16])
    return: >-
      float_at(blocks, 0, float32) if format == 0 else scale if format == 1 else float_at(blocks, 0, bfloat16) if format == 30
      else scale * (prim.cast(bit_planes(last, 4), float32) - 8) if format == 2
      else scale * (prim.cast(bit_planes(last, 4) | unpacked(field(blocks, 2, [4]), 1) << 4, float32) - 16) if format == 6
      else scale * prim.cast(prim.cast(field(blocks, 2, [32]), int8), float32) if format == 8
      else scale * non_linear_levels(bit_planes(last, 4)) if format == 20
      else scale * (prim.cast(unpacked(last, 2), float32) - 1) if format == 42
      else decoded_q5_k(blocks) if format == 13 else decoded_q6_k(blocks) if format == 14 else decoded_iq4_xs(blocks) if format == 23
      else unsupported('the formats IQ2 and IQ3 need the code books of ggml')

ops:
  GatherPacked:
    doc: Rows of a table in one of ggml's block formats, decoded. An index that is out of range, or negative, takes row 0.
    inputs: {data: uint8, indices: indices}
    attrs:
      K: int
      packed_type: {type: int, choices: [0, 1, 2, 6, 8, 13, 14, 16, 17, 18, 20, 22, 23, 30, 42]}
      output_dtype: {type: int, default: 16, choices: [1, 10, 16]}
    let:
      layout: block_layout(packed_type)
      wide: prim.cast(indices, int64)
      rows: prim.take(data, prim.where((wide < 0) | (wide >= data.shape[0]), 0, wide), 0)
      blocks: prim.reshape(rows, [indices.numel * (K // layout[0]), layout[1]])
    require:
      - id: table-shape
        that: data.rank == 2 and data.shape[1] == row_bytes(packed_type, K)
        else: the table is {data.shape}, but must have rows of {row_bytes(packed_type, K)} bytes
      - use: indexable(data, 0, indices)
    outputs:
      output: {shape: "indices.shape + [K]", dtype: element_type(output_dtype)}
    compute:
      output: prim.reshape(prim.cast(decoded_blocks(blocks, packed_type), output.dtype), output.shape)
    examples:
      - {given: {data: "uint8[10, 36]", indices: "int64[b, s]", K: 64, packed_type: 2, output_dtype: 1}, gives: ["float32[b, s, 64]"]}
      - {given: {data: "uint8[10, 18]", indices: "int64[n]", K: 64, packed_type: 2}, breaks: table-shape}
      - {given: {data: "uint8[10, 18]", indices: "int64[n]", K: 40, packed_type: 2}, breaks: whole-blocks}

  MatMulPacked:
    doc: A times the transpose of a weight of [N, K] in one of ggml's block formats, and then an activation.
    types: {T1: [float16, bfloat16]}
    inputs: {A: T1, B: uint8, global_scale: {type: float32, optional: true}}
    attrs:
      K: int
      N: int
      packed_type: {type: int, choices: [0, 1, 2, 6, 8, 13, 14, 16, 17, 18, 20, 22, 23, 30, 40, 42]}
      activation_type: {type: str, default: none, choices: [none, relu2, relu_squared, silu]}
    require:
      - use: has_features(A, K)
      - use: shaped_as('B', B, [N, row_bytes(packed_type, K)])
      - use: scalar_operand(global_scale, 'global_scale')
    outputs:
      Y: {shape: "A.shape[:-1] + [N]", dtype: T1}
    flops: 2 * Y.numel * K
    examples:
      - {given: {A: "float16[n, 64]", B: "uint8[5, 68]", K: 64, N: 5, packed_type: 8}, gives: ["float16[n, 5]"]}
