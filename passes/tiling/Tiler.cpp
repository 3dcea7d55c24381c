#include "passes/tiling/Tiler.h"

#include "passes/plan/Cost.h"
#include "passes/tiling/Estimate.h"
#include "passes/tiling/LaunchTiler.h"
#include "passes/tiling/Moves.h"
#include "passes/tiling/Schedule.h"
#include "passes/tiling/Threads.h"

#include "llvm/ADT/MapVector.h"

#include <random>

namespace nnc::fusion {
namespace {

/// An estimate must fall by this factor to count, as a smaller change is within the model's error.
constexpr double kGain = 0.97;

/// A launch with tilings of its own, since its groups hold only those that are being tried.
struct Choice {
  Launch launch;
  SmallVector<Tiling> tilings;
  double nanoseconds = std::numeric_limits<double>::infinity();

  void apply() const {
    for (auto [group, tiling] : llvm::zip_equal(launch.groups, tilings))
      group->tiling = tiling;
  }
};

class Search {
public:
  Search(const Tiler &tiler, const Plan &plan, ArrayRef<Group *> groups)
      : tiler(tiler), setting(tiler.setting), plan(plan), groups(groups),
        bytes(double(
            costOf({llvm::to_vector(groups)}, plan, setting.batch).bytes.at(setting.batch))) {
    // Groups of a kind move together, as one alone would only lower the occupancy of all.
    for (Group *group : groups)
      if (ArrayRef<Move> moves = movesFor(*group); !moves.empty())
        kinds[moves.data()].push_back(group);
  }

  /// Infinitely slow if the groups do not fit. The rules choose the threads if they are 0.
  Choice followRules(int64_t threads = 0);
  Choice findBest();
  Choice sample(std::mt19937 &random);

private:
  Choice priceAsSplit();
  Choice price();
  std::optional<Choice> move(const Choice &from, const Move &move, ArrayRef<Group *> moving);
  Choice descend(Choice start);
  SmallVector<int64_t> threadsToTry() const;

