format: 1
dialect: paddle

# Ops that pool rows by the segment that each belongs to, or by the node of a graph that each is sent to.
helpers:
  owners_of(counts, total):
    doc: For so many items in runs of those lengths, the run of each. A run of the op stops unless they add up.
    let:
      lengths: prim.cast(flat_list(counts), int64)
      is_wrong: (lengths < 0) | (prim.reduce(lengths, [0], 'sum') != total)
      ends: stopping_at(is_wrong, prim.scan(lengths, 0, 'sum'), 'the counts do not add up to the number of items')
      # The owner moves on by one wherever a run ends.
      moves: prim.scatter(prim.full([total + 1], 0, int64), ends, prim.full_like(lengths, 1), 0, 'sum')
    return: prim.scan(prim.narrow(moves, 0, 0, total), 0, 'sum')

  flat_list(x):
    return: prim.reshape(x, [x.numel])

  list_length(name, x):
    doc: The length of an input that is a list or a column.
    require:
      - id: list-shape
        that: x is not None and (x.rank == 1 or x.shape[1:] == [1])
        else: "{name} must be [N] or [N, 1], not {x}"
    return: x.shape[0]

  row_numbers(index, count):
    doc: A list or a column as positions among so many rows.
    return: counted_from_front(flat_list(index), count)

  rows_received(targets, count):
    return: prim.scatter(prim.full([count], 0, int32), targets, prim.full(targets.shape, 1, int32), 0, 'sum')

  pooled_rows(rows, targets, count, method):
    doc: So many rows, each the SUM, MEAN, MAX or MIN of those that are aimed at it. Of none, it is 0.
    let:
      wide: widened(rows)
      shape: "[count] + rows.shape[1:]"
      index: along_axis(targets, 0, rows.rank)
      received: along_axis(rows_received(targets, count), 0, rows.rank)
      zeros: prim.full(shape, 0, wide.dtype)
      sums: prim.scatter(zeros, index, wide, 0, 'sum')
      pooled: >-
        sums if method == 'SUM' else sums / prim.cast(prim.maximum(received, 1), wide.dtype) if method == 'MEAN'
        else prim.scatter(prim.scatter(zeros, index, wide, 0), index, wide, 0, 'max' if method == 'MAX' else 'min')
    return: prim.cast(pooled, rows.dtype)

  pooled_rows_grad(rows, targets, pooled, pooled_grad, method):
    doc: As in Paddle, each of the rows that tie for MAX or MIN gets the whole gradient.
    let:
      whole: prim.take(pooled_grad, targets, 0)
      sharers: prim.take(rows_received(targets, pooled_grad.shape[0]), targets, 0)
    return: >-
      whole if method == 'SUM' else whole / prim.cast(along_axis(sharers, 0, whole.rank), whole.dtype) if method == 'MEAN'
      else prim.where(rows == prim.take(pooled, targets, 0), whole, 0)

  with_row_rank(x, rank):
    doc: x with so many axes in each row, for rows that broadcast.
    return: prim.reshape(x, x.shape[:1] + padded_shape(x.shape[1:], rank))

templates:
  along_edges:
    types: {T: [floats, int32, int64], I: indices}
    let:
      edges: list_length('src_index', src_index)
      row: x.shape[1:]
      sources: row_numbers(src_index, x.shape[0])
      targets: row_numbers(dst_index, count)
      sent: with_row_rank(prim.take(x, sources, 0), len(row))
    require:
      - id: rank
        that: x.rank >= 1
        else: x must have a row for each node, but is 0-D
      - id: edge-count
        that: list_length('dst_index', dst_index) == edges
        else: "{edges} edges have a source, but {dst_index.shape[0]} a destination"
      - use: indexable(x, 0, src_index)
    data:
      src_index: {indexes: "x.shape[0]", min: "0"}
      dst_index: {indexes: count, min: "0"}

  # An heir gives the `messages`, one for each edge.
  receiving:
    extends: along_edges
    operands: [x, src_index, dst_index, out_size]
    let:
      count: out_size[0] if out_size[0] > 0 else x.shape[0]
      messages_grad: pooled_rows_grad(messages, targets, out, out_grad, reduce_op)
    require:
      - id: out-size
        that: len(out_size) >= 1
        else: out_size must hold a number
    outputs:
      out: {shape: "[count] + row", dtype: T}
      dst_count: {when: reduce_op == 'MEAN', shape: "[count]", dtype: int32}
    compute:
      out: pooled_rows(messages, targets, count, reduce_op)
      dst_count: rows_received(targets, count)
    flops: edges * prod(row)

  # Paddle hands the gradient op its counts even where it has not written them.
  sized_by_cotangent:
    inputs:
      dst_count: {type: every, optional: true}
    let: {out_size: "out_grad.shape[:1]"}

