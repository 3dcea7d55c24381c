// Reads CSV and TSV files as spreadsheets and scripts save them. What could be read in two ways is
// an error.
#pragma once

#include "tools/data/Numbering.h"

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
};

struct Table {
  Array array;
  /// If the first row could as well be a header: the error to give, unless something else can tell.
  std::string doubt;
  /// With `missing: drop`, for each row. Such a row is still in the array.
  std::vector<bool> isIncomplete;
  /// With `missing: mean`.
  std::vector<double> means;
};

/// In the type and shape of `input`.
Table readCsv(std::string bytes, const CsvOptions &options, const nnc_tensor_info &input,
              Numbering &numbering);

} // namespace nnc::runtime
