format: 1
dialect: prim

# The engine knows no op by name. These stand for Python's operators on tensors, and do the few jobs it has.
roles:
  "+": prim.add
  "-": prim.subtract
  "*": prim.multiply
  "/": prim.divide
  "//": prim.floor_divide
  "%": prim.remainder
  "**": prim.power
  "@": prim.broadcast_matmul
  "&": prim.bit_and
  "|": prim.bit_or
  "^": prim.bit_xor
  "<<": prim.shift_left
  ">>": prim.shift_right
  "==": prim.equal
  "!=": prim.not_equal
  "<": prim.less
  "<=": prim.less_equal
  ">": prim.greater
  ">=": prim.greater_equal
  neg: prim.negative
  "~": prim.invert
  cast: prim.cast
  concat: prim.concat
  flip: prim.flip
  full: prim.full
  full_like: prim.full_like
  identity: prim.identity
  narrow: prim.narrow
  reshape: prim.reshape
  sum_to: prim.sum_to

dtypes:
  runnable: [bool, numbers]
  inexact: [floats, complexes]
  computable: [runnable, complexes]
  # A run can move strings and compare them for equality.
  movable: [computable, string]
  narrows: [float8s, float8_e8m0fnu, float6_e2m3fn, float6_e3m2fn, float4_e2m1fn, int4, uint4, int2, uint2]
  indices: [int32, int64]
