#include "tools/nnc-run/training/Page.h"

#include "runtime/core/Error.h"

#include <cmath>
#include <iomanip>
#include <ranges>
#include <span>
#include <yaml-cpp/binary.h>

namespace nnc::runtime {
namespace {

constexpr const char *kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<style>
:root { color-scheme: light dark; --faint: #5d6670; --rule: #dfe3e7; --batch: #c2762b; --score: #1f66c1 }
@media (prefers-color-scheme: dark) { :root { --faint: #a0a8b0; --rule: #363b41; --batch: #e0a060; --score: #74b0ff } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1, h2, dd, figure { margin: 0 }
h2 { font-size: 1.1rem }
dl { display: flex; flex-wrap: wrap; gap: .5rem 2rem; margin: 1.5rem 0 }
dt, text { color: var(--faint); fill: var(--faint); font-size: 13px }
main { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)); gap: 2rem }
figcaption span { margin-right: 1.5rem; font-size: 14px }
line { stroke: var(--rule) }
path { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; stroke-linecap: round }
circle { fill: currentColor }
.batch { color: var(--batch) }
.batch path { stroke-width: 1 }
.score { color: var(--score) }
details, section { margin-top: 2rem; overflow-x: auto }
img { display: block; width: 100%; max-height: 32rem; object-fit: contain; object-position: left; image-rendering: pixelated }
section td, section th { padding: .2rem .6rem; overflow-wrap: normal }
.right { color: var(--score); font-weight: bold }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: .2rem 1rem; text-align: right; border-bottom: 1px solid var(--rule) }
</style>
)";

// A chart, and the edges of the plot within it.
constexpr int kWidth = 520, kHeight = 310;
constexpr double kLeft = 64, kRight = 496, kTop = 12, kBottom = 266;
constexpr size_t kMostPoints = 1000, kMostDots = 50, kMostClasses = 40;

std::string escape(const std::string &text) {
  std::string escaped;
  for (char letter : text)
    escaped += std::string_view("&<>\"'").find(letter) == std::string_view::npos
                   ? std::string(1, letter)
                   : concat("&#", int{letter}, ";");
  return escaped;
}

/// Evenly spaced, with the last.
template <typename T>
std::vector<T> thin(const std::vector<T> &items) {
  std::vector<T> kept;
  size_t stride = items.size() / kMostPoints + 1;
  for (size_t i = (items.size() + stride - 1) % stride; i < items.size(); i += stride)
    kept.push_back(items[i]);
  return kept;
}

struct Curve {
  std::string label;
  const char *style;
  /// Steps and values.
  std::vector<std::pair<double, double>> points;
};

Curve lossCurve(const History &history) {
  Curve curve{.label = "batch loss", .style = "batch"};
  for (const Record &record : history)
    curve.points.emplace_back(record.step, record.loss);
  return curve;
}

Curve scoreCurve(const History &history, const std::string &name) {
  Curve curve{.label = name, .style = "score"};
  for (const Record &record : history)
    if (auto score = record.scores.find(name); score != record.scores.end())
      curve.points.emplace_back(record.step, score->second);
  return curve;
}

/// From one round number to another. It is logarithmic where the values span decades.
class Axis {
public:
  static Axis ofValues(double least, double most) {
    if (least > 0 && most > 100 * least)
      return {std::log10(least), std::log10(most), 1, true};
    // Equal values still need some room, and labels have four digits.
    double room = least == 0 && most == 0 ? 1 : std::max(std::abs(least), std::abs(most)) / 200;
    return most - least < room ? Axis(least - room, most + room, 0, false)
                               : Axis(least, most, 0, false);
  }
  static Axis ofSteps(double last) { return {0, last, 1, false}; }

  /// From 0 to 1.
  double place(double value) const {
    return ((logarithmic ? std::log10(value) : value) / unit - first) / (last - first);
  }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; i <= last - first; ++i)
      values.push_back(logarithmic ? std::pow(10, (first + i) * unit) : (first + i) * unit);
    return values;
  }

