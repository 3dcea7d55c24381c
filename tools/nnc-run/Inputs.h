// Gathers the data that an entry reads, from --input or from a split of the model's `data`.
#pragma once

#include "tools/data/Conventions.h"
#include "tools/data/Image.h"
#include "tools/nnc-run/Session.h"

namespace nnc::runtime {

enum class Purpose { Training, Scoring };

struct Inputs {
  struct Item {
    const nnc_tensor_info *tensor;
    Array array;
    /// For messages, such as "data.train.x".
    std::string place;
  };

  /// Each in its tensor's type and shape.
  std::vector<Item> items;
  /// Those with a batch axis all have this many.
  std::optional<uint32_t> rows;
  /// Set if the rows are the pixels of an image.
  std::optional<ImageSize> image;
  /// Those that were known, and those found in this data: what to save with the weights, and to
  /// read the test split with.
  Conventions conventions;

  /// Gives the model the run-time sizes of this data.
  void setSizes(const Session &session) const;
  /// The batch, or the data set, must have the size of what is written.
  void writeAll(Session &session) const;
  /// Null if there is none of that name.
  const Array *find(std::string_view name) const;
  /// Fails at a label or an index past the end and, for training, at NaN or infinity.
  void checkFor(Purpose purpose, const Session &session) const;
};

/// From the arguments of --input if there are any, and otherwise from `split`, which may be empty.
/// With the split "train" it is training data either way, whose names may number its classes.
/// `known` comes from the metadata of the weights or the checkpoint, or from the training data.
Inputs gatherInputs(const Session &session, const std::string &entry,
                    std::span<const std::string> arguments, const std::string &split,
                    const Conventions &known = {});

} // namespace nnc::runtime
