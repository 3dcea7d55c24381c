#include "tools/data/CsvTable.h"

#include "tools/data/Cell.h"
#include "tools/data/Limits.h"
#include "tools/data/NumberedHeader.h"
#include "tools/data/Text.h"

#include <algorithm>
#include <charconv>
#include <set>

namespace nnc::runtime {
namespace {

using Kind = Cell::Kind;
using Names = std::vector<std::string>;

/// Where two fit equally well, the earlier wins: a comma may also be a decimal mark.
constexpr std::string_view kSeparators = "\t;|,";
constexpr const char *kSayWhich = "; say 'header: true' or 'header: false'";

bool isNumber(const std::string &cell) { return readCell(cell).isNumber(); }
bool hasMark(const std::string &cell) { return readCell(cell).mark != 0; }
bool hasNumber(const Row &row) { return std::ranges::any_of(row.cells, isNumber); }
size_t countCells(const Row &row) { return row.cells.size(); }

/// NumPy writes its header as a comment.
std::string foldHeading(std::string_view cell) {
  return foldCase(cell.substr(cell.starts_with("# ") ? 2 : 0));
}

/// Of values that are equally common, the one that got there last.
template <typename Measure>
size_t mostCommon(std::span<const Row> rows, Measure &&measure) {
  std::map<size_t, size_t> counts;
  size_t best = 0;
  for (const Row &row : rows)
    if (size_t value = std::invoke(measure, row); ++counts[value] >= counts[best])
      best = value;
  return best;
}

/// The positions that "FROM:TO" stands for, as a slice does in Python.
std::optional<std::pair<int64_t, int64_t>> parseRange(std::string_view text, int64_t width) {
  auto bound = [&](std::string_view digits, int64_t value) -> std::optional<int64_t> {
    auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (!digits.empty() && (error != std::errc() || end != digits.data() + digits.size()))
      return std::nullopt;
    return value < 0 ? value + width : value;
  };
  size_t colon = text.find(':');
  if (colon == std::string_view::npos)
    return std::nullopt;
  auto from = bound(text.substr(0, colon), 0), to = bound(text.substr(colon + 1), width);
  return from && to ? std::optional(std::pair(*from, *to)) : std::nullopt;
}

/// The first rows of the file, when it is split at one separator.
struct Sample {
  Sample(RowReader reader, char separator) : separator(separator), starts{reader} {
    constexpr size_t kMostRows = 200, kLeastRows = 8, kMostBytes = 1 << 20;
    auto isLarge = [&] { return starts.front().bytesLeft() - reader.bytesLeft() > kMostBytes; };
    try {
      for (Row row; rows.size() < (isLarge() ? kLeastRows : kMostRows) && reader.read(row);) {
        rows.push_back(row);
        starts.push_back(reader);
      }
    } catch (const Error &) {
      failure = std::current_exception();
    }
  }

  /// The row with most of these folded names, and how many it has. A title may repeat a name, so
  /// of equals the longest wins.
  std::pair<size_t, size_t> findNames(const std::set<std::string> &names) const {
    size_t best = 0, most = 0;
    for (size_t i = 0; i < rows.size() && !names.empty(); ++i) {
      std::set<std::string> found;
      for (const std::string &cell : rows[i].cells)
        if (std::string name = foldHeading(cell); names.contains(name))
          found.insert(name);
      if (found.size() > most ||
          (found.size() == most && rows[i].extent() > rows[best].extent() && !hasNumber(rows[i])))
        std::tie(best, most) = std::pair(i, found.size());
    }
    return {best, most};
  }

  /// The wrong separator leaves rows whole, or cuts numbers into what is no number.
  auto fitness(const std::set<std::string> &names) const {
    int64_t numbers = 0;
    for (const Row &row : rows)
      for (const std::string &cell : row.cells) {
        Kind kind = readCell(cell).kind;
        numbers += (kind == Kind::Number) - (kind == Kind::Malformed);
      }
    auto [header, namesFound] = findNames(names);
    bool splits = (namesFound ? countCells(rows[header]) : mostCommon(rows, countCells)) > 1;
    return std::tuple(namesFound, splits, splits ? numbers : !failure);
  }