  const Tiler &tiler;
  const Setting &setting;
  const Plan &plan;
  ArrayRef<Group *> groups;
  double bytes;
  llvm::MapVector<const Move *, SmallVector<Group *>> kinds;
  std::optional<LaunchTiler> current;
};

Choice Search::priceAsSplit() {
  Choice choice{{llvm::to_vector(groups), true},
                llvm::map_to_vector(groups, [](Group *group) { return group->tiling; })};
  scheduleLaunch(choice.launch, setting);
  choice.launch.estimate = estimate(choice.launch, current->measureAll(), bytes, setting);
  choice.nanoseconds =
      choice.launch.estimate->nanoseconds + nanosecondsForPartials(choice.launch, setting);
  return choice;
}

// More splits balance the workgroups, and fewer leave fewer partial sums.
Choice Search::price() {
  Choice best = priceAsSplit();
  if (llvm::none_of(groups, [](Group *group) { return group->kind == Group::SplitK; }))
    return best;
  for (double waves : {0.5, 2.0, 3.0, 5.0}) {
    current->splitSums(waves);
    if (Choice other = priceAsSplit(); other.nanoseconds < kGain * best.nanoseconds)
      best = other;
  }
  return best;
}

Choice Search::followRules(int64_t threads) {
  const Group *tooLarge = current.emplace(tiler, plan, groups, true, threads).followRules();
  if (tooLarge && prefersLateCopies(*tooLarge, setting))
    tooLarge = current.emplace(tiler, plan, groups, false, threads).followRules();
  return tooLarge ? Choice() : price();
}

std::optional<Choice> Search::move(const Choice &from, const Move &move, ArrayRef<Group *> moving) {
  from.apply();
  bool moved = false;
  for (Group *group : moving) {
    std::optional<Tiling> next =
        movesFor(*group).empty() ? std::nullopt : afterMove(move, *group, setting.device);
    group->tiling = next.value_or(group->tiling);
    moved |= next.has_value();
  }
  return moved && current->settle() ? std::optional(price()) : std::nullopt;
}

// Takes the best move, for as long as one gains.
Choice Search::descend(Choice start) {
  while (!start.tilings.empty()) {
    Choice best = start;
    for (ArrayRef<Group *> moving : llvm::make_second_range(kinds)) {
      start.apply();
      for (const Move &each : movesFor(*moving.front()))
        if (std::optional<Choice> next = move(start, each, moving);
            next && next->nanoseconds < best.nanoseconds)
          best = *next;
    }
    if (best.nanoseconds > kGain * start.nanoseconds)
      break;
    start = best;
  }
  return start;
}

SmallVector<int64_t> Search::threadsToTry() const {
  SmallVector<int64_t> counts;
  if (llvm::any_of(groups, std::mem_fn(&Group::multiplies)))
    for (int64_t threads : {kMatmulThreads, 2 * kMatmulThreads, 4 * kMatmulThreads})
      if (threads <= setting.device.threads)
        counts.push_back(threads);
  return counts;
}

Choice Search::findBest() {
  // What little a short launch could gain is not worth the compiler's time.
  constexpr double kShortLaunch = 3;
  Choice best = followRules();
  if (best.tilings.empty())
    best = followRules(2 * kMatmulThreads);
  // The model was calibrated with neither other slices nor a graphics queue's late copies.
  if (best.tilings.empty() ||
      best.nanoseconds < kShortLaunch * double(setting.device.launchNanoseconds) ||
      llvm::any_of(groups, std::mem_fn(&Group::holdsTable)) ||
      llvm::any_of(best.tilings, std::mem_fn(&Tiling::lateCopyRows)))
    return best;
  best = descend(best);
  int64_t chosen = best.tilings.front().threads;
  for (int64_t threads : threadsToTry()) {
    if (threads == chosen || threads > 2 * best.tilings.front().threads)
      continue;
    if (Choice other = descend(followRules(threads)); other.nanoseconds < kGain * best.nanoseconds)
      best = other;
  }
  return best;
}

// A short random walk, which leans to the tilings that a search would take.
Choice Search::sample(std::mt19937 &random) {
  constexpr int kSteps = 6;
  constexpr double kTolerable = 1.3;
  SmallVector<int64_t> counts = threadsToTry();
  if (llvm::any_of(groups, std::mem_fn(&Group::holdsTable)))
    return followRules();
  Choice choice = followRules(counts.empty() ? 0 : counts[random() % 9 / 4 % counts.size()]);
  for (int64_t threads : {int64_t{0}, 2 * kMatmulThreads})
    if (choice.tilings.empty())
      choice = followRules(threads);
  for (int step = 0; step < kSteps && !kinds.empty() && !choice.tilings.empty(); ++step) {
    ArrayRef<Group *> moving = (kinds.begin() + random() % kinds.size())->second;
    choice.apply();
    ArrayRef<Move> moves = movesFor(*moving.front());
    std::optional<Choice> next =
        moves.empty() ? std::nullopt : move(choice, moves[random() % moves.size()], moving);
    if (next && next->nanoseconds < kTolerable * choice.nanoseconds)
      choice = *next;
  }
  return choice;
}

/// A launch's groups in two parts that want different kernels, or in none: the gradients of weights
/// and other work on rows, or the optimizer's small and large tensors.
SmallVector<SmallVector<Group *>> partsOf(const Launch &launch, const Device &device) {
  bool multiplies = llvm::any_of(launch.groups, std::mem_fn(&Group::multiplies));
  SmallVector<SmallVector<Group *>> parts(2);
  for (Group *group : launch.groups) {
    bool isLarge = group->rows == Rows{} && group->width > device.multiprocessors * device.threads;
    parts[multiplies ? group->kind == Group::SplitK : isLarge].push_back(group);
  }
  auto hasWork = [&](Group *group) {
    return !multiplies || group->multiplies() || group->rows.batched;
  };
  if (parts.back().empty() || llvm::none_of(parts.front(), hasWork))
    parts.clear();
  return parts;
}

double timeOf(ArrayRef<Choice> choices) {
  return llvm::sum_of(llvm::map_range(choices, std::mem_fn(&Choice::nanoseconds)), 0.0);
}

// Groups that share a kernel share its threads and its occupancy, which may cost more than a
// launch.
std::vector<Choice> choose(const Tiler &tiler, const Plan &plan, const Launch &launch) {
  int64_t sample = tiler.setting.tilingSample.value_or(0);
  std::seed_seq seeds{sample, int64_t(&launch - plan.launches().data())};
  std::mt19937 random(seeds);
  auto tile = [&](ArrayRef<Group *> groups) {
    Search search(tiler, plan, groups);
    bool keepsRules = !tiler.option.name.empty() || !plan.batch();
    return keepsRules ? search.followRules() : sample ? search.sample(random) : search.findBest();
  };
  std::vector<Choice> whole{tile(launch.groups)};
  if (!tiler.option.name.empty())
    return whole;
  SmallVector<SmallVector<Group *>> parts = partsOf(launch, tiler.setting.device);
  std::vector<Choice> apart;
  std::ranges::transform(parts, std::back_inserter(apart), tile);
  if (apart.empty() || !std::isfinite(timeOf(apart)))
    return whole;
  bool splits = sample ? sample % 4 != 0 : timeOf(apart) < kGain * timeOf(whole);
  return splits || whole.front().tilings.empty() ? apart : whole;
}

} // namespace

const Group *Tiler::tile(const Plan &plan, Launch &launch) const {
  if (!launch.isTiled) {
    const Group *tooLarge = LaunchTiler(*this, plan, launch.groups, true).followRules();
    if (tooLarge && prefersLateCopies(*tooLarge, setting))
      tooLarge = LaunchTiler(*this, plan, launch.groups, false).followRules();
    // Twice the accumulators need twice the threads.
    if (tooLarge && option.accumulators(1) > 1)
      tooLarge = LaunchTiler(*this, plan, launch.groups, true, 2 * kMatmulThreads).followRules();
    if (tooLarge)
      return tooLarge;
  }
  launch.isTiled = true;
  scheduleLaunch(launch, setting);
  return nullptr;
}

const Group *Tiler::tileAll(Plan &plan) const {
  std::vector<Launch> launches;
  for (Launch &launch : plan.launches()) {
    std::vector<Choice> choices;
    if (setting.device.hasRates() && !launch.isTiled)
      choices = choose(*this, plan, launch);
    if (choices.empty() || choices.front().tilings.empty()) {
      if (const Group *tooLarge = tile(plan, launch))
        return tooLarge;
      launches.push_back(launch);
      continue;
    }
    for (const Choice &choice : choices) {
      choice.apply();
      launches.push_back(choice.launch);
    }
  }
  plan.setLaunches(std::move(launches));
  return nullptr;
}

} // namespace nnc::fusion
