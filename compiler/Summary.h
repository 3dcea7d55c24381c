// What a model is made of and what it costs, as docs/summary.md describes it.
#pragma once

#include "compiler/frontend/Frontend.h"
#include "compiler/frontend/Outline.h"
#include "dialects/plan/Ops.h"
#include "targets/Target.h"

#include <set>

namespace nnc {

/// Why work from these lines of the model is not part of an earlier launch.
struct Cause {
  /// Counts from 1.
  int64_t launch;
  plan::Reason reason;
  std::set<int64_t> lines;
};

/// One run of an entry, in a bundle that has no other.
struct Expense {
  int64_t launches = 0, flops = 0, deviceBytes = 0;
  /// What each row of a data set on the device adds to `deviceBytes`.
  int64_t dataBytesPerRow = 0;
  /// By launch; only if they were asked for.
  std::optional<std::vector<Cause>> causes;
};

struct Summary {
  std::string name, target, variant, precision;
  int64_t batch = 1;
  std::vector<OutlineRow> rows;
  int64_t parameters = 0, trainedParameters = 0;
  Expense inference;
  std::optional<Expense> training;

  void printTable(raw_ostream &out) const;
  void printJson(raw_ostream &out) const;
};

/// Takes a model at Phase::Nn.
FailureOr<Summary> summarize(const Model &model, const Target &target, const Variant &variant,
                             bool withCauses);

} // namespace nnc
