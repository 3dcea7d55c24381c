// Groups runs into submissions: as many as hide the cost of one, unless they would take too long.
// Only a submission that had to be cut short is waited for, and timed. So once a fast device has
// shown its speed, nothing here waits.
#include "runtime/core/Model.h"

#include <algorithm>
#include <bit>
#include <chrono>

namespace nnc::runtime {
namespace {

/// Enough to hide the cost of a submission behind the shortest kernels.
constexpr uint64_t kLaunchesPerRecording = 256;
constexpr uint64_t kLoopsPerRecording = 16;

} // namespace

Launch Model::launchOf(const DispatchSpec &dispatch, uint64_t round, uint64_t turn) {
  Launch launch{.kernel = kernels[dispatch.kernel].get(),
                .workgroups = workgroups(dispatch),
                .words = dispatch.wordsAt(turn)};
  for (size_t index : dispatch.buffers)
    launch.buffers.push_back(region(index, round).get());
  return launch;
}

std::unique_ptr<Recording> Model::record(std::span<const DispatchSpec> dispatches,
                                         uint64_t repeats) {
  kernels.load(dispatches);
  std::vector<Launch> launches;
  for (uint64_t round = 0; round < repeats; ++round)
    forEachLaunch(dispatches, [&](const DispatchSpec &dispatch, uint64_t turn) {
      launches.push_back(launchOf(dispatch, round, turn));
    });
  return device.record(launches);
}

/// Recordings hold a power of two of repeats, so that a handful serve any count.
void Model::repeat(std::span<const DispatchSpec> dispatches, uint64_t times, bool readsDataset) {
  uint64_t launches = countLaunches(dispatches);
  if (launches == 0)
    return;
  uint64_t most = std::max<uint64_t>(kLaunchesPerRecording / launches, batchCopies);
  while (times != 0) {
    uint64_t wanted = std::bit_floor(std::min(times, most));
    uint64_t repeats = runsInTime(wanted, pace.predict(dispatches, mostRows(readsDataset)));
    if (repeats == 0) {
      runInParts(dispatches, readsDataset);
      --times;
      continue;
    }
    std::unique_ptr<Recording> &made =
        recordings[{dispatches.data(), dispatches.size(), repeats, sizesKey}];
    if (!made)
      made = record(dispatches, repeats);
    if (repeats == wanted)
      made->submit();
    else
      submitTimed(*made, dispatches, static_cast<double>(repeats),
                  rowsOfNextRuns(repeats, readsDataset));
    times -= repeats;
  }
}

void Model::repeatInLoop(const EntrySpec &entry, uint64_t times, bool readsDataset) {
  const LoopSpec &loop = *entry.loop;
  uint64_t perLaunch = std::bit_floor(loop.maxRuns);
  while (times != 0) {
    uint64_t wanted = std::bit_floor(std::min(times, perLaunch * kLoopsPerRecording));
    uint64_t inTime = runsInTime(wanted, pace.predictLoop(entry, mostRows(readsDataset)));
    uint64_t runs = std::max<uint64_t>(inTime, 1);
    std::unique_ptr<Recording> &made = recordings[{&loop.dispatch, 1, runs, sizesKey}];
    if (!made) {
      Launch launch = launchOf(loop.dispatch, 0);
      launch.words = {static_cast<int32_t>(std::min(runs, perLaunch))};
      made = device.record(std::vector(std::max<uint64_t>(runs / perLaunch, 1), launch));
    }
    if (inTime == wanted)
      made->submit();
    else
      submitTimed(*made, {&loop.dispatch, 1}, static_cast<double>(runs),
                  rowsOfNextRuns(runs, readsDataset));
    times -= runs;
  }
}

uint64_t Model::runsInTime(uint64_t wanted, double secondsOfRun) const {
  if (facts.kind == NNC_DEVICE_CPU ||
      secondsOfRun * static_cast<double>(wanted) <= kSubmissionSeconds)
    return wanted;
  return std::bit_floor(static_cast<uint64_t>(kSubmissionSeconds / secondsOfRun));
}

/// The parts change as their times become known, so their recordings are not kept.
void Model::runInParts(std::span<const DispatchSpec> dispatches, bool readsDataset) {
  // All that can fail comes before the first part, since half a step cannot be undone.
  kernels.load(dispatches);
  for (const DispatchSpec &dispatch : dispatches)
    launchOf(dispatch, 0);
  uint32_t rows = rowsOfNextRuns(1, readsDataset);
  while (!dispatches.empty()) {
    auto part = dispatches.first(pace.countFitting(dispatches, mostRows(readsDataset)));
    if (part.front().repeat && firstGroupOf(part).size() == part.size())
      runTurnsInParts(part, readsDataset, rows);
    else
      submitTimed(*record(part, 1), part, 1, rows);
    dispatches = dispatches.subspan(part.size());
  }
}

void Model::runTurnsInParts(std::span<const DispatchSpec> group, bool readsDataset, uint32_t rows) {
  uint64_t times = group.front().times();
  for (uint64_t turn = 0; turn < times;) {
    double secondsOfTurn = pace.predict(group, mostRows(readsDataset)) / static_cast<double>(times);
    uint64_t count = std::max<uint64_t>(runsInTime(times - turn, secondsOfTurn), 1);
    std::vector<Launch> launches;
    for (uint64_t end = turn + count; turn < end; ++turn)
      for (const DispatchSpec &dispatch : group)
        launches.push_back(launchOf(dispatch, 0, turn));
    submitTimed(*device.record(launches), group,
                static_cast<double>(count) / static_cast<double>(times), rows);
  }
}

void Model::submitTimed(Recording &recording, std::span<const DispatchSpec> dispatches, double runs,
                        uint32_t rows) {
  using Clock = std::chrono::steady_clock;
  device.wait();
  Clock::time_point start = Clock::now();
  auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  try {
    recording.submit();
    device.wait();
  } catch (const Error &error) {
    if (error.code != NNC_DEVICE_FAILED || runs != 1 || countLaunches(dispatches) != 1 ||
        elapsed() < 1)
      throw;
    fail(error.code, error.what(), "; one launch had run for ", static_cast<int>(elapsed()),
         " s, and a GPU that drives a display is reset after about 2; use a smaller batch");
  }
  pace.learn(dispatches, rows, elapsed() / runs);
  info.longest_launch_seconds = pace.longestLaunch();
}

uint32_t Model::mostRows(bool readsDataset) const {
  uint32_t rows = batchCopy ? maxBatch : batch;
  return readsDataset ? std::min(rows, datasetRows) : rows;
}

uint32_t Model::rowsOfNextRuns(uint64_t runs, bool readsDataset) {
  uint32_t rows = batchCopy ? readControl("batch") : batch;
  if (!readsDataset)
    return rows;
  uint64_t total = 0;
  uint32_t cursor = readControl("cursor") % datasetRows;
  for (uint64_t run = 0; run < runs; ++run) {
    uint32_t taken = std::min(rows, datasetRows - cursor);
    total += taken;
    cursor = (cursor + taken) % datasetRows;
  }
  return total / runs;
}

} // namespace nnc::runtime
