// A source as the command line gives it. No file is opened.
#include "tools/data/Source.h"
#include "test/fuzz/data/Support.h"

using namespace nnc::fuzz;
using namespace nnc::runtime;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  accepts([&] {
    Source source = sourceFromText(std::string(asText(data, size)));
    if (source.values)
      checkArray(conform(*source.values, inputOf<2>(NNC_TYPE_F16)));
  });
  return 0;
}
