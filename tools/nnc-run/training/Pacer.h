// Times a chore that training does on the side, so that it takes a bounded share of the run.
#pragma once

#include "tools/nnc-run/Session.h"

#include <algorithm>

namespace nnc::runtime {

class Pacer {
public:
  /// In seconds, the pause doubles from `first` to `longest`.
  Pacer(double first, double longest, double share)
      : usual(first), longest(longest), share(share), pause(first) {}

  bool isDue() const { return clock.seconds() >= pause; }

  template <typename Chore>
  void run(Chore &&chore) {
    clock = {};
    chore();
    usual = std::min(2 * usual, longest);
    pause = std::max(usual, clock.seconds() / share);
  }

private:
  double usual, longest, share, pause;
  Stopwatch clock;
};

} // namespace nnc::runtime
