// `nnc MODEL`: writes bundles, a function, or a phase of the compilation.

#include "compiler/Derivatives.h"
#include "compiler/Function.h"
#include "compiler/frontend/Sources.h"
#include "dialects/nnc/Dialect.h"
#include "tools/nnc/Command.h"
#include "tools/nnc/Function.h"

#include "llvm/Support/MemoryBuffer.h"

namespace nnc::cli {
namespace {

namespace fs = std::filesystem;

struct Options : ModelOptions {
  std::string output, phase, depfile, derivatives;
  std::vector<std::string> entries;
  bool tune = false;
  std::optional<uint32_t> tilingSample;
  FunctionOptions function;
};

const std::map<std::string, Phase> kPhases{{"nn", Phase::Nn},         {"graph", Phase::Graph},
                                           {"plan", Phase::Plan},     {"tile", Phase::Tile},
                                           {"layout", Phase::Layout}, {"thread", Phase::Thread},
                                           {"code", Phase::Code}};

/// A name that stays in the current folder, and that no shell or option parser misreads.
std::string folderFor(StringRef modelName) {
  std::string folder = plainName(modelName);
  for (size_t i = 1; i < folder.size(); ++i)
    if (modelName[i] == '-' || modelName[i] == '.')
      folder[i] = modelName[i];
  return folder;
}

LogicalResult applyDerivatives(Model &model, StringRef path) {
  auto file = llvm::MemoryBuffer::getFile(path);
  llvm::Expected<Derivatives> request =
      file ? parseDerivatives((*file)->getBuffer()) : llvm::errorCodeToError(file.getError());
  if (!request)
    return failure(fail(BadInput, "cannot read '" + path + "': " + toString(request.takeError())));
  return takeDerivatives(model, *request);
}

LogicalResult load(Compilation &compilation, const Options &options) {
  bool withForward =
      !options.derivatives.empty() || llvm::any_of(options.entries, [](StringRef entry) {
        return entry == "forward" || entry == "backward";
      });
  if (failed(compilation.load({.withForward = withForward})) ||
      (!options.derivatives.empty() &&
       failed(applyDerivatives(compilation.model, options.derivatives))))
    return failure();
  ModuleOp module = *compilation.model.module;
  if (options.tilingSample)
    attr::TilingSample::set(module, Builder(module).getI64IntegerAttr(*options.tilingSample));
  return success();
}

Status emit(const Options &options) {
  Phase phase = kPhases.at(options.phase);
  bool needsTarget = phase > Phase::Graph;
  if (needsTarget && options.targets.size() != 1)
    return fail(WrongUsage, "--emit=" + options.phase + " needs exactly one --target");
  Compilation compilation(options);
  Model &model = compilation.model;
  if (failed(load(compilation, options)) ||
      (phase != Phase::Nn &&
       failed(lowerWithPacks(model, options.entries, options.function.textures))))
    return BadInput;
  if (!needsTarget) {
    model.module.get().print(llvm::outs());
    return Done;
  }

  const Target &target = *findTarget(options.targets.front());
  const Variant *variant = compilation.variantsOf(target).front();
  return failed(printPhase(model, target, *variant, phase, llvm::outs())) ? BadInput : Done;
}

/// A rule in Make's syntax, as build systems read from C compilers.
llvm::Error writeDepfile(StringRef path, const fs::path &target, const Model &model) {
  return llvm::writeToOutput(path, [&](raw_ostream &out) {
    auto print = [&](const fs::path &file) {
      for (char character : fs::absolute(file).string())
        out << (character == '$'                      ? "$"
                : StringRef(" #").contains(character) ? "\\"
                                                      : "")
            << character;
    };
    print(target);
    out << ":";
    for (const std::string &file : model.sources->paths()) {
      out << " ";
      print(file);
    }
    out << "\n";
    return llvm::Error::success();
  });
}

Status writeBundles(const Options &options) {
  if (options.targets.empty())
    return fail(WrongUsage, "--target is required: " + targetNames());
  Compilation compilation(options);
  if (failed(load(compilation, options)) ||
      failed(lowerWithPacks(compilation.model, options.entries, options.function.textures)))
    return BadInput;
  fs::path root = options.output.empty() ? folderFor(compilation.model.name) : options.output;
  for (const std::string &name : options.targets) {
    fs::path folder = options.targets.size() == 1 ? root : root / name;
    if (llvm::Error error = checkBundleFolder(folder))
      return fail(BadInput, std::move(error));
    FailureOr<Bundle> bundle = compilation.bundleFor(*findTarget(name), options.tune);
    if (failed(bundle))
      return BadInput;
    if (llvm::Error error = writeBundle(*bundle, folder))
      return fail(BadInput, std::move(error));
  }
  if (!options.depfile.empty())
    if (llvm::Error error =
            writeDepfile(options.depfile, root / kManifestFile.str(), compilation.model))
      return fail(BadInput, std::move(error));
  return Done;
}

void addOptions(CLI::App &app, Options &options) {
  app.footer("'nnc train MODEL.yaml' compiles for the best device here, and trains.\n"
             "'nnc summary MODEL.yaml' lists its steps, and what it costs.\n"
             "'nnc import CONFIG.json' writes a model file from tiny-cuda-nn's.\n"
             "'nnc functions' lists the built-in functions.\n"
             "'nnc schema' prints a JSON Schema of model files, for editors.");
  app.set_version_flag("--version", "nnc " NNC_VERSION);
  options.addTo(app);
  CLI::Option *output =
      app.add_option("-o", options.output,
                     "The bundle, or with several targets a folder of them; by default the model's "
                     "name. With --function, a file; by default standard output")
          ->type_name("PATH");
  CLI::Option *entries = app.add_option("--entries", options.entries, "Compiles only these entries")
                             ->type_name("NAME")
                             ->delimiter(',')
                             ->allow_extra_args(false);
  CLI::Option *tune =
      app.add_flag("--tune", options.tune, "Adds other schedules, for 'nnc-run DIR tune' to try");
  CLI::Option *phase =
      app.add_option("--emit", options.phase, "Prints a phase of the compilation instead")
          ->type_name("PHASE")
          ->check(CLI::IsMember(kPhases))
          ->excludes(output)
          ->excludes(tune);
  app.add_option("--sample-tilings", options.tilingSample,
                 "Takes random tilings, to calibrate or test the compiler; 0 takes the best")
      ->type_name("SEED")
      ->excludes(tune);
  app.add_option("--variant", options.variant,
                 "Compiles only this variant; by default all, or for --emit the best")
      ->type_name("NAME");
  app.add_option("--arch", options.architecture,
                 "The processors of the cpu target; by default x86_64")
      ->type_name("NAME")
      ->check(CLI::IsMember({"x86_64", "aarch64"}));
  app.add_option("--os", options.system,
                 "The system that the cpu target's NAME.o is for; by default linux")
      ->type_name("NAME")
      ->check(CLI::IsMember({"linux", "windows"}));
  CLI::Option *depfile = app.add_option("--depfile", options.depfile,
                                        "Lists the files that were read, for a build system")
                             ->type_name("FILE")
                             ->excludes(phase);
  // For nnc.torch, and so not in the help.
  CLI::Option *derivatives = app.add_option("--derivatives", options.derivatives)->group("");
  options.function.addTo(app)->excludes(entries, tune, phase, depfile, derivatives);
}

} // namespace

int build(int argc, char **argv) {
  CLI::App app("Compiles a model to a bundle of kernels, which nnc-run or a host program runs.",
               "nnc");
  Options options;
  addOptions(app, options);
  if (std::optional<int> status = parse(app, argc, argv))
    return *status;
  if (Status status = options.resolve(); status != Done)
    return status;
  if (app.count("--function"))
    return writeFunction(options, options.function, options.output);
  if (!options.function.textures.empty() &&
      llvm::none_of(options.entries, [](StringRef entry) { return entry.ends_with(".pack"); }))
    return fail(WrongUsage, "--texture needs --function, or an ENTRY.pack among --entries");
  return options.phase.empty() ? writeBundles(options) : emit(options);
}

} // namespace nnc::cli
