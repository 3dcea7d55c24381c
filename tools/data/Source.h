// Where an input's data comes from, as a model file or the command line says it.
#pragma once

#include "tools/data/Archive.h"
#include "tools/data/Csv.h"
#include "tools/data/Tensor.h"

#include <nlohmann/json_fwd.hpp>

namespace nnc::runtime {

struct Source {
  struct Fit {
    /// As for `toPlanes`.
    std::optional<double> crop;
  };

  /// Either this is set, or `file`, which for `as: images`, `sounds` and `labels` is a folder.
  std::optional<Array> values;
  std::filesystem::path file;
  /// The file, if it is open already. A pipe cannot be opened again.
  std::shared_ptr<Archive> archive;
  std::string key;
  std::string as;
  /// How many bytes or samples are skipped.
  uint64_t offset = 0;
  CsvOptions csv;
  ClassNames classes;
  /// Not set if the source does not say.
  std::optional<Fit> fit;

  // The command sets these.

  /// Rows that take more stay on the disk, if they can.
  uint64_t mostBytes = UINT64_MAX;
  /// That of the training data's sounds.
  std::optional<uint32_t> sampleRate;
  /// Whether a folder's files count even beside its sub-folders, as they do without labels.
  bool takesAll = false;

  bool isBytes() const { return as == "bytes"; }
  bool isCutIntoRows() const { return isBytes() || as == "sound"; }
  bool isFolder() const { return as == "images" || as == "sounds" || as == "labels"; }
  bool isPixelRows() const { return as == "pixels" || as == "coordinates"; }
};

/// From a manifest's `data`.
Source sourceFromJson(const nlohmann::json &source);
/// From the command line: a path, a number, or a YAML list or mapping as in a model file.
Source sourceFromText(const std::string &text);

} // namespace nnc::runtime
