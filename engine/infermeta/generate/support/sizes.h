// Sizes that are not known yet. Each -1 is a symbol, and a size is a polynomial
// of symbols. A comparison that the symbols leave open is a fork: the rule is
// run once for each way through, and what a way has assumed is kept as facts.
#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "paddle/common/enforce.h"

namespace infermeta::support {

// Rules add to INT64_MAX, which stands for the open end of a slice.
__extension__ typedef __int128 Int;
constexpr Int kInfinity = Int{1} << 120;

// Ends a way whose assumptions contradict one another.
struct Impossible {};
// Ends the search: nothing is known of the outputs.
struct TooHard {};

inline Int Magnitude(Int a) { return a < 0 ? -a : a; }

inline Int DivideDown(Int a, Int b) {
  if (Magnitude(a) == kInfinity) return b < 0 ? -a : a;
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

inline Int DivideUp(Int a, Int b) { return -DivideDown(-a, b); }

inline Int SaturatedProduct(Int a, Int b) {
  if (b == 0 || Magnitude(a) <= (kInfinity - 1) / Magnitude(b)) return a * b;
  return (a < 0) == (b < 0) ? kInfinity : -kInfinity;
}

// The integers from low to high.
struct Span {
  Int low = -kInfinity;
  Int high = kInfinity;

  bool Covers(Span other) const {
    return low <= other.low && other.high <= high;
  }
  Span operator&(Span other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  Span operator+(Span other) const {
    const auto add = [](Int a, Int b, Int open) {
      return a == open || b == open ? open
                                    : std::clamp(a + b, -kInfinity, kInfinity);
    };
    return {add(low, other.low, -kInfinity), add(high, other.high, kInfinity)};
  }
  Span operator*(Span other) const {
    const auto ends = std::minmax({SaturatedProduct(low, other.low),
                                   SaturatedProduct(low, other.high),
                                   SaturatedProduct(high, other.low),
                                   SaturatedProduct(high, other.high)});
    return {ends.first, ends.second};
  }
  // The integers whose product with the divisor lies in this span.
  Span operator/(Int divisor) const {
    return {DivideUp(divisor < 0 ? high : low, divisor),
            DivideDown(divisor < 0 ? low : high, divisor)};
  }
};

// A span without some of its integers.
struct IntSet {
  Span span;
  std::set<Int> holes = {};
};

// The coefficient of each product of symbols. None is 0.
using Monomial = std::vector<int>;
struct Polynomial : std::map<Monomial, Int> {
  static Polynomial Term(Int coefficient, const Monomial& symbols = {}) {
    Polynomial term;
    term.Add(symbols, coefficient);
    return term;
  }
  void Add(const Monomial& symbols, Int coefficient) {
    Int& sum = (*this)[symbols];
    sum += coefficient;
    if (Magnitude(sum) >= kInfinity || size() > 4096) throw TooHard();
    if (sum == 0) erase(symbols);
  }
  Polynomial operator+(Polynomial other) const {
    for (const auto& term : *this) other.Add(term.first, term.second);
    return other;
  }
  Polynomial operator-(const Polynomial& other) const {
    return *this + other * Term(-1);
  }
  Polynomial operator*(const Polynomial& other) const {
    Polynomial product;
    for (const auto& a : *this) {
      for (const auto& b : other) {
        Monomial symbols = a.first;
        symbols.insert(symbols.end(), b.first.begin(), b.first.end());
        std::sort(symbols.begin(), symbols.end());
        product.Add(symbols, SaturatedProduct(a.second, b.second));
      }
    }
    return product;
  }
  Int constant() const { return count({}) ? at({}) : 0; }
  bool IsConstant() const { return size() == count({}); }
  size_t TermsWith(int symbol) const {
    return std::count_if(begin(), end(), [&](const auto& term) {
      return std::binary_search(term.first.begin(), term.first.end(), symbol);
    });
  }
  // The quotient by a symbol that every term has.
  Polynomial Without(int symbol) const {
    Polynomial quotient;
    for (const auto& term : *this) {
      Monomial rest = term.first;
      rest.erase(std::find(rest.begin(), rest.end(), symbol));
      quotient.Add(rest, term.second);
    }
    return quotient;
  }
  // Turns p into the q with p = scale * q + offset whose coefficients are
  // coprime, so that multiples of one size meet. Gives the scale.
  Int Normalize() {
    erase(Monomial());
    Int scale = 0;
    for (const auto& term : *this) {
      for (Int rest = Magnitude(term.second); rest != 0;) {
        scale = std::exchange(rest, scale % rest);
      }
    }
    if (begin()->second < 0) scale = -scale;
    for (auto& term : *this) term.second /= scale;
    return scale;
  }
};

// What is known of the symbols. It may miss a contradiction, but it never
// claims one that is not there.
class Facts {
 public:
  Polynomial NewSymbol(Span span) {
    if (span.low == span.high) return Polynomial::Term(span.low);
    spans_.push_back(span);
    return Polynomial::Term(1, {static_cast<int>(spans_.size()) - 1});
  }

  bool Knows(const Polynomial& size) const {
    return std::all_of(size.begin(), size.end(), [&](const auto& term) {
      return term.first.empty() ||
             term.first.back() < static_cast<int>(spans_.size());
    });
  }

  // The same size, without the symbols that are known to equal something else.
  Polynomial Resolve(const Polynomial& size) const {
    if (equals_.empty()) return size;
    Polynomial sum;
    for (const auto& term : size) {
      Polynomial product = Polynomial::Term(term.second);
      for (int symbol : term.first) {
        const auto found = equals_.find(symbol);
        product =
            product * (found == equals_.end() ? Polynomial::Term(1, {symbol})
                                              : Resolve(found->second));
      }
      for (const auto& part : product) sum.Add(part.first, part.second);
    }
    return sum;
  }

  Span Bounds(const Polynomial& size) const {
    Polynomial core = Resolve(size);
    const Span span = SpanOf(core);
    if (core.IsConstant()) return span;
    const Int offset = core.constant();
    const Int scale = core.Normalize();
    const auto found = constraints_.find(core);
    if (found == constraints_.end()) return span;
    return span &
           (found->second.span * Span{scale, scale} + Span{offset, offset});
  }

  // False if the size cannot lie in the set.
  bool Assume(const Polynomial& size, const IntSet& set) {
    if (!Add(size, set)) return false;
    for (int round = 0; std::exchange(changed_, false) && round < 12; ++round) {
      for (const auto& constraint : std::exchange(constraints_, {})) {
        if (!Add(constraint.first, constraint.second)) return false;
      }
    }
    return true;
  }

  // a // b, where b is at least 1.
  Polynomial Quotient(Polynomial a, Polynomial b) {
    a = Resolve(a);
    b = Resolve(b);
    for (int symbol : Monomial(b.begin()->first)) {
      if (spans_[symbol].low >= 1 && a.TermsWith(symbol) == a.size() &&
          b.TermsWith(symbol) == b.size()) {
        a = a.Without(symbol);
        b = b.Without(symbol);
      }
    }
    const Span span = QuotientSpan(a, b);
    if (span.low == span.high) return Polynomial::Term(span.low);
    Polynomial whole;
    if (b.IsConstant()) {
      for (const auto& term : a) {
        whole.Add(term.first, DivideDown(term.second, b.constant()));
      }
      a = a - whole * b;
    } else if (a == b) {
      return Polynomial::Term(1);
    }
    for (const auto& [top, bottom, known] : quotients_) {
      if (Resolve(top) == a && Resolve(bottom) == b) return whole + known;
    }
    const Polynomial quotient = NewSymbol(QuotientSpan(a, b));
    const Polynomial rest = a - quotient * b;
    if (!Assume(rest, {{0, kInfinity}}) ||
        !Assume(b - rest, {{1, kInfinity}}) ||
        !Assume(whole + quotient, {span})) {
      throw Impossible();
    }
    quotients_.emplace_back(a, b, quotient);
    return whole + quotient;
  }

 private:
  Span QuotientSpan(const Polynomial& a, const Polynomial& b) const {
    const Span top = Bounds(a);
    const Span bottom = Bounds(b) & Span{1, kInfinity};
    return {DivideDown(top.low, top.low < 0 ? bottom.low : bottom.high),
            DivideDown(top.high, top.high < 0 ? bottom.high : bottom.low)};
  }

  Span SpanOf(const Monomial& symbols) const {
    Span product = {1, 1};
    for (int symbol : symbols) product = product * spans_[symbol];
    return product;
  }

  Span SpanOf(const Polynomial& size, const Monomial* except = nullptr) const {
    Span sum = {0, 0};
    for (const auto& term : size) {
      if (&term.first == except) continue;
      sum = sum + SpanOf(term.first) * Span{term.second, term.second};
    }
    return sum;
  }

  bool Add(const Polynomial& size, const IntSet& set) {
    Polynomial core = Resolve(size);
    const Int offset = core.constant();
    if (core.IsConstant()) {
      return set.span.Covers({offset, offset}) && !set.holes.count(offset);
    }
    const Int scale = core.Normalize();
    IntSet& kept = constraints_[core];
    Span& span = kept.span;
    span = span & SpanOf(core) & (set.span + Span{-offset, -offset}) / scale;
    for (Int hole : set.holes) {
      if ((hole - offset) % scale == 0)
        kept.holes.insert((hole - offset) / scale);
    }
    while (kept.holes.count(span.low)) ++span.low;
    while (kept.holes.count(span.high)) --span.high;
    if (span.low > span.high) return false;
    for (const auto& term : core) {
      if (span.low == span.high && term.first.size() == 1 &&
          Magnitude(term.second) == 1 && core.TermsWith(term.first[0]) == 1) {
        // The equation is solved for this symbol.
        const int symbol = term.first[0];
        const Polynomial gap = core - Polynomial::Term(span.low);
        equals_[symbol] =
            Polynomial::Term(1, {symbol}) - gap * Polynomial::Term(term.second);
        changed_ = true;
        return Add(equals_[symbol], {spans_[symbol]});
      }
    }
    for (const auto& term : core) {
      const Span others = SpanOf(core, &term.first) * Span{-1, -1};
      if (!Narrow(term.first, (span + others) / term.second)) return false;
    }
    if (kept.holes.empty() && span.Covers(SpanOf(core)))
      constraints_.erase(core);
    return true;
  }

  // Narrows each symbol of a product that must lie in the span.
  bool Narrow(const Monomial& symbols, Span product) {
    for (size_t at = 0; at < symbols.size(); ++at) {
      Monomial rest = symbols;
      rest.erase(rest.begin() + at);
      const Span factor = SpanOf(rest);
      Span& own = spans_[symbols[at]];
      Span span = rest.empty() ? own & product : own;
      if (!rest.empty() && own.low >= 0 && factor.low >= 0) {
        if (product.low > 0 && factor.high > 0) {
          span.low = std::max(span.low, DivideUp(product.low, factor.high));
        }
        if (factor.low > 0) {
          span.high = std::min(span.high, DivideDown(product.high, factor.low));
        }
      }
      if (span.low > span.high) return false;
      if (span.Covers(own)) continue;
      own = span;
      changed_ = true;
      if (span.low == span.high)
        equals_[symbols[at]] = Polynomial::Term(span.low);
    }
    return true;
  }

  std::vector<Span> spans_;
  std::map<int, Polynomial> equals_;
  std::map<Polynomial, IntSet> constraints_;
  std::vector<std::tuple<Polynomial, Polynomial, Polynomial>> quotients_;
  bool changed_ = false;
};

// A depth-first search of the ways through one call of a rule. A call whose
// sizes are all known has no fork, and so runs once.
class Search {
 public:
  // One that starts inside another takes over its facts.
  Search() : outer_(std::exchange(current_, this)) { Start(); }
  Search(const Search&) = delete;
  ~Search() { current_ = outer_; }
  static Search& Current() { return *current_; }

  Facts facts;
  // The forks and the comparisons of this way so far.
  int forks = 0;
  int64_t comparisons = 0;

  // Whether the size lies in `yes`, and not in `no`. A check gives `expected`:
  // it has no use for the way on which it fails.
  bool Decide(const Polynomial& size,
              const IntSet& yes,
              const IntSet& no,
              bool expected) {
    const Span span = facts.Bounds(size);
    if (yes.holes.empty() && yes.span.Covers(span)) return true;
    if (no.holes.empty() && no.span.Covers(span)) return false;
    if (depth_ == trail_.size()) {
      const bool may = Facts(facts).Assume(size, yes);
      trail_.push_back(
          {may, may && !expected && Facts(facts).Assume(size, no)});
    }
    const bool outcome = Follow();
    if (!facts.Assume(size, outcome ? yes : no)) throw Impossible();
    return outcome;
  }

  // A fork on something that has no formula.
  bool Guess() {
    if (depth_ == trail_.size()) trail_.push_back({true, true});
    return Follow();
  }

  // Starts the next way. False if there is none.
  bool Next() {
    while (!trail_.empty() &&
           !(trail_.back().is_fork && trail_.back().outcome)) {
      trail_.pop_back();
    }
    if (trail_.empty()) return false;
    if (++ways_ == kMaxWays) throw TooHard();
    trail_.back().outcome = false;
    Start();
    return true;
  }

  // If so, further forks are merged at once, or the ways would be too many.
  bool IsCrowded() const { return forks >= 7; }
  // If so, nothing that is worked out may be kept beyond this way.
  bool IsNested() const { return outer_ != nullptr; }

 private:
  struct Decision {
    bool outcome;
    bool is_fork;
  };

  void Start() {
    facts = outer_ ? outer_->facts : Facts();
    depth_ = forks = comparisons = 0;
  }

  bool Follow() {
    forks += trail_[depth_].is_fork;
    return trail_[depth_++].outcome;
  }

  static constexpr int kMaxWays = 20000;
  static inline thread_local Search* current_ = nullptr;
  Search* outer_;
  std::vector<Decision> trail_;
  size_t depth_ = 0;
  int ways_ = 0;
};

}  // namespace infermeta::support
