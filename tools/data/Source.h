// Where an input's data comes from, as a model file or the command line says it.
#pragma once

#include "tools/data/Archive.h"
#include "tools/data/Csv.h"
#include "tools/data/Tensor.h"

#include <nlohmann/json_fwd.hpp>

namespace nnc::runtime {

struct Source {
  /// Either this is set, or `file`, which for `as: images` and `as: labels` is a folder.
  std::optional<Array> values;
  std::filesystem::path file;
  /// The file, if it is open already. A pipe cannot be opened again.
  std::shared_ptr<Archive> archive;
  std::string key;
  std::string as;
  /// How many bytes `as: bytes` skips.
  uint64_t offset = 0;
  CsvOptions csv;
  ClassNames classes;

  bool isBytes() const { return as == "bytes"; }
  bool isPixelRows() const { return as == "pixels" || as == "coordinates"; }
};

/// From a manifest's `data`.
Source sourceFromJson(const nlohmann::json &source);
/// From the command line: a path, a number, or a YAML list or mapping as in a model file.
Source sourceFromText(const std::string &text);

} // namespace nnc::runtime
