// How many threads a workgroup gets.
#pragma once

#include "dialects/tile/Ops.h"
#include "passes/plan/Group.h"
#include "passes/plan/Setting.h"

namespace nnc::fusion {

/// The usual threads of a workgroup that multiplies matrices, and of one that does not.
constexpr int64_t kMatmulThreads = 128;
constexpr int64_t kMapThreads = 256;
/// Those of a workgroup whose part of a table takes all of a multiprocessor's memory.
constexpr int64_t kTableThreads = 1024;

/// The accumulator registers, of all threads together, that a weight's gradient takes.
int64_t accumulatorsOf(Operation *gradient, Rows rows);
/// The bytes in a row of its earlier operand, which waits for the other.
int64_t waitingBytesOf(Operation *gradient, Rows rows);
/// With fewer rows in a tile, multiply-adds wait for the loads of their operands.
constexpr int64_t kMultiplyAddRows = 64;

/// Whether each multiprocessor takes so many rows through the group's matmuls, on a unit with this
/// layout, that a launch is cheap beside them.
bool isLongOn(tile::LayoutKind layout, const Group &group, const Setting &setting);

/// Whether the operands of the group's weight gradients should wait in registers, because shared
/// memory cannot hold them for as many subgroups as keep a multiprocessor busy.
bool prefersLateCopies(const Group &group, const Setting &setting);

/// The threads that a group with matmuls wants.
int64_t threadsFor(const Group &group, const Setting &setting, bool mayCopyLate = true);

} // namespace nnc::fusion
