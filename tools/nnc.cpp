// The compiler's command line: `nnc MODEL`, `nnc train MODEL`, `nnc functions` and `nnc schema`.

#include "compiler/Pipeline.h"
#include "compiler/Runner.h"
#include "compiler/frontend/Reference.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

#include <CLI/CLI.hpp>

using namespace nnc;
namespace fs = std::filesystem;

namespace {

enum Status { Done = 0, BadInput = 1, WrongUsage = 2, NoDevice = 3 };

struct Options {
  std::string model, folder, stage, variant, device;
  std::vector<std::string> targets, defines, entries;
  bool tune = false;
};

const std::map<std::string, Stage> kStages{{"nn", Stage::Nn},         {"graph", Stage::Graph},
                                           {"tile", Stage::Tile},     {"layout", Stage::Layout},
                                           {"thread", Stage::Thread}, {"code", Stage::Code}};

Status fail(Status status, const Twine &message) {
  llvm::errs() << "nnc: error: " << message << "\n";
  return status;
}

Status fail(Status status, llvm::Error error) { return fail(status, toString(std::move(error))); }

constexpr StringLiteral kAllTargets = "all";

std::vector<std::string> listedTargets() {
  std::vector<std::string> names;
  for (const Target &target : allTargets())
    if (!target.hidden)
      names.push_back(target.name);
  return names;
}

std::string targetNames() { return llvm::join(listedTargets(), ", ") + " or " + kAllTargets.str(); }

std::vector<std::string> expandAll(ArrayRef<std::string> given) {
  std::vector<std::string> names;
  for (const std::string &name : given)
    llvm::append_range(names, name == kAllTargets ? listedTargets() : std::vector{name});
  return names;
}

/// A name that stays in the current folder, and that no shell or option parser misreads.
std::string folderFor(StringRef modelName) {
  std::string folder = plainName(modelName);
  for (size_t i = 1; i < folder.size(); ++i)
    if (modelName[i] == '-' || modelName[i] == '.')
      folder[i] = modelName[i];
  return folder;
}

/// A model, with the context that it lives in and whose diagnostics go to standard error.
struct Compilation {
  Compilation() {
    DialectRegistry registry;
    registerAllDialects(registry);
    context.appendDialectRegistry(registry);
    context.loadAllAvailableDialects();
    context.printOpOnDiagnostic(false);
  }

  LogicalResult load(const Options &options, Stage stage = Stage::Graph) {
    FailureOr<Model> loaded = loadModel(context, sources, options.model, options.defines);
    if (failed(loaded))
      return failure();
    model = std::move(*loaded);
    return stage == Stage::Nn ? success() : lowerToGraph(model, options.entries);
  }

  SmallVector<const Variant *> variantsOf(const Target &target, const Options &options) const {
    if (options.variant.empty())
      return variantsFor(target, model.precision);
    return {target.findVariant(options.variant)};
  }

  Status write(const Target &target, const Options &options, const fs::path &folder) {
    if (llvm::Error error = checkBundleFolder(folder))
      return fail(BadInput, std::move(error));
    SmallVector<const Variant *> variants = variantsOf(target, options);
    StringRef best = precisionOn(variants.front()->device, model.precision);
    if (best != model.precision)
      llvm::errs() << "nnc: note: " << (options.variant.empty() ? target.name : options.variant)
                   << " has no " << model.precision << " products, so they use " << best << "\n";
    StringRef source = sources.getMemoryBuffer(sources.getMainFileID())->getBuffer();
    FailureOr<Bundle> bundle = compile(model, source, target, variants, options.tune);
    if (failed(bundle))
      return BadInput;
    if (llvm::Error error = writeBundle(*bundle, folder))
      return fail(BadInput, std::move(error));
    return Done;
  }

