format: 1
dialect: common

# A tap is a pair of tensors: positions on one axis, and their weights.
helpers:
  unit_coordinates(size, align_corners, dtype):
    doc: The centres of the pixels on an axis that runs from -1 to 1.
    return: prim.iota(size, dtype) * 2 / max(size - 1, 1) - 1 if align_corners else (prim.iota(size, dtype) * 2 + 1) / size - 1

  clamped_index(places, size):
    doc: Whole floats as positions on an axis. One that lies outside it goes to the nearer end.
    return: prim.minimum(prim.maximum(prim.cast(places, int64), 0), size - 1)

  tap_weight(distance, cubic, a):
    doc: What an element counts for at a distance, under the linear filter or Keys' cubic one.
    let:
      d: prim.abs(distance)
    return: >-
      prim.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, prim.where(d < 2, a * (((d - 5) * d + 8) * d - 4), 0))
      if cubic else prim.maximum(1 - d, 0)

  filter_taps(coordinates, mode):
    doc: What the `nearest`, `cubic` or linear filter reads on an endless axis, as pairs of a whole float and a weight.
    let:
      low: prim.floor(coordinates)
      # Unlike a distance, this has no kink at a whole coordinate, where the gradient would be lost.
      fraction: coordinates - low
    return: >-
      [[prim.round(coordinates), prim.full_like(coordinates, 1)]] if mode == 'nearest'
      else [[low + offset, tap_weight(fraction - offset, True, -0.75)] for offset in range(-1, 3)] if mode == 'cubic'
      else [[low, 1 - fraction], [low + 1, fraction]]

  mirrored_index(places, size, align_corners):
    doc: Whole floats as positions on an axis that is mirrored at its outer pixels' centres, or else at their edges.
    let:
      period: max(2 * size - 2, 1) if align_corners else 2 * size
      phase: prim.cast(places, int64) % period
    return: prim.minimum(phase, period - phase - (0 if align_corners else 1))

  taps_around(coordinates, size, mode, outside, align_corners):
    doc: The taps that interpolate along one axis. `outside` says what lies beyond it.
    return: >-
      [[mirrored_index(place, size, align_corners) if outside == 'reflection' else clamped_index(place, size),
        prim.where((place < 0) | (place >= size), 0, weight) if outside == 'zeros' else weight]
       for place, weight in filter_taps(coordinates, mode)]

  tapped(x, sizes, taps):
    doc: >-
      The weighted elements of x, one tensor for each choice of a tap on every axis. The last axis of x holds the
      axes of those sizes; its others broadcast with those of the taps.
    return: >-
      [prim.gather(x, sum(taps[at][pick][0] * prod(sizes[at + 1:]) for at, pick in enumerate(picks)), x.rank - 1)
       * prim.cast(prod(taps[at][pick][1] for at, pick in enumerate(picks)), x.dtype)
       for picks in positions([len(choices) for choices in taps])]

  has_pixels(x):
    require:
      - id: empty-space
        that: not is_empty(x.shape[2:])
        else: an image of {x.shape} has no pixel to sample

templates:
  grid_sampling:
    inputs: {X: T1, grid: T2}
    attrs:
      align_corners: {type: bool, default: false}
      mode: {type: str, default: bilinear, choices: [bilinear, nearest, bicubic]}
      padding_mode: {type: str, default: zeros, choices: [zeros, border, reflection]}
    let:
      sizes: X.shape[2:]
      pixels: prim.reshape(interpolable(runnable_tensor(X)), X.shape[:2] + [prod(sizes)])
      points: prim.reshape(widened(grid), [X.shape[0], 1, prod(grid.shape[1:-1]), len(sizes)])
      units: "[prim.reshape(part, points.shape[:3]) + 1 for part in reversed(equal_parts(points, len(sizes)))]"
      taps: >-
        [taps_around(unit / 2 * (size - 1) if align_corners else (unit * size - 1) / 2, size,
                     'cubic' if mode == 'bicubic' else mode, padding_mode, align_corners) for unit, size in zip(units, sizes)]
    require:
      - id: rank
        that: X.rank == 4 and grid.rank == 4
        else: X and the grid must be 4-D, not {X.shape} and {grid.shape}
      - use: shaped_as('the grid', grid, [X.shape[0]] + grid.shape[1:-1] + [X.rank - 2])
      - use: has_pixels(X)
    outputs:
      Y: {shape: "[X.shape[0], X.shape[1]] + grid.shape[1:-1]", dtype: T1}
    compute:
      Y: prim.cast(prim.reshape(sum(tapped(pixels, sizes, taps)), Y.shape), T1)
