#include "tools/nnc-run/training/Order.h"
#include "tools/nnc-run/training/Shares.h"
#include "tools/nnc-run/training/State.h"
#include "tools/nnc-run/training/Steps.h"

namespace nnc::runtime {
namespace {

constexpr const char *kTermsDiffer =
    "the terms of the loss weigh the ranks' rows differently, as when only some leave padding out, "
    "so --mpi would not give one process's result; go on in one process, or with "
    "--statistics-by-rank";

class ParallelSteps : public Steps {
public:
  ParallelSteps(const Job &job, const Team &team, bool statisticsByRank)
      : job(job), session(job.session), team(team), statisticsByRank(statisticsByRank) {
    size_t elements = 0;
    for (const nnc_tensor_info *tensor : session.writtenBy("grad")) {
      if (tensor->role != NNC_ROLE_GRADIENT && !isPendingChange(*tensor))
        continue;
      summed.push_back(tensor);
      elements += countElements(shapeOf(*tensor));
    }
    values.resize(elements + 1);

    session.resize("grad", shareOf(job.plan.batch, 0));
    for (const auto &[tensor, data, place] : job.data.items)
      if (!hasRows(*tensor))
        session.write(NNC_ROLE_INPUT, tensor->name, data.array().bytes);
    // Ranks that don't know their place in the batch must not all draw the same numbers. The
    // weights are drawn and the host shuffles, so now the seed keys nothing else.
    if (!team.leads() && !session.readsControl("grad", "chunk_first"))
      session.setControl("seed", hashBits(job.plan.seed, team.rank));
  }

  void run(uint64_t first, uint64_t count) override {
    for (uint64_t step = first; step < first + count; ++step) {
      uint32_t batch = job.plan.batchAt(step), share = shareOf(batch, team.rank);
      // A rank with no rows runs on one that does not count, so that its `draws` keep pace.
      uint32_t before = share ? rowsBefore(batch) : 0;
      writeShare(step, before, std::max(share, 1U));
      session.setChunk(0, before, batch);
      session.run("grad");
      std::optional<float> weight = weighShare(session, team, share, statisticsByRank);
      if (!weight)
        throw Halt{step, kTermsDiffer};
      average(*weight);
      session.run("update");
    }
  }

  std::optional<float> loss() override { return values.back(); }

private:
  uint32_t shareOf(uint32_t rows, uint32_t rank) const {
    return rows / team.size + (rank < rows % team.size);
  }

  uint32_t rowsBefore(uint32_t rows) const {
    return rows / team.size * team.rank + std::min<uint32_t>(team.rank, rows % team.size);
  }

  void writeShare(uint64_t step, uint32_t before, uint32_t count) {
    const Plan &plan = job.plan;
    std::vector<uint32_t> rows =
        rowsInOrder(plan, plan.epochAt(step), plan.cursorAt(step) + before, count);
    if (rows.size() != session.rows())
      session.setBatch(rows.size());
    for (const auto &[tensor, data, place] : job.data.items) {
      if (!hasRows(*tensor))
        continue;
      data.gather(rows, gathered);
      session.write(NNC_ROLE_INPUT, tensor->name, gathered);
    }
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
  const bool statisticsByRank;
  /// The gradients, and the changes of running statistics.
  Tensors summed;
  /// Their elements, and last the loss.
  std::vector<float> values;
  std::vector<std::byte> gathered;
};

} // namespace

std::unique_ptr<Steps> makeParallelSteps(const Job &job, const Team &team, bool statisticsByRank) {
  return std::make_unique<ParallelSteps>(job, team, statisticsByRank);
}

} // namespace nnc::runtime
