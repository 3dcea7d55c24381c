// What weights keep of their training data, so that later data is read as that was.
#pragma once

#include "tools/data/Safetensors.h"

namespace nnc::runtime {

/// A class's number is the position of its name.
using ClassNames = std::vector<std::string>;
/// For each column of an input. A column of numbers has no names.
using ColumnClasses = std::vector<ClassNames>;

struct Conventions {
  /// Empty where the metadata has none.
  static Conventions fromMetadata(const Metadata &metadata);
  Metadata toMetadata() const;
  /// Adds those of the inputs that this lacks.
  void merge(Conventions others);

  /// By input. One that holds only numbers is left out.
  std::map<std::string, ColumnClasses> classes;
  /// For each input with `missing: mean`, by column.
  std::map<std::string, std::vector<double>> means;
  /// For each input from a table whose header names its columns.
  std::map<std::string, std::vector<std::string>> columns;
  /// For each input of sounds, in samples a second.
  std::map<std::string, uint32_t> sampleRates;
};

} // namespace nnc::runtime
