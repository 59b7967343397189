format: 1
dialect: demo

ops:
  op:
    inputs:
      parts: {type: [float64], list: true}
    require:
      - {id: pair, that: "len(parts) == 2 and parts[0].shape == parts[1].shape"}
    outputs:
      out: {shape: "parts[0].shape", dtype: float64}
    compute:
      out: parts[0] + parts[1]
    grad:
      parts: "[out_grad]"  # finds: grad-meta  # sound: parts: "[out_grad, out_grad]"
