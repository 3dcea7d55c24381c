// `nnc-run DIR bench`.
#include "runtime/commands/Report.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace nnc::runtime {
namespace {

constexpr uint64_t kLeastBatches = 8;
/// Batches of this size or more take turns through `kBeyondCache` bytes: twice an H100's L2 cache.
constexpr uint64_t kLargeBatch = uint64_t{1} << 20;
constexpr uint64_t kBeyondCache = 100'000'000;

constexpr double kSecondsPerSample = 0.02;
/// Sampling ends early, after `kLeastSamples`, if it has taken `kSecondsPerTiming`.
constexpr size_t kSamples = 15;
constexpr size_t kLeastSamples = 3;
constexpr double kSecondsPerTiming = 5;

/// The median, in microseconds for each step. `start` queues a number of steps.
double measure(Session &session, uint64_t steps, const std::function<void(uint64_t)> &start) {
  auto sample = [&] {
    Stopwatch clock;
    start(steps);
    session.wait();
    return clock.seconds();
  };
  // The first run of each length records its commands, and is not counted.
  for (sample(); sample() < kSecondsPerSample && steps < (1 << 24); sample())
    steps *= 2;

  std::vector<double> samples;
  Stopwatch clock;
  while (samples.size() < (clock.seconds() < kSecondsPerTiming ? kSamples : kLeastSamples))
    samples.push_back(sample());
  std::ranges::sort(samples);
  return samples[samples.size() / 2] / static_cast<double>(steps) * 1e6;
}

uint64_t bytesOfBatch(const Tensors &tensors, uint32_t batch) {
  uint64_t bytes = 0;
  for (const nnc_tensor_info *tensor : tensors)
    if (hasRows(*tensor))
      bytes += countElements(shapeWithRows(*tensor, batch)) * sizeOf(toType(tensor->type));
  return bytes;
}

uint64_t countBatches(uint64_t batchBytes) {
  uint64_t toOverflowCache = batchBytes < kLargeBatch ? 0 : kBeyondCache / batchBytes + 1;
  return std::max(kLeastBatches, toOverflowCache);
}

} // namespace

void bench(const Options &options) {
  Session session(options);
  std::string entry = options.entry;
  if (entry.empty())
    entry = session.hasEntry("fit") ? "train" : "infer";
  bool training = entry == "train" || entry == "fit";
  if (training)
    entry = "fit";

  Timings timings{.batch = options.batch.value_or(session.settings.batch.value_or(1)),
                  .launches = session.entry(entry).dispatch_count};
  session.resize(timings.batch);
  Tensors inputs = session.inputsOf(entry);
  uint64_t batches = countBatches(bytesOfBatch(inputs, timings.batch));
  uint64_t rows = timings.batch;
  if (training) {
    rows = std::min<uint64_t>(rows * batches, UINT32_MAX);
    check(nnc_model_set_dataset(session.model(), rows, /*shuffle=*/false));
  } else {
    batches = std::bit_ceil(batches);
    profiling::rotateBatches(session.model(), batches);
  }
  for (uint64_t seed = 0; const nnc_tensor_info *input : inputs) {
    Shape shape = shapeWithRows(*input, static_cast<int64_t>(rows));
    session.write(*input, randomArray(toType(input->type), shape, ++seed).bytes);
  }

  // `fit` keeps its place among the batches from one sample to the next; a rotation does not.
  timings.microseconds =
      measure(session, training ? 1 : batches, [&](uint64_t steps) { session.run(entry, steps); });
  if (uint32_t skipped = session.control("skipped"))
    fail(NNC_INVALID_ARGUMENT, "on random data ", skipped,
         " updates were skipped for a gradient that is not finite, so the time would mislead");

  timings.dataBytes = session.info().dataset_bytes;
  timings.deviceBytes = session.info().device_bytes;
  if (!training) {
    timings.dataBytes = batches * (bytesOfBatch(inputs, timings.batch) +
                                   bytesOfBatch(session.writtenBy(entry), timings.batch));
    timings.deviceBytes -= timings.dataBytes;
  }

  if (options.dispatches) {
    for (size_t i = 0; const auto &dispatch : profiling::dispatches(session.model(), entry)) {
      auto start = [&](uint64_t times) {
        profiling::runDispatch(session.model(), entry, i, times);
      };
      timings.dispatches.push_back({dispatch, measure(session, 1, start)});
      ++i;
    }
  }
  printTimings(session, timings, options.json);
}

} // namespace nnc::runtime
