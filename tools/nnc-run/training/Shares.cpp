#include "tools/nnc-run/training/Shares.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace nnc::runtime {
namespace {

/// Between two fractions that are equal but for rounding.
constexpr float kTolerance = 1e-6;

float fractionOf(uint32_t rows, const Team &team) {
  auto sum = static_cast<float>(rows);
  team.sum({&sum, 1});
  return rows == 0 ? 0 : static_cast<float>(rows) / sum;
}

} // namespace

void checkCanShare(const Session &session, const Team &team, bool statisticsByRank) {
  if (!session.hasEntry("grad") || !session.hasEntry("update"))
    fail(NNC_INVALID_ARGUMENT, "--mpi needs a bundle with the entries 'fit', 'grad' and 'update'");
  const TrainSettings::Ranks &ranks = session.settings.ranks;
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

std::optional<float> weighShare(Session &session, const Team &team, uint32_t rows, bool byRank) {
  std::vector<std::string> names =
      session.settings.ranks.weights.value_or(std::vector<std::string>());
  std::vector<float> own;
  own.reserve(names.size());
  for (const std::string &name : names)
    own.push_back(rows == 0        ? 0
                  : name == "rows" ? static_cast<float>(rows)
                  : name == "one"  ? 1
                                   : std::bit_cast<float>(session.control(name)));
  std::vector<float> sums = own;
  team.sum(sums);

  // A term with nothing to count, as in a batch of padding, is the same at any weight.
  std::vector<float> factors;
  for (size_t i = 0; i < names.size(); ++i)
    if (sums[i] != 0)
      factors.push_back(names[i] == "one" ? own[i] : own[i] / sums[i]);
  if (factors.empty())
    return fractionOf(rows, team);
  auto [least, most] = std::ranges::minmax(factors);
  if (!team.any(most - least > kTolerance * std::abs(most)))
    return factors.front();
  // A share of only padding has no mean.
  return byRank ? std::optional(fractionOf(least == 0 ? 0 : rows, team)) : std::nullopt;
}

} // namespace nnc::runtime
