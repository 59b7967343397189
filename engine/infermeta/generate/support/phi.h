// The arguments and the outputs of an InferMeta function.
#include "calls.h"
#include "paddle/phi/common/int_array.h"
#include "paddle/phi/common/scalar.h"
#include "paddle/phi/core/meta_tensor.h"
#include "paddle/utils/optional.h"

namespace infermeta::support {

inline Value OptionalInput(const phi::MetaTensor& tensor) {
  if (!tensor) return None();
  const common::DDim dims = tensor.dims();
  return Tensor(
      dims.size() < 0 ? Unknown() : ShapeArgument(common::vectorize(dims)),
      tensor.dtype());
}

inline Value Input(const phi::MetaTensor& tensor) {
  PADDLE_ENFORCE_EQ(
      !tensor,
      false,
      common::errors::InvalidType("A required input is missing."));
  return OptionalInput(tensor);
}

inline Value Input(const std::vector<const phi::MetaTensor*>& tensors) {
  Value::Items items;
  for (const phi::MetaTensor* tensor : tensors) {
    items.push_back(tensor ? Input(*tensor) : Input(phi::MetaTensor()));
  }
  return List(std::move(items));
}

inline Value OptionalInput(
    const paddle::optional<std::vector<const phi::MetaTensor*>>& tensors) {
  return tensors ? Input(*tensors) : None();
}

// While a program is built, an attribute that a tensor feeds has no value yet.
inline Value Attribute(const phi::IntArray& array,
                       phi::MetaConfig config = {}) {
  const Value items = Attribute(array.GetData());
  if (config.is_runtime || !array.FromTensor()) return items;
  return Map(items, [](const Value&) { return Value::NewSymbol({}); });
}

inline Value Attribute(const phi::Scalar& scalar, phi::MetaConfig config = {}) {
  if (!config.is_runtime && scalar.FromTensor()) return Unknown();
  if (scalar.dtype() == DataType::BOOL) return scalar.to<bool>();
  if (In("int", scalar.dtype())) return scalar.to<int64_t>();
  if (scalar.dtype() == DataType::FLOAT32) return Attribute(scalar.to<float>());
  return In("complex", scalar.dtype()) ? Unknown() : scalar.to<double>();
}

inline Value IntAttribute(const phi::Scalar& scalar, phi::MetaConfig config) {
  if (!config.is_runtime && scalar.FromTensor()) return Value::NewSymbol({});
  return scalar.to<int64_t>();
}

// An output that the rule does not give, or the caller does not want, is left.
inline void SetOutput(const Value& result, phi::MetaTensor* output) {
  if (result.IsNone() || output == nullptr || !*output) return;
  output->set_dims(result.shape().IsUnknown()
                       ? common::DDim()
                       : common::make_ddim(DimsOf(result.shape())));
  output->set_dtype(DataTypeOf(result.dtype()));
}

inline void SetOutput(const Value& results,
                      const std::vector<phi::MetaTensor*>& outputs) {
  if (results.IsNone() || outputs.empty()) return;
  const size_t count = results.IsUnknown() ? outputs.size() : results.length();
  PADDLE_ENFORCE_EQ(
      outputs.size(),
      count,
      common::errors::InvalidArgument(
          "The op gives %d tensors, but the call has room for %d.",
          count,
          outputs.size()));
  for (size_t at = 0; at < count; ++at) SetOutput(results[at], outputs[at]);
}

}  // namespace infermeta::support
