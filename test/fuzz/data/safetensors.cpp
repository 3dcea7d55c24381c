// Safetensors files, and the class names in their metadata.
#include "test/fuzz/data/Support.h"
#include "tools/data/Conventions.h"

using namespace nnc::fuzz;
using namespace nnc::runtime;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string_view file = asText(data, size);
  accepts([&] {
    readEveryTensor(*openSafetensors(InputFile::inMemory(file)));
    Metadata metadata;
    readSafetensors(InputFile::inMemory(file), &metadata);
    Conventions kept = Conventions::fromMetadata(metadata);
    if (Conventions::fromMetadata(kept.toMetadata()).classes != kept.classes)
      std::abort();
  });
  return 0;
}
