format: 1
dialect: onnx

# Ops that read an image between its pixels.
templates:
  region_pool:
    extends: floats_22
    inputs: {X: T, rois: T}
    attrs:
      spatial_scale: {type: float, default: 1.0}
    let:
      regions: rois.shape[0]
    require:
      - id: rank
        that: X.rank == 4 and rois.rank == 2 and rois.shape[1] == columns
        else: X must be 4-D and rois [regions, {columns}], not {X.shape} and {rois.shape}
      - id: positive
        that: len(bins) == 2 and min(bins) >= 1
        else: the result needs a height and a width of 1 or more, not {bins}
      - use: indexable(X, 0, rois)
    outputs:
      Y: {shape: "[regions, X.shape[1]] + bins", dtype: T}

ops:
  GridSample:
    extends: common.grid_sampling
    doc: X at the points of a grid, whose last axis holds coordinates from -1 to 1, for the last axis of X first.
    since: 16
    types: {T1: tensors_1, T2: ieee_floats}
    variants:
      - since: 20
        attrs: {mode: {type: str, default: linear, choices: [linear, nearest, cubic]}}
        require:
          - id: rank
            that: X.rank >= 3 and grid.rank == X.rank
            else: X and the grid must have one rank, of 3 or more, not {X.shape} and {grid.shape}
      - {since: 22, types: {T1: tensors_13, T2: floats}}
    examples:
      - given: {X: "float32[n, 3, h, w]", grid: "float32[n, a, b, 2]"}
        gives: ["float32[n, 3, a, b]"]
      - {given: {X: "float32[1, 3, 4, 4]", grid: "float32[1, 5, 2]"}, breaks: rank}
      - {given: {X: "float32[1, 3, 4, 4]", grid: "float32[1, 5, 5, 3]"}, breaks: operand-shape}
      - {given: {X: "float32[1, 3, 0, 4]", grid: "float32[1, 5, 5, 2]"}, breaks: empty-space}

  AffineGrid:
    doc: The grid, for GridSample, onto which each matrix of theta maps the pixels of an image of that size.
    since: 20
    types: {T1: floats}
    inputs: {theta: T1}
    attrs:
      size: {type: "list[int]", operand: int64}
      align_corners: {type: bool, default: false}
    operands: [theta, size]
    let:
      space: len(size) - 2
      columns: "[prim.reshape(part, [size[0]] + [1] * space + [space]) for part in equal_parts(widened(theta), space + 1)]"
      units: >-
        [along_axis(unit_coordinates(size[at + 1], align_corners, widened(theta).dtype), at, space + 2)
         for at in range(space, 0, -1)]
    require:
      - id: size
        that: len(valid_shape(size)) in [4, 5]
        else: the size must be that of a batch of 2-D or 3-D images, not {size}
      - use: shaped_as('theta', theta, [size[0], space, space + 1])
    outputs:
      grid: {shape: "[theta.shape[0]] + size[2:] + [space]", dtype: T1}
    compute:
      grid: prim.cast(sum(unit * column for unit, column in zip(units, columns)) + columns[-1], T1)
    examples:
      - given: {theta: "float32[n, 2, 3]", size: [n, 3, h, w]}
        gives: ["float32[n, h, w, 2]"]
      - {given: {theta: "float32[1, 1, 2]", size: [1, 3, 8]}, breaks: size}
      - {given: {theta: "float32[1, 3, 4]", size: [1, 3, 8, 8]}, breaks: operand-shape}

  DeformConv:
    extends: filtering
    doc: Conv in which each tap of each window is moved by an offset, read by linear interpolation, and scaled by a mask.
    since: 19
    inputs: {X: T, W: T, offset: T, B: {type: T, optional: true}, mask: {type: T, optional: true}}
    attrs:
      auto_pad: null
      offset_group: {type: int, default: 1}
    let:
      auto_pad: "'NOTSET'"
      sums: deformably_filtered(X, W, offset, mask, counts, steps, spacing, before, offset_group, group)
    drop: [two-paddings]
    require:
      - id: offset-groups
        that: offset_group >= 1 and X.shape[1] % offset_group == 0
        else: "{X.shape[1]} channels cannot be dealt to {offset_group} groups of offsets"
      - use: has_pixels(X)
      - use: shaped_as('the offset', offset, [X.shape[0], offset_group * prod(taps) * space] + counts)
      - use: shaped_as('the mask', mask, [X.shape[0], offset_group * prod(taps)] + counts)
    outputs:
      Y: {shape: result_shape, dtype: T}
    compute:
      Y: prim.cast(with_channel_bias(sums, B), T)
    flops: 2 * Y.numel * prod(W.shape[1:])
    examples:
      - given: {X: "float32[n, 4, 5, 5]", W: "float32[6, 4, 2, 2]", offset: "float32[n, 8, 4, 4]", mask: "float32[n, 4, 4, 4]"}
        gives: ["float32[n, 6, 4, 4]"]
      - {given: {X: "float32[1, 4, 5]", W: "float32[6, 4, 2]", offset: "float32[1, 6, 4]", offset_group: 3}, breaks: offset-groups}
      - {given: {X: "float32[1, 4, 5]", W: "float32[6, 4, 2]", offset: "float32[1, 2, 5]"}, breaks: operand-shape}

  RoiAlign:
    extends: region_pool
    doc: Cuts each region, given as x1, y1, x2, y2, into bins, and pools bilinear samples in each.
    since: 10
    inputs: {batch_indices: int64}
    attrs:
      mode: {type: str, default: avg, choices: [avg, max]}
      output_height: {type: int, default: 1}
      output_width: {type: int, default: 1}
      sampling_ratio: {type: int, default: 0}
    let:
      transform: "'output_half_pixel'"
      columns: "4"
      bins: "[output_height, output_width]"
      pooled: >-
        aligned_regions(widened(X), from_front_only(batch_indices, X.shape[0]), widened(rois) * spatial_scale, bins,
                        sampling_ratio, transform == 'half_pixel', mode)
    require:
      - use: shaped_as('batch_indices', batch_indices, [regions])
      - use: has_pixels(X)
      - id: sampling-ratio
        that: sampling_ratio >= 0
        else: sampling_ratio is {sampling_ratio}, but must be 0 or more
    data:
      batch_indices: {indexes: "X.shape[0]", min: "0"}
    compute:
      Y: prim.cast(pooled, T)
    variants:
      - since: 16
        attrs:
          coordinate_transformation_mode: {type: str, as: transform, default: half_pixel, choices: [half_pixel, output_half_pixel]}
        let: {transform: null}
    examples:
      - given: {X: "float32[n, 8, h, w]", rois: "float32[r, 4]", batch_indices: "int64[r]", output_height: 7, output_width: 5}
        gives: ["float32[r, 8, 7, 5]"]
      - {given: {X: "float32[1, 8, 9, 9]", rois: "float32[2, 5]", batch_indices: "int64[2]"}, breaks: rank}
      - {given: {X: "float32[1, 8, 9, 9]", rois: "float32[2, 4]", batch_indices: "int64[2]", output_width: 0}, breaks: positive}
      - given: {X: "float32[1, 8, 9, 9]", rois: "float32[2, 4]", batch_indices: "int64[2]", sampling_ratio: -1}
        breaks: sampling-ratio

  MaxRoiPool:
    extends: region_pool
    doc: Cuts each region, given as image, x1, y1, x2, y2, into bins of whole pixels, and takes the greatest of each.
    attrs:
      pooled_shape: {type: "list[int]", as: bins}
    let:
      columns: "5"
      images: prim.cast(prim.reshape(prim.narrow(rois, 1, 0, 1), [regions]), int64)
      boxes: rounded_away(widened(prim.narrow(rois, 1, 1, 4)) * spatial_scale)
    data:
      rois: {min: "0", below: "1"}
    compute:
      Y: region_maxima(X, from_front_only(images, X.shape[0]), boxes, bins)[0]
    examples:
      - given: {X: "float32[n, 8, h, w]", rois: "float32[r, 5]", pooled_shape: [7, 5]}
        gives: ["float32[r, 8, 7, 5]"]
