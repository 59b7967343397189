format: 1
dialect: paddle

helpers:
  grid_position(coordinate, size, padding_mode, align_corners):
    doc: A coordinate from -1 to 1 as a position on an axis.
    let:
      span: size - 1 if align_corners else size
      edge: 0 if align_corners else 0.5
      along: (coordinate + 1) / 2 * span
      mirrored: span - prim.abs(along % max(2 * span, 1) - span)
      place: (mirrored if padding_mode == 'reflection' else along) - edge
    return: place if padding_mode == 'zeros' else prim.minimum(prim.maximum(place, 0), size - 1)

  grid_taps(place, size, mode):
    doc: The elements that a position reads, each as its index and its weight. One outside the axis weighs nothing.
    return: >-
      [[clamped_index(tap, size), prim.cast((tap >= 0) & (tap < size), place.dtype) * weight]
       for tap, weight in filter_taps(place, 'nearest' if mode == 'nearest' else 'linear')]

ops:
  grid_sample:
    doc: Samples each image at the points of its grid, whose coordinates go from -1 to 1 and name the last axis first.
    types: {T: floats}
    inputs: {x: T, grid: T}
    attrs:
      mode: {type: str, default: bilinear, choices: [bilinear, nearest]}
      padding_mode: {type: str, default: zeros, choices: [zeros, border, reflection]}
      align_corners: {type: bool, default: true}
    let:
      sizes: x.shape[2:]
      points: "[x.shape[0], 1, prod(grid.shape[1:-1])]"
      taps: >-
        [grid_taps(grid_position(prim.reshape(prim.narrow(grid, -1, len(sizes) - 1 - at, 1), points), size, padding_mode, align_corners),
                   size, mode) for at, size in enumerate(sizes)]
      corners: "[[taps[at][side] for at, side in enumerate(sides)] for sides in positions([len(axis) for axis in taps])]"
      flat: flat_images(x)
      terms: >-
        [prim.gather(flat, sum([tap[0] * prod(sizes[at + 1:]) for at, tap in enumerate(taken)]), 2) * prod([tap[1] for tap in taken])
         for taken in corners]
    require:
      - id: ranks
        that: 4 <= x.rank <= 5 and grid.rank == x.rank
        else: "{x} and {grid} must both have a rank of 4, or of 5"
      - id: grid-shape
        that: grid.shape[0] == x.shape[0] and grid.shape[-1] == len(sizes)
        else: the grid {grid.shape} must have a batch of {x.shape[0]}, and {len(sizes)} coordinates for each point
      - id: empty-image
        that: not is_empty(sizes)
        else: an image of {sizes} has nothing to sample
    outputs:
      out: {shape: "x.shape[:2] + grid.shape[1:-1]", dtype: T}
    compute:
      out: prim.reshape(sum(terms), out.shape)
    examples:
      - given: {x: "float32[n, 3, h, w]", grid: "float32[n, 5, 6, 2]"}
        gives: ["float32[n, 3, 5, 6]"]
      - given: {x: "float32[1, 3, 4]", grid: "float32[1, 5, 1]"}
        breaks: ranks
      - given: {x: "float32[1, 3, 4, 4]", grid: "float32[1, 5, 6, 3]"}
        breaks: grid-shape
      - given: {x: "float32[1, 3, 0, 4]", grid: "float32[1, 5, 6, 2]"}
        breaks: empty-image

  affine_grid:
    doc: The grid with which grid_sample gives a result of output_shape, under a batch of affine maps.
    types: {T: floats}
    inputs: {input: T}
    attrs:
      output_shape: list[int]
      align_corners: {type: bool, default: true}
    operands: [input, output_shape]
    let:
      sizes: valid_shape(output_shape[2:])
      space: len(sizes)
      planes: >-
        [prim.expand(along_axis(unit_coordinates(size, align_corners, float64), at, space), sizes) for at, size in enumerate(sizes)]
      points: prim.cast(stacked_along(reversed(planes) + [prim.full(sizes, 1, float64)], space), T)
    require:
      - id: map-shape
        that: 2 <= space <= 3 and input.shape[1:] == [space, space + 1]
        else: maps of {input.shape} do not fit a result of {output_shape}
    outputs:
      output: {shape: "[input.shape[0]] + sizes + [space]", dtype: T}
    compute:
      output: prim.reshape(prim.matmul(prim.reshape(points, [1, prod(sizes), space + 1]), prim.swap_axes(input)), output.shape)
    examples:
      - given: {input: "float32[n, 2, 3]", output_shape: [n, 3, 5, 6]}
        gives: ["float32[n, 5, 6, 2]"]
      - given: {input: "float32[1, 3, 3]", output_shape: [1, 3, 5, 6]}
        breaks: map-shape