private:
  Axis(double least, double most, double leastUnit, bool logarithmic) : logarithmic(logarithmic) {
    double rough = std::max((most - least) / 6, leastUnit);
    double power = std::pow(10, std::floor(std::log10(rough))), digits = rough / power;
    unit = power * (digits > 5 ? 10 : digits > 2 ? 5 : digits > 1 ? 2 : 1);
    first = std::floor(least / unit);
    last = std::max(std::ceil(most / unit), first + 1);
  }

  bool logarithmic;
  /// `first` and `last` count units.
  double unit, first, last;
};

class Chart {
public:
  Chart(std::ostream &out, Axis steps, Axis values) : out(out), steps(steps), values(values) {}

  void drawGrid() {
    for (double value : values.ticks()) {
      out << "<line x1='" << kLeft << "' x2='" << kRight << "' y1='" << y(value) << "' y2='"
          << y(value) << "'/>";
      label(kLeft - 8, y(value) + 4, "end", roundedText(value));
    }
    for (double step : steps.ticks())
      label(x(step), kBottom + 20, "middle",
            step >= 1e6 ? roundedText(step / 1e6) + "M" : std::to_string(std::llround(step)));
    label((kLeft + kRight) / 2, kBottom + 39, "middle", "step");
  }

  /// A value that is not finite leaves a gap.
  void draw(const Curve &curve) {
    auto points = thin(curve.points);
    out << "<g class='" << curve.style << "'><path d='";
    for (bool joined = false; auto [step, value] : points) {
      if (std::isfinite(value))
        out << (joined ? "L" : "M") << x(step) << " " << y(value) << (joined ? "" : "h0");
      joined = std::isfinite(value);
    }
    out << "'/>";
    for (auto [step, value] : points)
      if (points.size() <= kMostDots && std::isfinite(value))
        out << "<circle r='3' cx='" << x(step) << "' cy='" << y(value) << "'><title>step "
            << std::llround(step) << ": " << roundedText(value) << "</title></circle>";
    out << "</g>\n";
  }

private:
  double x(double step) const { return std::lerp(kLeft, kRight, steps.place(step)); }
  double y(double value) const { return std::lerp(kBottom, kTop, values.place(value)); }

  void label(double atX, double atY, const char *anchor, const std::string &text) {
    out << "<text x='" << atX << "' y='" << atY << "' text-anchor='" << anchor << "'>" << text
        << "</text>\n";
  }

  std::ostream &out;
  Axis steps, values;
};

void writeFigure(std::ostream &out, const std::string &title, std::span<const Curve> curves) {
  double least = INFINITY, most = -INFINITY, lastStep = 0;
  out << "<figure><figcaption><h2>" << escape(title) << "</h2>";
  for (const Curve &curve : curves) {
    for (auto [step, value] : curve.points) {
      lastStep = std::max(lastStep, step);
      least = std::isfinite(value) ? std::min(least, value) : least;
      most = std::isfinite(value) ? std::max(most, value) : most;
    }
    if (!curve.points.empty())
      out << "<span class='" << curve.style << "'>" << escape(curve.label) << " <b>"
          << roundedText(curve.points.back().second) << "</b></span>";
  }
  out << "</figcaption>\n";
  if (least > most) {
    out << "<p>No finite value was recorded.</p></figure>\n";
    return;
  }
  out << "<svg viewBox='0 0 " << kWidth << " " << kHeight << "' role='img' aria-label='"
      << escape(title) << " by step'>\n";
  Chart chart(out, Axis::ofSteps(lastStep), Axis::ofValues(least, most));
  chart.drawGrid();
  for (const Curve &curve : curves)
    chart.draw(curve);
  out << "</svg></figure>\n";
}

