format: 1
dialect: prim

helpers:
  mirror_counts(shape, axis, size, dtype):
    doc: How often each term of a half spectrum stands in the whole one, which has the size.
    let:
      terms: prim.iota_along(shape, axis)
    return: 2 - prim.cast((terms == 0) | (2 * terms == size), dtype)

  fft_flops(shape, axes):
    doc: The usual count of 5 n log2(n) for each complex transform.
    return: 5 * prod(shape) * sum(ceil(log(max(shape[at], 1)) / log(2) - 1e-9) if fixed(shape[at]) else unknown for at in axes)

ops:
  fft:
    doc: The discrete Fourier transform along an axis, or its inverse. Neither is scaled.
    types: {T: complexes}
    inputs: {x: T}
    attrs:
      axis: int
      inverse: {type: bool, default: false}
    require:
      - use: front_axis(x, axis)
    outputs:
      out: {shape: x.shape, dtype: T}
    kernel: {kind: library, function: fft, along: "[[axis]]"}
    grad:
      x: prim.fft(out_grad, axis, not inverse)
    flops: fft_flops(x.shape, [axis])
    examples:
      - {given: {x: "complex64[n, 8]", axis: 1}, gives: ["complex64[n, 8]"]}

  rfft:
    doc: The first half of fft for a real signal, with the middle term. The rest would mirror it.
    types: {T: [float32, float64]}
    inputs: {x: T}
    attrs: {axis: int}
    require:
      - use: front_axis(x, axis)
    outputs:
      out: {shape: "with_size(x.shape, axis, x.shape[axis] // 2 + 1)", dtype: complex_dtype(T)}
    kernel: {kind: library, function: rfft, along: "[[axis]]"}
    grad:
      x: prim.irfft(times_real(out_grad, 1 / mirror_counts(out.shape, axis, x.shape[axis], T)), axis, x.shape[axis])
    flops: fft_flops(x.shape, [axis]) // 2
    examples:
      - {given: {x: "float32[n, 8]", axis: 1}, gives: ["complex64[n, 5]"]}

  irfft:
    doc: >-
      The real signal of that size, from the half of its spectrum that rfft gives. It is not scaled. A term that mirrors
      itself counts by its real part.
    types: {T: complexes}
    inputs: {x: T}
    attrs: {axis: int, size: int}
    require:
      - use: front_axis(x, axis)
      - id: spectrum-size
        that: size >= 0 and x.shape[axis] == size // 2 + 1
        else: a signal of {size} has no half spectrum of {x.shape[axis]}
    outputs:
      out: {shape: "with_size(x.shape, axis, size)", dtype: part_dtype(T)}
    kernel: {kind: library, function: irfft, along: "[[axis]]"}
    grad:
      x: times_real(prim.rfft(out_grad, axis), mirror_counts(x.shape, axis, size, out.dtype))
    flops: fft_flops(out.shape, [axis]) // 2
    examples:
      - {given: {x: "complex64[n, 5]", axis: 1, size: 9}, gives: ["float32[n, 9]"]}
      - {given: {x: "complex64[5]", axis: 0, size: 4}, breaks: spectrum-size}
