#include "passes/fusion/Plan.h"

#include "passes/fusion/LongLists.h"
#include "passes/fusion/Memory.h"
#include "passes/graph/Slicing.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc::fusion {

void walkOperands(ValueRange roots, function_ref<bool(Value)> enter) {
  SetVector<Value> seen(roots.begin(), roots.end());
  for (size_t next = 0; next < seen.size(); ++next)
    if (Value value = seen[next]; enter(value))
      seen.insert_range(value.getDefiningOp()->getOperands());
}

int64_t Region::columnTiles() const {
  if (kind == WholeRows)
    return 1;
  int64_t tiles = ceilDiv(width, sizes.tileCols);
  if (kind == Contraction)
    tiles *= ceilDiv(rows.widthOf(steps.front()->getOperand(0)), sizes.tileLeft);
  return tiles;
}

int64_t Region::rowTiles(int64_t batch) const {
  return groupRows ? rows.at(batch) / groupRows * ceilDiv(groupRows, sizes.tileRows)
                   : ceilDiv(rows.at(batch), sizes.tileRows);
}

int64_t Region::items(int64_t batch) const {
  return columnTiles() * std::min(sizes.maxParts, rowTiles(batch));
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
    this->cuts.firstStage.try_emplace(write, last);
  for (Operation *write : writes)
    placeWrite(write, isa<nn::RepackOp>(write) || read.contains(globalOf(write)));

  for (Operation *sum : cuts.checked)
    stepRegions[sum]->checked.insert(sum);

  storeCrossingValues();
  for (size_t next = 0; next < storage.size(); ++next) {
    if (storage[next].kind == Region::Slices)
      storeForSlices(storage[next]);
    else
      storeForSweeps(storage[next]);
  }
  copyBatchSize();
  for (Region &region : storage)
    traceInputs(region);
  copyOverwrittenGlobals();

  for (Region &region : storage) {
    llvm::sort(region.steps, [&](Operation *a, Operation *b) { return turns[a] < turns[b]; });
    ordered.push_back(&region);
  }
  llvm::stable_sort(ordered, [](Region *a, Region *b) { return a->stage < b->stage; });
}

SmallVector<ArrayRef<Region *>> Plan::stages() const {
  SmallVector<ArrayRef<Region *>> stages;
  for (ArrayRef<Region *> rest = ordered; !rest.empty();
       rest = rest.drop_front(stages.back().size()))
    stages.push_back(rest.take_while([&](Region *r) { return r->stage == rest.front()->stage; }));
  return stages;
}

