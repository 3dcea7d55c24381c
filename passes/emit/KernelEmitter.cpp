#include "passes/emit/KernelEmitter.h"

#include "passes/graph/Batches.h"

#include "passes/emit/GroupEmitter.h"
#include "passes/schedule/Rewrites.h"

namespace nnc::fusion {
namespace {

/// `(number + shift) % count` without a division. A `shift` above `count` counts as none.
Value rotated(TileBuilder &b, Value number, int64_t shift, Value count) {
  using nn::MapKind;
  Value sum = b.add(number, b.map(MapKind::Min, count, shift));
  return b.map(MapKind::Select,
               {b.map(MapKind::Lt, {sum, count}), sum, b.map(MapKind::Sub, {sum, count})});
}

} // namespace

EmittedKernel emitKernel(const Launch &launch, const Setting &setting, const Plan &plan,
                         const Scratch &scratch) {
  ArrayRef<Group *> groups = launch.groups;
  Location loc = groups.front()->roots.front()->getLoc();
  OpBuilder builder(loc.getContext());
  auto kernel = thread::KernelOp::create(builder, loc, "kernel", groups.front()->tiling.threads,
                                         ArrayRef<bool>());
  kernel.getBodyRegion().emplaceBlock();
  KernelContext context{setting.device, setting.globals, plan, scratch,
                        TileBuilder(kernel, scratch.isForTrials())};
  TileBuilder &b = context.b;
  Evaluator evaluator(context);

  evaluator.enter(*groups.front());
  if (groups.front()->repeated)
    context.turn = b.launchConstant(&launch, 0);
  context.accesses.tunedBatch = tunedBatchOf(plan.entry()->getParentOfType<ModuleOp>());
  context.accesses.capacityOf = [&](int64_t size) {
    return evaluator.scalar(plan.capacityOf(size));
  };
  for (const Group *group : groups)
    for (Value count : plan.countsFor(*group))
      evaluator.scalar(count);
  for (Value scalar : launch.scalars)
    if (!scratch.assumes(scalar))
      evaluator.scalar(scalar);

  Value workgroup = thread::WorkgroupOp::create(b.innermost(), loc, builder.getI32Type());
  Value workgroups = thread::WorkgroupsOp::create(b.innermost(), loc, builder.getI32Type());
  int64_t shift = 0;
  for (int32_t position : launch.order) {
    const Group *group = groups[position];
    Value first = workgroup;
    // Later groups count back from the last workgroup.
    if (position != launch.order.front()) {
      // Any shift is right, unless adding it wraps.
      shift = (shift + group->items(setting.batch)) % (kUnbounded / 2);
      first = launch.oneItemEach ? rotated(b, workgroup, shift, workgroups)
                                 : b.map(nn::MapKind::UnsignedRem,
                                         {b.add(workgroup, b.integer(shift)), workgroups});
    }
    GroupEmitter(context, evaluator, *group).emit(first, workgroups);
  }
  eraseDeadOps(*kernel.getBody());
  return {kernel, llvm::to_vector(b.boundBuffers()), llvm::to_vector(b.launchConstants()),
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

} // namespace nnc::fusion
