#include "targets/cuda/WarpgroupMma.h"

#include "targets/cuda/Accesses.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace nnc::cuda {
namespace {

constexpr int64_t kStep = 16, kRowRegisters = 4;

/// An operand in shared memory. Descriptors count in units of 16 bytes, which are 8 elements.
class Operand {
public:
  Operand(llvm::IRBuilder<> &builder, llvm::Value *address, int64_t panel, int64_t panelStride,
          bool depthAcross)
      : builder(builder), panel(panel), panelStride(panelStride), depthAcross(depthAcross),
        start(builder.CreateLShr(builder.CreatePtrToInt(address, builder.getInt32Ty()), 4)) {}

  /// The address and the *leading* stride are in the low word; the other stride and the swizzle in
  /// the high.
  llvm::Value *descriptor(int64_t depth) const {
    int64_t offset = depthAcross ? depth / panel * panelStride + depth % panel : depth * panel;
    int64_t leading = panelStride / kUnit, other = panel, mode = 0;
    if (panel != kUnit)
      mode = 3 - llvm::Log2_64(panel / (2 * kUnit));
    else if (!depthAcross)
      std::swap(leading, other);
    llvm::Value *low = builder.CreateAdd(start, builder.getInt32(offset / kUnit + (leading << 16)));
    return builder.CreateOr(builder.CreateZExt(low, builder.getInt64Ty()),
                            uint64_t(other) << 32 | uint64_t(mode) << 62);
  }

private:
  static constexpr int64_t kUnit = 8;
  llvm::IRBuilder<> &builder;
  int64_t panel, panelStride;
  bool depthAcross;
  llvm::Value *start;
};

std::string registerList(size_t first, size_t count) {
  auto name = [](size_t number) { return "$" + llvm::utostr(number); };
  return "{" + llvm::join(llvm::map_range(llvm::seq(first, first + count), name), ", ") + "}";
}

llvm::Type *floats(llvm::IRBuilder<> &builder, size_t count) {
  return llvm::StructType::get(builder.getContext(),
                               SmallVector<llvm::Type *>(count, builder.getFloatTy()));
}

WalkResult stopAtSharedWrite(Operation *op) {
  auto store = dyn_cast<thread::StoreOp>(op);
  return failure(isa<thread::StoreFragmentsOp, thread::AwaitCopiesOp>(op) ||
                 (store && isa<thread::SharedType>(store.getMemory().getType())));
}

/// Whether a write comes before a barrier, going back from `op`; none if neither is in its block.
std::optional<bool> writesSinceBarrier(Operation *op) {
  while ((op = op->getPrevNode()))
    if (isa<thread::BarrierOp>(op) || op->walk(stopAtSharedWrite).wasInterrupted())
      return !isa<thread::BarrierOp>(op);
  return std::nullopt;
}

} // namespace

bool followsSharedWrite(thread::BarrierOp barrier) {
  for (Operation *op = barrier; !isa<thread::KernelOp>(op); op = op->getParentOp()) {
    if (std::optional<bool> writes = writesSinceBarrier(op))
      return *writes;
    // The trip before, if this is a loop.
    if (!isa<thread::KernelOp>(op->getParentOp()) &&
        writesSinceBarrier(&op->getBlock()->back()).value_or(false))
      return true;
  }
  return false;
}

