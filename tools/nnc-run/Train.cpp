// `nnc-run DIR train`.
#include "runtime/system/StopSignals.h"
#include "tools/data/Files.h"
#include "tools/nnc-run/training/Leader.h"
#include "tools/nnc-run/training/SignalRelay.h"

#include <iostream>

namespace nnc::runtime {
namespace {

/// Runs steps until the last, a divergence, a halt, a stop that is not ahead, or a signal, which it
/// gives.
template <typename NextStop, typename Observe>
int runSteps(Trainer &trainer, const Plan &plan, const Team &team, NextStop &&nextStop,
             Observe &&observe) {
  while (trainer.step() < plan.steps && !trainer.hasDiverged() && trainer.reasonToHalt().empty()) {
    if (uint32_t signal = team.most(system::stopSignal()))
      return static_cast<int>(signal);
    uint64_t limit = std::min(plan.steps, nextStop());
    if (team.any(limit == trainer.step()))
      break;
    trainer.advance(limit);
    if (trainer.reasonToHalt().empty())
      observe();
  }
  return 0;
}

void lead(Leader leader, Trainer &trainer, const Plan &plan, const Team &team) {
  int signal = 0;
  try {
    signal =
        runSteps(trainer, plan, team, [&] { return leader.nextStop(); }, [&] { leader.observe(); });
  } catch (const Error &error) {
    leader.abandon(error);
  }
  leader.end(signal);
}

/// Any other rank ends with status 0, so that mpirun lets the leader finish, and gives its status.
void follow(Trainer &trainer, const Plan &plan, const Team &team) {
  runSteps(trainer, plan, team, [] { return Calendar::kNever; }, [] {});
  if (!trainer.settle())
    trainer.goBackToSound();
  team.leave();
}

void announce(const Job &job, const Team &team, uint64_t step, uint32_t heldOut) {
  std::string line =
      concat(team.usesMpi() ? concat("rank ", team.rank, " of ", team.size, " ") : "",
             "training on ", describeDevice(job.session));
  if (team.leads())
    line += concat(": ", job.plan.rows, " rows",
                   heldOut ? concat(" beside ", heldOut, " for validation") : "",
                   ", in batches of ", job.plan.batch, step ? concat(", from step ", step) : "");
  std::cerr << line + "\n";
}

void trainIn(const Team &team, const Options &options) {
  Setup setup(options, team);
  Job job = setup.job();
  system::catchStopSignals();
  announce(job, team, setup.start.state.step,
           setup.split.name == "validation" && setup.split.inputs ? *setup.split.inputs->rows : 0);
  std::unique_ptr<Steps> steps = team.usesMpi()
                                     ? makeParallelSteps(job, team, options.statisticsByRank)
                                     : makeLocalSteps(job, options.dataMemory);
  Trainer trainer(job, *steps, team, std::move(setup.start.state));
  if (team.leads())
    lead({options, setup, job, trainer, team}, trainer, job.plan, team);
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

  SignalRelay relay(options.signalsFrom);
  Team team(options.mpi);
  if (team.leads())
    trainIn(team, options);
  else
    within(concat("rank ", team.rank), [&] { trainIn(team, options); });
}

} // namespace nnc::runtime
