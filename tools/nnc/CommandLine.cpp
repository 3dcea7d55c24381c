#include "tools/nnc/CommandLine.h"

#include "compiler/frontend/Reference.h"
#include "tools/nnc/Command.h"

namespace nnc::cli {
namespace {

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
  if (command == "import")
    return importModel(argc - 1, argv + 1);
  if (command == "train")
    return train(argc - 1, argv + 1, argv[0]);
  if (command == "summary")
    return summary(argc - 1, argv + 1, argv[0]);
  return build(argc, argv);
}

} // namespace

int runCommandLine(int argc, char **argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception &error) {
    return fail(BadInput, error.what());
  }
}

} // namespace nnc::cli
