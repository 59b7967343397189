format: 1
dialect: paddle

# The gradient ops of experts.yaml. Those of a dispatch get neither the tokens nor the logits, so their shapes are
# worked out from the cotangents.
helpers:
  undealt_tokens(combine_weights, y_grad):
    require:
      - use: of_rank('combine_weights', combine_weights, [2])
    return: tensor([combine_weights.shape[0], last_size('y_grad', y_grad)], y_grad.dtype)

backward:
  moe_combine_grad:
    doc: The gradient of x, and that of the weights before it is summed over the features.
    takes: [x, combine_weights, scatter_index, y_grad]
    gives: [x_grad, combine_weights_grad]
    outputs:
      combine_weights_grad: {shape: "weights.shape + x.shape[1:]", dtype: T}
    compute:
      combine_weights_grad: prim.take(x, scatter_index, 0) * prim.reshape(y_grad, [y_grad.shape[0], 1, y_grad.shape[1]])

  moe_combine_auto_grad:
    takes: [x, combine_weights, scatter_index, y_grad]
    gives: [x_grad, combine_weights_grad, scatter_index_grad]
    outputs:
      scatter_index_grad: {shape: scatter_index.shape, dtype: int32}
    compute:
      scatter_index_grad: prim.full_like(scatter_index, 0)

  moe_gate_dispatch_grad:
    takes: &routes [combine_weights, scatter_index, expert_id, y_grad, combine_weights_grad]
    gives: [x_grad, gate_logits_grad]
    inputs: {y_grad: T}
    let:
      x: undealt_tokens(combine_weights, y_grad)
      gate_logits: tensor([x.shape[0], y_grad.shape[0] // some_count('capacity', capacity) if use_pad else unknown], float32)
      corr_bias: None

  moe_gate_dispatch_auto_grad:
    takes: *routes
    gives: [x_grad, gate_logits_grad]
    inputs: {y_grad: T}
    let:
      x: undealt_tokens(combine_weights, y_grad)
      gate_logits: tensor([x.shape[0], y_grad.shape[0] if use_pad else unknown], float32)
      corr_bias: None

  moe_gate_dispatch_permute_grad:
    takes: *routes
    gives: [x_grad, gate_logits_grad]
    inputs: {y_grad: T}
    let:
      x: undealt_tokens(combine_weights, y_grad)
      gate_logits: tensor([x.shape[0], y_grad.shape[0] * world_size], float32)
      corr_bias: None

  moe_gate_dispatch_partial_nosoftmaxtopk_grad:
    takes: [combine_weights_out, scatter_index, scatter_index_rev, expert_offset, expert_nums_local, y_grad,
            combine_weights_out_grad]
    gives: [x_grad, combine_weights_grad]
    inputs: {y_grad: T, combine_weights_out: float32}
    let:
      x: undealt_tokens(combine_weights_out, y_grad)
      combine_weights: combine_weights_out
      expert_id: tensor(combine_weights_out.shape, int32)
      num_experts: expert_offset.numel
      reverse_token_drop: "False"

  cal_aux_loss_grad:
    takes: [gate_prob, seqlen_float, ce, l_aux_loss_grad]
    gives: [gate_prob_grad]
    let: {dispatch_mask: "tensor(ce.shape, int64)", tokens_mask: None, dispatch_tokens_mask: None, clip_min: "0.0"}
