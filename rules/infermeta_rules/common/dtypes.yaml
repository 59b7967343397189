format: 1
dialect: common

dtypes:
  ieee_floats: [float16, float32, float64]
  bytes: [int8, uint8]
  scale_floats: [float16, bfloat16, float32]

helpers:
  computable_tensor(x):
    return: x if x.dtype in complexes else runnable_tensor(x)

  runnable_tensor(x):
    return: x if x.dtype in runnable else unsupported('there are no kernels for its dtype')
