format: 1
dialect: prim

helpers:
  byte_count(dtype):
    doc: The bytes that one element takes in memory.
    return: ceil_div(bits(dtype), 8)

ops:
  bitcast:
    doc: >-
      The bytes of x, read as another dtype. Where the widths differ, the last axis grows or shrinks. The gradient is
      the cotangent's bytes, which undoes a packing.
    types: {T: computable}
    inputs: {x: T}
    attrs: {dtype: dtype}
    let:
      alike: byte_count(T) == byte_count(dtype)
      row: x.shape[-1] * byte_count(T)
    require:
      - id: dtype
        that: dtype in computable
        raise: TypeError
        else: there are no kernels for {dtype}
      - id: whole-elements
        that: alike or (x.rank > 0 and row % byte_count(dtype) == 0)
        else: "{x} has no last axis whose bytes make whole elements of {dtype}"
    outputs:
      out: {shape: "x.shape if alike else x.shape[:-1] + [row // byte_count(dtype)]", dtype: dtype}
    kernel: {kind: library, function: bitcast, along: "[[] if alike else [-1]]"}
    grad:
      x: prim.bitcast(out_grad, T)
    flops: "0"
    silence:
      - {code: grad-value, reason: Bytes have no slope.}
    examples:
      - {given: {x: "float32[n, 3]", dtype: uint8}, gives: ["uint8[n, 12]"]}
      - {given: {x: "float32[3]", dtype: float64}, breaks: whole-elements}
