#include "targets/Target.h"

#include "dialects/Dialects.h"
#include "targets/cpu/Cpu.h"
#include "targets/cuda/Cuda.h"
#include "targets/metal/Metal.h"
#include "targets/opencl/OpenCl.h"
#include "targets/vulkan/Vulkan.h"
#include "targets/webgpu/WebGpu.h"

#include "llvm/ADT/StringExtras.h"

namespace nnc {

const Variant *Target::findVariant(StringRef variantName) const {
  auto found = std::ranges::find(variants, variantName, &Variant::name);
  return found == variants.end() ? nullptr : &*found;
}

LogicalResult Target::printCode(ModuleOp module, const Variant &variant, raw_ostream &out) const {
  for (auto kernel : module.getOps<thread::KernelOp>()) {
    FailureOr<KernelCode> code = emit(kernel, variant, CodeForm::Assembly);
    if (failed(code))
      return failure();
    out << code->bytes << "\n";
  }
  return success();
}

static std::vector<Target (*)()> &factories() {
  static std::vector<Target (*)()> list{vulkanTarget, cudaTarget,  openClTarget,
                                        webGpuTarget, metalTarget, cpuTarget};
  return list;
}

TargetRegistration::TargetRegistration(Target (*create)()) { factories().push_back(create); }

ArrayRef<Target> allTargets() {
  static const auto targets =
      llvm::map_to_vector<0>(factories(), [](auto create) { return create(); });
  return targets;
}

const Target *findTarget(StringRef name) {
  const auto *found =
      llvm::find_if(allTargets(), [&](const Target &target) { return target.name == name; });
  return found == allTargets().end() ? nullptr : found;
}

void registerAllDialects(DialectRegistry &registry) {
  nnc::registerDialects(registry);
  for (const Target &target : allTargets())
    if (target.registerDialects)
      target.registerDialects(registry);
}

std::string plainName(StringRef text) {
  constexpr size_t kLongest = 64;
  std::string name = text.empty() ? "_" : text.take_front(kLongest).str();
  std::ranges::replace_if(name, [](char c) { return !llvm::isAlnum(c); }, '_');
  return name;
}

} // namespace nnc
