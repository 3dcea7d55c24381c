#include "compiler/frontend/YamlTraps.h"

#include "compiler/frontend/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <yaml-cpp/exceptions.h>

namespace nnc::frontend {
namespace {

namespace Complaint = YAML::ErrorMsg;

Place startOf(StringRef text) { return Place::getFromPointer(text.begin()); }

bool isAmong(StringRef complaint, std::initializer_list<StringRef> openings) {
  return llvm::any_of(openings, [&](StringRef opening) { return complaint.starts_with(opening); });
}

// `line` holds the '*' at or just before `column`.
ModelError explainAlias(StringRef line, size_t column) {
  StringRef alias = line.substr(std::min(line.rfind('*', column + 1), column));
  alias = alias.take_until([](char c) { return StringRef(" \t,:]}").contains(c); });
  return {
      startOf(alias),
      "YAML reads a '*' at the start of a value as an alias, and there is no such anchor; if this "
      "is a pattern, put it in quotes: '{}'",
      alias};
}

ModelError explainColon(StringRef line, size_t column) {
  Place place = startOf(line.substr(column));
  if (line.take_front(column).contains(": "))
    return {place,
            "YAML allows one 'key: value' on a line; write {}, or put text that holds ': ' in "
            "quotes",
            "a: {b: c}"};
  return {place, "YAML cannot take this as a key; check its indentation, and that a space follows "
                 "each ':' and '-' in the line above"};
}

ModelError explainBracket(StringRef rest, const Node &parent) {
  if (rest.starts_with("[") || rest.starts_with("{"))
    return {startOf(rest),
            "inside brackets, YAML takes '{}' for the start of a new value; put the expression in "
            "quotes, or add the comma that is missing",
            rest.front()};
  return ModelError(parent.place, "this bracket is never closed")
      .note(startOf(rest), "expected ',' or '{}' here", parent.isList() ? ']' : '}');
}

// `{loss: mse(a, b)}` is valid YAML, with the keys `loss` and `b)`.
void checkForCutCalls(const Node &collection) {
  const Node *first = nullptr;
  ptrdiff_t unclosed = 0;
  for (const Node *item : collection.items) {
    if (!item->plain)
      continue;
    first = unclosed > 0 ? first : item;
    bool continues = unclosed > 0;
    unclosed = std::max<ptrdiff_t>(
        unclosed + llvm::count(item->text, '(') - llvm::count(item->text, ')'), 0);
    // An alias has its anchor's source, earlier in the file, which makes the gap negative.
    ptrdiff_t gap = item->source.begin() - first->source.begin();
    if (!continues || unclosed > 0 || gap < 0)
      continue;
    StringRef whole = first->source.take_front(gap + item->text.size());
    throw ModelError(first->place,
                     "inside brackets, YAML cuts an expression at each comma; put it in quotes{}",
                     whole.contains('\n') ? "" : formatText(": '{}'", whole));
  }
}

void checkForTightColons(const Node &mapping) {
  for (size_t at = 0; at + 1 < mapping.items.size(); at += 2) {
    const Node &key = *mapping.items[at];
    auto [before, after] = StringRef(key.text).split(':');
    if (key.plain && !after.empty() && mapping.items[at + 1]->kind == Node::Kind::Null)
      throw ModelError(key.place, "YAML needs a space after the colon: '{}: {}'", before, after);
  }
}

} // namespace

void checkYamlText(StringRef source) {
  size_t offset = source.find('\0');
  if (offset != StringRef::npos || !llvm::json::isUTF8(source, &offset))
    throw ModelError(startOf(source.substr(offset)),
                     "a model file must be UTF-8 or UTF-16 text; save it as UTF-8");

  // yaml-cpp reads to the end of all open brackets before it reports the first. This count knows
  // nothing of quotes, so it leaves a wide margin.
  constexpr size_t kMostOpenBrackets = 64 * kMaxYamlNesting;
  size_t open = 0;
  for (StringRef line : llvm::split(source, '\n')) {
    line = line.ltrim(" \t");
    if (line.starts_with("\u00a0"))
      throw ModelError(startOf(line), "this line is indented with no-break spaces, as text from a "
                                      "web page can be; use ordinary ones");
    line = line.starts_with("#") ? "" : line.substr(0, line.find(" #"));
    for (; !line.empty(); line = line.drop_front()) {
      if (open > 0 && (line.front() == ']' || line.front() == '}'))
        --open;
      else if ((line.front() == '[' || line.front() == '{') && ++open > kMostOpenBrackets)
        throw ModelError(startOf(line), "lists and mappings nest more than {} deep",
                         kMaxYamlNesting);
    }
  }
}

ModelError explainYamlError(StringRef source, size_t offset, StringRef complaint,
                            const Node *parent) {
  offset = std::min(offset, source.size());
  size_t start = source.rfind('\n', offset) + 1, column = offset - start;
  StringRef rest = source.substr(offset), line = source.slice(start, source.find('\n', offset));
  StringRef indentation = line.take_while(llvm::isSpace);

  if (isAmong(complaint, {Complaint::UNKNOWN_ANCHOR, Complaint::ALIAS_NOT_FOUND}))
    return explainAlias(line, column);
  if (isAmong(complaint, {Complaint::INVALID_HEX, Complaint::INVALID_ESCAPE}))
    return {startOf(rest), "inside double quotes, YAML takes '\\' for the start of an escape; use "
                           "single quotes, or '/' in a path"};
  if (parent && isAmong(complaint, {Complaint::END_OF_MAP_FLOW, Complaint::END_OF_SEQ_FLOW}))
    return explainBracket(rest, *parent);
  if (size_t tab = indentation.find('\t'); tab != StringRef::npos)
    return {startOf(line.substr(tab)), "YAML cannot be indented with tabs; use spaces"};
  if (complaint == Complaint::MAP_VALUE)
    return explainColon(line, column);
  if (complaint == Complaint::UNKNOWN_TOKEN && !rest.empty() && llvm::isPunct(rest.front()))
    return {startOf(rest), "a value cannot start with '{}' in YAML; put it in quotes",
            rest.front()};
  if (!isAmong(complaint, {Complaint::END_OF_MAP, Complaint::END_OF_SEQ, Complaint::BLOCK_ENTRY}))
    return {startOf(rest), "invalid YAML: {}", complaint};
  if (column > indentation.size())
    return {startOf(rest), "YAML expects the line to end here; put the whole value in quotes"};
  return {startOf(rest),
          "this line does not fit in; the items of a list, and the keys of a mapping, "
          "must start in one column"};
}

void checkForMisreading(const Node &collection) {
  if (collection.bracketed)
    checkForCutCalls(collection);
  if (collection.isMapping())
    checkForTightColons(collection);
}

std::string adviseOnLayout(const Node &mapping, size_t position) {
  StringRef key = mapping.entries[position].key.text;
  if (key.starts_with("-"))
    return "; an item of a list needs a space after its '-'";
  if (position == 0)
    return "";
  const Node::Entry &before = mapping.entries[position - 1];
  if (mapping.bracketed && !key.empty() && llvm::all_of(key, llvm::isDigit))
    return "; YAML cuts a number at a comma, so write 0.5 or 1000";
  if (!mapping.bracketed && before.value.kind == Node::Kind::Null)
    return formatText("; indent it, if it belongs under '{}'", before.key.text);
  return "";
}

} // namespace nnc::frontend
