#include "targets/opencl/OpenCl.h"

#include "passes/thread/Passes.h"
#include "passes/thread/ScalarCode.h"
#include "targets/source/Pointers.h"
#include "targets/source/Printer.h"
#include "targets/source/Scalars.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace nnc {
namespace {

using llvm::formatv;
using source::Access;
using source::Expr;
using source::Lanes;
using source::Pointers;

constexpr StringLiteral kRoundToHalf = R"(float round_to_half(float x) {
  ushort bits;
  vstore_half_rte(x, 0, (half *)&bits);
  return vload_half(0, (const half *)&bits);
})";

/// For 2, 4 and 8 halves: the words that hold them, and the function that makes floats of those.
constexpr std::array<const char *, 3> kWordsOfHalves[] = {
    {"uint", "widen2($0)", "float2 widen2(uint w) { return vload_half2(0, (const half *)&w); }"},
    {"uint2", "widen4($0)", "float4 widen4(uint2 w) { return vload_half4(0, (const half *)&w); }"},
    {"uint4", "widen8($0)", "float8 widen8(uint4 w) { return vload_half8(0, (const half *)&w); }"}};

constexpr const char *kEnableHalves = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
constexpr const char *kWiden = "(float)($0)";

const source::Spellings kSpellings{
    .real = "float",
    .word = "uint",
    .signedWord = "int",
    .truth = "bool",
    .declarations = {.constant = "{0} {1} = {2};",
                     .variable = "{0} {1} = {2};",
                     .guarded = "{0} {1} = {3} ? {2} : ({0})0;"},
    .loop = "for (uint $0 = $1; $0 < $2; $0 += $3)",
    .signedLoop = "for (uint $0 = $1; (int)$0 < $2; $0 += $3)",
    .unroll = "#pragma unroll {0}",
    .barrier = "barrier(CLK_LOCAL_MEM_FENCE);",
    .infinity = "INFINITY",
    .nan = "NAN",
    .select = "$0 ? $1 : $2",
    .toReal = "(float)$0",
    .toWord = "(uint)$0",
    .toSignedWord = "(int)$0",
    .realFromBits = "as_float($0)",
    .bitsOfReal = "as_uint($0)",
    .roundToHalf = {"round_to_half($0)", kRoundToHalf},
    .isNan = "isnan($0)",
    .abs = "fabs($0)",
    .copySign = "copysign($0, $1)",
    .minNumber = "fmin($0, $1)",
    .maxNumber = "fmax($0, $1)",
    .roundEven = "rint($0)",
    .exp2 = {"native_exp2($0)"},
    .log2 = {"native_log2($0)"},
    .rsqrt = {"native_rsqrt($0)"},
    // `fma` is a slow library call on a device without the instruction.
    .multiplyAdd = "$0 * $1 + $2",
    .exactMultiplyAdd = "fma($0, $1, $2)",
};

class OpenClC : public source::Language {
public:
  explicit OpenClC(thread::KernelOp kernel)
      : Language(kSpellings), kernel(kernel),
        pointers(kernel, code, {"__global", "__global const", "__local"}) {
    kernel.walk([&](Operation *op) { packsHalves |= isPackedMultiplyAdd(op); });
  }

  Lanes load(const Access &access) override {
    bool isHalf = access.element.isF16();
    StringRef type = typeOf(access.element);
    if (isHalf && packsHalves && access.lanes > 1)
      return loadHalves(access);
    if (access.lanes == 1) {
      std::string pattern =
          isHalf ? "vload_half($0, " + pointers.start(access) + ")" : place(access);
      return {code.read(type, pattern, index(access), access.condition)};
    }
    Expr vector =
        isHalf ? loadAsWords(access)
               : code.read(vectorType(access), place(access), index(access), access.condition);
    // C would promote a narrow lane to a signed type.
    StringRef widen = !isHalf && bytesOf(access.element) < 4 ? "(uint)" : "";
    return llvm::map_to_vector<4>(llvm::seq(access.lanes), [&](int64_t lane) {
      return code.part(formatv("{0}$0.s{1}", widen, lane).str(), vector);
    });
  }

  void store(const Access &access, ArrayRef<Expr> lanes) override {
    bool isHalf = access.element.isF16();
    // A store of halves does its own rounding.
    auto parts = llvm::map_to_vector(lanes, [&](Expr lane) {
      return isHalf && lane->spelling.helper == kRoundToHalf ? lane->operands[0] : lane;
    });
    Expr value = parts.front();
    if (access.lanes > 1)
      value = code.construct(vectorType(access), "(" + vectorType(access) + ")", parts);
    std::string pattern =
        !isHalf ? place(access) + " = $1;"
        : access.lanes == 1
            ? "vstore_half_rte($1, $0, " + pointers.start(access) + ");"
            : formatv("vstorea_half{0}_rte($1, 0, {1} + $0);", access.lanes, pointers.start(access))
                  .str();
    code.statement(pattern, {index(access), value}, access.condition);
  }

  std::pair<std::string, Expr> atomic(thread::AtomicKind kind, const Access &access) override {
    return {"atomic_" + stringifyEnum(kind).str() + "(" + pointers.start(access) + " + $0, $1)",
            index(access)};
  }

  Expr launchConstant(int64_t position) override {
    return code.atom(formatv("word{0}", position).str());
  }