ops:
  segment_pool:
    doc: Pools the rows of x that have one id. The ids rise, and the result has a row for each up to the last.
    types: {T: [floats, int32, int64]}
    inputs: {x: T, segment_ids: indices}
    attrs:
      pooltype: {type: str, default: SUM, choices: [SUM, MEAN, MAX, MIN]}
    let:
      ids: prim.cast(flat_list(segment_ids), int64)
      targets: stopping_at(ids < shifted_along(ids, 0, 1, 0), ids, 'the segment ids must rise from 0 or more')
      sure: max([0] + [id + 1 for id in segment_ids.value]) if fixed(segment_ids) else unknown
    require:
      - id: ids
        that: x.rank >= 1 and segment_ids.shape[:1] == x.shape[:1] and segment_ids.numel == x.shape[0]
        else: ids of {segment_ids.shape} are not one for each row of {x.shape}
    data:
      segment_ids: {min: "0", max: "4", sorted: "True"}
    sizes:
      segments:
        min: sure if known(sure) else min(x.shape[0], 1)
        max: sure
        from: prim.maximum(prim.reduce(targets, [0], 'max'), -1) + 1
    outputs:
      out: {shape: "[segments] + x.shape[1:]", dtype: T}
      summed_ids: {when: pooltype == 'MEAN', shape: "[segments, 1]", dtype: T}
    compute:
      out: pooled_rows(x, targets, segments, pooltype)
      summed_ids: prim.cast(prim.reshape(rows_received(targets, segments), [segments, 1]), T)
    grad:
      x: pooled_rows_grad(x, targets, out, out_grad, pooltype)
    flops: x.numel
    examples:
      - {given: {x: "float32[n, 3]", segment_ids: "int32[n]"}, gives: ["float32[-1, 3]", null]}
      - {given: {x: "float32[3]", segment_ids: "int64[3] = [0, 2, 2]", pooltype: MEAN}, gives: ["float32[3]", "float32[3, 1]"]}
      - {given: {x: "float32[3, 2]", segment_ids: "int32[2]"}, breaks: ids}

  send_u_recv:
    extends: receiving
    doc: >-
      Sends the row of each edge's source to its destination, and pools what arrives there. With an out_size of 0 or
      less, the result has as many rows as x.
    inputs: {x: T, src_index: I, dst_index: I}
    attrs:
      reduce_op: {type: str, default: SUM, choices: [SUM, MEAN, MAX, MIN]}
      out_size: {type: "list[int]", default: [0]}
    let:
      messages: sent
      # Edges between the same two nodes carry one element, which does not tie with itself.
      is_first: renumbered(prim.full([0], 0, int64), sources * count + targets)[1]
      sent_grad: >-
        prim.where(along_axis(is_first, 0, x.rank), messages_grad, 0) if reduce_op in ['MAX', 'MIN'] else messages_grad
    grad:
      x: pooled_rows(sent_grad, sources, x.shape[0], 'SUM')
    examples:
      - given: {x: "float32[n, 3]", src_index: "int64[e]", dst_index: "int64[e]", reduce_op: MEAN, out_size: [2]}
        gives: ["float32[2, 3]", "int32[2]"]
      - {given: {x: "float32[]", src_index: "int64[2]", dst_index: "int64[2]"}, breaks: rank}
      - {given: {x: "float32[3]", src_index: "int64[2]", dst_index: "int64[3]"}, breaks: edge-count}
      - {given: {x: "float32[3]", src_index: "int64[2, 2]", dst_index: "int64[2]"}, breaks: list-shape}

  send_ue_recv:
    extends: receiving
    doc: send_u_recv, in which each edge adds its row of y to what it carries, or multiplies by it. The rows broadcast.
    inputs: {x: T, y: T, src_index: I, dst_index: I}
    attrs:
      message_op: {type: str, default: ADD, choices: [ADD, MUL]}
      reduce_op: {type: str, default: SUM, choices: [SUM, MEAN, MAX, MIN]}
      out_size: {type: "list[int]", default: [0]}
    operands: [x, y, src_index, dst_index, out_size]
    let:
      row: broadcast(x.shape[1:], y.shape[1:])
      own: with_row_rank(y, len(row))
      messages: sent + own if message_op == 'ADD' else sent * own
      sent_grad: prim.sum_to(messages_grad if message_op == 'ADD' else messages_grad * own, sent.shape)
    require:
      - id: edge-rows
        that: y.shape[:1] == [edges]
        else: y is {y.shape}, but must have a row for each of the {edges} edges
    grad:
      x: prim.reshape(pooled_rows(sent_grad, sources, x.shape[0], 'SUM'), x.shape)
      y: prim.reshape(prim.sum_to(messages_grad if message_op == 'ADD' else messages_grad * sent, own.shape), y.shape)
    flops: 2 * edges * prod(row)
    examples:
      - given: {x: "float32[n, 3]", y: "float32[e, 1]", src_index: "int64[e]", dst_index: "int64[e]"}
        gives: ["float32[n, 3]", null]
      - {given: {x: "float32[3]", y: "float32[3]", src_index: "int64[2]", dst_index: "int64[2]"}, breaks: edge-rows}

  send_uv:
    extends: along_edges
    doc: For each edge, the sum or the product of its source's row of x and its destination's row of y. The rows broadcast.
    inputs: {x: T, y: T, src_index: I, dst_index: I}
    attrs:
      message_op: {type: str, default: ADD, choices: [ADD, MUL]}
    let:
      count: y.shape[0]
      row: broadcast(x.shape[1:], y.shape[1:])
      met: with_row_rank(prim.take(y, targets, 0), len(row))
    require:
      - id: rank
        that: x.rank >= 1 and y.rank >= 1
        else: x and y must have a row for each node, but are {x.shape} and {y.shape}
      - use: indexable(y, 0, dst_index)
    outputs:
      out: {shape: "[edges] + row", dtype: T}
    compute:
      out: sent + met if message_op == 'ADD' else sent * met
    examples:
      - {given: {x: "float32[n, 3]", y: "float32[m, 1]", src_index: "int64[e]", dst_index: "int64[e]"}, gives: ["float32[e, 3]"]}

backward:
  segment_pool_grad:
    takes: [x, segment_ids, out, summed_ids, out_grad]
    gives: [x_grad]
    inputs:
      summed_ids: {type: every, optional: true}

  send_u_recv_grad: {takes: [x, src_index, dst_index, out, dst_count, out_grad], gives: [x_grad], extends: sized_by_cotangent}

  send_ue_recv_grad:
    takes: [x, y, src_index, dst_index, out, dst_count, out_grad]
    gives: [x_grad, y_grad]
    extends: sized_by_cotangent
