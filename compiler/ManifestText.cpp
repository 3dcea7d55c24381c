#include "compiler/ManifestText.h"

#include "dialects/Support.h"

namespace nnc {
namespace {

namespace json = llvm::json;

/// Whether `value` takes several lines: it is, or holds, a list of records.
bool isLong(const json::Value &value, StringRef key) {
  if (const json::Array *list = value.getAsArray())
    return key != "bindings" && !list->empty() && list->front().getAsObject();
  const json::Object *object = value.getAsObject();
  return object && llvm::any_of(*object, [](const auto &member) {
           return isLong(member.second, member.first);
         });
}

void print(const json::Value &value, StringRef key, unsigned indent, raw_ostream &out) {
  bool spread = isLong(value, key);
  auto printItems = [&](StringRef brackets, const auto &items, auto printItem) {
    out << brackets.front();
    for (llvm::ListSeparator comma(spread ? "," : ", "); const auto &item : items) {
      out << comma;
      if (spread)
        (out << "\n").indent(indent + 1);
      printItem(item);
    }
    if (spread)
      (out << "\n").indent(indent);
    out << brackets.back();
  };

  if (const json::Array *list = value.getAsArray()) {
    printItems("[]", *list, [&](const json::Value &item) { print(item, "", indent + 1, out); });
  } else if (const json::Object *object = value.getAsObject()) {
    // What says which record this is comes first, and what is long last.
    std::vector<std::tuple<bool, bool, StringRef>> members;
    for (const auto &member : *object) {
      StringRef name = member.first;
      bool identifies = llvm::is_contained({"format", "name", "kernel", "file"}, name);
      members.emplace_back(isLong(member.second, name), !identifies, name);
    }
    llvm::sort(members);
    printItems("{}", members, [&](const auto &member) {
      StringRef name = std::get<StringRef>(member);
      out << json::Value(name) << ": ";
      print(*object->get(name), name, indent + 1, out);
    });
  } else {
    out << value;
  }
}

} // namespace

std::string manifestText(const json::Value &manifest) {
  std::string text;
  llvm::raw_string_ostream out(text);
  print(manifest, "", 0, out);
  return text + "\n";
}

} // namespace nnc
