format: 1
dialect: onnx

templates:
  unwindowing:
    extends: windowed
    attrs: {auto_pad: null}
    let:
      auto_pad: "'NOTSET'"
      space: len(taps)

ops:
  MaxUnpool:
    extends: unwindowing
    doc: Zeros, with each element of X at the place that I gives among all elements of the result.
    since: 9
    inputs: {X: T, I: int64}
    attrs:
      kernel_shape: {type: "list[int]", as: taps}
      output_shape: {type: "list[int]", default: null, operand: int64}
    operands: [X, I, output_shape]
    let:
      spacing: "[1] * space"
      result_shape: >-
        valid_shape(output_shape if output_shape is not None else [X.shape[0], X.shape[1]]
                    + [(size - 1) * step + width - low - high for size, step, width, low, high in zip(extents, steps, taps, before, after)])
      count: prod(result_shape)
    require:
      - use: shaped_as('I', I, X.shape)
      - id: output-shape
        that: len(result_shape) == X.rank
        else: output_shape is {output_shape}, but X has {X.rank} axes
      - use: indexable(tensor([count], T), 0, I)
    data:
      I: {indexes: count, min: "0"}
    outputs:
      output: {shape: result_shape, dtype: T}
    compute:
      output: >-
        prim.reshape(prim.scatter(prim.full([count], 0, T), prim.reshape(from_front_only(I, count), [I.numel]),
                                  prim.reshape(X, [X.numel]), 0), output.shape)
    examples:
      - given: {X: "float32[n, 3, w]", I: "int64[n, 3, w]", kernel_shape: [2], strides: [2]}
        gives: ["float32[n, 3, 2 * w]"]
      - {given: {X: "float32[1, 3, 4]", I: "int64[1, 3, 4]", kernel_shape: [2], output_shape: [9]}, breaks: output-shape}

  Col2Im:
    extends: unwindowing
    doc: Adds up blocks, given as [batch, channels * taps, blocks], at the places of an image's sliding windows.
    since: 18
    types: {T: tensors_13}
    inputs: {input: T}
    attrs:
      image_shape: {type: "list[int]", operand: int64, ranks: [1], as: extents}
      block_shape: {type: "list[int]", operand: int64, ranks: [1], as: taps}
      dilations: {type: "list[int]", default: null}
    operands: [input, image_shape, block_shape]
    let:
      extents: null
      counts: window_counts(extents, taps, steps, spacing, before, after)
      channels: input.shape[1] // prod(taps)
      area: prod(extents)
      # What falls on the padding lands in one spare place at the end.
      windows: prim.windows(prim.reshape(prim.iota(area), [1, 1] + extents), area, steps, spacing, before, after, taps)
      places: along_axis(prim.swap_axes(prim.reshape(windows, [prod(counts), prod(taps)])), 2, 3)
      blocks: prim.reshape(widened(computable_tensor(input)), [input.shape[0], channels, places.numel])
      sums: prim.scatter(prim.full([input.shape[0], channels, area + 1], 0, blocks.dtype), places, blocks, 2, 'sum')
    require:
      - id: rank
        that: input.rank == 3 and len(valid_shape(extents)) == space >= 1
        else: the input must be 3-D, and the image and a block have one rank, not {input.shape}, {extents} and {taps}
      - id: block-size
        that: input.shape[1] % prod(taps) == 0
        else: "{input.shape[1]} rows are no whole number of blocks of {taps}"
      - id: block-count
        that: input.shape[2] == prod(counts)
        else: the input has {input.shape[2]} blocks, but the image has {prod(counts)} windows
    outputs:
      output: {shape: "[input.shape[0], channels] + extents", dtype: T}
    compute:
      output: prim.cast(prim.reshape(prim.narrow(sums, 2, 0, area), output.shape), T)
    examples:
      - given: {input: "float32[n, 12, 9]", image_shape: [4, 4], block_shape: [2, 2]}
        gives: ["float32[n, 3, 4, 4]"]
      - {given: {input: "float32[12, 9]", image_shape: [4, 4], block_shape: [2, 2]}, breaks: rank}
      - {given: {input: "float32[1, 10, 9]", image_shape: [4, 4], block_shape: [2, 2]}, breaks: block-size}
      - {given: {input: "float32[1, 12, 8]", image_shape: [4, 4], block_shape: [2, 2]}, breaks: block-count}

  NonMaxSuppression:
    doc: >-
      For each image and class, takes boxes by falling score, and passes over those that overlap a taken one too much.
      Each row of the result is an image, a class and a box.
    since: 10
    inputs: {boxes: float32, scores: float32}
    attrs:
      max_output_boxes_per_class: {type: int, default: 0, operand: int64}
      iou_threshold: {type: float, default: 0.0, operand: float32}
      score_threshold: {type: float, default: null, operand: float32}
      center_point_box: {type: int, default: 0, choices: [0, 1]}
    operands: [boxes, scores, max_output_boxes_per_class, iou_threshold, score_threshold]
    let:
      most: min(max(max_output_boxes_per_class, 0), scores.shape[2])
      halves: equal_parts(prim.reshape(boxes, [boxes.shape[0], 1] + boxes.shape[1:]), 2)
      ends: box_around(halves[0], halves[1]) if center_point_box == 1 else halves
      chosen: >-
        unsuppressed([prim.minimum(ends[0], ends[1]), prim.maximum(ends[0], ends[1])], scores,
                     scores > (-inf if score_threshold is None else score_threshold), most, iou_threshold, 1, 0)
      rows: >-
        stacked_along([prim.reshape(prim.expand(column, chosen.shape), [chosen.numel])
                 for column in [prim.iota_along(chosen.shape, 0), prim.iota_along(chosen.shape, 1), chosen]], 1)
    require:
      - id: rank
        that: scores.rank == 3
        else: the scores must be [batch, classes, boxes], not {scores.shape}
      - use: shaped_as('boxes', boxes, [scores.shape[0], scores.shape[2], 4])
      - id: iou-threshold
        that: 0 <= iou_threshold <= 1
        else: iou_threshold is {iou_threshold}, but must lie between 0 and 1
    sizes:
      selected: {max: "scores.shape[0] * scores.shape[1] * most", from: count_true(chosen >= 0)}
    outputs:
      selected_indices: {shape: "[selected, 3]", dtype: int64}
    compute:
      selected_indices: prim.take(rows, prim.true_positions(chosen >= 0), 0)
    examples:
      - given: {boxes: "float32[n, m, 4]", scores: "float32[n, 80, m]", max_output_boxes_per_class: 10}
        gives: ["int64[-1, 3]"]
      - {given: {boxes: "float32[1, 6, 4]", scores: "float32[1, 6]"}, breaks: rank}
      - {given: {boxes: "float32[1, 6, 4]", scores: "float32[1, 2, 5]"}, breaks: operand-shape}
      - {given: {boxes: "float32[1, 6, 4]", scores: "float32[1, 2, 6]", iou_threshold: 1.5}, breaks: iou-threshold}

  ImageDecoder:
    doc: The pixels of an image file, as [height, width, channels].
    since: 20
    inputs: {encoded_stream: uint8}
    attrs:
      pixel_format: {type: str, default: RGB, choices: [RGB, BGR, Grayscale]}
    require:
      - id: rank
        that: encoded_stream.rank == 1
        else: the file's bytes must be 1-D, not {encoded_stream.shape}
    sizes: {height: {min: "0"}, width: {min: "0"}}
    outputs:
      image: {shape: "[height, width, 1 if pixel_format == 'Grayscale' else 3]", dtype: uint8}
    examples:
      - given: {encoded_stream: "uint8[n]"}
        gives: ["uint8[-1, -1, 3]"]
      - {given: {encoded_stream: "uint8[2, 8]"}, breaks: rank}
