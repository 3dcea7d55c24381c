// The rows are read twice: first to learn what each column holds, and then into the array.
#include "tools/data/Cell.h"
#include "tools/data/CsvTable.h"
#include "tools/data/Limits.h"
#include "tools/data/Tensor.h"
#include "tools/data/Text.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace nnc::runtime {
namespace {

using Kind = Cell::Kind;
using Missing = CsvOptions::Missing;

bool isMissing(const Cell &cell) { return cell.kind == Kind::Empty || cell.kind == Kind::Missing; }

class CsvReader {
public:
  CsvReader(const CsvTable &table, const CsvOptions &options, Numbering &numbering)
      : table(table), options(options), numbering(numbering), columns(table.columns.size()),
        mark(options.decimal) {}

  Table read(const nnc_tensor_info &input) {
    table.forEachRow([&](const Row &row) { survey(row); });
    Shape shape = conformShape({rows, std::ssize(columns)}, input);
    if (!mark && sawGroupable)
      findMarkElsewhere();
    for (size_t i = 0; i < columns.size(); ++i)
      chooseClasses(i);

    if (options.missing == Missing::Mean)
      chooseMeans();

    Array array = allocate(toType(input.type), shape);
    std::vector<bool> isDropped;
    size_t next = 0;
    table.forEachRow([&](const Row &row) {
      bool drops = false;
      for (size_t i = 0; i < columns.size(); ++i) {
        bool isGap = isGapAt(row, i);
        drops |= isGap ? options.missing == Missing::Drop
                       : options.dropsUnknown && columns[i].classes &&
                             !columns[i].classes->find(textOf(row, i));
        if (!array.trySet(next++, isGap                ? fillGap(row, i)
                                  : columns[i].classes ? readClass(row, i)
                                                       : readNumber(row, i)))
          reject(row, i,
                 isGap                ? "would get a value"
                 : columns[i].classes ? "has a number"
                                      : "is a value",
                 " that the input's ", typeName(array.type), " cannot hold");
      }
      if (options.missing == Missing::Drop || options.dropsUnknown)
        isDropped.push_back(drops);
    });
    return {std::move(array), table.doubt, std::move(isDropped), means, table.columns, headings()};
  }

private:
  struct Column {
    size_t numbers = 0, words = 0;
    double total = 0;
    std::set<std::string> distinctWords;
    /// Set for a column of labels.
    std::optional<ClassIndex> classes;
  };

  const std::string &textOf(const Row &row, size_t i) const { return row.cells[table.columns[i]]; }

  std::vector<std::string> headings() const {
    std::multiset<std::string> all(table.header.begin(), table.header.end());
    std::vector<std::string> names;
    for (size_t position : table.columns) {
      if (position >= table.header.size() || table.header[position].empty() ||
          all.count(table.header[position]) != 1)
        return {};
      names.push_back(table.header[position]);
    }
    return names;
  }

  template <typename... Parts>
  [[noreturn]] void reject(const Row &row, size_t i, const Parts &...parts) const {
    std::string place = describeCell(row.place, table.columns[i], table.header);
    const std::string &text = textOf(row, i);
    fail(NNC_INVALID_ARGUMENT, place, ": ", text.empty() ? "the cell" : quote(text), " ", parts...);
  }

  void survey(const Row &row) {
    ++rows;
    for (size_t i = 0; i < columns.size(); ++i) {
      Cell cell = readCell(textOf(row, i));
      columns[i].numbers += cell.isNumber();
      columns[i].total += cell.isNumber() ? cell.value : 0;
      if (cell.kind == Kind::Word) {
        ++columns[i].words;
        columns[i].distinctWords.insert(textOf(row, i));
      }
      sawGroupable |= cell.mayGroup;
      if (!mark && !cell.mayGroup)
        mark = cell.mark;
    }
  }

  /// The columns that are not read may show what 1,234 means, if they agree.
  void findMarkElsewhere() {
    std::set<char> marks;
    table.forEachRow([&](const Row &row) {
      for (const std::string &text : row.cells)
        if (Cell cell = readCell(text); cell.mark && !cell.mayGroup)
          marks.insert(cell.mark);
    });
    if (marks.size() == 1)
      mark = *marks.begin();
    else if (table.separator != ';')
      assumesPoint = true;
  }

  void chooseClasses(size_t i) {
    Column &column = columns[i];
    // A list can number the numbers of a lone column, but leaves those beside words alone.
    bool hasWords = numbering.isListed() ? columns.size() == 1 || column.numbers * 2 <= size_t(rows)
                                         : column.words > column.numbers;
    ClassNames found(column.distinctWords.begin(), column.distinctWords.end());
    column.classes = numbering.choose(i, columns.size(), hasWords, std::move(found));
  }

