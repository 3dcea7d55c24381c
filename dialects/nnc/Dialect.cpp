#include "dialects/nnc/Dialect.h"

#include "dialects/nn/Ops.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

namespace nnc {

// A context holds few devices, so a few fields tell them apart well enough.
static llvm::hash_code hash_value(const Device &device) { // NOLINT(readability-identifier-naming)
  return llvm::hash_combine(device.threads, device.sharedBytes, device.multiprocessors,
                            device.matrixUnits.size());
}

} // namespace nnc

#include "dialects/nnc/Dialect.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/nnc/Attrs.cpp.inc"

namespace nnc {
namespace {

bool isAtLeast(Attribute value, int64_t least) {
  auto number = dyn_cast<IntegerAttr>(value);
  return number && number.getType().isSignlessInteger(64) && number.getInt() >= least;
}

bool isPrecision(Attribute value) {
  auto name = dyn_cast<StringAttr>(value);
  return name && llvm::is_contained({"f32", "tf32", "f16", "bf16"}, name.getValue());
}

bool holdsCounts(Attribute value) {
  auto counts = dyn_cast<DictionaryAttr>(value);
  return counts &&
         llvm::all_of(counts, [](NamedAttribute each) { return isAtLeast(each.getValue(), 1); });
}

bool holdsStrings(Attribute value) {
  auto items = dyn_cast<ArrayAttr>(value);
  return items && llvm::all_of(items, llvm::IsaPred<StringAttr>);
}

} // namespace

void NncDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/nnc/Attrs.cpp.inc"
      >();
}

LogicalResult NncDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  auto expect = [&](bool holds, StringRef rule) -> LogicalResult {
    if (holds)
      return success();
    return op->emitError() << "'" << name << "' must be " << rule;
  };
  bool onModule = isa<ModuleOp>(op);
  if (name == attr::Exact::kName)
    return expect((isa<math::FmaOp>(op) || op->getName().getStringRef() == "nn.contract") &&
                      isa<UnitAttr>(value),
                  "a flag on a math.fma or an nn.contract");
  if (name == attr::Slope::kName)
    return expect(op->getName().stripDialect() == "map" && isa<UnitAttr>(value), "a flag on a map");
  if (name == attr::PipelineStages::kName)
    return expect(isa<scf::ForOp>(op) && isAtLeast(value, 2), "an i64 of at least 2 on an scf.for");
  if (name == attr::Recurrence::kName)
    return expect(isa<scf::ForOp>(op) && isa<UnitAttr>(value), "a flag on an scf.for");
  if (name == attr::OutlastsTrip::kName)
    return expect(isa<scf::ForOp>(op->getParentOp()) && isa<UnitAttr>(value),
                  "a flag on an op of a loop");
  if (name == attr::HoldsMatrix::kName)
    return expect(attr::Recurrence::of(op->getParentOp()) && isa<UnitAttr>(value),
                  "a flag on an op of a recurrence");
  if (name == attr::Device::kName)
    return expect(isa<ModuleOp, nn::EntryOp>(op) && isa<DeviceAttr>(value),
                  "a #nnc.device on a module or an nn.entry");
  if (name == attr::Batch::kName)
    return expect(onModule && isAtLeast(value, 1), "a positive i64 on a module");
  if (name == attr::MaxBatch::kName || name == attr::CoupledLine::kName ||
      name == attr::TilingSample::kName)
    return expect(onModule && isAtLeast(value, 0), "an i64 that is not negative on a module");
  if (name == attr::Ema::kName)
    return expect(onModule && isa<FloatAttr>(value), "a float on a module");
  if (name == attr::Precision::kName)
    return expect(onModule && isPrecision(value), R"("f32", "tf32", "f16" or "bf16" on a module)");
  if (name == attr::ChunkPasses::kName)
    return expect(onModule && holdsCounts(value), "a dictionary of positive i64 on a module");
  if (name == attr::RankWeights::kName)
    return expect(onModule && holdsStrings(value), "a list of strings on a module");
  if (name == attr::Bound::kName) {
    auto pair = dyn_cast<DenseI64ArrayAttr>(value);
    return expect(isa_and_present<nn::NnDialect>(op->getDialect()) && pair && pair.size() == 2,
                  "an array of two i64 on an op of nn");
  }
  return op->emitError() << "there is no attribute '" << name << "'";
}

} // namespace nnc
