#include "tools/data/CsvRows.h"

#include "tools/data/Limits.h"
#include "tools/data/Text.h"

#include <algorithm>

namespace nnc::runtime {

size_t Row::extent() const {
  size_t count = cells.size();
  while (count != 0 && cells[count - 1].empty())
    --count;
  return count;
}

std::string describeRow(RowPlace place) {
  return concat("row ", place.row,
                place.line == place.row ? "" : concat(" (line ", place.line, ")"));
}

std::string describeCell(RowPlace place, size_t column, const std::vector<std::string> &header) {
  std::string letters;
  for (size_t rest = column + 1; rest != 0; rest = (rest - 1) / 26)
    letters.insert(letters.begin(), static_cast<char>('A' + (rest - 1) % 26));
  bool named = column < header.size() && !header[column].empty();
  return concat(describeRow(place), ", column ", letters, " (",
                named ? quote(header[column]) : concat("position ", column), ")");
}

bool RowReader::read(Row &row) {
  while (!rest.empty())
    if (!readAny(row)) {
      if (skipsNames && row.cells.size() > 1)
        row.cells.erase(row.cells.begin());
      return true;
    }
  return false;
}

bool RowReader::readAny(Row &row) {
  row.place = coming;
  row.cells.clear();
  auto reject = [&](const auto &...parts) {
    fail(NNC_INVALID_ARGUMENT, describeCell(row.place, row.cells.size() - 1, {}), ": ", parts...);
  };
  bool quoted = false;
  if (separator == kBlanks)
    skipSeparator();
  while (true) {
    std::string &cell = row.cells.emplace_back();
    if (row.cells.size() > kMaxColumns)
      reject("the limit is ", kMaxColumns, " columns");
    quoted = skipOpeningQuote();
    if (row.cells.size() == 1)
      row.startsWithQuote = quoted;
    if (quoted && !readQuoted(cell))
      reject("its quote is never closed");
    std::string_view plain = trim(readPlain());
    if (!quoted)
      cell = plain;
    else if (!plain.empty())
      reject(quote(plain), " follows its closing quote");
    if (!skipSeparator())
      break;
  }
  // The mark before NumPy's header is no column.
  if (separator == kBlanks && row.cells.size() > 1 && row.cells.front() == "#") {
    row.cells.erase(row.cells.begin());
    row.cells.front().insert(0, "# ");
  }
  // A line ends in LF, in CR, or in both. CR CR LF comes of writing CR LF in Windows' text mode.
  size_t ending = rest.starts_with("\r\r\n") ? 3 : rest.starts_with("\r\n") ? 2 : 1;
  rest.remove_prefix(std::min(ending, rest.size()));
  ++coming.row;
  ++coming.line;
  // A lone "" is how a table of one column tells an empty cell from a blank line.
  return row.extent() == 0 && !(quoted && row.cells.size() == 1);
}

bool RowReader::skipSeparator() {
  if (separator != kBlanks) {
    bool found = rest.starts_with(separator);
    rest.remove_prefix(found);
    return found;
  }
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
  return !rest.empty() && rest.front() != '\n' && rest.front() != '\r';
}

bool RowReader::skipOpeningQuote() {
  size_t at = separator == ' ' ? 0 : rest.find_first_not_of(' ');
  bool found = at < rest.size() && rest[at] == '"';
  rest.remove_prefix(found ? at + 1 : 0);
  return found;
}

bool RowReader::readQuoted(std::string &cell) {
  for (size_t at = 0; at < rest.size(); ++at) {
    std::string_view here = rest.substr(at);
    if (here.starts_with("\"\"")) {
      cell += rest[at++];
    } else if (here.starts_with('"')) {
      rest = here.substr(1);
      cell = std::string(trim(cell));
      return true;
    } else if (!here.starts_with("\r\n")) {
      cell += here.front() == '\r' ? '\n' : here.front();
      coming.line += cell.back() == '\n';
    }
  }
  return false;
}

std::string_view RowReader::readPlain() {
  auto ends = [&](char c) {
    return (separator == kBlanks ? c == ' ' || c == '\t' : c == separator) || c == '\n' ||
           c == '\r';
  };
  std::string_view cell = rest.substr(0, std::ranges::find_if(rest, ends) - rest.begin());
  rest.remove_prefix(cell.size());
  return cell;
}

} // namespace nnc::runtime