  MLIRContext context;
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler diagnostics{sources, &context};
  Model model;
};

Status checkVariant(const Options &options) {
  for (const std::string &name : options.targets) {
    const Target &target = *findTarget(name);
    if (options.variant.empty() || target.findVariant(options.variant))
      continue;
    auto names = llvm::map_range(target.variants,
                                 [](const Variant &known) { return StringRef(known.name); });
    return fail(WrongUsage, target.name + " has no variant '" + options.variant + "', but " +
                                llvm::join(names, ", "));
  }
  return Done;
}

Status emit(const Options &options) {
  Stage stage = kStages.at(options.stage);
  bool needsTarget = stage > Stage::Graph;
  if (needsTarget && options.targets.size() != 1)
    return fail(WrongUsage, "--emit=" + options.stage + " needs exactly one --target");
  Compilation compilation;
  if (failed(compilation.load(options, stage)))
    return BadInput;
  const Model &model = compilation.model;
  if (!needsTarget) {
    model.module.get().print(llvm::outs());
    return Done;
  }

  const Target &target = *findTarget(options.targets.front());
  const Variant *variant = compilation.variantsOf(target, options).front();
  return failed(printStage(model, target, *variant, stage, llvm::outs())) ? BadInput : Done;
}

Status build(const Options &options) {
  if (options.targets.empty())
    return fail(WrongUsage, "--target is required: " + targetNames());
  Compilation compilation;
  if (failed(compilation.load(options)))
    return BadInput;
  fs::path folder = options.folder.empty() ? folderFor(compilation.model.name) : options.folder;
  for (const std::string &name : options.targets) {
    Status status = compilation.write(*findTarget(name), options,
                                      options.targets.size() == 1 ? folder : folder / name);
    if (status != Done)
      return status;
  }
  return Done;
}

int train(Options options, std::vector<std::string> runArguments, const char *argv0) {
  if (options.targets.size() > 1)
    return fail(WrongUsage, "nnc train takes one --target");
  llvm::Expected<Runner> runner = Runner::besideThisProgram(argv0);
  if (!runner)
    return fail(NoDevice, runner.takeError());
  if (options.targets.empty()) {
    llvm::Expected<const Target *> target = runner->chooseTarget(options.device);
    if (!target)
      return fail(NoDevice, target.takeError());
    options.targets = {(*target)->name};
  }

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
  if (Status status = build(options); status != Done)
    return status;

  // An absolute path cannot be taken for an option, or for the word `devices`.
  runArguments.insert(runArguments.begin(), {fs::absolute(options.folder).string(), "train"});
  if (!options.device.empty())
    runArguments.push_back("--device=" + options.device);
  llvm::Expected<int> status = runner->run(runArguments);
  return status ? *status : fail(NoDevice, status.takeError());
}

void addSharedOptions(CLI::App &app, Options &options) {
  app.add_option("model", options.model, "The model file")->required()->type_name("MODEL.yaml");
  app.add_option("--target", options.targets, "What to compile for: " + targetNames())
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check([](const std::string &name) {
        return findTarget(name) || name == kAllTargets
                   ? ""
                   : "there is no target '" + name + "', but " + targetNames();
      });
  app.add_option("-D", options.defines, "Overrides one of the model's constants")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
}

void addBuildOptions(CLI::App &app, Options &options) {
  app.description("Compiles a model to a bundle of kernels, which nnc-run or a host program runs.");
  app.footer("'nnc train MODEL.yaml' compiles for the best device here, and trains.\n"
             "'nnc functions' lists the built-in functions.\n"
             "'nnc schema' prints a JSON Schema of model files, for editors.");
  app.set_version_flag("--version", "nnc " NNC_VERSION);
  CLI::Option *folder =
      app.add_option(
             "-o", options.folder,
             "The bundle, or with several targets a folder of them; by default the model's name")
          ->type_name("DIR");
  app.add_option("--entries", options.entries, "Compiles only these entries")
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false);
  CLI::Option *tune =
      app.add_flag("--tune", options.tune, "Adds other schedules, for 'nnc-run DIR tune' to try");
  app.add_option("--emit", options.stage, "Prints a stage of the compilation instead")
      ->type_name("STAGE")
      ->check(CLI::IsMember(kStages))
      ->excludes(folder)
      ->excludes(tune);
  app.add_option("--variant", options.variant,
                 "Compiles only this variant; by default all, or for --emit the best")
      ->type_name("NAME");
}

void addTrainOptions(CLI::App &app, Options &options) {
  app.description("Compiles a model for the best device here, and trains it.");
  app.footer("Further options, after the model, go to 'nnc-run DIR train'; see 'nnc-run --help'.");
  app.add_option("-o", options.folder, "Keeps the bundle in this folder")->type_name("DIR");
  app.add_option("--device", options.device, "Part of a name that 'nnc-run devices' lists")
      ->type_name("NAME");
  app.allow_extras();
}

/// A status, if the command ends here.
std::optional<int> parse(CLI::App &app, int argc, char **argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    return fail(WrongUsage, Twine(error.what()) + "; see '" + app.get_name() + " --help'");
  }
}

int functions(int argc, char **argv) {
  CLI::App app("Lists the built-in functions, or describes one.", "nnc functions");
  std::string name;
  bool markdown = false;
  CLI::Option *one = app.add_option("name", name, "A function")->type_name("NAME");
  app.add_flag("--markdown", markdown, "Prints the whole reference page")->excludes(one);
  if (std::optional<int> status = parse(app, argc, argv))
    return *status;
  if (markdown)
    printFunctionPage(llvm::outs());
  else if (one->empty())
    printFunctionList(llvm::outs());
  else if (llvm::Error error = printFunction(name, llvm::outs()))
    return fail(WrongUsage, std::move(error));
  return Done;
}

int schema(int argc, char **argv) {
  CLI::App app("Prints a JSON Schema of model files, for editors.", "nnc schema");
  if (std::optional<int> status = parse(app, argc, argv))
    return *status;
  printSchema(llvm::outs());
  return Done;
}

int run(int argc, char **argv) {
  StringRef command = argc > 1 ? argv[1] : "";
  if (command == "functions")
    return functions(argc - 1, argv + 1);
  if (command == "schema")
    return schema(argc - 1, argv + 1);

  bool trains = command == "train";
  Options options;
  CLI::App app("", trains ? "nnc train" : "nnc");
  addSharedOptions(app, options);
  trains ? addTrainOptions(app, options) : addBuildOptions(app, options);
  if (std::optional<int> status = parse(app, argc - trains, argv + trains))
    return *status;

  options.targets = expandAll(options.targets);
  if (trains)
    return train(options, app.remaining(), argv[0]);
  if (Status status = checkVariant(options); status != Done)
    return status;
  return options.stage.empty() ? build(options) : emit(options);
}

} // namespace

int main(int argc, char **argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception &error) {
    return fail(BadInput, error.what());
  }
}
