// The builtins of the rule language, under their own names in CamelCase.
#include "ways.h"

namespace infermeta::support {

// Comprehensions

// Calls the function with the item, or with its parts if it takes several.
template <typename Function, typename... Parts>
Value Apply(const Function& function,
            const Value& item,
            const Parts&... parts) {
  if constexpr (std::is_invocable_v<Function, Value>) {
    return function(item);
  } else if constexpr (std::is_invocable_v<Function, Parts...>) {
    if (!item.IsUnknown() && item.length() != sizeof...(Parts)) {
      Fault(item.Show() + " has another number of parts");
    }
    return function(parts...);
  } else {
    return Apply(function, item, parts..., item[sizeof...(Parts)]);
  }
}

template <typename Function>
Value Map(const Value& list, const Function& function) {
  Value::Items results;
  for (const Value& item : list.items())
    results.push_back(Apply(function, item));
  return list.IsUnknown() ? list : List(std::move(results));
}

// A comprehension of the rule's.
template <typename Function>
Value Each(const Value& list, const Function& function) {
  return Map(list, [&](const Value& item) {
    return Merging([&] { return Apply(function, item); });
  });
}

template <typename Function>
Value Filter(const Value& list, const Function& keeps) {
  Value::Items kept;
  for (const Value& item : list.items()) {
    if (Apply(keeps, item)) kept.push_back(item);
  }
  return list.IsUnknown() ? list : List(std::move(kept));
}

template <typename Function>
bool All(const Value& list, const Function& holds) {
  for (const Value& item : list.items()) {
    if (!Apply(holds, item)) return false;
  }
  return !list.IsUnknown() || Search::Current().Guess();
}

template <typename Function>
bool Any(const Value& list, const Function& holds) {
  return !All(list, [&](const Value& item) { return !Apply(holds, item); });
}

inline bool IsTrue(const Value& value) { return static_cast<bool>(value); }
inline bool All(const Value& list) { return All(list, IsTrue); }
inline bool Any(const Value& list) { return Any(list, IsTrue); }

inline Value Flatten(const Value& lists) {
  Value joined = lists.IsUnknown() ? lists : List({});
  for (const Value& list : lists.items()) joined = joined + list;
  return joined;
}

// Lists and text

inline Value Len(const Value& list) {
  return list.IsUnknown() ? list : Value::OfInt(list.length());
}

inline bool In(const Value& item, const Value& list) {
  if (item.IsUnknown() || list.IsUnknown()) return IsTrue(Unknown());
  if (list.kind() == Value::kText) {
    return list.text().find(item.text()) != std::string::npos;
  }
  return Any(list, [&](const Value& other) { return item == other; });
}

inline Value Range(const Value& start,
                   const Value& stop,
                   const Value& step = 1) {
  const auto first = start.Pin(), last = stop.Pin(), stride = step.Pin();
  if (!first || !last || !stride) return Unknown();
  if (*stride == 0) Fault("the step of a range is 0");
  const Int count = DivideUp(*last - *first, *stride);
  if (count > 65536) Fault("a list is too long");
  Value::Items numbers;
  for (Int at = 0; at < count; ++at) {
    numbers.push_back(Value::OfInt(*first + at * *stride));
  }
  return List(std::move(numbers));
}
inline Value Range(const Value& stop) { return Range(0, stop); }

// list[start:stop:step]
inline Value Slice(const Value& list,
                   const Value& start,
                   const Value& stop = None(),
                   const Value& step = None()) {
  const auto stride = step.IsNone() ? std::optional<Int>(1) : step.Pin();
  if (list.IsUnknown() || !stride) return Unknown();
  const Int count = list.length();
  const Int least = *stride < 0 ? -1 : 0;
  const auto place = [&](const Value& end, bool is_high) {
    if (end.IsNone()) return Value::OfInt(least + (is_high ? count : 0));
    const auto at = end.Pin();
    if (!at) return Unknown();
    return Value::OfInt(
        std::clamp(*at < 0 ? *at + count : *at, least, least + count));
  };
  const Value first = place(start, *stride < 0);
  const Value cut =
      Map(Range(first, place(stop, *stride > 0), Value::OfInt(*stride)),
          [&](const Value& at) { return list[at]; });
  if (list.kind() != Value::kText || cut.IsUnknown()) return cut;
  std::string text;
  for (const Value& letter : cut.items()) text += letter.text();
  return text;
}

inline Value Reversed(const Value& list) {
  return Slice(list, None(), None(), -1);
}

inline Value Zip(std::initializer_list<Value> lists) {
  Int count = kInfinity;
  for (const Value& list : lists) {
    if (list.IsUnknown()) return list;
    count = std::min(count, list.length());
  }
  return Map(Range(Value::OfInt(count)), [&](const Value& at) {
    return Map(List(lists), [&](const Value& list) { return list[at]; });
  });
}

inline Value Enumerate(const Value& list) {
  return Zip({Range(Len(list)), list});
}

inline Value Find(const Value& items, const Value& among) {
  return Map(items, [&](const Value& item) -> Value {
    for (const Value& at : Range(Len(among)).items()) {
      if (among[at] == item) return at;
    }
    return among.IsUnknown() ? among : -1;
  });
}

inline Value Position(const Value& list, const Value& item) {
  const Value at = Find(List({item}), list)[0];
  if (Expect(at) >= 0) return at;
  Fault(item.Show() + " is not in " + list.Show());
}

inline Value Unique(const Value& list) {
  Value::Items seen;
  return Filter(list, [&](const Value& item) {
    const bool is_new = !In(item, List(seen));
    if (is_new) seen.push_back(item);
    return is_new;
  });
}

inline bool Distinct(const Value& list) {
  return All(Range(Len(list)), [&](const Value& at) {
    return !In(list[at], Slice(list, 0, at));
  });
}

inline Value Compress(const Value& list, const Value& flags) {
  return Map(
      Filter(Zip({list, flags}), [](const Value& pair) { return pair[1]; }),
      [](const Value& pair) { return pair[0]; });
}

inline Value Order(const Value& list) {
  // By insertion, which is safe when open comparisons make no strict order.
  Value::Items order;
  for (const Value& at : Range(Len(list)).items()) {
    auto place = order.end();
    while (place != order.begin() && list[at] < list[place[-1]]) --place;
    order.insert(place, at);
  }
  return list.IsUnknown() ? list : List(std::move(order));
}

inline Value Sorted(const Value& list) {
  return Map(Order(list), [&](const Value& at) { return list[at]; });
}

inline Value Split(const Value& text, const Value& separator) {
  if (text.IsUnknown() || separator.IsUnknown()) return Unknown();
  if (separator.text().empty()) Fault("the separator is empty");
  const size_t at = text.text().find(separator.text());
  if (at == std::string::npos) return List({text});
  return List({text.text().substr(0, at)}) +
         Split(text.text().substr(at + separator.text().size()), separator);
}

inline Value Replace(const Value& text, const Value& old, const Value& with) {
  if (text.IsUnknown() || old.IsUnknown()) return Unknown();
  const Value parts =
      old == "" ? List({""}) + text + List({""}) : Split(text, old);
  Value joined = parts[0];
  for (int at = 1; at < parts.length(); ++at) {
    joined = joined + (at <= 64 ? with : old) + parts[at];
  }
  return joined;
}

// Numbers

inline Value Sum(const Value& list) {
  Value sum = list.IsUnknown() ? list : 0;
  if (list.length() > 0 && !list[0].IsNumber()) sum = Slice(list[0], 0, 0);
  for (const Value& item : list.items()) sum = sum + item;
  return sum;
}

inline Value Prod(const Value& list) {
  Value product = list.IsUnknown() ? list : 1;
  for (const Value& item : list.items()) product = product * item;
  return product;
}

inline Value Extreme(const Value& list, bool is_max) {
  Value best = list[0];
  for (const Value& item : Slice(list, 1).items()) {
    if (best.IsUnknown() || item.IsUnknown()) return Unknown();
    best = Merging([&] {
      const bool wins = is_max ? !(best >= item) && item >= best
                               : !(best <= item) && item <= best;
      return wins ? item : best;
    });
  }
  return best;
}
inline Value Min(const Value& list) { return Extreme(list, false); }
inline Value Max(const Value& list) { return Extreme(list, true); }
inline Value Min(const Value& a, const Value& b) { return Min(List({a, b})); }
inline Value Max(const Value& a, const Value& b) { return Max(List({a, b})); }
inline Value Abs(const Value& number) { return Max(number, -number); }

// The rounding must be monotonic.
inline Value Whole(const Value& number, double (*rounding)(double)) {
  if (number.IsUnknown() || number.IsWhole()) return number + 0;
  if (number.IsPlain() && !(std::abs(number.low()) < 1e36)) {
    Fault(number.Show() + " cannot be an integer");
  }
  const auto end = [&](double real) {
    if (std::abs(real) < 1e36) return static_cast<Int>(rounding(real));
    return real < 0 ? -kInfinity : kInfinity;
  };
  return Value::NewSymbol({end(number.low()), end(number.high())});
}
inline Value Floor(const Value& number) { return Whole(number, std::floor); }
inline Value Ceil(const Value& number) { return Whole(number, std::ceil); }
inline Value Round(const Value& number) {
  return Whole(number, std::nearbyint);
}
inline Value ToInt(const Value& number) { return Whole(number, std::trunc); }
inline Value ToFloat(const Value& number) { return number * 1.0; }

inline Value Sqrt(const Value& number) {
  if (!(Expect(number) >= 0) && number == number) Fault("a root below 0");
  return Value::OnFloats(
      number, 0, [](double x, double) { return std::sqrt(x); });
}

inline Value Log(const Value& number) {
  if (!(Expect(number) > 0) && number == number) Fault("a log of 0 or less");
  return Value::OnFloats(
      number, 0, [](double x, double) { return std::log(x); });
}

// a / b
inline Value Divide(const Value& a, const Value& b) {
  if (a.IsUnknown() || b.IsUnknown()) return Unknown();
  if (b == 0) Fault("division by zero");
  if (b.low() <= 0 && b.high() >= 0) return Unknown();
  return Value::OnFloats(a, b, [](double x, double y) { return x / y; });
}

inline Value Mod(const Value& a, const Value& b);

// a // b
inline Value FloorDiv(const Value& a, const Value& b) {
  if (a.IsUnknown() || b.IsUnknown()) return Unknown();
  if (!a.IsWhole() || !b.IsWhole()) {
    return ToFloat(Round(Divide(a - Mod(a, b), b)));
  }
  if (b == 0) Fault("division by zero");
  if (b < 0) return FloorDiv(-a, -b);
  if (a.IsPlain() && b.IsPlain()) {
    return Value::OfInt(DivideDown(a.span().low, b.span().low));
  }
  return Value::OfFormula(
      Search::Current().facts.Quotient(a.formula(), b.formula()));
}

// a % b, which has the sign of b
inline Value Mod(const Value& a, const Value& b) {
  if (a.IsWhole() && b.IsWhole()) return a - FloorDiv(a, b) * b;
  if (!a.IsPlain() || !b.IsPlain()) return Unknown();
  if (b == 0) Fault("division by zero");
  const double rest = std::fmod(a.low(), b.low());
  return rest != 0 && (rest < 0) != (b.low() < 0) ? rest + b.low() : rest;
}

inline Value Pow(const Value& base, const Value& exponent) {
  if (base.IsWhole() && exponent.IsWhole() && exponent >= 0) {
    const auto count = exponent.Pin();
    if (!count) return Unknown();
    if (*count == 0) return 1;
    const Value half = Pow(base, Value::OfInt(*count / 2));
    return half * half * (*count % 2 ? base : 1);
  }
  for (const Value& number : {base, exponent}) {
    if (number.IsUnknown() || number.low() < number.high()) return Unknown();
  }
  return std::pow(base.low(), exponent.low());
}

inline Value ShiftLeft(const Value& a, const Value& b) { return a * Pow(2, b); }
inline Value ShiftRight(const Value& a, const Value& b) {
  return FloorDiv(a, Pow(2, b));
}

inline Value BitAnd(const Value& a, const Value& b) {
  const auto x = a.Pin(), y = b.Pin();
  return x && y ? Value::OfInt(*x & *y) : Unknown();
}
inline Value BitOr(const Value& a, const Value& b) {
  return a + b - BitAnd(a, b);
}
inline Value BitXor(const Value& a, const Value& b) {
  return BitOr(a, b) - BitAnd(a, b);
}

// Dtypes

inline Value Bits(const Value& dtype) {
  if (dtype.IsUnknown()) return dtype;
  const size_t at = dtype.text().find_first_of("123456789");
  if (at == std::string::npos) return dtype == "bool" ? 8 : 64;
  return std::atoi(dtype.text().c_str() + at);
}

inline Value Highest(const Value& dtype) {
  if (dtype.IsUnknown()) return dtype;
  if (!In("int", dtype)) return dtype == "bool" ? Value(true) : HUGE_VAL;
  return Pow(2, Bits(dtype) - !In("uint", dtype)) - 1;
}

inline Value Lowest(const Value& dtype) {
  if (dtype.IsUnknown()) return dtype;
  if (!In("int", dtype)) return dtype == "bool" ? Value(false) : -HUGE_VAL;
  return In("uint", dtype) ? 0 : -Highest(dtype) - 1;
}

template <int kDigits, int kLeastExponent, int kMostExponent>
double Narrowed(double number, double) {
  if (number == 0 || !std::isfinite(number)) return number;
  const int unit = std::max(std::ilogb(number), kLeastExponent) - kDigits + 1;
  const double close =
      std::ldexp(std::nearbyint(std::ldexp(number, -unit)), unit);
  return close != 0 && std::ilogb(close) > kMostExponent ? close * HUGE_VAL
                                                         : close;
}

inline Value Stored(const Value& number, const Value& dtype) {
  if (!number.IsNumber() || dtype.IsUnknown()) return Unknown();
  if (dtype == "bool") return IsTrue(number);
  if (dtype == "float64") return ToFloat(number);
  if (dtype == "float32")
    return Value::OnFloats(number, 0, Narrowed<24, -126, 127>);
  if (dtype == "bfloat16")
    return Value::OnFloats(number, 0, Narrowed<8, -126, 127>);
  if (dtype == "float16")
    return Value::OnFloats(number, 0, Narrowed<11, -14, 15>);
  if (!In("int", dtype)) return Unknown();
  const Value low = Lowest(dtype), high = Highest(dtype);
  // A size is taken to fit into 32 bits.
  if (!number.IsPlain() && Bits(dtype) >= 32 && low < 0) return ToInt(number);
  if (!number.IsWhole() && !(low - 1 < number && number < high + 1)) {
    return Unknown();
  }
  return Mod(ToInt(number) - low, high - low + 1) + low;
}

// Shapes and tensors

inline Value Broadcast(std::initializer_list<Value> shapes) {
  const auto merge = [&](const Value& a, const Value& b) -> Value {
    if (a.IsUnknown() || b.IsUnknown()) {
      const Value& other = a.IsUnknown() ? b : a;
      return other.IsUnknown() || other == 1 ? Unknown() : other;
    }
    if (b == 1) return a;
    if (a == 1 || Expect(a) == b) return b;
    std::string listed;
    for (const Value& shape : shapes) listed += " and " + shape.Show();
    PADDLE_THROW(common::errors::InvalidArgument(
        "%s do not broadcast: %s against %s", listed.substr(5), a, b));
  };
  Value result = List({});
  for (const Value& shape : shapes) {
    const auto padded = [](const Value& dims, const Value& like) {
      return List({1}) * (Len(like) - Len(dims)) + dims;
    };
    result =
        result.length() == 0 && !result.IsUnknown()
            ? shape
            : Each(Zip({padded(result, shape), padded(shape, result)}), merge);
  }
  return result;
}

inline Value Positions(const Value& shape) {
  if (shape.length() == 0) return shape.IsUnknown() ? shape : List({List({})});
  const Value rest = Positions(Slice(shape, 1));
  return Flatten(Map(Range(shape[0]), [&](const Value& at) {
    return Map(rest, [&](const Value& others) { return List({at}) + others; });
  }));
}

inline Value Tensor(const Value& shape,
                    const Value& dtype,
                    const Value& elements = Unknown()) {
  for (const Value& dim : shape.items()) {
    if (dim.kind() == Value::kFloat || !(Expect(dim) >= 0)) {
      Fault("it gives the shape " + shape.Show());
    }
  }
  const Value stored =
      Map(elements, [&](const Value& item) { return Stored(item, dtype); });
  return Value(Value::kTensor, {shape, dtype, stored});
}

inline Value Element(const Value& tensor, const Value& position) {
  if (tensor.value().IsUnknown() || position.IsUnknown()) return Unknown();
  Value offset = 0;
  for (const Value& axis : Range(-tensor.rank(), 0).items()) {
    const Value size = tensor.shape()[axis];
    offset = offset * size + Mod(position[axis], size);
  }
  return tensor.value()[offset];
}

inline Value Spread(const Value& tensor, const Value& shape) {
  if (tensor.value().IsUnknown()) return Unknown();
  return Map(Positions(shape),
             [&](const Value& position) { return Element(tensor, position); });
}

// A number that is given for a tensor becomes 0-D, in the dtype of one beside
// it.
inline Value AsTensor(const Value& number,
                      const Value& others,
                      const Value& allowed) {
  if (!number.IsNumber()) return number;
  const Value tensors = Filter(others, [](const Value& other) {
    return other.kind() == Value::kTensor;
  });
  const Value beside =
      Map(tensors, [](const Value& tensor) { return tensor.dtype(); });
  const bool is_float = number.kind() == Value::kFloat;
  const Value own = is_float ? List({"float32"})
                    : number.kind() == Value::kBool
                        ? List({"bool"})
                        : List({"int64", "float32"});
  for (const Value& dtype : (beside + own + Sorted(allowed)).items()) {
    if (dtype.IsUnknown() ||
        (In(dtype, allowed) && (dtype != "bool" || own[0] == "bool") &&
         (!is_float || In("float", dtype) || In("complex", dtype)))) {
      return Tensor(List({}), dtype, List({number}));
    }
  }
  return Tensor(List({}), own[0], List({number}));
}

// A size that only the data fixes.
inline Value DataSize(const Value& least = 0, const Value& most = None()) {
  const Value size = Value::NewSymbol({0, kInfinity});
  if (!(Expect(size) >= least && (most.IsNone() || Expect(size) <= most))) {
    Fault("no size lies between " + least.Show() + " and " + most.Show());
  }
  return size;
}

// What is not known

inline bool Known(const Value& value) { return !value.IsUnknown(); }

inline bool Fixed(const Value& value) {
  if (value.kind() == Value::kTensor) return Fixed(value.given_elements());
  return value.kind() == Value::kList ? All(value, Fixed) : value.IsPlain();
}

inline bool Tracked(const Value& tensor) {
  return Known(tensor.given_elements()) && Any(tensor.given_elements(), Known);
}

inline Value Either(const Value& a, const Value& b) {
  return Search::Current().Guess() ? a : b;
}

// Control

// A let that not every call needs. It is worked out at its first use.
class Lazy {
 public:
  explicit Lazy(std::function<Value()> make) : make_(std::move(make)) {}
  Value operator()() const {
    if (!value_ && Search::Current().IsNested()) return make_();
    if (!value_) value_ = make_();
    return *value_;
  }

