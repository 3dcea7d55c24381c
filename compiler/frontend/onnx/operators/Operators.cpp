#include "compiler/frontend/onnx/operators/Operators.h"

namespace nnc::frontend::onnx {

const Build *findOperator(StringRef name) {
  static const llvm::StringMap<Build> kAll = [] {
    llvm::StringMap<Build> all;
    for (auto *group :
         {activationOperators, arithmeticOperators, attentionOperators, controlOperators,
          lookupOperators, lossOperators, makingOperators, normOperators, productOperators,
          recurrentOperators, reductionOperators, samplingOperators, scatterOperators,
          sequenceOperators, shapeOperators, slicingOperators, windowOperators})
      for (auto &[name, build] : group())
        all[name] = std::move(build);
    return all;
  }();
  auto found = kAll.find(name);
  return found == kAll.end() ? nullptr : &found->second;
}

StringRef whyNot(StringRef name) {
  if (llvm::is_contained({"Compress", "NonMaxSuppression", "NonZero", "Unique"}, name))
    return "the shape of its result depends on data";
  if (name.contains_insensitive("quantize") || name.starts_with("QLinear") ||
      name.ends_with("Integer"))
    return "nnc does not read quantized graphs; import the float model, and give it a 'storage'";
  return "nnc does not have this operator";
}

bool keepsShape(StringRef name) {
  return llvm::is_contained({"Cast", "CastLike", "Identity", "Log", "Sqrt"}, name);
}

} // namespace nnc::frontend::onnx
