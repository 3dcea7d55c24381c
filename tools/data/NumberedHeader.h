// pandas writes 0,1,2 above columns that have no names. This tells such a row from one of data.
#pragma once

#include "tools/data/Conventions.h"
#include "tools/data/CsvRows.h"

namespace nnc::runtime {

enum class RowKind {
  Header,
  Data,
  /// It is a usual row among small integers, such as labels, so only the count of rows can tell.
  Either,
  Unclear,
};

/// Of the first of `rows`, judging by the others. Nothing if it does not number its columns.
std::optional<RowKind> judgeNumberedRow(std::span<const Row> rows, const ClassNames &classes);

} // namespace nnc::runtime
