format: 1
dialect: onnx

# Ops that read an image between its pixels.
helpers:
  samples_in_bins(low, extent, bins, ratio):
    doc: >-
      For regions of that extent that are cut into bins, the coordinates of each bin's samples as [regions, bins,
      samples], and whether each is in use. With a ratio of 0, a region takes about one for each pixel.
    let:
      width: prim.reshape(extent / bins, [low.numel, 1, 1])
      count: prim.full_like(width, ratio) if ratio > 0 else prim.ceil(width)
      most: ratio if ratio > 0 else max(prim.cast(prim.reduce(count, [0, 1, 2], 'max'), int64).value[0], 1)
      turns: prim.iota(most, low.dtype)
      starts: prim.reshape(low, width.shape) + along_axis(prim.iota(bins, low.dtype), 1, 3) * width
    return: "[starts + (turns + 0.5) * width / prim.maximum(count, 1), turns < count]"

  bin_cover(low, high, bins, size):
    doc: For regions of whole pixels that are cut into bins, whether each bin covers each pixel, as [regions, bins, size].
    let:
      width: prim.reshape(prim.maximum(high - low + 1, 1) / bins, [low.numel, 1, 1])
      edges: along_axis(prim.iota(bins, low.dtype), 1, 3)
      pixels: prim.iota(size, low.dtype) - prim.reshape(low, width.shape)
    return: (pixels >= prim.floor(edges * width)) & (pixels < prim.ceil((edges + 1) * width))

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
      # Below, [batch, offset groups, channels of one, taps * windows].
      laid: "[X.shape[0], offset_group, 1, prod(taps + counts)]"
      shifts: prim.reshape(widened(offset), [X.shape[0], offset_group, prod(taps), space, prod(counts)])
      regular: >-
        [prim.expand(prim.iota_along(taps + counts, at) * spacing[at] - before[at]
                     + prim.iota_along(taps + counts, space + at) * steps[at], taps + counts) for at in range(space)]
      moved: >-
        [taps_around(prim.reshape(prim.narrow(shifts, 3, at, 1), laid) + prim.cast(along_axis(places, 3, 4), shifts.dtype),
                     extents[at], 'linear', 'zeros', False) for at, places in enumerate(regular)]
      read: sum(tapped(prim.reshape(widened(X), laid[:2] + [X.shape[1] // offset_group, prod(extents)]), extents, moved))
      patches: read if mask is None else read * prim.reshape(widened(mask), laid)
      sums: >-
        prim.matmul(prim.reshape(widened(W), [1, group, filters // group, prod(W.shape[1:])]),
                    prim.reshape(patches, [X.shape[0], group, prod(W.shape[1:]), prod(counts)]))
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
      Y: prim.cast(with_channel_bias(prim.reshape(sums, Y.shape), B), T)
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
      corners: equal_parts(widened(rois) * spatial_scale - (0.5 if transform == 'half_pixel' else 0), 4)
      samples: >-
        [samples_in_bins(low, high - low if transform == 'half_pixel' else prim.maximum(high - low, 1), count, sampling_ratio)
         for low, high, count in [[corners[1], corners[3], output_height], [corners[0], corners[2], output_width]]]
      # Below, [channels, regions, bins down, samples down, bins across, samples across, 1].
      down: "[prim.reshape(part, [1] + part.shape + [1, 1, 1]) for part in samples[0]]"
      across: "[prim.reshape(part, [1, regions, 1, 1] + part.shape[1:] + [1]) for part in samples[1]]"
      used: down[1] & across[1]
      inside: (down[0] >= -1) & (down[0] <= X.shape[2]) & (across[0] >= -1) & (across[0] <= X.shape[3])
      taps: >-
        [[[along_axis(from_front_only(batch_indices, X.shape[0]), 1, 7), prim.cast(inside & used, down[0].dtype)]]]
        + [taps_around(prim.minimum(prim.maximum(places, 0), size - 1), size, 'linear', 'border', False)
           for places, size in zip([down[0], across[0]], X.shape[2:])]
      pixels: prim.reshape(prim.swap_axes(widened(X), 0, 1), [X.shape[1], 1, 1, 1, 1, 1, X.shape[0] * prod(X.shape[2:])])
      terms: tapped(pixels, without_axes(X.shape, [1]), taps)
      count: prim.reduce(prim.cast(used, pixels.dtype), [3, 5, 6], 'sum')
      # As in onnxruntime, the greatest is taken among the four weighted corners, and not of their sum.
      greatest: prim.maximum(prim.maximum(terms[0], terms[1]), prim.maximum(terms[2], terms[3]))
      pooled: >-
        prim.reduce(sum(terms), [3, 5, 6], 'sum') / prim.maximum(count, 1) if mode == 'avg'
        else prim.where(count > 0, prim.reduce(prim.where(used, greatest, -inf), [3, 5, 6], 'max'), 0)
    require:
      - use: shaped_as('batch_indices', batch_indices, [regions])
      - use: has_pixels(X)
      - id: sampling-ratio
        that: sampling_ratio >= 0
        else: sampling_ratio is {sampling_ratio}, but must be 0 or more
    data:
      batch_indices: {indexes: "X.shape[0]", min: "0"}
    compute:
      Y: prim.full(Y.shape, 0, T) if regions == 0 else prim.cast(prim.swap_axes(pooled, 0, 1), T)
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
      scaled: widened(prim.narrow(rois, 1, 1, 4)) * spatial_scale
      corners: equal_parts(prim.trunc(scaled + prim.sign(scaled) / 2), 4)
      down: prim.reshape(bin_cover(corners[1], corners[3], bins[0], X.shape[2]), [regions, 1, bins[0], X.shape[2], 1])
      across: prim.reshape(bin_cover(corners[0], corners[2], bins[1], X.shape[3]), [regions, 1, 1, bins[1], X.shape[3]])
      chosen: prim.reshape(prim.take(X, from_front_only(images, X.shape[0]), 0), [regions, X.shape[1], 1] + X.shape[2:])
      rows: prim.reduce(prim.where(down, chosen, -inf), [3], 'max', True)
      filled: prim.reduce(down, [3], 'max') & prim.reduce(across, [4], 'max')
    data:
      rois: {min: "0", below: "1"}
    compute:
      Y: prim.where(filled, prim.reduce(prim.where(across, rows, -inf), [4], 'max'), 0)
    examples:
      - given: {X: "float32[n, 8, h, w]", rois: "float32[r, 5]", pooled_shape: [7, 5]}
        gives: ["float32[r, 8, 7, 5]"]
