format: 1
dialect: ai_onnx_ml

# A run holds the node that each sample has reached in each tree, and moves all of them down until none moves.
# A feature is below a node's threshold, at it, above it, or NaN. Each node has a successor for these four outcomes,
# and a leaf is its own.
helpers:
  successors(modes, missing_is_true, if_true, if_false):
    doc: The four of each node, in one list. The modes are numbered LEQ, LT, GTE, GT, EQ, NEQ, MEMBER.
    let:
      truths: >-
        literal([1, 1, 0, 0,  1, 0, 0, 0,  0, 1, 1, 0,  0, 0, 1, 0,  0, 1, 0, 0,  1, 0, 1, 1,  0, 1, 0, 0], [7, 4], bool)
      count: modes.shape[0]
      tracks: column_of(missing_is_true[:count], int64) != 0
      flagged: prim.border(tracks, False, [0], [count - tracks.shape[0]])
      holds: prim.take(truths, modes, 0) | (along_axis(flagged, 0, 2) & (prim.iota(4) == 3))
    return: prim.reshape(prim.where(holds, along_axis(if_true, 0, 2), along_axis(if_false, 0, 2)), [4 * count])

  descent(samples, nodes, features, thresholds, following, sets):
    doc: The next nodes, and whether any has moved. `sets` is None unless some node tests for membership.
    let:
      tested: prim.take(features, nodes, 0)
      x: prim.gather(samples, tested, 1)
      threshold: prim.take(thresholds, nodes, 0)
      compared: prim.cast(x >= threshold, int64) + prim.cast(x > threshold, int64) + 3 * prim.cast(prim.isnan(x), int64)
      outcome: compared if sets is None else membership(x, tested, nodes, sets, compared)
      lower: prim.take(following, 4 * nodes + outcome, 0)
    return: "[lower, prim.reduce(lower != nodes, [0, 1], 'max')]"

  reached_leaves(samples, roots, features, thresholds, following, sets):
    doc: The leaf that each sample reaches in each tree.
    let:
      first: "[prim.expand(roots, [samples.shape[0], roots.shape[0]]), literal([True], [], bool)]"
      last: >-
        loop([descent(samples, state[0], features, thresholds, following, sets)
              for turn in range(features.shape[0]) if state[1].value[0]], state=first)
    return: stopping_at(last[1], last[0], 'the nodes of a tree form a cycle')

  member_sets(samples, values, is_member):
    doc: >-
      What `membership` needs. A NaN ends each node's set among the values. A number goes by its first position among
      them, so that a set and a number make one integer key.
    let:
      ends: prim.cast(prim.isnan(values), int64)
      set_of_node: prim.where(is_member, prim.scan(prim.cast(is_member, int64), 0, 'sum') - 1, -1)
      keys: prim.where(ends == 1, -1, prim.scan(ends, 0, 'sum') * values.numel + key_position(values, values))
    return: "[set_of_node, key_position(samples, values), keys]"

  membership(x, tested, nodes, sets, compared):
    doc: The outcomes, where a node with a set takes a member to be at its threshold.
    let:
      own_set: prim.take(sets[0], nodes, 0)
      number: prim.gather(sets[1], tested, 1)
      is_in: (number >= 0) & (key_position(own_set * sets[2].numel + number, sets[2]) >= 0)
    return: prim.where(own_set < 0, compared, prim.cast(is_in, int64) + 3 * prim.cast(prim.isnan(x), int64))

  no_score(function):
    return: 0 if function == 'sum' else inf if function == 'min' else -inf

  merged_by_target(entries, targets, weights, count, function):
    doc: >-
      The weights of the entries, [N, trees], merged into their targets. An entry of -1 has none. Sums are taken in
      float64, so that classes with equal votes tie whatever the order of the trees.
    let:
      spare: prim.full([entries.shape[0], count + 1], no_score(function), float64)
      places: value_at(targets, entries, literal([count], [], int64))
      amounts: value_at(prim.cast(weights, float64), entries, literal([0], [], float64))
    return: prim.narrow(prim.scatter(spare, places, amounts, 1, function), 1, 0, count)

  merged_at_leaves(leaves, node_keys, weight_keys, targets, weights, count, function):
    doc: The same for the reached leaves. Where a leaf may have several weights, each has a row for all targets.
    let:
      weighted: unique(weight_keys)
      entries: prim.take(column_of(find(node_keys, weighted), int64), leaves, 0)
      places: column_of(find(weight_keys, weighted), int64) * count + targets
      blank: prim.full([(len(weighted) + 1) * count], no_score(function), weights.dtype)
      table: prim.reshape(prim.scatter(blank, places, weights, 0, function), [len(weighted) + 1, count])
    return: >-
      merged_by_target(entries, targets, weights, count, function) if len(weighted) == len(weight_keys) and count > 1
      else prim.reduce(prim.cast(prim.take(table, entries, 0), float64), [1], function)

  aggregated(merged, function, trees):
    doc: A target that got no weight has 0.
    return: >-
      merged / trees if function == 'AVERAGE'
      else merged if function == 'SUM'
      else prim.where(merged == no_score(merging(function)), 0, merged)

  merging(function):
    return: "'min' if function == 'MIN' else 'max' if function == 'MAX' else 'sum'"

  real_count(listed, held):
    doc: Of an attribute that is given as a list or as a tensor.
    require:
      - id: given-twice
        that: held is None or count_of(listed) == 0 or held.numel == 0
        else: an attribute is given both as a list and as a tensor
      - id: tensor-attribute
        that: held is None or (held.rank == 1 and held.dtype in [float32, float64])
        else: a tensor attribute must be a vector of float32 or float64, not {held}
    return: count_of(listed) if held is None or count_of(listed) > 0 else held.numel

  real_column(listed, held, dtype):
    return: prim.cast(column_of(listed or [], float32) if held is None or count_of(listed) > 0 else held, dtype)

  has_features(x, tested):
    let:
      used: unique(tested or [0])
    require:
      - id: feature-range
        that: min(used) >= 0 and max(used) < x.shape[-1]
        else: the trees test features {min(used)} to {max(used)}, but there are {x.shape[-1]}

  tree_flops(rows, trees, branches):
    doc: An estimate, since the data picks the paths. It is one comparison for each level of even trees, and one sum.
    return: rows * trees * (1 + len([level for level in range(40) if trees * 2 ** level < branches + trees]))

  two_class_scores(scores, scored, bases, is_probability, transform):
    doc: >-
      As onnxruntime has them. Converters mostly give weights to the first class alone, and mean the second. With two
      base values, or a weight for the second class, both scores are given as they stand.
    let:
      first: prim.narrow(scores, 1, 0, 1)
      lone: first + prim.narrow(bases, 0, 0, 1) if bases.numel > 0 else first
      has_second: prim.narrow(scored, 1, 1, 1)
      second: first + prim.narrow(bases, 0, 1, 1) if bases.numel == 2 else prim.narrow(scores, 1, 1, 1)
      both: prim.concat([prim.where(has_second, -second, lone) if bases.numel == 2 else lone, second], 1)
      as_they_stand: transformed(prim.where(scored, both, 0), transform)
      from_one: >-
        with_complement(lone, transform) if transform in ['LOGISTIC', 'PROBIT']
        else prim.where(is_probability, with_complement(lone, transform), with_opposite(lone))
    return: >-
      [prim.where(has_second, second, lone),
       as_they_stand if bases.numel == 2 else prim.where(has_second, as_they_stand, from_one)]

