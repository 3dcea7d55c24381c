// Text as other programs save it.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace nnc::runtime {

/// UTF-8 without a byte order mark, from UTF-8, UTF-16 or Windows-1252, which includes Latin-1.
std::string decodeText(std::string bytes);

bool isUtf8(std::string_view text);

/// Without spaces, tabs, line ends and no-break spaces at either end.
std::string_view trim(std::string_view text);

/// The same for texts that differ only in letter case, or in how their accents are composed. What
/// is not UTF-8 stays as it is.
std::string foldCase(std::string_view text);

/// For a message: in quotes, cut if it is long, and with nothing that a terminal would act on.
std::string quote(std::string_view text);
/// The first few, quoted.
std::string quoteSome(std::span<const std::string> names);

} // namespace nnc::runtime
