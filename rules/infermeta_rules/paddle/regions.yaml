format: 1
dialect: paddle

# Pools over the part of an image under each box. The boxes are rows of x1, y1, x2 and y2, image after image.
helpers:
  touched_pixels(low, high, bins, size):
    doc: For regions that are cut into bins, whether each bin touches each pixel, as [regions, bins, size].
    let:
      start: prim.reshape(low, [low.numel, 1, 1])
      width: prim.maximum(prim.reshape(high, start.shape) - start, 0.1) / bins
      edges: along_axis(prim.iota(bins, low.dtype), 1, 3)
      pixels: prim.iota(size, low.dtype)
    return: (pixels >= prim.floor(edges * width + start)) & (pixels < prim.ceil((edges + 1) * width + start))

  images_of_boxes(boxes_num, total):
    return: owners_of(boxes_num, total) if boxes_num is not None else unsupported('boxes without their count for each image')

templates:
  region_pooling:
    types: {T: floats}
    inputs:
      x: T
      boxes: T
      boxes_num: {type: int32, optional: true}
    attrs:
      pooled_height: {type: int, default: 1}
      pooled_width: {type: int, default: 1}
    let:
      dims: image_shape(x, 2, 'NCHW')
      bins: "[pooled_height, pooled_width]"
      regions: boxes.shape[0]
      images: images_of_boxes(boxes_num, regions)
      scale: stored(spatial_scale, float32)
    require:
      - use: dims
      - use: window_settings(2, [bins], [])
      - id: boxes
        that: boxes.shape[1:] == [4] and (boxes_num is None or boxes_num.shape == dims[:1])
        else: the boxes must be [N, 4], with a count for each of the {dims[0]} images
      - use: indexable(x, 0, boxes)
      - id: spatial-scale
        that: spatial_scale > 0
        else: spatial_scale is {spatial_scale}, but must be above 0
    data:
      boxes_num: {adds_up_to: regions}
    outputs:
      out: {shape: "[regions, dims[1]] + bins", dtype: T}

