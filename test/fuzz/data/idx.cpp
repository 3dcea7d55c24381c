// IDX files, plain or gzipped.
#include "tools/data/Idx.h"
#include "test/fuzz/data/Support.h"

using namespace nnc::fuzz;
using namespace nnc::runtime;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  InputFile file = InputFile::inMemory(asText(data, size));
  readEveryWay(
      [&](const nnc_tensor_info *input) { return openIdx(streamUnpacked(file)).read(input); });
  return 0;
}
