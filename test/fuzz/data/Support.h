// What the harnesses of data files share.
#pragma once

#include "test/fuzz/Harness.h"
#include "tools/data/Archive.h"

#include <functional>

namespace nnc::fuzz {

/// An input of shape [batch, Width].
template <int64_t Width>
nnc_tensor_info inputOf(nnc_type type) {
  static constexpr int64_t kShape[] = {NNC_BATCH, Width};
  nnc_tensor_info input = {};
  input.name = "x";
  input.type = type;
  input.rank = 2;
  input.shape = kShape;
  return input;
}

/// Returns whether `action` got to its end.
inline bool accepts(const std::function<void()> &action) {
  try {
    action();
    return true;
  } catch (const runtime::Error &) {
    return false;
  }
}

inline void checkArray(const runtime::Array &array) {
  if (array.bytes.size() != runtime::countElements(array.shape) * runtime::sizeOf(array.type))
    std::abort();
}

/// Reads as stored, and into a float and an integer input.
inline void readEveryWay(const std::function<runtime::Array(const nnc_tensor_info *)> &read) {
  const nnc_tensor_info halves = inputOf<2>(NNC_TYPE_F16), labels = inputOf<1>(NNC_TYPE_I32);
  for (const nnc_tensor_info *input :
       {static_cast<const nnc_tensor_info *>(nullptr), &halves, &labels})
    accepts([&] { checkArray(read(input)); });
}

inline void readEveryTensor(runtime::Archive &archive) {
  for (const std::string &name : archive.names())
    readEveryWay([&](const nnc_tensor_info *input) { return archive.open(name).read(input); });
}

} // namespace nnc::fuzz
