format: 1
dialect: ai_onnx_ml

# What a model's raw scores, [N, classes], go through last.
helpers:
  probit_of(p):
    doc: The inverse of the normal distribution function, by Winitzki's approximation, as in onnxruntime.
    let:
      centred: 2 * p - 1
      logarithm: prim.log((1 - centred) * (1 + centred))
      middle: 2 / (pi * 0.147) + logarithm / 2
    return: sqrt(2) * prim.sign(centred) * prim.sqrt(prim.sqrt(middle * middle - logarithm / 0.147) - middle)

  softmax_of_nonzero(scores):
    doc: A score of 0 stands for a class without one, and stays 0.
    let:
      peak: prim.reduce(scores, [1], 'max', True)
      counts: prim.abs(scores) > 1e-7
      powers: prim.exp(scores - peak)
      total: prim.reduce(prim.where(counts, powers, 0), [1], 'sum', True)
    return: prim.where(counts, powers, scores * prim.exp(-peak)) / total

  transformed(scores, transform):
    doc: As in onnxruntime, only PROBIT applies to a single score.
    return: >-
      probit_of(scores) if transform == 'PROBIT'
      else scores if transform == 'NONE' or scores.shape[1] == 1
      else prim.sigmoid(scores) if transform == 'LOGISTIC'
      else prim.softmax(scores, 1) if transform == 'SOFTMAX'
      else softmax_of_nonzero(scores)

  with_opposite(score):
    doc: The scores of two classes, from that of the second.
    return: prim.concat([-score, score], 1)

  with_complement(score, transform):
    doc: The scores of two classes, from the probability of the second, or with LOGISTIC from its logit.
    return: >-
      prim.sigmoid(with_opposite(score)) if transform == 'LOGISTIC'
      else transformed(prim.concat([1 - score, score], 1), 'PROBIT' if transform == 'PROBIT' else 'NONE')

  best_of(scores):
    doc: The first class with the greatest score, for each row.
    return: prim.reshape(prim.arg_reduce(scores, 1, 'max'), scores.shape[:1])

  side_of(second_wins):
    return: prim.reshape(prim.cast(second_wins, int64), second_wins.shape[:1])

templates:
  scoring:
    types: {T: features}
    inputs: {X: T}
    attrs:
      post_transform: {type: str, default: NONE, choices: [NONE, SOFTMAX, LOGISTIC, SOFTMAX_ZERO, PROBIT]}
    let:
      rows: rows_of(X)
      width: X.shape[-1]
      samples: samples_of(X, float32)
    require:
      - use: rows

  classifying:
    extends: scoring
    attrs:
      classlabels_ints: {type: "list[int]", default: null}
      classlabels_strings: {type: "list[str]", default: null}
    let:
      labels: label_list(classlabels_ints, classlabels_strings)
      label_dtype: label_type(classlabels_strings)
    outputs:
      Y: {shape: "[rows]", dtype: label_dtype}
