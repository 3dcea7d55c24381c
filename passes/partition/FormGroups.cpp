#include "passes/partition/GroupFormer.h"

#include "passes/analysis/Decoding.h"
#include "passes/graph/Batches.h"
#include "passes/plan/GroupLimits.h"
#include "passes/prepare/LongLists.h"
#include "passes/prepare/Slicing.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc::fusion {
using plan::CutKind;

Plan formGroups(nn::EntryOp entry, const Device &device, const Cuts &cuts) {
  return GroupFormer(entry, device, cuts).run();
}

GroupFormer::GroupFormer(nn::EntryOp entry, const Device &device, const Cuts &cuts)
    : plan(entry), device(device), cuts(cuts), recomputation(entry, cuts),
      maxWidth(widestRow(device)) {}

Plan GroupFormer::run() && {
  for (Operation &op : *plan.entry().getBody())
    survey(&op);
  for (auto [position, op] : llvm::enumerate(*plan.entry().getBody()))
    positions[&op] = int(position);
  DenseMap<Operation *, SetVector<Operation *>> byFirstMember;
  for (nn::LoopOp loop : plan.entry().getOps<nn::LoopOp>())
    if (SetVector<Operation *> members = nn::membersOf(loop); !members.empty()) {
      for (Operation *op : members)
        loops[op] = loop;
      byFirstMember[members.front()] = members;
    }
  SmallVector<Operation *> writes;
  for (Operation &op : *plan.entry().getBody()) {
    if (isWrite(&op))
      writes.push_back(&op);
    else if (auto members = byFirstMember.find(&op); members != byFirstMember.end())
      placeLoop(loops.at(&op), members->second);
    else if (auto rows = dyn_cast<nn::RowsOp>(op); rows && rows.getCount() != rows.getCapacity())
      placeInScratch(rows.getCount().getDefiningOp(), Reason::RowCount);
    else if (op.getNumResults() == 1 && !loops.contains(&op))
      place(&op);
  }
  placeWrites(writes);

  std::deque<Group> &groups = plan.addedGroups();
  storeLiveOuts();
  // These add groups.
  for (size_t next = 0; next < groups.size(); ++next) {
    if (groups[next].kind == Group::Slices || groups[next].kind == Group::Bins)
      storeForSlices(groups[next]);
    else if (!groups[next].loop)
      storeForStreams(groups[next]);
  }
  copyBatchSize();
  for (Group &group : groups)
    traceInputs(group);
  // The workgroups of a launch run in no order, so one that advances a counter would race with
  // those that read it. They read a copy that the first launch makes.
  for (Value read : endangered) {
    markStored(read);
    storeIn(0, read);
  }

  DenseSet<Operation *> checked(llvm::from_range, checkedSums);
  for (Group &group : groups) {
    llvm::sort(group.roots, [&](Operation *a, Operation *b) { return turns[a] < turns[b]; });
    group.checked.insert_range(
        llvm::make_filter_range(group.roots, [&](Operation *op) { return checked.contains(op); }));
    group.maySpill = bool(cuts.find(group.roots.front(), CutKind::Spill));
  }
  plan.collectLaunches();
  return std::move(plan);
}

void GroupFormer::survey(Operation *op) {
  if (auto reduction = dyn_cast<nn::ReduceOp>(op); reduction && !isAccumulation(op)) {
    ArrayRef<int64_t> shape = shapeOf(reduction.getInput());
    if (reduction.getAxes() == ArrayRef<int64_t>(std::ssize(shape) - 1) &&
        shape.back() > maxWidth && shape.back() <= widestRowOfMaps(device) &&
        !recomputation.isRecomputed(reduction.getInput()))
      wideTypes.insert(reduction.getInput().getType());
  }
  plan::CutAttr cut = cuts.find(op, CutKind::Store);
  if (!cut || !llvm::is_contained({Reason::Total, Reason::SumOrder}, cut.getReason()) ||
      !keepsOrder(op) || hasBatch(shapeOf(op->getResult(0))) ||
      staticSize(shapeOf(op->getResult(0))) == 1)
    return;
  walkOperands(op->getResult(0), [&](Value value) {
    return keepsOrder(value.getDefiningOp()) && totals.insert(value).second;
  });
}

//===--- Launches ---===//

