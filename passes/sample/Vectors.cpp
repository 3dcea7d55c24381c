#include "passes/sample/Vectors.h"

#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Expr.h"
#include "dialects/sample/Ops.h"
#include "passes/analysis/Indexing.h"
#include "passes/analysis/Rows.h"

namespace nnc::sample {
namespace {

using enum nn::MapKind;

/// Longer sums lose too much in f16, and longer vectors leave the registers.
constexpr int64_t kLongest = 256;

bool isRow(Value value) {
  ArrayRef<int64_t> shape = shapeOf(value);
  return shape.size() == 2 && shape[0] == nn::kBatch && shape[1] <= kLongest;
}

class Finder {
public:
  Finder(Vectors kind, const SymbolTable &symbols) : kind(kind), symbols(symbols) {}

  DenseSet<Value> run(ArrayRef<Operation *> ops) {
    for (Operation *op : ops) {
      auto product = dyn_cast<nn::ContractOp>(op);
      auto map = dyn_cast<nn::MapOp>(op);
      if ((product && suits(product)) || (map && suits(map)))
        found.insert(op->getResult(0));
    }
    // What follows the last product keeps all the digits of f32.
    auto isVector = [&](Operation *user) {
      return user->getNumResults() == 1 && found.contains(user->getResult(0));
    };
    for (Operation *op : llvm::reverse(ops))
      if (isa<nn::MapOp>(op) && llvm::none_of(op->getUsers(), isVector))
        found.erase(op->getResult(0));
    return std::move(found);
  }

private:
  /// Null for a constant.
  nn::GlobalOp globalOf(const Strided &value) const {
    auto read = dyn_cast<nn::ReadOp>(value.source);
    return read ? symbols.lookup<nn::GlobalOp>(read.getGlobal()) : nullptr;
  }

  std::optional<Strided> weightsOf(Value value) const {
    std::optional<Strided> weights = Strided::of(value);
    if (!weights)
      return std::nullopt;
    nn::GlobalOp global = globalOf(*weights);
    // A table holds infinities as their bits.
    auto constant = dyn_cast<nn::ConstantOp>(weights->source);
    bool isStored = constant
                        ? llvm::all_of(constant.getValue().getValues<APFloat>(),
                                       std::mem_fn(&APFloat::isFinite))
                        : global.getRole() == nn::Role::Parameter && !global->hasAttr(kTexture);
    return isStored ? weights : std::nullopt;
  }

  bool suits(nn::ContractOp op) const {
    std::optional<Strided> matrix = weightsOf(op.getRhs());
    if (!isRow(op.getLhs()) || !isRow(op) || op.getGroups() != 0 || op.getRhsAxes().size() != 1 ||
        !matrix)
      return false;
    if (kind == Vectors::Packed)
      return true;
    // The compact buffer has such a matrix only if products use it whole.
    nn::GlobalOp global = globalOf(*matrix);
    return global && global->hasAttr(kColumns);
  }

  bool suits(nn::MapOp op) const {
    auto isBounded = [](Value x) {
      return nn::isMap(x.getDefiningOp(), {Sigmoid, Tanh}) ||
             std::abs(nn::repeatedConstant(x).value_or(INFINITY)) <= 1;
    };
    // A product of two activations could overflow where the model's own values do not.
    bool isSimple = nn::isMap(op, {Neg, Relu, Sigmoid, Tanh, Add, Sub, Min, Max}) ||
                    (op.getKind() == Mul && llvm::any_of(op.getInputs(), isBounded));
    return isSimple && isRow(op) &&
           llvm::any_of(op.getInputs(), [&](Value x) { return found.contains(x); }) &&
           llvm::all_of(op.getInputs(), [&](Value x) { return found.contains(x) || isAtHand(x); });
  }

  /// A number that f16 holds, or a bias.
  bool isAtHand(Value x) const {
    if (std::optional<double> number = nn::repeatedConstant(x))
      return *number == 0 || (std::abs(*number) >= 0x1p-14 && std::abs(*number) <= 0x1p15);
    std::optional<Strided> bias = weightsOf(x);
    return bias && bias->strides[1] == 1;
  }

  Vectors kind;
  const SymbolTable &symbols;
  DenseSet<Value> found;
};

} // namespace

std::optional<Strided> Strided::of(Value value) {
  Indices indices;
  for (auto [axis, size] : llvm::enumerate(shapeOf(value)))
    indices.push_back(size > 1 ? Index::variable(int(axis), size) : Index());
  Strided strided{.source = value.getDefiningOp(), .strides = nn::Shape(indices.size(), 0)};
  while (!isa<nn::ReadOp, nn::ConstantOp>(strided.source)) {
    std::optional<Indices> inner =
        nn::isMap(strided.source, Cast) ? indices : throughView(strided.source, indices);
    if (!inner || !isa<FloatType>(nn::typeOf(strided.source->getOperand(0)).getElementType()))
      return std::nullopt;
    indices = std::move(*inner);
    strided.source = strided.source->getOperand(0).getDefiningOp();
  }
  ArrayRef<int64_t> shape = shapeOf(strided.source->getResult(0));
  if (hasBatch(shape))
    return std::nullopt;
  Index position = flatten(indices, shape);
  for (const auto &[atom, factor] : position.terms()) {
    if (atom.of || atom.wraps)
      return std::nullopt;
    strided.strides[atom.variable] = factor;
  }
  strided.offset = position.constant();
  return strided;
}

DenseSet<Value> findVectors(ArrayRef<Operation *> ops, Vectors kind, const SymbolTable &symbols) {
  return kind == Vectors::None ? DenseSet<Value>() : Finder(kind, symbols).run(ops);
}

} // namespace nnc::sample
