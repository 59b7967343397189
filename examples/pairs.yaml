# The graph that docs/architecture.md follows from this file to its kernels.
format: 1
inputs:
  x: float32[n, m]
nodes:
  - {name: pair, op: paddle.reshape, inputs: x, attrs: {shape: [-1, 2]}, outputs: pairs}
  - {name: weigh, op: paddle.softmax, inputs: pairs, attrs: {axis: -1}, outputs: odds}
outputs: [odds]
