format: 1
dialect: onnx

# A resize works along one axis at a time. Coordinates are 1-D float32 tensors, as in onnxruntime, since the
# nearest element hangs on their rounding.
helpers:
  single(number):
    return: stored(number, float32)

  as_single(number):
    return: prim.full([], number, float32)

  source_coordinates(size, count, scale, transform, start, end):
    doc: For each of `count` new elements, where it lies among the `size` old ones.
    let:
      new: prim.iota(count, float32)
      centres: (new + 0.5) / scale - 0.5
    return: >-
      new / scale if transform == 'asymmetric'
      else (new + 0.5) / scale if transform == 'tf_half_pixel_for_nn'
      else centres + as_single(size) / 2 * (1 - as_single(count) / (scale * size)) if transform == 'half_pixel_symmetric'
      else new * (size - 1) / max(count - 1, 1) if transform == 'align_corners'
      else (start * (size - 1) + new * (end - start) * (size - 1) / (count - 1) if count > 1
            else new + (start + end) / 2 * (size - 1)) if transform == 'tf_crop_and_resize'
      else new if transform == 'pytorch_half_pixel' and count == 1 else centres

  nearest_to(coordinates, rounding):
    return: >-
      prim.floor(coordinates) if rounding == 'floor' else prim.ceil(coordinates) if rounding == 'ceil'
      else prim.ceil(coordinates - 0.5) if rounding == 'round_prefer_floor' else prim.floor(coordinates + 0.5)

  interpolated(x, axis, coordinates, cubic, a, shrink, exclude_outside):
    doc: x at the coordinates. A `shrink` below 1 widens the filter by its inverse, against aliasing.
    let:
      size: x.shape[axis]
      reach: ceil((2 if cubic else 1) / shrink)
      places: "[prim.floor(coordinates) + offset for offset in range(1 - reach, reach + 1)]"
      raw: "[tap_weight((place - coordinates) * shrink, cubic, a) for place in places]"
      inside: "[prim.where((place < 0) | (place >= size), 0, weight) for place, weight in zip(places, raw)]"
      kept: inside if exclude_outside else raw
      weights: "[weight / sum(kept) for weight in kept] if exclude_outside or shrink < 1 else kept"
    return: >-
      sum(prim.take(x, clamped_index(place, size), axis) * along_axis(prim.cast(weight, x.dtype), axis, x.rank)
          for place, weight in zip(places, weights))

templates:
  resizing:
    types: {T: tensors_1}
    inputs: {X: T}
    attrs:
      mode: {type: str, default: nearest, choices: [nearest, linear]}
    let:
      axes: "None"
      sizes: "None"
      transform: "'asymmetric'"
      rounding: "['ceil' if scale < 1 else 'floor' for scale in scales]"
      cubic_coeff_a: "-0.75"
      exclude_outside: "False"
      locked: "False"
      targets: sizes
      given: sizes if sizes else scales
      rank: X.rank if axes or known(X.rank) else len(given)
      resized: axes_in(axes, rank) if axes else range(rank)
      olds: "[X.shape[at] for at in resized]"
      # The product is rounded to float32, as in onnxruntime: 10 by 0.7 gives 7.
      news: targets if sizes else [floor(single(size * single(scale))) for size, scale in zip(olds, given)]
      factors: "[as_single(new) / old for new, old in zip(news, olds)] if sizes else [as_single(scale) for scale in scales]"
      changes: >-
        [transform == 'tf_crop_and_resize' or locked or news[k] != olds[k] or (not sizes and scales[k] != 1)
         for k in range(len(resized))]
      # The axes that may change. Whether one does may be left to the call.
      changed: "[k for k in range(len(resized)) if not fixed(changes[k]) or changes[k]]"
      ends: "[None] * (2 * len(resized))"
      coordinates: >-
        [source_coordinates(olds[k], news[k], factors[k], transform, ends[k], ends[k + len(resized)]) for k in changed]
      shrinks: "[1] * len(resized)"
      sources: >-
        [clamped_index(nearest_to(places, rounding[k]), olds[k]) if changes[k] else prim.iota(news[k], int64)
         for k, places in zip(changed, coordinates)]
      picked: >-
        iterate([prim.take(state, sources[turn], resized[changed[turn]]) for turn in range(len(changed))],
                state=computable_tensor(X))[-1]
      blended: >-
        iterate([interpolated(state, resized[changed[turn]], coordinates[turn], mode == 'cubic', cubic_coeff_a,
                              shrinks[changed[turn]], exclude_outside) if changes[changed[turn]] else state
                 for turn in range(len(changed))], state=interpolable(runnable_tensor(X)))[-1]
      sampled: picked if mode == 'nearest' else saturated(prim.round(blended), T) if T in integers else prim.cast(blended, T)
      result: sampled
    require:
      - id: axis-count
        that: len(given) == len(resized)
        else: "{given} must have one entry for each of {len(resized)} axes"
      - id: positive
        when: not sizes
        that: all(scale > 0 for scale in scales)
        else: the scales {scales} must all be above 0
    outputs:
      Y:
        shape: "[news[position(resized, at)] if at in resized else X.shape[at] for at in range(rank)]"
        dtype: T
    compute:
      Y: prim.full(Y.shape, 0, computable_tensor(X).dtype) if is_empty(Y.shape) else result if changed else X

