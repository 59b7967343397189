format: 1
dialect: ai_onnx_ml

helpers:
  kernel_values(samples, vectors, kernel, settings):
    doc: >-
      The kernel of each sample with each support vector. The settings are gamma, coef0 and the degree. Distances
      come from products, which cancel, so they are taken in float64.
    let:
      products: prim.matmul(samples, prim.swap_axes(vectors))
      shifted: settings[0] * products + settings[1]
      left: prim.cast(samples, float64)
      right: prim.swap_axes(prim.cast(vectors, float64))
      distances: >-
        prim.reduce(left * left, [1], 'sum', True) + prim.reduce(right * right, [0], 'sum', True) - 2 * prim.matmul(left, right)
    return: >-
      products if kernel == 'LINEAR'
      else shifted ** settings[2] if kernel == 'POLY'
      else prim.tanh(shifted) if kernel == 'SIGMOID'
      else prim.exp(-settings[0] * prim.cast(distances, float32))

  leading_matrix(items, rows, columns):
    return: prim.reshape(prim.narrow(column_of(items, float32), 0, 0, rows * columns), [rows, columns])

  pair_sums(kernels, weights, counts, pairs):
    doc: >-
      For each pair of classes, the kernels of their support vectors, weighted. A vector has one weight against each
      other class.
    let:
      starts: "[sum(counts[:at]) for at in range(len(counts))]"
      others: len(counts) - 1
      shares: >-
        prim.concat([prim.matmul(prim.narrow(kernels, 1, start, count), prim.swap_axes(prim.narrow(weights, 1, start, count)))
                     for start, count in zip(starts, counts)], 1)
    return: >-
      prim.take(shares, column_of([i * others + j - 1 for i, j in pairs], int64), 1)
      + prim.take(shares, column_of([j * others + i for i, j in pairs], int64), 1)

  pair_votes(scores, pairs, classes):
    let:
      winners: prim.where(scores > 0, column_of([i for i, j in pairs], int64), column_of([j for i, j in pairs], int64))
    return: prim.scatter(prim.full([scores.shape[0], classes], 0, int64), winners, prim.full_like(winners, 1), 1, 'sum')

  coupled(chances, pairs, classes):
    doc: >-
      The probability of each class, from the chance of the first in each pair: the second method of Wu, Lin and Weng
      (2004). A row stops at libsvm's tolerance, since the result differs from the exact one in the third digit.
    let:
      rows: chances.shape[0]
      places: column_of([i * classes + j for i, j in pairs] + [j * classes + i for i, j in pairs], int64)
      beats: >-
        prim.reshape(prim.scatter(prim.full([rows, classes * classes], 0, float32), along_axis(places, 1, 2),
                                  prim.concat([chances, 1 - chances], 1), 1), [rows, classes, classes])
      on_diagonal: prim.iota_along([classes, classes], 0) == prim.iota_along([classes, classes], 1)
      diagonal: prim.reduce(beats * beats, [1], 'sum')
      q: prim.where(on_diagonal, prim.reshape(diagonal, [rows, classes, 1]), -beats * prim.swap_axes(beats))
      first: "[prim.full([rows, classes], 1 / classes, float32), literal([True], [], bool)]"
    return: loop([coupling_turn(q, diagonal, state[0]) for turn in range(100) if state[1].value[0]], state=first)[0]

  coupling_gaps(q, p):
    doc: All of them are 0 where p is the solution.
    let:
      pulls: prim.reduce(q * prim.reshape(p, [p.shape[0], 1, p.shape[1]]), [2], 'sum')
    return: prim.reduce(p * pulls, [1], 'sum', True) - pulls

  coupling_turn(q, diagonal, p):
    doc: The next probabilities, and whether any row was still unsettled.
    let:
      classes: p.shape[1]
      unsettled: prim.reduce(prim.abs(coupling_gaps(q, p)), [1], 'max', True) >= 0.005 / classes
      swept: loop([[coupling_step(q, diagonal, state[0], at)] for at in range(classes)], state=[p])[0]
    return: "[prim.where(unsettled, swept, p), prim.reduce(unsettled, [0, 1], 'max')]"

  coupling_step(q, diagonal, p, at):
    let:
      change: prim.narrow(coupling_gaps(q, p) / diagonal, 1, at, 1)
    return: (p + prim.where(prim.iota_along(p.shape, 1) == at, change, 0)) / (1 + change)

