// The cells of each row are in the order of a struct's members in include/tables.h.

#include "compiler/linkable/Tables.h"

#include "compiler/linkable/include/tables.h"

#include "compiler/linkable/include/sizes.h"

namespace nnc::linkable {
namespace {

namespace json = llvm::json;

/// C compilers take seconds, and hundreds of megabytes, for an array of this size.
constexpr int64_t kMostLinkedBytes = 8 << 20;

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
  const json::Value &operator[](StringRef key) const { return *object.get(key); }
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

/// The manifest's formulas and those that only the tables need, with their tuned values.
class Formulas {
public:
  explicit Formulas(Record manifest) {
    for (const json::Value &size : manifest.list("sizes"))
      tuned.push_back({.value = Record(size).word("tuned")});
    for (const json::Value &item : manifest.list("formulas")) {
      const json::Array &parts = *item.getAsArray();
      add(*parts[0].getAsString(), number(parts[1]), parts.size() > 2 ? number(parts[2]) : 0);
    }
  }

  /// Its position.
  uint32_t add(StringRef kind, int64_t first, int64_t second = 0) {
    std::string name = kind.str();
    nnc_table_formula formula{name.c_str(), first, second};
    values.push_back(nnc_table_compute_(&formula, values.data(), tuned.data()));
    rows.push_back({kind, first, second});
    return uint32_t(rows.size() - 1);
  }

  /// For a number or a `{"formula": F}`.
  uint32_t positionOf(const json::Value &value) {
    return value.getAsObject() ? Record(value).word("formula") : add("number", number(value));
  }

  std::vector<Row> rows;
  std::vector<int64_t> values;

private:
  std::vector<nnc_table_size> tuned;
};

class Tabulator {
public:
  Tabulator(const Bundle &bundle, StringRef symbol, Code code)
      : bundle(bundle), code(code), manifest(bundle.manifest), formulas(manifest),
        result{.symbol = symbol.str()} {}

  Tables run() && {
    Row row{manifest.word("format"), manifest.text("name"), manifest.text("target"),
            manifest.text("api"),
            manifest.has("train") ? train(manifest.record("train")) : Address()};
    std::vector<Row> variants, gapLists;
    for (const json::Value &item : manifest.list("variants")) {
      variants.push_back(variant(Record(item)));
      append(gapLists.emplace_back(), "nnc_table_gap", std::exchange(gaps, {}));
    }
    // The variants have added formulas by now.
    Row shared = sharedLists();
    for (auto [each, itsGaps] : llvm::zip_equal(variants, gapLists))
      llvm::append_range(each, llvm::concat<Cell>(shared, itsGaps));
    append(row, "nnc_table_variant", std::move(variants));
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
      if (!isLeftOut(name))
        list(name, bytes);
    return rows;
  }

  bool isLeftOut(StringRef file) const {
    return manifest.has("initial") && manifest.record("initial").text("file") == file &&
           manifest.record("initial").wide("bytes") > kMostLinkedBytes;
  }

