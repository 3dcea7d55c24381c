// WGSL lets a compiler assume that there is no infinity or NaN. Those tried keep them in
// comparisons, selects and stores, and `fenceProducts` sees to arithmetic. The text has no `enable`
// line, since compilers disagree on which they want.

#include "targets/webgpu/WebGpu.h"

#include "targets/source/Printer.h"
#include "targets/source/Wgsl.h"
#include "targets/webgpu/Memory.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/FormatVariadic.h"

namespace nnc {
namespace {

using source::Expr;

// WGSL's own conversion may truncate, and never overflow, so it is given only what it can keep.
// Adding 1.5 * 2^13 times a number's leading bit rounds it to 11 bits; `min` keeps that sum apart
// from the difference after it.
constexpr StringLiteral kRoundToHalf = R"(fn round_to_half(x: f32) -> f32 {
  let lead = bitcast<f32>(clamp(bitcast<u32>(x) & 0x7f800000u, 0x38800000u, 0x47800000u));
  let raised = bitcast<f32>(min(bitcast<u32>(fma(lead, 12288.0f, x)), 0xfffffffeu));
  let rounded = fma(lead, -12288.0f, raised);
  let infinite = bitcast<f32>((bitcast<u32>(x) | 0x7f800000u) & 0xff800000u);
  return select(rounded, infinite, abs(rounded) > 65504.0f);
})";

constexpr StringLiteral kMakeUniform = R"(var<workgroup> uniform_word: u32;
fn make_uniform(word: u32, thread_id: u32) -> u32 {
  if (thread_id == 0u) { uniform_word = word; }
  return workgroupUniformLoad(&uniform_word);
})";
/// WebGPU rounds the size of each shared variable up to this.
constexpr int64_t kUniformWordBytes = 16;

/// How a thread learns its number.
struct Numbering {
  StringRef directives, parameters, number;
};

constexpr Numbering kByInvocation{.parameters =
                                      "    @builtin(local_invocation_index) invocation: u32,\n",
                                  .number = "invocation"};

/// WGSL neither fixes a subgroup's size nor says which invocations form one. Every thread comes to
/// every shuffle, which its analysis cannot see where a loop's bound was loaded.
constexpr Numbering kBySubgroup{.directives = "diagnostic(off, subgroup_uniformity);\n",
                                .parameters = "    @builtin(subgroup_id) subgroup: u32,\n"
                                              "    @builtin(subgroup_size) lanes: u32,\n"
                                              "    @builtin(subgroup_invocation_id) lane: u32,\n",
                                .number = "subgroup * lanes + lane"};

// Remainders by one divisor share its reciprocal, whose quotient is at most 3 too low.
constexpr StringLiteral kRemainder = R"(fn remainder(x: u32, divisor: u32) -> u32 {
  let inverse = 0xffffffffu / divisor;
  let quotient = (x >> 16u) * (inverse >> 16u) + (((x >> 16u) * (inverse & 0xffffu)) >> 16u) +
      (((x & 0xffffu) * (inverse >> 16u)) >> 16u);
  let rough = x - quotient * divisor;
  let rest = min(rough, rough - 2u * divisor);
  return min(rest, rest - divisor);
})";

const source::Spellings kSpellings = [] {
  source::Spellings spellings = source::wgslSpellings();
  spellings.remainder = {"remainder($0, $1)", kRemainder};
  return spellings;
}();

const source::Spellings kSpellingsWithHalf = [] {
  source::Spellings spellings = kSpellings;
  spellings.roundToHalf = {"round_to_half($0)", kRoundToHalf};
  return spellings;
}();

class Wgsl : public source::Language {
public:
  Wgsl(thread::KernelOp kernel, const Device &device)
      : Language(device.halfStorage ? kSpellingsWithHalf : kSpellings), kernel(kernel),
        memory(*this, kernel, device.halfStorage), roundsHalves(device.roundsHalves) {}

