format: 1
dialect: ai_onnx_ml

# These ops keep their weights in attributes, as lists that may have millions of items. So no rule here walks such a
# list: `find`, `unique` and `compress` do, or it becomes a tensor, whose ops are worked out once with the plan.
dtypes:
  features: [float32, float64, int32, int64]

helpers:
  count_of(given):
    doc: The length of a list attribute that may be absent.
    return: len(given or [])

  column_of(items, dtype):
    return: literal(items, [len(items)], dtype)

  ends_within(items, size):
    doc: Whether each item is a position among so many.
    let:
      plain: unique(items)
    return: len(plain) == 0 or (min(plain) >= 0 and max(plain) < size)

  rows_of(x):
    doc: The number of samples in a matrix of features. A vector is one sample.
    require:
      - id: rank
        that: x.rank == 1 or x.rank == 2
        else: the input must be [N, C] or [C], not {x.shape}
    return: x.shape[0] if x.rank == 2 else 1

  samples_of(x, dtype):
    return: prim.reshape(prim.cast(x, dtype), [rows_of(x), x.shape[-1]])

  label_list(integers, strings):
    doc: The labels of the classes. As in onnxruntime, strings are taken where both are given.
    require:
      - id: no-labels
        that: count_of(integers) + count_of(strings) > 0
        else: the classes need labels, as integers or as strings
    return: strings if count_of(strings) > 0 else integers

  one_kind_of_label(integers, strings):
    require:
      - id: two-labels
        that: count_of(integers) == 0 or count_of(strings) == 0
        else: the labels must be given either as integers or as strings

  label_type(strings):
    return: string if count_of(strings) > 0 else int64

  key_position(x, keys):
    doc: For each element, the position of the first key that equals it, or -1. It bisects the sorted keys.
    let:
      wanted: prim.fingerprint(x) if x.dtype == string else x
      comparable: prim.fingerprint(keys) if keys.dtype == string else keys
      count: keys.shape[0]
      ranking: prim.argsort(comparable, 0)
      ranked: prim.take(comparable, ranking, 0)
      steps: "[2 ** power for power in range(31, -1, -1) if 2 ** power <= count]"
      none: prim.full(x.shape, 0, int64)
      # How many keys are known to lie below each element, after each step. Written out, the steps fuse.
      counts: >-
        iterate([keys_below(ranked, wanted, prim.minimum(below + steps[turn], count), below) for turn in range(len(steps))],
                below=none)
        if fixed(count)
        else loop([[keys_below(ranked, wanted, prim.minimum(state[0] + state[1], count), state[0]), state[1] // 2]
                   for turn in range(32)], state=[none, literal([2 ** 31], [], int64)])[:1]
      nearest: prim.minimum(counts[-1], count - 1)
    return: prim.where(prim.take(ranked, nearest, 0) == wanted, prim.take(ranking, nearest, 0), -1)

  keys_below(ranked, wanted, tried, sure):
    return: prim.where(prim.take(ranked, tried - 1, 0) < wanted, tried, sure)

  value_at(values, positions, default):
    doc: The values at the positions, and the default where one is -1.
    return: prim.take(prim.concat([values, prim.reshape(default, [1])], 0), positions, 0)
