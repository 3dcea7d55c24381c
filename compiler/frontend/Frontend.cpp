#include "compiler/frontend/Frontend.h"

#include "compiler/frontend/Bounds.h"
#include "compiler/frontend/ModelFile.h"
#include "compiler/frontend/Sections.h"
#include "compiler/frontend/onnx/Standalone.h"
#include "dialects/nnc/Dialect.h"

#include "mlir/IR/Verifier.h"
#include "llvm/Support/Path.h"

namespace nnc {
namespace frontend {
namespace {

// A newer file has keys that this version does not know, so its format is checked first.
void checkKeys(const Node &root) {
  const Node *version = root.find("format");
  if (version && version->asText("'format'") != "1")
    throw ModelError(version->place, "this nnc reads format 1, but the model has format {}",
                     version->text);
  for (const auto &[key, value] : root.entries)
    if (llvm::is_contained(kTrainKeys, key.text) && root.find("model"))
      throw ModelError(key.place, "'{}' belongs under 'train'", key.text);
  root.expectKeys("a model",
                  {"format", "name", "precision", "constants", "sizes", "inputs", "params", "state",
                   "storage", "imports", "blocks", "model", "outputs", "entries", "train", "data"});
}

std::string readName(const Node *node, StringRef path) {
  StringRef stem = path == "-" ? "model" : llvm::sys::path::stem(path);
  if (!node)
    return llvm::json::isUTF8(stem) ? stem.str() : llvm::json::fixUTF8(stem);
  if (node->asText("'name'").empty())
    throw ModelError(node->place, "'name' is empty");
  return node->text;
}

std::string readPrecision(const Node *node) {
  if (!node)
    return "f32";
  checkChoice(node->place, "'precision'", node->asText("'precision'"),
              {"f32", "tf32", "f16", "bf16"});
  return node->text;
}

// `text` without comments and without the section `data`, but with all its line breaks. A section
// reaches from its key to the next one's. No step can hold a '#', so any '#' starts a comment.
std::string quotableText(StringRef text, const Node &root) {
  std::map<const char *, bool> isPrivateFrom;
  for (const auto &[key, value] : root.entries)
    isPrivateFrom[key.place.getPointer()] = key.text == "data";
  std::string quotable;
  bool isPrivate = true, inComment = false;
  for (const char &character : text) {
    if (auto section = isPrivateFrom.find(&character); section != isPrivateFrom.end())
      isPrivate = section->second;
    inComment = character == '#' || (inComment && character != '\n');
    if (character == '\n' || (!isPrivate && !inComment))
      quotable += character;
  }
  return quotable;
}

void buildFromYaml(Model &model, Program &program, const Node &root) {
  Network network(program, root);
  const Node *train = root.find("train");
  model.standardizes = buildInfer(network);
  if (const Node *storage = root.find("storage"))
    markStorage(program, *storage);
  if (train)
    model.frozen = markParameters(program, *train);
  buildEntries(network, root.find("entries"));
  if (train)
    model.train = buildTraining(network, *train);
  quantizeReads(program);
  buildInit(program);
  layers::splitMergedAxes(*model.module);
  model.bounds = traceBounds(program);
  model.network = network.hash();
  if (const Node *data = root.find("data"))
    model.data = readData(network, *data);
  model.tunedBatch = network.tunedBatch ? network.tunedBatch : model.train.getInteger("batch");
}

/// Builds a model under one assumption after another, and keeps the error that came latest in it.
class Translator {
public:
  Translator(MLIRContext &context, Sources &sources, Sizes kind, Place start, std::string name,
             std::string precision)
      : context(context), sources(sources), kind(kind), start(start), name(std::move(name)),
        precision(std::move(precision)) {}

