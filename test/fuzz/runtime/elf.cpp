// Loads a CPU kernel, and never calls it.
#include "runtime/core/Error.h"
#include "runtime/cpu/ElfObject.h"
#include "test/fuzz/Harness.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) try {
  nnc::runtime::cpu::ElfObject object(nnc::fuzz::asText(data, size), "kernel");
  // The function's first byte must be there to read.
  static_cast<void>(*static_cast<const volatile char *>(object.function()));
  return 0;
} catch (const nnc::runtime::Error &) {
  return 0;
}
