// The data that an entry reads.
#pragma once

#include "tools/data/Conventions.h"
#include "tools/data/Image.h"
#include "tools/data/Rows.h"
#include "tools/nnc-run/Session.h"

namespace nnc::runtime {

enum class Purpose { Training, Scoring };

struct Inputs {
  struct Item {
    const nnc_tensor_info *tensor;
    Rows data;
    /// For messages, such as "data.train.x".
    std::string place;
  };

  /// What tells the rows of a file apart: a header, and then cells for each row, also if it was
  /// dropped.
  using Keys = std::vector<std::vector<std::string>>;

  /// Each in its tensor's type and shape.
  std::vector<Item> items;
  /// Those with a batch axis all have this many.
  std::optional<uint32_t> rows;
  /// Set if the rows are the pixels of an image.
  std::optional<ImageSize> image;
  /// Those that were known, and those found in this data: what to save with the weights, and to
  /// read the test split with.
  Conventions conventions;
  /// Set for a table or a folder that --input gives by its path alone.
  std::function<Keys()> readKeys;
  /// For each row of the files; empty if none was dropped.
  std::vector<bool> isDropped;

  /// Gives the model the run-time sizes of this data.
  void setSizes(const Session &session) const;
  /// The batch, or the data set, must have the size of what is written, which is all in memory.
  void writeAll(Session &session) const;
  /// Null if there is none of that name.
  const Rows *find(std::string_view name) const;
  /// Whether it has all that the entry reads, and rows among that.
  bool serves(const Session &session, const std::string &entry) const;
  /// Fails at a label or an index past the end and, for training, at NaN or infinity. It reads all
  /// the data, and so for training also gives a checksum of the inputs with rows. The others, such
  /// as a rate, may change between runs.
  uint32_t checkFor(Purpose purpose, const Session &session) const;

  Inputs copyOf(std::span<const uint32_t> chosen) const;
  /// Drops the other rows. These must ascend.
  void keep(std::span<const uint32_t> chosen);
};

/// The positions at which `marks` is `wanted`.
std::vector<uint32_t> rowsWhere(const std::vector<bool> &marks, bool wanted);

} // namespace nnc::runtime
