format: 1
dialect: com_microsoft

# A complex tensor has its real and imaginary parts on a last axis of size 2.
helpers:
  is_complex(x):
    require:
      - id: complex-axis
        that: x.rank >= 1 and x.shape[-1] == 2
        else: the last axis of {x.shape} must hold a real and an imaginary part

  warping_step(state, costs, inside):
    doc: >-
      The least total at each cell of one antidiagonal, by row, and the move into it: 0 from above and the left, 1 from
      above, and 2 from the left. The state is the totals of the cells above and to the left, and the last antidiagonal.
    let:
      above: shifted_along(state[1], 0, 1, inf)
      slanted: (state[0] < above) & (state[0] < state[1])
      straight: (above < state[0]) & (above < state[1])
      totals: prim.where(slanted, state[0], prim.where(straight, above, state[1])) + costs
    return: "[above, prim.where(inside, totals, inf), prim.where(slanted, 0, 2 - prim.cast(straight, int64))]"

  retraced_step(cell, moves):
    doc: The [row, column] that the path came from, and then the cell itself. Past the start it only goes further.
    let:
      held: prim.maximum(cell, 0)
      row: prim.narrow(held, 0, 0, 1)
      move: prim.take(prim.reshape(moves, [moves.numel]), (row + prim.narrow(held, 0, 1, 1)) * moves.shape[1] + row, 0)
    return: "[cell - prim.cast(move != literal([2, 1], [2], int64), int64), cell]"

templates:
  real_transform:
    types: {T: ieee_floats}
    inputs: {X: T}
    attrs:
      normalized: {type: int, default: 0, choices: [0]}
      onesided: {type: int, default: 1, choices: [1]}
      signal_ndim: {type: int, default: 1, choices: [1, 2, 3]}
    let:
      axes: range(len(signal_shape) - signal_ndim, len(signal_shape))
    require:
      - id: signal-rank
        that: len(signal_shape) >= signal_ndim and signal_shape[-1] >= 1
        else: "{X.shape} holds no signal of {signal_ndim} axes"

ops:
  Rfft:
    extends: real_transform
    doc: The Fourier transform of a real signal on the last axes. Of the last, half is kept.
    let: {signal_shape: X.shape}
    outputs:
      Y: {shape: "X.shape[:-1] + [X.shape[-1] // 2 + 1, 2]", dtype: T}
    compute:
      Y: prim.cast(prim.as_real(rfft_over(X, axes)), T)
    flops: fft_flops(X.shape, axes) // 2
    examples:
      - {given: {X: "float32[b, 16]"}, gives: ["float32[b, 9, 2]"]}
      - {given: {X: "float32[16]", signal_ndim: 2}, breaks: signal-rank}

  Irfft:
    extends: real_transform
    doc: The inverse of Rfft, for a signal of even length.
    attrs:
      signal_ndim: {type: int, choices: [1, 2, 3]}
    let: {signal_shape: "X.shape[:-1]"}
    require:
      - use: is_complex(X)
    outputs:
      Y: {shape: "X.shape[:-2] + [2 * (X.shape[-2] - 1)]", dtype: T}
    compute:
      Y: prim.cast(irfft_over(prim.as_complex(widened(X)), axes, Y.shape[-1]) / max(folded_count(Y, axes), 1), T)
    flops: fft_flops(Y.shape, axes) // 2
    examples:
      - {given: {X: "float32[b, 9, 2]", signal_ndim: 1}, gives: ["float32[b, 16]"]}
      - {given: {X: "float32[9, 3]", signal_ndim: 1}, breaks: complex-axis}

  ComplexMul:
    doc: The product of the elements of two complex tensors, which broadcast.
    types: {T: ieee_floats}
    inputs: {A: T, B: T}
    let: {factor: prim.as_complex(widened(B))}
    require:
      - use: "[is_complex(A), is_complex(B)]"
    outputs:
      C: {shape: "broadcast(A.shape, B.shape)", dtype: T}
    compute:
      C: prim.cast(prim.as_real(prim.as_complex(widened(A)) * factor), T)
    flops: 3 * C.numel
    examples:
      - {given: {A: "float32[n, 1, 2]", B: "float32[5, 2]"}, gives: ["float32[n, 5, 2]"]}

  ComplexMulConj:
    extends: ComplexMul
    doc: As ComplexMul, with the conjugate of B.
    let: {factor: prim.conj(prim.as_complex(widened(B)))}
    examples:
      - {given: {A: "float16[n, 2]", B: "float16[2]"}, gives: ["float16[n, 2]"]}

  DynamicTimeWarping:
    doc: >-
      The cheapest path through a matrix of costs from its first cell to its last, as its rows and its columns. Each move
      goes down, to the right, or both.
    inputs: {input: float32}
    let:
      height: input.shape[-2]
      width: input.shape[-1]
      turns: height + width - 1
      rows: prim.iota(height)
      # The cells of an antidiagonal do not depend on one another.
      columns: prim.reshape(prim.iota(turns), [turns, 1]) - rows
      costs: prim.take(prim.reshape(input, [input.numel]), rows * width + clipped(columns, 0, width - 1), 0)
      barred: prim.full([height], inf, float32)
      moves: >-
        loop([warping_step(state, row[0], row[1]) for turn in range(turns)], state=[prim.where(rows == 0, 0, barred), barred],
             row=[costs, (columns >= 0) & (columns < width)])[-1]
      cells: >-
        prim.full([0, 2], 0, int64) if is_empty(input.shape)
        else loop([retraced_step(state[0], moves) for turn in range(turns)], state=[literal([height - 1, width - 1], [2], int64)])[-1]
    require:
      - id: rank
        that: input.rank == 2 or (input.rank == 3 and input.shape[0] == 1)
        else: the costs are {input.shape}, but must be a matrix or a batch of one
    sizes:
      length: {max: 0 if is_empty(input.shape) else turns, from: "count_true(prim.reduce(cells, [1], 'min') >= 0)"}
    outputs:
      output: {shape: "[2, length]", dtype: int32}
    compute:
      output: prim.cast(prim.swap_axes(prim.flip(prim.narrow(cells, 0, 0, length), [0])), int32)
    flops: input.numel
    examples:
      - {given: {input: "float32[1, m, n]"}, gives: ["int32[2, -1]"]}
      - {given: {input: "float32[2, 3, 4]"}, breaks: rank}
