// Tables. The first byte chooses how they are read.
#include "tools/data/Csv.h"
#include "test/fuzz/data/Support.h"

using namespace nnc::fuzz;
using namespace nnc::runtime;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0)
    return 0;
  const std::vector<CsvOptions::Column> kColumns[] = {{}, {0, -1}, {"a", "É"}, {"1:"}};
  const std::optional<bool> kHeaders[] = {std::nullopt, std::nullopt, true, false};
  uint8_t choice = data[0];
  CsvOptions options{.columns = kColumns[choice & 3],
                     .header = kHeaders[choice >> 2 & 3],
                     .separator = choice & 16 ? ' ' : '\0',
                     .mayBeAligned = size % 2 == 0,
                     .missing = CsvOptions::Missing(size / 2 % 4)};
  std::optional<ColumnClasses> saved;
  if (choice & 32)
    saved = ColumnClasses{{}, {"cat", "dog"}};
  Numbering numbering(choice & 64 ? ClassNames{"cat", "1"} : ClassNames(), saved, nullptr);
  nnc_tensor_info input = choice & 128 ? inputOf<1>(NNC_TYPE_U8) : inputOf<2>(NNC_TYPE_F32);
  accepts([&] {
    checkArray(readCsv(std::string(asText(data + 1, size - 1)), options, input, numbering).array);
    // This throws if a name is not UTF-8.
    Conventions{.classes = {{"x", numbering.chosen}}}.toMetadata();
  });
  return 0;
}
