// Safetensors files, and the class names in their metadata.
#include "test/fuzz/data/Support.h"
#include "tools/data/Classes.h"

using namespace nnc::fuzz;
using namespace nnc::runtime;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string_view file = asText(data, size);
  accepts([&] {
    readEveryTensor(*openSafetensors(InputFile::inMemory(file)));
    Metadata metadata;
    readSafetensors(InputFile::inMemory(file), &metadata);
    Classes classes = classesFromMetadata(metadata);
    if (classesFromMetadata(classesToMetadata(classes)) != classes)
      std::abort();
  });
  return 0;
}
