// Runs a rule, or a part of one, along each way that the -1s leave open.
#include <exception>
#include <functional>

#include "value.h"

namespace infermeta::support {

// The ways that no check refuses: what each gives, and what it has assumed.
struct Ways {
  Value::Items results;
  std::vector<Facts> facts;
};

// If every way is refused, it throws the error of the one that got furthest.
inline Ways AllWays(const std::function<Value()>& make) {
  Search search;
  Ways ways;
  std::exception_ptr refusal;
  int64_t furthest = -1;
  do {
    try {
      ways.results.push_back(make());
      ways.facts.push_back(std::move(search.facts));
    } catch (const common::enforce::EnforceNotMet&) {
      if (search.comparisons > furthest) refusal = std::current_exception();
      furthest = std::max(furthest, search.comparisons);
    } catch (const Impossible&) {
    }
  } while (search.Next());
  if (!ways.results.empty()) return ways;
  if (refusal) std::rethrow_exception(refusal);
  throw Impossible();
}

// One value for those of several ways. A size keeps its formula if all have
// the same, in symbols of the `outer` facts; else `within` makes it of bounds.
inline Value Joined(const Value::Items& values,
                    const std::vector<Facts>& facts,
                    const Facts& outer,
                    Value (*within)(Span)) {
  const Value& first = values[0];
  const auto all = [&](const std::function<bool(const Value&)>& holds) {
    return std::all_of(values.begin(), values.end(), holds);
  };
  const auto join = [&](const std::function<Value(const Value&)>& part) {
    Value::Items parts;
    for (const Value& value : values) parts.push_back(part(value));
    return Joined(parts, facts, outer, within);
  };
  if (all(&Value::IsWhole)) {
    if (outer.Knows(first.formula()) && all([&](const Value& one) {
          return one.formula() == first.formula();
        })) {
      return first;
    }
    Span hull = {kInfinity, -kInfinity};
    for (size_t at = 0; at < values.size(); ++at) {
      const Span span = facts[at].Bounds(values[at].formula());
      hull = {std::min(hull.low, span.low), std::max(hull.high, span.high)};
    }
    return within(hull);
  }
  if (!all([&](const Value& one) { return one.kind() == first.kind(); })) {
    return Unknown();
  }
  if (first.kind() == Value::kTensor) {
    return Value(Value::kTensor,
                 {join(&Value::shape), join(&Value::dtype), Unknown()});
  }
  if (first.kind() != Value::kList) {
    const bool agree =
        (first.kind() != Value::kFloat || all(&Value::IsPlain)) &&
        all([&](const Value& one) { return one.Show() == first.Show(); });
    return agree ? first : Unknown();
  }
  if (!all([&](const Value& one) { return one.length() == first.length(); })) {
    return Unknown();
  }
  Value::Items items;
  for (int at = 0; at < first.length(); ++at) {
    items.push_back(join([&](const Value& list) { return list[at]; }));
  }
  return List(std::move(items));
}

// Once a call has many forks, those of this part are joined at its end. That
// forgets how the part's sizes hang together, but ways no longer multiply.
inline Value Merging(const std::function<Value()>& make) {
  Search& search = Search::Current();
  if (!search.IsCrowded()) return make();
  const Ways ways = AllWays(make);
  if (ways.results.size() > 1) {
    const Facts outer = search.facts;
    return Joined(ways.results, ways.facts, outer, Value::NewSymbol);
  }
  search.facts = ways.facts[0];
  return ways.results[0];
}

}  // namespace infermeta::support
