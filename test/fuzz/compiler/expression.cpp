// Parses a step, or the value of a -D option.
#include "compiler/frontend/Syntax.h"
#include "test/fuzz/Harness.h"

using namespace nnc::frontend;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) try {
  PlacedText text{nnc::fuzz::asText(data, size)};
  for (size_t at = 0; at <= size; ++at)
    text.places.push_back(Place::getFromPointer(text.characters.data() + at));
  parseAssignment(text);
  return 0;
} catch (const ModelError &) {
  return 0;
}
