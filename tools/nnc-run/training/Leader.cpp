#include "tools/nnc-run/training/Leader.h"

#include "runtime/system/StopSignals.h"

#include <cmath>

namespace nnc::runtime {
namespace {

std::optional<float> lossAmong(const NamedArrays &scores) {
  auto loss = scores.find("loss");
  if (loss == scores.end() || loss->second.size() != 1)
    return std::nullopt;
  return loss->second.get(0);
}

void throwIfSignalled() {
  if (int signal = system::stopSignal())
    throw Interrupted{signal};
}

} // namespace

Leader::Leader(const Options &options, Setup &setup, const Job &job, Trainer &trainer,
               const Team &team)
    : options(options), job(job), trainer(trainer), team(team), firstStep(trainer.step()),
      trend(trainer.lastSnapshot(), setup.start.history),
      monitor(options, job, trainer, setup.split, std::move(setup.start.history),
              std::move(setup.start.best)),
      keeper(options, job, trainer, monitor, trend, setup.start.facts) {}

uint64_t Leader::nextStop() const {
  return monitor.isOutOfPatience() ? trainer.step()
                                   : std::min(monitor.nextStop(), keeper.nextStop());
}

void Leader::observe() {
  if (!trend.hasFirstLoss())
    trend.noteLoss(trainer.loss());
  trend.consider(trainer.lastSnapshot());
  monitor.observe();
  keeper.writeWhatIsDue();
}

void Leader::end(int signal) {
  if (!trainer.settle())
    endDiverged(trainer.hasDiverged() ? concat("the gradient was not finite in the last ",
                                               Trainer::kMostSkippedInARow, " steps")
                                      : "some weights are not finite",
                /*isSound=*/false);
  bool isFinished = !signal && trainer.reasonToHalt().empty();
  if (!isFinished && trend.hasBlownUp(trainer.loss()))
    endDiverged("the loss is " + roundedText(*trainer.loss()), /*isSound=*/true);
  if (signal)
    endInterrupted(signal);
  isFinished ? endFinished() : endHalted();
}

void Leader::endFinished() {
  Scores scores{
      .steps = trainer.step(), .skipped = trainer.skipped(), .seconds = trainer.seconds()};
  try {
    scores.values = monitor.scoreEnd(throwIfSignalled);
  } catch (const Interrupted &interrupted) {
    endInterrupted(interrupted.signal);
  } catch (const Error &error) {
    leaveWith(error.code, {concat("cannot score the run: ", error.what()), keepToResume()});
  }
  // One row can make a score huge, or a batch's loss, but then hardly both.
  if (std::optional<float> loss = lossAmong(scores.values);
      trend.hasBlownUp(loss) && (!std::isfinite(*loss) || trend.hasBlownUp(trainer.loss()))) {
    monitor.recordEnd();
    endDiverged("the loss ends at " + roundedText(*loss), /*isSound=*/true);
  }

  bool isCheckpointed = keeper.saveCheckpoint(*trainer.lastSnapshot());
  monitor.recordEnd();
  std::string choice = saveChosenWeights(scores.values, isCheckpointed);
  if (scores.skipped)
    monitor.progress.say(concat("nnc-run: warning: ", scores.skipped, " of ", scores.steps,
                                " steps were skipped, because their gradient was not finite"));
  keeper.gatherExhibits();
  keeper.saveLogAndReport(concat(scores.steps < job.plan.steps ? "Stopped early" : "Finished",
                                 " after ", scores.steps, " steps.", choice));
  try {
    monitor.checkScores();
  } catch (const Error &error) {
    leaveWith(error.code, {error.what()});
  }
  printScores(job.session, scores, options.json);
  leave();
}

std::string Leader::saveChosenWeights(NamedArrays &scores, bool isCheckpointed) {
  const State &state = *trainer.lastSnapshot();
  std::optional<NamedArrays> earlier;
  try {
    earlier = monitor.goBackToBest();
  } catch (const Error &error) {
    leaveWith(error.code,
              {concat("cannot score the best weights: ", error.what()), keepToResume()});
  }
  scores = earlier.value_or(scores);
  std::string choice;
  if (const auto &goal = job.session.settings.goal) {
    choice = concat("the best ", monitor.split.name, "_", goal->score, ", at step ",
                    earlier ? monitor.best->step : state.step);
    monitor.progress.say(concat(state.step < job.plan.steps ? "stopped early; " : "",
                                "taking the weights with ", choice));
  }
  if (options.save.empty() && !hasLearnt(state))
    monitor.progress.say("no step has changed the weights, so they are not kept");
  else if (!keeper.saveWeights(earlier ? monitor.best->weights : state.weights()) &&
           !isCheckpointed)
    if (std::string path = keeper.rescue(state); !path.empty())
      monitor.progress.say("the weights could not be saved, but are in the checkpoint " + path);
  return choice.empty() ? "" : " The weights are those with " + choice + ".";
}

void Leader::endInterrupted(int signal) {
  std::string way = keepToResume();
  std::string place = concat(" at step ", trainer.step(), " of ", job.plan.steps);
  keeper.saveLogAndReport("Interrupted" + place + ".");
  monitor.progress.say(concat("nnc-run: interrupted", place, way.empty() ? "" : "; ", way));
  leave();
  throw Interrupted{signal};
}

void Leader::endHalted() {
  std::string why = concat(" at step ", trainer.step(), ": ", trainer.reasonToHalt());
  keeper.saveLogAndReport("Stopped" + why + ".");
  leaveWith(NNC_INVALID_ARGUMENT, {"stopped" + why, keepToResume()});
}

void Leader::endDiverged(const std::string &cause, bool isSound) {
  std::string why = concat(" at step ", trainer.step(), ": ", cause);
  keeper.saveLogAndReport("Stopped" + why + ".");
  if (!isSound)
    trainer.goBackToSound();
  Lines lines = salvage();
  bool isHalf = job.session.info().precision == std::string_view("f16");
  lines.insert(lines.begin(),
               concat("stopped", why, "; lower the learning rate, or scale the data",
                      isHalf ? ", or use 'precision: bf16', since f16 overflows at 65504" : ""));
  leaveWith(NNC_NOT_FINITE, lines);
}

void Leader::abandon(const Error &error) {
  // The other ranks may be waiting for this one, so it cannot wait for them.
  const State &state = *trainer.lastSnapshot();
  std::string path = state.step > firstStep ? keeper.rescue(state) : "";
  fail(error.code, error.what(),
       path.empty() ? "" : concat("\n  go on from step ", state.step, " with --resume ", path));
}

std::string Leader::keepToResume() {
  const State &state = *trainer.lastSnapshot();
  std::string path = keeper.saveCheckpoint(state) ? options.checkpoint
                     : state.step > firstStep     ? keeper.rescue(state)
                                                  : "";
  return path.empty() ? "" : "go on with --resume " + path;
}

Leader::Lines Leader::salvage() {
  trend.consider(trainer.lastSnapshot());
  const State &good = trend.lastGood();
  Lines lines;
  std::optional<uint64_t> checkpointStep = keeper.withdrawCheckpoint();
  if (checkpointStep)
    lines.push_back(concat("the checkpoint ", options.checkpoint, " is at step ", *checkpointStep));

  if (std::string path = monitor.best ? keeper.rescueBest() : ""; !path.empty())
    lines.push_back(concat("the best weights, of step ", monitor.best->step, ", are in ", path));

  // A loss need not fall, so where none did, the last finite weights may still be of use.
  const State &last = good.step > firstStep ? good : *trainer.lastSnapshot();
  if (last.step == firstStep || trend.hasBlownUp(last.loss))
    return lines;
  std::error_code ignored;
  bool isFree = !keepsWeights(options) && !std::filesystem::exists(options.save, ignored);
  std::string path = isFree && keeper.saveWeights(last.weights()) ? options.save
                     : last.step == checkpointStep                ? options.checkpoint
                                                                  : keeper.rescue(last);
  if (!path.empty())
    lines.push_back(concat("the last good weights, of step ", last.step, ", are in ", path));
  return lines;
}

bool Leader::hasLearnt(const State &state) const {
  return state.step > trainer.skipped() || !options.weights.empty();
}

void Leader::leave() {
  if (!keeper.failures().empty())
    leaveWith(NNC_INVALID_ARGUMENT, {});
  team.leave();
}

void Leader::leaveWith(nnc_code code, Lines lines) {
  team.leave();
  std::ranges::copy(keeper.failures(), std::back_inserter(lines));
  std::erase(lines, "");
  fail(code, join(lines, "\n  "));
}

} // namespace nnc::runtime
