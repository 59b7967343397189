format: 1
dialect: onnx

# There are no kernels for strings, so these ops are checked but not run.
ops:
  StringConcat:
    doc: Each string of X, followed by that of Y.
    since: 20
    inputs: {X: string, Y: string}
    outputs:
      Z: {shape: "broadcast(X.shape, Y.shape)", dtype: string}
    examples:
      - {given: {X: "string[n, 1]", Y: "string[3]"}, gives: ["string[n, 3]"]}

  RegexFullMatch:
    doc: Whether the pattern matches the whole of each string.
    since: 20
    inputs: {X: string}
    attrs:
      pattern: {type: str, default: null}
    outputs:
      Y: {shape: X.shape, dtype: bool}
    examples:
      - {given: {X: "string[n]", pattern: a+}, gives: ["bool[n]"]}

  StringSplit:
    doc: The pieces of each string on a new last axis, filled up with empty strings, and how many each has.
    since: 20
    inputs: {X: string}
    attrs:
      delimiter: {type: str, default: null}
      maxsplit: {type: int, default: null}
    sizes:
      pieces: {max: "unknown if maxsplit is None or maxsplit < 0 else maxsplit + 1"}
    outputs:
      Y: {shape: "X.shape + [pieces]", dtype: string}
      Z: {shape: X.shape, dtype: int64}
    examples:
      - {given: {X: "string[n]", maxsplit: 2}, gives: ["string[n, -1]", "int64[n]"]}

  StringNormalizer:
    doc: The strings that are no stop words, in the case that is asked for. If none is left, one empty string is.
    since: 10
    inputs: {X: string}
    attrs:
      case_change_action: {type: str, default: NONE, choices: [NONE, LOWER, UPPER]}
      is_case_sensitive: {type: bool, default: false}
      locale: {type: str, default: null}
      stopwords: {type: "list[str]", default: null}
    let:
      most: max(X.shape[-1], 1)
    require:
      - id: one-row
        that: X.rank == 1 or (X.rank == 2 and X.shape[0] == 1)
        else: X must be [C] or [1, C], not {X.shape}
    sizes:
      kept: {min: 1 if stopwords else most, max: most}
    outputs:
      Y: {shape: "X.shape[:-1] + [kept]", dtype: string}
    examples:
      - {given: {X: "string[4]"}, gives: ["string[4]"]}
      - {given: {X: "string[1, 4]", stopwords: [the]}, gives: ["string[1, -1]"]}
      - {given: {X: "string[2, 4]"}, breaks: one-row}

  TfIdfVectorizer:
    doc: For each row, how often each n-gram of a pool occurs in it, weighted as the mode says.
    since: 9
    types: {T: [string, indices]}
    inputs: {X: T}
    attrs:
      mode: {type: str, choices: [TF, IDF, TFIDF]}
      min_gram_length: int
      max_gram_length: int
      max_skip_count: int
      ngram_counts: list[int]
      ngram_indexes: list[int]
      pool_int64s: {type: "list[int]", default: null}
      pool_strings: {type: "list[str]", default: null}
      weights: {type: "list[float]", default: null}
    require:
      - id: rank
        that: X.rank == 1 or X.rank == 2
        else: X must be [C] or [N, C], not {X.shape}
      - id: gram-lengths
        that: 1 <= min_gram_length <= max_gram_length and max_skip_count >= 0
        else: there are no n-grams of {min_gram_length} to {max_gram_length} items that skip up to {max_skip_count}
      - id: ngram-counts
        that: len(ngram_counts) >= max_gram_length and min(ngram_counts) >= 0
        else: ngram_counts is {ngram_counts}, but must say where the n-grams of each length up to {max_gram_length} start
      - id: pool
        that: (len(pool_strings or []) > 0) == (T == string) and (len(pool_int64s or []) > 0) == (T != string)
        else: X is {T}, so it needs {'pool_strings' if T == string else 'pool_int64s'}, and no other pool
      - id: ngram-indexes
        that: len(ngram_indexes) > 0 and min(ngram_indexes) >= 0
        else: ngram_indexes must hold one position or more, and none below 0
      - id: weight-count
        that: not weights or len(weights) == len(ngram_indexes)
        else: there are {len(weights or [])} weights for {len(ngram_indexes)} n-grams
    outputs:
      Y: {shape: "X.shape[:-1] + [max(ngram_indexes) + 1]", dtype: float32}
    examples:
      - given:
          {X: "int32[n, 6]", mode: TF, min_gram_length: 1, max_gram_length: 1, max_skip_count: 0, ngram_counts: [0],
           ngram_indexes: [3, 0], pool_int64s: [7, 9]}
        gives: ["float32[n, 4]"]
      - given:
          {X: "int32[]", mode: TF, min_gram_length: 1, max_gram_length: 1, max_skip_count: 0, ngram_counts: [0],
           ngram_indexes: [0, 1], pool_int64s: [7, 9]}
        breaks: rank
      - given:
          {X: "int32[6]", mode: TF, min_gram_length: 2, max_gram_length: 1, max_skip_count: 0, ngram_counts: [0],
           ngram_indexes: [0, 1], pool_int64s: [7, 9]}
        breaks: gram-lengths
      - given:
          {X: "int32[6]", mode: TF, min_gram_length: 1, max_gram_length: 2, max_skip_count: 0, ngram_counts: [0],
           ngram_indexes: [0, 1], pool_int64s: [7, 9]}
        breaks: ngram-counts
      - given:
          {X: "string[6]", mode: TF, min_gram_length: 1, max_gram_length: 1, max_skip_count: 0, ngram_counts: [0],
           ngram_indexes: [0, 1], pool_int64s: [7, 9]}
        breaks: pool
      - given:
          {X: "int32[6]", mode: TF, min_gram_length: 1, max_gram_length: 1, max_skip_count: 0, ngram_counts: [0],
           ngram_indexes: [0, -1], pool_int64s: [7, 9]}
        breaks: ngram-indexes
      - given:
          {X: "int32[6]", mode: TF, min_gram_length: 1, max_gram_length: 1, max_skip_count: 0, ngram_counts: [0],
           ngram_indexes: [0, 1], pool_int64s: [7, 9], weights: [0.5]}
        breaks: weight-count
