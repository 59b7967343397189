format: 1
dialect: onnx

helpers:
  number_type(code):
    let:
      dtype: element_type(code)
    require:
      - id: output-datatype
        that: dtype in numbers
        raise: TypeError
        else: the result cannot be {dtype}
    return: dtype

  sample_parts(count, onesided):
    doc: The last axis holds a real number, or a real and an imaginary part.
    require:
      - id: sample-parts
        that: count == 1 or count == 2
        else: the last axis holds 1 part or 2, not {count}
      - id: onesided-real
        when: onesided
        that: count == 1
        else: only a real signal has a one-sided spectrum

  signal_in(parts, onesided):
    doc: The real or complex numbers whose one or two parts are on the last axis.
    let:
      wide: widened(parts)
    return: prim.reshape(wide, parts.shape[:-1]) if onesided else prim.as_complex(fitted_to(wide, parts.rank - 1, 2))

  transformed_parts(x, axis, length, inverse, onesided):
    doc: The transform of so many points along an axis of x, whose last axis holds the parts of a number. So does the result's.
    let:
      signal: signal_in(x, onesided and not inverse)
      real: irfft_over(signal, [axis], length)
      parts: >-
        as_column(real) if onesided and inverse
        else prim.as_real(spectrum_of(fitted_to(signal, axis, length), [axis], inverse, onesided))
    return: parts / length if inverse else parts

  mel_of(hertz):
    doc: The mel scale, up to a constant factor.
    return: prim.log1p(prim.cast(hertz, float64) / 700)

templates:
  cosine_window:
    since: 17
    attrs:
      size: {type: int, operand: indices}
      output_datatype: {type: int, default: 1}
      periodic: {type: bool, default: true}
    operands: [size]
    stored_scalars: [size]
    let:
      dtype: number_type(output_datatype)
      angles: prim.iota(size, float64) * (2 * pi) / (size if periodic else size - 1)
    require:
      - use: "[valid_shape([size]), dtype]"
    outputs:
      output: {shape: "[size]", dtype: dtype}

