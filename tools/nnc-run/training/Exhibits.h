// What the report shows of a trained model's answers.
#pragma once

#include "tools/nnc-run/Inputs.h"

namespace nnc::runtime {

struct Exhibits {
  struct Strip {
    /// Of an input or an output.
    std::string name;
    std::string png;
  };

  /// Runs `infer`. Those that don't apply to the model are empty.
  static Exhibits of(Session &session, const Inputs &inputs, const std::string &split);

  std::string split;
  ClassNames classes;
  /// The number of rows, by their label and then the model's answer.
  std::map<std::pair<size_t, size_t>, size_t> confusion;
  /// The same few rows in each.
  std::vector<Strip> samples;
  /// A classifier's answers for those rows.
  std::vector<size_t> answers;
};

} // namespace nnc::runtime
