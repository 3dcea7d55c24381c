#include "passes/graph/Slopes.h"

#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Expr.h"
#include "dialects/nnc/Dialect.h"
#include "passes/analysis/Operands.h"

#include <set>

namespace nnc {
using namespace nn;
using enum MapKind;
namespace {

bool isConstant(Value value) { return repeatedConstant(value).has_value(); }

/// Whether `op` is the density of a normal distribution, up to a factor.
bool isBellCurve(Operation *op) {
  Operation *scaled = op->getOperand(0).getDefiningOp();
  if (!isMap(op, Exp2) || !isMap(scaled, Mul) ||
      repeatedConstant(scaled->getOperand(1)).value_or(0) >= 0)
    return false;
  Operation *square = scaled->getOperand(0).getDefiningOp();
  return isMap(square, Mul) && square->getOperand(0) == square->getOperand(1);
}

/// These grow no faster than their operand, so a narrow type holds a slope that is made of them.
bool isCostlyAndTame(Operation *op) {
  return isMap(op, {Sin, Cos, Tanh, Erf, NormalCdf, Sigmoid, Softplus}) || isBellCurve(op);
}

class Activation {
public:
  explicit Activation(Value input) : input(input), builder(input.getLoc(), input.getContext()) {}

  /// Whether the readers of the input have the form that `keepSlope` needs.
  bool match();
  void keepSlope(Type narrow);

private:
  struct Scaled {
    /// Null stands for 1.
    Expr tensor;
    double factor = 1;

    Expr product() const { return factor == 1 ? tensor : tensor * factor; }
  };

  bool isOfInput(Value value) const { return ofInput.contains(value) || isConstant(value); }
  bool joinsGradient(Operation *op);
  bool recomputesCostlyMap() const;
  Expr early(Value value);
  Scaled slopeOf(Value value);

  Value input, output, cotangent, gradient;
  /// The functions of the input alone, and the products of those with the cotangent.
  SetVector<Value> ofInput, linear;
  ImplicitLocOpBuilder builder;
  DenseMap<Value, Value> earlyCopies;
};

// Whether `op` is linear in the cotangent, which the first product shows.
bool Activation::joinsGradient(Operation *op) {
  if (isMap(op, {Add, Sub, Neg}))
    return llvm::all_of(op->getOperands(), [&](Value term) { return linear.contains(term); });
  if (!isMap(op, Mul))
    return false;
  unsigned side = isOfInput(op->getOperand(0)) ? 1 : 0;
  Value other = op->getOperand(side);
  if (!isOfInput(op->getOperand(1 - side)))
    return false;
  if (!cotangent)
    cotangent = other;
  return other == cotangent || linear.contains(other);
}

bool Activation::match() {
  auto inOrder = [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); };
  std::set<Operation *, decltype(inOrder)> readers(input.user_begin(), input.user_end());
  ofInput.insert(input);
  for (Operation *op : readers) {
    auto readsAny = [&](const SetVector<Value> &values) {
      return llvm::find_if(op->getOperands(), [&](Value v) { return values.contains(v); });
    };
    if ((isMap(op, {Add, Sub, Mul, Neg}) || (isa<MapOp>(op) && isCostlyAndTame(op))) &&
        llvm::all_of(op->getOperands(), [&](Value v) { return isOfInput(v); })) {
      ofInput.insert(op->getResult(0));
    } else if (output && joinsGradient(op)) {
      linear.insert(op->getResult(0));
    } else {
      for (auto [values, exit] : {std::pair(&ofInput, &output), {&linear, &gradient}})
        if (auto read = readsAny(*values); read != op->operand_end()) {
          if (*exit && *exit != *read)
            return false;
          *exit = *read;
        }
      continue;
    }
    readers.insert(op->user_begin(), op->user_end());
  }
  if (!gradient || output == input)
    return false;
  // With no matmul in between, the input need not be kept at all.
  bool comesLater = false;
  walkOperands(cotangent, [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (!inOrder(output.getDefiningOp(), op))
      return false;
    comesLater |= isa<ContractOp>(op);
    return !comesLater;
  });
  return comesLater && recomputesCostlyMap();
}

// The output is kept anyway, and gives the slope of tanh and sigmoid.
bool Activation::recomputesCostlyMap() const {
  bool found = false;
  walkOperands(gradient, [&](Value value) {
    if (value == output || value == input || !(linear.contains(value) || ofInput.contains(value)))
      return false;
    found |= isCostlyAndTame(value.getDefiningOp());
    return !found;
  });
  return found;
}

/// A function of the input, as it can be had where the output is made.
Expr Activation::early(Value value) {
  Operation *op = value.getDefiningOp();
  if (!output.getDefiningOp()->isBeforeInBlock(op))
    return {builder, value};
  if (!earlyCopies.contains(value)) {
    Operation *copy = op->clone();
    for (OpOperand &operand : copy->getOpOperands())
      operand.set(early(operand.get()).value());
    earlyCopies[value] = builder.insert(copy)->getResult(0);
  }
  return {builder, earlyCopies[value]};
}

Activation::Scaled Activation::slopeOf(Value value) {
  if (value == cotangent)
    return {};
  if (std::optional<double> number = repeatedConstant(value))
    return {.factor = *number};
  if (!linear.contains(value))
    return {early(value)};
  auto op = value.getDefiningOp<MapOp>();
  Scaled a = slopeOf(op.getOperand(0));
  if (op.getKind() == Neg)
    return {a.tensor, -a.factor};
  Scaled b = slopeOf(op.getOperand(1));
  if (op.getKind() == Mul)
    return {!a.tensor ? b.tensor : !b.tensor ? a.tensor : a.tensor * b.tensor, a.factor * b.factor};
  auto whole = [&](Scaled x) {
    return x.tensor ? x.product() : Expr(builder, input).scalar(x.factor);
  };
  Expr first = whole(a);
  return {map(op.getKind(), {first, whole(b)})};
}

void Activation::keepSlope(Type narrow) {
  builder.setLoc(output.getLoc());
  builder.setInsertionPointAfterValue(output);
  // A large factor, as of a sine's frequency, stays out of the narrow copy.
  Scaled slope = slopeOf(gradient);
  Expr kept = convert(slope.tensor, narrow, Narrow);
  attr::Slope::set(kept.value().getDefiningOp(), builder.getUnitAttr());
  builder.setInsertionPointAfterValue(gradient);
  slope.tensor = Expr(builder, cotangent) * convert(kept, builder.getF32Type());
  gradient.replaceAllUsesWith(slope.product().value());
}

} // namespace

bool keepSlope(Value input, Type narrow) {
  Activation activation(input);
  if (!activation.match())
    return false;
  activation.keepSlope(narrow);
  return true;
}

} // namespace nnc
