// tiny-cuda-nn's networks, and their saved parameters.
#include "tools/data/Files.h"
#include "tools/data/Npy.h"
#include "tools/data/Weights.h"
#include "tools/nnc/tcnn/Config.h"

#include "llvm/BinaryFormat/MsgPackDocument.h"

#include <numeric>

namespace nnc::cli::tcnn {
namespace {

using llvm::formatv;
using runtime::Array;

/// A network's input and output are padded to a multiple of this.
constexpr int64_t kAlignment = 16;

/// Empty for none. The two smooth ramps are ten times as sharp as their names say.
std::string activationOf(Section &network, const std::string &key, const std::string &otherwise,
                         Translation &model) {
  static const std::map<std::string, std::pair<std::string, std::string>> kAll = {
      {"none", {}},
      {"relu", {"relu", ""}},
      {"leakyrelu", {"leaky_relu", ""}},
      {"silu", {"silu", ""}},
      {"exponential", {"exp", ""}},
      {"sine", {"sin", ""}},
      {"sigmoid", {"sigmoid", ""}},
      {"tanh", {"tanh", ""}},
      {"squareplus", {"squareplus", "(h + sqrt(h * h + 0.04)) / 2"}},
      {"softplus", {"sharp_softplus", "softplus(10 * h) / 10"}}};
  auto found = kAll.find(network.word(key, otherwise));
  if (found == kAll.end())
    network.refuse(key, "has no equivalent");
  auto [name, formula] = found->second;
  if (std::string block = formatv("{0}: {{args: [h], steps: ['{1}']}", name, formula);
      !formula.empty() && !llvm::is_contained(model.blocks, block))
    model.blocks.push_back(block);
  return name;
}

Array fromBytes(StringRef bytes, bool areHalves) {
  runtime::Type type = areHalves ? runtime::Type::f16 : runtime::Type::f32;
  Array array = Array::zeros(type, {int64_t(bytes.size() / sizeOf(type))});
  std::ranges::copy(std::as_bytes(std::span(bytes).first(array.bytes.size())), array.bytes.begin());
  return array;
}

[[noreturn]] void refuseSnapshot() {
  runtime::fail(NNC_INVALID_ARGUMENT,
                "it has no 'params_binary', as a Trainer's serialize() gives");
}

Array fromMessagePack(StringRef file) {
  llvm::msgpack::Document document;
  if (!document.readFromBlob(file, false) || !document.getRoot().isMap())
    refuseSnapshot();
  llvm::msgpack::MapDocNode &root = document.getRoot().getMap();
  llvm::msgpack::DocNode bytes = root["params_binary"], type = root["params_type"];
  if (bytes.isEmpty() || bytes.getKind() != llvm::msgpack::Type::Binary)
    refuseSnapshot();
  return fromBytes(bytes.getBinary().getBuffer(),
                   type.isEmpty() || !type.isString() || type.getString() != "float");
}

Array fromJson(StringRef file) {
  try {
    nlohmann::json root = nlohmann::json::parse(file);
    auto bytes = root.at("params_binary").at("bytes").get<std::vector<uint8_t>>();
    return fromBytes(llvm::toStringRef(bytes), root.value("params_type", "") != "float");
  } catch (const nlohmann::json::exception &) {
    refuseSnapshot();
  }
}

Array readFlat(const std::string &path, size_t count) {
  std::string ending = runtime::extensionOf(path);
  if (ending == ".msgpack")
    return fromMessagePack(runtime::readFile(path));
  if (ending == ".json")
    return fromJson(runtime::readFile(path));
  if (ending == ".npy")
    return runtime::openNpy(streamUnpacked(runtime::InputFile(path))).read();
  if (ending == ".raw") {
    std::string bytes = runtime::readFile(path);
    return fromBytes(bytes, bytes.size() != 4 * count);
  }
  runtime::NamedArrays arrays = runtime::readWeightFile(runtime::InputFile(path));
  if (arrays.size() != 1)
    runtime::fail(NNC_INVALID_ARGUMENT, "it has ", arrays.size(),
                  " tensors; save only the module's 'params'");
  return std::move(arrays.begin()->second);
}

size_t countParameters(const Translation &model) {
  size_t count = 0, inputs = model.encoded.columns.size();
  for (const Layer &layer : model.layers)
    count += std::exchange(inputs, layer.paddedUnits) * layer.paddedUnits;
  for (const auto &[name, shape] : model.tables)
    count += runtime::countElements(shape);
  return count;
}

} // namespace

bool Translation::hasBias() const {
  return llvm::any_of(encoded.columns,
                      [](Column column) { return !column.source && column.padding != 0; });
}

void translateNetwork(Section &network, int64_t outputs, Translation &model) {
  if (!llvm::is_contained({"mlp", "fullyfusedmlp", "cutlassmlp", "megakernelmlp"},
                          network.word("otype", "mlp")))
    network.refuse("otype", "has no equivalent");
  int64_t units = network.whole("n_neurons", 128, 1, 1 << 14),
          depth = network.whole("n_hidden_layers", 5, 0, 256);
  std::string inner = activationOf(network, "activation", "relu", model);
  std::string outer = activationOf(network, "output_activation", "none", model);
  model.encoded.padTo(
      roundUp(std::ssize(model.encoded.columns), std::lcm(kAlignment, model.encoded.alignment)));

  int64_t inputs = std::ssize(model.encoded.columns);
  auto add = [&](StringRef name, int64_t width, int64_t padded, StringRef activation,
                 int64_t times) {
    // Xavier's first weights, or SIREN's.
    double bound = inner != "sin"         ? std::sqrt(6.0 / double(inputs + padded))
                   : model.layers.empty() ? 30.0 / double(inputs)
                                          : std::sqrt(6.0 / double(inputs));
    std::string step = formatv("linear: {{name: {0}, units: {1}", name, width);
    step += model.layers.empty() && model.hasBias() ? "" : ", bias: false";
    step += activation.empty() ? "" : ", activation: " + activation.str();
    step += times > 1 ? formatv(", repeat: {0}", times).str() : "";
    model.steps.push_back(step + formatv(", init: 'uniform(-{0:f4}, {0:f4})'}", bound).str());
    for (int64_t turn : llvm::seq(times))
      model.layers.push_back(
          {times > 1 ? formatv("{0}.{1}", name, turn).str() : name.str(), width, padded});
    inputs = padded;
  };
  if (depth > 0)
    add("first", units, units, inner, 1);
  if (depth > 1)
    add("hidden", units, units, inner, depth - 1);
  add("output", outputs, roundUp(outputs, kAlignment), outer, 1);
}

runtime::NamedArrays translateParameters(const std::string &path, const Translation &model) {
  size_t count = countParameters(model), next = 0;
  Array flat = readFlat(path, count);
  if (flat.size() != count || !isFloat(flat.type))
    runtime::fail(NNC_INVALID_ARGUMENT, "it has ", flat.size(), " numbers of type ",
                  typeName(flat.type), ", but the configuration needs ", count,
                  " floats; check --inputs and --outputs");

  runtime::NamedArrays weights;
  std::vector<Column> columns = model.encoded.columns;
  int64_t inputs = model.encoded.width;
  for (const Layer &layer : model.layers) {
    Array matrix = Array::zeros(runtime::Type::f32, {layer.units, inputs});
    Array bias = Array::zeros(runtime::Type::f32, {layer.units});
    for (int64_t unit : llvm::seq(layer.units))
      for (Column column : columns)
        if (double weight = flat.get(next++); column.source)
          matrix.set(unit * inputs + *column.source, weight);
        else
          bias.set(unit, bias.get(unit) + weight * column.padding);
    next += (layer.paddedUnits - layer.units) * columns.size();
    if (weights.empty() && model.hasBias())
      weights[layer.name + ".bias"] = std::move(bias);
    weights[layer.name + ".weight"] = std::move(matrix);
    inputs = layer.units;
    columns.clear();
    for (int64_t unit : llvm::seq(inputs))
      columns.push_back({unit});
  }
  for (const auto &[name, shape] : model.tables) {
    Array &table = weights[name] = Array::zeros(runtime::Type::f32, shape);
    for (size_t index : llvm::seq(table.size()))
      table.set(index, flat.get(next++));
  }
  return weights;
}

} // namespace nnc::cli::tcnn
