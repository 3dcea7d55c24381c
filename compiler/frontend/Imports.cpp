#include "compiler/frontend/Imports.h"

#include "compiler/frontend/onnx/Importer.h"

namespace nnc::frontend {
namespace {

std::vector<std::string> readResults(const onnx::File &file, const Node *listed) {
  std::vector<std::string> results;
  if (!listed) {
    for (const onnx::Declaration &output : file.graph.outputs)
      results.push_back(output.name);
    return results;
  }
  SmallVector<StringRef> known;
  for (const onnx::Node &node : file.graph.nodes)
    llvm::append_range(known, node.outputs);
  for (const Node *item : listed->limited("'outputs'").asList("'outputs'")) {
    if (item->asText("a value's name").empty() || !llvm::is_contained(known, item->text))
      throw ModelError(item->place, "no node of the file gives '{}'{}", item->text,
                       didYouMean(item->text, known));
    results.push_back(item->text);
  }
  if (results.empty())
    throw ModelError(listed->place, "'outputs' must name at least one value");
  return results;
}

// The language takes any numbers where it wants floats, and hosts have no booleans.
Expr operandFor(Trace &trace, const onnx::Declaration &input, const Term &term) {
  if (onnx::holdsFloats(input.type))
    return trace.floats(term);
  Expr x = trace.tensor(term);
  if (isFloat(x) || input.type == onnx::DataType::Uint8)
    return x;
  return input.type != onnx::DataType::Bool ? toInteger(x) : isBoolean(x) ? x : toInteger(x) != 0;
}

} // namespace

UserBlock readImport(Scope &constants, const Node &node) {
  if (node.isMapping())
    node.expectKeys("an import", {"file", "outputs", "prefix", "update_statistics"});
  const Node &path = node.isMapping() ? node.require("an import", "file") : node;
  Sources &sources = constants.trace.program.sources;
  const onnx::File &file =
      sources.onnxFile(sources.resolve(path.asText("a path"), path.place), path.place);
  auto flag = [&](StringRef key, bool otherwise) {
    const Node *given = node.find(key);
    return given ? constants.evaluate(*given).boolean(formatText("'{}'", key)) : otherwise;
  };
  if (file.graph.inputs.size() > kMaxListedNames)
    throw ModelError(path.place, "the file has more than {} inputs", kMaxListedNames);

  UserBlock block{.import = std::make_shared<Import>(
                      Import{file, readResults(file, node.find("outputs")), flag("prefix", true),
                             flag("update_statistics", false)})};
  llvm::StringSet<> taken{"share"};
  for (const onnx::Declaration &input : file.graph.inputs)
    block.arguments.push_back({onnx::newIdentifier(input.name, taken), path.place});
  return block;
}

std::string Import::describe() const {
  return formatText("import {} {} {} {}", file.hash(), llvm::join(results, ","), takesPrefix,
                    updatesStatistics);
}

Term Import::run(Scope &scope, const Syntax &call, const Owner &owner,
                 ArrayRef<Term> operands) const {
  Trace &trace = scope.trace;
  if (takesPrefix && !owner.shared && file.hasParameters())
    scope.claimStep(call);
  onnx::Tensors inputs;
  for (auto [input, operand] : llvm::zip_equal(file.graph.inputs, operands))
    inputs.push_back(operandFor(trace, input, operand));
  onnx::Importer importer(trace, file,
                          {.prefix = takesPrefix ? owner.path + "." : "",
                           .sharesParameters = owner.shared,
                           .mayShareParameters = !takesPrefix,
                           .tracksStatistics = updatesStatistics});
  try {
    Term::List terms;
    for (auto [name, value] : llvm::zip_equal(results, importer.run(inputs, results, call.place))) {
      if (!value.expr)
        throw ModelError(call.place, "the value '{}' has no elements", onnx::printable(name));
      terms.emplace_back(value.expr);
    }
    return terms.size() == 1 ? terms.front() : Term(terms);
  } catch (ModelError &error) {
    if (error.cause.place == call.place)
      throw;
    throw std::move(error).note(call.place, "in this call of '{}'", call.text);
  }
}

} // namespace nnc::frontend