templates:
  # An heir gives `count` targets, and names the attributes of its weights weight_trees, weight_nodes, weight_targets,
  # weights and weights_tensor.
  forest:
    extends: scoring
    until: 4
    attrs:
      nodes_treeids: {type: "list[int]", default: null}
      nodes_nodeids: {type: "list[int]", default: null}
      nodes_featureids: {type: "list[int]", default: null}
      nodes_modes: {type: "list[str]", default: null}
      nodes_values: {type: "list[float]", default: null}
      nodes_truenodeids: {type: "list[int]", default: null}
      nodes_falsenodeids: {type: "list[int]", default: null}
      nodes_missing_value_tracks_true: {type: "list[int]", default: null}
      nodes_hitrates: {type: "list[float]", default: null}
      base_values: {type: "list[float]", default: null}
    let:
      thresholds_tensor: None
      bases_tensor: None
      weights_tensor: None
      size: count_of(nodes_nodeids)
      weight_count: count_of(weight_targets)
      base_count: real_count(base_values, bases_tensor)
      mode_names: "['BRANCH_LEQ', 'BRANCH_LT', 'BRANCH_GTE', 'BRANCH_GT', 'BRANCH_EQ', 'BRANCH_NEQ', 'LEAF']"
      # 0 for a leaf, and else -1.
      branches: find(nodes_modes, ['LEAF'])
      node_keys: zip(nodes_treeids, nodes_nodeids)
      weight_keys: zip(weight_trees or [], weight_nodes or [])
      true_nodes: find(zip(nodes_treeids, nodes_truenodeids), node_keys)
      false_nodes: find(zip(nodes_treeids, nodes_falsenodeids), node_keys)
      trees: unique(nodes_treeids)
      real: float64 if T == float64 else float32
      is_branch: column_of(branches, int64) != 0
      leaves: >-
        reached_leaves(samples_of(X, real), column_of(find(trees, nodes_treeids), int64),
                       prim.where(is_branch, column_of(nodes_featureids, int64), 0),
                       real_column(nodes_values, thresholds_tensor, real),
                       successors(column_of(find(nodes_modes, mode_names), int64), nodes_missing_value_tracks_true or [],
                                  prim.where(is_branch, column_of(true_nodes, int64), prim.iota(size)),
                                  prim.where(is_branch, column_of(false_nodes, int64), prim.iota(size))), None)
      target_column: column_of(weight_targets or [], int64)
      weight_column: real_column(weights, weights_tensor, real)
      bases: real_column(base_values, bases_tensor, float64)
    require:
      - id: node-count
        that: >-
          size > 0 and real_count(nodes_values, thresholds_tensor) == size
          and all(count_of(given) == size
                  for given in [nodes_treeids, nodes_featureids, nodes_modes, nodes_truenodeids, nodes_falsenodeids])
        else: there are {size} node ids; there must be some, and as many of each other attribute of the nodes
      - id: weight-count
        that: count_of(weight_trees) == count_of(weight_nodes) == real_count(weights, weights_tensor) == weight_count
        else: each of {weight_count} weights needs a tree, a node, a target and a value
      - id: node-mode
        for: mode in unique(nodes_modes)
        that: mode in mode_names
        else: a node's mode is {mode}, not one of {mode_names}
      - id: node-ids
        that: len(unique(node_keys)) == size
        else: two nodes of one tree have the same id
      - id: children
        for: places, ids in [[true_nodes, nodes_truenodeids], [false_nodes, nodes_falsenodeids]]
        that: >-
          min(compress(places, branches) or [0]) >= 0
          and max(find(compress(zip(nodes_nodeids, ids), branches), zip(nodes_nodeids, nodes_nodeids)) or [-1]) < 0
        else: a node leads to itself, or to one that its tree does not have
      - id: weight-node
        that: min(find(weight_keys, node_keys) or [0]) >= 0
        else: a weight belongs to a node that there is not
      - id: target-range
        that: count >= 1 and ends_within(weight_targets or [], count)
        else: the weights must go to classes or targets from 0 to {count - 1}
      - use: has_features(X, compress(nodes_featureids, branches))
    flops: tree_flops(rows, len(trees), len(compress(branches, branches)))
    variants:
      - since: 3
        attrs:
          nodes_values_as_tensor: {type: tensor, default: null}
          nodes_hitrates_as_tensor: {type: tensor, default: null}
          base_values_as_tensor: {type: tensor, default: null}
        let: {thresholds_tensor: nodes_values_as_tensor, bases_tensor: base_values_as_tensor}
        require:
          - id: matrix
            that: X.rank == 2
            else: the input must be [N, C], not {X.shape}

