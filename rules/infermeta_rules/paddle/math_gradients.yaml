format: 1
dialect: paddle

# Each takes over the checks of its forward op, and holds the cotangent against that op's result.
ops:
  atan2_grad:
    gradient_of: atan2
    examples:
      - given: {x: "float32[n, 1]", y: "float32[1, 3]", out_grad: "float32[n, 3]"}
        gives: ["float32[n, 1]", "float32[1, 3]"]

  subtract_grad:
    gradient_of: subtract
    attrs:
      axis: {type: int, default: -1, choices: [-1]}
    examples:
      - given: {x: "float32[n, 3]", y: "float32[]", out_grad: "float32[n, 3]"}
        gives: ["float32[n, 3]", "float32[]"]

  subtract_double_grad:
    gradient_of: subtract_grad
    takes: [y, grad_out, grad_x_grad, grad_y_grad]
    gives: [grad_out_grad]
    let:
      x: grad_out if grad_x_grad is None else grad_x_grad
    examples:
      - given: {y: "float32[3]", grad_out: "float32[n, 3]", grad_y_grad: "float32[3]"}
        gives: ["float32[n, 3]"]

  matmul_grad:
    gradient_of: matmul
    examples:
      - given: {x: "float32[1, 4, 3]", y: "float32[b, 3, 4]", out_grad: "float32[b, 4, 4]"}
        gives: ["float32[1, 4, 3]", "float32[b, 3, 4]"]

  matmul_double_grad:
    gradient_of: matmul_grad
    examples:
      - given: {x: "float32[n, 3]", y: "float32[3]", grad_out: "float32[n]", grad_y_grad: "float32[3]"}
        gives: ["float32[n, 3]", "float32[3]", "float32[n]"]

  swiglu_grad:
    gradient_of: swiglu
    examples:
      - given: {x: "float32[n, 4]", out_grad: "float32[n, 2]"}
        gives: ["float32[n, 4]", null]
      - given: {x: "float32[0, 4]", out_grad: "float32[0, 4]"}
        breaks: out-grad-shape

  frobenius_norm_grad:
    gradient_of: frobenius_norm
    takes: [x, out, out_grad]
    examples:
      - given: {x: "float32[n, 3]", out: "float32[n]", out_grad: "float32[n]", axis: [1], keep_dim: false, reduce_all: false}
        gives: ["float32[n, 3]"]
