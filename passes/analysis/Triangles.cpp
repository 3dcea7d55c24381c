#include "passes/analysis/Triangles.h"

#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Expr.h"

#include <map>

namespace nnc {
namespace {
using enum nn::MapKind;
/// The constant in a triangle; none if it is unknown.
using Fill = std::optional<double>;

/// For each axis of a broadcast's or a permutation's operand, the axis of the result that it
/// becomes.
SmallVector<int64_t> placesOf(Operation *view) {
  if (auto broadcast = dyn_cast<nn::BroadcastOp>(view))
    return SmallVector<int64_t>(broadcast.getAxes());
  return nn::inverted(cast<nn::PermuteOp>(view).getAxes());
}

/// The axis along which `value` counts 0, 1, 2, ..., if it does.
std::optional<int64_t> countedAxis(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa<nn::IotaOp>(op))
    return 0;
  if (!isa<nn::BroadcastOp, nn::PermuteOp>(op))
    return std::nullopt;
  std::optional<int64_t> inner = countedAxis(op->getOperand(0));
  return inner ? std::optional(placesOf(op)[*inner]) : std::nullopt;
}

/// A comparison of the positions along the triangle's two axes has one outcome throughout it.
Fill comparison(nn::MapOp op, Triangle triangle) {
  std::pair axes(countedAxis(op.getOperand(0)), countedAxis(op.getOperand(1)));
  bool firstIsGreater = axes.first == triangle.greater && axes.second == triangle.lesser;
  if (!firstIsGreater && (axes.first != triangle.lesser || axes.second != triangle.greater))
    return std::nullopt;
  return nn::isMap(op, {Gt, Ge}) == firstIsGreater;
}

Fill when(bool holds, double fill) { return holds ? Fill(fill) : std::nullopt; }

Fill ofAdd(Fill a, Fill b) {
  return a == -INFINITY || b == -INFINITY ? -INFINITY : when(a == 0.0 && b == 0.0, 0);
}

Fill ofMul(Fill a, Fill b) {
  if (a == 0.0 || b == 0.0)
    return 0;
  return when((a == -INFINITY && b > 0.0) || (b == -INFINITY && a > 0.0), -INFINITY);
}

class Finder {
public:
  Fill find(Value value, Triangle triangle) {
    std::tuple key(value.getAsOpaquePointer(), triangle.greater, triangle.lesser);
    if (auto found = known.find(key); found != known.end())
      return found->second;
    return known[key] = derive(value.getDefiningOp(), triangle);
  }

private:
  Fill derive(Operation *op, Triangle triangle) {
    if (auto map = dyn_cast<nn::MapOp>(op))
      return ofMap(map, triangle);
    if (!isa<nn::BroadcastOp, nn::PermuteOp>(op))
      return nn::repeatedConstant(op->getResult(0));
    // An axis that a broadcast adds maps to the operand's rank, which matches no iota's axis.
    SmallVector<int64_t> places = placesOf(op);
    auto inner = [&](int64_t axis) { return llvm::find(places, axis) - places.begin(); };
    return find(op->getOperand(0), {inner(triangle.greater), inner(triangle.lesser)});
  }

  Fill ofMap(nn::MapOp op, Triangle triangle) {
    auto operand = [&](unsigned number) { return find(op.getOperand(number), triangle); };
    switch (op.getKind()) {
    case Lt:
    case Le:
    case Gt:
    case Ge:
      return comparison(op, triangle);
    case Select:
      return operand(0) ? operand(operand(0) != 0.0 ? 1 : 2) : std::nullopt;
    case And:
    case Cast:
    case Narrow:
    case Neg:
      return when(operand(0) == 0.0 || (op.getKind() == And && operand(1) == 0.0), 0);
    case Exp:
    case Exp2:
      return when(operand(0) == -INFINITY, 0);
    case Add:
      return ofAdd(operand(0), operand(1));
    case Sub:
      return ofAdd(operand(0), when(operand(1) == 0.0, 0));
    case Mul:
      return ofMul(operand(0), operand(1));
    case MultiplyAdd:
      return ofAdd(ofMul(operand(0), operand(1)), operand(2));
    case Div:
      return when(operand(0) == 0.0, 0);
    default:
      return std::nullopt;
    }
  }

  std::map<std::tuple<void *, int64_t, int64_t>, Fill> known;
};

} // namespace

std::optional<double> fillOf(Value value, Triangle triangle) {
  return Finder().find(value, triangle);
}

} // namespace nnc
