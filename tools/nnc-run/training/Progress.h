// Shows on standard error how far a run is: as a bar on a terminal, and otherwise as plain lines.
#pragma once

#include "tools/nnc-run/Session.h"
#include "tools/nnc-run/training/History.h"

namespace nnc::runtime {

class Progress {
public:
  struct Status {
    uint64_t step;
    /// Without the time for scores and files.
    double secondsOfSteps;
    bool isLast;
    std::optional<float> loss;
    /// The latest, in the order in which to show them.
    std::vector<std::pair<std::string, float>> scores;
  };

  Progress(const Plan &plan, uint64_t firstStep);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress() { eraseBar(); }

  /// Whether it is time for `show`.
  bool isDue() const;
  void show(const Status &status);
  /// A line that stays, also on a terminal.
  void print(const Status &status);
  void say(const std::string &line);

private:
  /// Of a line. Where the terminal is too narrow, the least important are left out.
  struct Part {
    std::string text;
    int importance;
  };

  std::vector<Part> partsOf(const Status &status);
  double stepsPerSecond(const Status &status);
  void eraseBar();

  const Plan plan;
  const uint64_t firstStep;
  const bool onTerminal;
  const Stopwatch clock;
  double lastShown = 0;
  bool barIsDrawn = false;
  /// Two moments of the run, as (seconds of steps, step). The speed is measured from the earlier.
  std::pair<double, uint64_t> earlier, later;
};

/// Such as "0.25 s", "4:07" or "1:04:07".
std::string durationText(double seconds);

} // namespace nnc::runtime
