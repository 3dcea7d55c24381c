// An ONNX file.
#include "test/fuzz/compiler/Support.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  nnc::fuzz::loadModelAs("model.onnx", data, size);
  return 0;
}