GroupFormer::Availability GroupFormer::meet(ValueRange values) const {
  Availability met;
  for (Value value : values) {
    Availability other = available.lookup(value);
    if (other.ready > met.ready) {
      met = other;
    } else if (other.ready == met.ready) {
      if (met.home != other.home) {
        met.reason = met.reason ? met.reason : other.reason.value_or(Reason::SeveralGroups);
        met.home = nullptr;
      }
      met.after = std::max(met.after, other.after);
    }
  }
  return met;
}

void GroupFormer::makeAvailable(Value value, Availability availability) {
  available[value] = availability;
  plan.place(value).home = availability.home;
}

bool GroupFormer::canJoin(Operation *op, const Availability &operands) const {
  return operands.home && operands.home->launch >= cuts.firstLaunch(op) && !cuts.isApart(op) &&
         !(isWide(operands.home) && isa<nn::MatmulOp, nn::ContractOp>(op));
}

GroupFormer::Start GroupFormer::startOf(Operation *op, const Availability &operands,
                                        Reason misfit) const {
  int first = cuts.firstLaunch(op);
  Start start{op, std::max(operands.ready, first), operands.reason};
  if (first > (operands.home ? operands.home->launch : operands.ready))
    start.reason = cuts.find(op, CutKind::Delay).getReason();
  else if (operands.home && cuts.isApart(op))
    start.reason = cuts.find(op, CutKind::Apart).getReason();
  else if (operands.home)
    start.reason = misfit;
  return start;
}

// Why an op whose rows have this width does not suit the home of its operands.
Reason GroupFormer::misfitOf(const Availability &operands, int64_t width) const {
  const Group *home = operands.home;
  if (!home || home->kind == Group::WholeRows)
    return width > maxWidth || (home && isWide(home)) ? Reason::WideRows : Reason::OtherRows;
  plan::CutAttr cut = cuts.find(home->roots.front(), CutKind::Apart);
  return cut ? cut.getReason() : Reason::WideRows;
}

//===--- Groups ---===//

Group &GroupFormer::newGroup(Group::Kind kind, const Start &start, Rows rows, int64_t width) {
  Group &group =
      plan.addGroup({kind, start.launch, rows, width, start.root->getLoc(), start.reason});
  group.loop = loops.lookup(start.root);
  group.repeated = bool(group.loop);
  return group;
}

Group &GroupFormer::sharedGroup(Group::Kind kind, const Start &start, Rows rows, int64_t width) {
  Group *&group = sharedGroups[{kind, start.launch, rows, width, loops.lookup(start.root)}];
  if (!group)
    group = &newGroup(kind, start, rows, width);
  return *group;
}

Group &GroupFormer::groupForRows(const Start &start, Rows rows, int64_t width) {
  return width <= maxWidth ? sharedGroup(Group::WholeRows, start, rows)
                           : sharedGroup(Group::Blocks, start, rows, width);
}

Group &GroupFormer::groupForWideRows(const Start &start, Rows rows) {
  if (loops.contains(start.root))
    return sharedGroup(Group::WholeRows, start, rows);
  Group *&group = wideGroups[{start.launch, rows}];
  if (!group)
    group = &newGroup(Group::WholeRows, start, rows);
  return *group;
}

int64_t GroupFormer::widestIn(const Group *group) const {
  auto wide = wideGroups.find({group->launch, group->rows});
  return wide != wideGroups.end() && wide->second == group ? widestRowOfMaps(device) : maxWidth;
}

