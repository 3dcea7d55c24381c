// Moves windows and loaded tiles from device to shared memory. Where the device cannot do that by
// itself, the runs pass through registers as they are.

#include "passes/schedule/Copies.h"
#include "passes/schedule/distribute/Runs.h"

#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

namespace nnc::distribution {
namespace {

/// Copies one run, or zeros where the condition of `from` fails.
using RunCopier = function_ref<void(const Pointer &from, const Pointer &to)>;

// The threads stand side by side as far as a panel is contiguous, and then one below the other.
void runsOfWindow(Registers &registers, Value window, const Matrix &to, RunCopier copy) {
  Positions &positions = registers.positions;
  Matrix from = registers.matrixOf(window);
  auto [rows, cols] = paddedExtent(registers.device, to.type);
  int64_t length = kCopyBytes / bytesOf(from.type.getElement());
  int64_t contiguous = std::gcd(from.type.getPanel() / length, registers.threads);
  int64_t down = std::gcd(rows, registers.threads / contiguous), across = registers.threads / down;
  Offset inPanel = positions.remainder(positions.thread(), contiguous);
  Offset rest = positions.quotient(positions.thread(), contiguous);
  Offset col = positions.sum(inPanel, positions.times(positions.quotient(rest, down), contiguous));
  Position first{positions.remainder(rest, down), positions.times(col, length)};
  for (int64_t left = 0; left < cols; left += across * length) {
    for (int64_t top = 0; top < rows; top += down) {
      Position at{positions.sum(first.row, {nullptr, top}),
                  positions.sum(first.col, {nullptr, left})};
      Value inside = positions.isBelow(at.col, cols);
      Pointer source = pointerInto(registers, from, at, inside);
      copy(source, pointerInto(registers, to, at, inside));
    }
  }
}

void runsOfLoad(Registers &registers, tile::LoadOp load, const Matrix &to, RunCopier copy) {
  Positions &positions = registers.positions;
  Geometry stored(tile::layoutOf(load.getType()), paddedExtent(registers.device, to.type),
                  registers.device);
  for (Slot slot : runsOf(stored, stored.run())) {
    Position at = positions.of(stored, slot);
    Pointer source = pointerOf(registers, load, slot);
    copy(source,
         pointerInto(registers, to, to.type.getSwizzled() ? positions.swizzled(to.type, at) : at,
                     positions.isWithin(at, stored.extent)));
  }
}

void copyInto(Registers &registers, Value source, const Matrix &to, Value enabled,
              size_t loadsInFlight) {
  ImplicitLocOpBuilder &b = registers.builder();
  Type element = to.type.getElement();
  auto andEnabled = [&](Value condition) -> Value {
    return condition && enabled ? arith::AndIOp::create(b, condition, enabled)
           : condition          ? condition
                                : enabled;
  };
  auto copy = [&](const Pointer &from, const Pointer &into) {
    if (registers.copiesAsync) {
      auto op = thread::CopyOp::create(
          b, from.memory, from.address.first, from.address.second, into.memory, into.address.first,
          into.address.second, element, from.condition == into.condition ? nullptr : from.condition,
          andEnabled(into.condition));
      // Windows read each line again, so they too gain from the first cache.
      auto load = source.getDefiningOp<tile::LoadOp>();
      op.setScattered(load ? !to.type.getSwizzled() || load.getStride() == 0
                           : to.type.getPanelStride() == 0);
      return;
    }
    Value run = thread::LoadOp::create(b, VectorType::get(kCopyBytes / bytesOf(element), element),
                                       from.memory, from.address.first, from.address.second,
                                       andEnabled(from.condition));
    registers.pendingRuns.emplace_back(run, into);
    if (registers.pendingRuns.size() >= loadsInFlight)
      storePendingRuns(registers);
  };
  if (auto load = source.getDefiningOp<tile::LoadOp>())
    runsOfLoad(registers, load, to, copy);
  else
    runsOfWindow(registers, source, to, copy);
}

} // namespace

void storePendingRuns(Registers &registers) {
  for (auto [run, pointer] : std::exchange(registers.pendingRuns, {}))
    thread::StoreOp::create(registers.builder(), run, pointer.memory, pointer.address.first,
                            pointer.address.second, pointer.condition);
}

void lowerCopy(Registers &registers, tile::ToSharedOp op) {
  constexpr size_t kLoadsInFlight = 8;
  llvm::SaveAndRestore others(registers.pendingRuns, {});
  copyInto(registers, op.getSource(), registers.matrixOf(op), nullptr, kLoadsInFlight);
  storePendingRuns(registers);
  registers.hasCopiesInFlight |= registers.copiesAsync;
}

void lowerAsyncCopy(Registers &registers, tile::AsyncCopyOp op) {
  copyInto(registers, op.getSource(), registers.matrixOf(op.getStage()),
           registers.get(op.getCondition()), SIZE_MAX);
}

} // namespace nnc::distribution
