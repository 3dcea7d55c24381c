// The processes that train one model together: the ranks of an MPI job, or one process alone.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace nnc::runtime {

/// Every rank must make the same calls in the same order.
class Team {
public:
  explicit Team(bool usesMpi);
  /// A rank that ends without `leave` has failed, and mpirun then ends the others.
  ~Team();

  bool usesMpi() const { return mpi != nullptr; }
  /// The leader alone prints, scores and writes files.
  bool leads() const { return rank == 0; }

  uint32_t most(uint32_t value) const;
  uint32_t least(uint32_t value) const { return ~most(~value); }
  bool any(bool condition) const { return most(condition) != 0; }
  void sum(std::span<float> values) const;
  void copyFromLeader(std::span<std::byte> bytes) const;
  /// Waits for the others.
  void leave() const;

  int rank = 0;
  int size = 1;
  /// Among the ranks on this machine.
  int localRank = 0;

private:
  struct Mpi;
  std::unique_ptr<Mpi> mpi;
};

} // namespace nnc::runtime
