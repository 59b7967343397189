format: 1
dialect: common

# Heads come on an axis of their own, [batch, heads, length, width], or packed, [batch, length, heads * width].
helpers:
  self_attention_scores(x, heads, cache):
    doc: Their shape, for x of [batch, length, hidden] and a cache of [2, batch, heads, past, width] or none.
    return: "[x.shape[0], heads, x.shape[1], x.shape[1] + (0 if cache is None else cache.shape[3])]"

  head_shape(name, x, heads):
    doc: The shape of x with an axis for its heads.
    require:
      - id: heads
        when: x.rank == 3
        that: heads is not None and heads >= 1 and x.shape[2] % heads == 0
        else: "{name} is {x.shape}, so it needs a number of heads that divides {x.shape[2]}, not {heads}"
    return: >-
      [unknown] * 4 if not known(x.rank) else [x.shape[0], heads, x.shape[1], x.shape[2] // heads] if x.rank == 3 else x.shape

  by_head(x, shape):
    return: prim.swap_axes(prim.reshape(x, [shape[0], shape[2], shape[1], shape[3]]), 1, 2) if x.rank == 3 else x

  packed_heads(x):
    return: prim.reshape(prim.swap_axes(x, 1, 2), [x.shape[0], x.shape[2], x.shape[1] * x.shape[3]])

  grouped_product(x, y):
    doc: A product for each head of x. Neighbouring heads share one of y, which is not copied for that.
    let:
      rows: prim.reshape(x, y.shape[:2] + [x.shape[1] // y.shape[1] * x.shape[2], x.shape[3]])
    return: prim.reshape(prim.matmul(rows, y), x.shape[:3] + [y.shape[3]])

  repeated_heads(x, heads):
    let:
      spaced: prim.reshape(x, x.shape[:2] + [1] + x.shape[2:])
    return: prim.reshape(prim.expand(spaced, with_size(spaced.shape, 2, heads // x.shape[1])), with_size(x.shape, 1, heads))

  attention_weights(scores, sink):
    doc: >-
      Softmax along the last axis, where a row that is all -inf gives zeros. A sink is one more score in each row,
      whose weight is lost.
    let:
      greatest: prim.reduce(scores, [-1], 'max', True)
      top: prim.stop_gradient(greatest if sink is None else prim.maximum(greatest, sink))
      raised: prim.exp(scores - prim.where(top == -inf, 0, top))
      own: prim.reduce(raised, [-1], 'sum', True)
      total: own if sink is None else own + prim.exp(sink - top)
    return: raised * (1 / prim.where(total == 0, 1, total))

  attention(queries, keys, values, scale, softcap, bias, hidden, sink, softmax_dtype):
    doc: >-
      Scaled dot-product attention. Gives the result, and then the scores as they are when scaled, when capped, when
      biased and masked, and as weights. `hidden` lists bool tensors that keep a query from a key. The scale, the bias,
      the sink and the dtype may be None, and a softcap of 0 is none.
    let:
      gain: 1 / sqrt(max(queries.shape[3], 1)) if scale is None else scale
      raw: grouped_product(widened(queries), prim.swap_axes(widened(keys))) * gain
      capped: prim.tanh(raw / softcap) * softcap if softcap > 0 else raw
      biased: capped if bias is None else capped + prim.cast(bias, raw.dtype)
      scores: prim.where(sum(hidden), -inf, biased) if len(hidden) > 0 else biased
      weights: attention_weights(scores if softmax_dtype is None else prim.cast(scores, softmax_dtype), sink)
    return: "[grouped_product(prim.cast(weights, raw.dtype), prim.cast(values, raw.dtype)), raw, capped, scores, weights]"

  attention_flops(score_shape, key_width, value_width):
    return: 2 * prod(score_shape) * (key_width + value_width)

  rotated(x, cosines, sines, interleaved):
    doc: >-
      A rotary embedding, which turns pairs of elements at the front of each head. A pair is two neighbours when
      `interleaved`, and otherwise one element from each half. The angles are [batch or 1, length, pairs].
    return: rotated_sides(x, [cosines], [sines], interleaved)

  rotated_sides(x, cosines, sines, interleaved):
    doc: As `rotated`, with lists of one table, or of one for each element of a pair.
    let:
      half: cosines[0].shape[2]
      axis: 4 if interleaved else 3
      pairs: prim.reshape(prim.narrow(x, 3, 0, 2 * half), x.shape[:3] + ([half, 2] if interleaved else [2, half]))
      sides: "[prim.narrow(pairs, axis, side, 1) for side in range(2)]"
      waves: >-
        [[prim.reshape(prim.cast(wave, x.dtype), [wave.shape[0], 1, wave.shape[1]] + sides[0].shape[3:]) for wave in tables]
         for tables in [cosines, sines]]
      turned: >-
        prim.reshape(prim.concat([waves[0][0] * sides[0] - waves[1][0] * sides[1],
                                  waves[1][-1] * sides[0] + waves[0][-1] * sides[1]], axis), x.shape[:3] + [2 * half])
    return: turned if 2 * half == x.shape[3] else prim.concat([turned, prim.narrow(x, 3, 2 * half, x.shape[3] - 2 * half)], 3)
