format: 1
dialect: common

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
