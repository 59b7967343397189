format: 1
dialect: com_microsoft

# Ops on weights of a few bits, which have a scale for each block of elements.
helpers:
  valid_block(size):
    require:
      - id: block-size
        that: size in [2**power for power in range(4, 31)]
        else: a block has {size} elements, but that must be a power of 2, from 16 on
    return: size

  has_features(x, count):
    require:
      - id: inner-size
        that: x.rank >= 1 and x.shape[-1] == count
        else: the input is {x.shape}, but the weight expects {count} features on its last axis

  matrix_or_flat(name, x, rows, columns):
    require:
      - id: table-shape
        when: x is not None
        that: x.shape == [rows, columns] or x.shape == [rows * columns]
        else: "{name} is {x.shape}, but must be {[rows, columns]}, or that flattened"

  blocked_weight(name, packed, scales, rows, columns, block, bits):
    doc: A weight of [rows, columns], packed in blocks along its rows. One that has a 0 in place of a size is left out.
    let:
      shape: "[rows, ceil_div(columns, valid_block(block)), packed_count(block, bits)]"
    require:
      - id: positive
        that: rows >= 1 and columns >= 1
        else: "{name} would be {[rows, columns]} once it is unpacked"
      - id: weight-shape
        that: packed.rank == 3 and all(dim == size or dim == 0 for dim, size in zip(packed.shape, shape))
        else: "{name} is {packed.shape}, but {[rows, columns]} in blocks of {block} with {bits} bits is {shape}"
      - {when: not is_empty(packed.shape), use: "matrix_or_flat('the tensor of scales', scales, rows, shape[1])"}

  times_rows(x, weight, bias):
    doc: The product of x with each row of a float32 weight, plus a bias, in the dtype of x.
    let:
      product: product_of(widened(x), prim.swap_axes(weight))
    return: prim.cast(product if bias is None else product + widened(bias), x.dtype)

  looked_up(table, codes):
    doc: The float32 that each code stands for.
    return: prim.take(literal(table, [len(table)], float32), prim.cast(codes, int32), 0)

templates:
  block_product:
    types: {T1: scale_floats}
    attrs:
      K: int
      block_size: int
      bits: {type: int, default: 4, choices: [2, 4, 8]}
      accuracy_level: {type: int, default: 0}

  normed_block_product:
    extends: block_product
    inputs:
      A: T1
      skip: {type: T1, optional: true}
    require:
      - use: has_features(A, K)
      - use: shaped_as('skip', skip, A.shape)
      - use: shaped_as('norm_scale', norm_scale, [K])

