# examples/unet.yaml with a pool of 4.
format: 1
opset: 17
inputs:
  image: float32[batch, 3, height, width]
constants:
  first: float32[8, 3, 3, 3] = 0.1
  rise: float32[8, 8, 4, 4] = 0.1
  last: float32[2, 16, 1, 1] = 0.1
nodes:
  - {name: conv, op: onnx.Conv, inputs: [image, first], attrs: {pads: [1, 1, 1, 1]}, outputs: fine}
  - {name: down, op: onnx.MaxPool, inputs: fine, attrs: {kernel_shape: [4, 4], strides: [4, 4]}, outputs: coarse}
  - {name: up, op: onnx.ConvTranspose, inputs: [coarse, rise], attrs: {strides: [4, 4]}, outputs: risen}
  - {name: join, op: onnx.Concat, inputs: [fine, risen], attrs: {axis: 1}, outputs: both}
  - {name: head, op: onnx.Conv, inputs: [both, last], outputs: mask}
outputs: [mask]