// Flat tensors share a group where they share work, as a weight and its moments do. Otherwise they
// are kept apart, so that different workgroups take them.
Group &GroupFormer::groupForElements(const Start &start, Value value) {
  constexpr int64_t kLeastWidth = 32;
  ArrayRef<int64_t> shape = shapeOf(value);
  int64_t size = staticSize(shape);
  if (hasBatch(shape)) {
    // The rows that a matmul would have, so that an image's channels stay together in a tile.
    size_t rowAxes = 1;
    if (nn::LoopOp loop = loops.lookup(start.root))
      for (; rowAxes < std::min(shapeOf(loop).size(), shape.size()); ++rowAxes)
        size /= shape[rowAxes];
    for (; rowAxes + 1 < shape.size() && size > maxWidth && size / shape[rowAxes] >= kLeastWidth;
         ++rowAxes)
      size /= shape[rowAxes];
    return groupForRows(start, Rows::of(shape.take_front(rowAxes)), size);
  }
  if (size == 1)
    return sharedGroup(Group::Blocks, start, {}, 1);

  Rows rows{transposedTypes.contains(value.getType()) ? shape.front() : 1};
  Group *group = nullptr;
  SmallVector<Value> work;
  walkOperands(value, [&](Value part) {
    Group *other = flatGroups.lookup(part);
    if (other && other->launch == start.launch && other->rows == rows && !group)
      group = other;
    Operation *op = part.getDefiningOp();
    if (keepsOrder(op) || isa<nn::ReadOp>(op))
      work.push_back(part);
    return keepsOrder(op);
  });
  if (!group)
    group = &newGroup(Group::Blocks, start, rows, size / rows.count);
  for (Value part : work)
    flatGroups[part] = group;
  return *group;
}

// A root whose result leaves the group runs as soon as it can, which frees its operands early.
void GroupFormer::addRoot(Operation *op, Group &group, int after) {
  plan.addRoot(op, group);
  turns[op] = {after, positions[op]};
}

//===--- Maps and views ---===//

void GroupFormer::place(Operation *op) {
  Value result = op->getResult(0);
  if (recomputation.isRecomputed(result))
    plan.place(result).recomputed = true;
  if (plan::dialectOf(op).getCheckedAttrHelper().isAttrPresent(op) && isAccumulation(op))
    checkedSums.push_back(op);
  TypeSwitch<Operation *>(op)
      .Case([&](nn::MatmulOp matmul) { placeMatmul(matmul, operandsOf(matmul)); })
      .Case([&](nn::ContractOp contraction) {
        isBatchedMatmul(op) ? placeBatchedMatmul(contraction) : placeWeightGradient(contraction);
      })
      .Case<nn::ScatterOp, nn::BinOp, nn::SumBinsOp, nn::ZerosAtOp>([&](auto) { placeScatter(op); })
      .Case([&](nn::ReduceOp reduction) { placeReduction(reduction); })
      .Case([&](nn::ReduceRunsOp runs) { placeRuns(runs); })
      .Case([&](nn::AllFiniteOp check) {
        for (Value sum : check.getInputs())
          checkedSums.push_back(sum.getDefiningOp());
        makeAvailable(check, {meet(check.getInputs()).ready, Reason::RowSum});
      })
      .Default([&](Operation *) { placeMapOrView(op); });
}

void GroupFormer::placeMapOrView(Operation *op) {
  Value result = op->getResult(0);
  Availability operands = meet(op->getOperands());
  if (int64_t size = Rows::of(shapeOf(result)).size; nn::isRunTime(size) && plan.declares(size))
    if (Availability count = available.lookup(plan.countOf(size)); count.ready > operands.ready)
      operands = count;
  if (const Group *home = operands.home; totalGroups.contains(home) && !staysIn(*home, op))
    operands = {operands.ready, Reason::Total};
  else if (home && !staysIn(*home, op))
    operands = {operands.ready, keepsRows(op, *home)
                                    ? misfitOf(operands, home->rows.widthOf(result))
                                    : Reason::OtherRows};
  makeAvailable(result, operands);
  if (operands.home) {
    traceOrigin(op);
    plan::Holding holding = holdingOf(op);
    plan.place(result).holding = holding;
  }

  plan::CutAttr cut = cuts.find(op, CutKind::Store);
  if (plan::StripsAttr bands = cut ? cut.getBands() : nullptr)
    placeInBands(op, {bands.getWidth(), bands.getColumns()});
  else if (!cut && placeWithItsSum(op))
    return;
  else if (cut || isLongList(op) || isWorthStoring(result))
    placeInScratch(op, cut ? cut.getReason() : Reason::CostlyValue);
}

bool GroupFormer::staysIn(const Group &home, Operation *op) const {
  Value result = op->getResult(0);
  if (!keepsRows(op, home))
    return false;
  if (home.kind == Group::WholeRows)
    return home.rows.widthOf(result) <= widestIn(&home) || recomputation.needsNoTile(op);
  return keepsOrder(op) && (!totalGroups.contains(&home) || totals.contains(result));
}

