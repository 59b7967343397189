// The arguments and the results of a custom op's InferShape and InferDtype.
#include "calls.h"
#include "paddle/utils/optional.h"

namespace infermeta::support {

inline Value CustomInput(const std::vector<int64_t>& shape) {
  return Tensor(ShapeArgument(shape), Unknown());
}

inline Value CustomInput(DataType dtype) { return Tensor(Unknown(), dtype); }

template <typename T>
Value CustomInput(const std::vector<T>& tensors) {
  Value::Items items;
  for (const T& tensor : tensors) items.push_back(CustomInput(tensor));
  return List(std::move(items));
}

template <typename T>
Value CustomInput(const paddle::optional<T>& input) {
  return input ? CustomInput(*input) : None();
}

// A custom op has no attribute of the type DataType, so it takes the name.
inline Value DtypeAttribute(const std::string& name) {
  return name.empty() ? None() : Value(DataTypeOf(name));
}

inline std::vector<std::vector<int64_t>> OutputShapes(const Value& shapes) {
  std::vector<std::vector<int64_t>> results;
  for (const Value& shape :
       (shapes.IsUnknown() ? List({shapes}) : shapes).items()) {
    PADDLE_ENFORCE_EQ(
        Known(shape),
        true,
        common::errors::InvalidArgument(
            "The rank of an output depends on a size that is not "
            "known yet. Give the inputs a number in place of -1."));
    results.push_back(DimsOf(shape));
  }
  return results;
}

inline std::vector<DataType> OutputDtypes(const Value& dtypes) {
  if (dtypes.IsUnknown()) Fault("its dtypes cannot be told without the shapes");
  std::vector<DataType> results;
  for (const Value& dtype : dtypes.items())
    results.push_back(DataTypeOf(dtype));
  return results;
}

}  // namespace infermeta::support
