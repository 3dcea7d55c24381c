#include "passes/plan/Plan.h"

#include "passes/prepare/LongLists.h"
#include "passes/memory/Memory.h"
#include "passes/prepare/Slicing.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc::fusion {

void walkOperands(ValueRange roots, function_ref<bool(Value)> enter) {
  SetVector<Value> seen(roots.begin(), roots.end());
  for (size_t next = 0; next < seen.size(); ++next)
    if (Value value = seen[next]; enter(value))
      seen.insert_range(value.getDefiningOp()->getOperands());
}

int64_t Group::columnTiles() const {
  if (kind == WholeRows)
    return 1;
  int64_t tiles = ceilDiv(width, tiling.tileCols);
  if (kind == SplitK)
    tiles *= ceilDiv(rows.widthOf(roots.front()->getOperand(0)), tiling.tileLhsCols);
  return tiles;
}

int64_t Group::rowTiles(int64_t batch) const {
  return rowsPerMatrix ? rows.at(batch) / rowsPerMatrix * ceilDiv(rowsPerMatrix, tiling.tileRows)
                   : ceilDiv(rows.at(batch), tiling.tileRows);
}

int64_t Group::items(int64_t batch) const {
  return columnTiles() * std::min(tiling.splits, rowTiles(batch));
}

Plan::Plan(nn::EntryOp entry, const Cuts &cuts) : cuts(cuts), recomputation(entry, cuts.stored) {
  SmallVector<Operation *> writes;
  DenseSet<StringRef> read;
  for (auto [position, op] : llvm::enumerate(*entry.getBody())) {
    positions[&op] = int(position);
    if (isa<nn::ReadOp>(op))
      read.insert(globalOf(&op));
    if (isWrite(&op))
      writes.push_back(&op);
    else
      place(&op);
  }
  for (Operation *repack : llvm::make_filter_range(writes, isTransposingRepack)) {
    ArrayRef<int64_t> shape = shapeOf(repack->getOperand(0));
    if (int64_t side = cuts.squareSide;
        side && shape.front() % side == 0 && staticSize(shape.drop_front()) % side == 0)
      transposedTypes.insert(repack->getOperand(0).getType());
  }
  // Sums are added up and written in one launch, which leaves the others alike from layer to layer.
  auto sums = llvm::filter_to_vector(writes, [&](Operation *write) {
    Value value = write->getOperand(0);
    return !hasBatch(shapeOf(value)) && !homeOf(value) && places.lookup(value).ready > 0 &&
           !read.contains(globalOf(write)) && !isa<nn::RepackOp>(write);
  });
  int last = meet(llvm::map_to_vector(sums, [](Operation *op) { return op->getOperand(0); })).ready;
  for (Operation *write : sums)
    this->cuts.firstLaunch.try_emplace(write, last);
  for (Operation *write : writes)
    placeWrite(write, isa<nn::RepackOp>(write) || read.contains(globalOf(write)));

  for (Operation *sum : cuts.checked)
    rootGroups[sum]->checked.insert(sum);

  storeLiveOuts();
  for (size_t next = 0; next < storage.size(); ++next) {
    if (storage[next].kind == Group::Slices)
      storeForSlices(storage[next]);
    else
      storeForStreams(storage[next]);
  }
  copyBatchSize();
  for (Group &group : storage)
    traceInputs(group);
  copyOverwrittenGlobals();

  for (Group &group : storage) {
    llvm::sort(group.roots, [&](Operation *a, Operation *b) { return turns[a] < turns[b]; });
    ordered.push_back(&group);
  }
  llvm::stable_sort(ordered, [](Group *a, Group *b) { return a->launch < b->launch; });
}

SmallVector<ArrayRef<Group *>> Plan::launches() const {
  SmallVector<ArrayRef<Group *>> launches;
  for (ArrayRef<Group *> rest = ordered; !rest.empty();
       rest = rest.drop_front(launches.back().size()))
    launches.push_back(rest.take_while([&](Group *r) { return r->launch == rest.front()->launch; }));
  return launches;
}

