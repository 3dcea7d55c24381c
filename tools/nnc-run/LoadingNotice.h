// Says on standard error why nothing else happens while a driver compiles kernels.
#pragma once

#include <chrono>
#include <cstdint>

namespace nnc::runtime {

class LoadingNotice {
public:
  /// Call it before each run, which may load kernels.
  void start() { quietUntil = Clock::now() + kPatience; }
  /// For `nnc_model_desc`, whose `user` is a LoadingNotice.
  static void onKernelLoaded(void *notice, uint32_t loaded, uint32_t total);

private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kPatience{2};

  Clock::time_point quietUntil = Clock::now() + kPatience;
};

} // namespace nnc::runtime
