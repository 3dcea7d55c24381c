#include "passes/memory/Allocate.h"

#include "passes/memory/Overlap.h"
#include "passes/plan/InPlace.h"
#include "passes/plan/PlanIR.h"

#include <map>

namespace nnc::fusion {
namespace {

bool trains(nn::EntryOp entry, const nn::Globals &globals) {
  return llvm::any_of(entry.getOps<nn::WriteOp>(), [&](nn::WriteOp write) {
    nn::Role role = globals.lookup(write.getGlobal()).getRole();
    return role == nn::Role::Parameter || role == nn::Role::Gradient;
  });
}

/// The op that adds to `table`, if nothing else reads that.
Operation *adderTo(Value table) {
  auto readers = llvm::filter_to_vector(
      table.getUsers(), [](Operation *user) { return isa<nn::NnDialect>(user->getDialect()); });
  Operation *op = readers.size() == 1 ? readers.front() : nullptr;
  return op && addsToOperand(op) && op->getOperand(0) == table ? op : nullptr;
}

class ScratchAllocator {
public:
  ScratchAllocator(const Plan &plan, int64_t limit, int64_t batch)
      : plan(plan), limit(limit), batch(batch), inPlace(findInPlace(plan, batch)) {
    for (const Group *group : plan.groups())
      if (group->repeated) {
        Allocator::Life &span = spans.try_emplace(group->loop, group->launch, 0).first->second;
        span.last = group->launch;
      }
    for (const Group *group : plan.groups())
      requestFor(*group);
    if (magnitudes.key)
      requests.push_back(magnitudes);
    // Small values then fill the gaps that large ones leave.
    llvm::stable_sort(requests,
                      [](const Request &a, const Request &b) { return a.bytes > b.bytes; });
    for (const Request &request : requests)
      allocate(request);
  }

  void overlapArenas();
  Scratch takeBuffers(NewBuffers &buffers, bool trains) const;

private:
  struct Kind {
    bool perRow, table;
    /// Such a value fills an arena alone, for as long as it lives.
    bool large;
    /// Of its rows.
    int64_t size;

    auto operator<=>(const Kind &) const = default;
    std::string name() const {
      StringRef plain = perRow ? (table ? "row_tables" : "rows") : (table ? "tables" : "scratch");
      return ((large ? "large_" : "") + plain).str();
    }
  };
  struct Arena {
    Allocator allocator;
    SmallVector<Placed> values;
    /// For each value, and whether it takes up the batch rounded up.
    SmallVector<std::pair<Scratch::Key, bool>> keys;
    /// How far into the first arena of rows this one can begin, if it was arranged for that.
    std::optional<int64_t> start;
  };
  struct Request {
    Scratch::Key key;
    int64_t bytes;
    Allocator::Life life;
    Rows rows;
    bool table = false, padded = false;
  };

  Scratch::Key ownerOf(Value value) const {
    return inPlace.contains(value) ? ownerOf(inPlace.at(value)) : Scratch::keyOf(value);
  }
  /// The most bytes that an arena holds for each row of this size.
  int64_t longestRow(int64_t size) const {
    return limit / (Rows{1, true, size}.at(batch) + (roundsCapacity(size, batch) ? kAlignment : 0));
  }
  void requestFor(const Group &group);
  void allocate(Request request);

