#include "tools/nnc-run/Overflow.h"

#include <cmath>

namespace nnc::runtime {
namespace {

constexpr const char *kCause =
    " from finite inputs, as when a value overflows f16, whose largest is 65504; scale the inputs "
    "down, or compile with 'precision: bf16' or 'precision: f32'";

/// Of one row, or of all.
bool areFinite(const Inputs &inputs, std::optional<size_t> row) {
  bool allFinite = true;
  std::vector<std::byte> buffer;
  for (const auto &[tensor, data, place] : inputs.items) {
    auto look = [&](size_t, std::span<const std::byte> bytes) {
      Array part{.type = data.type(), .bytes = {bytes.begin(), bytes.end()}};
      for (size_t i = 0, size = part.size(); i < size && allFinite; ++i)
        allFinite = std::isfinite(part.get(i));
    };
    row &&hasRows(*tensor) ? look(*row, data.read(*row, 1, buffer)) : data.forEachPart(look);
  }
  return allFinite;
}

} // namespace

std::optional<uint32_t> rowOfHiddenOverflow(Session &session, const std::string &entry) {
  uint32_t report = session.control(entry + ".overflow");
  return report ? std::optional(report - 1) : std::nullopt;
}

void checkForOverflow(const Session &session, const std::string &entry, const Inputs &inputs,
                      const NamedArrays &results, std::optional<uint32_t> hiddenRow) {
  if (session.info().precision != std::string_view("f16"))
    return;
  bool isRowWise = session.entry(entry).chunk_passes == 1;
  for (const nnc_tensor_info *tensor : session.writtenBy(entry)) {
    auto result = results.find(tensor->name);
    if (tensor->role != NNC_ROLE_OUTPUT || result == results.end())
      continue;
    const Array &array = result->second;
    bool byRow = isRowWise && hasRows(*tensor);
    size_t width = countElements(shapeWithRows(*tensor, 1));
    for (size_t i = 0, size = array.size(); i < size; ++i) {
      if (!std::isnan(array.get(i)))
        continue;
      size_t row = i / width;
      if (areFinite(inputs, byRow ? std::optional(row) : std::nullopt))
        fail(NNC_NOT_FINITE, "'", tensor->name, "' is NaN",
             hasRows(*tensor) ? concat(" in row ", row) : "", kCause);
      if (!byRow)
        break;
      i = (row + 1) * width - 1;
    }
  }
  if (hiddenRow && areFinite(inputs, isRowWise ? hiddenRow : std::nullopt))
    fail(NNC_NOT_FINITE, "a matmul of '", entry, "' is not finite in row ", *hiddenRow, kCause);
}

} // namespace nnc::runtime
