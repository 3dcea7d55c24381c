#include "tools/data/Elements.h"

#include "tools/data/Limits.h"
#include "tools/data/Tensor.h"

#include <algorithm>
#include <cstring>

namespace nnc::runtime {
namespace {

constexpr size_t kChunkElements = 1 << 15;

/// The row-major position of each stored element in turn.
class Positions {
public:
  explicit Positions(const Layout &layout) {
    if (!layout.fortranOrder)
      return;
    size_t stride = countElements(layout.shape);
    for (size_t size : layout.shape) {
      stride /= std::max<size_t>(size, 1);
      axes.push_back({.size = size, .stride = stride});
    }
  }

  size_t next() {
    if (axes.empty())
      return position++;
    size_t current = position;
    for (Axis &axis : axes) {
      position += axis.stride;
      if (++axis.index < axis.size)
        break;
      position -= axis.size * axis.stride;
      axis.index = 0;
    }
    return current;
  }

private:
  struct Axis {
    size_t size, stride, index = 0;
  };

  std::vector<Axis> axes;
  size_t position = 0;
};

} // namespace

Array readElements(Stream &stream, const Layout &layout, const nnc_tensor_info *input) {
  if (layout.shape.size() > kMaxAxes)
    fail(NNC_INVALID_ARGUMENT, "it has ", layout.shape.size(), " axes, and the limit is ",
         kMaxAxes);
  size_t count = countElements(layout.shape), width = sizeOf(layout.type);
  stream.expectRest(count * width);
  Array array = input ? allocate(toType(input->type), conformShape(layout.shape, *input))
                      : allocate(layout.type, layout.shape);

  Array chunk{.type = layout.type};
  Positions positions(layout);
  for (size_t first = 0; first < count; first += chunk.size()) {
    chunk.bytes.resize(std::min(kChunkElements, count - first) * width);
    if (size_t found = stream.read(chunk.bytes); found != chunk.bytes.size())
      failOnLength(count * width, first * width + found);
    for (size_t at = 0; layout.bigEndian && width > 1 && at < chunk.bytes.size(); at += width)
      std::ranges::reverse(std::span(chunk.bytes).subspan(at, width));
    if (array.type == chunk.type && !layout.fortranOrder) {
      std::memcpy(&array.bytes[first * width], chunk.bytes.data(), chunk.bytes.size());
      continue;
    }
    for (size_t i = 0, size = chunk.size(); i < size; ++i)
      array.set(positions.next(), chunk.get(i));
  }
  // Reaching the end also checks a packed stream's checksum.
  if (!stream.readText(1).empty())
    fail(NNC_INVALID_ARGUMENT, "its shape takes ", count * width, " bytes, but it has more");
  return array;
}

Rows StoredArray::readRows(const nnc_tensor_info &input, uint64_t mostBytes,
                           const std::string &place) const {
  size_t count = countElements(layout.shape);
  Type type = toType(input.type);
  if (count * sizeOf(type) <= mostBytes || !hasRows(input) || layout.fortranOrder ||
      layout.shape.size() > kMaxAxes || !stream->part(0, 0))
    return read(&input);
  stream->expectRest(count * sizeOf(layout.type));
  Shape shape = conformShape(layout.shape, input);
  size_t rowBytes = count / shape.front() * sizeOf(layout.type);
  auto reader = [whole = *this, rowBytes, place](size_t first, Array &part) {
    Layout some{whole.layout.type, part.shape, whole.layout.bigEndian};
    std::unique_ptr<Stream> bytes = whole.stream->part(first * rowBytes, part.shape[0] * rowBytes);
    part = within(place, [&] { return convert(readElements(*bytes, some), part.type); });
  };
  return {type, shape, reader, mostBytes};
}

} // namespace nnc::runtime
