format: 1
dialect: paddle

# Ops that thin out boxes which overlap. A box is x1, y1, x2 and y2. Paddle holds the thresholds as float32.
helpers:
  top_positions(scores, eligible, count):
    doc: The positions of so many scores on the last axis, the greatest first and those that are not eligible last.
    return: prim.narrow(prim.argsort(prim.where(eligible, scores, -inf), scores.rank - 1, True), -1, 0, count)

  picked_boxes(boxes, choice):
    doc: From boxes with one axis more than the choice, those that its last axis names.
    return: prim.gather(boxes, as_column(choice), choice.rank - 1)

templates:
  # An heir gives, for the best boxes of each image and class, the `final` scores and which are `alive`. Its `listing`
  # is the order of an image's results.
  detecting:
    types: {T: [float32, float64]}
    inputs: {bboxes: T, scores: T}
    attrs: {score_threshold: float, nms_top_k: int, keep_top_k: int}
    let:
      # Below, [batch, classes, boxes].
      dims: scores.shape
      all_scores: scores
      all_boxes: prim.reshape(bboxes, [dims[0], 1, dims[2], 4])
      wanted: (prim.iota_along(dims, 1) != background_label) & (all_scores > stored(score_threshold, float32))
      eligible: wanted
      depth: min(nms_top_k, dims[2]) if nms_top_k >= 0 else dims[2]
      best: top_positions(all_scores, eligible, depth)
      open: prim.gather(eligible, best, 2)
      top_scores: prim.gather(all_scores, best, 2)
      top_boxes: picked_boxes(all_boxes, best)
      margin: int(not normalized)
      sources: prim.iota_along(dims, 0) * dims[2] + best
      # Below, [batch, classes * depth].
      flat: "[dims[0], dims[1] * depth]"
      most: min(keep_top_k, flat[1]) if keep_top_k >= 0 else flat[1]
      ranking: top_positions(prim.reshape(final, flat), prim.reshape(alive, flat), flat[1])
      shown: prim.gather(prim.reshape(alive, flat) & (prim.argsort(ranking, 1) < most), listing, 1)
      picks: prim.take(prim.reshape(listing + prim.iota_along(flat, 0) * flat[1], [prod(flat)]), prim.true_positions(shown), 0)
      labels: prim.expand(prim.cast(prim.iota_along(dims, 1), T), best.shape)
      rows: prim.concat([stacked_along([labels, final], 3), top_boxes], 3)
      counts: prim.reduce(prim.cast(shown, int32), [1], 'sum')
    require:
      - id: rank
        that: scores.rank == 3
        else: the scores must be [batch, classes, boxes], not {scores.shape}
      - id: boxes
        that: bboxes.shape == [dims[0], dims[2], 4]
        else: boxes of {bboxes.shape} do not go with scores of {scores.shape}
    sizes:
      detections: {max: "dims[0] * most", from: count_true(shown)}
    outputs:
      out: {shape: "[detections, bboxes.shape[2] + 2]", dtype: T}
      index: {shape: "[detections, 1]", dtype: int32}
    compute:
      out: prim.take(prim.reshape(rows, [prod(flat), 6]), picks, 0)
      index: prim.cast(prim.take(prim.reshape(sources, [prod(flat), 1]), picks, 0), int32)

