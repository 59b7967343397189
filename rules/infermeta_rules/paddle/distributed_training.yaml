format: 1
dialect: paddle

# The ops that go with the collective ones: routes to experts on other devices, and optimizers that send less. They
# are checked, but not run.
ops:
  number_count:
    doc: How often each integer from 0 up to upper_range occurs.
    inputs: {numbers: {type: int64, as: x}}
    attrs: {upper_range: int}
    outputs:
      out: {shape: "valid_shape([upper_range])", dtype: int64}
    flops: x.numel
    examples:
      - {given: {numbers: "int64[n, 2]", upper_range: 4}, gives: ["int64[4]"]}

  assign_pos:
    doc: The positions in x, sorted by the expert that stands there. eff_num_len tells how many there are.
    inputs: {x: int64, cum_count: int64, eff_num_len: int64}
    outputs:
      out: {shape: "valid_shape([one_number(eff_num_len)])", dtype: int64}
    examples:
      - {given: {x: "int64[n, 2]", cum_count: "int64[4]", eff_num_len: "int64[1] = [5]"}, gives: ["int64[5]"]}

  limit_by_capacity:
    doc: How many tokens each worker may send to each expert, so that none gets more than its capacity.
    inputs: {expert_count: int64, capacity: int64}
    attrs: {n_worker: int}
    require:
      - use: held_elements(['expert_count'], [expert_count], capacity.numel * some_count('n_worker', n_worker))
    outputs:
      out: {shape: expert_count.shape, dtype: int64}
    examples:
      - {given: {expert_count: "int64[4]", capacity: "int64[2]", n_worker: 2}, gives: ["int64[4]"]}

  prune_gate_by_capacity:
    doc: The experts of the tokens, with -1 for each token beyond its expert's count.
    inputs: {gate_idx: int64, expert_count: indices}
    attrs:
      n_expert: {type: int, default: 0}
      n_worker: {type: int, default: 0}
    require:
      - use: held_elements(['expert_count'], [expert_count], n_expert * n_worker)
    outputs:
      out_gate_idx: {shape: gate_idx.shape, dtype: int64}
    examples:
      - {given: {gate_idx: "int64[n]", expert_count: "int64[4]", n_expert: 2, n_worker: 2}, gives: ["int64[n]"]}

  random_routing:
    doc: The experts of the tokens, with -1 for a second one whose value is below half of prob.
    aliases: [random_routing_]
    types: {T: floats}
    inputs: {prob: T, topk_value: T, topk_idx: int64}
    require:
      - use: of_rank('topk_value', topk_value, [2])
      - use: shaped_as('topk_idx', topk_idx, topk_value.shape)
      - use: one_for_each('prob', prob, topk_value.shape[0])
    outputs:
      out: {shape: topk_idx.shape, dtype: int64}
    examples:
      - {given: {prob: "float32[n]", topk_value: "float32[n, 2]", topk_idx: "int64[n, 2]"}, gives: ["int64[n, 2]"]}

  dgc:
    doc: >-
      Deep gradient compression. It adds the gradient to the momenta u and v, and encodes the k greatest elements of v,
      where k hangs on the step.
    inputs:
      u: float32
      v: float32
      grad: float32
      param: {type: float32, optional: true}
      current_step: float32
      nranks: float32
    attrs:
      m: {type: float, default: 0.9}
      use_nesterov: {type: bool, default: true}
      sparsity: {type: "list[float]", default: []}
      rampup_begin_step: {type: float, default: 0.0}
      rampup_step: {type: float, default: 0.0}
      regular_coeff: {type: float, default: 0.0}
      regular_type: {type: int, default: 0, choices: [0, 1, 2]}
    require:
      - use: shaped_like_param(grad, [u, v, param], ['u', 'v', 'param'])
      - use: single_numbers([current_step, nranks], ['current_step', 'nranks'])
    outputs:
      u_out: &dense {shape: grad.shape, dtype: float32}
      v_out: *dense
      encode_grad: &floats {shape: "[unknown]", dtype: float32}
      grad_out: *dense
      k: &number {shape: "[1]", dtype: float32}
      gather_buff: *floats
    examples:
      - given: {u: "float32[n]", v: "float32[n]", grad: "float32[n]", current_step: "float32[1]", nranks: "float32[1]"}
        gives: ["float32[n]", "float32[n]", "float32[-1]", "float32[n]", "float32[1]", "float32[-1]"]

  dgc_clip_by_norm:
    doc: clip_by_norm, from the step rampup_begin_step on.
    inputs: {x: float32, current_step: float32}
    attrs:
      max_norm: float
      rampup_begin_step: &never {type: float, default: -1.0}
    require:
      - id: max-norm
        that: max_norm > 0
        else: max_norm is {max_norm}, but must be above 0
      - use: single_numbers([current_step], ['current_step'])
    outputs:
      out: {shape: x.shape, dtype: float32}
    examples:
      - {given: {x: "float32[n]", current_step: "float32[1]", max_norm: 1}, gives: ["float32[n]"]}

  dgc_momentum:
    doc: A step of momentum before rampup_begin_step, and of sgd from then on. It also gives the gradient over nranks.
    inputs:
      param: float32
      grad: float32
      velocity: float32
      learning_rate: float32
      master_param: {type: float32, optional: true}
      current_step_tensor: float32
      nranks_tensor: float32
    attrs:
      mu: float
      use_nesterov: {type: bool, default: false}
      regularization_method: {type: str, default: ""}
      regularization_coeff: {type: float, default: 0.0}
      multi_precision: {type: bool, default: false}
      rescale_grad: {type: float, default: 1.0}
      rampup_begin_step: *never
    require:
      - use: shaped_like_param(param, [grad, velocity, master_param], ['grad', 'velocity', 'master_param'])
      - use: single_numbers([learning_rate, current_step_tensor, nranks_tensor], ['learning_rate', 'current_step_tensor', 'nranks_tensor'])
    outputs:
      param_out: *dense
      velocity_out: *dense
      master_param_out: {when: master_param is not None, shape: grad.shape, dtype: float32}
      grad_out: *dense
    examples:
      - given:
          {param: "float32[n]", grad: "float32[n]", velocity: "float32[n]", learning_rate: "float32[1]",
           current_step_tensor: "float32[1]", nranks_tensor: "float32[1]", mu: 0.9}
        gives: ["float32[n]", "float32[n]", null, "float32[n]"]

  distributed_fused_lamb_init:
    doc: >-
      Packs the parameters and the gradients of each dtype into one vector, and makes this device's share of the state
      of LAMB. The sizes of the vectors hang on how the allocator aligns them.
    aliases: [distributed_fused_lamb_init_]
    inputs:
      param: {type: [float16, float32], list: true}
      grad: {type: [float16, float32], list: true}
    attrs: {beta1: float, beta2: float, apply_weight_decay: "list[int]", alignment: int, rank: int, nranks: int}
    require:
      - id: list-lengths
        that: len(grad) == len(param) and len(apply_weight_decay) == len(param)
        else: each of the {len(param)} parameters needs a gradient and an entry of apply_weight_decay
      - use: "[shaped_like_param(one, [slope], ['a gradient']) for one, slope in zip(param, grad)]"
      - use: device_in(rank, nranks)
    outputs:
      fp32_fused_param: *floats
      fp32_fused_grad: *floats
      fp16_fused_param: &halves {shape: "[unknown]", dtype: float16}
      fp16_fused_grad: *halves
      moment1: *floats
      moment2: *floats
      beta1_pow: *number
      beta2_pow: *number
      fused_param_offsets: &integers {shape: "[unknown]", dtype: int32}
      fp32_shard_fused_param_offsets: *integers
      fp16_shard_fused_param_offsets: *integers
      param_info: *integers
      param_order: {shape: "[len(param)]", dtype: int32}
      param_out: {like: param, list: true}
      master_param_out: {for: one in param, shape: one.shape, dtype: float32}
      grad_out: {like: grad, list: true}
      global_scale: *number
      step: {shape: "[1]", dtype: int64}
    flops: "0"
    examples:
      - given: {param: ["float16[n]"], grad: ["float16[n]"], beta1: 0.9, beta2: 0.9, apply_weight_decay: [1], alignment: 128, rank: 0, nranks: 2}
        gives:
          ["float32[-1]", "float32[-1]", "float16[-1]", "float16[-1]", "float32[-1]", "float32[-1]", "float32[1]", "float32[1]",
           "int32[-1]", "int32[-1]", "int32[-1]", "int32[-1]", "int32[1]", "float16[n]", "float32[n]", "float16[n]", "float32[1]",
           "int64[1]"]
