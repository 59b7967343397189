format: 1
dialect: paddle

# Random numbers whose distribution hangs on a tensor. They are drawn anew at each run.
helpers:
  drawn_from(distribution, x, chance):
    return: prim.draw(entropy(), prim.cast(x, float64), chance, distribution)

ops:
  bernoulli:
    extends: drawing_like
    doc: 1 with the probability that each element gives, and otherwise 0.
    let:
      chances: stopping_at(~((x >= 0) & (x <= 1)), prim.cast(x, float64), 'a probability is not between 0 and 1')
    data: {x: {min: "0", max: "1"}}
    compute: {out: "prim.cast(random_fractions(entropy(), x.shape, 53) < chances, T)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  binomial:
    doc: How many of `count` trials succeed, where each does with the probability `prob`.
    types: {T: floats}
    inputs: {count: T, prob: T}
    require:
      - id: same-shape
        that: count.shape == prob.shape
        else: "{count.shape} and {prob.shape} differ, and nothing broadcasts here"
    data: {count: {min: "0"}, prob: {min: "0", max: "1"}}
    outputs:
      out: {shape: count.shape, dtype: int64}
    compute: {out: "prim.cast(drawn_from('binomial', count, prim.cast(prob, float64)), int64)"}
    examples:
      - {given: {count: "float32[n]", prob: "float32[n]"}, gives: ["int64[n]"]}
      - {given: {count: "float32[2]", prob: "float32[1]"}, breaks: same-shape}

  poisson:
    extends: drawing_like
    doc: For each element, a count from the Poisson distribution of that rate.
    data: {x: {min: "0"}}
    compute: {out: "prim.cast(drawn_from('poisson', x, None), T)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  standard_gamma:
    extends: drawing_like
    doc: For each element, a number from the gamma distribution of that shape and of scale 1.
    data: {x: {above: "0"}}
    compute: {out: "prim.cast(drawn_from('gamma', x, None), T)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  dirichlet:
    doc: Shares that add up to 1 along the last axis, from the Dirichlet distribution of the concentrations alpha.
    types: {T: floats}
    inputs: {alpha: T}
    let:
      wide: prim.cast(alpha, float64)
      # A gamma number is one of shape alpha + 1 times a uniform one to the power 1 / alpha. As a logarithm it cannot underflow.
      logarithms: prim.log(drawn_from('gamma', wide + 1, None)) - exponential_numbers(entropy(), alpha.shape) / wide
    require:
      - id: rank
        that: alpha.rank >= 1
        else: alpha needs an axis of classes
    data: {alpha: {above: "0"}}
    outputs:
      out: {shape: alpha.shape, dtype: T}
    compute: {out: "prim.cast(prim.softmax(logarithms, -1), T)"}
    grad: {alpha: None}
    examples:
      - {given: {alpha: "float32[n, 3]"}, gives: ["float32[n, 3]"]}
      - {given: {alpha: "float32[]"}, breaks: rank}

  multinomial:
    doc: >-
      For a vector of weights, or each row of a matrix, classes that are drawn by them. No weight is below 0. Without
      replacement no class is drawn twice, and so many must have a weight above 0.
    inputs: {x: floats}
    attrs:
      num_samples: {type: int, default: 1, operand: indices}
      replacement: {type: bool, default: false}
    operands: [x, num_samples]
    let:
      needed: 1 if replacement else num_samples
      signed_right: stopping_at(~(x >= 0), prim.cast(x, float64), 'a weight is below 0, or NaN')
      possible: prim.reduce(prim.cast(x > 0, int64), [-1], 'sum')
      # With no rows there may be too few classes.
      filled_up: prim.pad(signed_right, 0, x.shape[:-1] + [max(x.shape[-1], needed)], [0] * x.rank, [1] * x.rank)
      weights: stopping_at(possible < needed, filled_up, 'too few classes have a weight above 0')
      # The classes race, each with an exponential time at the rate of its weight.
      ranking: prim.argsort(prim.log(weights) - prim.log(exponential_numbers(entropy(), weights.shape)), x.rank - 1, True)
    require:
      - id: rank
        that: 1 <= x.rank <= 2
        else: x must be a vector or a matrix, but is {x.shape}
      - id: sample-count
        that: num_samples >= 1
        else: num_samples is {num_samples}, but must be 1 or more
      - id: classes
        that: x.shape[-1] >= needed or is_empty(x.shape[:-1])
        else: "{x.shape[-1]} classes are too few to draw {num_samples} from"
    data: {x: {above: "0"}}
    outputs:
      out: {shape: "x.shape[:-1] + [num_samples]", dtype: int64}
    compute:
      out: drawn_classes(entropy(), weights, num_samples) if replacement else prim.narrow(ranking, -1, 0, num_samples)
    flops: x.numel * (num_samples if replacement else 1)
    examples:
      - {given: {x: "float32[n, 5]", num_samples: 3}, gives: ["int64[n, 3]"]}
      - {given: {x: "float32[2, 2, 2]"}, breaks: rank}
      - {given: {x: "float32[2]", num_samples: 0}, breaks: sample-count}
      - {given: {x: "float32[2]", num_samples: 3}, breaks: classes}

  gumbel_softmax:
    extends: normalising_exponentials
    doc: softmax((x + noise) / temperature), with Gumbel noise. If hard, the greatest along the axis is 1 and the rest 0.
    attrs:
      temperature: {type: float, default: 1.0}
      hard: {type: bool, default: false}
      axis: {type: int, default: -1}
    let:
      scores: rows - prim.cast(prim.log(exponential_numbers(entropy(), rows.shape)), rows.dtype)
      chosen: prim.iota_along(rows.shape, axis) == first_extreme(scores, axis % rows.rank, 'max')
    require:
      - id: temperature
        that: temperature > 0
        else: the temperature is {temperature}, but must be above 0
    compute:
      out: prim.cast(prim.reshape(chosen if hard else prim.softmax(scores / temperature, axis), x.shape), T)
    grad:
      x: out * (out_grad - row_sums(out_grad * out, axis)) / temperature
    examples:
      - {given: {x: "float32[n, 4]"}, gives: ["float32[n, 4]"]}
      - {given: {x: "float32[4]", temperature: 0}, breaks: temperature}

  class_center_sample:
    doc: >-
      The classes that occur among the labels, in order, and then others at random until there are num_samples. Each
      label is replaced by its position in that list. With fix_seed the seed fixes the draw. It runs on one rank only.
    types: {T: indices}
    inputs: {label: T}
    attrs:
      num_classes: int
      num_samples: int
      ring_id: {type: int, default: 0}
      rank: {type: int, default: 0}
      nranks: {type: int, default: 1}
      fix_seed: {type: bool, default: false}
      seed: {type: int, default: 0}
    let:
      places: counted_from_front(label, num_classes) if nranks <= 1 else unsupported('classes that are spread over ranks')
      occurs: prim.scatter(prim.full([num_classes], 0, int64), places, prim.full(label.shape, 1, int64), 0)
      lots: random_bits(random_key(seed) if fix_seed else entropy(), [num_classes]) | 1
    require:
      - id: label-rank
        that: label.rank == 1
        else: the labels must be a vector, but are {label.shape}
      - id: sample-count
        that: 1 <= num_samples <= num_classes
        else: num_samples is {num_samples}, but must be from 1 to num_classes, which is {num_classes}
    data:
      label: {indexes: num_classes if nranks <= 1 else None, min: "0"}
    sizes:
      count:
        min: num_samples
        max: max(num_samples, min(label.shape[0], num_classes) if nranks <= 1 else num_classes)
        from: prim.maximum(count_true(occurs > 0), num_samples)
    outputs:
      remapped_label: {shape: label.shape, dtype: T}
      sampled_local_class_center: {shape: "[count]", dtype: T}
    compute:
      remapped_label: prim.cast(prim.take(prim.scan(occurs, 0, 'sum') - 1, places, 0), T)
      sampled_local_class_center: prim.cast(prim.narrow(prim.argsort(prim.where(occurs > 0, 0, lots), 0), 0, 0, count), T)
    examples:
      - {given: {label: "int64[n]", num_classes: 9, num_samples: 4}, gives: ["int64[n]", "int64[-1]"]}
      - {given: {label: "int64[3]", num_classes: 9, num_samples: 4}, gives: ["int64[3]", "int64[4]"]}
      - {given: {label: "int64[3, 1]", num_classes: 9, num_samples: 4}, breaks: label-rank}
      - {given: {label: "int64[3]", num_classes: 3, num_samples: 4}, breaks: sample-count}

backward:
  # Paddle's op does not get the temperature, and leaves that factor out.
  gumbel_softmax_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    let: {x: out, temperature: "1", hard: "False"}
    compute: {x_grad: "out * (out_grad - row_sums(out_grad * out, axis))"}

  poisson_grad: {takes: [out_grad], gives: [x_grad], extends: without_gradient}
