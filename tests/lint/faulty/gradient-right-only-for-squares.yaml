format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    attrs: {power: {type: int, default: 2}}
    require:
      - {id: power, that: 2 <= power <= 8}
    outputs:
      out: {shape: x.shape, dtype: float64}
    compute:
      out: x ** power
    grad:
      x: out_grad * power * x  # finds: grad-value  # sound: x: out_grad * power * x ** (power - 1)
