format: 1
dialect: common

helpers:
  loss_shape(scores, labels, weights, reduction):
    doc: Scores are [N, C, ...], labels are [N, ...], and there is a weight for each of the C classes.
    let:
      samples: scores.shape[:1] + scores.shape[2:]
    require:
      - id: scores-rank
        that: scores.rank >= 2
        else: the scores need an axis of samples and one of classes, but are {scores.shape}
      - id: labels-shape
        that: labels.shape == samples
        else: scores of {scores.shape} need labels of {samples}, not {labels.shape}
      - id: weights-shape
        when: weights is not None
        that: weights.shape == [scores.shape[1]]
        else: there are {scores.shape[1]} classes, but the weights are {weights.shape}
      - use: indexable(scores, 1, labels)
    return: "[] if reduction != 'none' else labels.shape if known(labels.shape) else samples"

  counted_labels(labels, ignored):
    return: prim.full(labels.shape, True, bool) if ignored is None else prim.cast(labels, int64) != ignored

  labelled_classes(log_probs, labels, ignored):
    doc: The labels as an index of the classes, with 0 for one that is ignored.
    return: prim.where(counted_labels(labels, ignored), counted_from_front(labels, log_probs.shape[1]), 0)

  label_weights(log_probs, labels, weights, ignored):
    doc: The weight of each label's class, and 0 for one that is ignored.
    let:
      counts: counted_labels(labels, ignored)
      classes: labelled_classes(log_probs, labels, ignored)
    return: prim.cast(counts, log_probs.dtype) if weights is None else prim.where(counts, prim.take(widened(weights), classes, 0), 0)

  picked_loss(log_probs, labels, weights, ignored, reduction):
    doc: Minus the weighted log-probability of each label. An ignored label adds nothing, whatever its row holds.
    let:
      classes: prim.reshape(labelled_classes(log_probs, labels, ignored), with_size(log_probs.shape, 1, 1))
      picked: prim.reshape(prim.gather(log_probs, classes, 1), labels.shape)
      shares: label_weights(log_probs, labels, weights, ignored)
      each: prim.where(counted_labels(labels, ignored), -picked, 0) * shares
      total: prim.reduce(each, range(labels.rank), 'sum')
    return: each if reduction == 'none' else total if reduction == 'sum' else total / prim.reduce(shares, range(labels.rank), 'sum')
