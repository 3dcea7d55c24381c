// Decides which numbers the class names of one input get.
#pragma once

#include "tools/data/Conventions.h"

#include <functional>
#include <unordered_map>

namespace nnc::runtime {

/// The classes of one column.
class ClassIndex {
public:
  ClassIndex(ClassNames names, bool isFromData);

  std::optional<size_t> find(const std::string &name) const;
  /// A class that differs from `name` only in letter case, spaces or Unicode form.
  std::optional<std::string> findLookalike(const std::string &name) const;
  /// To follow a name that was not found.
  std::string describeUnknown() const;

  /// Whether the names are just those in the data at hand.
  bool isFromData;

private:
  ClassNames names;
  std::unordered_map<std::string, size_t> numbers, numbersByLooks;
};

/// The source's own list goes first, then the training data's classes, then the sorted names.
class Numbering {
public:
  /// Gives nothing if the data at hand is the training data.
  using AskTraining = std::function<std::optional<ColumnClasses>()>;

  Numbering() = default;
  /// `saved` came with the weights. Without it, words make one call of `askTraining`.
  Numbering(ClassNames listed, std::optional<ColumnClasses> saved, AskTraining askTraining)
      : listed(std::move(listed)), trained(std::move(saved)), askTraining(std::move(askTraining)) {}

  bool isListed() const { return !listed.empty(); }
  /// Those that are listed or saved, in any column.
  ClassNames namesAtHand() const;

  /// The classes of a column in which these sorted names were `found`; nothing if it holds numbers.
  std::optional<ClassIndex> choose(size_t column, size_t columns, bool hasWords, ClassNames found);

  /// Empty if no column has classes.
  ColumnClasses chosen;

private:
  ClassNames listed;
  std::optional<ColumnClasses> trained;
  AskTraining askTraining;
};

} // namespace nnc::runtime
