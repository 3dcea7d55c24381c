// What a launch has to do, whatever its tiling, for profiles.
#pragma once

#include "dialects/thread/Ops.h"

#include "llvm/ADT/SetVector.h"

namespace nnc::fusion {

class Plan;
struct Launch;

/// A count that is `fixed + perRow × batch`.
struct Amount {
  int64_t fixed = 0;
  int64_t perRow = 0;

  int64_t at(int64_t batch) const { return fixed + perRow * batch; }
  Amount operator*(int64_t factor) const { return {fixed * factor, perRow * factor}; }
  void operator+=(Amount other) { *this = {fixed + other.fixed, perRow + other.perRow}; }
};

struct Cost {
  /// Each element that it reads from device memory or writes there, once. A sum counts once too,
  /// however many partials it is made in.
  Amount bytes;
  /// Two for each multiply-add of a matmul.
  Amount flops;
  /// The places in the model whose work it does.
  SetVector<Location> sources;

  /// The launch gets its `cost`, and the sources as its location.
  void attachTo(thread::LaunchOp launch) const;
  static std::optional<Cost> of(thread::LaunchOp launch);
};

/// Where only parts of a tensor are read, `batch` decides whether they or the whole are fewer.
Cost costOf(const Launch &launch, const Plan &plan, int64_t batch);

} // namespace nnc::fusion
