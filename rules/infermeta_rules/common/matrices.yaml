format: 1
dialect: common

# A tensor is a batch of matrices, which lie on its last two axes.
dtypes:
  lapack_floats: [float32, float64]
  lapack_numbers: [lapack_floats, complexes]

helpers:
  lesser_side(x):
    doc: The lesser of the numbers of rows and of columns.
    require:
      - id: matrix-rank
        that: x.rank >= 2
        else: "{x.shape} holds no matrix"
    return: min(x.shape[-2], x.shape[-1])

  square_side(x):
    require:
      - id: square
        that: x.rank >= 2 and x.shape[-2] == x.shape[-1]
        else: the last two axes of {x.shape} must be a square
    return: x.shape[-1]

  solution_shape(a, sides):
    doc: That of x in a @ x = b, for a square a and a b of the shape `sides`. The batch axes broadcast.
    require:
      - use: square_side(a)
      - id: system-rows
        that: len(sides) >= 2 and sides[-2] == a.shape[-1]
        else: the right-hand side must be matrices of {a.shape[-1]} rows, but is {sides}
    return: broadcast(a.shape[:-2], sides[:-2]) + sides[-2:]

  adjoint(x):
    return: prim.conj(prim.swap_axes(x))

  as_row(x):
    return: prim.reshape(x, x.shape[:-1] + [1, x.shape[-1]])

  as_column(x):
    return: prim.reshape(x, x.shape + [1])

  identity_like(x):
    return: prim.expand(prim.cast(diagonal_offsets(x.shape) == 0, x.dtype), x.shape)

  main_diagonal(x):
    doc: Of square matrices.
    return: prim.reduce(prim.where(diagonal_offsets(x.shape) == 0, x, 0), [-1], 'sum')

  grown_matrices(x, rows, columns):
    doc: With zeros below and to the right.
    return: prim.pad(x, 0, x.shape[:-2] + [rows, columns], [0] * x.rank, [1] * x.rank)

  rounding_unit(dtype):
    doc: The gap between 1 and the next number.
    return: 2.0**-23 if part_dtype(dtype) == float32 else 2.0**-52

  # What follows takes the results of prim.lu.
  row_places(pivots, rows):
    doc: Where each of so many rows ends up, once row k has changed places with row pivots[k], for each k in turn.
    let:
      shape: pivots.shape[:-1] + [rows]
      first: prim.expand(prim.iota_along(shape, -1), shape)
      others: prim.cast(pivots, int64)
    return: >-
      loop([[exchanged(state[0], turn, prim.narrow(others, -1, turn, 1))] for turn in range(pivots.shape[-1])],
           state=[first])[0]

  exchanged(x, one, other):
    return: prim.where(x == one, other, prim.where(x == other, one, x))

  permutation_matrices(pivots, rows, dtype):
    doc: The P of x = P @ L @ U.
    let:
      places: as_column(row_places(pivots, rows))
    return: prim.cast(places == prim.iota(rows), dtype)

  permutation_sign(pivots, dtype):
    return: prim.cast(prim.reduce(1 - 2 * prim.cast(prim.cast(pivots, int64) != prim.iota(pivots.shape[-1]), int64), [-1], 'prod'), dtype)

  lu_determinant(packed, pivots):
    return: permutation_sign(pivots, packed.dtype) * prim.reduce(main_diagonal(packed), [-1], 'prod')

  lu_solution(packed, pivots, b):
    doc: Solves x @ out = b, where b has the batch axes of x. A singular x gives infinities and NaN.
    let:
      moved: prim.scatter(b, as_column(row_places(pivots, b.shape[-2])), b, b.rank - 2)
    return: prim.triangular_solve(packed, prim.triangular_solve(packed, moved, False, True), True)

  lu_adjoint_solution(packed, pivots, b):
    doc: Solves adjoint(x) @ out = b.
    let:
      turned: adjoint(packed)
      moved: prim.triangular_solve(turned, prim.triangular_solve(turned, b, False), True, True)
    return: prim.gather(moved, as_column(row_places(pivots, b.shape[-2])), b.rank - 2)
