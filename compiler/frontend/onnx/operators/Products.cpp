// Matmuls. Two with a softmax between them become attention.
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Einsum.h"
#include "layers/Indexing.h"
#include "layers/Linear.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

/// `x` without the number that it was last multiplied by, which goes into `scale`.
Expr withoutFactor(Call &call, Expr x, double &scale) {
  Operation *op = x.value().getDefiningOp();
  std::optional<double> factor =
      nn::isMap(op, MapKind::Mul) ? call.numberIn({x.builder(), op->getOperand(1)}) : std::nullopt;
  scale *= factor.value_or(1);
  return factor ? Expr(x.builder(), op->getOperand(0)) : x;
}

Expr withLeading(Expr x, ArrayRef<int64_t> leading) {
  return expand(x, llvm::to_vector(llvm::concat<const int64_t>(leading, x.shape().take_back(2))));
}

Expr attend(const Tensor &weights, Expr values) {
  ArrayRef<int64_t> leading = ArrayRef(weights.shape).drop_back(2);
  const Scores &scores = *weights.scores;
  return layers::attend(withLeading(scores.queries, leading), withLeading(scores.keys, leading),
                        withLeading(values, leading), scores.rules);
}

/// A product over no elements.
Expr zerosOfProduct(Call &call, ArrayRef<int64_t> leading, int64_t columns) {
  Shape shape(leading);
  shape.push_back(columns);
  call.require(layers::checkShape(shape));
  if (llvm::is_contained(shape, 0))
    call.refuse("its result has no elements");
  return expand(nn::scalar(call.builder(), call.builder().getF32Type(), 0), shape);
}

Results buildMatMul(Call &call) {
  if (ArrayRef<int64_t> left = call.tensor(0).shape, right = call.tensor(1).shape;
      !left.empty() && right.size() == 2 && left.back() == 0 && right[0] == 0)
    return zerosOfProduct(call, left.drop_back(), right[1]);
  Expr a = call.floats(0, 1), b = call.floats(1, 1);
  call.require(layers::checkMatmul(a, b));
  if (auto turned = b.value().getDefiningOp<nn::PermuteOp>(); turned && b.rank() == 2)
    return layers::linear(a, {call.builder(), turned.getInput()});
  Tensor y = layers::matmul(a, b);
  if (a.rank() < 3 || b.rank() < 3 || hasBatch(a.shape().take_back(2)) ||
      hasBatch(b.shape().take_back(2)))
    return y;

  const Tensor &weights = call.tensor(0);
  if (weights.scores && weights.scores->areNormalized && !nn::isDynamic(b.shape().back()) &&
      ArrayRef(y.shape).drop_back() == a.shape().drop_back())
    return attend(weights, b);
  if (!nn::isDynamic(a.shape().back())) {
    Scores scores;
    scores.queries = withoutFactor(call, a, scores.rules.scale);
    scores.keys =
        layers::transpose(withoutFactor(call, b, scores.rules.scale), b.rank() - 2, b.rank() - 1);
    y.scores = std::make_shared<Scores>(std::move(scores));
  }
  return y;
}

Results buildGemm(Call &call) {
  call.ignore({"broadcast"});
  const Tensor &a = call.tensor(0), &b = call.tensor(1);
  int64_t aAxis = a.rank() - 1 - (call.flag("transA") && a.rank() > 1), bAxis = call.flag("transB");
  if (a.rank() == 0 || b.rank() != 2 || a.shape[aAxis] != b.shape[bAxis])
    call.refuse("cannot multiply the shapes {} and {}", describe(a.shape), describe(b.shape));
  Shape shape = nn::picked(a.shape, nn::otherAxes(a.rank(), aAxis));
  shape.push_back(b.shape[1 - bAxis]);
  call.require(layers::checkShape(shape));
  bool hasBias = call.has(2) && call.real("beta", 1) != 0;
  Expr bias = hasBias ? compacted(expanded(call, call.floats(2), shape)) : Expr();
  // Rows that were merged only for this stay apart.
  Expr whole = a.unshaped;
  bool staysApart = whole && isFloat(whole) && a.rank() == 2 && aAxis == 1 && whole.rank() > 2 &&
                    whole.shape().back() == a.shape[1] && (!bias || bias.shape()[0] == 1);
  Expr product = b.shape[bAxis] == 0
                     ? zerosOfProduct(call, ArrayRef(shape).drop_back(), shape.back())
                 : staysApart ? contract(whole, whole.rank() - 1, call.floats(1), bAxis)
                              : contract(call.floats(0), aAxis, call.floats(1), bAxis);
  auto times = [&](Expr x, StringRef name) {
    double factor = call.real(name, 1);
    return factor == 1 ? x : x * factor;
  };
  call.ignore({"beta"});
  Expr y = times(product, "alpha");
  return reshaped(call, bias ? y + times(bias, "beta") : y, shape);
}

Results buildEinsum(Call &call) {
  const Attribute *equation = call.attribute("equation");
  if (!equation || equation->texts.size() != 1)
    call.refuse("it needs an 'equation'");
  auto operands = llvm::map_to_vector(llvm::seq(std::max<size_t>(call.inputs(), 1)),
                                      [&](size_t input) { return call.floats(input); });
  call.require(layers::checkEinsum(equation->texts[0], operands));
  return layers::einsum(equation->texts[0], operands);
}

// Each row meets every matrix, and then keeps the products that it chose.
Results buildGroupedMatMul(Call &call) {
  Expr x = call.floats(0), weights = call.floats(1), chosen = call.integers(2);
  int64_t summed = call.flag("transB") ? 2 : 1;
  if (x.rank() != 2 || weights.rank() != 3 || chosen.rank() != 2 || hasBatch(weights.shape()) ||
      x.shape()[1] != weights.shape()[summed] || chosen.shape()[0] != x.shape()[0])
    call.refuse("the shapes of its rows, weights and indices do not fit");
  Expr all = contract(x, 1, weights, summed);
  return gather(call.has(3) ? all + call.shaped(3, all.shape().drop_front()) : all, chosen, 1);
}

} // namespace

Operators productOperators() {
  return {
      {"MatMul", buildMatMul},
      {"Gemm", buildGemm},
      {"Einsum", buildEinsum},
      {"GroupedMatMul", buildGroupedMatMul},
  };
}

} // namespace nnc::frontend::onnx
