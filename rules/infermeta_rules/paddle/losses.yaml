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