  Address initial(Record initial) {
    StringRef file = initial.text("file");
    Row row{file, initial.wide("bytes"),
            isLeftOut(file) ? Address() : addFile(file, bundle.files.at(file.str()))};
    return add("nnc_table_initial", {row});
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

  Row sharedLists() {
    Row row;
    appendEach(row, "nnc_table_bound", manifest.list("bounds"),
               [&](const json::Value &item) { return bound(Record(item)); });
    appendEach(row, "nnc_table_size", manifest.list("sizes"), [](const json::Value &item) {
      return Row{Record(item).text("name"), Record(item).word("tuned")};
    });
    append(row, "nnc_table_formula", formulas.rows);
    appendEach(row, "nnc_table_need", manifest.list("needs"), [](const json::Value &item) {
      Record need(item);
      return Row{need.word("formula"), need.text("text"), need.word("line")};
    });
    row.emplace_back(manifest.has("initial") ? initial(manifest.record("initial")) : Address());
    return row;
  }

  /// A number, or the tuned value of a formula, which then leaves a gap at this place.
  int64_t filled(const json::Value &value, uint32_t field, size_t item = 0, size_t part = 0) {
    if (!value.getAsObject())
      return number(value);
    uint32_t formula = formulas.positionOf(value);
    gaps.push_back({field, uint32_t(item), uint32_t(part), formula});
    return std::max<int64_t>(formulas.values[formula], 0);
  }

  uint32_t filledBatch(const json::Value &value, uint32_t field, size_t item = 0) {
    return uint32_t(std::min<int64_t>(filled(value, field, item), INT32_MAX));
  }

  Row variant(Record variant) {
    Row row{variant.text("name"), variant.text("precision"),
            filledBatch(variant["max_batch"], NNC_TABLE_GAP_MAX_BATCH)};
    append(row, "nnc_table_requirement", requirements(variant.record("requires")));
    append(row, "nnc_table_buffer", buffers(variant));
    std::vector<Row> tensors;
    for (const json::Value &item : variant.list("tensors"))
      tensors.push_back(tensor(Record(item), tensors.size()));
    append(row, "nnc_table_tensor", std::move(tensors));
    appendEach(row, "nnc_table_kernel", variant.list("kernels"),
               [&](const json::Value &item) { return kernel(Record(item)); });
    std::vector<Row> entries;
    for (auto [name, value] : variant.record("entries").members())
      entries.push_back(entry(name, Record(*value), entries.size()));
    append(row, "nnc_table_entry", std::move(entries));
    return row;
  }

  std::vector<Row> requirements(Record needs) const {
    std::vector<Row> rows;
    // A host that looks at nothing else must not skip the repeats, or leave the sizes unset.
    if (int64_t format = manifest.wide("format"); format > 1)
      rows.push_back({StringRef("format"), format, Address()});
    for (auto [key, value] : needs.members())
      for (const json::Value &item : value->getAsArray() ? needs.list(key) : ArrayRef(*value)) {
        std::optional<StringRef> text = item.getAsString();
        rows.push_back({key, number(item), text ? Cell(*text) : Address()});
      }
    return rows;
  }

  json::Value larger(const json::Value &a, const json::Value &b) {
    if (!a.getAsObject() && !b.getAsObject())
      return std::max(number(a), number(b));
    if (a == b || a == 0)
      return b;
    return json::Object{
        {"formula", formulas.add("max", formulas.positionOf(a), formulas.positionOf(b))}};
  }

  std::vector<Row> buffers(Record variant) {
    // A host fills a tensor before any entry can refuse the batch.
    std::vector<json::Value> limits(variant.list("buffers").size(), 0);
    std::set<size_t> datasets;
    for (const json::Value &item : variant.list("tensors")) {
      Record tensor(item);
      limits[tensor.word("buffer")] = INT32_MAX;
      if (tensor.text("role") == "dataset")
        datasets.insert(tensor.word("buffer"));
    }
    for (auto [name, value] : variant.record("entries").members()) {
      std::set<size_t> bound;
      for (const json::Value &dispatch : Record(*value).list("dispatches"))
        for (const json::Value &binding : Record(dispatch).list("bindings"))
          bound.insert(Record(binding).word("buffer"));
      for (size_t buffer : bound)
        if (limits[buffer] != INT32_MAX)
          limits[buffer] = larger(limits[buffer], Record(*value)["max_batch"]);
    }
    std::vector<Row> rows;
    for (auto [at, item] : llvm::enumerate(variant.list("buffers"))) {
      Record buffer(item);
      rows.push_back({buffer.text("name"), filled(buffer["bytes"], NNC_TABLE_GAP_BYTES, at),
                      filled(buffer["bytes_per_row"], NNC_TABLE_GAP_BYTES_PER_ROW, at),
                      uint32_t(datasets.contains(at)),
                      filledBatch(limits[at], NNC_TABLE_GAP_BUFFER_MAX_BATCH, at)});
    }
    return rows;
  }

  Row tensor(Record tensor, size_t position) {
    Row row{tensor.text("name"), tensor.text("role"), tensor.text("type")};
    std::vector<Row> shape;
    for (auto [axis, size] : llvm::enumerate(tensor.list("shape")))
      shape.push_back(
          {size == "batch" ? int64_t{-1} : filled(size, NNC_TABLE_GAP_SHAPE, position, axis)});
    append(row, "int64_t", std::move(shape));
    row.insert(row.end(), {tensor.word("buffer"), tensor.wide("offset"),
                           tensor.has("trained") ? int32_t(tensor.word("trained")) : -1,
                           tensor.has("storage") ? storage(tensor.record("storage")) : Address(),
                           tensor.has("initial") ? tensor.wide("initial") : -1});
    return row;
  }

  Address storage(Record storage) {
    Row row{storage.text("type")};
    appendEach(row, "int64_t", storage.list("shape"),
               [](const json::Value &size) { return Row{number(size)}; });
    row.emplace_back(storage.word("scales"));
    return add("nnc_table_storage", {row});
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

  Row entry(StringRef name, Record entry, size_t position) {
    Row row{name};
    for (StringRef key : {"reads", "writes"})
      appendEach(row, "uint32_t", entry.list(key),
                 [](const json::Value &tensor) { return Row{uint32_t(number(tensor))}; });
    std::vector<Row> dispatches;
    for (const json::Value &item : entry.list("dispatches"))
      dispatches.push_back(dispatch(Record(item), position, dispatches.size()));
    append(row, "nnc_table_dispatch", std::move(dispatches));
    row.emplace_back(entry.has("loop") ? loop(entry.record("loop")) : Address());
    row.insert(row.end(), {filledBatch(entry["max_batch"], NNC_TABLE_GAP_ENTRY_MAX_BATCH, position),
                           entry.word("chunk_passes")});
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

  Row dispatch(Record dispatch, size_t entry, size_t position) {
    Row row = call(dispatch);
    appendEach(row, "int32_t", dispatch.list("words"),
               [](const json::Value &word) { return Row{int32_t(number(word))}; });
    Record grid = dispatch.record("grid");
    row.insert(row.end(), {filled(grid["fixed"], NNC_TABLE_GAP_FIXED, entry, position),
                           filled(grid["per_block"], NNC_TABLE_GAP_PER_BLOCK, entry, position),
                           grid.wide("block_rows"), grid.wide("per_unit")});
    if (dispatch.has("repeat")) {
      Record repeat = dispatch.record("repeat");
      row.insert(row.end(), {repeat.wide("dispatches"),
                             filled(repeat["times"], NNC_TABLE_GAP_REPEAT_TIMES, entry, position)});
    } else {
      row.insert(row.end(), 2, int64_t{0});
    }
    return row;
  }

  Address loop(Record loop) {
    Row row = call(loop);
    row.insert(row.end(), {loop.word("max_batch"), loop.word("max_runs")});
    return add("nnc_table_loop", {row});
  }

  const Bundle &bundle;
  Code code;
  Record manifest;
  Formulas formulas;
  /// Of the variant at hand.
  std::vector<Row> gaps;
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