bool Plan::isStreamed(Value value) const {
  const Group *home = homeOf(value);
  return home && home->kind == Group::WholeRows && recomputation.isRecomputed(value) &&
         home->rows.widthOf(value) > cuts.maxHeldWidth;
}

bool Plan::computes(Value operand) const {
  bool computed = false;
  walkOperands(operand, [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (isStored(value) || !hasBatch(shapeOf(value)))
      return false;
    computed |= !isView(op) && !isa<nn::ReadOp>(op);
    return !computed;
  });
  return computed;
}

bool Plan::loads(const Group &group, Value value) const {
  if (!stored.contains(value))
    return false;
  Operation *op = value.getDefiningOp();
  if (isa<nn::ReadOp>(op) && value != batchSize)
    return group.launch >= writers.lookup(globalOf(op))->launch;
  return group.launch > groupOf(op)->launch;
}

//===--- Groups ---===//

Plan::Place Plan::meet(ValueRange values) const {
  Place met;
  for (Value value : values) {
    Place place = places.lookup(value);
    if (place.ready > met.ready) {
      met = place;
    } else if (place.ready == met.ready) {
      met.home = met.home == place.home ? met.home : nullptr;
      met.after = std::max(met.after, place.after);
    }
  }
  return met;
}

Group &Plan::shared(Group::Kind kind, int launch, Rows rows, int64_t width) {
  Group *&group = sharedGroups[{kind, launch, rows, width}];
  if (!group)
    group = &storage.emplace_back(Group{kind, launch, rows, width});
  return *group;
}

Group &Plan::forRows(int launch, Rows rows, int64_t width) {
  return width <= cuts.maxWidth ? shared(Group::WholeRows, launch, rows)
                                : shared(Group::Blocks, launch, rows, width);
}

// Flat tensors share a group where they share work, as a weight and its moments do. Otherwise
// they are kept apart, so that different workgroups take them.
Group &Plan::forElements(int launch, Value value) {
  constexpr int64_t kLeastWidth = 32;
  ArrayRef<int64_t> shape = shapeOf(value);
  int64_t size = staticSize(shape);
  if (hasBatch(shape)) {
    // The rows that a matmul would have, so that an image's channels stay together in a tile.
    size_t rowAxes = 1;
    for (;
         rowAxes + 1 < shape.size() && size > cuts.maxWidth && size / shape[rowAxes] >= kLeastWidth;
         ++rowAxes)
      size /= shape[rowAxes];
    return forRows(launch, Rows::of(shape.take_front(rowAxes)), size);
  }
  if (size == 1)
    return shared(Group::Blocks, launch, {}, 1);

  Rows rows{transposedTypes.contains(value.getType()) ? shape.front() : 1};
  Group *group = nullptr;
  SmallVector<Value> work;
  walkOperands(value, [&](Value part) {
    Group *other = flatGroups.lookup(part);
    if (other && other->launch == launch && other->rows == rows && !group)
      group = other;
    Operation *op = part.getDefiningOp();
    if (keepsOrder(op) || isa<nn::ReadOp>(op))
      work.push_back(part);
    return keepsOrder(op);
  });
  if (!group)
    group = &storage.emplace_back(Group{Group::Blocks, launch, rows, size / rows.count});
  for (Value part : work)
    flatGroups[part] = group;
  return *group;
}

// A root whose result leaves the group runs as soon as it can, which frees its operands early.
void Plan::addRoot(Operation *op, Group &group, int after) {
  group.roots.push_back(op);
  rootGroups[op] = &group;
  turns[op] = {after, positions[op]};
}