templates:
  machine:
    extends: scoring
    attrs:
      kernel_type: {type: str, default: LINEAR, choices: [LINEAR, POLY, RBF, SIGMOID]}
      kernel_params: {type: "list[float]", default: null}
      support_vectors: {type: "list[float]", default: null}
      coefficients: {type: "list[float]", default: null}
      rho: {type: "list[float]", default: null}
    let:
      # An heir says how many support vectors it has, and how many linear scores if it has none.
      feature_count: count_of(support_vectors) // vectors if vectors > 0 else len(coefficients) // linear_count
      kernels: >-
        kernel_values(samples, leading_matrix(support_vectors or [], vectors, width), kernel_type, kernel_params or [0.0] * 3)
      plain_scores: linear_scores(samples, coefficients, linear_count) + rho[0]
    require:
      - id: kernel-params
        that: kernel_params is not None and len(kernel_params) in [0, 3]
        else: kernel_params must hold gamma, coef0 and the degree
      - id: no-coefficients
        that: count_of(coefficients) > 0 and count_of(rho) > 0
        else: there must be coefficients, and rho

ops:
  SVMRegressor:
    extends: machine
    doc: >-
      The weighted kernels of a sample with the support vectors, plus rho. With none, the coefficients weigh the
      features. `one_class` gives the sign, as 1 or -1. As in onnxruntime, `post_transform` has no effect.
    attrs:
      n_supports: {type: int, default: 0, as: vectors}
      one_class: {type: bool, default: false}
    let:
      linear_count: "1"
      scores: linear_scores(kernels, coefficients, 1) + rho[0] if vectors > 0 else plain_scores
    require:
      - id: coefficient-count
        that: len(coefficients) >= vectors
        else: "{vectors} support vectors have only {len(coefficients)} coefficients"
      - id: feature-count
        that: width == feature_count
        else: the model takes {feature_count} features, not {width}
    outputs:
      Y: {shape: "[rows, 1]", dtype: float32}
    compute:
      Y: 2 * prim.cast(scores > 0, float32) - 1 if one_class else scores
    flops: 2 * rows * (vectors * (width + 1) if vectors > 0 else width)
    examples:
      - given:
          {X: "float32[n, 2]", kernel_type: RBF, kernel_params: [0.5, 0, 3], n_supports: 2, support_vectors: [1, 0, 0.5, 2],
           coefficients: [1, -1], rho: [0.5]}
        gives: ["float32[n, 1]"]
      - given: {X: "float32[n, 3]", kernel_params: [0, 0, 0], coefficients: [1, 2], rho: [0]}
        breaks: feature-count
      - given: {X: "float32[n, 1]", kernel_params: [0, 0, 0], n_supports: 2, support_vectors: [1, 2], coefficients: [1], rho: [0]}
        breaks: coefficient-count
      - {given: {X: "float32[n, 2]", coefficients: [1, 2], rho: [0]}, breaks: kernel-params}
      - {given: {X: "float32[n, 2]", kernel_params: [0, 0, 0], coefficients: [1, 2]}, breaks: no-coefficients}

  SVMClassifier:
    extends: machine
    doc: >-
      One machine for each pair of classes, and the label with the most of their votes. The scores are those of the
      pairs, or with `prob_a` and `prob_b` the probabilities of the classes. With no support vectors, each class has
      a linear score.
    attrs:
      vectors_per_class: {type: "list[int]", default: null}
      prob_a: {type: "list[float]", default: null}
      prob_b: {type: "list[float]", default: null}
      classlabels_ints: {type: "list[int]", default: null}
      classlabels_strings: {type: "list[str]", default: null}
    let:
      labels: label_list(classlabels_ints, classlabels_strings)
      label_dtype: label_type(classlabels_strings)
      classes: len(labels)
      linear_count: classes
      vectors: sum(vectors_per_class or [])
      pair_count: classes * (classes - 1) // 2
      pairs: "[[i, j] for i in range(classes) for j in range(i + 1, classes)]"
      gives_chances: count_of(prob_a) > 0
      pair_scores: >-
        pair_sums(kernels, leading_matrix(coefficients, classes - 1, vectors), vectors_per_class, pairs)
        + leading_matrix(rho, 1, pair_count)
      raw_chances: 1 - prim.sigmoid(pair_scores * leading_matrix(prob_a, 1, pair_count) + leading_matrix(prob_b, 1, pair_count))
      chances: prim.minimum(prim.maximum(raw_chances, 1e-7), 1 - 1e-7)
      # Of two linear scores, onnxruntime takes the second class as soon as either is high.
      best: prim.reduce(plain_scores, [1], 'max', True)
      is_high: best >= 0.5 if min(coefficients) >= 0 else best > 0
      chosen: >-
        best_of(pair_votes(pair_scores, pairs, classes)) if vectors > 0
        else prim.maximum(best_of(plain_scores), side_of(is_high)) if classes == 2 and not gives_chances
        else best_of(plain_scores)
    require:
      - use: labels
      - id: vectors-per-class
        that: >-
          all(count >= 0 for count in vectors_per_class or [])
          and (vectors == 0 or (len(vectors_per_class) == classes and classes >= 2))
        else: each of {classes} classes, which must be two or more, needs its number of support vectors
      - id: coefficient-count
        that: vectors == 0 or (len(coefficients) >= (classes - 1) * vectors and len(rho) >= pair_count)
        else: "{classes} classes and {vectors} vectors take {(classes - 1) * vectors} coefficients and {pair_count} of rho"
      - id: vector-length
        that: vectors == 0 or count_of(support_vectors) % vectors == 0
        else: "{count_of(support_vectors)} numbers do not make {vectors} support vectors of one length"
      - id: probability-count
        that: count_of(prob_a) == count_of(prob_b) and (vectors == 0 or not gives_chances or len(prob_a) >= pair_count)
        else: prob_a and prob_b need one number for each of {pair_count} pairs of classes
      - id: feature-count
        that: width == feature_count
        else: the model takes {feature_count} features, not {width}
    outputs:
      Y: {shape: "[rows]", dtype: label_dtype}
      Z: {shape: "[rows, classes if vectors == 0 or gives_chances else max(pair_count, 2)]", dtype: float32}
    compute:
      Y: prim.take(column_of(labels, label_dtype), chosen, 0)
      Z: >-
        transformed(plain_scores, post_transform) if vectors == 0
        else transformed(coupled(chances, pairs, classes), post_transform) if gives_chances
        else transformed(pair_scores, post_transform) if classes > 2
        else with_opposite(pair_scores) if post_transform == 'NONE'
        else with_complement(pair_scores, post_transform)
    flops: 2 * rows * (vectors * (width + classes - 1) if vectors > 0 else classes * width)
    examples:
      - given:
          {X: "float32[n, 1]", kernel_type: RBF, kernel_params: [0.5, 0, 3], classlabels_ints: [1, 2, 3, 4],
           vectors_per_class: [1, 1, 1, 1], support_vectors: [0, 1, 2, -1],
           coefficients: [1, -1, -1, -1, 1, 1, -1, -1, 1, 1, 1, -1], rho: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]}
        gives: ["int64[n]", "float32[n, 6]"]
      - given:
          {X: "float32[n, 1]", kernel_params: [0, 0, 0], classlabels_strings: [a, b], vectors_per_class: [1, 1],
           support_vectors: [1, -1], coefficients: [1, -1], rho: [0], prob_a: [-2], prob_b: [0.1]}
        gives: ["string[n]", "float32[n, 2]"]
      - {given: {X: "float32[n, 1]", kernel_params: [0, 0, 0], coefficients: [1], rho: [0]}, breaks: no-labels}
      - given:
          {X: "float32[n, 1]", kernel_params: [0, 0, 0], classlabels_ints: [0, 1], vectors_per_class: [2], coefficients: [1], rho: [0]}
        breaks: vectors-per-class
      - given:
          {X: "float32[n, 1]", kernel_params: [0, 0, 0], classlabels_ints: [0, 1], vectors_per_class: [1, 1], coefficients: [1], rho: [0]}
        breaks: coefficient-count
      - given:
          {X: "float32[n, 1]", kernel_params: [0, 0, 0], classlabels_ints: [0, 1], vectors_per_class: [1, 1],
           support_vectors: [1, 2, 3], coefficients: [1, -1], rho: [0]}
        breaks: vector-length
      - given: {X: "float32[n, 1]", kernel_params: [0, 0, 0], classlabels_ints: [0, 1], coefficients: [1, 2], rho: [0], prob_a: [1]}
        breaks: probability-count
      - given: {X: "float32[n, 2]", kernel_params: [0, 0, 0], classlabels_ints: [0, 1], coefficients: [1, 2], rho: [0]}
        breaks: feature-count
