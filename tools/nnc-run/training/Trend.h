// Follows the loss, to tell a state that is worth going back to from one on the way to infinity.
#pragma once

#include "tools/nnc-run/training/History.h"
#include "tools/nnc-run/training/State.h"

namespace nnc::runtime {

class Trend {
public:
  /// `past` is what the run recorded before `start`.
  Trend(std::shared_ptr<const State> start, const History &past);

  /// The first finite loss sets the scale.
  void noteLoss(std::optional<float> loss);
  /// Remembers a sound state if it is good: if it has kept most of the progress ever made.
  bool consider(const std::shared_ptr<const State> &state);

  bool hasFirstLoss() const { return first.has_value(); }
  /// Whether it is not finite, or far beyond any noise.
  bool hasBlownUp(std::optional<float> loss) const;
  /// Or the start, if there was none.
  const State &lastGood() const { return *good; }

private:
  std::shared_ptr<const State> good;
  std::optional<double> first;
  double least = 0;
};

} // namespace nnc::runtime
