#include "targets/metal/Msl.h"

#include "targets/source/Pointers.h"
#include "targets/source/Printer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace nnc::metal {
namespace {

using llvm::formatv;
using source::Access;
using source::Expr;
using source::Lanes;
using source::Pointers;

/// MSL has no longer vectors.
constexpr int64_t kMostLanes = 4;
constexpr const char *kLaneNames = "xyzw";
constexpr const char *kWiden = "float($0)";

// MSL's own functions on matrices write to their first argument, and so cannot stand in a formula.
constexpr StringLiteral kLoadMatrix = R"(template <typename Matrix, typename Pointer>
Matrix load_matrix(Pointer first, uint stride, bool transposed) {
  Matrix matrix;
  simdgroup_load(matrix, first, stride, ulong2(0), transposed);
  return matrix;
})";

constexpr StringLiteral kMultiplyMatrices = R"(template <typename Operand>
simdgroup_float8x8 multiply_matrices(Operand a, Operand b, simdgroup_float8x8 c) {
  simdgroup_float8x8 sum;
  simdgroup_multiply_accumulate(sum, a, b, c);
  return sum;
})";

constexpr StringLiteral kJoinMatrix = R"(template <typename Element>
simdgroup_matrix<Element, 8, 8> join_matrix(Element first, Element second) {
  simdgroup_matrix<Element, 8, 8> matrix;
  matrix.thread_elements()[0] = first;
  matrix.thread_elements()[1] = second;
  return matrix;
})";

const source::Spellings kSpellings{
    .real = "float",
    .word = "uint",
    .signedWord = "int",
    .truth = "bool",
    .declarations = {.constant = "{0} {1} = {2};",
                     .variable = "{0} {1} = {2};",
                     .guarded = "{0} {1} = {3} ? {2} : {0}(0);"},
    .loop = "for (uint $0 = $1; $0 < $2; $0 += $3)",
    .signedLoop = "for (uint $0 = $1; int($0) < $2; $0 += $3)",
    .barrier = "threadgroup_barrier(mem_flags::mem_threadgroup);",
    .shuffle = "simd_shuffle_xor($0, ushort($1))",
    .infinity = "INFINITY",
    .nan = "NAN",
    .select = "$0 ? $1 : $2",
    .toReal = "float($0)",
    .toWord = "uint($0)",
    .toSignedWord = "int($0)",
    .realFromBits = "as_type<float>($0)",
    .bitsOfReal = "as_type<uint>($0)",
    .halfFromBits = "float(as_type<half>(ushort($0)))",
    .roundToHalf = "float(half($0))",
    .isNan = "isnan($0)",
    .abs = "abs($0)",
    .copySign = "copysign($0, $1)",
    .minNumber = "fmin($0, $1)",
    .maxNumber = "fmax($0, $1)",
    .roundEven = "rint($0)",
    .exp2 = "exp2($0)",
    .log2 = "log2($0)",
    .rsqrt = "rsqrt($0)",
    .multiplyAdd = "fma($0, $1, $2)",
    .exactMultiplyAdd = "fma($0, $1, $2)",
    .both = "&&",
    .either = "||",
    .hasHexFloats = false,
};

class Msl : public source::Language, public source::Matrices {
public:
  explicit Msl(thread::KernelOp kernel)
      : Language(kSpellings), kernel(kernel),
        pointers(kernel, code, {"device", "const device", "threadgroup"}) {}

  Lanes load(const Access &access) override {
    Lanes lanes;
    for (const Access &piece : piecesOf(access)) {
      Expr loaded = code.read(typeMoved(piece), place(piece), piece.index, piece.condition);
      for (int64_t lane : llvm::seq(piece.lanes))
        lanes.push_back(widened(piece.lanes == 1 ? loaded : laneOf(loaded, lane), piece.element));
    }
    return lanes;
  }

  void store(const Access &access, ArrayRef<Expr> lanes) override {
    for (const Access &piece : piecesOf(access)) {
      auto parts = llvm::map_to_vector(lanes.take_front(piece.lanes),
                                       [&](Expr lane) { return narrowed(lane, piece.element); });
      lanes = lanes.drop_front(piece.lanes);
      std::string type = typeMoved(piece);
      Expr value = piece.lanes == 1 ? parts.front() : code.construct(type, type, parts);
      code.statement(place(piece) + " = $1;", {piece.index, value}, piece.condition);
    }
  }

  std::pair<std::string, Expr> atomic(thread::AtomicKind kind, const Access &access) override {
    return {"atomic_fetch_" + stringifyEnum(kind).str() + "_explicit(" +
                pointers.pointerAt(access, "atomic_uint") + ", $1, memory_order_relaxed)",
            access.index};
  }

  Expr launchConstant(int64_t position) override {
    return code.atom(formatv("words[{0}]", position).str());
  }

  Lanes packedMultiplyAdd(ArrayRef<Lanes> operands) override {
    Type half = Builder(kernel).getF16Type();
    auto pairs = llvm::map_to_vector(operands, [&](const Lanes &lanes) {
      Expr low = narrowed(lanes[0], half), high = narrowed(lanes[1], half);
      bool isWhole = low->spelling.pattern == "$0.x" && high->spelling.pattern == "$0.y" &&
                     low->operands == high->operands && low->operands[0]->type == "half2";
      return isWhole ? low->operands[0] : code.construct("half2", "half2", {low, high});
    });
    Expr sum = code.pure("half2", kSpellings.multiplyAdd, pairs);
    return {widened(laneOf(sum, 0), half), widened(laneOf(sum, 1), half)};
  }

  //===--- SIMD-group matrices ---===//

