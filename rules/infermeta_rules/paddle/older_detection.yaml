format: 1
dialect: paddle

# The older ops of detection models. They are checked, but not run.
ops:
  anchor_generator:
    doc: A box for each pixel, each ratio and each size, and the variances for each box.
    types: {T: [float32, float64]}
    inputs: {input: T}
    attrs:
      anchor_sizes: list[float]
      aspect_ratios: list[float]
      variances: list[float]
      stride: {type: "list[float]", default: [16.0, 16.0]}
      offset: {type: float, default: 0.5}
    require:
      - use: of_rank('input', input, [4])
      - id: settings
        that: len(anchor_sizes) >= 1 and len(variances) == 4 and len(stride) == 2 and min(anchor_sizes + variances + stride) > 0
        else: it needs some sizes, four variances and two strides, all above 0, not {anchor_sizes}, {variances} and {stride}
    outputs:
      anchors: &boxes {shape: "input.shape[2:] + [len(aspect_ratios) * len(anchor_sizes), 4]", dtype: T}
      variances_out: *boxes
    examples:
      - given: {input: "float32[n, 3, h, w]", anchor_sizes: [32, 64], aspect_ratios: [0.5, 1, 2], variances: [1, 1, 1, 1]}
        gives: ["float32[h, w, 6, 4]", "float32[h, w, 6, 4]"]

  box_clip:
    doc: The boxes, held within their images. im_info has the height, the width and the scale of each.
    types: {T: [float32, float64]}
    inputs: {input: T, im_info: T}
    require:
      - use: shaped_as('input', input, input.shape[:-1] + [4])
      - use: shaped_as('im_info', im_info, [first_size(im_info), 3])
    outputs:
      output: {shape: input.shape, dtype: T}
    examples:
      - {given: {input: "float32[n, 4]", im_info: "float32[b, 3]"}, gives: ["float32[n, 4]"]}

  collect_fpn_proposals:
    doc: The post_nms_topn best boxes of all levels, sorted by image, and how many each image has.
    types: {T: [float32, float64]}
    inputs:
      multi_level_rois: {type: T, list: true, as: levels}
      multi_level_scores: {type: T, list: true}
      multi_level_rois_num: {type: int32, list: true, optional: true, as: counts}
    attrs: {post_nms_topn: int}
    require:
      - id: level-count
        that: len(levels) >= 1 and len(multi_level_scores) == len(levels) and (not counts or len(counts) == len(levels))
        else: each list must have one tensor for each level, and there must be one
      - use: "[shaped_as('the boxes of a level', boxes, [first_size(boxes), 4]) for boxes in levels]"
      - use: "[one_for_each('the scores of a level', scores, boxes.shape[0]) for boxes, scores in zip(levels, multi_level_scores)]"
    outputs:
      fpn_rois: {shape: "valid_shape([min(post_nms_topn, sum(boxes.shape[0] for boxes in levels)), 4])", dtype: T}
      rois_num: {when: counts is not None and len(counts) > 0, shape: "[counts[0].numel]", dtype: int32}
    examples:
      - given: {multi_level_rois: ["float32[n, 4]"], multi_level_scores: ["float32[n, 1]"], multi_level_rois_num: ["int32[b]"], post_nms_topn: 5}
        gives: ["float32[min(n, 5), 4]", "int32[b]"]

  bipartite_match:
    doc: For each image and each column, the row that a greedy matching gives it, or -1, and their distance.
    types: {T: [float32, float64]}
    inputs: {dist_mat: T}
    attrs:
      match_type: {type: str, default: bipartite, choices: [bipartite, per_prediction]}
      dist_threshold: {type: float, default: 0.5}
    require:
      - use: of_rank('dist_mat', dist_mat, [2])
    sizes:
      images: {max: 2**31}
    outputs:
      col_to_row_match_indices: {shape: "[images, dist_mat.shape[1]]", dtype: int32}
      col_to_row_match_dist: {shape: "[images, dist_mat.shape[1]]", dtype: T}
    flops: dist_mat.numel
    examples:
      - {given: {dist_mat: "float32[n, m]"}, gives: ["int32[-1, m]", "float32[-1, m]"]}
