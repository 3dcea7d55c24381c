#include "targets/function/Vectors.h"

#include "targets/source/Scalars.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace nnc::function {

using llvm::formatv;
using sample::lengthOf;
using source::Expr;

void VectorPrinter::repeat(int64_t count, function_ref<void(Expr)> body) {
  if (count == 1)
    body(code.word(0));
  if (count <= 1)
    return;
  Expr counter = code.atom(code.freshName("n"));
  code.block(spell.loop, {counter, code.word(0), code.word(count), code.word(1)},
             [&] { body(counter); });
}

Expr VectorPrinter::literal(double number) {
  return code.atom(source::realLiteral(float(number), spell.hasHexFloats));
}

namespace {

/// Of the inputs `$0` and `$1`. `all` spells a number in every lane. The bounds keep exponentials
/// finite, and lie where f16 has long rounded the result.
std::string formulaOf(StringRef kind, function_ref<std::string(StringRef)> all) {
  return llvm::StringSwitch<std::string>(kind)
      .Case("neg", "-$0")
      .Case("add", "$0 + $1")
      .Case("sub", "$0 - $1")
      .Case("mul", "$0 * $1")
      .Case("min", "min($0, $1)")
      .Case("max", "max($0, $1)")
      .Case("relu", formatv("max($0, {0})", all("0.0")).str())
      .Case("tanh", formatv("tanh(clamp($0, {0}, {1}))", all("-5.0"), all("5.0")).str())
      .Case("sigmoid", formatv("{0} / ({0} + exp(min(-$0, {1})))", all("1.0"), all("11.0")).str());
}

class Packed : public VectorPrinter {
public:
  Packed(source::Language &language, Memories &memories, const Language &forms)
      : VectorPrinter(language, memories), forms(forms), halves(*forms.halves) {}

  Expr load(sample::LoadVectorOp op) override {
    int64_t length = lengthOf(op), offset = int64_t(op.getOffset());
    auto at = [&](Expr index, int64_t more) {
      return memories.element(op.getMemory(), code.add(index, offset + more));
    };
    Expr vector = declare(length);
    repeat(length / 2, [&](Expr pair) {
      set(vector, pair, pairOf(at(code.shiftLeft(pair, 1), 0), at(code.shiftLeft(pair, 1), 1)));
    });
    if (length % 2)
      set(vector, code.word(length / 2), pairOf(at(code.word(length - 1), 0), literal(0)));
    return vector;
  }

  Expr splat(sample::SplatOp op) override {
    Expr number = literal(op.getValue().convertToDouble()), vector = declare(lengthOf(op));
    repeat(pairsIn(lengthOf(op)), [&](Expr pair) { set(vector, pair, pairOf(number, number)); });
    return vector;
  }

  Expr apply(sample::ApplyOp op, ArrayRef<Expr> inputs) override {
    std::string formula = formulaOf(op.getKind(), [&](StringRef number) -> std::string {
      return formatv("{0}({1}, {1})", halves.pair, number);
    });
    Expr vector = declare(lengthOf(op));
    repeat(pairsIn(lengthOf(op)), [&](Expr pair) {
      auto pairs = llvm::map_to_vector(inputs, [&](Expr input) { return get(input, pair); });
      set(vector, pair, code.pure(halves.pair, formula, pairs));
    });
    return vector;
  }

  // The sums of many outputs stay in registers, while a loop goes through the inputs. So only the
  // input is indexed at run time, and a row of the matrix is read in long loads.
  Expr multiply(sample::ProductOp op, Expr input) override {
    constexpr int64_t kSumsAtOnce = 32;
    int64_t depth = lengthOf(op.getInput()), pairs = pairsIn(lengthOf(op));
    Expr vector = declare(lengthOf(op));
    for (int64_t first = 0; first < pairs; first += kSumsAtOnce) {
      source::Lanes sums;
      while (std::ssize(sums) < std::min(kSumsAtOnce, pairs - first))
        sums.push_back(code.variable(halves.pair, pairOf(literal(0), literal(0))));
      auto withRows = [&](Expr pair, int64_t rows) {
        source::Lanes next = sums;
        for (int64_t row : llvm::seq(rows)) {
          Expr x = code.pure(halves.pair, row ? "$0.yy" : "$0.xx", get(input, pair));
          for (auto [column, sum] : llvm::enumerate(next))
            sum = code.pure(halves.pair, halves.multiplyAdd,
                            {x, weights(op, pair, row, 2 * (first + int64_t(column))), sum});
        }
        return next;
      };
      if (depth >= 4)
        repeat(depth / 2, [&](Expr pair) { code.assign(sums, withRows(pair, 2)); });
      else if (depth >= 2)
        sums = withRows(code.word(0), 2);
      if (depth % 2)
        sums = withRows(code.word(depth / 2), 1);
      for (auto [column, sum] : llvm::enumerate(sums))
        set(vector, code.word(first + column), sum);
    }
    return vector;
  }

  void store(sample::StoreVectorOp op, Expr vector, const std::string &array) override {
    auto put = [&](Expr pair, int64_t lane) {
      Expr half = code.part(lane ? "$0.y" : "$0.x", get(vector, pair));
      code.statement(array + " = $1;", {code.add(code.shiftLeft(pair, 1), lane),
                                        code.pure(spell.real, spell.toReal, half)});
    };
    int64_t length = lengthOf(op.getValue());
    repeat(length / 2, [&](Expr pair) {
      put(pair, 0);
      put(pair, 1);
    });
    if (length % 2)
      put(code.word(length / 2), 0);
  }

private:
  static int64_t pairsIn(int64_t length) { return (length + 1) / 2; }
  Expr pairOf(Expr x, Expr y) { return code.pure(halves.pair, halves.fromReals, {x, y}); }
  Expr get(Expr vector, Expr pair) { return code.pure(halves.pair, "$0[$1]", {vector, pair}); }
  void set(Expr vector, Expr pair, Expr value) {
    code.statement("$0[$1] = $2;", {vector, pair, value});
  }

