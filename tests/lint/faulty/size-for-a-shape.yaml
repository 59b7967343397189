format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    outputs:
      out:
        shape: x.numel  # finds: type  # sound: shape: "[x.numel]"
        dtype: x.dtype