// Whether each row of the result of a map, view or gather comes from the same row of `home`.
bool Plan::keepsRows(Operation *op, const Group &home) const {
  Rows rows = home.rows;
  std::optional<size_t> split = rows.axesIn(shapeOf(op->getResult(0)));
  if (!split)
    return false;
  auto rowAxes = int64_t(*split);
  return TypeSwitch<Operation *, bool>(op)
      .Case([&](nn::BroadcastOp view) {
        auto inRows = llvm::count_if(view.getAxes(), [&](int64_t axis) { return axis < rowAxes; });
        return Rows::of(shapeOf(view.getInput()).take_front(inRows)) == rows;
      })
      .Case([&](nn::PermuteOp view) { return isRun(view.getAxes().take_front(rowAxes), 0); })
      .Case<nn::SliceOp, nn::ShiftOp, nn::ConcatOp>([&](auto view) {
        return int64_t(view.getAxis()) >= rowAxes &&
               rows.axesIn(shapeOf(view->getOperand(0))) == split;
      })
      .Case([&](nn::GatherOp gather) {
        return homeOf(gather.getTable()) != &home || gather.getGroups() >= *split;
      })
      .Default(keepsOrder(op));
}

// A map that no group holds is computed by each of its readers, for each time that it is read.
bool Plan::isWorthStoring(Value value) const {
  constexpr int64_t kCheap = 4, kBearable = 256;
  ArrayRef<int64_t> shape = shapeOf(value);
  if (!value.getDefiningOp<nn::MapOp>() || homeOf(value) || recomputation.isRecomputed(value) ||
      hasBatch(shape.drop_front(std::min<size_t>(shape.size(), 1))) ||
      scratchBytesOf(value) > kMostBufferBytes)
    return false;
  auto isFree = [&](Value part) {
    Operation *op = part.getDefiningOp();
    return rootGroups.contains(op) || homeOf(part) || shapeOf(part).empty() ||
           isa<nn::ReadRowsOp>(op);
  };
  auto readsOften = [&](Operation *user) {
    auto matmul = dyn_cast<nn::MatmulOp>(user);
    if (matmul)
      return cuts.apart.contains(user) ||
             staticSize(shapeOf(matmul).drop_front(matmul.getRowAxes())) > cuts.maxWidth;
    return isa<nn::ShiftOp>(user);
  };
  if (hasReader(value, readsOften))
    return costExceeds(value, kCheap, isFree);
  return hasReader(value, llvm::IsaPred<nn::SliceOp, nn::GatherOp>) && hasBatch(shape) &&
         costExceeds(value, kBearable, isFree);
}

bool Plan::canJoin(Operation *op, const Place &place) const {
  return place.home && place.home->launch >= cuts.firstLaunch.lookup(op) && !cuts.apart.contains(op);
}

int Plan::firstLaunch(Operation *op, const Place &place) const {
  return std::max(place.ready, cuts.firstLaunch.lookup(op));
}

//===--- Ops ---===//

void Plan::place(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](nn::BatchOp batch) { batchSize = batch.getSize(); })
      .Case([&](nn::MatmulOp matmul) { placeMatmul(matmul); })
      .Case([&](nn::ContractOp contraction) {
        isBatchedMatmul(op) ? placeBatchedMatmul(contraction) : placeContraction(contraction);
      })
      .Case([&](nn::ScatterOp scatter) { placeScatter(scatter); })
      .Case([&](nn::ReduceOp reduction) { placeReduction(reduction); })
      .Case([&](nn::AllFiniteOp check) {
        for (Value sum : check.getInputs())
          rootGroups[sum.getDefiningOp()]->checked.insert(sum.getDefiningOp());
        places[check] = {meet(check.getInputs()).ready};
      })
      .Default([&](Operation *) { placeMapOrView(op); });
}

void Plan::placeMapOrView(Operation *op) {
  Value result = op->getResult(0);
  Place place = meet(op->getOperands());
  if (Group *home = place.home) {
    bool stays = keepsRows(op, *home) &&
                 (home->kind == Group::WholeRows
                      ? home->rows.widthOf(result) <= cuts.maxWidth || recomputation.needsNoTile(op)
                      : keepsOrder(op));
    if (!stays)
      place = {place.ready};
  }
  places[result] = place;
  if (place.home)
    traceOrigin(op);
  if (place.home && isView(op))
    holdIfNested(op);
  if (cuts.banded.contains(op))
    placeInBands(op);
  else if (cuts.stored.contains(op) || isLongList(op) || isWorthStoring(result))
    placeInScratch(op);
}