ops:
  HannWindow:
    extends: cosine_window
    doc: 0.5 - 0.5 * cos(t), over one turn. A periodic window stops one step short of it.
    compute:
      output: prim.cast(0.5 - 0.5 * prim.cos(angles), dtype)
    examples:
      - {given: {size: "int32[] = [n]"}, gives: ["float32[n]"]}
      - {given: {size: -1}, breaks: negative-size}
      - {given: {size: 4, output_datatype: 9}, breaks: output-datatype}

  HammingWindow:
    extends: cosine_window
    doc: alpha - beta * cos(t), over one turn. Before opset 29 they are 25/46 and 21/46.
    compute:
      output: prim.cast(25 / 46 - 21 / 46 * prim.cos(angles), dtype)
    variants:
      - since: 29
        attrs:
          alpha: {type: float, default: 0.5400000214576721}
          beta: {type: float, default: 0.46000000834465027}
        compute:
          output: prim.cast(alpha - beta * prim.cos(angles), dtype)
    examples:
      - {given: {size: 8, output_datatype: 11}, gives: ["float64[8]"]}

  BlackmanWindow:
    extends: cosine_window
    doc: 0.42 - 0.5 * cos(t) + 0.08 * cos(2 * t), over one turn.
    compute:
      output: prim.cast(0.42 - 0.5 * prim.cos(angles) + 0.08 * prim.cos(2 * angles), dtype)
    examples:
      - {given: {size: 8, periodic: 0}, gives: ["float32[8]"]}

  DFT:
    doc: >-
      The discrete Fourier transform along an axis, or its inverse. The last axis holds the parts of a number. The
      signal is cut, or filled with 0s, to dft_length. With onesided, the spectrum is the half that a real signal needs.
    since: 17
    types: {T1: floats}
    inputs: {input: T1}
    attrs:
      dft_length: {type: int, default: null, operand: indices}
      axis: {type: int, default: 1, operand: int64}
      inverse: {type: bool, default: false}
      onesided: {type: bool, default: false}
    operands: [input, dft_length]
    stored_scalars: [dft_length]
    let:
      at: axis_in(axis, input.rank)
      halved: inverse and onesided
      # Spelt as a sum, so that an axis that is not known leaves the rank and the last size known.
      given: sum(dim if other == at else 0 for other, dim in enumerate(input.shape))
      length: dft_length if dft_length is not None else 2 * (given - 1) if halved else given
      bins: length // 2 + 1 if onesided and not inverse else length
    require:
      - id: signal-rank
        that: input.rank >= 2
        else: the input needs an axis of samples and one of parts, but is {input.shape}
      - id: parts-axis
        that: at != input.rank - 1
        else: axis {axis} holds the parts of a number, not samples
      - use: sample_parts(input.shape[-1], onesided and not inverse)
      - id: spectrum-complex
        when: halved
        that: input.shape[-1] == 2
        else: a one-sided spectrum has 2 parts on its last axis, not {input.shape[-1]}
      - id: dft-length
        that: length >= 1
        else: the transform would have {length} points
    outputs:
      output: {shape: "with_size(input.shape[:-1], at, bins) + [1 if halved else 2]", dtype: T1}
    compute:
      output: prim.cast(transformed_parts(input, at, length, inverse, onesided), T1)
    flops: fft_flops(with_size(input.shape[:-1], at, length), [at]) // (2 if onesided else 1)
    variants:
      - since: 20
        attrs:
          axis: {type: int, default: -2, operand: int64, ranks: [0]}
        operands: [input, dft_length, axis]
    examples:
      - {given: {input: "float32[b, n, 1]", onesided: 1}, gives: ["float32[b, n // 2 + 1, 2]"]}
      - {given: {input: "float32[b, 5, 3, 2]", inverse: 1, onesided: 1}, gives: ["float32[b, 8, 3, 1]"], version: 17}
      - {given: {input: "float32[b, 5, 2]", dft_length: "int64[] = [8]", axis: 0}, gives: ["float32[8, 5, 2]"]}
      - {given: {input: "float32[2]"}, breaks: signal-rank}
      - {given: {input: "float32[4, 2]", axis: -1}, breaks: parts-axis}
      - {given: {input: "float32[4, 3]"}, breaks: sample-parts}
      - {given: {input: "float32[4, 2]", onesided: 1}, breaks: onesided-real}
      - {given: {input: "float32[4, 1]", onesided: 1, inverse: 1}, breaks: spectrum-complex}
      - {given: {input: "float32[4, 1]", dft_length: 0}, breaks: dft-length}

  STFT:
    doc: >-
      The Fourier transform of each frame of [batch, samples, parts], times the window. A real signal may leave
      the last axis out, as exporters do.
    since: 17
    types: {T1: floats, T2: indices}
    inputs:
      signal: T1
      window: {type: T1, optional: true}
    attrs:
      frame_step: {type: int, operand: T2}
      frame_length: {type: int, default: null, operand: T2}
      onesided: {type: bool, default: true}
    operands: [signal, frame_step, window, frame_length]
    stored_scalars: [frame_length]
    let:
      parts: 1 if signal.rank == 2 else signal.shape[2]
      length: frame_length if frame_length is not None else signal.shape[1] if window is None else window.shape[0]
      count: window_count(signal.shape[1], length, frame_step, 1, 0)
      bins: length // 2 + 1 if onesided else length
      # With the window's products rounded, a bin of a flat signal is often exactly 0, and models divide by it.
      frames: frames_along(prim.reshape(prim.cast(signal, float64), signal.shape[:2] + [parts]), 1, length, frame_step)
      shaped: frames if window is None else frames * prim.reshape(prim.cast(window, float64), [length, 1])
    require:
      - id: signal-rank
        that: signal.rank == 2 or signal.rank == 3
        else: the signal must be [batch, samples, parts], not {signal.shape}
      - use: sample_parts(parts, onesided)
      - id: window-shape
        when: window is not None
        that: window.rank == 1 and window.shape[0] == length
        else: the window must be 1-D and as long as a frame, not {window.shape}
      - id: frames
        that: length >= 1 and frame_step >= 1
        else: frames of {length} samples, {frame_step} apart; both must be 1 or more
      - use: count
    outputs:
      output: {shape: "[signal.shape[0], count, bins, 2]", dtype: T1}
    compute:
      output: prim.cast(transformed_parts(shaped, 2, length, False, onesided), T1)
    flops: fft_flops([signal.shape[0], count, length], [2]) // (2 if onesided else 1)
    examples:
      - given: {signal: "float32[b, n, 1]", frame_step: 160, window: "float32[400]"}
        gives: ["float32[b, (n - 400) // 160 + 1, 201, 2]"]
      - {given: {signal: "float32[b, 16]", frame_step: 4, frame_length: 8, onesided: 0}, gives: ["float32[b, 3, 8, 2]"]}
      - {given: {signal: "float32[16]", frame_step: 4}, breaks: signal-rank}
      - {given: {signal: "float32[1, 16, 1]", frame_step: 4, window: "float32[4]", frame_length: 8}, breaks: window-shape}
      - {given: {signal: "float32[1, 16, 1]", frame_step: 0}, breaks: frames}
      - {given: {signal: "float32[1, 4, 1]", frame_step: 1, frame_length: 8}, breaks: window-fits}

  MelWeightMatrix:
    doc: Triangular filters that turn the bins of a one-sided spectrum into bands, evenly spaced on the mel scale.
    since: 17
    types: {T1: indices, T2: floats}
    inputs: {sample_rate: T1, lower_edge_hertz: T2, upper_edge_hertz: T2}
    attrs:
      num_mel_bins: {type: int, operand: T1}
      dft_length: {type: int, operand: T1}
      output_datatype: {type: int, default: 1}
    operands: [num_mel_bins, dft_length, sample_rate, lower_edge_hertz, upper_edge_hertz]
    stored_scalars: [num_mel_bins, dft_length]
    let:
      dtype: number_type(output_datatype)
      rate: scalar_operand(sample_rate, 'sample_rate')
      edges: "[scalar_operand(lower_edge_hertz, 'lower_edge_hertz'), scalar_operand(upper_edge_hertz, 'upper_edge_hertz')]"
      mels: prim.iota(num_mel_bins + 2, float64) * ((mel_of(edges[1]) - mel_of(edges[0])) / (num_mel_bins + 2)) + mel_of(edges[0])
      corners: prim.floor((dft_length + 1) * (700 * prim.expm1(mels)) / prim.cast(rate, float64))
      left: prim.narrow(corners, 0, 0, num_mel_bins)
      peak: prim.narrow(corners, 0, 1, num_mel_bins)
      right: prim.narrow(corners, 0, 2, num_mel_bins)
      bins: prim.cast(prim.iota_along(output.shape, 0), float64)
      slopes: prim.where(bins < peak, (bins - left) / prim.maximum(peak - left, 1), (right - bins) / prim.maximum(right - peak, 1))
    require:
      - id: negative-size
        that: num_mel_bins >= 0 and dft_length >= 0
        else: num_mel_bins is {num_mel_bins} and dft_length is {dft_length}; neither may be below 0
      - use: "[dtype, rate, edges]"
    data:
      sample_rate: {above: "0"}
      lower_edge_hertz: {min: "0"}
      upper_edge_hertz: {above: "0"}
    outputs:
      output: {shape: "[dft_length // 2 + 1, num_mel_bins]", dtype: dtype}
    compute:
      output: prim.cast(prim.where(bins == peak, 1, prim.maximum(slopes, 0)), dtype)
    examples:
      - given: {num_mel_bins: 8, dft_length: 16, sample_rate: "int32[]", lower_edge_hertz: "float32[]", upper_edge_hertz: "float32[]"}
        gives: ["float32[9, 8]"]
      - given: {num_mel_bins: -1, dft_length: 16, sample_rate: "int32[]", lower_edge_hertz: "float32[]", upper_edge_hertz: "float32[]"}
        breaks: negative-size
