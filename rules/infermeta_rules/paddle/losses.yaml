format: 1
dialect: paddle

helpers:
  class_weights(scores, label, at, soft_label, ignore_index):
    doc: How much each class counts in a cross entropy. Without soft_label that is 1 for the labelled one.
    let:
      wide: widened(scores)
      classes: prim.cast(label, int64)
      chosen: (along_axis(prim.iota(scores.shape[at]), at, scores.rank) == classes) & (classes != ignore_index)
    return: prim.cast(label if soft_label else chosen, wide.dtype)

  one_for_each(name, x, count):
    doc: x as a vector. It may also be given as a column.
    require:
      - id: one-for-each
        when: x is not None
        that: x.shape == [count] or x.shape == [count, 1]
        else: "{name} is {x.shape}, but must be {[count]} or {[count, 1]}"
    return: None if x is None else x if x.rank == 1 else prim.reshape(x, [count])

  laid_out_as(name, x, axes):
    require:
      - id: rank
        that: x.rank == len(split(axes, ','))
        else: "{name} is {x.shape}, but must have the axes [{axes}]"

  total_of(x):
    return: prim.reduce(x, range(x.rank), 'sum')

  zero_with_slope(x):
    doc: Zeros whose gradient is that of x. Added to a result, they change its gradient alone.
    return: prim.where(prim.abs(x) < inf, x - prim.stop_gradient(x), 0)

  checked_probabilities(x):
    return: stopping_at(~((x >= 0) & (x <= 1)), x, 'a probability is not between 0 and 1')

  floored_log(x):
    doc: log(x), but no less than -100. At 0 it adds no NaN to a gradient.
    return: prim.where(x == 0, -100, prim.maximum(prim.log(prim.where(x == 0, 1, x)), -100))

templates:
  loss_of_each_element:
    types: {T: floats}
    inputs: {input: T, label: T}
    let: {wide: widened(input), target: widened(label)}
    require:
      - use: shaped_as('label', label, input.shape)
    outputs:
      out: {shape: input.shape, dtype: T}