// A costly value that no group holds would be computed for its sum over the batch, and again for
// what needs that sum. So the sum's group stores it.
bool GroupFormer::placeWithItsSum(Operation *op) {
  constexpr int64_t kCheap = 8;
  Value value = op->getResult(0);
  if (!isNarrowing(op) || plan.homeOf(value) || plan.isRecomputed(value) ||
      !hasBatch(shapeOf(value).take_front(1)) || scratchBytesOf(value) > kMostBufferBytes)
    return false;
  for (Operation *widened : value.getUsers()) {
    auto sum = llvm::find_if(widened->getUsers(), [](Operation *user) {
      return isa<nn::ReduceOp>(user) && isAccumulation(user);
    });
    auto isFree = [&](Value part) {
      return plan.groupOf(part.getDefiningOp()) || plan.homeOf(part) || !hasBatch(shapeOf(part));
    };
    if (sum == widened->user_end() || !nn::isMap(widened, nn::MapKind::Cast) ||
        (value.hasOneUse() && widened->hasOneUse()) || !costExceeds(value, kCheap, isFree))
      continue;
    Rows rows = Rows::of(shapeOf(value).take_front(cast<nn::ReduceOp>(*sum).getAxes().size()));
    Group &group = groupForRows(startOf(op, available.lookup(value), Reason::CostlyValue), rows,
                                rows.widthOf(value));
    markStored(value);
    addRoot(op, group, positions[op]);
    makeAvailable(value, {group.launch + 1, {}, &group, positions[op]});
    return true;
  }
  return false;
}

// Whether each row of the result of a map, view or gather comes from the same row of `home`.
bool GroupFormer::keepsRows(Operation *op, const Group &home) const {
  return keepsRows(op, home.rows, [&](Value value) { return plan.homeOf(value) == &home; });
}

bool GroupFormer::keepsRows(Operation *op, Rows rows, function_ref<bool(Value)> isHeld) {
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
        return !isHeld(gather.getTable()) || gather.getGroups() >= *split;
      })
      .Default(keepsOrder(op));
}

void GroupFormer::traceOrigin(Operation *op) {
  Value result = op->getResult(0);
  llvm::SmallSetVector<Value, 2> found;
  for (Value operand : op->getOperands())
    if (plan.homeOf(operand) == plan.homeOf(result))
      found.insert(origins.lookup_or(operand, operand));
  if (found.size() == 1 && !isNarrowing(op) && !plan.isRecomputed(result))
    origins[result] = found.front();
}

// A reader of a view goes through all the views under it, so those of a DenseNet's last join would
// gather from every layer. Hence every third of nested views with several readers is a tile.
plan::Holding GroupFormer::holdingOf(Operation *op) {
  using enum plan::Holding;
  constexpr int kMostForks = 2;
  Value result = op->getResult(0);
  const Group *home = plan.homeOf(result);
  int64_t width = home->rows.widthOf(result);
  bool isRecomputed = plan.isRecomputed(result);
  if (isView(op)) {
    int count = 0;
    for (Value operand : op->getOperands())
      if (plan.homeOf(operand) == home)
        count = std::max(count, forks.lookup(operand));
    count += !result.hasOneUse();
    if (count > kMostForks && width <= maxWidth && !isRecomputed)
      return Tile;
    forks[result] = count;
  }
  if (isRecomputed && home->kind == Group::WholeRows && width > longestHeldRow(device))
    return Streamed;
  return isView(op) ? Indexed : Tile;
}

void GroupFormer::placeInScratch(Operation *op, Reason reason) {
  Value value = op->getResult(0);
  if (!markStored(value))
    return;
  Availability own = available.lookup(value);
  bool joins =
      canJoin(op, own) && !plan.isStreamed(value) &&
      (own.home->kind != Group::WholeRows || own.home->rows.widthOf(value) <= widestIn(own.home));
  Start start = startOf(op, own, Reason::WideRows);
  Group &group = joins ? *own.home
                 : totals.contains(value)
                     ? sharedGroup(Group::Blocks, start, {}, staticSize(shapeOf(value)))
                     : groupForElements(start, value);
  addRoot(op, group, &group == own.home ? own.after : -1);
  // One total is often made from another, as a variance is from a mean, which then takes no launch.
  bool leadsOn = totals.contains(value) && (!joins || totalGroups.contains(&group));
  if (leadsOn)
    totalGroups.insert(&group);
  makeAvailable(value, {group.launch + 1, reason, leadsOn ? &group : nullptr});
}

