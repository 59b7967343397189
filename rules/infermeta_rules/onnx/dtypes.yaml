format: 1
dialect: onnx

# The lists of element types that recur in the specification. A number is the opset that brought the list in.
dtypes:
  numbers_1: [integers, ieee_floats]
  wide_integers: [int32, int64, uint32, uint64]
  wide_numbers_1: [wide_integers, ieee_floats]
  wide_numbers_13: [wide_integers, floats]
  reals_1: [bool, numbers_1]
  reals_13: [bool, numbers]
  added_19: [float8s]
  added_21: [added_19, int4, uint4]
  added_23: [added_21, float4_e2m1fn]
  added_24: [added_23, float8_e8m0fnu]
  added_25: [added_24, int2, uint2]
  added_28: [added_25, float6_e2m3fn, float6_e3m2fn]
  tensors_1: [reals_1, string, complexes]
  tensors_13: [tensors_1, bfloat16]
  tensors_19: [tensors_13, added_19]
  tensors_21: [tensors_13, added_21]
  tensors_23: [tensors_13, added_23]
  tensors_24: [tensors_13, added_24]
  tensors_25: [tensors_13, added_25]
  tensors_28: [tensors_13, added_28]

# Each sets T, and widens it at the opsets that its name tells.
templates:
  floats_13:
    types: {T: ieee_floats}
    variants:
      - {since: 13, types: {T: floats}}

  floats_22:
    types: {T: ieee_floats}
    variants:
      - {since: 22, types: {T: floats}}

  any_tensor_13:
    types: {T: tensors_1}
    flops: "0"
    variants:
      - {since: 13, types: {T: tensors_13}}

  any_tensor_28:
    types: {T: tensors_1}
    flops: "0"
    variants:
      - {since: 28, types: {T: tensors_13}}

  any_tensor_13_21:
    extends: any_tensor_13
    variants:
      - {since: 21, types: {T: tensors_21}}
      - {since: 23, types: {T: tensors_23}}
      - {since: 24, types: {T: tensors_24}}
      - {since: 25, types: {T: tensors_25}}

  any_tensor_13_19:
    extends: any_tensor_13
    variants:
      - {since: 19, types: {T: tensors_19}}
      - {since: 21, types: {T: tensors_21}}
      - {since: 23, types: {T: tensors_23}}
      - {since: 24, types: {T: tensors_24}}
      - {since: 25, types: {T: tensors_25}}
