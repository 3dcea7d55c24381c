#include "tools/nnc-run/Gather.h"

#include "runtime/system/Process.h"
#include "tools/data/Load.h"
#include "tools/data/Warning.h"
#include "tools/nnc-run/InputArguments.h"
#include "tools/nnc-run/Standardization.h"
#include "tools/nnc-run/Validation.h"

#include <algorithm>

namespace nnc::runtime {
namespace {

/// Whether two inputs cut one file into rows of one length, as a text's tokens and next tokens do.
bool cutSameFile(const Sources &sources, const nnc_tensor_info &a, const nnc_tensor_info &b) {
  const Source &first = sources.at(a.name), &second = sources.at(b.name);
  std::error_code ignored;
  return first.isCutIntoRows() && first.as == second.as && hasRows(a) && hasRows(b) &&
         countElements(shapeWithRows(a, 1)) == countElements(shapeWithRows(b, 1)) &&
         std::filesystem::equivalent(first.file, second.file, ignored);
}

void add(Inputs &inputs, const nnc_tensor_info &tensor, std::string place, Loaded loaded) {
  if (hasRows(tensor)) {
    size_t rows = loaded.rows.count();
    if (rows > INT32_MAX)
      fail(NNC_INVALID_ARGUMENT, "it has ", rows, " rows, and the most is ", INT32_MAX);
    for (const Inputs::Item &other : inputs.items)
      if (hasRows(*other.tensor) && other.data.count() != rows)
        fail(NNC_INVALID_ARGUMENT, "it has ", rows, " rows, but '", other.tensor->name, "' has ",
             other.data.count());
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
  inputs.items.push_back(
      {.tensor = &tensor, .data = std::move(loaded.rows), .place = std::move(place)});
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
        if (cutSameFile(sources, *tensor, *otherTensor))
          item.rows.keepFirst(other.rows.count());
    for (const nnc_tensor_info *tensor : tensors)
      if (hasRows(*tensor) && !loaded[tensor].table.doubt.empty())
        within(placeOf(*tensor), [&] { settleHeader(*tensor, loaded); });

    Inputs inputs{.conventions = conventions, .readKeys = keysOf(loaded)};
    std::vector<bool> isDropped;
    for (const nnc_tensor_info *tensor : tensors)
      within(placeOf(*tensor), [&] {
        std::vector<bool> own = std::move(loaded[tensor].table.isDropped);
        if (!hasRows(*tensor) && std::ranges::count(own, true))
          fail(NNC_INVALID_ARGUMENT, "it has no batch axis, so no row of it can be dropped");
        add(inputs, *tensor, placeOf(*tensor), std::move(loaded[tensor]));
        isDropped.resize(inputs.rows.value_or(0));
        for (size_t row = 0; row < std::min(own.size(), isDropped.size()); ++row)
          isDropped[row] = isDropped[row] || own[row];
      });
    dropFromAll(inputs, isDropped);
    return inputs;
  }

  void dropFromAll(Inputs &inputs, const std::vector<bool> &isDropped) const {
    size_t dropped = std::ranges::count(isDropped, true);
    if (dropped == 0)
      return;
    std::string data = split.empty() ? "the input" : "data." + split;
    bool dropsUnknown = !isTrainingData && std::ranges::any_of(sources, [](const auto &each) {
      return each.second.csv.dropsUnknown;
    });
    const char *cause = dropsUnknown ? "a missing value or an unknown class" : "a missing value";
    if (dropped == isDropped.size())
      fail(NNC_INVALID_ARGUMENT, "every row of ", data, " has ", cause);
    inputs.keep(rowsWhere(isDropped, false));
    inputs.isDropped = isDropped;
    warnAboutData(concat(dropped, " of the ", isDropped.size(), " rows of ", data, " have ", cause,
                         ", and are left out"));
  }

  /// The names of the new data's files, or the columns of it that no input reads.
  std::function<Inputs::Keys()> keysOf(const AllLoaded &loaded) const {
    std::set<size_t> positions;
    const nnc_tensor_info *last = nullptr;
    for (const auto &[tensor, item] : loaded) {
      if (newData.empty() || sources.at(tensor->name).file != newData)
        continue;
      if (!item.files.empty())
        return [files = item.files] {
          Inputs::Keys keys{{"file"}};
          for (const std::filesystem::path &file : files)
            keys.push_back({file.generic_string()});
          return keys;
        };
      positions.insert(item.table.positions.begin(), item.table.positions.end());
      last = tensor;
    }
    if (positions.empty())
      return nullptr;
    return [source = sources.at(last->name), last, positions,
            classes = numberingFor(*last).namesAtHand()] {
      return loadOtherColumns(source, *last, classes, positions);
    };
  }

  /// A first row is a header if the table has one row more than an input that is in no doubt.
  void settleHeader(const nnc_tensor_info &tensor, AllLoaded &loaded) {
    Loaded &doubtful = loaded[&tensor];
    Source &source = sources.at(tensor.name);
    auto witness = std::ranges::find_if(loaded, [](const auto &other) {
      return hasRows(*other.first) && other.second.table.doubt.empty();
    });
    if (witness == loaded.end())
      fail(NNC_INVALID_ARGUMENT, source.file.string(), ": ", doubtful.table.doubt);
    if (doubtful.rows.count() != witness->second.rows.count() + 1)
      return;
    source.csv.header = true;
    doubtful = readOne(tensor);
  }

  std::string placeOf(const nnc_tensor_info &tensor) const {
    return split.empty() ? concat("input '", tensor.name, "'")
                         : concat("data.", split, ".", tensor.name);
  }

  Numbering numberingFor(const nnc_tensor_info &tensor) const {
    auto saved = conventions.classes.find(tensor.name);
    return {sources.at(tensor.name).classes,
            saved == conventions.classes.end() ? std::nullopt : std::optional(saved->second),
            [this, &tensor] { return isTrainingData ? std::nullopt : askTraining(tensor); }};
  }

  Loaded readOne(const nnc_tensor_info &tensor) {
    std::string name = tensor.name;
    Source &source = sources.at(name);
    if (source.csv.missing == CsvOptions::Missing::Mean)
      source.csv.means = trainingMeans(tensor);
    if (conventions.sampleRates.contains(name))
      source.sampleRate = conventions.sampleRates.at(name);
    Numbering numbering = numberingFor(tensor);
    Loaded loaded = loadAtPinnedSizes(source, tensor, numbering);
    if (!loaded.table.means.empty())
      conventions.means[name] = loaded.table.means;
    if (loaded.sampleRate)
      conventions.sampleRates[name] = *loaded.sampleRate;
    if (isTrainingData)
      conventions.columns.erase(name);
    if (isTrainingData && !loaded.table.headings.empty())
      conventions.columns[name] = loaded.table.headings;
    if (numbering.chosen.empty())
      return loaded;
    if (conventions.classes.contains(name) && numbering.chosen != conventions.classes.at(name))
      warnAboutData(placeOf(tensor) + ": its 'classes' are not those that training numbered");
    conventions.classes[name] = std::move(numbering.chosen);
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
                  [&] { return load(source->second, tensor, numbering).table.means; });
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
  /// As in `InputArguments`.
  std::filesystem::path newData;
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

Inputs gatherInputs(const Session &session, std::span<const std::string> entries,
                    const Options &options, const std::string &split, const Conventions &known) {
  Tensors needed;
  for (const std::string &entry : entries) {
    Tensors earlier = needed;
    for (const nnc_tensor_info *tensor : session.inputsOf(entry))
      if (!std::ranges::count(earlier, std::string(tensor->name), &nnc_tensor_info::name))
        needed.push_back(tensor);
  }
  bool fromSplit = split == "test" || (options.inputs.empty() && !split.empty());
  InputArguments given(session, fromSplit ? std::vector<std::string>() : options.inputs, needed,
                       known);
  Sources sources = fromSplit ? session.sources(split) : std::move(given.sources);
  for (auto &[name, source] : sources)
    source.mostBytes = options.hostMemory.value_or(system::physicalMemoryBytes() / 2);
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
                    .conventions = known,
                    .newData = given.newData};
  Inputs inputs = gatherer.read(needed);
  if (!inputs.rows && session.readsControl(entries.front(), "batch"))
    inputs.rows = rowsOfUnread(gatherer);
  inputs.setSizes(session);
  return inputs;
}

std::vector<std::string> entriesOfTraining(const Session &session) {
  // `fit` reads all that `grad` and `update` do, so a team takes its list of inputs too.
  std::vector<std::string> entries{"fit"};
  if (session.settings.validation && session.hasEntry("eval"))
    entries.emplace_back("eval");
  if (standardizes(session))
    entries.emplace_back(kMeasure);
  return entries;
}

Inputs gatherToRun(const Session &session, const std::string &entry, const Options &options,
                   const std::string &split) {
  if (split == "validation" && !session.settings.validation)
    fail(NNC_INVALID_ARGUMENT, "the model has no 'train.validation'");
  if (!session.settings.validation || split.empty() || split == "test")
    return gatherInputs(session, {&entry, 1}, options, split, session.conventions);
  // Any input of training may drop rows, which changes the split.
  std::vector<std::string> entries = entriesOfTraining(session);
  entries.push_back(entry);
  Inputs training = gatherInputs(session, entries, options, "train", session.conventions);
  Inputs heldOut = holdOut(training, session.settings);
  return std::move(split == "train" ? training : heldOut);
}

} // namespace nnc::runtime
