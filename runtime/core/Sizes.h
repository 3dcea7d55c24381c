// How large a variant's buffers are, and how many rows its entries take on a device.
#pragma once

#include "runtime/core/Backend.h"

namespace nnc::runtime {

/// Gives all numbers that follow formulas their values at these sizes.
void fillGaps(Variant &variant, const Sizing &sizing);

bool growsWithBatch(const BufferSpec &spec);
uint64_t bufferBytes(const BufferSpec &spec, uint32_t rows);

/// In workgroups.
uint32_t fastestGrid(const Grid &grid, uint32_t rows, const DeviceFacts &facts);

// As in nnc_entry_info.
uint32_t batchLimit(const Variant &variant, const EntrySpec &entry, const DeviceFacts &facts);
uint64_t bytesPerRow(const Variant &variant, const EntrySpec &entry);

/// The largest batch that some entry takes.
uint32_t largestBatch(const Variant &variant, const DeviceFacts &facts);
/// For each buffer, the largest batch among the entries that use it.
std::vector<uint32_t> rowLimits(const Variant &variant, const DeviceFacts &facts);

} // namespace nnc::runtime