ops:
  Upsample:
    extends: resizing
    doc: X enlarged by a scale for each axis. Resize takes its place from opset 10 on.
    types: {T: [bool, indices, ieee_floats]}
    attrs:
      mode: {type: str, default: nearest, choices: [nearest, bilinear]}
      height_scale: float
      width_scale: float
    let:
      scales: "[1.0, 1.0, height_scale, width_scale]"
    require:
      - id: positive
        that: all(scale >= 1 for scale in scales)
        else: the scales {scales} must all be 1 or more
    variants:
      - since: 7
        types: {T: tensors_1}
        attrs:
          mode: {type: str, default: nearest, choices: [nearest, linear]}
          height_scale: null
          width_scale: null
          scales: list[float]
        let: {scales: null}
      - {since: 9, attrs: {scales: {type: "list[float]", operand: float32}}, operands: [X, scales]}
    examples:
      - given: {X: "float32[n, 3, h, w]", scales: [1, 1, 2, 1.5]}
        gives: ["float32[n, 3, 2 * h, 3 * w // 2]"]
      - {given: {X: "float32[4]", scales: [0.5]}, breaks: positive}
      - {given: {X: "float32[n, 3, h, 4]", height_scale: 2, width_scale: 1.5}, gives: ["float32[n, 3, 2 * h, 6]"], version: 1}

  Resize:
    extends: resizing
    doc: X resampled, to the given sizes or by the given scales, by the nearest element or a linear or cubic filter.
    since: 10
    attrs:
      scales: {type: "list[float]", operand: float32}
    operands: [X, scales]
    variants:
      - since: 11
        inputs: {roi: ieee_floats}
        attrs:
          sizes: {type: "list[int]", default: null, operand: int64}
          mode: {type: str, default: nearest, choices: [nearest, linear, cubic]}
          coordinate_transformation_mode:
            type: str
            as: transform
            default: half_pixel
            choices: [half_pixel, pytorch_half_pixel, align_corners, asymmetric, tf_crop_and_resize, half_pixel_symmetric,
                      tf_half_pixel_for_nn]
          cubic_coeff_a: {type: float, default: -0.75}
          exclude_outside: {type: bool, default: false}
          extrapolation_value: {type: float, default: 0.0}
          nearest_mode: {type: str, default: round_prefer_floor, choices: [round_prefer_floor, round_prefer_ceil, floor, ceil]}
        operands: [X, roi, scales, sizes]
        let:
          sizes: null
          transform: null
          cubic_coeff_a: null
          exclude_outside: null
          given: sizes if sizes else scales if scales else []
          rounding: "[nearest_mode] * len(resized)"
          crops: transform == 'tf_crop_and_resize'
          ends: "[slab(prim.cast(roi, float32), at) if crops else None for at in range(2 * len(resized))]"
          outside: >-
            sum(along_axis((places < 0) | (places > size - 1), at, rank) for places, size, at in zip(coordinates, olds, resized))
          result: prim.where(outside, prim.cast(as_single(extrapolation_value), T), sampled) if crops else sampled
        require:
          - id: positive
            when: scales
            that: all(scale > 0 for scale in scales)
            else: the scales {scales} must all be above 0
          - id: scales-or-sizes
            that: not (scales and sizes)
            else: either scales or sizes must be given, not both {scales} and {sizes}
          - id: target-size
            when: sizes
            that: all(size > 0 if old > 0 else size == 0 for size, old in zip(sizes, olds))
            else: "{olds} cannot be resized to {sizes}"
          - id: roi-shape
            when: crops
            that: roi is not None and roi.shape == [2 * len(resized)]
            else: tf_crop_and_resize needs a roi with a start and an end for each of {len(resized)} axes
      - since: 13
        types: {T: tensors_13}
        inputs: {roi: {type: ieee_floats, optional: true}}
        attrs: {scales: {type: "list[float]", default: null, operand: float32}}
      - since: 18
        attrs:
          antialias: {type: bool, default: false}
          axes: {type: "list[int]", default: null}
          keep_aspect_ratio_policy: {type: str, as: policy, default: stretch, choices: [stretch, not_larger, not_smaller]}
        let:
          axes: null
          # `round` asks for plain numbers: there is no formula for how this quotient is rounded.
          ratios: "[single(round(size) / round(old)) if old > 0 else 1.0 for size, old in zip(sizes, olds)] if sizes else scales"
          common: min(ratios) if policy == 'not_larger' else max(ratios)
          locked: policy != 'stretch' if sizes else False
          targets: "[floor(single(common * old) + 0.5) for old in olds] if locked else sizes"
          factors: >-
            [as_single(common)] * len(olds) if locked else [as_single(new) / old for new, old in zip(news, olds)] if sizes
            else [as_single(scale) for scale in scales]
          shrinks: "[min(common if locked else ratio, 1) for ratio in ratios] if antialias else [1] * len(resized)"
    examples:
      - given: {X: "float32[n, 3, h, 10]", scales: [1, 1, 0.5, 0.7]}
        gives: ["float32[n, 3, h // 2, 7]"]
      - given: {X: "float32[n, 3, h, w]", sizes: [a, 64], axes: [-2, -1], mode: linear}
        gives: ["float32[n, 3, a, 64]"]
      - given: {X: "float32[1, 3, 4, 8]", sizes: [3, 3], axes: [2, 3], keep_aspect_ratio_policy: not_larger}
        gives: ["float32[1, 3, 2, 3]"]
      - given: {X: "float32[n, 3, h, w]", sizes: "int64[k]"}
        gives: ["float32[-1, -1, -1, -1]"]
      - {given: {X: "float32[4, 4]", scales: [2]}, breaks: axis-count}
      - {given: {X: "float32[4, 4]"}, breaks: axis-count}
      - {given: {X: "float32[4]", scales: [0]}, breaks: positive}
      - {given: {X: "float32[4]", scales: [2], sizes: [8]}, breaks: scales-or-sizes}
      - {given: {X: "float32[0]", sizes: [8]}, breaks: target-size}
      - {given: {X: "float32[4]", sizes: [0]}, breaks: target-size}
      - {given: {X: "float32[4]", sizes: [8], coordinate_transformation_mode: tf_crop_and_resize}, breaks: roi-shape}
