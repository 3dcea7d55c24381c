#include "runtime/commands/training/Keeper.h"

#include "runtime/commands/Destinations.h"
#include "runtime/commands/training/Page.h"
#include "runtime/data/Files.h"

namespace nnc::runtime {

Keeper::Keeper(const Options &options, const Job &job, const Trainer &trainer, Monitor &monitor,
               RunFacts facts)
    : options(options), job(job), trainer(trainer), monitor(monitor), facts(std::move(facts)),
      firstStep(trainer.step()),
      checkpointed(firstStep != 0 && isSameFile(options.checkpoint, options.resume)) {
  if (options.log.empty())
    return;
  log.emplace(options.log, job.plan, monitor.scoreNames);
  if (firstStep < job.plan.steps)
    log->catchUp(monitor.history);
}

uint64_t Keeper::nextStop() const {
  std::optional<uint32_t> every = options.checkpointEvery;
  return every ? (trainer.step() / *every + 1) * *every : Calendar::kNever;
}

void Keeper::writeWhatIsDue() {
  uint64_t step = trainer.step();
  if (step == job.plan.steps) // The last record is not complete yet.
    return;
  if (log)
    attempt("--log", [&] { log->catchUp(monitor.history); });
  bool isDue = options.checkpointEvery ? step % *options.checkpointEvery == 0 : checkpoints.isDue();
  // A run that may be diverging leaves the checkpoint from before alone.
  if (!options.checkpoint.empty() && isDue && !trainer.isSkipping())
    checkpoints.run([&] { saveCheckpoint(trainer.state()); });
  if (reports.isDue())
    reports.run([&] { saveReport(concat("At step ", step, " of ", job.plan.steps, ".")); });
}

bool Keeper::saveCheckpoint(const State &state) {
  return !options.checkpoint.empty() && attempt("--checkpoint", [&] {
    if (!trainer.isSound(state))
      fail(NNC_INVALID_ARGUMENT, options.checkpoint, " is not written: weights are not finite");
    History history = monitor.history;
    std::erase_if(history, [&](const Record &record) { return record.step > state.step; });
    writeCheckpoint(options.checkpoint, facts, state, history);
    checkpointed = true;
  });
}

bool Keeper::saveWeights(const State &state) {
  return !options.save.empty() && attempt("--save", [&] {
    writeSafetensors(options.save, state.parameters, classesToMetadata(facts.classes));
  });
}

void Keeper::saveLogAndReport(const std::string &outcome) {
  if (log)
    attempt("--log", [&] { log->catchUp(monitor.history); });
  saveReport(outcome);
}

void Keeper::saveReport(const std::string &outcome) {
  if (options.report.empty())
    return;
  const Plan &plan = job.plan;
  size_t parameters = 0;
  for (const nnc_tensor_info *tensor : job.session.tensors(NNC_ROLE_PARAMETER))
    parameters += countElements(shapeOf(*tensor));
  Page page{.title = job.session.name(),
            .outcome = outcome,
            .facts = {{"device", describeDevice(job.session)},
                      {"parameters", std::to_string(parameters)},
                      {"rows", std::to_string(plan.rows)},
                      {"batch", std::to_string(plan.batch)},
                      {"steps in an epoch", std::to_string(plan.stepsInEpoch())},
                      {"seed", std::to_string(plan.seed)},
                      {"skipped steps", std::to_string(trainer.skipped())},
                      {firstStep ? concat("time since step ", firstStep) : "time",
                       durationText(trainer.seconds())}},
            .scoreNames = monitor.scoreNames};
  attempt("--report", [&] { writeFile(options.report, page.render(monitor.history)); });
}

bool Keeper::attempt(const std::string &option, const std::function<void()> &write) {
  try {
    write();
    failed.erase(option);
    return true;
  } catch (const Error &error) {
    if (failed.insert_or_assign(option, error.what()).second && trainer.step() < job.plan.steps)
      monitor.progress.say(concat("nnc-run: warning: ", error.what()));
    return false;
  }
}

std::vector<std::string> Keeper::failures() const {
  std::vector<std::string> reasons;
  reasons.reserve(failed.size());
  for (const auto &[option, reason] : failed)
    reasons.push_back(reason);
  return reasons;
}

} // namespace nnc::runtime
