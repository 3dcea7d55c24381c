// `nnc import`: a model file from tiny-cuda-nn's configuration, and weights from its parameters.
#include "tools/data/Files.h"
#include "tools/nnc/Command.h"
#include "tools/nnc/tcnn/Config.h"

#include "llvm/Support/FileSystem.h"

namespace nnc::cli {
namespace {

using namespace tcnn;

constexpr int64_t kMostDimensions = 1024;

struct Options {
  std::string config, output, parameters, weights;
  std::optional<int64_t> inputs, outputs;
};

/// With tiny-cuda-nn's columns, for when no layer follows whose weights could be rearranged.
std::string inItsOwnOrder(const Encoded &encoded) {
  std::vector<std::string> sources, constants;
  bool isSame = true;
  for (Column column : encoded.columns) {
    isSame &= column.source == std::ssize(sources);
    sources.push_back(std::to_string(column.source.value_or(-1)));
    constants.push_back(spell(float(column.padding)));
  }
  if (isSame)
    return encoded.expression;
  return llvm::formatv("gather({0}, expand([{1:$[, ]}], [batch, {2}]), 1) + [{3:$[, ]}]",
                       encoded.expression, llvm::iterator_range(sources), sources.size(),
                       llvm::iterator_range(constants));
}

int64_t dimensionsOf(Section &config, std::optional<int64_t> given, const char *key,
                     StringRef flag) {
  if (!given && !config.has(key))
    config.refuse(key, "is missing, so give " + flag);
  return given.value_or(config.whole(key, given, 1, kMostDimensions));
}

std::string translate(Section &config, const Options &options, Translation &model) {
  int64_t inputs = dimensionsOf(config, options.inputs, "n_input_dims", "--inputs");
  bool hasEncoding = config.has("encoding"), hasNetwork = config.has("network");
  if (!hasEncoding && !hasNetwork)
    config.refuse("", "has neither an 'encoding' nor a 'network'");
  Section encoding = config.section("encoding");
  model.encoded =
      translateEncoding(encoding, 0, inputs, inputs, model, hasEncoding ? "oneblob" : "identity");
  if (model.encoded.width == 0)
    encoding.refuse("", "gives no columns");

  int64_t outputs = model.encoded.width;
  if (hasNetwork) {
    outputs = dimensionsOf(config, options.outputs, "n_output_dims", "--outputs");
    if (model.encoded.expression != "x" && model.encoded.expression != "grid")
      model.steps.push_back("encoded = " + model.encoded.expression);
    Section network = config.section("network");
    translateNetwork(network, outputs, model);
  } else {
    model.steps.push_back("output = " + inItsOwnOrder(model.encoded));
    outputs = std::ssize(model.encoded.columns);
  }

  std::string text = llvm::formatv("precision: f16\ninputs: {{x: [batch, {0}], y: [batch, {1}]}\n",
                                   inputs, outputs);
  auto add = [&](StringRef key, StringRef indent, ArrayRef<std::string> lines) {
    text += lines.empty() ? "" : key.str() + ":\n";
    for (const std::string &line : lines)
      text += indent.str() + line + "\n";
  };
  add("blocks", "  ", model.blocks);
  add("model", "  - ", model.steps);
  if (hasNetwork || !model.tables.empty())
    add("train", "  ", translateTraining(config, outputs, model));
  return text;
}

void importFiles(const Options &options) {
  Remarks remarks;
  Translation model;
  std::string text = runtime::within(options.config, [&] {
    nlohmann::json json;
    try {
      json = nlohmann::json::parse(runtime::readFile(options.config), nullptr, true,
                                   /*ignore_comments=*/true);
    } catch (const nlohmann::json::exception &problem) {
      runtime::fail(NNC_INVALID_ARGUMENT, StringRef(problem.what()).split("] ").second.str());
    }
    Section config(json, "", remarks);
    return translate(config, options, model);
  });
  if (!options.parameters.empty())
    runtime::writeSafetensors(options.weights, runtime::within(options.parameters, [&] {
                                return translateParameters(options.parameters, model);
                              }));
  std::string heading = "# Imported from tiny-cuda-nn's configuration.\n";
  for (const std::string &remark : remarks) {
    llvm::errs() << "nnc: warning: " << remark << "\n";
    heading += "# " + remark + ".\n";
  }
  if (options.output.empty())
    llvm::outs() << heading << text;
  else
    runtime::writeFile(options.output, heading + text);
}

} // namespace

int importModel(int argc, char **argv) {
  CLI::App app("Writes a model file from tiny-cuda-nn's JSON configuration.", "nnc import");
  Options options;
  app.add_option("config", options.config, "The configuration")->type_name("FILE")->required();
  app.add_option("-o", options.output, "The model file; by default standard output")
      ->type_name("FILE");
  app.add_option("--inputs", options.inputs, "Its n_input_dims")
      ->type_name("N")
      ->check(CLI::Range(int64_t{1}, kMostDimensions));
  app.add_option("--outputs", options.outputs, "Its n_output_dims")
      ->type_name("N")
      ->check(CLI::Range(int64_t{1}, kMostDimensions));
  CLI::Option *parameters =
      app.add_option("--params", options.parameters, "Its saved parameters")->type_name("FILE");
  parameters->needs(app.add_option("--save", options.weights, "Writes those as the model's weights")
                        ->type_name("FILE")
                        ->needs(parameters));
  if (std::optional<int> status = parse(app, argc, argv))
    return *status;
  for (StringRef written : {StringRef(options.output), StringRef(options.weights)})
    for (StringRef read : {StringRef(options.config), StringRef(options.parameters)})
      if (llvm::sys::fs::equivalent(written, read))
        return fail(BadInput, "this would overwrite '" + read + "'");
  importFiles(options);
  return Done;
}

} // namespace nnc::cli
