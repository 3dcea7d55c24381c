// Warnings about data.
#pragma once

#include <iostream>
#include <set>
#include <string>

namespace nnc::runtime {

/// Says each thing once, although training may read the same data again to score it.
inline void warnAboutData(const std::string &message) {
  static std::set<std::string> said;
  if (said.insert(message).second)
    std::cerr << "nnc-run: warning: " << message << "\n";
}

} // namespace nnc::runtime
