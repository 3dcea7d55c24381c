// A classifier's labels and answers.
#pragma once

#include "tools/nnc-run/Inputs.h"

namespace nnc::runtime {

/// Each row's class. Empty if the model is no classifier, or these are not all whole numbers.
std::vector<int32_t> readLabels(const Inputs &inputs, const TrainSettings &settings);

class Answers {
public:
  /// Nothing if the model is no classifier, or its output is not among the results.
  static std::optional<Answers> among(const NamedArrays &results, const Session &session,
                                      const Conventions &conventions);

  size_t likeliest(size_t row) const;

  /// One for each class: its name, or else its number.
  ClassNames names;
  /// [rows, classes].
  Array probabilities;
};

} // namespace nnc::runtime