ops:
  cross_entropy_with_softmax:
    doc: >-
      The softmax along an axis, and its cross entropy against class numbers, or with soft_label against weights. A
      row whose class is ignore_index has a loss of 0. Without use_softmax the input is the probabilities.
    aliases: [cross_entropy_with_softmax_]
    types: {T: floats}
    inputs: {input: T, label: real_numbers}
    attrs:
      soft_label: {type: bool, default: false}
      use_softmax: {type: bool, default: true}
      numeric_stable_mode: {type: bool, default: true}
      ignore_index: {type: int, default: -100}
      axis: {type: int, default: -1}
    let:
      at: axis_in(axis, input.rank)
      rows: with_size(input.shape, at, 1)
      wide: widened(input)
      logarithms: prim.log_softmax(wide, at) if use_softmax else prim.log(wide)
      weights: class_weights(input, label, at, soft_label, ignore_index)
      classes: prim.cast(label, int64)
      is_stray: ((classes < 0) | (classes >= input.shape[at])) & (classes != ignore_index)
      total: -prim.reduce(prim.where(weights == 0, 0, logarithms) * weights, [at], 'sum', True)
    require:
      - use: at
      - id: label-dtype
        that: label.dtype == T if soft_label else label.dtype in integers
        raise: TypeError
        else: the label is {label.dtype}, but must be integers, or {T} with soft_label
      - id: label-shape
        that: label.shape == (input.shape if soft_label else rows)
        else: the label is {label.shape}, but must be {input.shape if soft_label else rows}
      - id: no-classes
        that: input.shape[at] >= 1 or is_empty(rows)
        else: there is no class along axis {axis} of {input.shape}
    data:
      input: {above: "0"}
      label: {min: "0", below: "input.shape[at]"}
    outputs:
      softmax: {shape: input.shape, dtype: T}
      loss: {shape: rows, dtype: T}
    compute:
      softmax: prim.cast(prim.softmax(wide, at), T) if use_softmax else input
      loss: prim.cast(total if soft_label else stopping_at(is_stray, total, 'a label is no class'), T)
    flops: 4 * input.numel
    examples:
      - {given: {input: "float32[n, 5]", label: "int64[n, 1]"}, gives: ["float32[n, 5]", "float32[n, 1]"]}
      - {given: {input: "float32[2, 5]", label: "int64[2]"}, breaks: label-shape}
      - {given: {input: "float32[2, 5]", label: "float32[2, 1]"}, breaks: label-dtype}
      - {given: {input: "float32[2, 0]", label: "int64[2, 1]"}, breaks: no-classes}

  sigmoid_cross_entropy_with_logits:
    doc: >-
      The cross entropy of sigmoid(x) against each label, and 0 where the label is ignore_index. With normalize it is
      divided by the number of labels that count. pos_weight is the factor w in (1 - label) * x - w * log(sigmoid(x)).
    aliases: [sigmoid_cross_entropy_with_logits_]
    types: {T: floats}
    inputs:
      x: T
      label: T
      pos_weight: {type: T, optional: true}
    attrs:
      normalize: {type: bool, default: false}
      ignore_index: {type: int, default: -100}
    let:
      counts: prim.trunc(label) != ignore_index
      positive: label if pos_weight is None else label + (pos_weight - 1)
      each: prim.where(counts, (1 - label) * softplus_of(x) + positive * softplus_of(-x), 0)
      count: prim.reduce(prim.cast(counts, T), range(x.rank), 'sum')
    require:
      - id: same-shape
        for: other in [label, pos_weight]
        when: other is not None
        that: other.shape == x.shape
        else: x is {x.shape} beside {other.shape}, and nothing broadcasts here
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: each / prim.maximum(count, 1.0e-5) if normalize else each
    examples:
      - {given: {x: "float32[n, 3]", label: "float32[n, 3]"}, gives: ["float32[n, 3]"]}
      - {given: {x: "float32[2, 3]", label: "float32[3]"}, breaks: same-shape}

  bce_loss:
    extends: loss_of_each_element
    doc: The cross entropy of each probability against its label. A logarithm counts as at least -100.
    aliases: [bce_loss_]
    let:
      chance: checked_probabilities(wide)
    data:
      input: {above: "0", below: "1"}
    compute:
      out: prim.cast((target - 1) * floored_log(1 - chance) - target * floored_log(chance), T)
    grad:
      input: widened(out_grad) * (wide - target) / prim.maximum((1 - wide) * wide, 1.0e-12)
    examples:
      - {given: {input: "float32[n, 3]", label: "float32[n, 3]"}, gives: ["float32[n, 3]"]}
      - {given: {input: "float32[2, 3]", label: "float32[3]"}, breaks: operand-shape}

  log_loss:
    extends: loss_of_each_element
    doc: The cross entropy of a column of probabilities against their labels, with epsilon added under each logarithm.
    attrs: {epsilon: float}
    require:
      - id: column
        that: input.rank == 2 and input.shape[1] == 1
        else: the input is {input.shape}, but must be one column
    data:
      input: {above: "0", below: "1"}
      epsilon: {min: "0"}
    compute:
      out: prim.cast((target - 1) * prim.log(1 - wide + epsilon) - target * prim.log(wide + epsilon), T)
    examples:
      - {given: {input: "float32[n, 1]", label: "float32[n, 1]", epsilon: 0.01}, gives: ["float32[n, 1]"]}
      - {given: {input: "float32[2, 3]", label: "float32[2, 3]", epsilon: 0.01}, breaks: column}

  huber_loss:
    extends: loss_of_each_element
    doc: Half the square of the residual label - input up to delta, and its tangent from there on.
    attrs: {delta: float}
    let:
      gap: target - wide
      distance: prim.abs(gap)
    outputs:
      residual: {shape: input.shape, dtype: T}
    compute:
      out: prim.cast(prim.where(distance <= delta, 0.5 * gap * gap, delta * (distance - 0.5 * delta)), T)
      residual: prim.cast(gap, T)
    examples:
      - {given: {input: "float32[n]", label: "float32[n]", delta: 1.0}, gives: ["float32[n]", "float32[n]"]}

  kldiv_loss:
    doc: >-
      label * (log(label) - x), and 0 where the label is not above 0. With log_target the label is given as its
      logarithm. batchmean divides the sum by the first size. Any reduction of nothing is NaN.
    types: {T: floats}
    inputs: {x: T, label: T}
    attrs:
      reduction: {type: str, default: mean, choices: [none, sum, mean, batchmean]}
      log_target: {type: bool, default: false}
    let:
      target: widened(label)
      positive: prim.where(target <= 0, 1, target)
      each: >-
        prim.exp(target) * (target - widened(x)) if log_target
        else prim.where(target <= 0, 0, positive * (prim.log(positive) - widened(x)))
      count: x.numel if reduction == 'mean' else prod(x.shape[:1]) if reduction == 'batchmean' else 1
    require:
      - use: shaped_as('label', label, x.shape)
    outputs:
      out: {shape: "x.shape if reduction == 'none' else []", dtype: T}
    compute:
      out: prim.cast(each if reduction == 'none' else total_of(each) / min(count, x.numel), T)
    flops: x.numel
    examples:
      - {given: {x: "float32[n, 3]", label: "float32[n, 3]"}, gives: ["float32[]"]}
      - {given: {x: "float32[n, 3]", label: "float32[n, 3]", reduction: none}, gives: ["float32[n, 3]"]}

  identity_loss:
    doc: The sum of x, its mean or x itself, for a reduction of 0, 1 or 2.
    aliases: [identity_loss_]
    types: {T: floats}
    inputs: {x: T}
    attrs:
      reduction: {type: int, default: 1, choices: [0, 1, 2]}
    outputs:
      out: {shape: "x.shape if reduction == 2 else []", dtype: T}
    compute:
      out: x if reduction == 2 else paddle.mean(x) if reduction == 1 else paddle.sum(x)
    flops: 0 if reduction == 2 else x.numel
    examples:
      - {given: {x: "float32[n, 3]"}, gives: ["float32[]"]}

  label_smooth:
    doc: (1 - epsilon) * label + epsilon * prior_dist. The prior is over the last axis, and by default uniform.
    types: {T: floats}
    inputs:
      label: T
      prior_dist: {type: T, optional: true}
    attrs:
      epsilon: {type: float, default: 0.0}
    let:
      classes: label.shape[axis_in(-1, label.rank)]
      prior: prim.full([], 1, working_dtype(T)) / classes if prior_dist is None else widened(prim.reshape(prior_dist, [classes]))
    require:
      - use: classes
      - id: prior-size
        when: prior_dist is not None
        that: prior_dist.numel == classes
        else: there are {classes} classes, but the prior is {prior_dist.shape}
    outputs:
      out: {shape: label.shape, dtype: T}
    compute:
      out: prim.cast((1 - epsilon) * widened(label) + epsilon * prior, T)
    examples:
      - {given: {label: "float32[n, 3]", prior_dist: "float32[1, 3]"}, gives: ["float32[n, 3]"]}
      - {given: {label: "float32[2, 3]", prior_dist: "float32[2]"}, breaks: prior-size}

  nll_loss:
    doc: >-
      Minus the input at each label's class, times that class's weight; and the total of those weights, which is 0
      with no reduction. A mean is over that total, and is the sum where the total is 0.
    types: {T: floats}
    inputs:
      input: T
      label: int64
      weight: {type: T, optional: true}
    attrs:
      ignore_index: {type: int, default: -100}
      reduction: {type: str, default: mean, choices: [none, sum, mean]}
    let:
      labels: one_for_each('label', label, input.shape[0]) if input.rank == 2 else label
      shape: loss_shape(input, labels, weight, reduction)
      losses: picked_loss(widened(input), labels, weight, ignore_index, 'none' if reduction == 'none' else 'sum')
      total: total_of(label_weights(widened(input), labels, weight, ignore_index))
    require:
      - id: rank
        that: input.rank in [2, 4]
        else: the input is {input.shape}, but must have 2 or 4 axes
      - use: shape
    data:
      label: {min: "0", below: "input.shape[1]"}
      weight: {above: "0"}
    outputs:
      out: {shape: shape, dtype: T}
      total_weight: {shape: "[]", dtype: T}
    compute:
      out: prim.cast(losses / prim.where(total == 0, 1, total) if reduction == 'mean' else losses, T)
      total_weight: prim.full([], 0, T) if reduction == 'none' else prim.cast(total, T)
    flops: label.numel
    examples:
      - {given: {input: "float32[n, 5]", label: "int64[n]"}, gives: ["float32[]", "float32[]"]}
      - {given: {input: "float32[n, 5, h, w]", label: "int64[n, h, w]", reduction: none}, gives: ["float32[n, h, w]", "float32[]"]}
      - {given: {input: "float32[2, 5, 3]", label: "int64[2, 3]"}, breaks: rank}
      - {given: {input: "float32[2, 5]", label: "int64[3]"}, breaks: one-for-each}

  hsigmoid_loss:
    doc: >-
      The sum of the binary cross entropies at the nodes on the way to each label, in a complete binary tree. Or
      `path` lists each sample's nodes up to a negative one, and `code` its turns. pre_out is the softplus of each
      logit. A place past the end of a way has a logit of 0, and so adds log(2).
    types: {T: floats}
    inputs:
      x: T
      label: int64
      w: T
      bias: {type: T, optional: true}
      path: {type: int64, optional: true}
      code: {type: int64, optional: true}
    attrs: {num_classes: int, is_sparse: bool}
    let:
      samples: x.shape[0]
      # Without a path, the number of bits of the greatest label.
      depth: sum(min((num_classes - 1) // 2 ** bit, 1) for bit in range(31)) if path is None else path.shape[1]
      labels: one_for_each('label', label, samples)
      biases: one_for_each('bias', bias, w.shape[0])
      # Counted from 1 at the root, node n has the children 2 * n and 2 * n + 1.
      ancestors: (prim.reshape(checked_below(labels, num_classes), [samples, 1]) + num_classes) >> prim.iota(depth)
      listed: (ancestors >> 1) - 1 if path is None else path
      on_way: prim.scan(listed, 1, 'min') >= 0
      nodes: prim.where(on_way, listed, 0)
      turns: prim.cast(on_way & ((ancestors & 1 if path is None else code) != 0), working_dtype(T))
      products: prim.reduce(prim.take(widened(w), nodes, 0) * prim.reshape(widened(x), with_new_axes(x.shape, [1])), [2], 'sum')
      raw: prim.where(on_way, products if bias is None else products + prim.take(widened(biases), nodes, 0), 0)
      logits: prim.stop_gradient(clipped(raw, -40, 40)) + zero_with_slope(raw)
      softened: prim.log1p(prim.exp(logits))
    require:
      - use: laid_out_as('x', x, 'samples, features')
      - use: laid_out_as('w', w, 'nodes, features')
      - use: shaped_as('w', w, [w.shape[0], x.shape[1]])
      - use: "[labels, biases]"
      - id: tree-size
        when: path is None
        that: 1 <= num_classes <= min(w.shape[0] + 1, highest(int32))
        else: the {w.shape[0]} nodes of w make no tree of {num_classes} classes
      - id: path-and-code
        when: path is not None
        that: code is not None and path.rank == 2 and path.shape[0] == samples and code.shape == path.shape
        else: the path is {path.shape}, but needs a row for each of {samples} samples, and a code of its shape
      - use: None if path is None else indexable(w, 0, path)
    data:
      label: {min: "0", below: num_classes}
      path: {min: "-1", below: "w.shape[0]"}
    outputs:
      out: {shape: "[samples, 1]", dtype: T}
      pre_out: {shape: "[samples, depth]", dtype: T}
      w_out: {shape: w.shape, dtype: T}
    compute:
      out: prim.cast(prim.reduce(softened - turns * logits, [1], 'sum', True), T)
      pre_out: prim.cast(softened, T)
      w_out: w
    flops: 2 * x.numel * depth
    examples:
      - given: {x: "float32[n, 3]", label: "int64[n, 1]", w: "float32[4, 3]", num_classes: 5, is_sparse: false}
        gives: ["float32[n, 1]", "float32[n, 3]", "float32[4, 3]"]
      - given: {x: "float32[2, 3]", label: "int64[2]", w: "float32[4, 3]", num_classes: 6, is_sparse: false}
        breaks: tree-size
      - given: {x: "float32[2, 3]", label: "int64[2]", w: "float32[4, 3]", path: "int64[2, 2]", num_classes: 5, is_sparse: false}
        breaks: path-and-code

backward:
  huber_loss_grad:
    takes: [residual, out_grad]
    gives: [input_grad, label_grad]
    let: {input: "prim.full_like(residual, 0)", label: residual}

  label_smooth_grad:
    takes: [out_grad]
    gives: [label_grad]
    let: {label: out_grad, prior_dist: None}
