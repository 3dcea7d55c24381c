// `nnc train MODEL`.

#include "compiler/Runner.h"
#include "tools/nnc/Command.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace nnc::cli {
namespace {

struct Options : ModelOptions {
  std::string folder, device, save;
};

void addOptions(CLI::App &app, Options &options) {
  options.addTo(app);
  app.footer("Further options, after the model, go to 'nnc-run DIR train'; see 'nnc-run --help'.");
  app.add_option("-o", options.folder,
                 "Keeps the bundle in this folder; without --save, by default a new MODEL-trained")
      ->type_name("DIR");
  app.add_option("--save", options.save, "Writes the weights here, and not into the bundle")
      ->type_name("FILE");
  app.add_option("--device", options.device, "Part of a name that 'nnc-run devices' lists")
      ->type_name("NAME");
  app.allow_extras();
}

FailureOr<Bundle> compileFor(const Target &target, const Options &options) {
  Compilation compilation(options);
  if (failed(compilation.load()) || failed(lowerToGraph(compilation.model, {})))
    return failure();
  return compilation.bundleFor(target, /*withCandidates=*/false);
}

/// MODEL-trained, or else MODEL-trained-2 and so on.
llvm::Expected<std::string> makeFolderFor(StringRef model) {
  std::string name = (llvm::sys::path::stem(model) + "-trained").str();
  for (unsigned number = 1;; ++number) {
    std::string folder = number == 1 ? name : name + "-" + std::to_string(number);
    std::error_code problem = llvm::sys::fs::create_directory(folder, /*IgnoreExisting=*/false);
    if (!problem)
      return folder;
    if (problem != std::errc::file_exists)
      return llvm::createStringError("cannot make '" + folder + "' for the trained weights: " +
                                     problem.message() + "; give -o DIR or --save FILE");
  }
}

llvm::Expected<std::string> makeTemporaryFolder() {
  SmallString<128> folder;
  if (std::error_code problem = llvm::sys::fs::createUniqueDirectory("nnc", folder))
    return llvm::createStringError("cannot make a temporary folder: " + problem.message());
  return std::string(folder);
}

bool holdsWeights(const std::filesystem::path &folder) {
  std::error_code ignored;
  return std::ranges::any_of(
      std::filesystem::directory_iterator(folder, ignored), [](const std::filesystem::path &file) {
        return file.extension() == ".safetensors" || file.extension() == ".checkpoint";
      });
}

int run(const Runner &runner, const Bundle &bundle, Options options,
        std::vector<std::string> arguments) {
  // Until now there was nothing to clean up.
  StopSignals signals;
  bool makesFolder = options.folder.empty();
  if (makesFolder) {
    llvm::Expected<std::string> folder =
        options.save.empty() ? makeFolderFor(options.model) : makeTemporaryFolder();
    if (!folder)
      return fail(BadInput, folder.takeError());
    options.folder = *folder;
  }
  llvm::scope_exit cleanUp([&] {
    if (makesFolder && !holdsWeights(options.folder))
      std::ignore = llvm::sys::fs::remove_directories(options.folder);
  });
  if (llvm::Error error = writeBundle(bundle, options.folder))
    return fail(BadInput, std::move(error));

  if (!options.device.empty())
    arguments.push_back("--device=" + options.device);
  if (!options.save.empty())
    arguments.push_back("--save=" + options.save);
  // An absolute path cannot be taken for an option, or for the word `devices`.
  llvm::Expected<int> status =
      runner.train(std::filesystem::absolute(options.folder).string(), arguments);
  return status ? *status : fail(NoDevice, status.takeError());
}

} // namespace

int train(int argc, char **argv, const char *program) {
  CLI::App app("Compiles a model for the best device here, and trains it.", "nnc train");
  Options options;
  addOptions(app, options);
  if (std::optional<int> status = parse(app, argc, argv))
    return *status;
  if (Status status = options.resolve(); status != Done)
    return status;
  if (isOnnxFile(options.model))
    return fail(WrongUsage, "an ONNX file has no loss; name it under 'imports' in a model file");
  if (options.targets.size() > 1)
    return fail(WrongUsage, "nnc train takes one --target");

  llvm::Expected<Runner> runner = Runner::besideThisProgram(program);
  if (!runner)
    return fail(NoDevice, runner.takeError());
  llvm::Expected<const Target *> target = options.targets.empty()
                                              ? runner->chooseTarget(options.device)
                                              : findTarget(options.targets.front());
  if (!target)
    return fail(NoDevice, target.takeError());
  if (!options.folder.empty())
    if (llvm::Error error = checkBundleFolder(options.folder))
      return fail(BadInput, std::move(error));
  FailureOr<Bundle> bundle = compileFor(**target, options);
  return failed(bundle) ? BadInput : run(*runner, *bundle, options, app.remaining());
}

} // namespace nnc::cli
