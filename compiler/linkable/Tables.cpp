// The cells of each row are in the order of a struct's members in include/tables.h.

#include "compiler/linkable/Tables.h"

namespace nnc::linkable {
namespace {

namespace json = llvm::json;

int64_t number(const json::Value &value) {
  if (std::optional<bool> flag = value.getAsBoolean())
    return *flag;
  return value.getAsInteger().value_or(0);
}

/// Reads an object of the manifest. What is absent is zero, or an empty list.
class Record {
public:
  explicit Record(const json::Object &object) : object(object) {}
  explicit Record(const json::Value &value) : object(*value.getAsObject()) {}

  bool has(StringRef key) const { return object.get(key); }
  StringRef text(StringRef key) const { return *object.getString(key); }
  int64_t wide(StringRef key) const { return has(key) ? number(*object.get(key)) : 0; }
  double real(StringRef key) const { return *object.getNumber(key); }
  uint32_t word(StringRef key) const { return uint32_t(wide(key)); }
  Record record(StringRef key) const { return Record(*object.getObject(key)); }

  ArrayRef<json::Value> list(StringRef key) const {
    const json::Array *items = object.getArray(key);
    return items ? ArrayRef(items->data(), items->size()) : ArrayRef<json::Value>();
  }

  std::map<StringRef, const json::Value *> members() const {
    std::map<StringRef, const json::Value *> sorted;
    for (const auto &member : object)
      sorted[member.first] = &member.second;
    return sorted;
  }

private:
  const json::Object &object;
};

class Tabulator {
public:
  Tabulator(const Bundle &bundle, StringRef symbol, Code code)
      : bundle(bundle), code(code), result{.symbol = symbol.str()} {}

  Tables run() && {
    Record manifest(bundle.manifest);
    Row row{manifest.word("format"), manifest.text("name"), manifest.text("target"),
            manifest.text("api"),
            manifest.has("train") ? train(manifest.record("train")) : Address()};
    Row bounds;
    appendEach(bounds, "nnc_table_bound", manifest.list("bounds"),
               [&](const json::Value &item) { return bound(Record(item)); });
    appendEach(row, "nnc_table_variant", manifest.list("variants"),
               [&](const json::Value &item) { return variant(Record(item), bounds); });
    append(row, "struct nnc_bundle_file", code == Code::Bytes ? files() : std::vector<Row>());
    row.push_back(manifest.has("network") ? Cell(manifest.text("network")) : Address());
    result.root = std::move(row);
    return std::move(result);
  }

private:
  std::string nextLabel() const {
    return llvm::formatv("{0}_{1}", result.symbol, result.files.size() + result.tables.size());
  }

  Address add(StringRef type, std::vector<Row> rows) {
    if (rows.empty())
      return {};
    result.tables.push_back({.label = nextLabel(), .type = type, .rows = std::move(rows)});
    return {.label = result.tables.back().label};
  }

  Address addFile(StringRef name, StringRef bytes, StringRef function = "") {
    auto [known, isNew] = fileLabels.try_emplace(name, nextLabel());
    if (isNew)
      result.files.push_back({.label = known->second, .bytes = bytes, .function = function});
    return {.label = known->second, .isFile = true};
  }

  /// Appends a count and a pointer.
  void append(Row &row, StringRef type, std::vector<Row> rows) {
    row.emplace_back(int64_t(rows.size()));
    row.emplace_back(add(type, std::move(rows)));
  }

  void appendEach(Row &row, StringRef type, ArrayRef<json::Value> items,
                  function_ref<Row(const json::Value &)> rowOf) {
    std::vector<Row> rows;
    llvm::transform(items, std::back_inserter(rows), rowOf);
    append(row, type, std::move(rows));
  }

  std::vector<Row> files() {
    std::vector<Row> rows;
    auto list = [&](StringRef name, StringRef bytes) {
      rows.push_back({name, addFile(name, bytes), int64_t(bytes.size())});
    };
    list(kManifestFile, bundle.manifestText);
    for (const auto &[name, bytes] : bundle.files)
      list(name, bytes);
    return rows;
  }

  Address train(Record train) {
    Row row{train.word("batch"), train.word("seed"), train.word("shuffle"), train.wide("steps"),
            train.wide("epochs")};
    return add("nnc_table_train", {row});
  }

  Row bound(Record bound) {
    Row row{bound.text("input"), bound.text("use"), bound.word("count"), bound.word("line"),
            bound.real("below")};
    appendEach(row, "nnc_table_elements", bound.list("elements"), [](const json::Value &run) {
      Row cells;
      for (const json::Value &item : *run.getAsArray())
        cells.emplace_back(uint32_t(number(item)));
      return cells;
    });
    return row;
  }

  Row variant(Record variant, const Row &bounds) {
    Row row{variant.text("name"), variant.text("precision"), variant.word("max_batch")};
    append(row, "nnc_table_requirement", requirements(variant.record("requires")));
    append(row, "nnc_table_buffer", buffers(variant));
    appendEach(row, "nnc_table_tensor", variant.list("tensors"),
               [&](const json::Value &item) { return tensor(Record(item)); });
    appendEach(row, "nnc_table_kernel", variant.list("kernels"),
               [&](const json::Value &item) { return kernel(Record(item)); });
    std::vector<Row> entries;
    for (auto [name, value] : variant.record("entries").members())
      entries.push_back(entry(name, Record(*value)));
    append(row, "nnc_table_entry", std::move(entries));
    llvm::append_range(row, bounds);
    return row;
  }