  source::Lanes load(const source::Access &access) override { return memory.load(access); }
  void store(const source::Access &access, ArrayRef<Expr> lanes) override {
    // Only a value that stays in a register needs the formula, as a driver may skip its conversion.
    auto unrounded = [&](Expr lane) {
      bool rounds = roundsHalves && access.element.isF16() && lane->spelling.helper == kRoundToHalf;
      return rounds ? lane->operands[0] : lane;
    };
    memory.store(access, llvm::map_to_vector(lanes, unrounded));
  }
  std::pair<std::string, Expr> atomic(thread::AtomicKind kind,
                                      const source::Access &access) override {
    return memory.atomic(kind, access);
  }
  Expr launchConstant(int64_t position) override { return memory.launchConstant(position); }

  source::Lanes packedMultiplyAdd(ArrayRef<source::Lanes> operands) override {
    Expr pair = code.pure(kPair, "fma($0, $1, $2)",
                          llvm::map_to_vector(operands, [&](auto &lanes) { return pack(lanes); }));
    // Printed where they are used, the sums would come one after another, behind all the loads.
    pair->pinned = true;
    return {code.pure("f32", kLow, pair), code.pure("f32", kHigh, pair)};
  }

  Expr uniform(Value value, Expr printed) override {
    if (looksUniform(value))
      return printed;
    hasUniformWord = true;
    bool isTruth = value.getType().isInteger(1);
    return code.read(
        typeOf(value.getType()),
        {isTruth ? "make_uniform(u32($0), $1) != 0u" : "make_uniform($0, $1)", kMakeUniform},
        {printed, code.atom(source::kThreadId)});
  }

  std::string file(StringRef symbol, const source::Code::Text &text) override {
    bool shuffles =
        kernel.walk([](thread::ShuffleOp) { return WalkResult::interrupt(); }).wasInterrupted();
    const Numbering &threads = shuffles ? kBySubgroup : kByInvocation;
    return llvm::formatv("{0}{1}\n{2}@compute @workgroup_size({3})\n"
                         "fn {4}(\n"
                         "{5}"
                         "    @builtin(workgroup_id) group: vec3<u32>,\n"
                         "    @builtin(num_workgroups) groups: vec3<u32>) {{\n"
                         "  let {6} = {7};\n"
                         "  let {8} = group.x;\n"
                         "  let {9} = groups.x;\n"
                         "\n{10}}\n",
                         threads.directives, memory.declarations, text.helpers, kernel.getThreads(),
                         symbol, threads.parameters, source::kThreadId, threads.number,
                         source::kGroupId, source::kGroupCount, text.body);
  }

  int64_t sharedBytes() const override {
    return memory.sharedBytes + (hasUniformWord ? kUniformWordBytes : 0);
  }

private:
  static constexpr const char *kPair = "vec2<f16>", *kLow = "f32($0.x)", *kHigh = "f32($0.y)";

  /// Lanes hold an f16 as an f32. Where they were widened from WGSL's f16, this undoes that.
  Expr pack(ArrayRef<Expr> lanes) {
    if (lanes[0]->spelling.pattern == kLow && lanes[1]->spelling.pattern == kHigh &&
        lanes[0]->operands == lanes[1]->operands)
      return lanes[0]->operands[0];
    auto narrow = [&](Expr lane) {
      bool isWidened = lane->spelling.pattern == spellings.toReal.pattern;
      return isWidened ? lane->operands[0] : code.pure("f16", "f16($0)", lane);
    };
    return code.pure(kPair, "vec2<f16>($0, $1)", {narrow(lanes[0]), narrow(lanes[1])});
  }