void Plan::traceOrigin(Operation *op) {
  Value result = op->getResult(0);
  llvm::SmallSetVector<Value, 2> found;
  for (Value operand : op->getOperands())
    if (homeOf(operand) == homeOf(result))
      found.insert(origins.lookup_or(operand, operand));
  if (found.size() == 1 && !isNarrowing(op) && !recomputation.isRecomputed(result))
    origins[result] = found.front();
}

// Each reader of a view goes through all the views under it, so those of a DenseNet's last join
// would gather from every layer.
void Plan::holdIfNested(Operation *view) {
  constexpr int kMostForks = 2;
  Value result = view->getResult(0);
  const Group *home = homeOf(result);
  int under = 0;
  for (Value operand : view->getOperands())
    if (homeOf(operand) == home)
      under = std::max(under, forks.lookup(operand));
  int count = under + !result.hasOneUse();
  if (count > kMostForks && home->rows.widthOf(result) <= cuts.maxWidth && !isRecomputed(result))
    heldViews.insert(view);
  else
    forks[result] = count;
}

void Plan::placeInScratch(Operation *op) {
  Value value = op->getResult(0);
  if (!stored.insert(value).second)
    return;
  Place place = places.lookup(value);
  bool joins =
      canJoin(op, place) && !isStreamed(value) &&
      (place.home->kind != Group::WholeRows || place.home->rows.widthOf(value) <= cuts.maxWidth);
  Group &group = joins ? *place.home : forElements(firstLaunch(op, place), value);
  addRoot(op, group, &group == place.home ? place.after : -1);
  places[value] = {group.launch + 1};
}

void Plan::placeInBands(Operation *op) {
  Value value = op->getResult(0);
  int64_t width = (strips[value] = cuts.banded.at(op)).width;
  int launch = firstLaunch(op, places.lookup(value));
  Rows rows{staticSize(shapeOf(value)) / width, true};
  Group &group = storage.emplace_back(Group{Group::Bands, launch, rows, width});
  group.tiling.tileCols = strips[value].columns;
  addRoot(op, group, -1);
  stored.insert(value);
  places[value] = {launch + 1};
}

void Plan::placeMatmul(nn::MatmulOp op) {
  if (Operation *packing = op.getPacked().getDefiningOp(); !isa<nn::ReadOp>(packing))
    placeInScratch(packing);

  Rows rows = Rows::of(shapeOf(op).take_front(op.getRowAxes()));
  int64_t width = rows.widthOf(op);
  bool whole = width <= cuts.maxWidth && !cuts.apart.contains(op);
  Place place = meet(op->getOperands());
  Group *group = place.home;
  if (!whole || !canJoin(op, place) || group->kind != Group::WholeRows || group->rows != rows)
    group = whole ? &shared(Group::WholeRows, firstLaunch(op, place), rows)
                   : &shared(Group::Blocks, firstLaunch(op, place), rows, width);

  addRoot(op, *group, positions[op]);
  places[op] = {group->launch + 1, group, positions[op]};
  lastMatmulLaunch = std::max(lastMatmulLaunch, group->launch);
}

void Plan::placeContraction(nn::ContractOp op) {
  Rows rows = Rows::of(shapeOf(op.getLhs()).take_front(op.getLhsAxes().size()));
  int64_t left = rows.widthOf(op.getLhs()), right = rows.widthOf(op.getRhs());
  Place place = meet(op->getOperands());
  Group *group = place.home;
  if (cuts.apart.contains(op) || std::max(left, right) > cuts.maxWidth)
    group = &storage.emplace_back(Group{Group::SplitK, firstLaunch(op, place), rows, right});
  else if (!canJoin(op, place) || group->kind != Group::WholeRows || group->rows != rows)
    group = &shared(Group::WholeRows, firstLaunch(op, place), rows);

  addRoot(op, *group, group == place.home ? place.after : positions[op]);
  places[op] = {group->launch + 1};
}

