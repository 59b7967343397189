format: 1
dialect: paddle

# Ops that lay anchor boxes over an image, or state boxes in terms of them. Pairs of coordinates are x and then y.
helpers:
  centres_and_extents(boxes, margin):
    doc: Of boxes whose last axis holds x1, y1, x2 and y2.
    let:
      corners: equal_parts(boxes, 2)
      extents: corners[1] - corners[0] + margin
    return: "[corners[0] + extents / 2, extents]"

  decoded_boxes(anchors, shifts, growths, margin):
    doc: The corners of the anchors, once they are shifted by a part of their extent and scaled by exp(growths).
    let:
      parts: centres_and_extents(anchors, margin)
      corners: box_around(parts[0] + shifts * parts[1], prim.exp(growths) * parts[1])
    return: "[corners[0], corners[1] - margin]"

  cell_coordinates(height, width, dtype):
    doc: The column and the row of each cell of a grid, as [height, width, 2].
    return: >-
      prim.cast(stacked_along([prim.expand(prim.iota_along([height, width], at), [height, width]) for at in [1, 0]], 2), dtype)

  pair_of(first, second, dtype):
    return: stacked_along([prim.full([], first, dtype), prim.full([], second, dtype)], 0)

  logit_loss(logits, goals):
    doc: The cross entropy of the sigmoid of each logit.
    return: softplus_of(logits) - logits * goals

  distinct_ratios(ratios, flip):
    doc: 1, and each of the ratios that is new, which with `flip` brings its inverse.
    return: >-
      ([[1.0]] + iterate([found if any(abs(ratios[at] - other) < 1e-6 for other in found)
                          else found + ([ratios[at], 1 / ratios[at]] if flip else [ratios[at]])
                          for at in range(len(ratios))], found=[1.0]))[-1]

