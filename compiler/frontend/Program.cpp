#include "compiler/frontend/Program.h"

#include "llvm/Support/xxhash.h"

namespace nnc::frontend {

nn::GlobalOp Program::hostTensor(nn::Role role, const Name &name, RankedTensorType type) {
  StringRef what = nn::stringifyRole(role);
  ArrayRef<int64_t> shape = type.getShape();
  if (llvm::any_of(shape, [](int64_t size) { return Size(size).isRagged(); }))
    throw ModelError(name.place,
                     "the {} '{}' has shape {}, but only the device knows how many rows 'compact' "
                     "keeps; use spread or segment_sum first",
                     what, name.text, describe(shape));
  if (hasBatch(shape.take_front(1)) && shape.front() != kBatch) {
    Shape split{kBatch, Size(shape.front()).exactlyOver(kBatch).value_or(1).dim()};
    llvm::append_range(split, shape.drop_front());
    throw ModelError(
        name.place,
        "the {} '{}' has shape {}, but a host's tensors have 'batch' rows; give it the shape {}",
        what, name.text, describe(shape), describe(split));
  }
  if (!shape.empty() && hasBatch(shape.drop_front()))
    throw ModelError(name.place, "the {} '{}' has shape {}, but the batch must be its first axis",
                     what, name.text, describe(shape));
  auto [firstType, firstPlace] =
      hostTensors.try_emplace({role, name.text}, type, name.place).first->second;
  if (firstType != type)
    throw ModelError(name.place, "two {}s are called '{}', and differ in shape or type; rename one",
                     what, name.text)
        .note(firstPlace, "the other is named here");
  return globals.get(locate(name.place), role, name.text, type);
}

nn::GlobalOp Program::parameter(const Name &name, ArrayRef<int64_t> shape,
                                const Initializer &initializer) {
  require(name.place, layers::checkShape(shape));
  if (llvm::any_of(shape, nn::isDynamic))
    throw ModelError(name.place, "the parameter '{}' would have shape {}, which depends on {}",
                     name.text, describe(shape), hasBatch(shape) ? "the batch" : "a run-time size");
  auto type = RankedTensorType::get(shape, Float32Type::get(module.getContext()));
  nn::GlobalOp global = globals.get(locate(name.place), nn::Role::Parameter, name.text, type);
  if (parameters.try_emplace(global, initializer).second)
    global.setDifferentiable(true);
  if (parameters.size() > kMaxParameters)
    throw ModelError(name.place, "the model has more than {} parameter tensors", kMaxParameters);
  return global;
}

nn::GlobalOp Program::storedConstant(Place place, RankedTensorType type, std::string values) {
  std::string shaped = formatText("{}{}", type, llvm::xxh3_64bits(values));
  std::string label = formatText("constant.{0:x-16}", llvm::xxh3_64bits(shaped));
  nn::GlobalOp global = globals.get(locate(place), nn::Role::Cache, label, type);
  initialValues[global] = std::move(values);
  return global;
}

void Program::spend(Place place, size_t work) {
  workDone += work;
  if (workDone > kMaxOperations * kWorkPerOperation)
    throw ModelError(place,
                     "the model is too large: with its blocks, repeats, lists and gradients "
                     "expanded, it has more than {} operations",
                     kMaxOperations);
}

} // namespace nnc::frontend
