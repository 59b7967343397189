format: 1
dialect: ai_onnx_ml

helpers:
  linear_weights(coefficients, count, width):
    doc: As in onnxruntime, coefficients that are left over are no error.
    require:
      - id: coefficient-count
        that: count * width <= count_of(coefficients)
        else: "{count} scores from {width} features take {count * width} coefficients, but there are {count_of(coefficients)}"
    return: "[count, width]"

  linear_scores(samples, coefficients, count):
    let:
      width: samples.shape[1]
      weights: leading_matrix(coefficients, count, width)
    return: prim.matmul(samples, prim.swap_axes(weights))

ops:
  LinearRegressor:
    extends: scoring
    doc: For each target, the features weighted by one row of the coefficients, plus its intercept.
    attrs:
      coefficients: {type: "list[float]", default: null}
      intercepts: {type: "list[float]", default: null}
      targets: {type: int, default: 1}
    let:
      products: linear_scores(samples, coefficients, targets)
    require:
      - id: no-targets
        that: targets >= 1 and count_of(coefficients) >= 1
        else: there must be one target and one coefficient at least
      - use: linear_weights(coefficients, targets, width)
    outputs:
      Y: {shape: "[rows, targets]", dtype: float32}
    compute:
      Y: >-
        transformed(products + column_of(intercepts, float32) if count_of(intercepts) == targets else products, post_transform)
    flops: 2 * Y.numel * width
    examples:
      - given: {X: "float32[n, 2]", coefficients: [1, 2, 3, 4], intercepts: [0.5, 1], targets: 2}
        gives: ["float32[n, 2]"]
      - given: {X: "float32[2]", coefficients: [1, 2]}
        gives: ["float32[1, 1]"]
      - {given: {X: "float32[n, 3]", coefficients: [1, 2]}, breaks: coefficient-count}
      - {given: {X: "float32[n, 2]", coefficients: [1, 2], targets: 0}, breaks: no-targets}
      - {given: {X: "float32[n, 1, 2]", coefficients: [1, 2]}, breaks: rank}

  LinearClassifier:
    extends: classifying
    doc: >-
      A linear score for each intercept, and the label of the greatest. A single score picks the second of two labels
      if it is above 0, and is given as [1 - score, score].
    attrs:
      coefficients: list[float]
      intercepts: {type: "list[float]", default: null}
      multi_class: {type: int, default: 0}
    let:
      count: count_of(intercepts)
      given_labels: count_of(classlabels_strings) or count_of(classlabels_ints)
      is_binary: count == 1 and given_labels == 2
      scores: linear_scores(samples, coefficients, count) + column_of(intercepts, float32)
      chosen: side_of(scores > 0) if count == 1 else best_of(scores)
    require:
      - id: no-intercepts
        that: count >= 1 and len(coefficients) >= 1 and len(coefficients) % count == 0
        else: there must be intercepts, each with as many of the {len(coefficients)} coefficients, but there are {count}
      - use: one_kind_of_label(classlabels_ints, classlabels_strings)
      - id: label-count
        that: given_labels in [0, 2] if count == 1 else given_labels >= count
        else: "{given_labels} labels do not suit {count} intercepts"
      - use: linear_weights(coefficients, count, width)
    outputs:
      Z: {shape: "[rows, 2 if is_binary else count]", dtype: float32}
    compute:
      Y: prim.take(column_of(labels, label_dtype), chosen, 0) if given_labels > 0 else chosen
      Z: with_complement(scores, post_transform) if is_binary else transformed(scores, post_transform)
    flops: 2 * rows * count * width
    examples:
      - given: {X: "float32[n, 2]", coefficients: [1, 2, 3, 5, 6, 4], intercepts: [0, 1, 2], classlabels_ints: [4, 5, 6]}
        gives: ["int64[n]", "float32[n, 3]"]
      - given: {X: "int64[n, 2]", coefficients: [1, 2], intercepts: [0], classlabels_strings: [no, yes]}
        gives: ["string[n]", "float32[n, 2]"]
      - {given: {X: "float32[n, 2]", coefficients: [1, 2], classlabels_ints: [0, 1]}, breaks: no-intercepts}
      - {given: {X: "float32[n, 1]", coefficients: [1, 2], intercepts: [0, 1], classlabels_ints: [0]}, breaks: label-count}