templates:
  # x holds, for each anchor in use, the channels x, y, width, height, objectness and one for each class.
  yolo:
    types: {T: [float32, float64]}
    inputs: {x: T}
    attrs:
      anchors: {type: "list[int]", default: []}
    let:
      dims: image_shape(x, 2, 'NCHW')
      leading: "0"
      # Below, [batch, anchors, height, width, channels of one].
      cells: >-
        prim.transpose(prim.reshape(prim.narrow(x, 1, leading, dims[1] - leading), [dims[0], len(used), 5 + class_num] + dims[2:]),
                       [0, 1, 3, 4, 2])
      grid: pair_of(dims[3], dims[2], T)
      # In parts of the image.
      anchor_extents: literal(anchors, [len(anchors) // 2, 2], T) / (grid * downsample_ratio)
      stretched: prim.sigmoid(prim.narrow(cells, 4, 0, 2)) * scale_x_y - (scale_x_y - 1) / 2
      priors: prim.reshape(prim.take(anchor_extents, literal(used, [len(used)], int64), 0), [len(used), 1, 1, 2])
      predicted: >-
        box_around((cell_coordinates(dims[2], dims[3], T) + stretched) / grid, prim.exp(prim.narrow(cells, 4, 2, 2)) * priors)
      count: len(used) * dims[2] * dims[3]
    require:
      - id: anchors
        that: len(anchors) >= 2 and len(anchors) % 2 == 0
        else: "{anchors} must hold a width and a height for one anchor or more"
      - id: classes
        that: class_num >= 1
        else: class_num is {class_num}, but must be 1 or more
      - id: channels
        that: dims[1] == leading + len(used) * (5 + class_num)
        else: x has {dims[1]} channels, but {len(used)} anchors and {class_num} classes need {leading + len(used) * (5 + class_num)}
    data:
      anchors: {min: "1"}
      downsample_ratio: {min: "1"}

ops:
  prior_box:
    doc: The anchors of SSD around each pixel of a feature map, in parts of the image, and the variances for each.
    types: {T: [float32, float64]}
    inputs: {input: T, image: numbers}
    attrs:
      min_sizes: list[float]
      max_sizes: {type: "list[float]", default: []}
      aspect_ratios: {type: "list[float]", default: []}
      variances: {type: "list[float]", default: []}
      flip: {type: bool, default: true}
      clip: {type: bool, default: true}
      step_w: {type: float, default: 0}
      step_h: {type: float, default: 0}
      offset: {type: float, default: 0.5}
      min_max_aspect_ratios_order: {type: bool, default: false}
    let:
      dims: image_shape(input, 2, 'NCHW')
      ratios: distinct_ratios(aspect_ratios, flip)
      shape: dims[2:] + [len(min_sizes) * len(ratios) + len(max_sizes), 4]
      # Where the square between a least and a greatest size stands among the ratios.
      turn: 1 if min_max_aspect_ratios_order else len(ratios)
      oblongs: "[[[size * sqrt(ratio), size / sqrt(ratio)] for ratio in ratios] for size in min_sizes]"
      extents: >-
        [side for at, own in enumerate(oblongs)
         for pair in own[:turn] + [[sqrt(min_sizes[at] * size)] * 2 for size in max_sizes[at:at + 1]] + own[turn:] for side in pair]
      whole: pair_of(image.shape[3], image.shape[2], T)
      steps: whole / pair_of(dims[3], dims[2], T) if step_w == 0 or step_h == 0 else pair_of(step_w, step_h, T)
      centres: prim.reshape((cell_coordinates(dims[2], dims[3], T) + offset) * steps, dims[2:] + [1, 2])
      boxes: prim.concat([corner / whole for corner in box_around(centres, literal(extents, [shape[2], 2], T))], 3)
      is_blank: is_empty(dims + image.shape)
    require:
      - use: image_shape(image, 2, 'NCHW')
      - id: positive
        that: all(number > 0 for number in min_sizes + aspect_ratios)
        else: the sizes {min_sizes} and the aspect ratios {aspect_ratios} must be above 0
      - id: max-sizes
        that: len(max_sizes) in [0, len(min_sizes)] and all(most > least for least, most in zip(min_sizes, max_sizes))
        else: "{max_sizes} must be empty, or hold a greater size for each of {min_sizes}"
      - id: variances
        that: len(variances) in [0, 4]
        else: "{variances} must be empty, or hold 4 numbers"
    outputs:
      out: {shape: shape, dtype: T}
      var: {shape: shape, dtype: T}
    compute:
      out: prim.full(shape, 0, T) if is_blank else clipped(boxes, 0, 1) if clip else boxes
      var: prim.full(shape, 0, T) if is_blank or len(variances) == 0 else prim.expand(literal(variances, [4], T), shape)
    examples:
      - given: {input: "float32[n, 8, h, w]", image: "float32[n, 3, 9, 9]", min_sizes: [2.0], max_sizes: [4.0], aspect_ratios: [2.0, 0.5]}
        gives: ["float32[h, w, 4, 4]", "float32[h, w, 4, 4]"]
      - {given: {input: "float32[1, 1, 2, 2]", image: "float32[1, 3, 9, 9]", min_sizes: [0.0]}, breaks: positive}
      - {given: {input: "float32[1, 1, 2, 2]", image: "float32[1, 3, 9, 9]", min_sizes: [2.0], max_sizes: [1.0]}, breaks: max-sizes}
      - {given: {input: "float32[1, 1, 2, 2]", image: "float32[1, 3, 9, 9]", min_sizes: [2.0], variances: [1.0]}, breaks: variances}

  box_coder:
    doc: >-
      Encodes each target box as a shift and a growth of each prior box, or decodes such codes. In decoding, the priors
      go with axis 1 of the codes if `axis` is 0, and otherwise with axis 0.
    types: {T: [float32, float64]}
    inputs:
      prior_box: T
      prior_box_var: {type: T, optional: true}
      target_box: T
    attrs:
      code_type: {type: str, default: encode_center_size, choices: [encode_center_size, decode_center_size]}
      box_normalized: {type: bool, default: true}
      axis: {type: int, default: 0}
      variance: {type: "list[float]", default: []}
    let:
      encodes: code_type == 'encode_center_size'
      count: prior_box.shape[0]
      margin: int(not box_normalized)
      laid: "[1, count, 4] if encodes or axis == 0 else [count, 1, 4]"
      priors: prim.reshape(prior_box, laid)
      spread: >-
        prim.reshape(prior_box_var, laid) if prior_box_var is not None
        else literal(variance, [4], T) if len(variance) > 0 else 1
      prior: centres_and_extents(priors, margin)
      target: centres_and_extents(prim.reshape(target_box, [target_box.shape[0], 1, 4]), margin)
      # Paddle leaves the margin out of the target's centre.
      codes: "[(target[0] - margin / 2 - prior[0]) / prior[1], prim.log(prim.abs(target[1] / prior[1]))]"
      steps: equal_parts(target_box * spread, 2)
    require:
      - id: boxes
        that: prior_box.shape[1:] == [4] and target_box.shape[1 if encodes else 2:] == [4]
        else: the priors must be [M, 4], and the targets [N, 4] to encode or [N, M, 4] to decode, not {prior_box} and {target_box}
      - use: shaped_as('prior_box_var', prior_box_var, prior_box.shape)
      - id: variance
        that: len(variance) == 0 or (len(variance) == 4 and prior_box_var is None)
        else: "{variance} must hold 4 numbers, or none, as it must beside prior_box_var"
      - id: prior-axis
        when: not encodes
        that: (axis == 0 and target_box.shape[1] == count) or (axis == 1 and target_box.shape[0] == count)
        else: with an axis of {axis}, codes of {target_box.shape} do not go with {count} priors
    data:
      prior_box: {distinct: "True"}
      prior_box_var: {nonzero: "True"}
      variance: {nonzero: "True"}
    outputs:
      output_box: {shape: "[target_box.shape[0], count, 4] if encodes else target_box.shape", dtype: T}
    compute:
      output_box: prim.concat(codes, 2) / spread if encodes else prim.concat(decoded_boxes(priors, steps[0], steps[1], margin), 2)
    examples:
      - {given: {prior_box: "float32[m, 4]", target_box: "float32[n, 4]"}, gives: ["float32[n, m, 4]"]}
      - given: {prior_box: "float32[m, 4]", target_box: "float32[m, 3, 4]", code_type: decode_center_size, axis: 1}
        gives: ["float32[m, 3, 4]"]
      - {given: {prior_box: "float32[2, 4]", target_box: "float32[3, 2, 4]"}, breaks: boxes}
      - {given: {prior_box: "float32[2, 4]", target_box: "float32[3, 4]", variance: [1.0]}, breaks: variance}
      - {given: {prior_box: "float32[2, 4]", target_box: "float32[2, 3, 4]", code_type: decode_center_size}, breaks: prior-axis}

  yolo_box:
    extends: yolo
    doc: >-
      The boxes that a YOLOv3 head predicts, in pixels, and their scores for each class. Those whose confidence is below
      conf_thresh are zeros. With iou_aware, x begins with one more channel for each anchor.
    inputs: {img_size: int32}
    attrs:
      class_num: {type: int, default: 1}
      conf_thresh: {type: float, default: 0.01}
      downsample_ratio: {type: int, default: 32}
      clip_bbox: {type: bool, default: true}
      scale_x_y: {type: float, default: 1}
      iou_aware: {type: bool, default: false}
      iou_aware_factor: {type: float, default: 0.5}
    let:
      used: range(len(anchors) // 2)
      leading: len(used) if iou_aware else 0
      objectness: prim.sigmoid(prim.narrow(cells, 4, 4, 1))
      overlap: prim.sigmoid(prim.reshape(prim.narrow(x, 1, 0, leading), objectness.shape))
      confidence: objectness ** (1 - iou_aware_factor) * overlap ** iou_aware_factor if iou_aware else objectness
      is_faint: confidence < stored(conf_thresh, float32)
      image: prim.reshape(prim.cast(prim.flip(img_size, [1]), T), [dims[0], 1, 1, 1, 2])
      corners: "[corner * image for corner in predicted]"
      shown: "[prim.maximum(corners[0], 0), prim.minimum(corners[1], image - 1)] if clip_bbox else corners"
    require:
      - use: shaped_as('img_size', img_size, [dims[0], 2])
      - id: iou-aware-factor
        when: iou_aware
        that: 0 <= iou_aware_factor <= 1
        else: iou_aware_factor is {iou_aware_factor}, but must lie between 0 and 1
    outputs:
      boxes: {shape: "[dims[0], count, 4]", dtype: T}
      scores: {shape: "[dims[0], count, class_num]", dtype: T}
    compute:
      boxes: prim.reshape(prim.where(is_faint, 0, prim.concat(shown, 4)), boxes.shape)
      scores: prim.reshape(prim.where(is_faint, 0, confidence * prim.sigmoid(prim.narrow(cells, 4, 5, class_num))), scores.shape)
    flops: x.numel
    examples:
      - given: {x: "float32[n, 6, h, w]", img_size: "int32[n, 2]", anchors: [10, 13]}
        gives: ["float32[n, h * w, 4]", "float32[n, h * w, 1]"]
      - {given: {x: "float32[1, 6, 2, 2]", img_size: "int32[1, 2]", anchors: [10]}, breaks: anchors}
      - {given: {x: "float32[1, 5, 2, 2]", img_size: "int32[1, 2]", anchors: [10, 13], class_num: 0}, breaks: classes}
      - {given: {x: "float32[1, 6, 2, 2]", img_size: "int32[1, 2]", anchors: [10, 13], iou_aware: true}, breaks: channels}

  yolo_loss:
    extends: yolo
    doc: >-
      The loss of YOLOv3 for each image. A true box is a centre and an extent, in parts of the image, and is learnt by
      the anchor of the nearest shape if anchor_mask names that. The masks hold the score that each prediction is to
      learn, or -1 where it is ignored; and each true box's place in anchor_mask, or -1.
    inputs:
      gt_box: T
      gt_label: int32
      gt_score: {type: T, optional: true}
    attrs:
      anchor_mask: {type: "list[int]", default: [], as: used}
      class_num: {type: int, default: 1}
      ignore_thresh: {type: float, default: 0.7}
      downsample_ratio: {type: int, default: 32}
      use_label_smooth: {type: bool, default: true}
      scale_x_y: {type: float, default: 1}
    let:
      # Below, [batch, true boxes, ...].
      column: gt_box.shape[:2] + [1]
      truth: equal_parts(gt_box, 2)
      is_real: prim.reduce(truth[1] >= 1e-6, [2], 'min', True)
      likeness: >-
        overlap_ratio(box_around(0, prim.reshape(truth[1], column + [2])), box_around(0, anchor_extents), 0)
      nearest: prim.arg_reduce(prim.cast(likeness, float32), 2, 'max')
      places: prim.iota(len(used))
      place: prim.reduce(prim.where(nearest == literal(used, [len(used)], int64), places, len(used)), [2], 'min', True)
      is_learnt: is_real & (place < len(used))
      cell: prim.trunc(prim.stop_gradient(truth[0]) * grid)
      coordinates: equal_parts(prim.cast(cell, int64), 2)
      # A box that is not learnt goes to one spare cell at the end.
      spot: prim.where(is_learnt, (place * dims[2] + coordinates[1]) * dims[3] + coordinates[0], count)
      rows: prim.reshape(cells, [dims[0], count, 5 + class_num])
      guess: prim.gather(prim.border(rows, 0, [0, 0, 0], [0, 1, 0]), spot, 1)
      growth: prim.log(prim.where(is_learnt, truth[1], 1) / prim.take(anchor_extents, prim.reshape(nearest, column[:2]), 0))
      misplaced: >-
        logit_loss(prim.narrow(guess, 2, 0, 2), truth[0] * grid - cell) + prim.abs(prim.narrow(guess, 2, 2, 2) - growth)
      smoothing: 1 / prim.full([], max(class_num, 40), T) if use_label_smooth else prim.full([], 0, T)
      labels: prim.where(prim.reshape(gt_label, column) == prim.iota(class_num, int32), 1 - smoothing, smoothing)
      weight: prim.full(column, 1, T) if gt_score is None else prim.reshape(gt_score, column)
      box_loss: >-
        prim.reduce(misplaced, [2], 'sum', True) * (2 - prod(equal_parts(truth[1], 2)))
        + prim.reduce(logit_loss(prim.narrow(guess, 2, 5, class_num), labels), [2], 'sum', True)
      overlap: >-
        overlap_ratio([prim.reshape(corner, column + [2]) for corner in box_around(truth[0], truth[1])],
                      [prim.reshape(corner, [dims[0], 1, count, 2]) for corner in predicted], 0)
      # Below, [batch, predictions].
      is_ignored: prim.maximum(prim.reduce(prim.where(is_real, overlap, 0), [1], 'max'), 0) > stored(ignore_thresh, float32)
      goal: >-
        prim.narrow(prim.scatter(prim.border(-prim.cast(is_ignored, T), 0, [0, 0], [0, 1]), prim.reshape(spot, column[:2]),
                                 prim.reshape(weight, column[:2]), 1), 1, 0, count)
      logits: prim.reshape(prim.narrow(rows, 2, 4, 1), goal.shape)
      object_loss: prim.where(goal > 1e-5, softplus_of(-logits) * goal, prim.where(goal > -0.5, softplus_of(logits), 0))
    require:
      - id: square
        that: dims[2] == dims[3] >= 1
        else: the grid {dims[2:]} must be a square, and not empty
      - id: anchor-mask
        that: all(0 <= at < len(anchors) // 2 for at in used)
        else: "{used} names an anchor that is not among the {len(anchors) // 2}"
      - id: boxes
        that: gt_box.shape[2:] == [4] and gt_box.shape[0] == dims[0]
        else: the true boxes must be [{dims[0]}, boxes, 4], not {gt_box.shape}
      - use: shaped_as('gt_label', gt_label, gt_box.shape[:2])
      - use: shaped_as('gt_score', gt_score, gt_box.shape[:2])
    data:
      gt_box: {above: "0", below: "1"}
      gt_label: {min: "0", below: class_num}
      gt_score: {above: "0", max: "1"}
    outputs:
      loss: {shape: "dims[:1]", dtype: T}
      objectness_mask: {shape: "[dims[0], len(used)] + dims[2:]", dtype: T}
      gt_match_mask: {shape: "gt_box.shape[:2]", dtype: int32}
    compute:
      loss: prim.reduce(prim.where(is_learnt, box_loss * weight, 0), [1, 2], 'sum') + prim.reduce(object_loss, [1], 'sum')
      objectness_mask: prim.reshape(goal, objectness_mask.shape)
      gt_match_mask: prim.cast(prim.reshape(prim.where(is_learnt, place, -1), gt_match_mask.shape), int32)
    flops: x.numel + objectness_mask.numel * gt_box.shape[1]
    examples:
      - given: &learning {x: "float32[n, 6, 2, 2]", gt_box: "float32[n, b, 4]", gt_label: "int32[n, b]", anchors: [4, 6], anchor_mask: [0]}
        gives: ["float32[n]", "float32[n, 1, 2, 2]", "int32[n, b]"]
      - {given: {<<: *learning, x: "float32[n, 6, 2, 3]"}, breaks: square}
      - {given: {<<: *learning, anchor_mask: [1]}, breaks: anchor-mask}
      - {given: {<<: *learning, gt_box: "float32[n, 4]"}, breaks: boxes}