ops:
  TreeEnsembleRegressor:
    extends: forest
    doc: For each target, the weights of the leaves that a sample reaches, merged over the trees, plus its base value.
    attrs:
      target_treeids: {type: "list[int]", default: null, as: weight_trees}
      target_nodeids: {type: "list[int]", default: null, as: weight_nodes}
      target_ids: {type: "list[int]", default: null, as: weight_targets}
      target_weights: {type: "list[float]", default: null, as: weights}
      n_targets: {type: int, default: null}
      aggregate_function: {type: str, default: SUM, choices: [SUM, AVERAGE, MIN, MAX]}
    let:
      count: 0 if n_targets is None else n_targets
      merged: merged_at_leaves(leaves, node_keys, weight_keys, target_column, weight_column, count, merging(aggregate_function))
      scores: aggregated(merged, aggregate_function, len(trees))
    require:
      - id: base-count
        that: base_count == 0 or base_count == count
        else: there are {base_count} base values for {count} targets
    outputs:
      Y: {shape: "[rows, count]", dtype: float32}
    compute:
      Y: transformed(prim.cast(scores + bases if base_count > 0 else scores, float32), post_transform)
    grad: {X: None}
    variants:
      - since: 3
        attrs:
          target_weights_as_tensor: {type: tensor, default: null}
        let: {weights_tensor: target_weights_as_tensor}
    examples:
      - given: &stump
          {X: "float32[n, 2]", nodes_treeids: [0, 0, 0], nodes_nodeids: [0, 1, 2], nodes_featureids: [1, 0, 0],
           nodes_modes: [BRANCH_LEQ, LEAF, LEAF], nodes_values: [0.5, 0, 0], nodes_truenodeids: [1, 0, 0],
           nodes_falsenodeids: [2, 0, 0], n_targets: 2, target_treeids: [0, 0], target_nodeids: [1, 2],
           target_ids: [0, 1], target_weights: [0.25, 0.75]}
        gives: ["float32[n, 2]"]
      - {given: {<<: *stump, X: "float32[2]"}, gives: ["float32[1, 2]"], version: 1}
      - {given: {<<: *stump, X: "float32[2]"}, breaks: matrix}
      - {given: {<<: *stump, X: "float32[n, 1]"}, breaks: feature-range}
      - {given: {<<: *stump, nodes_values: [0.5]}, breaks: node-count}
      - {given: {<<: *stump, nodes_values_as_tensor: "float32[3]"}, breaks: given-twice}
      - {given: {<<: *stump, base_values_as_tensor: "int64[2]"}, breaks: tensor-attribute}
      - {given: {<<: *stump, target_weights: [1]}, breaks: weight-count}
      - {given: {<<: *stump, nodes_modes: [BRANCH_LE, LEAF, LEAF]}, breaks: node-mode}
      - {given: {<<: *stump, nodes_nodeids: [0, 1, 1]}, breaks: node-ids}
      - {given: {<<: *stump, nodes_truenodeids: [3, 0, 0]}, breaks: children}
      - {given: {<<: *stump, nodes_falsenodeids: [0, 0, 0]}, breaks: children}
      - {given: {<<: *stump, target_nodeids: [1, 3]}, breaks: weight-node}
      - {given: {<<: *stump, n_targets: 1}, breaks: target-range}
      - {given: {<<: *stump, base_values: [1]}, breaks: base-count}

  TreeEnsembleClassifier:
    extends: forest
    doc: >-
      For each class, the sum of the weights of the leaves that a sample reaches, and the label of the greatest. Of two
      classes, one score decides: against 0.5 if no weight is negative and all go to one class, and else against 0.
    attrs:
      class_treeids: {type: "list[int]", default: null, as: weight_trees}
      class_nodeids: {type: "list[int]", default: null, as: weight_nodes}
      class_ids: {type: "list[int]", default: null, as: weight_targets}
      class_weights: {type: "list[float]", default: null, as: weights}
      classlabels_int64s: {type: "list[int]", default: null}
      classlabels_strings: {type: "list[str]", default: null}
    let:
      labels: label_list(classlabels_int64s, classlabels_strings)
      label_dtype: label_type(classlabels_strings)
      count: len(labels)
      sums: merged_at_leaves(leaves, node_keys, weight_keys, target_column, weight_column, count, 'sum')
      scores: prim.cast(sums + bases if base_count > 0 else sums, real)
      # A class that no reached leaf has a weight for cannot win.
      scored: merged_at_leaves(leaves, node_keys, weight_keys, target_column, prim.full_like(weight_column, 1), count, 'sum') > 0
      one_sided: count == 2 and len(unique(weight_targets or [])) == 1
      is_probability: prim.reduce(weight_column >= 0, [0], 'min') & one_sided
      binary: two_class_scores(prim.cast(sums, real), scored, prim.cast(bases, real), is_probability, post_transform)
      chosen: >-
        side_of(scores > 0) if count == 1
        else side_of(binary[0] > prim.cast(is_probability, real) / 2) if count == 2
        else best_of(scores if base_count > 0 else prim.where(scored, scores, -inf))
      # Otherwise onnxruntime gives 0 or 1, whatever the integer labels are.
      is_labelled: count > 2 or one_sided or label_dtype == string
    require:
      - id: base-count
        that: base_count <= count if count <= 2 else base_count == 0 or base_count == count
        else: there are {base_count} base values for {count} classes
    outputs:
      Y: {shape: "[rows]", dtype: label_dtype}
      Z: {shape: "[rows, count]", dtype: float32}
    compute:
      Y: prim.take(column_of(labels, label_dtype), prim.minimum(chosen, count - 1), 0) if is_labelled else chosen
      Z: prim.cast(binary[1] if count == 2 else transformed(scores, post_transform), float32)
    grad: {X: None}
    variants:
      - since: 3
        attrs:
          class_weights_as_tensor: {type: tensor, default: null}
        let: {weights_tensor: class_weights_as_tensor}
    examples:
      - given: &voting_stump
          {X: "float32[n, 2]", nodes_treeids: [0, 0, 0], nodes_nodeids: [0, 1, 2], nodes_featureids: [1, 0, 0],
           nodes_modes: [BRANCH_LEQ, LEAF, LEAF], nodes_values: [0.5, 0, 0], nodes_truenodeids: [1, 0, 0],
           nodes_falsenodeids: [2, 0, 0], classlabels_int64s: [3, 7], class_treeids: [0, 0], class_nodeids: [1, 2],
           class_ids: [0, 0], class_weights: [0.25, 0.75]}
        gives: ["int64[n]", "float32[n, 2]"]
      - given: {<<: *voting_stump, classlabels_int64s: null, classlabels_strings: [a, b, c]}
        gives: ["string[n]", "float32[n, 3]"]
      - {given: {<<: *voting_stump, base_values: [1, 2, 3]}, breaks: base-count}

  TreeEnsemble:
    doc: >-
      For each target, the weights of the leaves that a sample reaches, merged over the trees. Branches and leaves
      are numbered apart. The aggregates are numbered AVERAGE, SUM, MIN, MAX, and the transforms, as in onnxruntime, NONE,
      LOGISTIC, SOFTMAX, SOFTMAX_ZERO, PROBIT.
    since: 5
    types: {T: [float16, float32, float64]}
    inputs: {X: T}
    attrs:
      tree_roots: list[int]
      nodes_featureids: list[int]
      nodes_modes: tensor
      nodes_splits: tensor
      nodes_truenodeids: list[int]
      nodes_trueleafs: list[int]
      nodes_falsenodeids: list[int]
      nodes_falseleafs: list[int]
      leaf_targetids: list[int]
      leaf_weights: tensor
      nodes_missing_value_tracks_true: {type: "list[int]", default: null}
      nodes_hitrates: {type: tensor, default: null}
      membership_values: {type: tensor, default: null}
      n_targets: {type: int, default: null}
      aggregate_function: {type: int, default: 1, choices: [0, 1, 2, 3]}
      post_transform: {type: int, default: 0, choices: [0, 1, 2, 3, 4]}
    let:
      size: len(nodes_featureids)
      leaf_count: len(leaf_targetids)
      sides: "[[nodes_truenodeids, nodes_trueleafs], [nodes_falsenodeids, nodes_falseleafs]]"
      function: "['AVERAGE', 'SUM', 'MIN', 'MAX'][aggregate_function]"
      samples: widened(X)
      # The leaves follow the branches.
      children: >-
        [prim.concat([column_of(ids, int64) + size * column_of(are_leaves, int64), size + prim.iota(leaf_count)], 0)
         for ids, are_leaves in sides]
      modes: prim.border(prim.cast(nodes_modes, int64), 0, [0], [leaf_count])
      sets: >-
        None if membership_values is None or membership_values.numel == 0
        else member_sets(samples, widened(membership_values), modes == 6)
      leaves: >-
        reached_leaves(samples, column_of(tree_roots, int64), prim.border(column_of(nodes_featureids, int64), 0, [0], [leaf_count]),
                       prim.border(widened(nodes_splits), 0, [0], [leaf_count]),
                       successors(modes, nodes_missing_value_tracks_true or [], children[0], children[1]), sets)
      merged: merged_by_target(leaves - size, column_of(leaf_targetids, int64), leaf_weights, n_targets, merging(function))
    require:
      - id: matrix
        that: X.rank == 2
        else: the input must be [N, C], not {X.shape}
      - id: node-count
        that: >-
          nodes_modes.shape == nodes_splits.shape == [size] and (nodes_hitrates is None or nodes_hitrates.shape == [size])
          and all(len(given) == size for side in sides for given in side)
          and count_of(nodes_missing_value_tracks_true) in [0, size]
        else: there are {size} feature ids, so each other attribute of the nodes needs as many entries
      - id: weight-count
        that: leaf_weights.shape == [leaf_count]
        else: there are {leaf_count} leaves, but the weights are {leaf_weights}
      - id: tensor-attribute
        that: >-
          nodes_modes.dtype == uint8 and nodes_splits.dtype == leaf_weights.dtype == T
          and (membership_values is None or (membership_values.dtype == T and membership_values.rank == 1))
        raise: TypeError
        else: the modes must be uint8, and the splits, weights and membership values vectors of {T}
      - id: children
        for: ids, are_leaves in sides
        that: >-
          ends_within(are_leaves, 2) and ends_within(compress(ids, are_leaves), leaf_count)
          and ends_within(compress(ids, find(are_leaves, [1, 0])), size)
        else: a node leads to a branch or a leaf that there is not
      - id: roots
        that: len(tree_roots) > 0 and ends_within(tree_roots, size)
        else: there must be a tree, and each root must be one of the {size} branches
      - id: target-range
        that: n_targets is not None and ends_within(leaf_targetids, n_targets)
        else: n_targets must be given, and each leaf's target lie below it
      - use: has_features(X, nodes_featureids)
    data:
      nodes_modes: {indexes: 6 if membership_values is None else 7, min: "0"}
    outputs:
      Y: {shape: "[X.shape[0], n_targets]", dtype: T}
    compute:
      Y: >-
        prim.cast(transformed(prim.cast(aggregated(merged, function, len(tree_roots)), samples.dtype),
                              ['NONE', 'LOGISTIC', 'SOFTMAX', 'SOFTMAX_ZERO', 'PROBIT'][post_transform]), T)
    grad: {X: None}
    flops: tree_flops(X.shape[0], len(tree_roots), size)
    examples:
      - given: &fork
          {X: "float32[n, 2]", tree_roots: [0], nodes_featureids: [1], nodes_modes: "uint8[1] = [0]",
           nodes_splits: "float32[1]", nodes_truenodeids: [0], nodes_trueleafs: [1], nodes_falsenodeids: [1],
           nodes_falseleafs: [1], leaf_targetids: [0, 2], leaf_weights: "float32[2]", n_targets: 3}
        gives: ["float32[n, 3]"]
      - {given: {<<: *fork, X: "float32[2]"}, breaks: matrix}
      - {given: {<<: *fork, nodes_splits: "float32[2]"}, breaks: node-count}
      - {given: {<<: *fork, leaf_weights: "float32[3]"}, breaks: weight-count}
      - {given: {<<: *fork, X: "float64[n, 2]"}, breaks: tensor-attribute}
      - {given: {<<: *fork, nodes_falseleafs: [0]}, breaks: children}
      - {given: {<<: *fork, tree_roots: [1]}, breaks: roots}
      - {given: {<<: *fork, n_targets: 2}, breaks: target-range}
      - {given: {<<: *fork, nodes_modes: "uint8[1] = [6]"}, breaks: index-range}
