#include "tools/nnc-run/Workload.h"

#include "runtime/core/Profiling.h"

#include <algorithm>
#include <bit>

namespace nnc::runtime {
namespace {

constexpr uint64_t kLeastBatches = 8;
/// Batches of this size or more take turns through `kBeyondCache` bytes: twice an H100's L2 cache.
constexpr uint64_t kLargeBatch = uint64_t{1} << 20;
constexpr uint64_t kBeyondCache = 100'000'000;
/// An input's batches lie in one buffer, and few devices allow a larger one.
constexpr uint64_t kMostBytes = uint64_t{2} << 30;

/// Sampling ends early, after `kLeastSamples`, if it has taken `kSecondsPerTiming`.
constexpr size_t kLeastSamples = 3;
constexpr double kSecondsPerTiming = 5;

uint64_t bytesOfBatch(const Tensors &tensors, uint32_t batch) {
  uint64_t bytes = 0;
  for (const nnc_tensor_info *tensor : tensors)
    if (hasRows(*tensor))
      bytes += countElements(shapeWithRows(*tensor, batch)) * sizeOf(toType(tensor->type));
  return bytes;
}

uint64_t countBatches(uint64_t batchBytes) {
  uint64_t toOverflowCache = batchBytes < kLargeBatch ? 0 : kBeyondCache / batchBytes + 1;
  uint64_t toFit = std::max<uint64_t>(kMostBytes / std::max<uint64_t>(batchBytes, 1), 2);
  return std::min(std::max(kLeastBatches, toOverflowCache), toFit);
}

} // namespace

double measure(Session &session, Effort effort, uint64_t steps,
               const std::function<void(uint64_t)> &start) {
  auto sample = [&] {
    Stopwatch clock;
    start(steps);
    session.wait();
    return clock.seconds();
  };
  // The first run of each length records its commands, and is not counted.
  for (sample(); sample() < effort.secondsPerSample && steps < (1 << 24); sample())
    steps *= 2;
  for (Stopwatch warming; warming.seconds() < effort.secondsToWarmUp;)
    sample();

  std::vector<double> samples;
  Stopwatch clock;
  while (samples.size() < (clock.seconds() < kSecondsPerTiming ? effort.samples : kLeastSamples))
    samples.push_back(sample());
  std::ranges::sort(samples);
  return samples[samples.size() / 2] / static_cast<double>(steps) * 1e6;
}

std::string entryToTime(const Session &session, const Options &options) {
  if (options.entry.empty())
    return session.hasEntry("fit") ? "fit" : "infer";
  return options.entry == "train" ? "fit" : options.entry;
}

Workload::Workload(const Session &session, const Options &options, std::string name)
    : entry(std::move(name)), batch(options.batch.value_or(session.settings.batch.value_or(1))),
      batches(countBatches(bytesOfBatch(session.inputsOf(entry), batch))) {
  if (!trains())
    batches = std::bit_ceil(batches);
}

void Workload::load(Session &session) {
  session.resize(entry, batch);
  uint64_t rows = batch;
  if (trains()) {
    rows = std::min<uint64_t>(rows * batches, UINT32_MAX);
    check(nnc_model_set_dataset(session.model(), rows, /*shuffle=*/false));
  } else {
    profiling::rotateBatches(session.model(), batches);
  }
  for (size_t i = 0; const nnc_tensor_info *input : session.inputsOf(entry)) {
    if (i == data.size())
      data.push_back(randomArray(toType(input->type),
                                 shapeWithRows(*input, static_cast<int64_t>(rows)), i + 1));
    session.write(*input, data[i++].bytes);
  }
}

Timings Workload::time(Session &session, Effort effort) const {
  const nnc_entry_info &info = session.entry(entry);
  Timings timings{.batch = batch};
  // `fit` keeps its place among the batches from one sample to the next; a rotation does not.
  timings.microseconds = measure(session, effort, trains() ? 1 : batches,
                                 [&](uint64_t steps) { session.run(entry, steps); });
  // Only now, since a refused kernel changes the variant.
  timings.schedule = info.schedule;
  timings.launches = profiling::loops(session.model(), entry) ? 1 : info.dispatch_count;
  // Under f16 a sudden large gradient overflows now and then, which lowers the loss scale.
  constexpr uint32_t kStepsForEachSkip = 200;
  if (uint32_t skipped = session.control("skipped");
      skipped > session.control("step") / kStepsForEachSkip)
    fail(NNC_INVALID_ARGUMENT, "on random data ", skipped,
         " updates were skipped for a gradient that is not finite, so the time would mislead");

  timings.dataBytes = session.info().dataset_bytes;
  timings.deviceBytes = session.info().device_bytes;
  if (!trains()) {
    timings.dataBytes = batches * (bytesOfBatch(session.inputsOf(entry), batch) +
                                   bytesOfBatch(session.writtenBy(entry), batch));
    timings.deviceBytes -= timings.dataBytes;
  }
  return timings;
}

} // namespace nnc::runtime
