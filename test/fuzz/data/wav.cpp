// WAV files.
#include "tools/data/Wav.h"
#include "test/fuzz/data/Support.h"

using namespace nnc::fuzz;
using namespace nnc::runtime;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  accepts([&] {
    Wav wav(InputFile::inMemory(asText(data, size)));
    checkArray(wav.read(0, wav.frames, wav.channels));
    checkArray(wav.read(1, 5, 1));
  });
  return 0;
}
