#include "dialects/Device.h"

#include "dialects/nnc/Dialect.h"

#include <numeric>

namespace nnc {
namespace {

bool takes(const MatrixUnit &unit, Type element, bool tf32) {
  if (element.isF32())
    return unit.takes(NumberFormat::F32) || (tf32 && unit.takes(NumberFormat::TF32));
  return (element.isF16() && unit.takes(NumberFormat::F16)) ||
         (element.isBF16() && unit.takes(NumberFormat::BF16));
}

// Every matmul accumulates in f32, so no other unit is of use. The widest format needs least work.
const MatrixUnit *find(ArrayRef<MatrixUnit> units, Type element, bool tf32, bool byWarpgroup) {
  const MatrixUnit *found = nullptr;
  for (const MatrixUnit &unit : units)
    if ((unit.subgroups > 1) == byWarpgroup && unit.accumulator == NumberFormat::F32 &&
        takes(unit, element, tf32) && (!found || unit.operand > found->operand))
      found = &unit;
  return found;
}

} // namespace

const MatrixUnit *Device::subgroupUnitFor(Type element, bool tf32) const {
  return find(matrixUnits, element, tf32, false);
}

const MatrixUnit *Device::warpgroupUnitFor(Type element, bool tf32) const {
  return find(matrixUnits, element, tf32, true);
}

bool Device::chainsInRegisters() const {
  return llvm::any_of(matrixUnits, std::mem_fn(&MatrixUnit::holdsFragments));
}

bool Device::hasCooperativeMatrices() const {
  return llvm::any_of(matrixUnits, std::mem_fn(&MatrixUnit::isCooperative));
}

bool Device::multipliesFromShared() const {
  return llvm::any_of(matrixUnits, std::mem_fn(&MatrixUnit::readsShared));
}

int64_t Device::matrixBlock() const {
  int64_t side = 1;
  for (const MatrixUnit &unit : matrixUnits)
    side = std::lcm(std::lcm(side, unit.m / unit.subgroups), std::lcm(unit.n, unit.k));
  return side;
}

Device Device::of(Operation *op) {
  for (; op; op = op->getParentOp())
    if (DeviceAttr device = attr::Device::of(op))
      return device.getValue();
  return {};
}

void Device::attachTo(Operation *op) const {
  op->getContext()->loadDialect<NncDialect>();
  attr::Device::set(op, DeviceAttr::get(op->getContext(), *this));
}

} // namespace nnc
