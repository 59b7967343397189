// The values of a rule, and its operators. They behave as Python's do.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <type_traits>

#include "paddle/phi/common/data_type.h"
#include "sizes.h"

namespace infermeta::support {

using phi::DataType;

// The rule itself has failed, as by an index that it did not check.
[[noreturn]] inline void Fault(const std::string& reason) {
  PADDLE_THROW(common::errors::PreconditionNotMet(
      "The op's rule fails on this call: %s.", reason));
}

// The fewest digits that read back as the number.
template <typename Float>
std::string ShortestDigits(Float number) {
  char text[32];
  for (int digits = 0; digits < 17; ++digits) {
    std::snprintf(text, sizeof(text), "%.*e", digits, number);
    if (static_cast<Float>(std::strtod(text, nullptr)) == number) break;
  }
  return text;
}

class Value {
 public:
  // A dtype is the text of its name. What has no formula is kUnknown, and
  // spreads through whatever uses it.
  enum Kind { kUnknown, kNone, kBool, kInt, kFloat, kText, kList, kTensor };
  using Items = std::vector<Value>;

  explicit Value(Kind kind, Items items = {}) : kind_(kind) {
    if (kind >= kList) items_ = std::make_shared<Items>(std::move(items));
  }
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  Value(T number)  // NOLINT
      : kind_(std::is_same_v<T, bool> ? kBool : kInt), int_(number) {}
  Value(double number)
      : kind_(kFloat), low_(number), high_(number) {}                // NOLINT
  Value(std::string text) : kind_(kText), text_(std::move(text)) {}  // NOLINT
  Value(const char* text) : Value(std::string(text)) {}              // NOLINT
  Value(DataType dtype) : kind_(kUnknown) {                          // NOLINT
    if (dtype == DataType::UNDEFINED) return;
    *this =
        dtype == DataType::PSTRING ? "string" : phi::DataTypeToString(dtype);
  }

  static Value OfInt(Int number) {
    if (Magnitude(number) >= kInfinity) Fault("a number is too large");
    Value value = 0;
    value.int_ = number;
    return value;
  }
  static Value OfFormula(const Polynomial& formula) {
    Value value = OfInt(formula.constant());
    if (!formula.IsConstant()) {
      value.formula_ = std::make_shared<Polynomial>(formula);
    }
    return value;
  }
  static Value NewSymbol(Span span) {
    return OfFormula(Search::Current().facts.NewSymbol(span));
  }
  // A float of which only the bounds are known.
  static Value Between(double low, double high) {
    if (std::isnan(low) || std::isnan(high)) return Value(kUnknown);
    Value value = low;
    value.high_ = high;
    return value;
  }

  Kind kind() const { return kind_; }
  bool IsUnknown() const { return kind_ == kUnknown; }
  bool IsNone() const { return kind_ == kNone; }
  bool IsWhole() const { return kind_ == kBool || kind_ == kInt; }
  bool IsNumber() const { return IsWhole() || kind_ == kFloat; }
  // A number that depends on no symbol.
  bool IsPlain() const { return IsNumber() && !formula_ && !(low_ < high_); }

  Polynomial formula() const {
    return formula_ ? *formula_ : Polynomial::Term(int_);
  }
  Span span() const {
    if (!IsWhole()) Fault(Show() + " is no integer");
    return formula_ ? Search::Current().facts.Bounds(*formula_)
                    : Span{int_, int_};
  }
  double low() const { return kind_ == kFloat ? low_ : AsFloat(span().low); }
  double high() const { return kind_ == kFloat ? high_ : AsFloat(span().high); }
  const std::string& text() const {
    if (kind_ != kText) Fault(Show() + " is no text");
    return text_;
  }

  // The integer itself. A size with few possible values forks into them.
  std::optional<Int> Pin() const {
    if (IsUnknown()) return std::nullopt;
    const Span bounds = span();
    if (bounds.high - bounds.low > 18) return std::nullopt;
    Int number = bounds.low;
    while (number < bounds.high && *this != OfInt(number)) ++number;
    return number;
  }

