// The section `data`. No file is opened here: a bundle may be built far from its data.
#include "compiler/frontend/Sections.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <cfloat>

namespace nnc::frontend {
namespace {

namespace json = llvm::json;

class SourceReader {
public:
  SourceReader(Settings &settings, nn::GlobalOp input) : settings(settings), input(input) {}

  json::Object read(const Node &node) {
    if (node.isMapping())
      return readMapping(node);
    if (node.isList() || (input.getTensorType().getRank() == 0 && isNumber(node)))
      return json::Object{{"values", readInline(node)}};
    return json::Object{{"file", readPath(node)}};
  }

private:
  static bool isNumber(const Node &node) {
    double value = 0;
    return !node.text.empty() && llvm::to_float(node.text, value);
  }

  std::string readPath(const Node &node) const {
    std::string path = settings.trace.program.sources.resolve(node.asText("a path"), node.place);
    if (!json::isUTF8(path))
      throw ModelError(node.place,
                       "the path of the model's folder is not UTF-8, so a bundle cannot "
                       "hold it; rename the folder");
    return path;
  }

  json::Value readElement(const Node &node) {
    Term term = settings.evaluate(node);
    std::string what = formatText("an element of '{}'", input.getLabel());
    Type element = input.getTensorType().getElementType();
    if (isa<FloatType>(element))
      return term.number(what);
    bool isByte = element.isInteger(8);
    if (!term.constant(what).isWhole())
      throw ModelError(node.place, "'{}' holds integers, but this is {}", input.getLabel(),
                       term.describe());
    return int64_t(term.number(what, isByte ? 0 : INT32_MIN, isByte ? UINT8_MAX : INT32_MAX));
  }

  json::Value readValues(const Node &node, ArrayRef<int64_t> shape) {
    if (shape.empty() && !node.isList())
      return readElement(node);
    if (shape.empty() || std::ssize(node.items) != shape.front())
      throw ModelError(node.place, "the rows of a list must be alike; expected {} here",
                       shape.empty() ? "a number" : formatText("a list of {}", shape.front()));
    json::Array values;
    for (const Node *item : node.items)
      values.push_back(readValues(*item, shape.drop_front()));
    return values;
  }

  json::Value readInline(const Node &node) {
    Shape shape;
    for (const Node *first = &node; first->isList(); first = first->items.front()) {
      if (first->items.empty())
        throw ModelError(first->place, "this list is empty");
      shape.push_back(std::ssize(first->items));
    }
    json::Value values = readValues(node, shape);
    ArrayRef<int64_t> wanted = input.getTensorType().getShape();
    ArrayRef<int64_t> row = ArrayRef(shape).drop_front(llvm::count(wanted, kBatch));
    if (!nn::hasRunTimeSize(wanted) && staticElements(row) != staticElements(wanted))
      throw ModelError(node.place, "this list has shape {}, but the input '{}' has shape {}",
                       describe(shape), input.getLabel(), describe(wanted));
    return values;
  }

  static ArrayRef<const Node *> readItems(const Node &list, StringRef key) {
    if (list.asList(formatText("'{}'", key)).empty())
      throw ModelError(list.place, "'{}' is empty", key);
    return list.items;
  }

  // A number is a position, but in quotes it is a heading.
  static json::Array readColumns(const Node &list) {
    json::Array columns;
    for (const Node *item : readItems(list, "columns")) {
      int32_t position = 0;
      bool isQuoted = item->source.starts_with("'") || item->source.starts_with("\"");
      bool isPosition = !item->asText("a column").getAsInteger(10, position) && !isQuoted;
      columns.push_back(isPosition ? json::Value(position) : json::Value(item->text));
    }
    return columns;
  }

  static json::Array readClasses(const Node &list) {
    json::Array classes;
    llvm::StringSet<> seen;
    for (const Node *item : readItems(list, "classes")) {
      if (item->asText("a class").empty() || !seen.insert(item->text).second)
        throw ModelError(item->place, "the class '{}' is empty, or listed twice", item->text);
      classes.push_back(item->text);
    }
    return classes;
  }

  static void checkChoice(const Node &source, StringRef key, ArrayRef<StringRef> choices) {
    const Node *value = source.find(key);
    if (value && !llvm::is_contained(choices, value->text))
      throw ModelError(value->place, "'{}' must be {} here", key, listChoices(choices));
  }

