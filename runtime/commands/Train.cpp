// `nnc-run DIR train`.
#include "runtime/commands/training/Keeper.h"
#include "runtime/commands/training/Setup.h"
#include "runtime/commands/training/Signals.h"
#include "runtime/data/Files.h"

#include <iostream>

namespace nnc::runtime {
namespace {

/// Runs steps until the last, a divergence or a signal, which it gives.
template <typename NextStop, typename Observe>
int runSteps(Trainer &trainer, const Plan &plan, const Team &team, NextStop &&nextStop,
             Observe &&observe) {
  while (trainer.step() < plan.steps && !trainer.hasDiverged()) {
    if (uint32_t signal = team.most(stopSignal()))
      return static_cast<int>(signal);
    trainer.advance(std::min(plan.steps, nextStop()));
    observe();
  }
  return 0;
}

/// The leader's part: it reports on the run, and writes its files however it ends.
class Leader {
public:
  Leader(const Options &options, Setup &setup, const Job &job, Trainer &trainer, const Team &team)
      : options(options), job(job), trainer(trainer), team(team),
        monitor(options, job, trainer, setup.split, std::move(setup.start.history)),
        keeper(options, job, trainer, monitor, setup.start.facts) {}

  void run() {
    int signal = runSteps(
        trainer, job.plan, team, [&] { return std::min(monitor.nextStop(), keeper.nextStop()); },
        [&] {
          monitor.observe();
          keeper.writeWhatIsDue();
        });
    if (trainer.hasDiverged())
      endDiverged();
    else if (signal)
      endInterrupted(signal);
    else
      endFinished();
  }

private:
  void endFinished() {
    if (!options.save.empty() || !options.checkpoint.empty()) {
      State state = trainer.state();
      keeper.saveWeights(state);
      keeper.saveCheckpoint(state);
    }
    Scores scores{.steps = trainer.step(),
                  .skipped = trainer.skipped(),
                  .seconds = trainer.seconds(),
                  .values = monitor.finish()};
    if (scores.skipped)
      std::cerr << "nnc-run: warning: " << scores.skipped << " of " << scores.steps
                << " steps were skipped, because their gradient was not finite\n";
    keeper.saveLogAndReport(concat("Finished after ", scores.steps, " steps."));
    printScores(job.session, scores, options.json);
    leave({});
  }

  void endInterrupted(int signal) {
    bool saved = !options.checkpoint.empty() && keeper.saveCheckpoint(trainer.state());
    std::string place = concat(" at step ", trainer.step(), " of ", job.plan.steps);
    keeper.saveLogAndReport("Interrupted" + place + ".");
    monitor.progress.say(concat("nnc-run: interrupted", place,
                                saved ? "; go on with --resume " + options.checkpoint
                                : options.checkpoint.empty()
                                    ? "; only --checkpoint keeps such a run"
                                    : ""));
    leave({});
    throw Interrupted{signal};
  }

  void endDiverged() {
    std::string why =
        concat(" at step ", trainer.step(), ": the gradient was not finite in the last ",
               Trainer::kMostSkippedInARow, " steps");
    keeper.saveLogAndReport("Stopped" + why + ".");
    std::vector<std::string> lines{"stopped" + why +
                                   "; look for NaNs in the data, or lower the learning rate"};
    State good = trainer.lastGoodState();
    // Weights that have learnt nothing replace no file, and an earlier checkpoint is a better place
    // to go on from than the brink.
    auto isWorth = [&](const std::string &path) {
      std::error_code ignored;
      return good.step != 0 || !std::filesystem::exists(path, ignored);
    };
    std::vector<std::string> files;
    if (isWorth(options.save) && keeper.saveWeights(good))
      files.push_back(options.save);
    if (keeper.hasCheckpoint())
      lines.push_back(options.checkpoint + " keeps the last checkpoint");
    else if (isWorth(options.checkpoint) && keeper.saveCheckpoint(good))
      files.push_back(options.checkpoint);
    if (!files.empty())
      lines.push_back(
          concat("the last good weights, of step ", good.step, ", are in ", join(files, " and ")));
    leave(lines);
  }

  /// Fails if there is a problem, or a file is not as it should be.
  void leave(std::vector<std::string> problems) {
    team.leave();
    std::ranges::copy(keeper.failures(), std::back_inserter(problems));
    if (!problems.empty())
      fail(NNC_INVALID_ARGUMENT, join(problems, "\n  "));
  }

  const Options &options;
  const Job &job;
  Trainer &trainer;
  const Team &team;
  Monitor monitor;
  Keeper keeper;
};

/// Any other rank ends with status 0, so that mpirun lets the leader finish, and gives its status.
void follow(Trainer &trainer, const Plan &plan, const Team &team) {
  runSteps(trainer, plan, team, [] { return Calendar::kNever; }, [] {});
  if (trainer.hasDiverged())
    trainer.lastGoodState();
  team.leave();
}

void announce(const Job &job, const Team &team, uint64_t step) {
  std::string line =
      concat(team.usesMpi() ? concat("rank ", team.rank, " of ", team.size, " ") : "",
             "training on ", describeDevice(job.session));
  if (team.leads())
    line += concat(": ", job.plan.rows, " rows, in batches of ", job.plan.batch,
                   step ? concat(", from step ", step) : "");
  std::cerr << line + "\n";
}

void trainIn(const Team &team, const Options &options) {
  Setup setup(options, team);
  Job job = setup.job();
  announce(job, team, setup.start.state.step);
  std::unique_ptr<Steps> steps =
      team.usesMpi() ? makeParallelSteps(job, team) : makeLocalSteps(job, options.dataMemory);
  Trainer trainer(job, *steps, team, std::move(setup.start.state));
  catchStopSignals();
  if (team.leads())
    Leader(options, setup, job, trainer, team).run();
  else
    follow(trainer, job.plan, team);
}

} // namespace

void train(const Options &options) {
  for (const std::string &path : {options.save, options.checkpoint})
    if (std::string ending = extensionOf(path);
        ending == ".png" || ending == ".npy" || ending == ".csv" || ending == ".tsv")
      fail(NNC_INVALID_ARGUMENT, path, ": training saves a safetensors file, not a ", ending);
  if (const char *ranks = std::getenv("OMPI_COMM_WORLD_SIZE");
      ranks && ranks != std::string_view("1") && !options.mpi)
    std::cerr << "nnc-run: warning: without --mpi, each rank trains alone\n";

  Team team(options.mpi);
  if (team.leads())
    trainIn(team, options);
  else
    within(concat("rank ", team.rank), [&] { trainIn(team, options); });
}

} // namespace nnc::runtime
