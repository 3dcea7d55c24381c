#include "tools/nnc-run/training/Trend.h"

#include <cmath>

namespace nnc::runtime {
namespace {

/// Of the way from the least loss back to the first, which the noise of batches may take.
constexpr double kSetback = 0.1;
/// Times the first loss, or times 1 if that is more.
constexpr double kBlowUp = 1e6;

} // namespace

Trend::Trend(std::shared_ptr<const State> start, const History &past) : good(std::move(start)) {
  if (!past.empty())
    noteLoss(past.front().loss);
  noteLoss(good->loss);
  consider(good);
}

void Trend::noteLoss(std::optional<float> loss) {
  if (!first && loss && std::isfinite(*loss))
    first = least = *loss;
}

bool Trend::consider(const std::shared_ptr<const State> &state) {
  if (state->step < good->step || hasBlownUp(state->loss))
    return false;
  if (first && state->loss) {
    least = std::min<double>(least, *state->loss);
    if (*state->loss > least + kSetback * (*first - least))
      return false;
  }
  good = state;
  return true;
}

bool Trend::hasBlownUp(std::optional<float> loss) const {
  return loss &&
         (!std::isfinite(*loss) || (first && *loss > kBlowUp * std::max(std::abs(*first), 1.0)));
}

} // namespace nnc::runtime
