format: 1
dialect: paddle

helpers:
  complement(basis):
    doc: Orthonormal columns that fill an orthonormal basis up to a square. Many would do, so they count as constants.
    let:
      rows: basis.shape[-2]
      square: prim.qr(grown_matrices(prim.stop_gradient(basis), rows, rows))[0]
    return: prim.narrow(square, -1, basis.shape[-1], rows - basis.shape[-1])

  completed(basis):
    return: prim.concat([basis, complement(basis)], basis.rank - 1)

  swaps_from_0(pivots, rows):
    doc: Paddle counts rows from 1.
    return: stopping_at((pivots < 1) | (pivots > rows), pivots - 1, 'a pivot must lie between 1 and the number of rows')

  pivots_fit(packed, pivots):
    let:
      side: lesser_side(packed)
    require:
      - use: side
      - id: pivots-shape
        that: pivots.shape == packed.shape[:-2] + [side]
        else: the pivots of {packed.shape} must be {packed.shape[:-2] + [side]}, not {pivots.shape}

  tolerance_fits(x, tolerance):
    require:
      - id: dtype
        that: tolerance.dtype == part_dtype(x.dtype)
        raise: TypeError
        else: a tolerance for {x.dtype} must be {part_dtype(x.dtype)}, not {tolerance.dtype}

templates:
  determinant_parts:
    extends: prim.square_factorisation
    let:
      factors: prim.lu(x)
      diagonal: main_diagonal(factors[0])
      magnitudes: prim.abs(diagonal)
      signs: times_real(diagonal, 1 / prim.where(magnitudes == 0, 1, magnitudes)) if T in complexes else prim.sign(diagonal)
      direction: permutation_sign(factors[1], T) * prim.reduce(signs, [-1], 'prod')
      logarithm: prim.reduce(prim.log(magnitudes), [-1], 'sum')
    flops: 2 * x.numel * side // 3

  symmetric_spectrum:
    extends: prim.square_factorisation
    data:
      x: {symmetric: "True", well_conditioned: "True"}

  # An heir gives the absolute and the relative `tolerances`, and the `shape` of the result.
  rank_by_tolerance:
    extends: prim.factorisation
    let:
      side: square_side(x) if hermitian else lesser_side(x)
      values: prim.abs(prim.eigh(x, False, False)[0]) if hermitian else prim.svd(x, False)[1]
      usual: rounding_unit(T) * max(x.shape[-2], x.shape[-1])
      greatest: prim.reduce(values, [-1], 'max')
      cutoff: prim.maximum(greatest * tolerances[1], tolerances[0])
    outputs:
      out: {shape: shape, dtype: int64}
    compute:
      out: prim.reduce(prim.cast(values > as_column(cutoff), int64), [-1], 'sum')
    flops: 4 * x.numel * side

