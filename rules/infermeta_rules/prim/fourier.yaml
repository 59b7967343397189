format: 1
dialect: prim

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
    kernel: {kind: library, function: fft}
    grad:
      x: prim.fft(out_grad, axis, not inverse)
    examples:
      - {given: {x: "complex64[n, 8]", axis: 1}, gives: ["complex64[n, 8]"]}
