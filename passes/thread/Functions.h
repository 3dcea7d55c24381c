// The elementary functions of f32, in few instructions and without branches.
//
// Errors are about 1e-6 of the result, or what a last bit of the argument causes if that is more.
// Infinities and NaN give what C gives; results below 2^-126 may be 0. Nothing needs `math.fma` to
// round only once, which Vulkan does not promise.
#pragma once

#include "dialects/Device.h"
#include "passes/thread/Number.h"

namespace nnc::thread {

/// Whether a device has instructions for exp2, log2 and rsqrt, as GPUs do.
enum class MathUnit { Absent, Present };

inline MathUnit mathUnitOf(const Device &device) {
  return device.specialFunctions ? MathUnit::Present : MathUnit::Absent;
}

class Functions {
public:
  explicit Functions(MathUnit unit) : unit(unit) {}

  Number exp2(Number x) const;
  Number exp(Number x) const;
  Number expm1(Number x) const;
  Number log2(Number x) const;
  Number log(Number x) const;
  Number log1p(Number x) const;
  Number pow(Number base, Number exponent) const;
  Number rsqrt(Number x) const;
  Number tanh(Number x) const;
  Number erf(Number x) const;

private:
  /// Near 1, only its absolute error is small.
  Number coarseLog2(Number x) const;

  MathUnit unit;
};

constexpr double kLargestAngle = 1e5;
/// For an `x` up to that size, the angle within 1.65 whose sine is sin(x + pi phase). The phase is
/// 0 where absent, and else 0 or 1/2. With a phase and an `inversePi` of 0, this is `x`.
Number reduceAngle(Number x, Number inversePi, std::optional<Number> phase);
/// The sine of such an angle.
Number smallSin(Number x);
/// sin(pi x) and cos(pi x), which are accurate for every x.
Number sinPi(Number x);
Number cosPi(Number x);
/// Its error is within 2e-7, and 1e-5 of the result from -4 on.
Number normalCdf(Number x);
/// What `nn` promises of the maps with these names. The first two need `Device::sineInstructions`.
Number roughSin(Number x);
Number roughCos(Number x);
Number roughNormalCdf(Number x);
/// Whether `op` is the device's own approximation of a function.
bool isNative(Operation *op);
Number atan2(Number y, Number x);
/// 1 / x, which may be 0 beyond 2^126 and infinite below 2^-126.
Number reciprocal(Number x);

} // namespace nnc::thread
