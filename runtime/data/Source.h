// Where an input's data comes from, and reading it in the type and shape that the input has.
#pragma once

#include "runtime/data/Array.h"

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

namespace nnc::runtime {

struct Source {
  /// Either this is set, or `file`.
  std::optional<Array> values;
  std::filesystem::path file;
  std::string key;
  std::string as;
  /// How many bytes `as: bytes` skips.
  uint64_t offset = 0;

  bool isBytes() const { return as == "bytes"; }
  bool isImage() const { return as == "pixels" || as == "coordinates"; }
};

/// From a manifest's `data`.
Source sourceFromJson(const nlohmann::json &source);
/// From the command line: a path, a number, or a YAML list or mapping as in a model file.
Source sourceFromText(const std::string &text);

Array readSource(const Source &source, const nnc_tensor_info &input);

/// Converts the type, and reshapes a row only to or from a flat one, or by axes of size 1.
Array conform(Array array, const nnc_tensor_info &input);

inline Shape shapeOf(const nnc_tensor_info &tensor) {
  return {tensor.shape, tensor.shape + tensor.rank};
}

inline bool hasRows(const nnc_tensor_info &tensor) {
  return tensor.rank != 0 && tensor.shape[0] == NNC_BATCH;
}

/// The shape with `rows` in place of the batch axis, if there is one.
Shape shapeWithRows(const nnc_tensor_info &tensor, int64_t rows);

} // namespace nnc::runtime
