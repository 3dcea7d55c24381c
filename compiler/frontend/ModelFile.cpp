#include "compiler/frontend/ModelFile.h"

#include "compiler/frontend/Limits.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Endian.h"

#include <cstdio>

namespace nnc::frontend {
namespace {

using llvm::endianness;
using llvm::StringRef;

// YAML's rule: a file with no byte order mark starts with an ASCII character, so a zero byte in
// the first two gives UTF-16 away.
std::optional<endianness> orderOfUtf16(StringRef bytes) {
  if (bytes.size() < 2)
    return std::nullopt;
  if (bytes.starts_with("\xff\xfe") || (bytes[0] != 0 && bytes[1] == 0))
    return endianness::little;
  if (bytes.starts_with("\xfe\xff") || (bytes[0] == 0 && bytes[1] != 0))
    return endianness::big;
  return std::nullopt;
}

std::string toUtf8(StringRef bytes) {
  std::optional<endianness> order = orderOfUtf16(bytes);
  if (!order || bytes.size() % 2 != 0)
    return bytes.str();
  std::vector<llvm::UTF16> units;
  for (size_t at = 0; at < bytes.size(); at += 2)
    units.push_back(llvm::support::endian::read16(bytes.data() + at, *order));
  std::string text;
  return llvm::convertUTF16ToUTF8String(units, text) ? text : bytes.str();
}

} // namespace

llvm::Expected<std::string> readModelFile(StringRef path) {
  std::unique_ptr<FILE, int (*)(FILE *)> file(
      std::fopen(path == "-" ? "/dev/stdin" : path.str().c_str(), "rb"), std::fclose);
  if (!file)
    return llvm::errorCodeToError(llvm::errnoAsErrorCode());
  std::string bytes(kMaxFileBytes + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get()))
    return llvm::errorCodeToError(llvm::errnoAsErrorCode());
  if (bytes.size() > kMaxFileBytes)
    return llvm::createStringError("a model file can have at most %zu bytes; data and weights "
                                   "belong in files of their own",
                                   kMaxFileBytes);
  return plainText(bytes);
}

std::string plainText(StringRef bytes) {
  std::string decoded = toUtf8(bytes), text;
  StringRef rest = decoded;
  while (rest.consume_front("\xef\xbb\xbf")) {
  }
  for (; !rest.empty(); rest = rest.drop_front())
    if (!rest.starts_with("\r\n"))
      text += rest.front() == '\r' ? '\n' : rest.front();
  return text;
}

} // namespace nnc::frontend
