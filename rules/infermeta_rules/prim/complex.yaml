format: 1
dialect: prim

# No kernel knows complex numbers. A prim op's `complex` says what it does in terms of their parts, and the gradient is
# that of this formula: the slope by the real part, plus i times the slope by the imaginary part.
helpers:
  part_dtype(dtype):
    doc: The dtype of a complex number's parts. A real dtype is its own.
    return: float32 if dtype == complex64 else float64 if dtype == complex128 else dtype

  complex_dtype(dtype):
    return: complex128 if dtype in [float64, complex128] else complex64

  part_of(x, at):
    return: prim.reshape(prim.slice(prim.as_real(x), [0] * x.rank + [at], x.shape + [1], [1] * (x.rank + 1)), x.shape)

  times_real(x, factor):
    return: prim.complex(prim.real(x) * factor, prim.imag(x) * factor)

  times_i(x):
    return: prim.complex(-prim.imag(x), prim.real(x))

  over_i(x):
    return: prim.complex(prim.imag(x), -prim.real(x))

  complex_product(a, b, c, d):
    doc: (a + ib) * (c + id).
    return: prim.complex(a * c - b * d, a * d + b * c)

  complex_scale(x):
    doc: The greater magnitude of the two parts, or 1 for 0 and infinity. Parts that are divided by it have safe squares.
    let:
      greater: prim.stop_gradient(prim.maximum(prim.abs(prim.real(x)), prim.abs(prim.imag(x))))
    return: prim.where((greater == 0) | (greater == inf), 1, greater)

  complex_quotient(x, y):
    let:
      scale: complex_scale(y)
      c: prim.real(y) / scale
      d: prim.imag(y) / scale
      top: x * prim.complex(c, -d)
      bottom: (c * c + d * d) * scale
    return: prim.complex(prim.real(top) / bottom, prim.imag(top) / bottom)

  complex_magnitude(x):
    doc: Its gradient at 0 is 0.
    let:
      scale: complex_scale(x)
      a: prim.real(x) / scale
      b: prim.imag(x) / scale
      squares: a * a + b * b
    return: prim.where(squares == 0, 0, scale * prim.sqrt(prim.where(squares == 0, 1, squares)))

  complex_root(x):
    let:
      a: prim.real(x)
      b: prim.imag(x)
      # The greater part is found with no cancellation, and the other from it.
      greater: prim.sqrt(prim.abs(x) / 2 + prim.where(a < 0, -a, a) / 2)
      lesser: b / prim.where(greater == 0, 1, 2 * greater)
      # An imaginary part of -0 is below the branch cut.
      below: prim.atan2(prim.stop_gradient(b), prim.full_like(b, -1)) < 0
    return: >-
      prim.complex(prim.where(a < 0, prim.where(below, -lesser, lesser), greater),
                   prim.where(a < 0, prim.where(below, -greater, greater), lesser))

  complex_exp(x):
    return: times_real(prim.complex(prim.cos(prim.imag(x)), prim.sin(prim.imag(x))), prim.exp(prim.real(x)))

  complex_expm1(x):
    let:
      b: prim.imag(x)
      half: prim.sin(b / 2)
    return: prim.complex(prim.expm1(prim.real(x)) * prim.cos(b) - 2 * half * half, prim.exp(prim.real(x)) * prim.sin(b))

  complex_log1p(x):
    let:
      small: prim.abs(x) < 0.5
      a: prim.where(small, prim.real(x), 0)
      b: prim.where(small, prim.imag(x), 0)
      moved: shifted_real(x, 1)
    return: prim.complex(prim.where(small, prim.log1p(a * (2 + a) + b * b) / 2, prim.log(prim.abs(moved))), prim.angle(moved))

  complex_sinh(x):
    return: prim.complex(prim.sinh(prim.real(x)) * prim.cos(prim.imag(x)), prim.cosh(prim.real(x)) * prim.sin(prim.imag(x)))

  complex_cosh(x):
    return: prim.complex(prim.cosh(prim.real(x)) * prim.cos(prim.imag(x)), prim.sinh(prim.real(x)) * prim.sin(prim.imag(x)))

  complex_tanh(x):
    let:
      t: prim.tanh(prim.real(x))
      u: prim.tan(prim.imag(x))
    return: prim.complex(t, u) / prim.complex(prim.full_like(t, 1), t * u)

  complex_asinh(x):
    let:
      # The function is odd, and in the right half of the plane nothing cancels.
      left: prim.atan2(prim.stop_gradient(prim.real(x)), prim.full_like(prim.real(x), -1)) < 0
      w: prim.where(left, -x, x)
      a: prim.real(w)
      b: prim.imag(w)
      root: prim.sqrt(prim.complex(1 - b, a)) * prim.sqrt(prim.complex(1 + b, -a))
      found: prim.log1p(w + w * (w / (1 + root)))
    return: prim.where(left, -found, found)

  shifted_real(x, step):
    doc: x + step. An imaginary part of -0 stays so, and with it the side of a branch cut.
    return: prim.complex(prim.real(x) + step, prim.imag(x))

  running_complex_product(x, axis):
    doc: Each turn doubles the number of factors in every element.
    return: >-
      loop([[state[0] * shifted_along(state[0], axis, doubled(1, turn), 1)]
            for turn in range(63) if doubled(1, turn) < x.shape[axis]], state=[x])[0]

  complex_fold(x, axes):
    doc: The product along the axes, each of which is left as a 1.
    let:
      at: axes[0]
      ones: prim.full(with_size(x.shape, at, 1), 1, x.dtype)
      last: prim.narrow(running_complex_product(prim.concat([ones, x], at), at), at, x.shape[at], 1)
    return: complex_fold(last, axes[1:]) if axes else x

