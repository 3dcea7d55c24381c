#include "tools/nnc-run/training/Setup.h"

#include "tools/nnc-run/training/Rate.h"
#include "tools/nnc-run/training/Shares.h"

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

/// Whether the training data has all that `eval` reads, and so need not be read again.
bool servesEval(const Session &session, const Inputs &data) {
  Tensors needed = session.inputsOf("eval");
  return std::ranges::any_of(needed, [](auto *tensor) { return hasRows(*tensor); }) &&
         std::ranges::all_of(needed, [&](auto *tensor) { return data.find(tensor->name); });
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
  start.state = State::of(*session, start.state.step, start.state.loss);

  readData();
  if (resumes)
    within("cannot resume from " + options.resume, [&] { checkResumedPlan(); });
  else
    makePlan();
  uint32_t before = std::exchange(start.facts.dataChecksum, checksumOf(data));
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

void Setup::readData() {
  // `fit` reads all that `grad` and `update` do, so a team takes its list of inputs too.
  data = gatherInputs(*session, "fit", options.inputs, "train", session->conventions);
  data.checkFor(Purpose::Training, *session);
  start.facts.origin = {.network = session->network(), .conventions = data.conventions};
  split.name = splitToScore(*session);
  if (!session->hasEntry("eval") || !team.leads())
    return;
  bool isTest = split.name == "test";
  split.inputs = !isTest && servesEval(*session, data) ? &data : &scoredData;
  if (split.inputs == &scoredData) {
    scoredData =
        gatherInputs(*session, "eval", isTest ? std::span<const std::string>() : options.inputs,
                     split.name, data.conventions);
    // A NaN here would end the run at a loss that is not finite, so it is refused now.
    scoredData.checkFor(Purpose::Training, *session);
  }
  if (!split.inputs->rows)
    split.batch = options.batch ? options.batch : session->settings.batch;
}

void Setup::makePlan() {
  const TrainSettings &settings = session->settings;
  std::optional<uint32_t> wanted = options.batch ? options.batch : settings.batch;
  Plan &plan = start.facts.plan;
  plan.rows = data.rows.value_or(wanted.value_or(1));
  plan.batch = std::min(wanted.value_or(plan.rows), plan.rows);
  plan.seed = options.seed.value_or(settings.seed);
  plan.shuffle = settings.shuffle && !options.noShuffle;
  chooseSteps(std::nullopt);
}

void Setup::checkResumedPlan() {
  const Plan &plan = start.facts.plan;
  auto refuse = [](const auto &...parts) {
    fail(NNC_INVALID_ARGUMENT, parts..., "; as --weights it starts a new run");
  };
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