  Expr declare(int64_t length) {
    std::string name = code.freshName("h");
    code.statement(
        formatv(/*Validate=*/false, forms.local, halves.pair, name, pairsIn(length)).str());
    return code.atom(name);
  }

  /// Two columns, in row 2 * `pair` + `row`.
  Expr weights(sample::ProductOp op, Expr pair, int64_t row, int64_t column) {
    auto down = int64_t(op.getDown()), across = int64_t(op.getAcross());
    int64_t start = int64_t(op.getOffset()) + row * down;
    auto times = [&](int64_t factor) {
      return pair->bits ? code.word(*pair->bits * factor)
                        : code.pure(spell.word, "$0 * $1", {pair, code.word(factor)});
    };
    if (Operation *global = memories.globalOf(op.getMemory());
        global && global->hasAttr(sample::kColumns)) {
      int64_t word = *sample::numberOn(global, sample::kOffset) + (start + column) / 2;
      return code.pure(halves.pair, halves.fromWord, memories.word(code.add(times(down), word)));
    }
    auto at = [&](int64_t n) {
      return n < lengthOf(op)
                 ? memories.element(op.getMemory(), code.add(times(2 * down), start + n * across))
                 : literal(0);
    };
    return pairOf(at(column), at(column + 1));
  }

  const Language &forms;
  const Halves &halves;
};

// Reading or writing single elements takes a vector out of the matrix unit's layout, which is slow.
class Cooperative : public VectorPrinter {
public:
  Cooperative(source::Language &language, Memories &memories, std::string weights,
              std::string matrices)
      : VectorPrinter(language, memories), weights(std::move(weights)),
        matrices(std::move(matrices)) {}

  Expr load(sample::LoadVectorOp op) override {
    auto global = dyn_cast_or_null<nn::GlobalOp>(memories.globalOf(op.getMemory()));
    if (global && global.getTensorType().getElementType().isF32() && op.getOffset() % 4 == 0) {
      Expr floats = declare(formatv("coopvecNV<float, {0}>", lengthOf(op)).str());
      int64_t bytes = 4 * (*sample::numberOn(global, sample::kOffset) + int64_t(op.getOffset()));
      code.statement("coopVecLoadNV($0, $1, $2);", {floats, code.atom(weights), code.word(bytes)});
      return define(op, typeOf(op) + "($0)", floats);
    }
    Expr vector = declare(typeOf(op));
    repeat(lengthOf(op), [&](Expr lane) {
      Expr x = memories.element(op.getMemory(), code.add(lane, int64_t(op.getOffset())));
      code.statement("$0[$1] = float16_t($2);", {vector, lane, x});
    });
    return vector;
  }

  Expr splat(sample::SplatOp op) override {
    return define(op, typeOf(op) + "(float16_t($0))", literal(op.getValue().convertToDouble()));
  }

  Expr apply(sample::ApplyOp op, ArrayRef<Expr> inputs) override {
    auto all = [&](StringRef number) { return (typeOf(op) + "(" + number + "hf)").str(); };
    return define(op, formulaOf(op.getKind(), all), inputs);
  }

  Expr multiply(sample::ProductOp op, Expr input) override {
    int64_t slot = *sample::numberOn(memories.globalOf(op.getMemory()), sample::kSlot);
    Expr vector = declare(typeOf(op));
    code.statement(formatv("coopVecMatMulNV($0, $1, gl_ComponentTypeFloat16NV, {0}, {1}u, "
                           "gl_ComponentTypeFloat16NV, {2}u, {3}u, "
                           "gl_CooperativeVectorMatrixLayoutInferencingOptimalNV, false, 0u);",
                           matrices, slot, lengthOf(op), lengthOf(op.getInput()))
                       .str(),
                   {vector, input});
    return vector;
  }

  void store(sample::StoreVectorOp op, Expr vector, const std::string &array) override {
    repeat(lengthOf(op.getValue()),
           [&](Expr lane) { code.statement(array + " = float($1[$0]);", {lane, vector}); });
  }

private:
  static std::string typeOf(Value vector) {
    return formatv("coopvecNV<float16_t, {0}>", lengthOf(vector));
  }

  Expr declare(const std::string &type) {
    std::string name = code.freshName("h");
    code.statement(type + " " + name + ";");
    return code.atom(name);
  }

  Expr define(Value vector, const std::string &formula, ArrayRef<Expr> operands) {
    std::string name = code.freshName("h");
    code.statement(typeOf(vector) + " " + name + " = " + formula + ";", operands);
    return code.atom(name);
  }

  std::string weights, matrices;
};

} // namespace

std::unique_ptr<VectorPrinter> packedVectors(source::Language &language, Memories &memories,
                                             const Language &forms) {
  return std::make_unique<Packed>(language, memories, forms);
}

std::unique_ptr<VectorPrinter> cooperativeVectors(source::Language &language, Memories &memories,
                                                  std::string weights, std::string matrices) {
  return std::make_unique<Cooperative>(language, memories, std::move(weights), std::move(matrices));
}

} // namespace nnc::function
