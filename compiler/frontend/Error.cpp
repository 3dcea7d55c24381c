#include "compiler/frontend/Error.h"

#include "compiler/frontend/Limits.h"

namespace nnc::frontend {
namespace {

/// What other frameworks call a thing, and what it is called here.
// clang-format off
constexpr std::pair<StringRef, StringRef> kSynonyms[] = {
    // Keys.
    {"layers", "model"}, {"network", "model"}, {"steps", "model"}, {"layers", "steps"},
    {"training", "train"}, {"dataset", "data"}, {"parameters", "params"}, {"batch_size", "batch"},
    {"learning_rate", "lr"}, {"criterion", "loss"}, {"requires_grad", "grad"},
    {"validation", "test"}, {"valid", "test"}, {"val", "test"}, {"path", "file"},
    // Functions.
    {"dense", "linear"}, {"fc", "linear"}, {"swish", "silu"}, {"cat", "concat"},
    {"concatenate", "concat"}, {"view", "reshape"}, {"clip", "clamp"}, {"ln", "log"},
    {"mae", "l1"}, {"l1_loss", "l1"}, {"mse_loss", "mse"}, {"MSELoss", "mse"},
    {"mean_squared_error", "mse"}, {"binary_cross_entropy", "bce"},
    {"CrossEntropyLoss", "cross_entropy"}, {"stop_gradient", "detach"},
    // Arguments.
    {"dim", "axis"}, {"dims", "axes"}, {"out_features", "units"}, {"out_channels", "channels"},
    {"filters", "channels"}, {"kernel_size", "kernel"}, {"pool_size", "kernel"}, {"rate", "p"},
    {"num_heads", "heads"}, {"use_bias", "bias"}, {"epsilon", "eps"},
    // Types.
    {"float", "f32"}, {"float32", "f32"}, {"half", "f16"}, {"float16", "f16"}, {"bfloat16", "bf16"},
    {"int", "i32"}, {"int32", "i32"}, {"int64", "i32"}, {"long", "i32"}, {"uint8", "u8"}};
// clang-format on

/// Empty if none is near.
StringRef nearest(StringRef name, ArrayRef<StringRef> known) {
  for (auto [foreign, own] : kSynonyms)
    if (name.equals_insensitive(foreign) && llvm::is_contained(known, own))
      return own;
  if (name.size() > kMaxNameLength)
    return "";
  StringRef best;
  unsigned limit = std::min<size_t>((name.size() + 3) / 3, 4) + 1;
  for (StringRef candidate : known) {
    unsigned distance = name.edit_distance_insensitive(candidate, true, limit);
    // Two edits turn a short name into an unrelated one, unless they only swap its letters.
    bool alike = distance < 2 || name.size() > 4 || std::ranges::is_permutation(name, candidate);
    if (alike && distance < limit && distance < name.size()) {
      best = candidate;
      limit = distance;
    }
    if (limit == 0)
      break;
  }
  return best;
}

} // namespace

std::string didYouMean(StringRef name, ArrayRef<StringRef> known) {
  StringRef meant = nearest(name, known);
  // As in `torch.relu`.
  if (meant.empty())
    meant = nearest(name.rsplit('.').second, known);
  return meant.empty() ? "" : formatText("; did you mean '{}'?", meant);
}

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
  std::string guess = didYouMean(name, known);
  if (!guess.empty() || known.empty() || known.size() > kMostListed)
    return guess;
  return "; expected " + listChoices(known);
}

void checkChoice(Place place, StringRef what, StringRef given, ArrayRef<StringRef> choices) {
  if (!llvm::is_contained(choices, given))
    throw ModelError(place, "{} must be {}{}", what, listChoices(choices),
                     didYouMean(given, choices));
}

} // namespace nnc::frontend
