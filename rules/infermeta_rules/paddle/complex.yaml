format: 1
dialect: paddle

templates:
  taking_part:
    extends: prim.complex_part
    types: {T: complexes}

  given_one_part:
    let: {x: "prim.cast(out_grad, complex_dtype(out_grad.dtype))"}

ops:
  complex:
    extends: prim.complex
    examples:
      - {given: {real: "float32[n, 1]", imag: "float32[3]"}, gives: ["complex64[n, 3]"]}

  as_complex:
    extends: prim.as_complex
    doc: Each pair on the last axis as the real and the imaginary part of a number.
    kernel: null
    compute: {out: prim.as_complex(x)}

  as_real:
    extends: prim.as_real
    doc: The real and the imaginary part of each element, on a new last axis.
    kernel: null
    compute: {out: prim.as_real(x)}
    examples:
      - {given: {x: "complex128[n]"}, gives: ["float64[n, 2]"]}

  real:
    extends: taking_part
    doc: The real part of x.
    compute: {out: prim.real(x)}
    examples:
      - {given: {x: "complex64[n]"}, gives: ["float32[n]"]}
      - {given: {x: "float32[2]"}, breaks: dtype}

  imag:
    extends: taking_part
    doc: The imaginary part of x.
    compute: {out: prim.imag(x)}
    examples:
      - {given: {x: "complex128[]"}, gives: ["float64[]"]}

  conj:
    extends: prim.conj
    doc: x with the sign of its imaginary part changed. A real number stays as it is.
    types: {T: all_numbers}
    examples:
      - {given: {x: "complex64[n]"}, gives: ["complex64[n]"]}

  angle:
    extends: prim.complex_part
    doc: The argument of x, from -pi to pi. That of a real number is pi below 0, and else 0.
    types: {T: inexact}
    data: {x: {nonzero: "True"}}
    compute:
      out: prim.angle(x if T in complexes else prim.stop_gradient(prim.where(x == 0, 0, x)))
    flops: x.numel
    examples:
      - {given: {x: "complex64[n]"}, gives: ["float32[n]"]}

backward:
  as_complex_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: paddle.as_real(out_grad)}

  as_real_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: paddle.as_complex(out_grad)}

  conj_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  imag_grad:
    takes: [out_grad]
    gives: [x_grad]
    extends: given_one_part

  real_grad:
    takes: [out_grad]
    gives: [x_grad]
    extends: given_one_part
