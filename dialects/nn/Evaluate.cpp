#include "dialects/nn/Evaluate.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace nnc::nn {
namespace {

using enum MapKind;

double floorMod(double a, double b) {
  double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

double sinPi(double x) {
  double whole = std::nearbyint(x);
  double sine = std::sin(std::numbers::pi * (x - whole));
  return std::fmod(whole, 2) == 0 ? sine : -sine;
}

// clang-format off
double evaluateFloat(MapKind kind, double a, double b) {
  switch (kind) {
  case Neg: return -a;
  case Abs: return std::abs(a);
  case Sign: return (a > 0) - (a < 0);
  case Relu: return a <= 0 ? 0 : a;
  case Floor: return std::floor(a);
  case Ceil: return std::ceil(a);
  case Round: return std::nearbyint(a);
  case Sqrt: return std::sqrt(a);
  case Rsqrt: return 1 / std::sqrt(a);
  case Exp: return std::exp(a);
  case Exp2: return std::exp2(a);
  case Expm1: return std::expm1(a);
  case Log: return std::log(a);
  case Log2: return std::log2(a);
  case Log1p: return std::log1p(a);
  case Sin: case RoughSin: return std::sin(a);
  case Cos: case RoughCos: return std::cos(a);
  case SinPi: return sinPi(a);
  case CosPi: return sinPi(std::fmod(a, 2) + 0.5);
  case Tan: return std::tan(a);
  case Tanh: return std::tanh(a);
  case Erf: return std::erf(a);
  case NormalCdf: case RoughNormalCdf: return std::erfc(-a * llvm::numbers::inv_sqrt2) / 2;
  case Sigmoid: return 1 / (1 + std::exp(-a));
  case Softplus: return std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a)));
  case Add: return a + b;
  case Sub: return a - b;
  case Mul: return a * b;
  case Min: return a < b || std::isnan(a) ? a : b;
  case Max: return a > b || std::isnan(a) ? a : b;
  case FloorDiv: return b == 0 ? a / b : std::nearbyint((a - floorMod(a, b)) / b);
  case Mod: return floorMod(a, b);
  case Div: return a / b;
  case Pow: return std::pow(a, b);
  case Atan2: return std::atan2(a, b);
  case Eq: return a == b;
  case Ne: return a != b;
  case Lt: return a < b;
  case Le: return a <= b;
  case Gt: return a > b;
  case Ge: return a >= b;
  default: llvm_unreachable("not a function of floats");
  }
}

// Only the low bits of the result count.
int64_t evaluateInteger(MapKind kind, int64_t a, int64_t b) {
  switch (kind) {
  case Mul: return a * b;
  case FloorDiv: return b == 0 ? 0 : llvm::divideFloorSigned(a, b);
  case Mod: return b == 0 ? 0 : a - llvm::divideFloorSigned(a, b) * b;
  case Not: return ~a;
  case And: return a & b;
  case Or: return a | b;
  case Xor: return a ^ b;
  case ShiftLeft: return uint32_t(a) << (b & 31);
  case ShiftRight: return uint32_t(a) >> (b & 31);
  case UnsignedDiv: return b == 0 ? 0 : uint32_t(a) / uint32_t(b);
  case UnsignedRem: return b == 0 ? 0 : uint32_t(a) % uint32_t(b);
  default: return int64_t(evaluateFloat(kind, double(a), double(b)));
  }
}
// clang-format on

double convertTo(Type element, double x) {
  if (element.isF32())
    return x;
  if (auto narrow = dyn_cast<FloatType>(element)) {
    APFloat number(x);
    bool inexact = false;
    number.convert(narrow.getFloatSemantics(), APFloat::rmNearestTiesToEven, &inexact);
    return number.convertToDouble();
  }
  if (element.isInteger(1))
    return x != 0;
  if (std::isnan(x))
    return 0;
  return int32_t(element.isInteger(8) ? std::clamp(x, 0.0, 255.0)
                                      : std::clamp(x, -0x1p31, 0x1p31 - 1));
}

} // namespace

unsigned arityOf(MapKind kind) {
  if (kind == Select || kind == MultiplyAdd)
    return 3;
  return kind >= Add && kind <= Ge && kind != Not ? 2 : 1;
}

double evaluate(MapOp map, ArrayRef<double> inputs) {
  MapKind kind = map.getKind();
  Type element = typeOf(map).getElementType();
  double a = inputs.front(), b = inputs.back();
  if (kind == Select)
    return a != 0 ? inputs[1] : b;
  if (kind == MultiplyAdd)
    return std::fma(a, inputs[1], b);
  if (kind == Cast || kind == Narrow)
    return convertTo(element, a);
  if (kind == Bitcast)
    return element.isF32() ? double(std::bit_cast<float>(int32_t(a)))
                           : double(std::bit_cast<int32_t>(float(a)));
  if (typeOf(map.getOperand(0)).getElementType().isF32())
    return evaluateFloat(kind, a, b);
  auto bits = int32_t(evaluateInteger(kind, int64_t(a), int64_t(b)));
  return element.isInteger(1) ? bits & 1 : bits;
}

double numberOf(Attribute element) {
  if (auto number = dyn_cast<FloatAttr>(element))
    return number.getValueAsDouble();
  APInt bits = cast<IntegerAttr>(element).getValue();
  return bits.getBitWidth() == 32 ? double(bits.getSExtValue()) : double(bits.getZExtValue());
}

Value repeatedScalar(Value value) {
  while (typeOf(value).getRank() > 0) {
    Operation *view = value.getDefiningOp();
    if (!view || !view->hasTrait<View>() || view->getNumOperands() != 1 || isa<ShiftOp>(view))
      return nullptr;
    value = view->getOperand(0);
  }
  return value;
}

std::optional<double> repeatedConstant(Value value) {
  Value scalar = repeatedScalar(value);
  auto constant = scalar ? scalar.getDefiningOp<ConstantOp>() : nullptr;
  if (!constant)
    return std::nullopt;
  return numberOf(constant.getValue().getSplatValue<Attribute>());
}

} // namespace nnc::nn
