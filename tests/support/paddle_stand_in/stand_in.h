// The few names of Paddle's that generated code uses, so that the tests can
// build and run it without Paddle. Each header under paddle/ leads here.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

namespace common {

enum ErrorCode { INVALID_ARGUMENT, OUT_OF_RANGE, INVALID_TYPE, PRECONDITION };

namespace enforce {
struct EnforceNotMet : std::exception {
  EnforceNotMet(ErrorCode code,
                const std::string& format,
                const std::vector<std::string>& values)
      : code_(code) {
    size_t used = 0;
    for (size_t at = 0; at < format.size(); ++at) {
      if (format[at] != '%') {
        text_ += format[at];
      } else {
        text_ += format[++at] == '%' ? "%" : values.at(used++);
      }
    }
    if (used != values.size()) std::terminate();
  }
  const char* what() const noexcept override { return text_.c_str(); }
  ErrorCode code() const { return code_; }

  ErrorCode code_;
  std::string text_;
};
}  // namespace enforce

namespace errors {
template <typename T>
std::string Text(const T& value) {
  std::ostringstream stream;
  stream << value;
  return stream.str();
}

#define STAND_IN_ERROR(NAME, CODE)                                           \
  template <typename... Values>                                              \
  enforce::EnforceNotMet NAME(const char* format, const Values&... values) { \
    return {CODE, format, std::vector<std::string>{Text(values)...}};        \
  }
STAND_IN_ERROR(InvalidArgument, INVALID_ARGUMENT)
STAND_IN_ERROR(OutOfRange, OUT_OF_RANGE)
STAND_IN_ERROR(InvalidType, INVALID_TYPE)
STAND_IN_ERROR(PreconditionNotMet, PRECONDITION)
}  // namespace errors

// Without dims, its rank is not known.
struct DDim {
  std::optional<std::vector<int64_t>> dims;
  int size() const { return dims ? static_cast<int>(dims->size()) : -1; }
  int64_t operator[](int at) const { return dims->at(at); }
};
inline DDim make_ddim(const std::vector<int64_t>& dims) { return {dims}; }
inline std::vector<int64_t> vectorize(const DDim& ddim) { return *ddim.dims; }

}  // namespace common

#define PADDLE_THROW(...) throw __VA_ARGS__
#define STAND_IN_ENFORCE(A, B, SIGN, ...)                  \
  do {                                                     \
    auto left__ = (A);                                     \
    auto right__ = (B);                                    \
    if (!(left__ SIGN right__)) PADDLE_THROW(__VA_ARGS__); \
  } while (0)
#define PADDLE_ENFORCE_EQ(A, B, ...) STAND_IN_ENFORCE(A, B, ==, __VA_ARGS__)
#define PADDLE_ENFORCE_NE(A, B, ...) STAND_IN_ENFORCE(A, B, !=, __VA_ARGS__)
#define PADDLE_ENFORCE_LT(A, B, ...) STAND_IN_ENFORCE(A, B, <, __VA_ARGS__)
#define PADDLE_ENFORCE_LE(A, B, ...) STAND_IN_ENFORCE(A, B, <=, __VA_ARGS__)
#define PADDLE_ENFORCE_GT(A, B, ...) STAND_IN_ENFORCE(A, B, >, __VA_ARGS__)
#define PADDLE_ENFORCE_GE(A, B, ...) STAND_IN_ENFORCE(A, B, >=, __VA_ARGS__)

namespace paddle {
using std::optional;
}

namespace phi {

enum class DataType {
  UNDEFINED,
  BOOL,
  UINT8,
  INT8,
  UINT16,
  INT16,
  UINT32,
  INT32,
  UINT64,
  INT64,
  FLOAT32,
  FLOAT64,
  COMPLEX64,
  COMPLEX128,
  PSTRING,
  FLOAT16,
  BFLOAT16,
  FLOAT8_E4M3FN,
  FLOAT8_E5M2,
  NUM_DATA_TYPES
};

inline std::string DataTypeToString(DataType dtype) {
  const char* names[] = {"undefined",
                         "bool",
                         "uint8",
                         "int8",
                         "uint16",
                         "int16",
                         "uint32",
                         "int32",
                         "uint64",
                         "int64",
                         "float32",
                         "float64",
                         "complex64",
                         "complex128",
                         "pstring",
                         "float16",
                         "bfloat16",
                         "float8_e4m3fn",
                         "float8_e5m2"};
  return names[static_cast<int>(dtype)];
}

struct MetaConfig {
  MetaConfig(bool runs = true, bool = false) : is_runtime(runs) {}
  bool is_runtime;
};

struct DenseTensor {
  common::DDim dims;
  DataType dtype = DataType::UNDEFINED;
};

class MetaTensor {
 public:
  MetaTensor(DenseTensor* tensor = nullptr) : tensor_(tensor) {}
  bool operator!() const { return !tensor_; }
  common::DDim dims() const { return tensor_->dims; }
  DataType dtype() const { return tensor_->dtype; }
  void set_dims(const common::DDim& dims) { tensor_->dims = dims; }
  void set_dtype(DataType dtype) { tensor_->dtype = dtype; }

 private:
  DenseTensor* tensor_;
};

class MayBeFed {
 public:
  bool FromTensor() const { return is_fed_; }
  void SetFromTensor(bool is_fed) { is_fed_ = is_fed; }

 private:
  bool is_fed_ = false;
};

class IntArray : public MayBeFed {
 public:
  IntArray(const std::vector<int64_t>& items = {}) : items_(items) {}
  const std::vector<int64_t>& GetData() const { return items_; }

 private:
  std::vector<int64_t> items_;
};

class Scalar : public MayBeFed {
 public:
  Scalar(double number = 0) : number_(number), dtype_(DataType::FLOAT64) {}
  Scalar(int64_t number) : number_(number), dtype_(DataType::INT64) {}
  Scalar(bool number) : number_(number), dtype_(DataType::BOOL) {}
  DataType dtype() const { return dtype_; }
  template <typename T>
  T to() const {
    return static_cast<T>(number_);
  }

 private:
  long double number_;
  DataType dtype_;
};

}  // namespace phi
