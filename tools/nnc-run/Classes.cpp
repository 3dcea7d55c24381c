#include "tools/nnc-run/Classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nnc::runtime {
namespace {

ClassNames nameClasses(size_t count, const Session &session, const Conventions &conventions) {
  const std::string &labels = session.settings.classifier->labels;
  auto saved = conventions.classes.find(labels);
  ClassNames names = saved != conventions.classes.end() && saved->second.size() == 1
                         ? saved->second.front()
                         : session.sources("train")[labels].classes;
  while (names.size() < count)
    names.push_back(std::to_string(names.size()));
  names.resize(count);
  return names;
}

void applySoftmax(std::span<double> values) {
  double peak = std::ranges::max(values);
  for (double &value : values)
    value = value == peak ? 1 : std::exp(value - peak);
  double total = std::reduce(values.begin(), values.end());
  for (double &value : values)
    value /= total;
}

} // namespace

std::vector<int32_t> readLabels(const Inputs &inputs, const TrainSettings &settings) {
  const Rows *rows = settings.classifier ? inputs.find(settings.classifier->labels) : nullptr;
  if (!rows || rows->shape().empty() || countElements(rows->shape()) != inputs.rows)
    return {};
  Array given = rows->slice(0, rows->count());
  std::vector<int32_t> labels;
  for (size_t row = 0; row < given.size(); ++row) {
    double label = given.get(row);
    if (label != std::trunc(label) || std::abs(label) > INT32_MAX)
      return {};
    labels.push_back(static_cast<int32_t>(label));
  }
  return labels;
}

std::optional<Answers> Answers::among(const NamedArrays &results, const Session &session,
                                      const Conventions &conventions) {
  const std::optional<TrainSettings::Classifier> &classifier = session.settings.classifier;
  auto found = classifier ? results.find(classifier->output) : results.end();
  if (found == results.end() || found->second.shape.empty() || found->second.bytes.empty())
    return std::nullopt;
  const Array &output = found->second;
  size_t rows = output.shape.front(), width = output.size() / rows;
  std::vector<double> values(std::max<size_t>(width, 2));
  Answers answers{.names = nameClasses(values.size(), session, conventions),
                  .probabilities = Array::zeros(Type::f32, {int64_t(rows), std::ssize(values)})};
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < width; ++i)
      values[values.size() - width + i] = output.get(row * width + i);
    if (width == 1)
      values[0] = classifier->givesLogits ? 0 : 1 - values[1];
    if (classifier->givesLogits)
      applySoftmax(values);
    for (size_t i = 0; i < values.size(); ++i)
      answers.probabilities.set(row * values.size() + i, values[i]);
  }
  return answers;
}

size_t Answers::likeliest(size_t row) const {
  size_t best = 0, first = row * names.size();
  for (size_t i = 1; i < names.size(); ++i)
    best = probabilities.get(first + i) > probabilities.get(first + best) ? i : best;
  return best;
}

} // namespace nnc::runtime
