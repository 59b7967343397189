format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float32]}
    attrs: {scale: {type: float, default: 1.0}}
    outputs:
      out: {shape: x.shape, dtype: float32}
    compute:
      out: prim.sin(x * scale)
    grad:
      x: out_grad * prim.cos(x * scale)  # finds: grad-value  # sound: x: out_grad * prim.cos(x * scale) * scale
