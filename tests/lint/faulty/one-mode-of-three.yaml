format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    attrs: {mode: {type: str, default: keep, choices: [keep, flat, total]}}
    outputs:
      out:
        shape: "x.shape if mode == 'keep' else [x.numel]"  # sound: shape: "x.shape if mode == 'keep' else [x.numel] if mode == 'flat' else []"
        dtype: float64
    compute:
      out: "x if mode == 'keep' else prim.reshape(x, [x.numel]) if mode == 'flat' else paddle.sum(x)"  # finds: compute-meta
