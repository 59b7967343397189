format: 1
dialect: paddle

# Rotary embeddings. Paddle's tables hold an angle for each element of a pair, and the two need not agree.
helpers:
  pair_sides(table, interleaved):
    doc: A table of [batch or 1, length, 2 * pairs], as one for each element of a pair.
    let:
      half: table.shape[2] // 2
      pairs: prim.reshape(table, table.shape[:2] + ([half, 2] if interleaved else [2, half]))
    return: "[prim.reshape(prim.narrow(pairs, 3 if interleaved else 2, side, 1), table.shape[:2] + [half]) for side in range(2)]"

  rotated_tokens(x, cosines, sines, interleaved, time_major):
    doc: x is [batch, length, heads, width], or has the length first.
    let:
      heads_first: prim.transpose(widened(x), [1, 2, 0, 3] if time_major else [0, 2, 1, 3])
      turned: rotated_sides(heads_first, pair_sides(cosines, interleaved), pair_sides(sines, interleaved), interleaved)
    return: prim.cast(prim.transpose(turned, [2, 0, 1, 3] if time_major else [0, 2, 1, 3]), x.dtype)

ops:
  fused_rotary_position_embedding:
    doc: >-
      Turns pairs of elements in each head of q, k and v by the angles of the token's position. use_neox_rotary_style
      pairs neighbours, and otherwise the two halves. Tables that are narrower than a head turn only its front. Without
      tables, element i has the angle position / rotary_emb_base ** (i // 2 * 2 / width).
    types: {T: floats}
    inputs:
      q: T
      k: {type: T, optional: true}
      v: {type: T, optional: true}
      sin: {type: T, optional: true}
      cos: {type: T, optional: true}
      position_ids: {type: int64, optional: true}
    attrs:
      use_neox_rotary_style: {type: bool, default: true}
      time_major: {type: bool, default: false}
      rotary_emb_base: {type: float, default: 10000.0}
    let:
      batch: q.shape[1 if time_major else 0]
      length: q.shape[0 if time_major else 1]
      width: q.shape[3] if sin is None else sin.shape[-1]
      listed: sin.shape[sin.rank // 2 - 1]
      real: working_dtype(T)
      places: prim.reshape(prim.iota(length), [1, length]) if position_ids is None else position_ids
      rates: prim.exp(prim.cast(prim.iota(width) // 2 * 2, real) * -log(rotary_emb_base) / width)
      angles: prim.reshape(prim.cast(places, real), places.shape + [1]) * rates
      tables: >-
        [prim.cos(angles), prim.sin(angles)] if sin is None
        else [prim.reshape(table, [1, length, width]) for table in [cos, sin]] if position_ids is None
        else [prim.take(prim.reshape(table, [listed, width]), from_front_only(places, listed), 0) for table in [cos, sin]]
    require:
      - use: of_rank('q', q, [4])
      - id: same-tokens
        for: part in [k, v]
        when: part is not None
        that: part.rank == 4 and without_axes(part.shape, [2]) == without_axes(q.shape, [2])
        else: "{part.shape} may differ from the {q.shape} of q only in its heads"
      - use: given_together('sin and cos', [sin, cos])
      - use: of_rank('sin', sin, [2, 4])
      - id: table-shape
        when: sin is not None
        that: >-
          cos.shape == sin.shape and (sin.rank == 2 or (sin.shape[0] == 1 and sin.shape[2] == 1)) and width <= q.shape[3]
          and (listed == length if position_ids is None else listed >= length)
        else: sin and cos are {sin.shape} and {cos.shape}, but need a row of at most {q.shape[3]} for each of {length} positions
      - id: even-width
        that: width % 2 == 0 and q.shape[3] % 2 == 0
        else: heads of {q.shape[3]} elements, with angles for {width}, do not make pairs
      - use: shaped_as('position_ids', position_ids, [batch, length])
      - id: base
        when: sin is None
        that: rotary_emb_base > 0
        else: rotary_emb_base is {rotary_emb_base}, but must be above 0
    data:
      position_ids: {indexes: 2**31 if sin is None else listed, min: "0"}
    outputs:
      out_q: {shape: q.shape, dtype: T}
      out_k: {when: k is not None, shape: k.shape, dtype: T}
      out_v: {when: v is not None, shape: v.shape, dtype: T}
    compute:
      out_q: rotated_tokens(q, tables[0], tables[1], use_neox_rotary_style, time_major)
      out_k: rotated_tokens(k, tables[0], tables[1], use_neox_rotary_style, time_major)
      out_v: rotated_tokens(v, tables[0], tables[1], use_neox_rotary_style, time_major)
    flops: 3 * sum(0 if part is None else part.numel for part in [q, k, v])
    examples:
      - given: {q: "float32[b, n, 2, 4]", k: "float32[b, n, 1, 4]", sin: "float32[n, 4]", cos: "float32[n, 4]"}
        gives: ["float32[b, n, 2, 4]", "float32[b, n, 1, 4]", null]
      - {given: {q: "float32[1, 2, 2, 3]"}, breaks: even-width}
      - {given: {q: "float32[1, 2, 2, 4]", sin: "float32[3, 4]", cos: "float32[3, 4]"}, breaks: table-shape}

  fused_partial_rope:
    doc: >-
      Turns the end of each head of [batch, length, heads, width], as far as the tables are wide. It pairs neighbours,
      and leaves the first elements of all pairs ahead of the second.
    inputs: {x: bfloat16, cos: bfloat16, sin: bfloat16}
    let:
      width: cos.shape[3]
      rest: x.shape[3] - width
      pairs: prim.reshape(prim.narrow(x, 3, rest, width), x.shape[:3] + [width // 2, 2])
      apart: prim.reshape(prim.swap_axes(pairs), x.shape[:3] + [width])
      tables: "[prim.reshape(table, [1, x.shape[1], width]) for table in [cos, sin]]"
    require:
      - use: of_rank('x', x, [4])
      - use: of_rank('cos', cos, [4])
      - use: shaped_as('cos', cos, [1, x.shape[1], 1, width])
      - use: shaped_as('sin', sin, cos.shape)
      - id: even-width
        that: width % 2 == 0 and rest >= 0
        else: heads of {x.shape[3]} elements, with angles for {width}, do not make pairs
    outputs:
      out: {shape: x.shape, dtype: bfloat16}
    compute:
      out: prim.concat([prim.narrow(x, 3, 0, rest), rotated_tokens(apart, tables[0], tables[1], False, False)], 3)
    flops: 3 * prod(x.shape[:3]) * width
    examples:
      - {given: {x: "bfloat16[b, n, 2, 6]", cos: "bfloat16[1, n, 1, 4]", sin: "bfloat16[1, n, 1, 4]"}, gives: ["bfloat16[b, n, 2, 6]"]}

# A rotation is linear, so its gradient needs only the shape of what it turned.
backward:
  fused_partial_rope_grad:
    takes: [cos, sin, out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  fused_rotary_position_embedding_grad:
    takes: [sin, cos, position_ids, out_q_grad, out_k_grad, out_v_grad]
    gives: [q_grad, k_grad, v_grad]
    inputs: {out_q_grad: T}
    let: {q: out_q_grad, k: out_k_grad, v: out_v_grad}
