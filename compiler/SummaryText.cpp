// Prints a summary, for people and for programs.

#include "compiler/Summary.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace nnc {
namespace {

namespace json = llvm::json;
using llvm::formatv;
using Cells = std::vector<std::string>;

std::string grouped(int64_t count) { return formatv("{0:N}", count); }
std::string groupedOrBlank(int64_t count) { return count ? grouped(count) : ""; }

std::string inBytes(int64_t bytes) {
  auto size = double(bytes);
  StringRef unit;
  for (StringRef larger : {"KiB", "MiB", "GiB"})
    if (size >= 1024) {
      size /= 1024;
      unit = larger;
    }
  return unit.empty() ? formatv("{0} B", bytes).str() : formatv("{0:F1} {1}", size, unit).str();
}

std::string describe(fusion::Amount size) {
  return size.perRow == 0   ? std::to_string(size.fixed)
         : size.perRow == 1 ? "batch"
                            : std::to_string(size.perRow) + " * batch";
}

/// Keeps a name from steering the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return llvm::isASCII(c) && !llvm::isPrint(c); }, '?');
  return text;
}

/// `sides` has `<` or `>` for each column: where its cells stand.
void printColumns(raw_ostream &out, ArrayRef<Cells> lines, StringRef sides) {
  std::vector<size_t> widths(sides.size());
  for (const Cells &cells : lines)
    for (auto [width, cell] : llvm::zip_equal(widths, cells))
      width = std::max(width, cell.size());
  for (const Cells &cells : lines) {
    std::string line;
    for (auto [width, cell, side] : llvm::zip_equal(widths, cells, sides)) {
      std::string padding(width - cell.size(), ' ');
      line += side == '<' ? cell + padding : padding + cell;
      line += "  ";
    }
    out << StringRef(line).rtrim() << "\n";
  }
}

void printCauses(raw_ostream &out, StringRef what, const Expense &expense) {
  if (!expense.causes || expense.causes->empty())
    return;
  std::vector<Cells> lines{{"launch", "line", "starts there, in " + what.str() + ", because"}};
  for (const Cause &cause : *expense.causes)
    lines.push_back({std::to_string(cause.launch),
                     formatv("{0:$[, ]}", llvm::make_range(cause.lines.begin(), cause.lines.end())),
                     plan::explain(cause.reason).str()});
  out << "\n";
  printColumns(out, lines, "><<");
}

json::Value toJson(const Expense &expense) {
  json::Object object{{"launches", expense.launches},
                      {"flops", expense.flops},
                      {"device_bytes", expense.deviceBytes}};
  if (!expense.causes)
    return object;
  json::Array causes;
  for (const Cause &cause : *expense.causes)
    causes.push_back(json::Object{{"launch", cause.launch},
                                  {"lines", json::Array(cause.lines)},
                                  {"reason", plan::stringifyReason(cause.reason)},
                                  {"text", plan::explain(cause.reason)}});
  object["why"] = std::move(causes);
  return object;
}

json::Value toJson(const OutlineRow &row, int64_t batch) {
  json::Array shape;
  for (fusion::Amount size : row.shape)
    shape.push_back(size.perRow ? json::Value(describe(size)) : json::Value(size.fixed));
  json::Object object{{"name", row.name},
                      {"operation", row.operation},
                      {"line", row.line},
                      {"parameters", row.parameters},
                      {"flops", row.flops.at(batch)}};
  if (!row.type.empty()) {
    object["type"] = row.type;
    object["shape"] = std::move(shape);
  }
  return object;
}

} // namespace

void Summary::printTable(raw_ostream &out) const {
  out << formatv("{0} on {1} ({2}), with {3} products, at a batch of {4}\n\n", printable(name),
                 target, variant, precision, batch);
  std::vector<Cells> steps{{"line", "name", "operation", "result", "parameters", "FLOPs"}};
  int64_t flops = 0;
  for (const OutlineRow &row : rows) {
    std::string shape = llvm::join(llvm::map_to_vector(row.shape, describe), ", ");
    steps.push_back({std::to_string(row.line), row.name, row.operation,
                     row.type.empty() ? "" : row.type + " [" + shape + "]",
                     groupedOrBlank(row.parameters), groupedOrBlank(row.flops.at(batch))});
    flops += row.flops.at(batch);
  }
  steps.push_back({"", "total", "", "", grouped(parameters), grouped(flops)});
  if (trainedParameters != parameters)
    steps.push_back({"", "trained", "", "", grouped(trainedParameters), ""});
  printColumns(out, steps, "><<<>>");

  std::vector<Cells> runs{{"", "launches", "FLOPs", "device memory", ""}};
  auto add = [&](StringRef what, const Expense &expense) {
    int64_t data = expense.dataBytesPerRow;
    runs.push_back({what.str(), grouped(expense.launches), grouped(expense.flops),
                    inBytes(expense.deviceBytes),
                    data ? "and " + inBytes(data) + " for each row of data" : ""});
  };
  add("inference", inference);
  if (training)
    add("training step", *training);
  out << "\n";
  printColumns(out, runs, "<>>><");
  printCauses(out, "inference", inference);
  if (training)
    printCauses(out, "a training step", *training);
}

void Summary::printJson(raw_ostream &out) const {
  json::Object root{{"name", name},
                    {"target", target},
                    {"variant", variant},
                    {"precision", precision},
                    {"batch", batch},
                    {"parameters", parameters},
                    {"trained_parameters", trainedParameters},
                    {"inference", toJson(inference)}};
  using enum OutlineRow::Kind;
  for (auto [key, kind] : {std::pair("inputs", Input), {"params", Parameter}, {"steps", Step}}) {
    json::Array items;
    for (const OutlineRow &row : rows)
      if (row.kind == kind)
        items.push_back(toJson(row, batch));
    root[key] = std::move(items);
  }
  if (training) {
    root["training"] = toJson(*training);
    (*root.getObject("training"))["data_bytes_per_row"] = training->dataBytesPerRow;
  }
  out << formatv("{0:2}\n", json::Value(std::move(root)));
}

} // namespace nnc