ops:
  cholesky:
    extends: prim.square_factorisation
    doc: The triangle L of x = L @ transpose(L), or with upper its transpose. Only that triangle of x is read.
    types: {T: lapack_floats}
    attrs:
      upper: {type: bool, default: false}
    data:
      x: {positive_definite: "True"}
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: turned_matrices(prim.cholesky(turned_matrices(x, upper)), upper)
    flops: x.numel * side // 3
    examples:
      - {given: {x: "float32[b, 3, 3]"}, gives: ["float32[b, 3, 3]"]}
      - {given: {x: "float32[2, 3]"}, breaks: square}

  det:
    extends: prim.det
    doc: The determinant of each matrix on the last two axes.
    compute: {out: prim.det(x)}
    grad: {x: null}
    examples:
      - {given: {x: "float32[b, 3, 3]"}, gives: ["float32[b]"]}

  slogdet:
    extends: determinant_parts
    doc: The sign of each determinant and the logarithm of its magnitude, stacked along a new first axis.
    outputs:
      out: {shape: "[2] + batch", dtype: T}
    compute:
      out: prim.concat([prim.reshape(prim.cast(part, T), [1] + batch) for part in [direction, logarithm]], 0)
    examples:
      - {given: {x: "float32[b, 3, 3]"}, gives: ["float32[2, b]"]}

  slogdet_v2:
    extends: determinant_parts
    doc: The sign of each determinant, and the logarithm of its magnitude.
    outputs:
      sign: {shape: batch, dtype: T}
      logdet: {shape: batch, dtype: part_dtype(T)}
    compute: {sign: direction, logdet: logarithm}
    examples:
      - {given: {x: "complex64[3, 3]"}, gives: ["complex64[]", "float32[]"]}

  lu:
    extends: prim.factorisation
    doc: >-
      x = P @ L @ U, with L and U in one matrix, and the row that each step took. `infos` is the place of the first 0 on
      the diagonal of U, or 0. Both count from 1.
    aliases: [lu_]
    attrs:
      pivot: {type: bool, default: true}
    let:
      factors: prim.lu(x)
      diagonal: main_diagonal(prim.narrow(prim.narrow(factors[0], -1, 0, side), -2, 0, side))
      first_zero: prim.reduce(prim.where(diagonal == 0, prim.iota(side) + 1, side + 1), [-1], 'min')
    require:
      - id: pivot
        that: pivot
        else: Paddle factorises without pivoting only on a GPU
    outputs:
      out: {shape: x.shape, dtype: T}
      pivots: {shape: "batch + [side]", dtype: int32}
      infos: {shape: batch, dtype: int32}
    compute:
      out: factors[0]
      pivots: factors[1] + 1
      infos: prim.cast(prim.where(first_zero > side, 0, first_zero), int32)
    flops: x.numel * side - prod(batch) * side**3 // 3
    examples:
      - {given: {x: "float32[b, 4, 3]"}, gives: ["float32[b, 4, 3]", "int32[b, 3]", "int32[b]"]}
      - {given: {x: "float32[3]"}, breaks: matrix-rank}
      - {given: {x: "float32[3, 3]", pivot: false}, breaks: pivot}

  lu_unpack:
    extends: prim.factorisation
    doc: P, L and U, from the first two results of lu.
    inputs: {y: int32}
    attrs:
      unpack_ludata: {type: bool, default: true}
      unpack_pivots: {type: bool, default: true}
    let:
      rows: x.shape[-2]
      columns: prim.narrow(x, -1, 0, side)
    require:
      - {when: unpack_pivots, use: "pivots_fit(x, y)"}
    data:
      y: {min: "1", max: rows}
    outputs:
      pmat: {when: unpack_pivots, shape: "batch + [rows, rows]", dtype: T}
      l: {when: unpack_ludata, shape: "batch + [rows, side]", dtype: T}
      u: {when: unpack_ludata, shape: "batch + [side, x.shape[-1]]", dtype: T}
    compute:
      pmat: permutation_matrices(swaps_from_0(y, rows), rows, T)
      l: prim.where(diagonal_offsets(l.shape) < 0, columns, identity_like(columns))
      u: triangle_of(prim.narrow(x, -2, 0, side), None, True)
    flops: "0"
    examples:
      - {given: {x: "float32[4, 3]", y: "int32[3]"}, gives: ["float32[4, 4]", "float32[4, 3]", "float32[3, 3]"]}
      - {given: {x: "float32[4, 3]", y: "int32[4]"}, breaks: pivots-shape}

  qr:
    extends: prim.factorisation
    doc: x = q @ r, with orthonormal columns in q and an upper triangle r. A complete q is square, and the mode r gives none.
    attrs:
      mode: {type: str, default: reduced, choices: [reduced, complete, r]}
    let:
      inner: x.shape[-2] if mode == 'complete' else side
      factors: prim.qr(x)
      # Factorised once more, the further columns follow the first ones, and so have a gradient.
      again: prim.qr(completed(factors[0]))
    outputs:
      q: {when: mode != 'r', shape: "x.shape[:-1] + [inner]", dtype: T}
      r: {shape: "batch + [inner, x.shape[-1]]", dtype: T}
    compute:
      q: prim.where(as_row(prim.real(main_diagonal(again[1]))) < 0, -again[0], again[0]) if mode == 'complete' else factors[0]
      r: grown_matrices(factors[1], inner, x.shape[-1]) if mode == 'complete' else factors[1]
    flops: 4 * x.numel * inner - 4 * prod(batch) * side**3 // 3
    examples:
      - {given: {x: "float32[b, 5, 3]"}, gives: ["float32[b, 5, 3]", "float32[b, 3, 3]"]}
      - {given: {x: "float32[5, 3]", mode: complete}, gives: ["float32[5, 5]", "float32[5, 3]"]}

  svd:
    extends: prim.factorisation
    doc: x = u @ diag(s) @ vh. With full_matrices u and vh are squares, and what fills them up has no gradient.
    attrs:
      full_matrices: {type: bool, default: false}
    let:
      factors: prim.svd(x)
    outputs:
      u: {shape: "x.shape[:-1] + [x.shape[-2] if full_matrices else side]", dtype: T}
      s: {shape: "batch + [side]", dtype: part_dtype(T)}
      vh: {shape: "batch + [x.shape[-1] if full_matrices else side, x.shape[-1]]", dtype: T}
    compute:
      u: completed(factors[0]) if full_matrices else factors[0]
      s: factors[1]
      vh: prim.swap_axes(completed(prim.swap_axes(factors[2]))) if full_matrices else factors[2]
    flops: 14 * x.numel * side
    examples:
      - {given: {x: "float32[2, 3]", full_matrices: true}, gives: ["float32[2, 2]", "float32[2]", "float32[3, 3]"]}

  svdvals:
    extends: prim.factorisation
    doc: The singular values of each matrix, in falling order.
    types: {T: lapack_floats}
    outputs:
      s: {shape: "batch + [side]", dtype: T}
    compute: {s: "prim.svd(x, False)[1]"}
    flops: 4 * x.numel * side
    examples:
      - {given: {x: "float32[b, 5, 3]"}, gives: ["float32[b, 3]"]}

  eig:
    extends: prim.square_factorisation
    doc: The eigenvalues of each matrix, and an eigenvector of length 1 in each column.
    let:
      factors: prim.eig(x)
    outputs:
      out_w: {shape: "x.shape[:-1]", dtype: complex_dtype(T)}
      out_v: {shape: x.shape, dtype: complex_dtype(T)}
    compute: {out_w: "factors[0]", out_v: "factors[1]"}
    flops: 25 * x.numel * side
    examples:
      - {given: {x: "float32[n, n]"}, gives: ["complex64[n]", "complex64[n, n]"]}

  eigvals:
    extends: prim.square_factorisation
    doc: The eigenvalues of each matrix.
    outputs:
      out: {shape: "x.shape[:-1]", dtype: complex_dtype(T)}
    compute: {out: "prim.eig(x)[0]"}
    flops: 10 * x.numel * side
    examples:
      - {given: {x: "float64[b, 3, 3]"}, gives: ["complex128[b, 3]"]}

  eigh:
    extends: symmetric_spectrum
    doc: The rising eigenvalues of each symmetric or Hermitian matrix, and an eigenvector in each column. UPLO is the triangle that is read.
    attrs:
      UPLO: {type: str, default: L, choices: [L, U]}
    let:
      factors: prim.eigh(x, UPLO == 'U')
    outputs:
      out_w: {shape: "x.shape[:-1]", dtype: part_dtype(T)}
      out_v: {shape: x.shape, dtype: T}
    compute: {out_w: "factors[0]", out_v: "factors[1]"}
    flops: 9 * x.numel * side
    examples:
      - {given: {x: "complex64[n, n]"}, gives: ["float32[n]", "complex64[n, n]"]}

  eigvalsh:
    extends: symmetric_spectrum
    doc: As eigh. The eigenvectors are for the backward pass, and is_test leaves them out.
    attrs:
      uplo: {type: str, default: L, choices: [L, U]}
      is_test: {type: bool, default: false}
    let:
      factors: prim.eigh(x, uplo == 'U', not is_test)
    outputs:
      eigenvalues: {shape: "x.shape[:-1]", dtype: part_dtype(T)}
      eigenvectors: {when: not is_test, shape: x.shape, dtype: T}
    compute: {eigenvalues: "factors[0]", eigenvectors: "factors[1]"}
    flops: (4 if is_test else 27) * x.numel * side // 3
    examples:
      - {given: {x: "float32[n, n]", is_test: true}, gives: ["float32[n]", null]}

  matrix_rank:
    extends: rank_by_tolerance
    doc: How many singular values are above tol. The default is the greatest of them, times the longer side, times the dtype's epsilon.
    attrs:
      tol: float
      use_default_tol: {type: bool, default: true}
      hermitian: {type: bool, default: false}
    let:
      tolerances: "[0.0, usual] if use_default_tol else [tol, 0.0]"
      shape: batch
    examples:
      - {given: {x: "float32[b, 2, 3]", tol: 0.1}, gives: ["int64[b]"]}
      - {given: {x: "float32[2, 3]", tol: 0.1, hermitian: true}, breaks: square}

  matrix_rank_tol:
    extends: rank_by_tolerance
    doc: As matrix_rank, with tolerances that broadcast against the batch. With use_default_tol the greater of the two counts.
    inputs: {atol_tensor: lapack_floats}
    attrs:
      use_default_tol: {type: bool, default: true}
      hermitian: {type: bool, default: false}
    let:
      tolerances: "[atol_tensor, prim.full([], usual if use_default_tol else 0.0, part_dtype(T))]"
      shape: broadcast(batch, atol_tensor.shape)
    require:
      - use: tolerance_fits(x, atol_tensor)
    examples:
      - {given: {x: "float32[3, 2, 2]", atol_tensor: "float32[n, 1]"}, gives: ["int64[n, 3]"]}
      - {given: {x: "float32[2, 2]", atol_tensor: "float64[]"}, breaks: dtype}

  matrix_rank_atol_rtol:
    extends: rank_by_tolerance
    doc: How many singular values are above both atol and rtol times the greatest. Without rtol, an atol of 0 asks for the default of matrix_rank.
    inputs:
      atol: lapack_floats
      rtol: {type: lapack_floats, optional: true}
    attrs:
      hermitian: {type: bool, default: false}
    let:
      # Paddle takes so small a number for 0.
      tolerances: "[atol, prim.cast(prim.abs(atol) < 1e-8, atol.dtype) * usual if rtol is None else rtol]"
      shape: broadcast(batch, atol.shape)
    require:
      - use: tolerance_fits(x, atol)
      - {when: rtol is not None, use: "tolerance_fits(x, rtol)"}
      - {when: rtol is not None, use: "spreads_to(rtol.shape, shape)"}
    examples:
      - {given: {x: "complex64[b, 2, 3]", atol: "float32[]", rtol: "float32[b]"}, gives: ["int64[b]"]}

