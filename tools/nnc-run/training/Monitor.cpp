#include "tools/nnc-run/training/Monitor.h"

#include "tools/nnc-run/Overflow.h"

#include <cmath>

namespace nnc::runtime {
namespace {

/// A run of up to this many epochs prints a line for each.
constexpr uint64_t kFewEpochs = 100;

} // namespace

Monitor::Monitor(const Options &options, const Job &job, const Trainer &trainer, Split scored,
                 History past, std::optional<Best> earlierBest)
    : history(std::move(past)), progress(job.plan, trainer.step()), split(std::move(scored)),
      options(options), job(job), trainer(trainer), goal(job.session.settings.goal),
      calendar(job.plan, options.evalEvery),
      records(!options.log.empty() || !options.report.empty() || !options.checkpoint.empty() ||
              goal) {
  if (split.inputs)
    for (const nnc_tensor_info *tensor : scoresOf(job.session))
      if (isScalar(*tensor))
        scoreNames.insert(tensor->name == std::string_view("loss") ? scoreNames.begin()
                                                                   : scoreNames.end(),
                          split.name + "_" + tensor->name);
  if (goal && !std::ranges::count(scoreNames, nameOfGoal()))
    fail(NNC_INVALID_ARGUMENT, "'keep_best' needs a single number, and '", goal->score,
         "' is none");
  if (goal && earlierBest && earlierBest->scoreName == nameOfGoal())
    best = std::move(earlierBest);

  bool isTest = split.name != "train";
  alwaysScores =
      goal || options.evalEvery || !options.log.empty() || !options.report.empty() ||
      (isTest && (records || !calendar.epochsAreTiny() || job.plan.epochs() <= kFewEpochs));
  canScore = split.inputs && (alwaysScores || isTest || scoreNames.size() > 1);
}

bool Monitor::wantsScores() const { return canScore && (alwaysScores || showing.isDue()); }

uint64_t Monitor::nextStop() const {
  return std::min(records ? calendar.nextLoss(trainer.step()) : Calendar::kNever,
                  wantsScores() ? calendar.nextScore(trainer.step()) : Calendar::kNever);
}

void Monitor::observe() {
  uint64_t step = trainer.step();
  bool isLast = step == job.plan.steps;
  // `scoreEnd` scores the last step in any case, but not for the checkpoint.
  if (wantsScores() && calendar.nextScore(step - 1) == step &&
      (!isLast || (alwaysScores && records)))
    showing.run([&] { scoreEpoch([] {}); });

  bool scored = scoredAt == step && alwaysScores;
  if (scored && goal && latestIsBest())
    best = {nameOfGoal(), latestScores().at(nameOfGoal()), step,
            job.session.read(job.session.weights())};
  if (records && (scored || calendar.nextLoss(step - 1) == step))
    history.push_back(
        {step, trainer.loss().value_or(NAN), scored ? latestScores() : NamedScores()});
  if (isLast || isOutOfPatience())
    return;
  if (scored && job.plan.epochs() / options.evalEvery.value_or(1) <= kFewEpochs)
    progress.print(status());
  if (progress.isDue())
    progress.show(status());
}

bool Monitor::latestIsBest() const {
  float score = latestScores().at(nameOfGoal());
  return !std::isnan(score) && (!best || (goal->rises ? score > best->score : score < best->score));
}

bool Monitor::isOutOfPatience() const {
  uint64_t step = trainer.step();
  return best && goal->patience && step >= best->step + *goal->patience * job.plan.stepsInEpoch() &&
         calendar.nextScore(step - 1) == step;
}

std::optional<NamedArrays> Monitor::goBackToBest() {
  if (!best || best->step == trainer.step() || latestIsBest())
    return std::nullopt;
  for (const nnc_tensor_info *tensor : job.session.weights())
    job.session.write(*tensor, best->weights[tensor->name].bytes);
  job.session.setControl("step", best->step);
  latest = scorer.emplace(job.session, *split.inputs, split.batch).score();
  return latest.values;
}

void Monitor::scoreEpoch(const std::function<void()> &beforeChunk) {
  try {
    if (!twin) {
      Options same = options;
      same.seed = job.plan.seed;
      scorer.emplace(twin.emplace(same, job.session), *split.inputs, split.batch);
    }
    for (const nnc_tensor_info *parameter : job.session.weights())
      twin->write(*parameter, job.session.read(*parameter).bytes);
    twin->setControl("step", trainer.step());
    twin->setControl("steps", job.plan.steps);
    keep(scorer->score(beforeChunk));
  } catch (const Error &error) {
    if (error.code != NNC_OUT_OF_MEMORY || goal)
      throw;
    progress.say(concat("nnc-run: warning: scoring only at the end: ", error.what()));
    canScore = false;
    scorer.reset();
    twin.reset();
  }
}

void Monitor::keep(Scores scores) {
  latest = std::move(scores);
  scoredAt = trainer.step();
}

NamedScores Monitor::latestScores() const {
  NamedScores scores;
  for (const auto &[name, value] : latest.values)
    if (value.size() == 1)
      scores[split.name + "_" + name] = static_cast<float>(value.get(0));
  return scores;
}

Progress::Status Monitor::status() const {
  Progress::Status status{.step = trainer.step(),
                          .secondsOfSteps = trainer.seconds(),
                          .isLast = trainer.step() == job.plan.steps || isOutOfPatience(),
                          .loss = trainer.loss()};
  NamedScores scores = latestScores();
  for (const std::string &name : scoreNames)
    if (scores.contains(name))
      status.scores.emplace_back(name, scores.at(name));
  return status;
}

NamedArrays Monitor::scoreEnd(const std::function<void()> &beforeChunk) {
  uint64_t step = trainer.step();
  if (twin && scoredAt != step)
    scoreEpoch(beforeChunk);
  if (split.inputs && scoredAt != step)
    keep(scorer.emplace(job.session, *split.inputs, split.batch).score(beforeChunk));
  if (std::optional<float> loss = trainer.loss(); loss && !split.inputs)
    (latest.values["loss"] = Array::zeros(Type::f32, {})).set(0, *loss);
  return latest.values;
}

void Monitor::recordEnd() {
  uint64_t step = trainer.step();
  if (step == 0)
    return;
  if (history.empty() || history.back().step != step)
    history.push_back({step, trainer.loss().value_or(NAN)});
  if (split.inputs)
    history.back().scores = latestScores();
  progress.print(status());
}

void Monitor::checkScores() const {
  if (split.inputs)
    within("the " + split.name + " split", [&] {
      checkForOverflow(job.session, "eval", *split.inputs, latest.values, latest.hiddenOverflow);
    });
}

} // namespace nnc::runtime
