#include "passes/schedule/Probe.h"

#include "passes/schedule/LayoutProbe.h"
#include "passes/schedule/MatrixProbe.h"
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
  auto result = thread::BufferOp::create(detached, b.getLoc(), "probe.result", "nnc/probe", 4, 0,
                                         nullptr, nullptr);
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

/// Whether stores round to even and overflow, both to an array of f16 and to one of words, for
/// which drivers convert with other instructions.
Number storesNearestHalves(ImplicitLocOpBuilder &b, Number one, Value buffer) {
  constexpr std::pair<double, double> kCases[] = {
      {1 + 0x3p-11, 1 + 0x1p-9}, {-1 - 0x1p-11, -1}, {0x3p-26, 0x1p-24}, {65520, HUGE_VAL}};
  Type half = b.getF16Type();
  Value shared = thread::SharedOp::create(b, b.getType<thread::SharedType>(), 8, half);
  Value first = one.bits().constant(0).value();
  Number passes = one == 1;
  for (auto [given, nearest] : kCases) {
    for (Value memory : {shared, buffer}) {
      Value wide =
          vector::BroadcastOp::create(b, VectorType::get(2, b.getF32Type()), (one * given).value());
      Value pair = narrowForStore(b, wide, half);
      thread::StoreOp::create(b, pair, memory, first, 0, nullptr);
      thread::BarrierOp::create(b);
      Value stored = thread::LoadOp::create(b, pair.getType(), memory, first, 0, nullptr);
      passes =
          passes & (Number(b, widenLoaded(b, vector::ExtractOp::create(b, stored, 0))) == nearest);
    }
  }
  return passes;
}

// The products of small activations, such as a new hash grid's, are subnormal in f16. A device that
// flushed them would never start to learn.
void buildHalfProbe(thread::KernelOp kernel, const Device &device) {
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
  Number passes = found == kTerms * kSmall * kSmall;
  if (device.roundsHalves)
    passes = passes & storesNearestHalves(b, count.toFloat(), kernel.getBody()->getArgument(0));
  thread::StoreOp::create(b, select(passes, count, 0).value(), kernel.getBody()->getArgument(0),
                          count.constant(0).value(), 0, nullptr);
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
  else if (device.hasCooperativeMatrices())
    buildMatrixProbe(addEntry(module), device);
  else if (device.packedHalves)
    buildHalfProbe(addEntry(module), device);
}

} // namespace nnc
