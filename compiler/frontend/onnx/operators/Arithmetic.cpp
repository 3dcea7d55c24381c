// Element-wise operators of several inputs, and conversions.
#include "compiler/frontend/onnx/Importer.h"
#include "compiler/frontend/onnx/Progression.h"
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Elementwise.h"

namespace nnc::frontend::onnx {
namespace {

using enum MapKind;
using Binary = std::function<Expr(Expr, Expr)>;

void expectInputs(Call &call, size_t count) {
  if (call.inputs() != count)
    call.refuse("it takes {} inputs, but has {}", count, call.inputs());
}

/// Folds all inputs from the left. Bytes wrap.
Tensor arithmetic(Call &call, const Binary &combine) {
  return elementwise(call, [&](ArrayRef<Expr> x) {
    call.checkAlike(x);
    Expr y = widen(x.front());
    for (Expr next : x.drop_front())
      y = combine(y, widen(next));
    if (x.front().element().isInteger(8) && y.element().isInteger(32))
      y = y & 255;
    return isBoolean(y) ? y : convert(y, x.front().element());
  });
}

Tensor binary(Call &call, const Binary &combine) {
  expectInputs(call, 2);
  return arithmetic(call, combine);
}

Binary mapOf(MapKind kind) {
  return [=](Expr a, Expr b) { return map(kind, {a, b}); };
}

/// If `input` is the scores of attention, `y` is too. `step` makes it of them and the other inputs.
Tensor withScores(Call &call, Tensor y, size_t input, const Formula &step) {
  const Tensor &x = call.tensor(input);
  if (!x.scores || x.scores->areNormalized || x.shape != y.shape)
    return y;
  SmallVector<Expr> operands;
  for (size_t each : llvm::seq(call.inputs()))
    operands.push_back(each == input ? Expr() : compacted(expand(call.any(each), y.shape)));
  Scores scores = *x.scores;
  scores.rules.mayHideAll = true;
  scores.rules.steps.emplace_back([=](Expr before, layers::ScoreRules::Arrange arrange) {
    return step(
        llvm::map_to_vector(operands, [&](Expr each) { return each ? arrange(each) : before; }));
  });
  y.scores = std::make_shared<Scores>(std::move(scores));
  return y;
}

Tensor withScaledScores(Call &call, Tensor y, size_t input, std::optional<double> factor) {
  const Tensor &x = call.tensor(input);
  if (!x.scores || x.scores->areNormalized || x.shape != y.shape || !factor)
    return y;
  Scores scores = *x.scores;
  if (scores.rules.steps.empty())
    scores.rules.scale *= *factor;
  else
    scores.rules.steps.emplace_back([=](Expr before, auto) { return before * *factor; });
  y.scores = std::make_shared<Scores>(std::move(scores));
  return y;
}

Results buildSum(Call &call, MapKind kind) {
  Tensor y = binary(call, mapOf(kind));
  return withScores(call, y, call.tensor(0).scores ? 0 : 1,
                    [=](ArrayRef<Expr> x) { return map(kind, x); });
}

Results buildMul(Call &call) {
  Tensor y = binary(call, mapOf(Mul));
  size_t scores = call.tensor(0).scores ? 0 : 1;
  return y.expr ? withScaledScores(call, y, scores, call.numberIn(call.any(1 - scores))) : y;
}

Expr negatedIf(Expr condition, Expr x) { return select(condition, -x, x); }

// Both are made negative, since the least i32 has no positive.
Expr quotientTowardZero(Expr a, Expr b) {
  Expr magnitude = map(FloorDiv, {negatedIf(a >= 0, a), negatedIf(b >= 0, b)});
  return negatedIf((a >= 0) ^ (b >= 0), magnitude);
}

Expr divide(Expr a, Expr b) {
  if (!isFloat(a))
    return quotientTowardZero(a, b);
  // As in a norm that is written out.
  if (Operation *root = b.value().getDefiningOp(); nn::isMap(root, Sqrt))
    return a * map(Rsqrt, Expr(b.builder(), root->getOperand(0)));
  return a / b;
}

Results buildDiv(Call &call) {
  Tensor y = binary(call, divide);
  std::optional<double> divisor = y.expr ? call.numberIn(call.any(1)) : std::nullopt;
  return withScaledScores(call, y, 0, divisor ? std::optional(1 / *divisor) : std::nullopt);
}

Expr remainderTowardZero(Expr a, Expr b) {
  if (!isFloat(a))
    return a - quotientTowardZero(a, b) * b;
  Expr size = map(Abs, b), magnitude = negatedIf(a < 0, a);
  return select(magnitude < size, a, negatedIf(a < 0, map(Mod, {magnitude, size})));
}

Expr remainderDownward(Expr a, Expr b) {
  if (!isFloat(a))
    return map(Mod, {a, b});
  Expr rest = remainderTowardZero(a, b);
  return select((rest != 0) & ((rest < 0) ^ (b < 0)), rest + b, rest);
}

// Beyond 31, only the powers of -1, 0 and 1 fit.
Expr wholePower(Expr base, Expr exponent) {
  constexpr int kBits = 5;
  Expr bits = select((exponent & 31) == exponent, exponent, 30 + (exponent & 1));
  Expr y = base.scalar(1), square = base;
  for (int bit = 0; bit < kBits; ++bit, square = square * square)
    y = select((bits & (1 << bit)) != 0, y * square, y);
  return select((exponent < 0) & (map(Abs, base) != 1), base.scalar(0), y);
}

Results buildPow(Call &call) {
  expectInputs(call, 2);
  return elementwise(call, [&](ArrayRef<Expr> x) {
    if (isFloat(x[0])) {
      std::optional<double> exponent = call.numberIn(x[1]);
      return exponent ? layers::power(x[0], *exponent) : map(Pow, {x[0], toFloat(x[1])});
    }
    Expr base = toInteger(x[0]), exact = wholePower(base, toInteger(x[1]));
    if (!isFloat(x[1]))
      return exact;
    return select(x[1] == map(Floor, x[1]), exact, toInteger(map(Pow, {toFloat(base), x[1]})));
  });
}

Build comparison(MapKind kind) {
  return [=](Call &call) {
    return binary(call, [&](Expr a, Expr b) {
      // How exporters write a mask that hides nothing.
      std::optional<Progression> counts = Progression::of(a.value(), call.importer.certain);
      if (kind == Ge && counts && counts->isNeverNegative() && call.numberIn(b) == 0)
        return nn::scalar(call.builder(), call.builder().getI1Type(), 1);
      return map(kind, {a, b});
    });
  };
}

Build logic(MapKind kind) {
  return [=](Call &call) {
    expectInputs(call, kind == Not ? 1 : 2);
    return elementwise(call, [&](ArrayRef<Expr> x) {
      if (!llvm::all_of(x, isBoolean))
        call.refuse("its inputs must hold booleans");
      return map(kind, x);
    });
  };
}

Build bitwise(MapKind kind) {
  return [=](Call &call) {
    call.integers(0);
    return binary(call, mapOf(kind));
  };
}

void requireNarrow(Call &call) {
  if (DataType type = call.declaredType(0);
      call.any(0).element().isInteger(32) && type != DataType::Int32)
    call.refuse("its result depends on all 64 bits of an int64, and nnc holds that as i32");
}

Results buildBitShift(Call &call) {
  call.integers(0);
  requireNarrow(call);
  bool isLeft = call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return binary(call, isLeft ? layers::shiftLeft : layers::shiftRight);
}

Results buildBitCast(Call &call) {
  Expr x = call.any(0);
  auto to = DataType(call.integer("to"));
  auto isWord = [](DataType type) { return type == DataType::Float || type == DataType::Int32; };
  if (!isWord(call.declaredType(0)) || !isWord(to) || x.element().getIntOrFloatBitWidth() != 32)
    call.refuse("nnc casts bits only between FLOAT and INT32");
  return convert(x, elementFor(call.builder(), to), Bitcast);
}

Results buildWhere(Call &call) {
  expectInputs(call, 3);
  auto choose = [](ArrayRef<Expr> x) { return layers::where(x[0], x[1], x[2]); };
  Tensor y = elementwise(call, [&](ArrayRef<Expr> x) {
    if (!isBoolean(x[0]))
      call.refuse("input 1 must hold booleans");
    call.checkAlike(x.drop_front());
    return choose(x);
  });
  if (!y.expr)
    return y;
  // Attention gives zeros by itself to a query that sees no key.
  const Tensor &kept = call.tensor(2);
  if (kept.scores && kept.scores->areNormalized && kept.shape == y.shape &&
      call.tensor(0).marksNansOf == kept.expr.value() && call.numberIn(call.any(1)) == 0) {
    y.scores = kept.scores;
    return y;
  }
  return withScores(call, y, kept.scores ? 2 : 1, choose);
}

Results buildClip(Call &call) {
  call.asInput("min", 1);
  call.asInput("max", 2);
  Expr x = call.any(0);
  auto bound = [&](size_t input) {
    if (call.has(input))
      call.checkAlike({x, call.any(input)});
    return call.has(input) ? widen(call.scalar(input)) : Expr();
  };
  Expr low = bound(1), high = bound(2);
  return convert(layers::clamp(widen(x), low, high), x.element());
}

Tensor cast(Call &call, Type element) {
  const Tensor &x = call.tensor(0);
  if (x.element == element)
    return x;
  if (!x.expr)
    return Tensor::empty(x.shape, element);
  Expr y = compacted(x.expr);
  y = element.isInteger(1)   ? widen(y) != 0
      : element.isInteger(8) ? convert(toInteger(y) & 255, element)
                             : convert(widen(y), element);
  return expand(y, x.shape);
}

Results buildCast(Call &call) {
  call.ignore({"saturate", "round_mode"});
  auto to = DataType(call.integer("to"));
  Type element = elementFor(call.builder(), to);
  if (!element)
    call.refuse("nnc does not support the type {}", nameOf(to));
  Tensor y = cast(call, element);
  if (y.expr && to == DataType::Float16)
    return layers::roundToHalf(y.expr);
  if (y.expr && to == DataType::Bfloat16)
    return toFloat(convert(y.expr, call.builder().getBF16Type()));
  return y;
}

} // namespace

Operators arithmeticOperators() {
  return {
      {"Add", [](Call &call) { return buildSum(call, Add); }},
      {"Sub", [](Call &call) { return buildSum(call, Sub); }},
      {"Mul", buildMul},
      {"Div", buildDiv},
      {"Mod",
       [](Call &call) {
         return binary(call, call.flag("fmod") ? remainderTowardZero : remainderDownward);
       }},
      {"Pow", buildPow},
      {"Sum", [](Call &call) { return arithmetic(call, mapOf(Add)); }},
      {"Max", [](Call &call) { return arithmetic(call, mapOf(Max)); }},
      {"Min", [](Call &call) { return arithmetic(call, mapOf(Min)); }},
      {"Mean",
       [](Call &call) {
         call.floats(0);
         return arithmetic(call, mapOf(Add)).expr / double(call.inputs());
       }},
      {"PRelu",
       [](Call &call) {
         return binary(call, [](Expr x, Expr slope) { return select(x > 0, x, x * slope); });
       }},
      {"Equal", comparison(Eq)},
      {"Greater", comparison(Gt)},
      {"GreaterOrEqual", comparison(Ge)},
      {"Less", comparison(Lt)},
      {"LessOrEqual", comparison(Le)},
      {"And", logic(And)},
      {"Or", logic(Or)},
      {"Xor", logic(Xor)},
      {"Not", logic(Not)},
      {"BitwiseAnd", bitwise(And)},
      {"BitwiseOr", bitwise(Or)},
      {"BitwiseXor", bitwise(Xor)},
      {"BitwiseNot",
       [](Call &call) {
         Expr y = ~call.integers(0);
         return call.any(0).element() == y.element() ? y : convert(y & 255, call.any(0).element());
       }},
      {"BitShift", buildBitShift},
      {"BitCast", buildBitCast},
      {"Where", buildWhere},
      {"Clip", buildClip},
      {"Cast", buildCast},
      {"CastLike",
       [](Call &call) {
         call.ignore({"saturate", "round_mode"});
         return cast(call, call.tensor(1).element);
       }},
  };
}

} // namespace nnc::frontend::onnx