  // The items of a list or a text. An unknown list has none to check.
  Items items() const {
    if (kind_ == kList) return *items_;
    if (kind_ != kText && !IsUnknown()) Fault(Show() + " is no list");
    Items letters;
    for (char letter : text_) letters.push_back(std::string(1, letter));
    return letters;
  }
  Int length() const {
    return kind_ == kList ? items_->size() : items().size();
  }

  Value operator[](const Value& position) const {
    const auto at = IsUnknown() ? std::nullopt : position.Pin();
    if (!at) return Value(kUnknown);
    const Int count = length();
    if (*at < -count || *at >= count) {
      Fault("there is no position " + position.Show() + " in " + Show());
    }
    const size_t index = *at < 0 ? *at + count : *at;
    return kind_ == kList ? (*items_)[index] : items()[index];
  }

  // A tensor holds its shape, its dtype and the elements that it was made of.
  Value shape() const { return Part(0); }
  Value dtype() const { return Part(1); }
  Value given_elements() const { return Part(2); }
  Value rank() const {
    return shape().IsUnknown() ? shape() : OfInt(shape().length());
  }
  Value numel() const {
    Value count = shape().IsUnknown() ? shape() : 1;
    for (const Value& dim : shape().items()) count = count * dim;
    return count;
  }
  // An InferMeta sees no data, so each integer element is a symbol.
  Value value() const {
    if (!given_elements().IsUnknown() || IsUnknown()) return given_elements();
    if (items_->size() == 3) {
      const auto count = numel().Pin();
      if (!count || *count > 256) return Value(kUnknown);
      const bool is_whole = dtype().text_.find("int") != std::string::npos;
      Items elements;
      while (static_cast<Int>(elements.size()) < *count) {
        elements.push_back(is_whole ? NewSymbol({}) : Value(kUnknown));
      }
      if (Search::Current().IsNested()) return Value(kList, elements);
      items_->push_back(Value(kList, elements));
    }
    return items_->back();
  }

  explicit operator bool() const {
    if (IsUnknown()) return Search::Current().Guess();
    if (IsNumber()) return *this != 0;
    return kind_ == kTensor || (!IsNone() && length() > 0);
  }

  // With `expected`, a comparison that is open is assumed to hold.
  static bool Equal(const Value& a, const Value& b, bool expected = false) {
    ++Search::Current().comparisons;
    if (a.IsUnknown() || b.IsUnknown()) return Open(expected);
    if (a.kind_ == kTensor || b.kind_ == kTensor) Fault("it compares tensors");
    if (a.IsWhole() && b.IsWhole()) {
      if (!a.formula_ && !b.formula_) return a.int_ == b.int_;
      return IsZero(a.formula() - b.formula(), expected);
    }
    if (a.IsNumber() && b.IsNumber()) {
      return Below(a, b, true, expected) && Below(b, a, true, expected);
    }
    if (a.kind_ != b.kind_) return false;
    if (a.kind_ != kList) return a.text_ == b.text_;
    if (a.length() != b.length()) return false;
    for (size_t at = 0; at < a.items_->size(); ++at) {
      if (!Equal((*a.items_)[at], (*b.items_)[at], expected)) return false;
    }
    return true;
  }

  static bool Below(const Value& a,
                    const Value& b,
                    bool or_equal,
                    bool expected = false) {
    ++Search::Current().comparisons;
    if (a.IsUnknown() || b.IsUnknown()) return Open(expected);
    if (a.IsWhole() && b.IsWhole()) {
      const Int least = or_equal ? 0 : 1;
      if (!a.formula_ && !b.formula_) return b.int_ - a.int_ >= least;
      return Search::Current().Decide(b.formula() - a.formula(),
                                      {{least, kInfinity}},
                                      {{-kInfinity, least - 1}},
                                      expected);
    }
    if (a.IsNumber() && b.IsNumber()) {
      if (a.formula_ && b.IsPlain() && std::abs(b.low_) < 1e30) {
        const double end = or_equal ? std::floor(b.low_) : std::ceil(b.low_);
        return Below(a, OfInt(static_cast<Int>(end)), or_equal, expected);
      }
      if (b.formula_ && a.IsPlain()) return Below(-b, -a, or_equal, expected);
      if (or_equal ? a.high() <= b.low() : a.high() < b.low()) return true;
      return (or_equal ? a.low() <= b.high() : a.low() < b.high()) &&
             Open(expected);
    }
    if (a.kind_ != b.kind_ || (a.kind_ != kText && a.kind_ != kList)) {
      Fault(a.Show() + " and " + b.Show() + " have no order");
    }
    if (a.kind_ == kText) return a.text_ < b.text_ || (or_equal && a == b);
    for (Int at = 0; at < std::min(a.length(), b.length()); ++at) {
      if (a[OfInt(at)] != b[OfInt(at)]) return a[OfInt(at)] < b[OfInt(at)];
    }
    return a.length() < b.length() + or_equal;
  }

