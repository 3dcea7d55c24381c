// The page of `--report`: HTML with the curves as inline SVG, and no script or other file.
#pragma once

#include "tools/nnc-run/training/Exhibits.h"
#include "tools/nnc-run/training/History.h"

namespace nnc::runtime {

struct Page {
  std::string title;
  /// How the run ended.
  std::string outcome;
  /// Labels and their values.
  std::vector<std::pair<std::string, std::string>> facts;
  /// The scored loss, and then the metrics.
  std::vector<std::string> scoreNames;
  const Exhibits &exhibits;

  std::string render(const History &history) const;
};

} // namespace nnc::runtime
