#include "tools/nnc-run/Validation.h"

#include "tools/nnc-run/Classes.h"
#include "tools/nnc-run/training/Order.h"

#include <algorithm>
#include <numeric>

namespace nnc::runtime {

// The rows are lined up by class, in a random order within each, and evenly spaced ones are taken.
// So each class gives its share to within about a row. Its first row always stays.
Inputs holdOut(Inputs &training, const TrainSettings &settings) {
  constexpr uint32_t kStream = 0x76616c69;
  auto [fraction, seed] = *settings.validation;
  uint32_t rows = training.items.empty() ? 0 : training.rows.value_or(0);
  std::vector<int32_t> labels = readLabels(training, settings);
  labels.resize(rows);
  std::vector<uint64_t> keys(rows);
  for (uint32_t row = 0; row < rows; ++row)
    keys[row] = uint64_t(labels[row]) << 32 | hashBits(seed ^ kStream, row);
  std::vector<uint32_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t row) { return keys[row]; });

  std::vector<bool> isHeldOut(rows);
  size_t taken = 0;
  for (size_t i = 1; i < rows; ++i)
    if (static_cast<double>(taken) + 0.5 <= fraction * static_cast<double>(i + 1) &&
        labels[order[i]] == labels[order[i - 1]]) {
      isHeldOut[order[i]] = true;
      ++taken;
    }
  if (taken == 0)
    fail(NNC_INVALID_ARGUMENT, "'validation: ", fraction, "' takes none of the ", rows,
         " training rows");
  Inputs heldOut = training.copyOf(rowsWhere(isHeldOut, true));
  training.keep(rowsWhere(isHeldOut, false));
  training.image.reset();
  training.readKeys = nullptr;
  return heldOut;
}

} // namespace nnc::runtime
