// Reads and writes whole files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace nnc::runtime {

std::string readFile(const std::filesystem::path &path);

/// Unpacks the file if it is in gzip's format.
std::string readMaybeCompressed(const std::filesystem::path &path);

/// A failure at any point leaves the old file as it was.
void writeFile(const std::filesystem::path &path, std::string_view contents);

/// Fails as writeFile would, so that a long run can fail at its start.
void checkWritable(const std::filesystem::path &path);

/// In lower case, with its dot.
std::string extensionOf(const std::filesystem::path &path);

} // namespace nnc::runtime
