format: 1
dialect: prim

templates:
  binary:
    types: {T: runnable}
    inputs: {x: T, y: T}
    outputs:
      out:
        shape: broadcast(x.shape, y.shape)
        dtype: T

  comparison:
    extends: binary
    outputs:
      out:
        shape: broadcast(x.shape, y.shape)
        dtype: bool

ops:
  add:
    extends: binary
    doc: x + y; `or` for bools.
    types: {T: computable}
    kernel:
      kind: map
      function: add
      complex: prim.as_complex(prim.as_real(x) + prim.as_real(y))
    grad:
      x: out_grad
      y: out_grad
    examples:
      - given: {x: "float32[n, 1]", y: "float32[3]"}
        gives: ["float32[n, 3]"]
      - given: {x: "float32[a]", y: "float32[b]"}
        gives: ["float32[b if a == 1 else a]"]
      - given: {x: "float32[2]", y: "float32[0]"}
        breaks: broadcast

  subtract:
    extends: binary
    doc: x - y.
    types: {T: [numbers, complexes]}
    kernel:
      kind: map
      function: subtract
      complex: prim.as_complex(prim.as_real(x) - prim.as_real(y))
    grad:
      x: out_grad
      y: -out_grad

  multiply:
    extends: binary
    doc: x * y; `and` for bools.
    types: {T: computable}
    kernel:
      kind: map
      function: multiply
      complex: complex_product(prim.real(x), prim.imag(x), prim.real(y), prim.imag(y))
    grad:
      x: out_grad * y
      y: out_grad * x

  divide:
    extends: binary
    doc: x / y. Integers round toward 0, and give 0 where y is 0.
    types: {T: [numbers, complexes]}
    data: {y: {nonzero: "True"}}
    kernel:
      kind: map
      function: divide
      complex: complex_quotient(x, y)
    grad:
      x: out_grad / y
      y: -out_grad * out / y

  floor_divide:
    extends: binary
    doc: x / y, rounded down.
    types: {T: numbers}
    data: {y: {nonzero: "True"}}
    kernel: {kind: map, function: floor_divide}
    grad:
      x: None
      y: None

  remainder:
    extends: binary
    doc: What floor_divide leaves; it has the sign of y.
    types: {T: numbers}
    data: {y: {nonzero: "True"}}
    kernel: {kind: map, function: remainder}
    grad:
      x: out_grad
      y: -out_grad * (x // y)

  fmod:
    extends: binary
    doc: What a division that rounds toward 0 leaves; it has the sign of x.
    types: {T: numbers}
    data: {y: {nonzero: "True"}}
    kernel: {kind: map, function: fmod}
    grad:
      x: out_grad
      y: -out_grad * prim.trunc(x / y)

  power:
    extends: binary
    doc: x to the power y.
    types: {T: [numbers, complexes]}
    data: {x: {above: "0"}}
    let:
      at_zero: prim.where(y == 1, x, prim.where((y == 0) | (prim.real(y) > 0), prim.cast(y == 0, T), nan))
    kernel:
      kind: map
      function: power
      complex: prim.where(x == 0, at_zero, prim.exp(y * prim.log(prim.where(x == 0, 1, x))))
    grad:
      x: out_grad * y * x ** prim.where(y == 0, 1, y - 1)
      y: out_grad * out * prim.log(prim.where(x == 0, 1, x))

  atan2:
    extends: binary
    doc: The angle of the point (y, x), whose sine goes with x.
    types: {T: floats}
    data: {x: {nonzero: "True"}}
    kernel: {kind: map, function: atan2}
    grad:
      x: out_grad * y / (x * x + y * y)
      y: -out_grad * x / (x * x + y * y)

  maximum:
    extends: binary
    doc: The greater of x and y, or NaN if either is. A tie shares the gradient.
    kernel: {kind: map, function: maximum}
    grad:
      x: prim.where(x == y, out_grad / 2, prim.where(x < y, 0, out_grad))
      y: prim.where(x == y, out_grad / 2, prim.where(y < x, 0, out_grad))

  minimum:
    extends: binary
    doc: The lesser of x and y, or NaN if either is. A tie shares the gradient.
    kernel: {kind: map, function: minimum}
    grad:
      x: prim.where(x == y, out_grad / 2, prim.where(x > y, 0, out_grad))
      y: prim.where(x == y, out_grad / 2, prim.where(y > x, 0, out_grad))

  bit_and:
    extends: binary
    doc: The bits that both have.
    types: {T: [bool, integers]}
    kernel: {kind: map, function: bit_and}

  bit_or:
    extends: binary
    doc: The bits that either has.
    types: {T: [bool, integers]}
    kernel: {kind: map, function: bit_or}

  bit_xor:
    extends: binary
    doc: The bits that just one has.
    types: {T: [bool, integers]}
    kernel: {kind: map, function: bit_xor}

  shift_left:
    extends: binary
    doc: x shifted up by y bits.
    types: {T: integers}
    data: {y: {min: "0", max: "7"}}
    kernel: {kind: map, function: shift_left}

  shift_right:
    extends: binary
    doc: x shifted down by y bits; a signed x keeps its sign.
    types: {T: integers}
    data: {y: {min: "0", max: "7"}}
    kernel: {kind: map, function: shift_right}

  equal:
    extends: comparison
    doc: Whether x == y.
    types: {T: movable}
    kernel:
      kind: map
      function: equal
      complex: (prim.real(x) == prim.real(y)) & (prim.imag(x) == prim.imag(y))

  not_equal:
    extends: comparison
    doc: Whether x != y.
    types: {T: movable}
    kernel:
      kind: map
      function: not_equal
      complex: ~(x == y)

  less:
    extends: comparison
    doc: Whether x < y.
    kernel: {kind: map, function: less}

  less_equal:
    extends: comparison
    doc: Whether x <= y.
    kernel: {kind: map, function: less_equal}

  greater:
    extends: comparison
    doc: Whether x > y.
    kernel: {kind: map, function: greater}

  greater_equal:
    extends: comparison
    doc: Whether x >= y.
    kernel: {kind: map, function: greater_equal}

  where:
    doc: x where the condition holds, and y elsewhere.
    types: {T: movable}
    inputs: {condition: bool, x: T, y: T}
    outputs:
      out:
        shape: broadcast(condition.shape, x.shape, y.shape)
        dtype: T
    kernel:
      kind: map
      function: where
      complex: prim.as_complex(prim.where(as_column(condition), prim.as_real(x), prim.as_real(y)))
    grad:
      x: prim.where(condition, out_grad, 0)
      y: prim.where(condition, 0, out_grad)
