// Decodes a model file and reads its YAML. Every place that an error could show must be in the
// file.
#include "compiler/frontend/Yaml.h"
#include "compiler/frontend/ModelFile.h"
#include "test/fuzz/Harness.h"

using namespace nnc::frontend;

namespace {

void checkPlace(Place place, llvm::StringRef source) {
  if (place.getPointer() < source.begin() || place.getPointer() > source.end())
    std::abort();
}

void visit(const Node &node, llvm::StringRef source) {
  checkPlace(node.place, source);
  if (node.isScalar())
    for (Place place : node.placedText().places)
      checkPlace(place, source);
  for (const Node *item : node.items)
    visit(*item, source);
  for (const auto &[key, value] : node.entries) {
    visit(key, source);
    visit(value, source);
  }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string source = plainText(nnc::fuzz::asText(data, size));
  try {
    Document document(source);
    visit(document.root(), source);
    document.root().expectKeys("a model", {"inputs", "model"});
  } catch (const ModelError &error) {
    checkPlace(error.cause.place, source);
  }
  return 0;
}
