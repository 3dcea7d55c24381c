// A dense array in the host's memory, of any type that a data file can hold.
#pragma once

#include "runtime/core/Error.h"

#include <optional>
#include <span>
#include <vector>

namespace nnc::runtime {

/// Starts with the values of nnc_type.
enum class Type : uint8_t { f32, f16, bf16, i32, u8, f64, i64, i16, i8, u64, u32, u16, boolean };

inline Type toType(nnc_type type) { return static_cast<Type>(type); }
size_t sizeOf(Type type);
bool isFloat(Type type);
/// As safetensors spells it, such as "F32".
const char *typeName(Type type);
std::optional<Type> findType(std::string_view name);

using Shape = std::vector<int64_t>;

/// Such as "[batch, 3]".
std::string toString(const Shape &shape);
/// Fails if the count is negative or absurdly large.
size_t countElements(const Shape &shape);

struct Array {
  Type type = Type::f32;
  Shape shape;
  std::vector<std::byte> bytes;

  static Array zeros(Type type, Shape shape);

  size_t size() const { return bytes.size() / sizeOf(type); }
  double get(size_t index) const;
  /// Floats round to nearest. Fails if the value is out of range, or not whole for an integer type.
  void set(size_t index, double value);
  /// Returns false where `set` would fail.
  bool trySet(size_t index, double value);
  /// The bytes of `count` indices along the first axis.
  std::span<const std::byte> rows(size_t first, size_t count) const;
  std::span<std::byte> rows(size_t first, size_t count);
};

/// Converts each element as Array::set does.
Array convert(Array array, Type type);

/// Floats are uniform in [0, 1). Integers are 0 or 1, which are in range as any label or index.
Array randomArray(Type type, Shape shape, uint64_t seed);

} // namespace nnc::runtime
