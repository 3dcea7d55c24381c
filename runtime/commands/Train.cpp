// `nnc-run DIR train` and `nnc-run DIR eval`.
#include "runtime/commands/Inputs.h"
#include "runtime/commands/Report.h"
#include "runtime/data/Files.h"

#include <algorithm>
#include <iomanip>
#include <iostream>

namespace nnc::runtime {
namespace {

constexpr uint32_t kMostSkippedInARow = 100;
/// The host looks at the device about this often, which costs it a thousandth of its time or less.
constexpr double kSecondsBetweenChecks = 0.1;
constexpr double kSecondsBetweenLines = 1;
/// The device memory that a batch of `eval` may take.
constexpr uint64_t kEvalBytes = uint64_t{2} << 30;

/// The mean of each batch's results, weighted by its rows.
Scores scoreInBatches(Session &session, const Inputs &inputs, uint32_t batch) {
  Tensors outputs = session.writtenBy("eval");
  std::erase_if(outputs, [](const nnc_tensor_info *tensor) {
    return tensor->role != NNC_ROLE_OUTPUT || hasRows(*tensor);
  });
  Stopwatch clock;
  Scores scores;
  session.resize(batch);
  uint32_t rows = inputs.rows.value_or(batch);
  for (uint32_t first = 0; first < rows; first += batch, ++scores.steps) {
    uint32_t count = std::min(batch, rows - first);
    session.setBatch(count);
    inputs.writeRows(session, first, count);
    session.run("eval");
    for (const auto &[name, array] : session.read(outputs)) {
      Array &mean =
          scores.values.try_emplace(name, Array::zeros(Type::f64, array.shape)).first->second;
      for (size_t i = 0; i < mean.size(); ++i)
        mean.set(i, mean.get(i) + array.get(i) * count / rows);
    }
  }
  scores.seconds = clock.seconds();
  return scores;
}

/// In one batch where memory allows, because a metric such as PSNR is not a mean over rows.
Scores score(Session &session, const Inputs &inputs, std::optional<uint32_t> mostRows) {
  const nnc_model_info &info = session.info();
  uint32_t rows = inputs.rows.value_or(mostRows.value_or(1));
  uint64_t affordable =
      std::max<uint64_t>(kEvalBytes / std::max<uint64_t>(info.bytes_per_row, 1), 1);
  uint32_t batch = std::min<uint64_t>({rows, mostRows ? *mostRows : affordable, info.batch_limit});
  while (true) {
    try {
      Scores scores = scoreInBatches(session, inputs, batch);
      if (scores.steps > 1 && !mostRows)
        std::cerr << "the loss and metrics are means over " << scores.steps << " batches\n";
      return scores;
    } catch (const Error &error) {
      if (error.code != NNC_OUT_OF_MEMORY || batch == 1)
        throw;
      batch = (batch + 1) / 2;
    }
  }
}

uint64_t countSteps(const Options &options, const TrainSettings &settings, uint64_t stepsInEpoch) {
  bool given = options.steps || options.epochs;
  std::optional<uint64_t> steps = given ? options.steps : settings.steps;
  if (std::optional<uint64_t> epochs = given ? options.epochs : settings.epochs; epochs && !steps)
    steps = *epochs * stepsInEpoch;
  if (!steps)
    fail(NNC_INVALID_ARGUMENT,
         "the model does not say how long to train; give --steps or --epochs");
  if (*steps > INT32_MAX)
    fail(NNC_INVALID_ARGUMENT, *steps, " steps are more than the ", INT32_MAX, " that are counted");
  return *steps;
}

/// The loss of the last batch, by name, if `fit` has run.
NamedArrays lastLoss(Session &session) {
  Tensors outputs = session.writtenBy("fit");
  std::erase_if(outputs, [](const nnc_tensor_info *tensor) {
    return tensor->role != NNC_ROLE_OUTPUT || tensor->name != std::string_view("loss");
  });
  return session.read(outputs);
}

void printProgress(Session &session, uint64_t step, uint64_t steps, double seconds) {
  std::ostringstream line;
  line << "step " << step << "/" << steps;
  for (const auto &[name, loss] : lastLoss(session))
    if (loss.size() == 1)
      line << "  loss " << std::setprecision(4) << loss.get(0);
  line << "  " << std::fixed << std::setprecision(2) << seconds << " s\n";
  std::cerr << line.str();
}

/// Runs `fit` in ever longer stretches, between which it looks for skipped steps.
void fit(Session &session, uint64_t steps) {
  Stopwatch clock;
  double lastLine = 0;
  uint32_t skipped = 0, inARow = 0;
  for (uint64_t step = 0, stretch = 1; step < steps;) {
    // Once steps are being skipped, stop just where they could make too many in a row.
    uint64_t safe = skipped ? kMostSkippedInARow - inARow : steps;
    uint64_t count = std::min({stretch, steps - step, safe});
    Stopwatch lap;
    session.run("fit", count);
    session.wait();
    step += count;
    if (count == stretch && lap.seconds() < kSecondsBetweenChecks)
      stretch *= 2;

    skipped = session.control("skipped");
    inARow = skipped ? session.control("skipped_in_a_row") : 0;
    if (inARow >= kMostSkippedInARow)
      fail(NNC_INVALID_ARGUMENT, "stopped at step ", step,
           ": the gradient was not finite in the last ", inARow,
           " steps; look for NaNs in the data, or lower the learning rate");
    if (step == steps || clock.seconds() - lastLine >= kSecondsBetweenLines) {
      lastLine = clock.seconds();
      printProgress(session, step, steps, lastLine);
    }
  }
  if (skipped)
    std::cerr << "nnc-run: warning: " << skipped << " of " << steps
              << " steps were skipped, because their gradient was not finite\n";
}

void checkDestination(const std::string &path) {
  if (extensionOf(path) == ".png")
    fail(NNC_INVALID_ARGUMENT, "this command saves a safetensors file, not a picture");
  if (!path.empty())
    checkWritable(path);
}

std::string splitToScore(const Session &session) {
  return session.sources("test").empty() ? "train" : "test";
}

} // namespace

void train(const Options &options) {
  checkDestination(options.save);
  Session session(options);
  Inputs data = gatherInputs(session, "fit", options.inputs, "train");
  // Read now, so that a bad file does not cost a whole run.
  std::optional<Inputs> test;
  if (std::string split = splitToScore(session); session.hasEntry("eval"))
    test = gatherInputs(session, "eval",
                        split == "test" ? std::span<const std::string>() : options.inputs, split);

  std::optional<uint32_t> wanted = options.batch ? options.batch : session.settings.batch;
  uint32_t rows = data.rows.value_or(wanted.value_or(1));
  uint32_t batch = std::min(wanted.value_or(rows), rows);
  uint64_t steps = countSteps(options, session.settings, (uint64_t{rows} + batch - 1) / batch);
  session.resize(batch);
  check(
      nnc_model_set_dataset(session.model(), rows, session.settings.shuffle && !options.noShuffle));
  data.writeAll(session);

  std::cerr << "training on " << describeDevice(session) << ": " << rows << " rows, in batches of "
            << batch << "\n";
  Stopwatch clock;
  fit(session, steps);
  double seconds = clock.seconds();
  if (!options.save.empty())
    writeSafetensors(options.save, session.read(session.tensors(NNC_ROLE_PARAMETER)));

  Scores scores{.steps = steps, .skipped = session.control("skipped"), .seconds = seconds};
  if (test)
    scores.values = score(session, *test, test->rows ? std::nullopt : wanted).values;
  else if (steps != 0)
    scores.values = lastLoss(session);
  printScores(session, scores, options.json);
}

void evaluate(const Options &options) {
  checkDestination(options.save);
  Session session(options);
  std::string split = options.split;
  if (split.empty() && options.inputs.empty())
    split = splitToScore(session);
  Scores scores =
      score(session, gatherInputs(session, "eval", options.inputs, split), options.batch);
  if (!options.save.empty()) {
    NamedArrays values;
    for (const auto &[name, value] : scores.values)
      values[name] = convert(value, Type::f32);
    writeSafetensors(options.save, values);
  }
  printScores(session, scores, options.json);
}

} // namespace nnc::runtime
