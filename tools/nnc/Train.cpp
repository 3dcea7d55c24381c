// `nnc train MODEL`.

#include "compiler/Runner.h"
#include "tools/nnc/Command.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

namespace nnc::cli {
namespace {

struct Options : ModelOptions {
  std::string folder, device;
};

void addOptions(CLI::App &app, Options &options) {
  options.addTo(app);
  app.footer("Further options, after the model, go to 'nnc-run DIR train'; see 'nnc-run --help'.");
  app.add_option("-o", options.folder, "Keeps the bundle in this folder")->type_name("DIR");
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

int run(const Runner &runner, const Bundle &bundle, Options options,
        std::vector<std::string> arguments) {
  // Until now there was nothing to clean up.
  StopSignals signals;
  SmallString<128> temporary;
  llvm::scope_exit cleanUp([&] {
    if (!temporary.empty())
      std::ignore = llvm::sys::fs::remove_directories(temporary);
  });
  if (options.folder.empty()) {
    if (std::error_code problem = llvm::sys::fs::createUniqueDirectory("nnc", temporary))
      return fail(BadInput, "cannot make a temporary folder: " + problem.message());
    options.folder = temporary.str();
  }
  if (llvm::Error error = writeBundle(bundle, options.folder))
    return fail(BadInput, std::move(error));

  // An absolute path cannot be taken for an option, or for the word `devices`.
  arguments.insert(arguments.begin(),
                   {std::filesystem::absolute(options.folder).string(), "train"});
  if (!options.device.empty())
    arguments.push_back("--device=" + options.device);
  llvm::Expected<int> status = runner.run(arguments);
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
