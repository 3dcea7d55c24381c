#include "runtime/commands/training/Order.h"
#include "runtime/commands/training/State.h"
#include "runtime/commands/training/Steps.h"

namespace nnc::runtime {
namespace {

class ParallelSteps : public Steps {
public:
  ParallelSteps(const Job &job, const Team &team) : job(job), session(job.session), team(team) {
    size_t elements = 0;
    for (const nnc_tensor_info *tensor : session.writtenBy("grad")) {
      if (tensor->role != NNC_ROLE_GRADIENT && !isPendingChange(*tensor))
        continue;
      summed.push_back(tensor);
      elements += countElements(shapeOf(*tensor));
    }
    values.resize(elements + 1);

    session.resize(shareOf(job.plan.batch, 0));
    for (const auto &[tensor, array] : job.data.items)
      if (!hasRows(*tensor))
        session.write(NNC_ROLE_INPUT, tensor->name, array.bytes);
    // The weights are drawn and the host shuffles, so now the seed keys only the random functions.
    if (!team.leads())
      session.setControl("seed", hashBits(job.plan.seed, team.rank));
  }

  void run(uint64_t first, uint64_t count) override {
    for (uint64_t step = first; step < first + count; ++step) {
      float weight = writeShare(step);
      session.run("grad");
      average(weight);
      session.run("update");
    }
  }

  std::optional<float> loss() override { return values.back(); }

private:
  uint32_t shareOf(uint32_t rows, uint32_t rank) const {
    return rows / team.size + (rank < rows % team.size);
  }

  /// Gives this rank's part of the whole, from 0 to 1.
  float writeShare(uint64_t step) {
    const Plan &plan = job.plan;
    uint32_t batch = plan.batchAt(step), share = shareOf(batch, team.rank);
    uint32_t before =
        batch / team.size * team.rank + std::min<uint32_t>(team.rank, batch % team.size);
    // A rank with no rows runs on one that does not count, so that its `draws` keep pace.
    std::vector<uint32_t> rows = rowsInOrder(
        plan, plan.epochAt(step), plan.cursorAt(step) + (share ? before : 0), std::max(share, 1U));
    if (rows.size() != session.rows())
      session.setBatch(rows.size());
    for (const auto &[tensor, array] : job.data.items) {
      if (!hasRows(*tensor))
        continue;
      gatherRows(array, rows, gathered);
      session.write(NNC_ROLE_INPUT, tensor->name, gathered);
    }
    return static_cast<float>(share) / static_cast<float>(batch);
  }

  void average(float weight) {
    forEachSummed([&](auto &tensor, std::span<std::byte> bytes) { session.read(tensor, bytes); });
    values.back() = readLoss(session, "grad").value_or(0);
    for (float &value : values)
      value = weight == 0 ? 0 : value * weight;
    team.sum(values);
    forEachSummed([&](auto &tensor, std::span<std::byte> bytes) { session.write(tensor, bytes); });
  }

  template <typename Action>
  void forEachSummed(Action &&action) {
    std::span<float> rest = values;
    for (const nnc_tensor_info *tensor : summed) {
      size_t elements = countElements(shapeOf(*tensor));
      action(*tensor, std::as_writable_bytes(rest.first(elements)));
      rest = rest.subspan(elements);
    }
  }

  const Job &job;
  Session &session;
  const Team &team;
  /// The gradients, and the changes of running statistics.
  Tensors summed;
  /// Their elements, and last the loss.
  std::vector<float> values;
  std::vector<std::byte> gathered;
};

} // namespace

std::unique_ptr<Steps> makeParallelSteps(const Job &job, const Team &team) {
  return std::make_unique<ParallelSteps>(job, team);
}

} // namespace nnc::runtime
