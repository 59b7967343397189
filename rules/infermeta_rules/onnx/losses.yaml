format: 1
dialect: onnx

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
