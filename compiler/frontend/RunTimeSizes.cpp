#include "compiler/frontend/RunTimeSizes.h"

#include <numeric>

namespace nnc::frontend {
namespace {

using nn::Size;

/// Larger ones would leave users too few sizes to be of use.
constexpr int64_t kLargestModulus = 1024;

/// A formula's value where all sizes are 1, and whether it never falls as they grow.
struct Least {
  struct Result {
    double value;
    bool rises;
  };

  static Result constant(int64_t number) { return {double(number), true}; }
  static Result unknown(const Size::Unknown &) { return {1, true}; }
  static Result add(Result a, Result b) { return {a.value + b.value, a.rises && b.rises}; }
  static Result multiply(Result a, Result b) {
    return {a.value * b.value, a.rises && b.rises && a.value >= 0 && b.value >= 0};
  }
  static Result divide(Result a, int64_t b) { return {std::floor(a.value / double(b)), a.rises}; }
};

/// For each named size of a formula, what it is divided by.
struct Divisors {
  static Moduli constant(int64_t) { return {}; }
  static Moduli unknown(const Size::Unknown &each) {
    return each.kind == Size::Unknown::Kind::Named ? Moduli{{each.name, 1}} : Moduli();
  }
  static Moduli add(Moduli a, const Moduli &b) {
    for (const auto &[name, divisor] : b) {
      int64_t &all = a.try_emplace(name, 1).first->second;
      all = std::lcm(all, divisor) <= kLargestModulus ? std::lcm(all, divisor) : all;
    }
    return a;
  }
  static Moduli multiply(Moduli a, const Moduli &b) { return add(std::move(a), b); }
  static Moduli divide(Moduli a, int64_t b) {
    for (int64_t &divisor : llvm::make_second_range(a))
      divisor = b <= kLargestModulus / divisor ? divisor * b : divisor;
    return a;
  }
};

} // namespace

Size RunTimeSizes::declare(StringRef name, int64_t tuned, Location loc) {
  if (areFixed)
    return tuned;
  Size given = Size::named(name, tuned), formula = given;
  if (auto found = moduli.find(name); found != moduli.end()) {
    int64_t modulus = found->second, rest = tuned % modulus;
    formula = given / modulus * modulus + rest;
    formula.setName(name);
    need({Size(1) - (given - rest) % modulus,
          rest == 0 ? formatText("{} must be a multiple of {}", name, modulus)
                    : formatText("{} must be {} more than a multiple of {}", name, rest, modulus),
          loc});
  }
  named.push_back({name.str(), tuned, formula});
  return formula;
}

bool RunTimeSizes::noteAxis(int64_t size, Location loc) {
  if (!nn::isRunTime(size) || !axes.insert(size) || Size(size).isRagged())
    return true;
  Size each = Size(size).exactlyOver(nn::kBatch).value_or(size);
  return nn::followsBatch(each.dim()) ||
         need({each, formatText("{} must be at least 1", each.describe()), loc});
}

bool RunTimeSizes::isAlwaysPositive(const Size &size) {
  Least arithmetic;
  Least::Result least = size.evaluate(arithmetic);
  return least.rises && least.value >= 1;
}

bool RunTimeSizes::need(const Need &need) {
  if (!isAlwaysPositive(need.size) && needed.insert(need.size).second)
    needs.push_back(need);
  return need.size.tuned() >= 1;
}

std::vector<Moduli> RunTimeSizes::stricterModuli() const {
  Divisors arithmetic;
  Moduli all = moduli;
  for (int64_t size : axes)
    all = Divisors::add(all, Size(size).evaluate(arithmetic));
  std::vector<Moduli> stricter;
  for (int64_t part = 2; part <= kLargestModulus; ++part) {
    Moduli some = moduli;
    for (const auto &[name, divisor] : all)
      if (std::gcd(divisor, part) > 1)
        some = Divisors::add(some, {{name, std::gcd(divisor, part)}});
    if (some != moduli && !llvm::is_contained(stricter, some))
      stricter.push_back(some);
  }
  return stricter;
}

} // namespace nnc::frontend
