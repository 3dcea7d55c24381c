#include "tools/nnc-run/training/Progress.h"

#include "runtime/system/Process.h"

#include <cmath>
#include <iomanip>
#include <iostream>
#include <utility>

namespace nnc::runtime {
namespace {

constexpr double kSecondsBetweenBars = 0.1;
/// The speed is that of the last 10 to 20 seconds.
constexpr double kSecondsOfSpeed = 10;
constexpr size_t kNarrowestBar = 12, kWidestBar = 32;
constexpr const char *kGap = "  ";
constexpr const char *kEraseRest = "\x1b[K";

/// Without the last, where some terminals wrap.
size_t usableColumns() {
  size_t columns = system::terminalColumns();
  return (columns ? columns : 80) - 1;
}

std::string withoutControls(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text;
}

std::string speedText(double stepsPerSecond) {
  if (stepsPerSecond < 1)
    return roundedText(1 / stepsPerSecond) + " s/step";
  if (stepsPerSecond < 1e4)
    return roundedText(stepsPerSecond) + " steps/s";
  return concat(std::llround(stepsPerSecond / 1000), "k steps/s");
}

std::string clockText(double seconds) {
  int64_t whole = std::llround(seconds);
  std::ostringstream text;
  text << std::setfill('0');
  if (whole >= 3600)
    text << whole / 3600 << ":" << std::setw(2);
  text << whole / 60 % 60 << ":" << std::setw(2) << whole % 60;
  return text.str();
}

template <typename Parts>
std::string joinParts(const Parts &parts) {
  std::string line;
  for (const auto &part : parts)
    line += (line.empty() ? "" : kGap) + part.text;
  return line;
}

} // namespace

std::string durationText(double seconds) {
  return seconds < 60 ? concat(std::fixed, std::setprecision(2), seconds, " s")
                      : clockText(seconds);
}

Progress::Progress(const Plan &plan, uint64_t firstStep)
    : plan(plan), firstStep(firstStep), onTerminal(system::errorsGoToTerminal()),
      earlier(0, firstStep), later(earlier) {}

/// Lines come each second at first, and each minute in the end.
bool Progress::isDue() const {
  double now = clock.seconds();
  return now - lastShown >= (onTerminal ? kSecondsBetweenBars : std::clamp(now / 20, 1.0, 60.0));
}

double Progress::stepsPerSecond(const Status &status) {
  double now = status.secondsOfSteps;
  uint64_t step = status.step;
  if (now - later.first >= kSecondsOfSpeed)
    earlier = std::exchange(later, {now, step});
  return step > earlier.second ? static_cast<double>(step - earlier.second) / (now - earlier.first)
                               : 0;
}

std::vector<Progress::Part> Progress::partsOf(const Status &status) {
  uint64_t epoch = (status.step + plan.stepsInEpoch() - 1) / plan.stepsInEpoch();
  std::vector<Part> parts{{concat("step ", status.step, "/", plan.steps), 2}};
  if (plan.stepsInEpoch() > 1)
    parts.push_back({concat("epoch ", epoch, "/", plan.epochs()), 0});
  if (status.loss)
    parts.push_back({"loss " + roundedText(*status.loss), 5});
  // The first score is a loss again, and the second is the model's first metric.
  for (size_t i = 0; const auto &[name, value] : status.scores)
    parts.push_back({withoutControls(name) + " " + roundedText(value), i++ == 1 ? 3 : 1});
  double speed = stepsPerSecond(status);
  if (speed > 0)
    parts.push_back({speedText(speed), 4});
  if (status.isLast) {
    parts.push_back({"in " + durationText(clock.seconds()), 6});
  } else if (speed > 0) {
    double besideStep =
        (clock.seconds() - status.secondsOfSteps) / static_cast<double>(status.step - firstStep);
    double left = static_cast<double>(plan.steps - status.step) * (1 / speed + besideStep);
    parts.push_back({clockText(left) + " left", 6});
  }
  return parts;
}

void Progress::show(const Status &status) {
  if (!onTerminal)
    return print(status);
  std::vector<Part> parts = partsOf(status);
  parts.insert(parts.begin(), {concat(std::setw(2), 100 * status.step / plan.steps, "%"), 7});
  size_t columns = usableColumns();
  while (parts.size() > 1 && kNarrowestBar + 1 + joinParts(parts).size() > columns)
    parts.erase(std::ranges::min_element(parts, {}, &Part::importance));

  std::string line = joinParts(parts);
  if (size_t room = columns - std::min(columns, line.size() + 1); room >= kNarrowestBar) {
    // In steps of ten, so that the bar keeps its length while the numbers change theirs.
    size_t cells = (std::min(room, kWidestBar) - 2) / 10 * 10;
    size_t done = cells * status.step / plan.steps;
    line = concat("[", std::string(done, '#'), std::string(cells - done, '.'), "] ", line);
  }
  std::cerr << "\r" + line.substr(0, columns) + kEraseRest;
  barIsDrawn = true;
  lastShown = clock.seconds();
}

void Progress::print(const Status &status) {
  say(joinParts(partsOf(status)));
  if (!onTerminal)
    lastShown = clock.seconds();
}

void Progress::say(const std::string &line) {
  eraseBar();
  std::cerr << line + "\n";
}

void Progress::eraseBar() {
  if (std::exchange(barIsDrawn, false))
    std::cerr << concat("\r", kEraseRest);
}

} // namespace nnc::runtime
