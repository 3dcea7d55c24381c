// A tiny-cuda-nn configuration, and what is made of it.
#pragma once

#include "dialects/Support.h"
#include "tools/data/Safetensors.h"

#include <nlohmann/json.hpp>
#include <set>

namespace nnc::cli::tcnn {

using Remarks = std::vector<std::string>;

/// One JSON object. Each key that is never asked for ends as a remark.
class Section {
public:
  Section(const nlohmann::json &json, std::string path, Remarks &remarks);
  Section(const Section &) = delete;
  Section &operator=(const Section &) = delete;
  ~Section();

  bool has(const std::string &key) const { return json.contains(key); }
  /// An empty one if there is no such key.
  Section section(const std::string &key);
  /// Calls `visit` for each object of a list.
  void each(const std::string &key, function_ref<void(Section &)> visit);

  double number(const std::string &key, double otherwise, double least = 0, double most = 1e30);
  int64_t whole(const std::string &key, std::optional<int64_t> otherwise, int64_t least,
                int64_t most);
  bool flag(const std::string &key, bool otherwise);
  /// In lower case, since tiny-cuda-nn ignores the case.
  std::string word(const std::string &key, const std::string &otherwise);

  void ignoreRest() { isIgnored = true; }

  /// For what would change the outputs.
  [[noreturn]] void refuse(const std::string &key, const Twine &cause) const;
  /// For what changes only the course of training.
  void remark(const std::string &key, const Twine &text) const;

private:
  const nlohmann::json *find(const std::string &key);

  const nlohmann::json &json;
  std::string path;
  Remarks &remarks;
  std::set<std::string> asked;
  bool isIgnored = false;
};

/// With the fewest digits that give this f32 back.
std::string spell(float number);

/// A column of tiny-cuda-nn's: one of nnc's, or padding of a constant value.
struct Column {
  std::optional<int64_t> source;
  double padding = 0;
};

/// A table's name and shape.
using Table = std::pair<std::string, runtime::Shape>;

struct Encoded {
  /// The value, and its number of columns.
  std::string expression;
  int64_t width = 0;
  std::vector<Column> columns;
  /// Its columns start at a multiple of this. Further padding goes at `paddingAt`.
  int64_t alignment = 1, paddingAt = 0;
  double padding = 1;

  void padTo(int64_t count);
};

/// A layer without a bias, which tiny-cuda-nn pads to `paddedUnits` rows.
struct Layer {
  std::string name;
  int64_t units, paddedUnits;
};

struct Translation {
  std::vector<std::string> blocks, steps;
  Encoded encoded;
  /// In the order of the saved parameters.
  std::vector<Layer> layers;
  std::vector<Table> tables;

  /// Columns of constant padding act as the first layer's bias.
  bool hasBias() const;
};

/// Adds the steps and tables that encode `dimensions` columns of `x`, from `first`.
Encoded translateEncoding(Section &encoding, int64_t first, int64_t dimensions, int64_t inputs,
                          Translation &model, const std::string &usualType = "oneblob");
/// Adds the layers, which end in the step `output`.
void translateNetwork(Section &network, int64_t outputs, Translation &model);
/// The lines of `train`.
std::vector<std::string> translateTraining(Section &config, int64_t outputs,
                                           const Translation &model);
/// Reads the one flat array of parameters that tiny-cuda-nn saves.
runtime::NamedArrays translateParameters(const std::string &path, const Translation &model);

} // namespace nnc::cli::tcnn
