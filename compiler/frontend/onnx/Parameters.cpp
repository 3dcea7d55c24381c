#include "compiler/frontend/onnx/Parameters.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

namespace nnc::frontend::onnx {
namespace {

using Use = Data::Use;

/// Reads lines such as `p_fc_weight: PARAMETER target='fc.weight'`.
struct Signature {
  explicit Signature(StringRef text) {
    for (StringRef line : llvm::split(text, '\n')) {
      auto [variable, rest] = line.split(": ");
      auto [kind, quoted] = rest.split(" target='");
      auto [name, flags] = quoted.split('\'');
      if (name.empty())
        continue;
      bool isSaved = kind == "BUFFER" && !flags.contains("persistent=False");
      uses.try_emplace(name, kind == "PARAMETER" ? Use::Trained
                             : isSaved           ? Use::Untrained
                                                 : Use::Constant);
      if (uses.at(name) != Use::Constant)
        names[variable] = name;
    }
  }

  /// The parameters and buffers among the arguments of a node's `origin`.
  SmallVector<StringRef> argumentsOf(const Node &node) const {
    SmallVector<StringRef> arguments;
    for (StringRef rest : llvm::drop_begin(llvm::split(node.origin, '%')))
      if (StringRef name =
              names.lookup(rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; }));
          !name.empty())
        arguments.push_back(name);
    return arguments;
  }

  llvm::StringMap<Use> uses;
  llvm::StringMap<StringRef> names;
};

enum class Role : uint8_t { Other, Weight, Statistic, Setting };

Role roleOf(const Node &node, size_t input) {
  auto isAmong = [&](std::initializer_list<StringRef> ops) {
    return llvm::is_contained(ops, node.op);
  };
  if (node.op == "BatchNormalization" && input > 2)
    return Role::Statistic;
  if (isAmong({"Range"}) ||
      (input > 0 && isAmong({"Clip", "Dropout", "OneHot", "Pad", "Pow", "Resize", "Upsample"})))
    return Role::Setting;
  bool takesWeights = isAmong({"Conv", "ConvTranspose", "Gemm", "MatMul", "PRelu"}) ||
                      (isAmong({"GRU", "LSTM", "RNN"}) && input <= 3);
  return input > 0 && takesWeights ? Role::Weight : Role::Other;
}

class Finder {
public:
  explicit Finder(File &file) : file(file), graph(file.graph), signature(file.signature) {
    for (Data &data : graph.initializers)
      if (holdsFloats(data.type) && data.count() > 0)
        floats[data.name] = &data;
    for (const Declaration &value : graph.values)
      if (auto list = value.metadata.find("pkg.onnxscript.optimizer.folded_from");
          list != value.metadata.end() && floats.contains(value.name))
        for (size_t position = 0; StringRef name : llvm::split(list->second, '\''))
          if (position++ % 2 == 1) {
            sources[value.name].push_back(name);
            folded.insert(name);
          }
  }

  void run() {
    copyAliases();
    for (Node &node : graph.nodes)
      separateMerged(node);
    for (const Node &node : graph.nodes)
      for (auto [position, input] : llvm::enumerate(node.inputs))
        if (floats.contains(input))
          readers[input].emplace_back(&node, roleOf(node, position));
    for (Data &data : graph.initializers)
      if (floats.contains(data.name))
        classify(data);
  }

private:
  void addCopy(Data data, StringRef name) {
    data.name = name;
    floats[name] = &graph.initializers.emplace_back(std::move(data));
  }

  /// A name that the exporter made up.
  bool isAnonymous(StringRef name) const {
    return name.starts_with("onnx::") || name.starts_with("/") ||
           (!signature.uses.empty() && !name.contains('.') && !signature.uses.contains(name));
  }

  // PyTorch's older exporter keeps one of several equal parameters, and an Identity for each other.
  void copyAliases() {
    if (file.producer != "pytorch")
      return;
    llvm::erase_if(graph.nodes, [&](const Node &node) {
      if (node.op != "Identity" || node.inputs.size() != 1 || node.outputs.size() != 1 ||
          !floats.contains(node.inputs[0]) || floats.contains(node.outputs[0]))
        return false;
      addCopy(*floats.at(node.inputs[0]), node.outputs[0]);
      return true;
    });
  }

  // The newer one lets a node read another's equal tensor, and only its origin names its own.
  void separateMerged(Node &node) {
    SmallVector<StringRef> arguments = signature.argumentsOf(node);
    for (StringRef own : arguments) {
      if (folded.contains(own) || llvm::is_contained(node.inputs, own) ||
          (floats.contains(own) && !restored.contains(own)))
        continue;
      auto other = llvm::find_if(node.inputs, [&](StringRef input) {
        return signature.uses.contains(input) && floats.contains(input) &&
               !llvm::is_contained(arguments, input);
      });
      if (other == node.inputs.end())
        return;
      if (restored.insert(own).second)
        addCopy(*floats.at(*other), own);
      *other = own;
    }
  }

  bool isReadAs(const Data &data, Role role) {
    return llvm::is_contained(llvm::make_second_range(readers[data.name]), role);
  }

  Use useOf(const Data &data) {
    if (auto listed = signature.uses.find(data.name); listed != signature.uses.end())
      return listed->second;
    if (auto from = sources.find(data.name); from != sources.end()) {
      bool isLearned = llvm::any_of(from->second, [&](StringRef name) {
        return signature.uses.lookup(name) == Use::Trained;
      });
      return isLearned ? Use::Trained : Use::Constant;
    }
    if (isReadAs(data, Role::Statistic))
      return Use::Untrained;
    if (isReadAs(data, Role::Weight))
      return Use::Trained;
    // A mask holds infinities, or nearly.
    auto isMasked = [&](int64_t index) { return !(std::abs(data.at(index)) < 0x1p100); };
    bool isConstant = isReadAs(data, Role::Setting) || isAnonymous(data.name) ||
                      (data.shape.empty() && file.producer != "pytorch") ||
                      llvm::any_of(llvm::seq(data.count()), isMasked);
    return isConstant ? Use::Constant : Use::Trained;
  }

  /// Whether it is the weight of a `Linear`, as the exporter transposes it for a MatMul.
  bool isTransposedWeight(const Data &data) {
    return data.shape.size() == 2 && sources.lookup(data.name).size() == 1 &&
           llvm::all_of(llvm::make_first_range(readers[data.name]), [](const Node *node) {
             return node->op == "MatMul" && StringRef(node->origin).contains("aten.linear");
           });
  }

  void classify(Data &data) {
    data.use = useOf(data);
    data.isTransposed = data.use == Use::Trained && isTransposedWeight(data);
    data.parameter =
        llvm::json::fixUTF8(data.isTransposed ? sources.at(data.name).front() : data.name);
  }

  const File &file;
  Graph &graph;
  Signature signature;
  llvm::StringMap<Data *> floats;
  /// What the exporter computed an initializer from, and all such names.
  llvm::StringMap<SmallVector<StringRef>> sources;
  llvm::StringSet<> folded, restored;
  llvm::StringMap<SmallVector<std::pair<const Node *, Role>>> readers;
};

} // namespace

void findParameters(File &file) { Finder(file).run(); }

} // namespace nnc::frontend::onnx
