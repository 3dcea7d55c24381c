#include "tools/nnc-run/training/Exhibits.h"

#include "tools/nnc-run/ChunkedRun.h"
#include "tools/nnc-run/Classes.h"

#include <algorithm>

namespace nnc::runtime {
namespace {

/// These keep the page to some megabytes.
constexpr int64_t kMostSamples = 8, kMostPixels = 1 << 20;

/// Sequences have three axes too, so with none for channels it must be square.
std::optional<Planes> planesOf(const Shape &shape) {
  constexpr int kLeastSide = 4;
  if (shape.size() != 4 && (shape.size() != 3 || shape[1] != shape[2]))
    return std::nullopt;
  std::optional<Planes> planes = Planes::of({shape.begin() + 1, shape.end()});
  return planes && std::min(planes->size.width, planes->size.height) >= kLeastSide &&
                 planes->size.pixels() <= 4 * kMostPixels
             ? planes
             : std::nullopt;
}

Tensors outputsWhere(const Session &session, auto &&isWanted) {
  Tensors outputs = session.writtenBy("infer");
  std::erase_if(outputs, [&](auto *output) {
    return output->role != NNC_ROLE_OUTPUT || !hasRows(*output) || !isWanted(*output);
  });
  return outputs;
}

NamedArrays inferBeside(Session &session, const Inputs &inputs, const Tensors &outputs) {
  NamedArrays arrays;
  if (!outputs.empty())
    arrays = ChunkedRun(session, "infer", inputs, std::nullopt).run(outputs);
  for (const auto &[tensor, data, place] : inputs.items)
    if (hasRows(*tensor))
      arrays.emplace(tensor->name, data.slice(0, data.count()));
  return arrays;
}

/// For a model whose rows are the pixels of one picture. Two channels are coordinates.
std::vector<Exhibits::Strip> drawPixels(Session &session, const Inputs &inputs) {
  auto isColour = [](size_t channels) { return channels == 1 || channels == 3 || channels == 4; };
  Tensors outputs = outputsWhere(
      session, [&](auto &output) { return isColour(countElements(shapeWithRows(output, 1))); });
  std::vector<Exhibits::Strip> strips;
  for (const auto &[name, array] : inferBeside(session, inputs, outputs))
    if (size_t channels = array.size() / *inputs.rows; isColour(channels))
      strips.push_back({name, encodePng(array, *inputs.image, static_cast<int>(channels))});
  return strips;
}

/// Evenly spaced, since a folder has its classes in turn.
std::vector<uint32_t> chooseSamples(const Inputs &inputs) {
  int64_t count = std::min<int64_t>(*inputs.rows, kMostSamples);
  for (const Inputs::Item &item : inputs.items)
    if (std::optional<Planes> planes = planesOf(item.data.shape()))
      count = std::clamp<int64_t>(kMostPixels / planes->size.pixels(), 1, count);
  std::vector<uint32_t> rows(count);
  for (int64_t i = 0; i < count; ++i)
    rows[i] = i * *inputs.rows / count;
  return rows;
}

std::vector<Exhibits::Strip> drawSamples(Session &session, const Inputs &few) {
  Tensors outputs = outputsWhere(
      session, [](auto &output) { return planesOf(shapeWithRows(output, 1)).has_value(); });
  std::vector<Exhibits::Strip> strips;
  for (const auto &[name, array] : inferBeside(session, few, outputs))
    if (std::optional<Planes> planes = planesOf(array.shape); planes && array.type != Type::i32) {
      Grid grid = toGrid(array, *planes, array.shape.front());
      strips.push_back({name, encodePng(grid.pixels, grid.size, planes->channels)});
    }
  return strips;
}

} // namespace

Exhibits Exhibits::of(Session &session, const Inputs &inputs, const std::string &split) {
  Exhibits exhibits{.split = split};
  if (!session.hasEntry("infer") || !inputs.serves(session, "infer"))
    return exhibits;
  std::vector<uint32_t> chosen = chooseSamples(inputs);
  if (!inputs.image || inputs.image->pixels() != inputs.rows)
    exhibits.samples = drawSamples(session, inputs.copyOf(chosen));
  else if (inputs.image->pixels() <= 4 * kMostPixels)
    exhibits.samples = drawPixels(session, inputs);

  std::vector<int32_t> labels = readLabels(inputs, session.settings);
  if (labels.empty())
    return exhibits;
  Tensors outputs = outputsWhere(
      session, [&](auto &output) { return output.name == session.settings.classifier->output; });
  std::optional<Answers> answers = Answers::among(
      ChunkedRun(session, "infer", inputs, std::nullopt).run(outputs), session, inputs.conventions);
  if (!answers)
    return exhibits;
  exhibits.classes = answers->names;
  for (size_t row = 0; row < labels.size(); ++row)
    if (labels[row] >= 0 && labels[row] < std::ssize(answers->names))
      ++exhibits.confusion[{labels[row], answers->likeliest(row)}];
  for (uint32_t row : chosen)
    exhibits.answers.push_back(answers->likeliest(row));
  return exhibits;
}

} // namespace nnc::runtime
