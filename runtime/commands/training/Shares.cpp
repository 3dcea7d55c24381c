#include "runtime/commands/training/Shares.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace nnc::runtime {
namespace {

/// Between two fractions that are equal but for rounding.
constexpr float kTolerance = 1e-6;

} // namespace

void checkCanShare(const Session &session, const Team &team, bool statisticsByRank) {
  if (!session.hasEntry("grad") || !session.hasEntry("update"))
    fail(NNC_INVALID_ARGUMENT, "--mpi needs a bundle with the entries 'fit', 'grad' and 'update'");
  const RankSettings &ranks = session.settings.ranks;
  if (ranks.weights || statisticsByRank || team.size == 1)
    return;
  if (!ranks.coupledAt)
    fail(NNC_INVALID_ARGUMENT, "the bundle does not say whether ranks can share a batch; compile ",
         "it again, or give --statistics-by-rank");
  fail(NNC_INVALID_ARGUMENT, session.modelFile(), ":", *ranks.coupledAt,
       ": here the rows of a batch depend on each other, so --mpi would not give one process's ",
       "result; train in one process, or let each rank see only its own rows with ",
       "--statistics-by-rank");
}

std::optional<float> weighShare(Session &session, const Team &team, uint32_t rows) {
  const std::optional<std::vector<std::string>> &names = session.settings.ranks.weights;
  if (!names)
    return std::nullopt;
  std::vector<float> own;
  for (const std::string &name : *names)
    own.push_back(rows == 0        ? 0
                  : name == "rows" ? static_cast<float>(rows)
                  : name == "one"  ? 1
                                   : std::bit_cast<float>(session.control(name)));
  own.push_back(static_cast<float>(rows));
  std::vector<float> sums = own;
  team.sum(sums);

  // A term with nothing to count, as in a batch of padding, is the same at any weight.
  std::vector<float> factors;
  for (size_t i = 0; i < names->size(); ++i)
    if (sums[i] != 0)
      factors.push_back((*names)[i] == "one" ? own[i] : own[i] / sums[i]);
  if (factors.empty())
    return own.back() / sums.back();
  auto [least, most] = std::ranges::minmax(factors);
  if (team.any(most - least > kTolerance * std::abs(most)))
    return std::nullopt;
  return factors.front();
}

} // namespace nnc::runtime
