// A bundle as the constants that include/tables.h declares, ready to print as C or as an object.
#pragma once

#include "compiler/linkable/Linkable.h"

#include <variant>

namespace nnc::linkable {

/// Of a table or a file. An empty label is a null pointer.
struct Address {
  std::string label;
  bool isFile = false;
};

/// A member of a struct. A text is a pointer to its characters.
using Cell = std::variant<int32_t, uint32_t, int64_t, double, StringRef, Address>;
using Row = std::vector<Cell>;

/// An array of structs, or of numbers if each row has one cell.
struct Table {
  std::string label;
  StringRef type;
  std::vector<Row> rows;
};

struct File {
  std::string label;
  StringRef bytes;
  /// With Code::Functions, what the label stands for in this object file. Empty for data.
  StringRef function;
};

/// Refers to the texts of its bundle.
struct Tables {
  std::vector<File> files;
  /// Each comes after those that it points to.
  std::vector<Table> tables;
  std::string symbol;
  Row root;
};

/// How the tables give a kernel: as its file's bytes, or as a function to call.
enum class Code { Bytes, Functions };

Tables tabulate(const Bundle &bundle, StringRef symbol, Code code);

/// A string literal that C and the assembler read alike, whatever the bytes.
void printLiteral(StringRef bytes, raw_ostream &out);

/// C99 for tables of Code::Bytes.
std::string sourceOf(const Tables &tables, StringRef header);
/// An object for tables of Code::Functions, with the architecture of a CPU's `variant`.
FailureOr<std::string> objectOf(const Tables &tables, StringRef variant, OperatingSystem system,
                                Location loc);

} // namespace nnc::linkable
