// A function's compact buffer: the parameters and state that its entry reads, as docs/shaders.md
// lays them out. The function and the bundle's entry that fills the buffer both follow this.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc::sample {

class CompactLayout {
public:
  /// `entry` is after the graph passes, in a module with no other entry that trains. Textures are
  /// left out. With `narrowsMatrices`, the matrices of products are f16.
  CompactLayout(nn::EntryOp entry, bool narrowsMatrices);

  /// Gives that entry's globals their offsets and the buffer's types.
  void applyTo(nn::EntryOp entry) const;
  /// Adds the entry LABEL.pack, which writes the buffer as LABEL.weights, to another module of the
  /// same model.
  void addPackEntry(ModuleOp module, StringRef label) const;

  int64_t bytes() const { return 4 * words; }

private:
  struct Part {
    nn::Role role;
    std::string label;
    RankedTensorType type;
    /// Set for a matrix in f16: the axis that its products sum over, which comes first.
    std::optional<int64_t> summedAxis;
    /// In words, and for a converted matrix in bytes.
    int64_t offset = 0, slot = 0;

    int64_t columns() const { return type.getDimSize(1 - *summedAxis); }
    RankedTensorType storedType() const;
    int64_t slotBytes() const;
  };

  std::vector<int32_t> directory() const;

  std::vector<Part> parts;
  /// Of each quantized parameter.
  llvm::StringMap<std::string> storage;
  int64_t words = 0;
};

} // namespace nnc::sample