ops:
  MatMulNBits:
    extends: block_product
    doc: >-
      A times the transpose of a weight of [N, K], which is packed in blocks along K. With `g_idx`, each of the K features
      names its block. The product is always that of floats, whatever `accuracy_level` would allow.
    types: {T3: [scale_floats, uint8]}
    inputs:
      A: T1
      B: uint8
      scales: T1
      zero_points: {type: T3, optional: true}
      g_idx: {type: int32, optional: true}
      bias: {type: T1, optional: true}
    attrs:
      N: int
      weight_prepacked: {type: int, default: 0, choices: [0, 1, 2]}
    let:
      blocks: ceil_div(K, block_size)
      is_given: not is_empty(B.shape)
      zero_columns: packed_count(blocks, bits) if zero_points.dtype == uint8 else blocks
      scale_table: prim.reshape(scales, [N, blocks])
      zero_table: None if zero_points is None else prim.reshape(zero_points, [N, zero_columns])
      groups: counted_from_front(prim.narrow(g_idx, 0, 0, K), blocks)
      levels: prim.narrow(prim.reshape(prim.cast(unpacked(B, bits), float32), [N, blocks * block_size]), 1, 0, K)
      zeros: prim.expand(block_zero_points(zero_table, bits, blocks), [N, blocks])
      weight: >-
        unsupported('the weight is in the layout of a GPU') if weight_prepacked != 0
        else prim.narrow(dequantized_blocks(B, scale_table, zero_table, bits), 1, 0, K) if g_idx is None
        else (levels - prim.take(zeros, groups, 1)) * prim.take(widened(scale_table), groups, 1)
    require:
      - use: has_features(A, K)
      - use: blocked_weight('B', B, scales, N, K, block_size, bits)
      - id: prepacked-empty
        that: weight_prepacked == 0 or is_given
        else: a weight that is prepacked cannot be left out
      - id: zero-point-dtype
        when: zero_points is not None
        that: zero_points.dtype in [uint8, T1]
        raise: TypeError
        else: the zero points are {zero_points.dtype}, but must be packed in uint8 or have the dtype of the scales
      - {when: zero_points is not None and is_given, use: "matrix_or_flat('zero_points', zero_points, N, zero_columns)"}
      - id: group-count
        when: g_idx is not None and is_given
        that: g_idx.shape == [K] or g_idx.shape == [blocks * block_size]
        else: g_idx is {g_idx.shape}, but must name a block for each of {K} features
      - use: shaped_as('the bias', bias, [N])
    data:
      g_idx: {indexes: blocks, min: "0"}
    outputs:
      Y: {shape: "A.shape[:-1] + [N]", dtype: T1}
    compute:
      Y: times_rows(A, weight, bias) if is_given else prim.full(Y.shape, 0, T1) if bias is None else prim.expand(bias, Y.shape)
    flops: 2 * Y.numel * K
    examples:
      - given: {A: "float32[b, s, 40]", B: "uint8[6, 3, 8]", scales: "float32[6, 3]", K: 40, N: 6, block_size: 16}
        gives: ["float32[b, s, 6]"]
      - given:
          {A: "float16[n, 20]", B: "uint8[3, 2, 4]", scales: "float16[6]", zero_points: "uint8[3]", g_idx: "int32[20]",
           bias: "float16[3]", K: 20, N: 3, block_size: 16, bits: 2}
        gives: ["float16[n, 3]"]
      - given: {A: "float32[n, 16]", B: "uint8[0, 1, 8]", scales: "float32[0]", K: 16, N: 2, block_size: 16}
        gives: ["float32[n, 2]"]
      - {given: {A: "float32[n, 8]", B: "uint8[2, 1, 8]", scales: "float32[2]", K: 16, N: 2, block_size: 16}, breaks: inner-size}
      - {given: {A: "float32[n, 16]", B: "uint8[2, 1, 12]", scales: "float32[2]", K: 16, N: 2, block_size: 24}, breaks: block-size}
      - {given: {A: "float32[n, 16]", B: "uint8[0, 1, 8]", scales: "float32[0]", K: 16, N: 0, block_size: 16}, breaks: positive}
      - {given: {A: "float32[n, 16]", B: "uint8[2, 1, 16]", scales: "float32[2]", K: 16, N: 2, block_size: 16}, breaks: weight-shape}
      - {given: {A: "float32[n, 16]", B: "uint8[2, 1, 8]", scales: "float32[1, 2]", K: 16, N: 2, block_size: 16}, breaks: table-shape}
      - given: {A: "float32[n, 16]", B: "uint8[0, 1, 8]", scales: "float32[0]", K: 16, N: 2, block_size: 16, weight_prepacked: 1}
        breaks: prepacked-empty
      - given: {A: "float32[n, 16]", B: "uint8[2, 1, 8]", scales: "float32[2]", zero_points: "float16[2]", K: 16, N: 2, block_size: 16}
        breaks: zero-point-dtype
      - given: {A: "float32[n, 16]", B: "uint8[2, 1, 8]", scales: "float32[2]", g_idx: "int32[1]", K: 16, N: 2, block_size: 16}
        breaks: group-count

  GatherBlockQuantized:
    doc: >-
      Gather from a table that is quantised in blocks along one axis; only what is taken is dequantised. A uint8 table
      is packed along its last axis. An index that is out of range gives zeros.
    types: {T1: [uint8, int4, uint4, float8s, float4_e2m1fn], T2: scale_floats}
    inputs:
      data: T1
      indices: indices
      scales: T2
      zero_points: {type: T1, optional: true}
    attrs:
      bits: {type: int, default: 4}
      block_size: {type: int, default: 128}
      gather_axis: {type: int, default: 0}
      quantize_axis: {type: int, default: 1}
    let:
      at: axis_in(gather_axis, data.rank)
      along: axis_in(quantize_axis, data.rank)
      is_packed: T1 == uint8
      is_real: T1 not in [uint8, int4, uint4]
      table_shape: data.shape[:-1] + [data.shape[-1] * (8 // bits)] if is_packed else data.shape
      block: max(table_shape[along], 1) if is_real and block_size == 0 else valid_block(block_size)
      scale_shape: with_size(table_shape, along, ceil_div(table_shape[along], block))
      size: data.shape[at]
      wide: prim.reshape(prim.cast(indices, int64), [indices.numel])
      inside: (wide >= -size) & (wide < size)
      rows: prim.where(inside, prim.where(wide < 0, wide + size, wide), 0)
      # The scales and zero points of those rows, and then of each of their elements.
      taken: >-
        [None if table is None else prim.take(table, rows // block if at == along else rows, at)
         for table in [prim.expand(scales, scale_shape), zero_points if is_packed or zero_points is None else prim.cast(zero_points, int8)]]
      picked: prim.take(data if is_packed else prim.cast(data, float32 if is_real else int8), rows, at)
      levels: prim.cast(unpacked(picked, bits) if is_packed else picked, float32)
      zeros: >-
        block_zero_points(taken[1], bits, scale_shape[-1]) if is_packed
        else prim.full([], 0, float32) if zero_points is None else prim.cast(taken[1], float32)
      laid: >-
        [table if at == along else laid_against(levels, table, along, block) for table in [widened(taken[0]), zeros]]
      values: prim.where(along_axis(inside, at, data.rank), (levels - laid[1]) * laid[0], 0)
    require:
      - use: "[at, along]"
      - id: bits
        that: is_real or bits == 4 or (is_packed and bits in [2, 8])
        else: "{T1} cannot hold numbers of {bits} bits"
      - id: packed-axes
        when: is_packed
        that: at == 0 and along == data.rank - 1 and data.rank >= 2
        else: a uint8 table is gathered on its first axis and quantised on its last, not on {at} and {along} of {data.shape}
      - id: scale-shape
        that: >-
          scales.rank == data.rank and all(dim == wanted or (is_real and dim == 1 and axis != along)
                                           for axis, (dim, wanted) in enumerate(zip(scales.shape, scale_shape)))
        else: blocks of {block} on axis {along} of {table_shape} need scales of {scale_shape}, not {scales.shape}
      - id: no-zero-point
        that: zero_points is None or not is_real
        else: "{T1} has no zero point"
      - use: >-
          shaped_as('zero_points', zero_points, scale_shape[:-1] + [packed_count(scale_shape[-1], bits)] if is_packed else scale_shape)
    outputs:
      output: {shape: "table_shape[:at] + indices.shape + table_shape[at + 1:]", dtype: T2}
    compute:
      output: prim.full(output.shape, 0, T2) if size == 0 else prim.reshape(prim.cast(values, T2), output.shape)
    examples:
      - given: {data: "uint8[10, 20]", indices: "int32[n]", scales: "float32[10, 3]", zero_points: "uint8[10, 2]", block_size: 16}
        gives: ["float32[n, 40]"]
      - given: {data: "int4[100, 64]", indices: "int64[b, s]", scales: "float16[100, 2]", block_size: 32}
        gives: ["float16[b, s, 64]"]
      - given: {data: "float8_e4m3fn[100, 64]", indices: "int64[n]", scales: "float32[1, 1]", block_size: 0}
        gives: ["float32[n, 64]"]
      - {given: {data: "int4[9, 64]", indices: "int64[n]", scales: "float32[9, 1]", bits: 8}, breaks: bits}
      - {given: {data: "uint8[9, 64]", indices: "int64[n]", scales: "float32[9, 1]", gather_axis: 1}, breaks: packed-axes}
      - {given: {data: "uint8[9, 128]", indices: "int64[n]", scales: "float32[9, 1]"}, breaks: scale-shape}
      - given: {data: "float8_e5m2[9, 64]", indices: "int64[n]", scales: "float32[9, 1]", zero_points: "float8_e5m2[9, 1]"}
        breaks: no-zero-point

  MatMulBnb4:
    doc: >-
      A times a weight of [N, K], or by default its transpose, as bitsandbytes stores it: flat, the high half of a byte
      first, and each block scaled by its `absmax`. `quant_type` is 0 for FP4 and 1 for NF4.
    types: {T1: scale_floats}
    inputs: {A: T1, B: uint8, absmax: T1}
    attrs:
      K: int
      N: int
      block_size: int
      quant_type: {type: int, choices: [0, 1]}
      training_mode: {type: int, default: 0}
      transB: {type: int, default: 1}
    let:
      fp4: "[sign * level / 192 for sign in [1, -1] for level in [0, 1, 128, 192, 64, 96, 32, 48]]"
      nf4: >-
        [-1.0, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453, -0.28444138169288635, -0.18477343022823334,
         -0.09105003625154495, 0.0, 0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224,
         0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1.0]
      codes: prim.narrow(prim.reshape(prim.flip(unpacked(prim.reshape(B, [B.numel, 1]), 4), [1]), [2 * B.numel]), 0, 0, N * K)
      gains: prim.take(prim.reshape(widened(absmax), [absmax.numel]), prim.iota(N * K) // block_size, 0)
      weight: prim.reshape(looked_up(nf4 if quant_type == 1 else fp4, codes) * gains, [N, K])
    require:
      - id: positive
        that: N >= 1 and K >= 1
        else: the weight would be {[N, K]} once it is unpacked
      - use: has_features(A, K if transB else N)
      - id: weight-size
        that: B.numel >= packed_count(N * K, 4) and absmax.numel >= ceil_div(N * K, valid_block(block_size))
        else: >-
          {[N, K]} needs {packed_count(N * K, 4)} bytes and {ceil_div(N * K, block_size)} scales, but B is {B.shape} and
          absmax is {absmax.shape}
    outputs:
      Y: {shape: "A.shape[:-1] + [N if transB else K]", dtype: T1}
    compute:
      Y: times_rows(A, weight if transB else prim.swap_axes(weight), None)
    flops: 2 * Y.numel * A.shape[-1]
    examples:
      - given: {A: "float32[n, 7]", B: "uint8[11]", absmax: "float32[2]", K: 7, N: 3, block_size: 16, quant_type: 1}
        gives: ["float32[n, 3]"]
      - {given: {A: "float32[n, 7]", B: "uint8[0]", absmax: "float32[0]", K: 7, N: 0, block_size: 16, quant_type: 1}, breaks: positive}
      - {given: {A: "float32[n, 7]", B: "uint8[10]", absmax: "float32[2]", K: 7, N: 3, block_size: 16, quant_type: 1}, breaks: weight-size}

  MatMulFpQ4:
    doc: >-
      A times a matrix of `B_shape`, whose columns are stored in blocks of 32. A block is a float32 scale, a zero point
      unless `blk_quant_type` is 0, and 16 bytes whose low halves come first.
    inputs: {A: float32, B: uint8}
    attrs:
      B_shape: {type: "list[int]", operand: int64}
      blk_quant_type: {type: int, default: 1}
    operands: [A, B, B_shape]
    let:
      head: 4 if blk_quant_type == 0 else 5
      stored_shape: "[B_shape[1], ceil_div(B_shape[0], 32), head + 16]"
      blocks: prim.reshape(B, stored_shape)
      zeros: 8 if blk_quant_type == 0 else prim.cast(prim.narrow(blocks, 2, 4, 1), float32)
      weight: (prim.cast(bit_planes(prim.narrow(blocks, 2, head, 16), 4), float32) - zeros) * float_at(blocks, 0, float32)
    require:
      - id: weight-rank
        that: len(B_shape) == 2
        else: the weight must be a matrix, not {B_shape}
      - use: has_features(A, valid_shape(B_shape)[0])
      - use: shaped_as('B', B, [prod(stored_shape)])
    # Any four of these bytes are a scale of a usual size.
    data: {B: {min: "60", max: "63"}}
    outputs:
      Y: {shape: "A.shape[:-1] + [B_shape[1]]", dtype: float32}
    compute:
      Y: times_rows(A, prim.narrow(prim.reshape(weight, [B_shape[1], 32 * stored_shape[1]]), 1, 0, B_shape[0]), None)
    flops: 2 * Y.numel * B_shape[0]
    examples:
      - {given: {A: "float32[n, 5]", B: "uint8[42]", B_shape: [5, 2]}, gives: ["float32[n, 2]"]}
      - {given: {A: "float32[n, 5]", B: "uint8[21]", B_shape: [5]}, breaks: weight-rank}

  MatMulNBitsMlp:
    extends: normed_block_product
    doc: activation(gate) * up, where both are products of MatMulNBits. A may first have `skip` added and be normalised.
    inputs:
      norm_scale: {type: T1, optional: true}
      gate_B: uint8
      gate_scales: T1
      gate_bias: {type: T1, optional: true}
      up_B: uint8
      up_scales: T1
      up_bias: {type: T1, optional: true}
    attrs:
      N: int
      activation: str
      epsilon: {type: float, default: 1.0e-5}
    require:
      - use: blocked_weight('gate_B', gate_B, gate_scales, N, K, block_size, bits)
      - use: blocked_weight('up_B', up_B, up_scales, N, K, block_size, bits)
      - use: "[shaped_as('gate_bias', gate_bias, [N]), shaped_as('up_bias', up_bias, [N])]"
    outputs:
      Y: {shape: "A.shape[:-1] + [N]", dtype: T1}
      input_skip_bias_sum: {when: skip is not None, shape: A.shape, dtype: T1}
    flops: 4 * Y.numel * K
    examples:
      - given:
          {A: "float16[b, s, 32]", gate_B: "uint8[8, 1, 16]", gate_scales: "float16[8]", up_B: "uint8[8, 1, 16]",
           up_scales: "float16[8]", K: 32, N: 8, block_size: 32, activation: silu}
        gives: ["float16[b, s, 8]", null]

  MatMulNBitsQkv:
    extends: normed_block_product
    doc: Three products of MatMulNBits with A, once it has `skip` added and is normalised.
    inputs:
      norm_scale: T1
      q_B: uint8
      q_scales: T1
      q_bias: {type: T1, optional: true}
      k_B: uint8
      k_scales: T1
      k_bias: {type: T1, optional: true}
      v_B: uint8
      v_scales: T1
      v_bias: {type: T1, optional: true}
    attrs:
      Nq: int
      Nkv: int
      epsilon: {type: float, default: 1.0e-6}
    require:
      - use: blocked_weight('q_B', q_B, q_scales, Nq, K, block_size, bits)
      - use: blocked_weight('k_B', k_B, k_scales, Nkv, K, block_size, bits)
      - use: blocked_weight('v_B', v_B, v_scales, Nkv, K, block_size, bits)
      - use: "[shaped_as('q_bias', q_bias, [Nq]), shaped_as('k_bias', k_bias, [Nkv]), shaped_as('v_bias', v_bias, [Nkv])]"
    outputs:
      query: {shape: "A.shape[:-1] + [Nq]", dtype: T1}
      key: {shape: "A.shape[:-1] + [Nkv]", dtype: T1}
      value: {shape: "A.shape[:-1] + [Nkv]", dtype: T1}
      input_skip_bias_sum: {when: skip is not None, shape: A.shape, dtype: T1}
    flops: 2 * A.numel * (Nq + 2 * Nkv)
    examples:
      - given:
          {A: "float16[n, 32]", skip: "float16[n, 32]", norm_scale: "float16[32]", q_B: "uint8[8, 1, 16]", q_scales: "float16[8]",
           k_B: "uint8[4, 1, 16]", k_scales: "float16[4]", v_B: "uint8[4, 1, 16]", v_scales: "float16[4]", K: 32, Nq: 8, Nkv: 4,
           block_size: 32}
        gives: ["float16[n, 8]", "float16[n, 4]", "float16[n, 4]", "float16[n, 32]"]

  MatMulNBitsQLoRA:
    extends: block_product
    doc: A product of MatMulNBits, plus that through two adapters of a low rank, which are packed in the same way.
    types: {T1: [float16, float32]}
    inputs: {X: T1, W: uint8, scales: T1, lora_A: uint8, lora_A_scales: T1, lora_B: uint8, lora_B_scales: T1}
    attrs:
      block_size: {type: int, default: 32}
      N: int
      lora_bits: {type: int, default: 8, choices: [2, 4, 8]}
      lora_block_size: {type: int, default: 32}
    let:
      adapter_rank: lora_A_scales.numel // ceil_div(K, valid_block(lora_block_size))
    require:
      - use: has_features(X, K)
      - use: blocked_weight('W', W, scales, N, K, block_size, bits)
      - use: blocked_weight('lora_A', lora_A, lora_A_scales, adapter_rank, K, lora_block_size, lora_bits)
      - use: blocked_weight('lora_B', lora_B, lora_B_scales, N, adapter_rank, lora_block_size, lora_bits)
    outputs:
      Y: {shape: "X.shape[:-1] + [N]", dtype: T1}
    flops: 2 * (Y.numel * K + adapter_rank * (X.numel + Y.numel))
    examples:
      - given:
          {X: "float32[n, 32]", W: "uint8[8, 1, 16]", scales: "float32[8]", lora_A: "uint8[2, 1, 32]",
           lora_A_scales: "float32[2, 1]", lora_B: "uint8[8, 1, 32]", lora_B_scales: "float32[8, 1]", K: 32, N: 8}
        gives: ["float32[n, 8]"]

  MatMulBlockQuantizedFp8Weight:
    doc: A times the transpose of a weight of 8-bit floats, which has a scale for each block of a row.
    types: {T: [float16, bfloat16]}
    inputs:
      A: T
      B: float8_e4m3fn
      b_scale: float32
      a_scale: {type: float32, optional: true}
      bias: {type: T, optional: true}
    attrs:
      block_size: {type: int, default: 128}
    let:
      features: B.shape[1]
    require:
      - id: weight-rank
        that: B.rank == 2
        else: the weight must be a matrix, not {B.shape}
      - id: block-size
        that: block_size >= 1
        else: block_size is {block_size}
      - use: has_features(A, features)
      - use: shaped_as('the scale of the weight', b_scale, [B.shape[0], ceil_div(features, block_size)])
      - use: scalar_operand(a_scale, 'the scale of the input')
      - use: shaped_as('the bias', bias, [B.shape[0]])
    outputs:
      Y: {shape: "A.shape[:-1] + [B.shape[0]]", dtype: T}
    flops: 2 * Y.numel * features
    examples:
      - {given: {A: "float16[n, 200]", B: "float8_e4m3fn[8, 200]", b_scale: "float32[8, 2]"}, gives: ["float16[n, 8]"]}
      - {given: {A: "float16[n, 200]", B: "float8_e4m3fn[200]", b_scale: "float32[2]"}, breaks: weight-rank}
      - {given: {A: "float16[n, 4]", B: "float8_e4m3fn[8, 4]", b_scale: "float32[8, 1]", block_size: 0}, breaks: block-size}

  MatMulBlockQuantizedFp4Weight:
    extends: MatMulBlockQuantizedFp8Weight
    doc: A times the transpose of a weight of NVFP4, two to a byte, with a scale of 8 bits for each block and one for all.
    inputs:
      B: uint8
      b_scale: null
      a_scale: null
      weight_scale: {type: uint8, as: b_scale}
      weight_scale_2: float32
      input_scale: {type: float32, optional: true, as: a_scale}
    operands: [A, B, weight_scale, weight_scale_2, input_scale, bias]
    attrs:
      block_size: {type: int, default: 16}
    let:
      features: 2 * B.shape[1]
    require:
      - use: scalar_operand(weight_scale_2, 'weight_scale_2')
    examples:
      - given: {A: "bfloat16[n, 32]", B: "uint8[8, 16]", weight_scale: "uint8[8, 2]", weight_scale_2: "float32[]"}
        gives: ["bfloat16[n, 8]"]
