#include "runtime/commands/Destinations.h"

#include "runtime/data/Files.h"

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;

struct Use {
  /// Such as "--weights".
  std::string purpose;
  fs::path path;
};

fs::path fileOfInput(const std::string &argument) {
  size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || fs::exists(argument, ignored))
    return argument;
  return within("--input " + argument.substr(0, equals),
                [&] { return sourceFromText(argument.substr(equals + 1)).file; });
}

std::vector<Use> filesRead(const Options &options, const Session &session) {
  std::vector<Use> uses{{"--weights", options.weights}, {"--resume", options.resume}};
  for (const std::string &argument : options.inputs)
    uses.push_back({"--input", fileOfInput(argument)});
  for (const char *split : {"train", "test"})
    for (const auto &[name, source] : session.sources(split))
      uses.push_back({concat("data.", split, ".", name), source.file});
  for (const std::string &file : session.bundleFiles())
    uses.push_back({"the bundle", fs::path(options.bundle) / file});
  return uses;
}

} // namespace

bool isSameFile(const fs::path &a, const fs::path &b) {
  if (a.empty() || b.empty())
    return false;
  std::error_code error;
  if (fs::exists(a, error) || fs::exists(b, error))
    return fs::equivalent(a, b, error);
  fs::path first = fs::weakly_canonical(fs::absolute(a), error);
  return !error && first == fs::weakly_canonical(fs::absolute(b), error);
}

void checkDestinations(const Options &options, const Session &session) {
  std::vector<Use> outputs{{"--save", options.save},
                           {"--checkpoint", options.checkpoint},
                           {"--log", options.log},
                           {"--report", options.report}};
  std::erase_if(outputs, [](const Use &output) { return output.path.empty(); });
  if (outputs.empty())
    return;
  std::vector<Use> taken = filesRead(options, session);
  for (const auto &[option, path] : outputs) {
    std::error_code ignored;
    if (fs::is_other(path, ignored)) // A pipe or a device holds nothing to lose.
      continue;
    // A bundle knows only the name of its model.
    if (path.filename() == session.modelFile() && fs::exists(path, ignored))
      fail(NNC_INVALID_ARGUMENT, option, " ", path.string(), " would overwrite the model");
    for (const Use &use : taken)
      if (isSameFile(path, use.path) && !(option == "--checkpoint" && use.purpose == "--resume"))
        fail(NNC_INVALID_ARGUMENT, option, " ", path.string(), " would overwrite a file of ",
             use.purpose);
    checkWritable(path);
    taken.push_back({option, path});
  }
}

} // namespace nnc::runtime
