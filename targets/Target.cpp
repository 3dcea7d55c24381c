#include "targets/Target.h"

#include "llvm/ADT/StringExtras.h"

namespace nnc {

const Variant *Target::findVariant(StringRef variantName) const {
  auto found = std::ranges::find(variants, variantName, &Variant::name);
  return found == variants.end() ? nullptr : &*found;
}

ArrayRef<Target> allTargets() {
  static const std::vector<Target> targets{};
  return targets;
}

const Target *findTarget(StringRef name) {
  const auto *found = std::ranges::find(allTargets(), name, &Target::name);
  return found == allTargets().end() ? nullptr : found;
}

std::string plainName(StringRef text) {
  constexpr size_t kLongest = 64;
  std::string name = text.empty() ? "_" : text.take_front(kLongest).str();
  std::ranges::replace_if(name, [](char c) { return !llvm::isAlnum(c); }, '_');
  return name;
}

} // namespace nnc
