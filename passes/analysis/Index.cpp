#include "passes/analysis/Index.h"

#include <numeric>

namespace nnc {
namespace {

/// `of / divisor`, modulo `modulus` unless that is 0.
Index digit(const Index &of, int64_t divisor, int64_t modulus) {
  int64_t range = std::min(of.max() / divisor + 1, kUnbounded);
  bool wraps = modulus != 0 && modulus < range;
  if (!wraps && divisor == 1)
    return of;
  return Index::of({.range = wraps ? modulus : range,
                    .of = std::make_shared<Index>(of),
                    .divisor = divisor,
                    .wraps = wraps});
}

} // namespace

std::strong_ordering Atom::operator<=>(const Atom &other) const {
  auto key = [](const Atom &atom) {
    return std::tuple(atom.variable, atom.divisor, atom.range, atom.wraps);
  };
  std::strong_ordering order = key(*this) <=> key(other);
  return order != 0 || of == other.of ? order : *of <=> *other.of;
}

Index Index::variable(int number, int64_t range) {
  return of({.range = range, .variable = number});
}

Index Index::of(Atom atom, int64_t factor) {
  Index index;
  if (atom.range > 1 && factor != 0)
    index.sum.emplace_back(std::move(atom), factor);
  return index;
}

Interval Index::interval() const {
  Interval total = Interval::exactly(offset);
  for (const auto &[atom, factor] : sum)
    total = total + Interval::below(atom.range) * Interval::exactly(factor);
  return total;
}

int64_t Index::multipleOf() const {
  int64_t divisor = std::abs(offset);
  for (const Term &term : sum)
    divisor = std::gcd(divisor, term.second);
  return divisor;
}

int64_t Index::countAtoms() const {
  int64_t count = std::ssize(sum);
  for (const Term &term : sum)
    count += term.first.of ? term.first.of->countAtoms() : 0;
  return count;
}

bool Index::isUnwieldy() const {
  constexpr int64_t kMostAtoms = 48;
  return countAtoms() > kMostAtoms;
}

Index Index::substituted(function_ref<Index(const Atom &)> with) const {
  Index total = offset;
  for (const auto &[atom, factor] : sum) {
    Index value = atom.of ? atom.of->substituted(with) / atom.divisor : with(atom);
    total = total + (atom.wraps ? value % atom.range : value) * factor;
  }
  return total;
}

const Atom *Index::asAtom() const {
  return offset == 0 && sum.size() == 1 && sum.front().second == 1 ? &sum.front().first : nullptr;
}

void Index::add(const Term &term) {
  auto place = llvm::partition_point(sum, [&](const Term &t) { return t.first < term.first; });
  if (place == sum.end() || place->first != term.first)
    sum.insert(place, term);
  else if (place->second == -term.second)
    sum.erase(place);
  else
    place->second += term.second;
}

// Merges one pair of adjacent digits of the same number: `x / 10 * 10 + x % 10` becomes `x`.
bool Index::joinDigits() {
  for (const auto &[low, lowFactor] : sum) {
    for (const auto &[high, highFactor] : sum) {
      if (!low.wraps || !high.of || *high.of != *low.of ||
          high.divisor != low.divisor * low.range || highFactor != lowFactor * low.range)
        continue;
      Index joined = digit(*low.of, low.divisor, high.wraps ? low.range * high.range : 0);
      Index change = joined * lowFactor;
      Term withoutLow{low, -lowFactor}, withoutHigh{high, -highFactor};
      add(withoutLow);
      add(withoutHigh);
      offset += change.offset;
      for (const Term &term : change.sum)
        add(term);
      return true;
    }
  }
  return false;
}

Index Index::operator+(const Index &other) const {
  Index total = *this;
  total.offset += other.offset;
  for (const Term &term : other.sum)
    total.add(term);
  while (total.joinDigits()) {
  }
  return total;
}

Index Index::operator*(int64_t factor) const {
  if (factor == 0)
    return 0;
  Index product = *this;
  product.offset *= factor;
  for (Term &term : product.sum)
    term.second *= factor;
  return product;
}

std::pair<Index, Index> Index::splitBy(int64_t unit) const {
  Index multiple = offset / unit, rest = offset % unit;
  for (const auto &[atom, factor] : sum) {
    if (factor % unit == 0)
      multiple.sum.emplace_back(atom, factor / unit);
    else
      rest.sum.emplace_back(atom, factor);
  }
  if (rest.min() < 0)
    return {0, *this};
  return {multiple, rest};
}

int64_t Index::unitWithin(int64_t divisor) const {
  int64_t best = 1;
  for (const Term &term : sum)
    if (int64_t unit = std::gcd(term.second, divisor);
        unit > best && splitBy(unit).second.max() < unit)
      best = unit;
  return best;
}

Index Index::operator/(int64_t divisor) const {
  auto [multiple, rest] = splitBy(divisor);
  if (rest.max() < divisor)
    return multiple;
  if (int64_t unit = rest.unitWithin(divisor); unit > 1)
    return multiple + rest.splitBy(unit).first / (divisor / unit);
  const Atom *atom = rest.asAtom();
  if (atom && atom->of && (!atom->wraps || atom->range % divisor == 0))
    return multiple +
           digit(*atom->of, atom->divisor * divisor, atom->wraps ? atom->range / divisor : 0);
  return multiple + digit(rest, divisor, 0);
}

Index Index::operator%(int64_t modulus) const {
  Index rest = splitBy(modulus).second;
  if (rest.max() < modulus)
    return rest;
  if (int64_t unit = rest.unitWithin(modulus); unit > 1) {
    auto [high, low] = rest.splitBy(unit);
    return high % (modulus / unit) * unit + low;
  }
  const Atom *atom = rest.asAtom();
  if (atom && atom->of && (!atom->wraps || atom->range % modulus == 0))
    return digit(*atom->of, atom->divisor, modulus);
  return digit(rest, 1, modulus);
}

Index flatten(ArrayRef<Index> indices, ArrayRef<int64_t> shape) {
  Index position;
  for (auto [axis, index] : llvm::enumerate(indices))
    position = axis == 0 ? index : position * shape[axis] + index;
  return position;
}

Indices unflatten(const Index &position, ArrayRef<int64_t> shape) {
  Indices indices(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    indices[axis] = position / stride;
    if (axis == 0)
      break;
    indices[axis] = indices[axis] % shape[axis];
    stride *= shape[axis];
  }
  return indices;
}

} // namespace nnc
