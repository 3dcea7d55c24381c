// The host puts the rows of a part in the order of the shuffle, and `fit` takes them as they lie.
// So each step sees the batch that it would in a data set on the device, and gives the same bits.
// While the device works on one part, a thread gathers the next, which is then copied beside it.
#include "tools/nnc-run/training/Order.h"
#include "tools/nnc-run/training/Steps.h"

#include <future>
#include <utility>

namespace nnc::runtime {
namespace {

/// Long enough to hide the start of a copy, and within every API's limit on a buffer.
constexpr uint64_t kPartBytes = uint64_t{64} << 20;

/// Some steps of one epoch.
struct Part {
  uint64_t first = 0, end = 0;
  uint32_t rows = 0;
};

class StreamedSteps : public Steps {
public:
  StreamedSteps(const Job &job, std::optional<uint64_t> memory)
      : job(job), model(job.session.model()), gathered(job.data.items.size()) {
    uint64_t batchBytes = std::max<uint64_t>(bytesOfRow(job.data) * job.plan.batch, 1);
    if (memory && *memory < 2 * batchBytes)
      fail(NNC_INVALID_ARGUMENT, "--data-memory is ", *memory,
           " bytes, but streaming needs room for two batches, which is ", 2 * batchBytes);
    uint64_t partBytes = std::min(kPartBytes, memory.value_or(UINT64_MAX) / 2);
    stepsInPart = std::clamp<uint64_t>(partBytes / batchBytes, 1, job.plan.stepsInEpoch());
    dropParts();
    for (const auto &[tensor, data, place] : job.data.items)
      if (!hasRows(*tensor))
        job.session.write(*tensor, data.array().bytes);
  }

  void run(uint64_t first, uint64_t count) override {
    for (uint64_t step = first, end = first + count; step < end;) {
      try {
        step += runWithinPart(step, end - step);
      } catch (const Error &error) {
        if (error.code != NNC_OUT_OF_MEMORY || !canRetry || stepsInPart == 1)
          throw;
        stepsInPart /= 2;
        dropParts();
        step = std::max(step, startedUpTo);
      }
    }
  }

  std::optional<float> loss() override { return readLoss(job.session, "fit"); }

private:
  /// Gives the number of steps that it started.
  uint64_t runWithinPart(uint64_t step, uint64_t most) {
    canRetry = true;
    bool continues = step == startedUpTo && step < current.end;
    startedUpTo = step;
    if (!continues)
      beginPart(step);

    // The first step allocates its scratch, and fails before it has changed anything.
    uint64_t count = hasRun ? std::min(most, current.end - step) : 1;
    canRetry = !hasRun;
    job.session.run("fit", count);
    hasRun = canRetry = true;
    startedUpTo = step + count;

    using namespace std::chrono_literals;
    if (gathering.valid() &&
        (startedUpTo == current.end || gathering.wait_for(0s) == std::future_status::ready))
      stageNext();
    return count;
  }

  void beginPart(uint64_t step) {
    if (next.rows == 0 || next.first != step)
      gatherNext(step);
    if (gathering.valid())
      stageNext();
    check(nnc_model_swap_dataset(model));
    current = std::exchange(next, {});
    if (current.end < job.plan.steps)
      gatherNext(current.end);
  }

  void gatherNext(uint64_t step) {
    const Plan &plan = job.plan;
    gathering = {}; // Waits for one that is of no use now.
    uint32_t cursor = plan.cursorAt(step);
    uint32_t rows = std::min<uint64_t>(stepsInPart * plan.batch, plan.rows - cursor);
    next = {.first = step, .end = step + (rows + plan.batch - 1) / plan.batch, .rows = rows};
    gathering = std::async(std::launch::async, [this, step, cursor, rows] {
      std::vector<uint32_t> order = rowsInOrder(job.plan, job.plan.epochAt(step), cursor, rows);
      for (size_t i = 0; i < gathered.size(); ++i)
        if (hasRows(*job.data.items[i].tensor))
          job.data.items[i].data.gather(order, gathered[i]);
    });
  }

  void stageNext() {
    gathering.get();
    check(nnc_model_stage_dataset(model, next.rows, /*shuffle=*/false));
    for (size_t i = 0; i < gathered.size(); ++i)
      if (const nnc_tensor_info *tensor = job.data.items[i].tensor; hasRows(*tensor))
        check(nnc_model_write_staged(model, tensor->name, gathered[i].data(), gathered[i].size()));
  }

  /// Frees the device's memory of all data.
  void dropParts() {
    gathering = {};
    current = next = {};
    check(nnc_model_set_dataset(model, 1, /*shuffle=*/false));
  }

  const Job &job;
  nnc_model *const model;
  uint64_t stepsInPart;

  Part current, next;
  uint64_t startedUpTo = 0;
  bool hasRun = false;
  /// Whether a failure now leaves no doubt which steps have been started.
  bool canRetry = true;

  /// For each input, the rows of `next`.
  std::vector<std::vector<std::byte>> gathered;
  /// Valid until `next` is staged. It is the last member, so that its thread ends first.
  std::future<void> gathering;
};

} // namespace

std::unique_ptr<Steps> makeStreamedSteps(const Job &job, std::optional<uint64_t> memory) {
  return std::make_unique<StreamedSteps>(job, memory);
}

} // namespace nnc::runtime