  /// Whether all rows have as many cells, and the same ones empty.
  bool isRegular() const {
    auto isEmpty = [](const std::string &cell) { return cell.empty(); };
    return !failure && std::ranges::all_of(rows, [&](const Row &row) {
      return std::ranges::equal(row.cells, rows.front().cells, {}, isEmpty, isEmpty);
    });
  }

  /// R quotes its header and the rows' names, and has no heading above those.
  bool hasRowNames() const {
    std::set<std::string> names;
    auto isNamed = [&](const Row &row) {
      return row.startsWithQuote && row.cells.size() == rows.front().cells.size() + 1 &&
             names.insert(row.cells.front()).second;
    };
    return rows.size() > 1 && rows.front().startsWithQuote && !hasNumber(rows.front()) &&
           std::all_of(rows.begin() + 1, rows.end(), isNamed) &&
           // Or else it could be a title above a header.
           (rows.front().cells.size() > 1 || hasNumber(rows[1]));
  }

  void dropRowNames() {
    for (size_t i = 1; i < starts.size(); ++i)
      starts[i].skipRowNames();
    for (Row &row : std::span(rows).subspan(1))
      row.cells.erase(row.cells.begin());
  }

  bool isBlankAfter(size_t i) const {
    return i + 1 < rows.size() && rows[i + 1].place.row > rows[i].place.row + 1;
  }

  /// Whether most cells below the row are numbers.
  bool isAboveNumbers(size_t i, size_t column) const {
    int64_t lead = 0;
    for (const Row &row : std::span(rows).subspan(i + 1))
      if (column < row.cells.size() && !row.cells[column].empty())
        lead += isNumber(row.cells[column]) ? 1 : -1;
    return lead > 0;
  }

  char separator;
  std::vector<Row> rows;
  /// Before each row, and after the last.
  std::vector<RowReader> starts;
  /// What ended the sample early.
  std::exception_ptr failure;
};

/// Removes Excel's first line "sep=;", and returns its separator or 0.
char takeSeparatorLine(std::string_view &text) {
  std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  std::string_view words = line.substr(line.starts_with('"') ? 1 : 0);
  if (words.size() < 5 || foldCase(words.substr(0, 4)) != "sep=" || words[4] == '"' ||
      words[4] & 0x80 || words.find_first_not_of(std::string{words[4], '"', ' '}, 5) != words.npos)
    return 0;
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : !text.empty());
  return words[4];
}

Sample takeSample(std::string_view text, const CsvOptions &options,
                  const std::set<std::string> &names) {
  char given = options.separator;
  if (text.ends_with('\x1A')) // Old programs end a file with this.
    text.remove_suffix(1);
  char declared = takeSeparatorLine(text);
  std::string candidates(kSeparators);
  if (given || declared)
    candidates = given ? given : declared;
  std::vector<Sample> samples;
  for (char separator : candidates)
    samples.emplace_back(RowReader(text, separator, declared ? 2 : 1), separator);
  Sample best = std::ranges::max(samples, {}, [&](auto &sample) { return sample.fitness(names); });
  // Two single spaces may stand round an empty cell, or line the columns up.
  if (given == ' ' && (options.columns.empty() || !best.isRegular()))
    if (Sample aligned(RowReader(text, kBlanks, declared ? 2 : 1), kBlanks); aligned.isRegular())
      best = std::move(aligned);
  // Text has spaces too, so they are the last resort, unless tabs are only some of the blanks.
  if (options.mayBeAligned && !given && !declared) {
    Sample aligned(RowReader(text, kBlanks, 1), kBlanks);
    auto fitness = best.fitness(names);
    if (!aligned.failure && aligned.fitness(names) > fitness &&
        (!std::get<1>(fitness) || (best.separator == '\t' && std::get<2>(fitness) <= 0)))
      best = std::move(aligned);
  }
  if (best.failure)
    std::rethrow_exception(best.failure);
  if (best.rows.empty())
    fail(NNC_INVALID_ARGUMENT, "it has no rows");
  if (options.header != false && best.hasRowNames())
    best.dropRowNames();
  return best;
}

/// Tells titles, the header and data apart, where no column is asked for by name.
struct HeaderSearch {
  /// The first row that is no title, and whether it is a header.
  std::pair<size_t, bool> run(std::optional<bool> header) {
    size_t top = firstWideRow();
    if (header == true && top != 0 && hasNumber(rows[top]) && rows[top - 1].extent() > 1 &&
        !hasNumber(rows[top - 1]))
      return {top - 1, true};
    if (header ? *header : isHeader(top))
      return {top, true};
    // Above bare data, a short row could be data too, unless it is set apart.
    size_t first = 0;
    for (size_t i = 0; i < top && !hasNumber(rows[i]); ++i)
      if (sample.isBlankAfter(i) || (first == i && rows[i].cells.front().starts_with('#')))
        first = i + 1;
    return {first, false};
  }

