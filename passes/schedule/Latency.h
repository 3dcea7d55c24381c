// Where a launch has fewer workgroups than the device has multiprocessors, nothing else runs while
// a workgroup waits. Its time is then the longest chain of loads, barriers and instructions, and
// registers and shared memory are there to be spent on shortening that. Passes.td describes each
// pass.
#pragma once

#include "dialects/Device.h"
#include "dialects/tile/Ops.h"

namespace nnc {

/// On the kernel of such a launch: the bytes of shared memory that it may grow to.
constexpr StringLiteral kRoom = "nnc.room";

/// On a program that does the work of the one with the same label, for a single workgroup to
/// repeat. A dictionary of `max_batch`, `max_runs`, and `scratch`: the bytes that it uses of each
/// buffer that holds no tensor.
constexpr StringLiteral kLoop = "nnc.loop";

/// On the kernel that such a program becomes: an array with a `Resident` for each part of a buffer
/// that stays in shared memory.
constexpr StringLiteral kResidents = "nnc.residents";

struct Resident {
  int64_t binding;
  Type element;
  /// In elements.
  int64_t begin, end;
  /// Whether it is copied in before the first run, and out after the last.
  bool lasts;

  static Resident of(Attribute attribute);
  Attribute toAttribute() const;
};

inline std::optional<int64_t> roomOf(thread::KernelOp kernel) {
  auto room = kernel->getAttrOfType<IntegerAttr>(kRoom);
  return room ? std::optional(room.getInt()) : std::nullopt;
}

void joinLaunches(ModuleOp module, const Device &device);
void orderByWaits(thread::KernelOp kernel, const Device &device);
void keepInShared(thread::KernelOp kernel);
void branchOnSelects(thread::KernelOp kernel);

/// The shared memory that `keepInShared` takes for these.
int64_t residentBytes(ArrayRef<Resident> residents);

} // namespace nnc
