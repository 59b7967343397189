format: 1
dialect: paddle

# Weights of 4 or 8 bits, and float8 with a scale for each tile of 128. The first lie in an order that hangs on the GPU,
# and no kernel here has float8, so they are checked but not run.
helpers:
  multiple_of(size, step):
    require:
      - id: multiple
        that: size % step == 0
        else: a size of {size} must be a multiple of {step}
    return: size

  whole_tiles(size):
    return: multiple_of(size, 128) // 128

  weight_scale_shape(features, channels, group_size):
    return: "[channels] if group_size == -1 else [ceil_div(features, group_size), channels]"

  tile_scale_shape(rows, columns, by_row, turned, packed):
    doc: A scale for each 128 elements of a row, or each 128 rows of them. Packed scales come four to an int32, for each row.
    let:
      across: ceil_div(columns, 512 if packed else 128)
      down: rows if by_row or packed else ceil_div(rows, 128)
    return: "[across, rounded_up(down, 4) if by_row or packed else down] if turned else [down, across]"

templates:
  # The weight is [channels, features], with two channels to a byte if it has 4 bits.
  low_bit_linear:
    types: {T: half_floats}
    inputs:
      x: T
      weight: int8
      bias: {type: T, optional: true}
      weight_scale: scale_floats
    require:
      - use: of_rank('weight', weight, [2])
      - use: "[multiple_of(size, 16) for size in weight.shape]"
      - id: inner-size
        that: last_size('x', x) == weight.shape[1]
        else: x is {x.shape}, but the weight expects {weight.shape[1]} features
      - use: shaped_as('bias', bias, [channels])
      - use: shaped_as('weight_scale', weight_scale, weight_scale_shape(weight.shape[1], channels, group_size))
    outputs:
      out: {shape: "x.shape[:-1] + [channels]", dtype: T}
    flops: 2 * x.numel * channels

  # The rows of x, `tokens` in all, are cut into a piece for each expert.
  splitting_to_float8:
    attrs:
      tokens_per_expert: list[int]
      pow_2_scales: {type: bool, default: false}
    require:
      - use: of_rank('x', x, [rank])
      - id: token-count
        that: sum(valid_shape(tokens_per_expert)) == prod(x.shape[:-1])
        else: "{tokens_per_expert} do not add up to the rows of {x.shape}"
    outputs:
      out: {for: count in tokens_per_expert, shape: "[x.shape[-1], count]", dtype: float8_e4m3fn}
      scales: {for: count in tokens_per_expert, shape: "[whole_tiles(count), x.shape[-1]]", dtype: float32}
    flops: x.numel