  // Sizes that fail to match may do so for every multiple of some stride. So a model with an error
  // is tried again under such assumptions, for as long as they get it further.
  std::optional<Model> attempt(function_ref<void(Model &, Program &)> build) {
    constexpr int kMostAttempts = 32;
    std::optional<size_t> reached;
    std::deque<Moduli> untried(1);
    for (int count = 0; count < kMostAttempts && !untried.empty() && !isExhausted(); ++count) {
      Model model{.module = ModuleOp::create(sources.locate(context, start)),
                  .name = name,
                  .precision = precision};
      attr::Precision::set(*model.module, StringAttr::get(&context, precision));
      RunTimeSizes sizes(kind == Sizes::Fixed, untried.front());
      untried.pop_front();
      Program program(*model.module, sources, sizes);
      try {
        build(model, program);
        return finish(std::move(model), program);
      } catch (const ModelError &error) {
        work += program.workDone;
        if (!furthest || program.progress > progress)
          std::tie(furthest, progress) = std::tuple(error, program.progress);
        if (reached >= program.progress)
          continue;
        reached = program.progress;
        std::vector<Moduli> stricter = sizes.stricterModuli();
        untried.assign(stricter.begin(), stricter.end());
      }
    }
    return std::nullopt;
  }

  [[noreturn]] void giveUp() { throw ModelError(std::move(*furthest)); }

private:
  bool isExhausted() const { return work > 4 * kMaxOperations * kWorkPerOperation; }

  static Model finish(Model model, Program &program) {
    model.sizes = program.sizes.named;
    model.needs = program.sizes.needs;
    if (!model.tunedBatch && !model.sizes.empty())
      model.tunedBatch = 1;
    for (auto &[global, values] : program.initialValues)
      model.importedValues[{global.getRole(), global.getLabel().str()}] = std::move(values);
    return model;
  }

  MLIRContext &context;
  Sources &sources;
  Sizes kind;
  Place start;
  std::string name, precision;
  std::optional<ModelError> furthest;
  size_t progress = 0, work = 0;
};

void addDefines(Sources &sources, ArrayRef<std::string> defines) {
  for (const std::string &define : defines)
    sources.defines.push_back(sources.add(define, "-D " + define));
}

Model translateYaml(MLIRContext &context, Sources &sources, const LoadOptions &options) {
  auto file = readModelFile(sources.path);
  if (!file)
    throw ModelError({}, "cannot read '{}': {}", sources.path, toString(file.takeError()));
  sources.yaml = sources.add(*file, sources.path);
  addDefines(sources, options.defines);
  Document document(sources.yaml);
  const Node &root = document.root();
  checkKeys(root);
  Translator translator(context, sources, options.sizes, root.place,
                        readName(root.find("name"), sources.path),
                        readPrecision(root.find("precision")));
  std::optional<Model> model = translator.attempt(
      [&](Model &made, Program &program) { buildFromYaml(made, program, root); });
  if (!model)
    translator.giveUp();
  model->source = quotableText(sources.yaml, root);
  return std::move(*model);
}

Model translateOnnx(MLIRContext &context, Sources &sources, const LoadOptions &options) {
  const onnx::File &file = sources.onnxFile(sources.path, {});
  addDefines(sources, options.defines);
  Translator translator(context, sources, options.sizes, file.placeOf(0),
                        readName(nullptr, sources.path), "f32");
  for (const onnx::Reading &reading : onnx::readingsOf(file))
    if (std::optional<Model> model = translator.attempt([&](Model &made, Program &program) {
          onnx::buildStandalone(made, program, file, reading, options.withForward);
        }))
      return std::move(*model);
  translator.giveUp();
}

} // namespace
} // namespace frontend

bool isOnnxFile(StringRef path) { return path.ends_with_insensitive(".onnx"); }

FailureOr<Model> loadModel(MLIRContext &context, llvm::SourceMgr &manager, StringRef path,
                           const LoadOptions &options) {
  using namespace frontend;
  context.loadDialect<nn::NnDialect>();
  auto sources = std::make_shared<Sources>(manager, path);
  try {
    Model model = (isOnnxFile(path) ? translateOnnx : translateYaml)(context, *sources, options);
    model.sources = sources;
    if (failed(verify(*model.module)))
      return failure();
    return model;
  } catch (const ModelError &error) {
    sources->report(context, error);
    return failure();
  }
}

} // namespace nnc
