#include "tools/nnc-run/training/Steps.h"

#include "runtime/system/Process.h"

#include <iostream>

namespace nnc::runtime {
namespace {

/// Why the data should not be copied to the device whole; empty if it should.
std::string reasonToStream(const Job &job, std::optional<uint64_t> memory) {
  uint64_t bytes = bytesOfRow(job.data) * job.plan.rows;
  if (memory && bytes > *memory)
    return concat("its ", bytes, " bytes are more than --data-memory");
  for (const Inputs::Item &item : job.data.items) {
    if (item.data.isOnDisk())
      return concat("'", item.tensor->name, "' stays on the disk");
    if (hasRows(*item.tensor) && item.data.array().size() > INT32_MAX)
      return concat("'", item.tensor->name, "' has more elements than a kernel can address");
  }
  // The host's own memory is not refused when it runs out: the process is killed.
  uint64_t hostBytes = system::physicalMemoryBytes();
  if (job.session.device().kind != NNC_DEVICE_GPU && !memory && bytes > hostBytes / 4)
    return "a second copy of it would take much of this machine's memory";
  return "";
}

class LocalSteps : public Steps {
public:
  LocalSteps(const Job &job, std::optional<uint64_t> memory) : job(job), memory(memory) {
    job.session.resize("fit", job.plan.batch);
    if (std::string reason = reasonToStream(job, memory); !reason.empty())
      stream(reason);
    else
      streamIfOutOfMemory([&] {
        check(nnc_model_set_dataset(job.session.model(), job.plan.rows, job.plan.shuffle));
        job.data.writeAll(job.session);
      });
  }

  void run(uint64_t first, uint64_t count) override {
    // The first step allocates its scratch, for which the data may have left no room.
    if (!streamed && !next && streamIfOutOfMemory([&] { runResident(first, 1); })) {
      ++first;
      --count;
    }
    if (count != 0)
      streamed ? streamed->run(first, count) : runResident(first, count);
  }

  std::optional<float> loss() override { return readLoss(job.session, "fit"); }

private:
  void runResident(uint64_t first, uint64_t count) {
    if (first != next) {
      job.session.setControl("epoch", job.plan.epochAt(first));
      job.session.setControl("cursor", job.plan.cursorAt(first));
    }
    job.session.run("fit", count);
    next = first + count;
  }

  /// Whether the action succeeded.
  template <typename Action>
  bool streamIfOutOfMemory(Action &&action) {
    try {
      action();
      return true;
    } catch (const Error &error) {
      if (error.code != NNC_OUT_OF_MEMORY || job.plan.rows == job.plan.batch)
        throw;
      stream(error.what());
      return false;
    }
  }

  void stream(const std::string &reason) {
    streamed = makeStreamedSteps(job, memory);
    std::cerr << "streaming the data: " << reason << "\n";
  }

  const Job &job;
  const std::optional<uint64_t> memory;
  std::unique_ptr<Steps> streamed;
  /// The step that the device's words stand at.
  std::optional<uint64_t> next;
};

} // namespace

std::unique_ptr<Steps> makeLocalSteps(const Job &job, std::optional<uint64_t> memory) {
  return std::make_unique<LocalSteps>(job, memory);
}

uint64_t bytesOfRow(const Inputs &data) {
  uint64_t bytes = 0;
  for (const Inputs::Item &item : data.items)
    bytes += hasRows(*item.tensor) ? item.data.rowBytes() : 0;
  return bytes;
}

std::optional<float> readLoss(Session &session, const std::string &entry) {
  for (const nnc_tensor_info *tensor : session.writtenBy(entry))
    if (tensor->role == NNC_ROLE_OUTPUT && tensor->name == std::string_view("loss") &&
        isScalar(*tensor))
      return session.read(*tensor).get(0);
  return std::nullopt;
}

} // namespace nnc::runtime
