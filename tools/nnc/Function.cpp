#include "tools/nnc/Function.h"

#include "compiler/Function.h"
#include "targets/function/Names.h"
#include "tools/nnc/Weights.h"

#include "llvm/Support/FileSystem.h"

namespace nnc::cli {
namespace {

namespace fs = llvm::sys::fs;

std::optional<function::Binding> parseBinding(StringRef text) {
  uint16_t set = 0, number = 0;
  if (!text.getAsInteger(10, number))
    return function::Binding{.number = number};
  auto [before, after] = text.split(':');
  if (before.getAsInteger(10, set) || after.getAsInteger(10, number))
    return std::nullopt;
  return function::Binding{set, number};
}

std::string checkIdentifier(const std::string &name) {
  return function::isIdentifier(name) ? ""
                                      : "a name starts with a letter, and has only letters, digits "
                                        "and single '_' between them";
}

llvm::Error save(StringRef text, StringRef path) {
  auto write = [&](llvm::raw_fd_ostream &out) {
    (out << text).flush();
    std::error_code problem = out.error();
    out.clear_error();
    return llvm::errorCodeToError(problem);
  };
  if (path.empty())
    return write(llvm::outs());

  // A link, a device or a pipe must stay what it is.
  if (fs::file_status status;
      !fs::status(path, status, /*follow=*/false) && !fs::is_regular_file(status)) {
    int descriptor = -1;
    if (std::error_code problem = fs::openFileForWrite(path, descriptor))
      return llvm::errorCodeToError(problem);
    llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/true);
    return write(out);
  }
  llvm::Expected<fs::TempFile> file = fs::TempFile::create(path + ".%%%%%%");
  if (!file)
    return file.takeError();
  llvm::raw_fd_ostream out(file->FD, /*shouldClose=*/false);
  if (llvm::Error error = write(out))
    return joinErrors(std::move(error), file->discard());
  return file->keep(path);
}

} // namespace

CLI::Option *FunctionOptions::addTo(CLI::App &app) {
  auto add = [&](const char *flag, std::string &value, const char *type, const char *help) {
    return app.add_option(flag, value, help)->type_name(type)->group("A function for a shader");
  };
  CLI::Option *function = add("--function", entry, "ENTRY",
                              "Writes a function that evaluates one sample of this entry instead");
  std::vector<std::string> languages;
  for (const function::Language &known : function::allLanguages())
    languages.push_back(known.name.str());
  function->needs(add("--lang", language, "NAME", "Its language")
                      ->check(CLI::IsMember(languages))
                      ->needs(function));
  add("--name", name, "NAME", "Its name; by default nnc_MODEL_ENTRY")
      ->check(checkIdentifier)
      ->needs(function);
  CLI::Option *constants =
      add("--weights", weights, "FILE", "Takes its weights from this file, as constants")
          ->needs(function);
  app.add_flag("--ignore-extra", ignoresExtra,
               "Passes over that file's tensors that are no parameters")
      ->group(constants->get_group())
      ->needs(constants);
  CLI::Option *bound =
      add("--binding", binding, "[SET:]N", "Where the buffer 'parameters' is bound; by default 0")
          ->check([](const std::string &text) {
            return parseBinding(text) ? "" : "write N or SET:N, each from 0 to 65535";
          })
          ->needs(function)
          ->excludes(constants);
  CLI::Option *reading =
      add("--reader", reader, "NAME", "Gets float i of that buffer from NAME(i), which you define")
          ->check(checkIdentifier)
          ->needs(function)
          ->excludes(constants)
          ->excludes(bound);
  add("--precision", precision, "TYPE", "With f16, its layers compute in that if the model's may")
      ->check(CLI::IsMember({"f32", "f16"}))
      ->needs(function);
  auto flag = [&](const char *name, bool &value, const char *help) {
    return app.add_flag(name, value, help)->group(function->get_group())->needs(function);
  };
  flag("--compact", isCompact, "Reads the buffer that the bundle's entry ENTRY.pack writes")
      ->excludes(constants);
  flag("--cooperative", isCooperative, "Does so in f16, by GLSL's cooperative vectors")
      ->excludes(constants, reading);
  app.add_option("--texture", textures, "Reads these inputs or parameters from textures")
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->group(function->get_group());
  return function;
}

Status writeFunction(const ModelOptions &model, const FunctionOptions &options, StringRef path) {
  const function::Language *language = function::findLanguage(options.language);
  if (!options.binding.empty() && !language->bind)
    return fail(WrongUsage, "in " + options.language +
                                " the weights are an argument, so --binding has no meaning");
  if (options.isCooperative && options.language != "glsl")
    return fail(WrongUsage, "--cooperative needs --lang=glsl");
  if (!options.textures.empty() && !language->textures)
    return fail(WrongUsage, "in " + options.language + " a function has no textures; use --reader");
  if (!model.variant.empty() && model.targets.empty())
    return fail(WrongUsage, "--variant needs a --target");
  for (StringRef input : {StringRef(model.model), StringRef(options.weights)})
    if (fs::equivalent(path, input))
      return fail(BadInput, "-o would overwrite '" + input + "'");

  Compilation compilation(model);
  if (failed(compilation.load({.sizes = Sizes::Fixed})))
    return BadInput;
  FunctionRequest request{
      .entry = options.entry,
      .style = {.language = language,
                .name = options.name,
                .binding = parseBinding(options.binding).value_or(function::Binding()),
                .reader = options.reader,
                .isCooperative = options.isCooperative},
      .isCompact = options.isCompact || options.isCooperative,
      .prefersHalves = options.precision == "f16" || options.isCooperative,
      .textures = options.textures};
  if (!options.weights.empty())
    request.weights = std::bind_front(readWeights, options.weights, options.ignoresExtra);
  request.takesImportedWeights = isOnnxFile(model.model) && !request.isCompact &&
                                 options.binding.empty() && options.reader.empty();
  for (const Target &target : allTargets())
    if (model.targets.empty() || llvm::is_contained(model.targets, target.name))
      request.variants.append(compilation.variantsOf(target));
  FailureOr<std::string> text =
      compileFunction(compilation.model, compilation.source(), std::move(request));
  if (failed(text))
    return BadInput;
  if (llvm::Error error = save(*text, path))
    return fail(BadInput, "cannot write '" + (path.empty() ? "standard output" : path) +
                              "': " + toString(std::move(error)));
  return Done;
}

} // namespace nnc::cli