  json::Object readMapping(const Node &node) {
    bool isFolder = node.find("folder");
    if (isFolder) {
      node.expectKeys("a folder source", {"folder", "as", "classes", "fit", "crop"});
      node.require("a folder source", "as");
    } else {
      node.expectKeys("a data source",
                      {"file", "folder", "key", "as", "offset", "columns", "header", "separator",
                       "decimal", "missing", "unknown", "classes", "fit", "crop"});
      node.require("a data source", "file");
    }

    json::Object source;
    for (const auto &[key, value] : node.entries) {
      json::Value &setting = source[key.text];
      if (key.text == "file" || key.text == "folder")
        setting = readPath(value);
      else if (key.text == "offset")
        setting = settings.evaluate(value).integer("'offset'", 0, int64_t(1) << 53);
      else if (key.text == "header")
        setting = settings.evaluate(value).boolean("'header'");
      else if ((key.text == "missing" || key.text == "unknown") && isNumber(value))
        setting = settings.evaluate(value).number(formatText("'{}'", key.text), -FLT_MAX, FLT_MAX);
      else if (key.text == "crop")
        setting = settings.evaluate(value).number("'crop'", 0.01, 1);
      else if (key.text == "columns")
        setting = readColumns(value);
      else if (key.text == "classes")
        setting = readClasses(value);
      else
        setting = value.asText(formatText("'{}'", key.text)).str();
    }
    checkValues(node, source);
    checkCombination(node, source.getString("as").value_or(""));
    return source;
  }

  static void checkValues(const Node &node, const json::Object &source) {
    if (node.find("folder"))
      checkChoice(node, "as", {"images", "sounds", "labels"});
    else
      checkChoice(node, "as", {"pixels", "coordinates", "image", "sound", "bytes"});
    checkChoice(node, "fit", {"crop", "stretch"});
    if (source.getString("unknown").value_or("drop") != "drop")
      throw ModelError(node.find("unknown")->place, "'unknown' must be drop or a number");
    checkChoice(node, "separator", {",", ";", "|", ":", " ", "\t"});
    if (std::optional<StringRef> word = source.getString("missing");
        word && !llvm::is_contained({"drop", "mean", "keep"}, *word))
      throw ModelError(node.find("missing")->place,
                       "'missing' must be drop, mean, keep or a number");
    checkChoice(node, "decimal", {".", ","});
  }

  static void checkCombination(const Node &node, StringRef use) {
    if (const Node *offset = node.find("offset"); offset && use != "bytes" && use != "sound")
      throw ModelError(offset->place, "'offset' goes with 'as: bytes' or 'as: sound'");
    const Node *fit = node.find("fit");
    if (fit && use != "image" && use != "images")
      throw ModelError(fit->place, "'fit' goes with 'as: image' or 'as: images'");
    if (const Node *crop = node.find("crop"); crop && (!fit || fit->text != "crop"))
      throw ModelError(crop->place, "'crop' goes with 'fit: crop'");
    if (node.find("key") && node.find("as"))
      throw ModelError(node.find("key")->place, "give 'key' or 'as', not both");
    for (StringRef key :
         {"columns", "header", "separator", "decimal", "missing", "unknown", "classes"})
      if (node.find(key) && (node.find("key") || node.find("as")) && use != "labels")
        throw ModelError(node.find(key)->place, "'{}' does not go with '{}'", key,
                         node.find("key") ? "key" : "as");
  }

  Settings &settings;
  nn::GlobalOp input;
};

} // namespace

json::Object readData(const Network &network, const Node &data) {
  data.expectKeys("'data'", {"train", "test"});
  Settings settings(network.program);
  auto names = llvm::map_to_vector(
      network.inputs, [](const Network::Tensor &input) { return StringRef(input.name.text); });
  json::Object splits;
  for (const auto &[split, given] : data.entries) {
    given.expectKeys(formatText("'data.{}'", split.text), names);
    json::Object sources;
    for (const auto &[name, input, _] : network.inputs)
      if (const Node *source = given.find(name.text))
        sources[name.text] = SourceReader(settings, input).read(*source);
    splits[split.text] = std::move(sources);
  }
  return splits;
}

} // namespace nnc::frontend