  friend bool operator==(const Value& a, const Value& b) { return Equal(a, b); }
  friend bool operator!=(const Value& a, const Value& b) { return !(a == b); }
  friend bool operator<(const Value& a, const Value& b) {
    return Below(a, b, false);
  }
  friend bool operator<=(const Value& a, const Value& b) {
    return Below(a, b, true);
  }
  friend bool operator>(const Value& a, const Value& b) { return b < a; }
  friend bool operator>=(const Value& a, const Value& b) { return b <= a; }

  friend Value operator+(const Value& a, const Value& b) {
    if (a.IsUnknown() || b.IsUnknown()) return Value(kUnknown);
    if (a.kind_ == kText) return a.text_ + b.text();
    if (a.kind_ == kList) {
      Items joined = a.items();
      for (const Value& item : b.items()) joined.push_back(item);
      return Value(kList, std::move(joined));
    }
    if (!a.IsWhole() || !b.IsWhole()) {
      return OnFloats(a, b, [](double x, double y) { return x + y; });
    }
    if (!a.formula_ && !b.formula_) return OfInt(a.int_ + b.int_);
    return OfFormula(a.formula() + b.formula());
  }

  friend Value operator*(const Value& a, const Value& b) {
    if (a.IsUnknown() || b.IsUnknown()) return Value(kUnknown);
    if (a.IsNumber() && (b.kind_ == kList || b.kind_ == kText)) return b * a;
    if (a.kind_ == kList || a.kind_ == kText) return a.Repeated(b.Pin());
    if (!a.IsWhole() || !b.IsWhole()) {
      return OnFloats(a, b, [](double x, double y) { return x * y; });
    }
    if (a.formula_ || b.formula_) return OfFormula(a.formula() * b.formula());
    return OfInt(SaturatedProduct(a.int_, b.int_));
  }

  friend Value operator-(const Value& a) { return a * -1; }
  friend Value operator-(const Value& a, const Value& b) { return a + -b; }

  // The operation must be monotonic in each operand.
  static Value OnFloats(const Value& a,
                        const Value& b,
                        double (*operation)(double, double)) {
    if (a.IsUnknown() || b.IsUnknown()) return Value(kUnknown);
    if (a.IsPlain() && b.IsPlain()) return operation(a.low(), b.low());
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (double x : {a.low(), a.high()}) {
      for (double y : {b.low(), b.high()}) {
        const double corner = operation(x, y);
        if (std::isnan(corner)) return Value(kUnknown);
        low = std::min(low, corner);
        high = std::max(high, corner);
      }
    }
    return Between(low, high);
  }

  // As in a message. A size that is not known is -1.
  std::string Show() const {
    if (IsUnknown()) return "?";
    if (IsNone()) return "None";
    if (kind_ == kBool) return int_ ? "True" : "False";
    if (kind_ == kInt) return formula_ ? "-1" : ShowInt(int_);
    if (kind_ == kFloat) return IsPlain() ? ShowFloat(low_) : "?";
    if (kind_ == kText) return text_;
    if (kind_ == kTensor) {
      return (dtype().IsUnknown() ? "" : dtype().text_) +
             (shape().IsUnknown() ? "[...]" : shape().Show());
    }
    std::string text;
    for (size_t at = 0; at < items_->size() && at <= 12; ++at) {
      text += (at ? ", " : "") + (at < 12 ? (*items_)[at].Show() : "...");
    }
    return "[" + text + "]";
  }
  friend std::ostream& operator<<(std::ostream& stream, const Value& value) {
    return stream << value.Show();
  }

