// Makes a run ready from its options and its checkpoint: the model, the data and the plan.
#pragma once

#include "tools/nnc-run/Destinations.h"
#include "tools/nnc-run/training/Checkpoint.h"
#include "tools/nnc-run/training/Monitor.h"

namespace nnc::runtime {

class Setup {
public:
  /// Whatever is wrong with a file fails here, so that it does not cost a whole run.
  Setup(const Options &options, const Team &team);

  Job job() { return {*session, data, start.facts.plan}; }

  /// The model is in this state. For a new run it is that of step 0.
  Checkpoint start;
  Split split;

private:
  void openSession(bool resumes);
  void restore();
  /// Gives its checksum.
  uint32_t readData();
  void readScoredData();
  std::optional<uint32_t> validationSeed() const;
  void makePlan();
  void checkResumedPlan();
  void chooseSteps(std::optional<uint64_t> otherwise);
  void agreeWithTeam();

  const Options &options;
  const Team &team;
  /// Only the leader has any.
  std::optional<Destinations> destinations;
  std::optional<Session> session;
  Inputs data;
  Inputs scoredData;
};

} // namespace nnc::runtime
