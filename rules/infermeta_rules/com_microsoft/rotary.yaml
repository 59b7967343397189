format: 1
dialect: com_microsoft

helpers:
  rotary_caches(cos_cache, sin_cache):
    doc: The caches hold a row of angles for each position.
    require:
      - use: given_together('cos_cache and sin_cache', [cos_cache, sin_cache])
      - use: of_rank('cos_cache', cos_cache, [2])
      - use: None if cos_cache is None else shaped_as('sin_cache', sin_cache, cos_cache.shape)

  rotated_at(x, places, cos_cache, sin_cache, interleaved):
    doc: The heads of x, turned by the angles of the [batch or 1, length] positions.
    return: rotated(widened(x), rows_at(cos_cache, places), rows_at(sin_cache, places), interleaved)

templates:
  # An heir gives `waves`, the cosines and the sines of each token.
  rotary:
    types: {T: scale_floats}
    inputs: {input: T, position_ids: int64, cos_cache: T, sin_cache: T}
    attrs:
      interleaved: {type: bool, default: false}
      is_packed_batching: {type: bool, default: false}
      num_heads: {type: int, default: 0}
      rotary_embedding_dim: {type: int, default: 0}
      scale: {type: float, default: 1.0}
    let:
      half: cos_cache.shape[1]
      shape: head_shape('the input', input, heads)
      width: shape[3] if rotary_embedding_dim == 0 else rotary_embedding_dim
      turned: rotated(by_head(widened(input), shape), waves[0], waves[1], interleaved)
    require:
      - use: of_rank('the input', input, [3, 4])
      - use: rotary_caches(cos_cache, sin_cache)
      - id: head-count
        that: num_heads >= (0 if rotary_embedding_dim == 0 else 1)
        else: num_heads is {num_heads}; it is never negative, and must be given with a rotary_embedding_dim
      - id: rotary-width
        that: 1 <= width <= shape[3] and width == 2 * half
        else: "{half} angles cannot turn {width} elements of a head of {shape[3]}"
      - id: length
        when: not is_packed_batching
        that: shape[2] <= cos_cache.shape[0]
        else: there are {shape[2]} tokens, but angles for only {cos_cache.shape[0]} positions
    outputs:
      output: {shape: input.shape, dtype: T}
    compute:
      output: prim.cast(packed_heads(turned) if input.rank == 3 else turned, T)