 private:
  static bool Open(bool expected) {
    return expected || Search::Current().Guess();
  }

  // No size is infinite, so its open end is only huge, and 0 times it is 0.
  static double AsFloat(Int end) {
    return static_cast<double>(end) * (Magnitude(end) == kInfinity ? 1e200 : 1);
  }

  static bool IsZero(const Polynomial& size, bool expected) {
    Search& search = Search::Current();
    const Polynomial gap = search.facts.Resolve(size);
    if (gap.IsConstant()) return gap.empty();
    for (int symbol : gap.begin()->first) {
      if (gap.TermsWith(symbol) == gap.size() &&
          !gap.Without(symbol).IsConstant()) {
        return IsZero(Polynomial::Term(1, {symbol}), false) ||
               IsZero(gap.Without(symbol), expected);
      }
    }
    return search.Decide(gap, {{0, 0}}, {{}, {0}}, expected);
  }

  static std::string ShowInt(Int number) {
    if (number < 0) return "-" + ShowInt(-number);
    return (number > 9 ? ShowInt(number / 10) : "") +
           static_cast<char>('0' + number % 10);
  }

  static std::string ShowFloat(double number) {
    if (std::isnan(number)) return "nan";
    const std::string digits = ShortestDigits(number);
    const int mark = static_cast<int>(digits.find('e'));
    const int exponent = std::atoi(digits.c_str() + mark + 1);
    if (std::isinf(number) || exponent < -4 || exponent >= 16) return digits;
    char text[48];
    const int decimals = mark - 2 - (number < 0) - exponent;
    std::snprintf(
        text, sizeof(text), "%.*f", std::clamp(decimals, 1, 24), number);
    return text;
  }

  Value Part(size_t at) const {
    if (kind_ != kTensor && !IsUnknown()) Fault(Show() + " is no tensor");
    return IsUnknown() ? *this : (*items_)[at];
  }

  Value Repeated(std::optional<Int> times) const {
    if (!times) return Value(kUnknown);
    if (SaturatedProduct(*times, length()) > 65536) Fault("a list is too long");
    Value result(kind_);
    for (Int turn = 0; turn < *times && length() > 0; ++turn) {
      result.text_ += text_;
      if (items_) {
        result.items_->insert(
            result.items_->end(), items_->begin(), items_->end());
      }
    }
    return result;
  }

  Kind kind_;
  Int int_ = 0;
  double low_ = 0;
  double high_ = 0;
  std::string text_;
  std::shared_ptr<const Polynomial> formula_;
  std::shared_ptr<Items> items_;
};

inline Value Unknown() { return Value(Value::kUnknown); }
inline Value None() { return Value(Value::kNone); }
inline Value List(std::initializer_list<Value> items) {
  return Value(Value::kList, items);
}
inline Value List(Value::Items items) {
  return Value(Value::kList, std::move(items));
}

// The left side of a PADDLE_ENFORCE. The check passes if a -1 leaves it open,
// and what follows may rely on it.
struct Expect {
  explicit Expect(Value left) : value(std::move(left)) {}
  Value value;

  bool operator==(const Value& b) const { return Value::Equal(value, b, true); }
  bool operator!=(const Value& b) const { return value != b; }
  bool operator<(const Value& b) const {
    return Value::Below(value, b, false, true);
  }
  bool operator<=(const Value& b) const {
    return Value::Below(value, b, true, true);
  }
  bool operator>(const Value& b) const {
    return Value::Below(b, value, false, true);
  }
  bool operator>=(const Value& b) const {
    return Value::Below(b, value, true, true);
  }
  friend std::ostream& operator<<(std::ostream& stream, const Expect& left) {
    return stream << left.value;
  }
};

}  // namespace infermeta::support
