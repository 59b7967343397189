format: 1
dialect: prim

# Each op works on the matrices of the last two axes. Of a symmetric or Hermitian matrix only one triangle is read, and
# its gradient is symmetric or Hermitian too. A complex singular vector or eigenvector may have any phase, and the
# gradient serves what does not hang on that.
templates:
  factorisation:
    types: {T: lapack_numbers}
    inputs: {x: T}
    let:
      side: lesser_side(x)
      batch: x.shape[:-2]
    require:
      - use: side
    data:
      x: {well_conditioned: "True"}

  square_factorisation:
    extends: factorisation
    let: {side: square_side(x)}

  linear_system:
    types: {T: lapack_numbers}
    inputs: {a: T, b: T}
    outputs:
      out: {shape: "solution_shape(a, b.shape)", dtype: T}

ops:
  cholesky:
    extends: square_factorisation
    doc: The lower triangle L of x = L @ adjoint(L), from the lower triangle of a positive definite x.
    data:
      x: {positive_definite: "True"}
    outputs:
      out: {shape: x.shape, dtype: T}
    kernel: {kind: library, function: cholesky, along: "[[-2, -1]]"}
    grad: {x: "cholesky_gradient(out, out_grad)"}
    flops: x.numel * side // 3
    examples:
      - {given: {x: "float32[b, 3, 3]"}, gives: ["float32[b, 3, 3]"]}
      - {given: {x: "float32[2, 3]"}, breaks: square}

  lu:
    extends: factorisation
    doc: >-
      x = P @ L @ U, with U on and above the diagonal of `packed`, and L below it. L has a diagonal of ones. Step k
      exchanged the rows k and pivots[k]. A singular x leaves a 0 on the diagonal.
    outputs:
      packed: {shape: x.shape, dtype: T}
      pivots: {shape: "batch + [side]", dtype: int32}
    kernel: {kind: library, function: lu, along: "[[-2, -1]]"}
    grad: {x: "lu_gradient(packed, pivots, packed_grad)"}
    flops: x.numel * side - prod(batch) * side**3 // 3
    examples:
      - {given: {x: "float32[b, 2, 3]"}, gives: ["float32[b, 2, 3]", "int32[b, 2]"]}
      - {given: {x: "float32[3]"}, breaks: matrix-rank}

  det:
    extends: square_factorisation
    doc: The determinant. A singular x has a gradient too, if it is real.
    types: {T: [floats, complexes]}
    let:
      factors: prim.lu(widened(x))
    outputs:
      out: {shape: batch, dtype: T}
    compute: {out: "prim.cast(lu_determinant(factors[0], factors[1]), T)"}
    grad: {x: as_column(as_column(widened(out_grad))) * cofactors(widened(x))}
    flops: 2 * x.numel * side // 3

  qr:
    extends: factorisation
    doc: x = q @ r, with as many orthonormal columns in q as the lesser side of x, and an upper triangle r.
    outputs:
      q: {shape: "x.shape[:-1] + [side]", dtype: T}
      r: {shape: "batch + [side, x.shape[-1]]", dtype: T}
    kernel: {kind: library, function: qr, along: "[[-2, -1]]"}
    grad: {x: "qr_gradient(q, r, q_grad, r_grad)"}
    flops: 4 * x.numel * side - 4 * prod(batch) * side**3 // 3
    examples:
      - {given: {x: "float32[5, 3]"}, gives: ["float32[5, 3]", "float32[3, 3]"]}

  svd:
    extends: factorisation
    doc: x = u @ diag(s) @ vh, with as many falling singular values as the lesser side of x.
    attrs:
      vectors: {type: bool, default: true}
    let:
      factors: prim.svd(x)
    outputs:
      u: {when: vectors, shape: "x.shape[:-1] + [side]", dtype: T}
      s: {shape: "batch + [side]", dtype: part_dtype(T)}
      vh: {when: vectors, shape: "batch + [side, x.shape[-1]]", dtype: T}
    kernel: {kind: library, function: svd, along: "[[-2, -1]]"}
    grad:
      x: svd_gradient(u, s, vh, u_grad, s_grad, vh_grad) if vectors else rebuilt(factors[0], s_grad, factors[2])
    flops: (14 if vectors else 4) * x.numel * side
    examples:
      - {given: {x: "complex64[2, 3]"}, gives: ["complex64[2, 2]", "float32[2]", "complex64[2, 3]"]}

  eigh:
    extends: square_factorisation
    doc: The rising eigenvalues of a symmetric or Hermitian x, from one triangle, and an eigenvector in each column of v.
    attrs:
      upper: {type: bool, default: false}
      vectors: {type: bool, default: true}
    let:
      basis: prim.eigh(x, upper)[1]
    data:
      x: {symmetric: "True", well_conditioned: "True"}
    outputs:
      w: {shape: "x.shape[:-1]", dtype: part_dtype(T)}
      v: {when: vectors, shape: x.shape, dtype: T}
    kernel: {kind: library, function: eigh, along: "[[-2, -1]]"}
    grad:
      x: eigh_gradient(w, v, w_grad, v_grad) if vectors else rebuilt(basis, w_grad, adjoint(basis))
    flops: (27 if vectors else 4) * x.numel * side // 3

  eig:
    extends: square_factorisation
    doc: The eigenvalues of x, and in each column of v an eigenvector of length 1 whose greatest element is real.
    outputs:
      w: {shape: "x.shape[:-1]", dtype: complex_dtype(T)}
      v: {shape: x.shape, dtype: complex_dtype(T)}
    kernel: {kind: library, function: eig, along: "[[-2, -1]]"}
    grad: {x: "eig_gradient(w, v, w_grad, without_phase(v, v_grad))"}
    flops: 25 * x.numel * side

  solve:
    extends: linear_system
    doc: Solves a @ out = b. The batch axes broadcast. A singular a is an error.
    let:
      back: prim.solve(adjoint(a), out_grad)
    data:
      a: {well_conditioned: "True"}
    kernel: {kind: library, function: solve, along: "[[-2, -1], [-2]]"}
    grad:
      a: -(back @ adjoint(out))
      b: back
    flops: 2 * prod(out.shape[:-1]) * a.shape[-1] * (a.shape[-1] + 3 * b.shape[-1]) // 3
    examples:
      - {given: {a: "float32[3, 3]", b: "float32[n, 3, 2]"}, gives: ["float32[n, 3, 2]"]}
      - {given: {a: "float32[3, 3]", b: "float32[2, 3]"}, breaks: system-rows}

  triangular_solve:
    extends: linear_system
    doc: As solve, for one triangle of a, whose diagonal with `unit` counts as ones. A 0 there gives infinities and NaN.
    attrs:
      upper: bool
      unit: {type: bool, default: false}
    let:
      back: prim.triangular_solve(adjoint(a), out_grad, not upper, unit)
    data:
      a: {nonzero: "True"}
    kernel: {kind: library, function: triangular_solve, along: "[[-2, -1], [-2]]"}
    grad:
      a: triangle_of(-(back @ adjoint(out)), (1 if upper else -1) * int(unit), upper)
      b: back
    flops: out.numel * a.shape[-1]
