// SPIRV-Cross translates the Vulkan target's SPIR-V. Where that declares a binding under several
// types, the MSL has one untyped argument, and a cast for each type.

#include "targets/metal/Metal.h"

#include "targets/vulkan/Spirv.h"

#include <spirv_cross/GLSL.std.450.h>
#include <spirv_cross/spirv_msl.hpp>

namespace nnc {
namespace {

constexpr int64_t KiB = 1024, MiB = 1024 * KiB;

/// What every Metal device offers, by Apple's feature set tables. A kernel's 31st buffer is kept
/// for its launch constants.
constexpr Device kBaseline{
    .threads = 128, .sharedBytes = 16 * KiB, .bufferBytes = 256 * MiB, .bindings = 30};

/// The limits of Apple's own GPUs from the M1 on. Their size is a guess at a middling one, and
/// their bandwidth what Apple states for an M1 Pro.
constexpr Device kSubgroup32 = [] {
  Device device = kBaseline;
  device.threads = 1024;
  device.sharedBytes = 32 * KiB;
  device.shuffleLanes = 32;
  device.halfStorage = true;
  device.gigabytesPerSecond = 200;
  return device;
}();

Variant subgroupVariant() {
  return {.name = "subgroup32",
          .device = kSubgroup32,
          .requirements = llvm::json::Object{{"min_subgroup_size", kSubgroup32.shuffleLanes}}};
}

Variant halfVariant() {
  Variant variant = subgroupVariant();
  variant.name = "half_subgroup32";
  variant.device.packedHalves = true;
  variant.requirements["probe"] = true;
  variant.precisions = {"f16"};
  return variant;
}

class MslTranslator final : public spirv_cross::CompilerMSL {
public:
  MslTranslator(ArrayRef<uint32_t> words, uint32_t bindings)
      : CompilerMSL(words.data(), words.size()) {
    msl_options.set_msl_version(2, 3);
    msl_options.enable_decoration_binding = true;
    // Kernels never copy an array, which is all that SPIRV-Cross's wrapper for them adds.
    msl_options.force_native_arrays = true;
    add_msl_resource_binding({.stage = spv::ExecutionModelGLCompute,
                              .desc_set = spirv_cross::kPushConstDescSet,
                              .binding = spirv_cross::kPushConstBinding,
                              .msl_buffer = bindings});
  }

  std::string symbol() const {
    return get_cleansed_entry_point_name(vulkan::kEntryPoint.str(), spv::ExecutionModelGLCompute);
  }

private:
  /// SPIRV-Cross prints a value where it is used, which is right only for arithmetic. In an arm of
  /// `?:` some lanes would miss a shuffle, and in a loop's condition a load would see later stores.
  void emit_instruction(const spirv_cross::Instruction &instruction) override {
    if (instruction.op == spv::OpLoad || instruction.op == spv::OpGroupNonUniformShuffleXor)
      forced_temporaries.insert(stream(instruction)[1]);
    CompilerMSL::emit_instruction(instruction);
  }

  /// `FMin` and `FMax` would become `fast::` functions, which promise nothing for infinities.
  void emit_glsl_op(uint32_t type, uint32_t id, uint32_t op, const uint32_t *operands,
                    uint32_t count) override {
    if (op == GLSLstd450FMin)
      op = GLSLstd450NMin;
    else if (op == GLSLstd450FMax)
      op = GLSLstd450NMax;
    CompilerMSL::emit_glsl_op(type, id, op, operands, count);
  }
};

FailureOr<KernelCode> emit(thread::KernelOp kernel, const Variant &variant, CodeForm) {
  FailureOr<vulkan::Shader> shader =
      vulkan::translateToSpirv(kernel, variant.device, vulkan::Reader::SpirvCross);
  if (failed(shader))
    return failure();
  try {
    MslTranslator translator(shader->words, kernel.getWritable().size());
    std::string heading =
        "// Kernel: " + plainName(kernel.getSymName()) + "\n// Compile with fast math off.\n";
    // The symbol is known only after the translation.
    std::string source = heading + translator.compile();
    return KernelCode{.bytes = std::move(source),
                      .symbol = translator.symbol(),
                      .sharedBytes = shader->sharedBytes};
  } catch (const spirv_cross::CompilerError &error) {
    return kernel.emitError() << "internal error: SPIRV-Cross: " << error.what();
  }
}

} // namespace

Target metalTarget() {
  return {.name = "metal",
          .api = "metal",
          .extension = "metal",
          .variants = {halfVariant(), subgroupVariant(), {.name = "baseline", .device = kBaseline}},
          .emit = emit,
          .registerDialects = vulkan::registerSpirvDialect};
}

} // namespace nnc
