// An entry is a checksum of the rest, the key, a zero byte and the binary. Drivers can crash on a
// damaged binary, hence the checksum; with the whole key there, a clash of file names is harmless.
#include "runtime/opencl/ProgramCache.h"

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <unistd.h>

namespace nnc::runtime::opencl {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestBytes = 16;

/// FNV-1a, in hexadecimal.
std::string digest(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (unsigned char byte : bytes)
    hash = (hash ^ byte) * 0x100000001b3;
  std::string text(kDigestBytes, '_');
  std::to_chars(text.data(), text.data() + text.size(), hash, 16);
  return text;
}

} // namespace

std::optional<ProgramCache> ProgramCache::fromEnvironment(bool byDefault) {
  if (const char *chosen = std::getenv("NNC_OPENCL_CACHE"))
    return *chosen ? std::optional(ProgramCache(chosen)) : std::nullopt;
  if (!byDefault)
    return std::nullopt;
  if (const char *caches = std::getenv("XDG_CACHE_HOME"); caches && *caches == '/')
    return ProgramCache(fs::path(caches) / "nnc/opencl");
  if (const char *home = std::getenv("HOME"); home && *home == '/')
    return ProgramCache(fs::path(home) / ".cache/nnc/opencl");
  return std::nullopt;
}

std::optional<std::string> ProgramCache::find(const std::string &key) const {
  std::ostringstream contents;
  contents << std::ifstream(folder / digest(key), std::ios::binary).rdbuf();
  std::string_view entry = contents.view();
  if (entry.size() < kDigestBytes)
    return std::nullopt;
  std::string_view body = entry.substr(kDigestBytes);
  if (!entry.starts_with(digest(body)) || !body.starts_with(key + '\0'))
    return std::nullopt;
  return std::string(body.substr(key.size() + 1));
}

void ProgramCache::store(const std::string &key, const std::string &binary) const {
  std::error_code error;
  fs::create_directories(folder, error);
  std::string draft = folder / "draft-XXXXXX";
  int descriptor = mkstemp(draft.data());
  if (descriptor < 0)
    return;
  close(descriptor);

  std::string body = key + '\0' + binary;
  std::ofstream file(draft, std::ios::binary);
  file << digest(body) << body;
  file.close();
  if (file)
    fs::rename(draft, folder / digest(key), error);
  if (!file || error)
    fs::remove(draft, error);
}

} // namespace nnc::runtime::opencl
