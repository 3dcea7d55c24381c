#include "tools/nnc-run/training/Trainer.h"

#include "tools/nnc-run/training/Rate.h"

namespace nnc::runtime {
namespace {

/// The host looks at the device about this often, which costs it a thousandth of its time or less.
constexpr double kSecondsOfStretch = 0.1;

} // namespace

Trainer::Trainer(const Job &job, Steps &steps, const Team &team, State start)
    : job(job), steps(steps), team(team), snapshot(std::make_shared<State>(std::move(start))),
      notFiniteAtStart(snapshot->countNotFinite()), stepsDone(snapshot->step) {
  readSkips();
}

std::optional<float> Trainer::loss() const {
  return stepsDone == snapshot->step ? snapshot->loss : steps.loss();
}

void Trainer::advance(uint64_t limit) {
  uint64_t first = stepsDone;
  uint64_t safe = isWary ? kMostSkippedInARow - skippedInARow : stretch;
  uint64_t count = team.least(std::min({stretch, limit - first, safe}));
  Stopwatch lap;
  runOrHalt(count);
  secondsOfSteps += lap.seconds();
  if (count == stretch && lap.seconds() < kSecondsOfStretch)
    stretch *= 2;
  else if (lap.seconds() > 4 * kSecondsOfStretch)
    stretch = (count + 1) / 2;

  if (stepsDone - first > kMostSkippedInARow && skippedSteps >= kMostSkippedInARow) {
    // Too many in a row may have begun, and even ended, within the stretch.
    goBackTo(first);
    halt.clear();
    run(kMostSkippedInARow);
  }
  if (team.any(snapshots.isDue()) && !isSkipping())
    snapshots.run([&] { takeSnapshotIfSound(); });
}

void Trainer::run(uint64_t count) {
  if (count != 0)
    steps.run(stepsDone, count);
  job.session.wait();
  stepsDone += count;
  readSkips();
}

void Trainer::runOrHalt(uint64_t count) {
  try {
    run(count);
    if (std::optional<uint64_t> step = stepOfBadRate(job.session))
      throw Halt{*step, describeBadRate(*step)};
  } catch (const Halt &refused) {
    halt = refused.reason;
    job.session.setControl("bad_rate", 0);
    goBackTo(refused.step);
  }
}

void Trainer::readSkips() {
  skippedSteps = job.session.control("skipped");
  skippedInARow = skippedSteps ? job.session.control("skipped_in_a_row") : 0;
  isWary |= skippedSteps != 0;
}

void Trainer::goBackTo(uint64_t step) {
  snapshot->restore(job.session);
  stepsDone = snapshot->step;
  run(step - stepsDone);
}

bool Trainer::takeSnapshotIfSound() {
  State now = state();
  if (team.any(!isSound(now)))
    return false;
  snapshot = std::make_shared<State>(std::move(now));
  return true;
}

void Trainer::goBackToSound() {
  // Usually the last update is it. If that made a weight infinite, halving finds the one to blame.
  uint64_t unsound = stepsDone - std::min<uint64_t>(skippedInARow, stepsDone) + 1;
  for (uint64_t step = unsound - 1; step > snapshot->step; step = (snapshot->step + unsound) / 2) {
    goBackTo(step);
    if (!takeSnapshotIfSound())
      unsound = step;
  }
}

} // namespace nnc::runtime