ops:
  weight_quantize:
    doc: A weight of [features, channels] as integers, with a scale for each channel or each group of its features.
    types: {T: [half_floats, int8]}
    inputs: {x: T}
    attrs:
      algo: {type: str, default: weight_only_int8, choices: [weight_only_int8, weight_only_int4, llm.int8, w4a8, w4afp8]}
      arch: {type: int, default: 80}
      group_size: &groups {type: int, default: -1, choices: [-1, 64, 128]}
    let:
      channels: multiple_of(x.shape[1], 16)
      repacks: algo in ['w4a8', 'w4afp8']
    require:
      - use: of_rank('x', x, [2])
      - id: dtype
        that: repacks or T != int8
        raise: TypeError
        else: "{algo} needs floats"
    outputs:
      out: {shape: "x.shape if repacks else [channels // 2 if algo == 'weight_only_int4' else channels, x.shape[0]]", dtype: int8}
      scale: {shape: "weight_scale_shape(x.shape[0], channels, group_size)", dtype: T}
    flops: x.numel
    examples:
      - {given: {x: "float16[n, 32]", algo: weight_only_int4}, gives: ["int8[16, n]", "float16[32]"]}
      - {given: {x: "float16[128, 32]", group_size: 64}, gives: ["int8[32, 128]", "float16[2, 32]"]}
      - {given: {x: "float16[64, 8]"}, breaks: multiple}

  weight_dequantize:
    doc: Undoes weight_quantize.
    types: {T: half_floats}
    inputs: {x: int8, scale: T}
    attrs:
      algo: {type: str, default: weight_only_int8, choices: [weight_only_int8, weight_only_int4]}
      group_size: *groups
    let:
      channels: x.shape[0] * (2 if algo == 'weight_only_int4' else 1)
    require:
      - use: of_rank('x', x, [2])
      - use: shaped_as('scale', scale, weight_scale_shape(x.shape[1], channels, group_size))
    outputs:
      out: {shape: "[x.shape[1], channels]", dtype: T}
    examples:
      - {given: {x: "int8[16, n]", scale: "float16[32]", algo: weight_only_int4}, gives: ["float16[n, 32]"]}

  weight_only_linear:
    extends: low_bit_linear
    doc: x @ weight + bias, for a weight that weight_quantize gave.
    attrs:
      weight_dtype: {type: str, choices: [int8, int4]}
      arch: {type: int, default: 80}
      group_size: *groups
    let:
      channels: weight.shape[0] * (2 if weight_dtype == 'int4' else 1)
    examples:
      - {given: {x: "float16[n, 16]", weight: "int8[16, 16]", weight_scale: "float16[32]", weight_dtype: int4}, gives: ["float16[n, 32]"]}

  llm_int8_linear:
    extends: low_bit_linear
    doc: x @ weight + bias in 8 bits, but for the features in which x is beyond the threshold.
    attrs:
      threshold: {type: float, default: 6.0}
    let: {channels: "weight.shape[0]", group_size: "-1"}
    examples:
      - {given: {x: "float16[b, n, 16]", weight: "int8[32, 16]", weight_scale: "float32[32]"}, gives: ["float16[b, n, 32]"]}

  apply_per_channel_scale:
    doc: Each column of a matrix times its scale.
    types: {T: half_floats}
    inputs: {x: T, scales: T}
    require:
      - use: of_rank('x', x, [2])
      - use: shaped_as('scales', scales, x.shape[1:])
    outputs:
      out: {shape: x.shape, dtype: T}
    compute: {out: x * scales}
    examples:
      - {given: {x: "float16[n, 4]", scales: "float16[4]"}, gives: ["float16[n, 4]"]}

  fp8_fp8_half_gemm_fused:
    doc: act(scale * x @ y + bias) of float8 matrices, as 16-bit floats.
    inputs:
      x: float8_e4m3fn
      y: float8_e4m3fn
      bias: {type: half_floats, optional: true}
    attrs:
      transpose_x: {type: bool, default: false}
      transpose_y: {type: bool, default: false}
      scale: {type: float, default: 1.0}
      output_dtype: {type: str, default: float16, choices: [float16, bfloat16]}
      activation_type: {type: str, default: identity}
    let:
      left: turned_shape(x.shape, transpose_x)
      shape: matmul_shape(left, turned_shape(y.shape, transpose_y))
      real: float16 if output_dtype == 'float16' else bfloat16
    require:
      - id: matrices
        that: x.rank >= 2 and y.rank >= 2
        else: the factors must be matrices, but are {x.shape} and {y.shape}
      - use: shaped_as('bias', bias, shape[-1:])
      - use: of_dtype(['bias'], [bias], real)
    outputs:
      out: {shape: shape, dtype: real}
    flops: 2 * out.numel * left[-1]
    examples:
      - {given: {x: "float8_e4m3fn[n, 16]", y: "float8_e4m3fn[4, 16]", transpose_y: true}, gives: ["float16[n, 4]"]}

  fp8_gemm_blockwise:
    doc: >-
      cuBLAS's product of float8 matrices with a scale for each tile, into input_result. Its matrices lie by columns, so
      with transa alone it is B @ A.T.
    aliases: [fp8_gemm_blockwise_]
    inputs:
      A: [float8_e4m3fn, float8_e5m2]
      A_scale: float32
      B: [float8_e4m3fn, float8_e5m2]
      B_scale: float32
      input_result: scale_floats
      bias: floats
      pre_gelu: floats
      workspace: uint8
    attrs:
      {transa: bool, transb: bool, grad: bool, accumulate: bool, use_split_accumulator: bool, math_sm_count: int,
       is_A_1d_scaled: bool, is_B_1d_scaled: bool}
    let:
      left: turned_shape(B.shape, transb)
    require:
      - use: operand_ranks(A, B, 2, 2)
      - use: shaped_as('input_result', input_result, matmul_shape(left, turned_shape(A.shape, transa)))
      - id: bias-size
        that: bias.numel == 0 or bias.numel == input_result.shape[1]
        else: the bias is {bias.shape}, but must be empty or have {input_result.shape[1]} elements
    outputs:
      output: {shape: input_result.shape, dtype: input_result.dtype}
      pre_gelu_out: {shape: pre_gelu.shape, dtype: pre_gelu.dtype}
      workspace_out: {shape: workspace.shape, dtype: uint8}
    flops: 2 * output.numel * left[1]
    examples:
      - given:
          {A: "float8_e4m3fn[4, 128]", A_scale: "float32[1, 4]", B: "float8_e4m3fn[n, 128]", B_scale: "float32[1, n]",
           input_result: "bfloat16[n, 4]", bias: "float32[0]", pre_gelu: "float32[0]", workspace: "uint8[8]", transa: true,
           transb: false, grad: false, accumulate: false, use_split_accumulator: true, math_sm_count: 0,
           is_A_1d_scaled: true, is_B_1d_scaled: true}
        gives: ["bfloat16[n, 4]", "float32[0]", "uint8[8]"]

  fp8_quant_blockwise:
    doc: >-
      A matrix as float8, with a scale for each 128 elements of a row or each tile of 128 by 128. With input_transpose,
      the same for its transpose. What is not asked for is empty.
    inputs: {x: half_floats}
    attrs:
      epsilon: float
      using_1x128_vec_quant: {type: bool, as: by_row}
      input_transpose: bool
      output_scale_transpose: {type: bool, as: turned}
      return_transpose_only: bool
      using_e5m2: {type: bool, choices: [false]}
      using_pow2_scale: bool
      using_ue8m0_scale: {type: bool, as: packed}
    let:
      scale_dtype: int32 if packed else float32
    require:
      - use: of_rank('x', x, [2])
      - use: "[whole_tiles(size) for size in (x.shape if input_transpose or not by_row else [])]"
    outputs:
      out: {shape: "scratch(not return_transpose_only, x.shape)", dtype: float8_e4m3fn}
      scale:
        shape: scratch(not return_transpose_only, tile_scale_shape(x.shape[0], x.shape[1], by_row, turned, packed))
        dtype: scale_dtype
      out_transposed: {shape: "scratch(input_transpose, reversed(x.shape))", dtype: float8_e4m3fn}
      scale_transposed:
        shape: scratch(input_transpose, tile_scale_shape(x.shape[1], x.shape[0], by_row, turned, packed))
        dtype: scale_dtype
    flops: x.numel
    examples:
      - given:
          {x: "bfloat16[250, 384]", epsilon: 0, using_1x128_vec_quant: true, input_transpose: false, output_scale_transpose: true,
           return_transpose_only: false, using_e5m2: false, using_pow2_scale: true, using_ue8m0_scale: false}
        gives: ["float8_e4m3fn[250, 384]", "float32[3, 252]", "float8_e4m3fn[0]", "float32[0]"]

  fused_act_dequant:
    doc: A float8 matrix times its scales, one for each 128 elements of a row. Scales of int32 pack four exponents each.
    inputs: {x: float8_e4m3fn, x_scale: [float32, int32]}
    require:
      - use: of_rank('x', x, [2])
      - use: shaped_as('x_scale', x_scale, tile_scale_shape(x.shape[0], x.shape[1], True, False, x_scale.dtype == int32))
    outputs:
      out: {shape: x.shape, dtype: bfloat16}
    examples:
      - {given: {x: "float8_e4m3fn[n, 200]", x_scale: "float32[n, 2]"}, gives: ["bfloat16[n, 200]"]}

  fused_stack_quant:
    doc: Matrices of one shape, each below the last, as float8 with a scale for each tile of 128 by 128.
    inputs:
      x: {type: bfloat16, list: true}
    let:
      each: x[0].shape
      shape: "[len(x) * each[0], each[1]]"
    require:
      - use: some_tensors(x)
      - use: of_rank('x', x[0], [2])
      - use: "[shaped_as('a matrix', one, x[0].shape) for one in x]"
      - use: "[whole_tiles(size) for size in each]"
    outputs:
      out: {shape: shape, dtype: float8_e4m3fn}
      scale: {shape: "[size // 128 for size in shape]", dtype: float32}
    examples:
      - {given: {x: ["bfloat16[128, 256]", "bfloat16[128, 256]"]}, gives: ["float8_e4m3fn[256, 256]", "float32[2, 2]"]}

  fused_stack_transpose_quant:
    extends: fused_stack_quant
    doc: fused_stack_quant of the transposes.
    let: {each: "reversed(x[0].shape)"}
    examples:
      - {given: {x: ["bfloat16[128, 256]", "bfloat16[128, 256]"]}, gives: ["float8_e4m3fn[512, 128]", "float32[4, 1]"]}

  fused_transpose_split_quant:
    extends: splitting_to_float8
    doc: Each expert's rows of x, transposed, as float8 with a scale for each 128 tokens. An x of float8 has scales too.
    inputs:
      x: [bfloat16, float8_e4m3fn]
      input_scales: {type: float32, optional: true}
    let: {rank: "2"}
    require:
      - use: shaped_as('input_scales', input_scales, [x.shape[0], ceil_div(x.shape[1], 128)])
    examples:
      - given: {x: "bfloat16[128, n]", tokens_per_expert: [128, 0]}
        gives: ["float8_e4m3fn[n, 128]", "float8_e4m3fn[n, 0]", "float32[1, n]", "float32[0, n]"]

  fused_transpose_wlch_split_quant:
    extends: splitting_to_float8
    doc: fused_transpose_split_quant of [devices, experts, capacity, features], once its first two axes are exchanged.
    inputs: {x: bfloat16}
    let: {rank: "4"}
    examples:
      - {given: {x: "bfloat16[2, 1, 64, n]", tokens_per_expert: [128]}, gives: ["float8_e4m3fn[n, 128]", "float32[1, n]"]}

  fused_weighted_swiglu_act_quant:
    doc: swiglu(x) * prob, as rows of float8 with a scale for each 128 elements.
    inputs:
      x: bfloat16
      prob: {type: float32, optional: true}
    attrs: {using_pow2_scaling: bool}
    let:
      width: part_size('the last axis', last_size('x', x), 2)
      rows: prod(x.shape[:-1])
    require:
      - use: one_for_each('prob', prob, rows)
    outputs:
      out: {shape: "[rows, width]", dtype: float8_e4m3fn}
      scale: {shape: "[rows, ceil_div(width, 128)]", dtype: float32}
    examples:
      - {given: {x: "bfloat16[b, 3, 8]", using_pow2_scaling: true}, gives: ["float8_e4m3fn[3 * b, 4]", "float32[3 * b, 1]"]}
