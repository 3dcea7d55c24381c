// Keeps kernels in OpenCL C or MSL from naming code outside their bundle.
#pragma once

#include <string_view>

namespace nnc::runtime {

bool isIdentifier(std::string_view text);

/// Refuses whatever could make a compiler of the C family open a file other than its own headers.
void checkSelfContained(std::string_view source);

} // namespace nnc::runtime
