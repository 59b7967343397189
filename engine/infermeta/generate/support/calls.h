// One call of a rule: its arguments, and what all ways through it agree on.
#include <exception>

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

inline void CheckDtype(const char* name, const Value& input, const Value& allowed) {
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
                                      input.first, tensor.dtype(), shared, first));
    }
  }
  return shared;
}

// Results

// The value with a number for each size that the facts fix, and else unknown.
inline Value Settled(const Value& value) {
  if (value.kind() == Value::kList) return Each(value, Settled);
  if (value.kind() == Value::kTensor) {
    return Value(Value::kTensor, {Settled(value.shape()), value.dtype(), Unknown()});
  }
  if (!value.IsWhole()) return value;
  const Span span = value.span();
  return span.low == span.high ? Value::OfInt(span.low) : Unknown();
}

// What two settled values have in common.
inline Value Joined(const Value& a, const Value& b) {
  if (a.kind() != b.kind() || a.IsUnknown()) return Unknown();
  if (a.kind() == Value::kTensor) {
    return Value(
        Value::kTensor,
        {Joined(a.shape(), b.shape()), Joined(a.dtype(), b.dtype()), Unknown()});
  }
  if (a.kind() != Value::kList) return a == b ? a : Unknown();
  return a.length() == b.length() ? Each(Zip({a, b}), Joined) : Unknown();
}

// Runs the rule along each way that the -1s leave open. The call is refused
// only if every way is, with the error of the one that got furthest.
inline Value Infer(const std::function<Value()>& rule) {
  Search search;
  std::optional<Value> result;
  std::exception_ptr refusal;
  int64_t furthest = -1;
  try {
    do {
      try {
        const Value outputs = Settled(rule());
        result = result ? Joined(*result, outputs) : outputs;
      } catch (const common::enforce::EnforceNotMet&) {
        if (search.comparisons > furthest) refusal = std::current_exception();
        furthest = std::max(furthest, search.comparisons);
      } catch (const Impossible&) {
      }
    } while (search.Next());
  } catch (const TooHard&) {
    return Unknown();
  }
  if (result) return *result;
  if (refusal) std::rethrow_exception(refusal);
  PADDLE_THROW(common::errors::InvalidArgument(
      "No sizes in place of the -1s pass all of the op's checks."));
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
