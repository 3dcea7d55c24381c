// The first value of a parameter, which the entry `init` computes.
#pragma once

#include "layers/Types.h"

namespace nnc::layers {

class Initializer {
public:
  static Initializer constant(double value) { return listed({float(value)}); }
  /// One value for all elements, or one for each in row-major order.
  static Initializer listed(std::vector<float> values) {
    return {Kind::Listed, 0, 1, std::move(values)};
  }
  static Initializer uniform(double low, double high) { return {Kind::Uniform, low, high - low}; }
  static Initializer normal(double mean, double deviation) {
    return {Kind::Normal, mean, deviation};
  }
  /// PyTorch's default for the weight and the bias of a linear layer or a convolution: uniform
  /// within 1 / sqrt(n) of 0, where `weight[0]` has n elements.
  static Initializer byFanIn(ArrayRef<int64_t> weightShape);

  /// The value depends on `seed` and on the parameter's label, and on no other parameter.
  Expr draw(Expr seed, nn::GlobalOp parameter) const;

private:
  enum class Kind { Listed, Uniform, Normal };

  Initializer(Kind kind, double offset, double scale, std::vector<float> values = {})
      : kind(kind), offset(offset), scale(scale), values(std::move(values)) {}

  Kind kind;
  /// What shifts and scales a standard draw.
  double offset, scale;
  std::vector<float> values;
};

} // namespace nnc::layers