  size_t firstWideRow() const {
    size_t width = mostCommon(rows, &Row::extent);
    auto isWide = [&](const Row &row) { return row.extent() >= width; };
    size_t top = std::ranges::find_if(rows, isWide) - rows.begin();
    // The title of a narrow table is as wide as its header, but a blank row follows it.
    if (top + 2 < rows.size() && sample.isBlankAfter(top) && !sample.isBlankAfter(top + 1) &&
        isWide(rows[top + 1]) && !hasNumber(rows[top]) && !hasNumber(rows[top + 1]) &&
        hasNumber(rows[top + 2]))
      ++top;
    return top;
  }

  bool isHeader(size_t top) {
    const Row &row = rows[top];
    std::optional<RowKind> numbered = judgeNumberedRow(std::span(rows).subspan(top), classes);
    if (numbered == RowKind::Header)
      return true;
    if (numbered == RowKind::Unclear || numbered == RowKind::Either)
      doubt = concat(describeRow(row.place),
                     " counts up, so it could be data or the columns' numbers", kSayWhich);
    if (numbered == RowKind::Unclear)
      fail(NNC_INVALID_ARGUMENT, doubt);
    for (size_t column = 0; column < row.cells.size(); ++column) {
      Kind kind = readCell(row.cells[column]).kind;
      if ((kind != Kind::Word && kind != Kind::Malformed) || !sample.isAboveNumbers(top, column))
        continue;
      if (!hasNumber(row) && kind == Kind::Word)
        return true;
      if (hasNumber(row))
        fail(NNC_INVALID_ARGUMENT, describeCell(row.place, column, {}), ": ",
             quote(row.cells[column]),
             " is not a number, but others in its row are; if the row is a header, say "
             "'header: true'");
    }
    auto isWord = [](const std::string &cell) { return readCell(cell).kind == Kind::Word; };
    return !hasNumber(row) && std::ranges::any_of(row.cells, isWord) && headsWords(top);
  }

  /// In a table of words, classes come again and a heading does not.
  bool headsWords(size_t top) const {
    std::map<std::string, size_t> counts;
    for (const std::string &name : classes)
      counts[name] = 2;
    RowReader reader = sample.starts[top + 1];
    for (Row row; reader.read(row);)
      for (const std::string &cell : row.cells)
        counts[cell] += !cell.empty();
    const Names &cells = rows[top].cells;
    if (std::ranges::any_of(cells, [&](const std::string &cell) { return counts[cell] != 0; }))
      return false;
    if (std::ranges::count(cells, foldCase(inputName), foldCase) ||
        (top + 1 < rows.size() &&
         std::ranges::none_of(counts, [](const auto &word) { return word.second == 1; })))
      return true;
    fail(NNC_INVALID_ARGUMENT, describeCell(rows[top].place, 0, {}), ": ", quote(cells.front()),
         " could be a heading or a class", kSayWhich);
  }

