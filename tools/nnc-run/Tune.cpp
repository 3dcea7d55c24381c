// `nnc-run DIR tune`.
#include "runtime/core/Profiling.h"
#include "runtime/core/Tuning.h"
#include "runtime/system/Locks.h"
#include "tools/data/Files.h"
#include "tools/nnc-run/Outcome.h"
#include "tools/nnc-run/Weights.h"
#include "tools/nnc-run/Workload.h"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// A smaller gain may be noise, and the default has the better tested kernels.
constexpr double kLeastGain = 0.02;
constexpr int kFinalRounds = 3;

struct Trial {
  const Candidate *candidate;
  double microseconds = 0;
  /// Why it is out of the running.
  std::string problem;
};

struct Verdict {
  std::string entry;
  uint32_t batch;
  std::vector<Trial> trials;
  /// Null for the default.
  const Candidate *kept = nullptr;
  double defaultMicroseconds = 0;
  double microseconds = 0;
};

bool offers(const Candidate &candidate, const std::string &entry) {
  return std::ranges::count(candidate.entries, entry, &EntrySpec::name) != 0;
}

/// Sets the candidates for one entry against the default.
class Contest {
public:
  Contest(const Session &opened, const Options &options, const std::string &entry)
      : opened(opened), options(options), workload(opened, options, entry) {}

  Verdict run() {
    Verdict verdict{.entry = workload.entry, .batch = workload.batch};
    std::unique_ptr<Session> standard = start(kDefaultSchedule), leader;
    expected = outcomesOf(*standard);
    for (const Outcome &outcome : expected)
      if (std::string flaw = outcome.flaw(); !flaw.empty())
        fail(NNC_INVALID_ARGUMENT, "on random data ", flaw,
             ", so no candidate can be checked; --entry names another entry");
    verdict.defaultMicroseconds = verdict.microseconds = time(*standard);

    for (const Candidate &candidate : profiling::candidates(opened.model())) {
      if (!offers(candidate, workload.entry))
        continue;
      Trial &trial = verdict.trials.emplace_back(Trial{.candidate = &candidate});
      std::unique_ptr<Session> session = attempt(trial);
      // A GPU lowers its clock while the driver compiles, so only neighbouring times compare.
      if (session)
        trial.microseconds *= verdict.defaultMicroseconds / time(*standard);
      if (session && trial.microseconds < verdict.microseconds) {
        leader = std::move(session);
        verdict.kept = &candidate;
        verdict.microseconds = trial.microseconds;
      }
    }
    confirm(verdict, *standard, leader.get());
    return verdict;
  }

private:
  std::unique_ptr<Session> start(const std::string &schedule) {
    Options own = options;
    own.variant = opened.info().variant;
    own.schedule = schedule;
    // What a schedule forgets to write must not look right by chance.
    own.poison = true;
    auto session = std::make_unique<Session>(own, opened);
    loadGivenWeights(*session, own);
    workload.load(*session);
    return session;
  }

  /// On a batch that ends in a ragged tile, and then on the whole one.
  std::vector<Outcome> outcomesOf(Session &session) const {
    std::vector<Outcome> outcomes;
    if (uint32_t ragged = (workload.batch - workload.batch / 3 - 1) | 1; ragged < workload.batch)
      outcomes.emplace_back(session, workload.entry, ragged);
    outcomes.emplace_back(session, workload.entry, workload.batch);
    return outcomes;
  }

  double time(Session &session) const { return workload.time(session, kBrief).microseconds; }

  /// Null if the candidate fails.
  std::unique_ptr<Session> attempt(Trial &trial) {
    try {
      std::unique_ptr<Session> session = start(trial.candidate->name);
      std::vector<Outcome> outcomes = outcomesOf(*session);
      for (size_t i = 0; i < outcomes.size() && trial.problem.empty(); ++i)
        trial.problem = expected[i].mismatch(outcomes[i], opened.info().precision);
      if (trial.problem.empty()) {
        trial.microseconds = time(*session);
        return session;
      }
    } catch (const Error &error) {
      trial.problem = error.what();
    }
    std::cerr << "nnc-run: warning: candidate '" << trial.candidate->name << "' fails on '"
              << workload.entry << "': " << trial.problem << "\n";
    return nullptr;
  }

