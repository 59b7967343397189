format: 1
dialect: onnx

# Ops that onnxruntime adds to the default domain for its devices: copies, and the plugins of TensorRT.
templates:
  pyramid_crop:
    inputs: {boxes: float32, feature_map_0: float32, feature_map_1: float32, feature_map_2: float32, feature_map_3: float32}
    attrs: {plugin_version: str, pooled_size: int}
    require:
      - id: rank
        that: boxes.rank == 3 and all(level.rank == 4 for level in [feature_map_0, feature_map_1, feature_map_2, feature_map_3])
        else: the boxes must be 3-D and each feature map 4-D
    outputs:
      patches:
        shape: "[boxes.shape[0], boxes.shape[1], feature_map_0.shape[1]] + valid_shape([pooled_size, pooled_size])"
        dtype: float32

ops:
  MemcpyFromHost:
    doc: X itself, which onnxruntime copies to a device.
    types: {T: [reals_13, complexes, float8s]}
    inputs:
      X: {type: T, kinds: [tensor, sequence]}
    outputs:
      Y: {like: X}
    compute: {Y: X}
    flops: "0"
    examples:
      - {given: {X: "int64[2] = [n, 3]"}, gives: ["int64[2] = [n, 3]"]}

  MemcpyToHost:
    extends: MemcpyFromHost
    doc: X itself, which onnxruntime copies from a device.
    examples:
      - {given: {X: "float16[n, 3]"}, gives: ["float16[n, 3]"]}

  EfficientNMS_TRT:
    doc: Non-maximum suppression. Each image gives `max_output_boxes` detections, and says how many of them count.
    types: {T: [float16, float32]}
    inputs: {boxes: T, scores: T, anchors: {type: T, optional: true}}
    attrs:
      {background_class: int, box_coding: int, iou_threshold: float, max_output_boxes: int, plugin_version: str,
       score_activation: int, score_threshold: float}
    let:
      shape: "[boxes.shape[0], max_output_boxes]"
    require:
      - id: box-shape
        that: boxes.rank in [3, 4] and boxes.shape[-1] == 4 and scores.rank >= 3 and scores.shape[:2] == boxes.shape[:2]
        else: the boxes {boxes.shape} must be [batch, boxes, ..., 4], and the scores {scores.shape} [batch, boxes, classes]
      - id: positive
        that: max_output_boxes >= 1
        else: max_output_boxes is {max_output_boxes}
    outputs:
      num_detections: {shape: "[boxes.shape[0], 1]", dtype: int32}
      detection_boxes: {shape: "shape + [4]", dtype: T}
      detection_scores: {shape: shape, dtype: T}
      detection_classes: {shape: shape, dtype: int32}
    flops: scores.numel
    examples:
      - given:
          {boxes: "float32[n, 50, 4]", scores: "float32[n, 50, 3]", background_class: -1, box_coding: 0, iou_threshold: 0.5,
           max_output_boxes: 9, plugin_version: "1", score_activation: 0, score_threshold: 0.25}
        gives: ["int32[n, 1]", "float32[n, 9, 4]", "float32[n, 9]", "int32[n, 9]"]

  PyramidROIAlign_TRT:
    extends: pyramid_crop
    doc: A patch for each box, sampled from the feature map that suits its size.
    examples:
      - given:
          {boxes: "float32[n, m, 4]", feature_map_0: "float32[n, 3, 8, 8]", feature_map_1: "float32[n, 3, 4, 4]",
           feature_map_2: "float32[n, 3, 2, 2]", feature_map_3: "float32[n, 3, 1, 1]", plugin_version: "1", pooled_size: 7}
        gives: ["float32[n, m, 3, 7, 7]"]

  MultilevelCropAndResize_TRT:
    extends: pyramid_crop
    doc: As PyramidROIAlign_TRT, for images of a stated size.
    attrs: {image_size: "list[int]"}
    examples:
      - given:
          {boxes: "float32[n, m, 4]", feature_map_0: "float32[n, 3, 8, 8]", feature_map_1: "float32[n, 3, 4, 4]",
           feature_map_2: "float32[n, 3, 2, 2]", feature_map_3: "float32[n, 3, 1, 1]", plugin_version: "1", pooled_size: 7,
           image_size: [3, 32, 32]}
        gives: ["float32[n, m, 3, 7, 7]"]

  DisentangledAttention_TRT:
    doc: DeBERTa's scores, from those of content with content, of content with position and of position with content.
    types: {T: [float16, float32]}
    inputs: {c2c_attention: T, c2p_attention: T, p2c_attention: T}
    attrs: {factor: float, span: int}
    outputs:
      disentangled_attention: {shape: c2c_attention.shape, dtype: T}
    examples:
      - given:
          {c2c_attention: "float16[b, s, s]", c2p_attention: "float16[b, s, 8]", p2c_attention: "float16[b, s, 8]", factor: 0.1,
           span: 4}
        gives: ["float16[b, s, s]"]
