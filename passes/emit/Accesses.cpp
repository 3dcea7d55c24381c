#include "passes/emit/Accesses.h"

#include <numeric>

namespace nnc::fusion {
using nn::MapKind;

/// The most columns that any device moves as one vector.
constexpr int64_t kLongestRun = 16;

Index Accesses::variable(Value value, int64_t range) {
  auto [known, isNew] = numbers.try_emplace({value, range}, variables.size());
  if (isNew)
    variables.push_back({value});
  return Index::variable(known->second, range);
}

int64_t Accesses::steadyRun(ArrayRef<Index> indices) {
  int64_t run = kLongestRun;
  while (run > 1 &&
         !llvm::all_of(indices, [&](const Index &index) { return isSteady(index, run); }))
    run /= 2;
  return run;
}

Index Accesses::variable(Value value, int64_t range, ArrayRef<Index> from) {
  int64_t run = steadyRun(from);
  Index index = variable(value, range);
  variables[numbers.at({value, range})].steady = run;
  return index;
}

Index Accesses::rowsFrom(Value top, Value rows, int64_t range) {
  Index index = variable(rows, range);
  variables[numbers.at({rows, range})].top = top;
  return index;
}

std::pair<Value, Value> Accesses::spanOf(const Index &index) {
  const Atom *atom = index.asAtom();
  if (!atom || atom->of || !variables[atom->variable].top)
    return {};
  const Variable &rows = variables[atom->variable];
  return {rows.top, b.add(rows.top, b.integer(tile::extentOf(rows.value.getType()).rows))};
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

Value Accesses::maskInRuns(int64_t run) {
  Value runs = b.map(MapKind::UnsignedDiv, b.iota({tile::kUniform, columns.count}), run);
  return b.map(MapKind::Lt, {b.times(runs, run), columns.limit});
}

// The last chunk is written out with its own size, so no chunk needs a mask.
SmallVector<Value> Accesses::overChunks(const Chunks &chunks, ValueRange initial,
                                        ChunkFolder fold) {
  int64_t chunk = chunks.chunk, whole = chunks.width / chunk, rest = chunks.width % chunk;
  auto foldFrom = [&](const Index &first, int64_t count, ValueRange results) {
    Columns part = columnsOf(count, count);
    part.index = part.index + first;
    return fold(part, first, results);
  };
  auto foldOne = [&](Value counter, ValueRange carried) {
    return foldFrom(variable(counter, whole) * chunk, chunk, carried);
  };
  SmallVector<Value> results(initial);
  if (whole != 0) {
    Value first = chunks.from ? b.map(MapKind::UnsignedDiv, chunks.from, chunk) : b.integer(0);
    Value end =
        chunks.to ? b.map(MapKind::Min, b.ceilDiv(chunks.to, chunk), whole) : b.integer(whole);
    int64_t trips = chunks.from || chunks.to ? whole / 2 + 1 : whole;
    results = b.loop(first, end, b.integer(1), initial, foldOne, {chunks.stages, trips});
  }
  if (rest == 0 || !chunks.to)
    return rest == 0 ? results : foldFrom(whole * chunk, rest, results);
  // One trip for the tiles that reach the rest, and none for the others.
  auto foldRest = [&](Value counter, ValueRange carried) {
    return foldFrom(variable(counter, whole + 1) * chunk, rest, carried);
  };
  Value end = b.map(MapKind::Min, b.ceilDiv(chunks.to, chunk), whole + 1);
  return b.loop(b.integer(whole), end, b.integer(1), results, foldRest, {.trips = 1});
}

std::optional<Index> Accesses::turned(const Index &index) {
  bool possible = true;
  Index result = index.substituted([&](const Atom &atom) {
    Variable known = variables[atom.variable];
    int64_t count = tile::extentOf(known.value.getType()).cols;
    possible &= count == tile::kUniform || known.first;
    if (!known.first)
      return Index::of(atom);
    Value rows = known.turned;
    if (!rows || !b.isVisible(rows))
      rows = variables[atom.variable].turned = b.add(known.first, b.iota({count, tile::kUniform}));
    return variable(atom.range % count == 0 ? rows : b.map(MapKind::Min, rows, atom.range - 1),
                    atom.range);
  });
  return possible ? std::optional(result) : std::nullopt;
}

bool Accesses::isSteady(const Atom &atom, int64_t run) {
  if (atom.of)
    return isSteady(*atom.of, run) || (atom.divisor % run == 0 && rises(*atom.of, run));
  const Variable &known = variables[atom.variable];
  return tile::extentOf(known.value.getType()).cols == tile::kUniform || known.steady % run == 0;
}

bool Accesses::isSteady(const Index &index, int64_t run) {
  return llvm::all_of(index.terms(), [&](const auto &term) { return isSteady(term.first, run); });
}

bool Accesses::rises(const Index &index, int64_t run) {
  int64_t rising = 0;
  for (const auto &[atom, factor] : index.terms()) {
    if (factor % run == 0 && isSteady(atom, run))
      continue;
    bool counts = atom.of ? atom.divisor == 1 && rises(*atom.of, run)
                          : variables[atom.variable].first &&
                                tile::extentOf(emit(atom).getType()).cols % run == 0;
    if (!counts || factor != 1 || atom.range % run != 0)
      return false;
    ++rising;
  }
  return rising == 1 && index.constant() % run == 0;
}

Value Accesses::emit(const Atom &atom) {
  if (!atom.of)
    return variables[atom.variable].value;
  Value value = emit(*atom.of);
  if (atom.divisor != 1)
    value = b.map(MapKind::UnsignedDiv, value, atom.divisor);
  return atom.wraps ? b.map(MapKind::UnsignedRem, value, atom.range) : value;
}

Value Accesses::emit(const Index &index, Value start) {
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
  Value sum = start ? start : b.integer(0);
  for (Value term : terms)
    sum = b.add(sum, term);
  return sum;
}

Value Accesses::offsetOf(const Address &address, const Index &index, Type element) {
  int64_t bytes = bytesOf(element);
  if (!address.tensor)
    return emit(index + address.bytes / bytes);
  if (!address.perRow)
    return emit(index, b.launchConstant(address.tensor, address.bytes / bytes));
  int64_t unit = roundsCapacity(address.size, tunedBatch) ? kAlignment : 1;
  Value start =
      b.map(MapKind::Mul, {b.ceilDiv(capacityOf(address.size), unit),
                           b.launchConstant(address.tensor, address.bytes * unit / bytes)});
  return emit(index, start);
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

  Access access{.alignment = 1, .run = 1};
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
    access.run = kLongestRun;
    while (access.run > 1 && !rises(index, access.run))
      access.run /= 2;
    access.alignment = std::gcd(kAlignment / bytesOf(element), access.run);
  }
  access.offset = offsetOf(address, rest, element);
  access.extent = tile::extentOf(access.offset.getType()).join({tile::kUniform, count});
  access.limit = count != 0 ? columns.limit : nullptr;
  return access;
}

Value Accesses::load(const Address &address, const Index &index, Type element, Value mask) {
  auto [offset, limit, along, stride, alignment, run, extent] = describe(address, index, element);
  if (mask)
    extent = extent.join(tile::extentOf(mask.getType()));
  Value buffer = b.binding(address.buffer);
  return tile::LoadOp::create(b.at({offset, mask, limit, along}), b.loc,
                              tile::typeFor(extent, element), buffer, offset, mask, limit, stride,
                              alignment, run);
}

Value Accesses::selectBelow(const Index &index, int64_t bound, Value below, Value other) {
  Value isBelow = b.map(MapKind::Lt, emit(index), bound);
  auto first = below.getDefiningOp<tile::LoadOp>(), second = other.getDefiningOp<tile::LoadOp>();
  bool alike = first && second && first.getType() == second.getType() &&
               first.getProperties() == second.getProperties() &&
               first.getBuffer() == second.getBuffer() && first.getLimit() == second.getLimit() &&
               !first.getMask();
  tile::Extent extent = tile::extentOf(isBelow.getType());
  if (!alike || extent.join(tile::extentOf(below.getType())) != tile::extentOf(below.getType()) ||
      (extent.cols != tile::kUniform &&
       (first.getStride() != 0 || !isSteady(index, int64_t(first.getRun())))))
    return b.map(MapKind::Select, {isBelow, below, other});
  Value offset = b.map(MapKind::Select, {isBelow, first.getOffset(), second.getOffset()});
  Operation *load = b.at({offset, below, other}).clone(*first);
  cast<tile::LoadOp>(load).getOffsetMutable().assign(offset);
  return load->getResult(0);
}

template <typename Op, typename... Kind>
Op Accesses::write(Value value, const Address &address, const Index &index, Value mask,
                   bool fetches, Kind... kind) {
  auto [offset, limit, along, stride, alignment, run, extent] =
      describe(address, index, tile::elementOf(value.getType()));
  extent = extent.join(tile::extentOf(value.getType()));
  if (mask)
    extent = extent.join(tile::extentOf(mask.getType()));
  value = b.broadcast(value, extent);
  SmallVector<Type> results(fetches, value.getType());
  return Op::create(b.innermost(), b.loc, results, kind..., value, b.binding(address.buffer, true),
                    offset, mask, limit, stride, alignment, run);
}

void Accesses::store(Value value, const Address &address, const Index &index, Value mask) {
  write<tile::StoreOp>(value, address, index, mask);
}

void Accesses::combine(thread::AtomicKind kind, Value value, const Address &address,
                       const Index &index, Value mask) {
  write<tile::AtomicOp>(value, address, index, mask, false, kind);
}

Value Accesses::fetchAdd(Value value, const Address &address, const Index &index, Value mask) {
  return write<tile::AtomicOp>(value, address, index, mask, true, thread::AtomicKind::Add).getOld();
}

void Accesses::accumulate(Value value, const Address &address, const Index &index) {
  write<tile::AccumulateOp>(value, address, index, nullptr);
}

} // namespace nnc::fusion