  static std::vector<Row> requirements(Record needs) {
    std::vector<Row> rows;
    for (auto [key, value] : needs.members())
      for (const json::Value &item : value->getAsArray() ? needs.list(key) : ArrayRef(*value)) {
        std::optional<StringRef> text = item.getAsString();
        rows.push_back({key, number(item), text ? Cell(*text) : Address()});
      }
    return rows;
  }

  static std::vector<Row> buffers(Record variant) {
    std::vector<uint32_t> limits(variant.list("buffers").size());
    for (auto [name, value] : variant.record("entries").members())
      for (const json::Value &dispatch : Record(*value).list("dispatches"))
        for (const json::Value &binding : Record(dispatch).list("bindings")) {
          uint32_t &limit = limits[Record(binding).word("buffer")];
          limit = std::max(limit, Record(*value).word("max_batch"));
        }
    std::set<size_t> datasets;
    for (const json::Value &item : variant.list("tensors")) {
      Record tensor(item);
      // A host fills a tensor before any entry can refuse the batch.
      limits[tensor.word("buffer")] = INT32_MAX;
      if (tensor.text("role") == "dataset")
        datasets.insert(tensor.word("buffer"));
    }
    std::vector<Row> rows;
    for (const json::Value &item : variant.list("buffers")) {
      Record buffer(item);
      rows.push_back({buffer.text("name"), buffer.wide("bytes"), buffer.wide("bytes_per_row"),
                      uint32_t(datasets.contains(rows.size())), limits[rows.size()]});
    }
    return rows;
  }

  Row tensor(Record tensor) {
    Row row{tensor.text("name"), tensor.text("role"), tensor.text("type")};
    appendEach(row, "int64_t", tensor.list("shape"),
               [](const json::Value &size) { return Row{size.getAsInteger().value_or(-1)}; });
    row.insert(row.end(), {tensor.word("buffer"), tensor.wide("offset")});
    return row;
  }

  Row kernel(Record kernel) {
    StringRef name = kernel.text("file"), bytes = bundle.files.at(name.str());
    Row row{name, kernel.text("symbol"), kernel.word("threads"), kernel.word("shared_bytes")};
    if (code == Code::Bytes)
      row.insert(row.end(), {addFile(name, bytes), int64_t(bytes.size()), Address()});
    else
      row.insert(row.end(), {Address(), int64_t(0), addFile(name, bytes, kernel.text("symbol"))});
    return row;
  }

  Row entry(StringRef name, Record entry) {
    Row row{name};
    for (StringRef key : {"reads", "writes"})
      appendEach(row, "uint32_t", entry.list(key),
                 [](const json::Value &tensor) { return Row{uint32_t(number(tensor))}; });
    appendEach(row, "nnc_table_dispatch", entry.list("dispatches"),
               [&](const json::Value &item) { return dispatch(Record(item)); });
    row.emplace_back(entry.has("loop") ? loop(entry.record("loop")) : Address());
    row.insert(row.end(), {entry.word("max_batch"), entry.word("chunk_passes")});
    return row;
  }

  /// What a dispatch and a loop both start with.
  Row call(Record call) {
    Row row{call.word("kernel")};
    appendEach(row, "nnc_table_binding", call.list("bindings"), [](const json::Value &item) {
      return Row{Record(item).word("buffer"), Record(item).word("writable")};
    });
    return row;
  }

  Row dispatch(Record dispatch) {
    Row row = call(dispatch);
    appendEach(row, "int32_t", dispatch.list("words"),
               [](const json::Value &word) { return Row{int32_t(number(word))}; });
    for (StringRef key : {"fixed", "per_block", "block_rows", "per_unit"})
      row.emplace_back(dispatch.record("grid").wide(key));
    return row;
  }

  Address loop(Record loop) {
    Row row = call(loop);
    row.insert(row.end(), {loop.word("max_batch"), loop.word("max_runs")});
    return add("nnc_table_loop", {row});
  }

  const Bundle &bundle;
  Code code;
  Tables result;
  llvm::StringMap<std::string> fileLabels;
};

} // namespace

Tables tabulate(const Bundle &bundle, StringRef symbol, Code code) {
  return Tabulator(bundle, symbol, code).run();
}

void printLiteral(StringRef bytes, raw_ostream &out) {
  std::string text = "\"";
  for (unsigned char byte : bytes.bytes()) {
    // Two question marks could start a trigraph.
    if (llvm::isPrint(char(byte)) && byte != '"' && byte != '\\' && byte != '?')
      text += char(byte);
    else
      text += {'\\', char('0' + (byte >> 6)), char('0' + (byte >> 3 & 7)), char('0' + (byte & 7))};
  }
  out << text << '"';
}

} // namespace nnc::linkable
