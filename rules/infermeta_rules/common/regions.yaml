format: 1
dialect: common

# Pools over regions of x, which is [batch, channels, height, width]. `images` says which image each region lies in.
# `boxes` is [regions, 4]: x1, y1, x2 and y2 in pixels of x. `bins` is the height and the width of a region's result.
helpers:
  rounded_away(x):
    doc: The nearest whole number, where a half goes away from 0.
    return: prim.trunc(x + prim.sign(x) / 2)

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

  aligned_regions(x, images, boxes, bins, ratio, half_pixel, mode):
    doc: The `avg` or the `max` of bilinear samples in each bin. Without half_pixel, a region spans one pixel at least.
    let:
      regions: boxes.shape[0]
      corners: equal_parts(boxes - (0.5 if half_pixel else 0), 4)
      samples: >-
        [samples_in_bins(low, high - low if half_pixel else prim.maximum(high - low, 1), count, ratio)
         for low, high, count in [[corners[1], corners[3], bins[0]], [corners[0], corners[2], bins[1]]]]
      # Below, [channels, regions, bins down, samples down, bins across, samples across, 1].
      down: "[prim.reshape(part, [1] + part.shape + [1, 1, 1]) for part in samples[0]]"
      across: "[prim.reshape(part, [1, regions, 1, 1] + part.shape[1:] + [1]) for part in samples[1]]"
      used: down[1] & across[1]
      inside: (down[0] >= -1) & (down[0] <= x.shape[2]) & (across[0] >= -1) & (across[0] <= x.shape[3])
      taps: >-
        [[[along_axis(images, 1, 7), prim.cast(inside & used, down[0].dtype)]]]
        + [taps_around(prim.minimum(prim.maximum(places, 0), size - 1), size, 'linear', 'border', False)
           for places, size in zip([down[0], across[0]], x.shape[2:])]
      pixels: prim.reshape(prim.swap_axes(x, 0, 1), [x.shape[1], 1, 1, 1, 1, 1, x.shape[0] * prod(x.shape[2:])])
      terms: tapped(pixels, without_axes(x.shape, [1]), taps)
      count: prim.reduce(prim.cast(used, x.dtype), [3, 5, 6], 'sum')
      # As in onnxruntime, the greatest is taken among the four weighted corners, and not of their sum.
      greatest: prim.maximum(prim.maximum(terms[0], terms[1]), prim.maximum(terms[2], terms[3]))
      pooled: >-
        prim.reduce(sum(terms), [3, 5, 6], 'sum') / prim.maximum(count, 1) if mode == 'avg'
        else prim.where(count > 0, prim.reduce(prim.where(used, greatest, -inf), [3, 5, 6], 'max'), 0)
    return: >-
      prim.full([regions, x.shape[1]] + bins, 0, x.dtype) if is_empty([regions] + x.shape[2:])
      else prim.swap_axes(pooled, 0, 1)

  bin_cover(low, high, bins, size):
    doc: For regions of whole pixels that are cut into bins, whether each bin covers each pixel, as [regions, bins, size].
    let:
      width: prim.reshape(prim.maximum(high - low + 1, 1) / bins, [low.numel, 1, 1])
      edges: along_axis(prim.iota(bins, low.dtype), 1, 3)
      pixels: prim.iota(size, low.dtype) - prim.reshape(low, width.shape)
    return: (pixels >= prim.floor(edges * width)) & (pixels < prim.ceil((edges + 1) * width))

  first_greatest(x, covered):
    doc: Of the covered elements on the last axis, the greatest and where it first stands. Of none, it is past the end.
    let:
      best: prim.reduce(prim.where(covered, x, -inf), [-1], 'max', True)
      hit: covered & ((x == best) | prim.isnan(x))
    return: >-
      [prim.reshape(best, best.shape[:-1]), prim.reduce(prim.where(hit, prim.iota(x.shape[-1]), x.shape[-1]), [-1], 'min')]

  region_maxima(x, images, boxes, bins):
    doc: >-
      The greatest pixel of each bin, and its row-major position in the image. The corners are whole numbers. A bin
      outside the image gives 0 and -1.
    let:
      regions: boxes.shape[0]
      shape: "[regions, x.shape[1]] + bins"
      corners: equal_parts(boxes, 4)
      down: prim.reshape(bin_cover(corners[1], corners[3], bins[0], x.shape[2]), [regions, 1, bins[0], 1, x.shape[2]])
      across: prim.reshape(bin_cover(corners[0], corners[2], bins[1], x.shape[3]), [regions, 1, bins[1], 1, x.shape[3]])
      chosen: prim.take(x, images, 0)
      # For each row of each bin across, as [regions, channels, 1, bins across, height].
      of_rows: >-
        [prim.reshape(part, shape[:2] + [1, bins[1], x.shape[2]])
         for part in first_greatest(prim.reshape(prim.stop_gradient(chosen), shape[:2] + [1] + x.shape[2:]), across)]
      row: first_greatest(of_rows[0], down)[1]
      column: prim.gather(of_rows[1], prim.reshape(prim.minimum(row, x.shape[2] - 1), shape + [1]), 4)
      filled: (row < x.shape[2]) & (prim.reshape(column, shape) < x.shape[3])
      places: prim.where(filled, row * x.shape[3] + prim.reshape(column, shape), -1)
      pixels: prim.gather(prim.reshape(chosen, shape[:2] + [1, prod(x.shape[2:])]), places, 3)
    return: >-
      [prim.full(shape, 0, x.dtype), prim.full(shape, -1, int64)] if is_empty(x.shape[2:])
      else [prim.where(filled, pixels, 0), places]
