// Reads CSV and TSV files as spreadsheets and scripts save them. What could be read in two ways is
// an error.
#pragma once

#include "tools/data/Numbering.h"

#include <set>
#include <variant>

namespace nnc::runtime {

struct CsvOptions {
  enum class Missing : uint8_t { Refuse, Drop, Mean, Fill };
  /// A position, which counts from the end if it is negative; or a name, or a range such as "1:5".
  using Column = std::variant<int64_t, std::string>;

  /// Empty for all.
  std::vector<Column> columns;
  /// These three are found from the file where they are not set.
  std::optional<bool> header;
  char separator = 0;
  char decimal = 0;
  /// Whether runs of spaces may be found to separate its columns.
  bool mayBeAligned = false;

  Missing missing = Missing::Refuse;
  /// NaN for `missing: keep`.
  double fill = 0;
  /// By column, where they are not to be this table's own.
  std::vector<double> means;

  /// For a name that is not among its column's classes. With neither, it is an error.
  std::optional<double> unknown;
  bool dropsUnknown = false;
};

struct Table {
  Array array;
  /// If the first row could as well be a header: the error to give, unless something else can tell.
  std::string doubt;
  /// For each row, if some may be dropped. Such a row is still in the array.
  std::vector<bool> isDropped;
  /// With `missing: mean`.
  std::vector<double> means;
  /// Of the columns that were read: their positions, and their names if all have their own.
  std::vector<size_t> positions;
  std::vector<std::string> headings;
};

/// In the type and shape of `input`.
Table readCsv(std::string bytes, const CsvOptions &options, const nnc_tensor_info &input,
              Numbering &numbering);

/// The cells of the same table as text, without the columns at `positions`. The first row is the
/// header, with a column's position where there is none.
std::vector<std::vector<std::string>> readOtherColumns(std::string bytes, const CsvOptions &options,
                                                       std::string_view inputName,
                                                       const ClassNames &classes,
                                                       const std::set<size_t> &positions);

} // namespace nnc::runtime
