// Prints NAME.c.

#include "compiler/linkable/Linkable.h"
#include "compiler/linkable/Tables.h"

#include "llvm/Support/Format.h"

#include <charconv>

namespace nnc::linkable {
namespace {

constexpr StringLiteral kPrologue = R"(
#if defined(__GNUC__) && !defined(__cplusplus) /* A model's names can be of any length. */
#pragma GCC diagnostic ignored "-Woverlength-strings"
#endif

#if !defined(NNC_RUNTIME_H) && !defined(NNC_BUNDLE_FILE_DEFINED)
#define NNC_BUNDLE_FILE_DEFINED
struct nnc_bundle_file {
  const char *name;
  const unsigned char *bytes;
  size_t size;
};
#endif

)";

/// As numbers, because some compilers refuse long literals. The union aligns them, as SPIR-V needs.
void printFile(const File &file, raw_ostream &out) {
  constexpr size_t kBytesInALine = 32;
  out << "static const union { unsigned char bytes[" << file.bytes.size() + 1
      << "]; uint64_t alignment; } " << file.label << " = {{\n";
  for (size_t first = 0; first < file.bytes.size(); first += kBytesInALine) {
    std::array<char, kBytesInALine * std::string_view("255,").size()> line;
    char *end = line.data();
    for (unsigned char byte : file.bytes.substr(first, kBytesInALine).bytes()) {
      end = std::to_chars(end, line.data() + line.size(), byte).ptr;
      *end++ = ',';
    }
    out << StringRef(line.data(), end - line.data()) << "\n";
  }
  out << "0}};\n";
}

void printRow(const Row &row, raw_ostream &out) {
  auto printCell = llvm::makeVisitor([&](StringRef text) { printLiteral(text, out); },
                                     [&](const Address &address) {
                                       out << (address.label.empty() ? "NULL" : address.label)
                                           << (address.isFile ? ".bytes" : "");
                                     },
                                     [&](double number) { out << llvm::format("%.17e", number); },
                                     [&](auto number) { out << number; });
  bool isStruct = row.size() > 1;
  out << (isStruct ? "{" : "");
  llvm::interleaveComma(row, out, [&](const Cell &cell) { std::visit(printCell, cell); });
  out << (isStruct ? "}" : "");
}

void printTable(const Table &table, raw_ostream &out) {
  StringRef gap = table.rows.front().size() > 2 ? "\n  " : " ";
  out << "static const " << table.type << " " << table.label << "[] = {";
  for (llvm::ListSeparator comma(","); const Row &row : table.rows)
    printRow(row, out << comma << gap);
  out << " };\n";
}

} // namespace

std::string sourceOf(const Tables &tables, StringRef header) {
  std::string text;
  llvm::raw_string_ostream out(text);
  out << "/* " << kLinkableMark << " */\n#include \"" << header << "\"\n" << kPrologue;
  for (const File &file : tables.files)
    printFile(file, out);
  for (const Table &table : tables.tables)
    printTable(table, out);
  printRow(tables.root, out << "\nconst nnc_tables " << tables.symbol << " = ");
  out << ";\n";
  return text;
}

} // namespace nnc::linkable
