// A file has a magic word, a version, the length of its header, the header and the elements.
#include "tools/data/Npy.h"

#include "tools/data/Text.h"

#include <algorithm>
#include <charconv>
#include <set>

namespace nnc::runtime {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxHeaderBytes = 1 << 16;

using Code = std::pair<std::string_view, Type>;
constexpr Code kCodes[] = {{"f2", Type::f16}, {"f4", Type::f32}, {"f8", Type::f64},
                           {"i1", Type::i8},  {"i2", Type::i16}, {"i4", Type::i32},
                           {"i8", Type::i64}, {"u1", Type::u8},  {"u2", Type::u16},
                           {"u4", Type::u32}, {"u8", Type::u64}, {"b1", Type::boolean}};

/// Reads a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }.
class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : rest(text) {}

  Layout parse() {
    std::set<std::string_view> missing{"descr", "fortran_order", "shape"};
    expect("{");
    readItems("}", [&] {
      std::string_view key = readString();
      require(missing.erase(key) != 0);
      expect(":");
      if (key == "descr")
        readType();
      else if (key == "shape")
        readShape();
      else if (layout.fortranOrder = accept("True"); !layout.fortranOrder)
        expect("False");
    });
    skipSpace();
    require(missing.empty() && rest.empty());
    return layout;
  }

private:
  static void require(bool condition) {
    if (!condition)
      fail(NNC_INVALID_ARGUMENT, "its header is damaged");
  }

  void skipSpace() { rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size())); }

  bool accept(std::string_view token) {
    skipSpace();
    bool found = rest.starts_with(token);
    rest.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) { require(accept(token)); }

  template <typename Read>
  void readItems(std::string_view closer, Read &&read) {
    while (!accept(closer)) {
      read();
      if (!accept(","))
        return expect(closer);
    }
  }

  std::string_view readString() {
    std::string_view mark = accept("\"") ? "\"" : "'";
    if (mark == "'")
      expect(mark);
    std::string_view text = rest.substr(0, rest.find(mark));
    rest.remove_prefix(text.size());
    expect(mark);
    return text;
  }

  void readType() {
    if (accept("["))
      fail(NNC_INVALID_ARGUMENT, "it holds records with named fields, not an array of numbers");
    std::string_view name = readString(), code = name;
    layout.bigEndian = code.starts_with('>');
    code.remove_prefix(code.find_first_of("<>|=") == 0 ? 1 : 0);
    const Code *found = std::ranges::find(kCodes, code, &Code::first);
    if (found == std::end(kCodes))
      fail(NNC_INVALID_ARGUMENT, "its dtype is ", quote(name),
           "; save booleans, integers, or floats of up to 64 bits");
    layout.type = found->second;
  }

  void readShape() {
    expect("(");
    readItems(")", [&] {
      int64_t &size = layout.shape.emplace_back();
      auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
      require(error == std::errc() && size >= 0);
      rest.remove_prefix(end - rest.data());
      accept("L"); // Python 2 wrote this after a long integer.
    });
  }

  std::string_view rest;
  Layout layout;
};

std::string readHeaderPart(Stream &stream, size_t bytes) {
  std::string part = stream.readText(bytes);
  if (part.size() != bytes)
    fail(NNC_INVALID_ARGUMENT, "the header is cut short");
  return part;
}

Layout readHeader(Stream &stream) {
  if (std::string start = stream.readText(kMagic.size()); start != kMagic)
    fail(NNC_INVALID_ARGUMENT, "not a .npy file", guessFormat(start + stream.readText(32)));
  int version = static_cast<uint8_t>(readHeaderPart(stream, 2).front());
  if (version < 1 || version > 3)
    fail(NNC_INVALID_ARGUMENT, "it has version ", version, " of the .npy format, not 1, 2 or 3");

  uint32_t length = 0;
  readHeaderPart(stream, version == 1 ? 2 : 4).copy(reinterpret_cast<char *>(&length), 4);
  if (length > kMaxHeaderBytes)
    fail(NNC_INVALID_ARGUMENT, "its header has ", length, " bytes, and the limit is ",
         kMaxHeaderBytes);
  return HeaderParser(readHeaderPart(stream, length)).parse();
}

} // namespace

StoredArray openNpy(std::unique_ptr<Stream> stream) {
  Layout layout = readHeader(*stream);
  return {std::move(stream), layout};
}

void writeNpy(const std::filesystem::path &path, const Array &array) {
  constexpr size_t kAlignment = 64;
  if (array.type == Type::bf16)
    return writeNpy(path, convert(array, Type::f32));
  std::string header =
      concat("{'descr': '<", std::ranges::find(kCodes, array.type, &Code::second)->first,
             "', 'fortran_order': False, 'shape': (", join(array.shape),
             array.shape.empty() ? "" : ",", ")}");
  std::string start = std::string(kMagic) + '\1' + '\0';
  header.append(-(start.size() + sizeof(uint16_t) + header.size() + 1) % kAlignment, ' ');
  header += '\n';
  start += {static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  const std::string_view pieces[] = {start, header, asText(array.bytes)};
  writeFile(path, pieces);
}

} // namespace nnc::runtime
