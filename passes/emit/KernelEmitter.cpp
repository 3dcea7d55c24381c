#include "passes/emit/KernelEmitter.h"

#include "passes/emit/GroupEmitter.h"
#include "passes/schedule/Rewrites.h"

#include "llvm/ADT/MapVector.h"

namespace nnc::fusion {
namespace {

/// `(number + shift) % count` with no division, where `shift` is at most `count`, and else
/// `number`.
Value rotated(TileBuilder &b, Value number, int64_t shift, Value count) {
  using nn::MapKind;
  Value sum = b.add(number, b.map(MapKind::Min, count, shift));
  return b.map(MapKind::Select,
               {b.map(MapKind::Lt, {sum, count}), sum, b.map(MapKind::Sub, {sum, count})});
}

} // namespace

EmittedKernel emitKernel(ArrayRef<const Group *> groups, const Setting &setting, const Plan &plan,
                         const Scratch &scratch) {
  Location loc = groups.front()->roots.front()->getLoc();
  OpBuilder builder(loc.getContext());
  auto kernel = thread::KernelOp::create(builder, loc, "kernel", groups.front()->tiling.threads,
                                         ArrayRef<bool>());
  kernel.getBodyRegion().emplaceBlock();
  KernelContext context{setting.device, setting.globals, plan, scratch, TileBuilder(kernel)};
  TileBuilder &b = context.b;
  Evaluator evaluator(context);

  // What several groups or many items need, such as whether the root is skipped, is computed once.
  evaluator.enter(*groups.front());
  if (llvm::any_of(groups, [](const Group *group) { return group->rows.batched; }))
    context.accesses.batch = evaluator.scalar(plan.batch());
  llvm::MapVector<Value, int> users;
  for (const Group *group : groups)
    for (Value scalar : group->scalars)
      users[scalar] += group->items(setting.batch) > setting.device.multiprocessors ? 2 : 1;
  // Where no workgroup gets a second item, that would only delay the loads of its first.
  constexpr size_t kFewGroups = 16;
  int64_t items = 0;
  for (const Group *group : groups)
    items += group->items(setting.batch);
  bool oneEach =
      !setting.device.isSingleThreaded() && items <= setting.device.multiprocessors && groups.size() <= kFewGroups;
  for (auto [scalar, count] : users)
    if (count > 1 && !oneEach && !scratch.assumes(scalar))
      evaluator.scalar(scalar);

  // The largest group starts at the first workgroup. The others count back from the last, which
  // are the ones that it leaves with least to do.
  auto ordered = llvm::to_vector(groups);
  llvm::stable_sort(ordered, [&](const Group *x, const Group *y) {
    return x->items(setting.batch) > y->items(setting.batch);
  });
  Value workgroup = thread::WorkgroupOp::create(b.innermost(), loc, builder.getI32Type());
  Value workgroups = thread::WorkgroupsOp::create(b.innermost(), loc, builder.getI32Type());
  int64_t shift = 0;
  for (const Group *group : ordered) {
    Value first = workgroup;
    if (group != ordered.front()) {
      // Any shift is right, unless adding it wraps.
      shift = (shift + group->items(setting.batch)) % (kUnbounded / 2);
      first = oneEach ? rotated(b, workgroup, shift, workgroups)
                      : b.map(nn::MapKind::UnsignedRem,
                              {b.add(workgroup, b.integer(shift)), workgroups});
    }
    GroupEmitter(context, evaluator, *group).emit(first, workgroups);
  }
  eraseDeadOps(*kernel.getBody());
  return {kernel, llvm::to_vector(b.boundBuffers()), llvm::to_vector(b.words()),
          std::move(context.sums)};
}

llvm::hash_code hashOf(thread::KernelOp kernel) {
  llvm::hash_code hash = llvm::hash_value(kernel.getThreads());
  kernel.getBody()->walk([&](Operation *op) {
    hash = llvm::hash_combine(hash, op->getName(), op->hashProperties(),
                              op->getResultTypes().empty() ? Type() : op->getResultTypes().front());
  });
  return hash;
}

thread::GridAttr gridFor(ArrayRef<const Group *> groups, const Setting &setting) {
  auto grows = [&](const Group *group) {
    return group->rows.batched && group->items(setting.batch) < group->items(kUnbounded);
  };
  int64_t fixed = 0, perBlock = 0, blockRows = 0, occupancy = kUnbounded;
  for (const Group *group : llvm::make_filter_range(groups, grows)) {
    int64_t samples = ceilDiv(group->tiling.tileRows, group->rows.count);
    blockRows = blockRows ? std::min(blockRows, samples) : samples;
  }
  for (const Group *group : groups) {
    occupancy = std::min(occupancy, group->tiling.occupancy);
    if (grows(group))
      perBlock += group->items(blockRows);
    else
      fixed += group->items(setting.batch);
  }
  return thread::GridAttr::get(groups.front()->roots.front()->getContext(),
                               std::min(fixed, kUnbounded - 1), std::min(perBlock, kUnbounded - 1),
                               std::max<int64_t>(blockRows, 1), occupancy);
}

} // namespace nnc::fusion
