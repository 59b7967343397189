# A U-Net with one level. Joining the two paths works only for even sizes, and a check finds that out.
format: 1
opset: 17
inputs:
  image: float32[batch, 3, height, width]
constants:
  first: float32[8, 3, 3, 3] = 0.1
  rise: float32[8, 8, 2, 2] = 0.1
  last: float32[2, 16, 1, 1] = 0.1
nodes:
  - {name: conv, op: onnx.Conv, inputs: [image, first], attrs: {pads: [1, 1, 1, 1]}, outputs: fine}
  - {name: down, op: onnx.MaxPool, inputs: fine, attrs: {kernel_shape: [2, 2], strides: [2, 2]}, outputs: coarse}
  - {name: up, op: onnx.ConvTranspose, inputs: [coarse, rise], attrs: {strides: [2, 2]}, outputs: risen}
  - {name: join, op: onnx.Concat, inputs: [fine, risen], attrs: {axis: 1}, outputs: both}
  - {name: head, op: onnx.Conv, inputs: [both, last], outputs: mask}
outputs: [mask]