void GroupFormer::placeInBands(Operation *op, Strips strips) {
  Value value = op->getResult(0);
  Start start = startOf(op, available.lookup(value), Reason::BandedGathers);
  Rows rows = Rows::of(shapeOf(value)) / strips.width;
  addRoot(op, newGroup(Group::Bands, start, rows, strips.width), -1);
  markStored(value);
  plan.place(value).strips = strips;
  makeAvailable(value, {start.launch + 1, Reason::BandedGathers});
}

//===--- Roots ---===//

namespace {

// What a convolution along run-time sizes is added to, or null. Beside that it stores no sums.
Value addendOfWindows(nn::MatmulOp op) {
  bool isAdded = op->hasOneUse() && nn::isMap(*op->user_begin(), nn::MapKind::Add);
  return isAdded && op.getLhs().getDefiningOp<nn::PickOp>() ? op->user_begin()->getOperand(0)
                                                            : nullptr;
}

} // namespace

void GroupFormer::placePacking(nn::MatmulOp op) {
  if (Operation *packing = op.getPacked().getDefiningOp();
      !isa<nn::ReadOp>(packing) && !decodes(op))
    placeInScratch(packing, Reason::ComputedMatrix);
}

GroupFormer::Availability GroupFormer::operandsOf(nn::MatmulOp op) {
  placePacking(op);
  Availability operands = meet(op->getOperands()), addend = available.lookup(addendOfWindows(op));
  return addend.home && addend.home->launch >= operands.ready ? addend : operands;
}

void GroupFormer::placeMatmul(nn::MatmulOp op, Availability operands) {
  Rows rows = Rows::of(shapeOf(op).take_front(op.getRowAxes()));
  int64_t width = rows.widthOf(op);
  bool whole = width <= maxWidth && !cuts.isApart(op) && op.getParts() == 1;
  Group *group = operands.home;
  if (!whole || !canJoin(op, operands) || group->kind != Group::WholeRows || group->rows != rows) {
    Start start = startOf(op, operands, misfitOf(operands, width));
    group = whole ? &sharedGroup(Group::WholeRows, start, rows)
                  : &sharedGroup(Group::Blocks, start, rows, width);
  }
  addRoot(op, *group, positions[op]);
  makeAvailable(op, {group->launch + 1, {}, group, positions[op]});
  lastMatmulLaunch = std::max(lastMatmulLaunch, group->launch);
}

void GroupFormer::placeWeightGradient(nn::ContractOp op) {
  Rows rows = Rows::of(shapeOf(op.getLhs()).take_front(op.getLhsAxes().size()));
  int64_t right = rows.widthOf(op.getRhs()), width = std::max(rows.widthOf(op.getLhs()), right);
  Availability operands = meet(op->getOperands());
  Start start = startOf(op, operands, misfitOf(operands, width));
  Group *group = operands.home;
  // Windows on both sides are in no group's registers, and copying them wants a pipeline.
  if (cuts.isApart(op) || width > maxWidth || sharesTaps(op))
    group = &newGroup(Group::SplitK, start, rows, right);
  else if (!canJoin(op, operands) || group->kind != Group::WholeRows || group->rows != rows)
    group = &sharedGroup(Group::WholeRows, start, rows);

  addRoot(op, *group, group == operands.home ? operands.after : positions[op]);
  makeAvailable(op, {group->launch + 1, Reason::RowSum});
}

// Like a layer, but each run of rows has a matrix of its own, which is read from memory as it lies.
void GroupFormer::placeBatchedMatmul(nn::ContractOp op) {
  Availability operands = meet(op->getOperands());
  if (plan.isRecomputed(op)) {
    makeAvailable(op, {operands.ready, operands.home ? Reason::OtherRows : operands.reason});
    return;
  }
  auto rowAxes = int64_t(shapeOf(op.getLhs()).size() - op.getLhsAxes().size());
  Rows rows = Rows::of(shapeOf(op).take_front(rowAxes));
  int64_t width = rows.widthOf(op);
  Group *group = operands.home;
  if (!canJoin(op, operands) || group->kind != Group::WholeRows || group->rows != rows ||
      plan.homeOf(op.getRhs()) == group || !isRun(op.getLhsAxes(), rowAxes) || width > maxWidth) {
    Start start = startOf(op, operands, misfitOf(operands, width));
    group = cuts.isApart(op) ? &sharedGroup(Group::Blocks, start, rows, width)
                             : &groupForRows(start, rows, width);
  }
  addRoot(op, *group, positions[op]);
  makeAvailable(op, {group->launch + 1, {}, group, positions[op]});
}

