// A file of weights. The seeds are PyTorch's state dicts.
#include "tools/data/Weights.h"
#include "test/fuzz/data/Support.h"

#include <zlib.h>

using namespace nnc::fuzz;
using namespace nnc::runtime;

/// Or else no change to a member of a zip file would get as far as its reader.
static void mendChecksums(std::string &zip) {
  auto field = [&](size_t offset, size_t size) {
    size_t value = 0;
    zip.copy(reinterpret_cast<char *>(&value), size, std::min(offset, zip.size()));
    return value;
  };
  for (size_t entry = 0; (entry = zip.find("PK\1\2", entry + 1)) != std::string::npos;) {
    size_t header = field(entry + 42, 4), size = field(entry + 20, 4);
    size_t start = header + 30 + field(header + 26, 2) + field(header + 28, 2);
    if (start + size > zip.size() || entry + 20 > zip.size())
      continue;
    uLong checksum = crc32_z(0, reinterpret_cast<const Bytef *>(zip.data() + start), size);
    zip.replace(entry + 16, 4, reinterpret_cast<const char *>(&checksum), 4);
  }
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string bytes(asText(data, size));
  mendChecksums(bytes);
  accepts([&] {
    for (const auto &[name, array] : readWeightFile(InputFile::inMemory(bytes)))
      checkArray(array);
  });
  return 0;
}