ops:
  RotaryEmbedding:
    extends: rotary
    doc: >-
      Turns pairs of elements at the front of each head by the angles of the token's position. A single position is that
      of the first token. As in onnxruntime, `scale` has no effect.
    let:
      heads: num_heads if num_heads > 0 or input.rank == 4 else part_size('a row of the input', input.shape[2], 2 * half)
      counts_on: position_ids.rank < 2
      places: prim.reshape(position_ids, [1, 1]) + prim.iota(shape[2]) if counts_on else position_ids
      waves: "[rows_at(cache, places) for cache in [cos_cache, sin_cache]]"
    require:
      - id: positions
        that: is_one_number(position_ids) or position_ids.shape == [shape[0], shape[2]]
        else: position_ids is {position_ids.shape}, but must hold one number, or be {[shape[0], shape[2]]}
      - use: None if counts_on and shape[2] == 0 else indexable(cos_cache, 0, position_ids)
    data:
      position_ids: {indexes: "cos_cache.shape[0] - (shape[2] - 1 if counts_on else 0)", min: "0"}
    examples:
      - given: {input: "float32[n, s, 8]", position_ids: "int64[n, s]", cos_cache: "float32[9, 2]", sin_cache: "float32[9, 2]"}
        gives: ["float32[n, s, 8]"]
      - given: {input: "float32[1, 3, 8]", position_ids: "int64[3]", cos_cache: "float32[9, 2]", sin_cache: "float32[9, 2]"}
        breaks: positions
      - given: {input: "float32[1, 10, 8]", position_ids: "int64[1]", cos_cache: "float32[9, 2]", sin_cache: "float32[9, 2]"}
        breaks: length
      - given: {input: "float32[1, 1, 3, 8]", position_ids: "int64[1]", cos_cache: "float32[9, 2]", sin_cache: "float32[9, 2]"}
        breaks: rotary-width
      - given:
          {input: "float32[1, 3, 8]", position_ids: "int64[1]", cos_cache: "float32[9, 2]", sin_cache: "float32[9, 2]",
           rotary_embedding_dim: 4}
        breaks: head-count

  MRotaryEmbedding:
    extends: rotary
    doc: >-
      RotaryEmbedding for tokens with three positions: time, height and width. The sections say how many angles follow
      each. They come one after another, or with layout 1 by turns.
    attrs:
      mrope_layout: {type: int, default: 0, choices: [0, 1]}
      mrope_section: "list[int]"
    let:
      heads: num_heads
      angles: prim.iota(half)
      streams: >-
        prim.cast(angles >= mrope_section[0], int64) + prim.cast(angles >= sum(mrope_section[:2]), int64) if mrope_layout == 0
        else prim.where(angles < 3 * prim.where(angles % 3 == 1, prim.full([], mrope_section[1], int64), mrope_section[2]), angles % 3, 0)
      places: counted_from_front(prim.take(prim.transpose(position_ids, [1, 2, 0]), streams, 2), cos_cache.shape[0])
      waves: >-
        [widened(prim.gather(prim.reshape(cache, [1] + cache.shape), places, 1)) * scale for cache in [cos_cache, sin_cache]]
    require:
      - id: sections
        that: len(mrope_section) == 3 and min(mrope_section) >= 0 and sum(mrope_section) == half
        else: mrope_section is {mrope_section}, but must deal {half} angles to three positions
      - use: shaped_as('position_ids', position_ids, [3, shape[0], shape[2]])
      - use: indexable(cos_cache, 0, position_ids)
    data:
      position_ids: {indexes: "cos_cache.shape[0]", min: "0"}
    examples:
      - given:
          {input: "float32[n, s, 16]", position_ids: "int64[3, n, s]", cos_cache: "float32[9, 4]", sin_cache: "float32[9, 4]",
           mrope_section: [2, 1, 1], num_heads: 2}
        gives: ["float32[n, s, 16]"]
      - given:
          {input: "float32[1, 2, 3, 8]", position_ids: "int64[3, 1, 3]", cos_cache: "float32[9, 4]", sin_cache: "float32[9, 4]",
           mrope_section: [2, 2, 2]}
        breaks: sections

  GemmaRotaryEmbedding:
    doc: q * cos(emb) + q_rot * sin(emb), and the same for k. All heads have the same angles.
    inputs: {emb: float32, q: float16, q_rot: float16, k: float16, k_rot: float16}
    require:
      - use: of_rank('q', q, [4])
      - use: shaped_as('emb', emb, without_axes(q.shape, [1]))
      - use: "[shaped_as('each of q_rot, k and k_rot', part, q.shape) for part in [q_rot, k, k_rot]]"
    outputs:
      output1: {shape: q.shape, dtype: float16}
      output2: {shape: q.shape, dtype: float16}
    flops: 6 * q.numel
    examples:
      - given:
          {emb: "float32[n, s, 4]", q: "float16[n, 2, s, 4]", q_rot: "float16[n, 2, s, 4]", k: "float16[n, 2, s, 4]",
           k_rot: "float16[n, 2, s, 4]"}
        gives: ["float16[n, 2, s, 4]", "float16[n, 2, s, 4]"]

  RMSNormRotary:
    doc: Normalises a slice of each head by its root mean square, and turns its front as RotaryEmbedding does.
    types: {T: [float16, bfloat16], TCos: [bfloat16, float32]}
    inputs: {X: T, scale: float32, position_ids: int64, cosine: TCos, sine: TCos, prefill_numerics: {type: int32, optional: true}}
    attrs:
      epsilon: {type: float, default: 1e-6}
      flatten_batch: {type: bool, default: false}
      input_start: {type: int, default: 0}
      input_width: {type: int, default: 0}
      output_fp16: {type: bool, default: false}
      rotary_embedding_dim: int
      use_fp32_arithmetic: {type: bool, default: true}
    let:
      width: X.shape[3] if input_width == 0 else input_width
      tokens: "[1, X.shape[0] * X.shape[1]] if flatten_batch else X.shape[:2]"
    require:
      - use: of_rank('X', X, [4])
      - id: slice
        that: input_start >= 0 and width >= 1 and input_start + width <= X.shape[3]
        else: a head of {X.shape[3]} has no {width} elements from {input_start} on
      - use: shaped_as('the scale', scale, [width])
      - use: rotary_caches(cosine, sine)
      - id: rotary-width
        that: 1 <= rotary_embedding_dim <= width and rotary_embedding_dim == 2 * cosine.shape[1]
        else: "{cosine.shape[1]} angles cannot turn {rotary_embedding_dim} elements of {width}"
    outputs:
      Y: {shape: "tokens + [X.shape[2] * width]", dtype: float16 if output_fp16 else bfloat16}
      normalized_fp32: {shape: "tokens + [X.shape[2], width]", dtype: float32}
    examples:
      - given:
          {X: "bfloat16[n, s, 2, 16]", scale: "float32[8]", position_ids: "int64[1]", cosine: "float32[9, 2]", sine: "float32[9, 2]",
           input_width: 8, rotary_embedding_dim: 4}
        gives: ["bfloat16[n, s, 16]", "float32[n, s, 2, 8]"]