ops:
  nms:
    doc: Takes boxes in their order, and passes over those that overlap a taken one by more than the threshold.
    inputs: {x: [float32, float64]}
    attrs:
      threshold: {type: float, default: 1}
    let:
      lane: "[1, 1, x.shape[0]]"
      chosen: >-
        unsuppressed(equal_parts(prim.reshape(x, lane + [4]), 2), prim.full(lane, 0, x.dtype), prim.full(lane, True, bool),
                     x.shape[0], stored(threshold, float32), 1, 0)
    require:
      - id: boxes
        that: x.shape[1:] == [4]
        else: the boxes must be [N, 4], not {x.shape}
    sizes:
      taken: {min: "min(x.shape[0], 1)", max: "x.shape[0]", from: count_true(chosen >= 0)}
    outputs:
      out: {shape: "[taken]", dtype: int64}
    compute:
      out: prim.take(prim.reshape(chosen, [chosen.numel]), prim.true_positions(chosen >= 0), 0)
    examples:
      - {given: {x: "float32[n, 4]", threshold: 0.5}, gives: ["int64[-1]"]}
      - {given: {x: "float32[3, 5]"}, breaks: boxes}

  matrix_nms:
    extends: detecting
    doc: >-
      Lowers the score of each box by its overlap with the better ones of its class. Each row of the result is a class,
      a score and a box; an image's come by falling score.
    attrs:
      post_threshold: {type: float, default: 0}
      use_gaussian: {type: bool, default: false}
      gaussian_sigma: {type: float, default: 2}
      background_label: {type: int, default: 0}
      normalized: {type: bool, default: true}
    let:
      # Below, [batch, classes, box, better box].
      is_better: prim.iota(depth) < prim.iota_along([depth, 1], 0)
      overlap: >-
        overlap_ratio(equal_parts(prim.reshape(top_boxes, best.shape + [1, 4]), 2),
                      equal_parts(prim.reshape(top_boxes, dims[:2] + [1, depth, 4]), 2), margin)
      # How far the better box is itself overlapped.
      excuse: prim.swap_axes(prim.reduce(prim.where(is_better, overlap, 0), [3], 'max', True))
      decay: >-
        prim.exp((excuse * excuse - overlap * overlap) * stored(gaussian_sigma, float32)) if use_gaussian
        else prim.where(excuse < 1, (1 - overlap) / prim.where(excuse < 1, 1 - excuse, 1), 1)
      final: top_scores * prim.reduce(prim.where(is_better, decay, 1), [3], 'min')
      alive: open & (final > stored(post_threshold, float32))
      listing: ranking
    outputs:
      roisnum: {shape: "dims[:1]", dtype: int32}
    compute:
      roisnum: counts
    flops: prod(dims[:2]) * depth * depth
    examples:
      - given: {bboxes: "float32[n, m, 4]", scores: "float32[n, 2, m]", score_threshold: 0.1, nms_top_k: 3, keep_top_k: -1}
        gives: ["float32[-1, 6]", "int32[-1, 1]", "int32[n]"]
      - given: {bboxes: "float32[1, 3, 4]", scores: "float32[2, 3]", score_threshold: 0.1, nms_top_k: -1, keep_top_k: -1}
        breaks: rank
      - given: {bboxes: "float32[1, 3, 4]", scores: "float32[1, 2, 4]", score_threshold: 0.1, nms_top_k: -1, keep_top_k: -1}
        breaks: boxes

  multiclass_nms3:
    extends: detecting
    doc: >-
      nms for each image and class. Each row of the result is a class, a score and a box, class after class. Scores of
      [regions, classes] go with a box for each class, and a count of regions for each image. Polygons are checked, but
      not run.
    inputs:
      rois_num: {type: indices, optional: true}
    attrs:
      nms_threshold: {type: float, default: 0.3}
      normalized: {type: bool, default: true}
      nms_eta: {type: float, default: 1}
      background_label: {type: int, default: 0}
    let:
      by_region: scores.rank == 2
      dims: "[rois_num.numel, scores.shape[1], scores.shape[0]] if by_region else scores.shape"
      all_scores: prim.expand(prim.swap_axes(scores), dims) if by_region else scores
      all_boxes: >-
        unsupported('polygons') if bboxes.shape[2] != 4
        else prim.reshape(prim.swap_axes(bboxes, 0, 1), [1] + dims[1:] + [4]) if by_region
        else prim.reshape(bboxes, [dims[0], 1, dims[2], 4])
      eligible: wanted & (owners_of(rois_num, dims[2]) == prim.iota_along(dims, 0)) if by_region else wanted
      by_score: top_positions(all_scores, eligible, depth)
      # Regions keep their order within a class.
      best: prim.gather(by_score, prim.argsort(by_score, 2), 2) if by_region else by_score
      sources: best * dims[1] + prim.iota_along(dims, 1) if by_region else prim.iota_along(dims, 0) * dims[2] + best
      chosen: >-
        unsuppressed(equal_parts(top_boxes, 2), top_scores, open, min(depth, most), stored(nms_threshold, float32),
                     stored(nms_eta, float32), margin)
      # The -1 that stands for no box lands in one spare place at the end.
      alive: prim.narrow(prim.scatter(prim.full(dims[:2] + [depth + 1], False, bool), chosen, chosen >= 0, 2), 2, 0, depth)
      final: top_scores
      listing: prim.iota_along(flat, 1)
    require:
      - id: rank
        that: bboxes.rank == 3 and (scores.rank == 3 or (by_region and rois_num is not None))
        else: the boxes must be 3-D, and the scores 3-D or else 2-D with rois_num, not {bboxes.shape} and {scores.shape}
      - id: boxes
        that: >-
          bboxes.shape == scores.shape + [4] if by_region
          else bboxes.shape[:2] == [dims[0], dims[2]] and bboxes.shape[2] in [4, 8, 16, 24, 32]
        else: boxes of {bboxes.shape} do not go with scores of {scores.shape}
      - id: no-images
        when: by_region
        that: dims[0] > 0 or dims[2] == 0
        else: there are {dims[2]} regions, but no image
    data:
      rois_num: {adds_up_to: "dims[2]"}
    outputs:
      nms_rois_num: {shape: "dims[:1]", dtype: int32}
    compute:
      nms_rois_num: counts
    examples:
      - given: {bboxes: "float32[n, m, 4]", scores: "float32[n, 2, m]", score_threshold: 0.1, nms_top_k: 3, keep_top_k: 2}
        gives: ["float32[-1, 6]", "int32[-1, 1]", "int32[n]"]
      - given: {bboxes: "float32[m, 2, 4]", scores: "float32[m, 2]", rois_num: "int32[n]", score_threshold: 0.1, nms_top_k: -1, keep_top_k: 2}
        gives: ["float32[-1, 6]", "int32[-1, 1]", "int32[n]"]

  generate_proposals:
    doc: >-
      Moves the anchors with the best scores by their deltas, clips them to the image, drops the small ones and applies
      nms. An image that is left with no box gets one of zeros. A threshold of 0 or less skips nms and post_nms_top_n.
    types: {T: [float32, float64]}
    inputs: {scores: T, bbox_deltas: T, im_shape: T, anchors: T, variances: T}
    attrs:
      pre_nms_top_n: int
      post_nms_top_n: int
      nms_thresh: float
      min_size: float
      eta: float
      pixel_offset: {type: bool, default: true}
    let:
      dims: image_shape(scores, 2, 'NCHW')
      # Below, [batch, 1, anchors].
      lanes: "[dims[0], 1, prod(dims[1:])]"
      depth: min(pre_nms_top_n, lanes[2]) if pre_nms_top_n > 0 else lanes[2]
      most: min(post_nms_top_n, depth) if post_nms_top_n > 0 and nms_thresh > 0 else depth
      margin: int(pixel_offset)
      all_scores: prim.reshape(channels_to_back(scores), lanes)
      best: prim.narrow(prim.argsort(all_scores, 2, True), 2, 0, depth)
      top_scores: prim.gather(all_scores, best, 2)
      table: "[1, 1, lanes[2], 4]"
      deltas: prim.reshape(channels_to_back(bbox_deltas), lanes + [4]) * prim.reshape(variances, table)
      steps: equal_parts(picked_boxes(deltas, best), 2)
      moved: decoded_boxes(picked_boxes(prim.reshape(anchors, table), best), steps[0], prim.minimum(steps[1], log(62.5)), margin)
      image: prim.reshape(prim.flip(prim.narrow(im_shape, 1, 0, 2), [1]), [dims[0], 1, 1, 2])
      corners: "[prim.maximum(prim.minimum(corner, image - margin), 0) for corner in moved]"
      extents: corners[1] - corners[0] + margin
      fits: (extents >= max(stored(min_size, float32), 1)) & (corners[0] + extents / 2 <= image)
      open: prim.reduce(fits, [3], 'min')
      chosen: >-
        unsuppressed(corners, prim.maximum(top_scores, lowest(T)), open, most, stored(nms_thresh, float32), stored(eta, float32), margin)
        if nms_thresh > 0 else prim.where(open, prim.iota(depth), -1)
      # The -1 that stands for no box reads a row of zeros at the end.
      padded: prim.border(prim.concat(corners + [prim.reshape(top_scores, best.shape + [1])], 3), 0, [0] * 4, [0, 0, 1, 0])
      slots: prim.border(chosen, -1, [0, 0, 0], [0, 0, 1])
      shown: (slots >= 0) | ((prim.iota_along(slots.shape, 2) == 0) & (prim.reduce(slots, [2], 'max', True) < 0) & (depth > 0))
      rows: prim.take(prim.reshape(picked_boxes(padded, slots), [slots.numel, 5]), prim.true_positions(shown), 0)
    require:
      - use: shaped_as('bbox_deltas', bbox_deltas, [dims[0], 4 * dims[1]] + dims[2:])
      - id: image-shape
        that: im_shape.rank == 2 and im_shape.shape[0] == dims[0] and im_shape.shape[1] >= 2
        else: im_shape is {im_shape.shape}, but must have a height and a width for each of the {dims[0]} images
      - id: anchors
        that: anchors.numel == variances.numel == 4 * lanes[2]
        else: anchors of {anchors.shape} and variances of {variances.shape} must hold 4 numbers for each of {lanes[2]} scores
    sizes:
      proposals: {min: "dims[0] * min(most, 1)", max: "dims[0] * most", from: count_true(shown)}
    outputs:
      rpn_rois: {shape: "[proposals, 4]", dtype: T}
      rpn_roi_probs: {shape: "[proposals, 1]", dtype: T}
      rpn_rois_num: {shape: "dims[:1]", dtype: int32}
    compute:
      rpn_rois: prim.narrow(rows, 1, 0, 4)
      rpn_roi_probs: prim.narrow(rows, 1, 4, 1)
      rpn_rois_num: prim.reduce(prim.cast(shown, int32), [1, 2], 'sum')
    examples:
      - given: &proposing
          {scores: "float32[n, 2, 1, 2]", bbox_deltas: "float32[n, 8, 1, 2]", im_shape: "float32[n, 2]", anchors: "float32[4, 4]",
           variances: "float32[4, 4]", pre_nms_top_n: 3, post_nms_top_n: 2, nms_thresh: 0.5, min_size: 0.1, eta: 1.0}
        gives: ["float32[-1, 4]", "float32[-1, 1]", "int32[n]"]
      - {given: {<<: *proposing, im_shape: "float32[2]"}, breaks: image-shape}
      - {given: {<<: *proposing, anchors: "float32[3, 4]"}, breaks: anchors}
