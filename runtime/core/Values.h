// Finds the elements that a model must not train on, or give as results.
#pragma once

#include "runtime/core/Manifest.h"

#include <span>

namespace nnc::runtime {

// In all of these, `data` is whole rows of the tensor, and need not be aligned.

/// Positions count elements.
std::optional<size_t> findNotFinite(const TensorSpec &tensor, std::span<const std::byte> data);
std::optional<size_t> findNan(const TensorSpec &tensor, std::span<const std::byte> data);
/// Such as " in row 2, element 5".
std::string describePosition(const TensorSpec &tensor, size_t position);

// These give a message for the first fault, or else nothing.
std::string boundsFault(const TensorSpec &tensor, std::span<const std::byte> data);
std::string trainingFault(const TensorSpec &tensor, std::span<const std::byte> data);

} // namespace nnc::runtime
