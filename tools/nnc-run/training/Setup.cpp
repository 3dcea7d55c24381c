#include "tools/nnc-run/training/Setup.h"

#include "tools/nnc-run/Gather.h"
#include "tools/nnc-run/Standardization.h"
#include "tools/nnc-run/Validation.h"
#include "tools/nnc-run/training/Rate.h"
#include "tools/nnc-run/training/Shares.h"

#include <array>
#include <iostream>
#include <utility>

namespace nnc::runtime {
namespace {

/// One command line can both start a run and resume it, as a job that is restarted needs.
bool awaitsFirstCheckpoint(const Options &options) {
  std::error_code error;
  return isSameFile(options.resume, options.checkpoint) &&
         !std::filesystem::exists(options.resume, error) && !error;
}

} // namespace

Setup::Setup(const Options &options, const Team &team) : options(options), team(team) {
  // First, so that no other run writes the checkpoint after it is read.
  if (team.leads())
    destinations.emplace(options);
  bool resumes = !options.resume.empty() && !awaitsFirstCheckpoint(options);
  if (resumes)
    start = readCheckpoint(options.resume);
  else if (!options.resume.empty() && team.leads())
    std::cerr << "there is no " << options.resume << " yet, so this is a new run\n";

  openSession(resumes);
  if (team.leads())
    destinations->check(*session);
  if (resumes)
    within("cannot resume from " + options.resume, [&] { restore(); });
  else
    loadGivenWeights(*session, options);

  uint32_t checksum = readData();
  start.state = State::of(*session, start.state.step, start.state.loss);
  if (resumes)
    within("cannot resume from " + options.resume, [&] { checkResumedPlan(); });
  else
    makePlan();
  uint32_t before = std::exchange(start.facts.dataChecksum, checksum);
  if (resumes && before != start.facts.dataChecksum && team.leads())
    std::cerr << "nnc-run: warning: the training data has changed since the checkpoint\n";
  if (team.usesMpi())
    agreeWithTeam();
  prepareSchedule(*session, start.facts.plan.steps);
  // Scores that could not be made would otherwise show only at the end.
  if (split.inputs)
    std::ignore = Scorer(*session, *split.inputs, split.batch);
  data.setSizes(*session);
}

void Setup::openSession(bool resumes) {
  Options own = options;
  own.deviceTurn = team.localRank;
  if (resumes)
    own.seed = start.facts.plan.seed;
  session.emplace(own);
  session->entry("fit");
  if (team.usesMpi())
    checkCanShare(*session, team, options.statisticsByRank);
}

void Setup::restore() {
  start.state.checkFits(*session);
  if (start.facts.origin.isOtherNetwork(*session))
    fail(NNC_INVALID_ARGUMENT, "it is a checkpoint of another network: its inputs, ",
         "params, blocks or layers, or a constant that they use, have changed; undo that, or give "
         "it ",
         "as --weights to start a new run");
  start.state.restore(*session);
  session->conventions = start.facts.origin.conventions;
}

uint32_t Setup::readData() {
  data =
      gatherInputs(*session, entriesOfTraining(*session), options, "train", session->conventions);
  uint32_t checksum = data.checkFor(Purpose::Training, *session);
  start.facts.origin = {.network = session->network(), .conventions = data.conventions};
  bool validates = session->settings.validation.has_value();
  if (validates)
    scoredData = holdOut(data, session->settings);
  measureIfNew(*session, data);
  std::erase_if(data.items, [needed = session->inputsOf("fit")](const Inputs::Item &item) {
    return !std::ranges::count(needed, item.tensor);
  });

  split.name = validates ? "validation" : splitToScore(*session);
  if (session->settings.goal)
    session->entry("eval");
  if (session->hasEntry("eval") && team.leads())
    readScoredData();
  return checksum;
}

void Setup::readScoredData() {
  split.inputs = split.name == "train" && data.serves(*session, "eval") ? &data : &scoredData;
  if (split.inputs == &scoredData && split.name != "validation") {
    scoredData = gatherInputs(*session, std::array<std::string, 1>{"eval"}, options, split.name,
                              data.conventions);
    // A NaN here would end the run at a loss that is not finite, so it is refused now.
    scoredData.checkFor(Purpose::Training, *session);
  }
  if (!split.inputs->rows)
    split.batch = options.batch ? options.batch : session->settings.batch;
}

std::optional<uint32_t> Setup::validationSeed() const {
  const auto &validation = session->settings.validation;
  return validation ? std::optional(validation->seed) : std::nullopt;
}

void Setup::makePlan() {
  const TrainSettings &settings = session->settings;
  std::optional<uint32_t> wanted = options.batch ? options.batch : settings.batch;
  Plan &plan = start.facts.plan;
  plan.rows = data.rows.value_or(wanted.value_or(1));
  plan.batch = std::min(wanted.value_or(plan.rows), plan.rows);
  plan.seed = options.seed.value_or(settings.seed);
  plan.shuffle = settings.shuffle && !options.noShuffle;
  start.facts.validationSeed = validationSeed();
  chooseSteps(std::nullopt);
}

void Setup::checkResumedPlan() {
  const Plan &plan = start.facts.plan;
  auto refuse = [](const auto &...parts) {
    fail(NNC_INVALID_ARGUMENT, parts..., "; as --weights it starts a new run");
  };
  if (start.facts.validationSeed != validationSeed())
    refuse("its run had another validation split");
  if (data.rows && *data.rows != plan.rows)
    refuse("its run had ", plan.rows, " rows of data, and now there are ", *data.rows);
  if (options.batch && std::min(*options.batch, data.rows.value_or(UINT32_MAX)) != plan.batch)
    refuse("its run has a batch of ", plan.batch, ", not ", *options.batch);
  if (options.seed && *options.seed != plan.seed)
    refuse("its run has the seed ", plan.seed, ", not ", *options.seed);
  if (options.noShuffle && plan.shuffle)
    refuse("its run shuffles the data");
  if (split.batch)
    split.batch = plan.batch;

  chooseSteps(plan.steps);
  if (start.state.step > plan.steps)
    fail(NNC_INVALID_ARGUMENT, "it is at step ", start.state.step, ", past the end at ", plan.steps,
         "; --steps and --epochs count from the start of the run");
}

void Setup::chooseSteps(std::optional<uint64_t> otherwise) {
  const TrainSettings &settings = session->settings;
  Plan &plan = start.facts.plan;
  bool given = options.steps || options.epochs;
  std::optional<uint64_t> steps = given ? options.steps : settings.steps;
  if (std::optional<uint64_t> epochs = given ? options.epochs : settings.epochs; epochs && !steps)
    steps = *epochs * plan.stepsInEpoch();
  if (!steps && !otherwise)
    fail(NNC_INVALID_ARGUMENT,
         "the model does not say how long to train; give --steps or --epochs");
  plan.steps = steps ? *steps : *otherwise;
  if (plan.steps > INT32_MAX)
    fail(NNC_INVALID_ARGUMENT, plan.steps, " steps are more than the ", INT32_MAX,
         " that are counted");
}

void Setup::agreeWithTeam() {
  auto same = [&](const char *what, uint32_t value) {
    if (team.least(value) != team.most(value))
      fail(NNC_INVALID_ARGUMENT, "the ranks differ in their ", what,
           "; each needs the same bundle, options and files");
  };
  const Plan &plan = start.facts.plan;
  same("network", std::hash<std::string>()(session->network()));
  same("number of rows", plan.rows);
  same("data", start.facts.dataChecksum);
  same("batch", plan.batch);
  same("seed", plan.seed);
  same("shuffling", plan.shuffle);
  same("first step", start.state.step);
  same("last step", plan.steps);
  // Devices of two kinds may draw weights that differ in their last bits.
  for (NamedArrays *group :
       {&start.state.parameters, &start.state.memory, &start.state.optimizer}) {
    same("model", group->size());
    for (auto &[name, array] : *group) {
      same("model", array.size());
      team.copyFromLeader(array.bytes);
    }
  }
  start.state.restore(*session);
}

} // namespace nnc::runtime
