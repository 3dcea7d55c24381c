#include "tools/nnc/Command.h"

#include "compiler/linkable/Linkable.h"

namespace nnc::cli {
namespace {

constexpr StringLiteral kAllTargets = "all";

std::vector<std::string> listedTargets() {
  std::vector<std::string> names;
  for (const Target &target : allTargets())
    if (!target.hidden)
      names.push_back(target.name);
  return names;
}

std::vector<std::string> expandAll(ArrayRef<std::string> given) {
  std::vector<std::string> names;
  for (const std::string &name : given)
    llvm::append_range(names, name == kAllTargets ? listedTargets() : std::vector{name});
  return names;
}

std::string familyNames() {
  return llvm::join(llvm::map_range(allFamilies(), std::mem_fn(&Family::name)), ", ") +
         "; or the part before a hyphen, or a vendor";
}

} // namespace

Status fail(Status status, const Twine &message) {
  llvm::errs() << "nnc: error: " << message << "\n";
  return status;
}

Status fail(Status status, llvm::Error error) { return fail(status, toString(std::move(error))); }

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

std::string targetNames() { return llvm::join(listedTargets(), ", ") + " or " + kAllTargets.str(); }

void ModelOptions::addTo(CLI::App &app) {
  app.add_option("model", model, "A model file, an ONNX file, or - for standard input")
      ->required()
      ->type_name("MODEL");
  app.add_option("--target", targets, "What to compile for: " + targetNames())
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check([](const std::string &name) {
        return findTarget(name) || name == kAllTargets
                   ? ""
                   : "there is no target '" + name + "', but " + targetNames();
      });
  app.add_option("--family", families,
                 "Plans only for these GPUs, with cuda and vulkan: " + familyNames())
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check([](const std::string &name) {
        return familiesNamed(name).empty()
                   ? "there is no family '" + name + "', but " + familyNames()
                   : "";
      });
  app.add_option("-D", defines, "Overrides one of the model's constants")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
}

const Target &ModelOptions::narrowed(const Target &target) const {
  if (families.empty() || !target.variantsFor)
    return target; // NOLINT(bugprone-return-const-ref-from-parameter): targets are static.
  auto [place, isNew] = narrowedTargets.try_emplace(target.name, target);
  if (isNew) {
    place->second.families = familiesNamed(families);
    place->second.variants = target.variantsFor(place->second.families);
  }
  return place->second;
}

Status ModelOptions::checkFamilies() const {
  // A target that knows none of the families is left with its baseline.
  auto knowsThem = [&](const std::string &name) {
    const Target &target = *findTarget(name);
    return target.variantsFor && narrowed(target).variants.size() > 1;
  };
  if (families.empty() || targets.empty() || llvm::any_of(targets, knowsThem))
    return Done;
  return fail(WrongUsage, "--family goes with --target=vulkan, or for NVIDIA's GPUs with cuda");
}

Status ModelOptions::resolve() {
  targets = expandAll(targets);
  if (Status status = checkFamilies(); status != Done)
    return status;
  if (!architecture.empty() && !llvm::is_contained(targets, "cpu"))
    return fail(WrongUsage, "--arch goes with --target=cpu");
  if (!system.empty() && !llvm::is_contained(targets, "cpu"))
    return fail(WrongUsage,
                "--os goes with --target=cpu; the other bundles are the same on every system");
  if (system == "windows") {
    if (architecture == "aarch64")
      return fail(WrongUsage, "on Windows, the cpu target runs only on x86_64");
    architecture = "x86_64";
  }
  for (const std::string &name : targets) {
    const Target &target = narrowed(*findTarget(name));
    const Variant *chosen = target.findVariant(variant);
    if (chosen && name == "cpu" && !architecture.empty() && chosen->architecture() != architecture)
      return fail(WrongUsage, "the variant '" + variant + "' is not for " + architecture);
    if (chosen || variant.empty())
      continue;
    auto names = llvm::map_range(target.variants,
                                 [](const Variant &known) { return StringRef(known.name); });
    return fail(WrongUsage, target.name + " has no variant '" + variant +
                                (&target == findTarget(name) ? "'" : "' for these families") +
                                ", but " + llvm::join(names, ", "));
  }
  return Done;
}

Compilation::Compilation(const ModelOptions &options) : options(options) {
  DialectRegistry registry;
  registerAllDialects(registry);
  context.appendDialectRegistry(registry);
  context.loadAllAvailableDialects();
  context.printOpOnDiagnostic(false);
}

LogicalResult Compilation::load(LoadOptions how) {
  how.defines = options.defines;
  FailureOr<Model> loaded = loadModel(context, sources, options.model, how);
  if (failed(loaded))
    return failure();
  model = std::move(*loaded);
  return success();
}

SmallVector<const Variant *> Compilation::variantsOf(const Target &target) const {
  if (options.variant.empty())
    return variantsFor(options.narrowed(target), model.precision, options.architecture);
  return {options.narrowed(target).findVariant(options.variant)};
}

FailureOr<Bundle> Compilation::bundleFor(const Target &target, bool withCandidates) const {
  SmallVector<const Variant *> variants = variantsOf(target);
  StringRef best = precisionOn(variants.front()->device, model.precision);
  if (best != model.precision)
    llvm::errs() << "nnc: note: " << (options.variant.empty() ? target.name : options.variant)
                 << " has no " << model.precision << " matmuls, so they use " << best << "\n";
  FailureOr<Bundle> bundle =
      compile(model, source(), options.narrowed(target), variants, withCandidates);
  auto system = options.system == "windows" ? OperatingSystem::Windows : OperatingSystem::Linux;
  if (failed(bundle) || failed(addObjectFile(*bundle, target, system, model.module.get().getLoc())))
    return failure();
  return bundle;
}

} // namespace nnc::cli