// Like a layer, but its matrix is another for each group, and is read from memory as it lies.
void Plan::placeBatchedMatmul(nn::ContractOp op) {
  Place place = meet(op->getOperands());
  if (recomputation.isRecomputed(op)) {
    places[op] = {place.ready};
    return;
  }
  auto rowAxes = int64_t(shapeOf(op.getLhs()).size() - op.getLhsAxes().size());
  Rows rows = Rows::of(shapeOf(op).take_front(rowAxes));
  int64_t width = rows.widthOf(op);
  Group *group = place.home;
  if (!canJoin(op, place) || group->kind != Group::WholeRows || group->rows != rows ||
      homeOf(op.getRhs()) == group || !isRun(op.getLhsAxes(), rowAxes) || width > cuts.maxWidth)
    group = cuts.apart.contains(op) ? &shared(Group::Blocks, firstLaunch(op, place), rows, width)
                                     : &forRows(firstLaunch(op, place), rows, width);
  addRoot(op, *group, positions[op]);
  places[op] = {group->launch + 1, group, positions[op]};
}

// Unless the table is cut into slices, one launch writes it, and a later one adds to it.
void Plan::placeScatter(nn::ScatterOp op) {
  if (isAccumulation(op)) {
    Slicing slicing = Slicing::of(op);
    Rows rows{staticSize(shapeOf(op.getIndices().front())) / slicing.bandCount(), true};
    int launch = firstLaunch(op, meet(op->getOperands()));
    addRoot(op, storage.emplace_back(Group{Group::Slices, launch, rows, slicing.slices()}), -1);
    places[op] = {launch + 1};
    return;
  }
  placeInScratch(op.getTable().getDefiningOp());
  Group &group = forElements(firstLaunch(op, meet(op->getOperands())), op.getUpdates().front());
  addRoot(op, group, positions[op]);
  stored.insert(op);
  places[op] = {group.launch + 1};
}

void Plan::placeReduction(nn::ReduceOp op) {
  Value input = op.getInput();
  ArrayRef<int64_t> shape = shapeOf(input), axes = op.getAxes();
  Place place = places.lookup(input);
  Group *group = canJoin(op, place) ? place.home : nullptr;
  int launch = firstLaunch(op, place);

  if (isAccumulation(op)) {
    Rows rows = Rows::of(shape.take_front(axes.size()));
    if (axes.size() == shape.size())
      group = group ? group : &forElements(launch, input);
    else if (!group || group->rows != rows)
      group = &forRows(launch, rows, rows.widthOf(input));
    addRoot(op, *group, group == place.home ? place.after : positions[op]);
    places[op] = {group->launch + 1};
    return;
  }

  if (!group || group->kind != Group::WholeRows ||
      !group->rows.axesIn(shape.take_front(axes.front()))) {
    Rows rows = Rows::of(shape.take_front(axes.front()));
    group = &forRows(launch, rows, rows.widthOf(op));
  }
  addRoot(op, *group, positions[op]);
  places[op] = {group->launch + 1, group, positions[op]};
}

// What the entry also reads is overwritten after every matmul, since those read whole matrices,
// and never in the first launch, which may have to copy it.
void Plan::placeWrite(Operation *op, bool overwrites) {
  Value value = op->getOperand(0);
  Place place = places.lookup(value);
  Group *group = overwrites || !canJoin(op, place) ? nullptr : place.home;
  int launch = firstLaunch(op, place);
  if (!group)
    group = &forElements(overwrites ? std::max({launch, lastMatmulLaunch + 1, 1}) : launch, value);
  addRoot(op, *group, group == place.home ? place.after : positions[op]);
  writers[globalOf(op)] = group;
}

} // namespace nnc::fusion
