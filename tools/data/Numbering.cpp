#include "tools/data/Numbering.h"

#include "tools/data/Text.h"

#include <utility>

namespace nnc::runtime {
namespace {

std::string looksOf(const std::string &name) {
  std::string looks = foldCase(name);
  for (std::string_view space : {" ", "\t", "\u00A0"})
    for (size_t at = 0; (at = looks.find(space, at)) != std::string::npos;)
      looks.erase(at, space.size());
  return looks;
}

void refuseLookalikes(const ClassNames &names) {
  std::unordered_map<std::string, std::string_view> byLooks;
  for (const std::string &name : names) {
    if (auto [first, isNew] = byLooks.emplace(looksOf(name), name); !isNew)
      fail(NNC_INVALID_ARGUMENT, "the classes ", quote(first->second), " and ", quote(name),
           " differ only in letter case, spaces or Unicode form; spell them alike, or list the "
           "'classes' to keep them apart");
  }
}

} // namespace

ClassIndex::ClassIndex(ClassNames given, bool isFromData)
    : isFromData(isFromData), names(std::move(given)) {
  for (size_t i = 0; i < names.size(); ++i) {
    numbers.emplace(names[i], i);
    numbersByLooks.emplace(looksOf(names[i]), i);
  }
}

std::optional<std::string> ClassIndex::findLookalike(const std::string &name) const {
  auto found = numbersByLooks.find(looksOf(name));
  return found == numbersByLooks.end() ? std::nullopt : std::optional(names[found->second]);
}

std::optional<size_t> ClassIndex::find(const std::string &name) const {
  auto found = numbers.find(name);
  return found == numbers.end() ? std::nullopt : std::optional(found->second);
}

std::string ClassIndex::describeUnknown() const {
  return "is an unknown class; the classes are " + quoteSome(names);
}

ClassNames Numbering::namesAtHand() const {
  ClassNames all = listed;
  for (const ClassNames &names : trained.value_or(ColumnClasses()))
    all.insert(all.end(), names.begin(), names.end());
  return all;
}

std::optional<ClassIndex> Numbering::choose(size_t column, size_t columns, bool hasWords,
                                            ClassNames found) {
  if (hasWords && !isListed() && !trained && askTraining)
    trained = std::exchange(askTraining, nullptr)();

  bool isFromData = !isListed() && !trained;
  ClassNames names;
  if (!isListed() && trained && trained->size() == columns)
    names = (*trained)[column];
  else if (hasWords && (isListed() || isFromData))
    names = isListed() ? listed : std::move(found);
  if (names.empty())
    return std::nullopt;
  if (isFromData)
    refuseLookalikes(names);
  chosen.resize(columns);
  chosen[column] = names;
  return ClassIndex(std::move(names), isFromData);
}

} // namespace nnc::runtime