ops:
  roi_align:
    extends: region_pooling
    doc: >-
      Cuts each region into bins, and takes the mean of bilinear samples in each. With a sampling_ratio below 1, there
      is about one for each pixel.
    inputs:
      boxes_num: {type: indices, optional: true}
    attrs:
      spatial_scale: {type: float, default: 1}
      sampling_ratio: {type: int, default: -1}
      aligned: {type: bool, default: false}
    compute:
      out: prim.cast(aligned_regions(widened(x), images, widened(boxes) * scale, bins, sampling_ratio, aligned, 'avg'), T)
    examples:
      - given: {x: "float32[n, 8, h, w]", boxes: "float32[r, 4]", boxes_num: "int32[n]", pooled_height: 7, pooled_width: 7}
        gives: ["float32[r, 8, 7, 7]"]
      - {given: {x: "float32[1, 8, 4, 4]", boxes: "float32[2, 5]"}, breaks: boxes}
      - {given: {x: "float32[1, 8, 4, 4]", boxes: "float32[2, 4]", spatial_scale: 0}, breaks: spatial-scale}

  roi_pool:
    extends: region_pooling
    doc: >-
      Cuts each region into bins of whole pixels, and gives the greatest of each and its row-major position in the
      image. A bin outside the image gives 0 and -1.
    attrs:
      spatial_scale: {type: float, default: 1}
    let:
      # Paddle cuts the bins in float32, whatever the boxes are.
      found: region_maxima(x, images, prim.cast(rounded_away(widened(boxes) * scale), float32), bins)
    outputs:
      arg_max: {shape: out.shape, dtype: int64}
    compute:
      out: found[0]
      arg_max: found[1]
    examples:
      - given: {x: "float32[n, 3, h, w]", boxes: "float32[r, 4]", boxes_num: "int32[n]", pooled_height: 2}
        gives: ["float32[r, 3, 2, 1]", "int64[r, 3, 2, 1]"]

  psroi_pool:
    extends: region_pooling
    doc: Cuts each region into bins, and takes the mean of each from channels of its own.
    attrs:
      output_channels: {type: int, default: 1}
      spatial_scale: {type: float, default: 1}
    let:
      corners: equal_parts(rounded_away(widened(boxes)), 4)
      down: touched_pixels(corners[1] * scale, (corners[3] + 1) * scale, pooled_height, dims[2])
      across: touched_pixels(corners[0] * scale, (corners[2] + 1) * scale, pooled_width, dims[3])
      # Below, [regions, output channels, bins down, bins across, height, width].
      touched: >-
        prim.reshape(down, [regions, 1, pooled_height, 1, dims[2], 1]) & prim.reshape(across, [regions, 1, 1, pooled_width, 1, dims[3]])
      chosen: prim.take(prim.reshape(widened(x), [dims[0], output_channels] + bins + dims[2:]), images, 0)
      count: prim.reduce(prim.cast(touched, chosen.dtype), [4, 5], 'sum')
    require:
      - id: channels
        that: output_channels >= 2 and dims[1] == output_channels * prod(bins)
        else: the {dims[1]} channels must be {output_channels}, which is 2 or more, for each of the {bins} bins
    outputs:
      out: {shape: "[regions, output_channels] + bins", dtype: T}
    compute:
      out: prim.cast(prim.reduce(prim.where(touched, chosen, 0), [4, 5], 'sum') / prim.maximum(count, 1), T)
    examples:
      - given: {x: "float32[n, 4, h, w]", boxes: "float32[r, 4]", boxes_num: "int32[n]", pooled_height: 2, output_channels: 2}
        gives: ["float32[r, 2, 2, 1]"]
      - {given: {x: "float32[1, 3, 4, 4]", boxes: "float32[2, 4]", output_channels: 2}, breaks: channels}

  distribute_fpn_proposals:
    doc: >-
      Deals boxes to the levels of a feature pyramid by their size. It also gives each level's count for each image,
      and where each box stands once the levels are joined.
    types: {T: [float32, float64]}
    inputs:
      fpn_rois: T
      rois_num: {type: indices, optional: true}
    attrs: {min_level: int, max_level: int, refer_level: int, refer_scale: int, pixel_offset: bool}
    let:
      total: fpn_rois.shape[0]
      extent: prim.sqrt(box_area(equal_parts(fpn_rois, 2), int(pixel_offset)))
      fitting: prim.floor(prim.log(extent / refer_scale + 1e-6) / log(2) + refer_level)
      levels: prim.cast(clipped(fitting, min_level, max_level), int64)
      members: "[levels == level for level in range(min_level, max_level + 1)]"
      images: images_of_boxes(rois_num, total)
      batch: unknown if rois_num is None else rois_num.numel
    require:
      - id: boxes
        that: fpn_rois.shape[1:] == [4]
        else: the boxes must be [N, 4], not {fpn_rois.shape}
      - id: levels
        that: min_level <= max_level
        else: there is no level from {min_level} to {max_level}
      - id: no-images
        when: rois_num is not None
        that: batch > 0 or total == 0
        else: there are {total} boxes, but no image
    data:
      rois_num: {adds_up_to: total}
    sizes:
      dealt: {length: max_level - min_level + 1, max: total, from: "[count_true(member) for member in members]"}
    outputs:
      multi_fpn_rois: {for: size in dealt, shape: "[size, 4]", dtype: T}
      multi_level_rois_num: {for: size in dealt, shape: "[batch]", dtype: int32}
      restore_index: {shape: "[total, 1]", dtype: int32}
    compute:
      multi_fpn_rois: "[prim.take(fpn_rois, prim.true_positions(member), 0) for member in members]"
      multi_level_rois_num: >-
        [prim.scatter(prim.full([0 if rois_num is None else batch], 0, int32), images, prim.cast(member, int32), 0, 'sum')
         for member in members]
      restore_index: prim.cast(prim.reshape(prim.argsort(prim.argsort(levels, 0), 0), [total, 1]), int32)
    examples:
      - given: {fpn_rois: "float32[r, 4]", rois_num: "int32[n]", min_level: 2, max_level: 3, refer_level: 3, refer_scale: 2, pixel_offset: true}
        gives: ["float32[-1, 4]", "float32[-1, 4]", "int32[n]", "int32[n]", "int32[r, 1]"]
      - given: {fpn_rois: "float32[4]", min_level: 2, max_level: 3, refer_level: 4, refer_scale: 224, pixel_offset: true}
        breaks: boxes
      - given: {fpn_rois: "float32[1, 4]", min_level: 3, max_level: 2, refer_level: 4, refer_scale: 224, pixel_offset: true}
        breaks: levels