bool Plan::isSwept(Value value) const {
  const Region *home = homeOf(value);
  return home && home->kind == Region::WholeRows && recomputation.isDerived(value) &&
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

bool Plan::loads(const Region &region, Value value) const {
  if (!stored.contains(value))
    return false;
  Operation *op = value.getDefiningOp();
  if (isa<nn::ReadOp>(op) && value != batchSize)
    return region.stage >= writers.lookup(globalOf(op))->stage;
  return region.stage > regionOf(op)->stage;
}

//===--- Regions ---===//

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

Region &Plan::shared(Region::Kind kind, int stage, Rows rows, int64_t width) {
  Region *&region = sharedRegions[{kind, stage, rows, width}];
  if (!region)
    region = &storage.emplace_back(Region{kind, stage, rows, width});
  return *region;
}

Region &Plan::forRows(int stage, Rows rows, int64_t width) {
  return width <= cuts.maxWidth ? shared(Region::WholeRows, stage, rows)
                                : shared(Region::Patches, stage, rows, width);
}

// Flat tensors share a region where they share work, as a weight and its moments do. Otherwise
// they are kept apart, so that different workgroups take them.
Region &Plan::forElements(int stage, Value value) {
  constexpr int64_t kLeastWidth = 32;
  ArrayRef<int64_t> shape = shapeOf(value);
  int64_t size = staticSize(shape);
  if (hasBatch(shape)) {
    // The rows that a product would have, so that an image's channels stay together in a tile.
    size_t rowAxes = 1;
    for (;
         rowAxes + 1 < shape.size() && size > cuts.maxWidth && size / shape[rowAxes] >= kLeastWidth;
         ++rowAxes)
      size /= shape[rowAxes];
    return forRows(stage, Rows::of(shape.take_front(rowAxes)), size);
  }
  if (size == 1)
    return shared(Region::Patches, stage, {}, 1);

  Rows rows{transposedTypes.contains(value.getType()) ? shape.front() : 1};
  Region *region = nullptr;
  SmallVector<Value> work;
  walkOperands(value, [&](Value part) {
    Region *other = flatRegions.lookup(part);
    if (other && other->stage == stage && other->rows == rows && !region)
      region = other;
    Operation *op = part.getDefiningOp();
    if (keepsOrder(op) || isa<nn::ReadOp>(op))
      work.push_back(part);
    return keepsOrder(op);
  });
  if (!region)
    region = &storage.emplace_back(Region{Region::Patches, stage, rows, size / rows.count});
  for (Value part : work)
    flatRegions[part] = region;
  return *region;
}

// A step whose result leaves the region runs as soon as it can, which frees its operands early.
void Plan::addStep(Operation *op, Region &region, int after) {
  region.steps.push_back(op);
  stepRegions[op] = &region;
  turns[op] = {after, positions[op]};
}

// Whether each row of the result of a map, view or gather comes from the same row of `home`.
bool Plan::keepsRows(Operation *op, const Region &home) const {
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

// A map that no region holds is computed by each of its readers, for each time that it is read.
bool Plan::isWorthStoring(Value value) const {
  constexpr int64_t kCheap = 4, kBearable = 256;
  ArrayRef<int64_t> shape = shapeOf(value);
  if (!value.getDefiningOp<nn::MapOp>() || homeOf(value) || recomputation.isDerived(value) ||
      hasBatch(shape.drop_front(std::min<size_t>(shape.size(), 1))) ||
      scratchBytesOf(value) > kMostBufferBytes)
    return false;
  auto isFree = [&](Value part) {
    Operation *op = part.getDefiningOp();
    return stepRegions.contains(op) || homeOf(part) || shapeOf(part).empty() ||
           isa<nn::ReadRowsOp>(op);
  };
  auto readsOften = [&](Operation *user) {
    auto product = dyn_cast<nn::ProductOp>(user);
    if (product)
      return cuts.apart.contains(user) ||
             staticSize(shapeOf(product).drop_front(product.getRowAxes())) > cuts.maxWidth;
    return isa<nn::ShiftOp>(user);
  };
  if (hasReader(value, readsOften))
    return costExceeds(value, kCheap, isFree);
  return hasReader(value, llvm::IsaPred<nn::SliceOp, nn::GatherOp>) && hasBatch(shape) &&
         costExceeds(value, kBearable, isFree);
}

bool Plan::canJoin(Operation *op, const Place &place) const {
  return place.home && place.home->stage >= cuts.firstStage.lookup(op) && !cuts.apart.contains(op);
}

int Plan::firstStage(Operation *op, const Place &place) const {
  return std::max(place.ready, cuts.firstStage.lookup(op));
}

//===--- Ops ---===//

void Plan::place(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](nn::BatchOp batch) { batchSize = batch.getSize(); })
      .Case([&](nn::ProductOp product) { placeProduct(product); })
      .Case([&](nn::ContractOp contraction) {
        isGroupedProduct(op) ? placeGroupedProduct(contraction) : placeContraction(contraction);
      })
      .Case([&](nn::ScatterOp scatter) { placeScatter(scatter); })
      .Case([&](nn::ReduceOp reduction) { placeReduction(reduction); })
      .Case([&](nn::AllFiniteOp check) {
        for (Value sum : check.getInputs())
          stepRegions[sum.getDefiningOp()]->checked.insert(sum.getDefiningOp());
        places[check] = {meet(check.getInputs()).ready};
      })
      .Default([&](Operation *) { placeMapOrView(op); });
}

