#include "tools/data/Rows.h"

#include "tools/data/Limits.h"
#include "tools/data/Parallel.h"

#include <algorithm>
#include <numeric>

namespace nnc::runtime {
namespace {

constexpr size_t kPartBytes = size_t{64} << 20, kLongestReadBytes = size_t{1} << 20;

} // namespace

Rows::Rows(Type type, Shape shape, Reader given, uint64_t mostBytes)
    : held{.type = type, .shape = std::move(shape)}, reader(std::move(given)) {
  if (countElements(held.shape) * sizeOf(type) <= mostBytes)
    *this = slice(0, count());
}

size_t Rows::rowBytes() const { return countElements(withRows(shape(), 1)) * sizeOf(type()); }

std::span<const std::byte> Rows::read(size_t first, size_t count,
                                      std::vector<std::byte> &buffer) const {
  if (!isOnDisk())
    return held.rows(first, count);
  std::vector<uint32_t> rows(count);
  std::iota(rows.begin(), rows.end(), first);
  gather(rows, buffer);
  return buffer;
}

Array Rows::slice(size_t first, size_t count) const {
  Array part = allocate(type(), withRows(shape(), count));
  if (std::span<const std::byte> bytes = read(first, count, part.bytes); !isOnDisk())
    std::ranges::copy(bytes, part.bytes.begin());
  return part;
}

void Rows::gather(std::span<const uint32_t> rows, std::vector<std::byte> &bytes) const {
  size_t width = rowBytes();
  bytes.resize(rows.size() * width);
  if (!isOnDisk()) {
    for (size_t i = 0; i < rows.size(); ++i)
      std::copy_n(held.bytes.data() + rows[i] * width, width, bytes.data() + i * width);
    return;
  }
  // Neighbours are read together, but in so many runs that all cores have some.
  auto placeOf = [&](size_t i) { return places.empty() ? rows[i] : places[rows[i]]; };
  size_t longest = std::min(kLongestReadBytes / (width + 1), rows.size() / (8 * countCores())) + 1;
  std::vector<size_t> starts;
  for (size_t i = 0; i < rows.size(); ++i)
    if (i == 0 || placeOf(i) != placeOf(i - 1) + 1 || i - starts.back() == longest)
      starts.push_back(i);
  starts.push_back(rows.size());
  inParallel(starts.size() - 1, [&](size_t run) {
    Array part = Array::zeros(type(), withRows(shape(), starts[run + 1] - starts[run]));
    reader(placeOf(starts[run]), part);
    std::ranges::copy(part.bytes, bytes.data() + starts[run] * width);
  });
}

void Rows::forEachPart(const std::function<void(size_t, std::span<const std::byte>)> &visit) const {
  if (!isOnDisk())
    return visit(0, held.bytes);
  std::vector<std::byte> buffer;
  size_t rows = kPartBytes / (rowBytes() + sizeof(uint32_t)) + 1;
  for (size_t first = 0; first < count(); first += rows)
    visit(first, read(first, std::min(rows, count() - first), buffer));
}

Rows Rows::copyOf(std::span<const uint32_t> rows) const {
  if (isOnDisk()) {
    Rows copy = *this;
    copy.keep(rows);
    return copy;
  }
  Array copy{.type = type(), .shape = withRows(shape(), rows.size())};
  gather(rows, copy.bytes);
  return copy;
}

void Rows::keep(std::span<const uint32_t> rows) {
  if (isOnDisk() && places.empty())
    places.assign(rows.begin(), rows.end());
  else
    for (size_t i = 0; i < rows.size(); ++i) {
      if (isOnDisk())
        places[i] = places[rows[i]];
      else if (i != rows[i])
        std::ranges::copy(held.rows(rows[i], 1), held.rows(i, 1).begin());
    }
  keepFirst(rows.size());
}

void Rows::keepFirst(size_t most) {
  held.shape = withRows(shape(), std::min(most, count()));
  if (!isOnDisk())
    held.bytes.resize(count() * rowBytes());
}

} // namespace nnc::runtime
