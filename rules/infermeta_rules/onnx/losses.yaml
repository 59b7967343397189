format: 1
dialect: onnx

helpers:
  loss_shape(scores, labels, weights, reduction):
    doc: Scores are [N, C, ...], labels are [N, ...], and there is a weight for each of the C classes.
    let:
      samples: scores.shape[:1] + scores.shape[2:]
    require:
      - id: scores-rank
        that: scores.rank >= 2
        else: the scores need an axis of samples and one of classes, but are {scores.shape}
      - id: labels-shape
        that: labels.shape == samples
        else: scores of {scores.shape} need labels of {samples}, not {labels.shape}
      - id: weights-shape
        when: weights is not None
        that: weights.shape == [scores.shape[1]]
        else: there are {scores.shape[1]} classes, but the weights are {weights.shape}
      - use: indexable(scores, 1, labels)
    return: "[] if reduction != 'none' else labels.shape if known(labels.shape) else samples"

  picked_loss(log_probs, labels, weights, ignored, reduction):
    doc: Minus the weighted log-probability of each label. An ignored label adds nothing, whatever its row holds.
    let:
      index: prim.cast(labels, int64)
      counts: prim.full(labels.shape, True, bool) if ignored is None else index != ignored
      classes: prim.where(counts, from_front_only(index, log_probs.shape[1]), 0)
      picked: prim.reshape(prim.gather(log_probs, prim.reshape(classes, with_size(log_probs.shape, 1, 1)), 1), labels.shape)
      shares: prim.cast(counts, log_probs.dtype) if weights is None else prim.where(counts, prim.take(widened(weights), classes, 0), 0)
      each: prim.where(counts, -picked, 0) * shares
      total: prim.reduce(each, range(labels.rank), 'sum')
    return: each if reduction == 'none' else total if reduction == 'sum' else total / prim.reduce(shares, range(labels.rank), 'sum')

templates:
  class_loss:
    extends: floats_22
    since: 12
    attrs:
      ignore_index: {type: int, default: null}
      reduction: {type: str, default: mean, choices: [none, sum, mean]}
    require:
      - use: shape

ops:
  NegativeLogLikelihoodLoss:
    extends: class_loss
    doc: Minus the input at each target's class, times that class's weight. A mean is over the weights that are used.
    inputs:
      input: T
      target: indices
      weight: {type: T, optional: true}
    let:
      shape: loss_shape(input, target, weight, reduction)
    data:
      target:
        indexes: input.shape[1] if ignore_index is None or 0 <= ignore_index < input.shape[1] else unknown
        min: "0"
        below: input.shape[1]
      weight: {above: "0"}
    outputs:
      loss: {shape: shape, dtype: T}
    compute:
      loss: prim.cast(picked_loss(widened(input), target, weight, ignore_index, reduction), T)
    examples:
      - {given: {input: "float32[n, 5, h]", target: "int64[n, h]", reduction: none}, gives: ["float32[n, h]"]}
      - {given: {input: "float32[2, 5]", target: "int64[2] = [4, -100]", ignore_index: -100}, gives: ["float32[]"]}
      - {given: {input: "float32[2, 5]", target: "int64[2] = [4, 5]"}, breaks: index-range}
      - {given: {input: "float32[5]", target: "int64[]"}, breaks: scores-rank}
      - {given: {input: "float32[2, 5]", target: "int64[3]"}, breaks: labels-shape}
      - {given: {input: "float32[2, 5]", target: "int64[2]", weight: "float32[2]"}, breaks: weights-shape}

  SoftmaxCrossEntropyLoss:
    extends: class_loss
    doc: NegativeLogLikelihoodLoss of the scores' LogSoftmax over axis 1, and that LogSoftmax.
    inputs:
      scores: T
      labels: indices
      weights: {type: T, optional: true}
    let:
      shape: loss_shape(scores, labels, weights, reduction)
      log_probs: prim.log_softmax(widened(scores), 1)
    data:
      labels:
        indexes: scores.shape[1] if ignore_index is None or 0 <= ignore_index < scores.shape[1] else unknown
        min: "0"
        below: scores.shape[1]
      weights: {above: "0"}
    outputs:
      output: {shape: shape, dtype: T}
      log_prob: {shape: scores.shape, dtype: T}
    compute:
      output: prim.cast(picked_loss(log_probs, labels, weights, ignore_index, reduction), T)
      log_prob: prim.cast(log_probs, T)
    variants:
      - {since: 13, types: {T: floats}}
    examples:
      - {given: {scores: "float32[n, 5]", labels: "int32[n]"}, gives: ["float32[]", "float32[n, 5]"]}
