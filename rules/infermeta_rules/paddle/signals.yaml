format: 1
dialect: paddle

templates:
  # An heir gives the `signal`, which is the shape on the side of the transform that is not halved.
  fourier_transform:
    types: {T: complexes}
    inputs: {x: T}
    attrs:
      axes: list[int]
      normalization: {type: str, choices: [backward, forward, ortho]}
      forward: bool
    let:
      signal: x.shape
      points: max(prod(signal[at] for at in axes), 1)
      result: >-
        divided_by(unscaled, sqrt(points)) if normalization == 'ortho'
        else divided_by(unscaled, points) if forward == (normalization == 'forward') else unscaled
    require:
      - id: axis-range
        that: len(axes) > 0 and all(0 <= at < x.rank for at in axes)
        else: "{axes} must name one or more axes of {x}, counted from the front"
      - use: axes_in(axes, x.rank)
    compute: {out: result}

  framing:
    types: {T: all_numbers}
    inputs: {x: T}
    require:
      - id: hop-length
        that: hop_length >= 1
        else: hop_length is {hop_length}, but must be 1 or more

ops:
  fft_c2c:
    extends: fourier_transform
    doc: >-
      The discrete Fourier transform over the axes, or without `forward` its inverse. The normalization names the
      direction that is divided by the number of points; with ortho, each is by the root of that.
    let:
      unscaled: fft_over(x, axes, not forward)
    outputs:
      out: {shape: x.shape, dtype: T}
    flops: fft_flops(x.shape, axes)
    examples:
      - {given: {x: "complex64[n, 8]", axes: [1], normalization: ortho, forward: true}, gives: ["complex64[n, 8]"]}
      - {given: {x: "complex64[8]", axes: [-1], normalization: ortho, forward: true}, breaks: axis-range}

  fft_r2c:
    extends: fourier_transform
    doc: As fft_c2c, of a real signal. With onesided, the last of the axes keeps the half that the rest mirrors.
    types: {T: [float32, float64]}
    attrs: {onesided: bool}
    let:
      unscaled: spectrum_of(x, axes, not forward, onesided)
    outputs:
      out:
        shape: with_size(x.shape, axes[-1], x.shape[axes[-1]] // 2 + 1) if onesided else x.shape
        dtype: complex_dtype(T)
    flops: fft_flops(x.shape, axes) // (2 if onesided else 1)
    examples:
      - given: {x: "float32[m, n]", axes: [1, 0], normalization: backward, forward: true, onesided: true}
        gives: ["complex64[m // 2 + 1, n]"]

  fft_c2r:
    extends: fourier_transform
    doc: >-
      As fft_c2c, to a real signal. Along the last of the axes x is half of a spectrum, and is cut or filled to suit
      last_dim_size. If that is not above 0, it is the even size that suits x.
    attrs:
      last_dim_size: {type: int, default: 0}
    let:
      size: last_dim_size if last_dim_size > 0 else 2 * (x.shape[axes[-1]] - 1)
      signal: with_size(x.shape, axes[-1], size)
      unscaled: irfft_over(prim.conj(x) if forward else x, axes, size)
    require:
      - id: empty-spectrum
        that: size >= 0
        else: axis {axes[-1]} of {x} is empty, so last_dim_size must be given
    outputs:
      out: {shape: signal, dtype: part_dtype(T)}
    flops: fft_flops(signal, axes) // 2
    examples:
      - {given: {x: "complex64[n, 5]", axes: [1], normalization: backward, forward: false}, gives: ["float32[n, 8]"]}
      - {given: {x: "complex64[0]", axes: [0], normalization: backward, forward: false}, breaks: empty-spectrum}

  frame:
    extends: framing
    doc: >-
      Frames of the first or the last axis, hop_length apart, as [frames, frame_length, ...] or as
      [..., frame_length, frames].
    attrs:
      frame_length: int
      hop_length: int
      axis: {type: int, default: -1, choices: [0, -1]}
    let:
      count: window_count(x.shape[axis], frame_length, hop_length, 1, 0)
      frames: frames_along(x, axis % x.rank, frame_length, hop_length)
    require:
      - id: rank
        that: x.rank >= 1
        else: x has no axis to cut into frames
      - id: frame-length
        that: frame_length >= 0
        else: frame_length is {frame_length}, which is below 0
    outputs:
      out: {shape: "[count, frame_length] + x.shape[1:] if axis == 0 else x.shape[:-1] + [frame_length, count]", dtype: T}
    compute:
      out: frames if axis == 0 else prim.swap_axes(frames)
    flops: "0"
    examples:
      - {given: {x: "float32[b, n]", frame_length: 4, hop_length: 2}, gives: ["float32[b, 4, n // 2 - 1]"]}
      - {given: {x: "float32[8]", frame_length: 4, hop_length: 2, axis: 0}, gives: ["float32[3, 4]"]}
      - {given: {x: "float32[]", frame_length: 1, hop_length: 1}, breaks: rank}
      - {given: {x: "float32[8]", frame_length: 4, hop_length: 0}, breaks: hop-length}
      - {given: {x: "float32[8]", frame_length: -1, hop_length: 1}, breaks: frame-length}
      - {given: {x: "float32[3]", frame_length: 4, hop_length: 1}, breaks: window-fits}

  overlap_add:
    extends: framing
    doc: The adjoint of frame. Adds up frames that begin hop_length apart, and leave no gap.
    attrs:
      hop_length: int
      axis: {type: int, default: -1, choices: [0, -1]}
    let:
      at: 0 if axis == 0 else x.rank - 2
      pair: x.shape[at:at + 2]
      length: pair[1] if axis == 0 else pair[0]
      places: prim.iota_along(pair, axis) * hop_length + prim.iota_along(pair, -1 - axis)
      samples: prim.reshape(x, x.shape[:at] + [prod(pair)] + x.shape[at + 2:])
    require:
      - id: rank
        that: x.rank >= 2
        else: x needs an axis of frames and one of samples, but is {x.shape}
      - id: gaps
        that: hop_length <= length
        else: frames of {length} that are {hop_length} apart leave gaps
    outputs:
      out: {shape: "x.shape[:at] + [(x.shape[axis] - 1) * hop_length + length] + x.shape[at + 2:]", dtype: T}
    compute:
      out: prim.scatter(prim.full(out.shape, 0, T), along_axis(places, at, out.rank), samples, at, 'sum')
    flops: x.numel
    examples:
      - {given: {x: "float32[b, 4, n]", hop_length: 2}, gives: ["float32[b, 2 * n + 2]"]}
      - {given: {x: "float32[4]", hop_length: 1}, breaks: rank}
      - {given: {x: "float32[2, 3]", hop_length: 4, axis: 0}, breaks: gaps}

  stft:
    extends: framing
    doc: >-
      The Fourier transform of each frame of [batch, samples], times the window, as [batch, frequencies, frames]. If
      normalized, it is divided by the root of n_fft.
    types: {T: [float32, float64]}
    inputs: {window: T}
    attrs: {n_fft: int, hop_length: int, normalized: bool, onesided: bool}
    let:
      count: window_count(x.shape[1], n_fft, hop_length, 1, 0)
      spectra: spectrum_of(frames_along(x, 1, n_fft, hop_length) * prim.reshape(window, [n_fft]), [2], False, onesided)
    require:
      - id: rank
        that: x.rank == 2
        else: x must be [batch, samples], not {x.shape}
      - id: window-shape
        that: n_fft >= 1 and window.shape == [n_fft] + [1] * max(window.rank - 1, 0)
        else: the window must hold n_fft = {n_fft} numbers, and one at least, but is {window.shape}
    outputs:
      out: {shape: "[x.shape[0], n_fft // 2 + 1 if onesided else n_fft, count]", dtype: complex_dtype(T)}
    compute:
      out: prim.swap_axes(divided_by(spectra, sqrt(n_fft)) if normalized else spectra)
    flops: fft_flops([x.shape[0], count, n_fft], [2]) // (2 if onesided else 1)
    examples:
      - given: {x: "float32[b, 16]", window: "float32[8]", n_fft: 8, hop_length: 4, normalized: false, onesided: true}
        gives: ["complex64[b, 5, 3]"]
      - given: {x: "float32[16]", window: "float32[8]", n_fft: 8, hop_length: 4, normalized: false, onesided: true}
        breaks: rank
      - given: {x: "float32[1, 16]", window: "float32[4]", n_fft: 8, hop_length: 4, normalized: false, onesided: true}
        breaks: window-shape

backward:
  fft_c2c_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  fft_c2r_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: "paddle.fft_r2c(out_grad, axes, normalization, forward, True)"}
