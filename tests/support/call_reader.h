// Reads the arguments of an InferMeta from the standard input, as
// generated_code.py writes them, and prints its answer as a line of JSON.
#include <deque>
#include <iostream>

#include "paddle/phi/core/dense_tensor.h"

inline phi::MetaTensor* NewTensor() {
  static std::deque<phi::DenseTensor> tensors;
  static std::deque<phi::MetaTensor> metas;
  phi::MetaTensor* meta = &metas.emplace_back(&tensors.emplace_back());
  meta->set_dtype(phi::DataType::UNDEFINED);
  return meta;
}

inline std::string Word() {
  std::string word;
  std::cin >> word;
  return word;
}
inline int64_t Number() { return std::stoll(Word()); }

inline void Read(int64_t& value) { value = Number(); }
inline void Read(bool& value) { value = Number(); }
inline void Read(double& value) {
  value = std::strtod(Word().c_str(), nullptr);
}
inline void Read(float& value) { value = std::strtof(Word().c_str(), nullptr); }

inline void Read(std::string& text) {
  const std::string hex = Word();
  for (size_t at = 1; at < hex.size(); at += 2) {
    text += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  }
}

inline void Read(phi::DataType& dtype) {
  std::string name;
  Read(name);
  dtype = name.empty() ? phi::DataType::UNDEFINED
                       : infermeta::support::DataTypeOf(name);
}

inline void Read(phi::MetaTensor& tensor) {
  phi::DataType dtype;
  Read(dtype);
  if (dtype == phi::DataType::UNDEFINED) return;
  const int64_t rank = Number();
  std::vector<int64_t> dims(std::max<int64_t>(rank, 0));
  for (int64_t& dim : dims) Read(dim);
  tensor = *NewTensor();
  tensor.set_dtype(dtype);
  tensor.set_dims(rank < 0 ? common::DDim() : common::make_ddim(dims));
}

inline void Read(const phi::MetaTensor*& tensor) {
  phi::MetaTensor* made = NewTensor();
  Read(*made);
  tensor = made;
}

template <typename T>
void Read(std::vector<T>& items) {
  for (int64_t count = Number(); count > 0; --count) {
    T item{};
    Read(item);
    items.push_back(item);
  }
}

inline void Read(phi::IntArray& array) {
  const bool is_fed = Number();
  std::vector<int64_t> items;
  Read(items);
  array = phi::IntArray(items);
  array.SetFromTensor(is_fed);
}

inline void Read(phi::Scalar& scalar) {
  const bool is_fed = Number();
  const std::string type = Word();
  if (type == "float")
    scalar = phi::Scalar(std::strtod(Word().c_str(), nullptr));
  if (type == "int") scalar = phi::Scalar(Number());
  if (type == "bool") scalar = phi::Scalar(Number() != 0);
  scalar.SetFromTensor(is_fed);
}

template <typename T>
void Read(paddle::optional<T>& value) {
  if (!Number()) return;
  T content{};
  Read(content);
  value = content;
}

inline std::vector<phi::MetaTensor*> ReadOutputs() {
  std::vector<phi::MetaTensor*> outputs(Number());
  for (auto& output : outputs) output = NewTensor();
  return outputs;
}

inline void Answer(const std::function<void()>& call,
                   const std::vector<std::vector<phi::MetaTensor*>>& outputs) {
  try {
    call();
  } catch (const std::exception& error) {
    const auto* refusal =
        dynamic_cast<const common::enforce::EnforceNotMet*>(&error);
    const char* name = !refusal ? "Other"
                       : refusal->code() == common::INVALID_ARGUMENT
                           ? "InvalidArgument"
                       : refusal->code() == common::OUT_OF_RANGE ? "OutOfRange"
                       : refusal->code() == common::INVALID_TYPE ? "InvalidType"
                                                                 : "Other";
    std::printf("{\"error\": \"%s\", \"message\": \"", name);
    for (unsigned char letter : std::string(error.what()))
      std::printf("%02x", letter);
    std::printf("\"}\n");
    return;
  }
  std::string listed;
  for (const auto& list : outputs) {
    for (const phi::MetaTensor* output : list) {
      const infermeta::support::Value dtype = output->dtype();
      std::string dims;
      for (int at = 0; at < output->dims().size(); ++at) {
        dims += (at ? ", " : "") + std::to_string(output->dims()[at]);
      }
      listed += listed.empty() ? "[" : ", [";
      listed += dtype.IsUnknown() ? "null" : '"' + dtype.text() + '"';
      listed += output->dims().size() < 0 ? ", null]" : ", [" + dims + "]]";
    }
  }
  std::printf("{\"outputs\": [%s]}\n", listed.c_str());
  std::fflush(stdout);
}