  Matrices *matrices() override { return this; }

  std::string matrixType(Type element) const override {
    return formatv("simdgroup_{0}8x8", Pointers::storedType(element));
  }

  Expr loadMatrix(const Access &first, int64_t stride, bool transposed) override {
    std::string type = matrixType(first.element);
    source::Spelling call = formatv("load_matrix<{0}>({1} + $0, {2}u, {3})", type,
                                    pointers.start(first), stride, transposed)
                                .str();
    call.helper = kLoadMatrix;
    return code.read(type, call, first.index);
  }

  void storeMatrix(const Access &first, int64_t stride, Expr matrix) override {
    code.statement(
        formatv("simdgroup_store($1, {0} + $0, {1}u);", pointers.start(first), stride).str(),
        {first.index, matrix});
  }

  Expr multiplyMatrices(Expr a, Expr b, Expr c) override {
    return code.read(c->type, {"multiply_matrices($0, $1, $2)", kMultiplyMatrices}, {a, b, c});
  }

  Expr joinMatrix(ArrayRef<Expr> share, Type element) override {
    return code.pure(matrixType(element), {"join_matrix($0, $1)", kJoinMatrix},
                     {narrowed(share[0], element), narrowed(share[1], element)});
  }

  Lanes splitMatrix(Expr matrix, Type element) override {
    matrix->pinned = true;
    auto held = [&](const char *pattern) {
      return widened(code.read(Pointers::storedType(element), pattern, matrix), element);
    };
    return {held("$0.thread_elements()[0]"), held("$0.thread_elements()[1]")};
  }

  //===--- The file ---===//

  std::string file(StringRef symbol, const source::Code::Text &text) override {
    SmallVector<std::string> parameters;
    for (auto [space, name] : pointers.bindings())
      parameters.push_back(
          formatv("{0} uchar *{1} [[buffer({2})]]", space, name, parameters.size()));
    if (kernel.countLaunchConstants() != 0)
      parameters.push_back(formatv("constant uint *words [[buffer({0})]]", parameters.size()));
    parameters.push_back(formatv("uint {0} [[threadgroup_position_in_grid]]", source::kGroupId));
    parameters.push_back(formatv("uint {0} [[threadgroups_per_grid]]", source::kGroupCount));
    std::string numbering;
    if (usesSubgroups()) {
      // Metal does not say which threads form a SIMD-group, so they are numbered by theirs.
      parameters.append(
          {formatv("uint {0} [[simdgroup_index_in_threadgroup]]", source::kSubgroupId),
           "uint lanes [[threads_per_simdgroup]]", "uint lane [[thread_index_in_simdgroup]]"});
      numbering =
          formatv("  uint {0} = {1} * lanes + lane;\n", source::kThreadId, source::kSubgroupId);
    } else {
      parameters.push_back(
          formatv("uint {0} [[thread_position_in_threadgroup]]", source::kThreadId));
    }
    return formatv("// Compile with fast math off.\n#include <metal_stdlib>\n"
                   "using namespace metal;\n\n{0}kernel void {1}(\n    {2}) {{\n{3}{4}\n{5}}\n",
                   text.helpers, symbol, llvm::join(parameters, ",\n    "), pointers.declarations(),
                   numbering, text.body);
  }

  int64_t sharedBytes() const override { return pointers.sharedBytes(); }

private:
  bool usesSubgroups() {
    auto stopAtOne = [](Operation *op) {
      return isa<thread::ShuffleOp, thread::SubgroupOp>(op) ? WalkResult::interrupt()
                                                            : WalkResult::advance();
    };
    return kernel.walk(stopAtOne).wasInterrupted();
  }

  static SmallVector<Access, 2> piecesOf(const Access &access) {
    SmallVector<Access, 2> pieces(ceilDiv(access.lanes, kMostLanes), access);
    for (auto [number, piece] : llvm::enumerate(pieces)) {
      piece.offset += int64_t(number) * kMostLanes;
      piece.lanes = std::min(access.lanes, kMostLanes);
    }
    return pieces;
  }

  static std::string typeMoved(const Access &access) {
    return Pointers::storedType(access.element).str() +
           (access.lanes == 1 ? "" : std::to_string(access.lanes));
  }

  std::string place(const Access &access) {
    return access.lanes == 1 ? pointers.scalarAt(access)
                             : "*" + pointers.pointerAt(access, typeMoved(access));
  }

  Expr laneOf(Expr vector, int64_t lane) {
    return code.part(std::string("$0.") + kLaneNames[lane], vector);
  }

  /// From the type in memory to that of a lane.
  Expr widened(Expr stored, Type element) {
    if (bytesOf(element) == 4)
      return stored;
    Expr lane = code.pure(typeOf(element), element.isF16() ? kWiden : "uint($0)", stored);
    storedForms[lane] = stored;
    return lane;
  }

  Expr narrowed(Expr lane, Type element) {
    if (bytesOf(element) == 4)
      return lane;
    if (Expr stored = storedForms.lookup(lane); stored && element.isF16())
      return stored;
    bool isRounding = lane->spelling.pattern == kSpellings.roundToHalf.pattern;
    StringRef type = Pointers::storedType(element);
    return code.pure(type, type.str() + "($0)", isRounding ? lane->operands[0] : lane);
  }

  thread::KernelOp kernel;
  Pointers pointers;
  DenseMap<Expr, Expr> storedForms;
};

} // namespace

FailureOr<KernelCode> printMsl(thread::KernelOp kernel) {
  Msl language(kernel);
  return source::printKernel(kernel, language);
}

} // namespace nnc::metal
