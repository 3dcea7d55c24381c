// Names a network by what it computes. Checkpoints and weights keep the name, so the text that is
// hashed must stay the same from one version of nnc to the next.
#include "compiler/frontend/Imports.h"
#include "compiler/frontend/Network.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/xxhash.h"

#include <bit>

namespace nnc::frontend {
namespace {

StringRef tagOf(Syntax::Kind kind) {
  using enum Syntax::Kind;
  // clang-format off
  switch (kind) {
  case Number: return "number";
  case Name: return "name";
  case Subject: return "subject";
  case None: return "none";
  case Ellipsis: return "ellipsis";
  case List: return "list";
  case Operator: return "operator";
  case Call: return "call";
  case Index: return "index";
  case Slice: return "slice";
  }
  // clang-format on
  llvm_unreachable("unknown kind of syntax");
}

/// Prints syntax in one spelling, with each constant's value in the place of its name.
class CanonicalText {
public:
  explicit CanonicalText(const Program &program) : program(program) {}

  void add(StringRef what, const Network::Tensor &tensor) {
    RankedTensorType type = nn::GlobalOp(tensor.global).getTensorType();
    out << what << " " << tensor.name.text << " " << (type.getElementType().isInteger() ? "i" : "f")
        << type.getElementTypeBitWidth();
    if (tensor.shape)
      add(*tensor.shape);
    else
      for (int64_t size : type.getShape())
        out << " " << (size == kBatch ? 0 : size);
    out << "\n";
  }

  void add(const Syntax &syntax) {
    if (std::optional<Number> number = numberOf(syntax)) {
      StringRef kind = number->isFloat()                       ? "float"
                       : number->kind == Number::Kind::Integer ? "integer"
                                                               : "boolean";
      out << kind << " " << std::bit_cast<uint64_t>(number->value);
      return;
    }
    out << tagOf(syntax.kind) << " " << syntax.text << "(";
    if (auto block = program.blocks.find(syntax.text); block != program.blocks.end())
      usedBlocks.insert(block->first);
    SmallVector<const Syntax *> operands(llvm::make_pointer_range(syntax.operands));
    std::ranges::stable_sort(operands, {},
                             [](auto *each) { return StringRef(each->keyword.text); });
    for (const Syntax *operand : operands) {
      out << operand->keyword.text << "=";
      add(*operand);
      out << ",";
    }
    out << ")";
  }

  void add(ArrayRef<Step> steps) {
    for (const Step &step : steps) {
      out << "step " << step.name.text;
      for (const Name &name : step.moreNames)
        out << "," << name.text;
      out << "=";
      add(step.body);
      add("input", step.input);
      add("activation", step.activation);
      add("repeat", step.repeat);
      out << "\n";
      localNames.insert(step.name.text);
      for (const Name &name : step.moreNames)
        localNames.insert(name.text);
    }
  }

  /// Adds the blocks that the steps so far use, and those that they use.
  void addUsedBlocks() {
    for (size_t next = 0; next < usedBlocks.size(); ++next) {
      const UserBlock &block = program.blocks.find(usedBlocks[next])->second;
      out << "block " << usedBlocks[next];
      localNames.clear();
      for (const Name &argument : block.arguments) {
        out << " " << argument.text;
        localNames.insert(argument.text);
      }
      out << (block.import ? block.import->describe() : "") << "\n";
      for (const FreeParameter &parameter : block.parameters) {
        out << "parameter " << parameter.name.text;
        add(parameter.shape);
        localNames.insert(parameter.name.text);
      }
      add(block.steps);
      for (const Name &result : block.results)
        out << "result " << result.text << "\n";
    }
  }

  std::string text;
  llvm::raw_string_ostream out{text};

private:
  void add(StringRef key, const std::optional<Syntax> &setting) {
    if (!setting)
      return;
    out << " " << key << "=";
    add(*setting);
  }

  std::optional<Number> numberOf(const Syntax &syntax) const {
    if (syntax.kind == Syntax::Kind::Number)
      return syntax.number;
    auto constant = program.constants.find(syntax.text);
    if (syntax.kind != Syntax::Kind::Name || constant == program.constants.end() ||
        localNames.contains(syntax.text))
      return std::nullopt;
    return *constant->second.term.ifNumber();
  }

  const Program &program;
  llvm::SetVector<StringRef> usedBlocks;
  /// They hide constants.
  llvm::StringSet<> localNames;
};

SmallVector<const Network::Tensor *> byName(ArrayRef<Network::Tensor> tensors) {
  SmallVector<const Network::Tensor *> sorted(llvm::make_pointer_range(tensors));
  std::ranges::sort(sorted, {}, [](auto *tensor) { return StringRef(tensor->name.text); });
  return sorted;
}

} // namespace

std::string Network::hash() const {
  CanonicalText canonical(program);
  // Of the inputs' order, only this matters: the first is the subject of the first step.
  if (!inputs.empty())
    canonical.add("subject", inputs.front());
  for (const Tensor *input : byName(inputs))
    canonical.add("input", *input);
  for (const Tensor *parameter : byName(freeParameters))
    canonical.add("parameter", *parameter);
  for (const Tensor *state : byName(states))
    canonical.add("state", *state);
  canonical.add(steps);
  canonical.addUsedBlocks();
  return llvm::formatv("{0:x-16}", llvm::xxh3_64bits(canonical.text));
}

} // namespace nnc::frontend