  const Sample &sample;
  std::string_view inputName;
  const ClassNames &classes;
  const std::vector<Row> &rows = sample.rows;
  std::string doubt;
};

/// A name's own letter case goes before another.
std::optional<size_t> findColumn(const Names &header, const Names &folded, std::string_view name) {
  bool exact = std::ranges::count(header, name) != 0;
  const Names &headings = exact ? header : folded;
  std::string wanted = exact ? std::string(name) : foldHeading(name);
  auto found = std::ranges::find(headings, wanted);
  if (found == headings.end())
    return std::nullopt;
  if (auto again = std::find(found + 1, headings.end(), wanted); again != headings.end())
    fail(NNC_INVALID_ARGUMENT, "the columns at positions ", found - headings.begin(), " and ",
         again - headings.begin(), " are both named ", quote(name), "; give a position");
  return found - headings.begin();
}

std::vector<size_t> findColumns(const std::vector<CsvOptions::Column> &wanted, const Names &header,
                                int64_t width) {
  std::vector<size_t> positions;
  auto addRange = [&](int64_t from, int64_t last, const std::string &written) {
    if (from < 0 || from > last || last >= width)
      fail(NNC_INVALID_ARGUMENT, "it has no column ", written, ": its ", width,
           " columns are counted from 0");
    if (positions.size() + (last - from) >= kMaxColumns)
      fail(NNC_INVALID_ARGUMENT, "the limit is ", kMaxColumns, " columns");
    while (from <= last)
      positions.push_back(from++);
  };
  Names folded;
  std::ranges::transform(header, std::back_inserter(folded), foldHeading);
  if (wanted.empty())
    addRange(0, width - 1, "0");
  for (const CsvOptions::Column &column : wanted) {
    const std::string *name = std::get_if<std::string>(&column);
    if (!name) {
      int64_t given = std::get<int64_t>(column), position = given < 0 ? given + width : given;
      addRange(position, position, std::to_string(given));
    } else if (std::optional<size_t> position = findColumn(header, folded, trim(*name))) {
      positions.push_back(*position);
    } else if (auto range = parseRange(*name, width)) {
      addRange(range->first, range->second - 1, *name);
    } else {
      fail(NNC_INVALID_ARGUMENT, "it has no column ", quote(*name),
           header.empty() ? ", and no header" : "; it has " + quoteSome(header));
    }
  }
  return positions;
}

} // namespace

void CsvTable::forEachRow(const std::function<void(const Row &)> &visit) const {
  RowReader reader = body;
  // Columns' numbers may come again as data, unless they stand above floats.
  bool headerMayRecur = std::ranges::all_of(header, isNumber);
  for (Row row; reader.read(row);) {
    headerMayRecur = headerMayRecur && !header.empty() && std::ranges::none_of(row.cells, hasMark);
    size_t count = row.cells.size();
    if (count != cells)
      fail(NNC_INVALID_ARGUMENT, describeCell(row.place, std::min(count, cells), header),
           ": the row has ", count, count == 1 ? " cell" : " cells", ", but the table has ", cells,
           " when it is split at ",
           separator == '\t'      ? "tabs"
           : separator == kBlanks ? "spaces"
                                  : quote({&separator, 1}));
    if (row.extent() > extent)
      fail(NNC_INVALID_ARGUMENT, describeCell(row.place, row.extent() - 1, header),
           ": the cell lies outside the table; list the 'columns' to read");
    if (row.cells == header && !headerMayRecur)
      fail(NNC_INVALID_ARGUMENT, describeRow(row.place), " repeats the header");
    visit(row);
  }
}

CsvTable findTable(std::string_view text, const CsvOptions &options, std::string_view inputName,
                   const ClassNames &classes) {
  std::set<std::string> names;
  for (const CsvOptions::Column &column : options.columns)
    if (const auto *name = std::get_if<std::string>(&column); name && !parseRange(*name, 0))
      names.insert(foldHeading(trim(*name)));
  Sample sample = takeSample(text, options, names);

  auto [top, namesFound] = sample.findNames(names);
  bool hasHeader = namesFound != 0 && options.header != false;
  HeaderSearch search{sample, inputName, classes};
  if (!hasHeader)
    std::tie(top, hasHeader) =
        search.run(names.empty() ? options.header : options.header.value_or(true));

  CsvTable table{.separator = sample.separator, .body = sample.starts[top + hasHeader]};
  table.doubt = std::move(search.doubt);
  std::span<const Row> rows = std::span(sample.rows).subspan(top), data = rows.subspan(hasHeader);
  size_t width = std::ranges::max(rows, {}, &Row::extent).extent();
  table.cells = mostCommon(data, countCells);
  if (hasHeader) {
    table.header = rows.front().cells;
    // The two may differ by a separator at the end, but by nothing else.
    if (data.empty() || width > std::min(table.cells, table.header.size()))
      table.cells = table.header.size();
  }
  width = std::clamp<size_t>(width, 1, table.cells);
  table.extent = options.columns.empty() ? width : table.cells;
  table.columns = findColumns(options.columns, table.header, static_cast<int64_t>(width));
  if (std::ranges::max(table.columns) >= table.cells)
    fail(NNC_INVALID_ARGUMENT, "its header is longer than its rows");
  return table;
}

} // namespace nnc::runtime
