// What a kernel of tile code asks of a multiprocessor, for the cost model.
#pragma once

#include "dialects/Device.h"
#include "dialects/tile/Ops.h"

namespace nnc {

/// Amounts for a whole workgroup.
class Work {
public:
  enum Kind : uint8_t {
    /// Of all threads together, as are the next three.
    Instructions,
    SpecialFunctions,
    SubgroupMultiplyAdds,
    WarpgroupMultiplyAdds,
    SharedBytes,
    /// The lines of the first cache that loads and stores touch.
    CacheLines,
    /// Of loads whose addresses follow no known pattern, so that they may or may not share lines.
    ScatteredLoads,
    LoadedBytes,
    /// Bytes that go to shared memory while the threads go on.
    CopiedBytes,
    /// Of all copies, what comes in rows shorter than a cache line.
    PartLineBytes,
    /// Of the windows of a convolution, which the first cache may have already.
    RereadBytes,
    /// What matmuls read straight from device memory, for each subgroup anew.
    OperandBytes,
    StoredBytes,
    Atomics,
    /// These count events, at each of which the workgroup waits.
    Barriers,
    Loads,
    PipelinedLoads,
    /// Of a pipeline whose copies pass through registers.
    StagedLoads,
    Matmuls,
    kKinds
  };

  double &operator[](Kind kind) { return amounts[kind]; }
  double operator[](Kind kind) const { return amounts[kind]; }
  void add(const Work &other, double times = 1) {
    for (auto [own, more] : llvm::zip(amounts, other.amounts))
      own += times * more;
  }

private:
  std::array<double, kKinds> amounts{};
};

/// The work of a kernel with one group, by the loop that it lies in.
struct Demand {
  Work perWorkgroup, perItem, perTile;
  /// The instructions in its text.
  double length = 0;
};

/// A trial kernel says how many trips its loops should make, where their bounds do not show that.
/// A loop that says nothing makes one.
constexpr StringLiteral kTrips = "trips";
/// Values of `kTrips` for a group's two loops.
constexpr int64_t kOverItems = -1, kOverTiles = -2;

/// Needs: layouts and barriers.
Demand countWork(thread::KernelOp kernel, const Device &device);

} // namespace nnc
