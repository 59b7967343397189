format: 1
dialect: ai_onnx_ml

helpers:
  spread_values(values, places, count, filler):
    doc: A row of so many fillers, with each value of a map at its place. A place of -1 is none.
    let:
      sources: prim.scatter(prim.full([count + 1], -1, int64), places, prim.iota(places.shape[0]), 0)
    return: prim.reshape(value_at(values, prim.narrow(sources, 0, 0, count), filler), [1, count])

templates:
  of_map:
    inputs:
      X: {type: T, kinds: [map]}
    require:
      - id: one-map
        that: X.values.rank == 1
        raise: TypeError
        else: X must be one map, not {X}
    flops: "0"

ops:
  ZipMap:
    doc: For each row of scores, a map from the label of each class to its score.
    inputs: {X: float32}
    attrs:
      classlabels_int64s: {type: "list[int]", default: null}
      classlabels_strings: {type: "list[str]", default: null}
    let:
      labels: label_list(classlabels_int64s, classlabels_strings)
      dtype: label_type(classlabels_strings)
    require:
      - use: rows_of(X)
      - use: one_kind_of_label(classlabels_int64s, classlabels_strings)
      - id: label-count
        that: X.shape[-1] == len(labels)
        else: there are {len(labels)} labels for {X.shape[-1]} scores
    outputs:
      Z: {like: "mapping(tensor([len(labels)], dtype), tensor([rows_of(X), len(labels)], float32))"}
    compute:
      Z: mapping(column_of(labels, dtype), samples_of(X, float32))
    flops: "0"
    examples:
      - {given: {X: "float32[n, 2]", classlabels_strings: [a, b]}, gives: ["map(string[2], float32[n, 2])"]}
      - {given: {X: "float32[2]", classlabels_int64s: [4, 5]}, gives: ["map(int64[2], float32[1, 2])"]}
      - {given: {X: "float32[n, 3]", classlabels_int64s: [4, 5]}, breaks: label-count}
      - {given: {X: "float32[n, 1]", classlabels_int64s: [4], classlabels_strings: [a]}, breaks: two-labels}

  DictVectorizer:
    extends: of_map
    doc: One row with the map's value for each word of the vocabulary. A word that it lacks gives 0, or an empty string.
    types: {T: [int64, float32, float64, string]}
    attrs:
      int64_vocabulary: {type: "list[int]", default: null}
      string_vocabulary: {type: "list[str]", default: null}
    let:
      key_type: X.keys.dtype
      words: string_vocabulary if key_type == string else int64_vocabulary
      vocabulary: column_of(words, key_type)
      row: >-
        spread_values(X.values, key_position(X.keys, vocabulary), len(words),
                      literal([''], [], string) if T == string else literal([0], [], T))
    require:
      - id: map-type
        that: key_type in [int64, string] and key_type != T
        raise: TypeError
        else: there is no such op for {X}
      - id: vocabulary
        that: count_of(words) > 0
        else: the keys are {key_type}, and there is no vocabulary of those
    outputs:
      Y: {shape: "[1, len(words)]", dtype: T}
    compute:
      Y: prim.take(row, key_position(vocabulary, vocabulary), 1)
    examples:
      - {given: {X: "map(string[k], float32[k])", string_vocabulary: [a, b, c]}, gives: ["float32[1, 3]"]}
      - {given: {X: "map(int64[k], float32[k])", string_vocabulary: [a]}, breaks: vocabulary}
      - {given: {X: "map(int64[k], int64[k])", int64_vocabulary: [1]}, breaks: map-type}
      - {given: {X: "map(int64[2], float32[n, 2])", int64_vocabulary: [1]}, breaks: one-map}

  CastMap:
    extends: of_map
    doc: >-
      One row with the map's values. DENSE lists them in the order of their keys. SPARSE puts each at its key, among
      `max_map` zeros.
    types: {T: [float32, string]}
    attrs:
      cast_to: {type: str, default: TO_FLOAT, choices: [TO_FLOAT, TO_STRING, TO_INT64]}
      map_form: {type: str, default: DENSE, choices: [DENSE, SPARSE]}
      max_map: {type: int, default: 1}
    let:
      target: float32 if cast_to == 'TO_FLOAT' else string if cast_to == 'TO_STRING' else int64
      values: >-
        X.values if T == target else prim.cast(X.values, target) if string not in [T, target]
        else unsupported('strings are not converted to numbers, or made of them')
      places: stopping_at(X.keys < 0, prim.where(X.keys < max_map, X.keys, -1), 'a key of the map is negative')
    require:
      - id: map-type
        that: X.keys.dtype == int64
        raise: TypeError
        else: the keys must be int64, not {X.keys.dtype}
      - id: max-map
        that: map_form == 'DENSE' or max_map >= 1
        else: max_map must be 1 or more, not {max_map}
    outputs:
      Y: {shape: "[1, X.keys.shape[0] if map_form == 'DENSE' else max_map]", dtype: target}
    compute:
      # onnxruntime fills a row of strings with the text 0.f.
      Y: >-
        prim.reshape(prim.take(values, prim.argsort(X.keys, 0), 0), Y.shape) if map_form == 'DENSE'
        else spread_values(values, places, max_map, literal(['0.f'], [], string) if target == string else literal([0], [], target))
    examples:
      - {given: {X: "map(int64[k], float32[k])", cast_to: TO_INT64}, gives: ["int64[1, k]"]}
      - {given: {X: "map(int64[k], string[k])", map_form: SPARSE, max_map: 5}, gives: ["float32[1, 5]"]}
      - {given: {X: "map(string[k], float32[k])"}, breaks: map-type}
      - {given: {X: "map(int64[k], float32[k])", map_form: SPARSE, max_map: 0}, breaks: max-map}
