// The sizes of a model that hosts choose, and what the model needs of them.
#pragma once

#include "compiler/frontend/Error.h"
#include "dialects/nn/Sizes.h"

#include "llvm/ADT/MapVector.h"

namespace nnc {

struct NamedSize {
  std::string name;
  int64_t tuned;
  /// What stands for it in shapes.
  nn::Size formula;
};

/// Hosts refuse the sizes for which `size` is less than 1.
struct Need {
  nn::Size size;
  std::string text;
  Location loc;
};

namespace frontend {

/// For some named sizes, a number by which they must differ from their tuned values. Without
/// that, a U-Net's `2 * (height // 2)` is not its `height`.
using Moduli = std::map<std::string, int64_t, std::less<>>;

class RunTimeSizes {
public:
  /// If `areFixed`, each size is the number that it is tuned for.
  explicit RunTimeSizes(bool areFixed, Moduli moduli = {})
      : areFixed(areFixed), moduli(std::move(moduli)) {}

  nn::Size declare(StringRef name, int64_t tuned, Location loc);
  /// Needs an axis of this size to have elements. Returns whether the tuned sizes meet that.
  bool noteAxis(int64_t size, Location loc);
  bool need(const Need &need);
  /// Whether it is at least 1 for all values of the sizes and of the batch.
  static bool isAlwaysPositive(const nn::Size &size);
  /// Other moduli, under which some of the sizes so far would divide evenly; the mildest first.
  std::vector<Moduli> stricterModuli() const;

  std::vector<NamedSize> named;
  std::vector<Need> needs;

private:
  bool areFixed;
  Moduli moduli;
  SetVector<int64_t> axes;
  std::set<nn::Size> needed;
};

} // namespace frontend
} // namespace nnc