Group &GroupFormer::groupForScatter(const Start &start) {
  if (auto sum = dyn_cast<nn::SumBinsOp>(start.root))
    return newGroup(Group::Slices, start, Rows::of(shapeOf(sum.getRecords()).drop_back(2)),
                    staticSize(shapeOf(sum.getStarts())));
  if (auto sorting = dyn_cast<nn::BinOp>(start.root))
    return newGroup(Group::Bins, start, Rows::of(shapeOf(sorting).drop_back(2)),
                    shapeOf(sorting.getStarts()).front());
  if (auto zeros = dyn_cast<nn::ZerosAtOp>(start.root))
    return groupForElements(start, zeros.getIndices());
  auto op = cast<nn::ScatterOp>(start.root);
  Rows all = Rows::of(shapeOf(op.getIndices().front()));
  if (op.getSlicing()) {
    Slicing slicing = Slicing::of(op);
    return newGroup(addsInPlace(op) ? Group::Bins : Group::Slices, start, all / slicing.bandCount(),
                    slicing.slices());
  }
  Value updates = op.getUpdates().front();
  int64_t bands = bandsBeyondCache(op, device);
  return bands > 1 ? newGroup(Group::Blocks, start, all / bands, (all / bands).widthOf(updates))
                   : groupForElements(start, updates);
}

// One launch writes a table of integers, and a later one adds to it.
void GroupFormer::placeScatter(Operation *op) {
  if (addsToOperand(op))
    placeInScratch(op->getOperand(0).getDefiningOp(), Reason::Scatter);
  Start start = startOf(op, meet(op->getOperands()), Reason::Scatter);
  addRoot(op, groupForScatter(start), addsToOperand(op) ? positions[op] : -1);
  if (!isAccumulation(op))
    markStored(op->getResult(0));
  makeAvailable(op->getResult(0), {start.launch + 1, Reason::Scatter});
}

void GroupFormer::placeReduction(nn::ReduceOp op) {
  Value input = op.getInput();
  ArrayRef<int64_t> shape = shapeOf(input), axes = op.getAxes();
  Availability operand = available.lookup(input);
  Group *group = canJoin(op, operand) ? operand.home : nullptr;
  Start start = startOf(op, operand, misfitOf(operand, 1));

  if (isAccumulation(op)) {
    Rows rows = Rows::of(shape.take_front(axes.size()));
    // Beside a matmul, the sum for a norm's weight would read what the norm's own group reads.
    if (wideTypes.contains(input.getType()) && axes.size() + 1 == shape.size() &&
        !(group && isWide(group) && group->rows == rows))
      group = &groupForWideRows(start, rows);
    else if (axes.size() == shape.size())
      group = group ? group : &groupForElements(start, input);
    else if (!group || group->rows != rows)
      group = &groupForRows(start, rows, rows.widthOf(input));
    addRoot(op, *group, group == operand.home ? operand.after : positions[op]);
    makeAvailable(op, {group->launch + 1, Reason::RowSum});
    return;
  }

  Rows rows = Rows::of(shape.take_front(axes.front()));
  if (!group || group->kind != Group::WholeRows ||
      !group->rows.axesIn(shape.take_front(axes.front())))
    group = wideTypes.contains(input.getType()) && rows.widthOf(op) == 1
                ? &groupForWideRows(start, rows)
                : &groupForRows(start, rows, rows.widthOf(op));
  addRoot(op, *group, positions[op]);
  makeAvailable(op, {group->launch + 1, {}, group, positions[op]});
}

void GroupFormer::placeRuns(nn::ReduceRunsOp op) {
  Group &group = groupForElements(startOf(op, meet(op->getOperands()), Reason::OtherRows), op);
  addRoot(op, group, positions[op]);
  makeAvailable(op, {group.launch + 1, {}, &group, positions[op]});
}

} // namespace nnc::fusion
