format: 1
dialect: prim

# The gradient of a matrix, from its factors and their cotangents.
helpers:
  skew_part(x):
    return: x - adjoint(x)

  over_adjoint(x, triangle):
    doc: x @ inverse(adjoint(triangle)), for an upper triangle.
    return: adjoint(prim.triangular_solve(triangle, adjoint(x), True))

  unused_columns(seed):
    doc: A vector has no gradient where its value equals another, or is a singular value of 0. Unused, it needs none.
    return: prim.reduce(seed == 0, [-2], 'min')

  over_gaps(x, values, diagonal, unused):
    doc: x[i, j] / (values[j] - values[i]), and the given numbers where i is j.
    let:
      same: diagonal_offsets(x.shape) == 0
      gaps: as_row(values) - as_column(values)
      safe: prim.where(same | ((gaps == 0) & as_row(unused) & as_column(unused)), 1, gaps)
    return: prim.where(same, as_row(prim.cast(diagonal, x.dtype)), x / prim.cast(safe, x.dtype))

  out_of_span(basis, seed, within, values):
    doc: The part of a cotangent that moves singular vectors out of their span, over their values. A square has none.
    let:
      is_tall: int(basis.shape[-2] > basis.shape[-1])
    return: (seed - basis @ within) * as_row(prim.cast(is_tall / (values + (1 - is_tall)), basis.dtype))

  hermitian_part_of_lower(x):
    doc: The lower triangle of x and its adjoint, with the diagonal counted once.
    let:
      offsets: diagonal_offsets(x.shape)
      half: prim.where(offsets < 0, x, prim.where(offsets == 0, x * 0.5, 0))
    return: half + adjoint(half)

  cholesky_gradient(lower, seed):
    let:
      upper: adjoint(lower)
      left: prim.triangular_solve(upper, hermitian_part_of_lower(upper @ seed) * 0.5, True)
    return: prim.triangular_solve(upper, adjoint(left), True)

  lu_gradient(packed, pivots, seed):
    let:
      rows: packed.shape[-2]
      columns: packed.shape[-1]
      side: min(rows, columns)
      # Both factors are made square, with the identity for what they lack.
      wide: grown_matrices(prim.narrow(packed, -1, 0, side), rows, rows)
      tall: grown_matrices(prim.narrow(packed, -2, 0, side), columns, columns)
      lower_adjoint: adjoint(prim.where(diagonal_offsets(wide.shape) < 0, wide, identity_like(wide)))
      upper: prim.where(prim.iota_along(tall.shape, -2) < side, triangle_of(tall, None, True), identity_like(tall))
      inner: prim.where(diagonal_offsets(packed.shape) < 0, lower_adjoint @ seed, seed @ adjoint(upper))
      moved: prim.triangular_solve(lower_adjoint, over_adjoint(inner, upper), True, True)
    return: prim.gather(moved, as_column(row_places(pivots, rows)), packed.rank - 2)

  cofactors(x):
    doc: The conjugates of them, which are the gradient of the determinant.
    let:
      factors: prim.lu(x)
      packed: factors[0]
      # Cofactors are polynomials, so a tiny pivot in place of 0 changes them by no more than rounding does.
      greatest: prim.stop_gradient(prim.reduce(prim.abs(packed), [-2, -1], 'max', True))
      tiny: prim.cast(prim.where(greatest == 0, 1, greatest) * rounding_unit(x.dtype), x.dtype)
      lifted: prim.where((diagonal_offsets(x.shape) == 0) & (packed == 0), packed + tiny, packed)
      determinant: as_column(as_column(prim.conj(lu_determinant(lifted, factors[1]))))
    return: determinant * lu_adjoint_solution(lifted, factors[1], identity_like(x))

  qr_gradient(q, r, q_seed, r_seed):
    let:
      side: r.shape[-2]
      # The columns of a wide matrix that lie past its square are q @ rest.
      spare: r.shape[-1] - side
      square: prim.narrow(r, -1, 0, side)
      rest_seed: prim.narrow(r_seed, -1, side, spare)
      seed: q_seed + q @ (prim.narrow(r, -1, side, spare) @ adjoint(rest_seed))
      inner: square @ adjoint(prim.narrow(r_seed, -1, 0, side)) - adjoint(seed) @ q
    return: prim.concat([over_adjoint(seed + q @ hermitian_part_of_lower(inner), square), q @ rest_seed], q.rank - 1)

  svd_gradient(u, s, vh, u_seed, s_seed, vh_seed):
    let:
      v_seed: adjoint(vh_seed)
      unused: unused_columns(u_seed) & unused_columns(v_seed)
      safe: prim.where((s == 0) & unused, 1, s)
      values: prim.cast(s, u.dtype)
      left: adjoint(u) @ u_seed
      right: vh @ v_seed
      turns: skew_part(left) * as_row(values) + as_column(values) * skew_part(right)
      diagonal: prim.complex(s_seed, prim.imag(main_diagonal(left)) / safe) if u.dtype in complexes else s_seed
    return: >-
      (u @ over_gaps(turns, s * s, diagonal, unused) + out_of_span(u, u_seed, left, safe)) @ vh
      + u @ adjoint(out_of_span(adjoint(vh), v_seed, right, safe))

  rebuilt(left, values, right):
    doc: left @ diag(values) @ right.
    return: (left * as_row(prim.cast(values, left.dtype))) @ right

  eigh_gradient(w, v, w_seed, v_seed):
    return: v @ over_gaps(skew_part(adjoint(v) @ v_seed) * 0.5, w, w_seed, unused_columns(v_seed)) @ adjoint(v)

  eig_gradient(w, v, w_seed, v_seed):
    let:
      vh: adjoint(v)
      # Each vector keeps its length, so that part of its cotangent does nothing.
      along: prim.reduce(prim.real(prim.conj(v) * v_seed), [-2], 'sum', True)
      turns: vh @ (v_seed - times_real(v, along))
    return: prim.solve(vh, over_gaps(turns, prim.conj(w), w_seed, unused_columns(v_seed)) @ vh)

  without_phase(v, seed):
    doc: Takes from the cotangent of eigenvectors what would turn their greatest element, which LAPACK keeps real.
    let:
      sizes: prim.where(prim.imag(v) == 0, prim.abs(prim.real(v)), 0)
      anchor: prim.arg_reduce(sizes, v.rank - 2, 'max') == prim.iota_along(v.shape, -2)
      turn: prim.reduce(prim.imag(prim.conj(v) * seed), [-2], 'sum', True)
    return: prim.complex(prim.real(seed), prim.imag(seed) - prim.where(anchor, turn, 0) / prim.where(anchor, prim.real(v), 1))
