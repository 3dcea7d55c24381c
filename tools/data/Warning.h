// Warnings about data.
#pragma once

#include <iostream>
#include <mutex>
#include <set>
#include <string>

namespace nnc::runtime {

/// Says each thing once, although training may read the same data again to score it.
inline void warnAboutData(const std::string &message) {
  static std::set<std::string> said;
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  if (said.insert(message).second)
    std::cerr << "nnc-run: warning: " << message << "\n";
}

} // namespace nnc::runtime
