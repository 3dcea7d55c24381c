#include "passes/fusion/Plan.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc::fusion {
namespace {

bool isView(Operation *op) { return op->hasTrait<nn::View>(); }
bool keepsOrder(Operation *op) { return isa<nn::MapOp, nn::ReshapeOp>(op); }
bool isWrite(Operation *op) { return isa<nn::WriteOp, nn::RepackOp>(op); }

/// Whether each row of a map's or view's result comes from the same row of its operands.
bool keepsRows(Operation *op, Rows rows) {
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
      .Case<nn::SliceOp, nn::ConcatOp>([&](auto view) {
        return int64_t(view.getAxis()) >= rowAxes &&
               rows.axesIn(shapeOf(view->getOperand(0))) == split;
      })
      .Default(true);
}

} // namespace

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

int64_t Region::items(int64_t batch) const {
  return columnTiles() * std::min(sizes.maxParts, ceilDiv(rows.at(batch), sizes.tileRows));
}

Plan::Plan(nn::EntryOp entry, const Cuts &cuts) : cuts(cuts) {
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
  for (Operation *write : writes)
    placeWrite(write, isa<nn::RepackOp>(write) || read.contains(globalOf(write)));

  storeCrossingValues();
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

bool Plan::loads(const Region &region, Value value) const {
  if (!stored.contains(value))
    return false;
  Operation *op = value.getDefiningOp();
  if (isa<nn::ReadOp>(op))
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
  ArrayRef<int64_t> shape = shapeOf(value);
  int64_t size = staticSize(shape);
  if (hasBatch(shape))
    return forRows(stage, {1, true}, size);
  if (size == 1)
    return shared(Region::Patches, stage, {}, 1);

  Region *region = nullptr;
  SmallVector<Value> work;
  walkOperands(value, [&](Value part) {
    Region *other = flatRegions.lookup(part);
    if (other && other->stage == stage && !region)
      region = other;
    Operation *op = part.getDefiningOp();
    if (keepsOrder(op) || isa<nn::ReadOp>(op))
      work.push_back(part);
    return keepsOrder(op);
  });
  if (!region)
    region = &storage.emplace_back(Region{Region::Patches, stage, {}, size});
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
      .Case([&](nn::ContractOp contraction) { placeContraction(contraction); })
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
    bool stays = (isView(op) || isa<nn::MapOp>(op)) && keepsRows(op, home->rows) &&
                 (home->kind == Region::WholeRows ? home->rows.widthOf(result) <= cuts.maxWidth
                                                  : keepsOrder(op));
    if (!stays)
      place = {place.ready};
  }
  places[result] = place;
  if (cuts.stored.contains(op))
    placeInScratch(op);
}

void Plan::placeInScratch(Operation *op) {
  Value value = op->getResult(0);
  if (!stored.insert(value).second)
    return;
  Place place = places.lookup(value);
  Region &region = canJoin(op, place) ? *place.home : forElements(firstStage(op, place), value);
  addStep(op, region, &region == place.home ? place.after : -1);
  places[value] = {region.stage + 1};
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

//===--- Memory between launches ---===//

// Stores the values that leave their home, but for those that a few maps make of stored ones.
void Plan::storeCrossingValues() {
  SetVector<Value> crossing;
  DenseSet<std::pair<const Region *, Value>> seen;
  auto need = [&](const Region *region, ValueRange inputs) {
    walkOperands(inputs, [&](Value value) {
      Operation *op = value.getDefiningOp();
      const Region *home = homeOf(value);
      if (home && home != region && !isView(op)) {
        crossing.insert(value);
        return false;
      }
      return !stepRegions.contains(op) && seen.insert({region, value}).second;
    });
  };
  for (Region &region : storage)
    for (Operation *step : region.steps)
      need(&region, step->getOperands());
  // A value that only other regions use makes its home need more.
  for (size_t next = 0; next < crossing.size(); ++next)
    need(homeOf(crossing[next]), Value(crossing[next]));

  auto values = crossing.takeVector();
  llvm::sort(values, [&](Value a, Value b) {
    return positions[a.getDefiningOp()] < positions[b.getDefiningOp()];
  });
  for (Value value : values) {
    constexpr int kCheapMaps = 4;
    int maps = 0;
    walkOperands(value, [&](Value part) {
      Operation *op = part.getDefiningOp();
      if (!homeOf(part) || stored.contains(part))
        return false;
      maps += stepRegions.contains(op) ? kCheapMaps + 1 : !isView(op);
      return maps <= kCheapMaps;
    });
    if (maps <= kCheapMaps)
      continue;
    stored.insert(value);
    if (Operation *op = value.getDefiningOp(); !stepRegions.contains(op))
      addStep(op, *places[value].home, places[value].after);
  }
}

// Finds what a region takes from memory.
void Plan::traceInputs(Region &region) {
  SmallVector<Value> inputs, reordered;
  if (region.rows.batched)
    inputs.push_back(batchSize);
  for (Operation *step : region.steps)
    llvm::append_range(isWrite(step) ? inputs : reordered, step->getOperands());

  auto trace = [&](Value value, bool inOrder) {
    Operation *op = value.getDefiningOp();
    if (shapeOf(value).empty() && !homeOf(value))
      region.scalars.insert(value);
    if (isa<nn::ReadOp>(op)) {
      // A thread may overwrite the element that it alone has read.
      Region *writer = writers.lookup(globalOf(op));
      bool inPlace = inOrder && writer == &region && region.width > 1;
      if (writer && writer->stage <= region.stage && !inPlace)
        endangered.insert(value);
    }
    if (isa<nn::ReadOp>(op) || isAccumulation(op) || loads(region, value)) {
      lastUses[value] = std::max(lastUses[value], region.stage);
      if (isAccumulation(op))
        region.sources.insert(regionOf(op));
      return false;
    }
    return true;
  };
  walkOperands(inputs, [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (!trace(value, true))
      return false;
    if (!keepsOrder(op))
      llvm::append_range(reordered, op->getOperands());
    return keepsOrder(op);
  });
  walkOperands(reordered, [&](Value value) { return trace(value, false); });
}

// The workgroups of a launch run in no order, so one that advances a counter must not race with
// those that read it: they read a copy that the first launch makes.
void Plan::copyOverwrittenGlobals() {
  for (Value value : endangered) {
    stored.insert(value);
    addStep(value.getDefiningOp(), forElements(0, value), -1);
  }
}

} // namespace nnc::fusion
