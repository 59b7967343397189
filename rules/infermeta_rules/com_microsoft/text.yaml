format: 1
dialect: com_microsoft

helpers:
  rotated_left(word, count):
    return: word << count | word >> 32 - count

  murmur_state(state, words):
    doc: The state of MurmurHash3 once it has taken in some tensors of uint32.
    let:
      mixed: state ^ rotated_left(words[0] * 0xCC9E2D51, 15) * 0x1B873593
    return: murmur_state(rotated_left(mixed, 13) * 5 + 0xE6546B64, words[1:]) if words else state

  murmur_finish(state):
    let:
      once: (state ^ state >> 16) * 0x85EBCA6B
      twice: (once ^ once >> 13) * 0xC2B2AE35
    return: twice ^ twice >> 16

ops:
  MurmurHash3:
    doc: The 32-bit MurmurHash3 of the bytes of each element. It is unsigned if `positive` is 1.
    types: {T1: [int32, uint32, int64, uint64, float32, float64, string]}
    inputs: {X: T1}
    attrs:
      positive: {type: int, default: 1}
      seed: {type: int, default: 0}
    let:
      key: bits_of_float(X) if T1 in floats else prim.cast(runnable_tensor(X), uint64)
      words: "[prim.cast(key >> shift, uint32) for shift in range(0, bits(T1), 32)]"
    outputs:
      Y: {shape: X.shape, dtype: uint32 if positive == 1 else int32}
    compute:
      Y: prim.cast(murmur_finish(murmur_state(prim.full([], seed % 2**32, uint32), words) ^ bits(T1) // 8), Y.dtype)
    examples:
      - {given: {X: "int32[n, 3]"}, gives: ["uint32[n, 3]"]}
      - {given: {X: "string[n]", positive: 0}, gives: ["int32[n]"]}

  Tokenizer:
    doc: >-
      The tokens of each string, on a new last axis that is padded to the most that any has. They are what matches
      `tokenexp`, or what stands between `separators`. As in onnxruntime, no strings get no new axis.
    inputs: {X: string}
    attrs:
      mark: bool
      mincharnum: int
      pad_value: str
      separators: {type: "list[str]", default: null}
      tokenexp: {type: str, default: null}
    require:
      - id: rank
        that: X.rank in [1, 2]
        else: the strings must be a vector or a matrix, not {X.shape}
      - id: pattern
        that: len(separators) > 0 if separators is not None else tokenexp not in [None, '']
        else: either separators or tokenexp must say what a token is
      - id: token-length
        that: mincharnum == 1 or (mincharnum > 1 and separators != [''])
        else: mincharnum is {mincharnum}, but must be 1 or more, and just 1 where each character is a token
    sizes:
      tokens: {}
    outputs:
      Y: {shape: "X.shape[:-1] + [0] if is_empty(X.shape) else X.shape + [tokens]", dtype: string}
    flops: "0"
    examples:
      - {given: {X: "string[3]", mark: false, mincharnum: 1, pad_value: "#", separators: [" "]}, gives: ["string[3, -1]"]}
      - {given: {X: "string[]", mark: false, mincharnum: 1, pad_value: "#", tokenexp: "[a-z]+"}, breaks: rank}
      - {given: {X: "string[n]", mark: false, mincharnum: 1, pad_value: "#"}, breaks: pattern}
      - {given: {X: "string[n]", mark: false, mincharnum: 2, pad_value: "#", separators: [""]}, breaks: token-length}
