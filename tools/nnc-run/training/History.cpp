#include "tools/nnc-run/training/History.h"

#include <array>
#include <charconv>
#include <cmath>

namespace nnc::runtime {
namespace {

constexpr uint64_t kLeastStepsInEpoch = 64;

/// In 1, 2, ... 100, 102, ... 250, 255, ... 500, 510, ... 1000, 1020, ...: at most 2% apart, and
/// 175 more for ten times as long a run.
uint64_t nextRoundNumber(uint64_t number) {
  uint64_t unit = 1;
  for (uint64_t power = 1; 50 * power <= number; power *= 10)
    for (uint64_t digit : {1, 2, 5})
      unit = 50 * digit * power <= number ? digit * power : unit;
  return (number / unit + 1) * unit;
}

template <typename... Arguments>
std::string toText(double value, Arguments... arguments) {
  if (std::isnan(value)) // Its sign differs between devices.
    return "nan";
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), arguments...).ptr};
}

} // namespace

bool Calendar::epochsAreTiny() const { return stepsInEpoch < kLeastStepsInEpoch; }

uint64_t Calendar::nextLoss(uint64_t step) const { return nextRoundNumber(step); }

uint64_t Calendar::nextScore(uint64_t step) const {
  uint64_t epoch = step / stepsInEpoch;
  if (every)
    return *every == 0 ? kNever : (epoch / *every + 1) * *every * stepsInEpoch;
  return (epochsAreTiny() ? nextRoundNumber(epoch) : epoch + 1) * stepsInEpoch;
}

std::string exactText(float value) { return toText(value, value); }

std::string roundedText(double value) {
  return toText(value, value, std::chars_format::general, 4);
}

} // namespace nnc::runtime
