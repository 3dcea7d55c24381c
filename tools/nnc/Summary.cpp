// `nnc summary MODEL`.

#include "compiler/Summary.h"

#include "compiler/Runner.h"
#include "tools/nnc/Command.h"

namespace nnc::cli {

int summary(int argc, char **argv, const char *program) {
  CLI::App app("Lists a model's steps, and what inference and training cost.", "nnc summary");
  app.footer("The target is by default the one that 'nnc train' would take here.");
  ModelOptions options;
  bool asJson = false, withCauses = false;
  options.addTo(app);
  app.add_option("--variant", options.variant, "One of the target's variants; by default the best")
      ->type_name("NAME")
      ->needs("--target");
  app.add_flag("--why", withCauses, "Also says why each launch is not part of the one before");
  app.add_flag("--json", asJson, "Prints one JSON object");
  if (std::optional<int> status = parse(app, argc, argv))
    return *status;
  if (Status status = options.resolve(); status != Done)
    return status;
  if (options.targets.size() > 1)
    return fail(WrongUsage, "nnc summary takes one --target");

  Compilation compilation(options);
  if (failed(compilation.load({.sizes = Sizes::Fixed})))
    return BadInput;
  auto chooseTarget = [&]() -> llvm::Expected<const Target *> {
    if (!options.targets.empty())
      return findTarget(options.targets.front());
    llvm::Expected<Runner> runner = Runner::besideThisProgram(program);
    return runner ? runner->chooseTarget("") : runner.takeError();
  };
  llvm::Expected<const Target *> target = chooseTarget();
  if (!target)
    return fail(NoDevice, toString(target.takeError()) + "; name a --target");
  FailureOr<Summary> made =
      summarize(compilation.model, **target, *compilation.variantsOf(**target).front(), withCauses);
  if (failed(made))
    return BadInput;
  asJson ? made->printJson(llvm::outs()) : made->printTable(llvm::outs());
  return Done;
}

} // namespace nnc::cli
