// How tiles of fragments pass to and from device memory behind a matmul.
//
// A lane holds pairs, and the first cache takes as long for a row's 16 bytes as for its whole line.
// So the four lanes of a row *trade* their pairs of 16-bit elements by shuffles, and each then
// moves a longer run. What an epilogue only loads in order to store a map of it is *streamed*: it
// is loaded a few blocks ahead of those stores, and never held whole.
#pragma once

#include "passes/schedule/Layouts.h"

namespace nnc {

/// The registers in which streamed loads are in flight.
constexpr int64_t kStreamedRegisters = 32;

bool isStreamed(tile::LoadOp load);

/// The neighbouring blocks whose pairs are traded together: 1 or 2, or 0 if none are.
int64_t tradedBlocks(tile::LoadOp load, const Device &device);
int64_t tradedBlocks(tile::StoreOp store, const Device &device);

} // namespace nnc
