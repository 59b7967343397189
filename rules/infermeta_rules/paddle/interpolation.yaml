format: 1
dialect: paddle

helpers:
  resampled_axis(x, at, count, scale, method, align_corners, align_mode):
    doc: One axis resampled to so many elements. The scale is the one that gave the count, or 0.
    let:
      size: x.shape[at]
      # Paddle finds the nearest element in float32, and which one that is depends on the rounding.
      real: float64 if x.dtype == float64 and method != 'nearest' else float32
      step: >-
        prim.full([], 0, real) if count == 1 and method in ['bilinear', 'bicubic']
        else prim.full([], size - 1, real) / max(count - 1, 1) if align_corners
        else prim.full([], 1 / scale, real) if scale > 0 else prim.full([], size, real) / count
      steps: prim.iota(count, real)
      centred: not align_corners and (align_mode == 0 or method == 'bicubic')
      places: (steps + 0.5) * step - 0.5 if centred else steps * step
      nearest: prim.cast(steps * step + 0.5 if align_corners else steps * step, int64)
      terms: >-
        [prim.cast(prim.take(x, clamped_index(place, size), at), real) * along_axis(weight, at, x.rank)
         for place, weight in filter_taps(places, 'cubic' if method == 'bicubic' else 'linear')]
    return: prim.take(x, prim.minimum(nearest, size - 1), at) if method == 'nearest' else prim.cast(sum(terms), x.dtype)

  resampled(x, axes, counts, scales, method, align_corners, align_mode):
    let:
      once: resampled_axis(x, axes[0], counts[0], scales[0], method, align_corners, align_mode)
    return: resampled(once, axes[1:], counts[1:], scales[1:], method, align_corners, align_mode) if len(axes) > 0 else x

templates:
  interpolation:
    types: {T: [floats, uint8, int32, int64]}
    inputs:
      x: T
      out_size: {type: indices, optional: true}
      size_tensor: {type: indices, list: true, optional: true}
      scale_tensor: {type: float32, optional: true}
    attrs:
      data_format: {type: str, default: NCHW, choices: [NCHW, NHWC, NDHWC]}
      out_d: {type: int, default: 0}
      out_h: {type: int, default: 0}
      out_w: {type: int, default: 0}
      scale: {type: "list[float]", default: []}
      interp_method: {type: str, default: bilinear, choices: [nearest, linear, bilinear, trilinear, bicubic]}
      align_corners: {type: bool, default: true}
      align_mode: {type: int, default: 1}
    let:
      space: x.rank - 2 if interp_method == 'nearest' else 1 if interp_method == 'linear' else 3 if interp_method == 'trilinear' else 2
      dims: image_shape(x, space, data_format)
      listed: size_tensor is not None and len(size_tensor) > 0
      factors: "[] if listed else scale if scale_tensor is None else scale_tensor.value"
      scales: factors * space if len(factors) == 1 and scale_tensor is not None else factors
      asked: >-
        [one_number(size) for size in size_tensor] if listed else out_size.value if out_size is not None
        else [int(stored(size * stored(factor, float32), float32)) for size, factor in zip(dims[2:], scales)] if len(scales) > 0
        else [out_d, out_h, out_w][3 - space:]
      sizes: "[asked[at] for at in range(space)]"
    require:
      - id: space-axes
        when: interp_method == 'nearest'
        that: 4 <= x.rank <= 5
        else: "{x} must have two or three space axes"
      - use: dims
      - id: scale
        that: len(scales) in [0, space] and all(factor > 0 for factor in scales)
        else: the scale {factors} must hold a factor above 0 for each of the {space} space axes
      - id: size-count
        that: (len(size_tensor) == space) if listed else (out_size is None or out_size.shape == [space])
        else: there must be one size for each of the {space} space axes
      - id: empty-image
        that: all(size >= 1 for size in dims[2:] + sizes)
        else: an image of {dims[2:]} cannot be resized to {sizes}
    outputs:
      output: {shape: "formatted_shape(dims[:2] + sizes, data_format)", dtype: T}
    compute:
      output: >-
        x if sizes == dims[2:]
        else resampled(x, image_axes(space, data_format)[2:], sizes, scales + [0.0] * space, interp_method, align_corners, align_mode)
    grad: {scale_tensor: None}

ops:
  bilinear_interp:
    extends: interpolation
    doc: >-
      Resizes images by interp_method, to the first that is given of size_tensor, out_size, scale_tensor, scale and
      the out_ attributes. Element i samples at i * (in - 1) / (out - 1) with align_corners; without, at i * in / out
      for align_mode 1 and at the same between pixel centres for 0. A scale stands in for out / in. For bilinear and
      bicubic, in / out counts as 0 where out is 1.
    examples:
      - given: {x: "float32[n, h, 5, 3]", scale: [2, 0.5], data_format: NHWC}
        gives: ["float32[n, 2 * h, 2, 3]"]
      - given: {x: "float32[n, 3, h, w]", out_size: "int32[2] = [4, 6]", scale: [2, 2]}
        gives: ["float32[n, 3, 4, 6]"]
      - given: {x: "float32[1, 1, 2, 2]", scale: [2, -1]}
        breaks: scale
      - given: {x: "float32[1, 1, 2, 2]", scale: [2]}
        breaks: scale
      - given: {x: "float32[1, 1, 2, 2]", scale: [2, 2], data_format: NWC}
        breaks: data_format
      - given: {x: "float64[1, 1, 2, 2]", scale_tensor: "float64[] = [2]"}
        breaks: dtype
      - given: {x: "float32[1, 1, 2, 2]", out_size: "int32[3]"}
        breaks: size-count
      - given: {x: "float32[1, 1, 2, 2]", out_h: 0, out_w: 3}
        breaks: empty-image

  nearest_interp:
    extends: interpolation
    doc: >-
      bilinear_interp under the name that programs use with the method nearest. That rounds the position down, or
      with align_corners to the closest element.
    examples:
      - given: {x: "float32[n, 3, d, h, w]", out_d: 2, out_h: 3, out_w: 4, interp_method: nearest}
        gives: ["float32[n, 3, 2, 3, 4]"]
      - given: {x: "float32[2, 2]", out_h: 3, out_w: 3, interp_method: nearest}
        breaks: space-axes

  linear_interp:
    extends: interpolation
    doc: bilinear_interp under the name that programs use with the method linear, for one space axis.

  trilinear_interp:
    extends: interpolation
    doc: bilinear_interp under the name that programs use with the method trilinear, for three space axes.

  bicubic_interp:
    extends: interpolation
    doc: bilinear_interp under the name that programs use with the method bicubic, which ignores align_mode.