templates:
  complex_part:
    types: {T: [numbers, complexes]}
    inputs: {x: T}
    outputs:
      out: {shape: x.shape, dtype: part_dtype(T)}
    flops: "0"

ops:
  as_real:
    doc: The real and the imaginary part of each element, on a new last axis. Nothing is copied.
    inputs: {x: complexes}
    outputs:
      out: {shape: "x.shape + [2]", dtype: part_dtype(x.dtype)}
    kernel: {kind: reshape}
    grad: {x: prim.as_complex(out_grad)}
    flops: "0"

  as_complex:
    doc: Undoes as_real.
    inputs: {x: [float32, float64]}
    require:
      - id: pairs
        that: x.rank >= 1 and x.shape[-1] == 2
        else: the last axis of {x.shape} must have size 2
    outputs:
      out: {shape: "x.shape[:-1]", dtype: complex_dtype(x.dtype)}
    kernel: {kind: reshape}
    grad: {x: prim.as_real(out_grad)}
    flops: "0"
    examples:
      - {given: {x: "float32[n, 2]"}, gives: ["complex64[n]"]}
      - {given: {x: "float32[3]"}, breaks: pairs}

  complex:
    doc: real + i * imag. The two broadcast.
    types: {T: [float32, float64]}
    inputs: {real: T, imag: T}
    let:
      parts: "[part if alike else prim.expand(part, out.shape) for part in [real, imag]]"
      alike: fixed(real.shape == imag.shape) and real.shape == imag.shape
    outputs:
      out: {shape: "broadcast(real.shape, imag.shape)", dtype: complex_dtype(T)}
    compute:
      out: prim.as_complex(prim.concat([prim.reshape(part, out.shape + [1]) for part in parts], out.rank))
    flops: "0"

  real:
    extends: complex_part
    doc: The real part of x.
    compute:
      out: part_of(x, 0) if T in complexes else x

  imag:
    extends: complex_part
    doc: The imaginary part of x.
    compute:
      out: part_of(x, 1) if T in complexes else prim.full_like(x, 0)

  angle:
    extends: complex_part
    doc: The argument of x, from -pi to pi. Its gradient at 0 is 0.
    types: {T: [floats, complexes]}
    let:
      found: prim.atan2(prim.imag(x), prim.where(x == 0, 1, prim.real(x)))
    data: {x: {nonzero: "True"}}
    compute:
      out: prim.where(x == 0, prim.stop_gradient(prim.atan2(prim.imag(x), prim.real(x))), found)
    flops: x.numel

  conj:
    extends: complex_part
    doc: x with the sign of its imaginary part changed.
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: prim.complex(prim.real(x), -prim.imag(x)) if T in complexes else x
