#include "passes/fusion/Accesses.h"

#include <numeric>

namespace nnc::fusion {
using nn::MapKind;

Index Accesses::variable(Value value, int64_t range) {
  auto [known, isNew] = numbers.try_emplace({value, range}, variables.size());
  if (isNew)
    variables.push_back({value});
  return Index::variable(known->second, range);
}

Columns Accesses::columnsOf(int64_t width, int64_t count, Value tile) {
  Value first = tile ? b.times(tile, count) : b.integer(0);
  Index index = variable(b.add(first, b.iota({tile::kUniform, count})), width);
  variables.back().first = first;
  Value limit = width % count == 0 ? nullptr : b.map(MapKind::Sub, {b.integer(width), first});
  return {index, count, limit, width};
}

Value Accesses::maskOf(const Columns &of) {
  return of.limit ? b.map(MapKind::Lt, {b.iota({tile::kUniform, of.count}), of.limit}) : nullptr;
}

Value Accesses::emit(const Atom &atom) {
  if (!atom.of)
    return variables[atom.variable].value;
  Value value = emit(*atom.of);
  if (atom.divisor != 1)
    value = b.map(MapKind::UnsignedDiv, value, atom.divisor);
  return atom.wraps ? b.map(MapKind::UnsignedRem, value, atom.range) : value;
}

Value Accesses::emit(const Index &index) {
  SmallVector<Value> terms{b.integer(index.constant())};
  for (const auto &[atom, factor] : index.terms())
    terms.push_back(b.times(emit(atom), factor));
  // The terms that vary least are added first, where an addition is done for many elements.
  llvm::stable_sort(terms, [](Value x, Value y) {
    auto variation = [](Value value) {
      tile::Extent extent = tile::extentOf(value.getType());
      return std::pair(extent.cols != tile::kUniform, extent.rows != tile::kUniform);
    };
    return variation(x) < variation(y);
  });
  Value sum = b.integer(0);
  for (Value term : terms)
    sum = b.add(sum, term);
  return sum;
}

Value Accesses::offsetOf(const Address &address, const Index &index, Type element) {
  int64_t bytes = bytesOf(element);
  Index offset = index + address.bytes / bytes;
  if (address.bytesPerRow != 0)
    offset = offset +
             variable(b.ceilDiv(batch, kAlignment)) * (address.bytesPerRow * kAlignment / bytes);
  return emit(offset);
}

Accesses::Access Accesses::describe(const Address &address, const Index &index, Type element) {
  Index rest, along;
  int64_t stride = 0, count = 0;
  bool regular = true;
  for (const auto &[atom, factor] : index.terms()) {
    int64_t cols = tile::extentOf(emit(atom).getType()).cols;
    if (cols == tile::kUniform)
      continue;
    regular &= !atom.of && variables[atom.variable].first && factor > 0 && count == 0;
    along = Index::of(atom, factor);
    stride = factor;
    count = cols;
  }

  Access access{.alignment = 1};
  if (regular && count != 0) {
    rest = index - along;
    Value first = variables[along.terms().front().first.variable].first;
    access.along = emit(along.terms().front().first);
    access.stride = stride;
    access.alignment = std::gcd(std::gcd(kAlignment / bytesOf(element), rest.multipleOf()),
                                std::gcd(count, columns.limit ? columns.width : 0));
    rest = rest + variable(first) * stride;
  } else {
    rest = index;
  }
  access.offset = offsetOf(address, rest, element);
  access.extent = tile::extentOf(access.offset.getType()).join({tile::kUniform, count});
  access.limit = count != 0 ? columns.limit : nullptr;
  return access;
}

Value Accesses::load(const Address &address, const Index &index, Type element, Value mask) {
  auto [offset, limit, along, stride, alignment, extent] = describe(address, index, element);
  if (mask)
    extent = extent.join(tile::extentOf(mask.getType()));
  Value buffer = b.binding(address.buffer);
  return tile::LoadOp::create(b.at({offset, mask, limit, along}), b.loc,
                              tile::typeFor(extent, element), buffer, offset, mask, limit, stride,
                              alignment);
}

void Accesses::store(Value value, const Address &address, const Index &index, Value mask) {
  auto [offset, limit, along, stride, alignment, extent] =
      describe(address, index, tile::elementOf(value.getType()));
  extent = extent.join(tile::extentOf(value.getType()));
  if (mask)
    extent = extent.join(tile::extentOf(mask.getType()));
  value = b.spread(value, extent);
  tile::StoreOp::create(b.innermost(), b.loc, value, b.binding(address.buffer, true), offset, mask,
                        limit, stride, alignment);
}

} // namespace nnc::fusion