  Lanes packedMultiplyAdd(ArrayRef<Lanes> operands) override {
    Expr pair = code.pure("half2", kSpellings.multiplyAdd,
                          llvm::map_to_vector(operands, [&](auto &lanes) { return pack(lanes); }));
    // Printed where they are used, the sums would come one after another, behind all the loads.
    pair->pinned = true;
    return {widened(code.part("$0.s0", pair)), widened(code.part("$0.s1", pair))};
  }

  std::string file(StringRef symbol, const source::Code::Text &text) override {
    SmallVector<std::string> parameters;
    for (auto [space, name] : pointers.bindings())
      parameters.push_back(formatv("\n    {0} void *restrict {1}", space, name));
    for (int64_t position : llvm::seq(kernel.countLaunchConstants()))
      parameters.push_back(formatv("\n    uint word{0}", position));
    return formatv("{0}__kernel __attribute__((reqd_work_group_size({1}, 1, 1)))\n"
                   "void {2}({3}) {{\n{4}"
                   "  uint {5} = get_local_id(0), {6} = get_group_id(0), {7} = get_num_groups(0);\n"
                   "\n{8}}\n",
                   (packsHalves ? kEnableHalves : "") + text.helpers, kernel.getThreads(), symbol,
                   llvm::join(parameters, ","), pointers.declarations(), source::kThreadId,
                   source::kGroupId, source::kGroupCount, text.body);
  }

  int64_t sharedBytes() const override { return pointers.sharedBytes(); }

private:
  /// Lanes hold an f16 as an f32.
  Expr widened(Expr half) { return code.pure("float", kWiden, half); }

  Expr pack(ArrayRef<Expr> lanes) {
    auto narrow = [&](Expr lane) {
      return lane->spelling.pattern == kWiden ? lane->operands[0]
                                              : code.pure("half", "(half)$0", lane);
    };
    return code.pure("half2", "(half2)($0, $1)", {narrow(lanes[0]), narrow(lanes[1])});
  }

  // NVIDIA's compiler moves no `vload_half` from device memory ahead of other work.
  Expr loadAsWords(const Access &access) {
    auto [type, call, helper] = kWordsOfHalves[llvm::Log2_64(access.lanes) - 1];
    Expr words =
        code.read(type, "*" + pointers.pointerAt(access, type), index(access), access.condition);
    return code.pure(vectorType(access), {call, helper}, words);
  }

  Lanes loadHalves(const Access &access) {
    std::string type = formatv("half{0}", access.lanes);
    Expr vector =
        code.read(type, "*" + pointers.pointerAt(access, type), index(access), access.condition);
    return llvm::map_to_vector<4>(llvm::seq(access.lanes), [&](int64_t lane) {
      return widened(code.part(formatv("$0.s{0}", lane).str(), vector));
    });
  }

  static std::string vectorType(const Access &access) {
    return formatv("{0}{1}",
                   access.element.isF16() ? "float" : Pointers::storedType(access.element),
                   access.lanes);
  }

  /// Signed for a buffer, which has fewer than 2^31 elements. NVIDIA's compiler may take the 13 out
  /// of `row + 13 - column` and add it after widening the rest, which can be negative. Widened as
  /// unsigned, that is 2^32 elements too far. Local addresses have 32 bits, so they wrap back.
  Expr index(const Access &access) {
    bool isLocal = access.memory.getDefiningOp<thread::SharedOp>();
    return isLocal ? access.index : source::asSigned(*this, access.index);
  }

  /// The scalar or vector at the index `$0`.
  std::string place(const Access &access) {
    return access.lanes == 1 ? pointers.scalarAt(access)
                             : "*" + pointers.pointerAt(access, vectorType(access));
  }

  thread::KernelOp kernel;
  Pointers pointers;
  /// Only then is `half` more than a type to point at.
  bool packsHalves = false;
};

constexpr int64_t KiB = 1024;

/// The pointers that fit beside 32 launch constants in the 1 KiB of arguments that OpenCL 1.2
/// promises.
constexpr int64_t kBindings = 112;

/// The limits of NVIDIA's drivers, which keep a little of the 48 KiB, and the size and
/// bandwidth on the data sheet of an H100 SXM.
constexpr Device kLarge{.threads = 256,
                        .sharedBytes = 48 * KiB - 64,
                        .bufferBytes = int64_t{1} << 30,
                        .bindings = kBindings,
                        .halfStorage = true,
                        .multiprocessors = 132,
                        .sharedBytesPerMultiprocessor = 100 * KiB,
                        .registers = 255,
                        .gigabytesPerSecond = 3350};

/// The memory and the arguments that OpenCL 1.2 promises. It promises no number of threads, but
/// GPUs have these.
constexpr Device kBaseline{
    .threads = 128, .sharedBytes = 32 * KiB, .bindings = kBindings, .halfStorage = true};

/// What GPUs with `cl_khr_fp16` have in common.
constexpr Device kHalf32 = [] {
  Device device = kBaseline;
  device.threads = 256;
  device.packedHalves = true;
  return device;
}();

FailureOr<KernelCode> emit(thread::KernelOp kernel, const Variant &, CodeForm) {
  dispatchLoops(kernel);
  OpenClC language(kernel);
  return source::printKernel(kernel, language);
}

} // namespace

Target openClTarget() {
  return {.name = "opencl",
          .api = "opencl",
          .extension = "cl",
          .variants = {{"half32",
                        kHalf32,
                        llvm::json::Object{{"shader_f16", true}, {"probe", true}},
                        {"f16"}},
                       {"shared48", kLarge},
                       {"baseline", kBaseline}},
          .emit = emit};
}

} // namespace nnc
