#include "tools/nnc-run/Standardization.h"

#include <algorithm>

namespace nnc::runtime {
namespace {

/// A model's own state has no dot in its name.
Tensors countsOf(const Session &session) {
  Tensors counts = session.tensors(NNC_ROLE_STATE);
  std::erase_if(counts,
                [](auto *state) { return !std::string_view(state->name).ends_with(".count"); });
  return counts;
}

} // namespace

bool standardizes(const Session &session) { return !countsOf(session).empty(); }

void measureIfNew(Session &session, const Inputs &training) {
  constexpr uint64_t kBatchBytes = uint64_t{64} << 20;
  Tensors counts = countsOf(session);
  if (std::ranges::all_of(counts, [&](auto *count) { return session.read(*count).get(0) != 0; }))
    return;
  for (const nnc_tensor_info *count : counts)
    session.write(*count, Array::zeros(Type::f32, {}).bytes);

  const nnc_entry_info &entry = session.entry(kMeasure);
  uint64_t rows = training.rows.value_or(1);
  uint64_t batch =
      std::min<uint64_t>({rows, entry.batch_limit, kBatchBytes / (entry.bytes_per_row + 1) + 1});
  session.resize(kMeasure, batch);
  std::vector<std::byte> buffer;
  for (uint64_t first = 0; first < rows; first += batch) {
    uint32_t count = std::min(batch, rows - first);
    session.setBatch(count);
    for (const nnc_tensor_info *tensor : session.inputsOf(kMeasure)) {
      const Rows &data = *training.find(tensor->name);
      session.write(*tensor,
                    hasRows(*tensor) ? data.read(first, count, buffer) : data.array().bytes);
    }
    session.run(kMeasure);
  }
  session.setControl("draws", 0);
}

} // namespace nnc::runtime
