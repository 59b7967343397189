// Two custom ops that join `times` copies of a vector. Only the first one's forward pass is sound.
#include "paddle/extension.h"

using Shape = std::vector<int64_t>;

paddle::Tensor Repeated(const paddle::Tensor& x, int times, float step) {
  int64_t size = x.numel();
  paddle::Tensor out = paddle::empty({size * times}, x.dtype(), x.place());
  for (int64_t at = 0; at < size * times; ++at) out.data<float>()[at] = x.data<float>()[at % size] + step;
  return out;
}

void Check(const Shape& x, int times) {
  PD_CHECK(x.size() == 1, "x is no vector");
  PD_CHECK(times >= 1, "times is below 1");
}

std::vector<paddle::Tensor> Sound(const paddle::Tensor& x, int times) {
  Check(x.shape(), times);
  return {Repeated(x, times, 0)};
}

std::vector<Shape> SoundShape(const Shape& x, int times) {
  Check(x, times);
  return {{x[0] < 0 ? -1 : x[0] * times}};
}

// It adds 1, and takes any rank.
std::vector<paddle::Tensor> Faulty(const paddle::Tensor& x, int times) {
  Check({x.numel()}, times);
  return {Repeated(x, times, 1)};
}

// It takes -1 for a number.
std::vector<Shape> FaultyShape(const Shape& x, int times) {
  Check(x, times);
  return {{x[0] * times}};
}

// It forgets all copies but the first.
std::vector<paddle::Tensor> Backward(const paddle::Tensor& x, const paddle::Tensor& out_grad) {
  return {paddle::experimental::slice(out_grad, {0}, {0}, {x.numel()}, {1}, {})};
}

std::vector<paddle::DataType> SameDtype(const paddle::DataType& x) { return {x}; }

PD_BUILD_OP(copies)
    .Inputs({"X"})
    .Outputs({"Out"})
    .Attrs({"times: int"})
    .SetKernelFn(PD_KERNEL(Sound))
    .SetInferShapeFn(PD_INFER_SHAPE(SoundShape))
    .SetInferDtypeFn(PD_INFER_DTYPE(SameDtype));

PD_BUILD_GRAD_OP(copies)
    .Inputs({"X", paddle::Grad("Out")})
    .Outputs({paddle::Grad("X")})
    .SetKernelFn(PD_KERNEL(Backward));

PD_BUILD_OP(faulty_copies)
    .Inputs({"X"})
    .Outputs({"Out"})
    .Attrs({"times: int"})
    .SetKernelFn(PD_KERNEL(Faulty))
    .SetInferShapeFn(PD_INFER_SHAPE(FaultyShape))
    .SetInferDtypeFn(PD_INFER_DTYPE(SameDtype));