void writeTable(std::ostream &out, History history, const std::vector<std::string> &names) {
  std::erase_if(history, [](const Record &record) { return record.scores.empty(); });
  if (history.empty())
    return;
  out << "<details><summary>The scores as a table</summary><table>\n<tr><th>step";
  for (const std::string &name : names)
    out << "<th>" << escape(name);
  for (const Record &record : thin(history)) {
    out << "\n<tr><td>" << record.step;
    for (const std::string &name : names)
      out << "<td>" << (record.scores.contains(name) ? roundedText(record.scores.at(name)) : "");
  }
  out << "\n</table></details>\n";
}

void writeMatrix(std::ostream &out, const Exhibits &exhibits) {
  const ClassNames &classes = exhibits.classes;
  out << "<p>A row for each true class, and a column for each answer.</p><table>\n<tr><th>";
  for (const std::string &name : classes)
    out << "<th>" << escape(name);
  for (size_t label = 0; label < classes.size(); ++label) {
    out << "\n<tr><th>" << escape(classes[label]);
    for (size_t answer = 0; answer < classes.size(); ++answer) {
      auto count = exhibits.confusion.find({label, answer});
      out << (answer == label ? "<td class='right'>" : "<td>")
          << (count == exhibits.confusion.end() ? 0 : count->second);
    }
  }
}

void writeCommonestMistakes(std::ostream &out, const Exhibits &exhibits) {
  std::multimap<size_t, std::pair<size_t, size_t>, std::greater<>> mistakes;
  for (auto [classes, count] : exhibits.confusion)
    if (classes.first != classes.second)
      mistakes.emplace(count, classes);
  out << "<p>The commonest mistakes.</p><table>\n<tr><th>true class<th>answer<th>rows";
  for (auto [count, classes] : mistakes | std::views::take(kMostClasses))
    out << "\n<tr><td>" << escape(exhibits.classes[classes.first]) << "<td>"
        << escape(exhibits.classes[classes.second]) << "<td>" << count;
}

void writeExhibits(std::ostream &out, const Exhibits &exhibits) {
  if (!exhibits.confusion.empty()) {
    out << "<section><h2>Confusion in the " << exhibits.split << " split</h2>";
    (exhibits.classes.size() <= kMostClasses ? writeMatrix : writeCommonestMistakes)(out, exhibits);
    out << "\n</table></section>\n";
  }
  if (exhibits.samples.empty())
    return;
  out << "<section><h2>Samples of the " << exhibits.split << " split</h2>\n";
  for (const auto &[name, png] : exhibits.samples)
    out << "<figure><figcaption>" << escape(name) << "</figcaption><img alt='" << escape(name)
        << "' src='data:image/png;base64,"
        << YAML::EncodeBase64(reinterpret_cast<const unsigned char *>(png.data()), png.size())
        << "'></figure>\n";
  for (size_t i = 0; i < exhibits.answers.size(); ++i)
    out << (i == 0 ? "<p>The answers, from the left: " : ", ")
        << escape(exhibits.classes[exhibits.answers[i]]);
  out << "</section>\n";
}

} // namespace

std::string Page::render(const History &history) const {
  std::ostringstream out;
  out << std::fixed << std::setprecision(1) << kHead << "<title>" << escape(title)
      << ": training report</title>\n<h1>" << escape(title) << "</h1>\n<p>" << escape(outcome)
      << "</p>\n<dl>\n";
  for (const auto &[label, value] : facts)
    out << "<div><dt>" << escape(label) << "</dt><dd>" << escape(value) << "</dd></div>\n";
  out << "</dl>\n<main>\n";

  std::vector<Curve> losses{lossCurve(history)};
  if (!scoreNames.empty())
    losses.push_back(scoreCurve(history, scoreNames.front()));
  writeFigure(out, "loss", losses);
  for (size_t i = 1; i < scoreNames.size(); ++i) {
    const std::string &name = scoreNames[i];
    Curve curve = scoreCurve(history, name);
    writeFigure(out, name.substr(name.find('_') + 1), {&curve, 1});
  }
  out << "</main>\n";
  writeExhibits(out, exhibits);
  writeTable(out, history, scoreNames);
  out << "</html>\n";
  return out.str();
}

} // namespace nnc::runtime
