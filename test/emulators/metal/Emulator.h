// `metal-emulated`: a device for tests, which runs a bundle's MSL on the CPU. It checks what the
// code computes, and not that Apple's compiler accepts it.
#pragma once

#include <string_view>

namespace nnc::runtime::metal {

constexpr std::string_view kEmulatorName = "metal-emulated";

/// Makes the emulator this process's only Metal device.
void useEmulator();

} // namespace nnc::runtime::metal