  /// The least of many times is likely to be a lucky one, so the leader runs again, in turns with
  /// the default. That also throws if a candidate has brought the device down.
  void confirm(Verdict &verdict, Session &standard, Session *leader) const {
    std::vector<double> ours, theirs;
    for (int round = 0; round < kFinalRounds; ++round) {
      theirs.push_back(time(standard));
      ours.push_back(leader ? time(*leader) : theirs.back());
    }
    std::ranges::sort(ours);
    std::ranges::sort(theirs);
    verdict.defaultMicroseconds = theirs[kFinalRounds / 2];
    verdict.microseconds = ours[kFinalRounds / 2];
    if (verdict.microseconds > (1 - kLeastGain) * verdict.defaultMicroseconds) {
      verdict.kept = nullptr;
      verdict.microseconds = verdict.defaultMicroseconds;
    }
  }

  const Session &opened;
  const Options &options;
  Workload workload;
  std::vector<Outcome> expected;
};

void keep(const Verdict &verdict, const Session &session, const fs::path &folder) {
  const nnc_device_info &device = session.device();
  // The tuners of two devices must not lose each other's choices.
  system::FolderLock lock(folder);
  std::vector<Choice> choices = readChoices(folder);
  std::erase_if(choices, [&](const Choice &old) {
    return old.device == device.name && old.units == device.units && old.entry == verdict.entry &&
           std::ranges::count(profiling::candidates(session.model()), old.id, &Candidate::id) != 0;
  });
  if (verdict.kept)
    choices.push_back({.device = device.name,
                       .units = device.units,
                       .entry = verdict.entry,
                       .id = verdict.kept->id});
  writeFile(folder / kTuningFile, choicesAsText(choices));
}

std::vector<std::string> entriesToTune(const Session &session, const Options &options) {
  const std::vector<Candidate> &candidates = profiling::candidates(session.model());
  if (candidates.empty())
    fail(NNC_INVALID_ARGUMENT, "variant '", session.info().variant,
         "' has no candidates; nnc --tune adds them");
  // Hosts train with either entry.
  bool training = options.entry == "train";
  if (!options.entry.empty() && !(training && session.hasEntry("fit")))
    return {session.entry(options.entry).name};
  std::vector<std::string> names;
  for (size_t i = 0; const nnc_entry_info *entry = nnc_model_entry(session.model(), i); ++i) {
    if (!isForUsers(*entry))
      continue;
    std::string name = entry->name;
    if (training ? name == "train" || name == "fit"
                 : std::ranges::any_of(candidates, [&](const Candidate &candidate) {
                     return offers(candidate, name);
                   }))
      names.push_back(name);
  }
  return names;
}

std::string nameOf(const Candidate *kept) { return kept ? kept->name : kDefaultSchedule; }

void print(const Verdict &verdict) {
  std::cout << std::fixed << std::setprecision(2) << "\n"
            << verdict.entry << ", " << verdict.batch << " rows: keeps " << nameOf(verdict.kept)
            << ", " << verdict.microseconds << " us";
  if (verdict.kept)
    std::cout << " against " << verdict.defaultMicroseconds << " for the default";
  std::cout << "\n";
  for (const Trial &trial : verdict.trials) {
    if (trial.problem.empty())
      std::cout << std::setw(12) << trial.microseconds << " us  " << trial.candidate->name << "\n";
    else
      std::cout << std::setw(15) << "failed" << "  " << trial.candidate->name << "\n";
  }
  std::cout.flush();
}

json toJson(const Verdict &verdict) {
  json candidates = json::object();
  for (const Trial &trial : verdict.trials)
    candidates[trial.candidate->name] = trial.problem.empty()
                                            ? json{{"us_per_step", trial.microseconds}}
                                            : json{{"error", trial.problem}};
  return {{"batch", verdict.batch},
          {"schedule", nameOf(verdict.kept)},
          {"us_per_step", verdict.microseconds},
          {"default_us_per_step", verdict.defaultMicroseconds},
          {"candidates", candidates}};
}

} // namespace

void tune(const Options &given) {
  Options options = given;
  options.schedule = kDefaultSchedule;
  Session session(options);
  options.weights = loadWeightsToTime(session, options);
  std::vector<std::string> entries;
  // The variant to tune is the one whose kernels the driver takes.
  for (std::string variant; variant != session.info().variant;) {
    variant = session.info().variant;
    entries = entriesToTune(session, options);
    for (const std::string &entry : entries)
      session.load(entry);
  }
  fs::path folder = options.bundle.empty() ? "." : options.bundle;
  checkWritable(folder / kTuningFile);

  json report = deviceFields(session);
  if (!options.json)
    std::cout << describeDevice(session) << "\n";
  for (const std::string &entry : entries) {
    Verdict verdict = within(entry, [&] { return Contest(session, options, entry).run(); });
    keep(verdict, session, folder);
    report["entries"][entry] = toJson(verdict);
    if (!options.json)
      print(verdict);
  }
  if (options.json)
    printJson(report);
}

} // namespace nnc::runtime
