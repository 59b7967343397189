format: 1
dialect: demo

ops:
  op:
    types: {T: floats}
    inputs:
      like: {type: T, optional: true}  # sound: like: T
    outputs:
      out:
        shape: "[]"
        dtype: T  # finds: partial
    examples:
      - given: {like: "float32[2]"}
        gives: ["float32[]"]