backward:
  cholesky_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    let: {x: out}
    compute: {x_grad: "cholesky_gradient(turned_matrices(out, upper), turned_matrices(out_grad, upper))"}

  eig_grad:
    takes: [out_w, out_v, out_w_grad, out_v_grad]
    gives: [x_grad]
    let: {x: out_v}
    compute:
      x_grad: >-
        eig_gradient(out_w, out_v, seed_or_zeros(out_w_grad, out_w.shape, out_w),
                     seed_or_zeros(out_v_grad, out_v.shape, out_v))

  eigh_grad:
    takes: [out_w, out_v, out_w_grad, out_v_grad]
    gives: [x_grad]
    let: {x: out_v}
    compute:
      x_grad: >-
        eigh_gradient(out_w, out_v, seed_or_zeros(out_w_grad, out_w.shape, out_w),
                      seed_or_zeros(out_v_grad, out_v.shape, out_v))

  eigvalsh_grad:
    takes: [eigenvectors, eigenvalues_grad]
    gives: [x_grad]
    inputs: {eigenvectors: T}
    let: {x: eigenvectors}
    compute: {x_grad: "rebuilt(eigenvectors, eigenvalues_grad, adjoint(eigenvectors))"}

  # The signs of the vectors are free, so it must use those that it is given.
  svd_grad:
    takes: [x, u, vh, s, u_grad, vh_grad, s_grad]
    gives: [x_grad]
    let:
      columns: "[prim.narrow(part, -1, 0, s.shape[-1]) for part in [u, seed_or_zeros(u_grad, u.shape, u)]]"
      rows: "[prim.narrow(part, -2, 0, s.shape[-1]) for part in [vh, seed_or_zeros(vh_grad, vh.shape, vh)]]"
    compute:
      x_grad: svd_gradient(columns[0], s, rows[0], columns[1], seed_or_zeros(s_grad, s.shape, s), rows[1])
