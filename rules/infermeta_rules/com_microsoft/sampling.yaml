format: 1
dialect: com_microsoft

helpers:
  crop_coordinates(low, high, size, count):
    doc: For regions of [regions, 1], so many pixel coordinates from one end to the other. A single one is in the middle.
    let:
      at: prim.cast(prim.iota(count), low.dtype)
      spaced: low * (size - 1) + at * ((high - low) * (size - 1) / max(count - 1, 1))
    # The last is not left to rounding, which could put it outside the image.
    return: prim.where(at < count - 1, spaced, prim.where(at > 0, high, (low + high) / 2) * (size - 1))

ops:
  GridSample:
    extends: common.grid_sampling
    doc: ONNX's GridSample at opset 16.
    types: {T1: ieee_floats}
    inputs: {grid: null, Grid: {type: T1, as: grid}}
    examples:
      - {given: {X: "float32[n, 3, h, w]", Grid: "float32[n, a, b, 2]"}, gives: ["float32[n, 3, a, b]"]}

  CropAndResize:
    doc: >-
      Regions of images, each as [y1, x1, y2, x2] in shares of the image, resampled to one size. A point outside its image
      gives `extrapolation_value`.
    types: {T1: ieee_floats}
    inputs: {X: T1, rois: T1, batch_indices: int32}
    attrs:
      crop_size: {type: "list[int]", operand: int32}
      extrapolation_value: {type: float, default: 0.0}
      mode: {type: str, default: bilinear, choices: [bilinear, nearest]}
    operands: [X, rois, batch_indices, crop_size]
    let:
      regions: rois.shape[0]
      sizes: X.shape[2:]
      ends: equal_parts(widened(rois), 4)
      points: >-
        [prim.reshape(crop_coordinates(ends[at], ends[at + 2], sizes[at], crop_size[at]),
                      with_size([regions, 1, 1, 1], at + 2, crop_size[at])) for at in range(2)]
      inside: "[(point >= 0) & (point <= size - 1) for point, size in zip(points, sizes)]"
      taps: >-
        [taps_around(prim.floor(point + 0.5) if mode == 'nearest' else point, size, mode, 'border', False)
         for point, size in zip(points, sizes)]
      pixels: >-
        prim.reshape(prim.take(widened(X), counted_from_front(batch_indices, X.shape[0]), 0), [regions, X.shape[1], 1, prod(sizes)])
    require:
      - id: rank
        that: X.rank == 4 and rois.rank == 2 and rois.shape[1] == 4
        else: X must be 4-D and rois [regions, 4], not {X.shape} and {rois.shape}
      - use: shaped_as('batch_indices', batch_indices, [regions])
      - id: positive
        that: len(crop_size) == 2 and min(crop_size) >= 1
        else: the result needs a height and a width of 1 or more, not {crop_size}
      - use: has_pixels(X)
      - use: indexable(X, 0, batch_indices)
    data:
      rois: {min: "-0.25", max: "1.25"}
      batch_indices: {indexes: "X.shape[0]", min: "0"}
    outputs:
      Y: {shape: "[regions, X.shape[1]] + crop_size", dtype: T1}
    compute:
      Y: prim.cast(prim.where(inside[0] & inside[1], sum(tapped(pixels, sizes, taps)), extrapolation_value), T1)
    examples:
      - given: {X: "float32[2, 3, h, w]", rois: "float32[n, 4]", batch_indices: "int32[n]", crop_size: [5, 7]}
        gives: ["float32[n, 3, 5, 7]"]
      - {given: {X: "float32[2, 3, 4, 4]", rois: "float32[1, 5]", batch_indices: "int32[1]", crop_size: [5, 7]}, breaks: rank}
      - {given: {X: "float32[2, 3, 4, 4]", rois: "float32[1, 4]", batch_indices: "int32[1]", crop_size: [5, 0]}, breaks: positive}
