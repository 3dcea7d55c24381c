#include "test/interpreter/Noise.h"

#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Expr.h"

#include <bit>
#include <cmath>

namespace nnc::interpreter {
using nn::MapKind;
namespace {

/// 16 times the most that f32 rounds by, which covers a GPU's approximate functions.
constexpr double kRelative = 0x1p-20;

// Of at most 8 bits, as counts and masks are. Every type holds those, so no device rounds them.
bool isShort(double x) { return std::bit_cast<uint64_t>(x) << 19 == 0; }

uint64_t scramble(uint64_t bits) {
  for (int round = 0; round < 3; ++round)
    bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15;
  return bits;
}

} // namespace

double Noise::moved(double x, double most) const {
  uint64_t key = scramble(std::bit_cast<uint64_t>(most) + seed) + std::bit_cast<uint64_t>(x);
  return std::isfinite(most) ? x + most * 0x1p-63 * double(int64_t(scramble(key))) : x;
}

// By up to twice what rounding to the nearest does. Numbers that round to one value move alike, so
// the errors of many nearly equal terms add up, as they do on a device.
double Noise::narrowed(double x, const llvm::fltSemantics &type) const {
  double size = std::abs(x), leastNormal = std::ldexp(1, APFloat::semanticsMinExponent(type));
  if (size >= std::ldexp(1, APFloat::semanticsMaxExponent(type)))
    return x * INFINITY;
  if (isShort(x) && (x == 0 || size >= leastNormal))
    return x;
  double epsilon = std::ldexp(1, 1 - int(APFloat::semanticsPrecision(type)));
  double spacing = std::ldexp(epsilon, std::ilogb(std::max(size, leastNormal)));
  double nearest = std::round(x / spacing) * spacing;
  return x + (moved(nearest, epsilon * std::max(std::abs(nearest), leastNormal)) - nearest);
}

// NVIDIA's matrix units ignore the last 13 bits of an f32, so all their errors have one sign.
double Noise::cutToTf32(double x) const {
  if (seed % 4 == 0)
    return std::bit_cast<float>(std::bit_cast<uint32_t>(float(x)) >> 13 << 13);
  return narrowed(x, APFloat::FloatTF32());
}

// What cancels still leaves its rounding errors behind.
double Noise::sum(ArrayRef<double> terms) const {
  double total = 0, squares = 0;
  for (double term : terms) {
    total += term;
    squares += term * term;
  }
  if (llvm::all_of(terms, isShort))
    return total;
  return moved(total, kRelative * std::max(std::abs(total), std::sqrt(squares)));
}

double Noise::evaluate(nn::MapOp map, ArrayRef<double> inputs) const {
  auto type = dyn_cast<FloatType>(nn::typeOf(map).getElementType());
  MapKind kind = map.getKind();
  if (kind == MapKind::Narrow)
    return narrowed(inputs.front(), type.getFloatSemantics());
  double result = nn::evaluate(map, inputs);
  if (!type)
    return result;
  switch (kind) {
  case MapKind::Neg:
  case MapKind::Abs:
  case MapKind::Relu:
  case MapKind::Floor:
  case MapKind::Ceil:
  case MapKind::Round:
  case MapKind::Min:
  case MapKind::Max:
  case MapKind::Select:
  case MapKind::Cast:
  case MapKind::Bitcast:
    return result;
  case MapKind::Add:
    return sum(inputs);
  case MapKind::Sub:
    return sum({inputs.front(), -inputs.back()});
  default:
    return isShort(result) ? result : moved(result, kRelative * std::abs(result));
  }
}

} // namespace nnc::interpreter
