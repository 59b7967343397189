format: 1
dialect: demo

ops:
  op:
    inputs:
      parts: {type: floats, list: true}
    require:
      - id: count
        that: len(parts) < 4  # sound: that: 0 < len(parts) < 4
    outputs:
      out:
        shape: parts[0].shape  # finds: partial
        dtype: float32