 private:
  std::function<Value()> make_;
  mutable std::optional<Value> value_;
};

// A value in a message. If it cannot be worked out, the refusal still stands.
inline Value OrUnknown(const std::function<Value()>& make) {
  try {
    return make();
  } catch (const common::enforce::EnforceNotMet&) {
    return Unknown();
  }
}

using Turn = std::function<Value(const Value& state, const Value& turn)>;

inline Value Iterate(const Value& count,
                     Value state,
                     const Turn& next,
                     const Turn& goes_on = nullptr) {
  const int forks = Search::Current().forks;
  Value::Items states;
  while (states.size() < count && (!goes_on || goes_on(state, states.size()))) {
    if (Search::Current().forks > forks + 8) return Unknown();
    if (states.size() == 100000) Fault("a loop takes too many turns");
    states.push_back(state = next(state, states.size()));
  }
  return List(std::move(states));
}

// Counts the calls of helpers that call themselves.
class Recursion {
 public:
  Recursion() { ++depth_; }
  ~Recursion() { --depth_; }
  // True where an open condition would let the calls go on for ever.
  bool IsEndless() const {
    const Search& search = Search::Current();
    if (depth_ > 40 && search.forks == 0 && !search.IsNested()) {
      Fault("helpers call one another more than 40 deep");
    }
    return depth_ > 40;
  }

 private:
  static inline thread_local int depth_ = 0;
};

}  // namespace infermeta::support
