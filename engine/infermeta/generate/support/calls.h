// One call of a rule: its arguments and its results.
#include "builtins.h"

namespace infermeta::support {

// Arguments

inline Value ShapeArgument(const std::vector<int64_t>& dims) {
  Value::Items shape;
  for (int64_t dim : dims) {
    shape.push_back(dim < 0 ? Value::NewSymbol({0, kInfinity}) : dim);
  }
  return List(std::move(shape));
}

// 0.1f stands for 0.1, and not for 0.10000000149.
inline Value Attribute(float number) {
  return std::strtod(ShortestDigits(number).c_str(), nullptr);
}

template <typename T>
Value Attribute(const T& value) {
  return value;
}

template <typename T>
Value Attribute(const std::vector<T>& values) {
  Value::Items items;
  for (T value : values) items.push_back(Attribute(value));
  return List(std::move(items));
}

// The tensors of an input, which may be a list or absent.
inline Value::Items TensorsOf(const Value& input) {
  if (input.kind() == Value::kList) return input.items();
  return input.IsNone() ? Value::Items() : Value::Items(1, input);
}

inline void CheckDtype(const char* name,
                       const Value& input,
                       const Value& allowed) {
  for (const Value& tensor : TensorsOf(input)) {
    const Value dtype = tensor.dtype();
    PADDLE_ENFORCE_EQ(
        dtype.IsUnknown() || In(dtype, allowed),
        true,
        common::errors::InvalidType(
            "%s is %s, not one of %s", name, dtype, Sorted(allowed)));
  }
}

// The one dtype that these inputs must have, or None if all are absent.
inline Value SharedDtype(
    std::initializer_list<std::pair<const char*, Value>> inputs) {
  Value shared = None();
  const char* first = "";
  for (const auto& input : inputs) {
    for (const Value& tensor : TensorsOf(input.second)) {
      if (shared.IsNone() || shared.IsUnknown()) {
        shared = tensor.dtype();
        first = input.first;
      }
      PADDLE_ENFORCE_EQ(
          Expect(tensor.dtype()),
          shared,
          common::errors::InvalidType("%s is %s, but must be %s like %s",
                                      input.first,
                                      tensor.dtype(),
                                      shared,
                                      first));
    }
  }
  return shared;
}

// Results

// The rule's outputs, with a number for each size that all ways agree on.
inline Value Infer(const std::function<Value()>& rule) {
  const auto number = [](Span span) {
    return span.low == span.high ? Value::OfInt(span.low) : Unknown();
  };
  try {
    const Ways ways = AllWays(rule);
    return Joined(ways.results, ways.facts, Facts(), number);
  } catch (const TooHard&) {
    return Unknown();
  } catch (const Impossible&) {
    PADDLE_THROW(common::errors::InvalidArgument(
        "No sizes in place of the -1s pass all of the op's checks."));
  }
}

inline std::vector<int64_t> DimsOf(const Value& shape) {
  std::vector<int64_t> dims;
  for (const Value& dim : shape.items()) {
    const Int size = dim.IsUnknown() ? -1 : dim.span().low;
    if (size > INT64_MAX) Fault("the shape " + shape.Show() + " is too large");
    dims.push_back(static_cast<int64_t>(size));
  }
  return dims;
}

inline DataType DataTypeOf(const Value& dtype) {
  if (dtype.IsUnknown()) return DataType::UNDEFINED;
  for (int at = 1; at < static_cast<int>(DataType::NUM_DATA_TYPES); ++at) {
    const auto candidate = static_cast<DataType>(at);
    if (Value(candidate).text() == dtype.text()) return candidate;
  }
  PADDLE_THROW(common::errors::InvalidType("Paddle has no dtype %s.", dtype));
}

}  // namespace infermeta::support
