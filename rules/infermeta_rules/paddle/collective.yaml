format: 1
dialect: paddle

# Ops between devices, as one device sees them. They are checked, but not run, and moving data costs no flops.
helpers:
  device_in(rank, nranks):
    require:
      - id: device
        that: 0 <= rank < nranks
        else: there is no device {rank} among {nranks}

  first_size(x):
    require:
      - id: first-axis
        that: x.rank >= 1
        else: x must have an axis
    return: x.shape[0]

  part_of_whole(count, parts, at):
    require:
      - use: part_size('the tensor', count, parts)
      - use: device_in(at, parts)

templates:
  communicating:
    types: {T: computable}
    inputs: {x: T}
    let: {shape: x.shape}
    outputs:
      out: {shape: shape, dtype: T}
    flops: "0"

  on_a_ring:
    extends: communicating
    attrs:
      ring_id: &zero {type: int, default: 0}

ops:
  all_reduce:
    extends: on_a_ring
    doc: The sum (0), greatest (1), least (2), product (3) or mean (4) of x over all devices, or whether any (5) or all (6) are true.
    aliases: [all_reduce_]
    attrs:
      reduce_type: &reduction {type: int, default: 0, choices: [0, 1, 2, 3, 4, 5, 6]}
    flops: x.numel

  reduce:
    extends: on_a_ring
    doc: all_reduce, whose result only one device gets.
    aliases: [reduce_]
    attrs: {root_id: *zero, reduce_type: *reduction}
    flops: x.numel

  mp_allreduce_sum:
    extends: on_a_ring
    doc: The sum of x over all devices, whose gradient is not summed.
    aliases: [mp_allreduce_sum_]
    flops: x.numel

  c_allreduce_sum:
    extends: communicating
    doc: The sum of x over all devices.
    aliases: [c_allreduce_sum_]
    attrs: &model_parallel {ring_id: int, use_calc_stream: bool, use_model_parallel: bool}
    flops: x.numel

  c_identity:
    extends: communicating
    doc: x itself, whose gradient is summed over all devices.
    aliases: [c_identity_]
    attrs: *model_parallel

  broadcast:
    extends: on_a_ring
    doc: The x of one device.
    aliases: [broadcast_]
    attrs: {root: *zero}

  all_to_all:
    extends: on_a_ring
    doc: Cuts x along its first axis, sends a piece to each device, and joins the pieces that come in.
    require:
      - use: first_size(x)

  barrier:
    extends: on_a_ring
    doc: x, once all devices have come this far.

  sync_calc_stream:
    extends: communicating
    doc: x, once the device has computed it.
    aliases: [sync_calc_stream_]

  sync_comm_stream:
    doc: The tensors, once they have been sent or received.
    aliases: [sync_comm_stream_]
    inputs:
      x: {type: computable, list: true}
    attrs: {ring_id: *zero}
    outputs:
      out: {like: x, list: true}
    flops: "0"

  all_gather:
    extends: on_a_ring
    doc: The x of all devices, joined along the first axis.
    attrs: {nranks: *zero}
    let:
      shape: "[first_size(x) * some_count('nranks', nranks)] + x.shape[1:]"
    examples:
      - {given: {x: "float32[n, 3]", nranks: 4}, gives: ["float32[4 * n, 3]"]}

  reduce_scatter:
    extends: on_a_ring
    doc: This device's piece, along the first axis, of the sum of x over all devices.
    attrs:
      nranks: &one {type: int, default: 1}
    let:
      shape: &piece "[part_size('the first axis', first_size(x), nranks)] + x.shape[1:]"
    flops: x.numel
    examples:
      - {given: {x: "float32[8, n]", nranks: 4}, gives: ["float32[2, n]"]}
      - {given: {x: "float32[6, 2]", nranks: 4}, breaks: equal-parts}

  c_scatter:
    extends: on_a_ring
    doc: This device's piece, along the first axis, of the x of one device.
    attrs:
      root: *zero
      nranks: *zero
      use_calc_stream: &off {type: bool, default: false}
    let: {shape: *piece}
    require:
      - use: device_in(root, nranks)
    examples:
      - {given: {x: "float32[8, n]", nranks: 4}, gives: ["float32[2, n]"]}

  c_concat:
    extends: communicating
    doc: The x of all devices, joined along the last axis.
    attrs: {rank: int, nranks: int, ring_id: int, use_calc_stream: bool, use_model_parallel: bool}
    let:
      shape: x.shape[:-1] + [last_size('x', x) * nranks]
    require:
      - use: device_in(rank, nranks)
    examples:
      - given: {x: "float32[n, 3]", rank: 1, nranks: 2, ring_id: 0, use_calc_stream: true, use_model_parallel: true}
        gives: ["float32[n, 6]"]

  c_split:
    extends: communicating
    doc: This device's piece of x along the last axis.
    attrs:
      rank: *zero
      nranks: *one
      ring_id: *zero
      use_model_parallel: {type: bool, default: true}
    let:
      shape: x.shape[:-1] + [part_size('the last axis', last_size('x', x), nranks)]
    require:
      - use: device_in(rank, nranks)
    examples:
      - {given: {x: "float32[n, 6]", nranks: 2}, gives: ["float32[n, 3]"]}

  partial_allgather:
    extends: communicating
    doc: x, of whose elements each device has given an equal share.
    aliases: [partial_allgather_]
    attrs: {nranks: int, rank: int, ring_id: *zero}
    require:
      - use: part_of_whole(x.numel, nranks, rank)
    examples:
      - {given: {x: "float32[n, 2]", nranks: 2, rank: 0}, gives: ["float32[n, 2]"]}

  send_v2:
    doc: Sends x to a peer.
    inputs: {x: computable}
    attrs: {ring_id: *zero, peer: *zero, use_calc_stream: *off, dynamic_shape: *off}
    outputs: {}
    flops: "0"

  partial_send:
    doc: Sends one of `num` equal shares of the elements of x to a peer.
    inputs: {x: computable}
    attrs: {ring_id: *zero, peer: *zero, num: *one, id: *zero}
    require:
      - use: part_of_whole(x.numel, num, id)
    outputs: {}
    flops: "0"

  comm_init_all:
    doc: Sets up a ring of devices.
    attrs:
      devices: &none {type: "list[int]", default: []}
      ring_id: *zero
    outputs: {}
    flops: "0"

  recv_v2:
    doc: What a peer has sent. With dynamic_shape, the peer also tells its shape.
    attrs:
      out_shape: *none
      dtype: &float32 {type: dtype, default: float32}
      peer: *zero
      ring_id: *zero
      use_calc_stream: *off
      dynamic_shape: *off
    outputs:
      out: {shape: unknown if dynamic_shape else valid_shape(out_shape), dtype: dtype}
    flops: "0"
    examples:
      - {given: {out_shape: [2, 3]}, gives: ["float32[2, 3]"]}
      - {given: {dynamic_shape: true}, gives: ["float32[...]"]}

  partial_recv:
    doc: A tensor of whose elements a peer has sent one of `num` equal shares.
    attrs: {ring_id: *zero, peer: *zero, dtype: *float32, out_shape: *none, num: *one, id: *zero}
    require:
      - use: part_of_whole(prod(valid_shape(out_shape)), num, id)
    outputs:
      out: {shape: out_shape, dtype: dtype}
    flops: "0"
    examples:
      - {given: {out_shape: [2, 3], num: 2}, gives: ["float32[2, 3]"]}

  c_embedding:
    doc: embedding on a device that holds the rows from start_index on. Any other id gives zeros.
    types: {T: inexact}
    inputs: {weight: T, x: indices}
    attrs:
      start_index: *zero
      vocab_size: {type: int, default: -1}
    require:
      - use: of_rank('weight', weight, [2])
      - id: start-index
        that: start_index >= 0
        else: start_index is {start_index}, but must not be below 0
    outputs:
      out: {shape: "x.shape + weight.shape[1:]", dtype: T}
    flops: "0"
    examples:
      - {given: {weight: "float32[9, 4]", x: "int64[b, n]"}, gives: ["float32[b, n, 4]"]}
      - {given: {weight: "float32[9, 4]", x: "int64[2]", start_index: -1}, breaks: start-index}

  c_softmax_with_cross_entropy:
    doc: A softmax over classes that are spread over the devices, along the last axis, and the loss of each label.
    types: {T: floats}
    inputs: {logits: T, label: indices}
    attrs:
      ignore_index: &ignored {type: int, default: -100}
      ring_id: *zero
      rank: *zero
      nranks: *zero
    require:
      - use: last_size('logits', logits)
      - use: shaped_as('label', label, logits.shape[:-1] + [1])
    outputs:
      softmax: {shape: logits.shape, dtype: T}
      loss: {shape: label.shape, dtype: T}
    examples:
      - {given: {logits: "float32[n, 5]", label: "int64[n, 1]"}, gives: ["float32[n, 5]", "float32[n, 1]"]}

  c_softmax_with_multi_label_cross_entropy:
    doc: c_softmax_with_cross_entropy for several weighted labels in each row, whose losses it may add up.
    types: {T: floats}
    inputs: {logits: T, label: indices, smooth_weight: T}
    attrs:
      ignore_index: *ignored
      sum_multi_label_loss: {type: bool, default: true}
      ring_id: *zero
      rank: *zero
      nranks: *zero
    require:
      - use: last_size('logits', logits)
      - use: shaped_as('label', label, logits.shape[:-1] + [last_size('label', label)])
      - use: shaped_as('smooth_weight', smooth_weight, label.shape)
    outputs:
      softmax: {shape: logits.shape, dtype: T}
      loss: {shape: "label.shape[:-1] + [1] if sum_multi_label_loss else label.shape", dtype: T}
    examples:
      - given: {logits: "float32[n, 5]", label: "int64[n, 2]", smooth_weight: "float32[n, 2]"}
        gives: ["float32[n, 5]", "float32[n, 1]"]

  global_scatter:
    doc: Sends local_count rows of x to each expert of each device, and gives the global_count rows that come in.
    types: {T: numbers}
    inputs: {x: T, local_count: int64, global_count: int64}
    attrs: {ring_id: *zero}
    require:
      - use: of_rank('x', x, [2])
      - use: shaped_as('global_count', global_count, local_count.shape)
    outputs:
      out: {shape: "[unknown, x.shape[1]]", dtype: T}
    flops: "0"
    examples:
      - {given: {x: "float32[n, 3]", local_count: "int64[4]", global_count: "int64[4]"}, gives: ["float32[-1, 3]"]}

  global_gather:
    extends: global_scatter
    doc: Undoes global_scatter.

backward:
  c_concat_grad:
    takes: [out_grad]
    gives: [x_grad]
    attrs:
      use_calc_stream: *off
    let:
      x: paddle.c_split(out_grad, rank, nranks)

  mp_allreduce_sum_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  c_softmax_with_cross_entropy_grad:
    takes: [softmax, label, loss_grad]
    gives: [logits_grad]
    let: {logits: softmax}

  c_softmax_with_multi_label_cross_entropy_grad:
    takes: [softmax, label, smooth_weight, loss_grad]
    gives: [logits_grad]
    let: {logits: softmax}

  global_scatter_grad:
    takes: [local_count, global_count, out_grad]
    gives: [x_grad]
    inputs: {out_grad: T}
    let:
      x: paddle.global_gather(out_grad, local_count, global_count)

  global_gather_grad:
    takes: [local_count, global_count, out_grad]
    gives: [x_grad]
    inputs: {out_grad: T}
    let:
      x: paddle.global_scatter(out_grad, local_count, global_count)
