// A .npy file, plain or gzipped, or a .npz file.
#include "test/fuzz/data/Support.h"
#include "tools/data/Npy.h"

using namespace nnc::fuzz;
using namespace nnc::runtime;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  InputFile file = InputFile::inMemory(asText(data, size));
  readEveryWay(
      [&](const nnc_tensor_info *input) { return openNpy(streamUnpacked(file)).read(input); });
  accepts([&] { readEveryTensor(*openNpz(std::move(file))); });
  return 0;
}
