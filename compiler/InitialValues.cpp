#include "compiler/InitialValues.h"

#include "compiler/linkable/include/tables.h"

#include "compiler/linkable/include/weights.h"
#include "passes/graph/Averages.h"

namespace nnc {

LogicalResult InitialValues::add(const Model &model, ModuleOp module) {
  for (nn::GlobalOp global : module.getOps<nn::GlobalOp>()) {
    auto values = model.importedValues.find({global.getRole(), global.getLabel().str()});
    if (values == model.importedValues.end() || offsetOf(global))
      continue;
    if (!global.getStorage())
      append(global.getRole(), global.getLabel(), values->second);
    else if (failed(addStored(global, values->second)))
      return failure();
  }
  return success();
}

std::optional<int64_t> InitialValues::offsetOf(nn::GlobalOp global) const {
  std::optional<StringRef> average = averageOf(global);
  auto found = offsets.find({average ? nn::Role::Parameter : global.getRole(),
                             average.value_or(global.getLabel()).str()});
  return found == offsets.end() ? std::nullopt : std::optional(found->second);
}

// By the code that hosts convert with.
LogicalResult InitialValues::addStored(nn::GlobalOp parameter, StringRef floats) {
  RankedTensorType type = parameter.getTensorType();
  std::string stored = parameter.getStorage()->str();
  bool hasScales = parameter.getHostShape().has_value();
  auto count = int64_t(floats.size() / sizeof(float));
  nnc_table_storage storage{.type = stored.c_str(), .rank = 1, .shape = &count};
  nnc_table_tensor tensor{.type = hasScales ? "u8" : stored.c_str(),
                          .rank = 1,
                          .shape = &count,
                          .storage = hasScales ? &storage : nullptr};
  std::string elements(type.getNumElements() * bytesOf(type.getElementType()), '\0');
  std::string scales(hasScales ? type.getDimSize(0) * sizeof(float) : 0, '\0');
  if (!nnc_table_store_weights(&tensor, reinterpret_cast<const float *>(floats.data()),
                               elements.data(), scales.data()))
    return emitError(parameter.getLoc())
           << "'" << parameter.getLabel() << "' holds a number that " << stored << " cannot";
  append(nn::Role::Parameter, parameter.getLabel(), elements);
  if (hasScales)
    append(nn::Role::Parameter, parameter.getLabel() + ".scale", scales);
  return success();
}

void InitialValues::append(nn::Role role, const Twine &label, StringRef elements) {
  constexpr int64_t kAlignment = 16;
  offsets[{role, label.str()}] = std::ssize(bytes);
  bytes += elements;
  bytes.resize(roundUp(std::ssize(bytes), kAlignment));
}

} // namespace nnc
