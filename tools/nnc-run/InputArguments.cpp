#include "tools/nnc-run/InputArguments.h"

#include "tools/data/Folder.h"
#include "tools/data/Load.h"
#include "tools/data/Text.h"
#include "tools/data/Warning.h"

#include <algorithm>
#include <array>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;

bool isInputName(const Session &session, const std::string &name) {
  return std::ranges::any_of(std::array{NNC_ROLE_INPUT, NNC_ROLE_DATASET, NNC_ROLE_GRADIENT},
                             [&](nnc_role role) {
                               Tensors tensors = session.tensors(role);
                               return std::ranges::count(tensors, name, &nnc_tensor_info::name);
                             });
}

bool isFolder(const fs::path &path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool isTable(const fs::path &path) { return !isFolder(path) && mayBeTable({.file = path}); }

/// Its name may be any, and its header's length is far below 2^32.
bool startsAsSafetensors(const fs::path &path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) &&
         InputFile(path).read(4, 5) == std::string_view("\0\0\0\0{", 5);
}

/// Whether `path` could stand in the place of that source's file.
bool isAlike(const Source &trained, const fs::path &path) {
  if (isFolder(path))
    return trained.isFolder();
  if (isTable(path))
    return mayBeTable(trained) || trained.isBytes();
  return mediumOf(path) && !trained.as.empty() && trained.as != "labels" && !trained.isBytes();
}

/// For each of the inputs with rows that `path` can give.
Sources sourcesIn(const fs::path &path, const Session &session, Tensors needed,
                  const Conventions &known) {
  std::erase_if(needed, [](auto *tensor) { return !hasRows(*tensor); });
  Sources training = session.sources("train"), found;
  std::set<fs::path> trainedOn;
  for (const nnc_tensor_info *tensor : needed) {
    auto trained = training.find(tensor->name);
    auto names = known.columns.find(tensor->name);
    bool hasNames = names != known.columns.end() && isTable(path);
    Source source;
    if (trained != training.end() && isAlike(trained->second, path))
      trainedOn.insert((source = trained->second).file);
    else if (needed.size() != 1 && !hasNames)
      continue;
    else if (isFolder(path))
      source.as = known.sampleRates.contains(tensor->name) ? "sounds" : "images";
    source.file = path;
    // Its columns may be in another order, or lack the labels.
    if (hasNames) {
      source.csv.columns.assign(names->second.begin(), names->second.end());
      source.csv.header = true;
    }
    found[tensor->name] = std::move(source);
  }
  if (found.empty() || trainedOn.size() > 1)
    fail(NNC_INVALID_ARGUMENT, "say which input ", path.string(),
         " is for: --input NAME=", path.string());
  bool hasLabels =
      std::ranges::any_of(found, [](auto &each) { return each.second.as == "labels"; });
  for (auto &[name, source] : found)
    source.takesAll = !hasLabels;
  return found;
}

} // namespace

InputArguments::InputArguments(const Session &session, std::span<const std::string> arguments,
                               const Tensors &needed, const Conventions &known) {
  for (const std::string &argument : arguments) {
    size_t equals = argument.find('=');
    if (std::error_code ignored; equals != std::string::npos && !fs::exists(argument, ignored)) {
      std::string name = argument.substr(0, equals);
      sources[name] =
          within("--input " + name, [&] { return sourceFromText(argument.substr(equals + 1)); });
      if (!isInputName(session, name))
        warnAboutData("no entry of the bundle reads an input " + quote(name));
    } else if (isFolder(argument) || mediumOf(argument) || extensionOf(argument) == ".npy" ||
               (isTable(argument) && !startsAsSafetensors(argument))) {
      for (auto &[name, source] : sourcesIn(newData = argument, session, needed, known))
        sources[name] = std::move(source);
    } else {
      std::shared_ptr<Archive> archive = openArchive(argument);
      for (const std::string &name : archive->names())
        sources[name] = {.file = argument, .archive = archive};
    }
  }
}

} // namespace nnc::runtime
