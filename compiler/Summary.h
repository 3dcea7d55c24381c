// What a model is made of and what it costs, as docs/summary.md describes it.
#pragma once

#include "compiler/frontend/Frontend.h"
#include "compiler/frontend/Outline.h"
#include "targets/Target.h"

namespace nnc {

/// One run of an entry, in a bundle that has no other.
struct Expense {
  int64_t launches = 0, flops = 0, deviceBytes = 0;
  /// What each row of a data set on the device adds to `deviceBytes`.
  int64_t dataBytesPerRow = 0;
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

/// Takes a model at Phase::Nn, and the sources that it was loaded into.
FailureOr<Summary> summarize(const Model &model, const llvm::SourceMgr &sources,
                             const Target &target, const Variant &variant);

} // namespace nnc
