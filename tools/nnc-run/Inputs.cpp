#include "tools/nnc-run/Inputs.h"

#include "tools/data/Load.h"
#include "tools/data/Text.h"
#include "tools/data/Warning.h"

#include <algorithm>
#include <array>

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

void addArchive(Sources &sources, const std::string &path) {
  std::string ending = extensionOf(path);
  if (ending == ".csv" || ending == ".tsv" || ending == ".npy")
    fail(NNC_INVALID_ARGUMENT, "say which input ", path, " is for: --input NAME=", path);
  std::shared_ptr<Archive> archive = openArchive(path);
  for (const std::string &name : archive->names())
    sources[name] = {.file = path, .archive = archive};
}

/// A later argument replaces what an earlier one gave.
Sources parseArguments(const Session &session, std::span<const std::string> arguments) {
  Sources sources;
  for (const std::string &argument : arguments) {
    size_t equals = argument.find('=');
    std::error_code ignored;
    if (equals == std::string::npos || std::filesystem::exists(argument, ignored)) {
      addArchive(sources, argument);
      continue;
    }
    std::string name = argument.substr(0, equals);
    sources[name] =
        within("--input " + name, [&] { return sourceFromText(argument.substr(equals + 1)); });
    if (!isInputName(session, name))
      warnAboutData("no entry of the bundle reads an input " + quote(name));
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

void dropRows(Array &array, const std::vector<bool> &isDropped) {
  size_t kept = 0;
  for (size_t row = 0; row < isDropped.size(); ++row)
    if (!isDropped[row] && kept++ != row)
      std::ranges::copy(array.rows(row, 1), array.rows(kept - 1, 1).begin());
  keepRows(array, static_cast<int64_t>(kept));
}

void add(Inputs &inputs, const nnc_tensor_info &tensor, std::string place, Loaded loaded) {
  Array &array = loaded.array;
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
  if (loaded.image) {
    ImageSize size = *loaded.image;
    if (hasRows(tensor) && inputs.image && inputs.image->pixels() == size.pixels() &&
        inputs.image->width != size.width)
      fail(NNC_INVALID_ARGUMENT, "its image is ", size.width,
           " pixels wide, but another input's is ", inputs.image->width);
    if (hasRows(tensor) || !inputs.image)
      inputs.image = size;
  }
  inputs.items.push_back({.tensor = &tensor, .array = std::move(array), .place = std::move(place)});
}

struct Gatherer {
  using AllLoaded = std::map<const nnc_tensor_info *, Loaded>;

  Inputs read(const Tensors &tensors) {
    AllLoaded loaded;
    for (const nnc_tensor_info *tensor : tensors)
      loaded[tensor] = within(placeOf(*tensor), [&] { return readOne(*tensor); });
    // A larger offset may leave fewer whole rows.
    for (auto &[tensor, item] : loaded)
      for (const auto &[otherTensor, other] : loaded)
        if (cutSameBytes(sources, *tensor, *otherTensor))
          keepRows(item.array, other.array.shape.front());
    for (const nnc_tensor_info *tensor : tensors)
      if (hasRows(*tensor) && !loaded[tensor].doubt.empty())
        within(placeOf(*tensor), [&] { settleHeader(*tensor, loaded); });

    Inputs inputs{.conventions = conventions};
    std::vector<bool> isIncomplete;
    for (const nnc_tensor_info *tensor : tensors)
      within(placeOf(*tensor), [&] {
        std::vector<bool> own = std::move(loaded[tensor].isIncomplete);
        if (!hasRows(*tensor) && std::ranges::count(own, true))
          fail(NNC_INVALID_ARGUMENT, "it has no batch axis, so no row of it can be dropped");
        add(inputs, *tensor, placeOf(*tensor), std::move(loaded[tensor]));
        isIncomplete.resize(inputs.rows.value_or(0));
        for (size_t row = 0; row < std::min(own.size(), isIncomplete.size()); ++row)
          isIncomplete[row] = isIncomplete[row] || own[row];
      });
    dropFromAll(inputs, isIncomplete);
    return inputs;
  }

  void dropFromAll(Inputs &inputs, const std::vector<bool> &isIncomplete) const {
    size_t dropped = std::ranges::count(isIncomplete, true);
    if (dropped == 0)
      return;
    std::string data = split.empty() ? "the input" : "data." + split;
    if (dropped == isIncomplete.size())
      fail(NNC_INVALID_ARGUMENT, "every row of ", data, " has a missing value");
    for (Inputs::Item &item : inputs.items)
      if (hasRows(*item.tensor))
        dropRows(item.array, isIncomplete);
    inputs.rows = isIncomplete.size() - dropped;
    warnAboutData(concat(dropped, " of the ", isIncomplete.size(), " rows of ", data,
                         " have a missing value, and are left out"));
  }

  /// A first row is a header if the table has one row more than an input that is in no doubt.
  void settleHeader(const nnc_tensor_info &tensor, AllLoaded &loaded) {
    Loaded &table = loaded[&tensor];
    Source &source = sources.at(tensor.name);
    auto witness = std::ranges::find_if(loaded, [](const auto &other) {
      return hasRows(*other.first) && other.second.doubt.empty();
    });
    if (witness == loaded.end())
      fail(NNC_INVALID_ARGUMENT, source.file.string(), ": ", table.doubt);
    if (table.array.shape.front() != witness->second.array.shape.front() + 1)
      return;
    source.csv.header = true;
    table = readOne(tensor);
  }

  std::string placeOf(const nnc_tensor_info &tensor) const {
    return split.empty() ? concat("input '", tensor.name, "'")
                         : concat("data.", split, ".", tensor.name);
  }

  Loaded readOne(const nnc_tensor_info &tensor) {
    Source &source = sources.at(tensor.name);
    auto &classes = conventions.classes;
    if (source.csv.missing == CsvOptions::Missing::Mean)
      source.csv.means = trainingMeans(tensor);
    std::optional<ColumnClasses> saved;
    if (classes.contains(tensor.name))
      saved = classes.at(tensor.name);
    Numbering numbering(source.classes, saved,
                        [&] { return isTrainingData ? std::nullopt : askTraining(tensor); });
    Loaded loaded = loadAtPinnedSizes(source, tensor, numbering);
    if (!loaded.means.empty())
      conventions.means[tensor.name] = loaded.means;
    if (numbering.chosen.empty())
      return loaded;
    if (saved && numbering.chosen != saved)
      warnAboutData(placeOf(tensor) + ": its 'classes' are not those that training numbered");
    classes[tensor.name] = std::move(numbering.chosen);
    return loaded;
  }

  /// An axis whose size --size has chosen is as any fixed one.
  Loaded loadAtPinnedSizes(const Source &source, nnc_tensor_info tensor,
                           Numbering &numbering) const {
    std::vector<const char *> axes(tensor.rank);
    for (size_t axis = 0; axis < tensor.rank; ++axis)
      if (isOpen(tensor, axis) && !session.isPinned(tensor.axes[axis]))
        axes[axis] = tensor.axes[axis];
    tensor.axes = std::ranges::any_of(axes, std::identity()) ? axes.data() : nullptr;
    return load(source, tensor, numbering);
  }

  /// Empty if this is the training data, and the weights have none.
  std::vector<double> trainingMeans(const nnc_tensor_info &tensor) const {
    if (auto saved = conventions.means.find(tensor.name); saved != conventions.means.end())
      return saved->second;
    if (isTrainingData)
      return {};
    Sources training = session.sources("train");
    auto source = training.find(tensor.name);
    if (source == training.end() || source->second.csv.missing != CsvOptions::Missing::Mean)
      fail(NNC_INVALID_ARGUMENT, "'missing: mean' takes the training data's means, and neither the "
                                 "weights nor data.train give those; give a number");
    Numbering numbering(source->second.classes, std::nullopt, nullptr);
    return within(concat("data.train.", tensor.name),
                  [&] { return load(source->second, tensor, numbering).means; });
  }

  /// For weights that came without class names, such as those of another program.
  std::optional<ColumnClasses> askTraining(const nnc_tensor_info &tensor) const {
    Sources training = session.sources("train");
    auto source = training.find(tensor.name);
    if (source == training.end() || !mayHaveClasses(source->second))
      fail(NNC_INVALID_ARGUMENT, "neither the weights nor data.train name its classes, and this ",
           "data alone cannot say which number each has; list them in order, as 'classes: [...]'");
    Numbering numbering(source->second.classes, std::nullopt, nullptr);
    within(concat("the weights do not name its classes, so data.train.", tensor.name, " must"),
           [&] { load(source->second, tensor, numbering); });
    return numbering.chosen;
  }

  const Session &session;
  Sources sources;
  /// Empty if the sources are from the command line.
  std::string split;
  bool isTrainingData;
  Conventions conventions;
};

/// For an entry that uses only the shape of its inputs, as `normal_like(x)` does.
std::optional<uint32_t> rowsOfUnread(Gatherer &gatherer) {
  Tensors given = gatherer.session.tensors(NNC_ROLE_INPUT);
  std::erase_if(given, [&](const nnc_tensor_info *tensor) {
    return !gatherer.sources.contains(tensor->name) || !hasRows(*tensor);
  });
  Inputs unread = gatherer.read(given);
  unread.setSizes(gatherer.session);
  return unread.rows;
}

} // namespace

void Inputs::setSizes(const Session &session) const {
  std::vector<nnc_shape> shapes;
  for (const Item &item : items)
    if (item.tensor->axes)
      shapes.push_back({item.tensor->name, item.array.shape.size(), item.array.shape.data()});
  if (!shapes.empty())
    session.setShapes(shapes);
}

void Inputs::writeAll(Session &session) const {
  for (const Item &item : items)
    session.write(*item.tensor, item.array.bytes);
}

const Array *Inputs::find(std::string_view name) const {
  for (const Item &item : items)
    if (item.tensor->name == name)
      return &item.array;
  return nullptr;
}

void Inputs::checkFor(Purpose purpose, const Session &session) const {
  setSizes(session);
  auto scan = purpose == Purpose::Training ? nnc_model_check_data : nnc_model_check_bounds;
  for (const auto &[tensor, array, place] : items) {
    if (tensor->role == NNC_ROLE_GRADIENT)
      continue;
    auto checkOne = [&] {
      check(scan(session.model(), tensor->name, array.bytes.data(), array.bytes.size()));
    };
    // The message names the input, but not its split.
    place.starts_with("data.") ? within(place, checkOne) : checkOne();
  }
}

Inputs gatherInputs(const Session &session, const std::string &entry,
                    std::span<const std::string> arguments, const std::string &split,
                    const Conventions &known) {
  Tensors needed = session.inputsOf(entry);
  bool fromSplit = arguments.empty() && !split.empty();
  Sources sources = fromSplit ? session.sources(split) : parseArguments(session, arguments);
  for (const nnc_tensor_info *tensor : needed) {
    std::string name = tensor->name;
    if (!sources.contains(name))
      fail(NNC_INVALID_ARGUMENT, "no data for '", name, "' ", describeShape(*tensor),
           fromSplit ? " in the model's data." + split : "", "; give --input ", name,
           "=SOURCE, or --input FILE with a tensor of that name");
  }
  Gatherer gatherer{.session = session,
                    .sources = std::move(sources),
                    .split = fromSplit ? split : "",
                    .isTrainingData = split == "train",
                    .conventions = known};
  Inputs inputs = gatherer.read(needed);
  if (!inputs.rows && session.readsControl(entry, "batch"))
    inputs.rows = rowsOfUnread(gatherer);
  inputs.setSizes(session);
  return inputs;
}

} // namespace nnc::runtime
