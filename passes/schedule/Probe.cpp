#include "passes/schedule/Probe.h"

#include "passes/schedule/LayoutProbe.h"
#include "passes/thread/Number.h"
#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace nnc {
namespace {
using thread::Number;

/// Adds the entry, and gives its kernel: one thread with one binding, and no code yet.
thread::KernelOp addEntry(ModuleOp module) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  SymbolTable symbols(module);
  OpBuilder detached(module.getContext());
  auto result = thread::BufferOp::create(detached, b.getLoc(), "probe.result", "nnc/probe", 4, 0);
  auto kernel = thread::KernelOp::create(detached, b.getLoc(), "probe", 1, ArrayRef{true});
  symbols.insert(result);
  symbols.insert(kernel);
  kernel.getBodyRegion().emplaceBlock().addArgument(b.getType<thread::BufferType>(), b.getLoc());

  auto program = thread::ProgramOp::create(b, "nnc/probe", b.getArrayAttr({}), b.getArrayAttr({}));
  program.setMaxBatch(INT32_MAX);
  b.createBlock(&program.getBodyRegion());
  thread::LaunchOp::create(b, kernel.getSymName(),
                           b.getArrayAttr(FlatSymbolRefAttr::get(result.getSymNameAttr())),
                           b.getAttr<thread::GridAttr>(1, 0, 1, 1), ArrayRef<int32_t>());
  return kernel;
}

// The products of small activations, such as a new hash grid's, are subnormal in f16. A device that
// flushed them would never start to learn.
void buildSubnormalProbe(thread::KernelOp kernel) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), kernel.getBody());
  auto pairType = VectorType::get(2, b.getF16Type());
  // No driver can fold the number of workgroups, which is 1.
  Number count(b, thread::WorkgroupsOp::create(b, b.getI32Type()));
  constexpr double kSmall = 0x1p-10;
  Value small = vector::BroadcastOp::create(
      b, pairType, narrowForStore(b, (count.toFloat() * kSmall).value(), b.getF16Type()));
  Value sum = arith::ConstantOp::create(b, b.getZeroAttr(pairType));
  constexpr int kTerms = 2;
  for (int term = 0; term < kTerms; ++term)
    sum = math::FmaOp::create(b, small, small, sum);
  Number found(b, widenLoaded(b, vector::ExtractOp::create(b, sum, 0)));
  thread::StoreOp::create(b, select(found == kTerms * kSmall * kSmall, count, 0).value(),
                          kernel.getBody()->getArgument(0), count.constant(0).value(), 0, nullptr);
}

} // namespace

void addProbe(ModuleOp module, const Device &device) {
  Builder types(module);
  SmallVector<Type> operands;
  for (Type element : {Type(types.getF16Type()), Type(types.getBF16Type())})
    if (const MatrixUnit *unit = device.subgroupUnitFor(element);
        unit && unit->layout == MatrixLayout::Probed)
      operands.push_back(element);
  if (!operands.empty())
    buildLayoutProbe(addEntry(module), operands);
  else if (device.packedHalves)
    buildSubnormalProbe(addEntry(module));
}

} // namespace nnc
