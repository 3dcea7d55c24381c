#include "tools/nnc-run/LoadingNotice.h"

#include <iostream>

namespace nnc::runtime {

void LoadingNotice::onKernelLoaded(void *notice, uint32_t loaded, uint32_t total) {
  auto &self = *static_cast<LoadingNotice *>(notice);
  if (loaded == total || Clock::now() < self.quietUntil)
    return;
  std::cerr << "the driver has compiled " << loaded << " of " << total << " kernels\n";
  self.start();
}

} // namespace nnc::runtime
