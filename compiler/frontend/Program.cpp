#include "compiler/frontend/Program.h"

namespace nnc::frontend {
namespace {

constexpr size_t kMaxParameters = 4096;
constexpr size_t kMaxWork = 1 << 24;

} // namespace

Location locate(MLIRContext &context, const llvm::SourceMgr &sources, Place place) {
  unsigned buffer = sources.FindBufferContainingLoc(place);
  if (buffer == 0)
    return UnknownLoc::get(&context);
  auto [line, column] = sources.getLineAndColumn(place, buffer);
  return FileLineColLoc::get(&context, sources.getMemoryBuffer(buffer)->getBufferIdentifier(), line,
                             column);
}

nn::GlobalOp Program::hostTensor(nn::Role role, const Name &name, RankedTensorType type) {
  StringRef what = nn::stringifyRole(role);
  if (type.getRank() > 0 && llvm::is_contained(type.getShape().drop_front(), kBatch))
    throw ModelError(name.place, "the {} '{}' has shape {}, but the batch must be its first axis",
                     what, name.text, describe(type.getShape()));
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
  checkShape(name.place, shape);
  if (llvm::is_contained(shape, kBatch))
    throw ModelError(name.place,
                     "the parameter '{}' would have shape {}, which depends on the batch",
                     name.text, describe(shape));
  auto type = RankedTensorType::get(shape, Float32Type::get(module.getContext()));
  nn::GlobalOp global = globals.get(locate(name.place), nn::Role::Parameter, name.text, type);
  if (parameters.try_emplace(global, initializer).second)
    global.setDifferentiable(true);
  if (parameters.size() > kMaxParameters)
    throw ModelError(name.place, "the model has more than {} parameter tensors", kMaxParameters);
  return global;
}

void Program::spend(Place place, size_t work) {
  workDone += work;
  if (workDone > kMaxWork)
    throw ModelError(place,
                     "the model is too large once its blocks, repeats and lists are expanded");
}

} // namespace nnc::frontend
