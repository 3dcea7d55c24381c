#include "tools/nnc-run/training/Keeper.h"

#include "tools/data/Files.h"
#include "tools/nnc-run/Destinations.h"
#include "tools/nnc-run/Standardization.h"
#include "tools/nnc-run/training/Page.h"

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;

/// Beside the weights if that can be, and wherever there is room if not.
std::vector<fs::path> placesForRescue(const Options &options) {
  constexpr const char *kName = "rescued.checkpoint";
  std::vector<fs::path> places;
  if (keepsWeights(options))
    places.push_back(fs::path(options.bundle) / kName);
  else if (!system::isStream(options.save))
    places.emplace_back(options.save + ".checkpoint");
  places.emplace_back(kName);
  std::error_code error;
  if (fs::path temporary = fs::temp_directory_path(error); !error)
    places.push_back(temporary / kName);
  return places;
}

Tensors writtenInTraining(const Session &session) {
  Tensors written = session.writtenBy("fit");
  if (standardizes(session))
    std::ranges::copy(session.writtenBy(kMeasure), std::back_inserter(written));
  return written;
}

/// `wanted`, or else that with the first free number.
std::pair<fs::path, system::Claim> claimNewFile(const fs::path &wanted) {
  for (uint32_t number = 1;; ++number) {
    fs::path path = number == 1 ? wanted : withNumber(wanted, number);
    std::error_code ignored;
    if (fs::exists(fs::symlink_status(path, ignored)))
      continue;
    if (std::optional<system::Claim> claim = system::Claim::attempt(path);
        claim && !fs::exists(path, ignored))
      return {path, std::move(*claim)};
  }
}

} // namespace

Keeper::Keeper(const Options &options, const Job &job, const Trainer &trainer, Monitor &monitor,
               Trend &trend, RunFacts facts)
    : options(options), job(job), trainer(trainer), monitor(monitor), trend(trend),
      facts(std::move(facts)), firstStep(trainer.step()) {
  if (holdsBytes(options.checkpoint))
    found.emplace(options.checkpoint);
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
  if (!options.checkpoint.empty() && isDue && !trainer.isSkipping() &&
      !trend.hasBlownUp(trainer.loss()))
    checkpoints.run([&] { savePeriodicCheckpoint(); });
  if (reports.isDue())
    reports.run([&] {
      saveReport(
          concat("At step ", step, " of ", job.plan.steps, ".",
                 monitor.best ? concat(" The best so far is step ", monitor.best->step, ".") : ""));
    });
}

void Keeper::savePeriodicCheckpoint() {
  auto state = std::make_shared<const State>(trainer.state());
  if (!trainer.isSound(*state))
    return;
  bool isGood = trend.consider(state);
  if (saveCheckpoint(*state))
    checkpointIsGood = isGood;
}

void Keeper::write(const std::string &path, const State &state) const {
  History history = monitor.history;
  std::erase_if(history, [&](const Record &record) { return record.step > state.step; });
  writeCheckpoint(path, facts, state, history, monitor.best);
}

bool Keeper::saveCheckpoint(const State &state) {
  return !options.checkpoint.empty() && attempt("--checkpoint", [&] {
    write(options.checkpoint, state);
    checkpointedAt = state.step;
  });
}

std::optional<uint64_t> Keeper::withdrawCheckpoint() {
  if (found && checkpointedAt)
    attempt("--checkpoint", [&] {
      writeFile(options.checkpoint, found->read(0, found->size()));
      checkpointedAt.reset();
    });
  if (found)
    return checkpointedAt.value_or(firstStep);
  if (!checkpointIsGood)
    saveCheckpoint(trend.lastGood());
  return checkpointedAt;
}

std::string Keeper::rescue(const State &state) {
  return writeNewFile(".checkpoint", [&](const fs::path &path) { write(path.string(), state); });
}

std::string Keeper::rescueBest() {
  return writeNewFile(".best", [&](const fs::path &path) {
    writeSafetensors(path, monitor.best->weights, facts.origin.toMetadata());
  });
}

std::string Keeper::writeNewFile(const char *ending,
                                 const std::function<void(const fs::path &)> &fill) {
  std::string reason;
  for (fs::path &place : placesForRescue(options)) {
    try {
      auto [path, claim] = claimNewFile(place.replace_extension(ending));
      fill(path);
      return path.string();
    } catch (const Error &error) {
      reason = reason.empty() ? error.what() : reason;
    }
  }
  failed["rescue"] = reason;
  return "";
}

bool Keeper::saveWeights(NamedArrays weights) {
  return attempt("--save", [&] {
    if (options.onlyTrained && !keepsWeights(options))
      std::erase_if(weights, [&, written = writtenInTraining(job.session)](const auto &weight) {
        return !std::ranges::count(written, weight.first, &nnc_tensor_info::name);
      });
    if (!keepsWeights(options))
      return writeSafetensors(options.save, weights, facts.origin.toMetadata());
    fs::path earlier = keepWeights(options, weights, facts.origin);
    monitor.progress.say("the weights are kept in " + keptWeights(options).string() +
                         (earlier.empty() ? "" : ", and the earlier ones in " + earlier.string()));
  });
}

void Keeper::gatherExhibits() {
  try {
    if (!options.report.empty() && monitor.split.inputs)
      exhibits = Exhibits::of(job.session, *monitor.split.inputs, monitor.split.name);
  } catch (const Error &error) {
    monitor.progress.say(concat("nnc-run: warning: the report has only curves: ", error.what()));
  }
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
            .scoreNames = monitor.scoreNames,
            .exhibits = exhibits};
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