  void chooseMeans() {
    means = options.means;
    if (!means.empty() && means.size() != columns.size())
      fail(NNC_INVALID_ARGUMENT, "training had ", means.size(),
           " columns to take the means of, not ", columns.size());
    for (size_t i = means.size(); i < columns.size(); ++i) {
      means.push_back(
          columns[i].classes ? 0 : columns[i].total / static_cast<double>(columns[i].numbers));
      if (!std::isfinite(means.back()))
        fail(NNC_INVALID_ARGUMENT, "the column at position ", table.columns[i],
             " has no finite mean");
    }
  }

  /// A listed class may be called NA.
  bool isGapAt(const Row &row, size_t i) const {
    const std::string &text = textOf(row, i);
    // Most cells are plainly numbers, and reading those twice would be slow.
    if (!text.empty() && text.back() >= '0' && text.back() <= '9')
      return false;
    const std::optional<ClassIndex> &classes = columns[i].classes;
    return isMissing(readCell(text)) && !(classes && classes->find(text));
  }

  double fillGap(const Row &row, size_t i) const {
    const char *gap = textOf(row, i).empty() ? "is empty" : "marks a missing value";
    if (options.missing == Missing::Refuse)
      reject(row, i, gap, "; say 'missing: drop', or mean, keep or a number",
             columns[i].classes && !textOf(row, i).empty() ? kIfAClass : "");
    if (options.missing == Missing::Mean && columns[i].classes)
      reject(
          row, i, gap,
          ", and classes have no mean; give this column an input with 'missing: drop' or a number");
    return options.missing == Missing::Mean ? means[i] : options.fill;
  }

  double readClass(const Row &row, size_t i) const {
    const ClassIndex &classes = *columns[i].classes;
    if (std::optional<size_t> number = classes.find(textOf(row, i)))
      return static_cast<double>(*number);
    if (classes.isFromData)
      reject(row, i, "stands among words, but looks like a number", kIfAClass);
    if (std::optional<std::string> meant = classes.findLookalike(textOf(row, i)))
      reject(row, i, "is an unknown class, and differs from ", quote(*meant),
             " only in letter case, spaces or Unicode form; spell them alike");
    if (!options.unknown && !options.dropsUnknown)
      reject(row, i, classes.describeUnknown(), "; say 'unknown: drop', or a number such as -1");
    return options.unknown.value_or(0);
  }

  double readNumber(const Row &row, size_t i) const {
    Cell cell = readCell(textOf(row, i));
    if (cell.kind == Kind::Malformed)
      reject(row, i, "is not a plain number: write it without thousands separators or units",
             kIfAClass);
    if (!cell.isNumber() && columns[i].words > columns[i].numbers)
      reject(row, i, "is not a number, and the training data has no classes here");
    if (!cell.isNumber())
      reject(row, i, "is not a number, as others in its column are", kIfAClass);
    if (!cell.mark || cell.mark == mark || (cell.mark == '.' && assumesPoint))
      return cell.value;
    if (!mark)
      reject(row, i, "could have a decimal mark or a thousands separator; say \"decimal: '",
             cell.mark, "'\", or save it without thousands separators");
    reject(row, i, "has ", cell.mayGroup ? "a thousands separator" : "another decimal mark",
           ", since the table's decimal mark is '", mark, "'");
  }

  static constexpr const char *kIfAClass = "; if it is a class, list the 'classes'";

  const CsvTable &table;
  const CsvOptions &options;
  Numbering &numbering;
  std::vector<Column> columns;
  std::vector<double> means;
  int64_t rows = 0;
  /// The decimal mark, once it is known.
  char mark;
  bool sawGroupable = false;
  /// Nothing shows the mark, but only a file with semicolons is likely to write 1234 as 1.234.
  bool assumesPoint = false;
};

} // namespace

Table readCsv(std::string bytes, const CsvOptions &options, const nnc_tensor_info &input,
              Numbering &numbering) {
  std::string text = decodeText(std::move(bytes));
  CsvTable table = findTable(text, options, input.name, numbering.namesAtHand());
  return CsvReader(table, options, numbering).read(input);
}

std::vector<std::vector<std::string>> readOtherColumns(std::string bytes, const CsvOptions &options,
                                                       std::string_view inputName,
                                                       const ClassNames &classes,
                                                       const std::set<size_t> &positions) {
  std::string text = decodeText(std::move(bytes));
  CsvTable table = findTable(text, options, inputName, classes);
  std::vector<size_t> others;
  std::vector<std::vector<std::string>> cells(1);
  for (size_t position = 0; position < table.extent; ++position) {
    if (positions.contains(position))
      continue;
    others.push_back(position);
    cells[0].push_back(position < table.header.size() ? table.header[position] : concat(position));
  }
  table.forEachRow([&](const Row &row) {
    cells.emplace_back();
    for (size_t position : others)
      cells.back().push_back(row.cells[position]);
  });
  return cells;
}

} // namespace nnc::runtime
