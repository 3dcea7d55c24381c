#include "compiler/frontend/Error.h"

namespace nnc::frontend {

std::string listChoices(ArrayRef<StringRef> choices) {
  std::string text;
  for (auto [position, choice] : llvm::enumerate(choices)) {
    if (position > 0)
      text += position + 1 == choices.size() ? " or " : ", ";
    text += formatText("'{}'", choice);
  }
  return text;
}

std::string suggest(StringRef name, ArrayRef<StringRef> known) {
  constexpr size_t kMostListed = 12;
  StringRef nearest;
  unsigned limit = std::min<size_t>((name.size() + 3) / 3, 4) + 1;
  for (StringRef candidate : known) {
    unsigned distance = name.edit_distance_insensitive(candidate, true, limit);
    if (distance < limit && distance < name.size()) {
      nearest = candidate;
      limit = distance;
    }
    if (limit == 0)
      break;
  }
  if (!nearest.empty())
    return formatText("; did you mean '{}'?", nearest);
  if (known.empty() || known.size() > kMostListed)
    return "";
  return "; expected " + listChoices(known);
}

} // namespace nnc::frontend
