#include "runtime/commands/Inputs.h"

#include <algorithm>
#include <array>
#include <iostream>

namespace nnc::runtime {
namespace {

using Sources = std::map<std::string, Source>;

bool isInputName(const Session &session, const std::string &name) {
  return std::ranges::any_of(std::array{NNC_ROLE_INPUT, NNC_ROLE_DATASET, NNC_ROLE_GRADIENT},
                             [&](nnc_role role) {
                               Tensors tensors = session.tensors(role);
                               return std::ranges::count(tensors, name, &nnc_tensor_info::name);
                             });
}

/// A later argument replaces what an earlier one gave.
Sources parseArguments(const Session &session, std::span<const std::string> arguments) {
  Sources sources;
  for (const std::string &argument : arguments) {
    size_t equals = argument.find('=');
    std::error_code ignored;
    if (equals == std::string::npos || std::filesystem::exists(argument, ignored)) {
      for (auto &[name, array] : readSafetensors(argument))
        sources[name] = {.values = std::move(array)};
      continue;
    }
    std::string name = argument.substr(0, equals);
    sources[name] =
        within("--input " + name, [&] { return sourceFromText(argument.substr(equals + 1)); });
    if (!isInputName(session, name))
      std::cerr << "nnc-run: warning: no entry of the bundle reads an input '" << name << "'\n";
  }
  return sources;
}

/// Whether two inputs cut one file into rows of one length, as a text's tokens and next tokens do.
bool cutSameBytes(const Sources &sources, const nnc_tensor_info &a, const nnc_tensor_info &b) {
  const Source &first = sources.at(a.name), &second = sources.at(b.name);
  std::error_code ignored;
  return first.isBytes() && second.isBytes() && hasRows(a) && hasRows(b) &&
         countElements(shapeWithRows(a, 1)) == countElements(shapeWithRows(b, 1)) &&
         std::filesystem::equivalent(first.file, second.file, ignored);
}

void keepRows(Array &array, int64_t most) {
  if (array.shape.front() <= most)
    return;
  array.bytes.resize(array.rows(0, most).size());
  array.shape.front() = most;
}

void add(Inputs &inputs, const nnc_tensor_info &tensor, Array array, const Source &source) {
  if (hasRows(tensor)) {
    int64_t rows = array.shape.front();
    if (rows > INT32_MAX)
      fail(NNC_INVALID_ARGUMENT, "it has ", rows, " rows, and the most is ", INT32_MAX);
    for (const Inputs::Item &other : inputs.items)
      if (hasRows(*other.tensor) && other.array.shape.front() != rows)
        fail(NNC_INVALID_ARGUMENT, "it has ", rows, " rows, but '", other.tensor->name, "' has ",
             other.array.shape.front());
    inputs.rows = rows;
  }
  if (source.isImage()) {
    ImageSize size = readImageSize(source.file);
    if (hasRows(tensor) && inputs.image && inputs.image->pixels() == size.pixels() &&
        inputs.image->width != size.width)
      fail(NNC_INVALID_ARGUMENT, "its image is ", size.width,
           " pixels wide, but another input's is ", inputs.image->width);
    if (hasRows(tensor) || !inputs.image)
      inputs.image = size;
  }
  inputs.items.push_back({.tensor = &tensor, .array = std::move(array)});
}

bool needsBatch(const Session &session, const std::string &entry) {
  const nnc_entry_info &info = session.entry(entry);
  return std::ranges::any_of(std::span(info.reads, info.read_count), [&](size_t index) {
    const nnc_tensor_info *tensor = nnc_model_tensor(session.model(), index);
    return tensor->role == NNC_ROLE_CONTROL && tensor->name == std::string_view("batch");
  });
}

/// `prefix` and `suffix` go around a tensor's name in an error.
Inputs readAll(const Tensors &tensors, const Sources &sources, const std::string &prefix,
               const std::string &suffix) {
  std::vector<Inputs::Item> items;
  for (const nnc_tensor_info *tensor : tensors) {
    Array array = within(concat(prefix, tensor->name, suffix),
                         [&] { return readSource(sources.at(tensor->name), *tensor); });
    items.push_back({.tensor = tensor, .array = std::move(array)});
  }
  // A larger offset may leave fewer whole rows.
  for (Inputs::Item &item : items)
    for (const Inputs::Item &other : items)
      if (cutSameBytes(sources, *item.tensor, *other.tensor))
        keepRows(item.array, other.array.shape.front());

  Inputs inputs;
  for (Inputs::Item &item : items)
    within(concat(prefix, item.tensor->name, suffix), [&] {
      add(inputs, *item.tensor, std::move(item.array), sources.at(item.tensor->name));
    });
  return inputs;
}

/// For an entry that uses only the shape of its inputs, as `normal_like(x)` does.
std::optional<uint32_t> rowsOfUnread(const Session &session, const Sources &sources) {
  Tensors given = session.tensors(NNC_ROLE_INPUT);
  std::erase_if(given, [&](const nnc_tensor_info *tensor) {
    return !sources.contains(tensor->name) || !hasRows(*tensor);
  });
  return readAll(given, sources, "input '", "'").rows;
}

} // namespace

void Inputs::writeAll(Session &session) const { writeRows(session, 0, rows.value_or(1)); }

void Inputs::writeRows(Session &session, uint32_t first, uint32_t count) const {
  for (const auto &[tensor, array] : items)
    session.write(*tensor, hasRows(*tensor) ? array.rows(first, count) : std::span(array.bytes));
}

Inputs gatherInputs(const Session &session, const std::string &entry,
                    std::span<const std::string> arguments, const std::string &split,
                    const Classes &known) {
  Tensors needed = session.inputsOf(entry);
  bool fromSplit = arguments.empty() && !split.empty();
  Sources sources = fromSplit ? session.sources(split) : parseArguments(session, arguments);
  for (const nnc_tensor_info *tensor : needed) {
    std::string name = tensor->name;
    if (!sources.contains(name))
      fail(NNC_INVALID_ARGUMENT, "no data for '", name, "' ", toString(shapeOf(*tensor)),
           fromSplit ? " in the model's data." + split : "", "; give --input ", name,
           "=SOURCE, or --input FILE with a tensor of that name");
  }
  Inputs inputs = fromSplit ? readAll(needed, sources, concat("data.", split, "."), "")
                            : readAll(needed, sources, "input '", "'");
  if (!inputs.rows && needsBatch(session, entry))
    inputs.rows = rowsOfUnread(session, sources);
  inputs.classes = known;
  return inputs;
}

} // namespace nnc::runtime