void Plan::placeMapOrView(Operation *op) {
  Value result = op->getResult(0);
  Place place = meet(op->getOperands());
  if (Region *home = place.home) {
    bool stays = keepsRows(op, *home) &&
                 (home->kind == Region::WholeRows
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
  if (found.size() == 1 && !isNarrowing(op) && !recomputation.isDerived(result))
    origins[result] = found.front();
}

// Each reader of a view goes through all the views under it, so those of a DenseNet's last join
// would gather from every layer.
void Plan::holdIfNested(Operation *view) {
  constexpr int kMostForks = 2;
  Value result = view->getResult(0);
  const Region *home = homeOf(result);
  int under = 0;
  for (Value operand : view->getOperands())
    if (homeOf(operand) == home)
      under = std::max(under, forks.lookup(operand));
  int count = under + !result.hasOneUse();
  if (count > kMostForks && home->rows.widthOf(result) <= cuts.maxWidth && !isDerived(result))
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
      canJoin(op, place) && !isSwept(value) &&
      (place.home->kind != Region::WholeRows || place.home->rows.widthOf(value) <= cuts.maxWidth);
  Region &region = joins ? *place.home : forElements(firstStage(op, place), value);
  addStep(op, region, &region == place.home ? place.after : -1);
  places[value] = {region.stage + 1};
}

void Plan::placeInBands(Operation *op) {
  Value value = op->getResult(0);
  int64_t width = (strips[value] = cuts.banded.at(op)).width;
  int stage = firstStage(op, places.lookup(value));
  Rows rows{staticSize(shapeOf(value)) / width, true};
  Region &region = storage.emplace_back(Region{Region::Bands, stage, rows, width});
  region.sizes.tileCols = strips[value].columns;
  addStep(op, region, -1);
  stored.insert(value);
  places[value] = {stage + 1};
}

void Plan::placeProduct(nn::ProductOp op) {
  if (Operation *packing = op.getPacked().getDefiningOp(); !isa<nn::ReadOp>(packing))
    placeInScratch(packing);

  Rows rows = Rows::of(shapeOf(op).take_front(op.getRowAxes()));
  int64_t width = rows.widthOf(op);
  bool whole = width <= cuts.maxWidth && !cuts.apart.contains(op);
  Place place = meet(op->getOperands());
  Region *region = place.home;
  if (!whole || !canJoin(op, place) || region->kind != Region::WholeRows || region->rows != rows)
    region = whole ? &shared(Region::WholeRows, firstStage(op, place), rows)
                   : &shared(Region::Patches, firstStage(op, place), rows, width);

  addStep(op, *region, positions[op]);
  places[op] = {region->stage + 1, region, positions[op]};
  lastProductStage = std::max(lastProductStage, region->stage);
}

void Plan::placeContraction(nn::ContractOp op) {
  Rows rows = Rows::of(shapeOf(op.getLhs()).take_front(op.getLhsAxes().size()));
  int64_t left = rows.widthOf(op.getLhs()), right = rows.widthOf(op.getRhs());
  Place place = meet(op->getOperands());
  Region *region = place.home;
  if (cuts.apart.contains(op) || std::max(left, right) > cuts.maxWidth)
    region = &storage.emplace_back(Region{Region::Contraction, firstStage(op, place), rows, right});
  else if (!canJoin(op, place) || region->kind != Region::WholeRows || region->rows != rows)
    region = &shared(Region::WholeRows, firstStage(op, place), rows);

  addStep(op, *region, region == place.home ? place.after : positions[op]);
  places[op] = {region->stage + 1};
}

// Like a layer, but its matrix is another for each group, and is read from memory as it lies.
void Plan::placeGroupedProduct(nn::ContractOp op) {
  Place place = meet(op->getOperands());
  if (recomputation.isDerived(op)) {
    places[op] = {place.ready};
    return;
  }
  auto rowAxes = int64_t(shapeOf(op.getLhs()).size() - op.getLhsAxes().size());
  Rows rows = Rows::of(shapeOf(op).take_front(rowAxes));
  int64_t width = rows.widthOf(op);
  Region *region = place.home;
  if (!canJoin(op, place) || region->kind != Region::WholeRows || region->rows != rows ||
      homeOf(op.getRhs()) == region || !isRun(op.getLhsAxes(), rowAxes) || width > cuts.maxWidth)
    region = cuts.apart.contains(op) ? &shared(Region::Patches, firstStage(op, place), rows, width)
                                     : &forRows(firstStage(op, place), rows, width);
  addStep(op, *region, positions[op]);
  places[op] = {region->stage + 1, region, positions[op]};
}

// Unless the table is cut into slices, one launch writes it, and a later one adds to it.
void Plan::placeScatter(nn::ScatterOp op) {
  if (isAccumulation(op)) {
    Slicing slicing = Slicing::of(op);
    Rows rows{staticSize(shapeOf(op.getIndices().front())) / slicing.bandCount(), true};
    int stage = firstStage(op, meet(op->getOperands()));
    addStep(op, storage.emplace_back(Region{Region::Slices, stage, rows, slicing.slices()}), -1);
    places[op] = {stage + 1};
    return;
  }
  placeInScratch(op.getTable().getDefiningOp());
  Region &region = forElements(firstStage(op, meet(op->getOperands())), op.getUpdates().front());
  addStep(op, region, positions[op]);
  stored.insert(op);
  places[op] = {region.stage + 1};
}

void Plan::placeReduction(nn::ReduceOp op) {
  Value input = op.getInput();
  ArrayRef<int64_t> shape = shapeOf(input), axes = op.getAxes();
  Place place = places.lookup(input);
  Region *region = canJoin(op, place) ? place.home : nullptr;
  int stage = firstStage(op, place);

  if (isAccumulation(op)) {
    Rows rows = Rows::of(shape.take_front(axes.size()));
    if (axes.size() == shape.size())
      region = region ? region : &forElements(stage, input);
    else if (!region || region->rows != rows)
      region = &forRows(stage, rows, rows.widthOf(input));
    addStep(op, *region, region == place.home ? place.after : positions[op]);
    places[op] = {region->stage + 1};
    return;
  }

  if (!region || region->kind != Region::WholeRows ||
      !region->rows.axesIn(shape.take_front(axes.front()))) {
    Rows rows = Rows::of(shape.take_front(axes.front()));
    region = &forRows(stage, rows, rows.widthOf(op));
  }
  addStep(op, *region, positions[op]);
  places[op] = {region->stage + 1, region, positions[op]};
}

// What the entry also reads is overwritten after every product, since those read whole matrices,
// and never in the first launch, which may have to copy it.
void Plan::placeWrite(Operation *op, bool overwrites) {
  Value value = op->getOperand(0);
  Place place = places.lookup(value);
  Region *region = overwrites || !canJoin(op, place) ? nullptr : place.home;
  int stage = firstStage(op, place);
  if (!region)
    region = &forElements(overwrites ? std::max({stage, lastProductStage + 1, 1}) : stage, value);
  addStep(op, *region, region == place.home ? place.after : positions[op]);
  writers[globalOf(op)] = region;
}

} // namespace nnc::fusion
