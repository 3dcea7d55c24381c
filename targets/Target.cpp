#include "targets/Target.h"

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

} // namespace nnc
