// Element-wise operators of one input, and the softmaxes.
#include "layers/Activations.h"
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Elementwise.h"
#include "layers/Random.h"
#include "layers/Reductions.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

using enum MapKind;

Build unary(const std::function<Expr(Call &, Expr)> &formula, bool takesIntegers = false) {
  return [=](Call &call) {
    return elementwise(call, [&](ArrayRef<Expr> x) {
      if (x.size() != 1 || !(isFloat(x[0]) || (takesIntegers && x[0].element().isInteger(32))))
        call.refuse("it takes one input of {}", takesIntegers ? "signed numbers" : "floats");
      return formula(call, x[0]);
    });
  };
}

Build unary(Expr (*formula)(Expr)) {
  return unary([=](Call &, Expr x) { return formula(x); });
}

Build unary(MapKind kind) {
  return unary([=](Call &, Expr x) { return map(kind, x); }, kind <= Relu);
}

Expr cosineOf(Expr sine) { return map(Sqrt, (1 - sine) * (1 + sine)); }

Expr asinh(Expr x) {
  Expr size = select(x < 0, -x, x), isHuge = size > 0x1p30;
  Expr modest = select(isHuge, x.scalar(0), size), square = modest * modest;
  Expr y = select(isHuge, map(Log, select(isHuge, size, x.scalar(1))) + llvm::numbers::ln2,
                  map(Log1p, modest + square / (1 + map(Sqrt, 1 + square))));
  return select(x < 0, -y, y);
}

Operation *behindViews(Value value) {
  while (isa<nn::ReshapeOp, nn::BroadcastOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value.getDefiningOp();
}

// Finds the log(sum(exp(x - max(x)))) of a log-softmax that is written out.
Expr logarithm(Expr x) {
  auto sum = dyn_cast<nn::ReduceOp>(behindViews(x.value()));
  Operation *terms =
      sum && sum.getKind() == ReduceKind::Sum ? sum.getInput().getDefiningOp() : nullptr;
  Operation *shifted =
      terms && nn::isMap(terms, Exp) ? terms->getOperand(0).getDefiningOp() : nullptr;
  auto peak = shifted && nn::isMap(shifted, Sub)
                  ? dyn_cast<nn::ReduceOp>(behindViews(shifted->getOperand(1)))
                  : nullptr;
  if (!peak || peak.getKind() != ReduceKind::Max || peak.getInput() != shifted->getOperand(0) ||
      peak.getAxes() != sum.getAxes() ||
      Size::productOf(x.shape()) != Size::productOf(nn::typeOf(sum).getShape()))
    return map(Log, x);
  return reshape(
      layers::preciseLogSumExpOfShifted({x.builder(), shifted->getResult(0)}, sum.getAxes()),
      x.shape());
}

Expr hardSigmoid(Expr x, double slope, double offset) {
  return layers::clamp(x * slope + offset, x.scalar(0), x.scalar(1));
}

Expr gelu(Call &call, Expr x) {
  return call.choice("approximate", {"none", "tanh"}) == "tanh" ? layers::geluTanh(x)
                                                                : layers::gelu(x);
}

Expr swish(Call &call, Expr x) { return x * map(Sigmoid, x * call.real("alpha", 1)); }

Build gated(Expr (*activation)(Call &, Expr)) {
  return [=](Call &call) {
    return activation(call, call.floats(0)) * call.shaped(1, call.any(0).shape());
  };
}

Expr shrink(Call &call, Expr x) {
  double bound = call.real("lambd", 0.5), bias = call.real("bias", 0);
  return select(x < -bound, x + bias, select(x > bound, x - bias, x.scalar(0)));
}

Expr isInfinite(Call &call, Expr x) {
  Expr none = nn::scalar(x.builder(), x.builder().getI1Type(), 0);
  Expr high = call.flag("detect_positive", true) ? x == INFINITY : none;
  return call.flag("detect_negative", true) ? high | (x == -INFINITY) : high;
}

Results buildIsNaN(Call &call) {
  Tensor y = call.floats(0) != call.floats(0);
  y.marksNansOf = call.any(0).value();
  return y;
}

/// Before opset 13, all axes from `axis` on count as one.
Tensor alongClasses(Call &call, function_ref<Expr(Expr, int64_t)> formula) {
  Expr x = call.floats(0, 1);
  bool isOld = call.opset() < 13;
  int64_t axis = call.axis(call.integer("axis", isOld ? 1 : -1), x.rank());
  if (!isOld || axis == x.rank() - 1)
    return formula(x, axis);
  Shape flat(x.shape().take_front(axis));
  flat.push_back(Size::productOf(x.shape().drop_front(axis)).dim());
  return reshaped(call, formula(reshaped(call, x, flat).expr, axis), x.shape());
}

Results buildSoftmax(Call &call) {
  const Tensor &x = call.tensor(0);
  bool isOverKeys = false;
  Tensor y = alongClasses(call, [&](Expr logits, int64_t axis) {
    isOverKeys = axis == x.rank() - 1;
    return layers::softmax(logits, axis);
  });
  if (isOverKeys && x.scores && !x.scores->areNormalized)
    y.scores =
        std::make_shared<Scores>(Scores{x.scores->queries, x.scores->keys, x.scores->rules, true});
  return y;
}

Expr hardmax(Expr x, int64_t axis) {
  return toFloat(positionsAlong(x, axis) == layers::keepAxes(layers::argmax(x, axis), x, axis));
}

Results buildDropout(Call &call) {
  call.ignore({"seed"});
  call.asInput("ratio", 1);
  Tensor y = call.tensor(0);
  Expr kept = expand(call.floats(0).scalar(1), y.shape);
  if (std::optional<double> trains = call.has(2) ? call.numberIn(call.scalar(2)) : 0; trains != 0) {
    std::optional<double> ratio = call.has(1) ? call.numberIn(call.scalar(1)) : 0.5;
    if (!trains || !ratio || !(*ratio >= 0 && *ratio <= 1))
      call.refuse("its mode and its ratio must be constants, and the ratio from 0 to 1");
    // Taken in inference too, so that later draws have the same keys in both modes.
    Expr key = call.trace().nextKey();
    if (call.trace().mode == Mode::Training) {
      y = layers::dropout(y.expr, key, *ratio);
      kept = layers::dropout(kept, key, *ratio);
    }
  }
  return Tensors{y, kept != 0};
}

} // namespace

