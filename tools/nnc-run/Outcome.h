// What one run of an entry leaves behind, by which two schedules of it are compared.
#pragma once

#include "tools/nnc-run/Session.h"

namespace nnc::runtime {

class Outcome {
public:
  /// Runs `entry` on `rows` rows of the data that the model has, as its first step from the present
  /// parameters. It leaves the model at that start again, with that batch.
  Outcome(Session &session, const std::string &entry, uint32_t rows);

  /// Why this is no measure for others; empty if it is one.
  std::string flaw() const;
  /// How `other` differs by more than rounding in `precision` explains; empty if it does not.
  std::string mismatch(const Outcome &other, const std::string &precision) const;

private:
  struct Result {
    nnc_role role;
    std::string name;
    bool hasRows;
    Array values;
  };

  double scaleOf(const Result &result) const;

  std::vector<Result> results;
  /// Of each trained parameter, by how much it moved.
  std::vector<Result> changes;
  /// The first cache that was not what `prepare` makes of the parameters.
  std::string staleCache;
  uint32_t skipped = 0;
};

} // namespace nnc::runtime
