#include "passes/partition/SingleWorkgroup.h"

#include "passes/tiling/TuningOptions.h"
#include "passes/schedule/MatrixUnit.h"

#include <bit>
#include <thread>

namespace nnc::fusion {
namespace {

constexpr int64_t kLeastThreads = 32, kThreads = 128;
/// In instructions of one thread: about what the launches of a step cost.
constexpr int64_t kMostWork = 1024 * kThreads;
/// The work of a launch hides its own cost, and yet ends long before a driver's watchdog would
/// bite.
constexpr int64_t kWorkPerLaunch = 32 * kMostWork, kMostRuns = 256;

int64_t elementsOf(Value value, int64_t batch) {
  return staticSize(shapeOf(value)) * (hasBatch(shapeOf(value)) ? batch : 1);
}

/// The instructions that all threads together spend on `op`, roughly.
int64_t workOf(Operation *op, const Setting &setting) {
  if (isView(op) || isa<nn::ConstantOp>(op))
    return 0;
  int64_t most = 1;
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
    most = std::max(most, elementsOf(value, setting.batch));
  if (!isa<nn::MatmulOp, nn::ContractOp>(op))
    return most;

  // The matrices of a matmul have m k, k n and m n elements.
  auto size = [&](Value value) { return double(elementsOf(value, setting.batch)); };
  auto terms = int64_t(
      std::sqrt(size(op->getOperand(0)) * size(op->getOperand(1)) * size(op->getResult(0))));
  constexpr int64_t kTermsOnMatrixUnit = 16;
  Type element = nn::typeOf(op->getOperand(1)).getElementType();
  bool byThreads =
      matrixUnitFor(setting.device, element, op->hasAttr("tf32")) == tile::LayoutKind::Threads;
  return most + (byThreads ? terms : terms / kTermsOnMatrixUnit);
}

/// One multiprocessor that runs one workgroup, so that each sum has a single part.
Device forOneWorkgroup(Device device, int64_t work) {
  // Fewer threads meet sooner at a barrier, but subgroups of an unknown size must be full.
  int64_t least = device.subgroupSize ? std::max(device.subgroupSize, kLeastThreads) : kThreads;
  auto wanted = int64_t(std::bit_ceil(uint64_t(ceilDiv(2 * work * kThreads, kMostWork))));
  device.threads = std::min({device.threads, std::max(wanted, least), kThreads});
  device.multiprocessors = 1;
  device.sharedBytesPerMultiprocessor = 0;
  device.prefetch = false;
  return device;
}

DictionaryAttr scratchBytes(ModuleOp module, int64_t batch) {
  DenseSet<StringRef> withTensors;
  for (nn::GlobalOp global : module.getOps<nn::GlobalOp>())
    withTensors.insert(global.getBuffer().value());
  Builder b(module);
  NamedAttrList tiling;
  for (thread::BufferOp buffer : module.getOps<thread::BufferOp>())
    if (!withTensors.contains(buffer.getSymName()))
      tiling.set(buffer.getSymName(), b.getI64IntegerAttr(int64_t(buffer.getBytes()) +
                                                         int64_t(buffer.getBytesPerRow()) * batch));
  return b.getDictionaryAttr(tiling);
}

} // namespace

std::optional<LoneProgram> fuseAlone(nn::EntryOp entry, const Setting &setting, Buffers &buffers,
                                     Footprints &footprints) {
  // A CPU's launches cost little, and a option's launches are timed against the default's loop.
  if (setting.device.hasCheapLaunches() || TuningOption::of(entry).subject != TuningOption::Nothing)
    return std::nullopt;
  int64_t work = 1;
  for (Operation &op : *entry.getBody())
    if (work += workOf(&op, setting); work > kMostWork)
      return std::nullopt;

  // An entry that does not fit is reported when it is fused for the whole device.
  ScopedDiagnosticHandler quiet(entry.getContext(),
                                [caller = std::this_thread::get_id()](Diagnostic &) {
                                  return success(std::this_thread::get_id() == caller);
                                });
  Setting alone{forOneWorkgroup(setting.device, work), setting.globals, setting.batch};
  FailureOr<std::vector<Launch>> launches = fuseEntry(entry, alone, buffers, footprints);
  if (failed(launches) || launches->empty())
    return std::nullopt;

  auto runs = int64_t(std::bit_floor(uint64_t(std::min(kWorkPerLaunch / work, kMostRuns))));
  return LoneProgram{
      std::move(*launches),
      thread::LoopAttr::get(entry.getContext(), setting.batch, runs,
                            scratchBytes(entry->getParentOfType<ModuleOp>(), setting.batch))};
}

} // namespace nnc::fusion
