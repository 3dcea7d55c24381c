#include "dialects/Device.h"

namespace nnc {
namespace {

constexpr StringLiteral kAttribute = "nnc.device";

void forEachField(auto &device, auto visit) {
  visit("threads", device.threads);
  visit("shared_bytes", device.sharedBytes);
  visit("buffer_bytes", device.bufferBytes);
  visit("bindings", device.bindings);
  visit("subgroup_size", device.subgroupSize);
  visit("shuffle_lanes", device.shuffleLanes);
  visit("vector_lanes", device.vectorLanes);
  visit("fragments", device.fragments);
  visit("fragment_stores", device.fragmentStores);
  visit("wide_products", device.wideProducts);
  visit("cooperative_size", device.cooperativeSize);
  visit("cooperative_bfloat", device.cooperativeBfloat);
  visit("half_storage", device.halfStorage);
  visit("prefetch", device.prefetch);
  visit("async_copies", device.asyncCopies);
  visit("keeps_loops", device.keepsLoops);
  visit("units", device.units);
  visit("shared_bytes_per_unit", device.sharedBytesPerUnit);
  visit("registers", device.registers);
}

} // namespace

Device Device::of(Operation *op) {
  while (op && !op->hasAttr(kAttribute))
    op = op->getParentOp();
  Device device;
  if (auto fields = op ? op->getAttrOfType<DictionaryAttr>(kAttribute) : nullptr)
    forEachField(device, [&]<typename Field>(StringRef name, Field &field) {
      if (auto value = fields.getAs<IntegerAttr>(name))
        field = Field(value.getValue().getZExtValue());
    });
  return device;
}

void Device::attachTo(ModuleOp module) const {
  Builder builder(module.getContext());
  NamedAttrList fields;
  forEachField(*this, [&](StringRef name, int64_t field) {
    fields.set(name, builder.getI64IntegerAttr(field));
  });
  module->setAttr(kAttribute, fields.getDictionary(module.getContext()));
}

} // namespace nnc
