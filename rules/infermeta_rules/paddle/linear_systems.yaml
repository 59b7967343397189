format: 1
dialect: paddle

helpers:
  inverse_of(x):
    return: prim.solve(x, identity_like(x))

  matrix_power_of(x, count):
    doc: By squaring, for a count of 1 or more.
    let:
      of_square: matrix_power_of(prim.matmul(x, x), count // 2)
    return: x if count == 1 else of_square if count % 2 == 0 else prim.matmul(of_square, x)

  products_in_power(count):
    return: 0 if count <= 1 else 1 + count % 2 + products_in_power(count // 2)

ops:
  inverse:
    extends: prim.square_factorisation
    doc: The inverse of each matrix. A singular one is an error.
    outputs:
      out: {shape: x.shape, dtype: T}
    compute: {out: inverse_of(x)}
    grad: {x: -(adjoint(out) @ out_grad @ adjoint(out))}
    flops: 2 * x.numel * side
    examples:
      - {given: {x: "float32[b, n, n]"}, gives: ["float32[b, n, n]"]}
      - {given: {x: "float32[2, 3]"}, breaks: square}

  matrix_power:
    extends: prim.square_factorisation
    doc: Each matrix to the power n. A negative power is that of the inverse.
    attrs: {n: int}
    require:
      - id: power-range
        that: -2**31 <= n < 2**31
        else: the power must fit int32, but is {n}
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: identity_like(x) if n == 0 else matrix_power_of(x if n > 0 else inverse_of(x), abs(n))
    flops: 2 * x.numel * side * (products_in_power(abs(n)) + int(n < 0))
    examples:
      - {given: {x: "float32[b, 3, 3]", n: -2}, gives: ["float32[b, 3, 3]"]}
      - {given: {x: "float32[3, 3]", n: 2147483648}, breaks: power-range}

  solve:
    doc: >-
      Solves x @ out = y. The batch axes broadcast. A y holds vectors if it has one axis, or the shape of x without its
      last. A singular x is an error.
    types: {T: lapack_floats}
    inputs: {x: T, y: T}
    let:
      has_vectors: y.rank == 1 or y.shape == x.shape[:-1]
    require:
      - use: square_side(x)
    data:
      x: {well_conditioned: "True"}
    outputs:
      out: {shape: "solution_shape(x, y.shape + [1])[:-1] if has_vectors else solution_shape(x, y.shape)", dtype: T}
    compute:
      out: prim.reshape(prim.solve(x, as_column(y)), out.shape) if has_vectors else prim.solve(x, y)
    flops: 2 * x.shape[-1] * (x.numel + 3 * out.numel) // 3
    examples:
      - {given: {x: "float32[b, 3, 3]", y: "float32[1, 3, 2]"}, gives: ["float32[b, 3, 2]"]}
      - {given: {x: "float32[b, 3, 3]", y: "float32[3]"}, gives: ["float32[b, 3]"]}
      - {given: {x: "float32[4, 3, 3]", y: "float32[4, 3]"}, gives: ["float32[4, 3]"]}
      - {given: {x: "float32[3, 3]", y: "float32[2]"}, breaks: system-rows}

  triangular_solve:
    doc: Solves x @ out = y for one triangle of x, or for its transpose. The batch axes broadcast.
    types: {T: lapack_numbers}
    inputs: {x: T, y: T}
    attrs:
      upper: {type: bool, default: true}
      transpose: {type: bool, default: false}
      unitriangular: {type: bool, default: false}
    data:
      x: {nonzero: "True"}
    outputs:
      out: {shape: "solution_shape(x, y.shape)", dtype: T}
    compute:
      out: prim.triangular_solve(turned_matrices(x, transpose), y, upper != transpose, unitriangular)
    flops: out.numel * x.shape[-1]
    examples:
      - {given: {x: "float32[b, 3, 3]", y: "float32[3, 2]"}, gives: ["float32[b, 3, 2]"]}
      - {given: {x: "float32[3, 3]", y: "float32[3]"}, breaks: system-rows}

  cholesky_solve:
    doc: Solves a @ out = x, where y is what cholesky gives for a. The batch axes broadcast.
    types: {T: lapack_floats}
    inputs: {x: T, y: T}
    attrs:
      upper: {type: bool, default: false}
    let:
      lower: turned_matrices(y, upper)
    data:
      y: {nonzero: "True"}
    outputs:
      out: {shape: "solution_shape(y, x.shape)", dtype: T}
    compute:
      out: prim.triangular_solve(adjoint(lower), prim.triangular_solve(lower, x, False), True)
    flops: 2 * out.numel * y.shape[-1]
    examples:
      - {given: {x: "float32[b, 3, 2]", y: "float32[3, 3]"}, gives: ["float32[b, 3, 2]"]}

  lu_solve:
    doc: Solves a @ out = b, where lu gave the other two for a. T takes the transpose of a, and C its adjoint.
    types: {T: lapack_numbers}
    inputs: {b: T, lu: T, pivots: int32}
    attrs:
      trans: {type: str, choices: [N, T, C]}
    let:
      swaps: swaps_from_0(pivots, lu.shape[-1])
    require:
      - use: square_side(lu)
      - use: pivots_fit(lu, pivots)
      - id: system-rows
        that: b.shape[:-1] == lu.shape[:-1]
        else: "{b.shape} and {lu.shape} may differ only on their last axis"
      - id: empty
        that: not is_empty(b.shape)
        else: b must not be empty, but is {b.shape}
    data:
      lu: {nonzero: "True"}
      pivots: {min: "1", max: "lu.shape[-1]"}
    outputs:
      out: {shape: b.shape, dtype: T}
    compute:
      out: lu_solution(lu, swaps, b) if trans == 'N' else lu_adjoint_solution(lu if trans == 'C' else prim.conj(lu), swaps, b)
    flops: 2 * b.numel * lu.shape[-1]
    examples:
      - {given: {b: "float32[3, n]", lu: "float32[3, 3]", pivots: "int32[3]", trans: N}, gives: ["float32[3, n]"]}
      - {given: {b: "float32[2, 3, 1]", lu: "float32[3, 3]", pivots: "int32[3]", trans: N}, breaks: system-rows}
      - {given: {b: "float32[3, 0]", lu: "float32[3, 3]", pivots: "int32[3]", trans: T}, breaks: empty}

  lstsq:
    extends: prim.factorisation
    doc: >-
      The shortest solution that makes x @ solution - y least. A batch of one matrix leaves no axes in it. Singular values
      up to rcond times the greatest count as 0, except with gels. The squared residuals are given for a tall x, but not
      by gelsy, and by gelsd and gelss only if each matrix has full rank.
    types: {T: lapack_floats}
    inputs: {y: T}
    attrs:
      rcond: {type: float, default: 0.0}
      driver: {type: str, default: gels, choices: [gels, gelsy, gelsd, gelss]}
    let:
      columns: x.shape[-1]
      by_svd: driver in ['gelsd', 'gelss']
      has_residuals: driver != 'gelsy' and x.shape[-2] > columns
      is_single: all(dim == 1 for dim in batch) and not is_empty(x.shape + y.shape)
      factors: prim.svd(x)
      # LAPACK puts the precision in place of an rcond that a driver has no use for.
      is_replaced: (driver == 'gelsd' and not 0 < rcond < 1) or (by_svd and rcond < 0)
      share: 0.0 if driver == 'gels' else rounding_unit(T) / 2 if is_replaced else max(rcond, 0.0)
      counts: factors[1] > prim.reduce(factors[1], [-1], 'max', True) * share
      weights: prim.where(counts, 1 / prim.where(counts, factors[1], 1), 0)
      found: rebuilt(adjoint(factors[2]), weights, adjoint(factors[0]) @ y)
      misses: x @ found - y
    require:
      - id: system-rows
        that: y.shape[:-1] == x.shape[:-1]
        else: "{x.shape} and {y.shape} may differ only on their last axis"
    sizes:
      known_residuals: {max: "y.shape[-1]", from: "prim.cast(count_true(~counts) == 0, int64) * y.shape[-1]"}
    outputs:
      solution: {shape: "([] if is_single else batch) + [columns, y.shape[-1]]", dtype: T}
      residuals: {shape: "batch + [known_residuals if by_svd else y.shape[-1]] if has_residuals else [0]", dtype: T}
      rank: {when: driver != 'gels', shape: batch, dtype: int32}
      singular_values: {when: by_svd, shape: "batch + [side]", dtype: T}
    compute:
      solution: prim.reshape(found, solution.shape)
      residuals: >-
        prim.narrow(prim.reduce(misses * misses, [-2], 'sum'), -1, 0, residuals.shape[-1]) if has_residuals
        else prim.full([0], 0, T)
      rank: prim.reduce(prim.cast(counts, int32), [-1], 'sum')
      singular_values: factors[1]
    flops: 2 * x.numel * (side + 2 * y.shape[-1])
    examples:
      - {given: {x: "float32[2, 5, 3]", y: "float32[2, 5, 4]"}, gives: ["float32[2, 3, 4]", "float32[2, 4]", null, null]}
      - given: {x: "float32[2, 3]", y: "float32[2, 1]", driver: gelsd}
        gives: ["float32[3, 1]", "float32[0]", "int32[]", "float32[2]"]
      - {given: {x: "float32[5, 3]", y: "float32[5]"}, breaks: system-rows}

backward:
  inverse_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    let: {x: out}
    compute: {x_grad: -(adjoint(out) @ out_grad @ adjoint(out))}
