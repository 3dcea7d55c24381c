#include "tools/data/Orientation.h"

#include <cstdint>
#include <optional>

namespace nnc::runtime {
namespace {

// EXIF is a TIFF file: a byte order, the offset of a directory, and there a count and the entries.
std::optional<uint64_t> findInExif(std::string_view exif) {
  constexpr uint64_t kTag = 0x0112, kEntryBytes = 12, kValueOffset = 8, kLong = 4;
  constexpr std::string_view kPrefix("Exif\0\0", 6);
  while (exif.starts_with(kPrefix))
    exif.remove_prefix(kPrefix.size());
  bool bigEndian = exif.starts_with("MM");
  auto number = [&](uint64_t offset, size_t bytes) {
    uint64_t value = 0;
    for (size_t i = 0; i < bytes && offset + bytes <= exif.size(); ++i)
      value = value << 8 | static_cast<uint8_t>(exif[offset + (bigEndian ? i : bytes - 1 - i)]);
    return value;
  };
  uint64_t directory = number(4, 4);
  for (uint64_t i = 0, count = number(directory, 2); i < count; ++i)
    if (uint64_t entry = directory + 2 + i * kEntryBytes; number(entry, 2) == kTag)
      return number(entry + kValueOffset, number(entry + 2, 2) == kLong ? 4 : 2);
  return std::nullopt;
}

/// XMP is XML, with the code in an attribute or in an element.
std::optional<uint64_t> findInXmp(std::string_view xmp) {
  for (std::string_view lead : {"tiff:Orientation=\"", "tiff:Orientation='", "tiff:Orientation>"})
    if (size_t at = xmp.find(lead); at != xmp.npos && at + lead.size() < xmp.size())
      return xmp[at + lead.size()] - '0';
  return std::nullopt;
}

} // namespace

int findOrientation(std::string_view exif, std::string_view xmp) {
  constexpr uint64_t kLast = 8;
  uint64_t code = findInExif(exif).value_or(findInXmp(xmp).value_or(1));
  return code >= 1 && code <= kLast ? static_cast<int>(code) : 1;
}

} // namespace nnc::runtime