bool hasWarpgroupMmas(thread::KernelOp kernel) {
  return kernel.walk([](thread::WarpgroupMmaOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

void WarpgroupMmas::declareSums(scf::ForOp loop, function_ref<llvm::Value *(Value)> lookup) {
  std::string text;
  Values initial;
  for (auto [first, next, last] :
       llvm::zip(loop.getInitArgs(), loop.getYieldedValues(), loop.getResults())) {
    if (!next.getDefiningOp<thread::WarpgroupMmaOp>())
      continue;
    std::string name = "%sum" + llvm::utostr(ownRegisters.size() / 2);
    text += llvm::formatv(".reg .f32 {0};\n\tmov.f32 {0}, ${1};\n\t", name, initial.size());
    initial.push_back(lookup(first));
    ownRegisters.try_emplace(next, name);
    ownRegisters.try_emplace(last, name);
  }
  if (!initial.empty())
    callAssembly(builder, builder.getVoidTy(), text, SmallVector<std::string>(initial.size(), "f"),
                 initial);
}

// One statement holds all steps, so that nothing can touch the accumulators between them.
llvm::Value *WarpgroupMmas::start(thread::WarpgroupMmaOp op, ArrayRef<llvm::Value *> rows,
                                  llvm::Value *left, llvm::Value *right,
                                  ArrayRef<llvm::Value *> sums) {
  size_t count = op.getNumResults();
  bool hasOwn = ownRegisters.contains(op.getResult(0));
  auto own = llvm::map_range(op.getD(), [&](Value sum) { return ownRegisters.lookup(sum); });
  std::string accumulators = hasOwn ? "{" + llvm::join(own, ", ") + "}" : registerList(0, count);
  SmallVector<std::string> constraints(hasOwn ? 0 : count, "=&f");
  Values operands;
  auto add = [&](ArrayRef<llvm::Value *> values, StringRef constraint) {
    size_t first = constraints.size();
    constraints.append(values.size(), constraint.str());
    llvm::append_range(operands, values);
    return values.size() == 1 ? "$" + llvm::utostr(first) : registerList(first, values.size());
  };

  Operand a(builder, left, int64_t(op.getAPanel()), op.getALayout().back(), !op.getTransposeA());
  Operand b(builder, right, int64_t(op.getBPanel()), op.getBLayout().back(), op.getTransposeB());
  std::string turns = rows.empty() ? (op.getTransposeA() ? "1, " : "0, ") : "";
  turns += op.getTransposeB() ? "0" : "1";
  std::string text = "wgmma.fence.sync.aligned;";
  for (int64_t depth = 0; depth < int64_t(op.getDepth()); depth += kStep) {
    std::string first = rows.empty()
                            ? add(a.descriptor(depth), "l")
                            : add(rows.slice(depth / kStep * kRowRegisters, kRowRegisters), "r");
    std::string second = add(b.descriptor(depth), "l");
    text += llvm::formatv(
        "\n\twgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {2}, {3}, {4}, {5}, 1, 1, {6};",
        2 * count, op.getElement(), accumulators, first, second,
        depth != 0 || !sums.empty() ? 1 : 0, turns);
  }
  text += "\n\twgmma.commit_group.sync.aligned;";
  if (hasOwn) {
    callAssembly(builder, builder.getVoidTy(), text, constraints, operands);
    return llvm::PoisonValue::get(floats(builder, count));
  }
  for (auto [result, sum] : llvm::enumerate(sums))
    add(sum, llvm::utostr(result));
  return callAssembly(builder, floats(builder, count), text, constraints, operands);
}

// The moves keep every use of a result behind the wait; ptxas removes them.
llvm::Value *WarpgroupMmas::await(thread::AwaitMmaOp op, ArrayRef<llvm::Value *> started) {
  size_t count = started.size();
  SmallVector<std::string> constraints(count, "=f");
  constraints.append(count, "f");
  std::string text = llvm::formatv("wgmma.wait_group.sync.aligned {0};", op.getPending());
  for (auto [result, sum] : llvm::enumerate(op.getStarted()))
    text += llvm::formatv("\n\tmov.f32 ${0}, {1};", result,
                          ownRegisters.lookup_or(sum, "$" + llvm::utostr(count + result)));
  return callAssembly(builder, count ? floats(builder, count) : builder.getVoidTy(), text,
                      constraints, started);
}

void publishToWarpgroupMmas(llvm::IRBuilder<> &builder) {
  callAssembly(builder, builder.getVoidTy(), "fence.proxy.async.shared::cta;", {}, {});
}

} // namespace nnc::cuda