  /// Whether WGSL's own analysis can tell that a value is the same in all threads.
  bool looksUniform(Value value) {
    if (auto known = verdicts.find(value); known != verdicts.end())
      return known->second;
    bool verdict = false;
    if (Operation *op = value.getDefiningOp()) {
      verdict = !isa<thread::IdOp, thread::ShuffleOp, thread::SharedOp>(op) &&
                op->getNumRegions() == 0 &&
                llvm::all_of(op->getOperands(), [&](Value from) { return looksUniform(from); });
    } else if (isa<thread::BufferType>(value.getType())) {
      verdict = !kernel.getWritable()[cast<BlockArgument>(value).getArgNumber()];
    } else if (scf::ForOp loop = scf::getForInductionVarOwner(value)) {
      verdict = source::holdsBarrier(loop);
    }
    return verdicts[value] = verdict;
  }

  thread::KernelOp kernel;
  webgpu::Memory memory;
  bool roundsHalves;
  DenseMap<Value, bool> verdicts;
  bool hasUniformWord = false;
};

constexpr int64_t KiB = 1024;

/// WebGPU's default limits, but for its 256 threads, whose tiles outgrow this little memory.
constexpr Device kBaseline{.threads = 128, .sharedBytes = 16 * KiB - kUniformWordBytes};

/// What Metal and Direct3D 12 allow.
constexpr Device kShared32 = [] {
  Device device = kBaseline;
  device.threads = 256;
  device.sharedBytes = 32 * KiB - kUniformWordBytes;
  return device;
}();

/// What NVIDIA's drivers allow through Vulkan, and the size and bandwidth on the data sheet of an
/// H100 SXM. Few rows of a tile lie in more than 16 threads, and lavapipe's subgroups can be that
/// wide.
constexpr Device kSubgroup16 = [] {
  Device device = kShared32;
  device.sharedBytes = 48 * KiB - kUniformWordBytes;
  device.threads = 1024;
  device.shuffleLanes = 16;
  device.multiprocessors = 132;
  device.sharedBytesPerMultiprocessor = 60 * KiB;
  device.registers = 255;
  device.gigabytesPerSecond = 3350;
  device.keepsLoops = true;
  device.roundsHalves = true;
  return device;
}();

/// The same subgroups within the memory of Metal and Direct3D 12, and the registers of Apple's
/// GPUs. Its size is that of an RX 6900 XT.
constexpr Device kSmallSubgroup16 = [] {
  Device device = kShared32;
  device.shuffleLanes = kSubgroup16.shuffleLanes;
  device.multiprocessors = 80;
  device.gigabytesPerSecond = 512;
  return device;
}();

llvm::json::Object requirementsOf(const Device &device) {
  llvm::json::Object requirements;
  if (device.halfStorage)
    requirements["shader_f16"] = true;
  if (device.packedHalves)
    requirements["probe"] = true;
  if (device.shuffleLanes)
    requirements["min_subgroup_size"] = device.shuffleLanes;
  return requirements;
}

Variant wideVariant(std::string name, const Device &device) {
  return {std::move(name), device, requirementsOf(device), {"f32", "tf32", "bf16"}};
}

Variant halfVariant(std::string name, Device device) {
  device.halfStorage = device.packedHalves = true;
  return {std::move(name), device, requirementsOf(device), {"f16"}};
}

FailureOr<KernelCode> emit(thread::KernelOp kernel, const Variant &variant, CodeForm) {
  Wgsl language(kernel, variant.device);
  return source::printKernel(kernel, language);
}

} // namespace

Target webGpuTarget() {
  return {.name = "webgpu",
          .api = "webgpu",
          .extension = "wgsl",
          .variants = {halfVariant("half_subgroup16", kSubgroup16),
                       halfVariant("half32_subgroup16", kSmallSubgroup16),
                       halfVariant("half32", kShared32),
                       wideVariant("subgroup16", kSubgroup16),
                       wideVariant("shared32_subgroup16", kSmallSubgroup16),
                       wideVariant("shared32", kShared32),
                       {"baseline", kBaseline}},
          .emit = emit};
}

} // namespace nnc
