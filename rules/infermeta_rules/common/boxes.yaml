format: 1
dialect: common

# Boxes are a pair of tensors: their low corners and their high ones, each with two coordinates on the last axis.
# A margin of 1 says that both corners are pixels of the box.
helpers:
  box_around(centres, extents):
    return: "[centres - extents / 2, centres + extents / 2]"

  box_area(boxes, margin):
    doc: A box that is turned inside out has none.
    let:
      sides: boxes[1] - boxes[0]
    return: prim.reduce(prim.where(sides < 0, 0, sides + margin), [-1], 'prod')

  overlap_ratio(first, second, margin):
    doc: The intersection over union of boxes that broadcast. That of two empty ones is 0.
    let:
      shared: box_area([prim.maximum(first[0], second[0]), prim.minimum(first[1], second[1])], margin)
      union: box_area(first, margin) + box_area(second, margin) - shared
    return: prim.where(union > 0, shared / prim.where(union > 0, union, 1), 0)

  taking_best_box(open, worst, limit, boxes, scores, decay, margin):
    doc: >-
      A turn of unsuppressed. `worst` is each box's greatest overlap with a taken one. Gives the next `open`, `worst`
      and `limit`, and the choice.
    let:
      best: prim.arg_reduce(prim.where(open, scores, -inf), 2, 'max')
      taken: "[prim.gather(corner, as_column(best), 2) for corner in boxes]"
      overlap: prim.maximum(worst, overlap_ratio(boxes, taken, margin))
      lowered: prim.where(limit > 0.5, limit * decay, limit) if decay < 1 else limit
    return: >-
      [open & (prim.iota_along(scores.shape, 2) != best) & (overlap <= lowered), overlap, lowered,
       prim.where(prim.reduce(open, [2], 'max', True), best, -1)]

  unsuppressed(boxes, scores, open, most, threshold, decay, margin):
    doc: >-
      Non-maximum suppression. For each image and class it takes at most so many of the open boxes, by falling score,
      and passes over those that overlap a taken one by more than the threshold. With each box taken, a threshold above
      1/2 is multiplied by a decay below 1. The scores are [batch, classes, boxes], and the corners broadcast to them.
      Gives the boxes taken as [batch, classes, turns], with -1 for none.
    let:
      corners: "[prim.stop_gradient(corner) for corner in boxes]"
      choices: >-
        loop([taking_best_box(state[0], state[1], state[2], corners, prim.stop_gradient(scores), decay, margin)
              for turn in range(most) if count_true(state[0]).value[0] > 0],
             state=[open, prim.full(scores.shape, 0, boxes[0].dtype), prim.full([], threshold, boxes[0].dtype)])[3]
    return: prim.transpose(prim.reshape(choices, choices.shape[:1] + scores.shape[:2]), [1, 2, 0])
