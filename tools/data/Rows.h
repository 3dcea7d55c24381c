// The data of one input. It is held in memory or, if that is too small, read from the disk each
// time that some of it is needed.
#pragma once

#include "tools/data/Array.h"

#include <functional>

namespace nnc::runtime {

inline Shape withRows(Shape shape, size_t count) {
  shape.front() = static_cast<int64_t>(count);
  return shape;
}

class Rows {
public:
  /// Fills `part` with the rows from `first` on. Several threads may call it at once.
  using Reader = std::function<void(size_t first, Array &part)>;

  Rows() = default;
  Rows(Array array) : held(std::move(array)) {}
  /// Reads them now, on all cores, unless they take more than `mostBytes`.
  Rows(Type type, Shape shape, Reader reader, uint64_t mostBytes);

  Type type() const { return held.type; }
  const Shape &shape() const { return held.shape; }
  size_t count() const { return held.shape.front(); }
  size_t rowBytes() const;
  bool isOnDisk() const { return bool(reader); }
  /// Only if they are not on the disk.
  const Array &array() const { return held; }

  /// The result lasts for as long as this and `buffer` stay as they are.
  std::span<const std::byte> read(size_t first, size_t count, std::vector<std::byte> &buffer) const;
  Array slice(size_t first, size_t count) const;
  /// Replaces `bytes` by these rows.
  void gather(std::span<const uint32_t> rows, std::vector<std::byte> &bytes) const;
  /// Goes through all the bytes in order: at once if they are in memory, and else in whole rows.
  void
  forEachPart(const std::function<void(size_t first, std::span<const std::byte>)> &visit) const;

  Rows copyOf(std::span<const uint32_t> rows) const;
  /// Drops the other rows. These must ascend.
  void keep(std::span<const uint32_t> rows);
  void keepFirst(size_t most);

private:
  /// On the disk, it has no bytes.
  Array held;
  Reader reader;
  /// The reader's number for each row; empty if that is the row's own.
  std::vector<uint32_t> places;
};

} // namespace nnc::runtime