  const Plan &plan;
  /// The most bytes that an arena holds, at that batch.
  int64_t limit, batch;
  DenseMap<Value, Value> inPlace;
  /// The launches of each loop that is repeated.
  DenseMap<Operation *, Allocator::Life> spans;
  SmallVector<Request> requests;
  /// Those of all groups with checked sums, in their order, under the key of the first. They are
  /// few, and live to the end.
  Request magnitudes{};
  std::map<Kind, SmallVector<Arena>> arenas;
};

void ScratchAllocator::requestFor(const Group &group) {
  int64_t lastSum = group.launch;
  for (Operation *root : group.roots) {
    if (auto passed = dyn_cast<nn::CarryOp>(root); passed && group.repeated)
      requests.push_back(
          {.key = Scratch::keyOf(passed),
           .bytes = scratchBytesOf(passed.getNext()),
           .life = {group.launch, std::max(group.launch, plan.lastUse(passed.getPrevious()))},
           .rows = Rows::of(shapeOf(passed.getNext()))});
    if (root->getNumResults() == 0 || addsInPlace(root))
      continue;
    Value value = root->getResult(0);
    Operation *adder = adderTo(value);
    Allocator::Life life{group.launch, std::max(group.launch, plan.lastUse(value))};
    if (adder && addsInPlace(adder))
      life.last = std::max<int64_t>(life.last, plan.lastUse(adder->getResult(0)));
    if (inPlace.contains(value)) {
      std::ranges::find(requests, ownerOf(value), &Request::key)->life.last = life.last;
      continue;
    }
    int64_t size = staticSize(shapeOf(value));
    if (isAccumulation(root)) {
      size = Scratch::partStride(value) *
             (Scratch::hasPartPerItem(value) ? group.mostItems() : group.tiling.splits);
      lastSum = std::max(lastSum, life.last);
    } else if (!plan.isStored(value)) {
      continue;
    }
    requests.push_back({.key = Scratch::keyOf(value),
                        .bytes = size * bytesOf(scratchType(nn::typeOf(value).getElementType())),
                        .life = life,
                        .rows = Rows::of(shapeOf(value)),
                        .table = adder != nullptr,
                        .padded = plan.stripsOf(value).width > 1});
  }
  if (!group.accumulates())
    return;
  requests.push_back({Scratch::partCountKey(group), kAlignment, {group.launch, lastSum}});
  if (group.checked.empty())
    return;
  if (!magnitudes.key)
    magnitudes = {Scratch::magnitudesKey(group), 0, {group.launch, plan.groups().back()->launch}};
  magnitudes.bytes += 4 * group.mostItems();
}

void ScratchAllocator::allocate(Request request) {
  for (const Allocator::Life &span : llvm::make_second_range(spans))
    if (Allocator::Life &life = request.life; life.first <= span.last && span.first <= life.last)
      life = {std::min(life.first, span.first), std::max(life.last, span.last)};
  auto [count, perRow, size] = request.rows;
  int64_t capacity = perRow ? longestRow(size) : limit;
  bool isRounded = perRow && roundsCapacity(size, batch);
  // Its spare rows lie past the end of its arena.
  if (request.padded && !isRounded)
    capacity = 0;
  int64_t bytes = request.bytes, alignment = isRounded ? 1 : alignmentFor(bytes);
  SmallVector<Arena> &alike = arenas[{perRow, request.table, bytes > capacity, size}];
  Arena *arena = llvm::find_if(alike, [&](const Arena &candidate) {
    int64_t offset = candidate.allocator.findRoom(bytes, alignment, request.life);
    return offset == 0 || offset + bytes <= capacity;
  });
  if (arena == alike.end())
    arena = &alike.emplace_back();
  int64_t offset = arena->allocator.allocate(bytes, alignment, request.life);
  arena->values.push_back({offset, bytes, alignment, request.life});
  arena->keys.emplace_back(request.key, request.padded);
}

void ScratchAllocator::overlapArenas() {
  auto rows = arenas.find({true, false, false, nn::kBatch});
  auto fixed = arenas.find({false, false, false, nn::kBatch});
  if (rows == arenas.end() || fixed == arenas.end())
    return;
  Arena first = rows->second.front(), second = fixed->second.front();
  int64_t apart = endOf(first.values) * batch + endOf(second.values);
  second.start = arrangeForOverlap(first.values, second.values, batch, longestRow(nn::kBatch));
  if (!second.start || endOf(second.values) > limit ||
      std::max(endOf(first.values) * batch, *second.start + endOf(second.values)) >
          apart - kNegligibleBytes)
    return;
  rows->second.front() = std::move(first);
  fixed->second.front() = std::move(second);
}

// Entries that train share all buffers. Another entry shares no buffer of rows if that would lower
// its own largest batch, or that of an entry before it.
Scratch ScratchAllocator::takeBuffers(NewBuffers &buffers, bool trains) const {
  int64_t longest = 0;
  for (const auto &[kind, alike] : arenas)
    for (const Arena &arena : alike)
      longest = std::max(longest, kind.perRow && kind.size == nn::kBatch ? endOf(arena.values) : 0);

  Scratch scratch;
  for (const auto &[kind, alike] : arenas) {
    bool sharesAll = trains || !kind.perRow;
    std::string name = (sharesAll ? "" : "inference_") + kind.name();
    size_t number = 0;
    for (const Arena &arena : alike) {
      int64_t size = endOf(arena.values);
      auto lowersNoLimit = [&](int64_t row) {
        return row == 0 || kind.size != nn::kBatch || (size <= row && row <= longest);
      };
      NewBuffers::Buffer *buffer = arena.start ? &buffers.overlapping(*arena.start, batch)
                                               : &buffers.arena(name, number++, kind.size);
      while (!sharesAll && !lowersNoLimit(buffer->bytesPerRow))
        buffer = &buffers.arena(name, number++, kind.size);

      int64_t &extent = kind.perRow ? buffer->bytesPerRow : buffer->bytes;
      extent = std::max(extent, size);
      for (auto [value, key] : llvm::zip_equal(arena.values, arena.keys)) {
        scratch.set(key.first, buffer->symbol, value.offset, {1, kind.perRow, kind.size});
        // Rounding the batch up moves a value by up to 15 rows of all that lie before it.
        if (kind.perRow && (key.second || roundsCapacity(kind.size, batch)))
          buffer->bytes = std::max(
              buffer->bytes, (kAlignment - 1) * (value.offset + (key.second ? value.bytes : 0)));
      }
    }
  }
  for (Value value : llvm::make_first_range(inPlace)) {
    Address place = scratch.at(ownerOf(value));
    scratch.set(Scratch::keyOf(value), place.buffer, place.bytes, Rows::of(shapeOf(value)));
  }
  Address next = scratch.at(magnitudes.key);
  for (const Group *group : plan.groups())
    if (!group->checked.empty())
      scratch.set(Scratch::magnitudesKey(*group), next.buffer,
                  std::exchange(next.bytes, next.bytes + 4 * group->mostItems()));
  return scratch;
}

} // namespace

Scratch allocateScratch(const Plan &plan, const Setting &setting, int64_t limit,
                        NewBuffers &buffers) {
  ScratchAllocator allocator(plan, limit, setting.batch);
  bool isTraining = trains(plan.entry(), setting.globals);
  if (isTraining && !loopOf(plan.entry()))
    allocator.overlapArenas();
  return allocator.takeBuffers(buffers, isTraining);
}

Scratch allocateForTrial(const Plan &plan, const Setting &setting, int64_t limit) {
  NewBuffers buffers(plan.entry()->getParentOfType<ModuleOp>());
  return ScratchAllocator(plan, limit, setting.batch)
      .takeBuffers(buffers, trains(plan.entry(), setting.globals));
}

} // namespace nnc::fusion
