// What loading and running a kernel must know of the processor that the runtime was built for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace nnc::runtime::cpu {

struct Machine {
  /// As a manifest names it.
  const char *architecture;
  uint16_t elfNumber;
  /// Makes what starts at `site`, which ends with its section, refer to `target`. False if the
  /// type of relocation is unknown.
  bool (*relocate)(uint32_t type, std::span<std::byte> site, uint64_t target);

  /// Fails on a processor for which nnc makes no kernels.
  static const Machine &host();
};

/// Beyond those that every processor of the architecture has.
std::vector<std::string> hostFeatures();
/// Tells the core that this thread only waits.
void pauseBriefly();

} // namespace nnc::runtime::cpu
