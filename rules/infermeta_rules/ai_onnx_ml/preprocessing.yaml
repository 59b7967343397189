format: 1
dialect: ai_onnx_ml

templates:
  # As in onnxruntime, the features repeat with the size of axis 1 in row-major order, at any rank.
  by_feature:
    types: {T: features}
    inputs: {X: T}
    let:
      axis: min(X.rank - 1, 1)
      width: X.shape[axis]
      flat: prim.reshape(X, [prod(without_axes(X.shape, [axis])), width])
    require:
      - id: rank
        that: X.rank >= 1
        else: the input must have an axis of features

ops:
  Scaler:
    extends: by_feature
    doc: (X - offset) * scale, with one of each for every feature, or one for all.
    attrs:
      offset: {type: "list[float]", default: null}
      scale: {type: "list[float]", default: null}
    let:
      real: float64 if T == float64 else float32
      columns: "[prim.cast(column_of(given, float32), real) for given in [offset, scale]]"
    require:
      - id: scale-count
        that: count_of(offset) == count_of(scale) > 0
        else: there are {count_of(offset)} offsets and {count_of(scale)} scales; there must be as many, and some
      - id: feature-count
        that: len(scale) == 1 or width == len(scale)
        else: there are {len(scale)} scales for {width} features
    outputs:
      Y: {shape: X.shape, dtype: float32}
    compute:
      Y: prim.reshape(prim.cast((prim.cast(flat, real) - columns[0]) * columns[1], float32), X.shape)
    flops: 2 * X.numel
    examples:
      - {given: {X: "int64[n, 2]", offset: [1, 2], scale: [0.5, 3]}, gives: ["float32[n, 2]"]}
      - {given: {X: "float32[n, 3]", offset: [1, 2], scale: [1, 1]}, breaks: feature-count}
      - {given: {X: "float32[n, 3]", scale: [2]}, breaks: scale-count}
      - {given: {X: "float32[]", offset: [1], scale: [2]}, breaks: rank}

  Imputer:
    extends: by_feature
    doc: >-
      Puts a feature's imputed value in place of the replaced one, which may be NaN. As in onnxruntime, the first
      serves for all unless there is one for each feature.
    attrs:
      imputed_value_floats: {type: "list[float]", default: null}
      imputed_value_int64s: {type: "list[int]", default: null}
      replaced_value_float: {type: float, default: 0.0}
      replaced_value_int64: {type: int, default: 0}
    let:
      imputed: imputed_value_floats if T in floats else imputed_value_int64s
      column: prim.cast(column_of(imputed, float32 if T in floats else int64), T)
      is_missing: >-
        prim.cast(flat, int64) == replaced_value_int64 if T not in floats
        else prim.isnan(flat) if replaced_value_float != replaced_value_float
        else flat == stored(replaced_value_float, float32)
    require:
      - id: imputed-values
        that: count_of(imputed) > 0 and count_of(imputed) == count_of(imputed_value_floats) + count_of(imputed_value_int64s)
        else: X is {T}, so it needs {'imputed_value_floats' if T in floats else 'imputed_value_int64s'}, and no other
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.reshape(prim.where(is_missing, prim.take(column, prim.iota(width) * int(width == len(imputed)), 0), flat), X.shape)
    examples:
      - {given: {X: "float32[n, 2]", imputed_value_floats: [1, 2], replaced_value_float: nan}, gives: ["float32[n, 2]"]}
      - {given: {X: "int64[n, 2]", imputed_value_int64s: [7]}, gives: ["int64[n, 2]"]}
      - {given: {X: "int64[n, 2]", imputed_value_floats: [1]}, breaks: imputed-values}

  Normalizer:
    doc: >-
      Each row divided by its norm, unless that is 0. As in onnxruntime, MAX is the greatest element, not the greatest
      magnitude.
    types: {T: features}
    inputs: {X: T}
    attrs:
      norm: {type: str, default: MAX, choices: [MAX, L1, L2]}
    let:
      x: samples_of(X, float32)
      total: >-
        prim.reduce(x, [1], 'max', True) if norm == 'MAX' else prim.reduce(prim.abs(x) if norm == 'L1' else x * x, [1], 'sum', True)
      safe: prim.where(total == 0, 1, total)
    require:
      - use: rows_of(X)
    data:
      X: {nonzero: "True"}
    outputs:
      Y: {shape: X.shape, dtype: float32}
    compute:
      Y: prim.reshape(x / (prim.sqrt(safe) if norm == 'L2' else safe), X.shape)
    flops: (2 if norm == 'MAX' else 3) * X.numel
    examples:
      - {given: {X: "int32[n, 3]", norm: L2}, gives: ["float32[n, 3]"]}

  Binarizer:
    doc: 1 where X is above the threshold, and else 0. As in onnxruntime, a NaN stops the run.
    types: {T: features}
    inputs: {X: T}
    attrs:
      threshold: {type: float, default: 0.0}
    let:
      x: X if T in floats else prim.cast(X, float64)
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: stopping_at(prim.isnan(x), prim.cast(x > stored(threshold, float32), T), 'the input holds a NaN')
    grad: {X: None}
    examples:
      - {given: {X: "float32[n, 3]", threshold: 0.5}, gives: ["float32[n, 3]"]}

  ArrayFeatureExtractor:
    doc: The elements at the positions Y, in row-major order, of the last axis. A vector gives one row.
    types: {T: [features, string]}
    inputs: {X: T, Y: int64}
    require:
      - id: rank
        that: X.rank >= 1
        else: the input must have an axis of features
      - id: no-positions
        that: Y.numel >= 1
        else: there must be one position at least
      - use: indexable(X, X.rank - 1, Y)
    data:
      Y: {indexes: "X.shape[-1]", min: "0"}
    outputs:
      Z: {shape: "(X.shape[:-1] if X.rank > 1 else [1]) + [Y.numel]", dtype: T}
    compute:
      Z: prim.reshape(prim.take(X, prim.reshape(counted_from_front(Y, X.shape[-1]), [Y.numel]), -1), Z.shape)
    flops: "0"
    examples:
      - {given: {X: "float32[n, 5]", Y: "int64[2]"}, gives: ["float32[n, 2]"]}
      - {given: {X: "string[3]", Y: "int64[n, 1]"}, gives: ["string[1, n]"]}
      - {given: {X: "float32[n, 5]", Y: "int64[1] = [-1]"}, breaks: index-range}
      - {given: {X: "float32[n, 5]", Y: "int64[0]"}, breaks: no-positions}
      - {given: {X: "float32[]", Y: "int64[1]"}, breaks: rank}

  FeatureVectorizer:
    doc: The features of the inputs side by side. Each is cut, or filled up with zeros, to its stated number.
    types: {T1: features}
    inputs:
      X: {type: T1, list: true}
    attrs:
      inputdimensions: {type: "list[int]", default: null}
    let:
      shapes: "[[x.shape[0], prod(x.shape[1:])] if x.rank > 1 else [1, x.shape[0]] for x in X]"
    require:
      - id: dimension-count
        that: len(X) == count_of(inputdimensions) > 0 and all(count >= 0 for count in inputdimensions)
        else: each of {len(X)} inputs needs its number of features, but inputdimensions is {inputdimensions}
      - id: rank
        for: x in X
        that: x.rank >= 1
        else: each input must have an axis of features
      - id: same-rows
        for: shape in shapes
        that: shape[0] == shapes[0][0]
        else: one input has {shapes[0][0]} rows, and another {shape[0]}
    outputs:
      Y: {shape: "[shapes[0][0], sum(inputdimensions)]", dtype: float32}
    compute:
      Y: >-
        prim.concat([prim.border(prim.reshape(prim.cast(x, float32), shape), 0, [0, 0], [0, count - shape[1]])
                     for x, shape, count in zip(X, shapes, inputdimensions)], 1)
    flops: "0"
    examples:
      - {given: {X: ["int64[n, 2]", "int64[n, 4]"], inputdimensions: [2, 3]}, gives: ["float32[n, 5]"]}
      - {given: {X: ["float32[2, 2]", "float32[3, 2]"], inputdimensions: [2, 2]}, breaks: same-rows}
      - {given: {X: ["float32[2, 2]"], inputdimensions: [2, 2]}, breaks: dimension-count}
      - {given: {X: ["float32[]"], inputdimensions: [1]}, breaks: rank}