Operators activationOperators() {
  return {
      {"Abs", unary(Abs)},
      {"Neg", unary(Neg)},
      {"Sign", unary(Sign)},
      {"Relu", unary(Relu)},
      {"Ceil", unary(Ceil)},
      {"Floor", unary(Floor)},
      {"Round", unary(Round)},
      {"Sqrt", unary(Sqrt)},
      {"Exp", unary(Exp)},
      {"Expm1", unary(Expm1)},
      {"Log", unary(logarithm)},
      {"Log1p", unary(Log1p)},
      {"Sin", unary(Sin)},
      {"Cos", unary(Cos)},
      {"Tan", unary(Tan)},
      {"Tanh", unary(Tanh)},
      {"Erf", unary(Erf)},
      {"Sigmoid", unary(Sigmoid)},
      {"Softplus", unary(Softplus)},
      {"Reciprocal", unary([](Expr x) { return 1 / x; })},
      {"Asin", unary([](Expr x) { return map(Atan2, {x, cosineOf(x)}); })},
      {"Acos", unary([](Expr x) { return map(Atan2, {cosineOf(x), x}); })},
      {"Atan", unary([](Expr x) { return map(Atan2, {x, x.scalar(1)}); })},
      {"Sinh", unary([](Expr x) { return 0.5 * (map(Expm1, x) - map(Expm1, -x)); })},
      {"Cosh", unary([](Expr x) { return 0.5 * (map(Exp, x) + map(Exp, -x)); })},
      {"Asinh", unary(asinh)},
      {"Acosh",
       unary([](Expr x) { return map(Log1p, x - 1 + map(Sqrt, x - 1) * map(Sqrt, x + 1)); })},
      {"Atanh", unary([](Expr x) { return 0.5 * (map(Log1p, x) - map(Log1p, -x)); })},
      {"Softsign", unary([](Expr x) { return x / (1 + map(Abs, x)); })},
      {"Mish", unary([](Expr x) { return x * map(Tanh, map(Softplus, x)); })},
      {"HardSwish", unary([](Expr x) { return x * hardSigmoid(x, 1.0 / 6, 0.5); })},
      {"HardSigmoid", unary([](Call &call, Expr x) {
         return hardSigmoid(x, call.real("alpha", 0.2), call.real("beta", 0.5));
       })},
      {"LeakyRelu",
       unary([](Call &call, Expr x) { return layers::leakyRelu(x, call.real("alpha", 0.01)); })},
      {"ThresholdedRelu",
       unary([](Call &call, Expr x) { return select(x > call.real("alpha", 1), x, x.scalar(0)); })},
      {"Elu", unary([](Call &call, Expr x) { return layers::elu(x, call.real("alpha", 1)); })},
      {"Selu", unary([](Call &call, Expr x) {
         return layers::elu(x, call.real("alpha", 1.6732632423543772)) *
                call.real("gamma", 1.0507009873554805);
       })},
      {"Celu", unary([](Call &call, Expr x) {
         double alpha = call.real("alpha", 1);
         return select(x > 0, x, alpha * map(Expm1, select(x > 0, x.scalar(0), x) / alpha));
       })},
      {"Gelu", unary(gelu)},
      {"Swish", unary(swish)},
      {"GeGLU", gated(gelu)},
      {"SwiGLU", gated(swish)},
      {"Shrink", unary(shrink)},
      {"IsInf", unary(isInfinite)},
      {"IsNaN", buildIsNaN},
      {"Softmax", buildSoftmax},
      {"LogSoftmax", [](Call &call) { return alongClasses(call, logSoftmax); }},
      {"Hardmax", [](Call &call) { return alongClasses(call, hardmax); }},
      {"Dropout", buildDropout},
  };
}

} // namespace nnc::frontend::onnx
